"""A Redis user with the documented rights, and with too few."""

import re
from pathlib import Path

import pytest
from celery import Celery

from sudokuq import SudokuqError
from sudokuq.ledger import rights, scripts
from tests.support.boards import INVALID, VALID, generate
from tests.support.processes import DURABLE, ROOT, eventually
from tests.support.servers import OLDEST_REDIS, builds

PAGE = (ROOT / "docs/operating.md").read_text()
DOCUMENTED = re.search(r"ACL SETUSER sudokuq ([^`]*)", PAGE)[1].split()


@pytest.fixture
def as_user(own_redis, deploy):
    def open_namespace(*rules, name="redis-server"):
        redis = own_redis(*DURABLE, name=name)
        grant(redis, *rules)
        url = f"redis://sudokuq:PASSWORD@127.0.0.1:{redis.port}/0"
        return deploy(redis, namespace="sudokuq", redis_url=url, lease=600)

    return open_namespace


def grant(redis, *rules):
    redis.admin.execute_command("ACL", "SETUSER", "sudokuq", *rules)


@pytest.mark.parametrize("name", builds(mark=pytest.mark.slow))
def test_the_documented_rule_is_enough(as_user, name):
    deployment = as_user(*DOCUMENTED, name=name)
    client, redis = deployment.client, deployment.redis
    cancelled = client.cancel(client.submit(generate(200)).id)
    worker = deployment.worker()
    for boards in ([INVALID], generate(45_000)):
        job = client.submit(boards, key=str(len(boards)))
        assert len(list(client.verdicts(job.id, timeout=30))) == len(boards)
    client.delete(client.retry(cancelled.id).id)
    with Celery(broker=redis.url, backend=redis.url, set_as_current=False) as app:
        assert app.send_task("sudokuq.validate", [VALID], queue="sudokuq", priority=3).get(30)
    assert (client.status().warnings, "lacks" in worker.log) == ([], False)
    denied = {entry["object"] for entry in redis.admin.acl_log()}
    assert denied <= {"client|setinfo", "client"}  # redis-py names itself if it may.


@pytest.mark.parametrize("name", builds(OLDEST_REDIS))
def test_it_works_with_its_own_keys_alone_and_says_what_is_missing(as_user, name):
    rules = ("on", ">PASSWORD", "resetchannels", "~sudokuq", "~sudokuq:*", "+@all", "-info")
    deployment = as_user(*rules, name=name)
    jobs = [deployment.client.submit([INVALID]) for _ in range(3)]
    worker = deployment.worker()
    assert [deployment.client.wait(job.id, timeout=30).invalid for job in jobs] == [1] * 3
    assert (deployment.total("invalid"), deployment.client.status().backlog_bytes) == (3, 0)
    printed = deployment.run("status").stdout
    for rule in ("+info", "&sudokuq:*", "~sudokuq??[369]", "~celery-task-meta-*"):
        assert rule in printed
        eventually(lambda rule=rule: rule in worker.log)


@pytest.mark.parametrize("name", builds())
@pytest.mark.parametrize("command", ["hincrby", "brpop"])
def test_a_worker_waits_for_a_right_and_harms_nothing(as_user, name, command):
    deployment = as_user(*DOCUMENTED, name=name)
    job = deployment.client.submit([INVALID])
    grant(deployment.redis, f"-{command}")
    worker = deployment.worker(wait=False)
    eventually(lambda: f"lacks +{command}" in worker.log, 60)
    assert f"lacks +{command}" in deployment.run("status").stdout
    assert deployment.client.job(job.id) == job
    grant(deployment.redis, f"+{command}")
    assert deployment.client.wait(job.id, timeout=30).invalid == 1
    assert "Traceback" not in worker.log


@pytest.mark.parametrize(
    ("rules", "named"), [(["-lpush"], "+lpush"), (["resetkeys", "~sudokuq:3:job:*"], "~sudokuq:*")]
)
def test_a_submit_without_a_right_stores_nothing(as_user, rules, named):
    deployment = as_user(*DOCUMENTED, *rules)
    with pytest.raises(SudokuqError, match=re.escape(named)):
        deployment.client.submit([VALID])
    assert deployment.redis.admin.keys() == []
    status = deployment.run("status")
    assert named in status.stdout + status.stderr
    grant(deployment.redis, *DOCUMENTED)
    assert deployment.client.submit([VALID]).total == 1


def test_every_command_of_every_script_is_tried():
    names = re.findall(r"function ops\.(\w+)", "".join(map(Path.read_text, scripts.FILES)))
    used = set().union(*(scripts.script_for(name, "n", "").commands for name in names))
    assert used == {*" ".join(rights._READS.values()).split(), *rights._WRITING}
