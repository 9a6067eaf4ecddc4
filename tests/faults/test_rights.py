"""A Redis user with the documented rights, and with too few."""

import re
from pathlib import Path
from unittest import mock

import pytest
from celery import Celery, chord
from redis import Redis, ResponseError

from sudokuq import SudokuqError
from sudokuq.ledger import rights, scripts
from sudokuq.ledger.keys import Keys
from tests.support.boards import INVALID, VALID, generate
from tests.support.processes import DURABLE, ROOT, eventually
from tests.support.replication import QUICK_SYNC, Pair, SentinelServer
from tests.support.servers import OLDEST_REDIS, builds

PAGE = (ROOT / "docs/reference/redis.md").read_text()
DOCUMENTED, PLAIN_TASK = map(str.split, re.findall(r"ACL SETUSER sudokuq ([^`]*)", PAGE))
ON_A_CLUSTER = re.search(r"`(.*)` \| a cluster", PAGE)[1].replace("\\", "").split()
ON_SENTINELS = re.findall(r"`(.*?)`", re.search(r"on the Sentinels needs(.*?)\n\n", PAGE, re.S)[1])


@pytest.fixture
def as_user(own_redis, deploy):
    def open_namespace(*rules, name="redis-server"):
        redis = own_redis(*DURABLE, *QUICK_SYNC, "--maxmemory", "1gb", name=name)
        grant(redis, *rules)
        url = f"redis://sudokuq:PASSWORD@127.0.0.1:{redis.port}/0"
        return deploy(redis, namespace="sudokuq", redis_url=url, lease=600)

    return open_namespace


def grant(redis, *rules):
    redis.admin.execute_command("ACL", "SETUSER", "sudokuq", *rules)


def denied(redis):
    """But for redis-py's name, and the trials for the plain task."""
    found = {entry["object"] for entry in redis.admin.acl_log() if entry["context"] != "multi"}
    return found - {"client|setinfo", "client"}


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
    assert (client.status().warnings, "lacks" in worker.log, denied(redis)) == ([], False, set())


def test_the_documented_rule_has_only_what_is_tried():
    tried = {f"+{trial.command[0].lower()}" for trial in rights._trials(Keys("n"))}
    assert {rule for rule in DOCUMENTED if rule[0] == "+"} == tried - {"+setex"} | {"+multi"}


@pytest.mark.parametrize("name", builds())
def test_the_documented_rule_shows_and_harms_nothing_of_others(as_user, name):
    deployment = as_user(*DOCUMENTED, name=name)
    commands = ["SCAN 0", "RANDOMKEY", "DBSIZE", "PUBSUB CHANNELS", "PSUBSCRIBE *", "FLUSHDB"]
    commands += ["GET celery-task-meta-1", "SUBSCRIBE celery-task-meta-1", "SCRIPT FLUSH"]
    with Redis.from_url(deployment.settings.redis_url, protocol=2) as user:
        for command in [*commands, "FUNCTION FLUSH"]:
            with pytest.raises(ResponseError, match=r"permissions|unknown command .FUNCTION"):
                user.execute_command(*command.split())


@pytest.mark.slow
@pytest.mark.parametrize("name", builds())
def test_the_further_line_is_enough_for_the_plain_task_and_its_chords(as_user, name):
    deployment = as_user(*DOCUMENTED, *PLAIN_TASK, "~mine", "~mine??[369]", name=name)
    redis, worker = deployment.redis, deployment.worker()
    with Celery(broker=redis.url, backend=redis.url, set_as_current=False) as app:
        assert app.send_task("sudokuq.validate", [VALID], queue="sudokuq", priority=3).get(30)
        calls = [app.signature("sudokuq.validate", [b], queue="sudokuq") for b in (VALID, INVALID)]
        # With no subscriptions, which Celery would try to end after Redis has gone.
        with mock.patch.object(app.backend.result_consumer, "consume_from"):
            chord(calls, app.signature("mine.save", queue="mine"), app=app).delay()
        eventually(lambda: redis.admin.llen("mine") and not redis.admin.keys("*taskset*.j"))
    assert (deployment.client.status().warnings, "lacks" in worker.log) == ([], False)
    assert denied(redis) == set()


@pytest.mark.slow
def test_a_replica_needs_the_right_to_wait(as_user, own_redis):
    deployment = as_user(*DOCUMENTED, "-wait")
    first = deployment.client.submit([VALID])
    Pair(deployment.redis, own_redis())
    with pytest.raises(SudokuqError, match=r"lacks \+wait"):
        deployment.new_client().submit([VALID])
    assert list(deployment.client.list_jobs()) == [first]
    grant(deployment.redis, "+wait")
    assert deployment.client.submit([VALID]).total == 1


@pytest.mark.slow
def test_the_documented_rule_for_sentinels_is_enough(own_redis, deploy, tmp_path, resources):
    pair = Pair(own_redis(*QUICK_SYNC), own_redis())
    sentinel = resources.enter_context(SentinelServer(pair, tmp_path))
    grant(sentinel, "on", ">PASSWORD", *ON_SENTINELS)
    url = f"{sentinel.url}?sentinel_username=sudokuq&sentinel_password=PASSWORD"
    deployment = deploy(pair.master, redis_url=url)
    assert deployment.client.submit([VALID]).total == 1
    eventually(lambda: any(client["sub"] != "0" for client in sentinel.admin.client_list()))
    assert denied(sentinel) == set()


@pytest.mark.parametrize("name", builds(OLDEST_REDIS))
def test_it_works_with_its_own_keys_alone_and_says_what_is_missing(as_user, name):
    rules = ("on", ">PASSWORD", "resetchannels", "~sudokuq", "~sudokuq:*", "+@all", "-info")
    deployment = as_user(*rules, "~celery-task-meta-*", name=name)
    jobs = [deployment.client.submit([INVALID]) for _ in range(3)]
    worker = deployment.worker()
    assert [deployment.client.wait(job.id, timeout=30).invalid for job in jobs] == [1] * 3
    assert (deployment.total("invalid"), deployment.client.status().backlog_bytes) == (3, 0)
    printed = deployment.run("status").stdout
    for rule in ("+info", "&sudokuq:*", "~sudokuq??[369]", "&celery-task-meta-*"):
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
