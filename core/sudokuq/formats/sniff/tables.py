"""Text with a record a line: finding the titles and the header above the first one."""

import re
from collections.abc import Iterator, Sequence

from sudokuq.formats.cells.alphabets import fits
from sudokuq.formats.cells.likeness import (
    SIZE_BY_CELLS,
    cell_share,
    has_board,
    holds_board,
    holds_row,
    tokens_of,
)
from sudokuq.formats.cells.references import may_bear_on_boards
from sudokuq.formats.containers.delimited import Delimited, pattern_of
from sudokuq.formats.frame import BARE
from sudokuq.formats.names import names_a_board
from sudokuq.formats.options import InputOptions
from sudokuq.formats.own_rules.fields import may_be_a_list
from sudokuq.formats.sniff.fields import usual_width
from sudokuq.formats.sniff.notation import detect_size
from sudokuq.rules.ruleset import MAX_SIZE, MIN_SIZE

_COUNT_OR_DATE = re.compile(r"[1-9]\d{0,8}|\d{1,4}[-./]\d\d?[-./]\d{2,4}")
Row = Sequence[str]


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
    early = (
        has_board(b) and not has_board(a)
        for n, a, b in zip(names, record, record[1:], strict=False)
        if names_a_board(n)
    )
    return ("", *names) if len(names) == len(record) - 1 and any(early) else names


def _rows(sample: bytes, separator: str) -> Iterator[tuple[int, Row]]:
    """The lines that are not comments or borders. `#a1,53..7` may be a record."""
    for frame in Delimited(separator, named_rows=True).frames([sample]):
        for number, record in zip(frame.lines, frame.records(), strict=True):
            row = [str(value or "") for key, value in record.items() if key != BARE]
            if BARE not in record or (
                any(map(has_board, row)) and not re.match(r"#$|# |//", row[0])
            ):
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
    return bool(names) and any(
        names == [str(n) for n in range(at, at + len(names))] for at in starts
    )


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
        same_series = any(
            re.search(r"\d", name) and pattern_of(name) == pattern_of(value)
            for name, value in zip(row, record, strict=False)
        )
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
    return any(
        cell_share(value) >= (0.6 if len(value) > 25 else 1)
        for value in filled
        if len(value) > 3 and not (_COUNT_OR_DATE.fullmatch(value) or _counts_up(tokens_of(value)))
    )
