import json
import re
from math import dist

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.steps import (
    cell,
    check_typed,
    choose,
    fits,
    on_each_screen,
    paste_on_grid,
    sees,
    sees_current,
    type_at,
    typed,
)
from tests.support.boards import JIGSAW, SOLVED
from tests.support.feed import BY_TYPE, SMALL, fpuzzle, link

pytestmark = pytest.mark.slow


def test_a_board_by_keyboard_alone_and_reloaded(page):
    sees(page, "#strip", "1 worker")
    page.get_by_label("Type", exact=True).focus()
    for key in ["Tab", "5", "3", *["ArrowLeft"] * 2, *["ArrowDown"] * 5, "5", "Control+Enter"]:
        page.keyboard.press(key)
    for _ in ("first", "reloaded"):
        sees(page, ".sentences", "5 appears twice in column 0, at rows 0 and 5")
        expect(page.locator(".collides")).to_have_text(["5", "5"])
        page.reload()


@pytest.mark.parametrize(
    ("size", "cases"),
    [
        (
            16,
            {
                "1..1": "1,,,1",
                "1 2 3": "1,2,3",
                "Ag": "10,16",
                "12 16 1": "12,16,1",
                "123456789ABCDEFG": ",".join(map(str, range(1, 17))),
                "12\n10": f"12{',' * 16}10",
                "17": "1,7",
                "1o2": "12",
            },
        ),
        (25, {"10 . 2, 20  3": "10,,2,20,3", "26x1": "2,6,,1"}),
        (9, {"1-2_3x4": "1,,2,,3,,4", "5 3 0 | 0 7": "5,3,,,7", "11": "1,1", "5,,5": "5,,5"}),
    ],
)
def test_keys_go_to_the_cells_that_they_mean(page, size, cases):
    choose(page, size=str(size))
    sees(page, "#rules-in-force", f"{size}×{size}")
    for keys, cells in cases.items():
        page.click("#clear")
        type_at(page, 0, keys)
        assert ",".join(typed(page)).rstrip(",") == cells


def test_enter_ends_a_row_and_checks_only_after_the_last(page):
    rows = ["12", "", *(SOLVED[at : at + 9] for at in range(18, 81, 9))]
    type_at(page, 0, "\n".join(rows))
    assert [digit or "." for digit in typed(page)] == [*"12".ljust(18, "."), *SOLVED[18:]]
    expect(page.locator("#welcome")).to_be_visible()
    page.keyboard.press("Enter")
    sees(page, "#findings", "16 cells still empty")


def test_a_pasted_row_is_as_if_typed(page):
    for row in ("5 3 0 0 7", "5\t3\t\t\t7", "53q007"):
        page.click("#clear")
        paste_on_grid(page, row)
        expect(cell(page, 0)).to_have_value("5")
        assert typed(page)[:5] == ["5", "3", "", "", "7"]


def test_a_key_that_is_refused_erases_nothing_and_is_told_until_it_is_corrected(page):
    type_at(page, 0, "5")
    type_at(page, 0, "q")
    sees(page, "#typing-error", "“q” is not a digit from 1 to 9")
    assert typed(page)[0] == "5"
    page.keyboard.type("6")
    expect(page.locator("#typing-error")).to_be_hidden()
    type_at(page, 80, "12")
    sees(page, "#typing-error", "The last cell is filled")
    assert (typed(page)[0], typed(page)[80]) == ("6", "1")


def test_typing_clearing_and_the_example_are_undone_a_step_at_a_time(page):
    choose(page, size="4")
    sees(page, "#rules-in-force", "4×4")
    type_at(page, 0, SMALL)
    page.click("#example")
    example = typed(page)
    page.click("#clear")
    type_at(page, 0, "12")
    for left in (["1", ""], ["", ""], example[:2]):
        page.get_by_role("button", name="Undo").click()
        assert typed(page)[:2] == left
    assert typed(page) == example
    page.get_by_role("button", name="Undo").click()
    sees(page, "#rules-in-force", "4×4")
    assert typed(page) == [*SMALL]


def test_backspace_takes_back_what_was_typed_and_a_composed_digit_counts_once(page):
    type_at(page, 0, "5346")
    type_at(page, 0, "7")
    page.keyboard.press("Backspace")
    assert typed(page)[:4] == ["", "3", "4", "6"]
    input_method = page.context.new_cdp_session(page)
    input_method.send(
        "Input.imeSetComposition", {"text": "8", "selectionStart": 1, "selectionEnd": 1}
    )
    input_method.send("Input.insertText", {"text": "8"})
    assert typed(page)[:4] == ["8", "3", "4", "6"]


def test_clues_come_and_go_with_their_puzzle_and_no_earlier_digit_covers_them(page):
    type_at(page, 0, "32")
    page.fill("[name=rules]", link(json.dumps(fpuzzle(9, {(0, 0): {"value": 1, "given": True}}))))
    expect(cell(page, 0)).to_have_value("1")
    assert typed(page)[:2] == ["1", ""]
    page.get_by_role("button", name="Undo clearing").click()
    assert typed(page)[:2] == ["3", "2"]
    page.click("#clear")
    assert typed(page)[:2] == ["1", ""]
    page.fill("[name=rules]", json.dumps(fpuzzle(9)))
    expect(cell(page, 0)).to_have_value("")


@pytest.mark.parametrize("rule", [{"regions": JIGSAW}, {"box": "3x3"}, {"box": "2x3"}])
def test_a_digit_typed_straight_after_a_rule_is_entered(page, rule):
    choose(page, **rule)
    type_at(page, 1, "4")
    sees(page, "#rules-in-force", rule.get("box", "jigsaw").replace("x", "×"))
    page.keyboard.type("2")
    assert typed(page)[:3] == ["", "4", "2"]


def walls(page, board):
    names = page.locator(f"{board} .cell").evaluate_all("cells => cells.map(c => c.className)")
    return [{"top", "left"} & set(name.split()) for name in names]


@pytest.mark.parametrize(
    ("rule", "words"), [({"regions": ",".join(JIGSAW)}, "jigsaw"), ({"box": " 3X2"}, "3×2")]
)
def test_the_editor_draws_the_walls_that_are_checked(page, rule, words):
    usual = walls(page, "#editor")
    choose(page, **rule)
    sees(page, "#rules-in-force", words)
    check_typed(page, 0, "11")
    sees(page, ".sentences", "1 appears twice")
    assert usual != walls(page, "#editor") == walls(page, "#findings")


def test_the_board_and_the_choices_survive_another_size_and_a_reload(page):
    page.click("#example")
    board = typed(page)
    choose(page, size="4")
    sees(page, "#rules-in-force", "4×4")
    page.get_by_label("Diagonal").check()
    page.check("#one-based")
    page.reload()
    sees(page, "#rules-in-force", "4×4, 2×2 boxes, diagonal")
    expect(page.locator("#editor .across")).to_have_text("1234")
    choose(page, size="")
    sees(page, "#rules-in-force", "9×9")
    assert typed(page) == board


@on_each_screen
def test_check_is_in_view_and_a_large_board_fits(page, screen):
    expect(page.locator("#check")).to_be_in_viewport(ratio=1)
    choose(page, size="16")
    sees(page, "#rules-in-force", "16×16")
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#check")).to_be_in_viewport(ratio=1)
    font = cell(page, 0).evaluate("cell => parseFloat(getComputedStyle(cell).fontSize)")
    assert font >= {"desktop": 16, "phone": 11}[screen]
    type_at(page, 0, "q")
    page.keyboard.press("ArrowUp")
    last_row, bar = cell(page, 240).bounding_box(), page.locator("#sending").bounding_box()
    assert last_row["y"] + last_row["height"] <= bar["y"]
    check_typed(page, 0, "AA")
    sees(page, ".sentences", "10 appears twice")
    assert fits(page)


def test_a_pasted_puzzle_is_drawn_with_its_clues_and_what_is_not_checked(page):
    puzzle = fpuzzle(
        cells={(0, 0): {"value": 1, "given": True}},
        killercage=[{"cells": ["R1C1", "R1C2"], "value": "4"}],
        skyscraper=[{"cell": "R0C1", "value": "2"}],
    )
    paste_on_grid(page, link(json.dumps(puzzle)))
    sees(page, "#rules-in-force", "4×4, 2×2 boxes, 1 killer cage. Not checked: skyscraper.")
    expect(page.locator("#editor .cage text")).to_have_text("4")
    check_typed(page, 1, "2")
    sees(page, ".sentences", "The cage at (0, 0) adds up to 3, not 4")
    sees(page, "#findings", "Not checked: skyscraper.")
    check_typed(page, 1, "3")
    sees(page, "#headline", "This board is unchecked")
    sees(page, "[data-count=unchecked]", "1")
    for place in ("#findings", "#notes"):
        sees(page, place, "name what is no rule with “Not a rule”")
    page.get_by_role("button", name="Not a rule: skyscraper").click()
    sees_current(page, "Valid")
    paste_on_grid(page, link(json.dumps(puzzle | {"title": "Another"})))
    sees(page, "#rules-in-force", "Not checked: skyscraper.")


def test_a_setters_rules_are_drawn_and_named_as_a_setter_would(page):
    puzzle = fpuzzle(
        9,
        extraregion=[{"cells": ["R7C1", "R7C2", "R8C1"]}],
        clone=[{"cells": ["R1C4", "R1C5"], "cloneCells": ["R4C7", "R4C8"]}],
        minimum=[{"cell": "R3C2"}],
        maximum=[{"cell": "R8C5"}],
        ratio=[{"cells": ["R5C1", "R5C2"]}, {"cells": ["R9C1", "R9C2"]}],
        negative=["ratio"],
        **{"diagonal-": True},
    )
    paste_on_grid(page, link(json.dumps(puzzle)))
    words = (
        "1 extra region, 2 cloned cells, 2 black dots, 1 diagonal, 1 minimum cell, 1 maximum cell"
    )
    sees(page, "#rules-in-force", f"{words}, no ratio of 1:2 between unmarked neighbours.")
    board = page.locator("#editor")
    expect(board.locator(".diagonal polyline")).to_have_attribute(
        "points", re.compile("^0,0 .* 9,9$")
    )
    expect(board.locator(".clone text")).to_have_text([*"aabb"])
    expect(board.locator(".region rect")).to_have_count(3)
    expect(board.locator(".ratio circle")).to_have_count(2)
    expect(board.locator(".dashed, .thick, .solid")).to_have_count(0)
    for name, centre, points_inwards in (
        ("minimum", (1.5, 2.5), True),
        ("maximum", (4.5, 7.5), False),
    ):
        chevrons = board.locator(f".{name} polyline").evaluate_all(
            "lines => lines.map(line => [...line.points].map(({x, y}) => [x, y]))"
        )
        is_inward = [dist(tip, centre) < dist(np.mean([a, b], 0), centre) for a, tip, b in chevrons]
        assert is_inward == [points_inwards] * 4


def test_every_type_of_constraint_is_drawn_and_only_the_broken_are_marked(page):
    constraints = [{"type": name, **one} for name, pair in BY_TYPE.items() for one in pair]
    page.fill("[name=rules]", json.dumps({"size": 4, "constraints": constraints}))
    sees(page, "#rules-in-force", "4×4")
    check_typed(page, 0, SMALL)
    sees(page, "#findings summary", "12 more")
    for name in BY_TYPE:
        kept, broken = (page.locator(f"#findings .{name}{s}") for s in (":not(.broken)", ".broken"))
        assert kept.count() == broken.count() > 0


def test_rules_that_make_no_sense_are_told_before_checking(page):
    choose(page, box="5x7")
    sees(page, "#rules-error", "5x7 box tiles no board")
