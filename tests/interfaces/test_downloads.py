"""Readers that stall or drop out cost a bounded amount, for a bounded time."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead

import psutil
import pytest

from tests.interfaces.crowd import HUGE_VERDICTS, megabytes, stall
from tests.interfaces.test_gateway import NDJSON, ONE, problem
from tests.support.processes import DURABLE, eventually

IMPATIENT = "from sudokuq_producer.gateway import limits; limits.SILENCE_SECONDS = 0.3"
PATIENT = "from sudokuq_producer.gateway import limits; limits.OUTAGE_SECONDS = 60"


def huge_verdicts(http):
    place = http.post("/v1/jobs", json=HUGE_VERDICTS).headers["location"]
    assert http.get(f"{place}?wait=60").json()["state"] == "done"
    return f"{place}/verdicts"


@pytest.mark.slow
def test_stalled_downloads_are_limited_and_dropped_ones_are_freed(service, resources):
    http = service.gateway()
    path, before = huge_verdicts(http), megabytes(http)
    for _ in range(3):
        eventually(lambda: http.head(path, headers=NDJSON).status_code == 200)
        stalled = []
        while len(stalled) < 64:
            if (answer := resources.enter_context(stall(http, path))).status == 200:
                assert answer.read(1) == b"{"
                stalled.append(answer)
        assert problem(http.get(path, headers=NDJSON)) == (429, "backlog_full")
        assert len(http.post("/v1/jobs?wait=30", json=ONE).json()["verdicts"]) == 1
        assert megabytes(http) - before < 150
        for answer in stalled:
            answer.close()
    assert http.process.log.count("\n") == 1


@pytest.mark.slow
def test_stalled_pages_are_limited_and_leave_room_for_downloads(service, resources):
    http = service.gateway()
    path = huge_verdicts(http)
    pages = [resources.enter_context(stall(http, path, "application/json")) for _ in range(6)]
    assert (pages[0].status, pages[-1].status) == (200, 429)
    inline = http.post(
        "/v1/jobs?wait=30", json=HUGE_VERDICTS | {"boards": HUGE_VERDICTS["boards"][:40]}
    )
    assert (inline.status_code, inline.json()["state"]) == (202, "done")
    whole = http.get(path, headers=NDJSON).content.splitlines()
    assert [line[:15].split(b",")[0] for line in whole] == [b'{"index": %d' % n for n in range(45)]
    assert pages[0].read().startswith(b'{"verdicts": [%b, %b' % tuple(whole[:2]))


@pytest.mark.slow
def test_downloads_that_wait_out_an_outage_hold_up_no_page(own_redis, deploy, run_first, resources):
    deployment = deploy(own_redis(*DURABLE))
    deployment.worker()
    http = deployment.gateway(**run_first(PATIENT))
    path = huge_verdicts(http)
    stalled = [resources.enter_context(stall(http, path)) for _ in range(4)]
    deployment.redis.kill()
    with ThreadPoolExecutor(len(stalled)) as threads:
        counts = threads.map(lambda answer: sum(1 for _ in answer), stalled)
        try:
            for _ in range(20):
                assert problem(http.get(path, timeout=10)) == (503, "unavailable")
        finally:
            deployment.redis.restart()
        assert list(counts) == [45] * len(stalled)


@pytest.mark.slow
def test_a_silent_reader_is_cut_off_but_not_one_that_waits_for_a_worker(service, deploy, run_first):
    idle, variables = deploy(), run_first(IMPATIENT)
    waiting_at, http = idle.gateway(**variables), service.gateway(**variables)
    place = waiting_at.post("/v1/jobs", json=ONE).headers["location"]
    path, process = huge_verdicts(http), psutil.Process(http.process.popen.pid)

    def connected():
        return {
            c.raddr.port
            for c in process.net_connections()
            if c.laddr.port == http.base_url.port and c.raddr
        }

    with stall(waiting_at, f"{place}/verdicts") as waiting:
        for accept in ("text/csv", "application/json"):
            others = connected()
            with stall(http, path, accept) as silent:
                eventually(lambda others=others: connected() <= others, 10)
                with pytest.raises((IncompleteRead, ConnectionResetError)):
                    silent.read()
        idle.worker(wait=False)
        assert json.loads(waiting.read())["status"] == "invalid"


def test_for_a_spreadsheet_ids_that_it_would_change_are_marked(http):
    changed = ["007", "1e5", "2024-01-15", "1" * 20, "1.50", "Mar 3", "12:30 pm", "TRUE", "-1"]
    kept = ["0", "42", "5f0c1d", "puzzle-7", "é", "may", "t"]
    job = {"boards": ["." * 81] * len(changed + kept), "ids": changed + kept}
    place = http.post("/v1/jobs?wait=30", json=job).headers["location"]
    answer = http.get(f"{place}/verdicts?spreadsheet=true", headers={"Accept": "text/csv"})
    header, *rows = answer.content.decode().splitlines()
    assert header.startswith("\ufeffindex,id")
    assert [row.split(",")[1] for row in rows] == [f"'{name}" for name in changed] + kept
