"""The keys of a puzzle that become constraints. Each function converts one item of its key."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import count, takewhile
from typing import Any

from sudokuq.errors import BadInputError
from sudokuq.rules.constraints import StrangeRuleError, parse_cells, whole_number
from sudokuq.rules.variants import Cell

Item = Mapping[str, Any]
#: As users write one.
Written = dict[str, object]
Convert = Callable[[Item, int], Iterator[Written]]
_STEPS = {"UL": (-1, -1), "UR": (-1, 1), "DL": (1, -1), "DR": (1, 1)}
XV_SUMS = {"X": 10, "V": 5}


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


def _along_lines(name: str, fewest_cells: int = 2) -> Convert:
    def convert(item: Item, size: int) -> Iterator[Written]:
        for line in lines_of(item):
            if len(line) >= fewest_cells:
                yield {"type": name, "cells": line, "value": value_of(item)}

    return convert


def _in_cells(name: str) -> Convert:
    def convert(item: Item, size: int) -> Iterator[Written]:
        if item.get("cells") != []:  # The editor writes 0 for a cage without a sum.
            yield {"type": name, "cells": item.get("cells"), "value": value_of(item) or None}

    return convert


def _parity(first_digit: int) -> Convert:
    def convert(item: Item, size: int) -> Iterator[Written]:
        digits = [*range(first_digit, size + 1, 2)]
        yield {"type": "allowed", "cells": [item.get("cell")], "digits": digits}

    return convert


def _renban(item: Item, size: int) -> Iterator[Written]:
    for line in lines_of(item):  # A loop ends in the cell where it starts.
        yield {"type": "renban", "cells": [*dict.fromkeys(line)]}


def _arrow(item: Item, size: int) -> Iterator[Written]:
    if not (shafts := [line[1:] for line in lines_of(item) if len(line) > 1]):
        raise StrangeRuleError("a bulb alone is a drawing")
    for shaft in shafts:
        yield {"type": "arrow", "bulb": sorted(parse_cells(item.get("cells"))), "cells": shaft}


def _xv(item: Item, size: int) -> Iterator[Written]:
    if (letter := str(item.get("value")).upper()) not in XV_SUMS:
        raise StrangeRuleError("it is neither an X nor a V")
    yield {"type": "sum", "cells": item.get("cells"), "value": XV_SUMS[letter]}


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


CONVERTERS: dict[str, Convert] = {
    "killercage": _in_cells("cage"),
    "extraregion": _in_cells("region"),
    "difference": _in_cells("difference"),
    "ratio": _in_cells("ratio"),
    "thermometer": _along_lines("thermometer"),
    "palindrome": _along_lines("palindrome"),
    "whispers": _along_lines("whisper"),
    "betweenline": _along_lines("between", fewest_cells=3),
    "renban": _renban,
    "arrow": _arrow,
    "xv": _xv,
    "littlekillersum": _little_killer,
    "sandwichsum": _sandwich,
    "quadruple": _quadruple,
    "odd": _parity(1),
    "even": _parity(2),
    "clone": _clone,
}
#: What an item of those keys may have. Anything else may change its meaning.
ITEM_KEYS = frozenset(("cell", "cells", "cloneCells", "lines", "value", "values", "direction"))
