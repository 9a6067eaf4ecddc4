"""Plain text: deciding between a board a line and a row a line."""

from collections.abc import Iterable, Sequence
from math import isqrt

from sudokuq.errors import BadInputError
from sudokuq.formats.alphabets import EMPTY_MARKS, fits, spelled
from sudokuq.formats.cells import Tokens
from sudokuq.formats.delimited import Line
from sudokuq.formats.grids import detect_grids, read_grids
from sudokuq.formats.lines import read_lines
from sudokuq.formats.options import InputOptions
from sudokuq.formats.records import NoBoardsError, Reading
from sudokuq.formats.table import best_separator, detect_table


def read_text(
    lines: list[Line],
    whole_file: bool,
    blocks: Iterable[bytes],
    options: InputOptions,
    size: int | None,
) -> Reading:
    """`lines` are the first of `blocks`. `size` is the job's, if it is known already."""
    trial = best_separator(lines)
    long_boards = trial.cells > 25 * min(len(lines), 40)
    if options.format == "grids" or not (options.format or options.names_fields or long_boards):
        grids = detect_grids(lines, whole_file, options.symbols is not None)
        if grids and (
            options.format
            or _prefer_grids(grids.rows, grids.pieces, grids.style.width, trial.cells, size)
        ):
            return read_grids(grids, blocks)
        if options.format:
            raise NoBoardsError
    return read_lines(detect_table(lines, trial.separator, options), lines, blocks)


def _prefer_grids(
    rows: list[Tokens], pieces: list[int], width: int, cells_in_lines: int, size: int | None
) -> bool:
    if width in (16, 25):
        squares = len(rows) == width or set(pieces[:-1] or pieces) == {width}
        return not rows_are_boards([row for row in rows if len(row) == width], squares, size)
    return sum(len(row) == width for row in rows[:40]) * width > cells_in_lines


def rows_are_boards(rows: Sequence[Tokens], squares: bool, size: int | None) -> bool:
    """Lines of 16 cells are 4×4 boards, or the rows of a 16×16 one. Likewise for 25.

    `squares` says whether they come in groups of as many lines as each has cells.
    """
    width = len(rows[0]) if rows else 16
    small = isqrt(width)
    if size in (small, width):
        return size == small
    filled = [row for row in rows if spelled(row).keys() - EMPTY_MARKS]
    if sum(not fits(row, small) for row in filled) * 3 > len(filled):
        return False
    if squares and small == 4:
        raise BadInputError(
            "16 lines of 16 cells could be sixteen 4×4 boards or one 16×16; "
            "say which with --size 4 or --size 16"
        )
    return not squares
