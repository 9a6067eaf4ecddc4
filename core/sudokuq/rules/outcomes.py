"""Checking many boards, and what is kept of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.kernel import Cells, Masks, repeated_digits
from sudokuq.rules.ruleset import RuleSet
from sudokuq.rules.units import UnitTable, unit_table

# A mark is all that a valid board leaves behind: its status, above its count of filled cells.
VALID, INVALID, MALFORMED = range(3)
STATUSES = ("valid", "invalid", "malformed")
STATUS_SHIFT = 10
FILLED_MASK = (1 << STATUS_SHIFT) - 1
# About 2,000 classic boards: the kernel's working arrays then stay in the processor's cache.
BLOCK_CELLS = 160_000


class Counts(NamedTuple):
    valid: int = 0
    invalid: int = 0
    malformed: int = 0
    solved: int = 0

    @property
    def checked(self) -> int:
        return self.valid + self.invalid + self.malformed

    def plus(self, other: "Counts") -> "Counts":
        return Counts(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A mark for every board; for the invalid ones, in order, also the evidence."""

    rules: RuleSet
    marks: NDArray[np.uint16]
    cells: Cells
    givens: Cells | None
    repeated: Masks

    @cached_property
    def statuses(self) -> NDArray[np.uint16]:
        return self.marks >> np.uint16(STATUS_SHIFT)

    @cached_property
    def invalid(self) -> NDArray[np.intp]:
        """The positions of the boards that `cells`, `givens` and `repeated` describe."""
        return np.flatnonzero(self.statuses == INVALID)

    @property
    def solved(self) -> NDArray[np.bool_]:
        return np.equal(self.marks, self.rules.size**2)

    def flags(self) -> NDArray[np.bool_]:
        """(4, boards): what each board adds to each of the Counts."""
        by_status = [self.statuses == status for status in (VALID, INVALID, MALFORMED)]
        return np.array([*by_status, self.solved])

    def counts(self) -> Counts:
        return Counts(*np.count_nonzero(self.flags(), axis=1).tolist())


def check(
    rules: RuleSet, cells: Cells, givens: Cells | None, malformed: NDArray[np.intp]
) -> Outcomes:
    """Judge (boards, cells) digits, where 0 is empty. Malformed boards must be all empty."""
    table = unit_table(rules)
    step = BLOCK_CELLS // cells.shape[1]
    blocks = [
        _check_block(table, cells[at : at + step], None if givens is None else givens[at:][:step])
        for at in range(0, len(cells), step)
    ]
    marks, repeated = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
    invalid = np.flatnonzero(marks > FILLED_MASK)
    marks[malformed] = MALFORMED << STATUS_SHIFT
    kept_givens = None if givens is None else givens.take(invalid, axis=0)
    return Outcomes(rules, marks, cells.take(invalid, axis=0), kept_givens, repeated)


def _check_block(
    table: UnitTable, cells: Cells, givens: Cells | None
) -> tuple[NDArray[np.uint16], Masks]:
    by_cell = np.ascontiguousarray(cells.T)
    repeated = repeated_digits(by_cell, table)
    invalid = np.bitwise_or.reduce(repeated, axis=0) != 0
    if givens is not None:
        invalid |= changed(cells, givens).any(axis=1)
    marks = (by_cell != 0).sum(axis=0, dtype=np.uint16)
    marks |= invalid * np.uint16(INVALID << STATUS_SHIFT)
    return marks, repeated.T[invalid]


def changed(cells: Cells, givens: Cells) -> NDArray[np.bool_]:
    different: NDArray[np.bool_] = (givens != 0) & (givens != cells)
    return different
