"""The two tasks: a wake-up to work on jobs, and one board for any Celery client."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar

from celery import Task

import sudokuq
from sudokuq.errors import PartitionAwayError, SudokuqError, UnavailableError
from sudokuq.ledger import claims
from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.ledger import Ledger
from sudokuq_worker.process import TIME_LIMIT_SECONDS, log, session, settings
from sudokuq_worker.self_test import NO_JOB

RENEW_SECONDS = settings.lease_seconds / 4
# On a congested link renewals arrive late, so a lease grows with their round trips, up to this.
MAX_STRETCH_SECONDS = 2.0
T = TypeVar("T")
# How long small jobs may gather for a task that is asked back soon.
GATHER_SECONDS = 0.004
# For this long a task goes on claiming while work waits. A worker can stop only between tasks.
TASK_SECONDS = 0.25


class Leases:
    def __init__(self) -> None:
        #: For each claim, until when it is renewed.
        self._held: dict[str, float] = {}
        self._round_trip = 0.0
        self._renewing_in_pid: int | None = None

    @property
    def seconds(self) -> float:
        return settings.lease_seconds + min(4 * self._round_trip, MAX_STRETCH_SECONDS)

    @contextmanager
    def holding(self, claim_id: str) -> Iterator[None]:
        """Renew the claim however long Redis takes, since its calls time out on silence."""
        if self._renewing_in_pid != os.getpid():
            self._renewing_in_pid = os.getpid()
            threading.Thread(target=self._run, name="leases", daemon=True).start()
        self._held[claim_id] = math.inf
        try:
            yield
        finally:
            del self._held[claim_id]

    @contextmanager
    def computing(self, claim_id: str) -> Iterator[None]:
        """Within `holding`: a step that has no timeout of its own, and so could hang."""
        self._held[claim_id] = time.monotonic() + TIME_LIMIT_SECONDS
        yield
        self._held[claim_id] = math.inf

    def _run(self) -> None:
        self._renew([])  # Connecting takes several round trips, so it is done before it is urgent.
        while True:
            time.sleep(max(RENEW_SECONDS - self._round_trip, RENEW_SECONDS / 4))
            now = time.monotonic()
            if due := [claim for claim, until in self._held.copy().items() if now < until]:
                self._renew(due)
            else:
                self._round_trip /= 2

    def _renew(self, claim_ids: list[str]) -> None:
        began = time.monotonic()
        with suppress(UnavailableError):  # The sweeper is the one that logs outages.
            claims.renew(session().renewals, claim_ids, self.seconds)
            self._round_trip = time.monotonic() - began


leases = Leases()


def wake_up(task: Task, job_id: str, number: int) -> None:
    """Claim, check, commit. Whatever goes wrong on the way, the sweeper sends the work again."""
    most, stop_at = 0 if job_id == NO_JOB else CLAIM_SIZE, time.monotonic() + TASK_SECONDS
    hub, claim_id = session().ledger.hub, task.request.id
    try:
        with leases.holding(claim_id):
            again = "now"
            while again != "no":
                if again == "soon":
                    time.sleep(GATHER_SECONDS)
                again = _work(claim_id, f"{job_id}:{number}", most, time.monotonic() < stop_at)
    except SudokuqError as error:
        if job_id != NO_JOB:
            log.warning("left a claim to the sweeper: %s", error)
        raise  # For the self-test to see.
    finally:
        hub.tell(leaving=True)


def _work(claim_id: str, named_chunk: str, most: int, may_return: bool) -> claims.Again:
    """Gives when to claim again."""
    hub = session().ledger.hub
    if not (turn := _patiently(lambda _: hub.next_turn(may_return) if most else hub.any_turn())):
        return "no"

    def take(ledger: Ledger) -> claims.Claim | None:
        with suppress(PartitionAwayError):  # Other partitions may have work.
            return claims.claim(
                ledger, turn, claim_id, leases.seconds, named_chunk, most, may_return
            )
        return None

    if (claim := _patiently(take)) is None:
        return "now" if may_return else "no"
    for job_id, unknown in claim.set_aside:
        _warn_once(job_id, unknown)
    with leases.computing(claim_id):
        finished = claims.check_claimed(claim.chunks)
    if finished:
        for job_id in _patiently(lambda ledger: claims.commit(ledger, claim, finished)):
            log.error("job %s failed", job_id)
    return claim.again


def _patiently(call: Callable[[Ledger], T]) -> T:
    return session().call(call, deadline=math.inf).result()


@lru_cache(1024)
def _warn_once(job_id: str, unknown: str) -> None:
    log.warning("left job %s to a newer worker: this one does not know %r", job_id, unknown)


def validate(board: Any, rules: dict[str, Any] | str | None = None) -> dict[str, Any]:
    """The verdict on one board. Rules that make no sense fail the task."""
    try:
        return sudokuq.validate(board, rules=rules).model_dump(mode="json")
    except SudokuqError as error:
        # A built-in type, which a caller without sudokuq installed can rebuild.
        raise ValueError(f"{error.code}: {error}") from None
