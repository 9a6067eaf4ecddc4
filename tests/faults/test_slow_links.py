"""Slow is not dead: a timeout measures silence."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sudokuq import SudokuqError
from tests.support.boards import VALID, generate
from tests.support.processes import eventually
from tests.support.proxy import LossyProxy

BOARDS = generate(19_000)  # One chunk of 780 kB.


@pytest.fixture
def slowly(own_redis, deploy, resources):
    """A deployment behind a slow link."""

    def open_namespace(bytes_per_second, query="", **settings):
        redis = own_redis()
        proxy = resources.enter_context(LossyProxy(redis.port, bytes_per_second, delay=0.02))
        return deploy(redis, redis_url=proxy.url + query, **settings), proxy

    return open_namespace


@pytest.mark.slow
def test_at_100_kb_a_second_a_job_finishes_with_nothing_sent_again(slowly, tmp_path):
    deployment, proxy = slowly(100_000, max_attempts=1)
    job = deployment.client.submit(BOARDS)
    assert proxy.up.carried < 1.1 * 41 * len(BOARDS)
    # No fault strikes, but fetching the chunk takes longer than a silent child is borne.
    limited = {"FAULT_AT": "claim", "FAULT_FILE": tmp_path / "never", "FAULT_LIMIT": 2}
    deployment.worker(app="tests.support.faulty_worker", **limited)
    admin, living = deployment.redis.admin, deployment.keys.workers
    eventually(lambda: not admin.exists(living) or deployment.total("done"), 60, every=0.2)
    assert (deployment.client.job(job.id).checked, deployment.total("resent")) == (len(BOARDS), 0)
    assert proxy.down.carried < 1.9 * 41 * len(BOARDS)


@pytest.mark.slow
def test_eight_processes_share_a_thin_link(own_redis, deploy, resources):
    deployment = deploy(own_redis(), max_attempts=1)
    proxy = resources.enter_context(LossyProxy(deployment.redis.port, 500_000, delay=0.02))
    jobs = [deployment.client.submit(BOARDS[:8000]) for _ in range(8)]
    deployment.worker(8, SUDOKUQ_REDIS_URL=proxy.url)
    assert {deployment.client.wait(job.id, timeout=90).state for job in jobs} == {"done"}
    assert deployment.total("resent") == 0


def test_a_slow_upload_needs_no_right_to_look_at_other_connections(slowly):
    deployment, _ = slowly(300_000, "?socket_timeout=1")
    deployment.redis.admin.execute_command("ACL", "SETUSER", "default", "-client", "-info")
    assert deployment.client.submit(BOARDS, timeout=0).total == len(BOARDS)


@pytest.mark.parametrize("fault", ["freezes", "is replaced", "hears no more"])
@pytest.mark.sample(3, rest="slow")
def test_a_slow_upload_still_notices_that_its_server_is_gone(slowly, own_redis, fault):
    deployment, proxy = slowly(100_000, "?socket_timeout=1")
    deployment.client.submit([VALID])
    other = own_redis()
    with ThreadPoolExecutor() as threads:
        upload = threads.submit(deployment.client.submit, BOARDS, timeout=0)
        eventually(lambda: proxy.up.carried > 100_000)
        proxy.silence_senders() if fault == "hears no more" else deployment.redis.freeze()
        if fault == "is replaced":
            proxy.target = other.port
        with pytest.raises(SudokuqError, match="no answer in time"):
            upload.result(20)
