"""Taking events for a webhook's receiver, each with the body that it gets."""

import json
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from sudokuq.errors import UnknownJobError, unless_error
from sudokuq.ledger import events, jobs, notifiers
from sudokuq.ledger.ledger import Ledger
from sudokuq.reports import jsonl
from sudokuq.reports.plain import timestamp
from sudokuq.session import Session
from sudokuq.session.batcher import Request
from sudokuq.session.results import is_quick_to_render, rendered
from sudokuq.session.watcher import Subscriber

#: The webhook of a job with more boards has no verdicts.
MOST_VERDICTS = 100


class Delivery(NamedTuple):
    event: events.EventRecord
    failed_tries: int
    #: The job as it is now, with its chunks if it is small. None once it is gone.
    reading: jobs.Reading | None

    @property
    def is_quick(self) -> bool:
        """Whether an event loop may make its body."""
        return not self.reading or all(
            is_quick_to_render(self.reading.job, c) for c in self.reading.chunks.values()
        )

    def body(self) -> bytes:
        event = self.event.as_dict()
        del event["cursor"]
        text = json.dumps(event, default=timestamp).encode()
        if self.event.job.total > MOST_VERDICTS:
            return text
        return b'%b, "verdicts": %b}}' % (text[:-2], self._verdicts())

    def _verdicts(self) -> bytes:
        if self.reading is None:
            return b"null"
        job, chunks, _ = self.reading
        pieces = chain(*(rendered(job, stored, jsonl.render) for stored in chunks.values()))
        return b"[%b]" % b", ".join(map(b", ".join, pieces))


def take(
    session: Session,
    name: str,
    owner: str | None,
    reports: Sequence[notifiers.Report],
    room: notifiers.Room,
    lease_seconds: float,
) -> Request[tuple[list[Delivery], notifiers.Taken]]:
    return session.call(
        lambda ledger: _with_jobs(
            ledger, notifiers.take(ledger, name, owner, reports, room, lease_seconds)
        )
    )


def on_each_event(session: Session, wake: Callable[[], object]) -> None:
    """From another thread, for as long as the session lasts."""
    session.watcher.subscribe(events.ANY_EVENT, Subscriber(wake))


def forget(session: Session, name: str) -> Request[bool]:
    return session.call(lambda ledger: notifiers.forget(ledger, name))


def _with_jobs(ledger: Ledger, taken: notifiers.Taken) -> tuple[list[Delivery], notifiers.Taken]:
    wanted = [
        (job.id, range(job.chunks if job.total <= MOST_VERDICTS else 0))
        for (*_, job), _ in taken.events
    ]
    found = []
    for (event, tries), read in zip(taken.events, jobs.read(ledger, wanted), strict=True):
        reading = None if isinstance(read, UnknownJobError) else unless_error(read)
        found.append(
            Delivery(events.completed(event, reading.job if reading else None), tries, reading)
        )
    return found, taken
