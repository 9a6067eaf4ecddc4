"""What producers do: store chunks, until a job's last one makes it accepted."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sudokuq.errors import KeyConflictError, SudokuqError, UnavailableError
from sudokuq.ledger import jobs, keys
from sudokuq.ledger.failures import redis_full
from sudokuq.ledger.keys import CLAIM_SIZE, Lane
from sudokuq.ledger.ledger import Ledger, milliseconds
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.records import JobRecord
from sudokuq.ledger.scripts import Command

# Up to about 100 classic boards. Such jobs have a line of their own, and are claimed together.
SMALL_JOB_BYTES = 4096
# Some hundred constraints.
_SMALL_RULES_BYTES = 8192
# Rules and notes up to this length are part of the overhead below.
_SHORT = 64
# What Redis spends on a chunk besides its boards: the record, its place in line and a wake-up.
CHUNK_OVERHEAD_BYTES = 800
# Staged boards wait for the rest of their call, which a slow link may take minutes to carry.
_STAGED_SECONDS = 300


class Seal(NamedTuple):
    """What comes with a job's last chunk, and makes the job accepted."""

    total: int
    key: str | None = None
    digest: str = ""
    notes: Sequence[str] = ()
    owner: str | None = None
    metadata: bytes | None = None
    #: None if it is the same as for any other end.
    failed_ttl_seconds: float | None = None
    #: The length of the job's rules.
    rules_bytes: int = 0

    @property
    def key_text(self) -> str | None:
        """Half of a surrogate pair is not text."""
        return self.key and self.key.encode(errors="replace").decode()

    def further_fields(self) -> str:
        """As JSON: each that the job has, followed by its value."""
        if not (self.key or self.notes or self.owner or self.metadata or self.rules_bytes > _SHORT):
            return ""
        notes = json.dumps(self.notes) if self.notes else ""
        fields = {"notes": notes, "owner": self.owner, "key_text": self.key_text}
        fields["metadata"] = (self.metadata or b"").decode()
        # The event will hold these a second time, and ending a job must need no more room.
        if (copied := len(notes) + self.rules_bytes) > _SHORT:
            fields["reserve"] = " " * copied
        return json.dumps([text for pair in fields.items() if pair[1] for text in pair])


@dataclass(slots=True)
class Chunk:
    job_id: str
    #: The job's, with what its boards have brought so far. Empty if this chunk adds nothing.
    rules: str
    ttl_seconds: float
    number: int
    boards: int
    cells: bytes
    labels: bytes
    seal: Seal | None
    #: The name of an inbox to tell when the job ends.
    inbox: str = ""
    lane: Lane = field(init=False)
    size: int = field(init=False)
    #: A long one goes by itself, so that others never wait for its bytes.
    shares_calls: bool = field(init=False)

    def __post_init__(self) -> None:
        cells, labels, rules, seal = len(self.cells), len(self.labels), len(self.rules), self.seal
        is_small = cells <= SMALL_JOB_BYTES and rules <= _SMALL_RULES_BYTES
        self.lane = "small" if seal and not self.number and is_small else "bulk"
        self.shares_calls = self.lane == "small" and labels <= SMALL_JOB_BYTES
        self.size = (
            cells + labels + rules + len((seal and seal.metadata) or b"") + CHUNK_OVERHEAD_BYTES
        )


#: A sealed chunk gives its job, or the job that its key names.
Outcome = JobRecord | Literal["stored", "no_room"]


class _Row(NamedTuple):
    id: str
    rules: str
    ttl: int
    number: int
    boards: int
    lane: Lane
    size: int
    labels: bytes
    cells: bytes
    total: int | str
    failed_ttl: int | str
    key: str
    inbox: str
    digest: str
    tags: str
    more: str


def submit(ledger: Ledger, chunks: Sequence[Chunk]) -> list[Outcome | SudokuqError]:
    """Store chunks of any jobs. One chunk's refusal is its outcome, and touches no other."""
    outcomes: list[Outcome | SudokuqError] = []
    for start in range(0, len(chunks), CLAIM_SIZE):
        some = chunks[start : start + CLAIM_SIZE]
        outcomes += ledger.send_for_jobs([c.job_id for c in some], some, _commands, _outcomes)
    ledger.hub.tell()
    return outcomes


def has_room(ledger: Ledger, chunk: Chunk) -> bool:
    partition = ledger.placement.of_job(chunk.job_id)
    limits = _limits(ledger, partition)
    room = ledger.run(
        partition, "room", id=chunk.job_id, lane=chunk.lane, size=chunk.size, **limits
    )
    if room == b"redis_full":
        raise redis_full()
    return bool(room == b"ok")


def keep(ledger: Ledger, job_id: str) -> None:
    lease = milliseconds(ledger.settings.upload_lease_seconds)
    ledger.run(ledger.placement.of_job(job_id), "keep_upload", id=job_id, upload_lease=lease)


def discard(ledger: Ledger, job_id: str) -> None:
    jobs.settle(ledger, job_id, ledger.run(ledger.placement.of_job(job_id), "discard", id=job_id))


def named_by(ledger: Ledger, key: str, owner: str | None) -> tuple[str, str] | None:
    """The id and the digest of the job that an idempotency key names."""
    scoped = keys.scoped_key(key, owner)
    found = ledger.run(ledger.placement.of_key(scoped), "named_by", key=scoped)
    return (found[0].decode(), found[1].decode()) if found else None


def key_conflict() -> KeyConflictError:
    return KeyConflictError(
        "this key already names a job with other boards or rules, or other metadata; use a new key"
    )


def _commands(ledger: Ledger, partition: Partition, chunks: Sequence[Chunk]) -> list[Command]:
    # Lua would copy and hash a large value, so bulk boards go round it.
    staging = [
        (b"SET", f"{partition.keys.staged}{c.job_id}:{c.number}", c.cells, b"EX", _STAGED_SECONDS)
        for c in chunks
        if c.lane == "bulk"
    ]
    lease, limits = milliseconds(ledger.settings.upload_lease_seconds), _limits(ledger, partition)
    return [
        *staging,
        partition.command("submit", [*map(_row, chunks)], upload_lease=lease, **limits),
    ]


def _limits(ledger: Ledger, partition: Partition) -> dict[str, int]:
    small, bulk = ledger.hub.backlog_beside(partition)
    limit = ledger.settings.max_backlog_bytes
    return {"backlog_limit": limit, "small_beside": small, "bulk_beside": bulk}


def _row(chunk: Chunk) -> _Row:
    seal, lane = chunk.seal or Seal(0), chunk.lane
    key, owner = seal.key, seal.owner
    return _Row(
        id=chunk.job_id,
        rules=chunk.rules,
        ttl=milliseconds(chunk.ttl_seconds),
        number=chunk.number,
        boards=chunk.boards,
        lane=lane,
        size=chunk.size,
        labels=chunk.labels,
        cells=chunk.cells if lane == "small" else b"",
        total=seal.total or "",
        failed_ttl=milliseconds(seal.failed_ttl_seconds) if seal.failed_ttl_seconds else "",
        key=keys.scoped_key(key, owner) if key else "",
        inbox=chunk.inbox,
        digest=seal.digest,
        tags=keys.tags_of(key, owner) if key or owner else "",
        more=seal.further_fields(),
    )


def _outcomes(
    ledger: Ledger, chunks: Sequence[Chunk], replies: list[Any]
) -> Iterator[Outcome | SudokuqError]:
    return map(_outcome, chunks, replies[-1])


def _outcome(chunk: Chunk, reply: Any) -> Outcome | SudokuqError:
    match reply:
        case int(created_ms) if chunk.seal:
            return JobRecord(
                id=chunk.job_id,
                state="queued",
                rules=chunk.rules,
                total=chunk.seal.total,
                chunks=1,
                created_ms=created_ms,
                ttl_ms=milliseconds(chunk.ttl_seconds),
                notes=chunk.seal.notes,
                owner=chunk.seal.owner,
                key=chunk.seal.key_text,
                metadata=chunk.seal.metadata,
            )
        case [job_id, values]:
            return JobRecord.parse(job_id.decode(), values)
        case b"ok":
            return "stored"
        case b"wait":
            return "no_room"
        case b"redis_full":
            return redis_full()
        case b"key_conflict":
            return key_conflict()
    return UnavailableError(
        "the upload was dropped, because this producer fell silent or Redis lost its "
        "data; the job was not accepted, so submit it again"
    )
