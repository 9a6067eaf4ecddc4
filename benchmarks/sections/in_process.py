"""The validator, with no queue."""

from functools import partial
from itertools import repeat

import numpy as np

from benchmarks import plain
from benchmarks.bench import MILLION
from benchmarks.measure import Row, in_turn, timed
from sudokuq import is_valid, validate_many
from sudokuq.rules.outcomes import find_collisions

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
    yield Row("is_valid on 81 characters, × the plain loop", took["plain"] / took["single"], 1.3)
    yield from nine_rows(bench)


def nine_rows(bench):
    texts = [[line[at : at + 9] for at in range(0, 81, 9)] for line in bench.lines[:SINGLES]]
    # Each with its boards, its empty cell, and the target for many at once.
    shapes = {
        "strings": (texts, ".", 8),
        "lists of strings": ([list(map(list, board)) for board in texts], ".", 3),
        "lists of numbers": (bench.boards[:SINGLES].reshape(-1, 9, 9).tolist(), 0, 3),
    }

    def seconds_for(check, *arguments):
        seconds, found = timed(check, *arguments)
        assert np.array_equal(found, bench.valid[:SINGLES])
        return seconds

    def each(*arguments):
        return list(map(*arguments))

    for name, (boards, empty, target) in shapes.items():
        contenders = {
            "plain": partial(seconds_for, each, plain.is_valid_by_rows, boards, repeat(empty)),
            "one": partial(seconds_for, each, is_valid, boards),
            "many": partial(seconds_for, lambda some: validate_many(some).valid, boards),
        }
        took = in_turn(max(3, bench.repeats), contenders)
        ratio = f"on nine {name}, × the plain loop"
        yield Row(f"is_valid {ratio}", took["plain"] / took["one"], at_least=1.3)
        yield Row(f"validate_many {ratio}", took["plain"] / took["many"], at_least=target)
