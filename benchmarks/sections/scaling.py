"""More workers: 1 process against 2, up to 16 throttled workers, and what Redis could feed."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.bench import MILLION
from benchmarks.measure import Row, in_turn, once, timed
from sudokuq import validate_many
from tests.support.processes import eventually

# 16 such workers leave the rest of two cores to Redis, the producer and the throttle.
CORE_SHARE = 0.03
STAGES = (1, 2, 4, 8, 16, 4)
HEAVY_RULES = {"variants": ["anti-knight", "anti-king"]}


def cpu_seconds(pids):
    files = (file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def pids_of(worker):
    return [worker.popen.pid, *(child.pid for child in worker.children())]


def clear_backlog(bench, concurrency, submit, valid):
    """Seconds to clear waiting jobs, and the CPU seconds of the workers and of Redis."""
    with bench.deploy() as ours:
        worker, redis = ours.worker(concurrency), [bench.redis.popen.pid]
        ours.client.wait(ours.client.submit(bench.boards[:100_000]).id)
        worker.freeze()
        before = cpu_seconds(pids_of(worker)), cpu_seconds(redis)
        jobs = submit(ours.client)
        worker.thaw()
        seconds, _ = timed(eventually, lambda: ours.total("done") > len(jobs), 120)
        used = cpu_seconds(pids_of(worker)) - before[0], cpu_seconds(redis) - before[1]
        jobs = ours.client.jobs([job.id for job in jobs])
        assert sum(job.valid for job in jobs) == valid
    bench.redis.admin.flushall()
    return seconds, *used


class Throttle(threading.Thread):
    """Holds each worker to its share of a core, by pausing it while it is over its budget."""

    def __init__(self):
        super().__init__(daemon=True)
        self.held, self.stopping = {}, threading.Event()

    def hold(self, worker):
        pids = pids_of(worker)
        self.held = self.held | {
            worker: [pids, time.monotonic() - cpu_seconds(pids) / CORE_SHARE, 0]
        }

    def run(self):
        while not self.stopping.wait(0.01):
            for worker, state in self.held.items():
                pids, began, paused_until = state
                if time.monotonic() >= paused_until:
                    with suppress(OSError):
                        state[2] = began + cpu_seconds(pids) / CORE_SHARE
                        worker.freeze() if state[2] > time.monotonic() else worker.thaw()


def all_exited(workers):
    for worker in workers:
        if worker.alive:
            worker.thaw()
    return not any(worker.alive for worker in workers)


def throttled(bench):
    """Boards a second at each stage of one long job, with workers joining and leaving."""
    text, window, rates = bench.file.read_bytes(), 2 if bench.quick else 8, []
    with bench.deploy(max_backlog_mb=32) as ours, ThreadPoolExecutor() as threads:
        producer, throttle, workers = ours.popen("submit"), Throttle(), []

        def feed():
            millions = 0
            while millions < 200 and not throttle.stopping.is_set():
                producer.stdin.write(text)
                millions += 1
            return millions, producer.communicate()[0].decode().strip()

        def checked():
            return ours.total("valid") + ours.total("invalid")

        throttle.start()
        feeding = threads.submit(feed)
        try:
            for count in STAGES[:3] if bench.quick else STAGES:
                while len(workers) < count:
                    workers.append(ours.worker())
                    throttle.hold(workers[-1])
                leaving, workers = workers[count:], workers[:count]
                for worker in leaving:
                    worker.popen.send_signal(signal.SIGTERM)
                    throttle.held = {w: s for w, s in throttle.held.items() if w is not worker}
                eventually(partial(all_exited, leaving))
                for worker in workers:  # Nobody may spend what it saved while others started.
                    throttle.hold(worker)
                time.sleep(0.5)
                before = checked()
                seconds, _ = timed(time.sleep, window)
                rates.append((count, (checked() - before) / seconds))
        finally:
            throttle.stopping.set()
            throttle.join()
            for worker in workers:
                worker.thaw()
        millions, job_id = feeding.result()
        assert ours.client.wait(job_id).valid == bench.valid.sum() * millions
    return rates


def rows(bench):
    heavy_valid = validate_many(bench.boards, rules=HEAVY_RULES).valid.sum()

    def heavy(client):
        return [client.submit(bench.boards, rules=HEAVY_RULES)]

    def seconds(concurrency):
        return clear_backlog(bench, concurrency, heavy, heavy_valid)[0]

    took = in_turn(min(3, bench.repeats), {n: partial(seconds, n) for n in (1, 2)})
    yield Row("2 worker processes on a heavy backlog, × 1", took[1] / took[2], at_least=1.6)

    rates = throttled(bench)
    bench.rates["Workers at 3% of a core, boards/s"] = {str(n): once(rate) for n, rate in rates[:5]}
    yield Row(f"1 worker held to {CORE_SHARE:.0%} of a core, boards/s", once(rates[0][1]))
    for (before, _), (count, rate) in pairwise(rates):
        name = f"  {'up' if count > before else 'down'} to {count} such workers mid-job, × 1"
        yield Row(name, once(rate / rates[0][1]), at_least=round(0.8 * count, 1))

    loads = {
        "board in bulk": (
            3 * MILLION,
            lambda client: [client.submit(bench.boards) for _ in range(3)],
        ),
        "one-board job": (4000, lambda client: [client.submit([b]) for b in bench.lines[:4000]]),
    }
    for name, (count, submit) in loads.items():
        _, workers, redis = clear_backlog(bench, 1, submit, np.resize(bench.valid, count).sum())
        yield Row(f"Redis's CPU time per {name}, µs", once(redis / count * 1e6))
        yield Row(f"  a worker's CPU time per {name}, µs", once(workers / count * 1e6))
        yield Row("  projection: busy worker processes that one Redis feeds", once(workers / redis))
