"""Text with a row a line: `rows` says what each line is, and `grouping` finds the grids."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from sudokuq.errors import BadInputError
from sudokuq.formats.containers.grids.grouping import Grid, Grouping
from sudokuq.formats.containers.grids.rows import WITHOUT_WALLS, RowStyle
from sudokuq.formats.frame import BARE, Frame
from sudokuq.formats.names import titles_an_answer
from sudokuq.formats.source.text import lines_of, whole_lines

# The last lines of a block wait for the next, which may change what they are.
_LOOK_AHEAD = 400
_WITHOUT_NUMBERS = str.maketrans("0123456789,;", " " * 12)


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
            kinds, grids = self.grouping.settle(found), list[Grid]()
            end = max(0, len(lines) - _LOOK_AHEAD) if block else len(lines)
            for grid in self.grouping.grids(kinds, partial(self._height, kinds, lines)):
                if grid.rows[-1] >= end:
                    end = grids[-1].rows[-1] + 1 if grids else min(end, grid.rows[0])
                    break
                grids.append(grid)
            yield self._frame(grids, kinds[:end], found, lines, first, not block)
            lines, found, first = lines[end:], found[end:], first + end

    def _height(self, kinds: str, lines: list[str], rows: list[int]) -> int:
        """Rows that agree on another width are a grid of that size."""
        if len(rows) < 2 or kinds[rows[0]] not in "do" or kinds[rows[1]] not in "do":
            return self.style.width
        widths = {len(self.style.cells(lines[at])) for at in rows}
        return max(widths) if len(widths) == 1 and max(widths) >= 4 else self.style.width

    def _frame(
        self,
        grids: list[Grid],
        kinds: str,
        unsettled: str,
        lines: list[str],
        first: int,
        last: bool,
    ) -> Frame:
        starts: list[int] = []
        heights: list[float] = []
        boards: list[object] = []
        layout, refusal = kinds.count("-") + kinds.count("_"), None
        skipped = [at for at, kind in enumerate(kinds, first) if kind in "tc"]
        titles = _answer_titles({at - first: lines[at - first] for at in skipped})
        answers = set[int]()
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
                whole_top = unsettled[rows[0] - 1 : rows[0]] not in ("d", "l", "o")
                found = self._boards(texts, last and rows[-1] == len(lines) - 1 and whole_top)
            while titles and titles[-1][0] < rows[0]:
                parts = titles.pop()[1]
                answers.update(
                    len(boards) + at
                    for at in range(len(found))
                    if parts[at * (len(parts) == len(found))]
                )
            boards += found
            starts += [first + rows[0]] * len(found)
            heights += [len(rows) / len(found)] * len(found)
        return Frame(
            starts, {BARE: boards}, None, (), (), heights, skipped, layout, answers, refusal
        )

    def _boards(self, texts: list[str], may_lack_rows: bool) -> list[object]:
        boards: list[object] = []
        width = self.style.width
        for parts in zip(*map(self.style.rows, texts), strict=True):
            rows = [list(row) for row in parts]
            # A grid with no other empty cell has lost a row or a column, more likely.
            if self.sheet and any("" in row for row in rows) and len(set(map(len, rows))) == 1:
                rows += [[]] * (
                    width - len(rows) if may_lack_rows and len(rows) >= width - 2 else 0
                )
                rows = [row + [""] * (width - len(row)) for row in rows]
            boards.append(rows)
        return boards


def _answer_titles(texts: dict[int, str]) -> list[tuple[int, list[bool]]]:
    """The last first: its place, and for each grid across whether it names that an answer."""
    words = "\n".join(texts.values()).translate(_WITHOUT_NUMBERS).split()
    if not any(map(titles_an_answer, set(words))):
        return []
    parts = {
        at: [*filter(None, re.split(r"\s{2,}|[\t,;]", text.strip()))] for at, text in texts.items()
    }
    found = [(at, list(map(titles_an_answer, some))) for at, some in parts.items()]
    return [title for title in reversed(found) if any(title[1])]
