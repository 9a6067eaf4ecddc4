"""What a prompt says of the task: its puzzle, and whether it has further rules.

The prompts of one run differ only in their cells. So each template is searched once, and the cells
of the others are taken from the same places.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, islice
from math import isqrt
from operator import itemgetter
from typing import NamedTuple

from sudokuq.formats.cells.alphabets import MARKS
from sudokuq.formats.cells.likeness import digits_of, tokens_of
from sudokuq.formats.fpuzzles.finding import carries_a_puzzle
from sudokuq.formats.vocabulary import variant_in
from sudokuq.rules.ruleset import MIN_SIZE

#: Stands for one in the text of a turn. It may show the puzzle.
PICTURE = "\ufffc"
_CELLS = b"0123456789._*?"
_ALIKE = bytes.maketrans(_CELLS, b"0" * len(_CELLS))
_ALL_BUT_CELLS = bytes(set(range(256)) - set(_CELLS))
_MARKS = "x" + "".join(mark for mark in MARKS if len(mark) == 1)
_A_MARK = re.compile(f"[{re.escape(_MARKS)}]")
_LONGEST_TEMPLATE = 1 << 15
_CELL = r"(?:r(?:ow)? ?0+\W{0,2}c(?:ol|olumn)? ?0+|[(\[]0+, ?0+[)\]])"
# Matched on a template, where every digit and full stop is a 0. Compiling them waits until then.
_CLUES = (
    rf"{_CELL}(?:[^\w\n]{{0,6}}|\Wand\W){_CELL}|\bline from {_CELL}"
    r"|\b[a-p]0+ ?(?:[,+<>&/-]+|and) ?[a-p]0+\b"
    r"|(?:green|purple|blue|orange|red|pink|gr[ae]y|colou?red|marked) (?:line|cell|circle|square)"
    r"|(?:along|on) (?:a|any) line\b(?! (?:of|by))|along (?:each|the) line|\bshaded|\bbulb"
    r"|(?:white|black) dot|(?:additional|extra|special) (?:rule|constraint)"
    r"|(?:adjacent|neighbou?ring) (?:cells|digits)(?!.{0,20}(?:space|comma))"
    r"|not touch(?! the)|\btouching|must be (?:odd|even)|same (?:relative )?position (?:of|in)"
    r"|diagonal|对角线|杀手|\b(?:regions|lines):\s*[\[({]"
)
_DENIED = r"\bno (?:\w+,? ){1,4}(?:rule|constraint)|\w+ (?:rule|constraint)s?: none"
_SUMS = r"(.{0,70})\b(?:sum|add(?:s|ing)? up|total)s?(?: to| of| is|:| ?=)? ?0+\b"
_OF_EVERY_UNIT = r"(?:each|every|all)\b.{0,20}(?:row|column|box)"
# Cells that are left blank in a Markdown or LaTeX table, in JSON, or in CSV.
_BLANK = (
    r'(?m)(?:(?<=[|&])|^) +(?=&|\\\\)|(?<=\|) +(?=\|)|(?<=")(?="[,\]])(?<=[\[ ,]")'
    r"|(?<=,)(?=,)|^(?=,)|(?<=[\d,],)$"
)
_Rows = Callable[[bytes], tuple[bytes, ...]]


class _Found(NamedTuple):
    boards: Sequence[object] = ()
    #: How many cells the largest thing has that looks like a puzzle, but cannot be read.
    damaged: int = 0


class _Template:
    """What the prompts share that differ only in their cells."""

    def __init__(self, text: bytes) -> None:
        self.has_rules = _has_rules(text.decode())
        self._has_room = sum(map(text.lower().count, b"0x|&,")) >= MIN_SIZE**2
        self._places: tuple[list[_Rows], int] | None = None
        self._last = (b"", _Found())

    def boards(self, text: str, encoded: bytes) -> _Found:
        if not self._has_room:
            return _Found()
        cells = encoded.translate(None, _ALL_BUT_CELLS)
        if places := self._places:
            return _Found([b"".join(rows(cells)).decode() for rows in places[0]], places[1])
        last_cells, found = self._last
        if cells != last_cells:
            found = _searched(text)
            if not any(map(_is_puzzle, found.boards)):
                filled = _searched(re.sub(_BLANK, " . ", text).replace('" . "', '"."'))
                found = filled if any(map(_is_puzzle, filled.boards)) else found
            rows = _rows_among(cells, found.boards)
            self._last, self._places = (cells, found), (rows, found.damaged) if rows else None
        return found


_known_template = lru_cache(128)(_Template)


def puzzle_of(turns: Sequence[str]) -> object:
    """The one puzzle in the last turn that has any, since earlier ones may be examples; or None."""
    damaged = 0
    for text in reversed(turns):
        found = _template(encoded := text.encode(errors="replace")).boards(text, encoded)
        puzzles, damaged = [*filter(_is_puzzle, found.boards)], max(damaged, found.damaged)
        if puzzles:
            has_rival = damaged and damaged * 4 >= len(tokens_of(puzzles[0])) * 3
            several = puzzles[1:] and len({*map(digits_of, puzzles)}) > 1
            return None if has_rival or several else puzzles[0]
        if PICTURE in text:
            break
    return None


def poses_a_puzzle(turn: str) -> bool:
    return PICTURE in turn or puzzle_of([turn]) is not None


def has_rules(turns: Sequence[str]) -> bool:
    return any(_template(text.encode(errors="replace")).has_rules for text in turns)


def _searched(text: str) -> _Found:
    # Here, since compiling its patterns would slow every command's start.
    from sudokuq.formats.replies.searching import every_board

    shown = list(every_board(text))[::-1]
    broken = [len(s.cells) for s in shown if not s.board and _is_puzzle(s.cells)]
    return _Found([s.board for s in shown if s.board], max(broken, default=0))


def _template(text: bytes) -> _Template:
    return (_known_template if len(text) < _LONGEST_TEMPLATE else _Template)(text.translate(_ALIKE))


def _is_puzzle(board: object) -> bool:
    """A full board is an example, and an empty one shows a format."""
    if isinstance(board, str):
        return bool(_A_MARK.search(board) and board.strip(_MARKS))
    return "" in (digits := digits_of(board)) and any(digits)


def _rows_among(cells: bytes, boards: Sequence[object]) -> list[_Rows]:
    """Where the boards' rows lie among all that may be a cell; nothing if that is in doubt."""
    if len(texts := [board.encode() for board in boards if isinstance(board, str)]) < len(boards):
        return []
    rows = [[b[at:][: isqrt(len(b))] for at in range(0, len(b), isqrt(len(b)))] for b in texts]
    every, earliest, end = [*chain(*rows)], [], 0
    for row in every:
        start = cells.find(row, end)
        earliest.append(slice(start, end := start + len(row)))
    latest = len(cells)
    for row, place in zip(reversed(every), reversed(earliest), strict=True):
        latest = cells.rfind(row, 0, latest)
        if latest < 0 or latest != place.start:
            return []
    places = iter(earliest)
    return [itemgetter(*islice(places, len(board))) for board in rows]


def _has_rules(template: str) -> bool:
    text = re.sub(_DENIED, "", template.lower())
    if variant_in(text) or re.search(_CLUES, text) or carries_a_puzzle(template):
        return True
    sums = re.findall(_SUMS, text) if re.search("sum|add|total", text) else ()
    return not all(re.search(_OF_EVERY_UNIT, start) for start in sums)
