"""The gateway's processes, and the server under its routes."""

import signal
import socket

import pytest

from tests.doors.crowd import open_request
from tests.support.boards import INVALID, VALID
from tests.support.deployment import all_gone
from tests.support.processes import eventually


def serving(http):
    return [
        child for child in http.process.children() if "--multiprocessing-fork" in child.cmdline()
    ]


@pytest.mark.parametrize(
    ("ending", "status"),
    [(signal.SIGTERM, 0), (signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGHUP, 129)],
)
@pytest.mark.sample(4, rest="slow")
def test_several_processes_serve_are_replaced_and_end_with_their_parent(deploy, ending, status):
    http = deploy().gateway("--workers", 2)
    first, second = eventually(lambda: len(found := serving(http)) == 2 and found)
    for frozen in (first, second):  # Each answers by itself.
        frozen.suspend()
        answer = http.post("/v1/jobs", json={"boards": [VALID]}, headers={"Connection": "close"})
        assert answer.status_code == 202
        frozen.resume()
    first.kill()
    eventually(lambda: not first.is_running())
    children = eventually(lambda: len(found := serving(http)) == 2 and found)
    http.process.popen.send_signal(ending)
    assert http.process.popen.wait(30) == status
    eventually(lambda: all_gone(children))


def test_a_long_poll_that_was_abandoned_does_not_hold_up_the_end(deploy):
    deployment = deploy()
    http, job = deployment.gateway(), deployment.client.submit([VALID])
    channel = deployment.keys.changes + job.id
    with open_request(http, f"GET /v1/jobs/{job.id}?wait=50 HTTP/1.1"):
        eventually(lambda: deployment.redis.admin.pubsub_channels(channel))
    http.process.popen.terminate()
    assert (http.process.popen.wait(30), "ERROR" in http.process.log) == (0, False)


def test_a_head_without_end_is_cut_off(deploy):
    url = deploy().gateway().base_url
    with socket.create_connection((url.host, url.port)) as sender:
        sender.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: ")
        with pytest.raises(ConnectionError):
            sender.sendall(b"x" * (64 << 20))


def test_a_repeated_query_is_answered_as_it_was_the_first_time(service):
    http = service.gateway()
    calls = [
        ("?wait=30&variant=diagonal", {"json": {"boards": [INVALID]}}),
        ("?wait=30&size=9", {"content": f"{VALID}\n{INVALID}\n"}),
        ("?wait=29", {"json": {"boards": []}}),
        ("?wait=61", {"json": {"boards": [VALID]}}),
        ("?ttl=9", {"json": {"boards": [VALID]}, "headers": {"Origin": "http://other.example"}}),
    ]
    for query, options in calls:
        first, again = (http.post("/v1/jobs" + query, **options) for _ in range(2))
        assert (first.status_code, first.headers.keys()) == (
            again.status_code,
            again.headers.keys(),
        )
        for key in ("verdicts", "rules", "notes", "detail"):
            assert first.json().get(key) == again.json().get(key)
    keyed = {"json": {"boards": [VALID]}, "headers": {"Idempotency-Key": '"repeated query"'}}
    assert len({http.post("/v1/jobs?ttl=99", **keyed).json()["id"] for _ in range(2)}) == 1
