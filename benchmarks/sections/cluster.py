"""Three masters against one server: how Redis's work is shared, and what sharing costs."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.measure import Row, Series, cpu_seconds, in_turn, timed
from benchmarks.sections.many_callers import awaiting, caller_of
from sudokuq.ledger.partitions import CLUSTER_TAGS
from tests.support.cluster import RedisCluster

SHARE = 0.09
# Under the throttle, so many producers and worker processes keep every shard busy.
PRODUCERS, WORKER_PROCESSES = 4, 6
BULK_JOBS = 6 * len(CLUSTER_TAGS)


class Side:
    """One server or a cluster, with its workers. Each load gives how much it carried."""

    def __init__(self, bench, running, redis, concurrency, producers):
        self.bench, self.nodes = bench, getattr(redis, "nodes", [redis])
        self.ours = running.enter_context(bench.deploy(redis, ttl=600))
        self.ours.worker(concurrency)
        self.loop = running.enter_context(asyncio.Runner())
        self.calls = [caller_of(running, self.loop, self.ours) for _ in range(producers)]

    def bulk(self, jobs=BULK_JOBS, size=100_000):
        def check(_):
            job = self.ours.client.submit(self.bench.boards[:size])
            assert self.ours.client.wait(job.id).valid == self.bench.valid[:size].sum()

        with ThreadPoolExecutor(12) as threads:
            list(threads.map(check, range(jobs)))
        return jobs * size

    def many_callers(self, jobs=7200):
        boards = self.bench.lines[: jobs // len(self.calls)]

        async def producers():
            return await asyncio.gather(*(awaiting(call, boards) for call in self.calls))

        for _, found in self.loop.run(producers()):
            assert found == self.bench.valid[: len(boards)].tolist()
        return jobs

    def cpu_of_each_node(self, load):
        """In µs for each board or job."""
        before = [cpu_seconds([node.popen.pid]) for node in self.nodes]
        carried = load(self)
        after = [cpu_seconds([node.popen.pid]) for node in self.nodes]
        return [(late - early) / carried * 1e6 for early, late in zip(before, after, strict=True)]

    def throttled_rate(self, load):
        with self._throttled():
            seconds, carried = timed(load, self)
        return carried / seconds

    @contextmanager
    def _throttled(self):
        pids = [node.popen.pid for node in self.nodes]
        try:
            with self.ours.start("python", "-m", "benchmarks.throttle", SHARE, *pids):
                yield
        finally:
            for node in self.nodes:
                node.thaw()


def compare(bench, servers, measure, concurrency, producers, turns):
    """For each load, the figures of each server."""
    with ExitStack() as running:
        sides = [Side(bench, running, redis, concurrency, producers) for redis in servers]
        for load in (Side.bulk, Side.many_callers):
            for side in sides:
                load(side, 24)  # Connects, and loads the scripts.
            runs = {side: partial(measure, side, load) for side in sides}
            yield in_turn(turns * bench.repeats, runs).values()


def rows(bench):
    gc.freeze()
    loads = {"in bulk": "board", "many callers": "job"}
    with (
        RedisCluster(bench.folder / "three") as cluster,
        RedisCluster(bench.folder / "one", masters=1) as lone,
    ):
        # These runs are short, and differ much from each other.
        costs = compare(bench, (bench.redis, cluster), Side.cpu_of_each_node, 2, 1, turns=2)
        for (name, unit), (server, three) in zip(loads.items(), costs, strict=True):
            total, busiest = Series(map(sum, three)), Series(map(max, three))
            yield Row(f"3 masters, {name}: their CPU time per {unit}, µs", total)
            yield Row("  × one server's", total / Series(map(sum, server)), at_most=1.5)
            yield Row("  the busiest one's share", busiest / total, at_most=0.45)
            # The first master has three partitions, and the other two have eight.
            hub = Series(nodes[0] - sum(nodes[1:]) * 3 / 8 for nodes in three)
            yield Row(f"  of that time, for the hub on the first, µs per {unit}", hub)
        servers = (bench.redis, lone, cluster)
        rates = compare(bench, servers, Side.throttled_rate, WORKER_PROCESSES, PRODUCERS, turns=1)
        for (name, unit), (server, one, three) in zip(loads.items(), rates, strict=True):
            yield Row(f"3 masters on {SHARE:.0%} of a core each, {name}, {unit}s/s", three)
            yield Row("  × a cluster of one such master", three / one, at_least=2.4)
            yield Row("  × one such server", three / server)
