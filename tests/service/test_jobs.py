"""The Python client, against a real worker."""

import asyncio
import logging
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from sudokuq import AsyncClient, Client, SudokuqError, WaitTimeoutError, read_boards, validate_many
from sudokuq.session import results
from tests.support import reference
from tests.support.boards import EXAMPLES, INVALID, SOLVED, VALID, as_lines, as_text, generate
from tests.support.deployment import dumped
from tests.support.processes import eventually

forks_on_purpose = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def code_of(call):
    with pytest.raises(SudokuqError) as error:
        call()
    return error.value.code


def test_examples(service):
    job = service.client.submit([board for board, _ in EXAMPLES])
    found = [dumped(verdict.collisions) for verdict in service.client.verdicts(job.id)]
    assert found == [collisions for _, collisions in EXAMPLES]


def test_a_job_and_its_json(service):
    job = service.client.submit([VALID, INVALID, "?", SOLVED], ids=["a", 7, None, "é\n"], ttl=100)
    done = service.client.wait(job.id)
    assert (job.total, job.finished_at) == (4, None)
    assert (done.expires_at - done.finished_at).total_seconds() == 100
    as_json = done.model_dump(mode="json")
    assert len(as_json.pop("created_at")) == len("2027-01-05T10:00:00.000Z")
    assert as_json.pop("finished_at")[-1] == as_json.pop("expires_at")[-1] == "Z"
    counts = {"total": 4, "checked": 4, "valid": 2, "invalid": 1, "malformed": 1, "solved": 1}
    assert as_json.pop("unchecked") == 0
    assert [as_json.pop(key) for key in ("key", "owner", "metadata", "traceparent")] == [None] * 4
    assert as_json.pop("rules") == {"size": 9, "box": [3, 3], "variants": [], "regions": None}
    assert as_json == {"id": job.id, "state": "done", **counts, "error": None, "notes": []}
    assert len({job, done, done}) == 2
    assert [verdict.id for verdict in service.client.verdicts(job.id)] == ["a", "7", None, "é\n"]
    assert [v.index for v in service.client.verdicts(job.id, only="unsolved")] == [0, 1, 2]
    for only, indexes in {"solved": [3], "valid,malformed": [0, 2, 3]}.items():
        assert [v.index for v in service.client.verdicts(job.id, only=only.split(","))] == indexes


@pytest.mark.slow
def test_many_chunks_from_a_file(service, tmp_path):
    boards = generate(45_000)
    (tmp_path / "boards.txt").write_bytes(as_text(boards))
    job = service.client.submit(read_boards(tmp_path / "boards.txt"))
    expected = [v | {"line": v["index"] + 1} for v in reference.verdicts(boards)]
    assert dumped(service.client.verdicts(job.id)) == expected


def test_givens_go_through_the_queue(service):
    boards, givens = [SOLVED, SOLVED, SOLVED], ["1" + "." * 80, "2" + "." * 80, "?"]
    job = service.client.submit(boards, givens=givens)
    verdicts = list(service.client.verdicts(job.id))
    assert verdicts == list(validate_many(boards, givens=givens))
    assert [verdict.status for verdict in verdicts] == ["valid", "invalid", "malformed"]


def test_a_later_worker_finishes_what_waited(deploy, caplog):
    idle = deploy()
    boards = generate(600)
    jobs = [idle.client.submit(boards[at : at + 2]) for at in range(0, 600, 2)]
    with caplog.at_level(logging.WARNING, "sudokuq"):
        assert code_of(lambda: idle.client.wait(jobs[0].id, timeout=4)) == "timeout"
    assert "sudokuq-worker" in caplog.text
    status = idle.client.status()
    assert (status.workers, status.waiting_boards) == (0, 600)
    assert status.oldest_wait_seconds >= 4
    idle.worker()
    found = [verdict.valid for job in jobs for verdict in idle.client.verdicts(job.id)]
    assert found == [verdict["valid"] for verdict in reference.verdicts(boards)]
    assert idle.client.status().waiting_boards == 0


def test_validate_has_one_timeout_for_the_submit_and_the_verdict(deploy, monkeypatch):
    client, follow, left = deploy().client, results.follow, []
    monkeypatch.setattr(results, "follow", lambda *given: left.append(given[2]) or follow(*given))
    monkeypatch.setattr("sudokuq.client.GRACE_SECONDS", 30)  # However slow the machine is.
    with pytest.raises(WaitTimeoutError) as error:
        client.validate(VALID, timeout=0.05)
    assert left[0] < 0.05
    assert next(client.list_jobs()).id in str(error.value)


def test_validate_keeps_its_timeout_while_redis_is_silent():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        with Client(url) as client, pytest.raises(WaitTimeoutError):
            client.validate(VALID, timeout=0.01)
        with pytest.raises(WaitTimeoutError):
            asyncio.run(AsyncClient(url).validate({"board": VALID}, timeout=0.01))


def test_the_celery_command_is_the_same_worker(deploy):
    deployment = deploy()
    deployment.worker(app="sudokuq_worker")
    assert deployment.client.wait(deployment.client.submit([INVALID]).id, timeout=30).invalid == 1


@pytest.mark.parametrize("unknown", ["nothing", "", "a b*", "x" * 5000, "\ud800", None])
def test_an_unknown_id_is_an_error(service, unknown):
    client = service.client
    calls = [client.job, client.wait, client.cancel, client.retry, client.delete]
    for call in [*calls, lambda job_id: list(client.verdicts(job_id))]:
        assert code_of(lambda call=call: call(unknown)) == "unknown_job"
    known = client.submit([VALID]).id
    assert [job and job.id for job in client.jobs([unknown, known])] == [None, known]


@pytest.mark.parametrize(
    "options",
    [
        {"boards": []},
        {"ids": ["a", "b"]},
        {"ids": []},
        {"ttl": 0},
        {"key": ""},
        {"rules": {"size": 7}},
    ],
)
def test_a_refused_submit_stores_nothing(deploy, options):
    deployment = deploy()
    assert code_of(lambda: deployment.client.submit(**{"boards": [VALID]} | options)) == "bad_input"
    assert deployment.job_keys() == []


@pytest.mark.parametrize("count", [1, 45_000])
def test_racing_submitters_with_one_key_get_one_job(deploy, count):
    deployment, boards = deploy(), generate(count)
    with ThreadPoolExecutor(4) as threads:
        jobs = list(threads.map(lambda _: deployment.client.submit(boards, key="k"), range(4)))
    jobs.append(deployment.client.submit(boards.tolist(), key="k"))
    assert len({job.id for job in jobs}) == 1
    assert deployment.client.status().waiting_boards == count

    other = boards.copy()
    other[-1, 0] = other[-1, 0] % 9 + 1
    assert code_of(lambda: deployment.client.submit(other, key="k")) == "key_conflict"
    diagonal = {"variants": ["diagonal"]}
    assert (
        code_of(lambda: deployment.client.submit(boards, rules=diagonal, key="k")) == "key_conflict"
    )
    deployment.client.delete(jobs[0].id)
    assert deployment.job_keys() == []
    assert deployment.client.submit(other, key="k").id != jobs[0].id


def test_a_keyed_job_that_vanishes_in_the_middle_of_a_submit_is_told(deploy):
    deployment, lines = deploy(max_backlog_mb=8), as_lines(generate(60_000))
    client = deployment.client
    first = client.submit(lines, key="k")

    def boards():
        yield from lines[:-1]
        client.delete(first.id)
        yield lines[-1]

    with pytest.raises(SudokuqError, match="submit it again"):
        client.submit(boards(), key="k")
    assert deployment.job_keys() == []
    assert client.submit(lines, key="k").total == len(lines)


def test_cancel(deploy):
    deployment = deploy()
    job = deployment.client.submit(generate(45_000))
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(deployment.client.wait, job.id, timeout=30)
        assert deployment.client.cancel(job.id).state == waiting.result().state == "cancelled"
    assert code_of(lambda: list(deployment.client.verdicts(job.id))) == "job_cancelled"
    assert deployment.client.retry(job.id).state == "cancelled"
    assert sum(map(deployment.redis.admin.strlen, deployment.job_keys())) < 1000


def test_waiters_are_notified_and_do_not_poll(deploy):
    deployment = deploy()
    deployment.client._session.recheck_seconds = 3600
    job = deployment.client.submit([VALID])
    deployment.worker(wait=False)
    assert deployment.client.wait(job.id).state == "done"


@forks_on_purpose
def test_a_client_works_on_both_sides_of_a_fork(service):
    def round_trips():
        jobs = (service.client.submit([INVALID] * count) for count in range(1, 20))
        return all(service.client.wait(job.id, timeout=30).invalid == job.total for job in jobs)

    assert round_trips()
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if round_trips() else 1)
        finally:
            os._exit(1)
    assert round_trips()
    assert os.waitpid(child, 0)[1] == 0


@forks_on_purpose
def test_an_async_client_works_after_a_fork_and_after_close(service):
    async def round_trip():
        job = await client.submit([INVALID])
        return (await client.wait(job.id, timeout=30)).invalid == 1

    def works():
        return asyncio.run(asyncio.wait_for(round_trip(), 20))

    with service.as_environment():
        client = AsyncClient()
    assert works()
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if works() else 1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    asyncio.run(client.close())
    assert works()
    asyncio.run(client.close())


def test_the_time_to_live_starts_when_the_job_ends(deploy):
    deployment = deploy()
    job = deployment.client.submit([VALID], ttl=0.05, key="k")
    eventually(lambda: deployment.client.status().oldest_wait_seconds > 0.2)
    assert deployment.client.job(job.id).state == "queued"
    deployment.worker()
    eventually(lambda: deployment.client.jobs([job.id]) == [None])
    assert (deployment.total("done"), deployment.job_keys()) == (1, [])
