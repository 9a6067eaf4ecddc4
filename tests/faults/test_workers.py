"""Workers that die, freeze, stop or are fed junk."""

import signal
from itertools import product

import pytest

from sudokuq import SudokuqError
from tests.support import reference
from tests.support.boards import INVALID, VALID, generate
from tests.support.deployment import MACOS, all_gone, dumped, spawned_children
from tests.support.junk import junk, message
from tests.support.processes import eventually
from tests.support.proxy import LossyProxy

FAULTY = "tests.support.faulty_worker"
LEASE = 1
# With a backlog of 1 MB, a chunk has about 2,400 boards.
SMALL_CHUNKS = {"max_backlog_mb": 1, "lease": LEASE}


@pytest.fixture
def armed(tmp_path):
    (tmp_path / "armed").touch()
    return tmp_path / "armed"


def assert_exact(deployment, job, boards):
    expected = reference.verdicts(boards)
    assert dumped(deployment.client.verdicts(job.id, timeout=60)) == expected
    valid = sum(verdict["valid"] for verdict in expected)
    done = deployment.client.job(job.id)
    assert (done.state, done.valid, done.checked) == ("done", valid, len(boards))


@pytest.mark.parametrize(
    ("at", "on", "fault", "system"),
    [
        *product(["claim", "commit"], ["child", "worker"], ["SIGKILL", "SIGSTOP"], [{}]),
        pytest.param("claim", "worker", "SIGKILL", MACOS, id="claim-worker-SIGKILL-macos"),
        pytest.param("commit", "child", "SIGKILL", MACOS, id="commit-child-SIGKILL-macos"),
    ],
)
@pytest.mark.slow
@pytest.mark.sample(3)
def test_another_takes_over(deploy, armed, at, on, fault, system):
    deployment, boards = deploy(**SMALL_CHUNKS), generate(10_000)
    victim = deployment.worker(
        app=FAULTY, FAULT_AT=at, FAULT_ON=on, FAULT=fault, FAULT_FILE=armed, **system
    )
    assert bool(spawned_children(victim.popen)) == bool(system)
    victim.freeze()
    other = deployment.worker(**system)
    other.freeze()
    victim.thaw()
    job = deployment.client.submit(boards)
    # The file goes first, and on a busy machine the signal may land much later.
    eventually(lambda: not armed.exists())
    if fault == "SIGSTOP":
        eventually(victim.has_stopped_process)
    elif on == "worker":
        eventually(lambda: not victim.alive)
    other.thaw()
    assert deployment.client.wait(job.id, timeout=LEASE + 3).state == "done"
    if at == "commit":
        eventually(lambda: "is sent again" in other.log + victim.log)

    if victim.alive:  # It wakes with a stale chunk in hand, and then has all the work to itself.
        other.kill()
        victim.thaw()
        assert deployment.client.wait(deployment.client.submit([VALID]).id, timeout=30).valid == 1
    assert_exact(deployment, job, boards)
    assert deployment.total("valid") + deployment.total("invalid") == len(boards) + victim.alive


def test_by_default_a_killed_workers_boards_are_checked_within_3_s(deploy, armed):
    deployment = deploy()
    victim = deployment.worker(app=FAULTY, FAULT_AT="commit", FAULT="hang", FAULT_FILE=armed)
    job = deployment.client.submit([VALID])
    eventually(lambda: not armed.exists())
    deployment.worker()
    admin, deadlines = deployment.redis.admin, deployment.keys.deadlines

    def deadline():
        return admin.zrange(deadlines, 0, 0, withscores=True)[0][1]

    first = deadline()
    eventually(lambda: deadline() > first + 2000)  # Alive, it keeps them for longer than a lease.
    assert deployment.total("resent") == 0
    victim.kill()
    assert deployment.client.wait(job.id, timeout=3).state == "done"


@pytest.mark.parametrize("fault", ["SIGSTOP", "hang"])
@pytest.mark.sample(2, rest="slow")
def test_a_child_that_hangs_is_replaced(deploy, armed, fault):
    deployment = deploy(lease=LEASE, max_attempts=1)
    worker = deployment.worker(
        app=FAULTY, FAULT_AT="poison", FAULT=fault, FAULT_FILE=armed, FAULT_LIMIT=1.5
    )
    jobs = [deployment.client.submit([board]) for board in ("9" * 81, VALID)]
    assert [deployment.client.wait(job.id, timeout=30).state for job in jobs] == ["failed", "done"]
    assert "was silent for 1.5 s" in worker.log


@pytest.mark.slow
def test_one_flaky_worker_refunds_no_attempts(own_redis, deploy, resources, armed):
    deployment = deploy(own_redis(), lease=LEASE, max_attempts=2)
    proxy = resources.enter_context(LossyProxy(deployment.redis.port))
    poisoned = {"app": FAULTY, "FAULT_AT": "poison", "FAULT_FILE": armed}
    deployment.worker(2, **poisoned)
    flaky = deployment.worker(SUDOKUQ_REDIS_URL=proxy.url, **poisoned)
    job = deployment.client.submit(["9" * 81])
    for returns in range(1, 30):
        proxy.cut = True
        eventually(lambda returns=returns: flaky.log.count("until it is back") >= returns)
        proxy.cut = False
        eventually(lambda returns=returns: flaky.log.count("Redis is back") >= returns)
        if deployment.client.job(job.id).state == "failed":
            break
    assert (deployment.client.job(job.id).state, deployment.total("resent")) == ("failed", 1)


@pytest.mark.slow
def test_spawned_children_end_with_a_killed_parent(deploy):
    worker = deploy().worker(2, **MACOS)
    assert len(spawned_children(worker.popen)) == 2
    children = worker.children()
    worker.popen.kill()
    eventually(lambda: all_gone(children))


def test_two_workers_share_a_job(deploy, armed):
    deployment, boards = deploy(max_backlog_mb=1, lease=60), generate(10_000)
    first = deployment.worker(app=FAULTY, FAULT_AT="commit", FAULT="SIGSTOP", FAULT_FILE=armed)
    job = deployment.client.submit(boards)
    eventually(lambda: not armed.exists())
    second = deployment.worker()
    eventually(lambda: deployment.total("chunks:bulk") == 1)
    second.kill()
    assert 0 < deployment.client.job(job.id).checked < len(boards)
    first.thaw()
    assert_exact(deployment, job, boards)
    assert deployment.total("resent") == 0


def test_sigterm_finishes_what_it_holds(deploy, armed):
    deployment = deploy(lease=60)
    worker = deployment.worker(app=FAULTY, FAULT_AT="commit", FAULT="SIGSTOP", FAULT_FILE=armed)
    held = deployment.client.submit([INVALID])
    eventually(lambda: worker.children()[0].status() == "stopped")
    waiting = deployment.client.submit([VALID])
    worker.popen.send_signal(signal.SIGTERM)
    eventually(lambda: "Warm shutdown" in worker.log)
    worker.thaw()
    assert worker.popen.wait(10) == 0
    assert deployment.client.job(held.id).state == "done"
    assert deployment.client.status().workers == 0
    deployment.worker()
    assert deployment.client.wait(waiting.id, timeout=30).state == "done"


def test_a_message_popped_during_shutdown_is_put_back(deploy):
    deployment = deploy(lease=60)
    worker = deployment.worker()
    worker.popen.send_signal(signal.SIGTERM)
    eventually(lambda: "stopping" in worker.log or not worker.alive, every=0.005)
    job = deployment.client.submit([VALID])
    assert worker.popen.wait(10) == 0
    deployment.worker()
    assert deployment.client.wait(job.id, timeout=30).state == "done"


def test_a_poisonous_chunk_fails_only_its_job_and_retry_completes_it(deploy, armed):
    deployment, boards = deploy(**SMALL_CHUNKS, max_attempts=2), generate(10_000)
    client = deployment.client
    boards[5000] = 9
    bulk = client.submit(boards, key="k")
    small = [client.submit([board]) for board in (VALID, "9" * 81, INVALID)]
    worker = deployment.worker(2, app=FAULTY, FAULT_AT="poison", FAULT_FILE=armed)

    assert [client.wait(job.id, timeout=60).state for job in small] == ["done", "failed", "done"]
    failed = client.wait(bulk.id, timeout=60)
    assert (failed.state, failed.error.code) == ("failed", "too_many_attempts")
    assert set(client.status().failed_jobs) == {bulk.id, small[1].id}
    eventually(lambda: f"job {bulk.id} failed" in worker.log)
    indexes = []
    with pytest.raises(SudokuqError, match="have no verdict") as error:
        indexes.extend(verdict.index for verdict in client.verdicts(bulk.id))
    assert (error.value.code, len(indexes)) == ("job_failed", failed.checked)
    assert (indexes[0], indexes[-1], 5000 in indexes) == (0, 9999, False)
    assert deployment.run("result", bulk.id).returncode == 3

    armed.unlink()
    assert deployment.run("retry", bulk.id).returncode == 0
    assert_exact(deployment, bulk, boards)
    assert deployment.total("valid") + deployment.total("invalid") == len(boards) + 2
    assert client.status().failed_jobs == [small[1].id]
    assert "not consuming" not in worker.log


def test_a_long_backlog_costs_no_attempts(deploy):
    deployment = deploy(lease=0.4, max_attempts=1)
    worker = deployment.worker()
    child = worker.children()[0]
    child.suspend()
    jobs = [deployment.client.submit([VALID]) for _ in range(3)]
    eventually(lambda: deployment.client.status().oldest_wait_seconds > 2)
    child.resume()
    assert [deployment.client.wait(job.id, timeout=30).state for job in jobs] == ["done"] * 3


def test_junk_is_logged_and_dropped(deploy, tmp_path):
    deployment, rubbish = deploy(lease=60), junk(tmp_path / "unpickled")
    odd_limit = message(headers={"id": "x", "task": "sudokuq.validate", "timelimit": ["a", "b"]})
    jobs = [deployment.client.submit([VALID])]
    for queue in deployment.keys.celery_queues:
        deployment.redis.admin.lpush(queue, *rubbish, odd_limit)
    jobs += [deployment.client.submit([VALID] * count) for count in (1, 500)]
    worker = deployment.worker()
    assert [deployment.client.wait(job.id, timeout=30).state for job in jobs] == ["done"] * 3
    eventually(lambda: not deployment.redis.admin.exists(*deployment.keys.celery_queues))
    eventually(lambda: worker.log.count("dropped junk") == 3 * len(rubbish))
    assert worker.alive
    assert "\x1b" not in worker.log
    assert not (tmp_path / "unpickled").exists()


def test_a_new_worker_counts_at_once_and_loads_no_command_line_of_celerys(deploy, run_first):
    """Its next sweep, and the end of a usual request for work, are an hour away."""
    variables = run_first(
        "import sys; sys.modules['celery.bin'] = None\n"
        "from sudokuq_worker import app, sweeper\n"
        "sweeper.SWEEP_SECONDS = app.conf.broker_transport_options['polling_interval'] = 3600"
    )
    deployment = deploy()
    worker = deployment.worker(**variables)
    assert (deployment.client.status().workers, "sitecustomize" in worker.log) == (1, False)


def test_a_worker_that_ends_on_an_error_exits_1(deploy, run_first):
    broken = run_first("from sudokuq_worker import sweeper; sweeper.Sweeper = None")
    worker = deploy().worker(wait=False, **broken)
    assert (worker.popen.wait(30), "Unrecoverable error" in worker.log) == (1, True)


@pytest.mark.slow
def test_health_means_consuming(deploy):
    deployment = deploy(lease=1)
    healthy = deployment.healthy
    assert not healthy()
    worker = deployment.worker()
    eventually(healthy)
    worker.children()[0].suspend()  # Its main process and its sweeper still run.
    deployment.client.submit([VALID])
    eventually(lambda: deployment.client.status().workers == 0 and not healthy())
    worker.thaw()
    eventually(healthy)


@pytest.mark.parametrize(
    ("breakage", "cause", "system"),
    [
        ("unknown_task", "before they claim a chunk: NotRegistered", {}),
        ("import", "ImportError: a library is missing", MACOS),
    ],
)
@pytest.mark.slow
def test_a_worker_that_starts_broken_says_so_and_recovers(deploy, armed, breakage, cause, system):
    deployment = deploy(lease=LEASE, max_attempts=1)
    worker = deployment.worker(
        app=FAULTY, wait=False, FAULT_AT=breakage, FAULT_FILE=armed, **system
    )
    eventually(lambda: cause in worker.log, 60)
    children = set()  # After two replacements, a sound worker would long have been counted.
    eventually(lambda: children.update(worker.children()) or len(children) >= 3 + bool(system))
    assert (deployment.healthy(), deployment.client.status().workers) == (False, 0)
    armed.unlink()
    eventually(lambda: deployment.healthy() and deployment.client.status().workers == 1)
    assert deployment.client.wait(deployment.client.submit([VALID]).id, timeout=30).valid == 1


@pytest.mark.slow
def test_a_worker_that_breaks_later_leaves_the_queue_alone_until_it_recovers(deploy, armed):
    deployment = deploy(lease=LEASE, max_attempts=1)
    armed.unlink()
    worker = deployment.worker(app=FAULTY, FAULT_AT="refused", FAULT_FILE=armed, **MACOS)
    armed.touch()
    job = deployment.client.submit([VALID])
    eventually(lambda: deployment.client.status().workers == 0 and not deployment.healthy())
    assert "before they claim a chunk: UnavailableError: Redis refuses this child" in worker.log
    # The spawned child's own line, in the worker's format.
    assert " WARNING left a claim to the sweeper" in worker.log
    armed.unlink()
    assert deployment.client.wait(job.id, timeout=30).valid == 1
    eventually(deployment.healthy)


def test_a_reset_connection_costs_no_task_and_logs_no_deprecation(own_redis, deploy, armed):
    deployment = deploy(own_redis(), lease=60)
    worker = deployment.worker(2, app=FAULTY, FAULT_AT="commit", FAULT="SIGSTOP", FAULT_FILE=armed)
    held = deployment.client.submit([INVALID])
    eventually(worker.has_stopped_process)
    deployment.redis.admin.client_kill_filter(_type="normal")
    eventually(lambda: "Connection to broker lost" in worker.log)
    assert deployment.client.wait(deployment.client.submit([VALID]).id, timeout=30).valid == 1
    worker.thaw()
    assert deployment.client.wait(held.id, timeout=30).invalid == 1
    assert "Deprecation" not in worker.log


def test_a_worker_logs_nothing_per_job(deploy):
    deployment = deploy()
    worker = deployment.worker()
    jobs = [deployment.client.wait(deployment.client.submit([VALID]).id) for _ in range(20)]
    assert "worker started" in worker.log
    assert not any(job.id in worker.log for job in jobs)
