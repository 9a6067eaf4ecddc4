"""The validator, with no queue."""

import numpy as np

from benchmarks.bench import MILLION
from benchmarks.measure import Row, in_turn, timed
from sudokuq import is_valid, validate_many
from sudokuq.rules.findings import find_collisions

SINGLES = 20_000


def rows(bench):
    def validity():
        seconds, valid = timed(lambda: validate_many(bench.boards).valid)
        assert np.array_equal(valid, bench.valid)
        return seconds

    def collisions():
        seconds, found = timed(
            lambda: [find_collisions(*b.sections) for b in validate_many(bench.boards)._blocks]
        )
        assert sum(len(np.unique(block.board)) for block in found) == (~bench.valid).sum()
        return seconds

    def models():
        seconds, found = timed(lambda: list(validate_many(bench.boards[:SINGLES])))
        assert [verdict.valid for verdict in found] == bench.valid[:SINGLES].tolist()
        return seconds * MILLION / SINGLES

    def single():
        seconds, found = timed(lambda: list(map(is_valid, bench.lines[:SINGLES])))
        assert found == bench.valid[:SINGLES].tolist()
        return seconds * MILLION / SINGLES

    contenders = {"plain": lambda: bench.plain_loop(100_000)}
    contenders |= {run.__name__: run for run in (validity, collisions, models, single)}
    took = in_turn(max(3, bench.repeats), contenders)
    yield Row("plain loop, boards/s", MILLION / took["plain"])
    yield Row("validate_many on an array, boards/s", MILLION / took["validity"])
    yield Row("  validity, × the plain loop", took["plain"] / took["validity"], at_least=80)
    yield Row(
        "  every collision, as arrays, × the plain loop",
        took["plain"] / took["collisions"],
        at_least=40,
    )
    yield Row(
        "  every verdict as a Verdict object, × the plain loop", took["plain"] / took["models"]
    )
    yield Row(
        "is_valid on one board, time ÷ the plain loop's", took["single"] / took["plain"], at_most=4
    )
