"""One constraint as users write it, and refusing those that make no sense."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

from sudokuq.errors import BadInputError, StrangeRuleError
from sudokuq.rules.constraint_types import TYPES
from sudokuq.rules.ruleset import MAX_SIZE, Cell

# Negative dots and Xs on every edge of a 25×25 make 4,800 constraints, of 9,600 cells.
MAX_CONSTRAINTS, MAX_CONSTRAINED_CELLS = 10_000, 50_000
# More than all the digits of any board add up to.
MAX_VALUE = 20_000
_CELL = re.compile(r"\s*[rR]([0-9]{1,4})[cC]([0-9]{1,4})\s*")
_WHOLE = re.compile(r"\s*(-?[0-9]{1,9})(?:\.0*)?\s*")


class Constraint(NamedTuple):
    type: str
    cells: tuple[Cell, ...]
    value: int | None = None
    bulb: tuple[Cell, ...] = ()
    #: In rising order.
    digits: tuple[int, ...] = ()
    negate: bool = False

    @property
    def length(self) -> int:
        return len(self.cells) + len(self.bulb) + len(self.digits)

    def value_at(self, size: int) -> int | None:
        default = TYPES[self.type].value
        return default(size) if self.value is None and callable(default) else self.value

    def as_dict(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in self._asdict().items()
            if value or (key == "value" and value is not None)
        }


def parse_constraints(written: object) -> tuple[Constraint, ...]:
    if not isinstance(written, list | tuple):
        raise StrangeRuleError("constraints must be a list of objects")
    check_limits(len(written), 0)
    found: list[Constraint] = []
    cells = 0
    try:
        for item in written:
            found.append(constraint := parse_constraint(item))
            cells += constraint.length
            check_limits(0, cells)
    except BadInputError as error:
        name = item.get("type") if isinstance(item, Mapping) else None
        raise type(error)(f"{_title(len(found), name)}: {error}") from None
    return tuple(found)


def check_limits(constraints: int, cells: int) -> None:
    if constraints > MAX_CONSTRAINTS or cells > MAX_CONSTRAINED_CELLS:
        raise BadInputError(
            f"rules have at most {MAX_CONSTRAINTS:,} constraints, "
            f"of {MAX_CONSTRAINED_CELLS:,} cells in all"
        )


def parse_constraint(written: object) -> Constraint:
    if not isinstance(written, Mapping):
        raise StrangeRuleError("it must be an object with a type and cells")
    name = written.get("type")
    if not isinstance(name, str) or (kind := TYPES.get(name)) is None:
        raise StrangeRuleError(
            f"unknown type {reprlib.repr(name)}; the known are {', '.join(TYPES)}"
        )
    takes = {"type", "cells", kind.second, "negate", "value" * (kind.value != "none")}
    for key, value in written.items():
        if not (key and key in takes) and value is not None:
            known = ", ".join(sorted(filter(None, takes)))
            raise StrangeRuleError(f"unknown key {reprlib.repr(key)}; it may have {known}")
    for key in ("cells", kind.second, "value" * (kind.value == "required")):
        if key and written.get(key) is None:
            raise StrangeRuleError(f"it lacks {key!r}")
    cells, negate = parse_cells(written["cells"], kind.may_cross), written.get("negate")
    if negate not in (None, True, False):
        raise BadInputError(f"negate is true or false, not {reprlib.repr(negate)}")
    if negate and not kind.may_negate:
        raise BadInputError("only a difference, a ratio or a sum can be negated")
    if (kind.is_pair or negate) and len(cells) != 2:
        raise BadInputError(
            f"it needs two cells{' to be negated' * bool(negate)}, not {len(cells)}"
        )
    if len(cells) < kind.fewest_cells:
        raise BadInputError(f"it needs at least {kind.fewest_cells} cells, not {len(cells)}")
    stated = written.get("value")
    value = None if stated is None else _within(stated, "value", kind.least_value)
    bulb = parse_cells(written["bulb"]) if kind.second == "bulb" else ()
    digits = _digits(written["digits"]) if kind.second == "digits" else ()
    return Constraint(name, cells, value, bulb, digits, bool(negate))


def parse_cells(written: object, may_repeat: bool = False) -> tuple[Cell, ...]:
    if not isinstance(written, list | tuple):
        raise StrangeRuleError(f"cells must be a list, not {reprlib.repr(written)}")
    if not written:
        raise BadInputError("its list of cells is empty")
    check_limits(0, len(written))
    cells = tuple(map(parse_cell, written))
    if not may_repeat and len(set(cells)) < len(cells):
        twice = next(cell for at, cell in enumerate(cells) if cell in cells[:at])
        raise BadInputError(f"the cell {list(twice)} is in it twice")
    return cells


def parse_cell(written: object) -> Cell:
    row = column = None
    if isinstance(written, list | tuple) and len(written) == 2:
        row, column = map(whole_number, written)
    elif isinstance(written, str) and (named := _CELL.fullmatch(written)):
        row, column = int(named[1]) - 1, int(named[2]) - 1
    if row is None or column is None:
        raise StrangeRuleError(
            f'a cell is [row, column] from 0, or "r1c1" from 1, not {reprlib.repr(written)}'
        )
    if not (0 <= row < MAX_SIZE and 0 <= column < MAX_SIZE):
        raise BadInputError(f"the cell {reprlib.repr(written)} is outside the grid")
    return row, column


def whole_number(written: object) -> int | None:
    """Also as text, since that is all that XML, CSV and f-puzzles have."""
    if type(written) is int:
        return written if abs(written) < 10**9 else None
    if isinstance(written, bool) or not isinstance(written, Integral | float | str):
        return None
    found = _WHOLE.fullmatch(str(written))
    return int(found[1]) if found else None


def check_fit(constraints: Iterable[Constraint], size: int) -> None:
    for index, constraint in enumerate(constraints):
        if cause := misfit(constraint, size):
            raise BadInputError(f"{_title(index, constraint.type)}: {cause}")


def misfit(constraint: Constraint, size: int) -> str | None:
    """Why it makes no sense on a board of this size."""
    cells = constraint.bulb + constraint.cells
    if max(map(max, cells)) >= size:
        row, column = next(cell for cell in cells if max(cell) >= size)
        return (
            f"the cell [{row}, {column}] (r{row + 1}c{column + 1}) is outside a {size}×{size} grid"
        )
    if constraint.digits and constraint.digits[-1] > size:
        return f"a {size}×{size} grid has no digit {constraint.digits[-1]}"
    if constraint.type == "sandwich" and not _is_whole_line(cells, size):
        return "its cells must be a whole row or column, in order"
    return None


@contextmanager
def at_place(place: str) -> Iterator[None]:
    """Have a refusal say where it arose."""
    try:
        yield
    except BadInputError as error:
        raise type(error)(f"{place}: {error}") from None


def _is_whole_line(cells: Sequence[Cell], size: int) -> bool:
    (row, column), side = cells[0], range(size)
    lines = ([(row, at) for at in side], [(at, column) for at in side])
    return list(cells) in lines or list(cells[::-1]) in lines


def _digits(written: object) -> tuple[int, ...]:
    if not (isinstance(written, list | tuple) and 0 < len(written) <= MAX_SIZE**2):
        raise BadInputError(f"digits must be a list of digits, not {reprlib.repr(written)}")
    return tuple(sorted(_within(digit, "a digit", 1, MAX_SIZE) for digit in written))


def _within(written: object, what: str, least: int, most: int = MAX_VALUE) -> int:
    number = whole_number(written)
    if number is None or not least <= number <= most:
        raise BadInputError(f"{what} must be from {least} to {most:,}, not {reprlib.repr(written)}")
    return number


def _title(index: int, name: object) -> str:
    known = isinstance(name, str) and name in TYPES
    return f"constraint {index} ({name})" if known else f"constraint {index}"
