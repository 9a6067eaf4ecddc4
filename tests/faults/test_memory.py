"""Whatever the boards, jobs keep Redis near its `maxmemory`, and the sizing advice holds.

Nor does a client keep much of its own jobs.
"""

from contextlib import suppress

import numpy as np
import pytest

from sudokuq import SudokuqError, validate_many
from tests.support.boards import generate, noise
from tests.support.deployment import dumped
from tests.support.processes import eventually

HEAVY = {"variants": ["anti-knight", "anti-king", "diagonal"]}


def ones(count, size=9):
    return np.ones((count, size * size), np.uint8)


@pytest.mark.parametrize(
    ("boards", "rules", "megabytes"),
    [
        pytest.param(noise(40_000, filled=1), None, 16, id="random digits"),
        pytest.param(ones(8000), HEAVY, 16, id="all ones under variants"),
        pytest.param(ones(50_000, 4), None, 16, id="the smallest boards"),
        pytest.param(ones(2), HEAVY, 4, id="small jobs"),
    ],
)
@pytest.mark.sample(4, rest="slow")
def test_verdicts_do_not_push_redis_past_its_limit(own_redis, deploy, boards, rules, megabytes):
    deployment = deploy(own_redis("--maxmemory", f"{megabytes}mb"))
    client, jobs = deployment.client, []
    with suppress(SudokuqError):
        while True:
            jobs.append(client.submit(boards, rules=rules))
    deployment.worker(2)
    eventually(lambda: deployment.total("done") == len(jobs), 60)
    assert deployment.redis.admin.info("memory")["used_memory_peak"] < 1.1 * megabytes * 2**20
    first = (verdict for verdict, _ in zip(client.verdicts(jobs[-1].id), range(2), strict=False))
    assert dumped(first) == dumped(validate_many(boards[:2], rules=rules))


@pytest.mark.parametrize(
    ("make", "count", "size", "rules", "allowed"),
    [
        (generate, 200_000, 9, None, 16),
        (ones, 100_000, 9, HEAVY, 52),
        (ones, 10_000, 16, None, 320),
    ],
)
@pytest.mark.sample(3, rest="slow")
def test_the_operating_pages_bytes_a_board_are_enough(
    own_redis, deploy, make, count, size, rules, allowed
):
    deployment, boards = deploy(own_redis()), make(count, size)
    deployment.worker()
    deployment.client.wait(deployment.client.submit(boards, rules=rules).id, timeout=60)
    used = sum(map(deployment.redis.admin.memory_usage, deployment.job_keys()))
    assert used <= allowed * len(boards)


@pytest.mark.slow
def test_a_client_forgets_its_own_jobs_by_their_bytes(deploy):
    deployment = deploy()
    client, watcher = deployment.client, deployment.client._session.watcher
    with suppress(SudokuqError):
        client.wait(client.submit(ones(1)).id, timeout=0.01)
    eventually(lambda: client.submit(ones(1)) and watcher.inbox)
    jobs = [client.submit(ones(1), metadata={"text": "x" * 11_000}).id for _ in range(1000)]
    assert jobs[-1] in watcher._own
    assert sum(len(own.job.terms.metadata or b"") for own in watcher._own.values()) < 8 << 20
