"""Whatever happens to the ledger, in whatever order, the counts add up and nothing is left."""

from dataclasses import dataclass
from itertools import product

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sudokuq.errors import UnavailableError
from sudokuq.ledger import jobs, upkeep, uploads
from sudokuq.ledger.keys import LANES, scoped_key
from tests.ledger import by_hand
from tests.ledger.chunks import STATUSES, chunks_of

any_one = st.integers(0, 50)
lanes = st.sampled_from(LANES)
sizes = st.sampled_from([1, 1, 2, 3])


@dataclass
class Model:
    id: str
    chunks: list
    stored: int = 0
    gone: bool = False
    cancelled: bool = False

    @property
    def accepted(self):
        return self.stored == len(self.chunks) and not self.gone


class Ledger(RuleBasedStateMachine):
    def __init__(self, deployment):
        super().__init__()
        self.here, self.ledger, self.admin = deployment, deployment.ledger, deployment.redis.admin
        self.jobs, self.claims = [], []
        #: The lanes in which a wake-up was lost since the last sweep.
        self.unwoken = set()

    def job(self, pick):
        return self.jobs[pick % len(self.jobs)]

    def new_job(self, chunks):
        key, owner = f"job{len(self.jobs)}", [None, "a", "b"][len(self.jobs) % 3]
        name = self.ledger.placement.new_job_id("bulk", scoped_key(key, owner))[:2] + key
        self.jobs.append(Model(name, chunks_of(name, chunks, key=key, owner=owner)))
        return self.jobs[-1]

    @rule(wanted=st.lists(st.tuples(sizes, st.booleans()), min_size=1, max_size=3))
    def submit_several_in_one_call(self, wanted):
        chunks = []
        for count, whole in wanted:
            job = self.new_job(count)
            job.stored = count if whole else 1
            chunks += job.chunks[: job.stored]
        for chunk, outcome in zip(chunks, uploads.submit(self.ledger, chunks), strict=True):
            assert outcome.id == chunk.job_id if chunk.total else outcome == "ok"

    @precondition(lambda self: self.jobs)
    @rule(pick=any_one, repeat=st.booleans())
    def go_on_uploading(self, pick, repeat):
        job = self.job(pick)
        if not job.gone:
            job.stored += not repeat and job.stored < len(job.chunks)
            uploads.submit(self.ledger, [job.chunks[job.stored - 1]])
        elif job.stored < len(job.chunks):
            (outcome,) = uploads.submit(self.ledger, [job.chunks[job.stored]])
            assert isinstance(outcome, UnavailableError)

    @rule(lane=lanes)
    def lose_a_wake_up(self, lane):
        by_hand.pop(self.here, lane)
        self.unwoken.add(lane)

    @rule(lane=lanes, times=st.integers(1, 3))
    def double_a_wake_up(self, lane, times):
        if message := self.admin.lindex(self.here.hub_keys.wake_ups + lane, 0):
            self.admin.lpush(self.here.hub_keys.wake_ups + lane, *[message] * times)

    @rule(lane=lanes, then=st.sampled_from(["holds", "commits", "dies"]))
    def wake_and_claim(self, lane, then):
        if by_hand.pop(self.here, lane):
            self.claims.append(by_hand.claim(self.here))
            if then == "commits":
                by_hand.finish(self.here, self.claims[-1])
            if then == "dies":
                self.sweep(overdue=True)

    @rule()
    def claim_on_a_surplus_wake_up_and_lose_the_reply(self):
        first = by_hand.claim(self.here)
        self.claims.append(by_hand.repeat(self.here, first))
        assert self.claims[-1].chunks == first.chunks

    @precondition(lambda self: self.claims)
    @rule(pick=any_one)
    def commit_late_or_twice(self, pick):
        by_hand.finish(self.here, self.claims[-1 - pick % len(self.claims)])

    @rule(overdue=st.booleans())
    def sweep(self, overdue):
        by_hand.expire_leases(self.here) if overdue else by_hand.sweep(self.here)
        self.unwoken.clear()

    @rule()
    def producers_die(self):
        by_hand.run_out(self.here, "uploads")
        self.sweep(overdue=False)
        for job in self.jobs:
            job.gone |= not job.accepted

    @precondition(lambda self: self.jobs)
    @rule(pick=any_one, action=st.sampled_from(["cancel", "retry", "retry", "delete"]))
    def change(self, pick, action):
        if (job := self.job(pick)).accepted:
            before = jobs.records(self.ledger, [job.id])[0]
            after = jobs.change(self.ledger, action, job.id)
            job.gone = action == "delete"
            job.cancelled |= action == "cancel" and not before.ended
            if action == "retry":
                assert after.state == ("queued" if before.state == "failed" else before.state)

    @invariant()
    def work_waits_without_a_wake_up_only_until_the_next_sweep(self):
        every_keys = [partition.keys for partition in self.ledger.partitions]
        for lane, keys in product(set(LANES) - self.unwoken, every_keys):
            if self.admin.exists(keys.turns + lane):
                assert self.admin.llen(self.here.hub_keys.wake_ups + lane) > 0

    @invariant()
    def counts_add_up(self):
        unchecked = 0
        readings = jobs.read(self.ledger, [(job.id, jobs.NO_CHUNKS) for job in self.jobs])
        for job, reading in zip(self.jobs, readings, strict=True):
            assert isinstance(reading, jobs.Reading) == job.accepted
            if job.accepted:
                each = [(job.id, range(n, n + 1)) for n in range(len(job.chunks))]
                record, checked = (
                    reading.job,
                    sum(len(r.chunks) for r in jobs.read(self.ledger, each)),
                )
                assert record.counts[:3] == (checked,) * 3
                assert (record.state == "done") == (record.checked == record.total)
                assert (record.state == "cancelled") == job.cancelled
                entries = self.admin.hkeys(self.here.keys_of(job.id).chunks + job.id)
                left = record.total - record.checked - 3 * sum(e[:1] == b"g" for e in entries)
                assert record.ended or left > 0
                unchecked += 0 if record.ended else left
        if all(job.accepted or job.gone for job in self.jobs):
            assert upkeep.service(self.ledger).backlog("boards") == unchecked

    def teardown(self):
        with self.here:
            self.producers_die()
            by_hand.expire_leases(self.here)
            by_hand.drain(self.here)
            for job in (job for job in self.jobs if job.accepted):
                record = jobs.records(self.ledger, [job.id])[0]
                assert record.ended
                if record.state == "done":
                    found = [(v.index, v.status) for v in self.here.client.verdicts(job.id)]
                    assert found == list(enumerate(STATUSES * len(job.chunks)))
            assert upkeep.service(self.ledger).backlog("bytes") == 0
            assert [key for key in self.here.job_keys() if self.admin.pttl(key) == -1] == []
            for job in (job for job in self.jobs if job.accepted):
                jobs.change(self.ledger, "delete", job.id)
            by_hand.trim(self.here)
            assert not any(self.admin.exists(p.keys.owners) for p in self.ledger.partitions)


@pytest.mark.slow
def test_any_order(deploy, server):
    run_state_machine_as_test(
        lambda: Ledger(deploy(server, lease=600, max_attempts=2)),
        settings=settings(max_examples=40 if server.real else 8, stateful_step_count=40),
    )
