"""Which input a result is for, and what one input leaves to the next."""

import json
import os

import pytest
from playwright.sync_api import expect

from tests.page.steps import (
    check_text,
    check_typed,
    choose,
    drop,
    hold,
    paste_on_grid,
    pick,
    sees,
    sees_current,
    sees_earlier,
    type_at,
)
from tests.support.boards import INVALID, SOLVED
from tests.support.feed import SMALL, fpuzzle, link

#: SMALL breaks its cage.
KILLER = link(json.dumps(fpuzzle(killercage=[{"cells": ["R1C1", "R1C2"], "value": "4"}])))
BROKEN_CAGE = "The cage at (0, 0) adds up to 3, not 4"
#: The solution changes the puzzle's given.
BANK = f"id,puzzle,solution\n7,9{'.' * 80},{SOLVED}\n"

pytestmark = pytest.mark.slow


def test_a_link_with_a_wrong_answer_under_it_shows_the_broken_cage(page):
    paste_on_grid(page, f"{KILLER}\n{SMALL}")
    page.click("#check")
    sees(page, ".sentences", BROKEN_CAGE)
    expect(page.locator("#findings .cage.broken text")).to_have_text("4")


def test_the_fields_of_one_file_do_not_hide_the_changed_givens_of_the_next(page):
    drop(page, "first.csv", f"solution,output\n{SOLVED},{SOLVED}\n")
    choose(page, field="solution", givens_field="none")
    page.click("#check")
    sees_current(page, "Valid and solved")
    drop(page, "bank.csv", BANK)
    sees(page, ".sentences", "The given 9 at (0, 0) was changed to 1")
    sees(page, "#left-behind", "Not carried over: “Field to check”, “Field with givens”.")
    choose(page, field="solution")
    page.click("#check")
    sees(page, "#notes", "'solution' (as given), givens from 'puzzle'")
    sees_current(page, "This board has a problem")


def test_check_does_not_skip_the_question_about_givens(page):
    check_text(page, f"a,b,c\n9{'.' * 80},1{'.' * 80},{SOLVED}\n")
    page.get_by_role("button", name="Field to check: c").click()
    sees(page, "#offers", "Field with givens: a")
    with page.expect_response(lambda response: response.status == 422):
        page.click("#check")
    page.get_by_role("button", name="Field with givens: a").click()
    sees(page, ".sentences", "The given 9 at (0, 0) was changed to 1")


def test_a_link_stays_with_its_input_unless_it_is_brought_along(page):
    page.fill("[name=rules]", KILLER)
    sees(page, "#rules-in-force", "killer cage")
    type_at(page, 0, "1")
    drop(page, "small.txt", SMALL)
    sees_current(page, "Valid and solved")
    sees(page, "#left-behind", "“Puzzle or rules”")
    page.get_by_label("Type", exact=True).check()
    expect(page.locator("[name=rules]")).to_have_value(KILLER)
    page.get_by_label("Paste", exact=True).check()
    page.get_by_role("button", name="Use here too").click()
    check_text(page, SMALL)
    sees(page, ".sentences", BROKEN_CAGE)


def test_a_link_that_was_never_used_comes_along_and_clears_the_grid(page):
    type_at(page, 0, "1")
    page.get_by_label("Paste", exact=True).check()
    page.fill("[name=rules]", KILLER)
    page.get_by_label("Type", exact=True).check()
    sees(page, "#rules-in-force", "killer cage")
    expect(page.locator("#editor .cell").first).to_have_value("")


def test_another_pasted_answer_keeps_the_puzzle_but_not_the_fields(page):
    paste_on_grid(page, KILLER)
    sees(page, "#rules-in-force", "killer cage")
    type_at(page, 0, "1")
    paste_on_grid(page, SMALL)
    choose(page, field="b")
    check_text(page, f"id,b\n1,13{'.' * 14}")
    sees_current(page, "Valid, but not solved")
    check_text(page, SMALL)
    sees(page, ".sentences", BROKEN_CAGE)


def test_a_waiver_is_whole_and_stays_with_its_puzzle(page):
    check_text(page, json.dumps({"board": SMALL, "Cages\n(summed)": ["r1c1", "r1c2"]}))
    page.get_by_role("button", name="Not a rule: Cages").click()
    sees_current(page, "Valid and solved")
    page.fill("[name=rules]", KILLER)
    sees(page, "#left-behind", "“Not a rule”")


def test_a_file_of_puzzles_is_dropped_in_its_place_and_missed_after_a_reload(page):
    page.get_by_label("Paste", exact=True).check()
    drop(page, "puzzles.csv", f"id,puzzle\n7,9{'.' * 80}\n", "#givens")
    check_text(page, f"id,answer\n7,{SOLVED}\n")
    sees(page, ".sentences", "The given 9 at (0, 0) was changed to 1")
    page.reload()
    page.click("#check")
    sees(page, "#form-error", "Choose puzzles.csv again")


def test_a_file_that_is_edited_and_picked_again_is_a_new_input(page, tmp_path):
    (path := tmp_path / "boards.txt").write_text(SOLVED)
    os.utime(path, (1e9, 1e9))
    pick(page, path)
    choose(page, size="9")
    page.click("#check")
    sees_current(page, "Valid and solved")
    path.write_text("no boards here")
    pick(page, path)
    sees_earlier(page)
    page.click("#check")
    sees(page, "#form-error", "o board")
    path.write_text(f"{SOLVED}\n{INVALID}")
    page.click("#check")
    sees(page, "#form-error", "boards.txt has changed")
    pick(page, path)
    expect(page.locator("#form-error")).to_be_hidden()
    page.click("#check")
    sees_current(page, "1 of 2 boards has a problem")
    sees(page, "#chosen", "Size: 9×9")


def test_a_result_is_marked_once_the_input_has_changed(page):
    check_typed(page, 0, "5")
    sees_current(page, "Valid, but not solved")
    type_at(page, 4, "5")
    sees_earlier(page)
    page.reload()
    sees_earlier(page)
    page.click("#check")
    sees_current(page, "has a problem")
    page.go_back()
    sees(page, "#headline", "Valid, but not solved")
    sees_earlier(page)


def test_a_job_opened_by_a_link_is_current_until_the_input_changes(page, service):
    check_typed(page, 0, "5")
    sees_current(page, "Valid, but not solved")
    type_at(page, 4, "5")
    sees_earlier(page)
    page.click("#recent summary")
    page.click(f"#recent a[href='#{page.url.partition('#')[2]}']")
    sees_current(page, "Valid, but not solved")
    page.goto(f"{page.url.partition('#')[0]}#job={service.client.submit([SOLVED]).id}")
    sees_current(page, "Valid and solved")
    type_at(page, 8, "5")
    sees_earlier(page)


def test_a_result_is_earlier_during_the_next_upload_and_after_its_refusal(page):
    drop(page, "good.txt", SOLVED)
    sees_current(page, "Valid and solved")
    uploads = hold(page, "**/v1/jobs?*metadata*")
    for name, text in (("dropped by mistake.txt", SOLVED), ("bad.txt", "no boards here")):
        with page.expect_request("**/v1/jobs?*metadata*"):
            drop(page, name, text)
    sees(page, "#check", "Sending")
    page.click("#check", force=True)
    sees_earlier(page)
    _, upload = uploads
    upload.continue_()
    sees(page, "#form-error", "No boards found")
    sees_earlier(page)
