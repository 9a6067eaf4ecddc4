"""The Compose files in real containers, started by the commands that the docs show."""

import json

import httpx
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

from sudokuq_producer.local.stack import is_listening
from tests.containers.project import (
    PATIENCE_SECONDS,
    Project,
    documented,
    documented_under,
    what_is_missing,
)
from tests.support import reference
from tests.support.boards import INVALID, as_text, generate
from tests.support.deployment import json_lines
from tests.support.processes import ROOT, eventually
from tests.support.receiver import SECRET

pytestmark = [pytest.mark.containers, pytest.mark.timeout(2 * PATIENCE_SECONDS)]

GATEWAY = "http://127.0.0.1:8000"
# Under Podman, containers may not reach each other for a minute after one has come or gone.
SETTLE_SECONDS = 180
ONE_REDIS = {
    "files": ["docker-compose.yml"],
    "masters": ["redis"],
    "lines": documented("README.md"),
}
CLUSTER = {
    "files": ["docker-compose.yml", "docker-compose.cluster.yml"],
    "masters": ["redis", "redis-2", "redis-3"],
    "lines": documented("docs/reference/redis.md", "docker-compose.cluster.yml"),
}
only_one_redis = pytest.mark.parametrize("running", [ONE_REDIS], ids=["one Redis"], indirect=True)
BOARDS, COPIES = generate(2000, 4), 30
# No board breaks these. They make the job last for seconds, in hundreds of chunks.
BUSY_WORK = {"constraints": [{"type": "palindrome", "cells": [[0, 0]] * 500}] * 100}


class Service(Project):
    def __init__(self, files, masters, lines):
        super().__init__(*files)
        self.up_line, self.submit_line = lines
        self.expected = {(name, "healthy"): 1 for name in (*masters, "gateway")}
        self.expected["worker", "healthy"] = 3

    def up(self):
        self.sh(self.up_line)
        self.wait_until_healthy()

    def wait_until_healthy(self, *more):
        expected = self.expected | {(name, "healthy"): 1 for name in more}
        try:
            eventually(lambda: self.health() == expected, SETTLE_SECONDS, every=0.5)
        except AssertionError:
            pytest.fail(f"{self.health()}\n{self.sh('docker compose logs --tail 20')}")
        eventually(lambda: get("/v1/status")["workers"] == 3, SETTLE_SECONDS)


@pytest.fixture(scope="module", params=[ONE_REDIS, CLUSTER], ids=["one Redis", "cluster"])
def running(request):
    if missing := what_is_missing():
        pytest.exit(missing, returncode=1)
    with Service(**request.param) as service:
        yield service


@pytest.fixture
def service(running):
    """Whatever the last test killed is started again."""
    if running.health() != running.expected:
        running.up()
    return running


@pytest.fixture
def long_job(tmp_path):
    """A folder with its boards and its rules."""
    (tmp_path / "boards.txt").write_bytes(as_text(BOARDS) * COPIES)
    (tmp_path / "rules.json").write_text(json.dumps(BUSY_WORK))
    tmp_path.chmod(0o755)  # The container has a user of its own.
    return tmp_path


def request(method, path, **options):
    """As a caller would, it asks again while the gateway has lost Redis."""

    def served():
        answer = httpx.request(method, GATEWAY + path, timeout=90, trust_env=False, **options)
        return answer.status_code != 503 and answer.raise_for_status()

    return eventually(served, SETTLE_SECONDS, every=1)


def get(path):
    return request("GET", path).json()


def submit():
    return request("POST", "/v1/jobs", content=INVALID).json()["id"]


def counter(name):
    text = eventually(
        lambda: "sudokuq_redis_up 1" in (text := request("GET", "/metrics").text) and text,
        SETTLE_SECONDS,
        every=1,
    )
    families = text_string_to_metric_families(text)
    return sum(each.value for family in families for each in family.samples if each.name == name)


def ended(job_id):
    eventually(lambda: get(f"/v1/jobs/{job_id}?wait=60")["finished_at"], 300)
    return get(f"/v1/jobs/{job_id}")


def job_that_loses_a_worker(service, folder):
    """A kill may fall between two claims, so it is repeated until it costs a chunk."""
    resent = counter("sudokuq_chunks_resent_total")
    for _ in range(12):
        job = kill_a_worker_in_mid_job(service, folder)
        if counter("sudokuq_chunks_resent_total") > resent:
            return job
    pytest.fail("no chunk was sent again")


def kill_a_worker_in_mid_job(service, folder):
    """Check the counts, and give the finished job."""
    counted = counter("sudokuq_boards_total")
    victim, *others = service.sh("docker compose ps --all --quiet worker").split()
    service.sh("docker compose stop worker")  # Or they would keep pace with the upload.
    producer = f"docker compose run --rm --no-deps --volume {folder}:/job:ro producer"
    job_id = service.sh(f"{producer} submit /job/boards.txt --rules /job/rules.json").split()[-1]
    service.sh(f"docker start {victim}")
    eventually(lambda: get(f"/v1/jobs/{job_id}")["checked"], SETTLE_SECONDS)
    service.sh(f"docker kill {victim}")
    assert get(f"/v1/jobs/{job_id}")["state"] == "running"
    service.sh(f"docker start {' '.join(others)}")

    job, total = ended(job_id), len(BOARDS) * COPIES
    valid = COPIES * sum(verdict["valid"] for verdict in reference.verdicts(BOARDS))
    assert (job["state"], job["checked"]) == ("done", total)
    assert (job["valid"], job["invalid"], job["malformed"]) == (valid, total - valid, 0)
    assert counter("sudokuq_boards_total") == counted + total
    return job


def test_the_documented_commands_check_boards_and_serve_the_page(service):
    # Some of the examples are bad boards. Podman 4.3 loses the status of a container under --rm.
    for line in (service.submit_line, service.submit_line.replace("--rm ", "")):
        printed = service.sh(f"{line}; echo $?")
        assert "\n4 boards: 2 valid (1 solved), 1 invalid, 1 malformed\n" in printed
    assert printed.endswith("\n1\n")
    assert (
        json.loads(service.sh("docker compose run --rm producer status --json"))["warnings"] == []
    )
    assert request("GET", "/").text.startswith("<!doctype html>")


def test_a_killed_worker_loses_and_doubles_nothing(service, long_job):
    job_that_loses_a_worker(service, long_job)


def test_finished_and_waiting_jobs_outlive_their_containers(service):
    finished = ended(submit())
    service.sh("docker compose stop worker")
    waiting = submit()
    assert get(f"/v1/jobs/{waiting}")["state"] == "queued"
    service.sh("docker compose down")
    assert service.health() == {}
    service.up()
    assert (get(f"/v1/jobs/{finished['id']}"), ended(waiting)["invalid"]) == (finished, 1)


@only_one_redis
def test_a_backup_is_restored_and_a_damaged_one_changes_nothing(service, resources):
    backup, down, restore, up = documented_under("Backups")
    file = ROOT / restore.split()[-1]
    assert not file.exists(), "this test would overwrite your backup"
    resources.callback(file.unlink, missing_ok=True)
    saved = ended(submit())
    service.sh(backup)
    later, whole = ended(submit()), file.read_bytes()
    assert "Redis is running" in service.sh(f"{restore} 2>&1; true")

    file.write_bytes(whole[:-9])
    assert "RDB ERROR" in service.sh(f"{down}; {restore}; {up}")
    service.wait_until_healthy()
    assert get(f"/v1/jobs/{later['id']}") == later

    file.write_bytes(whole)
    service.sh(f"{down} && {restore} && {up}")
    service.wait_until_healthy()
    assert (get(f"/v1/jobs/{saved['id']}"), ended(submit())["invalid"]) == (saved, 1)
    with pytest.raises(httpx.HTTPStatusError, match="404"):
        get(f"/v1/jobs/{later['id']}")


@only_one_redis
def test_redis_is_published_only_when_asked_and_with_a_password(service, resources):
    assert not is_listening(6379)
    resources.callback(service.sh, "docker compose down")
    on_the_host = f"sudokuq submit {INVALID} --wait --summary; true"
    assert "1 invalid" in service.sh("\n".join([*documented_under("Published ports"), on_the_host]))
    service.wait_until_healthy()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1").ping()


def test_the_webhooks_profile_delivers_the_end_of_a_job_that_lost_a_worker(
    service, long_job, resources
):
    receiver = f"{service.name}-receiver"
    (line,) = documented("docs/guides/production.md", "webhooks up")
    as_python = f"--detach --no-deps --name {receiver} --entrypoint python producer"
    service.sh(f"docker compose run {as_python} tests/containers/receiver.py")
    resources.callback(service.sh, f"docker rm --force {receiver}")
    resources.callback(service.sh, "docker compose rm --stop --force notifier")
    service.sh(line, WEBHOOK_URL=f"http://{receiver}:8080/hook", SUDOKUQ_WEBHOOK_SECRET=SECRET)
    service.wait_until_healthy("notifier")
    job = job_that_loses_a_worker(service, long_job)

    def delivered():
        posts = json_lines(service.sh(f"docker logs {receiver}"))
        events = [Webhook(SECRET).verify(body, headers) for body, headers in posts]
        return [event["data"] for event in events if event["data"]["id"] == job["id"]]

    sent = eventually(delivered, SETTLE_SECONDS, every=0.5)[0]
    too_long_for_a_webhook = {"rules": None, "notes": None}
    assert sent | too_long_for_a_webhook == job | too_long_for_a_webhook
