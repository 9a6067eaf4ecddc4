"""From a puzzle to rules. What does not convert is named as unchecked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sudokuq.errors import BadInputError
from sudokuq.formats.fpuzzles.drawings import DRAWINGS, unexplained_drawings
from sudokuq.formats.fpuzzles.finding import Puzzle
from sudokuq.formats.fpuzzles.keys import CONVERTERS, ITEM_KEYS, XV_SUMS, Written
from sudokuq.formats.vocabulary import states_a_rule
from sudokuq.rules.constraints import (
    Constraint,
    StrangeRuleError,
    at_place,
    check_limits,
    misfit,
    parse_cell,
    parse_constraint,
    whole_number,
)
from sudokuq.rules.job import edges
from sudokuq.rules.options import RuleOptions
from sudokuq.rules.ruleset import MAX_SIZE, MIN_SIZE, SIZES, has_boxes, resolve
from sudokuq.rules.variants import NON_CONSECUTIVE, Cell

_VARIANTS = {"antiknight": "anti-knight", "antiking": "anti-king", "disjointgroups": "disjoint"}
_NO_RULES = {"size", "grid", "solution", "id", "title", "author", "source", "msgcorrect"}
_NO_RULES |= {"msgincorrect", "msgvalid", "msginvalid", "disabledlogic", "truecandidatesoptions"}
_IN_WORDS = ("ruleset", "rules")
_CELL_KEYS = {
    "value",
    "given",
    "region",
    "givenPencilMarks",
    "centerPencilMarks",
    "cornerPencilMarks",
}
_COLOUR_KEYS = ("c", "cArray", "highlight")
_GLOBAL = {"diagonal-", "diagonal+", "nonconsecutive", "negative", "minimum", "maximum"}
_KNOWN = {*_VARIANTS, *_NO_RULES, *_IN_WORDS, *_GLOBAL, *CONVERTERS, *DRAWINGS}
_WHITE = ("#FFFFFF", "#ffffff")


def rules_of(puzzle: Puzzle) -> RuleOptions:
    """With its clues."""
    with at_place("f-puzzles"):
        return _Converter(puzzle).rules()


class _Converter:
    def __init__(self, puzzle: Puzzle) -> None:
        size, grid = whole_number(puzzle["size"]), puzzle["grid"]
        if size is None or size not in SIZES:
            raise BadInputError(f"the size must be from {MIN_SIZE} to {MAX_SIZE}")
        if {len(grid), *map(len, grid)} != {size}:
            raise BadInputError(f"the grid is not {size}×{size}, as its size says")
        self._puzzle, self._size = puzzle, size
        self._cells = {(r, c): cell for r, row in enumerate(grid) for c, cell in enumerate(row)}
        self._variants = [name for key, name in _VARIANTS.items() if puzzle.get(key)]
        self._by_key: dict[str, list[Constraint]] = defaultdict(list)
        self._count = self._cell_count = 0
        self._unchecked = [str(key) for key, value in puzzle.items() if value and key not in _KNOWN]
        self._unchecked += ["ruleset" for key in _IN_WORDS if states_a_rule(puzzle.get(key))]

    def rules(self) -> RuleOptions:
        for key in filter(CONVERTERS.__contains__, self._puzzle):
            for number, item in enumerate(self._items(key)):
                self._add(key, CONVERTERS[key](item, self._size), f"{key} {number}")
        self._add_diagonals()
        self._add_extremes()
        self._add_negatives()
        self._add_cells()
        regions = self._regions()
        if regions and "disjoint" in self._variants:  # It goes by position in a box.
            self._variants.remove("disjoint")
            self._unchecked.append("disjointgroups")
        return replace(
            RuleOptions.checked(self._size, None, self._variants, regions),
            # Stated, so that they replace a job's boxes or regions.
            box=None if regions else resolve(self._size).box,
            constraints=tuple(c for constraints in self._by_key.values() for c in constraints),
            clues=self._clues(),
            unchecked=(*self._unchecked, *unexplained_drawings(self._puzzle)),
            solution=self._solution(),
        )

    def _items(self, key: str) -> list[Mapping[str, object]]:
        items = self._puzzle.get(key) or []
        plain = [
            item
            for item in (items if isinstance(items, list) else ())
            if isinstance(item, Mapping) and ITEM_KEYS.issuperset(filter(item.get, item))
        ]
        if not isinstance(items, list) or len(plain) < len(items):
            self._unchecked.append(key)
        return plain

    def _add(self, key: str, written: Iterable[Written], place: str | None = None) -> None:
        try:
            with at_place(place or key):
                for constraint in map(parse_constraint, written):
                    if cause := misfit(constraint, self._size):
                        raise BadInputError(cause)
                    self._by_key[key].append(constraint)
                    self._count += 1
                    self._cell_count += constraint.length
                    check_limits(self._count, self._cell_count)
        except StrangeRuleError:
            self._unchecked.append(key)

    def _add_diagonals(self) -> None:
        last = self._size - 1
        diagonals = {"diagonal-": [(n, n) for n in range(last + 1)]}
        diagonals["diagonal+"] = [(last - n, n) for n in range(last + 1)]
        if all(map(self._puzzle.get, diagonals)):
            self._variants.append("diagonal")
            return
        for key in filter(self._puzzle.get, diagonals):
            self._add(key, [{"type": "diagonal", "cells": diagonals[key]}])

    def _add_extremes(self) -> None:
        """A minimum is below each neighbour that is not one too, and a maximum above."""

        def pairs(key: str) -> Iterable[Written]:
            marked = {parse_cell(item.get("cell")) for item in self._items(key)}
            if not marked <= self._cells.keys():
                raise BadInputError("a cell is outside the grid")
            for edge in edges(self._size) if marked else ():
                if len(marked.intersection(edge)) == 1:
                    yield {"type": key, "cells": edge if edge[0] in marked else edge[::-1]}

        for key in ("minimum", "maximum"):
            self._add(key, pairs(key))

    def _add_negatives(self) -> None:
        negative = self._puzzle.get("negative") or []
        names = set(map(str, negative)) if isinstance(negative, list) else {""}
        if names - {"ratio", "xv"}:
            self._unchecked.append("negative")
        dots = ("difference", "ratio")
        if self._puzzle.get("nonconsecutive"):
            if any(map(self._puzzle.get, dots)):
                self._negate("nonconsecutive", "difference", [1], dots)
            else:
                self._variants.append(NON_CONSECUTIVE)
        if "ratio" in names:
            ratios = {constraint.value or 2 for constraint in self._by_key["ratio"]}
            self._negate("negative", "ratio", sorted(ratios) or [2], dots)
        if "xv" in names:
            self._negate("negative", "sum", [*XV_SUMS.values()], ["xv"])

    def _negate(self, key: str, name: str, values: list[int], exempting: Iterable[str]) -> None:
        if not {*exempting}.isdisjoint(self._unchecked):  # We cannot tell which edges are exempt.
            self._unchecked.append(key)
            return
        exempt = {tuple(sorted(c.cells)) for other in exempting for c in self._by_key[other]}
        pairs = (edge for edge in edges(self._size) if edge not in exempt)
        negated = (
            {"type": name, "cells": edge, "value": value, "negate": True}
            for edge in pairs
            for value in values
        )
        self._add(key, negated)

    def _add_cells(self) -> None:
        for place, cell in self._cells.items():
            if marks := cell.get("givenPencilMarks"):
                written = {"type": "allowed", "cells": [place], "digits": marks}
                self._add("givenPencilMarks", [written])
            for key, value in cell.items():
                if value and key not in _CELL_KEYS and value not in _WHITE:
                    self._unchecked.append("cell colours" if key in _COLOUR_KEYS else str(key))

    def _regions(self) -> list[int] | None:
        """None for the default boxes."""
        size = self._size
        height, width = (resolve(size).box if has_boxes(size) else None) or (1, size)
        usual = [row // height * height + column // width for row, column in self._cells]
        stated = [
            cell.get("region", n) for cell, n in zip(self._cells.values(), usual, strict=True)
        ]
        if stated == usual and height > 1:
            return None
        members: dict[str, list[Cell]] = defaultdict(list)
        for place, region in zip(self._cells, stated, strict=True):
            if region is not None:
                members[str(region)].append(place)
        if [len(cells) for cells in members.values()] == [size] * size:
            numbers = {region: number for number, region in enumerate(members)}
            return [numbers[str(region)] for region in stated]
        # Regions that do not tile the grid are constraints, and the rows stand in for the boxes.
        self._add(
            "region", ({"type": "region", "cells": c} for c in members.values() if len(c) <= size)
        )
        if any(len(cells) > size for cells in members.values()):
            self._unchecked.append("region")
        return [row for row, _ in self._cells]

    def _solution(self) -> bytes | None:
        written = self._puzzle.get("solution")
        digits = map(whole_number, written if isinstance(written, list | str) else ())
        return bytes(digit if digit in range(self._size + 1) else 0 for digit in digits) or None  # type: ignore[misc]

    def _clues(self) -> bytes | None:
        clues = bytearray()
        for (row, column), cell in self._cells.items():
            digit = whole_number(cell.get("value") or 0) if cell.get("given") else 0
            if digit is None or not 0 <= digit <= self._size:
                raise BadInputError(
                    f"the given at R{row + 1}C{column + 1} is no digit of this grid"
                )
            clues.append(digit)
        return bytes(clues) if any(clues) else None
