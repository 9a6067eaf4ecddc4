"""What the invalid boards break: collisions with their cells, and constraints.

Only a report needs to know, so it is found again from the kernel's masks and the boards.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.constraints import Constraint
from sudokuq.rules.options import JobRules, consecutive_pairs
from sudokuq.rules.outcomes import Outcomes
from sudokuq.rules.ragged import Indexes
from sudokuq.rules.ruleset import Cell
from sudokuq.rules.units import UnitTable, unit_table


class Collisions(NamedTuple):
    """Parallel arrays with an entry per collision, in reporting order."""

    #: Which of the invalid boards it is in.
    board: NDArray[np.intp]
    unit: NDArray[np.intp]
    digit: NDArray[np.uint8]
    #: Bit k is set if the unit's k-th cell holds the digit.
    places: NDArray[np.int64]


def find_collisions(
    outcomes: Outcomes, which: slice | NDArray[np.intp] = slice(None)
) -> Collisions:
    """Every collision of the invalid boards, or of some of them."""
    table = unit_table(outcomes.rules)
    repeated, cells = outcomes.repeated[which], outcomes.cells[which]
    hit = np.flatnonzero(repeated != 0)
    bits = np.left_shift(1, np.arange(table.size + 1, dtype=np.uint8), dtype=table.mask_type)
    entry, digit = np.divmod(np.flatnonzero(repeated.ravel()[hit, None] & bits != 0), len(bits))
    board, unit = np.divmod(hit[entry], len(table.units))
    if table.ranks[-1] != len(table.units) - 1:
        order = np.lexsort((unit, digit, table.ranks[unit], board))
        board, unit, digit = board[order], unit[order], digit[order]
    members = table.members[unit]
    holds = (cells.ravel()[members + board[:, None] * table.size**2] == digit[:, None]) & (
        members >= 0
    )
    places = holds @ (1 << np.arange(members.shape[1], dtype=np.int64))
    return Collisions(board, unit, digit.astype(np.uint8), places)


def collision_keys(outcomes: Outcomes, which: NDArray[np.intp]) -> list[list[int]]:
    """For each of these invalid boards, a number for each collision. See `collision_of`."""
    found = find_collisions(outcomes, which)
    keys = (found.unit << 40 | found.digit.astype(np.int64) << 32 | found.places).tolist()
    edges = found.board.searchsorted(np.arange(len(which) + 1)).tolist()
    return [keys[start:end] for start, end in pairwise(edges)]


def collision_of(key: int) -> tuple[int, int, int]:
    """Its unit, its digit and its places."""
    return key >> 40, key >> 32 & 0xFF, key & 0xFFFFFFFF


def colliding_cells(table: UnitTable, unit: int, places: int) -> list[Cell]:
    return [cell for place, cell in enumerate(table.units[unit].cells) if places >> place & 1]


class Violation(NamedTuple):
    #: Among the job's constraints and then the board's own. None for `non-consecutive`.
    number: int | None
    constraint: Constraint


def is_constrained(job: JobRules, outcomes: Outcomes) -> bool:
    return bool(job.constraints or outcomes.own.constraints or consecutive_pairs(outcomes.rules))


def find_violations(job: JobRules, outcomes: Outcomes, which: Indexes) -> list[list[Violation]]:
    """For each of these among the invalid boards, in reporting order."""
    size, cells = outcomes.rules.size, outcomes.cells[which]
    found: list[list[Violation]] = [[] for _ in range(len(which))]
    if shared := job.ragged(size):
        for index, board in np.argwhere(shared.broken_on_each(cells.T, size)).tolist():
            found[board].append(Violation(index, job.constraints[index]))
    if outcomes.own.constraints:
        own = outcomes.own.constraints.take(outcomes.invalid[which])
        broken = np.flatnonzero(own.broken_on_own(cells, size))
        boards = np.searchsorted(own.head_edges, broken, side="right") - 1
        numbers = broken - own.head_edges[boards] + len(job.constraints)
        for index, board, number in np.transpose([broken, boards, numbers]).tolist():
            found[board].append(Violation(number, own.constraint(index, size)))
    if pairs := consecutive_pairs(outcomes.rules):
        for index, board in np.argwhere(pairs.broken_on_each(cells.T, size)).tolist():
            found[board].append(Violation(None, pairs.constraint(index, size)))
    return found
