"""Telling a puzzle from other values, and finding its board."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from typing import Any, TypeGuard

from sudokuq.errors import BadInputError
from sudokuq.formats.fpuzzles.links import is_link, unpacked
from sudokuq.formats.literals import members_of, opened

Puzzle = Mapping[str, Any]
# SudokuPad keeps these in a cage that has no cells, or in an object of their own.
_METADATA = re.compile(r"\s*(\w+):\s*(.*)", re.DOTALL)
# Sniffing looks at each value of its sample many times.
_REMEMBERED_LENGTH = 16_384


def is_puzzle(value: object) -> TypeGuard[Puzzle]:
    """A size, and a grid of objects."""
    if not (isinstance(value, Mapping) and "size" in value):
        return False
    grid = value.get("grid")
    if not (isinstance(grid, list) and grid and all(isinstance(row, list) for row in grid)):
        return False
    return any(grid) and all(isinstance(cell, Mapping) for row in grid for cell in row)


def may_be_puzzle(value: object) -> bool:
    """Also a link that is damaged."""
    if isinstance(value, str):
        return is_link(value) or (value[:1] == "{" and is_puzzle(_loaded(value)))
    return is_puzzle(value)


def puzzle_in(value: object) -> Puzzle | None:
    """The puzzle that this is: as an object, as JSON text or as a link. A bad link is refused."""
    if isinstance(value, str) and is_link(value):
        if not is_puzzle(puzzle := _loaded(unpacked(value))):
            raise BadInputError("the link holds no f-puzzles puzzle")
        return _with_metadata(puzzle)
    value = _loaded(value) if isinstance(value, str) and value[:1] == "{" else value
    return _with_metadata(value) if is_puzzle(value) else None


def _with_metadata(puzzle: Puzzle) -> Puzzle:
    """As keys like any other. A solution with no digit in it is none."""
    members, found = dict(puzzle), []
    if isinstance(members.get("metadata"), Mapping):
        found += members.pop("metadata").items()
    for key in ("cage", "killercage"):
        if isinstance(cages := members.get(key), list):
            bare = [isinstance(cage, Mapping) and not cage.get("cells") for cage in cages]
            texts = (str(cage.get("value") or "") for cage in compress(cages, bare))
            found += (m.groups() if (m := _METADATA.match(t)) else (t, t) for t in texts if t)
            members[key] = [cage for cage, is_bare in zip(cages, bare, strict=True) if not is_bare]
    if not re.search("[1-9A-Z]", str(members.get("solution") or "").replace("None", "")):
        members.pop("solution", None)
    stated = [(name, value) for name, value in found if value not in ("false", members.get(name))]
    return members_of([*members.items(), *stated])


def board_of(puzzle: Puzzle) -> object:
    """Its solution if it has one, and else its grid."""
    return puzzle.get("solution") or [[cell.get("value") for cell in row] for row in puzzle["grid"]]


def board_in(value: object) -> object:
    """For sniffing: the board of the puzzle that this is, or else the value itself."""
    if not may_be_puzzle(value):
        return value
    if isinstance(value, str) and len(value) <= _REMEMBERED_LENGTH:
        return _remembered_board(value)
    return _board_or_none(value)


def _board_or_none(value: object) -> object:
    with suppress(BadInputError):
        if puzzle := puzzle_in(value):
            return board_of(puzzle)
    return None


@lru_cache(512)
def _remembered_board(text: str) -> object:
    board = _board_or_none(text)
    return board if len(str(board)) <= _REMEMBERED_LENGTH else None


def _loaded(text: str) -> object:
    """Also as Python prints it, which is how pandas saves one."""
    return opened(text) if re.search("""["']grid["']""", text) else None
