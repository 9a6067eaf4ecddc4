"""Submitting a job: storing each of its chunks as there is room."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Self, TypeVar

from sudokuq.boards import BoardStream
from sudokuq.errors import (
    BacklogFullError,
    PartitionAwayError,
    RedisAwayError,
    UnavailableError,
    UnknownJobError,
)
from sudokuq.ledger import jobs, keys, uploads
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.records import JobRecord
from sudokuq.ledger.uploads import Chunk, key_conflict
from sudokuq.session import Session, in_thread
from sudokuq.session.batcher import Request, closed, deadline_in
from sudokuq.session.chunking import Chunker, SubmitOptions

T = TypeVar("T")
Reader = Callable[[], BoardStream]
ROOM_POLL_SECONDS = 0.02
# A full backlog is normal in a large upload; it is only worth a notice when it stays full.
_NOTICE_SECONDS = 0.5


class Store(Request[Any]):
    """One chunk on its way in. A job's last one gives the job, or the job that its key names."""

    chunk: Chunk
    _refused_at: float | None = None
    _has_failed = False

    def __init__(self, session: Session, options: SubmitOptions, chunk: Chunk | None) -> None:
        batcher = session.singles if chunk and chunk.lane == "bulk" else session.submits
        super().__init__(batcher, deadline_in(options.timeout))
        self._session, self._options = session, options
        if chunk:
            self.chunk = chunk
        if chunk and not chunk.number:
            self._place()

    @classmethod
    def send(cls, ledger: Ledger, batch: Sequence[Self]) -> Sequence[object]:
        """A chunk that found no room is sent again only once it would fit."""
        chunks = [store.chunk for store in batch]
        if not all(store._refused_at for store in batch):
            return uploads.submit(ledger, chunks)
        answers = uploads.submit(ledger, chunks, only_ask=True)
        fitting = [chunk for chunk, answer in zip(chunks, answers, strict=True) if answer == "ok"]
        stored = iter(uploads.submit(ledger, fitting))
        return [next(stored) if answer == "ok" else answer for answer in answers]

    def receive(self, answer: uploads.Outcome) -> None:
        chunk = self.chunk
        if isinstance(answer, JobRecord) and answer.state == "queued" and answer.id == chunk.job_id:
            self._session.watcher.remember(chunk.inbox, answer, chunk.labels)
        self.finish(answer)

    def fail(self, error: Exception) -> None:
        """A new job goes round a partition that is away. After a lost reply it may be there."""
        if isinstance(error, BacklogFullError):
            return self._wait_for_room(error)
        may_move = not (self._has_failed or self.chunk.number or self._options.key)
        if may_move and isinstance(error, RedisAwayError) and self._session.ledger.link.reached:
            placement = self._session.ledger.placement
            is_elsewhere = placement.avoid(placement.of_job(self.chunk.job_id))
            if is_elsewhere and isinstance(error, PartitionAwayError):
                self._place()
                return self.batcher.postpone(self, 0)
        self._has_failed = True
        return super().fail(error)

    def _place(self) -> None:
        chunk, key, session = self.chunk, self._options.key, self._session
        scoped_key = key and keys.scoped_key(key, self._options.owner)
        chunk.job_id = session.ledger.placement.new_job_id(chunk.lane, scoped_key)
        if chunk.lane == "small":
            chunk.inbox = session.watcher.inbox

    def _wait_for_room(self, error: BacklogFullError) -> None:
        now, self._outage_ends = time.monotonic(), None
        self._refused_at = self._refused_at or now
        if now >= (self.deadline or now):
            return self.finish(error)
        if now - self._refused_at > _NOTICE_SECONDS:
            self._session.notify(error.cause, "waiting for workers to make room")
        return self.batcher.postpone(self, now + ROOM_POLL_SECONDS)


class Submit(Store):
    """A job of a few boards, which the batcher packs together with those of other callers.

    If they are more than can share a call, it gives their `Chunker`, and stores nothing.
    """

    def __init__(self, session: Session, options: SubmitOptions, stream: BoardStream) -> None:
        super().__init__(session, options, None)
        stream.batches = list(stream.batches)  # Now, since their owner may go on to change them.
        self._stream, self.steps = stream, (Submit._pack, Submit._place)

    def _pack(self) -> None:
        chunker = Chunker(self._stream, self._session.settings, self._options)
        self.chunk = chunker.first
        if self.chunk.lane == "bulk":
            self.finish(chunker)


def submit(session: Session, read: Reader, options: SubmitOptions, is_quick: bool) -> JobRecord:
    """The job, once it is accepted. If the upload stops before that, it is removed."""
    outcome = Submit(session, options, read()).result() if is_quick else None
    return outcome if type(outcome) is JobRecord else _Upload(session, options).run(outcome or read)


async def submit_from_loop(
    session: Session, read: Reader, options: SubmitOptions, is_quick: bool
) -> JobRecord:
    """The same for an event loop, which leaves a longer upload to a thread."""
    outcome = await Submit(session, options, read()) if is_quick else None
    if type(outcome) is JobRecord:
        return outcome
    upload = _Upload(session, options)
    try:
        return await in_thread(session.uploading, upload.run, outcome or read)
    finally:
        upload.stop()


class _Upload:
    def __init__(self, session: Session, options: SubmitOptions) -> None:
        self._session, self._options, self._is_stopped = session, options, False
        self._request: Request[Any] | None = None

    def run(self, source: Chunker | Reader) -> JobRecord:
        session, options, key = self._session, self._options, self._options.key
        chunker = Chunker(source(), session.settings, options) if callable(source) else source
        first = Store(session, options, chunker.first)
        if first.chunk.total:
            job: JobRecord = self._result(first)
            return job
        if key and (earlier := self._named_by(key, chunker)):
            return earlier
        accepted, ended = None, threading.Event()
        threading.Thread(target=self._renew, args=(first.chunk, ended), daemon=True).start()
        try:
            for store in chain([first], self._stores(chunker, first.chunk)):
                job = self._result(store)
            accepted = job.id
        finally:
            ended.set()
            # Also when another job took the key meanwhile. The sweeper removes what we cannot.
            if session.ledger.link.reached and accepted != first.chunk.job_id:
                with suppress(UnavailableError, UnknownJobError):
                    jobs.change(session.ledger, "discard", first.chunk.job_id)
        return job

    def stop(self) -> None:
        """From another thread. It takes effect at the next chunk, or while one waits."""
        self._is_stopped = True
        if self._request:
            self._request.finish(closed())

    def _later(self, chunker: Chunker) -> Iterator[Chunk]:
        for chunk in chunker.later():
            if self._is_stopped or self._session.is_closed:
                raise closed()
            yield chunk

    def _stores(self, chunker: Chunker, first: Chunk) -> Iterator[Store]:
        for chunk in self._later(chunker):
            chunk.job_id = first.job_id
            yield Store(self._session, self._options, chunk)

    def _result(self, request: Request[T]) -> T:
        self._request = request
        if self._is_stopped:
            raise closed()
        return request.result()

    def _named_by(self, key: str, chunker: Chunker) -> JobRecord | None:
        """There is no need to store a second copy of a job just to compare it."""

        def call(function: Callable[[Ledger], T]) -> T:
            return self._result(self._session.call(function, deadline_in(self._options.timeout)))

        if not (found := call(lambda ledger: uploads.named_by(ledger, key, self._options.owner))):
            return None
        for _ in self._later(chunker):
            pass
        if found[1] != chunker.digest:
            raise key_conflict()
        if (job := call(lambda ledger: jobs.records(ledger, found[:1]))[0]) is None:
            raise UnavailableError("the job that this key named has just gone; submit it again")
        return job

    def _renew(self, first: Chunk, ended: threading.Event) -> None:
        """From a thread, so that a producer that is blocked on its input is not dropped."""
        while not ended.wait(self._session.settings.upload_lease_seconds / 8):
            with suppress(UnavailableError):
                uploads.keep(self._session.renewals, first.job_id)
