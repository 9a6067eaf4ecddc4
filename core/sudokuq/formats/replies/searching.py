"""The last thing in a text that is shaped like a board, found by reading backwards.

Whatever looks like the start of a board ends the search. It may be a final answer that was damaged
or cut short, and what stands before it is then only a draft.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product
from math import isqrt
from typing import NamedTuple

from sudokuq.boards import Fault
from sudokuq.formats.cells.alphabets import MARKS, spelled
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, board_size
from sudokuq.formats.cells.tokens import MalformedError, is_axis, split_board
from sudokuq.formats.replies.rows import (
    FENCE,
    FEWEST_CELLS,
    Row,
    board_in_sentence,
    is_border,
    plain_lines,
    row_of,
    rows_in,
    runs_like_boards,
)
from sudokuq.rules.ruleset import MAX_SIZE, SIZES

# How a reply ends whose board was about to start, or had only just started.
_CUT_SHORT = re.compile(
    r"(?:[:=\[({]|</?\w*|(?:answer|solution|grid|board|result) is)[\s\"'\[({]*$"
    r"|[\[(][\d\s,.\"']*$"
    r"|^\W*(?:final|corrected)?\W*(?:answer|solution|grid)\W*$"
    r"|^\|(?![^|]*[a-z]{4})|^\W*(?:r(?:ow?)? ?\d*\b)?[\W\d]{0,30}$(?<![!?)])",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(r"(?:final|correct\w*) (?:answer|solution|grid)[^.]*:$", re.IGNORECASE)
# The lines under it list a board's other units, and are not its rows.
_OTHER_UNITS = re.compile(
    r"\W*(?:(?:check|verify)\w* )?(?:the )?(?:\dby\d )?(?:columns?|box(?:es)?|subgrids?|blocks?)"
    r"(?: check)?\W*",
    re.IGNORECASE,
)
_NAMES_OTHER_UNITS = re.compile(r"\b(?:col|c\d|box|subgrid|block|square|region)", re.IGNORECASE)
_CELL = re.compile(
    r"(?<!if )\br(?:ow )?([1-9]),? ?c(?:ol(?:umn)? )?([1-9]) ?(?:=|is|should be|must be) ?([1-9])\b"
    r"(?! ?(?:[,/]|or) ?\d)",
    re.IGNORECASE,
)
# After a board, these say that the answer is another.
_SUPERSEDES = re.compile(
    r"final (?:answer|solution|grid)[^.:]{0,20}:(?![^.]{0,80}above)|no solution", re.IGNORECASE
)
_MOST_QUOTED_ROWS = 8 * MAX_SIZE
Grid = list[list[str]]


class Shown(NamedTuple):
    #: None if it is damaged.
    board: object
    cells: list[str]
    #: What is said next.
    remark: str


def every_board(text: str) -> Iterator[Shown]:
    """All that is shaped like a board, the last first."""
    remark = ""
    for prose, groups in _passages(plain_lines(text)):
        groups = [*chain(*map(_by_line, groups))]
        above, runs = rows_in(prose[-200:])[-1:], runs_like_boards(prose)
        while groups:
            board, rows = _take_last_board(groups, above)
            cells = [cell for row in rows for cell in row.cells]
            if len(cells) >= FEWEST_CELLS and _are_meant_as_a_board(rows):
                yield Shown(board, cells, remark)
                remark = ""
        for run in reversed(runs):
            board, after = _on_one_line(run), prose[prose.rfind(run.text) + len(run.text) :][:200]
            yield Shown(None if isinstance(board, Fault) else board, run.cells, f"{after} {remark}")
        remark = remark if prose == FENCE else prose[:200]


def _by_line(rows: list[Row]) -> list[list[Row]]:
    """A group for each line, if these are whole boards."""
    width = len(rows[0].cells)
    whole = width > MAX_SIZE or (width != len(rows) and board_size(rows[0].text))
    return [[row] for row in rows] if whole else [rows]


def _take_last_board(groups: list[list[Row]], above: list[Row]) -> tuple[object, list[Row]]:
    """From as few groups as make one. If none do, the last alone is taken."""
    for count in range(1, min(len(groups), MAX_SIZE + 1) + 1):
        rows = [*chain(*groups[-count:])]
        board = _board_of([rows], above * (count == len(groups)))
        if isinstance(board, str | list):
            del groups[-count:]
            return board, rows
    rows = groups.pop()
    while groups and len(rows) + len(groups[-1]) <= len(rows[0].cells) <= MAX_SIZE:
        rows = groups.pop() + rows
    return None, rows


def last_board(text: str) -> object:
    """Its cells, or a Fault if it is damaged. None if nothing is shaped like a board."""
    lines, quoted, later = plain_lines(text), list[Row](), list[str]()
    for prose, groups in _passages(lines):
        rows = [row for group in groups for row in group]
        if _are_meant_as_a_board(rows):
            board = _board_of(groups, rows_in(prose[-200:])[-1:])
            return _unless_revised(board, quoted, later, lines) or _damaged(groups[-1])
        quoted += [row for row in rows if row.confirms]
        if run := board_in_sentence(prose):
            return _unless_revised(_on_one_line(run), quoted, later, lines)
        if "row" in prose.lower() or not _NAMES_OTHER_UNITS.search(prose):
            quoted += rows_in(prose)
        later.append(prose)
    return None


def _passages(lines: Sequence[str]) -> Iterator[tuple[str, list[list[Row]]]]:
    """Each line of prose, the last first, with the rows under it as empty lines group them."""
    groups: list[list[Row]] = [[]]
    for line, below in zip(reversed(lines), ["", *reversed(lines)], strict=False):
        if not line:
            groups.append([])
        elif is_border(line):
            continue
        elif row := row_of(line):
            groups[-1].append(row._replace(underlined=bool(below) and is_border(below)))
            if row.number == 0:  # Labels start anew with each draft.
                groups.append([])
        else:
            under = [group[::-1] for group in reversed(groups) if group]
            yield line, [] if under and _OTHER_UNITS.fullmatch(line[:60]) else under
            groups = [[]]
    yield "", [group[::-1] for group in reversed(groups) if group]


def _are_meant_as_a_board(rows: list[Row]) -> bool:
    """A few rows that are ticked off are not, and nor is `1 2 3 4 (all there)` for each row."""
    if not any(re.search("[1-9]", row.text) for row in rows):
        return False
    few = 2 * len(rows) <= len(rows[0].cells) <= MAX_SIZE
    return not all(row.confirms and (few or row.counts_up) for row in rows)


def _unless_revised(board: object, quoted: list[Row], later: list[str], lines: list[str]) -> object:
    """A board is not final if the text after it changes a row or a cell, or starts another.

    `later` is the prose after it, the last line first.
    """
    if not isinstance(board, str | list):
        return board
    if _ends_early(lines):
        return Fault("no_board", "the reply is cut short where its final board would be")
    rows, prose = _rows_of(board), " ".join(reversed(later))
    if _SUPERSEDES.search(prose):
        return Fault("no_board", "the reply's final answer is not a board")
    if change := _another_row(rows, quoted) or _another_cell(rows, prose):
        return Fault("bad_shape", f"after its last board, the reply has another {change[:70]}")
    return board


def _another_row(rows: list[Sequence[str]], quoted: list[Row]) -> str | None:
    """A column or a box of the board may be quoted under any name."""
    whole = [row for row in quoted if len(row.cells) == len(rows) and not row.counts_up]
    units = [*rows, *zip(*rows, strict=True), *_boxes(rows)] if whole else []
    for row in whole[:_MOST_QUOTED_ROWS]:
        cells = spelled(row.cells)
        pairs = (zip(cells, unit, strict=False) for unit in units)
        if not any(all(a == b or a in MARKS for a, b in pair) for pair in pairs):
            return f"row: {row.text}"
    return None


def _boxes(rows: list[Sequence[str]]) -> list[list[str]]:
    size = len(rows)
    height = max(side for side in range(1, isqrt(size) + 1) if size % side == 0)
    width = size // height
    corners = product(range(0, size, height), range(0, size, width))
    return [[c for row in rows[y : y + height] for c in row[x : x + width]] for y, x in corners]


def _another_cell(rows: list[Sequence[str]], prose: str) -> str | None:
    for cell in _CELL.finditer(prose):
        row, column = int(cell[1]) - 1, int(cell[2]) - 1
        if max(row, column) < len(rows) and rows[row][column] != cell[3]:
            return f"cell: {cell[0]}"
    return None


def _rows_of(board: str | list[list[str]]) -> list[Sequence[str]]:
    if isinstance(board, list):
        return list(map(spelled, board))
    size = round(len(board) ** 0.5)
    return [spelled(board[at : at + size]) for at in range(0, len(board), size)]


def _ends_early(lines: Sequence[str]) -> bool:
    said = (line for line in reversed(lines) if not is_border(line))
    last, before = next(said, ""), next(said, "")
    if row_of(last) or board_in_sentence(last):
        return False
    if FENCE in (last, before) and lines.count(FENCE) % 2:
        return True
    if last == FENCE:
        return False
    broken_off = _ANNOUNCES.search(before[-80:]) and not last.endswith((".", "!"))
    return bool(broken_off or _CUT_SHORT.search(last[-80:]))


def _board_of(groups: list[list[Row]], row_above: list[Row]) -> object:
    """From the last group, or from all: empty lines may part drafts, or the bands of one grid.

    `row_above` ends the sentence before them. None if no square can be made.
    """
    every, last = [row for group in groups for row in group], groups[-1][-1]
    numbered = [at for at, row in enumerate(every) if row.number == 1]
    for rows in (groups[-1], every, every[max(numbered, default=0) :], [*row_above, *every]):
        numbers = [row.number for row in rows if row.number is not None]
        if len(rows) <= MAX_SIZE + 1 and all(b - a == 1 for a, b in pairwise(numbers)):
            cells = _without_full_stops([row.cells for row in rows])
            for grid in _readings(cells, rows[0].underlined):
                if len(grid) in SIZES and all(len(row) == len(grid) for row in grid):
                    return _packed(grid)
    if len(last.cells) > MAX_SIZE or any(map(board_size, (last.text.removesuffix("."), last.text))):
        return _on_one_line(last)
    return None


def _on_one_line(run: Row) -> object:
    text = run.text
    # 80 digits and a full stop are a damaged answer, not a board with one empty cell.
    if text.endswith(".") and (text.count(".") == 1 or len(run.cells) not in SIZE_BY_CELLS):
        text = text[:-1]
    try:
        cells = list(split_board(text))
    except MalformedError as error:
        return error.fault
    if not (size := SIZE_BY_CELLS.get(len(cells))):
        return Fault("wrong_size", f"the reply's last board has {len(cells)} cells")
    return _packed([cells[at : at + size] for at in range(0, len(cells), size)])


def _damaged(rows: Sequence[Row]) -> Fault:
    widths = sorted({len(row.cells) for row in rows})
    cells = f"{widths[0]}" + f" to {widths[-1]}" * (len(widths) > 1)
    flaw = f"has {len(rows)} row{'s' * (len(rows) > 1)} of {cells} cells"
    if widths == [len(rows)]:
        flaw = "has its rows out of order"
    return Fault("bad_shape", f"the reply's last board {flaw}")


def _readings(grid: Grid, underlined: bool) -> Iterator[Grid]:
    """With both axes, a grid is square as it stands, so that reading comes first."""
    headless = grid[1:] if is_axis(grid[0]) or is_axis(grid[0][1:]) else []
    yield from (_unlabelled(headless), grid, headless if underlined else [], _unlabelled(grid))


def _unlabelled(grid: Grid) -> Grid:
    labels = [row[0] for row in grid]
    bullets = set(labels) in ({"-"}, {"*"}, {"•"})
    return [row[1:] for row in grid] if bullets or is_axis(labels) else []


def _without_full_stops(grid: Grid) -> Grid:
    """A dot is punctuation if there is none inside a row, or if its row is the longer for it."""
    dotted = any("." in row[:-1] for row in grid)
    width = min(map(len, grid))
    return [r[:-1] if r[-1] == "." and (not dotted or len(r) > width) else r for r in grid]


def _packed(grid: Grid) -> str | Grid:
    """As text where that is possible, which is far quicker to read."""
    text = "".join(cell or "." for row in grid for cell in row)
    return text if len(text) == len(grid) ** 2 and text.isascii() else grid
