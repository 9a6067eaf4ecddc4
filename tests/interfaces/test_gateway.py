import csv
import gzip
import io
import json
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from sudokuq import validate_many
from tests.formats.test_kinds import zipped
from tests.support.boards import INVALID, SOLVED, VALID, as_text, generate
from tests.support.deployment import dumped, json_lines
from tests.support.ports import free_port
from tests.support.processes import DURABLE, ROOT, SCRIPTS, eventually

ONE = {"boards": [INVALID]}
NDJSON = {"Accept": "application/x-ndjson"}


def problem(response):
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


def samples(http):
    families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_the_life_of_a_job(deploy):
    deployment = deploy()
    http = deployment.gateway()
    accepted = http.post("/v1/jobs?wait=0.1", json=ONE, headers={"Idempotency-Key": "k"})
    job, place = accepted.json(), accepted.headers["location"]
    assert (accepted.status_code, job["state"], place) == (202, "queued", f"/v1/jobs/{job['id']}")
    assert http.post("/v1/jobs", content=INVALID, headers={"Idempotency-Key": "k"}).json() == job
    conflict = http.post("/v1/jobs", content=VALID, headers={"Idempotency-Key": "k"})
    assert problem(conflict) == (422, "key_conflict")
    page = http.get(f"{place}/verdicts").json()
    assert (page["verdicts"], page["next"] is None) == ([], False)
    assert (
        http.get("/v1/status").json().keys()
        == json.loads(deployment.run("status", "--json").stdout).keys()
    )

    other = http.post("/v1/jobs", json=ONE).headers["location"]
    with http.stream("GET", f"{other}/verdicts", headers=NDJSON) as download:
        assert http.post(f"{other}/cancel").json()["state"] == "cancelled"
        with pytest.raises(httpx.RemoteProtocolError):
            download.read()
    assert http.get(f"{other}/verdicts", headers=NDJSON).headers["sudokuq-job-state"] == "cancelled"

    deployment.worker(wait=False)
    done = http.get(f"{place}?wait=60").json()
    assert len(done.pop("verdicts")) == 1
    assert (
        done
        == deployment.client.job(job["id"]).model_dump(mode="json")
        == http.post(f"{place}/retry").json()
    )
    assert (
        len(http.get(f"{place}/verdicts", params={"cursor": page["next"]}).json()["verdicts"]) == 1
    )
    assert http.get("/v1/jobs", params={"id": ["x", job["id"]]}).json() == {"jobs": [None, done]}
    assert http.delete(place).status_code == 204
    assert (
        problem(http.get(place))
        == problem(http.get(f"{place}/verdicts", headers=NDJSON))
        == (404, "unknown_job")
    )
    assert "Traceback" not in http.process.log


@pytest.mark.parametrize(("only", "limit"), [(None, 10_000), ("invalid", 700)])
@pytest.mark.sample(2, rest="slow")
def test_pages_and_streams_hold_every_verdict(http, only, limit):
    boards = generate(45_000)
    answer = http.post("/v1/jobs?wait=60", content=gzip.compress(as_text(boards), 1))
    assert (answer.status_code, "verdicts" in answer.json()) == (200, False)
    expected = [
        v | {"line": v["index"] + 1}
        for v in dumped(validate_many(boards))
        if only in (None, v["status"])
    ]
    place, query = answer.headers["location"] + "/verdicts", {"only": only} if only else {}
    pages = [http.get(place, params=query | {"limit": limit}).json()]
    while cursor := pages[-1]["next"]:
        pages.append(http.get(place, params=query | {"limit": limit, "cursor": cursor}).json())
    assert [verdict for page in pages for verdict in page["verdicts"]] == expected
    assert len(pages) == -(-len(expected) // limit)
    assert json_lines(http.get(place, params=query, headers=NDJSON).text) == expected
    rows = csv.DictReader(
        io.StringIO(http.get(place, params=query, headers={"Accept": "text/csv"}).text)
    )
    assert [int(row["index"]) for row in rows] == [verdict["index"] for verdict in expected]


def test_a_file_with_options(http):
    text = f"name,a,b\n=1,{VALID},{SOLVED}\n"
    query = "wait=30&field=b&givens-field=a&id_field=name&variants=diagonal&ttl=600"
    answer = http.post(f"/v1/jobs?{query}", content=text)
    (verdict,) = answer.json()["verdicts"]
    assert (verdict["id"], verdict["collisions"][0]["unit"]) == ("=1", "diagonal")
    page = http.get(answer.headers["location"] + "/verdicts?explain=true").json()
    assert ("".join(page["verdicts"][0]["board"]), page["rules"]["box"]) == (SOLVED, [3, 3])
    assert page["verdicts"][0]["sentences"][-1] == "the given 8 at (2, 2) was changed to 9"


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_rules_in_a_body_count_whatever_its_content_type(http, wrap):
    body = json.dumps({"boards": [SOLVED], "rules": {"variants": ["diagonal"]}}).encode()
    assert http.post("/v1/jobs?wait=30", content=wrap(body)).json()["invalid"] == 1


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"boards": []}},
        {"json": {"boards": VALID}},
        {"json": {"boards": [VALID[at : at + 9] for at in range(0, 81, 9)]}},
        {"json": ONE | {"rule": {"size": 9}}},
        {"json": ONE | {"rules": {"variants": ["killer"]}}},
        {"json": ONE | {"ids": ["a", "b"]}},
        {"json": ONE | {"rules": {"size": 9}}, "params": {"variant": "diagonal"}},
        {"json": ONE, "params": {"varient": "diagonal"}},
        {"json": ONE, "params": {"wait": 61}},
        {"json": ONE, "params": {"wait": "nan"}},
        {"content": json.dumps(ONE)[:-1]},
        {"content": '{"boards": ' + "[" * 100_000},
        {"content": '{"boards": [], "\\ud800": 1}'},
        {"content": b""},
        {"content": b"\x1f\x8b\xff"},
        {"files": {"file": VALID}},
    ],
)
def test_bad_input(http, request_):
    assert problem(http.post("/v1/jobs", **request_)) == (422, "bad_input")


@pytest.mark.slow
def test_a_zip_counts_as_what_it_unpacks_to(http):
    archive = zipped(**dict.fromkeys("abc", f"{VALID}{' ' * 900}\n" * 15_000))
    assert problem(http.post("/v1/jobs", content=archive)) == (413, "too_large")


@pytest.mark.slow
def test_limits(http):
    assert len(http.get("/v1/jobs", params={"id": ["a" * 24] * 1000}).json()["jobs"]) == 1000
    for path in [
        "/v1/jobs?" + "id=a&" * 1001,
        "/v1/jobs/a/verdicts?limit=10001",
        "/v1/jobs/a?wait=61",
    ]:
        assert problem(http.get(path)) == (422, "bad_input")
    comments = b"#" * 1023 + b"\n"
    bodies = [
        {"content": iter([VALID.encode() + b"\n", *[comments * 1024] * 41])},
        {"content": gzip.compress(VALID.encode() + b"\n" * (41 << 20), 1)},
        {
            "content": b'{"boards": [' + b" " * (33 << 20),
            "headers": {"Content-Type": "application/json"},
        },
    ]
    for body in bodies:
        assert problem(http.post("/v1/jobs", **body)) == (413, "too_large")
    with half_a_request(http, 41 << 20, b"") as connection:
        assert b" 413 " in connection.recv(1000)


def half_a_request(http, length, start):
    connection = socket.create_connection((http.base_url.host, http.base_url.port), 30)
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + start)
    return connection


def test_a_disconnect_leaves_nothing_and_a_full_backlog_is_429(deploy):
    deployment = deploy(max_backlog_mb=1, lease=600)
    http = deployment.gateway()
    assert http.get("/healthz").status_code == 200
    descriptors = psutil.Process(http.process.popen.pid).num_fds
    idle = descriptors()
    with half_a_request(http, 10**7, as_text(generate(14_000))):
        eventually(lambda: descriptors() == idle + 2)  # The connection, and the body's file.
        assert http.get("/healthz").status_code == 200
    eventually(lambda: descriptors() <= idle)
    assert deployment.job_keys() == []
    answers = (http.post("/v1/jobs", content=as_text(generate(2000))) for _ in range(30))
    refused = next(answer for answer in answers if answer.status_code != 202)
    assert (problem(refused), refused.headers["retry-after"]) == ((429, "backlog_full"), "2")
    assert "Traceback" not in http.process.log


def test_redis_away_is_503_and_the_gateway_recovers(own_redis, deploy):
    deployment = deploy(own_redis(*DURABLE))
    http = deployment.gateway()
    place = http.post("/v1/jobs", json=ONE).headers["location"]
    deployment.redis.kill()
    paths = ["/healthz", "/v1/status", place, f"{place}?wait=60", f"{place}/verdicts"]
    for answer in [*map(http.get, paths), http.post("/v1/jobs", json=ONE)]:
        assert (problem(answer), answer.headers["retry-after"]) == ((503, "unavailable"), "2")
    found = samples(http)
    assert {key[0] for key in found} == {"sudokuq_redis_up", "sudokuq_http_requests_total"}
    assert found["sudokuq_redis_up",] == 0
    assert found["sudokuq_http_requests_total", "GET", "/v1/jobs/{id}", "503"] == 2
    deployment.redis.restart()
    deployment.worker(wait=False)
    assert http.get(f"{place}?wait=60").json()["state"] == "done"


@pytest.mark.slow
def test_a_frozen_redis_is_reported_before_prometheus_gives_up(own_redis, deploy):
    deployment = deploy(own_redis())
    http = deployment.gateway()
    assert samples(http)["sudokuq_redis_up",] == 1
    deployment.redis.freeze()
    http.timeout = 9
    assert samples(http)["sudokuq_redis_up",] == 0
    deployment.redis.thaw()
    eventually(lambda: samples(http)["sudokuq_redis_up",])


def test_health_fails_on_a_replica_but_not_on_a_full_redis(own_redis, deploy):
    deployment = deploy(own_redis())
    http, admin = deployment.gateway(), deployment.redis.admin
    admin.config_set("maxmemory", 1)
    assert problem(http.post("/v1/jobs", json=ONE)) == (503, "unavailable")
    assert http.get("/healthz").status_code == 200
    admin.config_set("maxmemory", 0)
    admin.replicaof("127.0.0.1", free_port())
    assert problem(http.get("/healthz")) == (503, "unavailable")
    admin.replicaof("no", "one")
    assert http.get("/healthz").status_code == 200


def test_token(service):
    http = service.gateway(SUDOKUQ_API_TOKEN="sesame")
    for path in ("/", "/page/main.js", "/healthz", "/openapi.json"):
        assert http.get(path).status_code == 200
    for path in ("/v1/status", "/metrics", "/v1/jobs/x", "/anything"):
        for given in ("x", "Bearer", "Bearer sesam", "Basic sesame", b"Bearer \xe9"):
            assert problem(http.get(path, headers={"Authorization": given})) == (
                401,
                "unauthorized",
            )
    assert problem(http.post("/v1/jobs", json=ONE))[0] == 401
    assert (
        http.post("/v1/jobs", json=ONE, headers={"Authorization": "Bearer sesame"}).status_code
        == 202
    )


def test_without_a_token_it_stays_on_loopback(service):
    done = service.run("serve", "--host", "0.0.0.0", "--port", 0)
    assert (done.returncode, "SUDOKUQ_API_TOKEN" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://rebound.example", "Host": "rebound.example"},
    ],
)
def test_another_sites_page_cannot_submit(http, headers):
    assert problem(http.post("/v1/jobs", content=VALID, headers=headers)) == (403, "forbidden")


def test_gateways_report_the_same_service_and_their_own_requests(deploy):
    deployment = deploy()
    first, second = deployment.gateway(), deployment.gateway()

    job = deployment.client.submit([VALID, INVALID, INVALID])
    assert samples(first)["sudokuq_waiting_boards", "small"] == 3
    deployment.worker()
    deployment.client.wait(job.id)
    for path in ("/v1/jobs/a/verdicts", "/v1/jobs/b/verdicts", "/v1/jobs/a/b", "/c"):
        first.get(path)
    found = samples(first)
    assert {key[1:]: found.pop(key) for key in found.keys() - samples(second).keys()} == {
        ("GET", "/metrics", "200"): 1,
        ("GET", "/v1/jobs/{id}/verdicts", "404"): 2,
        ("GET", "other", "404"): 2,
    }
    assert (found.items() < samples(second).items(), found["sudokuq_redis_up",]) == (True, 1)
    assert (found["sudokuq_boards_total", "invalid"], found["sudokuq_jobs_total", "done"]) == (2, 1)
    assert (found["sudokuq_job_duration_seconds_bucket", "600.0"], found["sudokuq_workers",]) == (
        1,
        1,
    )


@pytest.mark.slow
@pytest.mark.parametrize("examples", [5, pytest.param(30, marks=pytest.mark.matrix)])
def test_the_gateway_keeps_to_its_description(http, tmp_path, examples):
    config = ROOT / "tests/interfaces/schemathesis.toml"
    command = [SCRIPTS / "schemathesis", "--config-file", config, "run"]
    command += [f"--max-examples={examples}", f"{http.base_url}/openapi.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_stopping_gateway_answers_the_requests_that_it_holds(deploy):
    deployment = deploy()
    http = deployment.gateway()
    with ThreadPoolExecutor() as threads:
        held = threads.submit(http.post, "/v1/jobs?wait=60", json=ONE)
        eventually(deployment.job_keys)
        http.process.popen.terminate()
        assert (held.result().status_code, held.result().json()["state"]) == (202, "queued")
    assert http.process.popen.wait(30) == 0


def test_slow_uploads_do_not_keep_small_jobs_out(deploy, resources):
    http, start = deploy().gateway(), b"#" * 1023 + b"\n"
    slow = [resources.enter_context(half_a_request(http, 10**7, start * 260)) for _ in range(70)]
    eventually(lambda: len(select.select(slow, [], [], 0)[0]) == 70 - 48)
    assert http.post("/v1/jobs", json=ONE, timeout=30).status_code == 202


def test_it_serves_without_the_module_that_windows_lacks(service, run_first):
    http = service.gateway(**run_first("import sys; sys.modules['resource'] = None"))
    assert http.get("/healthz").status_code == 200
