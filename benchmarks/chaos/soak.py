"""Small jobs and bulk jobs, paced to last while the faults strike, and then audited."""

import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks.chaos.faults import EVERY_FAULT, Faults
from sudokuq import SudokuqError
from tests.support import reference
from tests.support.boards import generate
from tests.support.deployment import Deployment
from tests.support.processes import DURABLE, RedisServer, eventually
from tests.support.proxy import LossyProxy

LEASE_SECONDS = 2
# Jobs draw from this many boards in random order, so that the slow reference runs once for each.
DISTINCT_BOARDS = 20_000
BETWEEN_FAULTS_SECONDS = 1.0


@dataclass
class Findings:
    jobs: int
    boards: int
    lost: int
    doubled: int
    wrong: int
    slowest_seconds: float
    resent: int = 0


class Progress:
    """Lets the load keep step with the faults."""

    def __init__(self):
        self._share, self._changed = 0.0, threading.Condition()

    def advance(self, share):
        with self._changed:
            self._share = share
            self._changed.notify_all()

    def spread(self, items):
        for at, item in enumerate(items):
            with self._changed:
                self._changed.wait_for(lambda at=at: self._share * len(items) > at)
            yield item


def strike(faults, target, progress):
    try:
        for done, fault in enumerate(faults, 1):
            # The load is let go just before each fault, so that there is work in flight.
            progress.advance(done / len(faults))
            time.sleep(target.random.uniform(0, 0.1))
            fault(target)
            time.sleep(BETWEEN_FAULTS_SECONDS)
    finally:
        progress.advance(1)


def draw_faults(count, random):
    """Each kind in turn, shuffled, so that even a short soak meets them all."""
    faults = [EVERY_FAULT[at % len(EVERY_FAULT)] for at in range(count)]
    return random.sample(faults, count)


def soak(resources, folder, small_jobs, bulk_boards, faults, random):
    logging.getLogger("sudokuq").setLevel(logging.ERROR)
    redis = resources.enter_context(RedisServer(folder / "redis", *DURABLE))
    proxy = resources.enter_context(LossyProxy(redis.port))
    here = resources.enter_context(
        Deployment(redis, folder / "ours", redis_url=proxy.url, lease=LEASE_SECONDS)
    )
    workers = [here.worker(2) for _ in range(3)]
    boards, dice = generate(DISTINCT_BOARDS), np.random.default_rng(random.getrandbits(32))
    small = dice.integers(0, DISTINCT_BOARDS, (small_jobs, 1))
    bulk = np.array_split(dice.integers(0, DISTINCT_BOARDS, bulk_boards), len(faults))
    progress = Progress()

    def submit(picks):
        return [(here.client.submit(boards[p]).id, p) for p in progress.spread(picks)]

    with ThreadPoolExecutor() as threads:
        loads = [threads.submit(submit, picks) for picks in (small, bulk)]
        strike(faults, Faults(here, proxy, workers, random), progress)
        jobs = [job for load in loads for job in load.result()]
    return _audit(here, jobs, boards)


def _audit(here, jobs, boards):
    expected = [reference.verdict(board) for board in boards.tolist()]
    lost = wrong = 0
    slowest, deadline = 0.0, time.monotonic() + 60
    for job_id, picks in jobs:
        try:
            job = here.client.wait(job_id, timeout=max(0, deadline - time.monotonic()))
            found = [json.loads(v.model_dump_json()) for v in here.client.verdicts(job_id)]
        except SudokuqError:
            lost += 1
            continue
        wanted = [expected[pick] | {"index": at} for at, pick in enumerate(picks.tolist())]
        wrong += sum(a != b for a, b in zip(found, wanted, strict=False))
        wrong += abs(len(found) - len(wanted)) + abs(job.valid - sum(v["valid"] for v in wanted))
        slowest = max(slowest, (job.finished_at - job.created_at).total_seconds())
    eventually(lambda: not here.redis.admin.exists(here.keys.uploads))
    assert not (here.folder / "unpickled").exists()
    total = sum(len(picks) for _, picks in jobs)
    doubled = max(0, here.total("valid") + here.total("invalid") - total)
    return Findings(len(jobs), total, lost, doubled, wrong, slowest, here.total("resent"))
