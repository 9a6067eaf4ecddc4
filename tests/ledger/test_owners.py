"""Owners take turns, and each may fill only its share."""

import pytest

from sudokuq import SudokuqError
from sudokuq.ledger import uploads
from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.scripts import script_for
from tests.ledger.by_hand import claim, drain, jobs_of, run_out, sweep, trim
from tests.ledger.chunks import chunks_of
from tests.support.boards import VALID, generate


def store(here, name, jobs, chunks=1, owner=None):
    made = [chunks_of(f"{name}{number}", chunks, owner=owner) for number in range(jobs)]
    uploads.submit(here.ledger, [chunk for job in made for chunk in job])


def fill(here, boards, **options):
    """The jobs that were accepted, and the error that ended it."""
    jobs = []
    try:
        while True:
            jobs.append(here.client.submit(boards, timeout=0, **options))
    except SudokuqError as error:
        return jobs, error


@pytest.mark.usefixtures("first_partition")
@pytest.mark.parametrize(("busy", "other"), [("a", "b"), (None, "b"), ("a", None)])
def test_a_small_job_goes_in_the_next_claim_however_many_of_another_owners_wait(
    deploy, server, busy, other
):
    here = deploy(server)
    store(here, "many", 4 * CLAIM_SIZE, owner=busy)
    store(here, "one", 1, owner=other)
    assert "one0" in jobs_of(claim(here))
    assert len(claim(here).chunks) == CLAIM_SIZE


@pytest.mark.usefixtures("first_partition")
def test_an_owner_with_many_bulk_jobs_gets_no_more_turns_than_one_with_one(deploy, server):
    here = deploy(server)
    store(here, "a", 10, chunks=3, owner="a")
    store(here, "b", 1, chunks=3, owner="b")
    store(here, "n", 5, chunks=2)
    assert "".join(jobs_of(claim(here))[0][0] for _ in range(13)) == "abnabnabnanan"


@pytest.mark.parametrize("boards", [[VALID], generate(150)], ids=["small", "bulk"])
def test_an_owner_waits_at_its_share_of_the_backlog_and_the_others_do_not(deploy, server, boards):
    here = deploy(server, max_backlog_mb=0.1, owner_share=0.25)
    _, error = fill(here, boards, owner="a")
    assert (error.code, "this owner's share of the backlog" in str(error)) == ("backlog_full", True)
    assert 0.15 < here.client.status().backlog_bytes / here.settings.max_backlog_bytes <= 0.25
    for owner in ("b", None):
        here.client.submit(boards, owner=owner, timeout=0)
    drain(here)
    here.client.submit(boards, owner="a", timeout=5)


def test_jobs_without_an_owner_have_no_share(deploy, server):
    here = deploy(server, max_backlog_mb=0.1)
    assert "owner" not in str(fill(here, [VALID])[1])
    assert here.client.status().backlog_bytes > 0.8 * here.settings.max_backlog_bytes


def test_an_owner_that_waits_holds_up_nobody_who_shares_its_calls(deploy, server):
    here = deploy(server, max_backlog_mb=0.1)
    fill(here, [VALID], owner="a")
    chunks = [chunks_of(f"0{at}", 1, owner=owner)[0] for at, owner in enumerate("aba")]
    for only_ask in (True, False):
        waits = [
            isinstance(outcome, SudokuqError)
            for outcome in uploads.submit(here.ledger, chunks, only_ask)
        ]
        assert waits == [True, False, True]


@pytest.mark.parametrize("end", ["deleted", "expired"])
@pytest.mark.parametrize("count", [1, 1000])
@pytest.mark.sample(3, rest="slow")
def test_what_an_owner_keeps_counts_against_its_share_of_memory_until_it_goes(
    deploy, own_redis, end, count
):
    here = deploy(own_redis("--maxmemory", "8mb"), owner_share=0.125)
    admin, kept = here.redis.admin, []
    job = {"boards": [VALID] * count, "metadata": {"text": "x" * 3000}}
    while (found := fill(here, **job, owner="a"))[0]:
        kept += found[0]
        drain(here)
    assert (found[1].code, "this owner's share of Redis's memory" in str(found[1])) == (
        "unavailable",
        True,
    )
    assert 0.05 < sum(map(admin.memory_usage, admin.keys())) / (8 * 2**20) < 0.125
    here.client.submit(**job, owner="b")
    for old in kept if end == "deleted" else ():
        here.client.delete(old.id)
    if end == "expired":
        admin.delete(*(here.keys.job + old.id for old in kept))
        run_out(here, "expiries")
        sweep(here)
    trim(here)
    assert (admin.hlen(here.keys.owners), here.client.submit(**job, owner="a").total) == (1, count)


def test_the_events_of_an_owners_jobs_count_after_the_jobs_have_gone(deploy, own_redis):
    here = deploy(own_redis("--maxmemory", "4mb"), owner_share=0.1)
    rules = {"constraints": [{"type": "palindrome", "cells": [[0, 0]] * 3000}]}
    for _ in range(12):
        jobs, error = fill(here, [VALID], rules=rules, owner="a")
        drain(here)
        for job in jobs:
            here.client.delete(job.id)
    assert (jobs, "this owner's share" in str(error)) == ([], True)
    assert here.redis.admin.memory_usage(here.keys.events, 0) < 0.1 * 4 * 2**20


def test_the_memory_guard_needs_no_info_inside_a_script(deploy, own_redis):
    here = deploy(own_redis("--maxmemory", "4mb"))
    assert "Redis is nearly full" in str(fill(here, generate(95))[1])
    assert 0.7 < here.redis.admin.info("memory")["used_memory"] / (4 * 2**20) < 0.85
    assert b"INFO" not in script_for("submit", "any", "").source
