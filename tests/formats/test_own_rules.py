"""What a record says about its own rules is applied, or named, and never passed over."""

import csv
import io
import json
from random import Random
from string import ascii_letters, ascii_uppercase, digits

import pyarrow
import pyarrow.parquet
import pytest

from sudokuq import SudokuqError, read_boards, validate, validate_many
from sudokuq.formats import batches
from tests.support import reference
from tests.support.boards import SOLVED, VALID, as_lines, generate
from tests.support.deployment import dumped
from tests.support.feed import FEED, FEED_STATUSES, JOB_RULES, SMALL

PAIR = [[0, 0], [0, 1]]
SUM = int(SOLVED[0]) + int(SOLVED[1])
ROWS = "".join(label * 9 for label in "ABCDEFGHI")
LATIN = "".join(str((row + column) % 9 + 1) for row in range(9) for column in range(9))
SIX = "123456456123231564564231312645645312"
THIRDS = [label for label in ascii_uppercase + "a" for _ in range(3)]
THIRD_SUMS = [sum(map(int, SOLVED[at : at + 3])) for at in range(0, 81, 3)]
WRONG_SUMS = [*THIRD_SUMS[:-1], 1]


def as_jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def as_csv(records):
    file = io.StringIO()
    writer = csv.DictWriter(file, list({name: None for record in records for name in record}))
    writer.writeheader()
    for record in records:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in record.items()})
    return file.getvalue()


def as_parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_struct_array(pyarrow.array(records)), file)
    return file.getvalue()


WRITERS = [as_jsonl, as_csv, as_parquet, json.dumps, lambda r: json.dumps({"puzzles": r}, indent=1)]


def outcome(verdict):
    if "error" in verdict:
        return verdict["error"]["code"]
    return verdict.get("unchecked") or ("solved" if verdict["solved"] else verdict["status"])


def cage(value):
    return {"type": "cage", "cells": PAIR, "value": value}


RECORDS = [
    ({"rules": {"variants": ["anti-king", "diagonal"]}}, "invalid"),
    ({"rules": {"constraints": [cage(SUM)]}}, "solved"),
    ({"rules": {"constraints": [cage(SUM + 1)]}}, "invalid"),
    ({"rules": {"thermos": [PAIR]}}, "bad_rules"),
    ({"rules": {"variants": ["anti-bishop"]}}, "bad_rules"),
    ({"rules": '{"variants": ["diagonal"'}, "bad_rules"),
    ({"constraints": [cage(SUM + 1)]}, "invalid"),
    ({"constraints": [{"type": "zipper", "cells": PAIR}]}, ["zipper"]),
    ({"constraints": [{"type": "cage", "cells": [[0, 9]]}]}, "bad_rules"),
    ({"variants": ["Anti-King", "diagonal"]}, "invalid"),
    ({"variants": ["classic", "anti-bishop"]}, ["anti-bishop"]),
    ({"cages": [{"cells": PAIR, "sum": SUM, "id": 1}], "type": "killer"}, "solved"),
    ({"cages": [{"cells": ["r1c1", "r1c2"], "sum": SUM + 1}]}, "invalid"),
    ({"cages": [{"cells": [[0, 9]], "sum": 1}]}, "bad_rules"),
    ({"cages": "".join(THIRDS), "sums": THIRD_SUMS, "type": "Killer Sudoku"}, "solved"),
    ({"cages": "".join(THIRDS), "sums": " ".join(map(str, WRONG_SUMS))}, "invalid"),
    ({"cages": [at // 3 for at in range(81)], "sums": THIRD_SUMS}, "solved"),
    ({"cages": "".join(THIRDS), "sums": THIRD_SUMS[1:]}, "bad_rules"),
    ({"cages": "".join(THIRDS)}, ["cages"]),
    ({"cages": [{"cells": [0, 1], "sum": 1}]}, ["cages"]),
    ({"cages": [{"cells": PAIR, "sum": SUM, "op": "*"}]}, ["cages"]),
    ({"cages": [PAIR]}, ["cages"]),
    ({"cages": "see the picture", "sums": "3,7"}, ["cages"]),
    ({"sums": THIRD_SUMS}, ["cages"]),
    ({"type": "killer", "cages": []}, ["killer"]),
    ({"thermos": [PAIR], "arrows": [{"circle": [0, 0]}]}, ["arrows", "thermos"]),
    ({"is_diagonal": True}, ["is_diagonal"]),
    ({"variant": "thermo, Anti-Bishop"}, ["Anti-Bishop", "thermo"]),
    ({"Variant": "DIAGONAL"}, "invalid"),
    ({"variant": "Classic 9x9", "mode": "training", "type": "daily"}, "solved"),
    ({"type": "Ripple Sudoku"}, ["Ripple Sudoku"]),
    ({"antiknight": True, "arrows": "left", "cages": "?"}, ["antiknight", "arrows", "cages"]),
    ({"cage_layout": "see the picture"}, ["cage_layout"]),
    ({"rules": "Digits on a line must rise."}, ["rules"]),
    ({"Rules Text": "Normal rules do not apply."}, ["Rules Text"]),
    ({"ruleset": "Place the digits 1-9 once in every row, column and 3x3 box."}, "solved"),
    ({"variant_type": "daily-killer-hard"}, ["killer"]),
    ({"type": "X-Sudoku", "diagonal": 1.0}, "invalid"),
    (
        {"thermo_lines": [[0, 1]], "odd": [{"cell": "R1C1"}], "dots": [PAIR]},
        ["dots", "odd", "thermo_lines"],
    ),
    ({"constraints": ["rows", "fortress", "nabner"]}, ["fortress", "nabner"]),
    ({"variants": "anti knight, anti king, non consecutive"}, "invalid"),
    ({"variants": {"diagonal": "false", "anti-knight": "no"}}, "solved"),
    ({"rules": "https://sudokupad.app/abc123"}, ["rules"]),
    ({"extra": json.dumps({"cages": [cage(1)]}), "thermos": 2}, ["extra", "thermos"]),
    ({"size": 9, "cages": "AABBCCDDEEFFGGHH", "sums": [1] * 8}, "bad_rules"),
    ({"board": SMALL, "regions": 1112132233423444}, "invalid"),
    ({"regions": "1.11222E+80"}, ["regions"]),
    ({"regions": ROWS[9:]}, "bad_rules"),
    ({"board": SIX, "box": "(3, 2)"}, "invalid"),
    ({"board": SIX, "box_rows": 3, "box_cols": 2}, "invalid"),
    ({"sums": 405, "hyper": {"lr": 0.1}, "consecutive": 5, "ratio": 0.5}, "solved"),
    ({"constraints": {"max_time": 30}, "difference": [3], "odd": 41}, "solved"),
    ({"board": LATIN, "regions": ROWS, "type": "jigsaw"}, "solved"),
    ({"board": LATIN}, "invalid"),
    ({"regions": ROWS[1:]}, "bad_rules"),
    ({"regions": [[[r, c] for c in range(9)] for r in range(9)]}, ["regions"]),
    ({"board": SMALL, "size": 4}, "solved"),
    ({"size": 4}, "wrong_size"),
    ({"board": SIX, "box": [2, 3]}, "solved"),
    ({"board": SIX, "box_width": 2, "box_height": 3}, "invalid"),
    ({"size": 9, "box": [2, 3]}, "bad_rules"),
    ({"size": "large", "regions": "EU", "rules": "Normal rules apply.", "type": "easy"}, "solved"),
    ({"size": 81, "box": [10, 20, 300, 400], "variants": 3, "x": 5}, "solved"),
    ({"diagonal": False, "thermos": [], "constraints": "none", "regions": 9}, "solved"),
]


@pytest.mark.parametrize(("fields", "expected"), RECORDS, ids=lambda case: str(case)[:50])
@pytest.mark.sample(9, rest="slow")
def test_a_records_rules_in_every_container_alone_among_others_and_late(read, fields, expected):
    plain, record = {"board": SOLVED}, {"board": SOLVED} | fields
    for write in WRITERS:
        for records in ([record], [plain] * 20 + [record] * 9):
            found = list(map(outcome, read(write(records))))
            assert found == ["solved" if r is plain else expected for r in records], write
    assert outcome(read(as_jsonl([plain] * 400 + [record]))[-1]) == expected


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"variants": ["anti-king", "diagonal"], "boards": [SOLVED] * 2}, ["invalid"] * 2),
        ({"rules": {"constraints": [cage(1)]}, "boards": [{"grid": SOLVED}]}, ["invalid"]),
        ({"cages": [cage(1)], "a1": SOLVED, "a2": SOLVED}, ["invalid"] * 2),
        ({"size": 20, "page": 1, "boards": [SOLVED]}, ["solved"]),
        ({"boards": [SOLVED] * 2, "cages": [[cage(SUM)], [cage(1)]]}, ["solved", "invalid"]),
        (
            {
                "type": "killer",
                "boards": [{"grid": SOLVED, "cages": [cage(SUM)]}, {"grid": SOLVED}],
            },
            ["solved", ["killer"]],
        ),
        ({"board": SOLVED, "config": {"variants": ["diagonal"], "type": "easy"}}, ["invalid"]),
        ({"puzzle": {"grid": SOLVED, "cages": [cage(1)]}}, ["invalid"]),
        ({"board": SOLVED, "meta": {"cages": [cage(1)], "size": 12}}, [["meta.cages"]]),
        (
            {"puzzle": "." * 81, "solution": LATIN, "regions": [*map("ABCDEFGHI".index, ROWS)]},
            ["solved"],
        ),
    ],
)
def test_rules_beside_a_collection_or_inside_an_object(read, document, expected):
    assert list(map(outcome, read(json.dumps(document)))) == expected


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ('<set variants="diagonal">{0}{0}</set><set>{0}</set>', ["invalid", "invalid", "solved"]),
        ("<variants><variant>diagonal</variant></variants>{0}{0}", ["invalid"] * 2),
        ('<rules>{{"variants": ["diagonal"]}}</rules>{0}{0}', ["invalid"] * 2),
        ('<cages><cage sum="3" cells="0 1"/></cages>{0}{0}', [["cages"]] * 2),
        ('<category name="easy" size="4">{0}{0}</category>', ["solved"] * 2),
    ],
)
def test_rules_around_the_records_of_xml(read, around, expected):
    text = around.format(f"<board>{SOLVED}</board>")
    assert list(map(outcome, read(f"<feed>{text}</feed>"))) == expected


def test_rules_below_the_records_of_xml_are_a_finding(read):
    *_, last = read(f"<feed>{f'<board>{SOLVED}</board>' * 5}<variants>diagonal</variants></feed>")
    assert "<variants> may hold rules for the boards above it" in last["error"]["message"]


@pytest.mark.parametrize(
    "text",
    [
        "id,board,cages,sums\n" + f"1,{SMALL},AABBCCDDEEFFGGHH,3,7,7,3,3,7,7,4\n" * 9,
        f"board,variants\n{SOLVED},classic,diagonal\n",
    ],
)
def test_a_list_that_spills_out_of_its_column_is_not_passed_over(read, text):
    assert set(map(outcome, read(text))) == {"bad_rules"}


def test_givens_whose_rules_would_be_lost_are_refused():
    with pytest.raises(SudokuqError, match="givens carry rules of their own"):
        validate_many([SIX], givens=[{"board": "." * 36, "rules": {"box": [3, 2]}}])


def test_a_key_that_is_there_twice_is_named(read):
    text = f'{{"board": "{SOLVED}", "cages": [], "cages": {json.dumps([cage(1)])}}}'
    assert outcome(*read(text)) == ["cages (3)"]


def test_rules_field_names_another_field_or_none(read):
    record = {
        "board": SOLVED,
        "extra": {"constraints": [cage(1)]},
        "regions": ROWS,
        "thermos": [PAIR],
    }
    for write in (as_jsonl, as_csv):
        assert read(write([record] * 2), rules_field="extra")[0]["status"] == "invalid"
        assert outcome(read(write([record] * 2), rules_field="none")[0]) == "solved"
        with pytest.raises(SudokuqError, match="'extras' names no field"):
            read(write([record] * 2), rules_field="extras")
    assert (
        outcome(*read(as_jsonl([{"board": SOLVED, "a": "words"}]), rules_field="a")) == "bad_rules"
    )


@pytest.mark.parametrize(
    "alphabet",
    [ascii_letters, ascii_letters.swapcase(), digits + ascii_letters, ascii_uppercase + digits],
)
def test_labelled_cages_are_read_alike_as_columns_and_one_by_one(read, monkeypatch, alphabet):
    random, records, wrong = Random(alphabet), [], []
    for board in as_lines(generate(40, filled=1, broken=0)):
        labels = random.sample(alphabet[:27], 27)
        sums = {label: sum(map(int, board[3 * n : 3 * n + 3])) for n, label in enumerate(labels)}
        wrong.append(random.sample(range(27), random.choice([0, 1])))
        values = [sums[label] + (n in wrong[-1]) for n, label in enumerate(alphabet[:27])]
        cages = "".join(label * 3 for label in labels)
        records.append({"cages": cages, "sums": ",".join(map(str, values)), "solution": board})
    records[3] |= {"cages": "AA" + "." * 79, "sums": "1"}
    records[5]["sums"] += ",5"
    wrong[3], wrong[5] = [0], []
    found = read(as_csv(records))
    assert [[v["index"] for v in verdict.get("violations", [])] for verdict in found] == wrong
    assert found[5]["error"]["message"] == "cages: there are 27 labels, but 28 sums"
    monkeypatch.setattr(batches._Columns, "sections", lambda *arguments: ())
    monkeypatch.setattr(batches, "_CONSTRAINTS_A_BATCH", 100)
    assert read(as_csv(records)) == found


def test_a_boards_rules_lie_over_its_jobs():
    job = {"regions": ROWS, "variants": ["diagonal"]}
    items = [
        {"board": board.ljust(size * size, "."), "rules": rules}
        for board, size, rules in [
            ("1.........1", 9, {"variants": ["anti-king"]}),
            ("1.........1", 9, {"box": [3, 3]}),
            ("1....1", 4, {"size": 4}),
        ]
    ]
    assert [[c.unit for c in v.collisions] for v in validate_many(items, rules=job)] == [
        ["diagonal", "anti-king"],
        ["box", "diagonal"],
        ["box", "diagonal"],
    ]
    small = {"board": SMALL, "rules": {"size": 4}}
    found = validate_many(
        [SOLVED, SOLVED, small], rules={"constraints": [cage(1) | {"cells": [[8, 8]]}]}
    )
    assert found[2].error.message.startswith(
        "the job's rules: constraint 0 (cage): the cell [8, 8]"
    )


def test_objects_among_boards():
    found = dumped(validate_many(FEED, rules=JOB_RULES))
    assert [verdict["status"] for verdict in found] == FEED_STATUSES
    assert (found[1]["id"], found[1]["metadata"]) == (FEED[1]["id"], FEED[1]["metadata"])
    assert [at for at, verdict in enumerate(found) if "changed_givens" in verdict] == [7]
    assert found[7]["changed_givens"][0]["found_symbol"] == "A"
    assert "unknown key 'cages'" in validate({"board": SOLVED, "cages": [cage(1)]}).error.message
    assert [verdict.id for verdict in validate_many([SOLVED, VALID], ids=["a", 2])] == ["a", "2"]


@pytest.mark.parametrize("metadata", [[1], {"a": "x" * 16_384}, {"a": float("nan")}, {1: 2}])
def test_bad_metadata_is_refused(metadata):
    with pytest.raises(SudokuqError, match="metadata"):
        validate({"board": SOLVED, "metadata": metadata})


def three_sizes(count):
    by_size = [generate(count, size, broken=0.3).tolist() for size in (4, 6, 9)]
    return [board for boards in zip(*by_size, strict=True) for board in boards]


def as_line(board):
    return "".join(map(str, board)).replace("0", ".")


def as_grid(board):
    size = int(len(board) ** 0.5)
    return "".join(f"{as_line(board[at : at + size])}\n" for at in range(0, len(board), size))


@pytest.mark.parametrize(
    "write",
    [
        lambda boards: "\n".join(map(as_line, boards)),
        lambda boards: "\n".join(map(as_grid, boards)),
        lambda boards: "\n".join(" ".join(as_line(board)) for board in boards),
        lambda boards: as_jsonl({"board": board} for board in boards),
        lambda boards: as_csv([{"id": at, "board": as_line(b)} for at, b in enumerate(boards)]),
        lambda boards: json.dumps(list(map(as_line, boards))),
    ],
)
def test_with_size_any_each_board_has_its_own(read, write):
    boards = three_sizes(12)
    found = read(write(boards), {"size": "any"})
    assert [
        {k: v for k, v in f.items() if k not in ("line", "id")} for f in found
    ] == reference.verdicts(boards)
    assert sum(verdict["status"] == "malformed" for verdict in read(write(boards))) >= 24


def test_with_size_any_the_givens_set_the_size(read):
    records = [{"puzzle": "." * 81, "answer": SMALL}, {"puzzle": "." * 16, "answer": SMALL}] * 9
    expected = ["wrong_size", "solved"] * 9
    assert list(map(outcome, read(as_csv(records), {"size": "any"}))) == expected
    answers, puzzles = ([record[name] for record in records] for name in ("answer", "puzzle"))
    found = validate_many(answers, givens=puzzles, rules={"size": "any"})
    assert list(map(outcome, dumped(found))) == expected


def test_boards_that_state_their_size_have_no_say_in_that_of_the_others(read):
    records = [{"board": SMALL, "size": 4}] * 3 + [{"board": SOLVED}]
    assert list(map(outcome, read(as_jsonl(records)))) == ["solved"] * 4


def test_each_file_has_its_own_size(tmp_path):
    for name, board in {"a": SMALL, "b": SOLVED, "c": SIX}.items():
        (tmp_path / name).write_text(board)
    assert [verdict.solved for verdict in validate_many(read_boards(tmp_path))] == [True] * 3


@pytest.mark.parametrize("write", [as_jsonl, as_csv, as_parquet])
def test_rules_inside_text_are_named_however_late_they_come(read, write):
    texts = ['{"level": 1}'] * 400 + [json.dumps({"cages": [cage(1)]})]
    *plain, last = read(write([{"board": SOLVED, "info": text} for text in texts]))
    assert all(verdict["solved"] for verdict in plain)
    assert (last["solved"], last["unchecked"]) == (False, ["info"])
