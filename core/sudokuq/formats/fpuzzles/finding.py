"""Telling a puzzle from other values, and finding it inside a link. Nothing is ever fetched.

Links are compressed by lz-string. PyPI's `lzstring` sets no limit on what it unpacks, and a link of
3 kB can hold a megabyte.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from typing import Any, TypeGuard
from urllib.parse import unquote

from sudokuq.errors import BadInputError
from sudokuq.formats.literals import members_of, opened

Puzzle = Mapping[str, Any]
# SudokuPad keeps these in a cage that has no cells, or in an object of their own.
_METADATA = re.compile(r"\s*(\w+):\s*(.*)", re.DOTALL)
# Sniffing looks at each value of its sample many times.
_REMEMBERED_LENGTH = 16_384
#: In characters. The largest of a hundred published puzzles has 14,000.
MAX_UNPACKED = 1 << 20
_TOO_LARGE = f"an f-puzzles link unpacks to at most {MAX_UNPACKED:,} characters"
# Compressed text that starts with { starts with N4.
_LINK = re.compile(
    r"(?:\S{0,200}?(?:load=|fpuz(?:zles)?)|(?=N4Ig))(N4[\w+/=%$ -]*+)(?:[?&#]\S*+)?", re.ASCII
)
_FOREIGN = {
    "SudokuPad": re.compile(r"(?:sudokupad\.\w+|crackingthecryptic\.com)/|\b(?:scl|ctc)N4I"),
    "SudokuMaker": re.compile(r"sudokumaker\.\w+/"),
}
_PACKED_PUZZLE = re.compile(r"(?:^|[=/]|fpuz|fpuzzles|scl|ctc)N4I[\w+/=%$-]{20}")
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BITS = {char: f"{value:06b}" for value, char in enumerate(_ALPHABET)}
# A space is a + that went through a query string; - and $ are lz-string's alphabet for URLs.
_BITS |= {" ": _BITS["+"], "-": _BITS["/"], "$": "", "=": "", "%": "", "_": ""}
_NEW_CHARACTER_BITS, _END = (8, 16), 2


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
    is_short = isinstance(value, str) and len(value) <= _REMEMBERED_LENGTH
    return _remembered_board(value) if is_short else _board_or_none(value)


def _board_or_none(value: object) -> object:
    with suppress(BadInputError):
        board = board_of(puzzle_in(value) or {"grid": []})
        return board if len(str(board)) <= _REMEMBERED_LENGTH else None
    return None


_remembered_board = lru_cache(512)(_board_or_none)


def _loaded(text: str) -> object:
    """Also as Python prints it, which is how pandas saves one."""
    return opened(text) if re.search("""["']grid["']""", text) else None


def is_link(text: str) -> bool:
    return "N4" in text[:220] and bool(_LINK.fullmatch(text.strip()))


def carries_a_puzzle(text: str) -> bool:
    """Whether a link of any editor, with the whole puzzle in it, is anywhere in this."""
    return "N4I" in text and bool(_PACKED_PUZZLE.search(text))


def foreign_link(text: str) -> str | None:
    """What to tell of a link in another editor's format."""
    for editor in (name for name, link in _FOREIGN.items() if link.search(text)):
        return (
            f"this is a {editor} link, whose format is not read, and nothing is ever fetched; "
            "export the puzzle as f-puzzles"
        )
    return None


def unpacked(link: str) -> str:
    found = _LINK.fullmatch(link.strip())
    assert found
    if len(found[1]) > MAX_UNPACKED:
        raise BadInputError(_TOO_LARGE)
    return _decompressed("".join(_BITS.get(char, "") for char in unquote(found[1])))


def _decompressed(bits: str) -> str:
    """LZW: each code names an earlier phrase, or announces a new character. Low bits come first."""
    at = length = 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        if at > len(bits):
            raise BadInputError("the f-puzzles link is cut short")
        return int(bits[at - count : at][::-1], 2)

    phrases, parts = ["", "", ""], list[str]()
    while (code := take(len(phrases).bit_length())) != _END:
        if code < _END:
            phrases.append(phrase := chr(take(_NEW_CHARACTER_BITS[code])))
        elif code < len(phrases):
            phrase = phrases[code]
        elif code == len(phrases) and parts:  # The phrase that this very step defines.
            phrase = parts[-1] + parts[-1][0]
        else:
            raise BadInputError("the f-puzzles link is damaged")
        if parts:
            phrases.append(parts[-1] + phrase[0])
        parts.append(phrase)
        if (length := length + len(phrase)) > MAX_UNPACKED:
            raise BadInputError(_TOO_LARGE)
    if "1" in bits[at:]:  # Whatever follows would pass unread.
        raise BadInputError("the f-puzzles link is damaged")
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
