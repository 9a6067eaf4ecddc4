"""What the ledger says about a job and about the service."""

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

#: The version of everything stored in Redis. Each release reads all earlier ones.
FORMAT = 2
#: Those of a job's fields that its events keep.
EVENT_FIELDS = (
    *("format", "state", "rules", "total", "valid", "invalid", "malformed", "solved", "unchecked"),
    *("given_up", "chunks", "created", "finished", "ttl", "failed_ttl", "notes", "owner"),
)
RECORD_FIELDS = (*EVENT_FIELDS, "key_text", "metadata")
#: Upper bounds of the histogram of the time from submit to done.
DURATION_BUCKETS_MS = (5, 25, 100, 500, 2_500, 10_000, 60_000, 600_000)
END_STATES = ("done", "failed", "cancelled")
STATES = ("queued", "running", *END_STATES)
_EPOCH = datetime.fromtimestamp(0, UTC)


class JobRecord(NamedTuple):
    id: str
    state: str
    rules: str
    total: int
    valid: int = 0
    invalid: int = 0
    malformed: int = 0
    solved: int = 0
    unchecked: int = 0
    #: Boards in chunks that ran out of attempts.
    given_up: int = 0
    chunks: int = 0
    created_ms: int = 0
    finished_ms: int = 0
    ttl_ms: int = 0
    #: 0 if it is the same as `ttl_ms`.
    failed_ttl_ms: int = 0
    notes: Sequence[str] = ()
    owner: str | None = None
    key: str | None = None
    #: As JSON.
    metadata: bytes | None = None

    @staticmethod
    def parse(job_id: str, values: Sequence[bytes | None]) -> "JobRecord | SudokuqError":
        """Read RECORD_FIELDS. A job without a total is still being uploaded, so unknown."""
        version, state, rules, *numbers, notes, owner, key, metadata = values
        if version is not None and int(version) > FORMAT:
            return newer_format(job_id)
        if state is None or rules is None or numbers[0] is None:
            return unknown_job(job_id)
        figures = [int(number or 0) for number in numbers]
        figures[1:6] = Counts.from_stored(*figures[1:6])
        fields = (
            job_id,
            state.decode(),
            rules.decode(),
            *figures,
            json.loads(notes) if notes else (),
            owner and owner.decode(),
            key and key.decode(),
            metadata,
        )
        return JobRecord._make(fields)

    @property
    def checked(self) -> int:
        return self.valid + self.invalid + self.malformed + self.unchecked

    @property
    def ended(self) -> bool:
        return self.state in END_STATES

    def done(self, counts: Counts, finished_ms: int) -> "JobRecord":
        named: dict[str, Any] = counts._asdict()
        return self._replace(state="done", finished_ms=finished_ms, **named)

    def as_dict(self, rules: object = None) -> dict[str, Any]:
        """The job as users see it. `rules` are its rules, for a caller that has them ready."""
        failed, ended = self.state == "failed", self.ended
        ttl_ms = (failed and self.failed_ttl_ms) or self.ttl_ms
        return {
            "id": self.id,
            "state": self.state,
            "total": self.total,
            "checked": self.checked,
            "valid": self.valid,
            "invalid": self.invalid,
            "malformed": self.malformed,
            "solved": self.solved,
            "unchecked": self.unchecked,
            "created_at": moment(self.created_ms),
            "finished_at": moment(self.finished_ms) if ended else None,
            "expires_at": moment(self.finished_ms + ttl_ms) if ended else None,
            "error": {"code": "too_many_attempts", "message": self._failure} if failed else None,
            "rules": rules or reported_rules(self.rules),
            "notes": list(self.notes),
            "key": self.key,
            "owner": self.owner,
            "metadata": self.metadata and json.loads(self.metadata),
        }

    def incomplete_error(self) -> SudokuqError | None:
        """What a reader must be told about a job that ended without all its verdicts."""
        if self.state == "failed":
            return JobFailedError(f"job {self.id} failed: {self._failure}")
        if self.state == "cancelled":
            return JobCancelledError(
                f"job {self.id} was cancelled; "
                f"{self.total - self.checked:,} of {self.total:,} boards have no verdict"
            )
        return None

    @property
    def _failure(self) -> str:
        return (
            f"{self.given_up:,} of {self.total:,} boards have no verdict, because every worker "
            "that took them died or fell silent; see the workers' logs, then retry the job"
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
    workers: int
    oldest_wait_seconds: float
    failed_jobs: list[str]
    totals: dict[str, int]
    #: Chunks that wait for a worker that can read them.
    set_aside: int = 0
    notifiers: Sequence[NotifierRecord] = ()
    #: Why some partitions are left out.
    gap: UnavailableError | None = None

    def total(self, name: str) -> int:
        return self.totals.get(name, 0)

    def backlog(self, unit: str) -> int:
        return sum(self.total(f"{unit}:{lane}") for lane in LANES)

    def as_dict(self, warnings: list[str]) -> dict[str, Any]:
        if self.gap:
            warnings = [f"{self.gap}; these figures leave them out", *warnings]
        if self.set_aside:
            waiting = f"{self.set_aside:,} chunks need a newer worker; see the workers' logs"
            warnings = [*warnings, waiting]
        return {
            "workers": self.workers,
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
        }


def unknown_job(job_id: str) -> UnknownJobError:
    return UnknownJobError(
        f"there is no job {str(job_id)[:64]!r}; it may have expired or been deleted, "
        "so check the id, the Redis URL and the namespace"
    )


def newer_format(job_id: str) -> UnavailableError:
    return UnavailableError(f"job {job_id} was stored by a newer sudokuq; upgrade to open it")


@lru_cache(64)  # Jobs that share a call share their times.
def moment(milliseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds)
