import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sudokuq import SudokuqError, is_valid, validate, validate_many
from tests.support import reference
from tests.support.boards import EXAMPLES, INVALID, SOLVED, VALID, as_lines, generate, noise
from tests.support.deployment import dumped

sparse = st.dictionaries(st.integers(0, 80), st.integers(1, 9), max_size=20).map(
    lambda cells: [cells.get(at, 0) for at in range(81)]
)
nearly_solved = st.dictionaries(st.integers(0, 80), st.integers(0, 9), max_size=3).map(
    lambda cells: [cells.get(at, int(SOLVED[at])) for at in range(81)]
)
broken = st.lists(st.integers(0, 9), min_size=81, max_size=81)
any_board = sparse | nearly_solved | broken


@pytest.mark.parametrize(("board", "collisions"), EXAMPLES)
def test_examples(board, collisions):
    assert is_valid(board) == (not collisions)
    assert dumped(validate(board).collisions) == collisions


@given(st.lists(any_board, min_size=1, max_size=5))
def test_equals_the_reference(boards):
    expected = reference.verdicts(boards)
    assert dumped(validate_many(boards)) == expected
    assert [is_valid(board) for board in boards] == [verdict["valid"] for verdict in expected]


@given(any_board, any_board)
def test_givens_equal_the_reference(board, givens):
    assert dumped([validate(board, givens=givens)]) == [reference.verdict(board, givens=givens)]


@pytest.mark.slow
def test_across_blocks_and_batches():
    boards = np.vstack([generate(21_000), noise(200)])
    verdicts = validate_many(boards)
    expected = reference.verdicts(boards)
    assert dumped(verdicts) == expected
    assert verdicts.valid.tolist() == [verdict["valid"] for verdict in expected]
    assert dumped([verdicts[-1], *verdicts[20_000:20_003]]) == [
        expected[-1],
        *expected[20_000:20_003],
    ]


def test_givens_stay_with_their_boards_across_batches():
    puzzles = generate(6000, broken=0)
    answers = generate(6000, filled=1, broken=0)
    answers[5500] = answers[0]
    verdicts = validate_many(answers, givens=iter(as_lines(puzzles)))
    assert np.flatnonzero(~verdicts.valid).tolist() == [5500]


def rows(board):
    return [board[at : at + 9] for at in range(0, 81, 9)]


@pytest.mark.parametrize(
    "form",
    [
        lambda b: b.replace(".", "0"),
        lambda b: "\n".join(rows(b)) + "\n",
        rows,
        lambda b: [list(row) for row in rows(b)],
        lambda b: [[None if c == "." else int(c) for c in row] for row in rows(b)],
        lambda b: [["" if c == "." else c for c in row] for row in rows(b)],
        lambda b: tuple(0.0 if c == "." else float(c) for c in b),
        lambda b: np.array([int(c) for c in b.replace(".", "0")]).reshape(9, 9),
    ],
)
def test_every_form_of_a_board(form):
    assert validate(form(INVALID)) == validate(INVALID)
    assert is_valid(form(VALID))


@pytest.mark.parametrize(
    ("board", "code"),
    [
        (VALID[:80], "wrong_size"),
        ("q" + VALID[1:], "bad_symbol"),
        (VALID[:30] + " " + VALID[31:], "bad_symbol"),
        ("é" + VALID[1:], "bad_symbol"),
        ([True] + [0] * 80, "bad_symbol"),
        ([10] + [0] * 80, "bad_symbol"),
        ([1.5] + [0] * 80, "bad_symbol"),
        (rows(VALID)[:8], "bad_shape"),
        ([VALID[:8], VALID[8:18], *rows(VALID)[2:]], "bad_shape"),
        (None, "bad_record"),
        ({"grid": VALID}, "bad_record"),
        ("I could not solve this one.", "bad_record"),
    ],
)
def test_a_malformed_board_is_a_verdict_but_is_valid_raises(board, code):
    verdict = validate(board)
    assert (verdict.status, verdict.error.code, verdict.filled) == ("malformed", code, 0)
    assert [v.status for v in validate_many([VALID, board, INVALID])] == [
        "valid",
        "malformed",
        "invalid",
    ]
    with pytest.raises(SudokuqError, match="malformed") as error:
        is_valid(board)
    assert error.value.code == "bad_input"


@pytest.mark.parametrize("value", [10, 256 + 5, -2])
def test_an_array_value_out_of_range_spoils_only_its_board(value):
    boards = generate(3, broken=0).astype(np.int64)
    boards[1, 40], boards[2, 0] = value, -1
    verdicts = validate_many(boards.reshape(3, 9, 9))
    assert [verdict.status for verdict in verdicts] == ["valid", "malformed", "valid"]
    assert f"'{value}' at row 4, column 4" in verdicts[1].error.message


@pytest.mark.parametrize(
    "one", [VALID, rows(VALID), [0] * 81, np.zeros((9, 9), int), np.zeros(81, int)]
)
def test_one_board_where_many_are_wanted(one):
    with pytest.raises(SudokuqError, match="takes many boards"):
        validate_many(one)


def test_sixteen_strings_of_sixteen():
    strings = ["1" + "." * 15] * 16
    assert len(validate(strings).collisions[0].cells) == 16
    assert validate_many(strings).valid.tolist() == [True] * 16


@pytest.mark.parametrize(("givens", "word"), [([VALID], "fewer"), ([VALID] * 3, "more")])
def test_givens_must_match_the_boards(givens, word):
    with pytest.raises(SudokuqError, match=word):
        validate_many([VALID] * 2, givens=givens)


def test_verdicts_do_not_change_with_the_array():
    boards = noise(1)
    verdicts, expected = validate_many(boards), reference.verdicts(boards)
    boards[:] = 0
    assert dumped(verdicts) == expected


def test_no_boards():
    assert validate_many([]).valid.shape == (0,)
