"""Looking at many jobs or at the service, changing a job, and finding jobs and their events.

All give plain records, so the command line need not import the models.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from math import inf
from typing import Any, Literal, Self

from sudokuq.boards import Heading
from sudokuq.errors import BadInputError, DeniedError, UnknownJobError
from sudokuq.ledger import events, jobs, keys, listing, upkeep
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.records import STATES, JobRecord, ServiceRecord
from sudokuq.ledger.upkeep import redis_warnings
from sudokuq.session import RECHECK_SECONDS, Session
from sudokuq.session.batcher import Request, closed, deadline_in

#: A moment, an age, or text for either.
Time = datetime | timedelta | str | None
PAGE_LENGTH = 100
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def records(session: Session, job_ids: Sequence[str]) -> Request[list[JobRecord | None]]:
    def call(ledger: Ledger) -> list[JobRecord | None]:
        found: list[JobRecord | None] = []
        while len(found) < len(job_ids):
            found += jobs.records(ledger, job_ids[len(found) :])
        return found

    return _reading(session, job_ids, call)


def first_records(session: Session, job_ids: Sequence[str]) -> Request[list[JobRecord | None]]:
    """As many as one trip carries, for a caller that must not hold them all."""
    return _reading(session, job_ids, partial(jobs.records, job_ids=job_ids))


def _reading(
    session: Session, job_ids: Sequence[str], call: Callable[[Ledger], list[JobRecord | None]]
) -> Request[list[JobRecord | None]]:
    for job_id in job_ids:
        session.watcher.forget(str(job_id))
    return session.call(call)


def change(session: Session, action: Literal["cancel", "retry"], job_id: str) -> Request[JobRecord]:
    session.watcher.forget(str(job_id))
    return session.call(lambda ledger: jobs.change(ledger, action, job_id))


def delete(session: Session, job_id: str) -> Request[None]:
    tries = count()

    def call(ledger: Ledger) -> None:
        # If this is a repeat, the first call may have removed the job.
        with suppress(*[UnknownJobError] * next(tries)):
            jobs.change(ledger, "delete", job_id)

    session.watcher.forget(str(job_id))
    return session.call(call)


def heading(session: Session, job_id: str) -> Request[Heading]:
    return session.call(lambda ledger: jobs.heading(ledger, job_id), deadline=inf)


def totals(session: Session) -> Request[ServiceRecord]:
    return session.call(upkeep.service)


def check_health(session: Session) -> Request[object]:
    """Fails unless some partition takes writes. A full Redis passes, as it still takes removals."""
    return session.call(lambda ledger: ledger.everywhere("probe"))


def status(session: Session, owner: str | None = None) -> Request[dict[str, Any]]:
    """For an owner, it names only its own jobs and notifiers."""
    return session.call(partial(_status, owner=owner))


def _status(ledger: Ledger, owner: str | None) -> dict[str, Any]:
    warnings = redis_warnings(ledger)
    is_ephemeral = ledger.settings.is_in_memory or upkeep.EPHEMERAL in warnings
    try:
        return upkeep.service(ledger, owner).as_dict(warnings) | {"ephemeral": is_ephemeral}
    except DeniedError as error:  # Redis does not say which right it was.
        raise DeniedError("; ".join(warnings) or str(error)) from None


def job_filter(
    state: str | None,
    since: Time,
    until: Time,
    key: str | None,
    owner: str | None,
    metadata: bytes | None,
) -> listing.Filter:
    if state not in (None, *STATES):
        raise BadInputError(f"state is one of {', '.join(STATES)}, not {str(state)[:40]!r}")
    if not isinstance(key, str | None):
        raise BadInputError("an idempotency key must be text")
    times = (_milliseconds(name, time) for name, time in (("since", since), ("until", until)))
    return listing.Filter(state, next(times), next(times), key, keys.checked_owner(owner), metadata)


def job_pages(
    session: Session, wanted: listing.Filter, cursor: str | None = None, limit: int = PAGE_LENGTH
) -> Iterator[Request[listing.Page]]:
    """Finish each before asking for the next."""
    while True:
        read = partial(listing.page, wanted=wanted, cursor=cursor, limit=limit)
        yield (page := session.call(read, deadline_in(RECHECK_SECONDS)))
        if (cursor := page.result().next) is None:
            return


class NextEvents(Request[events.Page]):
    """The next page that has events. At the timeout, or when the session closes, an empty one."""

    _is_subscribed = False

    def __init__(
        self,
        session: Session,
        after: str | None,
        owner: str | None,
        timeout: float | None,
        limit: int = PAGE_LENGTH,
    ) -> None:
        self._session, self._after, self._limit = session.in_this_process(), after, limit
        super().__init__(self._session.singles, deadline_in(timeout))
        self._owner = keys.checked_owner(owner)

    @classmethod
    def send(cls, ledger: Ledger, batch: Sequence[Self]) -> Sequence[object]:
        return [events.page(ledger, asked._after, asked._owner, asked._limit) for asked in batch]

    def receive(self, answer: events.Page) -> None:
        now, self._after = time.monotonic(), answer.next
        deadline = self.deadline or now
        if answer.events or self._session.is_closed or deadline <= now:
            return self.finish(answer)
        if answer.at_end and not self._is_subscribed:
            self._is_subscribed = True
            self._session.watcher.subscribe(events.ANY_EVENT, self)
        return self.batcher.postpone(self, min(now + RECHECK_SECONDS * answer.at_end, deadline))


def event_pages(
    session: Session, after: str | None, owner: str | None, timeout: float | None
) -> Iterator[Request[events.Page]]:
    """Until there has been no event for `timeout` seconds. Finish each before the next."""
    while True:
        yield (request := NextEvents(session, after, owner, timeout))
        page = request.result()
        if session.is_closed:
            raise closed()
        if page.at_end and not page.events:
            return
        after = page.next


def _milliseconds(name: str, time: Time) -> int | None:
    """Text without a zone is in UTC, as all our times are."""
    if time is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        found = time
        if isinstance(found, str) and (age := _AGE.fullmatch(found.strip())):
            found = timedelta(**{_UNITS[age[2]]: float(age[1])})
        elif isinstance(found, str):
            # A + that went through a query string is a space.
            found = datetime.fromisoformat(re.sub(r"(:[\d.]+) (?=\d)", r"\1+", found.strip()))
            found = found.replace(tzinfo=found.tzinfo or UTC)
        if isinstance(found, timedelta):
            found = datetime.now(UTC) - found
        if isinstance(found, datetime):
            return -(-round(found.timestamp() * 10**6) // 1000)
    raise BadInputError(
        f"{name} is a time such as 2027-01-05T10:00:00Z, or an age such as 12h, "
        f"not {repr(time)[:40]}"
    )
