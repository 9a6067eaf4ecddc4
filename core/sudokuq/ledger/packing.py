"""A chunk's boards, verdicts and labels as bytes. All numbers are little-endian.

A section has either of these:

Boards    a flag byte (1: with givens), then a row per board: its cells, then its givens.
          Up to 14×14, a byte holds a cell of the first half low and one of the second high.
          A malformed board's row starts with 0xFF.
Verdicts  the flag byte and the number of boards (4 bytes), then a mark (2 bytes) per board;
          then per invalid board its row, and a bit per unit that has a repeat;
          then the mask of repeated digits (2 bytes; 4 from 16×16) for each of those bits.

A plain chunk is one section under the job's usual rules. Any other is the flag
byte 4 and then seven parts for each section, each after its length (4 bytes):
the JSON [its rule set's spec, the rules that are not checked]; its boards or verdicts; and five
arrays, which are its positions, its region maps, and the counts, heads and entries of its
constraints. An array is the bytes in a number (1 byte) and then the numbers, or nothing at all.

Verdicts that would outgrow their boards are stored as those boards, with 2 added to the flag byte.
Their reader checks them again.

A chunk's labels follow. A first chunk that has none stores nothing.

Header  the first board's index (8 bytes), and the lengths of the next two parts (4 each)
Lines   zlib of the differences between line numbers (8 bytes each); the 1s at their end may be
        left out
Ids     each as a JSON string and a newline
Rest    zlib of the JSON [[[position, code, message], ...], [[position, file, symbols, ...], ...]];
        the refused text may follow a message. It may add each board's metadata as text, or null,
        then [kept names, only file], and then [[position, cells in hex], ...]
"""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import NO_HEADING, NO_ORIGINS, Batch, Fault, Heading, Labels, Origin
from sudokuq.rules.kernel import Cells
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import INVALID, STATUS_SHIFT, Counts, Outcomes, check, check_sections
from sudokuq.rules.ragged import Indexes, Ragged
from sudokuq.rules.ruleset import RuleSet
from sudokuq.rules.sections import NO_OWN_RULES, OwnRules, Section
from sudokuq.rules.units import unit_table

_HEADER = struct.Struct("<?I")
_WITH_GIVENS = 1
_MALFORMED_ROW = 0xFF
_LARGEST_HALVED_SIZE = 14  # Two 15s in a byte would read as malformed.
_AS_BOARDS, _IN_SECTIONS = 2, 4
_LENGTH = struct.Struct("<I")
_PARTS = 7
# Lets a job of one board keep its collisions. The place in the queue that it gave up was larger.
_SLACK_BYTES = 64
_LABELS_HEADER = struct.Struct("<QII")
_NO_REST = [(), (), None, NO_HEADING, ()]


def pack_boards(section: Section, malformed: Sequence[int] | NDArray[np.intp]) -> bytes:
    size, cells, givens = section.rules.size, section.cells, section.givens
    rows = _to_rows(size, cells, givens)
    if len(malformed):
        rows = rows.copy()
        rows[malformed, 0] = _MALFORMED_ROW
    return b"".join([bytes([givens is not None]), np.ascontiguousarray(rows).data])


def has_givens(packed_boards: bytes) -> bool:
    return bool(packed_boards[0] & _WITH_GIVENS)


def unpack_boards(
    rules: RuleSet, chunks: Sequence[bytes]
) -> tuple[Section, NDArray[np.intp], list[int]]:
    """Join like chunks into a section. Also gives its malformed rows, and each chunk's length."""
    with_givens = has_givens(chunks[0])
    width = row_width(rules.size, with_givens)
    joined = bytearray().join([memoryview(chunk)[1:] for chunk in chunks])
    # The kernel wants them cell by cell, and while packed there is half as much to transpose.
    rows = np.asfortranarray(np.frombuffer(joined, np.uint8).reshape(-1, width))
    malformed = np.flatnonzero(rows[:, 0] == _MALFORMED_ROW)
    rows[malformed] = 0
    lengths = [(len(chunk) - 1) // width for chunk in chunks]
    return Section(rules, *_from_rows(rules.size, rows, with_givens)), malformed, lengths


def _pack_section(outcomes: Outcomes, lengths: list[int]) -> Iterator[tuple[bytes, list[int]]]:
    """Cut outcomes back into chunks: their bytes, and their Counts."""
    size, hit = outcomes.rules.size, outcomes.repeated != 0
    rows = _to_rows(size, outcomes.cells, outcomes.givens)
    evidence = np.concatenate([rows, np.packbits(hit, axis=1, bitorder="little")], axis=1)
    masks = outcomes.repeated.ravel().compress(hit.ravel())

    edges = [0, *accumulate(lengths)]
    counts = np.add.reduceat(outcomes.flags(), edges[:-1], axis=1, dtype=np.intp).T.tolist()
    invalid_edges = np.searchsorted(outcomes.invalid, edges)
    mask_edges = np.concatenate([[0], hit.sum(axis=1).cumsum()])[invalid_edges]
    sections = zip(
        _cut(outcomes.marks.astype("<u2").tobytes(), np.multiply(edges, 2)),
        _cut(evidence.tobytes(), invalid_edges * evidence.shape[1]),
        _cut(masks.astype(masks.dtype.newbyteorder("<")).tobytes(), mask_edges * masks.itemsize),
        strict=True,
    )
    with_givens = outcomes.givens is not None
    for length, parts, count in zip(lengths, sections, counts, strict=True):
        yield b"".join([_HEADER.pack(with_givens, length), *parts]), count


def _unpack_section(rules: RuleSet, packed: bytes) -> Outcomes:
    table = unit_table(rules)
    with_givens, length = _HEADER.unpack_from(packed)
    marks = np.frombuffer(packed, "<u2", length, _HEADER.size)
    start, units = _HEADER.size + marks.nbytes, len(table.units)
    if start == len(packed):
        no_cells = np.empty((0, rules.size**2), np.uint8)
        no_masks = np.empty((0, units), table.mask_type)
        return Outcomes(rules, marks, no_cells, no_cells if with_givens else None, no_masks)
    invalid = int(np.count_nonzero(marks >> STATUS_SHIFT == INVALID))
    width = row_width(rules.size, with_givens)
    evidence = np.ndarray((invalid, width + (units + 7) // 8), np.uint8, packed, start)
    rows, bits = evidence[:, :width], evidence[:, width:]
    hit = np.unpackbits(bits, axis=1, count=units, bitorder="little").view(np.bool_)
    repeated = np.zeros(hit.shape, table.mask_type)
    repeated[hit] = np.frombuffer(packed[start + evidence.size :], repeated.dtype.newbyteorder("<"))
    return Outcomes(rules, marks, *_from_rows(rules.size, rows, with_givens), repeated)


def _cut(data: bytes, edges: NDArray[np.intp]) -> list[bytes]:
    return [data[start:stop] for start, stop in pairwise(edges.tolist())]


def row_width(size: int, with_givens: bool) -> int:
    cells = size * size * (1 + with_givens)
    return (cells + 1) // 2 if size <= _LARGEST_HALVED_SIZE else cells


def _to_rows(size: int, cells: Cells, givens: Cells | None) -> Cells:
    both = cells if givens is None else np.concatenate([cells, givens], axis=1)
    if size > _LARGEST_HALVED_SIZE:
        return both
    # With an odd number of cells the halves overlap, and the middle cell is stored twice. NumPy is
    # slow on short rows, so this works on all the cells at once, and takes each row for one item.
    flat, width, half = both.ravel(), both.shape[1], row_width(size, givens is not None)
    pairs = flat[width - half :] * np.uint8(16)
    pairs |= flat[: half - width]
    rows = np.ndarray(len(both), f"V{half}", pairs, strides=width)
    return rows.copy().view(np.uint8).reshape(-1, half)


def _from_rows(size: int, rows: Cells, with_givens: bool) -> tuple[Cells, Cells | None]:
    area, both = size * size, rows
    if size <= _LARGEST_HALVED_SIZE:
        both = np.empty_like(rows, shape=(len(rows), area * (1 + with_givens)))
        np.right_shift(rows, 4, out=both[:, -rows.shape[1] :])
        np.bitwise_and(rows, 15, out=both[:, : rows.shape[1]])
    return both[:, :area], both[:, area:] if with_givens else None


def is_plain(job: JobRules, sections: Sequence[Section]) -> bool:
    rules, own = sections[0].rules, sections[0].own
    is_usual = rules is job.usual or rules == job.usual
    return is_usual and len(sections) == 1 and (own is NO_OWN_RULES or own.is_empty)


def pack_batch(job: JobRules, batch: Batch) -> bytes:
    if is_plain(job, batch.sections):
        return pack_boards(batch.sections[0], sorted(batch.labels.faults))
    malformed = batch.malformed
    return _framed((s, pack_boards(s, s.rows_at(malformed))) for s in batch.sections)


def check_packed(job: JobRules, chunks: Sequence[bytes]) -> list[tuple[bytes, Sequence[int]]]:
    """Each chunk's verdicts and its Counts. Plain chunks share a call of the kernel."""
    found: dict[int, tuple[bytes, Sequence[int]]] = {}
    for flags in {chunk[0] for chunk in chunks}:
        alike = {at: chunk for at, chunk in enumerate(chunks) if chunk[0] == flags}
        if flags & _IN_SECTIONS:
            found |= {at: _pack_verdicts(_check(job, chunk)) for at, chunk in alike.items()}
        else:
            section, malformed, lengths = unpack_boards(job.usual, list(alike.values()))
            packed = _pack_section(check(job, section, malformed), lengths)
            found.update(zip(alike, packed, strict=True))
    return [found[at] for at in range(len(chunks))]


def no_larger_than(packed_boards: bytes, packed_verdicts: bytes) -> bytes:
    """What to store of a checked chunk, so that it needs no more room than it was admitted with."""
    if len(packed_verdicts) <= len(packed_boards) + _SLACK_BYTES:
        return packed_verdicts
    return bytes([packed_boards[0] | _AS_BOARDS]) + packed_boards[1:]


def unpack_verdicts(job: JobRules, packed: bytes) -> list[Outcomes]:
    if packed[0] & _AS_BOARDS:
        return _check(job, packed)
    if not packed[0] & _IN_SECTIONS:
        return [_unpack_section(job.usual, packed)]
    return [
        replace(_unpack_section(rules, verdicts), own=own, positions=positions)
        for rules, verdicts, own, positions in _sections(job, packed)
    ]


def _check(job: JobRules, packed: bytes) -> list[Outcomes]:
    found = []
    for rules, boards, own, positions in _sections(job, packed):
        section, malformed, _ = unpack_boards(rules, [boards])
        found.append((section._replace(own=own, positions=positions), malformed))
    return check_sections(job, found)


def _pack_verdicts(sections: Sequence[Outcomes]) -> tuple[bytes, Counts]:
    verdicts, counts = zip(*(next(_pack_section(s, [len(s.marks)])) for s in sections), strict=True)
    total = Counts(*np.sum(counts, axis=0).tolist())
    return _framed(zip(sections, verdicts, strict=True)), total


def _framed(sections: Iterable[tuple[Section | Outcomes, bytes]]) -> bytes:
    pieces = [bytes([_IN_SECTIONS])]
    for section, content in sections:
        regions, constraints, unchecked = section.own
        arrays = [section.positions, regions, *(constraints.arrays if constraints else [None] * 3)]
        head = json.dumps([section.rules.spec, unchecked]).encode()
        for part in (head, content, *map(_pack_array, arrays)):
            pieces += (_LENGTH.pack(len(part)), part)
    return b"".join(pieces)


def _sections(
    job: JobRules, packed: bytes
) -> Iterator[tuple[RuleSet, bytes, OwnRules, Indexes | None]]:
    if not packed[0] & _IN_SECTIONS:
        yield job.usual, packed, NO_OWN_RULES, None
        return
    parts = _parts(packed)
    for head, content, positions, maps, *ragged in zip(*[parts] * _PARTS, strict=True):
        spec, unchecked = json.loads(head)
        rules, constraints = RuleSet.from_spec(spec), None
        regions = _unpack_array(maps, np.uint8).reshape(-1, rules.size**2) if maps else None
        if any(ragged):
            counts, heads, entries = (_unpack_array(part, np.uint16) for part in ragged)
            constraints = Ragged(counts, heads.reshape(-1, 4), entries)
        own = OwnRules(regions, constraints, tuple(unchecked))
        yield rules, content, own, _unpack_array(positions, np.intp) if positions else None


def _parts(packed: bytes) -> Iterator[bytes]:
    end = 1
    while end < len(packed):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(packed, end)[0]
        yield packed[start:end]


def _pack_array(array: NDArray[Any] | None) -> bytes:
    if array is None:
        return b""
    width = np.min_scalar_type(int(array.max())).itemsize
    return bytes([width]) + array.astype(f"<u{width}").tobytes()


def _unpack_array(part: bytes, kind: type[np.integer[Any]]) -> NDArray[Any]:
    return np.frombuffer(part, f"<u{part[0]}", offset=1).astype(kind)


def pack_labels(start: int, labels: Labels) -> bytes:
    lines = ids = rest = b""
    if labels.lines is not None:
        steps = np.diff(labels.lines, prepend=0)
        needed = np.flatnonzero(steps != 1).max(initial=0) + 1
        lines = zlib.compress(steps[:needed].astype("<i8").tobytes(), 1)
    if labels.ids is not None:
        ids = b"\n".join([*labels.ids, b""])
    has_more = labels.metadata or any(labels.heading) or labels.digits
    if labels.faults or labels.origins != NO_ORIGINS or has_more:
        faults = [[at, *fault] for at, fault in labels.faults.items()]
        origins = [[at, file, *alphabets] for at, (file, alphabets) in labels.origins.items()]
        metadata = [text.decode() for text in labels.metadata or ()] or None
        digits = [[at, cells.hex()] for at, cells in labels.digits.items()]
        more = [metadata, labels.heading, digits] if has_more else []
        rest = zlib.compress(json.dumps([faults, origins, *more]).encode(), 1)
    if not (start or lines or ids or rest):
        return b""
    return b"".join([_LABELS_HEADER.pack(start, len(lines), len(ids)), lines, ids, rest])


def unpack_labels(packed: bytes, count: int) -> tuple[int, Labels]:
    """The index of the chunk's first board, and its labels."""
    if not packed:
        return 0, Labels(count)
    start, lines_length, ids_length = _LABELS_HEADER.unpack_from(packed)
    ids_at = _LABELS_HEADER.size + lines_length
    lines = None
    if lines_length:
        steps = np.frombuffer(zlib.decompress(packed[_LABELS_HEADER.size : ids_at]), "<i8")
        lines = np.concatenate([steps, np.ones(max(count - len(steps), 0), np.int64)]).cumsum()
    ids = packed[ids_at : ids_at + ids_length - 1].split(b"\n") if ids_length else None
    if not (rest := packed[ids_at + ids_length :]):
        return start, Labels(count, lines, ids)
    found = json.loads(zlib.decompress(rest))
    faults, origins, metadata, (kept, only_file), digits = found + _NO_REST[len(found) :]
    return start, Labels(
        count,
        lines,
        ids,
        {at: Fault(*fault) for at, *fault in faults},
        {at: Origin(file, tuple(map(tuple, filter(None, more)))) for at, file, *more in origins},
        metadata and [text.encode() for text in metadata],
        Heading(tuple(kept), only_file),
        {at: bytes.fromhex(cells) for at, cells in digits},
    )
