"""One suite for the clients, on a real Redis with a real worker and on `memory://`."""

import asyncio
import gc
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from fakeredis import FakeServer

from sudokuq import AsyncClient, Client, SudokuqError, read_boards, validate, validate_many
from tests.support.boards import INVALID, SOLVED, VALID, generate
from tests.support.deployment import dumped
from tests.support.feed import FEED, JOB_RULES, SMALL, fpuzzle, link
from tests.support.processes import eventually

METADATA = {"player": 2**70, "time": 1.5, "whole": 2.0, "name": "007", "é\n": [None, True, {}]}


@pytest.fixture(params=["redis", "memory"])
def url(request, monkeypatch):
    if request.param == "memory":
        return f"memory://{secrets.token_hex(4)}"
    settings = request.getfixturevalue("service").settings
    monkeypatch.setenv("SUDOKUQ_NAMESPACE", settings.namespace)
    return settings.redis_url


@pytest.fixture
def client(url):
    with Client(url) as client:
        yield client


@pytest.fixture
def owner():
    """The real service is shared with other tests."""
    return f"team {secrets.token_hex(4)}"


def code_of(call):
    with pytest.raises(SudokuqError) as error:
        call()
    return error.value.code


def ids(jobs):
    return [job.id for job in jobs]


def test_verdicts_are_those_of_checking_in_process(client):
    for boards, rules in [(FEED, JOB_RULES), ([INVALID], None), (generate(25_000), None)]:
        job = client.submit(boards, rules=rules)
        expected = dumped(v for v in validate_many(boards, rules=rules) if v.status == "invalid")
        assert dumped(client.verdicts(job.id, only="invalid")) == expected
        assert client.wait(job.id).invalid == len(expected)


def test_validate_gives_the_verdict_of_checking_in_process(url, client):
    puzzle, worded = "12..34" + "." * 10, link(json.dumps(fpuzzle(ruleset="Knights differ.")))
    cases = [
        *((board, {"rules": JOB_RULES}) for board in FEED[:4]),
        ([SMALL, SMALL], {}),
        (SMALL[::-1], {"givens": puzzle}),
        (SMALL, {"givens": worded}),
        (worded, {"ignore": "ruleset"}),
        (f"So: <answer>{SMALL}</answer>", {"extract": True, "givens_field": "none"}),
        ({"choices": [{"message": {"content": SMALL}}] * 2}, {"extract": True}),
        ({"puzzle": puzzle, "response": SMALL, "metadata": "no object"}, {"extract": True}),
    ]

    async def awaited():
        async with AsyncClient(url) as other:
            return await asyncio.gather(*(other.validate(b, **options) for b, options in cases))

    expected = [validate(board, **options) for board, options in cases]
    assert {v.status for v in expected} == {"valid", "invalid", "malformed", "unchecked"}
    assert [client.validate(board, **options) for board, options in cases] == expected
    assert asyncio.run(awaited()) == expected


def test_jobs_are_found_by_their_metadata(url, client, owner):
    first = client.submit([VALID], metadata={"team": owner, "player": 7})
    client.validate({"board": VALID, "metadata": {"team": owner, "player": 8}})

    async def awaited():
        async with AsyncClient(url) as other:
            return [job async for job in other.list_jobs(metadata={"team": owner})]

    assert [job.metadata["player"] for job in asyncio.run(awaited())] == [8, 7]
    assert ids(client.list_jobs(metadata={"player": 7, "team": owner})) == [first.id]


def test_a_job_serves_as_its_id_and_keeps_its_trace_and_time_to_live(url, client):
    options = {"ttl": timedelta(hours=2), "traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}

    async def use(client, outcome):
        job = await outcome(client.submit([VALID], **options))
        done = await outcome(client.wait(job))
        assert done.expires_at - done.finished_at == options["ttl"]
        assert job.traceparent == done.traceparent == options["traceparent"]
        for call in (client.job, client.cancel, client.retry):
            assert await outcome(call(job)) == done
        assert await outcome(client.jobs([job, job.id])) == [done, done]
        found = client.verdicts(job)
        assert await outcome(anext(found) if client is other else next(found))
        await outcome(client.delete(job))
        assert await outcome(client.jobs([job])) == [None]
        await outcome(client.close())

    asyncio.run(use(other := AsyncClient(url), lambda awaitable: awaitable))
    asyncio.run(use(client, lambda result: asyncio.sleep(0, result)))


def test_metadata_key_and_owner_come_back_unchanged(client, owner):
    accepted = client.submit([VALID], metadata=METADATA, key="k\n*", owner=owner)
    done = client.wait(accepted.id)
    (event,) = client.events(owner=owner, timeout=0)
    for job in (accepted, done, client.job(done.id), *client.list_jobs(owner=owner), event.data):
        assert (repr(job.metadata), job.key, job.owner) == (repr(METADATA), "k\n*", owner)
    plain = client.wait(client.submit([VALID]).id)
    assert (plain.metadata, plain.key, plain.owner) == (None, None, None)
    assert client.job(client.submit([VALID], metadata={}).id).metadata == {}


def test_each_owner_has_its_own_keys_and_metadata_counts(client, owner):
    key, boards = owner, {owner: [VALID], f"{owner}2": [SOLVED], None: generate(25_000)}
    jobs = {
        name: client.submit(b, key=key, owner=name, metadata={"a": 1, "b": 2})
        for name, b in boards.items()
    }
    for name, job in jobs.items():
        again = client.submit(boards[name], key=key, owner=name, metadata={"b": 2, "a": 1})
        assert again.id == job.id
        assert (
            code_of(lambda name=name: client.submit(boards[name], key=key, owner=name))
            == "key_conflict"
        )
    assert ids(client.list_jobs(key=key)) == ids(jobs.values())[::-1]
    assert ids(client.list_jobs(key=key, owner=owner)) == [jobs[owner].id]


def test_listing_is_newest_first_and_stable_while_jobs_come_and_go(client, owner):
    jobs = [client.submit([VALID], owner=owner) for _ in range(130)]
    listing = client.list_jobs(owner=owner)
    first = next(listing)
    client.submit([VALID], owner=owner)
    for job in (jobs[0], *jobs[30:60]):
        client.delete(job.id)
    assert ids([first, *listing]) == ids(jobs[1:])[::-1]


def test_listing_by_state_and_time(client, owner):
    early = client.wait(client.submit([VALID], owner=owner).id)
    eventually(lambda: datetime.now(UTC) > early.created_at + timedelta(milliseconds=2))
    late = client.wait(client.submit([VALID], owner=owner).id)
    for wanted, expected in [
        ({"since": late.created_at}, [late]),
        ({"until": late.created_at.isoformat()}, [early]),
        ({"since": "1h", "state": "done"}, [late, early]),
        ({"since": early.created_at.replace(tzinfo=None).isoformat()}, [late, early]),
        ({"until": timedelta(hours=1)}, []),
        ({"since": "9999-01-01"}, []),
        ({"state": "failed"}, []),
        ({"state": "queued"}, []),
    ]:
        assert list(client.list_jobs(owner=owner, **wanted)) == expected


def test_events_follow_and_outlive_their_jobs(client, owner, tmp_path):
    (path := tmp_path / "boards").write_text(f"Monday\n{VALID}")
    first = client.wait(
        client.submit(read_boards(path), owner=owner, metadata={"a": 1}, key=owner).id
    )
    following = client.events(owner=owner, timeout=30)
    event = next(following)
    assert (event.type, event.data, event.timestamp) == ("job.done", first, first.finished_at)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(next, following)
        client.submit([VALID], owner=f"{owner}2")
        second = client.submit([INVALID], owner=owner)
        assert waiting.result().data.id == second.id
    client.delete(first.id)
    again, later = client.events(owner=owner, timeout=0)
    assert again.id == event.id
    assert again.data == first.model_copy(update={"metadata": None, "key": None})
    for cursor in (event.cursor, again.cursor):
        assert ids(client.events(after=cursor, owner=owner, timeout=0.01)) == [later.id]


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda c, o: c.submit([VALID], owner=o, metadata=[1]), "bad_input"),
        (lambda c, o: c.submit([VALID], owner=o, metadata={"a": object()}), "bad_input"),
        (lambda c, o: c.submit([VALID], owner=o, metadata={"a": "é" * 8190}), "too_large"),
        (lambda c, o: c.submit([VALID], owner=f"{o}\n"), "bad_input"),
        (lambda c, o: c.submit([VALID], owner=o, traceparent="00-1-2-01"), "bad_input"),
        (lambda c, o: c.jobs(c.submit([VALID])), "bad_input"),
        (lambda c, o: c.list_jobs(metadata=[1]), "bad_input"),
        (lambda c, o: c.list_jobs(since="yesterday"), "bad_input"),
        (lambda c, o: c.list_jobs(until=12), "bad_input"),
        (lambda c, o: c.list_jobs(state="lost"), "bad_input"),
        (lambda c, o: next(c.events(after="garbled")), "bad_input"),
        (lambda c, o: c.job("unknown"), "unknown_job"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(client, owner, call, code):
    assert code_of(lambda: call(client, owner)) == code
    assert list(client.list_jobs(owner=owner)) == []


def test_the_async_client_has_the_same_and_shares_the_service(url, client, owner):
    async def use():
        async with AsyncClient(url) as other:
            calls = (other.submit([VALID], owner=owner, metadata={"n": n}) for n in range(20))
            done = [await other.wait(job.id) for job in await asyncio.gather(*calls)]
            listed = [job async for job in other.list_jobs(owner=owner)]
            return done, listed, [e.data async for e in other.events(owner=owner, timeout=0)]

    done, listed, ended = asyncio.run(use())
    assert listed == done[::-1] == list(client.list_jobs(owner=owner))
    assert sorted(ended, key=lambda job: job.metadata["n"]) == done
    assert client.status().workers >= 1


def test_each_memory_url_is_a_service_of_its_own_and_keeps_only_its_jobs():
    async def closed_but_kept(url):
        async with AsyncClient(url) as client:
            await client.validate({"board": INVALID, "id": "long" * 100})  # Rendered in a thread.
            return client

    def servers():
        gc.collect()  # Connections become garbage only once their threads have ended.
        return {found for found in gc.get_objects() if type(found) is FakeServer}

    # Other tests' clients may still await the collector.
    threads, earlier = set(threading.enumerate()), servers()
    with Client("memory://one") as one:
        job = one.wait(one.submit([VALID], key="k"))
        dropped = Client("memory://two")
        assert (dropped.jobs([job]), one.status().warnings) == ([None], [])
        assert dropped.wait(dropped.submit([INVALID], key="k")).invalid == 1
    kept = asyncio.run(closed_but_kept("memory://three"))
    assert servers() - earlier
    del dropped
    eventually(lambda: servers() <= earlier and set(threading.enumerate()) <= threads)
    with one:
        assert one.submit([VALID], key="k") == job
    assert asyncio.run(kept.status()).workers == 1
