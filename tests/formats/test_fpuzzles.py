import json
import tracemalloc
from random import Random
from urllib.parse import quote

import pytest

from sudokuq import SudokuqError, is_valid, validate, validate_many
from sudokuq.formats.fpuzzles.converting import rules_of
from sudokuq.formats.fpuzzles.finding import MAX_UNPACKED, unpacked
from tests.formats.test_own_rules import as_csv, as_jsonl, outcome
from tests.support.deployment import dumped, sudokuq
from tests.support.feed import SMALL, fpuzzle, link

SOLUTION = list(map(int, SMALL))
TOP, LEFT = ["R1C1", "R1C2", "R1C3"], ["R1C1", "R2C1"]
KILLER = fpuzzle(
    cells={(0, 0): {"value": 1, "given": True}},
    killercage=[{"cells": TOP[:2], "value": "3"}],
    title="Frašπ",
)


def short(constraint):
    name, cells, value, bulb, digits, negate = constraint
    places = " ".join(f"{row}{column}" for row, column in bulb + cells)
    ending = f" ={value}" * (value is not None) + f" {digits}" * bool(digits)
    return f"{'not ' * negate}{name} {places}{ending}"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            {"killercage": [{"cells": LEFT, "value": "4"}, {"cells": LEFT}]},
            ["cage 00 10 =4", "cage 00 10"],
        ),
        ({"extraregion": [{"cells": LEFT}]}, ["region 00 10"]),
        ({"diagonal-": True}, ["diagonal 00 11 22 33"]),
        ({"diagonal+": True, "diagonal-": False}, ["diagonal 30 21 12 03"]),
        ({"thermometer": [{"lines": [TOP, LEFT]}]}, ["thermometer 00 01 02", "thermometer 00 10"]),
        ({"palindrome": [{"lines": [TOP]}]}, ["palindrome 00 01 02"]),
        ({"renban": [{"lines": [[*TOP, "R1C1"]]}]}, ["renban 00 01 02"]),
        ({"whispers": [{"lines": [LEFT], "value": "3"}]}, ["whisper 00 10 =3"]),
        ({"betweenline": [{"lines": [TOP, LEFT]}]}, ["between 00 01 02"]),
        ({"arrow": [{"cells": LEFT[::-1], "lines": [TOP]}]}, ["arrow 00 10 01 02"]),
        ({"difference": [{"cells": LEFT, "value": "2"}]}, ["difference 00 10 =2"]),
        ({"ratio": [{"cells": LEFT}]}, ["ratio 00 10"]),
        ({"xv": [{"cells": LEFT, "value": "V"}]}, ["sum 00 10 =5"]),
        (
            {"littlekillersum": [{"cell": "R5C3", "direction": "UL", "value": "7"}]},
            ["sum 31 20 =7"],
        ),
        ({"sandwichsum": [{"cell": "R0C2", "value": "0"}]}, ["sandwich 01 11 21 31 =0"]),
        ({"sandwichsum": [{"cell": "R2C5", "value": "5"}]}, ["sandwich 13 12 11 10 =5"]),
        ({"quadruple": [{"cells": LEFT, "values": [3, 1]}]}, ["contains 00 10 (1, 3)"]),
        ({"odd": [{"cell": "R1C1"}]}, ["allowed 00 (1, 3)"]),
        ({"even": [{"cell": "R1C1"}]}, ["allowed 00 (2, 4)"]),
        ({"clone": [{"cells": ["R1C1"], "cloneCells": ["R2C3"]}]}, ["clone 00 12"]),
        ({"minimum": [{"cell": "R1C1"}]}, ["minimum 00 01", "minimum 00 10"]),
        (
            {"maximum": [{"cell": cell} for cell in LEFT]},
            ["maximum 00 01", "maximum 10 11", "maximum 10 20"],
        ),
        ({"cells": {(1, 1): {"givenPencilMarks": [2, 4]}}}, ["allowed 11 (2, 4)"]),
    ],
)
def test_what_each_key_becomes(keys, expected):
    rules = rules_of(fpuzzle(**keys))
    assert (list(map(short, rules.constraints)), rules.unchecked) == (expected, ())


def test_variants_and_regions():
    flags = dict.fromkeys(
        ["diagonal+", "diagonal-", "antiknight", "antiking", "disjointgroups"], True
    )
    rules = rules_of(fpuzzle(6, nonconsecutive=True, **flags))
    assert (rules.box, len(rules.variants), rules.constraints) == ((2, 3), 5, ())
    swapped = rules_of(fpuzzle(cells={(0, 2): {"region": 0}, (1, 1): {"region": 1}}))
    assert (swapped.box, swapped.regions[:8]) == (None, (0, 0, 0, 1, 0, 1, 1, 1))
    left_out = {(0, 0): {"region": None, "value": 1}, (1, 1): {"value": 1}}
    assert is_valid(fpuzzle(cells=left_out))
    assert not is_valid(fpuzzle(cells=left_out | {(0, 1): {"value": 2}, (1, 0): {"value": 2}}))


def test_a_mark_exempts_its_edge_from_the_negative_rules():
    dots = {"ratio": [{"cells": LEFT[::-1]}], "xv": [{"cells": TOP[:2], "value": "V"}]}
    rules = rules_of(fpuzzle(nonconsecutive=True, negative=["ratio", "xv"], **dots))
    negated = [short(constraint) for constraint in rules.constraints if constraint.negate]
    assert len(negated) == 4 * 23
    assert [text for text in negated if " 00 " in text] == [
        "not difference 00 01 =1",
        "not ratio 00 01 =2",
        "not sum 00 10 =10",
        "not sum 00 10 =5",
    ]


RENBAN = {"renban": [{"lines": [TOP]}]}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"author": "a", "disabledlogic": ["x"], "zipper": []}, "solved"),
        ({"ruleset": "Normal 4x4 Sudoku rules apply. And that's it!"}, "solved"),
        ({"ruleset": "Normal rules apply. Each cage's clue is one too high."}, ["ruleset"]),
        ({"cage": [{"value": "title: A"}, {"cells": [], "value": "msgcorrect: Yes"}]}, "solved"),
        ({"killercage": [{"cells": [], "value": "rules: Corners are odd."}]}, ["ruleset"]),
        ({"cage": [{"cells": [], "value": "foglight"}]}, ["foglight"]),
        ({"metadata": {"title": "A", "rules": "Corners are odd."}}, ["ruleset"]),
        ({"metadata": {"antiking": "true", "antiknight": "false"}}, "invalid"),
        ({"cells": {(0, 0): {"centerPencilMarks": [4], "c": "#FFFFFF"}}}, "solved"),
        (RENBAN | {"line": [{"lines": [TOP[::-1]]}]}, "solved"),
        (RENBAN | {"circle": [{"cells": TOP[:1], "fromConstraint": "Renban"}]}, "solved"),
        (RENBAN | {"circle": [{"cells": TOP[:1]}]}, ["circle"]),
        (RENBAN | {"line": [{"lines": [LEFT], "fromConstraint": "Whispers"}]}, ["line"]),
        ({"text": [{"cells": ["R0C1"], "value": "5", "isNewConstraint": True}]}, ["text"]),
        (
            {"odd": [{"cell": "R1C1"}], "cage": [{"cells": ["R1C1"], "fromConstraint": "x"}]},
            ["cage"],
        ),
        ({"zipper": [{"lines": [TOP]}], "line": [{"lines": [TOP]}]}, ["zipper"]),
        ({"cells": {(0, 0): {"c": "#A8A8A8"}}}, ["cell colours"]),
        ({"cells": {(0, 0): {"value": 1, "fog": True}}}, ["fog"]),
        ({"killercage": [{"cells": LEFT, "value": "<9"}]}, ["killercage"]),
        ({"thermometer": [{"lines": [LEFT], "slow": True}]}, ["thermometer"]),
        ({"negative": ["foo"]}, ["negative"]),
        ({"killercage": [{"cells": ["R1C5"], "value": "1"}]}, "bad_rules"),
        ({"cells": {(0, 0): {"value": 5, "given": True}}}, "bad_rules"),
        ({"cells": {(0, 0): {"value": 2, "given": True}}}, "invalid"),
        ({"cells": {(0, 0): {"value": 2}}}, "solved"),
    ],
)
def test_what_is_no_rule_and_what_is_unchecked(keys, expected):
    assert outcome(*dumped([validate(fpuzzle(solution=SOLUTION, **keys))])) == expected


def test_without_a_solution_the_board_is_the_grid():
    verdict = validate(KILLER)
    assert (verdict.valid, verdict.filled, verdict.changed_givens) == (True, 1, None)


def test_cells_of_another_kind_are_not_read_as_empty():
    verdict = validate(fpuzzle(cells={(0, 0): {"digit": 1}, (0, 1): {"digit": 1}}))
    assert (verdict.status, verdict.unchecked) == ("unchecked", ["digit"])


def test_a_link_from_the_real_library():
    """Made by lz-string 1.5.0's compressToBase64."""
    packed = "N4IgzglgXgpiBcAWANCALhNAbO8QDEAnAQ0ENAQAeAACQXg3AAPZFQHNCIATBAbQ+AF9lf+fXgF1hPIA"
    assert unpacked(f"?load={packed}") == '{"size":4,"title":"Frašπ 😀","grid":[[{},{},{},{}]]}'


PUZZLES = [
    KILLER | {"solution": SOLUTION},
    KILLER | {"solution": [5 - n for n in SOLUTION]},
    fpuzzle(9),
]
LINKS = [link(json.dumps(puzzle, ensure_ascii=False)) for puzzle in PUZZLES]
PAYLOADS = [text.partition("=")[2] for text in LINKS]


@pytest.mark.parametrize(
    "text",
    [
        as_jsonl(PUZZLES),
        json.dumps(PUZZLES, indent=2),
        json.dumps({"puzzles": PUZZLES}),
        as_jsonl({"id": at, "data": puzzle} for at, puzzle in enumerate(PUZZLES)),
        as_jsonl({"url": text} for text in LINKS),
        as_csv([{"name": "a", "puzzle": puzzle} for puzzle in PUZZLES]),
        as_csv([{"name": "a", "link": text} for text in LINKS]),
        "My links\n" + "\n".join(LINKS),
        "\n".join(f"https://sudokupad.app/fpuzzles{quote(text, safe='')}?a=b" for text in PAYLOADS),
        "\r\n".join(f"fpuz{text}==" for text in PAYLOADS),
    ],
    ids=range(10),
)
def test_puzzles_and_links_wherever_they_stand(read, text):
    for options in ({}, {"input_format": "fpuzzles"}):
        assert list(map(outcome, read(text, **options))) == ["solved", "invalid", "valid"]


def test_a_puzzle_gives_its_rules_and_clues_to_an_answer(read, tmp_path):
    answers = [SMALL, "2134342112434312", "1324243131424213"]
    expected = [([], []), ([(0, 0)], []), ([], ["cage"])]
    (tmp_path / "puzzle.json").write_text(json.dumps(KILLER))
    done = sudokuq("check", "--rules", tmp_path / "puzzle.json", "--format", "jsonl", *answers)
    records = [{"puzzle": link(json.dumps(KILLER)), "answer": answer} for answer in answers]
    for verdicts in (
        map(json.loads, done.stdout.splitlines()),
        dumped(validate_many(answers, rules=KILLER)),
        dumped(validate(answer, givens=KILLER) for answer in answers),
        dumped(validate_many(answers, givens=[KILLER | {"solution": SOLUTION}] * 3)),
        read(as_csv(records)),
        read(as_csv(records), field="answer"),
        read(as_csv([{"link": str(KILLER), "try": answer} for answer in answers])),
        read(json.dumps({"puzzle": KILLER, "answers": answers})),
    ):
        assert [
            ([tuple(c["cell"]) for c in v["changed_givens"]], [c["type"] for c in v["violations"]])
            for v in verdicts
        ] == expected
    with pytest.raises(SudokuqError, match="a board for each"):
        validate_many(answers, givens=[KILLER] * 2)


def test_a_damaged_link_is_a_malformed_board_and_hides_nothing(read):
    damaged = [LINKS[0][:-20], LINKS[0] + "1" * 16, link('{"a": 1}')]
    found = read("\n".join([damaged[0], LINKS[0], *damaged[1:]]))
    assert [verdict.get("error", {}).get("message") for verdict in found] == [
        "the f-puzzles link is cut short",
        None,
        "the f-puzzles link is damaged",
        "the link holds no f-puzzles puzzle",
    ]


@pytest.mark.slow
def test_a_link_that_unpacks_past_the_limit_is_refused_in_little_memory():
    bomb = link('{"grid":"' + "a" * 2 * MAX_UNPACKED)
    tracemalloc.start()
    try:
        assert "at most 1,048,576 characters" in validate(bomb).error.message
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_UNPACKED
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_any_damage_to_a_puzzle_gives_a_verdict():
    random = Random(0)
    junk = [
        None,
        True,
        0,
        -1,
        99,
        1.5,
        "",
        "R1C1",
        "x",
        [],
        {},
        [[]],
        [{}],
        [None],
        {"a": []},
        [TOP],
    ]
    keys = ["arrow", "killercage", "minimum", "clone", "littlekillersum", "sandwichsum", "xv"]
    keys += ["quadruple", "odd", "renban", "negative", "line", "ratio", "solution", "size"]
    item = {"cell": "R0C1", "cells": LEFT, "cloneCells": TOP[:2], "lines": [TOP], "value": "3"}
    item |= {"values": [1], "direction": "DR"}
    statuses = set()
    for _ in range(1500):
        damaged = [item | {random.choice(list(item)): random.choice(junk)}]
        cell = {random.choice(["value", "region", "givenPencilMarks", "c"]): random.choice(junk)}
        puzzle = fpuzzle(cells={(0, 0): {"given": True} | cell}, negative=["ratio", "xv"])
        puzzle[random.choice(keys)] = random.choice([damaged, damaged, random.choice(junk)])
        statuses.add(validate(puzzle).status)
    assert statuses == {"valid", "invalid", "malformed", "unchecked"}
