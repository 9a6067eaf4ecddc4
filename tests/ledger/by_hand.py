"""A worker's steps, taken one at a time."""

import secrets
from dataclasses import replace

from sudokuq.ledger import claims, upkeep
from sudokuq.ledger.claims import check_claimed
from sudokuq.ledger.keys import LANES
from sudokuq.ledger.partitions import Turn
from tests.support.processes import eventually


def pop(deployment, lane):
    """What Celery does. Says whether there was a wake-up."""
    return bool(deployment.redis.admin.rpop(deployment.hub_keys.wake_ups + lane))


def claim(deployment, may_return=False, lease=600):
    ledger = deployment.ledger
    turn = ledger.hub.next_turn(may_return) or Turn(ledger.partitions[0])
    held = claims.claim(ledger, turn, secrets.token_hex(4), lease, may_return=may_return)
    ledger.hub.tell()
    return held


def repeat(deployment, held):
    """As after a reply that was lost."""
    return claims.claim(deployment.ledger, Turn(held.partition), held.id, 600)


def finish(deployment, held):
    if held.chunks:
        claims.commit(deployment.ledger, held, check_claimed(held.chunks))
        deployment.ledger.hub.tell()


def jobs_of(held):
    return [chunk.chunk.partition(":")[0] for chunk in held.chunks]


def sweep(deployment):
    """The sweeps of a worker that has seen no outage, until nothing is left to do."""
    previous = {partition.number: 2**52 for partition in deployment.ledger.partitions}
    events, heartbeat = [], upkeep.Heartbeat("w", 0, previous, shortest_gap_seconds=2**40)
    while True:
        done = upkeep.sweep(deployment.ledger, heartbeat)
        events += done.events
        if not done.more:
            return events


def run_out(deployment, name):
    """Move every deadline in the sorted sets of a name into the past, instead of waiting."""
    admin = deployment.redis.admin
    for key in (getattr(partition.keys, name) for partition in deployment.ledger.partitions):
        if members := admin.zrange(key, 0, -1):
            admin.zadd(key, dict.fromkeys(members, 0))


def expire_leases(deployment):
    run_out(deployment, "deadlines")
    return sweep(deployment)


def drain(deployment):
    """Work for as long as there are wake-ups."""
    while any(pop(deployment, lane) for lane in LANES):
        finish(deployment, claim(deployment))


def trim(deployment):
    """Sweep as a worker whose SUDOKUQ_TTL has passed for every event so far."""
    ledger, admin = deployment.ledger, deployment.redis.admin
    ledger.settings = replace(deployment.settings, ttl_seconds=0.001)
    streams = [partition.keys.events for partition in ledger.partitions]
    eventually(lambda: sweep(deployment) == [] and not any(map(admin.xlen, streams)))
    ledger.settings = deployment.settings


def move_clock(deployment, seconds):
    """As if Redis's clock had stepped, or time had passed with nobody there to see it."""
    for partition in deployment.ledger.partitions:
        deployment.redis.admin.hincrby(partition.keys.totals, "offset", round(seconds * 1000))
