"""Looking at jobs and changing them: a call to Redis each, repeated once if its reply is lost.

They give plain records, so the command line need not import the models.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, TypeVar

from sudokuq.errors import DeniedError, ReplyLostError, UnknownJobError
from sudokuq.flows.session import Session
from sudokuq.ledger import jobs as stored_jobs
from sudokuq.ledger import listing, upkeep
from sudokuq.ledger.advice import redis_warnings
from sudokuq.ledger.records import JobRecord, ServiceRecord

T = TypeVar("T")


def job(session: Session, job_id: str) -> JobRecord:
    return _twice_if_lost(lambda: stored_jobs.record(session.ledger, job_id))


def jobs(session: Session, job_ids: Sequence[str]) -> list[JobRecord | None]:
    return _twice_if_lost(lambda: stored_jobs.records(session.ledger, job_ids))


def change(session: Session, action: Literal["cancel", "retry"], job_id: str) -> JobRecord:
    return _twice_if_lost(lambda: stored_jobs.change(session.ledger, action, job_id))


def delete(session: Session, job_id: str) -> None:
    session.listener.inbox.forget(str(job_id))
    try:
        stored_jobs.change(session.ledger, "delete", job_id)
    except ReplyLostError:
        with suppress(UnknownJobError):  # The first call removed it.
            stored_jobs.change(session.ledger, "delete", job_id)


def totals(session: Session) -> ServiceRecord:
    return _twice_if_lost(lambda: upkeep.service(session.ledger))


def status(session: Session, owner: str | None = None) -> dict[str, Any]:
    """For an owner, it names only its own jobs and notifiers."""
    warnings = _twice_if_lost(lambda: redis_warnings(session.ledger))
    try:
        service = totals(session)
    except DeniedError as error:  # Redis does not say which right it was.
        raise DeniedError("; ".join(warnings) or str(error)) from None
    if owner is not None:
        wanted = listing.Filter("failed", owner=owner)
        read = partial(listing.page, session.ledger, wanted, None, upkeep.FAILED_LISTED)
        failed = [] if service.gap else [job.id for job in _twice_if_lost(read).jobs]
        notifiers = [notifier for notifier in service.notifiers if notifier.owner == owner]
        service = service._replace(failed_jobs=failed, notifiers=notifiers)
    return service.as_dict(warnings)


def check_health(session: Session) -> None:
    _twice_if_lost(lambda: upkeep.check_writable(session.ledger))


def _twice_if_lost(call: Callable[[], T]) -> T:
    try:
        return call()
    except ReplyLostError:
        return call()
