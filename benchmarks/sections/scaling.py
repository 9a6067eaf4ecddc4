"""More workers: how soon one helps, how many one Redis feeds, and 1 process against 2."""

import time
from functools import partial

from benchmarks.measure import Row, Series, cpu_seconds, in_turn, timed
from sudokuq import validate_many
from tests.support.processes import eventually

HEAVY_RULES = {"variants": ["anti-knight", "anti-king"]}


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


def first_job_seconds(bench):
    """From the start of a worker's process to the end of a job that was waiting for it."""
    with bench.deploy() as ours:
        job, began = ours.client.submit(bench.lines[:1]), time.time()
        ours.worker(2, wait=False)
        done = ours.client.wait(job.id, timeout=60)
        assert done.valid == bench.valid[0]
    return done.finished_at.timestamp() - began


def rows(bench):
    starts = Series(first_job_seconds(bench) for _ in range(3 * bench.repeats))
    yield Row("from a worker's start to its first verdict, s", starts, at_most=1)

    def classic(client):
        return [client.submit(bench.boards) for _ in range(3)]

    def heavy(client):
        return [client.submit(bench.boards, rules=HEAVY_RULES)]

    heavy_valid = validate_many(bench.boards, rules=HEAVY_RULES).valid.sum()
    runs = in_turn(
        min(3, bench.repeats),
        {
            "classic": partial(clear_backlog, bench, 1, classic, 3 * bench.valid.sum()),
            **{n: partial(clear_backlog, bench, n, heavy, heavy_valid) for n in (1, 2)},
        },
    )
    usual, one, two = ([Series(each) for each in zip(*run, strict=True)] for run in runs.values())
    yield Row("projection: busy worker processes that one Redis feeds", usual[1] / usual[2])
    yield Row("  under anti-knight and anti-king", one[1] / one[2])
    yield Row("  Redis's CPU time per classic board in bulk, µs", usual[2] / 3)
    yield Row("  a worker's CPU time per classic board in bulk, µs", usual[1] / 3)
    yield Row("2 worker processes on a heavy backlog, × 1", one[0] / two[0], at_least=1.6)
