"""What the ledger says about a job and about the service.

A job's record is one string. Scripts read and write its first two lines, and never parse the rest.

    state stamp tags...
    open bytes front ttl failed_ttl finished total chunks (the five counts) key inbox
    rules TAB notes TAB owner TAB traceparent    the public line, which the job's events keep too
    key TAB metadata                             the user's own, which goes with the job
    labels, then verdicts; or until then some spaces and the boards

The stamp is when it was created, in hundredths of a microsecond, and the other times are in ms.
`open` counts its chunks in the backlog, `bytes` are what it takes of its owner's share, `total` is
0 until it is accepted, and the first `key` is hashed. Notes, the second key and metadata are JSON.
`front` is the length from the public line to the end of the labels. A bulk job has 0 there, and
ends with its second line: the next two are a key of their own, as is each part of each chunk.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from sudokuq.errors import (
    JobCancelledError,
    JobFailedError,
    SudokuqError,
    UnavailableError,
    UnknownJobError,
)
from sudokuq.ledger.keys import LANES
from sudokuq.rules.options import reported_rules
from sudokuq.rules.outcomes import Counts

#: Upper bounds of the histogram of the time from submit to done.
DURATION_BUCKETS_MS = (5, 25, 100, 500, 2_500, 10_000, 60_000, 600_000)
END_STATES = ("done", "failed", "cancelled")
STATES = ("queued", "running", *END_STATES)
#: What Redis spends on a chunk besides its contents, and the part of that for its job's event.
OVERHEAD_BYTES, EVENT_BYTES = 800, 200
_EPOCH = datetime.fromtimestamp(0, UTC)


class Terms(NamedTuple):
    """What a job was submitted with."""

    rules: str
    ttl_ms: int
    failed_ttl_ms: int
    notes: Sequence[str] = ()
    owner: str | None = None
    key: str | None = None
    #: As JSON.
    metadata: bytes | None = None
    traceparent: str | None = None

    def about(self) -> bytes:
        """The public and the private line."""
        rules, _, _, notes, owner, key, metadata, trace = self
        public = f"{rules}\t{json.dumps(notes) if notes else ''}\t{owner or ''}\t{trace or ''}"
        return f"{public}\n{json.dumps(key) if key else ''}\t".encode() + (metadata or b"") + b"\n"


class Stored(NamedTuple):
    """Of a chunk. It has no verdicts until it is checked."""

    verdicts: bytes
    labels: bytes


def unpack(
    job_id: str, record: bytes | None, about: bytes | None
) -> "tuple[JobRecord, Stored | None] | UnknownJobError":
    """The job, and its chunk if that is in its record. One still being uploaded is unknown."""
    if not record:
        return unknown_job(job_id)
    first, second, body = record.split(b"\n", 2)
    state, stamp, *_ = first.split(b" ", 2)
    front, ttl, failed_ttl, finished, total, chunks, *counts = map(int, second.split(b" ")[2:13])
    if not (total and (about := about or body[:front])) or state == b"removed":
        return unknown_job(job_id)
    public, private, labels = about.split(b"\n", 2)
    (rules, notes, owner, trace), (key, metadata) = public.split(b"\t"), private.split(b"\t")
    terms = Terms(
        *(rules.decode(), ttl, failed_ttl, json.loads(notes) if notes else ()),
        *(owner.decode() or None, json.loads(key) if key else None, metadata or None),
        trace.decode() or None,
    )
    times = int(stamp[:-5]), finished
    job = JobRecord(job_id, state.decode(), *times, total, chunks, Counts._make(counts), terms)
    return job, Stored(body[front:] if state == b"done" else b"", labels) if front else None


def waiting_in(record: bytes) -> tuple[bytes, bytes]:
    """What a small job's record has before its boards, and those. A bulk job's has neither."""
    _, second, body = record.split(b"\n", 2)
    front = int(second.split(b" ", 3)[2])
    return body[:front], body[front:].lstrip(b" ")


def described(job_id: bytes, record: bytes, about: bytes | None) -> "JobRecord | UnknownJobError":
    """A job as a script describes it."""
    found = unpack(job_id.decode(), record, about)
    return found if isinstance(found, UnknownJobError) else found[0]


class JobRecord(NamedTuple):
    id: str
    state: str
    created_ms: int
    finished_ms: int
    total: int
    chunks: int
    counts: Counts
    terms: Terms

    @property
    def checked(self) -> int:
        return self.counts.checked

    @property
    def ended(self) -> bool:
        return self.state in END_STATES

    def as_dict(self, rules: object = None) -> dict[str, Any]:
        """The job as users see it. `rules` are its rules, for a caller that has them ready."""
        job_id, state, created_ms, finished_ms, total, _, counts, terms = self
        spec, ttl_ms, failed_ttl_ms, notes, owner, key, metadata, traceparent = terms
        valid, invalid, malformed, solved, unchecked = counts
        failed, ended = state == "failed", state in END_STATES
        expires_ms = finished_ms + (failed_ttl_ms if failed else ttl_ms)
        return {
            "id": job_id,
            "state": state,
            "total": total,
            "checked": counts.checked,
            "valid": valid,
            "invalid": invalid,
            "malformed": malformed,
            "solved": solved,
            "unchecked": unchecked,
            "created_at": moment(created_ms),
            "finished_at": moment(finished_ms) if ended else None,
            "expires_at": moment(expires_ms) if ended else None,
            "error": {"code": "too_many_attempts", "message": self._failure} if failed else None,
            "rules": rules or reported_rules(spec),
            "notes": list(notes),
            "key": key and key.encode(errors="replace").decode(),  # Half a pair is not text.
            "owner": owner,
            "metadata": metadata and json.loads(metadata),
            "traceparent": traceparent,
        }

    def incomplete_error(self) -> SudokuqError | None:
        """What a reader must be told about a job that ended without all its verdicts."""
        if self.state == "failed":
            return JobFailedError(f"job {self.id} failed: {self._failure}")
        if self.state == "cancelled":
            return JobCancelledError(f"job {self.id} was cancelled; {self._lack}")
        return None

    @property
    def _lack(self) -> str:
        return f"{self.total - self.checked:,} of {self.total:,} boards have no verdict"

    @property
    def _failure(self) -> str:
        return (
            f"{self._lack}, because every worker that took them died or fell silent; "
            "see the workers' logs, then retry the job"
        )


class NotifierRecord(NamedTuple):
    name: str
    owner: str | None
    #: Events that it has taken, and not delivered yet.
    pending: int
    #: The age of the oldest event that it has not delivered, or not read.
    behind_seconds: float
    #: Events that expired before it had delivered them.
    expired: int


class ServiceRecord(NamedTuple):
    workers: list[dict[str, str | None]]
    oldest_wait_seconds: float
    failed_jobs: list[str]
    totals: dict[str, int]
    notifiers: list[NotifierRecord]
    #: Why some partitions are left out.
    gap: UnavailableError | None

    def total(self, name: str) -> int:
        return self.totals.get(name, 0)

    def backlog(self, unit: str) -> int:
        return sum(self.total(f"{unit}:{lane}") for lane in LANES)

    def as_dict(self, warnings: list[str]) -> dict[str, Any]:
        if self.gap:
            warnings = [f"{self.gap}; these figures leave them out", *warnings]
        return {
            "workers": len(self.workers),
            "waiting_boards": self.backlog("boards"),
            "oldest_wait_seconds": self.oldest_wait_seconds,
            "failed_jobs": self.failed_jobs,
            "backlog_bytes": self.backlog("bytes"),
            "queues": {
                lane: {
                    "waiting_boards": self.total(f"boards:{lane}"),
                    "waiting_chunks": self.total(f"chunks:{lane}"),
                }
                for lane in LANES
            },
            "warnings": warnings,
            "notifiers": [notifier._asdict() for notifier in self.notifiers],
            "worker_details": self.workers,
        }


def unknown_job(job_id: str) -> UnknownJobError:
    return UnknownJobError(
        f"there is no job {str(job_id)[:64]!r}; it may have expired or been deleted",
        "check the id, the Redis URL and the namespace",
    )


@lru_cache(64)  # Jobs that share a call share their times.
def moment(milliseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds)
