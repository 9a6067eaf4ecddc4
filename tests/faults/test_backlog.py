"""A long backlog makes no job wait out of turn, and no call cost more."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sudokuq.ledger import upkeep, uploads
from tests.ledger import by_hand
from tests.ledger.chunks import chunks_of
from tests.support.boards import generate
from tests.support.processes import eventually


def test_a_new_job_starts_within_a_chunk_of_each_running_job(deploy):
    deployment = deploy()
    for name in ("first", "second"):
        uploads.submit(deployment.ledger, chunks_of(name, 400))
    newcomer = deployment.client.submit(generate(100))
    with deployment.redis.admin.pubsub(ignore_subscribe_messages=True) as commits:
        commits.psubscribe(f"{deployment.keys.changes}*")
        deployment.worker()
        order = [eventually(commits.get_message)["channel"].decode() for _ in range(8)]
    names = [channel.rpartition(":")[2] for channel in order]
    names.remove("events")  # The newcomer's end.
    assert names == ["first", "second", newcomer.id, "first", "second", "first", "second"]


def test_a_new_job_finds_room_while_a_larger_one_fills_the_backlog(deploy):
    deployment, full = deploy(max_backlog_mb=1), threading.Event()
    worker = deployment.worker()
    # Counts as alive, but checks nothing.
    deployment.redis.admin.zadd(deployment.keys.workers, {upkeep.new_worker_name(): 2**52})
    worker.freeze()
    deployment.client._session.notify._tell = lambda notice: full.set()
    with ThreadPoolExecutor() as threads:
        large = threads.submit(deployment.client.submit, generate(60_000))
        assert full.wait(30)
        try:
            newcomer = deployment.client.submit(generate(2400), timeout=0)
        finally:
            worker.thaw()
    ends = [
        deployment.client.wait(j.id, timeout=30).finished_at for j in (newcomer, large.result())
    ]
    assert ends[0] < ends[1]


def most_commands_in_one_call(deployment, act):
    """Counts what scripts run, none of which may search a whole list."""
    with deployment.redis.admin.monitor() as monitor:
        act()
        deployment.redis.admin.echo("over")
        counts = [0]
        while (seen := monitor.next_command())["command"] != "ECHO over":
            assert not seen["command"].startswith(("LREM", "KEYS", "LPOS"))
            counts += [counts.pop() + 1] if seen["client_type"] == "lua" else [0]
    return max(counts)


@pytest.mark.parametrize("action", ["cancel", "delete", "expire"])
@pytest.mark.sample(3, rest="slow")
def test_a_call_does_no_more_for_a_larger_job_or_a_longer_backlog(own_redis, deploy, action):
    def cost(scale):
        deployment = deploy(own_redis(), lease=600)
        uploads.submit(deployment.ledger, chunks_of("large", 300 * scale))
        if action == "expire":
            while deployment.total("chunks:bulk") > 1:
                by_hand.finish(deployment, by_hand.claim(deployment))
        last = by_hand.claim(deployment)
        small = [chunks_of(f"small{at}", 1)[0] for at in range(1000 * scale)]
        uploads.submit(deployment.ledger, small)

        def act():
            by_hand.finish(deployment, last)
            by_hand.sweep(deployment)
            if action != "expire":
                for job_id in ("large", small[-1].job_id):
                    getattr(deployment.client, action)(job_id)

        return most_commands_in_one_call(deployment, act)

    assert 0 < cost(3) <= 1.1 * cost(1)
