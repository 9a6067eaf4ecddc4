"""Puzzles in a file of their own are joined to their answers by id."""

import pytest

from sudokuq import SudokuqError, read_boards, validate_many
from tests.formats.test_outputs import outcomes
from tests.formats.test_own_rules import WRITERS, as_csv, as_jsonl, cage
from tests.formats.test_prompts import OTHER, OTHER_PUZZLE
from tests.formats.test_replies import PUZZLE
from tests.support.boards import SOLVED
from tests.support.outputs import chat, openai_batch

PUZZLES = [{"id": 1, "puzzle": PUZZLE}, {"id": 2, "puzzle": OTHER_PUZZLE}]
ANSWERS = [("2", OTHER), ("1", SOLVED), ("1", OTHER), ("3", SOLVED)]
BATCH = as_jsonl(openai_batch(f"So {board}", name=name) for name, board in ANSWERS)
JOINED = ["solved", "solved", "invalid", "bad_record"]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="puzzles"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("write", WRITERS)
def test_answers_find_their_puzzles_in_any_order(read, saved, write):
    puzzles = saved(write(PUZZLES))
    verdicts = read(BATCH, extract=True, givens=puzzles)
    assert (outcomes(verdicts), [v["id"] for v in verdicts]) == (JOINED, [*"2113"])
    assert "none has the id '3'" in verdicts[-1]["error"]["message"]
    plain = as_csv([{"id": float(name), "answer": board} for name, board in ANSWERS])
    assert outcomes(read(plain, givens=puzzles)) == JOINED


def test_the_requests_of_a_batch_hold_the_puzzles(read, saved):
    requests = as_jsonl(
        {"custom_id": p["id"], "body": {"messages": chat(("user", f"Solve {p['puzzle']} now."))}}
        for p in PUZZLES
    )
    assert outcomes(read(BATCH, extract=True, givens=saved(requests))) == JOINED
    assert outcomes(read(BATCH, extract=True, givens=saved(requests.split("\n")[0])))[1] == "solved"
    parts = ([{"parts": [{"text": f"Solve {p['puzzle']} now."}]}] for p in PUZZLES)
    to_gemini = as_jsonl({"key": n, "request": {"contents": c}} for n, c in enumerate(parts, 1))
    assert outcomes(read(BATCH, extract=True, givens=saved(to_gemini))) == JOINED


def test_an_id_with_two_puzzles_is_malformed_unless_they_are_the_same(read, saved):
    twice = [*PUZZLES, {"id": 1, "puzzle": OTHER_PUZZLE}, PUZZLES[1]]
    verdicts = read(BATCH, extract=True, givens=saved(as_jsonl(twice)))
    assert outcomes(verdicts) == ["solved", *["bad_record"] * 3]
    assert "more than one puzzle with the id '1'" in verdicts[1]["error"]["message"]


def test_a_puzzle_brings_its_rules_and_its_key(read, saved):
    def joined(**fields):
        puzzles = saved(as_jsonl([PUZZLES[0] | fields, PUZZLES[1]]))
        return outcomes(read(BATCH, extract=True, givens=puzzles))[:2]

    assert joined(rules={"constraints": [cage(17)]}) == ["solved", "invalid"]
    assert joined(thermos=[["r1c1", "r1c2"]]) == ["solved", ["thermos"]]
    assert joined(thermos=[["r1c1", "r1c2"]], solution=SOLVED) == ["solved", "solved"]


def test_without_ids_only_a_single_puzzle_serves(read, saved):
    verdicts = read(BATCH, extract=True, givens=saved(PUZZLE))
    assert outcomes(verdicts) == ["invalid", "solved"] * 2
    with pytest.raises(SudokuqError, match="the puzzles have no ids"):
        read(BATCH, extract=True, givens=saved(f"{PUZZLE}\n{OTHER_PUZZLE}\n"))
    with pytest.raises(SudokuqError, match="the answers have no ids"):
        read(as_jsonl([{"reply": SOLVED}] * 2), extract=True, givens=saved(as_jsonl(PUZZLES)))


def test_in_python_by_a_dict_or_by_two_files(saved):
    by_id, (ids, boards) = {p["id"]: p["puzzle"] for p in PUZZLES}, zip(*ANSWERS, strict=True)
    batch, puzzles = read_boards(saved(BATCH, "batch")), read_boards(saved(as_csv(PUZZLES)))
    for givens in (by_id, puzzles):
        assert outcomes(validate_many(batch, givens=givens, extract=True)) == JOINED
        assert outcomes(validate_many(boards, givens=givens, ids=ids, extract=True)) == JOINED


def test_the_puzzles_have_a_limit(read, saved, monkeypatch):
    monkeypatch.setattr("sudokuq.formats.puzzles.MAX_PUZZLES_BYTES", 1 << 20)
    many = saved(as_csv([{"id": number, "puzzle": PUZZLE} for number in range(4000)]))
    with pytest.raises(SudokuqError, match="more than the limit of 1 MiB"):
        read(BATCH, extract=True, givens=many)
