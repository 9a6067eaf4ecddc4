"""What is read in bulk from a long, regular file is what is read record by record."""

import json

import pytest

from sudokuq.formats.containers import grids, objects
from sudokuq.formats.source.text import text_blocks
from tests.support.boards import as_lines, generate

BOARDS = generate(150, broken=0.3).reshape(-1, 9, 9).tolist()
ANSWERS = generate(150, filled=1).reshape(-1, 9, 9).tolist()
RECORDS = {
    "a board": lambda at: {"id": at, "board": BOARDS[at]},
    "a pair": lambda at: {"puzzle": BOARDS[at], "game": {"answer": ANSWERS[at]}},
    "keys in any order": lambda at: dict(
        [("puzzle", BOARDS[at]), ("answer", ANSWERS[at])][:: 1 if at % 2 else -1]
    ),
    "a board that moves": lambda at: (
        {"board": BOARDS[at]} if at < 140 else {"a": {"board": BOARDS[at]}}
    ),
    "a missing board": lambda at: {"id": at, "board": BOARDS[at] if at != 7 else None},
    "what looks like a stand-in": lambda at: {"id": "\x000", "board": BOARDS[at]},
}


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.sample(3, rest="slow")
def test_json_lines_of_nested_lists(record, separators, read, monkeypatch):
    text = "\n".join(json.dumps(record(at), separators=separators) for at in range(150))
    options = {"keep": [*record(0)], "field": "board" if "board" in record(0) else None}
    quick = read(text, **options)
    monkeypatch.setattr(objects, "_with_grids", lambda block: {})
    assert len(quick) == 150
    assert quick == read(text, **options)


def test_a_zero_is_in_doubt_after_boards_with_minus_one_for_empty(read, monkeypatch):
    marked = json.dumps({"board": [[-1] * 9] * 8 + [[1, *[-1] * 8]]}) + "\n"
    zeroed = json.dumps({"board": [[0] * 9] * 9}) + "\n"
    monkeypatch.setattr("sudokuq.formats.source.text._BLOCK_LINES", 100)
    assert {v["status"] for v in read(marked * 300 + zeroed * 300)[300:]} == {"malformed"}


@pytest.mark.parametrize("titles", [["Grid 7"], [""], [], ["Puzzle", "Solution"]])
@pytest.mark.parametrize("damaged", [None, 20, -410, -5])
@pytest.mark.sample(3, rest="slow")
def test_grids(titles, damaged, read, monkeypatch):
    lines = []
    for number, board in enumerate(as_lines(generate(100, broken=0.3))):
        lines += titles[number % len(titles) :][:1] if titles else []
        lines += (board[at : at + 9] for at in range(0, 81, 9))
    if damaged:
        lines[damaged + 1] += "5"
    quick = read("\n".join(lines))
    monkeypatch.setattr(grids.Grids, "_plain_up_to", lambda *arguments: 0)
    assert len(quick) == 100 // max(1, len(titles))
    assert quick == read("\n".join(lines))


def test_a_block_of_short_lines_is_cut_by_their_number():
    text = b"1\n" * 100_000 + b"2" * 1000
    blocks = list(text_blocks([text]))
    assert b"".join(blocks) == text
    assert [block.count(b"\n") for block in blocks[:-1]] == [1 << 14] * 6
