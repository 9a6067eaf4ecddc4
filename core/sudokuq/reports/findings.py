"""What is wrong with each invalid board, phrased by a report's own wording."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sudokuq.checking import Share
from sudokuq.reports.violations import explain_violation
from sudokuq.rules.findings import (
    colliding_cells,
    collision_keys,
    collision_of,
    find_violations,
    is_constrained,
)
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import INVALID, Outcomes, changed
from sudokuq.rules.ragged import Indexes
from sudokuq.rules.ruleset import NON_CONSECUTIVE, Cell, RuleSet
from sudokuq.rules.units import unit_table

T = TypeVar("T")
Symbols = tuple[str, ...] | None
# The phrases kept for one set of rules, times the board's size, with which a phrase grows.
_BOOK_CELLS = 1 << 18


class Repeat(NamedTuple):
    unit: str
    unit_index: int | None
    digit: int
    #: How the input wrote the digit, unless it wrote the number.
    symbol: str | None
    cells: list[Cell]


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


class Finding(NamedTuple, Generic[T]):
    """All that is wrong with one board."""

    repeats: list[T]
    changes: Sequence[Change] = ()
    breaches: Sequence[Breach] = ()


class Phraser(Generic[T]):
    """Phrases each distinct collision once, however many boards have it."""

    def __init__(self, phrase: Callable[[Repeat], T]) -> None:
        self._phrase = phrase
        self._book = lru_cache(8)(self._open_book)

    def _open_book(self, rules: RuleSet, symbols: Symbols) -> Callable[[int], T]:
        table = unit_table(rules)

        @lru_cache(_BOOK_CELLS // rules.size)
        def look_up(key: int) -> T:
            unit, digit, places = collision_of(key)
            cells, number = colliding_cells(table, unit, places), table.units[unit].number
            symbol = symbol_of(digit, symbols)
            return self._phrase(Repeat(table.kinds[unit], number, digit, symbol, cells))

        return look_up

    def findings(self, job: JobRules, share: Share, symbols: Symbols) -> dict[int, Finding[T]]:
        """For each invalid board of the share, by its place in the share."""
        outcomes = share.outcomes
        if not len(outcomes.cells):
            return {}
        if len(outcomes.marks) == 1:  # The commonest job, and nothing to look for.
            places = which = share.rows
        else:
            places = np.flatnonzero(outcomes.statuses[share.rows] == INVALID)
            which = outcomes.invalid.searchsorted(share.rows[places])
        repeats = self._repeats(outcomes, which, symbols)
        changes = [() if outcomes.givens is None else _changes(outcomes, n) for n in which.tolist()]
        breaches = _breaches(job, outcomes, which)
        return dict(zip(places.tolist(), map(Finding, repeats, changes, breaches), strict=True))

    def _repeats(self, outcomes: Outcomes, which: Indexes, symbols: Symbols) -> list[list[T]]:
        keys, phrase = collision_keys(outcomes, which), self._book(outcomes.rules, symbols)
        repeats = [list(map(phrase, of_board)) for of_board in keys]
        if outcomes.own.regions is not None:  # Regions are reported after rows and columns.
            for board, of_board, phrases in zip(which.tolist(), keys, repeats, strict=True):
                at = sum(collision_of(key)[0] < 2 * outcomes.rules.size for key in of_board)
                phrases[at:at] = map(self._phrase, _in_own_regions(outcomes, board, symbols))
        return repeats


def symbol_of(digit: int | None, symbols: Symbols) -> str | None:
    return symbols[digit - 1] if digit and symbols and symbols[digit - 1] != str(digit) else None


def written_cells(outcomes: Outcomes, row: int, symbols: Symbols) -> list[str]:
    """An invalid board's cells as the input wrote them, with empty text for an empty one."""
    digits = outcomes.cells[np.searchsorted(outcomes.invalid, row)].tolist()
    return [(symbols[d - 1] if symbols else str(d)) if d else "" for d in digits]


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
