"""From the kinds of lines to grids, so that one with a row too few or too many shifts no other."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

Blanks = Literal["row", "spacer", "gap"]
#: What may stand between two rows of one grid, from least to most: borders, then empty lines.
INNER_GAPS = ("", "-?", "-*+", "-*+_?-*+", "[-_]*+")
ROWS = "rRedoa"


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
