import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.ledger import by_hand
from tests.page.steps import check_text, choose, drag_in, on_each_screen, pick, sees, sees_current
from tests.support.boards import INVALID, SOLVED, VALID
from tests.support.processes import SCRIPTS
from tests.support.up import Up

pytestmark = pytest.mark.slow


def test_a_refusal_is_in_the_pages_words_and_offers_its_choices_whole(page):
    long = "The grid as the player handed it in (the player's own)"
    check_text(page, f"first,{long}\n9{'.' * 80},{SOLVED}\n")
    sees(page, "#form-error", "Several fields hold boards")
    expect(page.locator("#form-error")).not_to_contain_text(re.compile(r"--|\?|HTTP|docs/"))
    expect(page.locator("#check")).to_be_focused()
    expect(page.locator("#offers")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name=f"Field to check: {long}").click()
    sees(page, ".sentences", "The given 9 at (0, 0) was changed to 1")
    choose(page, givens_field="third")
    page.click("#check")
    page.get_by_role("button", name="Field with givens: first").click()
    sees_current(page, "has a problem")


def test_a_refusal_that_needs_a_value_leads_to_its_place(page):
    page.get_by_label("Paste", exact=True).check()
    choose(page, symbols="12")
    page.click("#more summary")
    check_text(page, SOLVED)
    page.get_by_role("button", name="Fill in “Symbols”").click()
    expect(page.locator("[name=symbols]")).to_be_focused()


def test_a_file_that_is_too_large_is_refused_and_not_sent_again(page, tmp_path):
    with (path := tmp_path / "large.txt").open("w") as file:
        file.truncate(41 << 20)
    pick(page, path)
    page.click("#check")
    sees(page, "#form-error", "40")
    expect(page.locator("#check")).to_have_text("Check")
    expect(page.locator("#outage")).to_be_hidden()


def test_a_dropped_folder_is_refused_and_its_zip_names_its_files(page, tmp_path):
    (folder := tmp_path / "week").mkdir()
    (folder / "monday.txt").write_text(INVALID)
    drag_in(page, folder)
    sees(page, "#form-error", "or a zip")
    drag_in(page, shutil.make_archive(folder, "zip", folder))
    sees(page, "#findings h3", "line 1 · monday.txt")


def test_a_reply_that_is_checked_as_a_board_names_the_choice(page):
    check_text(page, f'{{"board": "{SOLVED}"}}\n{{"board": "Here it is: {SOLVED}. Done!"}}')
    sees(page, "#findings .muted", "find it with “Find the board in each reply”")


def test_a_job_that_was_deleted_is_told_as_such(page, http):
    check_text(page, f"{INVALID}\n{SOLVED}")
    sees(page, "#findings", "Invalid")
    http.delete(f"/v1/jobs/{page.url.partition('=')[2]}").raise_for_status()
    page.select_option("#filter", "invalid")
    expect(page.locator("#job-error")).to_have_text(
        "There is no such job. It may have expired or been deleted."
    )
    expect(page.locator("#job")).to_be_hidden()


@on_each_screen
def test_a_dead_link_is_told_in_view(blank_page, http):
    blank_page.goto(f"{http.base_url}/#job=gone")
    sees(blank_page, "#rules-in-force", "9×9")
    sees(blank_page, "#job-error", "no such job")
    expect(blank_page.locator("#job-error")).to_be_in_viewport()


def test_a_token_then_recent_jobs_and_a_partial_download(blank_page, deploy):
    page, here = blank_page, deploy(max_attempts=1)
    failed = here.client.submit([VALID])
    by_hand.claim(here)
    by_hand.expire_leases(here)
    waiting = here.client.submit([VALID])
    page.goto(f"{here.gateway(SUDOKUQ_API_TOKEN='sesame').base_url}/#job={waiting.id}")
    page.locator("#token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("not accepted")
    page.locator("#token").fill("sesame")
    page.keyboard.press("Enter")
    sees(page, "#strip", "No worker is running")
    page.reload()
    expect(page.locator("#progress")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    sees(page, "#detail", "Downloads lack the 1 board with no verdict")
    with page.expect_download() as download:
        page.get_by_text("Download partial CSV").click()
    assert download.value.suggested_filename.endswith("-partial.csv")

    page.click("#recent summary")
    expect(page.locator("#recent a")).to_contain_text([waiting.id, failed.id])
    page.check("#only-failed")
    expect(page.locator("#recent a")).to_have_text([f"Job {failed.id}"])
    page.click("#recent a")
    page.get_by_role("button", name="Retry").click()
    here.worker(wait=False)
    sees(page, "#headline", "Valid, but not solved")


def test_no_recent_jobs_where_listing_is_not_allowed(blank_page, service):
    with blank_page.expect_response(lambda response: response.status == 403):
        blank_page.goto(str(service.gateway("--no-auth").base_url))
    check_text(blank_page, SOLVED)
    sees(blank_page, "#headline", "Valid and solved")
    expect(blank_page.locator("#recent")).to_be_hidden()


@pytest.mark.parametrize(
    ("options", "variables", "is_kept"),
    [([], {}, True), (["--temporary"], {}, False), ([], {"PATH": SCRIPTS}, False)],
    ids=["default", "temporary", "fakeredis"],
)
def test_the_page_promises_to_keep_a_job_only_where_it_is_kept(
    blank_page, program, tmp_path, options, variables, is_kept
):
    program("redis-server")
    with Up(tmp_path, "--port", 0, *options, **variables) as up:
        blank_page.goto(str(up.http.base_url))
        sees(blank_page, "#strip", "1 worker")
        check_text(blank_page, SOLVED)
        sees(blank_page, "#headline", "Valid and solved")
        shown = blank_page.inner_text("body")
    assert ("Kept until" in shown, "lost when the service stops" in shown) == (is_kept, not is_kept)
