"""Particular files, each with its right reading."""

import csv
import gzip
import io
import json
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from sudokuq import SudokuqError, validate_many
from tests.formats.layouts import lines
from tests.support.boards import INVALID, SOLVED, VALID, as_lines, generate
from tests.support.deployment import dumped, json_lines, sudokuq
from tests.support.resident import refusal_and_its_memory


def rows(board):
    return [board[at : at + 9] for at in range(0, 81, 9)]


def grid(board, separator="", empty="."):
    return lines(separator.join(cell.replace(".", empty) for cell in row) for row in rows(board))


def spaced_out(*boards):
    """Titled grids in a spreadsheet, with an empty row between them."""
    texts = (lines(",".join(row) for row in rows(board) if row) for board in boards)
    return ",,,,,,,,\n".join(f"Puzzle {at},,,,,,,,\n{text}" for at, text in enumerate(texts))


def letters(verdicts):
    """v, i or m for each; s for solved."""
    return "".join("s" if verdict["solved"] else verdict["status"][0] for verdict in verdicts)


ARRAY = np.array([int(cell) for cell in INVALID.replace(".", "0")]).reshape(9, 9)
TUPLES = lines(f"  {tuple(row)},  # row" for row in ARRAY.tolist())
CELLS = ",".join(INVALID.replace(".", "0"))
OTHER_SOLUTION = SOLVED.translate(str.maketrans("89", "98"))
CLUE = "1" + "." * 80
FOUR = "12..34.........."


@pytest.mark.parametrize("empty", [".", "0", "_", "*", "-", "?", "x", "X", "-1", "", "null", "0.0"])
def test_empty_cells(read, empty):
    texts = [grid(INVALID, ",", empty), grid(INVALID, "\t", empty)]
    if len(empty) == 1:
        texts += [INVALID.replace(".", empty), grid(INVALID, "", empty), grid(INVALID, " ", empty)]
    for text in texts:
        assert [(v["status"], v["filled"]) for v in read(text)] == [("invalid", 4)], text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"board = np.{ARRAY!r}", "i"),
        (repr(ARRAY.astype(np.uint8)), "i"),
        (str(ARRAY), "i"),
        (str(ARRAY.astype(float)), "i"),
        (str(np.array([ARRAY, ARRAY * 0])), "iv"),
        (f"Input: board =\n{ARRAY.tolist()}\nOutput: false\n", "i"),
        ("int[][] g = " + str(ARRAY.tolist()).replace("[", "{").replace("]", "}") + ";", "i"),
        (
            f"```python\ngrid = (\n{TUPLES})\n```",
            "i",
        ),
        (lines(ARRAY.tolist()), "i"),
        (lines(f"{row}," for row in ARRAY.tolist()), "i"),
        (lines(",".join(f"{n}.0" for n in row) for row in ARRAY), "i"),
        (lines(";".join(f"{n},0" for n in row) for row in ARRAY), "i"),
        (
            ",0,1,2,3,4,5,6,7,8\n"
            + lines(f"{n},{','.join(map(str, row))}" for n, row in enumerate(ARRAY)),
            "i",
        ),
        (lines(f"Row {n + 1}: {' '.join(row)}" for n, row in enumerate(rows(INVALID))), "i"),
        (lines(f"{row[:3]} {row[3:6]} {row[6:]}" for row in rows(INVALID)), "i"),
        (
            lines(
                "| " + " | ".join(" ".join(r[at : at + 3]) for at in (0, 3, 6)) + " |"
                for r in rows(INVALID.replace(".", " "))
            ),
            "i",
        ),
        (lines(f",{line}," for line in grid(SOLVED, ",").split()), "s"),
        (",,,,,,,,\n".join(grid(board, ",", "") for board in (VALID, INVALID, SOLVED)), "vis"),
        (grid(VALID) + grid(INVALID) + grid(SOLVED), "vis"),
        ("1 2 3 4 5 6 7 8 9\n" + grid(SOLVED, " "), "s"),
        (f"20260105\n{grid(VALID)}20260106\n{grid(INVALID)}", "vi"),
        (f"{grid(VALID)}\n{INVALID}\n\n{grid(SOLVED)}", "vis"),
        (f"{grid(VALID)}\n12..\n34..\n....\n....\n\n{grid(SOLVED)}", "vms"),
        (grid(SOLVED).replace(SOLVED[36:45], "smudged row") + "\n" + grid(VALID), "mv"),
        (f"{grid(VALID)[10:]}\n{grid(VALID)}{SOLVED[:9]}\n\n{grid(INVALID)}", "mmi"),
        ("/".join(rows(INVALID)), "i"),
        (f"{VALID}\nhello there\n{INVALID}\n", "vmi"),
        (f"53..7\n{VALID}\n", "mv"),
        (f"{VALID[:80]}\n", "m"),
        (f"Puzzle 1\n{VALID}\nPuzzle 2\n{INVALID}\n", "vi"),
        (f"{grid(VALID, ' ')}\n{INVALID}\n", "vi"),
        (f"[INFO] {VALID}\n[INFO] {INVALID}\n", "vi"),
        (f"[code]\n{grid(INVALID)}[/code]\n", "i"),
        (lines(f"> {row}  # row" for row in rows(INVALID)), "i"),
        ("53.|67.|91.\n" + "...|...|...\n" * 8, "v"),
        (lines(" ".join(f"{n:.18e}" for n in row) for row in ARRAY), "i"),
        (str(np.eye(4)), "i"),
        (
            lines(
                f"{row},"
                for row in grid(SOLVED, ",").replace("4,5,6,7,8,9,1", "4,6,7,8,9,1", 1).split()
            ),
            "m",
        ),
        (spaced_out(SOLVED, "z" + SOLVED[1:], SOLVED), "sms"),
        (spaced_out(SOLVED, SOLVED[9:], SOLVED), "sms"),
        (lines([json.dumps({"puzzle": CLUE, "text": f"It is {SOLVED}."})] * 2), None),
        (lines([json.dumps({"puzzle": CLUE, "reply": f"It is {SOLVED}."})] * 2), "mm"),
        (lines([json.dumps({"prompt": f"Solve {CLUE}", "completion": SOLVED})] * 2), "mm"),
        (
            lines([json.dumps({"prompt": f"Solve {CLUE}", "puzzle": CLUE, "answer": SOLVED})] * 2),
            "ss",
        ),
        (
            json.dumps({"puzzle": {"0": CLUE, "1": VALID}, "solution": {"0": SOLVED, "1": SOLVED}}),
            "si",
        ),
        (json.dumps({"1": VALID, "2": INVALID}), "vi"),
        (f"{VALID}\n{'-' * 81}\n{'-' * 20}\n# {INVALID}\n", "vv"),
        (f"{VALID}\n{VALID}\n{VALID}\n{VALID} {INVALID}\n", None),
        (f"{VALID}\n{FOUR}\n{INVALID}\n", "vmi"),
        (lines([FOUR] * 32), "v" * 32),
        (f"sep=;\nReport;;\n\nid;board;\n1;{VALID};\n;;\n2;{INVALID};\nTotal;2;\n", "vi"),
        (f"id,board\n#1,{VALID}\n#2,{INVALID}\n", "vi"),
        (f'id,board,note\n1,{VALID},"oops\n2,{INVALID},fine\n3,{SOLVED},"ok"\n', "vis"),
        (f"| id | board |\n|---|---|\n| 1 | {VALID} |\n| 2 | {INVALID} |\n", "vi"),
        (f",0\n0,{VALID}\n1,{INVALID}\n", "vi"),
        (",".join(map(str, range(81))) + f"\n{CELLS}\n", "i"),
        (lines(f"{n},{CELLS}" for n in range(3)), "iii"),
        (
            f"puzzle,prediction\n{CLUE},sorry\n{CLUE},\n{CLUE},{SOLVED}\n{CLUE},{OTHER_SOLUTION}\n",
            "mmss",
        ),
        (f"puzzle,answer\n{CLUE},sorry\n{CLUE},no idea\n", "mm"),
        (f'puzzle,answer\n{CLUE},"Let me think.\n\nNo."\n{CLUE},{SOLVED}\n', "ms"),
        (f"puzzle,solutions\n{CLUE},1\n{CLUE},200\n", "vv"),
        (f"{CLUE} {SOLVED}\n{VALID} {SOLVED}\n", "si"),
        (f'{{"board": "53..\n{{"board": "{VALID}"}}\nnull\n{{"other": 1}}\n', "mvmm"),
        (lines(json.dumps([CLUE, SOLVED]) for _ in range(2)), "ss"),
        (json.dumps([VALID, None, 7, INVALID]), "vmmi"),
        (json.dumps({"puzzle": rows(CLUE), "solution": rows(SOLVED)}, indent=1), "s"),
        (json.dumps({"easy": [VALID], "hard": [INVALID]}), None),
        (f"[Puzzle]\n{grid(VALID)}[State]\n{grid(INVALID)}[Colours]\n{grid(SOLVED)}", "i"),
    ],
)
def test_reading(read, text, expected):
    if expected is None:
        with pytest.raises(SudokuqError, match="--field"):
            read(text)
    else:
        assert letters(read(text)) == expected


def zeroed(board):
    return board.replace(".", "0").lstrip("0")[:15].ljust(81, "0")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no boards"),
        ("Dear all,\nsee you on 2026-01-05.\n", "no boards"),
        ("id,puzzle\n", "no boards"),
        ("[]", "no boards"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20, "no boards"),
        (lines([FOUR] * 16), "--size 4 or --size 16"),
        ("id;puzzle\n1;5,3007E+80\n", "spreadsheet"),
        (f"puzzle,solution\n{VALID},5.34679E+80\n", "spreadsheet"),
        (lines(map(zeroed, (SOLVED, OTHER_SOLUTION))), "spreadsheet"),
        ("1030001221000300,1234341221434320\n" * 2, "spreadsheet"),
        ("123456789" * 81, "729"),
        (f"first,second\n{VALID},{SOLVED}\n", "'first', 'second'.*--field"),
        (f"{CLUE},{SOLVED},{SOLVED}\n", "1, 2, 3.*--givens-field"),
        (grid(VALID) + grid(SOLVED)[10:] + grid(INVALID), "line 26.*too few or too many"),
        ("0123456789ABCDEF" + "1" * 240, "--symbols 0-9A-F"),
        ("12345" + "." * 20, "prime"),
        (f'["{VALID}",\n"{VALID}', "line 2.*cut short"),
        (f'<!DOCTYPE a [<!ENTITY e "{VALID}">]><a><game data="&e;"/></a>', "entities"),
        (f'<a>\n<game data="{VALID}">\n</a>', "line 3.*XML"),
        (gzip.compress(f"{VALID}\n".encode() * 9, mtime=0)[:-9], "gzip"),
        (b"PAR1 nonsense", "Parquet"),
        (b"PK\x03\x04 nonsense", "workbook"),
    ],
)
def test_refusal(read, content, words):
    with pytest.raises(SudokuqError, match=words) as error:
        read(content)
    assert error.value.code == "bad_input"


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (b"", b"1"),
        (f"{VALID}\n".encode(), b"1"),
        (b"", b"["),
        (b'["', b"1"),
        (b'{"boards": [', f'"{VALID}",'.encode()),
        (b"<a>", b"<b>\n"),
        (f"id,board\n1,{VALID}\n".encode(), f"{'x' * 600},{VALID}\n".encode()),
    ],
)
@pytest.mark.slow
def test_limits_hold_for_compressed_input_in_bounded_memory(tmp_path, start, filler):
    megabyte = gzip.compress(filler * (2**20 // len(filler)))
    (bomb := tmp_path / "input").write_bytes(gzip.compress(start) + megabyte * 1000)
    error, megabytes = refusal_and_its_memory(bomb)
    assert (error.code, "limit" in str(error)) == ("too_large", True)
    assert megabytes < 140


def test_options_choose(read):
    text = f"name,a,b\n007,{CLUE},{SOLVED}\n"
    assert letters(read(text, field="a")) == "v"
    (verdict,) = read(text, field=3, givens_field="A", id_field="name")
    assert (verdict["solved"], verdict["changed_givens"], verdict["id"], verdict["line"]) == (
        True,
        [],
        "007",
        2,
    )
    with pytest.raises(SudokuqError, match="'name', 'a', 'b'"):
        read(text, field="c")
    assert letters(read(lines([FOUR] * 16), rules={"size": 4})) == "v" * 16
    assert letters(read(lines([FOUR] * 16), input_format="grids")) == "i"
    for text in ("♠♥..\n..♠♠\n....\n....\n", "♠♥....♠♠........"):
        assert read(text, symbols="♠♥♦♣")[0]["collisions"][0]["symbol"] == "♠"
    assert read("00" + "." * 79, symbols="0-8")[0]["collisions"][0]["digit"] == 1


def test_another_size_is_named(read):
    assert "would be 4×4" in read(f"{VALID}\n{FOUR}\n{VALID}")[1]["error"]["message"]


def test_ids_stay_as_they_were_written(read):
    text = f"id,board\ncafé,{VALID}\n 1.50 ,{VALID}\na\\b,{VALID}\n,{VALID}\n"
    assert [v.get("id") for v in read(text.encode("cp1252"))] == ["café", "1.50", "a\\b", None]
    assert read(f'{{"id": 1.50, "board": "{VALID}"}}')[0]["id"] == "1.50"


@pytest.mark.parametrize("form", ["{board}", "{at} {board}  7.2", "p{at},{board},{board}"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.sample(3)
@pytest.mark.sample(6, rest="slow")
def test_a_large_file_with_odd_lines_keeps_its_places(read, form, ending):
    boards = as_lines(generate(14_000))
    for at in range(0, len(boards), 97):
        boards[at] = [boards[at][1:], "é" + boards[at][1:], "\x01" + boards[at], "7" + boards[at]][
            at % 4
        ]
    header = "id,puzzle,answer" if "," in form else "# boards"
    body = "".join(
        form.format(at=at, board=b) + ending + (ending + "# note" + ending) * (at % 1000 == 999)
        for at, b in enumerate(boards)
    )
    found = read(header + ending + body)
    assert [(v["status"], v["collisions"]) for v in found] == [
        (v["status"], v["collisions"]) for v in dumped(validate_many(boards))
    ]
    assert [v["line"] for v in found] == [2 + at + at // 1000 * 2 for at in range(len(boards))]
    assert "," not in form or [v["id"] for v in found] == [f"p{at}" for at in range(len(boards))]


def test_a_long_json_list_is_streamed_with_its_lines(read):
    boards = as_lines(generate(30_000))
    found = read(json.dumps(boards, indent=0))
    assert [v["valid"] for v in found] == validate_many(boards).valid.tolist()
    assert found[-1]["line"] == 30_001


def parquet(**columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_parquet(read):
    content = parquet(id=[1, 2], puzzle=[CLUE, CLUE], solution=[SOLVED, None])
    assert [(v["id"], v["status"], "line" in v) for v in read(content)] == [
        ("1", "valid", False),
        ("2", "malformed", False),
    ]
    assert read(gzip.compress(content)) == read(content)
    moments = pyarrow.array([1], pyarrow.timestamp("ns"))
    assert letters(read(parquet(at=moments, board=[VALID]))) == "v"
    assert letters(read(parquet(board=[ARRAY.tolist()]))) == "i"
    assert letters(read(parquet(**{f"c{at}": [cell] for at, cell in enumerate(ARRAY.flat)}))) == "i"


def test_excel(read):
    table = [["Scores"], [], ["id", "puzzle"], [1, VALID], [2, INVALID]]
    found = read(workbook(notes=[["nothing here"]], data=table))
    assert [(v["id"], v["line"], v["status"]) for v in found] == [
        ("1", 4, "valid"),
        ("2", 5, "invalid"),
    ]
    blocks = [["puzzle", "answer"], [grid(CLUE, " "), grid(SOLVED, " ")]]
    assert letters(read(workbook(data=blocks))) == "s"
    cells = [[None, *(int(cell) for cell in row)] for row in rows(SOLVED)]
    both = read(workbook(one=[[], *cells], two=table))
    assert (letters(both), both[0]["file"][-4:]) == ("svi", "#one")
    with pytest.raises(SudokuqError, match="spreadsheet"):
        read(workbook(data=[["puzzle"], [3142243142131324]]))


def test_a_sheet_with_one_far_cell_is_refused(read):
    source, file = zipfile.ZipFile(io.BytesIO(workbook(data=[[VALID], ["far"]]))), io.BytesIO()
    with zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'r="A2"', b'r="XFD1048576"'))
    with pytest.raises(SudokuqError, match="limit"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("module", "start"), [("pyarrow.parquet", b"PAR1"), ("python_calamine", b"\xd0\xcf\x11\xe0")]
)
def test_a_missing_extra_is_named(read, monkeypatch, module, start):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SudokuqError, match=re.escape("sudokuq[tables]")):
        read(start)


def test_a_folder_and_several_inputs(service, tmp_path):
    (tmp_path / "in").mkdir()
    for name, text in {
        "10.txt": grid(INVALID),
        "2.csv": f"id,board\nx,{VALID}",
        "README": "Hello",
        ".hidden": VALID,
    }.items():
        (tmp_path / "in" / name).write_text(text)
    arguments = [tmp_path / "in", "-", FOUR, "--format", "jsonl"]
    done = sudokuq("check", *arguments, stdin=SOLVED)
    found = json_lines(done.stdout)
    assert [v.get("file") for v in found] == [
        f"{tmp_path}/in/2.csv",
        f"{tmp_path}/in/10.txt",
        "-",
        None,
    ]
    assert letters(found) == "visv"
    assert "README: skipped" in done.stderr
    assert "ids from 'id' (--id-field)" in done.stderr
    assert service.run("submit", "--wait", *arguments, stdin=SOLVED).stdout == done.stdout


def test_skipped_lines_are_reported():
    assert "skipped line 1," in sudokuq("check", stdin=f"Monday\n{VALID}\n").stderr


def test_users_text_stays_text(tmp_path):
    names = ["=1+1", "\x1b[2J[red]", " @x", "a\rb"]
    path = tmp_path / "+\x1b[1m.jsonl"
    path.write_text(lines(json.dumps({"id": name, "board": INVALID}) for name in names))
    as_text, as_csv = (
        sudokuq("check", path.name, VALID, "--format", form, cwd=tmp_path)
        for form in ("text", "csv")
    )
    assert "\x1b" not in as_text.stdout + as_text.stderr + as_csv.stdout
    assert "\\x1b[2J[red]" in as_text.stdout
    found = list(csv.DictReader(io.StringIO(as_csv.stdout)))[:4]
    assert [row["id"] for row in found] == ["'=1+1", "\\x1b[2J[red]", "' @x", "a\\rb"]
    assert found[0]["file"].startswith("'+")
