"""Finding jobs, newest first.

The index narrows them by time, owner, key and failure. States and metadata have no index, which
every job would pay for: a script passes over the jobs that cannot fit, and we compare the rest.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from sudokuq.errors import BadInputError
from sudokuq.ledger import jobs
from sudokuq.ledger.keys import key_tag, owner_tag
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.records import JobRecord

#: For one page, in each partition. That holds Redis up for 5 ms, or some tens at worst.
MOST_LOOKED_AT, _MOST_BYTES_LOOKED_AT = 1000, 2 << 20
# Some may turn out not to fit, so even a short page asks for so many.
_FEWEST_CANDIDATES = 100
_MOST_FRAGMENTS, _FRAGMENT_LENGTH = 3, 48
_STAMP_DIGITS, _STAMPS_A_MILLISECOND = 18, 100_000
_CURSOR = re.compile(rf"[0-9]{{{_STAMP_DIGITS}}}[A-Za-z0-9_-]{{1,64}}")


class Filter(NamedTuple):
    state: str | None = None
    #: Created from this millisecond on, and before that one.
    since_ms: int | None = None
    until_ms: int | None = None
    key: str | None = None
    owner: str | None = None
    #: As it would be stored. A job's has these keys with equal values, and perhaps others.
    metadata: bytes | None = None

    @property
    def tag(self) -> str:
        """Of the narrowest part of the index that holds all its jobs."""
        tag = owner_tag(self.owner) if self.key is None else key_tag(self.key, self.owner)
        return f"f{tag}" if self.state == "failed" else tag


class Page(NamedTuple):
    jobs: list[JobRecord]
    #: None after the last page.
    next: str | None


def page(ledger: Ledger, wanted: Filter, cursor: str | None, limit: int) -> Page:
    """A cursor is a place in the order of creation, so jobs that come and go shift nothing."""
    if cursor is not None and not _CURSOR.fullmatch(cursor):
        raise BadInputError("the cursor is garbled; use the `next` of the page before")
    members, most = _members(wanted.metadata), max(limit, _FEWEST_CANDIDATES)
    places, reached = _candidates(ledger, wanted, members, cursor, most)
    found: list[JobRecord] = []
    looked_at = 0
    for job in jobs.records(ledger, [place[_STAMP_DIGITS:] for place in places[:most]]):
        looked_at += 1
        if job and wanted.state in (None, job.state) and _has(job, members):
            found.append(job)
        if len(found) == limit:
            break
    return Page(found, places[looked_at - 1] if looked_at < len(places) else reached)


def _candidates(
    ledger: Ledger, wanted: Filter, members: dict[str, Any], cursor: str | None, most: int
) -> tuple[list[str], str | None]:
    """Their places, as far back as every partition has looked; and that place, unless the end."""
    longest = sorted(set(_fragments(members)), key=len, reverse=True)[:_MOST_FRAGMENTS]
    replies = ledger.everywhere(
        "list",
        [fragment[-_FRAGMENT_LENGTH:] for fragment in longest if fragment],
        tag=wanted.tag,
        since=_stamp(wanted.since_ms or 0),
        before=min(cursor or "~", "~" if wanted.until_ms is None else _stamp(wanted.until_ms)),
        state=wanted.state or "",
        most_looks=MOST_LOOKED_AT,
        most_found=most,
        most_bytes=_MOST_BYTES_LOOKED_AT,
    )
    found, ends = zip(*replies.whole(), strict=True)
    reached: bytes = max(ends)
    places = [place.decode() for place in chain(*found) if place >= reached]
    return sorted(places, reverse=True), reached.decode() or None


def _members(metadata: bytes | None) -> dict[str, Any]:
    """Numbers become their digits as bytes, so that 7.0 equals 7 and `true` does not equal 1."""
    members: dict[str, Any] = json.loads(metadata or "{}", parse_int=_digits, parse_float=_digits)
    return members


def _digits(number: str) -> bytes:
    return number.removesuffix(".0").encode()


def _has(job: JobRecord, members: dict[str, Any]) -> bool:
    return not members or members.items() <= _members(job.terms.metadata).items()


def _fragments(value: object, before: str = "") -> Iterator[str]:
    """Texts that the stored JSON of any equal value has, whatever the order of its keys."""
    if isinstance(value, dict):
        yield before
        yield from chain(*(_fragments(v, f"{json.dumps(key)}:") for key, v in value.items()))
    elif isinstance(value, list):
        yield before
        yield from chain(*map(_fragments, value))
    else:
        yield before + (value.decode() if isinstance(value, bytes) else json.dumps(value))


def _stamp(milliseconds: int) -> str:
    stamp = min(max(milliseconds * _STAMPS_A_MILLISECOND, 0), 10**_STAMP_DIGITS - 1)
    return f"{stamp:0{_STAMP_DIGITS}}"
