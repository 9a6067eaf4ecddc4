"""Text with a row a line. Each line gets a kind, and `Grouping` finds the grids among them.

A kind is one letter, so that patterns can follow them:

r  a row                      R  one that is its cells and walls, and nothing else
e  an empty row, or a spacer  a  1 2 3 ...: a row, or the heading of the columns
d  a row that is damaged      o  a row of another width, or a number in a title
l  text in the shape of a row b  a whole board on one line, or what may be its rules
t  a title                    c  a comment
-  a border                   _  an empty line
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, compress, cycle
from string import ascii_uppercase
from typing import Literal, NamedTuple

import numpy as np

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import fits
from sudokuq.formats.cells.likeness import board_size, cell_share, holds_board, may_bear_on_boards
from sudokuq.formats.cells.tokens import BORDER, ROW_LABEL, Tokens, is_axis, split_row, unquoted
from sudokuq.formats.frame import BARE, Frame
from sudokuq.formats.source.text import ERROR_CELL, is_comment, lines_of, whole_lines
from sudokuq.formats.vocabulary import titles_an_answer
from sudokuq.rules.ruleset import DEFAULT_SIZE

#: Deletes what stands between the cells of a row of the kind R.
WITHOUT_WALLS = str.maketrans("", "", " \t|,;!│┃║")
# Lines that differ only in their digits are of one kind, so each shape is looked at once.
_SHAPE = bytes.maketrans(b"23456789", b"11111111")
_MAY_BE_AXIS = re.compile(r"\W*(?:\w*0\W*)?[A-Za-z]*[1Aa]\W*[A-Za-z]*[2Bb]\W*[A-Za-z]*[3Cc]")
Blanks = Literal["row", "spacer", "gap"]
#: What may stand between two rows of one grid, from least to most: borders, then empty lines.
INNER_GAPS = ("", "-?", "-*+", "-*+_?-*+", "[-_]*+")
ROWS = "rRedoa"
Lines = list[str]
# The last lines of a block wait for the next, which may change what they are.
_LOOK_AHEAD = 400
_WITHOUT_NUMBERS = str.maketrans("0123456789,;", " " * 12)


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
        if may_bear_on_boards(unquoted(text)):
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

    def _is_row(self, text: str, fields: int, filled: int) -> bool:
        inside = [cell for row in self.rows(text) for cell in row]
        placed = fields == self.span or fields == len(inside) == self.width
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


class Grid(NamedTuple):
    #: The positions of its lines.
    rows: list[int]
    #: What the run that it ends has too few or too many of, with nothing to show where.
    unplaced: str | None = None


class Grouping(NamedTuple):
    width: int
    #: What a line of empty fields or of dashes is: a `spacer` is a gap only after a full grid.
    blanks: Blanks = "row"
    #: Whether a doubtful line at the top of a grid is its heading.
    headings: bool = False
    inner_gap: str = ""
    #: Whether the gaps between grids are just like those between bands, so that rows are counted.
    counts_bands: bool = False

    def settle(self, kinds: str) -> str:
        """Decide the doubtful lines: `l` is left in no case, and `o` only where it is a row."""
        width, row = self.width, "[rReda]"
        for run in ("o{3,}", rf"[lo](?:[-_e]*+[lo]){{{min(3, width - 2)},}}"):
            kinds = re.sub(run, lambda found: re.sub("[lo]", "O", found[0]), kinds)
        kinds = kinds.translate(str.maketrans("loO", "tto"))
        if self.blanks == "gap":
            kinds = kinds.replace("e", "-")
        elif self.blanks == "spacer":
            kinds = re.sub(rf"({row}{{{width}}}|{row}{{{width - 1}}}(?=e[^e]))e", r"\1-", kinds)
        if self.headings:
            top = rf"(?:(?<!{row})|(?<={row}{{{width}}})(?=.-*{row}))(?:[ae]|(?<!t)d)"
            rest = rf"(?:[-_]*+{row}){{{width - 1}}}(?:-*+{row})?"
            kinds = re.sub(top + rest, lambda m: "-t"[m[0][0] == "d"] + m[0][1:], kinds)
        return kinds

    def runs(self, kinds: str) -> Iterator[list[int]]:
        """The rows that only inner gaps part."""
        for run in re.finditer(f"b|[{ROWS}]++(?:{self.inner_gap}[{ROWS}]++)*+", kinds):
            lines = range(*run.span())
            gaps = "-" in run[0] or "_" in run[0]
            yield [at for at in lines if kinds[at] not in "-_"] if gaps else list(lines)

    def grids(self, kinds: str, height_of: Callable[[list[int]], int]) -> Iterator[Grid]:
        """`height_of` tells how many rows the grid of these rows should have."""
        held: list[int] = []
        bands: list[int] = []
        counted = False  # Whether a grid since the last title was ended by counting its bands.

        def closed(final: bool) -> Grid:
            whole_bands = final and counted and len(set(bands)) == 1 and self.width % bands[0] == 0
            return Grid(held, "a band of rows" if whole_bands and len(held) < self.width else None)

        for piece in self._pieces(kinds, height_of):
            titled = bool(held) and "t" in kinds[held[-1] : piece.rows[0]]
            alone = bool(held) and "b" in (kinds[held[0]], kinds[piece.rows[0]])
            if held and (alone or not self._joins(held, piece.rows, height_of(held), titled)):
                yield closed(titled)
                counted = self.counts_bands and len(bands) > 1 and not titled
                held, bands = [], []
            if piece.unplaced:
                yield piece
            else:
                held += piece.rows
                bands.append(len(piece.rows))
        if held:
            yield closed(True)

    def _joins(self, held: list[int], piece: list[int], height: int, titled: bool) -> bool:
        if max(len(held), len(piece)) >= height:
            return False
        total = len(held) + len(piece)
        if titled:  # Text in the place of one row.
            return total == height - 1 or (self.counts_bands and total < height)
        return total <= height or (self.counts_bands and total - height < height - len(held))

    def _pieces(self, kinds: str, height_of: Callable[[list[int]], int]) -> Iterator[Grid]:
        """A run of several grids with nothing between them is counted off."""
        for run in self.runs(kinds):
            height = height_of(run)
            if len(run) * 2 < height * 3:
                yield Grid(run)
                continue
            for at in range(0, len(run), height):
                rows = run[at : at + height]
                yield Grid(rows, "a row" if len(rows) < height else None)


class Grids(NamedTuple):
    style: RowStyle
    grouping: Grouping
    #: A sheet has no trace of the empty rows and columns at its end.
    sheet: bool = False

    def __str__(self) -> str:
        across = len(self.style.starts)
        return "grids, a row a line" + f", {across} side by side" * (across > 1)

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        lines: list[str] = []
        found, first = "", 1
        for block in chain(whole_lines(blocks), [b""]):
            lines += (more := lines_of(block))
            found += self.style.kinds(block, more, self.grouping.headings)
            kinds = self.grouping.settle(found)
            due = max(0, len(lines) - _LOOK_AHEAD) if block else len(lines)
            if end := self._plain_up_to(kinds, due):
                frame = self._plain_frame(kinds[:end], lines, first)
            else:
                grids, end = self._grids_up_to(kinds, lines, due)
                # A sheet's last grid may lack its last rows, but not if its first went for a title.
                top = grids[-1].rows[0] if grids else 0
                is_open = not block and found[top - 1 : top] not in ("d", "l", "o")
                frame = self._frame(grids, kinds[:end], lines, first, is_open)
            yield _titled(frame, kinds[:end], lines, first)
            lines, found, first = lines[end:], found[end:], first + end

    def _grids_up_to(self, kinds: str, lines: Lines, due: int) -> tuple[list[Grid], int]:
        """The grids that end before the line `due`, and where the next frame starts."""
        grids: list[Grid] = []
        for grid in self.grouping.grids(kinds, partial(self._height, kinds, lines)):
            if grid.rows[-1] >= due:
                return grids, grids[-1].rows[-1] + 1 if grids else min(due, grid.rows[0])
            grids.append(grid)
        return grids, due

    def _plain_up_to(self, kinds: str, due: int) -> int:
        """Where the last grid before `due` ends, if all are whole and plain until well past it."""
        whole = re.compile(rf"(?:[-_tc]*+R{{{self.style.width}}})*+")
        end, ahead = (next(whole.finditer(some)).end() for some in (kinds[:due], kinds))
        return end if ahead > due + _LOOK_AHEAD // 2 else 0

    def _plain_frame(self, kinds: str, lines: Lines, first: int) -> Frame:
        """As `_frame` would make it, with no step for each grid."""
        width, are_rows = self.style.width, np.frombuffer(kinds.encode(), np.uint8) == ord("R")
        cells = "".join(compress(lines, are_rows.tobytes())).translate(WITHOUT_WALLS)
        boards = [cells[at : at + width**2] for at in range(0, len(cells), width**2)]
        starts = (np.flatnonzero(are_rows)[::width] + first).tolist()
        return Frame(starts, {BARE: boards}, heights=[width] * len(boards))

    def _height(self, kinds: str, lines: list[str], rows: list[int]) -> int:
        """Rows that agree on another width are a grid of that size."""
        if len(rows) < 2 or kinds[rows[0]] not in "do" or kinds[rows[1]] not in "do":
            return self.style.width
        widths = {len(self.style.cells(lines[at])) for at in rows}
        return max(widths) if len(widths) == 1 and max(widths) >= 4 else self.style.width

    def _frame(self, grids: list[Grid], kinds: str, lines: Lines, first: int, ends: bool) -> Frame:
        starts, heights, boards = list[int](), list[float](), list[object]()
        layout, refusal = 0, None
        for rows, unplaced in grids:
            own = kinds[rows[0] : rows[-1] + 1]
            if len(rows) < self.style.width and not own.strip("e-_tc"):  # Spacers are no grid.
                layout += len(rows)
                continue
            if unplaced and not refusal:
                refusal = BadInputError(
                    f"line {first + rows[-1]}: the grids up to here have {unplaced} too few or too "
                    "many, and nothing shows which grid it is; put a title or an extra empty line "
                    "between the grids"
                )
            texts = [lines[at] for at in rows]
            found: list[object] = [*texts]
            if own.count("R") == len(rows) == self.style.width:
                found = ["".join(texts).translate(WITHOUT_WALLS)]
            elif own != "b":
                found = self._boards(texts, ends and rows[-1] == len(lines) - 1)
            boards += found
            starts += [first + rows[0]] * len(found)
            heights += [len(rows) / len(found)] * len(found)
        return Frame(starts, {BARE: boards}, heights=heights, layout=layout, refusal=refusal)

    def _boards(self, texts: list[str], may_lack_rows: bool) -> list[object]:
        boards: list[object] = []
        width = self.style.width
        for parts in zip(*map(self.style.rows, texts), strict=True):
            rows = [list(row) for row in parts]
            # A grid with no other empty cell has lost a row or a column, more likely.
            if self.sheet and any("" in row for row in rows) and len(set(map(len, rows))) == 1:
                rows += [[]] * (width - len(rows)) * (may_lack_rows and len(rows) >= width - 2)
                rows = [row + [""] * (width - len(row)) for row in rows]
            boards.append(rows)
        return boards


def _titled(frame: Frame, kinds: str, lines: Lines, first: int) -> Frame:
    """With the lines between its grids, and the grids that a title names answers."""
    titles = {first + at.start(): lines[at.start()] for at in re.finditer("[tc]", kinds)}
    words = set("\n".join(titles.values()).translate(_WITHOUT_NUMBERS).split())
    starts, answers = list(frame.lines), list[int]()
    for line, text in titles.items() if any(map(titles_an_answer, words)) else ():
        if (at := bisect(starts, line)) < len(starts):
            across = range(at, bisect(starts, starts[at]))
            parts = filter(None, re.split(r"\s{2,}|[\t,;]", text.strip()))
            answers += compress(across, cycle(map(titles_an_answer, parts)))
    layout = frame.layout + kinds.count("-") + kinds.count("_")
    return replace(frame, skipped=[*titles], layout=layout, answers=answers)
