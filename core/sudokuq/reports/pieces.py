"""Cutting a block's selected boards into pieces of bounded output."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import Origin
from sudokuq.checking import VerdictBlock
from sudokuq.rules.options import JobRules, consecutive_pairs
from sudokuq.rules.outcomes import INVALID, MALFORMED, Outcomes, changed
from sudokuq.rules.ragged import Indexes, Ragged

# Reports work on about this much output at a time. A count of boards would bound nothing: a
# valid one gives 100 bytes, and a 25×25 of ones under every variant gives 400 kB.
PIECE_BYTES = 1 << 19
# Generous sizes in JSON.
_VERDICT_BYTES, _FAULT_BYTES, _COLLISION_BYTES, _CELL_BYTES, _CHANGE_BYTES = 140, 200, 80, 10, 90
_VIOLATION_BYTES = 170


class Piece(NamedTuple):
    """Some of a block's selected boards, all of one origin."""

    positions: Indexes
    origin: Origin


def pieces(block: VerdictBlock, positions: Indexes) -> Iterator[Piece]:
    if block.labels.count == 1:  # The commonest job, and nothing to cut.
        if len(positions):
            yield Piece(positions, block.labels.origins[0])
        return
    for start, stop, origin in block.labels.origin_runs():
        run = positions[slice(*np.searchsorted(positions, (start, stop)))]
        if len(run):
            sizes = _output_bytes(block, run) + len(origin.file or "")
            numbers = (sizes.cumsum() - sizes) // PIECE_BYTES
            for part in np.split(run, np.flatnonzero(np.diff(numbers)) + 1):
                yield Piece(part, origin)


def _output_bytes(block: VerdictBlock, positions: Indexes) -> NDArray[np.int64]:
    """About how long each verdict will be, without phrasing it."""
    sizes = np.empty(len(positions), np.int64)
    for outcomes, rows, places in block.shares(positions):
        sizes[places] = _finding_bytes(block.rules, outcomes, rows)
    for texts in filter(None, (block.labels.ids, block.labels.metadata)):
        sizes += np.fromiter(map(len, map(texts.__getitem__, positions.tolist())), np.int64)
    return sizes


def _finding_bytes(job: JobRules, outcomes: Outcomes, rows: Indexes) -> NDArray[np.int64]:
    size, statuses = outcomes.rules.size, outcomes.statuses[rows]
    sizes = np.where(statuses == MALFORMED, _VERDICT_BYTES + _FAULT_BYTES, _VERDICT_BYTES)
    invalid = statuses == INVALID
    boards = np.searchsorted(outcomes.invalid, rows[invalid])
    repeats = np.bitwise_count(outcomes.repeated[boards])
    sizes[invalid] += repeats.sum(axis=1, dtype=np.int64) * _COLLISION_BYTES
    sizes[invalid] += np.count_nonzero(repeats, axis=1) * size * _CELL_BYTES
    if outcomes.givens is not None:
        changes = changed(outcomes.cells[boards], outcomes.givens[boards])
        sizes[invalid] += changes.sum(axis=1) * _CHANGE_BYTES
    if invalid.any():
        for shared in filter(None, (job.ragged(size), consecutive_pairs(outcomes.rules))):
            sizes[invalid] += _if_all_broken(shared)
    # A board's own rules may be printed with it, be it valid.
    regions, constraints, unchecked = outcomes.own
    sizes += (regions is not None) * size**2 * _CELL_BYTES + 6 * sum(map(len, unchecked))
    return sizes + _if_all_broken(constraints)[rows] if constraints else sizes


def _if_all_broken(constraints: Ragged) -> NDArray[np.int64]:
    cells = np.diff(constraints.entry_edges[constraints.head_edges])
    return np.asarray(cells * _CELL_BYTES + np.diff(constraints.head_edges) * _VIOLATION_BYTES)
