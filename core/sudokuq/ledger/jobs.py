"""What readers do: look at accepted jobs, list them, and cancel, retry or delete them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, NamedTuple

from sudokuq.boards import Heading
from sudokuq.errors import BadInputError, SudokuqError, UnknownJobError, unless_error
from sudokuq.ledger.keys import key_tag, owner_tag
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.packing import unpack_labels
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.records import RECORD_FIELDS, JobRecord, unknown_job
from sudokuq.ledger.scripts import Command

_JOBS_PER_TRIP = 500
_JOB_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
NO_CHUNKS = range(0)
#: A job's id, and the numbers of some of its chunks.
Wanted = tuple[str, range]
#: A page looks at so many jobs, however few of them it keeps.
MOST_LOOKED_AT = 1000
_STAMP_DIGITS, _STAMPS_A_MILLISECOND = 18, 100_000
_CURSOR = re.compile(rf"[0-9]{{{_STAMP_DIGITS}}}[A-Za-z0-9_-]{{1,64}}")


class Stored(NamedTuple):
    verdicts: bytes
    labels: bytes


class Reading(NamedTuple):
    job: JobRecord
    #: By their numbers. Only a job that has ended is read past a chunk that is not checked.
    chunks: dict[int, Stored]
    #: The number of the chunk to read next.
    next: int


def read(ledger: Ledger, wanted: Sequence[Wanted]) -> list[Reading | SudokuqError]:
    """Jobs, each with some of its chunks. One job's error is its result, and touches no other."""
    readings: list[Reading | SudokuqError] = []
    for start in range(0, len(wanted), _JOBS_PER_TRIP):
        some = wanted[start : start + _JOBS_PER_TRIP]
        readings += ledger.send_for_jobs([job_id for job_id, _ in some], some, _reads, _readings)
    return readings


def records(ledger: Ledger, job_ids: Sequence[str]) -> list[JobRecord | None]:
    """None for an unknown id."""
    return [
        None if isinstance(reading, UnknownJobError) else unless_error(reading).job
        for reading in read(ledger, [(job_id, NO_CHUNKS) for job_id in job_ids])
    ]


def heading(ledger: Ledger, job_id: str) -> Heading:
    """It is there before any board is checked."""
    partition = ledger.placement.of_job(name := _safe(job_id))
    (labels,) = ledger.send(partition, ("HGET", partition.keys.job + name, "l0"))
    return unpack_labels(labels or b"", 0)[1].heading


def change(ledger: Ledger, action: Literal["cancel", "retry", "delete"], job_id: str) -> JobRecord:
    """Act on a job, and return it as it is now, or as it was when it was deleted."""
    name = _safe(job_id)
    values, unsettled = ledger.run(ledger.placement.of_job(name), action, id=name)
    settle(ledger, job_id, unsettled)
    return unless_error(JobRecord.parse(job_id, values))


def settle(ledger: Ledger, job_id: str, unsettled: bool) -> None:
    """Bring a large job's chunks in line with its state. If we stop, a sweeper goes on."""
    while unsettled:
        unsettled = ledger.run(ledger.placement.of_job(job_id), "settle", id=job_id)
    ledger.hub.tell()


def _reads(ledger: Ledger, partition: Partition, wanted: Sequence[Wanted]) -> list[Command]:
    """A chunk's verdicts and labels are each in the job's hash, or in a key of their own."""
    keys, own_keys = partition.keys, list[str]()
    commands: list[Command] = []
    for job_id, numbers in wanted:
        name = _safe(job_id)
        commands.append((b"HMGET", keys.job + name, *_fields(numbers)))
        for n in numbers:
            own_keys += (f"{keys.verdicts}{name}:{n}", f"{keys.labels}{name}:{n}")
    return [*commands, (b"MGET", *own_keys)] if own_keys else commands


def _readings(
    ledger: Ledger, wanted: Sequence[Wanted], replies: list[Any]
) -> Iterator[Reading | SudokuqError]:
    own_values = iter(replies[-1])
    for (job_id, numbers), values in zip(wanted, replies, strict=False):
        yield _reading(ledger, job_id, numbers, values, own_values)


@lru_cache(16)
def _fields(numbers: range) -> tuple[bytes, ...]:
    names = (*RECORD_FIELDS, *[f"{kind}{number}" for number in numbers for kind in "vl"])
    return tuple(name.encode() for name in names)


def _reading(
    ledger: Ledger, job_id: str, numbers: range, values: list[Any], own_values: Iterator[Any]
) -> Reading | SudokuqError:
    chunks, in_hash = {}, iter(values[len(RECORD_FIELDS) :])
    for number in numbers:
        own_verdicts, own_labels = next(own_values), next(own_values)
        verdicts, labels = next(in_hash) or own_verdicts, next(in_hash) or own_labels
        # Only a first chunk can do without labels, since they say where the chunk starts.
        if verdicts and (labels or number == 0):
            chunks[number] = Stored(verdicts, labels or b"")
    job = JobRecord.parse(job_id, values[: len(RECORD_FIELDS)])
    if isinstance(job, SudokuqError):
        return job
    stop = max(numbers.start, min(numbers.stop, job.chunks))
    gap = next((number for number in range(numbers.start, stop) if number not in chunks), stop)
    if not job.ended:
        return Reading(job, {number: chunks[number] for number in range(numbers.start, gap)}, gap)
    # A gap may also mean that the job went between the two commands, or that a key was evicted.
    if gap < stop and (job.state == "done" or records(ledger, [job_id]) == [None]):
        return unknown_job(job_id)
    return Reading(job, chunks, stop)


def _safe(job_id: str) -> str:
    """An id that cannot be one of ours becomes one that names nothing."""
    return job_id if isinstance(job_id, str) and _JOB_ID.fullmatch(job_id) else "-"


class Filter(NamedTuple):
    state: str | None = None
    #: Created from this millisecond on, and before that one.
    since_ms: int | None = None
    until_ms: int | None = None
    key: str | None = None
    owner: str | None = None

    @property
    def tag(self) -> str:
        """Of the narrowest part of the index that holds all its jobs."""
        tag = owner_tag(self.owner) if self.key is None else key_tag(self.key, self.owner)
        return f"f{tag}" if self.state == "failed" else tag

    def keeps(self, job: JobRecord) -> bool:
        return self.state in (None, job.state)


class Page(NamedTuple):
    jobs: list[JobRecord]
    #: None after the last page.
    next: str | None


def page(ledger: Ledger, wanted: Filter, cursor: str | None, limit: int) -> Page:
    """A cursor is a place in the order of creation, so jobs that come and go shift nothing."""
    if cursor is not None and not _CURSOR.fullmatch(cursor):
        raise BadInputError("the cursor is garbled; use the `next` of the page before")
    most = max(limit, MOST_LOOKED_AT // len(ledger.partitions))
    places = _places(ledger, wanted, cursor, most)
    found: list[JobRecord] = []
    at = 0
    while at < len(places) and len(found) < limit:
        some = places[at : at + max(limit, 100)]
        for job in records(ledger, [place[_STAMP_DIGITS:] for place in some]):
            if len(found) < limit:
                found += [job] if job and wanted.keeps(job) else []
                at += 1
    is_last = at == len(places) < most
    return Page(found, None if is_last else places[at - 1])


def _places(ledger: Ledger, wanted: Filter, cursor: str | None, most: int) -> list[str]:
    prefix = f"{wanted.tag} "
    before = min(cursor or "~", "~" if wanted.until_ms is None else _stamp(wanted.until_ms))
    bounds = (f"({prefix}{before}", f"[{prefix}{_stamp(wanted.since_ms or 0)}")
    query = (*bounds, "BYLEX", "REV", "LIMIT", 0, most)
    found = ledger.survey({p: ("ZRANGE", p.keys.index, *query) for p in ledger.partitions}).whole()
    newest = sorted(chain(*found), reverse=True)[:most]
    return [member.decode().removeprefix(prefix) for member in newest]


def _stamp(milliseconds: int) -> str:
    stamp = min(max(milliseconds * _STAMPS_A_MILLISECOND, 0), 10**_STAMP_DIGITS - 1)
    return f"{stamp:0{_STAMP_DIGITS}}"
