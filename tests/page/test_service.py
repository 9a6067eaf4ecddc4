"""The page while the service is away, stuck or failing."""

import pytest
from playwright.sync_api import expect

from tests.ledger import by_hand
from tests.page.steps import (
    check_text,
    fits,
    on_each_screen,
    open_invalid_cards,
    sees,
    sees_current,
    sees_invalid_cards_open,
)
from tests.support.boards import INVALID, SOLVED, VALID
from tests.support.processes import DURABLE
from tests.support.proxy import LossyProxy

pytestmark = pytest.mark.slow


def fail(here, count=1):
    jobs = [here.client.submit([VALID]) for _ in range(count)]
    while by_hand.claim(here).chunks:
        by_hand.expire_leases(here)
    return jobs


def test_whatever_is_pressed_while_redis_is_stopped_is_done_once_it_is_back(
    blank_page, deploy, own_redis
):
    here = deploy(redis := own_redis(*DURABLE))
    done = here.client.submit([INVALID] * 13 + ["?"])
    by_hand.drain(here)
    waiting, address = here.client.submit([VALID]), here.gateway().base_url
    tabs = more, filtered, cancelled = blank_page, *(blank_page.context.new_page() for _ in "12")
    for tab, job in zip(tabs, (done, done, waiting), strict=True):
        tab.goto(f"{address}/#job={job.id}")
    expect(more.locator("#show-more")).to_be_visible()
    expect(filtered.locator("#show-more")).to_be_visible()
    sees(cancelled, "#headline", "Waiting for a worker")

    redis.kill()
    more.click("#show-more")
    more.get_by_text("Download CSV").click()
    filtered.select_option("#filter", "malformed")
    cancelled.get_by_role("button", name="Cancel").click()
    check_text(cancelled, SOLVED)
    sees(cancelled, "#check", "Waiting for the service")
    sees(filtered, "#findings-note", "Loading")
    expect(more.locator("[data-ending=csv]")).to_have_text("Downloading…")
    for tab in tabs:
        sees(tab, "#outage", "The service is unavailable")
        expect(tab.locator("#outage")).to_be_in_viewport(ratio=1)
    sees(more, "#strip", "Service unreachable")

    with more.expect_download() as download:
        redis.restart()
    assert len(download.value.path().read_text().splitlines()) == 15
    expect(more.locator("[data-ending=csv]")).to_have_text("Download CSV")
    expect(more.locator("#findings > li")).to_have_count(14)
    expect(filtered.locator("#findings .badge")).to_have_text(["? Malformed"])
    assert here.client.wait(waiting, timeout=60).state == "cancelled"
    sees(cancelled, "#source", "Pasted text")
    by_hand.drain(here)
    sees_current(cancelled, "Valid and solved")
    for tab in tabs:
        expect(tab.locator(".alert:visible")).to_have_count(0)


def test_a_download_that_breaks_off_is_told(blank_page, deploy, own_redis):
    page, here = blank_page, deploy(redis := own_redis(), max_attempts=1)
    (job,) = fail(here)
    page.goto(str(here.gateway().base_url))
    page.goto(f"{page.url}#job={job.id}")
    sees(page, "#headline", "Failed")
    here.client.retry(job)  # The download now waits for a worker.
    page.get_by_text("Download partial CSV").click()
    sees(page, "[data-ending=csv]", "MB")
    page.go_back()
    redis.kill()
    sees(page, "#outage", "The service is unavailable")
    redis.restart()  # Without the job.
    expect(page.locator("#outage")).to_be_hidden()
    sees(page, "#job-error", f"Job {job.id}: The download broke off, so nothing was saved")
    expect(page.locator("#job-error")).to_be_in_viewport()


def test_a_check_whose_answer_is_lost_makes_one_job(blank_page, deploy):
    page, here = blank_page, deploy()
    with LossyProxy(here.gateway().base_url.port) as proxy:
        page.goto(f"http://127.0.0.1:{proxy.port}/")
        proxy.lose_reply_to(SOLVED.encode())
        check_text(page, SOLVED)
        sees(page, "#headline", "Waiting for a worker")
    assert (proxy.lost, len(list(here.client.list_jobs()))) == (1, 1)


def test_a_check_waits_for_a_gateway_that_cannot_be_reached_until_the_input_changes(page):
    page.context.set_offline(True)
    check_text(page, SOLVED)
    sees(page, "#outage", "the gateway cannot be reached")
    page.fill("#text", INVALID)
    expect(page.locator("#check")).to_have_text("Check")
    page.click("#check")
    page.context.set_offline(False)
    sees_current(page, "has a problem")
    expect(page.locator(".alert:visible")).to_have_count(0)


@on_each_screen
def test_the_strip_tells_of_trouble_and_leads_to_every_failed_job(blank_page, deploy, own_redis):
    page, here = blank_page, deploy(own_redis(), max_attempts=1)
    failed = fail(here, 23)
    here.client.submit([VALID])
    by_hand.move_clock(here, 600)
    page.goto(str(here.gateway().base_url))
    sees(page, "#backlog.trouble", "1 board waiting, the oldest for 10 min")
    page.click("#warnings summary")
    sees(page, "#warnings ul", "Redis has no maxmemory")
    assert fits(page)
    page.click("#warnings summary")
    page.get_by_role("button", name="20 or more failed jobs").click()
    expect(page.locator("#recent a")).to_have_count(20)
    expect(page.locator("#recent a").first).to_be_in_viewport()
    page.click("#older-jobs")
    expect(page.locator("#recent a")).to_have_text([f"Job {job.id}" for job in failed[::-1]])
    expect(page.locator("#older-jobs")).to_be_hidden()
    page.locator("#recent a").last.click()
    sees_current(page, "Failed after 0 of 1 board")
    expect(page.locator("#headline")).to_be_in_viewport()


def test_recent_jobs_keep_up_and_cancel_keeps_the_filter_and_the_opened_cards(blank_page, deploy):
    page, here = blank_page, deploy()
    job = here.client.submit(["?", "1" * 81, *[INVALID] * 13, *[SOLVED] * 30_000])
    by_hand.finish(here, by_hand.claim(here))
    page.goto(f"{here.gateway().base_url}/#job={job.id}")
    open_invalid_cards(page, 14)
    page.click("#recent summary")
    sees(page, "#recent-jobs", "Checking…")
    page.get_by_role("button", name="Cancel").click()
    here.client.submit([VALID])
    sees(page, "#headline", "Cancelled")
    expect(page.locator("#recent li")).to_contain_text(["Waiting for a worker", "Cancelled"])
    sees_invalid_cards_open(page, 14)
