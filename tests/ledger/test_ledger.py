from functools import partial

import pytest

from sudokuq import SudokuqError
from sudokuq.ledger import jobs, migrations, upkeep, uploads
from sudokuq.ledger.keys import CLAIM_SIZE, FORMAT
from sudokuq.ledger.scripts import script_for
from sudokuq.rules.constraint_types import TYPES
from sudokuq.rules.ruleset import VARIANTS
from tests.ledger.by_hand import (
    claim,
    drain,
    expire_leases,
    finish,
    jobs_of,
    move_clock,
    pop,
    run_out,
    sweep,
)
from tests.ledger.chunks import STATUSES, chunks_of
from tests.ledger.stored import snapshot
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
    return deployment.redis.admin.llen(deployment.hub_keys.wake_ups + lane)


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
    submit(here, 1)
    assert eventually(lambda: sweep(here) or pop(here, "small")) is True


def test_a_lost_wake_up_is_replaced_and_costs_no_attempt(here):
    (job_id,) = submit(here, 1)
    for _ in range(4):
        assert pop(here, "small")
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


def test_a_call_may_hold_a_repeat_and_more_than_there_is_room_for(deploy, server):
    here = deploy(server, max_backlog_mb=0.1)
    chunks = [chunks_of(f"job{number}", 1)[0] for number in range(120)]
    (first,) = uploads.submit(here.ledger, chunks[:1])
    outcomes = uploads.submit(here.ledger, chunks)
    stored = sum(not isinstance(outcome, SudokuqError) for outcome in outcomes)
    assert (outcomes[0], {o.code for o in outcomes[stored:]}) == (first, {"backlog_full"})
    assert here.client.status().waiting_boards == 3 * stored


def test_asking_for_room_finds_a_job_whose_reply_was_lost(deploy, server):
    here = deploy(server, max_backlog_mb=0.1)
    chunks = [chunks_of(f"job{number}", 1)[0] for number in range(120)]
    first = uploads.submit(here.ledger, chunks)[0]
    known, new = uploads.submit(here.ledger, [chunks[0], chunks[-1]], only_ask=True)
    assert (known, new.code) == (first, "backlog_full")


def test_cancelling_frees_the_boards_of_a_chunk_that_was_given_up(deploy, server):
    here = deploy(server, lease=600, max_attempts=1)
    store(here, "job", 3)
    claim(here)
    assert expire_leases(here) == [("given_up", "job:0")]
    here.client.cancel("job")
    assert [key for key in here.job_keys() if ":boards:" in key or ":chunks:" in key] == []


def test_a_commit_ends_a_claim_of_mixed_rules(here):
    for variants in ([], ["diagonal"], []):
        here.client.submit([VALID], rules={"variants": variants})
    finish(here, claim(here))
    assert not here.redis.admin.exists(here.keys.claims)


def sweep_after(here, seconds):
    """By a worker that has lived through that time. Gives what happened."""
    move_clock(here, seconds)
    heartbeat = upkeep.Heartbeat("w", 0, {0: 0}, shortest_gap_seconds=1)
    return [event for event, _ in upkeep.sweep(here.ledger, heartbeat).events]


def seconds_until(here, event):
    return next(tick / 2 for tick in range(1, 200) if event in sweep_after(here, 0.5))


def test_an_upload_outlives_outages_that_follow_each_other(here):
    uploads.submit(here.ledger, chunks_of("half", 2)[:1])
    assert [sweep_after(here, seconds) for seconds in (0, 5000, 5000, 5000)] == [[]] * 4


def test_workers_that_are_always_late_still_recover_a_claim(here):
    submit(here, 1)
    claim(here, lease=2)
    assert ["resent"] in [sweep_after(here, 5) for _ in range(3)]


@pytest.mark.parametrize("step", [-40, 40])
def test_a_dead_workers_boards_wait_no_longer_after_a_step_of_the_clock(here, step):
    submit(here, 1)
    sweep_after(here, 0)
    claim(here, lease=2)
    assert (sweep_after(here, 0), sweep_after(here, step)) == ([], [])
    assert 0.5 <= seconds_until(here, "resent") <= 3


def test_an_upload_outlives_a_stall_and_a_step_back_of_the_clock(deploy, server):
    here, (first, second, _) = deploy(server), chunks_of("live", 3)
    uploads.submit(here.ledger, [first])
    assert (sweep_after(here, 0), sweep_after(here, 2)) == ([], [])
    move_clock(here, -60)
    uploads.keep(here.ledger, "live")
    assert (sweep_after(here, 0), uploads.submit(here.ledger, [second])) == ([], ["ok"])
    assert 9 <= seconds_until(here, "abandoned") <= 12


def test_a_failed_job_stays_failed_and_expires_whole(here):
    job = here.client.submit([INVALID], key="k", ttl=100)
    for _ in range(2):
        held = claim(here)
        events = expire_leases(here)
    assert events == [("given_up", job.id), ("failed", job.id)]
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
        assert here.ledger.run(held.partition, "change", action=action, id="large")[0] == 1
        finish(here, held)
        assert claim(here).chunks == []
    (job,) = here.client.jobs(["large"])
    assert job is None if action == "delete" else (job.state, job.checked) == ("cancelled", 3)
    if finisher == "a sweeper":
        sweep(here)
    assert here.client.status().backlog_bytes == 0
    expire_leases(here)
    lasting = [key for key in here.job_keys() if here.redis.admin.pttl(key) == -1]
    boards = [key for key in here.job_keys() if key.startswith(here.keys.boards)]
    assert (lasting, boards, bool(here.job_keys())) == ([], [], action == "cancel")


def test_a_large_retry_ends_only_after_all_its_chunks(deploy, server):
    here = deploy(server, lease=600, max_attempts=1)
    store(here, "large", 100)
    served(here, 100)
    assert expire_leases(here)[-1] == ("failed", "large")
    assert here.ledger.run(here.ledger.partitions[0], "change", action="retry", id="large")[0] == 1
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
    (job_id,), held, client = submit(here, 1), claim(here), here.client
    for partition in here.ledger.partitions:
        here.redis.admin.set(partition.keys.version, FORMAT + 1)
    before = snapshot(here)
    calls = [partial(call, job_id) for call in (client.job, client.cancel, client.delete)]
    calls += [partial(step, here) for step in (claim, sweep)]
    calls += [partial(finish, here, held), partial(submit, here, 1), client.status]
    calls += [lambda: list(client.list_jobs()), lambda: migrations.migrate(here.ledger, print)]
    for call in calls:
        with pytest.raises(SudokuqError, match=f"a newer sudokuq, in format {FORMAT + 1}"):
            call()
    assert snapshot(here) == before


def test_a_new_kind_of_rule_needs_a_new_format():
    """Or workers of two releases would share a store, and the older could not check every job."""
    assert (FORMAT, len(VARIANTS), len(TYPES)) == (3, 6, 18)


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
    last = upkeep.sweep(here.ledger, upkeep.Heartbeat("other", 0, {}, 2**40)).now_ms[0]
    move_clock(here, 0 if others_swept else 60)
    run_out(here, "deadlines")
    heartbeat = upkeep.Heartbeat(
        "w", 0, {0: last - 60_000 * others_swept} if lived_through else {}, 30
    )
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


def test_a_script_leaves_out_what_its_operation_does_not_need():
    """A local name that hides a function would bring it in, with all that it uses."""
    commands = {name: script_for(name, "n", "").commands for name in ("submit", "claim", "status")}
    assert ["XADD" in found for found in commands.values()] == [False] * 3
    assert ["HSET" in found for found in commands.values()] == [True, True, False]
