"""Cutting a job's boards into the chunks that are stored."""

from collections.abc import Iterable, Iterator

from sudokuq.boards import Batch, BoardStream, regroup
from sudokuq.errors import BadInputError
from sudokuq.flows.digest import Digest
from sudokuq.flows.options import SubmitOptions
from sudokuq.ledger.labels import pack_labels
from sudokuq.ledger.packing import row_width
from sudokuq.ledger.sections import is_plain, pack_batch
from sudokuq.ledger.uploads import Chunk, Seal
from sudokuq.rules.options import JobRules
from sudokuq.rules.units import unit_table
from sudokuq.settings import Settings

# About 24,000 classic boards, a few milliseconds of checking: enough to pay for a claim,
# and little enough that a small job never waits long behind one. Just over a MiB,
# Redis would allocate a quarter more.
CHUNK_BYTES = 1_000_000
# A board's labels and verdict take as much memory however small it is.
_MOST_BOARDS = 40_000


class Chunker:
    """Makes the chunks of one new job, in order."""

    def __init__(self, stream: BoardStream, settings: Settings, options: SubmitOptions) -> None:
        self.options = options
        self._stream, self._ttl = stream, options.ttl or settings.ttl_seconds
        self._failed_ttl = None if options.ttl else settings.failed_ttl_seconds
        self._budget = min(CHUNK_BYTES, settings.max_backlog_bytes // 8)
        self._digest = Digest(stream.rules, options.metadata) if options.key else None
        self._number = self._total = 0
        self._spec = ""
        self._variety: _Variety | None = None

    @property
    def digest(self) -> str:
        """Of the batches so far. Empty for a job without a key."""
        return self._digest.text() if self._digest else ""

    def batches(self) -> Iterator[tuple[Batch, bool]]:
        """The boards of each chunk, and whether it is the last."""
        batches, is_last = self._stream.batches, False
        if isinstance(batches, list) and len(batches) == 1 == len(batches[0]):
            parts: Iterable[tuple[Batch, bool]] = [(batches[0], True)]
        else:
            parts = regroup(batches, self._boards_per_chunk)
        for batch, is_last in parts:
            if self._digest:
                self._digest.add(batch)
            yield batch, is_last
        if not is_last:
            raise BadInputError("there are no boards to submit")

    def chunk(self, batch: Batch, is_last: bool, job_id: str = "") -> Chunk:
        rules, number, start = self._stream.rules, self._number, self._total
        self._number, self._total = number + 1, start + len(batch)
        cells, labels = pack_batch(rules, batch), pack_labels(start, batch.labels)
        if is_last and not number and is_plain(rules, batch.sections):
            spec = rules.spec
        else:
            self._variety = self._variety or _Variety(rules)
            spec = self._variety.spec_with(batch)
        news, self._spec = "" if spec == self._spec else spec, spec
        seal = self._seal() if is_last else None
        return Chunk(job_id, news, self._ttl, number, len(batch), cells, labels, seal)

    def _seal(self) -> Seal:
        options = self.options
        return Seal(
            self._total,
            options.key,
            self.digest,
            self._stream.notes,
            options.owner,
            options.metadata,
            self._failed_ttl,
            len(self._spec),
        )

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


class _Variety:
    """What a job's boards have brought so far: rules that a worker must know, sizes and boxes."""

    def __init__(self, job: JobRules) -> None:
        self._job = job
        self._needed: set[str] = set()
        self._shapes: dict[str, set[object]] = {"size": set(), "box": set()}

    def spec_with(self, batch: Batch) -> str:
        for section in batch.sections:
            rules, constraints = section.rules, section.own.constraints
            self._needed.update(rules.variants, constraints.types if constraints else ())
            if len(section.rows_at(batch.malformed)) < len(section.cells):
                self._shapes["size"].add(rules.size)
                self._shapes["box"].add(rules.box)
        reported = {
            name: next(iter(values)) if len(values) == 1 else None
            for name, values in self._shapes.items()
            if values - {getattr(self._job.usual, name)}
        }
        return self._job.spec_with(self._needed, reported)
