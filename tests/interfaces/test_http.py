"""The gateway keeps to HTTP's own rules."""

import json
from http.client import HTTPResponse

import pytest

from tests.interfaces.crowd import open_request
from tests.interfaces.test_gateway import NDJSON, ONE, problem


def test_head_is_get_without_the_body(deploy):
    http = deploy().gateway()
    place = http.post("/v1/jobs", json=ONE).headers["location"]
    public = ["/", "/page/main.js", "/healthz", "/openapi.json"]
    for path in [*public, place, f"{place}/verdicts", "/v1/jobs?id=a", "/v1/jobs/unknown"]:
        head, get = http.head(path), http.get(path)
        for name in ("date", "x-request-id"):
            del head.headers[name], get.headers[name]
        assert (head.status_code, head.headers, head.content) == (get.status_code, get.headers, b"")
    # The job never ends, so a download that went on would hold up the connection.
    assert http.head(f"{place}/verdicts", headers=NDJSON).headers["sudokuq-job-state"] == "queued"
    assert [http.head(path, timeout=20).status_code for path in ("/metrics", "/v1/status")] == [
        200
    ] * 2
    assert http.head(f"{place}/cancel").headers["allow"] == "POST"
    assert http.put("/v1/status").headers["allow"] == "GET, HEAD"


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", "application/json"),
        ("text/html", "application/json"),
        ("text/csv;q=0", "application/json"),
        ("text/csv ; Q=0.000, */*", "application/json"),
        ("text/csv;q=0.5, application/json", "application/json"),
        ("text/csv;q=0.5, */*", "application/json"),
        ('text/html;note="a,text/csv,b"', "application/json"),
        ("text/csv-schema", "application/json"),
        ("text/*", "text/csv"),
        ("application/json, TEXT/CSV;charset=utf-8", "text/csv"),
        ("application/x-ndjson;q=0.2, text/csv;q=0.8", "text/csv"),
        ("application/*, application/json;q=0", "application/x-ndjson"),
        ("*/*;q=0", "application/problem+json"),
    ],
)
def test_accept(http, accept, expected):
    place = http.post("/v1/jobs?wait=30", json=ONE).headers["location"]
    answer = http.get(f"{place}/verdicts", headers={"Accept": accept})
    assert answer.headers["content-type"].partition(";")[0] == expected
    assert answer.status_code == 406 or answer.headers["vary"] == "Accept"


def test_a_quoted_idempotency_key_is_the_bare_one(http):
    def submit(key):
        return http.post("/v1/jobs", json=ONE, headers={"Idempotency-Key": key})

    same = [("abc", '"abc"'), ('a"b\\c', r'"a\"b\\c"'), ('"a\\bc"', r'"\"a\\bc\""')]
    ids = [{submit(key).json()["id"] for key in keys} for keys in same]
    assert (list(map(len, ids)), len(set.union(*ids))) == ([1, 1, 1], 3)
    assert problem(submit('""')) == (422, "bad_input")


@pytest.mark.parametrize("is_chunked", [False, True])
def test_an_offer_to_upgrade_is_passed_over(http, is_chunked):
    """As Java's client makes it."""
    offer = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"]
    body = json.dumps(ONE).encode()
    framing = "Transfer-Encoding: chunked" if is_chunked else f"Content-Length: {len(body)}"
    body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if is_chunked else body
    line = "POST /v1/jobs?wait=30 HTTP/1.1"
    with open_request(http, line, *offer, framing, body=body[:20]) as connection:
        again = "\r\n".join([line, "Host: localhost", *offer, framing, "", ""]).encode()
        for rest in (body[20:], again + body):
            connection.sendall(rest)
            (answer := HTTPResponse(connection)).begin()
            assert (answer.status, json.load(answer)["invalid"]) == (200, 1)


def test_a_go_ahead_comes_at_once_and_an_answer_in_one_piece(http):
    body = json.dumps(ONE).encode()
    asked = [f"Content-Length: {len(body)}", "Expect: 100-continue"]
    with open_request(http, "POST /v1/jobs HTTP/1.1", *asked) as connection:
        assert connection.recv(4096) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        head, _, job = connection.recv(4096).partition(b"\r\n\r\n")
    assert (head[:12], json.loads(job)["total"]) == (b"HTTP/1.1 202", 1)
