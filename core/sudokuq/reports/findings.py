"""What is wrong with each board, a piece of bounded output at a time."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import Fault, Origin
from sudokuq.checking import Share, VerdictBlock
from sudokuq.reports.violations import explain_violation
from sudokuq.rules.options import JobRules, consecutive_pairs
from sudokuq.rules.outcomes import (
    FILLED_MASK,
    INVALID,
    MALFORMED,
    Outcomes,
    changed,
    colliding_cells,
    collision_keys,
    collision_of,
    find_violations,
    is_constrained,
)
from sudokuq.rules.ragged import Indexes, Ragged
from sudokuq.rules.ruleset import NON_CONSECUTIVE, Cell, RuleSet
from sudokuq.rules.units import unit_table

# Reports work on about this much output at a time. A count of boards would bound nothing: a
# valid one gives 100 bytes, and a 25×25 of ones under every variant gives 400 kB.
PIECE_BYTES = 1 << 19
# Generous sizes in JSON.
_VERDICT_BYTES, _FAULT_BYTES, _COLLISION_BYTES, _CELL_BYTES, _CHANGE_BYTES = 140, 200, 80, 10, 90
_VIOLATION_BYTES = 170
Symbols = tuple[str, ...] | None
# The collisions kept for one set of rules, times the board's size, with which each grows.
# They come to about 20 MB.
_BOOK_CELLS = 1 << 18


class Piece(NamedTuple):
    """Some of a block's selected boards, all of one origin."""

    positions: Indexes
    origin: Origin


def pieces(block: VerdictBlock, positions: Indexes) -> Iterator[Piece]:
    for start, stop, origin in block.labels.origin_runs():
        run = positions[slice(*positions.searchsorted((start, stop)))]
        if len(run) > 1:
            sizes = _output_bytes(block, run) + len(origin.file or "")
            numbers = (sizes.cumsum() - sizes) // PIECE_BYTES
            yield from (
                Piece(p, origin) for p in np.split(run, np.flatnonzero(np.diff(numbers)) + 1)
            )
        elif len(run):
            yield Piece(run, origin)


def _output_bytes(block: VerdictBlock, positions: Indexes) -> NDArray[np.int64]:
    """About how long each verdict will be, without phrasing it."""
    sizes = np.empty(len(positions), np.int64)
    for outcomes, rows, places in block.shares(positions):
        sizes[places] = _finding_bytes(block.rules, outcomes, rows)
    for texts in filter(None, (block.labels.ids, block.labels.metadata)):
        sizes += np.fromiter(map(len, map(texts.__getitem__, positions.tolist())), np.int64)
    if digits := block.labels.digits:
        sizes += [len(digits.get(at, b"")) * _CELL_BYTES for at in positions.tolist()]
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


@dataclass
class Repeat:
    unit: str
    unit_index: int | None
    digit: int
    #: How the input wrote the digit, unless it wrote the number.
    symbol: str | None
    cells: list[Cell]

    @cached_property
    def as_json(self) -> bytes:
        fields = {name: v for name, v in vars(self).items() if v is not None or name != "symbol"}
        return json.dumps(fields).encode()


class Change(NamedTuple):
    cell: Cell
    given: int
    found: int | None


class Breach(NamedTuple):
    """A violation, as a verdict has it."""

    type: str
    number: int | None
    cells: Sequence[Cell]
    message: str


class Finding(NamedTuple):
    """All that is wrong with one board."""

    repeats: Sequence[Repeat] = ()
    changes: Sequence[Change] = ()
    breaches: Sequence[Breach] = ()


class Judged(NamedTuple):
    """One board, with what it takes to tell a person about it."""

    position: int
    outcomes: Outcomes
    row: int
    origin: Origin
    #: If it is invalid, and if it is malformed.
    finding: Finding | None
    fault: Fault | None
    #: If its job kept them.
    digits: bytes | None

    @property
    def symbols(self) -> Symbols:
        return self.origin.symbols(self.outcomes.rules.size)

    @property
    def empty_cells(self) -> int:
        return self.outcomes.rules.size**2 - (int(self.outcomes.marks[self.row]) & FILLED_MASK)

    @property
    def written_cells(self) -> list[str]:
        """As the input wrote them, with empty text for an empty one. There may be none."""
        digits, symbols = self.digits or b"", self.symbols
        if self.finding:
            digits = self.outcomes.cells[self.outcomes.invalid.searchsorted(self.row)].tobytes()
        return [(symbols[d - 1] if symbols else str(d)) if d else "" for d in digits]


def judged(block: VerdictBlock, piece: Piece) -> list[Judged]:
    boards, labels = [], block.labels
    for share in block.shares(piece.positions):
        outcomes, positions = share.outcomes, piece.positions[share.places].tolist()
        found = findings(block.rules, share, piece.origin.symbols(outcomes.rules.size))
        for at, (row, position) in enumerate(zip(share.rows.tolist(), positions, strict=True)):
            more = found.get(at), labels.faults.get(position), labels.digits.get(position)
            boards.append(Judged(position, outcomes, row, piece.origin, *more))
    return sorted(boards)


def findings(job: JobRules, share: Share, symbols: Symbols) -> dict[int, Finding]:
    """For each invalid board of the share, by its place in the share."""
    if not len((outcomes := share.outcomes).cells):
        return {}
    (places,) = (outcomes.statuses[share.rows] == INVALID).nonzero()
    which = outcomes.invalid.searchsorted(share.rows[places])
    repeats = _repeats(outcomes, which, symbols)
    changes = [() if outcomes.givens is None else _changes(outcomes, n) for n in which.tolist()]
    breaches = _breaches(job, outcomes, which)
    return dict(zip(places.tolist(), map(Finding, repeats, changes, breaches), strict=True))


def _repeats(outcomes: Outcomes, which: Indexes, symbols: Symbols) -> list[list[Repeat]]:
    keys, look_up = collision_keys(outcomes, which), _book(outcomes.rules, symbols)
    repeats = [list(map(look_up, of_board)) for of_board in keys]
    if outcomes.own.regions is not None:  # Regions are reported after rows and columns.
        for board, found in zip(which.tolist(), repeats, strict=True):
            at = sum(repeat.unit in ("row", "column") for repeat in found)
            found[at:at] = _in_own_regions(outcomes, board, symbols)
    return repeats


@lru_cache(4)
def _book(rules: RuleSet, symbols: Symbols) -> Callable[[int], Repeat]:
    """Makes each distinct collision once, however many boards have it."""
    table = unit_table(rules)

    @lru_cache(_BOOK_CELLS // rules.size)
    def look_up(key: int) -> Repeat:
        unit, digit, places = collision_of(key)
        cells, number = colliding_cells(table, unit, places), table.units[unit].number
        return Repeat(table.kinds[unit], number, digit, symbol_of(digit, symbols), cells)

    return look_up


def symbol_of(digit: int | None, symbols: Symbols) -> str | None:
    return symbols[digit - 1] if digit and symbols and symbols[digit - 1] != str(digit) else None


def _in_own_regions(outcomes: Outcomes, board: int, symbols: Symbols) -> Iterator[Repeat]:
    assert outcomes.own.regions is not None
    regions, cells = outcomes.own.regions[outcomes.invalid[board]].tolist(), defaultdict(list)
    for at, region_and_digit in enumerate(
        zip(regions, outcomes.cells[board].tolist(), strict=True)
    ):
        cells[region_and_digit].append(divmod(at, outcomes.rules.size))
    for (region, digit), places in sorted(cells.items()):
        if digit and len(places) > 1:
            yield Repeat("region", region, digit, symbol_of(digit, symbols), places)


def _changes(outcomes: Outcomes, board: int) -> list[Change]:
    assert outcomes.givens is not None
    cells, givens = outcomes.cells[board], outcomes.givens[board]
    return [
        Change(divmod(at, outcomes.rules.size), int(givens[at]), int(cells[at]) or None)
        for at in np.flatnonzero(changed(cells, givens)).tolist()
    ]


def _breaches(job: JobRules, outcomes: Outcomes, which: Indexes) -> Sequence[Sequence[Breach]]:
    if not (len(which) and is_constrained(job, outcomes)):
        return [()] * len(which)
    boards = outcomes.cells[which].tolist()
    return [
        [
            Breach(
                NON_CONSECUTIVE if number is None else constraint.type,
                number,
                constraint.bulb + constraint.cells,
                explain_violation(constraint, board, outcomes.rules.size),
            )
            for number, constraint in found
        ]
        for board, found in zip(boards, find_violations(job, outcomes, which), strict=True)
    ]
