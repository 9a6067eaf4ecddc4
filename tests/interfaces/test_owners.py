"""Named tokens, listing and events over HTTP, and the commands for them."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from sudokuq import SudokuqError
from sudokuq.ledger import notifiers
from sudokuq.settings import Settings
from tests.interfaces.test_first_hour import TRACE
from tests.ledger.by_hand import claim, expire_leases, sweep
from tests.support.boards import VALID
from tests.support.deployment import Deployment, json_lines
from tests.support.processes import eventually

TOKENS = {"SUDOKUQ_API_TOKENS": "ann=token-1, bob=token-2=", "SUDOKUQ_API_TOKEN": "token-0"}
ALL, ANN, BOB = ({"Authorization": f"Bearer token-{end}"} for end in ("0", "1", "2="))


@pytest.fixture(scope="module")
def shared(redis, tmp_path_factory):
    """A gateway with tokens and no worker."""
    with Deployment(redis, tmp_path_factory.mktemp("owners"), max_attempts=1) as here:
        yield here, here.gateway("--access-log", **TOKENS)


def test_no_route_tells_an_owner_of_anothers_job(shared):
    here, http = shared
    body, key = (
        {"boards": [VALID], "metadata": {"note": "private"}},
        {"Idempotency-Key": "anns-key"},
    )
    job_id = http.post("/v1/jobs", json=body, headers=ANN | key).json()["id"]
    claim(here)
    expire_leases(here)
    notifiers.take(here.ledger, "anns-hook", "ann", [], notifiers.Room(1, 1), 60)
    before, secrets = here.client.job(job_id), (job_id, "private", "anns-", '"ann"')
    assert (before.state, before.owner) == ("failed", "ann")

    routes = [
        (m, p) for p, methods in http.get("/openapi.json").json()["paths"].items() for m in methods
    ]
    assert len(routes) >= 12
    queries = [
        {},
        {"id": job_id},
        {"owner": "ann"},
        {"key": "anns-key"},
        {"state": "failed"},
        {"wait": 0.01},
    ]
    told = {"ann": set(), "bob": set()}
    for method, path in sorted(routes, key=lambda route: route[0] != "get"):
        for query in queries:
            ask = {"params": query, "json": {"boards": [VALID]} if method == "post" else None}
            answer = http.request(method, path.replace("{id}", job_id), headers=BOB, **ask)
            if "{id}" in path:
                unknown = http.request(method, path.replace("{id}", "0" * 24), headers=BOB, **ask)
                assert answer.text.replace(job_id, "0" * 24) == unknown.text
                assert answer.json()["code"] == "unknown_job"
            elif any(secret in answer.text for secret in secrets):
                told["bob"].add(path)
            if (
                method == "get"
                and job_id in http.get(path.replace("{id}", job_id), headers=ANN).text
            ):
                told["ann"].add(path)
    assert told == {"ann": {"/v1/jobs", "/v1/jobs/{id}", "/v1/events", "/v1/status"}, "bob": set()}
    assert here.client.job(job_id) == before
    assert http.post("/v1/jobs", json={"boards": ["?"]}, headers=BOB | key).json()["owner"] == "bob"
    assert [http.get("/metrics", headers=who).status_code for who in (BOB, ALL)] == [403, 200]
    assert http.get(f"/v1/jobs/{job_id}", headers=ALL).json()["key"] == "anns-key"
    assert http.delete(f"/v1/jobs/{job_id}", headers=ANN).status_code == 204


def test_the_access_log_has_the_owner_and_never_a_token(shared):
    _, http = shared
    http.get("/v1/jobs/logged%0A?token=token-1", headers=ANN)
    http.get("/v1/jobs/refused", headers={"Authorization": "Bearer token-9"})
    eventually(lambda: " - GET /v1/jobs/refused 401 " in http.process.log)
    assert " 127.0.0.1 ann GET /v1/jobs/logged%0A 404 " in http.process.log
    assert "token-" not in http.process.log


@pytest.mark.parametrize(
    "text",
    [
        "sesame",
        "a=sesame,",
        "a=",
        "=sesame",
        "a b=sesame",
        "a=sesame,b=sesame",
        "a=admin",
        "sesame==",
    ],
)
def test_a_malformed_list_of_tokens_is_refused_without_showing_it(monkeypatch, text):
    monkeypatch.setenv("SUDOKUQ_API_TOKENS", text)
    monkeypatch.setenv("SUDOKUQ_API_TOKEN", "admin")
    with pytest.raises(SudokuqError, match="of SUDOKUQ_API_TOKENS") as error:
        Settings.from_env()
    assert "sesame" not in str(error.value)


def test_where_ids_are_the_only_secret_listing_has_to_be_allowed(deploy):
    here = deploy(max_attempts=1)
    failed = here.client.submit([VALID])
    claim(here)
    expire_leases(here)
    closed, opened = here.gateway("--no-auth"), here.gateway("--no-auth", "--allow-listing")
    for path in ("/v1/jobs", "/v1/events"):
        assert [http.get(path).status_code for http in (closed, opened)] == [403, 200]
    assert closed.get("/v1/jobs?id=a").json() == {"jobs": [None]}
    named = [http.get("/v1/status").json()["failed_jobs"] for http in (closed, opened)]
    assert named == [[], [failed.id]]


def test_paging_waiting_and_a_gap(deploy):
    here = deploy()
    http, ids = here.gateway(), [here.client.submit([VALID]).id for _ in range(5)]
    pages = [http.get("/v1/jobs?limit=2&since=2020-01-01T01:00:00+01:00").json()]
    while pages[-1]["next"]:
        pages.append(http.get("/v1/jobs", params={"limit": 2, "cursor": pages[-1]["next"]}).json())
    assert [job["id"] for page in pages for job in page["jobs"]] == ids[::-1]
    empty = http.get("/v1/events?wait=0.05").json()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(
            http.get, "/v1/events", params={"after": empty["next"], "wait": 60}
        )
        here.client.cancel(ids[0])
        page = waiting.result().json()
    assert (empty["events"], [event["cursor"] for event in page["events"]]) == ([], [page["next"]])
    here.ledger.settings = replace(here.settings, ttl_seconds=0.001)
    eventually(lambda: sweep(here) == [] and not here.redis.admin.xlen(here.keys.events))
    lost = http.get("/v1/events", params={"after": empty["next"]})
    assert (lost.status_code, lost.json()["code"]) == (410, "events_lost")
    for query in ("jobs?cursor=x", "jobs?since=x", "jobs?stat=done", "events?after=x"):
        assert http.get(f"/v1/{query}").json()["code"] == "bad_input"


def test_metadata_in_the_body_or_the_query_string(http):
    text = '{"n": 1.50, "id": "007", "big": 12345678901234567890123}'
    body = f'{{"metadata": {text}, "boards": [{{"board": "{VALID}", "metadata": {text}}}]}}'
    job = http.post("/v1/jobs?wait=30", content=body).json()
    as_file = http.post("/v1/jobs", params={"metadata": text}, content=VALID).json()
    assert (
        job["metadata"] == job["verdicts"][0]["metadata"] == as_file["metadata"] == json.loads(text)
    )
    for status, ask in [
        (422, {"params": {"metadata": "{}"}, "content": body}),
        (422, {"params": {"metadata": "[1]"}, "content": VALID}),
        (422, {"json": {"boards": [VALID], "metadata": "text"}}),
        (413, {"json": {"boards": [VALID], "metadata": {"a": "x" * 17_000}}}),
        (413, {"json": {"boards": [VALID], "metadata": {"a": "x" * 200_000}}}),
    ]:
        assert http.post("/v1/jobs", **ask).status_code == status


def test_the_commands_list_and_print_events(deploy):
    here = deploy()
    options = ("--metadata", '{"name": "é\\u001b[31m", "n": 7}', "--key", "k", "--owner", "ann")
    job_id = here.run("submit", VALID, *options, "--traceparent", TRACE).stdout.strip()
    other = here.client.cancel(here.client.submit([VALID]).id)
    line = here.run("list", "--owner", "ann", "--since", "12h").stdout
    assert line == here.run("status", job_id).stdout
    assert line.endswith('Z; key "k"; owner "ann"; metadata {"name": "é\\u001b[31m", "n": 7}\n')
    assert json_lines(here.run("list", "--json", "--limit", 1).stdout) == [
        other.model_dump(mode="json")
    ]
    (event,) = json_lines(here.run("events").stdout)
    assert event == next(here.client.events()).model_dump(mode="json")
    following = here.popen("events", "--follow", "--after", event["cursor"])
    here.client.cancel(job_id)
    assert json.loads(following.stdout.readline())["data"]["id"] == job_id
    assert here.client.job(job_id).traceparent == TRACE
    refused = here.run("submit", VALID, "--redis", "memory://")
    assert (refused.returncode, "one Python process" in refused.stderr) == (2, True)
