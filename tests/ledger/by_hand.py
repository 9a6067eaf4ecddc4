"""A worker's steps, taken one at a time, and a producer's in format 1."""

import json
import secrets
import time

from sudokuq.ledger import claims, upkeep
from sudokuq.ledger.claims import check_claimed
from sudokuq.ledger.keys import LANES, WAKE_UP_TASK
from sudokuq.ledger.partitions import Turn


def pop(deployment, lane):
    """What Celery does: the chunk that the oldest wake-up names, if there is one."""
    raw = deployment.redis.admin.rpop(deployment.hub_keys.queue + lane)
    return raw and "{}:{}".format(*json.loads(json.loads(raw)["body"])[0])


def claim(deployment, named_chunk="", may_return=False):
    ledger = deployment.ledger
    turn = ledger.hub.next_turn(may_return) or Turn(ledger.partitions[0])
    held = claims.claim(ledger, turn, secrets.token_hex(4), 600, named_chunk, may_return=may_return)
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
    run_out(deployment, "format1_leases")
    return sweep(deployment)


def drain(deployment):
    """Work for as long as there are wake-ups."""
    while named := next(filter(None, (pop(deployment, lane) for lane in LANES)), None):
        finish(deployment, claim(deployment, named))


def submit_in_format_1(deployment, chunks):
    """Store a whole job as sudokuq 1.0 does."""
    admin, keys, job_id = deployment.redis.admin, deployment.keys, chunks[0].job_id
    now_us = time.time_ns() // 1000
    record = {"format": 1, "state": "queued", "rules": chunks[0].rules, "created": now_us // 1000}
    record |= {"ttl": 600_000, "total": chunks[-1].seal.total}
    admin.hset(keys.job + job_id, mapping=record | dict.fromkeys(("chunks", "open"), len(chunks)))
    for chunk in chunks:
        name, lane, ticket = f"{job_id}:{chunk.number}", chunk.lane, now_us + chunk.number
        admin.hset(keys.job + job_id, f"e{chunk.number}", f"{lane} {chunk.boards} {chunk.size} 0 0")
        admin.hset(keys.job + job_id, f"l{chunk.number}", chunk.labels)
        admin.set(keys.cells + name, chunk.cells)
        admin.zadd(keys.format1_line + lane, {name: ticket})
        message = {
            "headers": {"id": f"{name}@{ticket}", "task": WAKE_UP_TASK},
            "body": f'[["{job_id}",{chunk.number}],{{}},{{}}]',
        }
        admin.lpush(deployment.hub_keys.queue + lane, json.dumps(message, separators=(",", ":")))
        for unit, amount in {"chunks": 1, "boards": chunk.boards, "bytes": chunk.size}.items():
            admin.hincrby(keys.totals, f"{unit}:{lane}", amount)
