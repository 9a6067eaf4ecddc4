"""A worker's steps, taken one at a time."""

import json

from sudokuq_worker.tasks import check_claimed


def pop(deployment, lane):
    """What Celery does: the job and the chunk of the oldest message, if there is one."""
    raw = deployment.redis.admin.rpop(deployment.keys.queue + lane)
    return raw and json.loads(json.loads(raw)["body"])[0]


def finish(deployment, claimed):
    if claimed:
        deployment.ledger.commit(list(check_claimed(claimed)))


def sweep(deployment):
    """A sweep by a worker that has seen no outage."""
    ledger = deployment.ledger
    return ledger.sweep("w", 0, 2**52).events


def run_out(deployment, key):
    """Move every deadline in a sorted set into the past, instead of waiting for it."""
    admin = deployment.redis.admin
    if members := admin.zrange(key, 0, -1):
        admin.zadd(key, dict.fromkeys(members, 0))


def expire_leases(deployment):
    run_out(deployment, deployment.keys.leases)
    return sweep(deployment)


def drain(deployment):
    for lane in ("small", "bulk"):
        while message := pop(deployment, lane):
            finish(deployment, deployment.ledger.claim(*message))
