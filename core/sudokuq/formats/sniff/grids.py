"""Text with a row a line: the ways to read it that are worth a score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from sudokuq.formats.cells.alphabets import fits
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, cell_share, rows_are_boards
from sudokuq.formats.cells.tokens import (
    BORDER,
    ROW_LABEL,
    Tokens,
    is_row,
    split_row,
    unquoted,
    without_labels,
)
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.containers.grids.grouping import INNER_GAPS, Blanks, Grouping
from sudokuq.formats.containers.grids.rows import RowStyle
from sudokuq.formats.options import InputOptions
from sudokuq.formats.source.text import is_comment, lines_of
from sudokuq.rules.ruleset import DEFAULT_SIZE, SIZES

_MOST_ACROSS = 4
_LONGEST_LINE = 48


def grid_candidates(
    sample: bytes, options: InputOptions, size: int | None, sheet: bool
) -> list[Grids]:
    lines, found = lines_of(sample), []
    for style in _styles(lines, options.symbols is not None, size, sheet):
        for grouping, heights in _groupings(
            style, style.kinds(sample, lines, with_axes=True), sheet
        ):
            if len(style.starts) > 1 and style.width not in heights:
                continue
            if style.span == style.width in (16, 25) and not options.format:
                rows = [row for row in map(style.cells, lines) if len(row) == style.width]
                squares = len(rows) == style.width or set(heights[:-1] or heights) == {style.width}
                if rows_are_boards(rows, squares, size):
                    continue
            found.append(Grids(style, grouping, sheet))
    return [grids for grids in found if grids.style.width == size] or found


def _groupings(style: RowStyle, kinds: str, sheet: bool) -> Iterator[tuple[Grouping, list[int]]]:
    """Each way to take the doubtful lines, with the heights of the runs of rows that it finds."""
    width = style.width
    blanks: tuple[Blanks, ...] = ("spacer", "row", "gap") if "e" in kinds else ("row",)
    ways = product((False, True)[: 1 + bool({*kinds} & {*"ade"})], blanks)
    for headings, blank in sorted(ways, key=lambda way: way[1] == "gap"):  # It drops empty rows.
        plain = Grouping(width, blank, headings)
        settled = plain.settle(kinds)
        if blank == "spacer" and settled.count("e") == kinds.count("e"):
            continue
        # Headings are on most grids, or on the file. A lone 1 2 3 ... elsewhere is a row.
        top = len(kinds) - len(kinds.lstrip("_-tc")) + 1
        dropped = sum(kinds.count(kind, top) - settled.count(kind, top) for kind in "ad")
        rows = sum(map(settled.count, "rRaed"))
        if rows * 2 <= width or 0 < dropped * 3 * width < rows:
            continue
        tries = [plain._replace(inner_gap=gap) for gap in reversed(INNER_GAPS)]
        heights = {g: [len(run) for run in g.runs(settled.replace("b", "t"))] for g in tries}
        near = {g: sum(abs(height - width) <= 1 + sheet for height in heights[g]) for g in tries}
        chosen = max(tries, key=near.__getitem__)
        if near[chosen] * width * 4 >= rows:
            yield chosen, heights[chosen]
        else:  # No gap sets the grids apart, so their bands or their rows are counted.
            yield plain._replace(counts_bands=True), heights[tries[-1]]
            yield tries[0], heights[tries[0]]


def _styles(
    lines: Sequence[str], any_symbols: bool, size: int | None, sheet: bool
) -> Iterator[RowStyle]:
    texts = [
        t for t in map(unquoted, lines) if t.strip() and not (is_comment(t) or BORDER.fullmatch(t))
    ]
    labels = [label for label in map(ROW_LABEL.match, texts) if label]
    for plain, _ in _spans([label.string[label.end() :] for label in labels], any_symbols, size):
        for spare in (0, 1):  # Each line may end in its separator.
            lines, width = [label.string[: -spare or None] for label in labels], plain.span - spare
            if any(without_labels(lines[at : at + width]) for at in range(len(lines) - width + 1)):
                yield plain._replace(width=width, labelled=True)
    for plain, rows in _spans(texts, any_symbols, size):
        placed = [
            plain._replace(width=w, starts=s, letters=plain.letters and (w > 9 or plain.span <= 9))
            for w, s in _places(rows, sheet)
        ]
        yield from sorted(placed, key=_plainness)


def _spans(
    texts: Sequence[str], any_symbols: bool, size: int | None
) -> Iterator[tuple[RowStyle, list[Tokens]]]:
    """The commonest length of a row, and the stated one, each with its rows."""
    rows = [row for row in map(split_row, texts) if 4 <= len(row) <= _LONGEST_LINE]
    rows = [r for r in rows if any_symbols or cell_share(r) == 1 or fits(r, len(r))]
    spans = Counter(len(row) for row in rows if len(row) != 36)  # Those are 6×6 boards.
    usual = max(spans, key=lambda span: (spans[span], span == DEFAULT_SIZE), default=None)
    for span in dict.fromkeys(span for span in (size, usual) if span and span in spans):
        own = [row for row in rows if len(row) == span]
        letters = span > 9 or sum(cell_share(row) < 1 for row in own) * 3 > len(own)
        yield RowStyle(span, span, letters=letters, any_symbols=any_symbols), own


def _places(rows: Sequence[Tokens], sheet: bool) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each width, with where its grids start, that leaves only empty fields outside them."""
    span = len(rows[0])
    used = {at for row in rows if not any(map(is_row, row)) for at in range(span) if row[at]} or {0}
    beside = [] if span in SIZE_BY_CELLS else [*product(range(2, _MOST_ACROSS + 1), range(3))]
    for left in {0, *range(max(0, min(used) - 2), min(used) + 1)}:
        for width, (across, gap) in product(SIZES, [(1, 0), *beside]):
            starts = tuple(range(left, left + across * (width + gap), width + gap))
            end = starts[-1] + width
            snug = max(used) < end <= span + 2 * sheet and (end <= max(used) + 3 or end >= span - 1)
            if snug and all((at - left) % (width + gap) < width for at in used):
                yield width, starts


def _plainness(style: RowStyle) -> tuple[bool, bool, int, int]:
    """An empty first column makes a 9×9 look like a 10×10, and two side by side like an 18×18.

    Two 4×4s may be taken for half an 8×8, which is never valid unless they are.
    """
    padded = style.starts[-1] + style.width > style.span
    likely = style.width == DEFAULT_SIZE or (len(style.starts) > 1 and style.width > 4)
    return padded, not likely, -style.width, style.starts[0]
