"""Kinds of file that hide a bad board from a careless reader, or that it would misjudge."""

import io
import json
import pickle
import uuid
import zipfile
from decimal import Decimal

import numpy as np
import pyarrow
import pytest

from sudokuq import SudokuqError, read_boards, validate, validate_many
from sudokuq.formats.source import paths
from tests.formats.layouts import LAYOUTS, lines, written
from tests.formats.test_cases import ARRAY, CLUE, FOUR, grid, letters, parquet, rows, workbook
from tests.support.boards import INVALID, SOLVED, VALID, generate
from tests.support.deployment import dumped, json_lines, sudokuq

HEX = "".join(f"{(4 * (r % 4) + r // 4 + c) % 16:X}" for r in range(16) for c in range(16))
WITH_G = HEX.replace("0", "G")
REGIONS = "".join(f"{3 * (r // 3) + c // 3 + 1}" for r in range(9) for c in range(9))
LATEX = r"\begin{array}" + r" \\ ".join(" & ".join(row) for row in rows(SOLVED)) + r"\end{array}"
NUMBERS = {
    "completion_time": "2026-01-02T10:11:12Z",
    "rewards": [0, 1] * 8,
    "confidences": [0.734] * 81,
    "moves": [[1, 2, 3]] * 9,
}
CHAT = [{"role": "assistant", "content": "I cannot."}]


def objects(*records):
    return lines(map(json.dumps, records))


def beside(*boards, gap="     ", separator=" "):
    return lines(
        map(gap.join, zip(*(grid(b, separator).splitlines() for b in boards), strict=True))
    )


def saved_game(version, rest):
    cells = "".join(f"{cell}|{rest}" for cell in INVALID.replace(".", "0"))
    return f'<game cells_data="version: {version}&#10;{cells}"/>'


def zipped(**files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(array, save=np.save, **arrays):
    file = io.BytesIO()
    save(file, array, **arrays)
    return file.getvalue()


READINGS = {
    "a name with #": (f"name,puzzle\na,{VALID}\n#2 hard,{INVALID}\n#3,sorry\n# a, note\n", "vim"),
    "a board commented out": (f'a: "{VALID}"\n#b: "{INVALID}"\nc: "{VALID}"\n', "vv"),
    "a row commented out": (f"puzzle,rating\n{VALID},1\n#{INVALID},2\n", "v"),
    "a row of placeholders": (f"id,puzzle,rating\n,,-\n1,{VALID},2\n2,-,-\n", "vm"),
    "an empty column of answers": (f"puzzle,answer\n{CLUE},\n{CLUE},\n", "mm"),
    "no field for the answers": (f"puzzle,answer\n{CLUE}\n{CLUE}\n", "mm"),
    "a shapeless board above": (f"{[1] * 16} (hard)\n{[0] * 16}\n{[0] * 16}\n", "mvv"),
    "an object as the answer": (
        objects(*[{"puzzle": CLUE, "answer": {"error": "busy"}}] * 2),
        "mm",
    ),
    "a refusal in pred": (objects(*[{"puzzle": CLUE, "pred": "I give up."}] * 2), "mm"),
    "numbers that are no boards": (objects(*[{"puzzle": VALID, **NUMBERS}] * 2), "vv"),
    "titles with numbers and brackets": (f"[1]\nElapsed: 0.0001220703125\n{INVALID}\n", "i"),
    "rows after a pasted list": (f"a = {ARRAY.tolist()}\n{SOLVED[:27]}\n", "im"),
    "R's write.table": (f'"puzzle" "solution"\n"1" "{CLUE}" "{INVALID}"\n', "i"),
    "YAML records": (lines(f"- id: 1\n  grid: {b}\n  level: easy" for b in (VALID, INVALID)), "vi"),
    "pandas, split": (json.dumps({"columns": ["a", "b"], "data": [[CLUE, SOLVED]] * 3}), "sss"),
    "a struct in Parquet": (parquet(extra=[{"level": 1, "puzzle": INVALID}]), "i"),
    "text kept from Excel": (f'id,puzzle\n1,="{INVALID}"\n', "i"),
    "other arrays in an npz": (
        saved(ARRAY, np.savez, y=np.zeros((2, 9, 9, 1)), z=np.ones((3, 4, 4, 4))),
        "ivvm",
    ),
    "refusals in a zip": (zipped(a=f"id,answer\n1,{SOLVED}\n", b="id,answer\n1,No idea\n"), "sm"),
    "a cut list in a zip": (zipped(a=VALID, b=str(ARRAY.tolist())[:-1]), "vm"),
    "LaTeX in a zip": (zipped(a=VALID, b=LATEX), "vm"),
    "a fence around one board": (f"{VALID}\n```{INVALID}```\n", "vm"),
    "only refusals": (objects(*({"puzzle": CLUE, "answer": a} for a in ("Sorry", "No"))), "mm"),
    "labels named answer": (objects(*[{"board": VALID, "answer": False}] * 2), "vv"),
    "no board beside a puzzle": (objects(*[{"puzzle": CLUE, "board": None}] * 2), "mm"),
    "a late refusal": (
        objects(*[{"puzzle": CLUE}] * 310, {"puzzle": CLUE, "answer": "?"}),
        "v" * 310 + "m",
    ),
    "a key twice": (
        f'{{"board": "{VALID}"}}\n' * 310 + f'{{"board": "{INVALID}", "board": "{VALID}"}}',
        "v" * 310 + "m",
    ),
    "a damaged board beside givens": (json.dumps({"boards": [FOUR[1:]], "givens": [FOUR]}), "m"),
    "a later board in 0-F": (lines([WITH_G, HEX.replace("1", "0", 1)]), "sm"),
    "o for empty": (grid(INVALID, " ", "o"), "i"),
    "o in one grid": (f"{grid(VALID)}\n{grid(INVALID, '', 'o')}\n{grid(VALID)}", "vmv"),
    "a lone o": (SOLVED[:-1] + "o", "m"),
    "+ for empty": (grid(INVALID, ",", "+"), "i"),
    "spaces for empty": (lines(b.replace(".", " ") for b in (VALID, ".." + VALID[2:])), "vv"),
    "# for walls": (lines(f"# {r[:3]} # {r[3:6]} # {r[6:]} #" for r in rows(INVALID)), "i"),
    "! for walls": (
        lines(f"{r[:3]}!{r[3:6]}!{r[6:]}" for r in rows(INVALID.replace(".", "X"))),
        "i",
    ),
    "a quoted post": (
        "You wrote:\n" + lines(f"> {r}" for r in [*rows(VALID), "", *rows(INVALID)]),
        "vi",
    ),
    "YAML rows": ("grid:\n" + lines(f"  - {row}" for row in ARRAY.tolist()), "i"),
    "YAML boards": ("boards:\n" + lines(f'  - "{board}"' for board in (VALID, INVALID)), "vi"),
    "R": (
        '"",'
        + ",".join(f'"V{n}"' for n in range(1, 10))
        + "\n"
        + lines(f'"{n}",{",".join(row)}' for n, row in enumerate(rows(SOLVED), 1)),
        "s",
    ),
    "HoDoKu": (f":0000:x:{INVALID.replace('6', '+6')}:412 735::\n:0100:x:{VALID}:::\n", "iv"),
    "links": (lines(f"https://example.org/play?bd={b}&x=1" for b in (VALID, INVALID)), "vi"),
    "side by side": (beside(VALID, CLUE) + "\n" + beside(INVALID, SOLVED), "vvis"),
    "side by side in a sheet": (beside(SOLVED, INVALID, VALID, gap=",,", separator=","), "siv"),
    "XML text": (
        f"<set><p>{VALID}</p><name>x</name><p>{INVALID}</p><last>{SOLVED}</last></set>",
        "vis",
    ),
    "XML pairs": (
        f"<s>{f'<i><puzzle>{CLUE}</puzzle><solution>{SOLVED}</solution></i>' * 2}</s>",
        "ss",
    ),
    "XML rows": (f"<grid>{''.join(f'<row>{row}</row>' for row in rows(INVALID))}</grid>", "i"),
    "OpenSudoku 3": (
        f"<o><folder>{saved_game(4, '0|0|1|')}{saved_game(5, '0|0|0|1|')}</folder></o>",
        "ii",
    ),
    "ids to boards": (json.dumps({"0": VALID, "1": INVALID, "2": None, "source": "me"}), "vim"),
    "names to boards": (json.dumps({"ann": VALID, "bo": INVALID, "cy": "I give up"}), "vim"),
    "ids to records": (
        json.dumps({f"p{n}": {"puzzle": CLUE, "answer": SOLVED} for n in (1, 2)}),
        "ss",
    ),
    "a board in a list's remark": (
        json.dumps(
            {"boards": [VALID], "note": f"The first try, which we have withdrawn, was {INVALID}."}
        ),
        "vm",
    ),
    "npy": (saved(np.array([ARRAY, ARRAY * 0, ARRAY - 2])), "ivm"),
    "npy of one board": (saved(ARRAY.astype(">f4")), "i"),
    "npy in Fortran order": (saved(np.asfortranarray([ARRAY.ravel(), ARRAY.ravel() * 0])), "iv"),
    "npy of text": (saved(np.array([VALID, INVALID])), "vi"),
    "npz": (saved(np.array([ARRAY]), np.savez_compressed, ratings=np.arange(3)), "i"),
    "zip": (zipped(**{"10.txt": grid(INVALID), "2.txt": VALID, "README": "Hi", ".x": "1"}), "vi"),
}


@pytest.mark.parametrize("name", READINGS)
def test_reading(read, name):
    content, expected = READINGS[name]
    assert letters(read(content)) == expected


REFUSALS = {
    "it is empty": " \n",
    "a header alone": "id,puzzle\n",
    "a PDF": b"%PDF-1.4\n",
    "a picture": b"\xff\xd8\xff\xe0 JFIF",
    "a Word or": zipped(**{"[Content_Types].xml": "", "word/document.xml": VALID}),
    "is SQL": f"BEGIN;\nCREATE TABLE p (b TEXT);\nINSERT INTO p VALUES ('{VALID}');\n",
    "a pickle": pickle.dumps([VALID]),
    "holds pickles": saved(np.array([VALID], object)),
    r"the shape \(2, 9, 9, 9\)": saved(np.zeros((2, 9, 9, 9))),
    "array is cut short": saved(np.array([ARRAY] * 9))[:-9],
    "fields are 'name', 'size'": '{"name": "x", "size": 9}',
    "fields are 'A1', 'B2'": '{"A1": 5, "B2": 5}',
    "starts with 'Dear all,'": "Dear all,\nsee you soon.\n",
    "map of regions.*--regions": f"{grid(VALID)}\n{grid(REGIONS)}",
    "fields 3 to 11 look like a grid": lines(
        ",".join([VALID, "", *row]) for row in [*rows(SOLVED), [""] * 9]
    ),
    "0 could be a digit": HEX.replace("1", "0", 1),
    "'answer', 'messages'": objects(*[{"question": CLUE, "answer": SOLVED, "messages": CHAT}] * 2),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_refusal_says_what_the_file_is(read, words):
    with pytest.raises(SudokuqError, match=words) as error:
        read(REFUSALS[words])
    assert (error.value.code, "docs/" in str(error.value)) == ("bad_input", False)


def test_many_small_numbers_beside_each_board_are_no_grid(read):
    assert letters(read(lines(",".join([VALID, *row]) for row in rows(SOLVED) * 2))) == "v" * 18


def test_one_field_may_have_two_roles(read):
    (verdict,) = read(f"puzzle,answer\n{CLUE},{SOLVED}\n", field=2, givens_field=1, id_field=1)
    assert (verdict["id"], verdict["solved"], verdict["changed_givens"]) == (CLUE, True, [])


def test_the_ways_out_work(read):
    steps = json.dumps({"final": INVALID, "steps": [{"after": VALID}] * 3})
    with pytest.raises(SudokuqError, match="--field final or --field after"):
        read(steps)
    assert [letters(read(steps, field=name)) for name in ("final", "after")] == ["i", "vvv"]
    late = objects(*[{"puzzle": CLUE}] * 310, {"puzzle": CLUE, "answer": INVALID})
    assert "'answer'" in read(late)[-1]["error"]["message"]
    assert letters(read(late, field="answer")) == "m" * 310 + "i"
    assert letters(read(late, field="puzzle")) == "v" * 311
    by_id = json.dumps({f"p{n}": VALID for n in range(10)})
    assert [v["id"] for v in read(by_id, field="board")] == [f"p{n}" for n in range(10)]
    with pytest.raises(SudokuqError, match="among 'id', 'board'"):
        read(by_id, field="p1")


@pytest.mark.parametrize(
    "name", ["grids", "spaced grids", "boxed", "bands", "markdown", "axes", "python"]
)
@pytest.mark.parametrize("quoting", ["", "> "])
def test_validate_reads_a_grid_as_check_does(read, name, quoting):
    for size in (4, 9):
        boards = written(generate(1, size, broken=1), size, "123456789")
        text = lines(quoting + line for line in LAYOUTS[name].write(boards, size).splitlines())
        assert (
            validate(text).model_dump(mode="json")["collisions"]
            == read(text)[0]["collisions"]
            != []
        )


def test_validate_reads_labelled_rows():
    texts = [
        f"Row {n}: {' '.join(row)}" for n, row in enumerate(["1234", "3412", "2143", "4321"], 1)
    ]
    assert validate(lines(texts)).solved
    assert validate(texts).solved
    assert validate(f"Grid 01\n{grid(SOLVED)}").solved
    assert validate(f"Here is my answer:\n{grid(SOLVED)}").status == "malformed"


def test_an_answer_of_another_size_gets_the_blame(read):
    (in_a_file,) = read(f"puzzle,answer\n{CLUE},{FOUR}\n")
    verdicts = dumped([validate(FOUR, givens=CLUE), *validate_many([FOUR], givens=[CLUE])])
    for verdict in (in_a_file, *verdicts):
        assert verdict["error"]["message"].startswith("16 cells, but a 9×9")


def test_a_changed_given_names_its_symbols():
    (change,) = validate("B" + "." * 255, givens="G" + "." * 255).model_dump()["changed_givens"]
    assert (change["given"], change["given_symbol"], change["found_symbol"]) == (16, "G", "B")
    (change,) = validate("." * 81, givens=CLUE).model_dump()["changed_givens"]
    assert change.keys() == {"cell", "given", "found"}


def test_cells_of_a_sheet(read):
    cells = [[int(cell) for cell in row] for row in rows(SOLVED)]
    for odd in ("#DIV/0!", "=3+3"):
        for at in (4, 8):
            damaged = [list(row) for row in cells]
            damaged[at][at] = odd
            assert read(workbook(data=damaged))[0]["error"]["code"] == "bad_symbol"
    short = [[None, *row[1:8]] for row in cells[:8]]
    assert [(v["status"], v["filled"]) for v in read(workbook(data=short))] == [("valid", 56)]
    assert letters(read(workbook(data=cells[:8]))) == "m"
    ids = [1234567890123456, 1000000000000001]
    found = read(workbook(data=[["id", "order", "puzzle"], *([n, n, VALID] for n in ids)]))
    assert [v["id"] for v in found] == list(map(str, ids))


def test_other_columns_of_parquet(read):
    name = uuid.UUID(int=2**127 + 5)
    unused = {
        "far": pyarrow.array([2**31 - 1], pyarrow.date32()),
        "zone": pyarrow.array([1], pyarrow.timestamp("s", "Nowhere/Land")),
        "moments": pyarrow.array([[1]], pyarrow.list_(pyarrow.timestamp("ns"))),
        "price": [Decimal("1.50")],
    }
    (verdict,) = read(parquet(id=[name.bytes], board=[INVALID], **unused))
    assert (verdict["id"], verdict["status"]) == (name.hex, "invalid")
    late = parquet(board=[VALID] * 400, note=[None] * 399 + [INVALID])
    assert letters(read(late)) == "v" * 399 + "m"


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_ARCHIVE_BYTES", zipped(a=f"{VALID}\n" * 1000)),
        ("MAX_MEMBERS", zipped(**{f"{n}": VALID for n in range(1001)})),
        (
            None,
            saved(np.zeros((1, 81), np.uint8), np.save)
            .replace(b"False", b"True ")
            .replace(b"(1, 81), }        ", b"(999999999, 81), }"),
        ),
    ],
    ids=["unpacked", "members", "array"],
)
def test_limits_are_checked_before_anything_is_unpacked(read, monkeypatch, limit, content):
    if limit:
        monkeypatch.setattr(paths, limit, 1000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(SudokuqError, match="limit") as error:
        read(content)
    assert error.value.code == "too_large"


def test_a_broken_or_emptied_file_among_several_is_one_finding(tmp_path):
    files = {
        "0.txt": "",
        "1.txt": FOUR,
        "2.json": '{"board": ["53..7',
        "3.csv": "id,puzzle\n",
        "4.txt": FOUR,
        "5.zip": "PK\3\4",
        "__init__.py": "",
        "notes.pdf": "%PDF-1.4",
        "package.json": '{"name": "sudoku",',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    verdicts = validate_many(read_boards(tmp_path))
    assert [v.file for v in verdicts] == [str(tmp_path / name) for name in list(files)[:6]]
    assert letters(dumped(verdicts)) == "mvmmvm"
    assert sum("skipped" in note for note in verdicts.notes) == 3
    named = sudokuq("check", "notes.pdf", "1.txt", "--format", "jsonl", cwd=tmp_path)
    assert (named.returncode, letters(json_lines(named.stdout))) == (1, "mv")
    assert sudokuq("check", "2.json", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize(
    "path", ["2024/01/15", "20240115", "2024-01-15_120000", "/2024/0115/1200/0001"]
)
def test_a_missing_path_is_no_board(path):
    done = sudokuq("check", path)
    assert (done.returncode, "no such file" in done.stderr) == (2, True)
