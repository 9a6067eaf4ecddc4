import json

import pytest
from playwright.sync_api import expect

from tests.formats.test_givens_file import BATCH, PUZZLES
from tests.formats.test_own_rules import as_csv
from tests.page.steps import (
    check_text,
    choose,
    drop,
    fits,
    hold,
    on_each_screen,
    open_invalid_cards,
    sees,
    sees_current,
    sees_invalid_cards_open,
)
from tests.support.boards import INVALID, JIGSAW, SOLVED, VALID
from tests.support.feed import SMALL, fpuzzle, link

MARKUP = "<img src=x onerror=document.title='run'>"

pytestmark = pytest.mark.slow


def test_choices_stay_in_view_and_a_result_names_what_was_checked(page):
    page.get_by_label("File", exact=True).check()
    choose(page, regions=JIGSAW, field="b")
    page.click("#more summary")
    sees(page, "#chosen", "In force: Jigsaw regions; Field to check: b")
    page.get_by_label("Diagonal").check()
    drop(page, "bank.csv", f"a,b\n# Monday\n{VALID},{SOLVED}\n")
    sees(page, "#source", "bank.csv · 9×9, jigsaw regions, diagonal")
    sees(page, "#notes", "boards from field 'b'")
    sees(page, "#notes", "Skipped line 2")


def test_unsolved_answers_are_shown_and_the_tiles_add_up(page):
    puzzle = SOLVED[:30] + "." * 51
    answers = (SOLVED, f"{SOLVED[:80]}.", puzzle)
    drop(page, "answers.csv", "puzzle,answer\n" + "".join(f"{puzzle},{a}\n" for a in answers))
    sees(page, "#headline", "2 of 3 boards are not solved")
    expect(page.locator(".counts dd")).to_have_text(["1", "2", "0", "0", "0"])
    expect(page.locator("#findings > li")).to_contain_text(["1 cell still", "51 cells still"])
    sees(page, "#detail", "including its time in the queue")
    expect(page.locator("#findings .cells")).to_have_text([SOLVED[:80], SOLVED[:30]])
    page.select_option("#filter", label="Solved boards (1)")
    expect(page.locator("#findings .cells")).to_have_text([SOLVED])
    page.select_option("#filter", "invalid")
    sees(page, "#findings-note", "No board is invalid.")


def test_a_grid_with_a_short_row_is_shown_with_that_row(page):
    rows = [SOLVED[at : at + 9] for at in range(0, 81, 9)]
    rows[4] = rows[4][:8]
    check_text(page, "\n".join(rows))
    sees(page, "#findings", "Row 4 has 8 cells")
    assert page.text_content(".refused").replace(" ", "").splitlines() == rows


def test_any_size_is_offered_where_sizes_differ(page):
    check_text(page, f"{SOLVED}\n{SMALL}")
    page.get_by_role("button", name="Size: Any size").click()
    sees_current(page, "All 2 boards are solved")
    sees(page, "#chosen", "Size: Any size")


def test_counting_from_1_keeps_the_filter_and_the_opened_cards(page):
    check_text(page, f"{VALID[:80]}\n{SMALL[:4] * 20}1\n" + f"{INVALID}\n" * 13)
    open_invalid_cards(page, 14)
    page.check("#one-based")
    sees(page, "#findings > li:nth-child(14) h3", "Board 15")
    sees_invalid_cards_open(page, 14)


def test_cards_tell_boards_of_one_line_apart_and_show_what_was_refused(page):
    check_text(page, json.dumps([VALID, INVALID, VALID[:80], INVALID]))
    expect(page.locator("#findings h3")).to_contain_text(["Board 1", "Board 2", "Board 3"])
    sees(page, ".refused", VALID[:80])
    expect(page.locator("#waivers")).to_be_hidden()
    page.check("#one-based")
    sees(page, "#findings > li:first-child", "5 appears twice in column 1, at r1c1 and r6c1")
    sees(page, "#findings > li:first-child h3", "Board 2")


def test_the_last_of_100_findings_is_a_click_or_a_filter_away(page):
    check_text(page, f"{INVALID}\n" * 99 + VALID[:80])
    expect(page.locator("#findings > li")).to_have_count(12)
    page.click("#show-more")
    sees(page, "#findings > li:nth-child(100)", "line 100")
    page.select_option("#filter", "malformed")
    expect(page.locator("#findings h3")).to_contain_text(["line 100"])
    expect(page.locator("#findings > li")).to_have_count(1)


@on_each_screen
def test_markup_stays_text(page):
    drop(page, f"{MARKUP}.csv", f"id,board\n{MARKUP},{INVALID}\nb,<b>{VALID}\nc,{VALID}\n")
    expect(page.locator("#findings h3").first).to_contain_text(MARKUP)
    sees(page, "#source", MARKUP)
    sees(page, ".refused", "<b>")
    assert (page.title(), page.locator("main img, main b").count()) == ("sudokuq", 0)
    assert fits(page)


def test_three_clicks_give_one_download_which_no_other_job_shows_as_its_own(page):
    check_text(page, f"{INVALID}\n" * 20)
    expect(page.locator("#findings > li")).to_have_count(12)
    downloads, button = hold(page, "**/verdicts?spreadsheet*"), page.locator("[data-ending=csv]")
    with page.expect_request("**/verdicts?spreadsheet*"):
        button.click(click_count=3)
    expect(button).to_have_text("Downloading…")
    check_text(page, SOLVED)
    sees_current(page, "Valid and solved")
    expect(button).to_have_text("Download CSV")
    with page.expect_download() as download:
        (only,) = downloads
        only.continue_()
    assert len(download.value.path().read_text().splitlines()) == 21


def test_replies_and_boards_of_any_size(page):
    replies = [f"I think it is <answer>{board}</answer>." for board in (SOLVED, "1234341221434321")]
    page.get_by_label("Paste", exact=True).check()
    choose(page, size="any", givens_field="none")
    page.get_by_label("Find the board in each reply").check()
    check_text(page, "".join(f"{json.dumps({'reply': reply})}\n" for reply in replies))
    sees(page, "#headline", "All 2 boards are solved")
    sees(page, "#source", "several sizes")


def test_replies_pass_only_with_their_puzzles(page, tmp_path):
    (path := tmp_path / "puzzles.csv").write_text(as_csv(PUZZLES))
    page.get_by_label("Paste", exact=True).check()
    choose(page)
    page.get_by_label("Find the board in each reply").check()
    page.get_by_label("File of puzzles").set_input_files(path)
    check_text(page, BATCH)
    sees(page, "#headline", "2 of 4 boards")
    sees(page, "#chosen", "File of puzzles: puzzles.csv")
    page.get_by_text("Remove the file of puzzles").click()
    page.click("#check")
    sees(page, "#headline", "4 of 4 boards are unchecked")
    sees(page, "#notes", "give it with “File of puzzles” or “Field with givens”")


def test_a_result_says_that_a_puzzles_own_solution_was_checked(page):
    check_text(page, link(json.dumps(fpuzzle(solution=list(map(int, SMALL))))))
    sees(page, "#headline", "Valid and solved")
    sees(page, "#notes", "brings its solution, that is what is checked")
