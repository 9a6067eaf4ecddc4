"""The small parts of sentences."""

import re
from collections.abc import Iterable

from sudokuq.rules.ruleset import Cell

# A user's text in quotes, a cell, or a unit.
_PLACES = re.compile(
    r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|\((\d+), (\d+)\)|\b(row|column|box|region|window|position) (\d+)"
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def times(count: int) -> str:
    return "twice" if count == 2 else f"{count} times"


def cell_name(cell: Cell) -> str:
    return f"({cell[0]}, {cell[1]})"


def counted_from_one(sentence: str) -> str:
    """Verdicts store their sentences counting from 0, so this is done to the words."""

    def shifted(place: re.Match[str]) -> str:
        if place[1]:
            return f"r{int(place[1]) + 1}c{int(place[2]) + 1}"
        return f"{place[3]} {int(place[4]) + 1}" if place[3] else place[0]

    return _PLACES.sub(shifted, sentence)


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last
