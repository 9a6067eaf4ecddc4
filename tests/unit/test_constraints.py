from itertools import product
from random import Random

import numpy as np
import pytest

from sudokuq import Rules, SudokuqError, is_valid, validate, validate_many
from sudokuq.reports.violations import SENTENCES
from sudokuq.rules.constraint_types import TYPES, ConstraintType, total
from sudokuq.rules.constraints import MAX_CONSTRAINTS
from tests.support import plain_constraints as plain
from tests.support import reference
from tests.support.boards import SOLVED, generate, noise
from tests.support.deployment import dumped
from tests.support.feed import BY_TYPE, SMALL

every_type = pytest.mark.parametrize("name", TYPES)


def random_constraint(name, size, random, board, longest=5):
    """With values that `board` comes close to, so that about as many hold as not."""
    every = [[row, column] for row in range(size) for column in range(size)]
    count = random.randint({"between": 3}.get(name, TYPES[name].fewest_cells), longest)
    cells = random.sample(every, 2 if TYPES[name].is_pair else count)
    if name == "sandwich":
        at = random.randrange(size)
        cells = [[at, n] for n in range(size)][:: random.choice([1, -1])]
        cells = cells if random.random() < 0.5 else [cell[::-1] for cell in cells]
    if TYPES[name].may_cross and random.random() < 0.2:
        cells[-1] = cells[0]
    digits = [board[row * size + column] for row, column in cells]
    found = {"type": name, "cells": cells}
    if name in ("cage", "sum"):
        found["value"] = max(0, sum(digits) + random.choice([0, 0, -1, 1, -size, size]))
    if name in ("sandwich", "difference", "ratio", "whisper"):
        found["value"] = random.randint(name == "ratio", random.choice([2, size + 2]))
    if name in ("cage", "difference", "ratio", "whisper") and random.random() < 0.3:
        del found["value"]
    if name == "arrow":
        found["bulb"] = random.sample(every, random.choice([1, 1, 2]))
    if TYPES[name].second == "digits":
        pool = [*filter(None, digits * 3), *range(1, size + 1)]
        found["digits"] = random.choices(pool, k=random.randint(1, len(cells) + 1))
    if TYPES[name].may_negate and len(cells) == 2 and random.random() < 0.4:
        found["negate"] = True
    return found


def indexes(verdict):
    return [violation.index for violation in verdict.violations]


@every_type
@pytest.mark.parametrize("size", [4, 9, 16, 25])
@pytest.mark.sample(3)
@pytest.mark.sample(9, rest="slow")
def test_on_full_boards_each_type_equals_the_plain_reference(name, size):
    random = Random(f"{name} {size}")
    boards = np.concatenate([generate(15, size, filled=1, broken=0), noise(15, size)]).tolist()
    own = [[random_constraint(name, size, random, b, 3) for _ in range(15)] for b in boards]
    shared = [constraints[0] for constraints in own]
    items = [{"board": b, "rules": {"constraints": c}} for b, c in zip(boards, own, strict=True)]
    verdicts = validate_many(items, rules={"size": size, "constraints": shared})
    expected = [plain.broken(shared + c, b) for b, c in zip(boards, own, strict=True)]
    assert list(map(indexes, verdicts)) == expected
    if size < 16:
        assert 0 < sum(map(len, expected)) < len(boards) * (len(shared) + 15)


@every_type
def test_one_broken_constraint_makes_a_board_invalid_and_none_leaves_it_solved(name):
    kept, broken = ({"constraints": [{"type": name, **keys}]} for keys in BY_TYPE[name])
    items = [{"board": SMALL, "rules": rules} for rules in (kept, broken)]
    for good, bad in (validate_many(items), [validate(SMALL, rules=r) for r in (kept, broken)]):
        assert (good.solved, good.violations) == (True, [])
        assert (bad.status, bad.collisions, indexes(bad)) == ("invalid", [], [0])
    assert [is_valid(SMALL, rules=rules) for rules in (kept, broken)] == [True, False]


def can_be_met(constraint, board, size):
    places = {
        row * size + column for row, column in constraint["cells"] + constraint.get("bulb", [])
    }
    blanks, trial = [at for at in places if not board[at]], list(board)
    for digits in product(range(1, size + 1), repeat=len(blanks)):
        for at, digit in zip(blanks, digits, strict=True):
            trial[at] = digit
        if plain.holds(constraint, trial):
            return True
    return False


def is_flagged_exactly(constraint):
    """The others may pass a board that no filling mends, since they go by ranges."""
    loose = constraint["type"] in ("cage", "sandwich", "whisper", "renban")
    cells = constraint["cells"] + constraint.get("bulb", [])
    crosses = len({*map(tuple, cells)}) < len(cells)
    return not (loose or crosses or len(constraint.get("bulb", [])) > 1)


@every_type
@pytest.mark.parametrize("size", [4, 6])
@pytest.mark.sample(3, rest="slow")
def test_a_partly_filled_board_is_flagged_only_if_no_filling_would_do(name, size):
    random, flagged = Random(f"{name} {size}"), 0
    boards = np.concatenate([generate(20, size, filled=0.6), noise(10, size, filled=0.5)]).tolist()
    for board in boards:
        constraints = [random_constraint(name, size, random, board, 4) for _ in range(10)]
        found = indexes(validate(board, rules={"constraints": constraints}))
        flagged += len(found)
        for index, constraint in enumerate(constraints):
            if index in found or is_flagged_exactly(constraint):
                assert can_be_met(constraint, board, size) == (index not in found), (
                    constraint,
                    board,
                )
    assert flagged > 10


def on_the_first_row(digits, name, /, **keys):
    cells = [[0, at] for at in range(len(digits))]
    if "bulb" in keys:
        keys["bulb"], cells = cells[: keys["bulb"]], cells[keys["bulb"] :]
    rules = {"constraints": [{"type": name, "cells": cells, **keys}]}
    return [found.message for found in validate(digits.ljust(81, "."), rules=rules).violations]


@pytest.mark.parametrize(
    ("digits", "name", "keys", "sentence"),
    [
        ("45", "cage", {"value": 8}, "the cage at (0, 0) adds up to 9, not 8"),
        ("4.4", "cage", {}, "4 appears twice in a cage, at (0, 0) and (0, 2)"),
        ("1..", "cage", {"value": 5}, "cannot add up to 5: it has 1 so far, and 2 empty cells"),
        ("9.", "cage", {"value": 18}, "the cage at (0, 0) cannot add up to 18"),
        ("9.", "sum", {"value": 19}, "the sum from (0, 0) cannot add up to 19"),
        ("46", "sum", {"value": 10, "negate": True}, "the 6 at (0, 1) must not add up to 10"),
        ("12345", "arrow", {"bulb": 3}, "the arrow from (0, 0) adds up to 9, not 123"),
        (".98", "arrow", {"bulb": 1}, "adds up to 17, not any number in its bulb"),
        (".1.9.....", "sandwich", {"value": 9}, "the sandwich in row 0 cannot add up to 9"),
        ("273", "thermometer", {}, "the thermometer from (0, 0) falls from 7 to 3"),
        ("2.3", "thermometer", {}, "too few digits between the 2 at (0, 0) and the 3 at (0, 2)"),
        (".1", "thermometer", {}, "has no room below the 1 at (0, 1)"),
        ("8..", "thermometer", {}, "has no room above the 8 at (0, 0)"),
        ("13", "difference", {}, "the 1 at (0, 0) and the 3 at (0, 1) do not differ by 1"),
        ("5.", "ratio", {}, "and the empty cell at (0, 1) cannot have the ratio 1:2"),
        ("195.", "whisper", {}, "the 9 at (0, 1) and the 5 at (0, 2) differ by less than 5"),
        ("5.", "whisper", {}, "the empty cell at (0, 1) differ by less than 5"),
        ("1.2", "palindrome", {}, "has the 1 at (0, 0) opposite the 2 at (0, 2)"),
        ("1.4", "renban", {}, "holds 1 and 4, too far apart for a run of 3"),
        ("1.1", "renban", {}, "twice on a renban line, at (0, 0) and (0, 2)"),
        ("295", "between", {}, "the 9 at (0, 1) is not between 2 and 5"),
        ("537.", "between", {}, "between the 5 at (0, 0) and the empty cell at (0, 3)"),
        ("2", "allowed", {"digits": [1, 3, 5]}, "the 2 at (0, 0) should be 1, 3 or 5"),
        ("12.", "contains", {"digits": [1, 3, 4]}, "but lack 3 and 4, with only 1 empty cell"),
    ],
)
def test_a_violation_is_a_sentence(digits, name, keys, sentence):
    (found,) = on_the_first_row(digits, name, **keys)
    assert sentence in found


def test_violations_are_in_order_and_a_bulb_comes_first():
    arrow = {"type": "arrow", "bulb": ["r1c4"], "cells": ["R1C1"]}
    own = {"variants": ["non-consecutive"], "constraints": [arrow]}
    job = Rules(constraints=[{"type": name, **pair[1]} for name, pair in BY_TYPE.items()][:2])
    found = validate({"board": SMALL, "rules": own}, rules=job).violations
    assert [(violation.type, violation.index) for violation in found[:4]] == [
        ("cage", 0),
        ("sum", 1),
        ("arrow", 2),
        ("non-consecutive", None),
    ]
    assert (found[2].cells, found[3].cells) == ([(0, 3), (0, 0)], [(0, 0), (0, 1)])


def test_non_consecutive_is_every_pair_of_neighbours():
    boards = noise(30, 6, filled=0.4)
    verdicts = validate_many(boards, rules={"variants": ["non-consecutive"]})
    for grid, verdict in zip(boards.reshape(-1, 6, 6).tolist(), verdicts, strict=True):
        filled = {
            (r, c): digit for r, row in enumerate(grid) for c, digit in enumerate(row) if digit
        }
        pairs = [
            [a, b]
            for a, b in product(filled, repeat=2)
            if a < b and abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1 == abs(filled[a] - filled[b])
        ]
        assert [violation.cells for violation in verdict.violations] == pairs


def test_a_boards_own_regions_give_the_collisions_that_a_jobs_would():
    random, boards = Random(0), noise(40, 6, filled=0.3).tolist()
    maps = ["".join(random.sample("ABCDEF" * 6, 36)) for _ in boards]
    items = [{"board": b, "rules": {"regions": m}} for b, m in zip(boards, maps, strict=True)]
    assert dumped(validate_many(items, rules={"variants": ["diagonal"]})) == [
        reference.verdict(board, at, regions=maps[at], variants=("diagonal",))
        for at, board in enumerate(boards)
    ]


PAIR = [[0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [
        ({"type": "cage", "cells": [[0, 9]]}, r"1 \(cage\): the cell \[0, 9\] .* outside a 9×9"),
        ({"type": "cage", "cells": [[0, -1]]}, "outside the grid"),
        ({"type": "cage", "cells": ["r0c1"]}, "outside the grid"),
        ({"type": "cage", "cells": [[0, 0], "r1c1"]}, r"\[0, 0\] is in it twice"),
        ({"type": "cage", "cells": []}, "empty"),
        ({"type": "cage", "cells": [0, 1]}, r"a cell is \[row, column\]"),
        ({"type": "cage", "cells": [[True, 0]]}, r"a cell is \[row, column\]"),
        ({"type": "cage", "cells": PAIR, "sum": 8}, "unknown key 'sum'"),
        ({"type": "cage", "cells": PAIR, "value": 8.5}, "value must be"),
        ({"type": "cage", "cells": PAIR, "value": 65_544}, "value must be"),
        ({"type": "cage", "cells": PAIR, "negate": True}, "can be negated"),
        ({"type": "ratio", "cells": [*PAIR, [0, 2]]}, "two cells, not 3"),
        ({"type": "sum", "cells": [*PAIR, [0, 2]], "value": 5, "negate": True}, "two cells"),
        ({"type": "sum", "cells": PAIR}, "lacks 'value'"),
        ({"type": "thermometer", "cells": PAIR, "value": 1}, "unknown key 'value'"),
        ({"type": "arrow", "cells": PAIR, "bulb": [[9, 9]]}, "outside"),
        ({"type": "sandwich", "cells": PAIR, "value": 1}, "whole row or column"),
        ({"type": "allowed", "cells": PAIR, "digits": [10]}, "no digit 10"),
        ({"type": "zipper", "cells": PAIR}, "constraint 1: unknown type 'zipper'"),
        ("cage", "constraint 1: it must be an object"),
    ],
)
def test_bad_rules_are_refused_for_a_job_and_make_a_board_malformed(constraint, cause):
    rules = {"constraints": [{"type": "cage", "cells": PAIR}, constraint]}
    with pytest.raises(SudokuqError, match=cause) as refusal:
        validate_many([SOLVED], rules=rules)
    bad, good = validate_many([{"board": SOLVED, "rules": rules}, SOLVED])
    assert (bad.error.code, bad.error.message, good.solved) == (
        "bad_rules",
        str(refusal.value),
        True,
    )


@pytest.mark.parametrize(("count", "length"), [(MAX_CONSTRAINTS + 1, 2), (2, 25_001)])
def test_the_limits_on_constraints(count, length):
    line = {"type": "palindrome", "cells": [[0, 0]] * length}
    with pytest.raises(SudokuqError, match="at most 10,000 constraints, of 50,000 cells"):
        Rules(constraints=[line] * count)
    assert validate(SOLVED, rules={"constraints": [line] * (count - 1)}).solved


def test_rules_without_constraints_dump_as_they_did_and_all_can_be_hashed():
    assert Rules().model_dump() == {"size": None, "box": None, "variants": (), "regions": None}
    rules = Rules(constraints=[{"type": "cage", "cells": ["r1c2"]}])
    assert rules.model_dump(mode="json")["constraints"] == [{"type": "cage", "cells": [[0, 1]]}]
    assert {rules} == {Rules(**rules.model_dump()), Rules(constraints=rules.constraints)}


def test_a_new_type_is_one_entry_and_its_sentence(monkeypatch):
    def even_sum(filling):
        return filling.digits.all(axis=0) & (total(filling.digits) % 2 == 1)

    assert SENTENCES.keys() == TYPES.keys() == BY_TYPE.keys()
    monkeypatch.setitem(TYPES, "even-sum", ConstraintType(even_sum))
    monkeypatch.setitem(SENTENCES, "even-sum", lambda broken: f"the sum at {broken.start} is odd")
    assert on_the_first_row("12", "even-sum") == ["the sum at (0, 0) is odd"]
    assert on_the_first_row("1.", "even-sum") == []
