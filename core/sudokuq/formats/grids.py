"""Text with a row a line: trying the ways to read its first lines, and keeping the best."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product
from typing import NamedTuple

from sudokuq.errors import BadInputError
from sudokuq.formats.alphabets import fits
from sudokuq.formats.cells import BORDER, Tokens, split_row
from sudokuq.formats.decoding import is_comment, numbered_lines
from sudokuq.formats.delimited import Line
from sudokuq.formats.grouping import Cut, Grid, find_cut, group, piece_lengths
from sudokuq.formats.notation import cell_share
from sudokuq.formats.records import Reading, Record, Skipped, reading_of
from sudokuq.formats.rows import ROW_LABEL, RowStyle, find_rows, settle
from sudokuq.rules.ruleset import DEFAULT_SIZE, SIZES


class GridLayout(NamedTuple):
    style: RowStyle
    cut: Cut
    #: The number of rows in each piece of the first lines.
    pieces: list[int]
    rows: list[Tokens]


def detect_grids(lines: Sequence[Line], whole_file: bool, any_symbols: bool) -> GridLayout | None:
    best: tuple[tuple[int, int], GridLayout] | None = None
    for base in _styles(lines, any_symbols):
        found = list(find_rows(lines, base, Skipped()))
        kinds = {row.kind for row in found}
        blanks = ("row", "spacer", "gap") if "blank" in kinds else ("row",)
        for headings, blank in product((False, True) if kinds - {"row"} else (False,), blanks):
            style = replace(base, blanks=blank, headings=headings)  # type: ignore[arg-type]
            rows = list(settle(found, style, Skipped()))
            if len(rows) * 2 <= style.width:
                continue
            cut = find_cut(rows, style.width)
            pieces = piece_lengths(rows, cut.gap)
            flaws = _flaws(group(rows, style.width, cut), style.width, whole_file)
            score = (pieces.count(style.width), -flaws)
            if best is None or score > best[0]:
                best = score, GridLayout(style, cut, pieces, [row.cells for row in rows])
    return best[1] if best else None


def read_grids(layout: GridLayout, blocks: Iterable[bytes]) -> Reading:
    style, skipped = layout.style, Skipped()
    rows = settle(
        find_rows(map(Line._make, numbered_lines(blocks)), style, skipped), style, skipped
    )
    records = (
        Record(grid[0].line, grid[0].cells if grid[0].kind == "board" else _cells(grid))
        for grid in group(rows, style.width, layout.cut)
    )
    reading = reading_of("grids, a row a line", records)
    reading.skipped = skipped
    return reading


def _cells(grid: Grid) -> list[Tokens]:
    return [row.cells if len(row.cells) > 2 else list(row.cells) for row in grid]


def _flaws(grids: Iterator[Grid], width: int, whole_file: bool) -> int:
    sound: list[bool] = []
    try:
        sound.extend(len(g) == width and all(r.kind != "damaged" for r in g) for g in grids)
    except BadInputError:
        return sound.count(False) + 1000 * whole_file
    return (sound if whole_file else sound[:-1]).count(False)


def _styles(lines: Sequence[Line], any_symbols: bool) -> Iterator[RowStyle]:
    """The shapes of row worth trying, the likeliest first."""
    texts = [t for _, t in lines if t.strip() and not is_comment(t) and not BORDER.fullmatch(t)]
    labels = [label for label in map(ROW_LABEL.match, texts) if label]
    if labels and (style := _plain_style([m.string[m.end() :] for m in labels], any_symbols)):
        steps = (_label_value(label[1]) - at for at, label in enumerate(labels))
        if any(len(list(run)) == style.width for _, run in groupby(steps)):
            yield replace(style, labelled=True)
    if style := _plain_style(texts, any_symbols):
        yield style
        rows = [
            row for row in map(split_row, texts) if len(row) == style.width and cell_share(row) == 1
        ]
        used = [at for at in range(style.width) if any(row[at] for row in rows)] or [0]
        for right, left in product(
            range(style.width - used[-1])[::-1][:3], range(used[0] + 1)[::-1][:3]
        ):
            if (left or right) and style.width - left - right in SIZES:
                yield replace(style, width=style.width - left - right, margins=(left, right))


def _plain_style(texts: Sequence[str], any_symbols: bool) -> RowStyle | None:
    rows = [row for row in map(split_row, texts) if 4 <= len(row) <= 28]
    rows = [
        row for row in rows if any_symbols or cell_share(row) == 1 or fits(row, min(len(row), 25))
    ]
    widths = Counter(map(len, rows))
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width], width == DEFAULT_SIZE))
    lettered = sum(cell_share(row) < 1 for row in rows if len(row) == width)
    return RowStyle(
        width, letters=width > 9 or lettered * 3 > widths[width], any_symbols=any_symbols
    )


def _label_value(label: str) -> int:
    return int(label) if label.isdecimal() else ord(label)
