import pytest

from sudokuq import SudokuqError
from tests.ledger.by_hand import drain, expire_leases, finish, pop, sweep
from tests.support.boards import INVALID, VALID, generate


@pytest.fixture
def here(deploy, server):
    return deploy(server, lease=600, max_attempts=2)


def submit(deployment, count):
    return [deployment.client.submit([VALID]).id for _ in range(count)]


def test_small_jobs_ride_along(here):
    ids = submit(here, 3)
    here.client.cancel(ids[1])
    claimed = here.ledger.claim(*pop(here, "small"))
    assert [chunk.chunk for chunk in claimed] == [f"{ids[0]}:0", f"{ids[2]}:0"]
    assert pop(here, "small") is None
    assert [job.state for job in here.client.jobs(ids)] == ["running", "cancelled", "running"]


def test_a_chunk_that_was_tried_goes_alone_and_first(here):
    tried = submit(here, 2)
    here.ledger.claim(*pop(here, "small"))
    fresh = submit(here, 2)
    assert [event for event, _ in expire_leases(here)] == ["resent", "resent"]
    claims = [[c.chunk[:-2] for c in here.ledger.claim(*pop(here, "small"))] for _ in range(3)]
    assert (sorted(claims[:2]), claims[2]) == (sorted([job] for job in tried), fresh)


def test_a_doubled_message_claims_nothing(here):
    submit(here, 1)
    message = pop(here, "small")
    assert len(here.ledger.claim(*message)) == 1
    assert here.ledger.claim(*message) == []


def test_only_messages_that_left_the_queue_are_sent_again(here):
    lost, _ = submit(here, 2)
    pop(here, "small")
    for _ in range(4):  # More often than the attempts: a lost message costs none.
        assert sweep(here) == []
        assert expire_leases(here) == [("resent", f"{lost}:0")]
        assert pop(here, "small") == [lost, 0]


def test_a_failed_job_stays_failed_and_expires_whole(here):
    job = here.client.submit([INVALID], key="k", ttl=100)
    for _ in range(2):
        claimed = here.ledger.claim(*pop(here, "small"))
        events = expire_leases(here)
    assert events == [("given_up", f"{job.id}:0"), ("failed", job.id)]
    finish(here, claimed)
    assert (here.client.job(job.id).state, here.client.job(job.id).checked) == ("failed", 0)
    assert all(0 < here.redis.admin.pttl(key) <= 100_000 for key in here.job_keys())
    here.client.retry(job.id)
    assert {here.redis.admin.pttl(key) for key in here.job_keys()} == {-1}
    drain(here)
    assert here.client.job(job.id).invalid == 1


def test_a_newer_format_is_named_and_left_alone(here):
    (job_id,) = submit(here, 1)
    key, admin = here.keys.job + job_id, here.redis.admin
    claimed = here.ledger.claim(*pop(here, "small"))
    admin.hset(key, "format", 2)
    before = admin.hgetall(key)
    client = here.client
    for call in (
        client.job,
        client.cancel,
        client.retry,
        client.delete,
        lambda j: here.ledger.claim(j, 0),
    ):
        with pytest.raises(SudokuqError, match="newer sudokuq"):
            call(job_id)
    finish(here, claimed)
    assert expire_leases(here) == []
    assert admin.hgetall(key) == before


def test_an_evicted_job_does_not_block_the_backlog(here):
    (job_id,) = submit(here, 1)
    here.redis.admin.delete(here.keys.job + job_id)
    drain(here)
    sweep(here)
    expire_leases(here)
    assert (here.client.status().backlog_bytes, here.job_keys()) == (0, [])


def test_a_retry_during_a_read_does_not_hide_its_gap(deploy, server):
    here = deploy(server, lease=600, max_attempts=1, max_backlog_mb=0.5)
    job = here.client.submit(generate(6500))
    here.ledger.claim(*pop(here, "bulk"))
    drain(here)
    expire_leases(here)
    verdicts = here.client.verdicts(job.id)
    assert next(verdicts).index > 0
    here.client.retry(job.id)
    drain(here)
    with pytest.raises(SudokuqError, match="have no verdict"):
        list(verdicts)
