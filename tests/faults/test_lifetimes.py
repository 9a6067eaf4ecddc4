"""Clients and iterators that are dropped, collected as garbage, or inherited by a child."""

import asyncio
import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from unittest import mock

import psutil
import pytest

from sudokuq import AsyncClient, Client, SudokuqError
from sudokuq.session.batcher import Request
from tests.ledger.by_hand import claim, drain, finish
from tests.support.boards import INVALID, VALID, generate
from tests.support.processes import eventually

pytestmark = pytest.mark.one_server


def half_checked(deployment):
    """An iterator that has had to wait for its first chunk, and whose job has more."""
    job = deployment.client.submit(generate(6500))
    verdicts = deployment.client.verdicts(job.id, timeout=60)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(next, verdicts)
        eventually(lambda: subscribers(deployment, job))
        finish(deployment, claim(deployment))
        assert first.result(30).index == 0
    return job, verdicts


def subscribers(deployment, job):
    channel = deployment.keys.changes + job.id
    return deployment.redis.admin.pubsub_numsub(channel)[0][1]


def test_an_unfinished_iterator_may_be_collected_in_a_thread_that_holds_any_lock(deploy):
    deployment = deploy(max_backlog_mb=0.5, lease=600)
    session, cycle = deployment.client._session, [half_checked(deployment)]
    cycle.append(cycle)

    def collect():
        with session.watcher._lock, session.reads._lock, session.singles._lock:
            gc.collect()

    gc.disable()
    try:
        del cycle
        (collector := threading.Thread(target=collect, daemon=True)).start()
        collector.join(30)
    finally:
        gc.enable()
    assert not collector.is_alive()
    job = deployment.client.submit([VALID])
    drain(deployment)
    assert deployment.client.wait(job.id, timeout=30).valid == 1


@pytest.mark.slow
def test_callers_that_raise_inside_the_loop_and_keep_the_exception_go_on(service):
    client = service.client

    def request():
        try:
            for verdict in client.verdicts(client.submit([INVALID] * 110).id, timeout=30):
                raise ValueError(verdict)
        except ValueError as error:
            kept = error  # Its traceback holds this frame, and so the iterator.
        return kept.args[0].status

    with ThreadPoolExecutor(4) as threads:
        assert {*threads.map(lambda _: request(), range(1000), timeout=120)} == {"invalid"}


async def awaited_round_trip():
    client = AsyncClient()
    return await client.wait((await client.submit([VALID])).id, timeout=30)


def round_trip():
    client = Client()
    return client.wait(client.submit([VALID]).id, timeout=30)


@pytest.mark.parametrize("request_", [round_trip, lambda: asyncio.run(awaited_round_trip())])
@pytest.mark.sample(2, rest="slow")
def test_a_client_that_is_dropped_leaves_no_thread_and_no_connection(service, request_):
    process, threads = psutil.Process(), set(threading.enumerate())
    gc.collect()
    before, most = process.num_fds(), 0
    gc.disable()  # A server may not collect for a long time.
    try:
        with service.as_environment():
            for _ in range(100):
                assert request_().valid == 1
                most = max(most, process.num_fds())
        eventually(lambda: process.num_fds() <= before and set(threading.enumerate()) <= threads)
    finally:
        gc.enable()
    assert most - before < 100


def test_chunks_that_were_sent_or_read_do_not_wait_for_the_garbage_collector(service):
    def requests():
        return {id(found) for found in gc.get_objects() if Request in type(found).__mro__}

    gc.disable()
    try:
        client, before = service.client, requests()
        job = client.submit(generate(60_000))
        assert len(list(client.verdicts(job.id, only="invalid", timeout=30))) > 100
        eventually(lambda: requests() <= before, 10)
    finally:
        gc.enable()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_child_that_finalises_what_it_inherited_leaves_its_parent_subscribed(deploy):
    deployment = deploy(max_backlog_mb=0.5, lease=600)
    client, (job, verdicts) = deployment.client, half_checked(deployment)
    client._session.recheck_seconds = 3600
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.wait, job.id, timeout=60)
        eventually(lambda: client._session.reads.postponed)
        if (child := os.fork()) == 0:
            try:
                verdicts.close()
                client.close()
                gc.collect()
                os._exit(0 if client.job(job.id).state == "running" else 1)
            finally:
                os._exit(1)
        assert (os.waitpid(child, 0)[1], subscribers(deployment, job)) == (0, 1)
        drain(deployment)
        assert waiting.result(30).state == "done"
    assert len(list(verdicts)) == 6499


def test_closing_a_client_ends_its_waits_and_leaves_it_usable(deploy):
    client = deploy().client
    job = client.submit([VALID])
    with ThreadPoolExecutor() as threads:
        waits = [threads.submit(client.wait, job.id), threads.submit(list, client.events())]
        eventually(lambda: client._session.reads.postponed and client._session.singles.postponed)
        client.close()
        for wait in waits:
            with pytest.raises(SudokuqError, match="closed in the middle"):
                wait.result(30)
    assert client.job(job.id) == job


def test_a_subscription_ends_soon_after_its_last_waiter_has_left(deploy):
    deployment = deploy()
    job = deployment.client.submit([VALID])

    async def give_up():
        with deployment.as_environment():
            client = AsyncClient()
        waiting = asyncio.create_task(client.wait(job.id))
        await asyncio.to_thread(eventually, lambda: subscribers(deployment, job))
        waiting.cancel()
        await asyncio.to_thread(eventually, lambda: not subscribers(deployment, job))
        assert not client._session.reads.postponed

    asyncio.run(give_up())


def test_threads_that_use_a_closed_client_at_once_share_one_new_session(deploy):
    client, together = deploy().client, threading.Barrier(8)

    def session(_):
        together.wait()
        return client._session

    with ThreadPoolExecutor(8) as threads:
        for _ in range(50):
            client.close()
            assert len({*threads.map(session, range(8))}) == 1


def test_closing_an_async_client_stops_an_upload_without_end(deploy):
    deployment = deploy()

    async def run():
        with deployment.as_environment():
            client = AsyncClient()
        upload = asyncio.create_task(client.submit(repeat(VALID)))
        await asyncio.to_thread(eventually, deployment.job_keys)
        await client.close()
        return await asyncio.gather(upload, return_exceptions=True)

    assert [error.code for error in asyncio.run(run())] == ["unavailable"]
    assert deployment.job_keys() == []


@pytest.mark.parametrize("buffer", [[VALID], [{"board": VALID}], [[*VALID]], generate(1, broken=0)])
def test_a_submit_takes_its_boards_as_they_were_when_it_began(service, buffer):
    ones = "1" * 81 if isinstance(buffer, list) else 1

    async def run(boards):
        with service.as_environment():
            client = AsyncClient()
        submit = asyncio.create_task(client.submit(boards))
        await asyncio.sleep(0)
        boards[0] = ones
        return (await client.wait((await submit).id)).valid

    assert [asyncio.run(run(buffer.copy())) for _ in range(5)] == [1] * 5


def test_without_a_thread_a_request_fails_and_does_not_hang(deploy, monkeypatch):
    deployment = deploy()
    job = deployment.client.submit([VALID])
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", mock.Mock(side_effect=RuntimeError("none left")))
        with pytest.raises(SudokuqError, match="no thread to call Redis from: none left"):
            deployment.client.wait(job.id)
    drain(deployment)
    assert deployment.client.wait(job.id).valid == 1
