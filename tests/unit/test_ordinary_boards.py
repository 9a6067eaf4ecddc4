"""Classic boards in their usual shapes are read with no plan, and get the verdicts of any other."""

from itertools import product

import numpy as np
import pytest

from sudokuq import SudokuqError, is_valid, validate_many
from sudokuq.formats.python import stream_of
from sudokuq.models import rule_options
from sudokuq.rules.options import NO_RULES
from sudokuq.session.chunking import Chunker, SubmitOptions
from sudokuq.settings import Settings
from tests.support import reference
from tests.support.boards import INVALID, SOLVED, VALID, as_lines, generate
from tests.support.deployment import dumped


def strings(line):
    return [line[at : at + 9] for at in range(0, 81, 9)]


def characters(line):
    return list(map(list, strings(line)))


def numbers(line):
    return [list(map(int, row)) for row in strings(line.replace(".", "0"))]


def with_start(rows, *first):
    return [*first, *rows[len(first) :]]


SHAPES = [str, list, strings, characters, numbers]
NUMBERS, CHARACTERS = numbers(VALID), characters(VALID)
ODD = {
    "true for 1": (with_start(NUMBERS, [5, True, *[0] * 7]), "'True' at row 0, column 1"),
    "a character's code": (with_start(NUMBERS, [ord("5"), *[0] * 8]), "'53' at row 0, column 0"),
    "rows that even out": (with_start(NUMBERS, [0] * 8, [0] * 10), "row 0 has 8 cells"),
    "strings that even out": (with_start(strings(VALID), "." * 8, "." * 10), "row 0 has 8 cells"),
    "cells that even out": (with_start(CHARACTERS, ["", "12", *"." * 7]), "'12' at row 0"),
    "a set for a row": (with_start(CHARACTERS, set("123456789")), "row 0 is not a row"),
    "bytes for a row": (with_start(NUMBERS, NUMBERS[0], bytes(9)), "row 1 is not a row"),
    "nine fractions": (["5.0000000"] * 9, "9 cells"),
    "half of a character": ("\ud800" + VALID[1:], "at row 0, column 0"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [1, 40, 700])
def test_each_shape_gets_the_verdicts_of_the_reference(shape, count):
    digits = generate(count, broken=0.5)
    boards, expected = list(map(shape, as_lines(digits))), reference.verdicts(digits)
    assert dumped(validate_many(boards)) == dumped(validate_many(iter(boards))) == expected
    assert list(map(is_valid, boards)) == [verdict["valid"] for verdict in expected]


@pytest.mark.parametrize("size", [4, 9, 10, 12])
def test_one_board_and_many_agree_on_each_digit(size):
    boards = np.zeros((size, size, size), np.uint8)
    boards[:, 0, 0] = boards[:, -1, -1] = range(1, size + 1)
    assert all(map(is_valid, boards))
    boards[:, 0, -1] = boards[:, 0, 0]
    assert not any(map(is_valid, boards))
    assert not validate_many(boards).valid.any()


@pytest.mark.parametrize(("board", "cause"), ODD.values(), ids=ODD)
def test_an_odd_board_is_malformed(board, cause):
    with pytest.raises(SudokuqError, match=cause):
        is_valid(board)
    assert cause in validate_many([board] * 20)[0].error.message


@pytest.mark.parametrize("shape", SHAPES)
def test_a_late_odd_board_leaves_the_others_alone(shape):
    boards = [shape(VALID)] * 700 + ["?", {"board": INVALID, "id": "a"}] + [shape(INVALID)] * 40
    verdicts = validate_many(boards)
    assert verdicts.valid.tolist() == [True] * 700 + [False] * 42
    assert [(v.status, v.id) for v in verdicts[700:702]] == [("malformed", None), ("invalid", "a")]


def test_late_classic_boards_keep_the_symbols_that_the_first_decided():
    from_zero = [[-1] * 80 + [0]] * 700
    assert not validate_many(from_zero + [[0] * 81] * 5000).valid[700:].any()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_few_are_read_at_once(shape):
    batches = stream_of([shape(VALID)] * 3, NO_RULES).batches
    assert type(batches) is list
    assert list(map(len, batches)) == [3]


@pytest.mark.parametrize("shape", [str, numbers])
@pytest.mark.parametrize("rules", [None, {"variants": ["diagonal"]}, {"size": 9}])
def test_one_item_is_read_at_once_and_stored_as_by_a_plan(shape, rules):
    def stored(boards):
        chunker = Chunker(stream_of(boards, rule_options(rules)), Settings(), SubmitOptions("key"))
        return chunker.first, dumped(validate_many(boards, rules=rules))

    class Item(dict):
        """Only a plain dict is read at once."""

    values = {
        "board": map(shape, (VALID, SOLVED)),
        "givens": (None, INVALID, numbers("0" * 81)),
        "id": (None, "", "é", 0, VALID),
        "metadata": (None, {}, {"player": 7}),
    }
    for item in (dict(zip(values, each, strict=True)) for each in product(*values.values())):
        assert type(stream_of([item], rule_options(rules)).batches) is list
        assert stored([item]) == stored([Item(item)]), item


def test_a_late_zero_beside_minus_one_is_in_doubt_in_an_array_as_in_a_list():
    boards = np.full((400, 81), -1)
    boards[:, 0], boards[-1, 1] = 1, 0
    for given in (boards, boards.tolist()):
        assert [verdict.status for verdict in validate_many(given)[-2:]] == ["valid", "malformed"]
