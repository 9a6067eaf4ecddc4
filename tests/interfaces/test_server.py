"""The gateway's processes, and the server under its routes."""

import re
import resource
import signal
import socket
from http.client import HTTPResponse

import pytest

from tests.interfaces.crowd import open_request
from tests.interfaces.test_gateway import samples
from tests.support.boards import INVALID, VALID
from tests.support.deployment import all_gone
from tests.support.processes import eventually
from tests.support.resident import peak_megabytes

GET, POST = b"GET /openapi.json HTTP/1.1\r\n", b"POST /v1/jobs HTTP/1.1\r\n"
SHORT_HEADERS = b"a: b\r\n" * 17_000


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
    eventually(lambda: samples(http)["sudokuq_http_requests_total", "POST", "/v1/jobs", "202"] == 2)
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


@pytest.fixture
def connect(resources):
    """Opens a connection that has sent as much of some bytes as the kernel takes."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 16_000)), hard))

    def opened(http, data):
        connection = resources.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 12)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 18)
        connection.settimeout(60)
        connection.connect((http.base_url.host, http.base_url.port))
        connection.send(data)
        return connection

    return opened


def answer_on(connection):
    answer = HTTPResponse(connection)
    answer.begin()
    return answer.status, answer.read()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "data"),
    [
        pytest.param(200, GET + SHORT_HEADERS, id="short headers"),
        pytest.param(200, GET + SHORT_HEADERS + b"\r\n", id="whole heads"),
        pytest.param(2000, GET + b"a: " + b"b" * 100_000, id="a long header"),
        pytest.param(2000, b"GET /" + b"a" * 100_000, id="a long URL"),
        pytest.param(
            2000, POST + b"Content-Length: 9\r\na: %b\r\n\r\n" % (b"b" * 100_000), id="no body"
        ),
        pytest.param(
            200, POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n" + SHORT_HEADERS, id="trailers"
        ),
        pytest.param(8000, GET + SHORT_HEADERS[:1200], id="many connections"),
        pytest.param(30, (GET + b"\r\n") * 4000, id="pipelined"),
    ],
)
def test_callers_with_no_token_keep_the_gateway_below_200_mb(
    deploy, run_first, connect, count, data
):
    here, token = deploy(), "Authorization: Bearer sesame"
    # A fork would bring others' imports.
    http = here.gateway(SUDOKUQ_API_TOKEN="sesame", **run_first(""))
    job = here.client.submit([VALID])
    with open_request(http, f"GET /v1/jobs/{job.id}?wait=60 HTTP/1.1", token) as poll:
        for _ in range(0, count, 2000):
            assert http.get("/healthz", headers={"Connection": "close"}).status_code == 200
            http.process.freeze()  # So that they all come at once.
            for _ in range(min(count, 2000)):
                connect(http, data)
            http.process.thaw()
        assert answer_on(connect(http, b"GET /healthz HTTP/1.1\r\n\r\n"))[0] == 200
        here.client.cancel(job.id)
        assert answer_on(poll)[0] == 200
    assert (peak_megabytes(http.process) < 200, "Traceback" in http.process.log) == (True, False)


@pytest.mark.slow
def test_a_rush_of_callers_drops_none_of_them(deploy, run_first, connect):
    little = "from sudokuq_producer.gateway import limits; limits.CONNECTIONS_MEMORY = 1 << 20"
    here = deploy()
    http, job = here.gateway(**run_first(little)), here.client.submit([VALID])
    request, polls = f"GET /v1/jobs/{job.id}?wait=60 HTTP/1.1\r\n\r\n".encode(), []
    for _ in range(3):
        polls += [connect(http, b"") for _ in range(90)]
        assert http.get("/healthz", headers={"Connection": "close"}).status_code == 200
        for poll in polls[-90:]:
            poll.sendall(request)
    here.client.cancel(job.id)
    assert {answer_on(poll)[0] for poll in polls} == {200}


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"GET /healthz?%b HTTP/1.1\r\n" % (b"a" * 65_000), 200),
        (b"GET /healthz?%b HTTP/1.1\r\n" % (b"a" * 66_000), 400),
        (b"GET /healthz HTTP/1.1\r\na: %b\r\n" % (b"b" * 125_000), 200),
        (b"GET /healthz HTTP/1.1\r\n" + SHORT_HEADERS[:6000], 200),
        (b"GET /healthz HTTP/1.1\r\n" + SHORT_HEADERS[:12_000], 400),
    ],
    ids=["URL", "longer URL", "header", "headers", "more headers"],
)
def test_a_head_past_its_limit_is_told_the_limit(http, connect, head, status):
    found, body = answer_on(connect(http, head + b"\r\n"))
    assert (found, b"at most 131,072 bytes" in body) == (status, status == 400)


def test_small_chunks_and_trailers_are_no_long_head(http, connect):
    body = b"".join(b"1\r\n%c\r\n" % byte for byte in f"{VALID}\n".encode() * 1000)
    connection = connect(http, b"POST /v1/jobs HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
    connection.sendall(body + b"0\r\nChecksum: 1\r\n\r\n")
    status, job = answer_on(connection)
    assert (status, b'"total":1000,' in job) == (202, True)


@pytest.mark.parametrize("count", [20, 500])
def test_pipelined_requests_are_answered_in_order_until_one_says_close(http, connect, count):
    requests = [b"GET /v1/jobs/j%d HTTP/1.1\r\n" % number for number in range(count)]
    connection, text = connect(http, b"\r\n".join(requests) + b"Connection: close\r\n\r\n"), b""
    while more := connection.recv(1 << 16):
        text += more
    answers = text.split(b"HTTP/1.1 ")[1:]
    assert [int(re.search(rb"'j(\d+)'", a)[1]) for a in answers] == list(range(len(answers)))
    assert (20 <= len(answers) <= 32, b"connection: close" in answers[-1]) == (True, True)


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
