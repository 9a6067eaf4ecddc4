"""Submitting a job: storing each of its chunks as there is room."""

import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from sudokuq.boards import Batch, BoardStream
from sudokuq.errors import (
    BacklogFullError,
    PartitionAwayError,
    RedisAwayError,
    UnavailableError,
    unless_error,
)
from sudokuq.flows.chunking import Chunker
from sudokuq.flows.flow import MAY_BLOCK, Ask, Deadline, Flow, Need, Pause, T
from sudokuq.flows.options import SubmitOptions
from sudokuq.flows.outages import retry_while_away
from sudokuq.flows.session import Session
from sudokuq.ledger import jobs, tags, uploads
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.records import JobRecord
from sudokuq.ledger.uploads import SMALL_JOB_BYTES, Chunk, key_conflict

ROOM_POLL_SECONDS = 0.02
# A full backlog is normal in a large upload; it is only news when it stays full.
_NOTICE_SECONDS = 0.5
_Storing = Generator[Need, None, JobRecord | None]


class _MisplacedError(Exception):
    """The job's partition is away, and holds nothing of it. Another one may serve."""


def upload(session: Session, stream: BoardStream, options: SubmitOptions) -> Flow[JobRecord]:
    """Yield the job once it is accepted. If the upload stops before that, remove it."""
    chunker = Chunker(stream, session.settings, options)
    batches, storer = chunker.batches(), _Storer(session, options)
    first = chunker.chunk(*next(batches))
    key = options.key and tags.scoped_key(options.key, options.owner)
    while True:
        job_id = session.new_job_id(first.lane, key)
        try:
            if first.seal:
                job = yield from _whole(session, storer, first, job_id)
            else:
                yield MAY_BLOCK
                placed = first._replace(job_id=job_id)
                job = yield from _in_chunks(session, storer, chunker, placed, batches)
            break
        except _MisplacedError:
            continue
    if job is None:
        raise UnavailableError("the job that this key named has just gone; submit it again")
    yield job


def _whole(session: Session, storer: "_Storer", chunk: Chunk, job_id: str) -> _Storing:
    inbox, job = session.listener.open_inbox(), None
    expected = inbox.expect(job_id)
    try:
        chunk = chunk._replace(job_id=job_id, inbox=inbox.name if expected else "")
        job = yield from storer.store(chunk)
    finally:
        if job is None or job.id != job_id:
            inbox.forget(job_id)
    if expected and len(chunk.labels) <= SMALL_JOB_BYTES:
        expected.job, expected.labels = job, chunk.labels
    return job


def _in_chunks(
    session: Session,
    storer: "_Storer",
    chunker: Chunker,
    first: Chunk,
    batches: Iterable[tuple[Batch, bool]],
) -> _Storing:
    ledger, job_id, job = session.ledger, first.job_id, None
    key, named_by = chunker.options.key, partial(uploads.named_by, owner=chunker.options.owner)
    if key and (earlier := (yield from storer.call(named_by, key))):
        # No need to store a second copy just to compare it.
        for _ in batches:
            yield Pause(0)
        if earlier[1] != chunker.digest:
            raise key_conflict()
        (job,) = yield from storer.call(jobs.records, earlier[:1])
        return job
    keeper = _Keeper(session.renewals, job_id)
    try:
        for chunk in chain([first], (chunker.chunk(*batch, job_id) for batch in batches)):
            job = yield from storer.store(chunk)
            if not chunk.seal:
                yield Pause(0)  # Lets an async caller cancel between chunks.
    finally:
        keeper.stop()
        # Also when another job took the key meanwhile. The sweeper removes what we cannot.
        if ledger.link.reached and (job is None or job.id != job_id):
            with suppress(UnavailableError):
                uploads.discard(ledger, job_id)
    return job


class _Storer:
    """Calls the ledger for one upload, waiting for Redis and for room."""

    def __init__(self, session: Session, options: SubmitOptions) -> None:
        self._session, self._timeout, self._told = session, options.timeout, False
        self._is_keyed = bool(options.key)

    def call(
        self, operation: Callable[[Ledger, Any], T], argument: Any
    ) -> Generator[Need, None, T]:
        call = partial(operation, self._session.ledger, argument)
        return retry_while_away(self._session, call, Deadline(self._timeout))

    def store(self, chunk: Chunk) -> _Storing:
        session, patience = self._session, Deadline(self._timeout)
        # A long chunk goes by itself, so that small jobs never wait for its bytes.
        merged = chunk.lane == "small" and len(chunk.labels) <= SMALL_JOB_BYTES
        call = Ask(uploads.submit, chunk) if merged else partial(self._alone, chunk)
        move = None if self._is_keyed or chunk.number else partial(self._move, chunk)
        while True:
            outcome = yield from retry_while_away(session, call, patience, move)
            if outcome != "no_room":
                return outcome if isinstance(outcome, JobRecord) else None
            yield from self._wait_for_room(chunk, patience)

    def _move(self, chunk: Chunk, error: RedisAwayError) -> None:
        """After a lost reply the job may be stored, so then it has to wait for its partition."""
        placement = self._session.ledger.placement
        elsewhere = placement.avoid(placement.of_job(chunk.job_id))
        if elsewhere and isinstance(error, PartitionAwayError):
            raise _MisplacedError

    def _alone(self, chunk: Chunk) -> uploads.Outcome:
        return unless_error(uploads.submit(self._session.ledger, [chunk])[0])

    def _wait_for_room(self, chunk: Chunk, patience: Deadline) -> Generator[Need, None, None]:
        session, quiet = self._session, Deadline(_NOTICE_SECONDS)
        has_room = partial(uploads.has_room, session.ledger, chunk)
        while patience.left:
            if not (self._told or quiet.left):
                session.notify("the backlog is full; waiting for workers to make room")
                self._told = True
            yield Pause(ROOM_POLL_SECONDS)
            if (yield from retry_while_away(session, has_room, patience)):
                return
        raise BacklogFullError(
            "the backlog is full, so the job was not accepted; "
            "add workers, try again later or raise SUDOKUQ_MAX_BACKLOG_MB"
        )


class _Keeper:
    """Renews an upload from a thread, so that a producer blocked on its input is not dropped."""

    def __init__(self, ledger: Ledger, job_id: str) -> None:
        self._stopped = threading.Event()
        threading.Thread(target=self._run, args=(ledger, job_id), daemon=True).start()

    def _run(self, ledger: Ledger, job_id: str) -> None:
        while not self._stopped.wait(ledger.settings.upload_lease_seconds / 8):
            with suppress(UnavailableError):
                uploads.keep(ledger, job_id)

    def stop(self) -> None:
        self._stopped.set()
