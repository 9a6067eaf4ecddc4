"""The two tasks: a wake-up to work on jobs, and one board for any Celery client."""

import math
import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from celery import Task

import sudokuq
from sudokuq.errors import PartitionAwayError, SudokuqError
from sudokuq.ledger import claims
from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.partitions import Turn
from sudokuq_worker.leases import leases
from sudokuq_worker.process import log, session

T = TypeVar("T")
# How long small jobs may gather for a task that is asked back soon.
GATHER_SECONDS = 0.004
# For this long a task goes on claiming while work waits. A worker can stop only between tasks.
TASK_SECONDS = 0.25


def wake_up(task: Task, most: int = CLAIM_SIZE) -> None:
    """Claim, check, commit. Whatever goes wrong on the way, the sweeper sends the work again."""
    hub, claim_id, stop_at = session().ledger.hub, task.request.id, time.monotonic() + TASK_SECONDS
    try:
        with leases.holding(claim_id):
            again = "now"
            while again != "no":
                if again == "soon":
                    time.sleep(GATHER_SECONDS)
                again = _work(claim_id, most, time.monotonic() < stop_at)
    except SudokuqError as error:
        if most:
            log.warning("left a claim to the sweeper: %s", error)
        raise  # For the self-test to see.
    finally:
        hub.tell(leaving=True)


def _work(claim_id: str, most: int, may_return: bool) -> claims.Again:
    """Gives when to claim again."""

    def find(ledger: Ledger) -> Turn | None:
        """A claim of no chunks takes nobody's turn."""
        return ledger.hub.next_turn(may_return) if most else Turn(random.choice(ledger.partitions))

    if not (turn := _patiently(find)):
        return "no"

    def take(ledger: Ledger) -> claims.Claim | None:
        with suppress(PartitionAwayError):  # Other partitions may have work.
            return claims.claim(ledger, turn, claim_id, leases.seconds, most, may_return)
        return None

    if (claim := _patiently(take)) is None:
        return "now" if may_return else "no"
    with leases.computing(claim_id):
        finished = claims.check_claimed(claim.chunks)
    if finished:
        for job_id in _patiently(lambda ledger: claims.commit(ledger, claim, finished)):
            log.error("job %s failed", job_id)
    return claim.again


def _patiently(call: Callable[[Ledger], T]) -> T:
    return session().call(call, deadline=math.inf).result()


def validate(board: Any, rules: dict[str, Any] | str | None = None) -> dict[str, Any]:
    """The verdict on one board. Rules that make no sense fail the task."""
    try:
        return sudokuq.validate(board, rules=rules).model_dump(mode="json")
    except SudokuqError as error:
        # A built-in type, which a caller without sudokuq installed can rebuild.
        raise ValueError(f"{error.code}: {error}") from None
