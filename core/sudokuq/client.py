"""The two clients. Each only waits, in its own way, for the futures that its session gives."""

import _thread
import asyncio
import time
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import Any, Self

from sudokuq.boards import BoardStream
from sudokuq.checking import VerdictKind, parse_only
from sudokuq.errors import BadInputError
from sudokuq.formats.python import stream_of
from sudokuq.formats.python.classic import is_quick_to_read
from sudokuq.formats.python.single import stream_of_one
from sudokuq.formats.python.values import Board, Boards
from sudokuq.ledger.events import EventRecord
from sudokuq.ledger.jobs import Reading
from sudokuq.ledger.listing import Filter
from sudokuq.ledger.records import JobRecord
from sudokuq.models import (
    AnyRules,
    Event,
    Job,
    JobState,
    Names,
    Rules,
    ServiceStatus,
    Verdict,
    parse_verdict,
    rule_options,
)
from sudokuq.reports import jsonl
from sudokuq.session import Session, calls, in_thread, results, upload
from sudokuq.session.batcher import GRACE_SECONDS, cut_off, cutoff, deadline_in
from sudokuq.session.calls import Time, job_filter
from sudokuq.session.chunking import SubmitOptions, encoded
from sudokuq.session.results import ONCE_ENDED, Read
from sudokuq.settings import Settings

_Kinds = VerdictKind | Iterable[VerdictKind] | None


class _Front:
    def __init__(self, url: str | None = None) -> None:
        self._adopt(Session(Settings.from_env(url)))

    @property
    def _session(self) -> Session:
        """A new one after `close`, and after a fork."""
        while (session := self._core.in_this_process()) is not self._core or session.is_closed:
            self._closer.detach()
            self._adopt(session.successor() if session.is_closed else session)
        return session

    def _adopt(self, session: Session) -> None:
        # The garbage collector may strike in a thread that holds any lock, so another one closes.
        self._closer = weakref.finalize(self, _thread.start_new_thread, session.close, ())
        self._closer.atexit, self._core = False, session


class Client(_Front):
    """Submits jobs and reads their verdicts. Safe across threads and after a fork.

    Notices, such as that Redis is away or no worker is alive, go to the `sudokuq` logger.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Jobs go on."""
        self._core.close()

    def submit(
        self,
        boards: Boards,
        *,
        rules: AnyRules = None,
        givens: Boards | None = None,
        ids: Iterable[object] | None = None,
        key: str | None = None,
        ttl: float | timedelta | None = None,
        timeout: float | None = 60,
        metadata: Mapping[str, Any] | None = None,
        owner: str | None = None,
        extract: bool = False,
        givens_field: str | None = None,
        ignore: Names = (),
        traceparent: str | None = None,
    ) -> Job:
        """Store a job and return it, giving up after `timeout` seconds without progress."""
        options = SubmitOptions(key, ttl, timeout, owner, encoded(metadata), traceparent)
        job_rules = rule_options(rules, ignore)
        read = partial(stream_of, boards, job_rules, givens, ids, extract, givens_field)
        is_quick = is_quick_to_read(boards, givens, ids)
        return as_job(upload.submit(self._session, read, options, is_quick))

    def validate(
        self,
        board: Board,
        *,
        rules: AnyRules = None,
        givens: Board | None = None,
        extract: bool = False,
        givens_field: str | None = None,
        ignore: Names = (),
        timeout: float | None = 30,
    ) -> Verdict:
        """`sudokuq.validate`, as a job of one board. `timeout` is for the whole call."""
        deadline = deadline_in(timeout)
        one = _one_board(board, rules, givens, extract, givens_field, ignore, timeout)
        before = cutoff.set(deadline + GRACE_SECONDS)
        try:
            job = upload.submit(self._session, *one)
            (verdict,) = self.verdicts(job.id, timeout=deadline - time.monotonic())
        finally:
            cutoff.reset(before)
        return verdict

    def job(self, job_id: str | Job) -> Job:
        """The job as it stands."""
        return as_job(Read(self._session, _id(job_id)).result().job)

    def jobs(self, ids: Iterable[str | Job]) -> list[Job | None]:
        """Poll many jobs at once; None for an unknown id."""
        return [job and as_job(job) for job in calls.records(self._session, _ids(ids)).result()]

    def wait(self, job_id: str | Job, *, timeout: float | None = None) -> Job:
        """Return the job once it is done, failed or cancelled."""
        read = Read(self._session, _id(job_id), seen=ONCE_ENDED, deadline=deadline_in(timeout))
        return _ended(read.session, read.result())

    def verdicts(
        self, job_id: str | Job, *, only: _Kinds = None, timeout: float | None = None
    ) -> Iterator[Verdict]:
        """Follow the job to its end, in order; then raise if it failed or was cancelled."""
        kinds = parse_only(only)
        for read in results.follow(self._session, _id(job_id), timeout):
            job, chunks, _ = read.result()
            for stored in chunks.values():
                for piece in results.rendered(job, stored, jsonl.render, kinds):
                    yield from map(parse_verdict, piece)

    def list_jobs(
        self,
        *,
        state: JobState | None = None,
        since: Time = None,
        until: Time = None,
        key: str | None = None,
        owner: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Iterator[Job]:
        """Jobs, newest first, created from `since` on and before `until`: each a time or an age."""
        return self._listed(job_filter(state, since, until, key, owner, encoded(metadata)))

    def events(
        self, *, after: str | None = None, owner: str | None = None, timeout: float | None = None
    ) -> Iterator[Event]:
        """Follow the ends of jobs, oldest first, until there is none for `timeout` seconds."""
        for page in calls.event_pages(self._session, after, owner, timeout):
            yield from map(as_event, page.result().events)

    def cancel(self, job_id: str | Job) -> Job:
        """Stop the job. One that has ended is returned unchanged."""
        return as_job(calls.change(self._session, "cancel", _id(job_id)).result())

    def retry(self, job_id: str | Job) -> Job:
        """Queue again what a failed job gave up on. Any other job is returned unchanged."""
        return as_job(calls.change(self._session, "retry", _id(job_id)).result())

    def delete(self, job_id: str | Job) -> None:
        """Remove the job now, and free its key."""
        calls.delete(self._session, _id(job_id)).result()

    def status(self) -> ServiceStatus:
        """Live workers, the backlog and the latest failed jobs."""
        return ServiceStatus.model_validate(calls.status(self._session).result())

    def _listed(self, wanted: Filter) -> Iterator[Job]:
        for page in calls.job_pages(self._session, wanted):
            yield from map(as_job, page.result().jobs)


class AsyncClient(_Front):
    """`Client`, awaited. Large inputs are read, and long verdicts made, off the event loop."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections. Jobs go on."""
        (session := self._core.in_this_process()).close()
        session.rendering.shutdown(wait=False)
        await asyncio.to_thread(session.uploading.shutdown)  # One that stops removes its chunks.

    async def submit(
        self,
        boards: Boards,
        *,
        rules: AnyRules = None,
        givens: Boards | None = None,
        ids: Iterable[object] | None = None,
        key: str | None = None,
        ttl: float | timedelta | None = None,
        timeout: float | None = 60,
        metadata: Mapping[str, Any] | None = None,
        owner: str | None = None,
        extract: bool = False,
        givens_field: str | None = None,
        ignore: Names = (),
        traceparent: str | None = None,
    ) -> Job:
        """Store a job and return it, giving up after `timeout` seconds without progress."""
        options = SubmitOptions(key, ttl, timeout, owner, encoded(metadata), traceparent)
        job_rules = rule_options(rules, ignore)
        read = partial(stream_of, boards, job_rules, givens, ids, extract, givens_field)
        is_quick = is_quick_to_read(boards, givens, ids)
        return as_job(await upload.submit_from_loop(self._session, read, options, is_quick))

    async def validate(
        self,
        board: Board,
        *,
        rules: AnyRules = None,
        givens: Board | None = None,
        extract: bool = False,
        givens_field: str | None = None,
        ignore: Names = (),
        timeout: float | None = 30,
    ) -> Verdict:
        """`sudokuq.validate`, as a job of one board. `timeout` is for the whole call."""
        deadline = deadline_in(timeout)
        one = _one_board(board, rules, givens, extract, givens_field, ignore, timeout)
        try:
            async with asyncio.timeout(None if timeout is None else timeout + GRACE_SECONDS):
                job = await upload.submit_from_loop(self._session, *one)
                found = self.verdicts(job.id, timeout=deadline - time.monotonic())
                (verdict,) = [verdict async for verdict in found]
        except TimeoutError:
            raise cut_off() from None
        return verdict

    async def job(self, job_id: str | Job) -> Job:
        """The job as it stands."""
        return as_job((await Read(self._session, _id(job_id))).job)

    async def jobs(self, ids: Iterable[str | Job]) -> list[Job | None]:
        """Poll many jobs at once; None for an unknown id."""
        return [job and as_job(job) for job in await calls.records(self._session, _ids(ids))]

    async def wait(self, job_id: str | Job, *, timeout: float | None = None) -> Job:
        """Return the job once it is done, failed or cancelled."""
        read = Read(self._session, _id(job_id), seen=ONCE_ENDED, deadline=deadline_in(timeout))
        return _ended(read.session, await read)

    async def verdicts(
        self, job_id: str | Job, *, only: _Kinds = None, timeout: float | None = None
    ) -> AsyncIterator[Verdict]:
        """Follow the job to its end, in order; then raise if it failed or was cancelled."""
        kinds = parse_only(only)
        for read in results.follow(self._session, _id(job_id), timeout):
            job, chunks, _ = await read
            for stored in chunks.values():
                pieces = results.rendered(job, stored, jsonl.render, kinds)
                is_quick, threads = results.is_quick_to_render(job, stored), read.session.rendering
                while piece := (
                    next(pieces, None) if is_quick else await in_thread(threads, next, pieces, None)
                ):
                    for text in piece:
                        yield parse_verdict(text)

    def list_jobs(
        self,
        *,
        state: JobState | None = None,
        since: Time = None,
        until: Time = None,
        key: str | None = None,
        owner: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> AsyncIterator[Job]:
        """Jobs, newest first, created from `since` on and before `until`: each a time or an age."""
        return self._listed(job_filter(state, since, until, key, owner, encoded(metadata)))

    async def events(
        self, *, after: str | None = None, owner: str | None = None, timeout: float | None = None
    ) -> AsyncIterator[Event]:
        """Follow the ends of jobs, oldest first, until there is none for `timeout` seconds."""
        for page in calls.event_pages(self._session, after, owner, timeout):
            for event in (await page).events:
                yield as_event(event)

    async def cancel(self, job_id: str | Job) -> Job:
        """Stop the job. One that has ended is returned unchanged."""
        return as_job(await calls.change(self._session, "cancel", _id(job_id)))

    async def retry(self, job_id: str | Job) -> Job:
        """Queue again what a failed job gave up on. Any other job is returned unchanged."""
        return as_job(await calls.change(self._session, "retry", _id(job_id)))

    async def delete(self, job_id: str | Job) -> None:
        """Remove the job now, and free its key."""
        await calls.delete(self._session, _id(job_id))

    async def status(self) -> ServiceStatus:
        """Live workers, the backlog and the latest failed jobs."""
        return ServiceStatus.model_validate(await calls.status(self._session))

    async def _listed(self, wanted: Filter) -> AsyncIterator[Job]:
        for page in calls.job_pages(self._session, wanted):
            for job in (await page).jobs:
                yield as_job(job)


def as_job(record: JobRecord) -> Job:
    return Job.model_validate(record.as_dict(Rules.as_stored(record.terms.rules)))


def as_event(record: EventRecord) -> Event:
    return Event.model_validate(record.as_dict(as_job(record.job)))


def _one_board(
    board: Board,
    rules: AnyRules,
    givens: Board | None,
    extract: bool,
    givens_field: str | None,
    ignore: Names,
    timeout: float | None,
) -> tuple[upload.Reader, SubmitOptions, bool]:
    """What to submit. The board's metadata is its job's too, so that a listing finds it."""
    job_rules, options = rule_options(rules, ignore), SubmitOptions(timeout=timeout)

    def read() -> BoardStream:
        stream = stream_of_one(board, job_rules, givens, extract, givens_field)
        (batch,) = stream.batches = list(stream.batches)
        options.metadata = next(filter(None, batch.labels.metadata or ()), None)
        return stream

    return read, options, is_quick_to_read([board] if givens is None else [board, givens])


def _id(job: str | Job) -> str:
    return job.id if isinstance(job, Job) else job


def _ids(ids: Iterable[str | Job]) -> list[str]:
    if isinstance(ids, str | Job):
        raise BadInputError("jobs takes a list of ids; for one id, use job")
    return list(map(_id, ids))


def _ended(session: Session, reading: Reading) -> Job:
    if not reading.job.ended:
        raise results.unfinished(session, reading.job)
    return as_job(reading.job)
