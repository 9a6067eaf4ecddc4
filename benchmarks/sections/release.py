"""Against release 1.1, each side on its own code and on the same dependencies."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.bench import MILLION, summary_seconds
from benchmarks.measure import Row, cpu_seconds, in_turn, once, timed
from benchmarks.sections.bulk import SUBMIT
from benchmarks.sections.many_callers import CALLERS, THREADS, rate
from benchmarks.sections.other_systems import webhooks_a_second
from tests.support import release
from tests.support.cluster import RedisCluster
from tests.support.processes import ROOT, eventually

# In bulk the two differ by less than one run does from the next, so they take many turns.
TURNS_PER_REPEAT = 4
# In format 2. It takes the namespace, and a number that makes the ids new.
COPY_JOBS = """
local base = ARGV[1] .. ':'
for _, event in ipairs(redis.call('XRANGE', base .. 'events', '-', '+', 'COUNT', 1000)) do
  local id, stamp = string.match(event[2][2], '(%S+) (%S+)')
  local new = string.format('%08x', ARGV[2]) .. string.sub(id, 9)
  redis.call('COPY', base .. 'job:' .. id, base .. 'job:' .. new)
  redis.call('ZADD', base .. 'index', 0, 'a ' .. stamp .. new)
  redis.call('XADD', base .. 'events', '*', 'of', new .. ' ' .. stamp, 'job', event[2][4])
end
"""


def callers_of(running, side):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", ROOT / "benchmarks/callers.py"]
    program = running.enter_context(subprocess.Popen(command, env=side.env, **pipes))

    def call(callers, boards):
        print(json.dumps({"callers": callers, "boards": boards}), file=program.stdin, flush=True)
        return json.loads(program.stdout.readline())

    return call


@contextmanager
def both_sides(bench, released, redis=None):
    """Ours and the release's, each with its workers."""
    with ExitStack() as running:
        sides = [running.enter_context(bench.deploy(redis)) for _ in range(2)]
        for side, variables in zip(sides, (release.running_from(ROOT), released), strict=True):
            side.env |= variables
            side.start("sudokuq-worker", "--concurrency", 2)
            side.callers = callers_of(running, side)
        yield sides


def ours_by_theirs(bench, sides, run, turns=1):
    contenders = {side: partial(run, side) for side in sides}
    in_turn(1, contenders)
    ours, theirs = in_turn(turns * bench.repeats, contenders).values()
    return ours / theirs


def bulk_time(bench, sides):
    bulk = partial(summary_seconds, command=SUBMIT, file=bench.file, valid=bench.valid.sum())
    return ours_by_theirs(bench, sides, bulk, TURNS_PER_REPEAT)


def one_server_rows(bench, released, count):
    with both_sides(bench, released) as sides:

        def rate_of(callers, side, jobs=count):
            return rate(bench, partial(side.callers, callers), jobs)

        def redis_cpu(side):
            before = cpu_seconds([bench.redis.popen.pid])
            rate_of(CALLERS, side, 3 * count)
            return cpu_seconds([bench.redis.popen.pid]) - before

        for side in sides:
            rate_of(CALLERS, side)  # Leaves an event for each job.
        hooks = ours_by_theirs(bench, sides, partial(webhooks_a_second, count=count))
        yield Row("one notifier, × 1.1's rate", hooks, at_least=0.91)
        for name, callers, target in (
            ("one blocking caller", 1, 1.6),
            (f"{THREADS} threads", THREADS, 2),
        ):
            ratios = ours_by_theirs(bench, sides, partial(rate_of, callers))
            yield Row(f"{name}, × 1.1's rate", ratios, at_least=target)
        ratios = ours_by_theirs(bench, sides, redis_cpu)
        yield Row(f"Redis's CPU time a job under {CALLERS} callers, ÷ 1.1's", ratios, at_most=0.5)
        yield Row("a million boards, --summary, time ÷ 1.1's", bulk_time(bench, sides), at_most=1)


def cluster_rows(bench, released, count):
    with (
        RedisCluster(bench.folder / "upgraded") as three,
        both_sides(bench, released, three) as sides,
    ):
        yield Row("3 masters, a million boards, time ÷ 1.1's", bulk_time(bench, sides), at_most=1)
        ratios = ours_by_theirs(
            bench, sides, lambda side: rate(bench, partial(side.callers, CALLERS), 2 * count)
        )
        yield Row(f"3 masters, {CALLERS} callers, × 1.1's rate", ratios, at_least=1)


def migration_rows(bench, released):
    """The release checks a few jobs, and Redis copies each with its event and its index."""
    count, admin = 100_000 if bench.quick else MILLION, bench.redis.admin
    with bench.deploy() as here, ExitStack() as running:
        today, here.env = here.env, here.env | released
        with here.start("sudokuq-worker"):
            callers_of(running, here)(1, bench.lines[:1000])
        for first in range(1000, count, 1000):
            admin.eval(COPY_JOBS, 0, here.settings.namespace, first)
        here.env = today
        admin.config_set("slowlog-log-slower-than", 2000)
        admin.config_set("slowlog-max-len", 100_000)
        admin.slowlog_reset()
        worker = here.worker(wait=False)
        seconds, _ = timed(eventually, lambda: f"migrated {count:,} jobs" in worker.log, 600, 0.1)
        longest = max((entry["duration"] for entry in admin.slowlog_get(-1)), default=2000)
        assert (admin.xlen(here.keys.events), admin.zcard(here.keys.index)) == (count, count)
        assert next(here.client.list_jobs()).state == "done"
    yield Row(
        f"migrating {count:,} one-board jobs, s", once(seconds), at_most=120 * count / MILLION
    )
    yield Row("  the longest call, ms", once(longest / 1000), at_most=20)


def rows(bench):
    (folder := bench.folder / "release").mkdir()
    if not (released := release.unpack(release.VERSION_1_1, folder)):
        print(f"| left out: the comparison with 1.1 {release.NO_HISTORY} | | | |")
        return
    count = 1000 if bench.quick else 4000
    yield from one_server_rows(bench, released, count)
    yield from cluster_rows(bench, released, count)
    bench.redis.admin.flushall()
    yield from migration_rows(bench, released)
