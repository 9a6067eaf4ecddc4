"""A refusal has its cause and its ways out as fields, and each way out works."""

import copy
import json
import pickle

import pytest

import sudokuq
from sudokuq import BadInputError, LiteralError, SudokuqError, read_boards, validate_many
from sudokuq_producer.gateway.problems import SCHEMA, problem_of
from tests.support.boards import INVALID, SOLVED, VALID

OTHER = SOLVED.translate(str.maketrans("89", "98"))
LONG, TOO_LONG = "the board as the second solver of the contest left it", "board " + "x" * 300
GRADE = {"extract": True}
SAID = f"Here is my answer: {SOLVED}"
HEX = "".join(f"{n % 15:X}" for n in range(250)) + "0" * 6


def table(header, *values):
    return f"{header}\n" + f"{','.join(values)}\n" * 3


def records(**fields):
    return f"{json.dumps(fields)}\n" * 3


def grid(board):
    return "".join(f"{board[at : at + 9]}\n" for at in range(0, 81, 9))


PAIR = table("id,puzzle,answer", "p", VALID, SOLVED)
BESIDE = "".join(f"{VALID},{','.join(row)}\n" for row in grid(SOLVED).split())
CASES = [
    (table("a,b", SOLVED, OTHER), {}, {"field": ["a", "b"]}),
    (table(f"{LONG},b", SOLVED, OTHER), {}, {"field": [LONG, "b"]}),
    (records(b=SOLVED, **{TOO_LONG: OTHER}), {}, {"field": ["b", "2"]}),
    (table("board,board", SOLVED, OTHER), {}, {"field": ["1", "2"]}),
    (f"{SOLVED},{OTHER},{SOLVED}\n", {}, {"field": ["1", "2", "3"]}),
    (records(**{f"b{n}": SOLVED for n in range(90)}), {}, {"field": [f"b{n}" for n in range(50)]}),
    (
        table("a,none,c", VALID, INVALID, SOLVED),
        {"field": "c"},
        {"givens_field": ["a", "2", "none"]},
    ),
    (PAIR, {"field": "x"}, {"field": ["puzzle", "answer"]}),
    (PAIR, {"givens_field": "x"}, {"givens_field": ["puzzle", "answer", "none"]}),
    (PAIR, {"id_field": "x"}, {"id_field": ["id"]}),
    (PAIR, {"keep": "x"}, {"keep": ["id", "puzzle", "answer"]}),
    (
        records(id=1, board=VALID, more='{"size": 9}'),
        {"rules_field": "x"},
        {"rules_field": ["more", "none"]},
    ),
    (json.dumps({"x" * 50: VALID, "more": [SOLVED, OTHER]}), {}, {"field": ["x" * 50, "more"]}),
    (BESIDE, {}, {"field": ["1"]}),
    ("1234341221434321\n" * 16, {}, {"size": ["4", "16"]}),
    (HEX, {}, {"symbols": ["0-9A-F", "1-9A-G"]}),
    (
        f"{grid(VALID)}\n{grid(INVALID)}\nSolution\n{grid(SOLVED)}",
        {},
        {"givens_field": ["none"]},
    ),
    (f"Reply 1\n{SAID}\nReply 2\nNo\nidea\n", GRADE, {"input_format": ["lines", "reply"]}),
    (records(response=SAID, completion=f"{SAID}!"), GRADE, {"field": ["response", "completion"]}),
    (records(puzzle=VALID, note="I give up now"), GRADE, {"field": ["puzzle", "note"]}),
    (records(a=VALID, b=INVALID, response=SAID), GRADE, {"givens_field": ["a", "b", "none"]}),
]


def refusal(read, content, options):
    with pytest.raises(BadInputError) as raised:
        read(content, **options)
    return raised.value


@pytest.mark.parametrize(("content", "options", "choices"), CASES, ids=range(len(CASES)))
def test_each_choice_is_a_way_out(read, content, options, choices):
    error = refusal(read, content, options)
    assert error.choices == choices
    assert error.cause in str(error)
    assert "--" not in error.cause
    for option, values in error.choices.items():
        assert f"{option}=" in str(error)
        for value in dict.fromkeys([*values[:3], *values[-1:]]):
            chosen = {"rules": {"size": int(value)}} if option == "size" else {option: value}
            assert read(content, **options | chosen)


def test_an_encoding_is_asked_for(read):
    error = refusal(read, f"{VALID}\n\xe9".encode("cp1252"), {"encoding": "utf-8"})
    assert (error.cause, error.choices) == ("line 2: these bytes are not utf-8", {"encoding": []})


def test_a_refusal_of_the_puzzles_names_them(tmp_path):
    answers, puzzles = tmp_path / "answers", tmp_path / "puzzles"
    answers.write_text(records(id=1, board=SOLVED))
    puzzles.write_text(records(id=1, a=VALID, b=INVALID))
    with pytest.raises(BadInputError) as raised:
        validate_many(read_boards(answers, givens=puzzles))
    assert raised.value.cause == f"{puzzles}: several fields may hold the puzzle"
    assert raised.value.choices == {"givens_field": ["a", "b"]}
    assert str(raised.value).endswith("(in Python: givens=, givens_field=)")
    assert validate_many(read_boards(answers, givens=puzzles, givens_field="a"))[0].changed_givens


@pytest.mark.parametrize(
    ("answer", "puzzle", "choices"),
    [
        ({"id": 1}, {"id": 1, "a": SOLVED, "b": OTHER}, {"givens_field": ["a", "b"]}),
        ({"name": 1}, {"id": 1, "a": VALID}, {"id_field": ["name"]}),
    ],
)
def test_each_choice_joins_the_puzzles(read, tmp_path, answer, puzzle, choices):
    (givens := tmp_path / "puzzles").write_text(records(**puzzle))
    answers = records(**answer, board=SOLVED)
    assert refusal(read, answers, {"givens": givens}).choices == choices
    for option, values in choices.items():
        assert all(read(answers, givens=givens, **{option: value}) for value in values)


def test_a_name_that_looks_like_an_option_is_left_alone(tmp_path):
    (path := tmp_path / "a --size b").write_text(VALID)
    assert "a --size b as" in validate_many(read_boards(path)).notes[0]


def test_every_error_survives_pickling_and_copying():
    kinds = (getattr(sudokuq, name) for name in sudokuq.__all__ if name.endswith("Error"))
    errors = [kind("why", "how", field=["a"]) for kind in kinds if kind is not LiteralError]
    for error in (*errors, LiteralError(3, "it is cut short")):
        for same in (pickle.loads(pickle.dumps(error)), copy.copy(error), copy.deepcopy(error)):
            assert (type(same), str(same), vars(same)) == (type(error), str(error), vars(error))


@pytest.mark.parametrize("kind", [BadInputError, sudokuq.UnavailableError, sudokuq.DeniedError])
def test_a_problem_has_the_fields_of_its_error(kind: type[SudokuqError]):
    body = json.loads(problem_of(kind("why", "how", size=["4"], regions=None)).body)
    assert list(body) == SCHEMA["required"]
    assert (body["detail"], body["cause"], body["choices"]) == ("why; how", "why", {"size": ["4"]})
    assert body["retryable"] is (kind is sudokuq.UnavailableError)
