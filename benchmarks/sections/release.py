"""A million boards through the queue, against version 1.0 on the same dependencies."""

from contextlib import ExitStack
from functools import partial

from benchmarks.bench import summary_seconds
from benchmarks.measure import Row, in_turn
from benchmarks.sections.bulk import SUBMIT
from tests.support import release
from tests.support.processes import ROOT

# The two differ by less than one run does from the next, so they take many turns.
TURNS_PER_REPEAT = 8


def rows(bench):
    (folder := bench.folder / "release").mkdir()
    if not (released := release.unpack(release.VERSION_1_0, folder)):
        print(f"| left out: the comparison with 1.0 {release.NO_HISTORY} | | | |")
        return
    with ExitStack() as running:
        runs = {}
        for name, variables in {"ours": release.running_from(ROOT), "1.0": released}.items():
            side = running.enter_context(bench.deploy())
            side.env |= variables
            side.worker(2)
            runs[name] = partial(summary_seconds, side, SUBMIT, bench.file, bench.valid.sum())
            runs[name]()
        took = in_turn(TURNS_PER_REPEAT * bench.repeats, runs)
    yield Row("a million boards, --summary, time ÷ 1.0's", took["ours"] / took["1.0"], at_most=1)
