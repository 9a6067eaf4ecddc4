"""Producers that die, dawdle or outrun the workers, and jobs that vanish under their reader."""

import logging
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from sudokuq import SudokuqError
from tests.support.boards import VALID, as_text, generate
from tests.support.processes import eventually

TEXT = as_text(generate(20_000))


def half_uploaded(deployment):
    producer = deployment.popen("submit", "--key", "k")
    producer.stdin.write(TEXT)
    producer.stdin.flush()
    (job_id,) = eventually(lambda: deployment.redis.admin.zrange(deployment.keys.uploads, 0, -1))
    return producer, job_id.decode()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.sample(3, rest="slow")
def test_half_an_upload_is_removed(deploy, ending):
    # Only a killed producer may rely on the sweeper.
    deployment = deploy(lease=1 if ending == signal.SIGKILL else 600, max_backlog_mb=1)
    deployment.worker()
    producer, job_id = half_uploaded(deployment)
    eventually(lambda: deployment.total("valid") and not deployment.total("chunks:bulk"))
    assert deployment.client.jobs([job_id]) == [None]
    producer.send_signal(ending)
    assert producer.wait(30) == (-9 if ending == signal.SIGKILL else 128 + ending)
    eventually(lambda: deployment.job_keys() == [])
    assert (producer.stdout.read(), deployment.total("done")) == (b"", 0)
    assert deployment.client.submit([VALID], key="k").total == 1


@pytest.mark.slow
def test_a_slow_producer_is_not_taken_for_dead(deploy):
    deployment = deploy(lease=1, max_backlog_mb=1)
    deployment.worker()
    producer, job_id = half_uploaded(deployment)
    admin, uploads = deployment.redis.admin, deployment.keys.uploads
    first_deadline = admin.zscore(uploads, job_id)
    eventually(lambda: admin.zscore(uploads, job_id) > first_deadline + 4000)
    assert producer.communicate(TEXT)[0].decode().strip() == job_id
    assert deployment.client.wait(job_id, timeout=30).checked == 40_000


def test_a_producer_that_was_dropped_is_told(deploy):
    deployment = deploy(lease=0.5, max_backlog_mb=1)
    deployment.worker()
    producer, _ = half_uploaded(deployment)
    producer.send_signal(signal.SIGSTOP)
    eventually(lambda: deployment.job_keys() == [])
    producer.send_signal(signal.SIGCONT)
    printed, errors = producer.communicate(TEXT)
    assert (producer.returncode, printed, b"submit it again" in errors) == (3, b"", True)
    assert deployment.job_keys() == []


@pytest.mark.slow
def test_producers_wait_for_room_and_small_jobs_keep_theirs(deploy, caplog):
    deployment, boards = deploy(lease=1, max_backlog_mb=1), generate(100_000)
    client = deployment.client
    worker = deployment.worker()
    worker.children()[0].suspend()  # Nothing is checked, but the sweeper looks for dead uploads.
    with ThreadPoolExecutor() as threads, caplog.at_level(logging.WARNING, "sudokuq"):
        uploads = [threads.submit(client.submit, boards) for _ in range(2)]
        eventually(lambda: "backlog is full" in caplog.text)
        small = client.submit([VALID], timeout=0)
        began, peak = time.monotonic(), 0
        while wait(uploads, timeout=0.002).not_done:
            peak = max(peak, client.status().backlog_bytes)
            if time.monotonic() - began > 3:  # Longer than an upload may be silent.
                worker.thaw()
    assert 2**19 < peak <= 2**20
    jobs = [client.wait(job.id, timeout=60) for job in (small, *(u.result() for u in uploads))]
    assert [job.checked for job in jobs] == [1, len(boards), len(boards)]


def test_a_producer_gives_up_without_progress(deploy):
    deployment = deploy(max_backlog_mb=0.25)
    done = deployment.run("submit", "--timeout", 1, stdin=TEXT)
    assert (done.returncode, done.stdout, "add workers" in done.stderr) == (3, "", True)
    assert deployment.job_keys() == []


def test_small_jobs_do_not_queue_behind_bulk(deploy):
    deployment = deploy(max_backlog_mb=1)
    bulk = [deployment.client.submit(generate(200)) for _ in range(80)]
    small = deployment.client.submit([VALID])
    deployment.worker()
    ends = [deployment.client.wait(job.id, timeout=60).finished_at for job in (small, bulk[10])]
    assert ends[0] < ends[1]


@pytest.mark.parametrize("how", ["expires", "is deleted"])
def test_a_job_that_goes_while_it_is_read_is_an_error(deploy, how):
    deployment = deploy(max_backlog_mb=1)
    deployment.worker()
    job = deployment.client.submit(generate(20_000), key="k", ttl=2 if how == "expires" else 600)
    verdicts = deployment.client.verdicts(job.id)
    assert next(verdicts).index == 0
    if how == "is deleted":
        deployment.client.delete(job.id)
    eventually(lambda: deployment.job_keys() == [])
    with pytest.raises(SudokuqError) as error:
        list(verdicts)
    assert error.value.code == "unknown_job"
