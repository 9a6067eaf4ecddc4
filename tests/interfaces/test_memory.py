"""Bodies of every costly kind, all at once, and a refusal that their senders can read."""

import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPResponse
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sudokuq import SudokuqError
from sudokuq.formats.options import InputOptions
from sudokuq.rules.options import NO_RULES
from sudokuq_producer.gateway import long_json
from sudokuq_producer.gateway.files import Order, read_apart
from tests.interfaces.crowd import HUGE_VERDICTS, megabytes, open_request, stall
from tests.ledger.by_hand import drain
from tests.support.boards import VALID
from tests.support.deployment import dumped
from tests.support.large_rules import submit_each_with_its_own
from tests.support.processes import eventually
from tests.support.resident import peak_megabytes

JSON = {"Content-Type": "application/json"}
# However slow the machine, no body gives up its turn, and no stalled reader is dropped.
PATIENCE = 600
PATIENT = f"""
from sudokuq_producer.gateway import limits
limits.QUEUE_SECONDS = limits.SILENCE_SECONDS = {PATIENCE}
"""


@pytest.mark.slow
def test_a_mix_of_costly_requests_stays_below_600_mb(deploy, run_first, resources):
    deployment = deploy()
    deployment.worker()
    http = deployment.gateway(**run_first(PATIENT))
    http.timeout = PATIENCE
    place = http.post("/v1/jobs?wait=60", json=HUGE_VERDICTS).headers["location"]
    for _ in range(70):
        resources.enter_context(stall(http, f"{place}/verdicts"))
    padded = b'{"boards":[%b]}' % b",".join([b'"%b"' % VALID.encode().ljust(800)] * 40_000)
    empty_lists = b"[]," * 10_000_000 + b"[]"
    bodies = [
        *[(padded, JSON, 202)] * 6,
        (gzip.compress(b'{"boards":[[%b]]}' % empty_lists, 1), JSON, 202),
        (gzip.compress(b'{"boards":[%b]}' % empty_lists[-200_000:]), JSON, 202),
        (gzip.compress(b'{"other":[%b]}' % empty_lists, 1), {}, 413),
        (f"{VALID}\n".encode() + b"1\n" * 100_000, {}, 202),
    ]
    peak = 0
    with ThreadPoolExecutor(len(bodies)) as threads:
        posts = [
            threads.submit(http.post, "/v1/jobs", content=body, headers=headers)
            for body, headers, _ in bodies
        ]
        while wait(posts, timeout=0.02).not_done:
            assert http.get("/healthz").status_code == 200
            peak = max(peak, megabytes(http))
    assert [post.result().status_code for post in posts] == [status for *_, status in bodies]
    assert peak < 600


@pytest.mark.slow
def test_400_jobs_with_long_rules_are_listed_and_polled_in_little_memory(deploy):
    deployment = deploy()
    ids = submit_each_with_its_own(deployment, 400, constraints=1900, cells=2)
    http, listed, query = deployment.gateway(), [], {"limit": 400}
    while query.get("cursor", "") is not None:
        page = http.get("/v1/jobs", params=query)
        # The event loop makes a page in one go, so this bounds how long others wait.
        assert len(page.content) < 3 << 20
        listed += [job["id"] for job in page.json()["jobs"]]
        query["cursor"] = page.json()["next"]
    assert listed == ids[::-1]
    polled = http.get("/v1/jobs", params={"id": [*ids, "unknown"]}).text
    *jobs, unknown = json.loads(polled, object_hook=lambda o: o.get("jobs") or o.get("id"))
    assert (jobs, unknown) == (ids, None)
    assert peak_megabytes(http.process) < 200


@pytest.mark.slow
def test_jobs_that_take_several_trips_to_redis_read_as_the_clients_do(deploy):
    deployment = deploy()
    ids = submit_each_with_its_own(deployment, 3, constraints=1200, cells=40)
    ids += submit_each_with_its_own(deployment, 1, constraints=2, cells=2)
    drain(deployment)
    http, client = deployment.gateway(), deployment.client
    jobs = dumped(map(client.job, ids))
    assert dumped(client.jobs(ids * 2)) == jobs * 2
    assert http.get("/v1/jobs", params={"id": ids * 2}).json() == {"jobs": jobs * 2}
    assert http.get(f"/v1/jobs/{ids[0]}/verdicts").json()["rules"] == jobs[0]["rules"]
    assert http.get("/v1/events?limit=2").json()["events"] == dumped(client.events(timeout=0))[:2]


@pytest.mark.slow
@pytest.mark.parametrize("count", [32, pytest.param(400, marks=pytest.mark.matrix)])
def test_jobs_at_the_limit_of_the_rules_swell_neither_worker_nor_gateway(deploy, count):
    deployment = deploy()
    (child,), http = deployment.worker().children(), deployment.gateway()
    for job_id in submit_each_with_its_own(deployment, count, constraints=10_000, cells=5):
        assert http.get(f"/v1/jobs/{job_id}?wait=60").status_code == 200
        assert b'"status": "valid"' in http.get(f"/v1/jobs/{job_id}/verdicts").content
    assert peak_megabytes(http.process) < 250
    assert peak_megabytes(SimpleNamespace(popen=child)) < 250


def test_a_sender_that_reads_only_after_sending_can_read_its_429(deploy, run_first, resources):
    one_at_a_time = "from sudokuq_producer.gateway import limits; limits.MAX_UPLOADS = 1"
    http = deploy().gateway(**run_first(one_at_a_time))
    body = f"{VALID}\n".encode() * 100_000
    request = ("POST /v1/jobs HTTP/1.1", "Connection: close", f"Content-Length: {len(body)}")
    resources.enter_context(open_request(http, *request, body=body[:-1]))

    def refusal():
        with open_request(http, *request, body=body) as connection:
            answer = HTTPResponse(connection)
            answer.begin()
            return answer.status == 429 and (answer.getheader("Retry-After"), json.load(answer))

    retry_after, problem = eventually(refusal)
    assert (retry_after, problem["code"]) == ("2", "backlog_full")


def load_in_slices(text):
    data = bytearray(text.encode())
    values = {name: long_json.value(data, *place) for name, *place in long_json.members(data)}
    return {k: list(v) if isinstance(v, long_json.LongList) else v for k, v in values.items()}


TEXTS = st.text('"\\,[]{}: é', max_size=6)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=3),
)


@given(st.dictionaries(TEXTS, VALUES), st.sampled_from([None, 1]), st.integers(8, 40), st.data())
@pytest.mark.slow
def test_long_json_agrees_with_json_whole_and_damaged(members, indent, slice_bytes, data):
    text = json.dumps(members, indent=indent)
    at = data.draw(st.integers(1, len(text) - 1))
    damaged = text[:at] + text[at + 1 :]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_json, "SLICE_BYTES", slice_bytes)
        assert load_in_slices(text) == members
        try:
            expected = json.loads(damaged)
        except ValueError:
            with pytest.raises(ValueError):  # noqa: PT011
                load_in_slices(damaged)
        else:
            assert load_in_slices(damaged) == expected


def test_a_body_whose_reader_dies_is_not_to_be_sent_again(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", shutil.which("false"))
    order = Order(NO_RULES, InputOptions(), 1000)
    with (tmp_path / "body").open("w+b") as body, pytest.raises(SudokuqError) as raised:
        read_apart(body, order).__enter__()
    assert (raised.value.code, raised.value.retryable) == ("unavailable", False)
