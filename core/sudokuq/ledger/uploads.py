"""What producers do: store chunks, until a job's last one makes it accepted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from sudokuq.errors import BacklogFullError, KeyConflictError, SudokuqError, UnavailableError
from sudokuq.ledger import keys
from sudokuq.ledger.failures import redis_full
from sudokuq.ledger.keys import CLAIM_SIZE, Lane
from sudokuq.ledger.ledger import Ledger, milliseconds
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.records import OVERHEAD_BYTES, JobRecord, Terms, described
from sudokuq.ledger.scripts import Command
from sudokuq.rules.outcomes import Counts

# Up to about 100 classic boards, with some hundred constraints. Such jobs have a lane of their own,
# and share their calls and their claims.
SMALL_JOB_BYTES, SMALL_FRONT_BYTES = 4096, 12288
# Staged boards wait for the rest of their call, which a slow link may take minutes to carry.
_STAGED_SECONDS = 300
_NO_COUNTS = Counts()
_LIMITS = {
    b"wait": ("the backlog", "SUDOKUQ_MAX_BACKLOG_MB"),
    b"owner wait": ("this owner's share of the backlog", "SUDOKUQ_OWNER_SHARE"),
}


@dataclass(slots=True)
class Chunk:
    job_id: str
    #: The job's. Its rules and its notes may grow until the last chunk.
    terms: Terms
    number: int
    boards: int
    cells: bytes
    labels: bytes
    #: The job's, which come only with its last chunk, and make it accepted.
    total: int = 0
    digest: str = ""
    #: The name of an inbox to tell when the job ends.
    inbox: str = ""
    about: bytes = field(init=False)
    #: The job's event will hold the public line a second time, and so many spaces keep its room.
    reserve: int = field(init=False)
    lane: Lane = field(init=False)
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.about = self.terms.about() if self.total or not self.number else b""
        cells, front = len(self.cells), len(self.about) + len(self.labels)
        is_small = cells <= SMALL_JOB_BYTES and front <= SMALL_FRONT_BYTES
        self.lane = "small" if is_small and self.total and not self.number else "bulk"
        self.reserve = self.about.find(b"\n") + 1
        self.size = cells + front + self.reserve * (self.lane == "small") + OVERHEAD_BYTES


#: A last chunk gives its job, or the job that its key names. BacklogFullError says to wait.
Outcome = JobRecord | Literal["ok"] | SudokuqError


def submit(ledger: Ledger, chunks: Sequence[Chunk], only_ask: bool = False) -> list[Outcome]:
    """Store chunks of any jobs. One chunk's refusal is its outcome, and touches no other.

    With `only_ask`, it says whether each would fit by itself, and sends no boards.
    """
    outcomes, commands_for = list[Outcome](), partial(_commands, only_ask=only_ask)
    for start in range(0, len(chunks), CLAIM_SIZE):
        some = chunks[start : start + CLAIM_SIZE]
        outcomes += ledger.send_for_jobs([c.job_id for c in some], some, commands_for, _outcomes)
    ledger.hub.tell()
    return outcomes


def keep(ledger: Ledger, job_id: str) -> None:
    lease = milliseconds(ledger.settings.upload_lease_seconds)
    ledger.run(ledger.placement.of_job(job_id), "renew", kind="uploads", ids=job_id, lease=lease)


def named_by(ledger: Ledger, key: str, owner: str | None) -> tuple[str, str] | None:
    """The id and the digest of the job that an idempotency key names."""
    scoped = keys.scoped_key(key, owner)
    found = ledger.run(ledger.placement.of_key(scoped), "named_by", key=scoped)
    return (found[0].decode(), found[1].decode()) if found else None


def key_conflict() -> KeyConflictError:
    return KeyConflictError(
        "this key already names a job with other boards or rules, or other metadata; use a new key"
    )


def _commands(
    ledger: Ledger, partition: Partition, chunks: Sequence[Chunk], only_ask: bool
) -> list[Command]:
    rows, staging, owners, size = list[object](), list[Command](), set[str | None](), 0
    for chunk in chunks:
        rows += (*_row(chunk)[:2], "") if only_ask else _row(chunk)
        owners.add(chunk.terms.owner)
        size += chunk.size
        # Lua would copy and hash a large value, so these go round it.
        if chunk.lane == "bulk" and not only_ask:
            name = f"{partition.keys.staged}{chunk.job_id}:{chunk.number}:"
            parts = [("boards", chunk.cells), ("labels", chunk.labels), ("about", chunk.about)]
            for part, value in parts[: 3 if chunk.about else 2]:
                staging.append((b"SET", name + part, value, b"EX", _STAGED_SECONDS))
    lease = milliseconds(ledger.settings.upload_lease_seconds)
    limits = ledger.admission.limits(partition, map(keys.owner_tag, owners), size)
    return [*staging, partition.command("submit", rows, upload_lease=lease, **limits)]


def _row(chunk: Chunk) -> tuple[str, str, bytes]:
    """Its job's id, what the script must know of it, and a new job's record from the tags on."""
    _, ttl, failed_ttl, _, owner, key, _, _ = chunk.terms
    lane, size, total, tags, hashed = chunk.lane, chunk.size, chunk.total, "", ""
    if key or owner:
        tags, hashed = keys.tags_of(key, owner), keys.scoped_key(key, owner) if key else ""
    front, body = 0, b""
    if lane == "small":
        front = len(chunk.about) + len(chunk.labels)
        body = b"".join((chunk.about, chunk.labels, b" " * chunk.reserve, chunk.cells))
    summary = f"{lane} {chunk.number} {chunk.boards} {size} {total} {chunk.reserve} {hashed} "
    header = f"\n1 {size} {front} {ttl} {failed_ttl} 0 {total} 1 0 0 0 0 0 {hashed} {chunk.inbox}\n"
    return chunk.job_id, summary + chunk.digest + tags, (tags + header).encode() + body


def _outcomes(ledger: Ledger, chunks: Sequence[Chunk], replies: list[Any]) -> Iterator[Outcome]:
    if any(type(reply) is bytes and reply != b"ok" for reply in replies[-1]):
        ledger.admission.doubt()
    return map(_outcome, chunks, replies[-1])


def _outcome(chunk: Chunk, reply: Any) -> Outcome:
    match reply:
        case int(created):
            terms = chunk.terms
            return JobRecord(chunk.job_id, "queued", created, 0, chunk.total, 1, _NO_COUNTS, terms)
        case [job_id, record, about]:
            return described(job_id, record, about)
        case b"ok":
            return "ok"
        case b"wait" | b"owner wait":
            limit, variable = _LIMITS[reply]
            advice = f"the job was not accepted, so add workers, try later or raise {variable}"
            return BacklogFullError(f"{limit} is full", advice)
        case b"full":
            return redis_full()
        case b"owner full":
            return redis_full("this owner's share of Redis's memory", "SUDOKUQ_OWNER_SHARE")
        case b"key_conflict":
            return key_conflict()
    return UnavailableError(
        "the upload was dropped, because this producer fell silent or Redis lost its "
        "data; the job was not accepted, so submit it again"
    )
