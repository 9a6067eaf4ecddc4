"""Following a job: until it ends, or verdict by verdict."""

from collections.abc import Generator
from functools import lru_cache, partial

from sudokuq.checking import VerdictBlock
from sudokuq.errors import WaitTimeoutError
from sudokuq.flows.flow import MAY_BLOCK, Ask, AwaitEnd, Deadline, Flow, Need, Pause
from sudokuq.flows.outages import retry_while_away
from sudokuq.flows.session import Session
from sudokuq.ledger import jobs, upkeep
from sudokuq.ledger.labels import unpack_labels
from sudokuq.ledger.records import JobRecord, newer_format
from sudokuq.ledger.sections import unpack_verdicts
from sudokuq.rules.options import JobRules, is_known

# Notifications do the waking; this covers a lost one, and notices that no worker is alive.
RECHECK_SECONDS = 1.5
CHUNKS_PER_READ = 4
# A job of more boards is read by itself, so that small ones never wait for its bytes.
_MERGED_BOARDS = 100
# Some hundred valid boards, or five invalid ones. More take too long for an event loop.
_QUICK_BYTES = 256


class Waiter:
    """The waiting between two looks at a job."""

    def __init__(
        self, session: Session, timeout: float | None, recheck_seconds: float = RECHECK_SECONDS
    ) -> None:
        self.deadline = Deadline(timeout)
        self._session, self._recheck_seconds = session, recheck_seconds
        self._first_head_count = Deadline(recheck_seconds)
        self._told = False

    def news_of(self, job_id: str) -> Generator[Need, None, jobs.Reading | None]:
        """A job that we have just submitted is not worth reading: its end will be announced."""
        listener = self._session.listener
        inbox, job_id, listener.inbox_wanted = listener.inbox, str(job_id), True
        if inbox.expects(job_id):
            yield AwaitEnd(min(self._recheck_seconds, self.deadline.left), job_id)
        return inbox.take(job_id)

    def wait(self, job: JobRecord) -> Generator[Need, None, None]:
        if not self.deadline.left:
            raise WaitTimeoutError(
                f"job {job.id} is not finished yet ({job.checked:,} of {job.total:,} boards "
                "checked), and goes on"
            )
        if not (self._told or self._first_head_count.left or self._session.next_head_count.left):
            self._session.next_head_count = Deadline(self._recheck_seconds / 2)
            service = yield from retry_while_away(
                self._session, partial(upkeep.service, self._session.ledger), self.deadline
            )
            if not service.workers:
                self._told = True
                self._session.notify(
                    "no worker is alive; the job waits until you start one: sudokuq-worker"
                )
        yield Pause(min(self._recheck_seconds, self.deadline.left), job.id)


def until_ended(session: Session, job_id: str, waiter: Waiter) -> Flow[JobRecord]:
    """Yield the job as it changes, the last time in an ended state."""
    if news := (yield from waiter.news_of(job_id)):
        yield news.job
        return
    while True:
        look = Ask(jobs.read, (job_id, jobs.NO_CHUNKS))
        job, _ = yield from retry_while_away(session, look, waiter.deadline)
        yield job
        if job.ended:
            return
        yield from waiter.wait(job)


def blocks(
    session: Session,
    job_id: str,
    waiter: Waiter,
    first_chunk: int = 0,
    per_read: int = CHUNKS_PER_READ,
    small: bool = True,
) -> Flow[tuple[JobRecord, int, VerdictBlock | None]]:
    """Yield the job with each checked chunk and its number, in order, until the job has ended.

    The block is None when there is news of the job but no chunk to give: before each wait, and
    at the end. Only an ended job is read past a gap.
    While the job may be `small`, its reads are merged with other callers'.
    """
    number, ahead = first_chunk, 1
    with_gap: JobRecord | None = None
    if number == 0 and (news := (yield from waiter.news_of(job_id))) and (only := news.chunks[0]):
        yield news.job, 0, block_of(news.job, only)
        yield news.job, 1, None
        return
    while True:
        wanted = (job_id, range(number, number + ahead))
        read = Ask(jobs.read, wanted) if small else partial(jobs.read_one, session.ledger, *wanted)
        job, chunks = yield from retry_while_away(session, read, waiter.deadline)
        # Once past a gap, a retry must not make this reading look complete.
        job, small = with_gap or job, job.total <= _MERGED_BOARDS
        ahead = min(per_read, max(1, job.chunks - number))
        for stored in chunks:
            if number >= job.chunks or (stored is None and not job.ended):
                break
            if stored is None:
                with_gap = job
            else:
                if len(stored.verdicts) + len(stored.labels) + len(job.rules) > _QUICK_BYTES:
                    yield MAY_BLOCK
                yield job, number, block_of(job, stored)
            number += 1
        else:
            if number < job.chunks:
                continue
        yield job, number, None
        if job.ended:
            return
        yield from waiter.wait(job)


def block_of(job: JobRecord, stored: jobs.Stored) -> VerdictBlock:
    plain = (
        job.total == job.valid == 1 and not stored.labels and len(stored.verdicts) < _QUICK_BYTES
    )
    unpack = _unpack_one if plain and "{" not in job.rules else _unpack
    if (block := unpack(job.rules, stored)) is None:
        raise newer_format(job.id)
    return block


def _unpack(spec: str, stored: jobs.Stored) -> VerdictBlock | None:
    """None under a rule that we do not know."""
    if not is_known(spec):
        return None
    rules = JobRules.from_spec(spec)
    sections = unpack_verdicts(rules, stored.verdicts)
    start, labels = unpack_labels(stored.labels, sum(len(section.marks) for section in sections))
    return VerdictBlock(start, rules, sections, labels)


# A valid board leaves only its count of filled cells, so the same few verdicts keep coming.
_unpack_one = lru_cache(256)(_unpack)
