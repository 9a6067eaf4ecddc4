"""Taking events for a webhook's receiver, each with the body that it gets."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sudokuq.errors import UnknownJobError
from sudokuq.ledger import events, jobs, notifiers
from sudokuq.ledger.ledger import Ledger
from sudokuq.reports import jsonl
from sudokuq.reports.plain import timestamp
from sudokuq.session import Session
from sudokuq.session.batcher import Request
from sudokuq.session.results import Read, is_quick_to_render, rendered
from sudokuq.session.watcher import Subscriber

#: The webhook of a job with more boards has no verdicts.
MOST_VERDICTS = 100
#: Common receivers refuse 100 kB, and would do so at every try.
MOST_BODY_BYTES = 1 << 16
_LEFT_OUT = "this job's notes and constraints are left out for their length; get it by its id"
_SHORT_RULES_BYTES = 4096


class Delivery(NamedTuple):
    event: events.EventRecord
    failed_tries: int
    #: The job as it is now, with its first chunk, if it was read along with the event.
    reading: jobs.Reading | None

    @property
    def is_quick(self) -> bool:
        """Whether an event loop may make its body."""
        if not self.reading or len(_chunks_of(self.event)) > 1:
            return False
        job, chunks, _ = self.reading
        return all(is_quick_to_render(job, stored) for stored in chunks.values())

    def body(self, session: Session) -> bytes:
        reading = None
        with suppress(UnknownJobError):
            reading = self.reading or self._read(session, 0)
        event = events.completed(self.event, reading.job if reading else None).as_dict()
        del event["cursor"]
        data = event["data"]
        data |= {"verdicts": None} if _chunks_of(self.event) else {}
        text = json.dumps(event, default=timestamp).encode()
        if len(text) > MOST_BODY_BYTES:
            data["rules"] = {k: None if k == "constraints" else v for k, v in data["rules"].items()}
            data["notes"] = [_LEFT_OUT]
            # Escapes would triple the metadata.
            return json.dumps(event, default=timestamp, ensure_ascii=False).encode()
        if not (reading and "verdicts" in data):
            return text
        start, verdicts = text.removesuffix(b"null}}"), b""
        with suppress(UnknownJobError):
            for piece in self._verdicts(session, reading):
                verdicts += b", " * bool(verdicts) + b", ".join(piece)
                if len(start) + len(verdicts) + len(b"[]}}") > MOST_BODY_BYTES:
                    return text
            return b"%b[%b]}}" % (start, verdicts)
        return text

    def _verdicts(self, session: Session, first: jobs.Reading) -> Iterator[list[bytes]]:
        """Nothing is read or rendered before it is asked for."""
        later = (self._read(session, number) for number in _chunks_of(self.event)[1:])
        for job, chunks, _ in chain([first], later):
            for stored in chunks.values():
                yield from rendered(job, stored, jsonl.render)

    def _read(self, session: Session, number: int) -> jobs.Reading:
        numbers = _chunks_of(self.event)[number : number + 1]
        return Read(session, self.event.job.id, numbers, is_long=True).result()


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


def start_from_now(session: Session, name: str, owner: str | None) -> Request[None]:
    return session.call(lambda ledger: notifiers.start_from_now(ledger, name, owner))


def on_each_event(session: Session, wake: Callable[[], object]) -> None:
    """From another thread, for as long as the session lasts."""
    session.watcher.subscribe(events.ANY_EVENT, Subscriber(wake))


def forget(session: Session, name: str) -> Request[bool]:
    return session.call(lambda ledger: notifiers.forget(ledger, name))


def _with_jobs(ledger: Ledger, taken: notifiers.Taken) -> tuple[list[Delivery], notifiers.Taken]:
    short = [event for event, _ in taken.events if len(event.job.terms.rules) <= _SHORT_RULES_BYTES]
    readings = jobs.read(ledger, [(event.job.id, _chunks_of(event)[:1]) for event in short])
    found = {read.job.id: read for read in readings if isinstance(read, jobs.Reading)}
    return [Delivery(event, tries, found.get(event.job.id)) for event, tries in taken.events], taken


def _chunks_of(event: events.EventRecord) -> range:
    """Those whose verdicts its webhook may have."""
    return range(event.job.chunks if event.job.total <= MOST_VERDICTS else 0)
