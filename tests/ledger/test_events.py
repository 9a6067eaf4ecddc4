"""Events and the index, step by step."""

import pytest

from sudokuq import SudokuqError
from sudokuq.ledger import events, jobs, listing, notifiers, uploads
from sudokuq.ledger.notifiers import Report, Room
from sudokuq.session import calls
from sudokuq.session.chunking import encoded
from tests.ledger.by_hand import claim, drain, expire_leases, finish, sweep, trim
from tests.ledger.chunks import chunks_of
from tests.support.boards import VALID
from tests.support.processes import eventually

WEEK = 7 * 86400

pytestmark = pytest.mark.usefixtures("first_partition")


@pytest.fixture
def here(deploy, server):
    return deploy(server, lease=600, max_attempts=1)


def fail(here, **options):
    job = here.client.submit([VALID], **options)
    claim(here)
    expire_leases(here)
    return here.client.job(job.id)


def done(here, **options):
    job = here.client.submit([VALID], **options)
    drain(here)
    return job


def ended(here, **options):
    return [(event.type, event.data.id) for event in here.client.events(timeout=0, **options)]


def test_each_end_has_one_event_and_a_retried_job_two(here):
    failed = fail(here, owner="a")
    assert [job.id for job in here.client.list_jobs(state="failed", owner="a")] == [failed.id]
    here.client.retry(failed.id)
    assert list(here.client.list_jobs(state="failed")) == []
    held = claim(here)
    for _repeated in range(2):
        finish(here, held)
    cancelled = here.client.submit([VALID])
    for _repeated in range(2):
        here.client.cancel(cancelled.id)
    here.client.delete(here.client.submit([VALID]).id)
    assert ended(here) == [
        ("job.failed", failed.id),
        ("job.done", failed.id),
        ("job.cancelled", cancelled.id),
    ]
    first, second, *_ = here.client.events(timeout=0)
    assert (first.data, first.id != second.id) == (failed, True)


@pytest.mark.parametrize(("ttl", "kept"), [(None, WEEK), (100, 100)])
def test_a_failed_job_is_kept_longer_unless_it_has_its_own_ttl(here, ttl, kept):
    job = fail(here, ttl=ttl, key="k")
    assert (job.expires_at - job.finished_at).total_seconds() == kept
    assert all(kept - 60 < here.redis.admin.ttl(key) <= kept for key in here.job_keys())
    here.client.retry(job.id)
    drain(here)
    job = here.client.job(job.id)
    assert (job.expires_at - job.finished_at).total_seconds() == (ttl or 86400)


def test_half_an_upload_is_not_listed(here):
    first, last = chunks_of("halves", 2)
    uploads.submit(here.ledger, [first])
    assert list(here.client.list_jobs()) == []
    for _repeated in range(2):
        uploads.submit(here.ledger, [last])
    assert [job.id for job in here.client.list_jobs()] == ["halves"]


def test_once_all_has_expired_nothing_of_any_job_is_left(here):
    admin, keys = here.redis.admin, here.keys
    options = {"owner": "a", "metadata": {"a": 1}}
    jobs = [done(here, key="1", ttl=0.001, **options), done(here), fail(here, key="2", **options)]
    here.client.delete(done(here, key="3", **options).id)
    notifiers.take(here.ledger, "dead", None, [], Room(10, 5), 600)
    trim(here)
    assert [job.id for job in here.client.list_jobs()] == [job.id for job in jobs[:0:-1]]
    assert admin.zcard(keys.expiries) == 3
    lasting = {partition.keys.notifiers for partition in here.ledger.partitions}
    admin.delete(*set(here.job_keys()) - lasting)  # As their time to live would.
    admin.zadd(keys.expiries, dict.fromkeys(admin.zrange(keys.expiries, 0, -1), 0))
    sweep(here)
    assert set(here.job_keys()) == lasting
    assert not admin.exists(keys.index, keys.expiries, keys.owners)


def test_a_gap_is_an_error_only_for_those_who_could_have_seen_it(here):
    done(here, owner="a")
    (seen,) = here.client.events(timeout=0)
    done(here, owner="b")
    trim(here)
    later = done(here, owner="a")
    assert ended(here, after=seen.cursor, owner="a") == ended(here) == [("job.done", later.id)]
    for owner in (None, "b"):
        with pytest.raises(SudokuqError) as error:
            ended(here, after=seen.cursor, owner=owner)
        assert error.value.code == "events_lost"


def test_a_reader_that_began_with_no_events_is_told_of_a_gap(here):
    start = events.page(here.ledger, None, None, 10).next
    done(here)
    trim(here)
    with pytest.raises(SudokuqError, match="have expired"):
        events.page(here.ledger, start, None, 10)
    assert events.page(here.ledger, events.page(here.ledger, None, None, 10).next, None, 10).at_end


def test_a_page_looks_at_a_bounded_number_and_still_advances(here, monkeypatch):
    monkeypatch.setattr(listing, "MOST_LOOKED_AT", 100)
    failed = fail(here)
    uploads.submit(here.ledger, [chunks_of(f"j{number}", 1)[0] for number in range(600)])
    drain(here)
    last = done(here, owner="a")
    first = events.page(here.ledger, None, "a", 10)
    assert (first.events, first.at_end) == ([], False)
    assert [event.job.id for event in events.page(here.ledger, first.next, "a", 10).events] == [
        last.id
    ]
    short = listing.page(here.ledger, listing.Filter("queued"), None, 10)
    assert (short.jobs, short.next is None) == ([], False)
    found = listing.page(here.ledger, listing.Filter("failed"), None, 10)
    assert ([job.id for job in found.jobs], found.next) == ([failed.id], None)


def test_metadata_is_compared_as_json(here, monkeypatch):
    monkeypatch.setattr(listing, "MOST_LOOKED_AT", 3)
    stored = [
        {"player": 7, "level": "é", "at": {"x": 1, "y": [2, None]}},
        {"level": "e", "player": 7.0},
        {"player": 70},
        {"player": "7"},
        {"team": {"player": 7}},
        {"player": True, "note": '"player":7'},
        {"player": 1, "note": None, "at": {"x": 1}},
        None,
    ]
    ids = [here.client.submit([VALID], metadata=metadata).id for metadata in stored]
    ids.append(here.client.submit([VALID] * 200, metadata={"player": 7}, owner="a").id)
    ids.append(here.client.submit([{"board": VALID, "metadata": {"player": 7}}]).id)

    def found(metadata, **others):
        wanted = listing.Filter(metadata=encoded(metadata), **others)
        pages = calls.job_pages(here.client._session, wanted, limit=1)
        return sorted(ids.index(job.id) for page in pages for job in page.result().jobs)

    assert found({"player": 7}) == found({"player": 7.0}, state="queued") == [0, 1, 8]
    assert found({"player": 7}, owner="a") == [8]
    assert found({"player": 7}, state="done") == found({"player": 8}) == []
    assert found({"level": "é", "player": 7}) == found({"at": {"y": [2, None], "x": 1}}) == [0]
    assert found({"player": 1}) == found({"note": None}) == found({"at": {"x": 1}}) == [6]
    assert (found({"player": "7"}), found({"player": True})) == ([3], [5])
    assert found({}) == list(range(10))


def test_pages_end_at_their_bytes_and_their_cursors_skip_nothing(here, monkeypatch):
    monkeypatch.setattr(jobs, "_BYTES_PER_TRIP", 25_000 * len(here.ledger.partitions))
    ids = [done(here, metadata={"text": str(n) * 10_000}).id for n in range(7)]
    assert len(listing.page(here.ledger, listing.Filter(), None, 100).jobs) == 3
    assert len(events.page(here.ledger, None, None, 100).events) == 3
    assert [job.id for job in here.client.list_jobs()] == ids[::-1]
    ended = [event.data for event in here.client.events(timeout=0)]
    assert ended == here.client.jobs(ids)
    assert [job.metadata["text"][0] for job in ended] == list("0123456")


def test_a_notifier_keeps_what_it_has_not_delivered(here):
    def take(*reports, name="n", owner=None):
        taken = notifiers.take(here.ledger, name, owner, reports, Room(10, 5), 600)
        return [(event.job.id, tries) for event, tries in taken.events]

    jobs = [done(here, owner=owner).id for owner in "aab"]
    first, second, _ = events.page(here.ledger, None, None, 10).events
    assert (take(), take()) == ([(job, 0) for job in jobs], [])
    assert take(name="of-b", owner="b") == [(jobs[2], 0)]
    again = take(Report(first, None), Report(second, 0.001, 3)) or eventually(take)
    assert again == [(jobs[1], 3)]
    assert [(n.name, n.owner, n.pending) for n in here.client.status().notifiers] == [
        ("n", None, 2),
        ("of-b", "b", 1),
    ]
    with pytest.raises(SudokuqError, match="in use for the owner 'b'"):
        take(name="of-b")
    assert [notifiers.forget(here.ledger, "n") for _ in range(2)] == [True, False]
    assert len(take()) == 3


def test_retries_take_only_the_room_that_is_left_for_them(here):
    jobs = [done(here).id for _ in range(4)]
    first = notifiers.take(here.ledger, "n", None, [], Room(3, 0), 600)
    due = [Report(event, 0.001, 1) for event, _ in first.events]
    notifiers.take(here.ledger, "n", None, due, Room(0, 0), 600)
    seconds, micros = here.redis.admin.time()
    eventually(lambda: here.redis.admin.time() > divmod(seconds * 10**6 + micros + 2000, 10**6))
    second = notifiers.take(here.ledger, "n", None, [], Room(3, 1), 600)
    assert {event.job.id for event, _ in second.events} == {jobs[0], jobs[3]}
    assert notifiers.take(here.ledger, "n", None, [], Room(3, 0), 600)[:3] == ([], 0, False)


def test_events_that_expire_undelivered_are_counted_for_good(here):
    for owner in "aaab":
        done(here, owner=owner)
    (delivered, _), (put_off, _) = notifiers.take(here.ledger, "n", "a", [], Room(2, 0), 600).events
    reports = [Report(delivered, None), Report(put_off, 10**9, 1)]
    notifiers.take(here.ledger, "n", "a", reports, Room(0, 0), 600)
    trim(here)
    (status,) = here.client.status().notifiers
    assert (status.pending, status.behind_seconds, status.expired) == (0, 0, 2)
    assert notifiers.take(here.ledger, "n", "a", [], Room(2, 2), 600)[:3] == ([], 2, False)


def test_a_cursor_that_redis_does_not_know_is_no_silent_gap(here):
    done(here)
    (seen,) = here.client.events(timeout=0)
    here.redis.admin.delete(here.keys.events)  # As a restart without persistence would.
    done(here)
    for cursor in (seen.cursor, ".".join(["999999999999999-0"] * len(here.ledger.partitions))):
        with pytest.raises(SudokuqError, match="Redis has lost them"):
            ended(here, after=cursor)


@pytest.mark.parametrize("cells", [1000, 10_000], ids=["small", "bulk"])
def test_ending_a_job_with_long_rules_takes_no_more_room(deploy, own_redis, cells):
    here = deploy(own_redis())
    line = {"type": "palindrome", "cells": [[0, 0]] * cells}
    here.client.submit([VALID], rules={"constraints": [line]})

    def used():
        names = (*here.job_keys(), here.keys.events)
        return sum(here.redis.admin.memory_usage(name, 0) or 0 for name in names)

    before = used()
    drain(here)
    assert 12 * cells < used() < 1.2 * before
