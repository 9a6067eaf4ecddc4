"""The boards and the verdicts of one section as bytes. All numbers are little-endian.

Boards    a flag byte (1: with givens), then a row per board: its cells, then its givens.
          Up to 14×14, a byte holds a cell of the first half low and one of the second high.
          A malformed board's row starts with 0xFF.
Verdicts  the flag byte and the number of boards (4 bytes), then a mark (2 bytes) per board;
          then per invalid board its row, and a bit per unit that has a repeat;
          then the mask of repeated digits (2 bytes; 4 from 16×16) for each of those bits.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.kernel import Cells
from sudokuq.rules.outcomes import INVALID, STATUS_SHIFT, Outcomes
from sudokuq.rules.ruleset import RuleSet
from sudokuq.rules.sections import Section
from sudokuq.rules.units import unit_table

_HEADER = struct.Struct("<?I")
_WITH_GIVENS = 1
_MALFORMED_ROW = 0xFF
_LARGEST_HALVED_SIZE = 14  # Two 15s in a byte would read as malformed.


def pack_boards(section: Section, malformed: Sequence[int] | NDArray[np.intp]) -> bytes:
    size, cells, givens = section.rules.size, section.cells, section.givens
    if len(cells) == 1 and givens is None and size <= _LARGEST_HALVED_SIZE and not len(malformed):
        # The same row as below. For one board, big integers are much quicker than NumPy.
        digits, half = cells.tobytes(), row_width(size, False)
        row = int.from_bytes(digits[:half]) | int.from_bytes(digits[-half:]) << 4
        return row.to_bytes(1 + half)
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


def pack_verdicts(outcomes: Outcomes, lengths: list[int]) -> Iterator[tuple[bytes, list[int]]]:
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


def unpack_verdicts(rules: RuleSet, packed: bytes) -> Outcomes:
    table = unit_table(rules)
    with_givens, length = _HEADER.unpack_from(packed)
    marks = np.frombuffer(packed, "<u2", length, _HEADER.size)
    start, units = _HEADER.size + marks.nbytes, len(table.units)
    if start == len(packed):
        no_cells = np.empty((0, rules.size**2), np.uint8)
        no_masks = np.empty((0, units), table.mask_type)
        return Outcomes(rules, marks, no_cells, no_cells if with_givens else None, no_masks)
    invalid = 1 if length == 1 else int(np.count_nonzero(marks >> STATUS_SHIFT == INVALID))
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
    both, half = np.ascontiguousarray(both), row_width(size, givens is not None)
    # With an odd number of cells the halves overlap, and the middle cell is stored twice.
    rows = _copy_of(both[:, -half:])
    rows *= 16
    rows |= _copy_of(both[:, :half])
    return rows


def _copy_of(columns: Cells) -> Cells:
    """NumPy is slow on short rows, unless it takes each for one item."""
    return columns.view(f"V{columns.shape[1]}").copy().view(np.uint8)


def _from_rows(size: int, rows: Cells, with_givens: bool) -> tuple[Cells, Cells | None]:
    area, both = size * size, rows
    if size <= _LARGEST_HALVED_SIZE:
        both = np.empty_like(rows, shape=(len(rows), area * (1 + with_givens)))
        np.right_shift(rows, 4, out=both[:, -rows.shape[1] :])
        np.bitwise_and(rows, 15, out=both[:, : rows.shape[1]])
    return both[:, :area], both[:, area:] if with_givens else None
