"""Against release 1.1, each side on its own code and on the same dependencies."""

import json
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

from benchmarks.bench import summary_seconds
from benchmarks.measure import Row, in_turn
from benchmarks.sections.bulk import SUBMIT
from benchmarks.sections.many_callers import THREADS, rate
from benchmarks.sections.other_systems import end_jobs, webhooks_a_second
from tests.support import release
from tests.support.processes import ROOT

# In bulk the two differ by less than one run does from the next, so they take many turns.
TURNS_PER_REPEAT = 4


def callers_of(running, side):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", ROOT / "benchmarks/callers.py"]
    program = running.enter_context(subprocess.Popen(command, env=side.env, **pipes))

    def call(threads, boards):
        print(json.dumps({"threads": threads, "boards": boards}), file=program.stdin, flush=True)
        return json.loads(program.stdout.readline())

    return call


def rows(bench):
    (folder := bench.folder / "release").mkdir()
    if not (released := release.unpack(release.VERSION_1_1, folder)):
        print(f"| left out: the comparison with 1.1 {release.NO_HISTORY} | | | |")
        return
    count = 1000 if bench.quick else 4000
    with ExitStack() as running:
        sides = {name: running.enter_context(bench.deploy()) for name in ("ours", "1.1")}
        for side, variables in zip(
            sides.values(), (release.running_from(ROOT), released), strict=True
        ):
            side.env |= variables
            side.worker(2)
            end_jobs(bench, side, count)

        def ours_by_theirs(run, repeats=bench.repeats):
            contenders = {name: partial(run, side) for name, side in sides.items()}
            in_turn(1, contenders)
            figures = in_turn(repeats, contenders)
            return figures["ours"] / figures["1.1"]

        hooks = ours_by_theirs(partial(webhooks_a_second, count=count))
        yield Row("one notifier, × 1.1's rate", hooks, at_least=0.91)
        callers = {side: callers_of(running, side) for side in sides.values()}
        for name, threads, target in (
            ("one blocking caller", 1, 1.4),
            (f"{THREADS} threads", THREADS, 2),
        ):
            ratios = ours_by_theirs(
                lambda side, n=threads: rate(bench, partial(callers[side], n), count)
            )
            yield Row(f"{name}, × 1.1's rate", ratios, at_least=target)
        bulk = partial(summary_seconds, command=SUBMIT, file=bench.file, valid=bench.valid.sum())
        took = ours_by_theirs(bulk, TURNS_PER_REPEAT * bench.repeats)
        yield Row("a million boards, --summary, time ÷ 1.1's", took, at_most=1.1)
