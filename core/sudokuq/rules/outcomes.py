"""Checking the boards of a section, and what is kept of each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.constraint_types import Flags, repeats
from sudokuq.rules.kernel import Cells, Masks, repeated_digits
from sudokuq.rules.options import JobRules, consecutive_pairs
from sudokuq.rules.ragged import Indexes, Ragged
from sudokuq.rules.ruleset import RuleSet
from sudokuq.rules.sections import NO_OWN_RULES, OwnRules, Section
from sudokuq.rules.units import UnitTable, unit_table

# A mark is all that a valid board leaves behind: its status, above its count of filled cells.
# An unchecked board is marked as valid, and its section names what was not checked.
VALID, INVALID, MALFORMED, UNCHECKED = range(4)
STATUSES = ("valid", "invalid", "malformed", "unchecked")
STATUS_SHIFT = 10
FILLED_MASK = (1 << STATUS_SHIFT) - 1
# About 2,000 classic boards: the kernel's working arrays then stay in the processor's cache.
BLOCK_CELLS = 160_000


class Counts(NamedTuple):
    valid: int = 0
    invalid: int = 0
    malformed: int = 0
    solved: int = 0
    unchecked: int = 0

    @property
    def checked(self) -> int:
        return self.valid + self.invalid + self.malformed + self.unchecked

    def as_stored(self) -> "Counts":
        """Format 2 counts an unchecked board among the valid ones too."""
        return self._replace(valid=self.valid + self.unchecked) if self.unchecked else self

    @staticmethod
    def from_stored(*stored: int) -> "Counts":
        """Release 1.1 counted invalid boards as unchecked too. None of them can be solved."""
        valid, invalid, malformed, solved, unchecked = stored
        unchecked = min(unchecked, valid - solved)
        return Counts(valid - unchecked, invalid, malformed, solved, unchecked)

    def plus(self, other: "Counts") -> "Counts":
        return Counts(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A mark for every board of a section; for the invalid ones, in order, also the evidence."""

    rules: RuleSet
    marks: NDArray[np.uint16]
    cells: Cells
    givens: Cells | None
    repeated: Masks
    #: As in the section, for all of its boards.
    own: OwnRules = NO_OWN_RULES
    positions: Indexes | None = None

    @cached_property
    def statuses(self) -> NDArray[np.uint16]:
        statuses = self.marks >> np.uint16(STATUS_SHIFT)
        if self.own.unchecked:
            statuses[statuses == VALID] = UNCHECKED
        return statuses

    @cached_property
    def invalid(self) -> Indexes:
        """The rows of the boards that `cells`, `givens` and `repeated` describe."""
        return np.flatnonzero(self.statuses == INVALID)

    def rules_of(self, row: int) -> RuleSet:
        """With the board's own regions, if it has them."""
        if self.own.regions is None:
            return self.rules
        return replace(self.rules, regions=tuple(self.own.regions[row].tolist()))

    def flags(self) -> Flags:
        """(5, boards): what each board adds to each of the Counts."""
        flags = np.zeros((len(Counts._fields), len(self.marks)), np.bool_)
        valid, invalid, malformed, solved, unchecked = flags
        np.equal(self.statuses, INVALID, out=invalid)
        np.equal(self.statuses, MALFORMED, out=malformed)
        if self.own.unchecked:
            np.equal(self.statuses, UNCHECKED, out=unchecked)
        else:
            np.equal(self.statuses, VALID, out=valid)
            np.equal(self.marks, self.rules.size**2, out=solved)
        return flags

    def counts(self) -> Counts:
        return Counts(*(int(np.count_nonzero(flags)) for flags in self.flags()))


def check(job: JobRules, section: Section, malformed: Indexes) -> Outcomes:
    """Judge a section's boards. Those in the rows `malformed` must be all empty."""
    rules, cells, givens, own, positions = section
    # The job's constraints need not even fit a section that holds nothing else.
    applied = len(malformed) < len(cells)
    shared = [*filter(None, (job.ragged(rules.size), consecutive_pairs(rules)))] if applied else []
    table, work = unit_table(rules), cells.shape[1] + sum(len(s.entries) for s in shared) // 2
    step = max(BLOCK_CELLS // work, 64)
    broken = _breaks_own_rules(section)
    blocks = [
        _check_block(table, shared, section, slice(at, at + step), broken)
        for at in range(0, len(cells), step)
    ]
    marks, repeated = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
    invalid = np.flatnonzero(marks > FILLED_MASK)
    if len(malformed):  # An empty board may break a constraint that nothing can meet.
        marks[malformed] = MALFORMED << STATUS_SHIFT
        kept = marks[invalid] != MALFORMED << STATUS_SHIFT
        invalid, repeated = invalid[kept], repeated[kept]
    kept_givens = None if givens is None else givens[invalid]
    return Outcomes(rules, marks, cells[invalid], kept_givens, repeated, own, positions)


def _check_block(
    table: UnitTable, shared: list[Ragged], section: Section, rows: slice, broken: Flags | None
) -> tuple[NDArray[np.uint16], Masks]:
    cells = section.cells[rows]
    by_cell = np.ascontiguousarray(cells.T)
    repeated = repeated_digits(by_cell, table)
    invalid = np.bitwise_or.reduce(repeated, axis=0) != 0
    if section.givens is not None:
        invalid |= changed(cells, section.givens[rows]).any(axis=1)
    for constraints in shared:
        invalid |= constraints.broken_on_each(by_cell, table.size).any(axis=0)
    if broken is not None:
        invalid |= broken[rows]
    # Adding bytes is twice as fast if the sum is a byte too.
    filled = (by_cell != 0).view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(by_cell)))
    return filled | invalid * np.uint16(INVALID << STATUS_SHIFT), repeated.T[invalid]


def _breaks_own_rules(section: Section) -> Flags | None:
    size, cells, (regions, constraints, _) = section.rules.size, section.cells, section.own
    if regions is None and not constraints:
        return None
    broken = np.zeros(len(cells), np.bool_)
    if regions is not None:
        by_region = np.take_along_axis(cells, np.argsort(regions, axis=1, kind="stable"), axis=1)
        broken |= repeats(by_region.reshape(-1, size, size).T, size).any(axis=0)
    if constraints:
        found = np.flatnonzero(constraints.broken_on_own(cells, size))
        broken[np.searchsorted(constraints.head_edges, found, side="right") - 1] = True
    return broken


def changed(cells: Cells, givens: Cells) -> Flags:
    different: Flags = (givens != 0) & (givens != cells)
    return different
