"""Values from JSON and its kin: each a board, or an object that holds one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sudokuq.boards import Fault
from sudokuq.formats.cells import is_row, split_row
from sudokuq.formats.fields import Choice, Field, choose_fields
from sudokuq.formats.notation import board_size, refuse_lookalikes, resembles_board
from sudokuq.formats.options import InputOptions
from sudokuq.formats.records import NoBoardsError, Reading, Record, peek, reading_of
from sudokuq.formats.text import rows_are_boards

#: A value, and the line where it starts.
Item = tuple[int, object]
Path = tuple[Any, ...]
_DEEPEST_FIELD = 4


def read_objects(layout: str, items: Iterable[Item], options: InputOptions) -> Reading:
    first, items = peek((line, _as_object(value)) for line, value in items)
    values: dict[Path, list[object]] = {}
    for _, value in first:
        if isinstance(value, dict):
            for path, member in _members(value):
                values.setdefault(path, []).append(member)
    bare = [value for _, value in first if not isinstance(value, dict) and _is_boardlike(value)]
    if not options.names_fields and len(bare) * 2 > len(first) - sum(
        isinstance(v, Fault) or v is None for _, v in first
    ):
        refuse_lookalikes(bare)
        return reading_of(layout, (Record(*item) for item in items))
    if not values and not options.names_fields:
        if bare or (first and options.symbols):
            return reading_of(layout, (Record(*item) for item in items))
        raise NoBoardsError
    fields = [
        Field(path, number, ".".join(path) if isinstance(path[0], str) else None, found)
        for number, (path, found) in enumerate(values.items(), 1)
    ]
    choice = choose_fields(fields, options)
    reading = reading_of(layout, _records(items, choice), choice.givens is not None)
    reading.fields = str(choice)
    return reading


def is_one_board(items: Sequence[object], size: int | None) -> bool:
    """Whether a list is the rows or the cells of one board, and not a list of boards."""
    if sum(map(is_row, items)) * 2 <= len(items):
        return sum(isinstance(item, dict) or item is None for item in items) < len(
            items
        ) and not any(isinstance(item, dict) for item in items)
    rows = [split_row(item) if isinstance(item, str) else item for item in items if is_row(item)]
    flat = [
        row
        for row in rows
        if isinstance(row, Sequence)
        and len(row) <= 26
        and (isinstance(row, str) or not any(map(is_row, row)))
    ]
    if (
        len(flat) * 2 <= len(rows)
        or any(isinstance(item, dict) for item in items)
        or (len(flat) < len(rows) and any(map(board_size, items)))
    ):
        return False
    widths = [len(row) for row in flat]
    width = max(widths, key=widths.count)
    if width in (16, 25):
        return not rows_are_boards([r for r in flat if len(r) == width], len(items) == width, size)
    return len(items) <= 2 * width


def _is_boardlike(value: object) -> bool:
    return bool(board_size(value)) or resembles_board(value)


def _as_object(value: object) -> object:
    """A short list such as [id, puzzle, answer] is a record with numbered fields."""
    if isinstance(value, list) and 2 <= len(value) <= 3 and any(map(board_size, value)):
        return dict(enumerate(value))
    return value


def _members(value: dict[Any, object], path: Path = ()) -> Iterator[tuple[Path, object]]:
    for key, member in value.items():
        if isinstance(member, dict) and len(path) < _DEEPEST_FIELD and isinstance(key, str):
            yield from _members(member, (*path, key))
        else:
            yield (*path, key), member


def _records(items: Iterable[Item], choice: Choice[Path]) -> Iterator[Record]:
    for line, value in items:
        if isinstance(value, dict):
            yield Record(line, *(field and _dig(value, field.key) for field in choice))
        else:
            yield Record(line, value)


def _dig(value: object, path: Path) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
