"""What a submit takes, and cutting its boards into the chunks that are stored."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256
from itertools import starmap
from typing import Any

from sudokuq.boards import Batch, BoardStream, regroup
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats.labels import encode_metadata
from sudokuq.ledger.keys import CLAIM_SIZE, checked_owner
from sudokuq.ledger.ledger import milliseconds
from sudokuq.ledger.packing import is_plain, pack_batch, pack_labels, row_width
from sudokuq.ledger.records import Terms
from sudokuq.ledger.uploads import Chunk
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import cost
from sudokuq.rules.sections import Section
from sudokuq.rules.units import unit_table
from sudokuq.settings import MAX_TTL_SECONDS, Settings

MAX_KEY_LENGTH = 1024
# About 24,000 classic boards, a few milliseconds of checking: enough to pay for a claim,
# and little enough that a small job never waits long behind one. Just over a MiB,
# Redis would allocate a quarter more.
CHUNK_BYTES = 1_000_000
# A board's labels and verdict take as much memory however small it is.
_MOST_BOARDS = 40_000
# In microseconds, for a chunk and for a claim of small jobs. One is sent again after 30 s.
MOST_COST = 1_000_000
# W3C Trace Context, 3.2. A later version may go on after the flags.
_TRACEPARENT = re.compile(
    r"(?!ff|00.{54})[0-9a-f]{2}(-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2})(?:-.*)?"
)


@dataclass(slots=True)
class SubmitOptions:
    key: str | None = None
    ttl: float | timedelta | None = None
    #: How long to go on without progress; None waits for room indefinitely.
    timeout: float | None = 60
    owner: str | None = None
    #: As `encoded` gives it.
    metadata: bytes | None = None
    traceparent: str | None = None
    ttl_seconds: float | None = field(init=False)

    def __post_init__(self) -> None:
        if self.key is not None and not (isinstance(self.key, str) and self.key):
            raise BadInputError("an idempotency key must be text, and not empty")
        if self.key is not None and len(self.key) > MAX_KEY_LENGTH:
            raise TooLargeError(f"an idempotency key has at most {MAX_KEY_LENGTH} characters")
        if self.owner is not None:
            checked_owner(self.owner)
        if (given := self.traceparent) is not None:
            self.traceparent = read_traceparent(given)
            if self.traceparent is None:
                raise BadInputError(
                    "traceparent is a W3C header, 00-TRACE-PARENT-FLAGS with 32, 16 and 2 "
                    f"lower-case hex digits, not {repr(given)[:70]}"
                )
        ttl = self.ttl.total_seconds() if isinstance(self.ttl, timedelta) else self.ttl
        if ttl is not None and not (isinstance(ttl, int | float) and 0 < ttl <= MAX_TTL_SECONDS):
            raise BadInputError(f"ttl must be above 0 and at most {MAX_TTL_SECONDS} seconds")
        self.ttl_seconds = ttl


def read_traceparent(text: object) -> str | None:
    """In version 00, which is the one that we can pass on. None if it is not well-formed."""
    found = _TRACEPARENT.fullmatch(text) if isinstance(text, str) else None
    return found and f"00{found[1]}"


def encoded(metadata: object) -> bytes | None:
    return None if metadata is None else encode_metadata(metadata)


class Chunker:
    """Makes the chunks of one new job, in order."""

    def __init__(self, stream: BoardStream, settings: Settings, options: SubmitOptions) -> None:
        self._stream, self._options = stream, options
        self._ttl = milliseconds(options.ttl_seconds or settings.ttl_seconds)
        self._failed_ttl = milliseconds(options.ttl_seconds or settings.failed_ttl_seconds)
        self._budget = min(CHUNK_BYTES, settings.max_backlog_bytes // 8)
        self._digest = _Digest(stream.rules, options.metadata) if options.key else None
        self._number = self._total = 0
        self._shapes: _Shapes | None = None
        self._batches = regroup(stream.batches, self._boards_per_chunk, self._is_too_costly)
        if (first := next(self._batches, None)) is None:
            raise BadInputError("there are no boards to submit")
        self.first = self._chunk(*first)
        if self.first.total:
            next(self._batches, None)  # Ending a generator costs less than closing it.

    @property
    def digest(self) -> str:
        """Of the chunks so far. Empty for a job without a key."""
        return self._digest.text() if self._digest else ""

    def later(self) -> Iterator[Chunk]:
        return starmap(self._chunk, self._batches)

    def _chunk(self, batch: Batch, is_last: bool) -> Chunk:
        rules, number, start, boards = self._stream.rules, self._number, self._total, len(batch)
        self._number, self._total = number + 1, start + boards
        if self._digest:
            self._digest.add(batch)
        cells, labels = pack_batch(rules, batch), pack_labels(start, batch.labels)
        spec, options, notes = rules.spec, self._options, self._stream.notes
        plain = is_plain(rules, batch.sections)
        if not plain or number or not is_last:
            self._shapes = self._shapes or _Shapes(rules)
            self._shapes.add(batch)
            spec = self._shapes.spec() if is_last else spec
        given = options.owner, options.key, options.metadata, options.traceparent
        terms = Terms(spec, self._ttl, self._failed_ttl, notes, *given)
        if not is_last:
            return Chunk("", terms, number, boards, cells, labels)
        chunk = Chunk("", terms, number, boards, cells, labels, self._total, self.digest)
        if (rules.constraints or not plain) and self._is_too_costly(batch, CLAIM_SIZE):
            chunk.lane = "bulk"
        return chunk

    def _is_too_costly(self, batch: Batch, times: int = 1) -> bool:
        return cost(self._stream.rules, batch.sections) * times > MOST_COST

    def _boards_per_chunk(self, batch: Batch) -> int:
        labels, total = batch.labels, 0
        for section in batch.sections:
            shared = self._stream.rules.ragged(section.rules.size)
            # Variants and the job's constraints take no room for each board, but they take time.
            each = max(
                row_width(section.rules.size, section.givens is not None),
                len(unit_table(section.rules).units) // 4,
            ) + (len(shared.entries) // 8 if shared else 0)
            total += each * len(section.cells) + sum(array.nbytes for array in section.own.arrays)
        total += sum(map(len, labels.ids or ())) + sum(map(len, labels.metadata or ()))
        return min(max(1, self._budget // (total // len(batch))), _MOST_BOARDS)


class _Shapes:
    """The sizes and the boxes of a job's boards, which it reports where they are not the usual."""

    def __init__(self, job: JobRules) -> None:
        self._job = job
        self._found: dict[str, set[object]] = {"size": set(), "box": set()}

    def add(self, batch: Batch) -> None:
        for section in batch.sections:
            if len(section.rows_at(batch.malformed)) < len(section.cells):
                self._found["size"].add(section.rules.size)
                self._found["box"].add(section.rules.box)

    def spec(self) -> str:
        reported = {
            name: next(iter(values)) if len(values) == 1 else None
            for name, values in self._found.items()
            if values - {getattr(self._job.usual, name)}
        }
        return self._job.spec_with(reported)


class _Digest:
    """Of rules, boards and metadata. It depends on neither their format nor their chunking.

    Stored digests cannot be computed again, so what goes into one may never change.
    """

    def __init__(self, rules: JobRules, metadata: bytes | None) -> None:
        self._usual = rules.usual
        types = sorted({c.type for c in rules.constraints}.difference(rules.usual.variants))
        start = rules.spec.replace(" {", "".join(f" +{name}" for name in types) + " {", 1)
        self._cells, self._givens, self._faults = (sha256(start.encode()) for _ in range(3))
        self._others: dict[str, Any] = defaultdict(sha256)
        self._first_kind: object = None
        self._count = 0
        self._add_metadata(None, metadata)

    def add(self, batch: Batch) -> None:
        for section in sorted(batch.sections, key=lambda section: section.places[0]):
            self._add_section(section)
        self._faults.update((batch.malformed + self._count).astype("<i8").tobytes())
        for at, metadata in enumerate(batch.labels.metadata or (), self._count):
            self._add_metadata(at, metadata)
        self._count += len(batch)

    def text(self) -> str:
        parts = [part.digest() for part in (self._cells, self._givens, self._faults)]
        parts += [name.encode() + self._others[name].digest() for name in sorted(self._others)]
        return sha256(b"".join(parts)).hexdigest()[:32]

    def _add_metadata(self, board: int | None, metadata: bytes | None) -> None:
        if metadata:
            text = json.dumps([board, json.loads(metadata)], sort_keys=True)
            self._others["metadata"].update(text.encode())

    def _add_section(self, section: Section) -> None:
        givens = [] if section.givens is None else [section.givens]
        self._first_kind = self._first_kind or section.kind
        if (
            section.kind == self._first_kind
            and section.rules == self._usual
            and section.own.is_empty
        ):
            for part, layer in zip(
                (self._cells, self._givens), [section.cells, *givens], strict=False
            ):
                part.update(layer.tobytes())
            return
        places = (section.places + self._count).astype("<i8")
        for at, array in enumerate([places, section.cells, *givens, *section.own.arrays]):
            self._others[f"{at} {section.rules.spec} {section.kind[1:]}"].update(array.tobytes())
