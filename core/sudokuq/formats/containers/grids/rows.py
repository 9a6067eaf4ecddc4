"""What each line of a file of grids is. A line's kind is one letter, so patterns can follow them.

r  a row                      R  one that is its cells and walls, and nothing else
e  an empty row, or a spacer  a  1 2 3 ...: a row, or the heading of the columns
d  a row that is damaged      o  a row of another width, or a number in a title
l  text in the shape of a row b  a whole board on one line, or what may be its rules
t  a title                    c  a comment
-  a border                   _  an empty line
"""

import re
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple

from sudokuq.formats.cells.alphabets import fits
from sudokuq.formats.cells.likeness import board_size, cell_share, holds_board
from sudokuq.formats.cells.references import may_bear_on_boards
from sudokuq.formats.cells.tokens import BORDER, ROW_LABEL, Tokens, is_axis, split_row, unquoted
from sudokuq.formats.source.text import ERROR_CELL, is_comment, lines_of
from sudokuq.rules.ruleset import DEFAULT_SIZE

#: Deletes what stands between the cells of a row of the kind R.
WITHOUT_WALLS = str.maketrans("", "", " \t|,;!│┃║")
# Lines that differ only in their digits are of one kind, so each shape is looked at once.
_SHAPE = bytes.maketrans(b"23456789", b"11111111")
_MAY_BE_AXIS = re.compile(r"\W*(?:\w*0\W*)?[A-Za-z]*[1Aa]\W*[A-Za-z]*[2Bb]\W*[A-Za-z]*[3Cc]")


class RowStyle(NamedTuple):
    width: int
    #: The cells in a line: more than the width, with margins or with grids side by side.
    span: int
    #: Where each grid's cells start in a line.
    starts: tuple[int, ...] = (0,)
    labelled: bool = False
    letters: bool = False
    #: The user named the symbols, so any line of the right width is a row.
    any_symbols: bool = False

    def cells(self, text: str) -> Tokens:
        label = self.labelled and ROW_LABEL.match(unquoted(text))
        return split_row(label.string[label.end() :] if label else text)

    def rows(self, text: str) -> list[Tokens]:
        """The line's row of each grid."""
        cells = self.cells(text)
        if len(cells) == self.span:
            return [cells[start : start + self.width] for start in self.starts]
        # In a line of another length, no empty field can be told from the margin.
        kept = cells if self.span == self.width else [cell for cell in cells if cell]
        return [kept] * len(self.starts)

    def kinds(self, block: bytes, lines: list[str], with_axes: bool) -> str:
        kinds = list(map(_kinds_by_shape(self).__getitem__, lines_of(block.translate(_SHAPE))))
        for at, text in enumerate(lines) if b"N4" in block else ():  # A link's shape is no link.
            kinds[at] = "b" if kinds[at] in "tl" and may_bear_on_boards(text) else kinds[at]
        if with_axes or self.labelled:
            for at, text in enumerate(lines):
                cells = split_row(text) if _MAY_BE_AXIS.match(text) else ()
                if self.width <= len(cells) <= self.span + 1 and is_axis(cells):
                    heading = self.labelled and sum(map(bool, cells)) == self.width
                    kinds[at] = "-" if heading else "a" if kinds[at] in "rR" else kinds[at]
        return "".join(kinds)

    def kind(self, text: str) -> str:
        cells, border = self.cells(text), BORDER.fullmatch(unquoted(text))
        if is_comment(text) and not border:
            return "c"
        if len(cells) == self.span and len(set(cells)) == 1 and (border or not cells[0]):
            return "e"
        if border or not any(cells) or (set(cells) == {"-"} and len(cells) != self.span):
            return "-" if any(cells) or border else "_"
        if may_bear_on_boards(text):
            return "d" if ERROR_CELL.search(text) else "b"
        filled = [cell for cell in cells if cell]
        if self._is_row(text, len(cells), len(filled)):
            plain = self.width == self.span and list(text.translate(WITHOUT_WALLS)) == list(cells)
            return "R" if plain else "r"
        near = abs(len(cells) - self.span) <= max(1, self.width // 5)
        if not near and any(holds_board(text, size) for size in {self.width, DEFAULT_SIZE}):
            return "b"
        share = cell_share(filled, ascii_uppercase if self.letters or len(cells) > 9 else "")
        wordy = re.search("[A-Z][a-z]{2}" if self.letters else "[A-Za-z]{4}", text)
        like_cells = share >= (0.5 if near else 0.75) and not (wordy and cell_share(filled) < 0.7)
        if like_cells and 3 <= len(cells) <= 27:
            return "d" if near else "o"
        if len(cells) > 27 and board_size(text):
            return "b"
        # A cell alone, symbols with no words among them, or a row with words around it.
        words = re.findall(r"[^\s|│,]+", text)
        marks = len(re.findall(r"[\d.|│,\t]|\b[A-Z]\b", text.rstrip(",\t")))
        shaped = len(words) == 1 or max(map(len, words), default=0) < 3 or marks >= self.width
        return "l" if shaped or len(cells) == self.width else "t"

    def _is_row(self, text: str, count: int, filled: int) -> bool:
        inside = [cell for row in self.rows(text) for cell in row]
        placed = count == self.span or count == len(inside) == self.width
        known = cell_share(inside) == 1 or (self.letters and fits(inside, self.width))
        return placed and sum(map(bool, inside)) == filled and (known or self.any_symbols)


class _KindsByShape(dict[str, str]):
    def __init__(self, style: RowStyle) -> None:
        self._style = style

    def __missing__(self, shape: str) -> str:
        kind = self._style.kind(shape)
        if len(self) < 5000 and len(shape) < 200:
            self[shape] = kind
        return kind


_kinds_by_shape = lru_cache(16)(_KindsByShape)
