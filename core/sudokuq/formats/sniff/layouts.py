"""The ways to split plain text, into grids or a table, and the one score that ranks them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from sudokuq.errors import BadInputError
from sudokuq.formats.cells import tokens
from sudokuq.formats.cells.alphabets import fits
from sudokuq.formats.cells.likeness import (
    SIZE_BY_CELLS,
    board_size,
    cell_share,
    has_board,
    holds_board,
    holds_row,
    may_bear_on_boards,
    resembles_board,
    rows_are_boards,
    tokens_of,
)
from sudokuq.formats.containers.delimited import Delimited, pattern_of
from sudokuq.formats.containers.grids import INNER_GAPS, Blanks, Grids, Grouping, RowStyle
from sudokuq.formats.frame import BARE, Aside, Container, Key, Record
from sudokuq.formats.options import InputOptions
from sudokuq.formats.own_rules.fields import may_be_a_list
from sudokuq.formats.sniff.fields import cell_spans, usual_width
from sudokuq.formats.sniff.notation import detect_size
from sudokuq.formats.source.text import is_comment, lines_of
from sudokuq.formats.vocabulary import names_a_board
from sudokuq.rules.ruleset import DEFAULT_SIZE, MAX_SIZE, MIN_SIZE, SIZES

_MOST_ACROSS = 4
_LONGEST_LINE = 48
_COUNT_OR_DATE = re.compile(r"[1-9]\d{0,8}|\d{1,4}[-./]\d\d?[-./]\d{2,4}")
Row = Sequence[str]


def best(
    candidates: Sequence[Container], sample: bytes, size: int | None, any_symbols: bool
) -> Container:
    """Of two that explain as much, the earlier. They are listed from the plainest on."""
    if len(candidates) == 1:
        return candidates[0]
    return min(candidates, key=lambda found: _unexplained(found, sample, size, any_symbols))


def _unexplained(container: Container, sample: bytes, size: int | None, any_symbols: bool) -> float:
    """A line counts 1 if it is skipped or holds no board, and less in a damaged board."""

    def is_board(value: object) -> bool:
        found = SIZE_BY_CELLS.get(len(tokens_of(value))) if any_symbols else board_size(value)
        return bool(found) and size in (None, found)

    total = 0.0
    for frame in container.frames([sample]):
        records = list(frame.records())
        total += len(frame.skipped) + bool(frame.refusal)
        spans = _cell_runs(records, frame.names)
        for record, height in zip(records, frame.heights or [1] * len(frame), strict=True):
            values = [*record.values(), *([record.get(at) for at in span] for span in spans)]
            if isinstance(aside := record.get(BARE), Aside):
                total += not aside.quiet
            elif not any(map(is_board, values)):
                damaged = values if BARE in record else filter(resembles_board, values)
                shares = (round(cell_share(tokens_of(value)), 1) for value in damaged)
                total += min((min(height, 2) * (0.8 - s / 10) for s in shares), default=height)
    return total


def _cell_runs(records: Sequence[Record], names: Sequence[str]) -> list[Sequence[Key]]:
    try:
        return [*cell_spans([r for r in records if BARE not in r], names)]
    except BadInputError:  # Cells, though it is not clear which. The plan will say so.
        return [range(area) for area in SIZE_BY_CELLS if area <= usual_width(records)]


def grid_candidates(
    sample: bytes, options: InputOptions, size: int | None, sheet: bool
) -> list[Grids]:
    lines, found = lines_of(sample), []
    for style in _styles(lines, options.symbols is not None, size, sheet):
        kinds = style.kinds(sample, lines, with_axes=True)
        for grouping, heights in _groupings(style, kinds, sheet):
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


def _styles(lines: Row, any_symbols: bool, size: int | None, sheet: bool) -> Iterator[RowStyle]:
    filled = (text for text in map(tokens.unquoted, lines) if text.strip())
    texts = [text for text in filled if not (is_comment(text) or tokens.BORDER.fullmatch(text))]
    labels = [label for label in map(tokens.ROW_LABEL.match, texts) if label]
    for plain, _ in _spans([label.string[label.end() :] for label in labels], any_symbols, size):
        for spare in (0, 1):  # Each line may end in its separator.
            lines, width = [label.string[: -spare or None] for label in labels], plain.span - spare
            squares = (lines[at : at + width] for at in range(len(lines) - width + 1))
            if any(map(tokens.without_labels, squares)):
                yield plain._replace(width=width, labelled=True)
    for plain, rows in _spans(texts, any_symbols, size):
        placed = [
            plain._replace(width=w, starts=s, letters=plain.letters and (w > 9 or plain.span <= 9))
            for w, s in _places(rows, sheet)
        ]
        yield from sorted(placed, key=_plainness)


def _spans(texts: Row, any_symbols: bool, size: int | None) -> Iterator[tuple[RowStyle, list[Row]]]:
    """The commonest length of a row, and the stated one, each with its rows."""
    rows = [row for row in map(tokens.split_row, texts) if 4 <= len(row) <= _LONGEST_LINE]
    rows = [r for r in rows if any_symbols or cell_share(r) == 1 or fits(r, len(r))]
    spans = Counter(len(row) for row in rows if len(row) != 36)  # Those are 6×6 boards.
    usual = max(spans, key=lambda span: (spans[span], span == DEFAULT_SIZE), default=None)
    for span in dict.fromkeys(span for span in (size, usual) if span and span in spans):
        own = [row for row in rows if len(row) == span]
        letters = span > 9 or sum(cell_share(row) < 1 for row in own) * 3 > len(own)
        yield RowStyle(span, span, letters=letters, any_symbols=any_symbols), own


def _places(rows: Sequence[Row], sheet: bool) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each width, with where its grids start, that leaves only empty fields outside them."""
    span = len(rows[0])
    flat = (row for row in rows if not any(map(tokens.is_row, row)))
    used = {at for row in flat for at in range(span) if row[at]} or {0}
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


def table_of(sample: bytes, separator: str, options: InputOptions) -> Delimited | None:
    """None if no line holds a board when it is split in this way."""
    rows = dict(_rows(sample, separator))
    first = next((number for number, row in rows.items() if _holds_board(row, options)), None)
    if first is None:
        return None
    records = [row for number, row in rows.items() if number >= first]
    above = {number: separator.join(row) for number, row in rows.items() if number < first}
    boards = _with_boards({n: t for n, t in above.items() if not _is_ruler(rows[n])}, rows[first])
    first = min([first, *boards])
    titles = {number: row for number, row in rows.items() if number < first}
    width = usual_width(records)
    header = _find_header(titles, records[0], width)
    damaged = (number for number, row in titles.items() if _may_be_record(row, records[0], width))
    start = header + 1 if header else next(damaged, first)
    worded = {pattern_of(t) for n, t in above.items() if n < start and re.search("[A-Za-z]", t)}
    keyed = not header and ":" in records[0][0] + separator  # As in `#withdrawn: 53..7`.
    named = not (keyed or has_board(records[0][0]) or _are_cells(records[0][:16]))
    named_rows = width > 1 and (named or all(row[0].startswith("#") for row in records))
    names = _names(rows[header], records[0]) if header else ()
    return Delimited(separator, width, start, names, named_rows, frozenset(worded))


def _names(header: Row, record: Row) -> tuple[str, ...]:
    """R's write.table has no name for the first column, so the others seem to be one too early."""
    names = tuple(map(str.strip, header))
    named = (pair for n, pair in zip(names, pairwise(record), strict=False) if names_a_board(n))
    early = (has_board(following) and not has_board(value) for value, following in named)
    return ("", *names) if len(names) == len(record) - 1 and any(early) else names


def _rows(sample: bytes, separator: str) -> Iterator[tuple[int, Row]]:
    """The lines that are not comments or borders. `#a1,53..7` may be a record."""
    for frame in Delimited(separator, named_rows=True).frames([sample]):
        for number, record in zip(frame.lines, frame.records(), strict=True):
            row = [str(value or "") for key, value in record.items() if key != BARE]
            named = BARE in record and any(map(has_board, row)) and not re.match("#$|# |//", row[0])
            if named or BARE not in record:
                yield number, row


def _with_boards(texts: dict[int, str], record: Row) -> list[int]:
    """The lines that hold a board among words, or a grid's rows, and so are no titles."""
    size = detect_size(record, [record[-area:] for area in reversed(SIZE_BY_CELLS)])
    found = [n for n, t in texts.items() if any(holds_board(p, size) for p in (t, *t.split()))]
    rows = [n for n, t in texts.items() if any(holds_row(t, s) for s in range(MIN_SIZE, 17))]
    return found + (rows if len(rows) >= 3 else [])


def _holds_board(row: Row, options: InputOptions) -> bool:
    if _is_ruler(row):
        return False
    if options.symbols and any(len(tokens_of(value)) in SIZE_BY_CELLS for value in row):
        return True
    return _are_cells(row) or any(map(has_board, row))


def _are_cells(row: Row) -> bool:
    return len(row) >= 16 and (cell_share(row) > 0.8 or fits(row[3:-3], MAX_SIZE))


def _is_ruler(row: Row) -> bool:
    return _counts_up(tokens_of(row[0]) if len(row) == 1 else row)


def _counts_up(row: Sequence[object]) -> bool:
    """Whether these are column numbers, as pandas writes for a header."""
    names = [name for name in row if name != ""]
    starts = (0, 1) if len(names) > 25 else (0,)
    return bool(names) and any(names == [*map(str, range(at, at + len(names)))] for at in starts)


def _find_header(above: dict[int, Row], record: Row, width: int) -> int | None:
    def could_be(row: Row) -> bool:
        names = [name for name in row if name]
        # The records may leave out their empty last fields, or spill an unquoted list.
        wide = len(row) >= width or any(map(may_be_a_list, row))
        if wide and all(map(str.isidentifier, row)) and any(map(names_a_board, row)):
            return True
        if len(names) < min(2, sum(map(bool, record))) or abs(len(row) - width) > width // 2:
            return width > 1 and len(row) == width and _counts_up(row)
        # `p0,sorry` above `p1,53..7` is a record.
        numbered = (pair for pair in zip(row, record, strict=False) if re.search(r"\d", pair[0]))
        same_series = any(pattern_of(name) == pattern_of(value) for name, value in numbered)
        wordy = all(cell_share(name) < 1 and len(name) < 81 for name in names[1:] or names)
        return _counts_up(row) or (wordy and not same_series)

    candidates = [number for number, row in above.items() if could_be(row)]
    whole = [n for n in candidates if width > 1 or not re.search(r"[,;\t|]", above[n][0])]
    named = [number for number in whole if any(map(names_a_board, above[number]))]
    # Above a lone column, anything but its name is a title.
    return max(named or (candidates if width > 1 else []), default=None)


def _may_be_record(row: Row, record: Row, width: int) -> bool:
    """Whether a line above the first board is a damaged one, such as `53..7`, and no title."""
    filled = [value for value in row if value]
    text, model = "".join(row), "".join(record)
    alike = len(text) * 2 >= len(model) and sum(c in model for c in text) >= 0.9 * len(text)
    alike |= text.count(",") == model.count(",") >= 15  # As many cells, in other symbols.
    if alike or may_bear_on_boards(" ".join(row)) or (len(filled) > 1 and len(row) == width):
        return not _counts_up(tokens_of(text))
    long = (value for value in filled if len(value) > 3 and not _COUNT_OR_DATE.fullmatch(value))
    like_cells = (value for value in long if cell_share(value) >= (0.6 if len(value) > 25 else 1))
    return not all(_counts_up(tokens_of(value)) for value in like_cells)
