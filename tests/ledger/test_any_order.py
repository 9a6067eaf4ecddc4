"""Whatever happens to the ledger, in whatever order, the counts add up and nothing is left."""

from contextlib import suppress
from dataclasses import dataclass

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
from sudokuq.formats.python import stream_of
from sudokuq.ledger.labels import pack_labels
from sudokuq.ledger.ledger import Chunk, Seal
from sudokuq.ledger.packing import pack_boards
from sudokuq.rules.ruleset import RuleOptions
from tests.ledger.by_hand import drain, expire_leases, finish, pop, run_out, sweep
from tests.support.boards import INVALID, VALID

BOARDS, STATUSES = [VALID, INVALID, "?"], ["valid", "invalid", "malformed"]
any_one = st.integers(0, 50)
lanes = st.sampled_from(["small", "bulk"])


@dataclass
class Model:
    id: str
    chunks: int
    stored: int = 0
    gone: bool = False
    cancelled: bool = False

    @property
    def accepted(self):
        return self.stored == self.chunks and not self.gone


class Ledger(RuleBasedStateMachine):
    def __init__(self, deployment):
        super().__init__()
        self.here, self.ledger = deployment, deployment.ledger
        self.jobs, self.popped, self.claims = [], [], []

    def job(self, pick):
        return self.jobs[pick % len(self.jobs)]

    def store(self, job, number):
        stream = stream_of(BOARDS, RuleOptions())
        (batch,) = stream.batches
        chunk = Chunk(
            number, 3, pack_boards(stream.rules, batch), pack_labels(3 * number, batch.labels)
        )
        seal = Seal(3 * job.chunks, job.id, "digest") if number == job.chunks - 1 else None
        return self.ledger.submit(job.id, stream.rules.spec, 600, chunk, seal)

    @rule(chunks=st.integers(1, 3), whole=st.booleans())
    def submit(self, chunks, whole):
        self.jobs.append(job := Model(f"job{len(self.jobs)}", chunks))
        job.stored = chunks if whole else 1
        for number in range(job.stored):
            self.store(job, number)

    @precondition(lambda self: self.jobs)
    @rule(pick=any_one, repeat=st.booleans())
    def go_on_uploading(self, pick, repeat):
        job = self.job(pick)
        if not job.gone:
            job.stored += not repeat and job.stored < job.chunks
            self.store(job, job.stored - 1)
        elif job.stored < job.chunks:
            with suppress(UnavailableError):
                raise AssertionError(f"a dropped upload went on: {self.store(job, job.stored)}")

    @rule(lane=lanes)
    def pop_and_perhaps_lose(self, lane):
        self.popped += filter(None, [pop(self.here, lane)])

    @rule(lane=lanes, dies=st.booleans())
    def pop_and_claim(self, lane, dies):
        if message := pop(self.here, lane):
            self.popped.append(message)
            self.claims.append(self.ledger.claim(*message))
            if dies:
                expire_leases(self.here)

    @precondition(lambda self: self.popped)
    @rule(pick=any_one)
    def claim_late_or_twice(self, pick):
        self.claims.append(self.ledger.claim(*self.popped[pick % len(self.popped)]))

    @precondition(lambda self: self.claims)
    @rule(pick=any_one)
    def commit_late_or_twice(self, pick):
        finish(self.here, self.claims[-1 - pick % len(self.claims)])

    @rule(overdue=st.booleans())
    def sweep(self, overdue):
        expire_leases(self.here) if overdue else sweep(self.here)

    @rule()
    def producers_die(self):
        run_out(self.here, self.here.keys.uploads)
        sweep(self.here)
        for job in self.jobs:
            job.gone |= not job.accepted

    @precondition(lambda self: self.jobs)
    @rule(pick=any_one, action=st.sampled_from(["cancel", "retry", "retry", "delete"]))
    def change(self, pick, action):
        if (job := self.job(pick)).accepted:
            before = self.ledger.job(job.id)
            after = self.ledger.change(action, job.id)
            job.gone = action == "delete"
            job.cancelled |= action == "cancel" and not before.ended
            if action == "retry":
                assert after.state == ("queued" if before.state == "failed" else before.state)

    @invariant()
    def counts_add_up(self):
        unchecked = 0
        for job in self.jobs:
            (record,) = self.ledger.jobs([job.id])
            assert (record is not None) == job.accepted
            if record:
                stored = self.ledger.read(job.id, range(job.chunks))[1]
                checked = sum(chunk is not None for chunk in stored)
                assert (record.valid, record.invalid, record.malformed) == (checked,) * 3
                assert (record.state == "done") == (record.checked == record.total)
                assert (record.state == "cancelled") == job.cancelled
                assert record.ended or record.checked + record.given_up < record.total
                unchecked += 0 if record.ended else record.total - record.checked - record.given_up
        if all(job.accepted or job.gone for job in self.jobs):
            assert self.ledger.service().as_dict([])["waiting_boards"] == unchecked

    def teardown(self):
        with self.here:
            self.producers_die()
            expire_leases(self.here)
            drain(self.here)
            for job in (job for job in self.jobs if job.accepted):
                assert self.ledger.job(job.id).ended
                if self.ledger.job(job.id).state == "done":
                    found = [(v.index, v.status) for v in self.here.client.verdicts(job.id)]
                    assert found == list(enumerate(STATUSES * job.chunks))
            assert self.ledger.service().as_dict([])["backlog_bytes"] == 0
            lasting = [key for key in self.here.job_keys() if self.here.redis.admin.pttl(key) == -1]
            assert lasting == []


def test_any_order(deploy, server):
    run_state_machine_as_test(
        lambda: Ledger(deploy(server, lease=600, max_attempts=2)),
        settings=settings(max_examples=60 if server.real else 8, stateful_step_count=40),
    )
