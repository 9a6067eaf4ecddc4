import json

import pytest
from playwright.sync_api import expect

from tests.page.steps import PHONE, cell, choose, sees, type_at, typed
from tests.support.boards import JIGSAW
from tests.support.feed import BY_TYPE, SMALL, fpuzzle, link

pytestmark = pytest.mark.slow


def test_a_board_by_keyboard_alone_and_reloaded(page):
    sees(page, "#strip", "1 worker")
    for key in (
        ["Tab"] * 3 + ["5", "3", "ArrowLeft", "ArrowLeft"] + ["ArrowDown"] * 5 + ["5", "Enter"]
    ):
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
                "1216": "12,16",
                "17": "1,7",
                "1o1": "1,1",
            },
        ),
        (25, {"10 . 2, 20  3": "10,,2,20,,3", "26x1": "2,6,,1"}),
        (9, {"1-2_3x4": "1,,2,,3,,4", "1 0.2": "1,,,,2", "11": "1,1", "5,,5": "5,,5"}),
    ],
)
def test_keys_go_to_the_cells_that_they_mean(page, size, cases):
    choose(page, size=str(size))
    sees(page, "#rules-in-force", f"{size}×{size}")
    for keys, cells in cases.items():
        page.click("#clear")
        type_at(page, 0, keys)
        assert ",".join(typed(page)).rstrip(",") == cells


def test_a_key_that_is_refused_is_told_and_erases_nothing(page):
    type_at(page, 0, "5")
    type_at(page, 0, "q")
    page.keyboard.type("5")
    sees(page, "#typing-error", "“q” is not a digit from 1 to 9")
    type_at(page, 80, "12")
    sees(page, "#typing-error", "The last cell is filled")
    assert (typed(page)[0], typed(page)[80]) == ("5", "1")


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


def test_clues_come_and_go_with_their_puzzle_and_erase_nothing(page):
    type_at(page, 1, "2")
    page.fill("[name=rules]", json.dumps(fpuzzle(9, {(0, 0): {"value": 1, "given": True}})))
    expect(cell(page, 0)).to_have_value("1")
    assert typed(page)[:2] == ["1", "2"]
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
    type_at(page, 0, "11\n")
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


def test_a_large_board_fits_a_phone_and_is_legible_on_a_desktop(page):
    choose(page, size="16")
    sees(page, "#rules-in-force", "16×16")
    assert cell(page, 0).evaluate("cell => parseFloat(getComputedStyle(cell).fontSize)") >= 16
    page.set_viewport_size(PHONE)
    type_at(page, 0, "AA\n")
    sees(page, ".sentences", "10 appears twice")
    for board in ("#editor", "#findings"):
        last = page.locator(f"{board} .cell").nth(15).bounding_box()
        assert last["x"] + last["width"] <= PHONE["width"]


def test_a_pasted_puzzle_is_drawn_with_its_clues_and_what_is_not_checked(page):
    puzzle = fpuzzle(
        cells={(0, 0): {"value": 1, "given": True}},
        killercage=[{"cells": ["R1C1", "R1C2"], "value": "4"}],
        skyscraper=[{"cell": "R0C1", "value": "2"}],
    )
    page.evaluate("text => navigator.clipboard.writeText(text)", link(json.dumps(puzzle)))
    cell(page, 0).press("ControlOrMeta+v")
    sees(page, "#rules-in-force", "4×4, 2×2 boxes, cage. Not checked: skyscraper.")
    expect(page.locator("#editor .cage text")).to_have_text("4")
    type_at(page, 1, "2\n")
    sees(page, ".sentences", "The cage at (0, 0) adds up to 3, not 4")
    sees(page, "#findings", "Not checked: skyscraper.")
    type_at(page, 1, "3\n")
    sees(page, "#headline", "This board is unchecked")
    sees(page, "[data-count=unchecked]", "1")
    sees(page, "#findings", "name what is no rule with “Not a rule”")
    page.get_by_role("button", name="Not a rule: skyscraper").click()
    sees(page, "#headline", "Valid")


def test_every_type_of_constraint_is_drawn_and_only_the_broken_are_marked(page):
    constraints = [{"type": name, **one} for name, pair in BY_TYPE.items() for one in pair]
    page.fill("[name=rules]", json.dumps({"size": 4, "constraints": constraints}))
    sees(page, "#rules-in-force", "4×4")
    type_at(page, 0, f"{SMALL}\n")
    sees(page, "#findings summary", "12 more")
    for name in BY_TYPE:
        kept, broken = (page.locator(f"#findings .{name}{s}") for s in (":not(.broken)", ".broken"))
        assert kept.count() == broken.count() > 0


def test_rules_that_make_no_sense_are_told_before_checking(page):
    choose(page, box="5x7")
    sees(page, "#rules-error", "5x7 box tiles no board")
