"""Reading a job: as it stands, once it has ended, or verdict by verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import inf
from typing import Any, Self, TypeVar

from sudokuq.checking import Only, VerdictBlock
from sudokuq.errors import SudokuqError, WaitTimeoutError
from sudokuq.ledger import jobs
from sudokuq.ledger.jobs import NO_CHUNKS, Reading
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.packing import unpack_labels, unpack_verdicts
from sudokuq.ledger.records import JobRecord, Stored
from sudokuq.rules.options import JobRules
from sudokuq.rules.ragged import Indexes
from sudokuq.session import Session
from sudokuq.session.batcher import Request, closed, deadline_in
from sudokuq.session.head_count import why_jobs_wait

T = TypeVar("T")
Render = Callable[[VerdictBlock, Indexes], Iterator[T]]
CHUNKS_PER_READ = 4
#: The chunks of a job with more are read by themselves, so that others never wait for their bytes.
FEW_BOARDS = 100
#: For `Read`: whatever the job's count of checked boards, or only its end.
AS_IT_STANDS, ONCE_ENDED = -1, inf
# Some hundred valid boards, or five invalid ones. More take too long for an event loop.
_QUICK_BYTES = 256
_REMEMBERED_BYTES = 1 << 13


class Read(Request[Reading]):
    """A job with some of its chunks, once it has ended or more than `seen` boards are checked.

    At its deadline, or when the session closes, it gives the job as it stands.
    """

    _is_subscribed = _is_told = False

    def __init__(
        self,
        session: Session,
        job_id: str,
        numbers: range = NO_CHUNKS,
        seen: float = AS_IT_STANDS,
        deadline: float | None = None,
        is_long: bool = False,
    ) -> None:
        self.session = session = session.in_this_process()
        super().__init__(session.singles if is_long else session.reads, deadline)
        self.job_id, self.numbers, self._seen = job_id, numbers, seen
        self._first_recheck = (now := time.monotonic()) + session.recheck_seconds
        if seen == AS_IT_STANDS or not deadline or deadline <= now:
            session.watcher.forget(str(job_id))
        elif not numbers.start:
            session.watcher.expect(str(job_id), self, min(self._first_recheck, deadline))

    @classmethod
    def send(cls, ledger: Ledger, batch: Sequence[Self]) -> Sequence[object]:
        return jobs.read(ledger, [(read.job_id, read.numbers) for read in batch])

    def receive(self, answer: Reading) -> None:
        job, session, now = answer.job, self.session, time.monotonic()
        deadline = now if session.is_closed else self.deadline or now
        if job.ended or job.checked > self._seen:
            return self.finish(answer)
        if deadline <= now:
            self._count_workers(now)
            return self.finish(answer)
        if not self._is_subscribed:
            self._is_subscribed = True
            session.watcher.subscribe(job.id, self)
        if now >= self._first_recheck and not self._is_told and self._count_workers(now):
            self._is_told = True
            session.notify(session.why_jobs_wait)
        return self.batcher.postpone(self, min(now + session.recheck_seconds, deadline))

    def _count_workers(self, now: float) -> bool:
        """Whether jobs wait for lack of one."""
        if now >= (session := self.session).next_head_count and not session.is_closed:
            session.next_head_count = now + session.recheck_seconds / 2
            session.why_jobs_wait = why_jobs_wait(session.ledger) or ""
        return bool(session.why_jobs_wait)


def follow(
    session: Session, job_id: str, timeout: float | None, per_read: int = CHUNKS_PER_READ
) -> Iterator[Read]:
    """A read for each step of the job, with the chunks that follow on those before.

    Finish each before asking for the next. It ends with an error unless the job is done.
    """
    deadline, missed = deadline_in(timeout), None
    read = Read(session, job_id, range(min(1, per_read)), 0, deadline)
    while True:
        yield read
        (job, chunks, number), wanted = read.result(), read.numbers
        if len(chunks) < number - wanted.start:  # No retry may make this reading look complete.
            missed = missed or job.incomplete_error()
        has_more = bool(per_read) and number == wanted.stop < job.chunks
        if job.ended and not has_more:
            if error := missed or job.incomplete_error():
                raise error
            return
        if not has_more and (session.is_closed or deadline <= time.monotonic()):
            raise unfinished(session, job)
        numbers = range(number, min(number + per_read, job.chunks))
        seen = AS_IT_STANDS if has_more else job.checked
        read = Read(session, job_id, numbers, seen, deadline, is_long=job.total > FEW_BOARDS)


def unfinished(session: Session, job: JobRecord) -> SudokuqError:
    if session.is_closed:
        return closed()
    return WaitTimeoutError(
        f"job {job.id} is not finished yet: it is still {job.state}, "
        f"with {job.checked:,} of {job.total:,} boards checked"
        + (session.why_jobs_wait and f"; {session.why_jobs_wait}")
    )


def block_of(job: JobRecord, stored: Stored) -> VerdictBlock:
    return _unpacked(job.terms.rules, stored)


def is_quick_to_render(job: JobRecord, stored: Stored) -> bool:
    """Whether an event loop may render it."""
    return len(stored.verdicts) + len(stored.labels) + len(job.terms.rules) <= _QUICK_BYTES


def rendered(job: JobRecord, stored: Stored, render: Render[T], only: Only = None) -> Iterator[T]:
    """A chunk's verdicts of these kinds, a piece at a time."""
    is_quick = is_quick_to_render(job, stored)
    if is_quick and (pieces := _remembered(job.terms.rules, stored, render, only)) is not None:
        yield from pieces
    else:
        block = block_of(job, stored)
        yield from render(block, block.select(only))


# A valid board leaves only its count of filled cells, so the same few short chunks keep coming.
@lru_cache(1024)
def _remembered(spec: str, stored: Stored, render: Render[Any], only: Only) -> list[Any] | None:
    """None for verdicts that are too long to keep, as a few bytes of collisions can be."""
    block = _unpacked(spec, stored)
    pieces = list(render(block, block.select(only)))
    texts = (piece if isinstance(piece, bytes) else b"".join(piece) for piece in pieces)
    return pieces if sum(map(len, texts)) <= _REMEMBERED_BYTES else None


def _unpacked(spec: str, stored: Stored) -> VerdictBlock:
    rules = JobRules.from_spec(spec)
    sections = unpack_verdicts(rules, stored.verdicts)
    start, labels = unpack_labels(stored.labels, sum(len(section.marks) for section in sections))
    return VerdictBlock(start, rules, sections, labels)
