"""An upgrade with real processes: those of each release, and a new worker that migrates."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sudokuq import validate_many
from tests.ledger.stored import load, restore, snapshot
from tests.support import release
from tests.support.boards import INVALID, VALID, as_lines, generate, noise
from tests.support.deployment import dumped, sudokuq
from tests.support.processes import eventually

pytestmark = pytest.mark.slow

# Each becomes several chunks. Most of the noise is invalid.
BULK, NOISE = as_lines(generate(6000)), as_lines(noise(3000))


@pytest.fixture(scope="session", params=[release.VERSION_1_0, release.VERSION_1_1])
def old(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    return release.unpack(request.param, folder) or pytest.skip(release.NO_HISTORY)


def submit(http, boards):
    return http.post("/v1/jobs", json={"boards": boards}).raise_for_status().json()["id"], boards


def test_a_new_worker_takes_over_and_the_release_can_then_change_nothing(deploy, old):
    here, notices = deploy(lease=1, max_backlog_mb=1), []
    http, worker = here.gateway(**old), here.start("sudokuq-worker", "--concurrency", 1, **old)
    jobs = [submit(http, NOISE)]
    assert http.get(f"/v1/jobs/{jobs[0][0]}?wait=60").json()["state"] == "done"
    worker.children()[0].suspend()  # It is handed one message, which is then lost with it.
    jobs += [submit(http, boards) for boards in ([VALID], BULK, [INVALID])]
    worker.kill()

    here.client._session.notify._tell = notices.append
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(here.client.submit, [VALID])
        assert "start a new worker, which migrates them" in eventually(lambda: notices)[0]
        new = here.worker()
        jobs.append((waiting.result().id, [VALID]))
    assert "migrated 4 jobs to format 3" in new.log
    for job_id, boards in jobs:
        assert dumped(here.client.verdicts(job_id, timeout=60)) == dumped(validate_many(boards))
    assert here.total("valid") + here.total("invalid") == sum(len(boards) for _, boards in jobs)
    new.kill()

    before, job_id = snapshot(here), jobs[0][0]
    worker.start()
    eventually(lambda: "WRONGTYPE" in worker.log, 60)
    replies = [http.post("/v1/jobs", json={"boards": [VALID], "key": "k"}), http.get("/v1/status")]
    replies += [http.post(f"/v1/jobs/{job_id}/{action}") for action in ("cancel", "retry")]
    replies += [http.get(f"/v1/jobs/{job_id}"), http.delete(f"/v1/jobs/{job_id}")]
    assert [reply.status_code for reply in replies if reply.is_success] == []
    assert sudokuq("submit", "-", stdin="\n".join(BULK).encode(), env=here.env | old).returncode > 1
    after = snapshot(here)
    staged = [after.pop(name) and here.redis.admin.ttl(name) for name in after.keys() - before]
    assert (after, [0 < ttl <= 300 for ttl in staged]) == (before, [True])


def test_a_running_worker_migrates_an_older_store_that_comes_back(deploy, own_redis):
    here, stored = deploy(own_redis(), ttl=3e8), load("format-2-in-flight")
    (worker := here.worker()).freeze()
    here.redis.admin.flushall()
    restore(here, stored)
    worker.thaw()
    assert here.client.wait(stored["jobs"][-1]["job"]["id"], timeout=30).state == "done"


def test_a_worker_that_is_killed_after_every_step_gets_through(deploy, tmp_path):
    here, stored, starts = deploy(ttl=3e8), load("format-2-in-flight"), 0
    restore(here, stored)
    fault = {"FAULT_AT": "migration", "FAULT_ON": "worker", "FAULT_FILE": tmp_path}
    while here.redis.admin.type(here.keys.version) == b"hash" or (
        here.redis.admin.get(here.keys.version) != b"3"
    ):
        victim = here.worker(app="tests.support.faulty_worker", wait=False, **fault)
        eventually(lambda victim=victim: not victim.alive, 60)
        starts += 1
    here.worker()
    states = [here.client.wait(job["job"]["id"], timeout=30).state for job in stored["jobs"]]
    assert (starts >= 4, states.count("done"), len(states)) == (True, 9, 12)
