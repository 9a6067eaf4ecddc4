"""What readers do: look at accepted jobs, and cancel, retry or delete them."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest
from typing import Any, Literal, NamedTuple

from sudokuq.boards import Heading
from sudokuq.errors import SudokuqError, UnknownJobError, unless_error
from sudokuq.ledger.failures import wrong_format
from sudokuq.ledger.keys import FORMAT
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.packing import unpack_labels
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.records import JobRecord, Stored, described, unknown_job, unpack
from sudokuq.ledger.scripts import Command

# A job's rules alone can take almost a megabyte.
_JOBS_PER_TRIP, _BYTES_PER_TRIP = 1000, 1 << 20
_JOB_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
NO_CHUNKS = range(0)
#: A job's id, and the numbers of some of its chunks.
Wanted = tuple[str, range]
#: `discard` is for half an upload, which is unknown afterwards as it was before.
Action = Literal["cancel", "retry", "delete", "discard"]


class Reading(NamedTuple):
    job: JobRecord
    #: By their numbers. Only a job that has ended is read past a chunk that is not checked.
    chunks: dict[int, Stored]
    #: The number of the chunk to read next.
    next: int


def read(ledger: Ledger, wanted: Sequence[Wanted]) -> list[Reading | SudokuqError]:
    """Jobs, each with some of its chunks. One job's error is its result, and touches no other."""
    job_ids = [job_id for job_id, _ in wanted]
    return ledger.send_for_jobs(job_ids, wanted, _reads, _readings) if wanted else []


def records(ledger: Ledger, job_ids: Sequence[str]) -> list[JobRecord | None]:
    """The first of these jobs, and as many more as one trip carries. None for an unknown id."""

    def commands(ledger: Ledger, partition: Partition, ids: Sequence[str]) -> list[Command]:
        most_bytes = _BYTES_PER_TRIP // len(ledger.partitions)
        return [partition.command("read_jobs", [*map(_safe, ids)], most_bytes=most_bytes)]

    def results(ledger: Ledger, ids: Sequence[str], replies: list[Any]) -> Iterator[Any]:
        """None for those that did not fit."""
        for job_id, stored in zip_longest(ids, replies[0]):
            yield stored and unpack(job_id, *stored)

    some = job_ids[:_JOBS_PER_TRIP]
    found = takewhile(bool, ledger.send_for_jobs(some, some, commands, results) if some else ())
    return [None if isinstance(job, UnknownJobError) else unless_error(job)[0] for job in found]


def heading(ledger: Ledger, job_id: str) -> Heading:
    """It is there before any board is checked."""
    keys = (partition := ledger.placement.of_job(name := _safe(job_id))).keys
    ((record, labels),) = ledger.send(
        partition, (b"MGET", keys.job + name, f"{keys.labels}{name}:0")
    )
    found = unpack(job_id, record, None)
    inline = None if isinstance(found, SudokuqError) else found[1]
    return unpack_labels(inline.labels if inline else labels, 0)[1].heading


def change(ledger: Ledger, action: Action, job_id: str) -> JobRecord:
    """Act on a job, and return it as it is now, or as it was when it was deleted.

    A large job's chunks follow its state in further calls. If we stop, a sweeper goes on.
    """
    partition = ledger.placement.of_job(name := _safe(job_id))
    has_more, description = ledger.run(partition, "change", action=action, id=name)
    while has_more:
        has_more, _ = ledger.run(partition, "change", action="go_on", id=name)
    ledger.hub.tell()
    return unless_error(described(*description) if description else unknown_job(job_id))


def _reads(ledger: Ledger, partition: Partition, wanted: Sequence[Wanted]) -> list[Command]:
    """One MGET, so that nothing changes between a job and its chunks."""
    keys = partition.keys
    names = [keys.version]
    for job_id, numbers in wanted:
        name = _safe(job_id)
        names += (keys.job + name, keys.about + name)
        for n in numbers:
            names += (f"{keys.verdicts}{name}:{n}", f"{keys.labels}{name}:{n}")
    return [(b"EXISTS", keys.version), (b"MGET", *names)]


def _readings(
    ledger: Ledger, wanted: Sequence[Wanted], replies: list[Any]
) -> Iterator[Reading | SudokuqError]:
    exists, values = replies[0], iter(replies[1])
    version = int(next(values) or 0)  # MGET gives nothing for the hash that 1.x has there.
    for job_id, numbers in wanted:
        if exists and version != FORMAT:
            yield wrong_format(ledger.link.address, version)
            continue
        found = unpack(job_id, next(values), next(values))
        stored = {number: Stored(next(values), next(values)) for number in numbers}
        yield found if isinstance(found, SudokuqError) else _reading(numbers, *found, stored)


def _reading(
    numbers: range, job: JobRecord, inline: Stored | None, stored: dict[int, Stored]
) -> Reading | SudokuqError:
    stored = {0: inline} if inline and 0 in stored else stored
    chunks = {
        n: chunk for n, chunk in stored.items() if chunk.verdicts and chunk.labels is not None
    }
    stop = max(numbers.start, min(numbers.stop, job.chunks))
    gap = next((number for number in range(numbers.start, stop) if number not in chunks), stop)
    if not job.ended:
        return Reading(job, {number: chunks[number] for number in range(numbers.start, gap)}, gap)
    if gap < stop and job.state == "done":  # A key was evicted.
        return unknown_job(job.id)
    return Reading(job, chunks, stop)


def _safe(job_id: str) -> str:
    """An id that cannot be one of ours becomes one that names nothing."""
    return job_id if isinstance(job_id, str) and _JOB_ID.fullmatch(job_id) else "-"
