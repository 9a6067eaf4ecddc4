"""Each step of an upgrade from 1.0, with the real release: workers, readers, then submitters."""

import json

import pytest

from sudokuq import validate_many
from tests.support import release
from tests.support.boards import INVALID, VALID, as_lines, generate, noise
from tests.support.deployment import dumped, json_lines, sudokuq
from tests.support.processes import eventually

pytestmark = pytest.mark.slow

FAULTY = "tests.support.faulty_worker"
# Each becomes several chunks. Most of the noise is invalid, which format 2 would store otherwise.
BULK, NOISE = as_lines(generate(6000)), as_lines(noise(3000))


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    return release.unpack(release.VERSION_1_0, folder) or pytest.skip(release.NO_HISTORY)


@pytest.fixture
def here(deploy):
    return deploy(lease=1, max_backlog_mb=1)


def submit(http, boards):
    job = http.post("/v1/jobs", json={"boards": boards}).raise_for_status().json()
    assert "notes" not in job  # It really is the release.
    return job["id"]


def assert_read_by_us(deployment, jobs):
    for job_id, boards in jobs:
        assert dumped(deployment.client.verdicts(job_id, timeout=60)) == dumped(
            validate_many(boards)
        )
    checked = deployment.total("valid") + deployment.total("invalid")
    assert checked == sum(len(boards) for _, boards in jobs)
    assert deployment.client.status().backlog_bytes == 0


def test_released_producers_and_gateways_go_on_with_new_workers(here, old):
    http = here.gateway(**old)
    jobs = [(submit(http, boards), boards) for boards in ([INVALID], [VALID], BULK, NOISE)]
    cancelled = submit(http, [VALID])
    assert http.post(f"/v1/jobs/{cancelled}/cancel").json()["state"] == "cancelled"
    here.worker()
    for job_id, boards in jobs:
        lines = http.get(f"/v1/jobs/{job_id}/verdicts", headers={"Accept": "application/x-ndjson"})
        assert json_lines(lines.text) == dumped(validate_many(boards))
    page = http.get(f"/v1/jobs/{jobs[0][0]}/verdicts").json()
    assert page["verdicts"] == dumped(validate_many([INVALID]))
    assert sudokuq("submit", INVALID, "--wait", env=here.env | old).returncode == 1
    status = http.get("/v1/status").json()
    assert (status["workers"], status["waiting_boards"], here.total("resent")) == (1, 0, 0)
    assert not here.redis.admin.exists(*here.keys.queues)


def test_new_readers_and_workers_take_over_what_the_release_left(here, old):
    http, worker = here.gateway(**old), here.worker(**old)
    jobs = [(submit(http, NOISE), NOISE)]
    here.client.wait(jobs[0][0], timeout=30)
    worker.children()[0].suspend()  # It is handed one message, which is then lost with it.
    jobs += [(submit(http, boards), boards) for boards in ([VALID], BULK, [INVALID])]
    worker.kill()
    here.worker()
    assert_read_by_us(here, jobs)


def test_a_released_worker_takes_over_from_a_new_one(here, old, tmp_path):
    (armed := tmp_path / "armed").touch()
    here.worker(app=FAULTY, FAULT_AT="commit", FAULT_ON="worker", FAULT_FILE=armed)
    http = here.gateway(**old)
    jobs = [(submit(http, boards), boards) for boards in (BULK, [INVALID])]
    eventually(lambda: not armed.exists())
    here.worker(**old)
    assert_read_by_us(here, jobs)


def test_a_mix_of_workers_and_formats_loses_nothing(here, old):
    http, older = here.gateway(**old), here.worker(2, **old)
    jobs = [(here.client.submit(BULK).id, BULK)]
    eventually(lambda: f"job {jobs[0][0]} was stored by a newer sudokuq" in older.log)
    assert http.get("/v1/status").json()["oldest_wait_seconds"] == 0
    here.worker()
    for round_number in range(4):
        for boards in [BULK[:3000], *[[INVALID]] * 20]:
            jobs += [(submit(http, boards), boards), (here.client.submit(boards).id, boards)]
        if round_number == 2:
            older.kill()
            older.start()
    assert_read_by_us(here, jobs)


def test_readers_go_before_submitters_because_a_released_poll_refuses_a_newer_job(here, old):
    http = here.gateway(**old)
    ids = [submit(http, [VALID]), here.client.submit([VALID]).id]
    refusal = http.get("/v1/jobs", params={"id": ids})
    assert (refusal.status_code, "newer sudokuq" in json.dumps(refusal.json())) == (503, True)
    assert [job.state for job in here.client.jobs(ids)] == ["queued"] * 2
