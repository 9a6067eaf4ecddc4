"""The final board of a reply is graded, or the reply is malformed. A draft never is."""

import csv
import io
import json
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from sudokuq import SudokuqError, validate, validate_many
from sudokuq.formats.replies import final_board
from tests.formats.test_own_rules import WRITERS, as_csv, as_jsonl, outcome
from tests.support.boards import INVALID, SOLVED, generate
from tests.support.outputs import chat
from tests.support.replies import BLOCKS, INLINE, lines, reply, rows_of

ROWS = rows_of(SOLVED)
GRID, DRAFT = lines(ROWS), lines(ROWS[1:2] + ROWS[:1] + ROWS[2:])
PUZZLE = SOLVED[:40] + "." * 41


def graded(text, final=SOLVED, **keywords):
    """With the whole board as givens, only that very board is solved."""
    return outcome(validate(text, givens=final, extract=True, **keywords).model_dump())


def cases(seed, count):
    random = Random(seed)
    for number in range(count):
        size = random.choice([4, 6, 9, 9, 9, 16])
        final, *drafts = generate(4, size, 1, 0, seed * count + number).tolist()
        puzzle = [cell * (random.random() < 0.5) for cell in final]
        if drafts := [draft for draft in drafts if draft != final]:
            yield random, puzzle, drafts, final


@pytest.mark.parametrize("style", [*BLOCKS, *INLINE])
@pytest.mark.parametrize("size", [4, 6, 9, 16])
def test_every_style_is_read(style, size):
    (board,) = generate(1, size, 1, 0, seed=size).tolist()
    text = (BLOCKS | INLINE)[style](rows_of(board))
    wrapped = f"Here it is:\n{text}\nDone." if style in BLOCKS else f"I get {text}, I think."
    for whole in (text, wrapped, f"<answer>{text}</answer>"):
        assert graded(whole, board) == "solved", whole


@pytest.mark.slow
def test_the_final_board_is_recovered_from_among_decoys():
    for random, puzzle, drafts, final in cases(1, 1000):
        text = "".join(reply(random, puzzle, drafts, final))
        assert graded(text, final) == "solved", text


DAMAGE = {
    "a row less": lambda rows: rows[:-1],
    "no first row": lambda rows: rows[1:],
    "a row more": lambda rows: [*rows, rows[1]],
    "a cell less": lambda rows: [*rows[:-1], rows[-1][:-1]],
    "a cell more": lambda rows: [[*rows[0], "2"], *rows[1:]],
    "a stray word": lambda rows: [*rows[:2], [rows[2][0], "oops", *rows[2][2:]], *rows[3:]],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.sample(6, rest="slow")
def test_a_damaged_final_board_is_malformed(damage):
    for random, puzzle, drafts, final in cases(2, 300):
        with pytest.MonkeyPatch.context() as patch:  # These styles take only whole squares.
            for style in ("boxes", "drawn", "bands", "json", "json rows"):
                patch.delitem(BLOCKS, style)
            patch.setattr("tests.support.replies.numbers", lambda rows: rows)
            text = "".join(reply(random, puzzle, drafts, final, DAMAGE[damage]))
        assert validate(text, givens=puzzle, extract=True).status == "malformed", text


@pytest.mark.slow
def test_a_reply_that_is_cut_short_never_gets_the_verdict_of_a_decoy():
    for random, puzzle, drafts, final in cases(3, 1500):
        before, board, _ = reply(random, puzzle, drafts, final)
        text = before + board[: random.choice([random.randrange(len(board)), random.randrange(16)])]
        found = final_board(text)
        for decoy in (puzzle, *drafts):
            assert found != final_board(lines(rows_of(decoy))), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"<think>{GRID}</think>I give up.", "no_board"),
        (f"{GRID}</think>No idea.", "no_board"),
        (f"Let me see. <think>{GRID}", "no_board"),
        (f"{GRID}\n<think>{DRAFT}", "solved"),
        (f"<answer>{GRID}</answer><THINK><answer>{DRAFT}</answer></THINK>", "solved"),
        (f"<answer>{DRAFT}</answer> No: <answer>{GRID}", "solved"),
        (f"<answer>{GRID}</answer> or <answer>none</answer>", "no_board"),
        (f"{GRID}\n<answer></answer>", "no_board"),
        (f"{GRID}\n<answer>{GRID[:-2]}</answer>", "bad_shape"),
        (f"{GRID}\n\n**Final Answer**\n", "no_board"),
        (f"{GRID}\n<ans", "no_board"),
        (f"My answer is {SOLVED[:80]}.", "wrong_size"),
        (f"My answer is {SOLVED[:80]}..", "valid"),
        (f"Puzzle: {PUZZLE}\nSolution: {SOLVED}", "solved"),
        (f"{PUZZLE}\n{SOLVED}", "solved"),
        (f"{DRAFT}\n\n{GRID}", "solved"),
        (f"{lines(ROWS[::-1], before='Row {}: ')}\n{lines(ROWS, before='Row {}: ')}", "solved"),
        (f"Here it is: {GRID}", "solved"),
        (lines(ROWS, before="Row {}: ", after="; ").replace("\n", ""), "solved"),
        (lines(ROWS, before="Row {}: ").replace("Row 4", "Row 6"), "bad_shape"),
        (f"{GRID}\nCheck:\n{lines(ROWS[1:3], before='Row {}: ', after=' ✓')}", "solved"),
        (f"{GRID}\nCheck:\n{lines(ROWS[:1] * 9, ',', 'Row {}: ', ' - all there')}", "solved"),
        (f"{GRID}\nColumns:\n{lines(zip(*ROWS, strict=True), before='{}: ')}", "solved"),
        (f"{GRID}\n{lines(zip(*ROWS, strict=True), before='Column {}: ')}", "solved"),
        (f"{GRID}\nOops, row 2 should be 9 8 7 6 5 4 3 2 1.", "bad_shape"),
        (f"{GRID}\nOops, the last row should be 9 8 7 6 5 4 3 2 1.", "bad_shape"),
        (f"{GRID}\nCorrection: r1c1 should be {ROWS[0][1]}.", "bad_shape"),
        (f"{GRID}\nSo r1c1 is {ROWS[0][0]}, as given.", "solved"),
        (f"{GRID}\nTop left: {' '.join(c for r in ROWS[:3] for c in r[:3])}.", "solved"),
        (f"{GRID}\n{lines([r[::-1] for r in ROWS], before='Rivi {}: ')}", "bad_shape"),
        *(
            (f"{DRAFT}\nNo.\n{lines(ROWS, before=label)}", "solved")
            for label in ("Zeile {}: ", "第{}行: ", "{}th row: ", "Row {}: 0 0 0 0 0 0 0 0 0 → ")
        ),
        (f"{DRAFT}\nNo.\n{lines(ROWS, before='1 . . . . . . . 2  ->  ')}", "solved"),
        (lines(ROWS, before="Row {}: ", after=" → 1 2 3 4 5 6 7 8 9"), "solved"),
        (lines(ROWS, "", "<row>", "</row>"), "solved"),
        (f"{GRID}\nThat is wrong.\nFinal answer: I have none.", "no_board"),
        (f"{GRID}\nFinal answer:\n{lines(ROWS[:4], before='Row {}: ', after=' ✓')}", "no_board"),
        (f"{GRID}\nFinal answer: the grid above.", "solved"),
        (f"{GRID}\n2024 was a good year for Sudoku.", "solved"),
        (GRID.translate({ord(d): ord(d) + 0xFEE0 for d in "123456789"}), "solved"),
        ("", "no_board"),
        (None, "no_board"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_what_counts_as_the_final_board(text, expected):
    assert graded(text, PUZZLE) == expected


def test_the_reply_is_the_last_turn_of_the_assistant():
    parts = [{"type": "text", "text": GRID}, {"type": "thinking", "text": DRAFT}]
    dialogue = chat(("assistant", DRAFT), ("assistant", GRID), ("user", DRAFT))
    for messages in (dialogue, chat(("assistant", parts)), [{"from": "gpt", "value": GRID}]):
        assert [graded(form(messages)) for form in (list, json.dumps, repr)] == ["solved"] * 3
    assert graded(chat(("user", GRID))) == "no_board"
    assert graded(chat(("assistant", GRID), ("assistant", None))) == "no_board"
    assert graded(json.dumps(chat(("user", GRID)))[:-2]) == "bad_record"


PIECES = [*"0123456789ABFG.,|[]\n\n  ", "<think>", "</think>", "<answer>", "```", "\\", "\ud800"]
PIECES += [GRID, "Row 1: ", "0123456789ABCDEF" * 16, "1234" * 4, "12345" * 5, "1234567" * 7, "²"]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text(), st.sampled_from([PUZZLE, None]))
def test_no_reply_raises(text, givens):
    status = validate(text, givens=givens, extract=True).status
    assert status in ("valid" if givens else "unchecked", "invalid", "malformed")


def test_an_untouched_puzzle_is_valid_but_not_solved():
    assert graded(f"I cannot improve on {PUZZLE}, sorry.", PUZZLE) == "valid"


@pytest.mark.parametrize(
    "unit", [*'1 [(<|\\\n-A*`."', "1 ", "[1,", "<think>", "Row 1: ", "1 2 3 4\n"]
)
@pytest.mark.slow
def test_a_long_reply_of_one_thing_is_read_within_the_tests_time_limit(unit):
    """In quadratic time, any of these would take hours."""
    assert graded(f"x{unit * (400_000 // len(unit))}x") in ("no_board", "wrong_size", "bad_shape")


REPLIES = [
    f"<think>\n{DRAFT}\n</think>\n\n# Done\n{GRID}",
    "No idea.",
    f'So: "{INVALID}"',
    "5 3 4 6",
]
OUTCOMES = ["solved", "no_board", "invalid", "bad_shape"]
ALONE = {"extract": True, "givens_field": "none"}


def as_sheet(records):
    book, file = Workbook(), io.BytesIO()
    for row in (list(records[0]), *(list(record.values()) for record in records)):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("write", [*WRITERS, as_sheet])
@pytest.mark.parametrize("name", ["response", "text"])
def test_every_container_gives_a_verdict_for_each_reply(read, write, name):
    records = [{"id": at, name: text} for at, text in enumerate(REPLIES)]
    for options in ({"field": name}, {}):
        verdicts = read(write(records), **ALONE, **options)
        assert [(v["id"], outcome(v)) for v in verdicts] == list(zip("0123", OUTCOMES, strict=True))


@pytest.mark.parametrize("write", WRITERS)
def test_a_field_of_chats_or_of_replies_is_found(read, write):
    chats = [{"messages": chat(("user", PUZZLE), ("assistant", text))} for text in REPLIES]
    pairs = [{"prompt": f"Solve this one:\n{DRAFT}", "response": text} for text in REPLIES]
    for records in (chats, pairs):
        assert list(map(outcome, read(write(records), **ALONE))) == OUTCOMES


def test_files_without_fields(read):
    def outcomes(content):
        return list(map(outcome, read(content, **ALONE)))

    assert outcomes(REPLIES[0]) == ["solved"]
    assert outcomes(f"grid = {[*map(list, ROWS[::-1])]}\nNo:\n{GRID}") == ["solved"]
    assert outcomes(f"It is {SOLVED}.\nSorry.\nI get {INVALID}\n") == OUTCOMES[:3]
    assert outcomes(json.dumps(REPLIES)) == outcomes(as_jsonl(REPLIES)) == OUTCOMES
    dialogue = chat(("user", DRAFT), ("assistant", GRID))
    for value in (dialogue, {"messages": dialogue}):
        assert outcomes(json.dumps(value, indent=1)) == ["solved"]
        assert outcomes(as_jsonl([value] * 2)) == ["solved"] * 2


def test_a_table_takes_long_replies_and_refuses_a_loose_quote(read):
    records = [{"id": 1, "reply": "Hmm.\n" * 30_000 + GRID}, {"id": 2, "reply": GRID}]
    verdicts = read(as_csv(records) + "3,too,many\n", **ALONE)
    assert [(v["line"], outcome(v)) for v in verdicts] == [
        (2, "solved"),
        (30_011, "solved"),
        (30_020, "bad_record"),
    ]
    with pytest.raises(SudokuqError, match="line 2: this row is not CSV"):
        read(f'id,reply\n1,"{DRAFT}\n2,"{GRID}"\n', **ALONE)
    assert csv.field_size_limit() >= 1 << 20


@pytest.mark.parametrize("title", ["Run 3\n", "sep=,\n", "# a\n# b\n\n", "Report,,\n,,\n"])
def test_a_title_does_not_make_a_table_one_reply(read, title):
    table = as_csv([{"id": at, "response": text} for at, text in enumerate(REPLIES)])
    verdicts = read(f"{title}{table}  \n", **ALONE)
    assert list(map(outcome, verdicts)) == OUTCOMES
    assert verdicts[0]["line"] == title.count("\n") + 2
    spaced = title + table.replace("id,response", " id , response ")
    assert list(map(outcome, read(spaced, **ALONE))) == OUTCOMES


def test_the_puzzle_is_never_taken_for_the_reply(read):
    with pytest.raises(SudokuqError, match="only the puzzle 'puzzle'"):
        read(as_jsonl([{"puzzle": PUZZLE, "llm": "I give up."}] * 2), extract=True)


def test_without_extraction_a_reply_is_malformed_and_names_the_option(read):
    small = "It is [[1, 2, 3, 4], [3, 4, 1, 2], [2, 1, 4, 3], [4, 3, 2, 1]]."
    replies = [REPLIES[0], f"<answer>{SOLVED}</answer>", chat(("assistant", GRID)), small]
    from_file = read(as_jsonl({"reply": text} for text in replies), field="reply")
    for verdict in (*from_file, *(v.model_dump() for v in validate_many(replies))):
        assert re.search("inside other text.*--extract", verdict["error"]["message"])


def test_many_replies_are_never_taken_for_the_rows_of_one_board():
    assert len(validate_many([" ".join(row) for row in ROWS], extract=True)) == 9
    items = [{"board": REPLIES[0], "id": "a"}, chat(("assistant", GRID))]
    assert [(v.id, v.solved) for v in validate_many(items, **ALONE)] == [
        ("a", True),
        (None, True),
    ]
