"""From a puzzle to rules. What does not convert is named as unchecked.

Setters state rules with drawings too, so one is unchecked unless it only pictures data.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from typing import Any

from sudokuq.errors import BadInputError, StrangeRuleError
from sudokuq.formats.fpuzzles.finding import Puzzle
from sudokuq.formats.vocabulary import states_a_rule
from sudokuq.rules.constraints import (
    Constraint,
    at_place,
    check_limits,
    misfit,
    parse_cell,
    parse_cells,
    parse_constraint,
    whole_number,
)
from sudokuq.rules.options import RuleOptions, edges
from sudokuq.rules.ruleset import (
    MAX_SIZE,
    MIN_SIZE,
    NON_CONSECUTIVE,
    SIZES,
    Cell,
    has_boxes,
    resolve,
)

Item = Mapping[str, Any]
#: As users write one.
Written = dict[str, object]
_STEPS = {"UL": (-1, -1), "UR": (-1, 1), "DL": (1, -1), "DR": (1, 1)}
_XV_SUMS = {"X": 10, "V": 5}
_VARIANTS = {"antiknight": "anti-knight", "antiking": "anti-king", "disjointgroups": "disjoint"}
_NO_RULES = {"size", "grid", "solution", "id", "title", "author", "source", "msgcorrect"}
_NO_RULES |= {"msgincorrect", "msgvalid", "msginvalid", "disabledlogic", "truecandidatesoptions"}
_IN_WORDS = ("ruleset", "rules")
_PENCIL_MARKS = ("givenPencilMarks", "centerPencilMarks", "cornerPencilMarks")
_CELL_KEYS = {"value", "given", "region", *_PENCIL_MARKS}
_COLOUR_KEYS = ("c", "cArray", "highlight")
_GLOBAL = {"diagonal-", "diagonal+", "nonconsecutive", "negative", "minimum", "maximum"}
_DRAWINGS = ("line", "cage", "circle", "rectangle", "text")
_WHITE = ("#FFFFFF", "#ffffff")
# The editor's extensions mark what they draw for their own constraints.
_MARKS = ("fromConstraint", "isNewConstraint", "isLLConstraint")


def value_of(item: Item) -> int | None:
    """None if it has none. Anything but a number, such as ? or <10, may be another rule."""
    if item.get("value") in (None, ""):
        return None
    if (number := whole_number(item["value"])) is None:
        raise StrangeRuleError("its value is no number")
    return number


def lines_of(item: Item) -> list[tuple[Cell, ...]]:
    if not isinstance(lines := item.get("lines"), list):
        raise StrangeRuleError("it has no lines")
    return [parse_cells(line, may_repeat=True) for line in lines if line]


def _along_lines(name: str, item: Item, size: int, fewest_cells: int = 2) -> Iterator[Written]:
    for line in lines_of(item):
        if len(line) >= fewest_cells:
            yield {"type": name, "cells": line, "value": value_of(item)}


def _in_cells(name: str, item: Item, size: int) -> Iterator[Written]:
    if item.get("cells") != []:  # The editor writes 0 for a cage without a sum.
        yield {"type": name, "cells": item.get("cells"), "value": value_of(item) or None}


def _parity(first: int, item: Item, size: int) -> Iterator[Written]:
    yield {"type": "allowed", "cells": [item.get("cell")], "digits": [*range(first, size + 1, 2)]}


def _renban(item: Item, size: int) -> Iterator[Written]:
    for line in lines_of(item):  # A loop ends in the cell where it starts.
        yield {"type": "renban", "cells": [*dict.fromkeys(line)]}


def _arrow(item: Item, size: int) -> Iterator[Written]:
    if not (shafts := [line[1:] for line in lines_of(item) if len(line) > 1]):
        raise StrangeRuleError("a bulb alone is a drawing")
    for shaft in shafts:
        yield {"type": "arrow", "bulb": sorted(parse_cells(item.get("cells"))), "cells": shaft}


def _xv(item: Item, size: int) -> Iterator[Written]:
    if (letter := str(item.get("value")).upper()) not in _XV_SUMS:
        raise StrangeRuleError("it is neither an X nor a V")
    yield {"type": "sum", "cells": item.get("cells"), "value": _XV_SUMS[letter]}


def _little_killer(item: Item, size: int) -> Iterator[Written]:
    if (step := _STEPS.get(str(item.get("direction")))) is None:
        raise StrangeRuleError("it has no direction")
    yield from _outside_clue("sum", item, step, size)


def _sandwich(item: Item, size: int) -> Iterator[Written]:
    down, across = ({-1: 1, size: -1}.get(place, 0) for place in _outside_cell(item))
    if bool(down) == bool(across):
        raise BadInputError("its clue must stand beside a row or a column")
    yield from _outside_clue("sandwich", item, (down, across), size)


def _outside_clue(name: str, item: Item, step: Cell, size: int) -> Iterator[Written]:
    if (value := value_of(item)) is None:
        raise StrangeRuleError("a clue without a number is a drawing")
    row, column = _outside_cell(item)
    ray = ((row + step[0] * n, column + step[1] * n) for n in count(1))
    cells = takewhile(lambda cell: min(cell) >= 0 and max(cell) < size, ray)
    yield {"type": name, "cells": [*cells], "value": value}


def _outside_cell(item: Item) -> Cell:
    if not (found := re.fullmatch(r"R([0-9]{1,2})C([0-9]{1,2})", str(item.get("cell")), re.I)):
        raise StrangeRuleError("it has no cell")
    return int(found[1]) - 1, int(found[2]) - 1


def _quadruple(item: Item, size: int) -> Iterator[Written]:
    if not item.get("values"):
        raise StrangeRuleError("a circle without digits is a drawing")
    yield {"type": "contains", "cells": item.get("cells"), "digits": item["values"]}


def _clone(item: Item, size: int) -> Iterator[Written]:
    cells, clones = parse_cells(item.get("cells")), parse_cells(item.get("cloneCells"))
    if len(cells) != len(clones):
        raise BadInputError(f"it has {len(cells)} cells, and its clone {len(clones)}")
    for pair in zip(cells, clones, strict=True):
        yield {"type": "clone", "cells": pair}


_CONVERTERS: dict[str, Callable[[Item, int], Iterator[Written]]] = {
    "killercage": partial(_in_cells, "cage"),
    "extraregion": partial(_in_cells, "region"),
    "difference": partial(_in_cells, "difference"),
    "ratio": partial(_in_cells, "ratio"),
    "thermometer": partial(_along_lines, "thermometer"),
    "palindrome": partial(_along_lines, "palindrome"),
    "whispers": partial(_along_lines, "whisper"),
    "betweenline": partial(_along_lines, "between", fewest_cells=3),
    "renban": _renban,
    "arrow": _arrow,
    "xv": _xv,
    "littlekillersum": _little_killer,
    "sandwichsum": _sandwich,
    "quadruple": _quadruple,
    "odd": partial(_parity, 1),
    "even": partial(_parity, 2),
    "clone": _clone,
}
#: What an item of those keys may have. Anything else may change its meaning.
_ITEM_KEYS = frozenset(("cell", "cells", "cloneCells", "lines", "value", "values", "direction"))
_KNOWN = {*_VARIANTS, *_NO_RULES, *_IN_WORDS, *_GLOBAL, *_CONVERTERS, *_DRAWINGS}
_DRAWN_BY_THE_EDITOR = {*_CONVERTERS, "minimum", "maximum"} - {"renban", "whispers"}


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
        for key in (key for key in self._puzzle if key in _CONVERTERS):
            for number, item in enumerate(self._known_items(key)):
                self._add(key, _CONVERTERS[key](item, self._size), f"{key} {number}")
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
            unchecked=(*self._unchecked, *_unexplained_drawings(self._puzzle)),
            solution=self._solution(),
        )

    def _known_items(self, key: str) -> list[Mapping[str, object]]:
        items = self._puzzle.get(key) or []
        plain = [item for item in _items(items) if {key for key in item if item[key]} <= _ITEM_KEYS]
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
            marked = {parse_cell(item.get("cell")) for item in self._known_items(key)}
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
            self._negate("negative", "sum", [*_XV_SUMS.values()], ["xv"])

    def _negate(self, key: str, name: str, values: list[int], exempting: Iterable[str]) -> None:
        if not {*exempting}.isdisjoint(self._unchecked):  # We cannot tell which edges are exempt.
            self._unchecked.append(key)
            return
        exempt = {tuple(sorted(c.cells)) for other in exempting for c in self._by_key[other]}
        pairs = (edge for edge in edges(self._size) if edge not in exempt)
        rule = {"type": name, "negate": True}
        self._add(key, (rule | {"cells": edge, "value": v} for edge in pairs for v in values))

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
        stated = [cell.get("region", usual[at]) for at, cell in enumerate(self._cells.values())]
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
        small = [cells for cells in members.values() if len(cells) <= size]
        self._add("region", ({"type": "region", "cells": cells} for cells in small))
        if len(small) < len(members):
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
                raise BadInputError(f"the given at R{row + 1}C{column + 1} is no digit here")
            clues.append(digit)
        return bytes(clues) if any(clues) else None


def _unexplained_drawings(puzzle: Puzzle) -> list[str]:
    data = [item for key in puzzle if key not in _DRAWINGS for item in _items(puzzle[key])]
    lines = {line for item in data for line in _lines(item)}
    # The editor draws its own constraints itself, so only an extension's need a drawing.
    extensions = (puzzle[key] for key in puzzle if key not in (*_DRAWINGS, *_DRAWN_BY_THE_EDITOR))
    cells = {cell for value in extensions for item in _items(value) for cell in _cells(item)}

    def pictures_data(item: object) -> bool:
        if not isinstance(item, Mapping):
            return False
        if drawn := set(_lines(item)):
            return drawn <= lines
        return any(map(item.get, _MARKS)) and set(_cells(item)) <= cells

    def is_explained(drawn: object) -> bool:
        return not drawn or (isinstance(drawn, list) and all(map(pictures_data, drawn)))

    return [key for key in _DRAWINGS if not is_explained(puzzle.get(key))]


def _items(value: object) -> list[Mapping[str, Any]]:
    return [item for item in _list(value) if isinstance(item, Mapping)]


def _lines(item: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    """Each the same from either end."""
    for line in _list(item.get("lines")):
        cells = tuple(map(str, _list(line)))
        yield min(cells, cells[::-1])


def _cells(item: Mapping[str, Any]) -> list[str]:
    cells = [*_list(item.get("cells")), *filter(None, [item.get("cell")])]
    return [*map(str, cells), *(cell for line in _lines(item) for cell in line)]


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []
