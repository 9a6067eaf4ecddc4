import pytest

from sudokuq import SudokuqError
from sudokuq.ledger import jobs, upkeep, uploads
from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.records import FORMAT
from sudokuq.rules.ruleset import VARIANTS
from tests.ledger.by_hand import (
    claim,
    drain,
    expire_leases,
    finish,
    jobs_of,
    pop,
    run_out,
    submit_in_format_1,
    sweep,
)
from tests.ledger.chunks import STATUSES, chunks_of
from tests.support.boards import INVALID, VALID, generate
from tests.support.processes import eventually

# More chunks than one call settles.
LARGE = 300

pytestmark = pytest.mark.usefixtures("first_partition")


@pytest.fixture
def here(deploy, server):
    return deploy(server, lease=600, max_attempts=2)


def submit(deployment, count):
    return [deployment.client.submit([VALID]).id for _ in range(count)]


def store(deployment, job_id, chunks, **options):
    uploads.submit(deployment.ledger, chunks_of(job_id, chunks, **options))


def served(deployment, claims):
    return [job for _ in range(claims) for job in jobs_of(claim(deployment))]


def wake_ups(deployment, lane):
    return deployment.redis.admin.llen(deployment.hub_keys.queue + lane)


def named(deployment, job_id):
    """A cluster has no workers of 1.0, for whom a wake-up names a chunk."""
    return "any:0" if deployment.hub_keys.tag else f"{job_id}:0"


def test_small_jobs_are_claimed_together(here):
    ids = submit(here, 3)
    here.client.cancel(ids[1])
    assert jobs_of(claim(here)) == [ids[0], ids[2]]
    assert [job.state for job in here.client.jobs(ids)] == ["running", "cancelled", "running"]


def test_a_chunk_that_was_tried_goes_alone_and_first(here):
    tried = submit(here, 2)
    claim(here)
    fresh = submit(here, 2)
    assert [event for event, _ in expire_leases(here)] == ["resent", "resent"]
    claims = [jobs_of(claim(here)) for _ in range(3)]
    assert (sorted(claims[:2]), claims[2]) == (sorted([job] for job in tried), fresh)


def test_bulk_jobs_take_turns_and_a_newcomer_waits_one_round(here):
    store(here, "z", 6)
    store(here, "a", 6)
    assert served(here, 3) == ["z", "a", "z"]
    store(here, "new", 2)
    assert served(here, 7) == ["a", "z", "new", "a", "z", "new", "a"]


def test_a_flood_of_new_jobs_does_not_starve_a_large_one(here):
    store(here, "large", 5)
    order = []
    for at in range(12):
        store(here, f"medium{at}", 2)
        submit(here, 1)
        order += served(here, 6)
    assert order[:30].count("large") == 5


def test_the_formats_are_served_in_turn(here):
    submit_in_format_1(here, chunks_of("old", 3))
    store(here, "new", 3)
    assert served(here, 6) == ["new", "old"] * 3


def test_the_queues_hold_a_wake_up_for_each_claim_to_come(here):
    uploads.submit(here.ledger, [chunks_of(f"s{at}", 1)[0] for at in range(CLAIM_SIZE + 1)])
    store(here, "bulk", 5)
    assert (wake_ups(here, "small"), wake_ups(here, "bulk")) == (2, 5)
    served(here, 2)
    assert (wake_ups(here, "small"), wake_ups(here, "bulk")) == (1, 4)
    here.client.cancel("bulk")
    assert wake_ups(here, "bulk") == 0


@pytest.mark.one_server
def test_a_worker_claims_again_while_work_waits_unless_a_plain_task_does(here):
    store(here, "bulk", 4)
    assert (claim(here, may_return=True).again, claim(here).again) == ("now", "no")
    here.redis.admin.lpush(here.keys.tasks, "a call")
    assert claim(here, may_return=True).again == "no"
    here.redis.admin.delete(here.keys.tasks)
    assert claim(here, may_return=True).again == "no"


def test_a_worker_that_is_asked_back_and_stays_away_is_replaced_by_a_wake_up(here):
    submit(here, 2)
    assert claim(here, may_return=True).again == "soon"
    (job_id,) = submit(here, 1)
    assert eventually(lambda: sweep(here) or pop(here, "small")) == named(here, job_id)


def test_a_lost_wake_up_is_replaced_and_costs_no_attempt(here):
    (job_id,) = submit(here, 1)
    for _ in range(4):
        assert pop(here, "small") == named(here, job_id)
        assert expire_leases(here) == []
    drain(here)
    assert here.client.job(job_id).state == "done"


def test_one_refusal_in_a_call_touches_no_other_job(here):
    same, other = ({"key": "k", "digest": digest} for digest in ("same", "other"))
    wanted = [("a", same), ("b", other), ("c", same), ("d", {})]
    chunks = [chunks_of(name, 1, **options)[0] for name, options in wanted]
    a, b, c, d, half = uploads.submit(here.ledger, [*chunks, chunks_of("e", 2)[1]])
    assert (a.id, b.code, c.id, d.id, half.code) == ("a", "key_conflict", "a", "d", "unavailable")
    unknown, known = jobs.read(here.ledger, [("b", range(1)), ("d", range(1))])
    assert (unknown.code, known) == ("unknown_job", (d, {}, 0))


def test_a_call_may_hold_a_chunk_twice_and_more_than_there_is_room_for(deploy, server):
    here = deploy(server, max_backlog_mb=0.1)
    twice, many = chunks_of("twice", 1) * 2, chunks_of("many", 120)
    outcomes = uploads.submit(here.ledger, twice + many)
    stored = outcomes.count("stored")
    assert outcomes[0] == outcomes[1]
    assert outcomes[2:] == ["stored"] * stored + ["no_room"] * (120 - stored)
    assert here.client.status().waiting_boards == 3 + 3 * stored


def test_a_commit_ends_a_claim_of_mixed_rules(here):
    for variants in ([], ["diagonal"], []):
        here.client.submit([VALID], rules={"variants": variants})
    finish(here, claim(here))
    assert not here.redis.admin.exists(here.keys.claims)


def test_an_upload_outlives_outages_that_follow_each_other(here):
    uploads.submit(here.ledger, chunks_of("half", 2)[:1])
    admin, heartbeat = here.redis.admin, upkeep.Heartbeat("w", 0, {0: 0}, 30)
    now = upkeep.sweep(here.ledger, heartbeat).now_ms[0]
    first = {"run_began": now - 200_000, "gap_ended": now - 100_000, "swept": now - 99_000}
    admin.hset(here.keys.totals, mapping=first)
    admin.zadd(here.keys.uploads, {"half": now - 150_000})
    assert upkeep.sweep(here.ledger, heartbeat).events == []


def test_a_failed_job_stays_failed_and_expires_whole(here):
    job = here.client.submit([INVALID], key="k", ttl=100)
    for _ in range(2):
        held = claim(here)
        events = expire_leases(here)
    assert events == [("given_up", f"{job.id}:0"), ("failed", job.id)]
    finish(here, held)
    assert (here.client.job(job.id).state, here.client.job(job.id).checked) == ("failed", 0)
    assert all(0 < here.redis.admin.pttl(key) <= 100_000 for key in here.job_keys())
    here.client.retry(job.id)
    assert {here.redis.admin.pttl(key) for key in here.job_keys()} == {-1}
    drain(here)
    assert here.client.job(job.id).invalid == 1


@pytest.mark.parametrize("action", ["cancel", "delete"])
@pytest.mark.parametrize("finisher", ["the caller", "a sweeper"])
def test_a_large_job_stops_at_once_and_is_cleared_in_steps(here, action, finisher):
    store(here, "large", LARGE)
    finish(here, claim(here))
    held = claim(here)
    if finisher == "the caller":
        jobs.change(here.ledger, action, "large")
    else:
        assert here.ledger.run(held.partition, action, id="large")[1] == 1
        finish(here, held)
        assert claim(here).chunks == []
    (job,) = here.client.jobs(["large"])
    assert job is None if action == "delete" else (job.state, job.checked) == ("cancelled", 3)
    if finisher == "a sweeper":
        sweep(here)
    assert here.client.status().backlog_bytes == 0
    expire_leases(here)
    lasting = [key for key in here.job_keys() if here.redis.admin.pttl(key) == -1]
    assert (lasting, len(here.job_keys())) == ([], 0 if action == "delete" else 1)


def test_a_large_retry_ends_only_after_all_its_chunks(deploy, server):
    here = deploy(server, lease=600, max_attempts=1)
    store(here, "large", 100)
    served(here, 100)
    assert expire_leases(here)[-1] == ("failed", "large")
    assert here.ledger.run(here.ledger.partitions[0], "retry", id="large")[1] == 1
    here.ledger.hub.tell()
    drain(here)
    assert here.client.job("large").state == "running"
    sweep(here)
    drain(here)
    assert [verdict.status for verdict in here.client.verdicts("large")] == STATUSES * 100


def test_a_large_job_goes_before_its_chunks_and_they_one_after_another(here):
    store(here, "large", LARGE)
    drain(here)
    sweep(here)
    keys = [here.keys.job + "large", *(f"{here.keys.verdicts}large:{n}" for n in (100, LARGE - 1))]
    job, middle, last = map(here.redis.admin.pttl, keys)
    assert 0 < job < middle - 500 < last - 1000


@pytest.mark.parametrize("kind", ["verdicts", "labels"])
def test_a_done_job_with_an_evicted_chunk_is_unknown(here, kind):
    store(here, "job", 3)
    drain(here)
    here.redis.admin.delete(f"{getattr(here.keys, kind)}job:1")
    with pytest.raises(SudokuqError, match="there is no job"):
        list(here.client.verdicts("job"))


def test_a_newer_format_is_named_and_left_alone(here):
    held_id, held = submit(here, 1)[0], claim(here)
    waiting_id, ours = submit(here, 2)
    admin, keys = here.redis.admin, [here.keys.job + held_id, here.keys.job + waiting_id]
    for key in keys:
        admin.hset(key, "format", FORMAT + 1)
    before = list(map(admin.hgetall, keys))
    for call in (here.client.job, here.client.cancel, here.client.retry, here.client.delete):
        with pytest.raises(SudokuqError, match="newer sudokuq"):
            call(waiting_id)
    assert expire_leases(here) == []
    finish(here, held._replace(id="another"))
    taken = claim(here)
    assert (jobs_of(taken), taken.set_aside) == ([ours], [(waiting_id, f"format {FORMAT + 1}")])
    assert list(map(admin.hgetall, keys)) == before


@pytest.mark.parametrize("version", [1, 2])
def test_an_unknown_variant_waits_aside_for_a_worker_that_knows_it(here, monkeypatch, version):
    chunks = chunks_of("newer", 1, rules="9 3x3 windoku")
    submit_in_format_1(here, chunks) if version == 1 else uploads.submit(here.ledger, chunks)
    with monkeypatch.context() as older:
        older.setattr("sudokuq.rules.options.VARIANTS", VARIANTS.keys() - {"windoku"})
        assert claim(here).set_aside == [("newer", "the rule windoku")]
        assert (claim(here).set_aside, expire_leases(here), pop(here, "small")) == ([], [], None)
        status = here.client.status()
        assert (status.waiting_boards, "need a newer worker" in status.warnings[-1]) == (3, True)
    sweep(here)
    drain(here)
    assert here.client.job("newer").state == "done"


def test_a_type_that_only_a_late_board_has_is_left_to_a_worker_that_knows_it(
    deploy, server, monkeypatch
):
    here = deploy(server, max_backlog_mb=0.1, lease=600)
    late = {"board": VALID, "rules": {"constraints": [{"type": "renban", "cells": [[0, 0]]}]}}
    job = here.client.submit([*[VALID] * 400, late])
    with monkeypatch.context() as older:
        older.setattr("sudokuq.rules.options.TYPES", {"cage": None})
        assert set(claim(here).set_aside) == {(job.id, "the rule renban")}
    for _chunk in range(2):
        sweep(here)
        drain(here)
    assert here.client.job(job.id).valid == 401


@pytest.mark.parametrize("state", ["waiting", "claimed"])
def test_an_evicted_job_does_not_block_the_backlog(here, state):
    (job_id,) = submit(here, 1)
    if state == "claimed":
        claim(here)
    here.redis.admin.delete(here.keys.job + job_id)
    drain(here)
    expire_leases(here)
    assert (here.client.status().backlog_bytes, here.job_keys()) == (0, [])


@pytest.mark.parametrize(
    ("others_swept", "lived_through", "event"),
    [(False, True, "resent"), (True, True, "given_up"), (False, False, "given_up")],
)
def test_only_an_outage_refunds_an_attempt(deploy, server, others_swept, lived_through, event):
    here = deploy(server, lease=600, max_attempts=1)
    submit(here, 1)
    claim(here)
    long_ago = upkeep.sweep(here.ledger, upkeep.Heartbeat("other", 0, {}, 2**40)).now_ms[0] - 60_000
    if not others_swept:
        here.redis.admin.hset(here.keys.totals, "swept", long_ago)
    run_out(here, "deadlines")
    heartbeat = upkeep.Heartbeat("w", 0, {0: long_ago} if lived_through else {}, 30)
    assert upkeep.sweep(here.ledger, heartbeat).events[0][0] == event


def test_a_retry_during_a_read_does_not_hide_its_gap(deploy, server):
    here = deploy(server, lease=600, max_attempts=1, max_backlog_mb=0.5)
    job = here.client.submit(generate(6500))
    claim(here)
    drain(here)
    expire_leases(here)
    verdicts = here.client.verdicts(job.id)
    assert next(verdicts).index > 0
    here.client.retry(job.id)
    drain(here)
    with pytest.raises(SudokuqError, match="have no verdict"):
        list(verdicts)
