"""Our worker among other Celery apps, clients and monitors."""

import os
import subprocess
import sys

import pytest
from celery import Celery, signature

from tests.support.boards import VALID
from tests.support.deployment import MACOS
from tests.support.processes import eventually

# Each would fail if it were used, and none leads to a server.
STRAY = {
    "CELERY_BROKER_URL": "no+such://",
    "CELERY_BROKER_READ_URL": "no+such://",
    "CELERY_BROKER_WRITE_URL": "no+such://",
    "CELERY_RESULT_BACKEND": "nosuch://",
    "CELERY_CONFIG_MODULE": "no_such_module",
    "CELERY_LOADER": "no_such_module:Loader",
}
USERS_PROGRAM = """
import os
import billiard.pool, celery

theirs = celery.Celery("theirs")

@celery.shared_task
def add(a, b):
    return a + b

def process_state():
    variables = {k: v for k, v in os.environ.items() if k.startswith(("CELERY_", "PYTHON"))}
    return variables, billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT

before = process_state()
from sudokuq_worker import app as ours

assert process_state() == before
assert celery.current_app.main == add.app.main == "theirs"
assert celery._state.default_app is not ours
assert "sudokuq.validate" not in theirs.tasks
assert ours.send_task("sudokuq.validate", ["." * 81]).get(timeout=30)["valid"]
"""


@pytest.fixture
def caller(resources):
    """A stock Celery client's way to call `sudokuq.validate` in a deployment."""

    def connect(deployment):
        url = deployment.redis.url
        app = resources.enter_context(Celery(broker=url, backend=url, set_as_current=False))
        return lambda *arguments, **options: app.send_task(
            "sudokuq.validate", arguments, queue=deployment.keys.tasks, **options
        )

    return connect


@pytest.mark.one_server
def test_importing_our_app_leaves_a_users_own_alone(service):
    env = service.env | {
        "CELERY_BROKER_URL": "memory://",
        "CELERY_RESULT_BACKEND": "cache+memory://",
    }
    done = subprocess.run([sys.executable, "-c", USERS_PROGRAM], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.one_server
@pytest.mark.parametrize(("app", "system"), [(None, MACOS), ("sudokuq_worker", {})])
@pytest.mark.sample(2, rest="slow")
def test_stray_celery_variables_are_ignored(deploy, caller, app, system):
    deployment = deploy()
    deployment.worker(app=app, **STRAY, **system)
    assert deployment.client.wait(deployment.client.submit([VALID]).id, timeout=30).valid == 1
    theirs = f"{deployment.keys.tasks}-theirs"
    linked = caller(deployment)(VALID, link=signature("their.task", queue=theirs))
    assert linked.get(timeout=30)["valid"]
    eventually(lambda: deployment.redis.admin.llen(theirs) == 1)


@pytest.mark.one_server
def test_a_dropped_call_is_logged_with_the_way_out_and_no_call_harms_health(deploy, caller):
    deployment = deploy()
    worker, call = deployment.worker(), caller(deployment)
    call(VALID, compression="gzip")
    eventually(lambda: "it is compressed; send it without `compression`" in worker.log)
    with pytest.raises(TypeError):
        call(VALID, None, "one too many").get(timeout=30)
    assert call(VALID, link=signature("their.task")).get(timeout=30)["valid"]
    eventually(lambda: "'their.task'; if that is a `link=`" in worker.log)
    assert "not consuming" not in worker.log
    assert deployment.healthy()


def test_with_events_a_worker_sends_heartbeats(own_redis, deploy, resources):
    deployment = deploy(own_redis())
    events = resources.enter_context(deployment.redis.admin.pubsub())
    events.psubscribe("*celeryev/worker.heartbeat")
    deployment.start("celery", "-A", "sudokuq_worker", "worker", "-c", 1, "-E")
    eventually(lambda: events.get_message(ignore_subscribe_messages=True))


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs 2 Linux cores")
@pytest.mark.parametrize(
    ("command", "cgroup", "files"),
    [
        ("sudokuq-worker", "0::/", {"cpu.max": "50000 100000"}),
        (
            "celery -A sudokuq_worker worker",
            "1:cpu:/",
            {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"},
        ),
        ("taskset -c {core} sudokuq-worker", "0::/", {}),
    ],
    ids=["cgroup-v2", "cgroup-v1", "affinity"],
)
@pytest.mark.sample(3, rest="slow")
def test_the_default_concurrency_is_the_cores_that_may_be_used(
    deploy, program, tmp_path, command, cgroup, files
):
    program("taskset")
    (tmp_path / "cpu").mkdir()
    mount = (
        "from celery.utils import sysinfo\n"
        f"sysinfo.CGROUP_ROOT, sysinfo.PROC_SELF_CGROUP = '{tmp_path}', '{tmp_path}/cgroup'"
    )
    for name, text in (files | {"cgroup": cgroup, "sitecustomize.py": mount}).items():
        (tmp_path / name).write_text(text)
    command = command.format(core=min(os.sched_getaffinity(0)))
    worker = deploy().start(*command.split(), PYTHONPATH=tmp_path)
    eventually(lambda: "worker started" in worker.log, 60)
    assert len(worker.children()) == 1
