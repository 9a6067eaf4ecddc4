import tracemalloc
from itertools import combinations
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sudokuq import Rules, SudokuqError, caching, is_valid, validate, validate_many
from sudokuq.ledger.claims import Claimed, check_claimed
from sudokuq.rules.options import RuleOptions
from sudokuq.rules.ruleset import VARIANTS, numbered
from tests.support import reference
from tests.support.boards import JIGSAW, VARIANT_EXAMPLES, generate, line, noise
from tests.support.deployment import dumped

BOXED_SIZES = [size for size in range(4, 26) if reference.default_box(size)[0] > 1]
COMBINATIONS = [c for count in (0, 1, 2, 5) for c in combinations(reference.ORDER, count)]


def boards_of(size, seed):
    return np.vstack([noise(1, size, filled, seed) for filled in (0.08, 0.4, 1)])


def random_regions(size, random):
    return "".join(random.sample("abcdefghijklmnopqrstuvwxy"[:size] * size, size * size))


def test_the_reference_knows_every_variant():
    assert list(VARIANTS) == [*reference.ORDER, "non-consecutive"]  # That one adds no units.


@pytest.mark.parametrize("variants", COMBINATIONS, ids="+".join)
@pytest.mark.sample(3)
@pytest.mark.sample(6, rest="slow")
def test_every_size_equals_the_reference(variants):
    for size in [9] if "windoku" in variants else BOXED_SIZES:
        boards = boards_of(size, seed=size)
        found = validate_many(boards, rules=Rules(variants=variants[::-1]))
        assert dumped(found) == reference.verdicts(boards, variants=variants), size


@given(
    st.integers(4, 25), st.sets(st.sampled_from(reference.ORDER), max_size=2), st.integers(0, 999)
)
def test_any_boxes_or_regions_equal_the_reference(size, variants, seed):
    random = Random(seed)
    boxes = [(rows, size // rows) for rows in range(2, size) if size % rows == 0]
    rules = (
        {"box": random.choice(boxes)}
        if boxes and seed % 2
        else {"regions": random_regions(size, random)}
    )
    unfit = {"windoku"} if size != 9 else set()
    rules["variants"] = tuple(
        sorted(variants - unfit - ({"disjoint"} if "regions" in rules else set()))
    )
    boards = boards_of(size, seed)
    assert dumped(validate_many(boards, rules=rules)) == reference.verdicts(boards, **rules)


@pytest.mark.parametrize(("rules", "board", "collision", "_"), VARIANT_EXAMPLES)
def test_valid_under_classic_rules_but_not_under_the_variant(rules, board, collision, _):
    assert is_valid(board)
    assert not is_valid(board, rules=rules)
    assert dumped(validate(board, rules=rules).collisions) == [collision]


def test_regions_replace_the_boxes():
    board = line("1", "", "..1")
    assert (is_valid(board), is_valid(board, rules=Rules(regions=JIGSAW))) == (False, True)


def test_every_form_of_a_region_map():
    rows = [JIGSAW[at : at + 9] for at in range(0, 81, 9)]
    numbers = [ord(label) for label in JIGSAW]
    forms = [rows, "\n".join(rows), numbers, ",".join(map(str, numbers)), list(map(list, rows))]
    boards = noise(2)
    expected = list(validate_many(boards, rules=Rules(regions=JIGSAW)))
    assert all(list(validate_many(boards, rules=Rules(regions=f))) == expected for f in forms)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"size": 9, "box": (2, 4)}, "does not tile"),
        ({"box": (1, 9)}, "tiles no board"),
        ({"size": 7}, "prime"),
        ({"size": 26}, "4 to 25"),
        ({"size": 6, "variants": ["windoku"]}, "9×9 boards only"),
        ({"regions": "B" + JIGSAW[1:]}, "region 'B' has 10 cells"),
        ({"regions": JIGSAW[1:]}, "80 labels"),
        ({"regions": JIGSAW, "size": 6}, "36 cells"),
        ({"regions": JIGSAW, "box": (3, 3)}, "not both"),
        ({"regions": JIGSAW, "variants": ["disjoint"]}, "regions replace"),
        ({"variants": ["killer"]}, "diagonal, windoku, disjoint, anti-knight, anti-king"),
        ({"variant": "diagonal"}, "rules.variant"),
        ({"size": "nine"}, "rules.size"),
    ],
)
def test_rules_that_make_no_sense(rules, words):
    with pytest.raises(SudokuqError, match=words) as error:
        Rules(**rules)
    assert error.value.code == "bad_input"


def test_windoku_is_refused_once_the_size_is_detected():
    with pytest.raises(SudokuqError, match="9×9 boards only"):
        validate_many(generate(1, 6), rules=Rules(variants=["windoku"]))


def test_a_new_variant_is_one_function_and_its_name(monkeypatch):
    def corners(size, box):
        return numbered([[(row, column) for row in (0, size - 1) for column in (0, size - 1)]])

    monkeypatch.setitem(VARIANTS, "corners", corners)
    (collision,) = validate("1" + "." * 79 + "1", rules={"variants": ["corners"]}).collisions
    assert (collision.unit, collision.cells) == ("corners", [(0, 0), (8, 8)])


@pytest.mark.slow
def test_region_maps_do_not_pile_up_in_a_worker(monkeypatch):
    monkeypatch.setattr(caching, "MOST_BYTES", 2 << 20)
    random = Random(0)

    def memory_after(jobs):
        for _ in range(jobs):
            spec = RuleOptions.checked(regions=random_regions(9, random)).resolve(9).spec
            assert len(list(check_claimed([Claimed("job:0", spec.encode(), bytes(42))]))) == 1
        return tracemalloc.get_traced_memory()[1]

    tracemalloc.start()
    try:
        warm, later = memory_after(100), memory_after(200)
    finally:
        tracemalloc.stop()
    assert later < warm * 1.5
