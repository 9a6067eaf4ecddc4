"""A pass is earned: what bears on a board is checked, or the board does not pass."""

import io
import json
import os
import string
import uuid
import zipfile
from contextlib import suppress
from functools import partial
from random import Random

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import xlwt
import yaml

from sudokuq import SudokuqError, is_valid, read_boards, validate, validate_many
from tests.formats.layouts import lines
from tests.formats.test_cases import grid, letters, parquet, rows, workbook
from tests.formats.test_kinds import beside, objects
from tests.formats.test_own_rules import as_csv, as_jsonl, as_parquet
from tests.support.boards import SOLVED, as_lines, generate
from tests.support.deployment import dumped
from tests.support.feed import SMALL, fpuzzle, link

PUZZLE = "".join(cell if at % 5 in (0, 3) else "." for at, cell in enumerate(SOLVED))
#: It breaks no unit. One changes a few of the puzzle's digits, and the other all.
NEARLY, OTHER = (
    SOLVED.translate(str.maketrans(a, b)) for a, b in (("12", "21"), ("123456789", "234567891"))
)
KILLER = fpuzzle(killercage=[{"cells": ["R1C1", "R1C2"], "value": "4"}])
KILLER_LINK = link(json.dumps(KILLER))
SMALL_GRID = lines(SMALL[at : at + 4] for at in range(0, 16, 4))
WRITERS = [as_jsonl, as_csv, as_parquet, json.dumps, partial(yaml.dump, Dumper=yaml.CSafeDumper)]


def a_map(random, size):
    """Cages of two or three cells, across or down."""
    labels, count = [], 0
    for _ in range(size):
        row = []
        while len(row) < size:
            left = size - len(row)
            row += [count] * (left if left < 4 else 2 if left == 4 else random.choice([2, 3]))
            count += 1
        labels.append(row)
    labels = [list(row) for row in zip(*labels, strict=True)] if random.random() < 0.5 else labels
    flat = [label for row in labels for label in row]
    text = "".join(string.ascii_letters[label] for label in flat)
    return random.choice([labels, flat, text, " ".join(map(str, flat)), f"K{text}", {"map": text}])


def cells_referred_to(random, size):
    pairs = [[random.randrange(size), random.randrange(size)] for _ in range(random.randint(2, 5))]
    names = [f"r{row + 1}c{column + 1}" for row, column in pairs]
    lettered = [f"{'ABCDEFGHI'[row]}{column + 1}" for row, column in pairs]
    numbered = [[at, at + 1, at + size] for at in random.sample(range(size, size * 3 - 1), 3)]
    return random.choice(
        [
            names,
            names[0],
            "".join(names).upper(),
            f"{names[0]} is more than {names[1]}",
            dict.fromkeys(names, 5),
            [{"kind": "line", "path": names, "width": 0.3}],
            pairs,
            [pairs],
            {"from": pairs[0], "to": pairs[1], "through": pairs},
            " ".join(f"({row},{column})" for row, column in pairs),
            ";".join(f"{row},{column}" for row, column in pairs),
            [{"row": row, "col": column} for row, column in pairs],
            {"x": pairs[0][0], "y": pairs[0][1]},
            json.dumps({"parts": pairs}),
            lettered,
            "+".join(lettered) + "=12",
            numbered,
            [{"indices": cells, "total": 12} for cells in numbered],
            "Digits must differ along both diagonals.",
            *[a_map(random, size)] * 4,
        ]
    )


HARMLESS = [
    lambda random: random.randrange(10 ** random.randint(1, 12)),
    lambda random: random.random() * 100,
    lambda random: f"2026-{random.randint(1, 12):02}-11T11:{random.randrange(60):02}:00Z",
    lambda random: random.randbytes(random.choice([6, 16, 20, 32])).hex(),
    lambda random: str(uuid.UUID(bytes=random.randbytes(16))),
    lambda random: f"https://example.org/p/{random.randrange(999)}?page=2",
    lambda random: random.choice(["https://example.org/r1c1", "Killer Monday", "A4", "4-5 min"]),
    lambda random: "Flat 2, 14 Mill Road, Leeds",
    lambda random: random.sample(["hard", "killer", "x-wing", "weekly"], 2),
    lambda random: random.choice(["Nice one, took me 2 hours", "Round 3, table 1", "Café №5"]),
    lambda random: [round(random.random() * 60, 2) for _ in range(random.choice([2, 9, 81]))],
    lambda random: [random.randrange(999) for _ in range(random.choice([2, 3, 40]))],
    lambda random: [[640, 480], [800, 600]],
    lambda random: {"solver": "dlx", "nodes": random.randrange(9999), "shape": [64, 64]},
    lambda random: random.random() < 0.5,
]
JUNK = ["", "???", "TODO", "#N/A", "#REF!", "0", "see above", None, 7, {"error": "timeout"}, []]


def a_bank(random):
    size, count = random.choice([4, 6, 9, 9]), random.choice([1, 3, 12, 12, 320])
    solutions = as_lines(generate(count, size, filled=1, broken=0, seed=random.randrange(99)))
    puzzles = ["".join(cell if random.random() < 0.4 else "." for cell in s) for s in solutions]
    if count == 1 or random.random() < 0.5:  # A lone `solution: 0` is a count.
        return size, [{"id": f"p{at}", "board": board} for at, board in enumerate(puzzles)]
    return size, [{"puzzle": p, "solution": s} for p, s in zip(puzzles, solutions, strict=True)]


def a_name(random):
    return "".join(random.choices(string.ascii_lowercase, k=random.randint(6, 10)))


@pytest.mark.parametrize("seed", range(200))
@pytest.mark.sample(2)
@pytest.mark.sample(20, rest="slow")
def test_a_rule_or_junk_anywhere_fails_a_file_and_harmless_fields_do_not(read, seed):
    random, write = Random(seed), WRITERS[seed // 5 % len(WRITERS)]
    size, records = a_bank(random)
    for make in random.sample(HARMLESS, random.randint(0, 4)):
        name = a_name(random)
        records = [record | {name: make(random)} for record in records]
    assert all(verdict["valid"] for verdict in read(write(records))), records[0]

    at, name, rule = random.randrange(len(records)), a_name(random), cells_referred_to(random, size)
    at = random.choice([at, len(records) - 1])
    ruled = [record | {name: rule} if n == at else record for n, record in enumerate(records)]
    found = read(content := write(ruled))
    assert [n for n, verdict in enumerate(found) if not verdict["valid"]] == [at], rule
    assert (found[at]["status"], found[at]["unchecked"]) == ("unchecked", [name]), rule
    assert all(verdict["valid"] for verdict in read(content, ignore=name))

    checked = "board" if "board" in records[at] else "solution"
    junk = random.choice(JUNK[:7] if write is as_parquet else JUNK)
    ways = [records[at] | {checked: junk}]
    ways += [junk] * (write not in (as_csv, as_parquet))
    for way in ways:
        with suppress(SudokuqError):
            found = read(write([*records[:at], way, *records[at + 1 :]]))
            assert not all(verdict["valid"] for verdict in found), way


def nested(board):
    return [[int(cell) for cell in row] for row in rows(board.replace(".", "0"))]


def in_cells(*boards):
    return [
        [cell or None for row in parts for cell in (*row, 0)][:-1]
        for parts in zip(*map(nested, boards), strict=True)
    ]


def pairings(answer):
    """Each way to save a puzzle with its answer."""
    yield f"Puzzle 1\n{grid(PUZZLE)}\nSolution 1\n{grid(answer)}"
    yield f"SOLUTION\n{grid(answer, ' ')}\nPUZZLE\n{grid(PUZZLE, ' ')}"
    yield f"# The puzzle\n{grid(PUZZLE)}# My answer\n{grid(answer)}"
    yield f"Puzzle                Solution\n{beside(PUZZLE, answer)}"
    yield f"Puzzle:\n{PUZZLE}\nSolution:\n{answer}\n"
    yield f"Puzzle 7: {PUZZLE}\nSolution 7: {answer}\n"
    yield f"puzzle: {PUZZLE}\nlevel: easy\nsolution: {answer}\n"
    yield f"id,kind,board\n1,puzzle,{PUZZLE}\n1,solution,{answer}\n"
    yield f"board = {nested(PUZZLE)}\nsolution = np.array({nested(answer)})\n"
    yield yaml.safe_dump({"games": [{"puzzle": nested(PUZZLE), "solution": nested(answer)}]})
    yield f"a:\n  puzzle: &p '{PUZZLE}'\n  answer: |\n" + lines(
        f"    {row}" for row in rows(answer)
    )
    yield json.dumps({"puzzle": PUZZLE, "answers": [answer]})
    yield json.dumps({"data": {"grid": PUZZLE, "entries": [{"player": 1, "answer": answer}]}})
    yield json.dumps({PUZZLE: answer})
    yield workbook(data=[["Puzzle", *[None] * 9, "Solution"], *in_cells(PUZZLE, answer)])


@pytest.mark.parametrize(
    ("answer", "expected"), [(SOLVED, "s"), (OTHER, "i")], ids=["right", "wrong"]
)
def test_an_answer_stays_with_its_puzzle(read, answer, expected):
    for content in pairings(answer):
        assert letters(read(content)) == expected, content


def xlsx_with(old, new, cells):
    source, file = zipfile.ZipFile(io.BytesIO(workbook(data=cells))), io.BytesIO()
    with zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def ods(first_cell):
    cells = [
        [f'<table:table-cell office:value-type="float" office:value="{cell}"/>' for cell in row]
        for row in nested(PUZZLE)
    ]
    cells[0][0] = first_cell
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in cells)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<d><table:table table:name="S">{table}</table:table></d>')
    return file.getvalue()


def xls(write_first_cell):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S")
    write_first_cell(sheet.row(0))
    for at, cell in enumerate(PUZZLE[1:], 1):
        sheet.write(*divmod(at, 9), None if cell == "." else int(cell))
    book.save(file)
    return file.getvalue()


def from_zero(board):
    return [[cell - 1 for cell in row] for row in nested(board)]


def labelled(board):
    texts = [
        f"R{n}  " + " | ".join("  ".join(r[at : at + 3]) for at in (0, 3, 6))
        for n, r in enumerate(rows(board), 1)
    ]
    border = "   " + "- " * 16
    return lines(
        ["   C1 C2 C3   C4 C5 C6   C7 C8 C9", *texts[:3], border, *texts[3:6], border, *texts[6:]]
    )


def with_remark(remark, separator=" "):
    first, *others = grid(SOLVED, separator).splitlines()
    return lines([*others[:2], first + remark, *others[2:]])


TWICE_ONE = "1" + SOLVED[1:].replace("1", ".")[:3] + "1" + "." * 76
LONG_NOTE = '"{}"'.format("a line, of thought\n" * 900)
READINGS = {
    "grids with no titles": (f"{grid(PUZZLE)}\n{grid(NEARLY)}", "i"),
    "grids side by side with no titles": (
        beside(PUZZLE, SOLVED) + "\n" + beside(PUZZLE, NEARLY),
        "si",
    ),
    "lines by turns": (lines([PUZZLE, SOLVED, PUZZLE, NEARLY]), "si"),
    "a list of unrelated boards": (lines([PUZZLE, OTHER]), "vs"),
    "several answers": (
        f"Puzzle\n{grid(PUZZLE)}Answer 1\n{grid(SOLVED)}Answer 2\n{grid(OTHER)}",
        "si",
    ),
    "solutions alone": (f"Solution 1\n{grid(SOLVED)}Solution 2\n{grid(OTHER)}", "ss"),
    "many pairs": (
        f"Puzzle\n{grid(PUZZLE)}Solution\n{grid(SOLVED)}" * 200
        + f"Puzzle\n{grid(PUZZLE)}Solution\n{grid(OTHER)}",
        "s" * 200 + "i",
    ),
    "answers in XML": (
        f"<r><puzzle>{PUZZLE}</puzzle><a>{SOLVED}</a><a>{OTHER}</a><a>{OTHER}</a></r>",
        "sii",
    ),
    "YAML records by turns": (
        lines(f"puzzle: {PUZZLE}\nanswer: {a}" for a in (SOLVED, OTHER)),
        "si",
    ),
    "a link above a grid": (f"{KILLER_LINK}\n{SMALL_GRID}", "i"),
    "a link below a grid": (f"{SMALL_GRID}\n{KILLER_LINK}\n", "i"),
    "a link above a line": (f"{KILLER_LINK}\n{SMALL}\n", "i"),
    "a link in a sentence": (f"Try {KILLER_LINK} today\n{SMALL_GRID}", "ms"),
    "another editor's link above a grid": (f"https://sudokupad.app/abc123\n{grid(SOLVED)}", "ms"),
    "cages under a grid": (f"{grid(SOLVED)}\nCage of 15: r1c1 r1c2\n", "sm"),
    "cages by letters under a grid": (f"{grid(SOLVED)}\nA1 A2 = 3\n", "sm"),
    "a variant above a grid": (f"variant: diagonal\n{grid(SOLVED)}", "ms"),
    "a rule in words under a grid": (f"{grid(SOLVED)}\nAnti-knight rules apply.\n", "sm"),
    "rules above a header": (f"Rules: lines rise, always\nid,board\n1,{SOLVED}\n", "ms"),
    "the normal rules above a grid": (f"Rules: normal rules. Have fun!\n{grid(SOLVED)}", "s"),
    "flags in other words": (
        objects(*({"board": SOLVED, name: True} for name in ("knights_move", "isX", "x"))),
        "uus",
    ),
    "a puzzle and its answer in a JSON list": (json.dumps([nested(PUZZLE), nested(NEARLY)]), "i"),
    "answers by name": (f"puzzle {PUZZLE}\nana {SOLVED}\nbo {OTHER}\n", "si"),
    "a puzzle, its solution and a broken copy": (lines([PUZZLE, SOLVED, "2" + SOLVED[1:]]), "vsi"),
    "a sheet of answers beside one of puzzles": (
        workbook(Puzzles=[[PUZZLE]], Solutions=[[OTHER]]),
        "vm",
    ),
    "a sheet of answers that has its puzzles": (
        workbook(Puzzles=[[PUZZLE]], Solutions=[["puzzle", "solution"], [PUZZLE, SOLVED]]),
        "vs",
    ),
    "rows of units and of averages": (
        f"id,board,clues,time\n,,count,s\n1,{SOLVED},81,2\nAverage,,81,2\nSource: us,,,\n",
        "s",
    ),
    "rules beside a list": (
        json.dumps({"lines": [["r1c1", "r2c2"]], "boards": [SOLVED] * 2}),
        "uu",
    ),
    "a map with no header": (
        lines([f"{SOLVED},{''.join(str(n // 9 + 1) for n in range(81))}"] * 9),
        "u" * 9,
    ),
    "a row a field": (
        objects({"puzzle": PUZZLE} | dict(zip("abcdefghi", rows(OTHER), strict=True))),
        "m",
    ),
    "a row a column": (lines([",".join([PUZZLE, *rows(OTHER)])] * 9), "m" * 9),
    "a name with # and no header": (f"a,{SOLVED}\n#b,{TWICE_ONE}\n", "si"),
    "an error in the first column": (
        f"board,level\n#N/A,easy\n{SOLVED},easy\n#WERT!,easy\n",
        "msm",
    ),
    "an error for the only puzzle": (f"puzzle,solution\n#REF!,{SOLVED}\n", "m"),
    "an error in a sheet's first row": (workbook(data=[["#N/A"], [SOLVED]]), "ms"),
    "errors in a grid's first row": (workbook(data=[["#REF!"] * 9, *in_cells(PUZZLE)[1:]]), "m"),
    "an error with no address": (
        xlsx_with(
            b'<c r="A1" t="e"',
            b'<c t="e"',
            [["#N/A", *in_cells(PUZZLE)[0][1:]], *in_cells(PUZZLE)[1:]],
        ),
        "m",
    ),
    "a formula that was never computed": (
        xlsx_with(
            b"</f><v />", b"</f><v>0</v>", [["=1+1", *nested(SOLVED)[0][1:]], *nested(SOLVED)[1:]]
        ),
        "m",
    ),
    "a formula with its value": (
        xlsx_with(
            b"</f><v />", b"</f><v>1</v>", [["=0+1", *nested(SOLVED)[0][1:]], *nested(SOLVED)[1:]]
        ),
        "s",
    ),
    "XLS": (xls(lambda row: row.write(0, 1)), "v"),
    "an error in XLS": (xls(lambda row: row.set_cell_error(0, "#DIV/0!")), "m"),
    "a formula with no value in XLS": (xls(lambda row: row.write(0, xlwt.Formula("1+1"))), "m"),
    "ODS": (ods("<table:table-cell/>"), "v"),
    "an error in ODS": (
        ods(
            '<table:table-cell office:value-type="string" office:string-value="" '
            'calcext:value-type="error"><text:p>#REF!</text:p></table:table-cell>'
        ),
        "m",
    ),
    "a formula with no value in ODS": (ods('<table:table-cell table:formula="of:=1+1"/>'), "m"),
    "a far cell that is only formatted": (
        xlsx_with(
            b"</sheetData>",
            b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>',
            [[SOLVED]],
        ),
        "s",
    ),
    "0 as a digit": (
        objects(*({"board": from_zero(b)} for b in (PUZZLE, SOLVED, TWICE_ONE))),
        "vsi",
    ),
    "rows of units and of totals": (
        f"puzzle,solution\n(81 cells),-\n{PUZZLE},{SOLVED}\nTotal,{int(SOLVED) * 9}\n",
        "s",
    ),
    "a board that is named Total": (
        f"name,board\na,{SOLVED}\nTotal,{SOLVED[::-1].replace('1', '2')}\n",
        "si",
    ),
    "title rows in a workbook": (
        workbook(
            data=[["Puzzle report"], ["Exported", "2026-01-05"], [], ["id", "board"], [1, SOLVED]]
        ),
        "s",
    ),
    "a title and a gap above a grid with an empty row": (
        workbook(data=[["Report"], [], *in_cells(PUZZLE[:18] + "." * 9 + PUZZLE[27:])]),
        "v",
    ),
    "a title above grids side by side": (
        workbook(data=[["Report"], [], *in_cells(PUZZLE, NEARLY)]),
        "i",
    ),
    "boards as floats": (f"id,board\n1,{SMALL}.0\n2,{SMALL}.0\n", "ss"),
    "labelled rows that end in a comma": (
        lines(f"{n},{','.join(row)}," for n, row in enumerate(rows(SOLVED), 1)),
        "s",
    ),
    "labelled axes": (labelled(SOLVED), "s"),
    "labelled axes in a field": (objects({"board": labelled(SOLVED)}), "s"),
    "dimensions": ("9 9\n" + grid(SOLVED, " "), "s"),
    "dimensions in a field": (
        objects(*({"board": f"{n}\n{grid(SOLVED, ' ')}"} for n in ("9 9", "9x9", "9"))),
        "sss",
    ),
    "a long quoted field first": (f"id,board,note\n1,{SOLVED},{LONG_NOTE}\n2,{TWICE_ONE},\n", "si"),
    "a long quoted field before the board": (
        f"note,board\nfine,{SOLVED}\n{LONG_NOTE},{TWICE_ONE}\n",
        "si",
    ),
    "an ellipsis": (lines([PUZZLE[:9] + "…" * 24, TWICE_ONE.replace("...", "…")]), "vi"),
    "an ellipsis in a grid": (grid(TWICE_ONE).replace("...", "…"), "i"),
    "a blank solution": (json.dumps(KILLER | {"solution": ["."] * 16}), "v"),
    "a solution in a cage": (json.dumps(KILLER | {"cage": [{"value": f"solution: {SMALL}"}]}), "i"),
    **{
        f"the remark {r!r}": (with_remark(r), "s")
        for r in ("  <- check this", " (row 3)", " -- done", "  looks right", "  # check r1c3")
    },
    "a remark in a further column": (with_remark(",checked", ","), "s"),
}


@pytest.mark.parametrize("name", READINGS)
def test_reading(read, name):
    content, expected = READINGS[name]
    assert letters(read(content)) == expected


BOOK = lines(f"Puzzle {n}\n{grid(PUZZLE)}" for n in range(2))
REFUSALS = {
    "may answer a puzzle near it.*--givens-field none": f"{grid(PUZZLE)}\n{grid(OTHER)}",
    "line 3: this may answer a puzzle": lines([PUZZLE, OTHER[:40] + "." * 41, NEARLY, OTHER]),
    "line 11: this may answer a puzzle": "\n".join(map(grid, (PUZZLE, SOLVED, OTHER))),
    "line 2: .* no pair": f"{BOOK}Solution 1\n{grid(SOLVED)}Solution 2\n{grid(SOLVED)}",
    "no puzzle is next to this answer": f"{BOOK * 200}Solution 1\n{grid(OTHER)}",
    r"several fields hold boards \(1, 2\)": lines([f"{PUZZLE} {PUZZLE}"] * 3),
    "the key '1.*is a board": objects(*[{PUZZLE: OTHER}] * 2),
    "Git LFS": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "a SudokuPad link": "https://sudokupad.app/sclN4IglgJiBcAEIHsDuA7EAaeBjApgGzwGcZYBtU0ANwE\n",
    "a SudokuMaker link": "https://sudokumaker.app/?puzzle=N4IgZg9gTgtghgFwGoFMoGcCWEB2IBcABCAIw\n",
    "line 3: these bytes are not .*--encoding": f"id,board\n1,{SOLVED}\n".encode()
    + b"\x81,"
    + SOLVED.encode(),
    "aliases stand for": f"board: {SOLVED}\nk: &a0 [1]\n"
    + lines(f"k{n}: &a{n + 1} [{f'*a{n}, ' * 99}]" for n in range(5)),
    "as a workbook": xlsx_with(
        b"<v>45000</v>", b"<v>-1e12</v>", [[SOLVED, np.datetime64("2023-03-15").item()]]
    ),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refusal(read, words):
    with pytest.raises(SudokuqError, match=words):
        read(REFUSALS[words])


def test_naming_the_field_keeps_its_givens(read):
    for record in (
        {"quiz": PUZZLE, "mine": OTHER, "solution": SOLVED},
        {"a": PUZZLE, "mine": OTHER},
        {"meta": json.dumps({"puzzle": PUZZLE}), "mine": OTHER},
    ):
        for write in (as_jsonl, as_csv):
            assert letters(read(write([record] * 2), field="mine")) == "ii"
            assert letters(read(write([record] * 2), field="mine", givens_field="none")) == "ss"
    late = objects(*[{"mine": OTHER}] * 310, {"puzzle": PUZZLE, "mine": OTHER})
    assert letters(read(late, field="mine")) == "s" * 310 + "m"
    with pytest.raises(SudokuqError, match="--givens-field among 'puzzle', 'clues'"):
        read(objects({"puzzle": PUZZLE, "clues": PUZZLE, "mine": OTHER}), field="mine")
    assert letters(read(f"{grid(PUZZLE)}\n{grid(OTHER)}", givens_field="none")) == "vs"


@pytest.mark.parametrize("count", [1, 10], ids=["one by one", "as columns"])
def test_under_unread_rules_only_the_setters_solution_is_solved(read, count):
    record = {"rules": "Lines rise.", "marks": ["r1c1"], "solution": SOLVED}
    records = [record | {"guess": answer} for answer in (SOLVED, OTHER, PUZZLE)] * count
    assert letters(read(as_csv(records), field="guess", givens_field="none")) == "suu" * count
    assert letters(read(as_csv(records), field="solution", givens_field="none")) == "uuu" * count
    puzzle = fpuzzle(ruleset="Lines rise.", solution=list(map(int, SMALL)))
    assert (
        letters(dumped(validate_many([SMALL, SMALL[::-1].replace("1", ".")] * count, rules=puzzle)))
        == "su" * count
    )
    assert (validate(SMALL, givens=puzzle).solved, validate(puzzle).status) == (True, "unchecked")


def test_ignore_takes_a_field_or_any_name_that_unchecked_gives(read):
    long = "a_very_long_name_" * 3
    record = {"board": SOLVED, "variant": "nabner", "meta": {"thermos": [1]}, long: "r1c1"}
    (verdict,) = read(objects(record))
    assert verdict["unchecked"] == [long[:40], "meta.thermos", "nabner"]
    for names in (verdict["unchecked"], [long, "meta", "Variant"]):
        assert letters(read(objects(record), ignore=names)) == "s"
    assert read(objects(record), ignore="meta")[0]["unchecked"] == [long[:40], "nabner"]
    assert letters(read(f"{SOLVED},r1c1\n", ignore=2)) == "s"
    assert letters(read(objects({"board": SOLVED, "type": "X"}), ignore="type")) == "s"


def test_the_truth_of_a_verdict():
    worded = fpuzzle(ruleset="Lines rise.")
    assert [bool(validate(board)) for board in (SOLVED, PUZZLE, TWICE_ONE, "?", worded)] == [
        True,
        True,
        False,
        False,
        False,
    ]
    with pytest.raises(ValueError, match=r"valid\.all\(\)"):
        bool(validate_many([SOLVED]))
    assert [is_valid(board, givens=PUZZLE) for board in (SOLVED, OTHER)] == [True, False]
    with pytest.raises(SudokuqError, match=r"'ruleset' could not be checked.*ignore="):
        is_valid(worded)
    assert is_valid(worded, ignore="ruleset")


def test_0_is_a_digit_in_python_too():
    boards = np.array([from_zero(board) for board in (PUZZLE, SOLVED, TWICE_ONE)])
    assert letters(dumped(validate_many(boards))) == "vsi"
    assert validate_many(boards)[2].collisions[0].symbol == "0"
    assert not is_valid(from_zero(TWICE_ONE))


def test_folders_behind_links_and_in_partitions(tmp_path):
    for name, board in {"real/a.txt": TWICE_ONE, "in/b.txt": SOLVED}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(board)
    for name, target in {"more": "real", "self": "in", "z.txt": "gone"}.items():
        os.symlink(tmp_path / target, tmp_path / "in" / name)
    assert letters(dumped(validate_many(read_boards(tmp_path / "in")))) == "smi"
    for variant in ("X%20Sudoku", "classic", "killer"):
        (folder := tmp_path / "table" / f"variant={variant}").mkdir(parents=True)
        (folder / "0.parquet").write_bytes(parquet(board=[SOLVED]))
        (folder / "1.csv").write_text(f"board\n{SOLVED}\n")
    found = dumped(validate_many(read_boards(tmp_path / "table", keep="variant")))
    assert (letters(found), found[0]["metadata"]) == ("iissuu", {"variant": "X Sudoku"})


@pytest.mark.parametrize(
    ("name", "content"),
    [("solutions.xlsx", workbook(data=[[OTHER]])), ("solutions.txt", OTHER.encode())],
    ids=["workbook", "text"],
)
def test_a_file_of_answers_beside_one_of_puzzles_never_passes(tmp_path, name, content):
    (tmp_path / "a.xlsx").write_bytes(workbook(Puzzles=[[PUZZLE]], Solutions=[[OTHER]]))
    (tmp_path / "puzzles.txt").write_text(PUZZLE)
    (tmp_path / name).write_bytes(content)
    found = dumped(validate_many(read_boards(tmp_path)))
    assert letters(found) == "vmvm"
    assert "puzzles.txt; put each beside its puzzle" in found[-1]["error"]["message"]
    assert letters(dumped(validate_many(read_boards(tmp_path, givens_field="none")))) == "vsvs"


def test_a_page_of_parquet_that_fails_its_checksum(read):
    file, table = io.BytesIO(), pyarrow.table({"board": [TWICE_ONE]})
    pyarrow.parquet.write_table(
        table, file, compression="none", write_page_checksum=True, write_statistics=False
    )
    with pytest.raises(SudokuqError, match="checksum"):
        read(file.getvalue().replace(TWICE_ONE.encode(), SOLVED.encode()))


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize("before", [0, 14_000], ids=["first", "after the first block"])
@pytest.mark.sample(3, rest="slow")
def test_the_encodings_that_are_detected(read, encoding, before):
    text = "id,board\n" + f"a,{SOLVED}\n" * before + f"Zoë\u2019s café,{SOLVED}\n"
    assert read(text.encode(encoding))[-1]["id"] == "Zoë\u2019s café"


def test_a_stated_encoding(read):
    assert (
        read(f"id,board\n数独,{SOLVED}\n".encode("shift_jis"), encoding="shift_jis")[0]["id"]
        == "数独"
    )
    with pytest.raises(SudokuqError, match="'klingon' is unknown"):
        read(SOLVED, encoding="klingon")


def test_messages_that_help(read):
    short = PUZZLE.replace(".", "0")[3:].rjust(81, "0").lstrip("0")
    found = read(lines([SOLVED, SOLVED, SMALL, short, "https://sudokupad.app/abc123"]))
    for verdict, words in zip(found[2:], ("--size any", "leading zeros", "SudokuPad"), strict=True):
        assert words in verdict["error"]["message"]
    (lost,) = read(workbook(data=[["#REF!", *in_cells(PUZZLE)[0][1:]], *in_cells(PUZZLE)[1:]]))
    assert "a formula that failed, or was never computed) at row 0" in lost["error"]["message"]
    rule, _ = read(f"Is r4c5 a 7?\n{grid(SOLVED)}")
    assert "start this line with #" in rule["error"]["message"]
    assert letters(read(f"#Is r4c5 a 7?\n{grid(SOLVED)}")) == "s"
    keys = {"diagonal-": True, "minimum": [{"cell": "R1C4"}], "maximum": [{"cell": "R1C1"}]}
    keys["clone"] = [{"cells": ["R1C1"], "cloneCells": ["R1C2"]}]
    violations = validate(SMALL, rules=fpuzzle(**keys)).violations
    assert {violation.type: violation.message for violation in violations} == {
        "clone": "the 1 at (0, 0) differs from its clone, the 2 at (0, 1)",
        "diagonal": "1 appears twice on a diagonal, at (0, 0) and (3, 3)",
        "minimum": "the 4 at (0, 3) is a minimum, and must be less than the 2 at (1, 3)",
        "maximum": "the 1 at (0, 0) is a maximum, and must be greater than the 3 at (1, 0)",
    }
