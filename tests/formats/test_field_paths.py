"""A field's name may go on into lists, structs and JSON inside a string."""

import json

import pytest

from sudokuq import SudokuqError
from tests.formats.test_own_rules import WRITERS, as_jsonl, outcome
from tests.support.boards import INVALID, SOLVED, VALID

PUZZLE = SOLVED[:40] + "." * 41


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("as_text", [json.dumps, repr])
def test_a_path_reaches_the_board_its_givens_its_id_and_its_rules(read, write, as_text):
    def record(name, puzzle, *variants):
        meta = {"name": name, "puzzle": puzzle, "setup": {"variants": variants}}
        turns = [{"text": "Solve it."}, {"text": SOLVED}]
        return {"turns": turns, "meta": as_text(json.loads(json.dumps(meta)))}

    records = [record("a", PUZZLE), record("b", VALID), record("c", PUZZLE, "diagonal")]
    records += [record("d", None), record("e", PUZZLE) | {"turns": []}]
    paths = {"givens_field": "meta.puzzle", "id_field": "meta.name", "rules_field": "meta.setup"}
    verdicts = read(write(records * 3), field="turns.-1.text", **paths)
    expected = ["solved", "invalid", "invalid", "bad_record", "bad_record"]
    assert list(map(outcome, verdicts)) == expected * 3
    assert [verdict["id"] for verdict in verdicts] == list("abcde") * 3


def test_an_index_counts_from_either_end(read):
    content = as_jsonl([{"tries": [INVALID, VALID, SOLVED, SOLVED]}] * 2)
    found = [outcome(read(content, field=f"tries.{at}")[0]) for at in (0, 1, -1, -4)]
    assert found == ["invalid", "valid", "solved", "invalid"]
    for nowhere in ("tries.4", "tries.-5", "tries.last"):
        with pytest.raises(SudokuqError, match="names no single field among 'tries'"):
            read(content, field=nowhere)


def test_rules_in_the_text_beside_a_board_are_named(read):
    meta = json.dumps({"board": SOLVED, "cages": [{"cells": [[0, 0]], "sum": 9}]})
    verdicts = read(as_jsonl([{"meta": meta}] * 2), field="meta.board")
    assert list(map(outcome, verdicts)) == [["meta"]] * 2


@pytest.mark.parametrize("write", WRITERS)
def test_a_puzzle_inside_a_text_is_found_at_any_depth_and_in_any_record(read, write):
    deep = [{"answer": SOLVED, "meta": json.dumps({"task": {"puzzle": VALID}})}] * 2
    late = [{"answer": SOLVED, "meta": json.dumps(meta)} for meta in ({}, {"puzzle": VALID})]
    assert list(map(outcome, read(write(deep), field="answer"))) == ["invalid"] * 2
    assert list(map(outcome, read(write(late), field="answer"))) == ["bad_record", "invalid"]


@pytest.mark.parametrize("write", WRITERS)
def test_a_map_of_regions_inside_a_text_is_no_puzzle(read, write):
    record = {"answer": "1234341221434321", "rules": json.dumps({"regions": "0011001122332233"})}
    assert list(map(outcome, read(write([record] * 2), field="answer"))) == ["solved"] * 2
