"""Values from JSON Lines and its kin as frames, with a column for each path into the objects."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress, count, islice
from typing import Any

import numpy as np
from jiter import from_json

from sudokuq.boards import Fault
from sudokuq.errors import LiteralError
from sudokuq.formats.fpuzzles.finding import is_puzzle
from sudokuq.formats.frame import BARE, SHARED, Aside, Column, Frame, Key, Record
from sudokuq.formats.literals import parse
from sudokuq.formats.source.text import is_comment, lines_of, whole_lines

#: A value, and the line where it starts.
Item = tuple[int, object]
_DEEPEST_FIELD = 5
_ITEMS_A_FRAME = 500
_MOST_COLUMNS = 100
# At 700 the garbage collector wakes, and lists that survive it make it walk the whole heap.
_LISTS_A_FRAME = 640
_ROW = rb"\[\d(?:, ?\d){8}\]"
_NINE_ROWS = re.compile(rb'("\w+": ?)(\[%b(?:, ?%b){8}\])' % (_ROW, _ROW))
_DIGITS = bytes.maketrans(b"0123456789", bytes(range(10)))
# Starts the string that stands in for a grid. JSON has no other way to write this character.
_STAND_IN = b"\\u0000"


class _SparseError(Exception):
    """The records have no columns: each has keys of its own, or is an f-puzzles puzzle."""


def frames_of(items: Iterable[Item]) -> Iterator[Frame]:
    rest = iter(items)
    while some := list(islice(rest, _ITEMS_A_FRAME)):
        yield frame_of([line for line, _ in some], [value for _, value in some])


def frame_of(lines: Sequence[int], values: list[Any]) -> Frame:
    try:
        columns = dict(_columns(values, BARE))
    except _SparseError:
        columns = {}
    return Frame(lines, columns, lambda at: fields_of(values[at]))


def with_shared(item: object, shared: dict[str, object]) -> object:
    """A collection's item, with the rules that stand beside the collection."""
    if not shared:
        return item
    record = item if isinstance(item, dict) and not is_puzzle(item) else {"board": item}
    return record | {SHARED: shared}


def fields_of(value: object, path: Any = BARE) -> Record:
    value = value if path else _as_object(value)
    if not (isinstance(value, dict) and value) or len(path) == _DEEPEST_FIELD or is_puzzle(value):
        return {path: value}
    inner = (fields_of(member, (*path, name)).items() for name, member in value.items())
    return dict(chain.from_iterable(inner))


def _columns(values: list[Any], path: Any) -> Iterator[tuple[Key, Column]]:
    kinds = set(map(type, values))
    if list in kinds and not path:
        kinds = set(map(type, values := list(map(_as_object, values))))
    if dict not in kinds or len(path) == _DEEPEST_FIELD:
        yield path, values
        return
    if kinds != {dict}:
        yield path, [None if type(value) is dict else value for value in values]
        values = [value if type(value) is dict else {} for value in values]
    names = set().union(*values)
    if not names and kinds == {dict}:
        yield path, values
    if len(names) > _MOST_COLUMNS or ("size" in names and any(map(is_puzzle, values))):
        raise _SparseError
    for name in names:
        yield from _columns([value.get(name) for value in values], (*path, name))


def _as_object(value: object) -> object:
    """A list of a few long values, such as [id, puzzle, answer], has numbered fields."""
    if type(value) is list and 2 <= len(value) <= 3 and any(map(_is_long, value)):
        return dict(enumerate(value))
    return value


def _is_long(value: object) -> bool:
    items = value if isinstance(value, list) else ()
    nested = any(isinstance(item, list | str) and len(item) > 2 for item in items)
    return nested or (isinstance(value, list | str) and len(value) >= 16)


class JsonLines:
    def __str__(self) -> str:
        return "JSON Lines"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        first = 1
        for block in whole_lines(blocks):
            every = list(map(str.strip, lines_of(block)))
            grids = _with_grids(block)
            lists = 0 if grids else every[0].count("[")
            step = _LISTS_A_FRAME // (lists + 1) + 1 if lists else len(every)
            for texts in (every[at : at + step] for at in range(0, len(every), step)):
                yield _frame(texts, first, grids)
                first += len(texts)


def _frame(every: list[str], first: int, columns: Mapping[Key, Column]) -> Frame:
    lines, texts = list(compress(count(first), every)), list(filter(None, every))
    layout = len(every) - len(texts)
    if not columns:
        if (values := _plain_objects(map(str.encode, texts))) is None:
            return replace(frame_of(lines, list(map(parse_line, texts))), layout=layout)
        columns = frame_of(lines, values).columns
    return Frame(lines, columns, lambda at: fields_of(parse_line(texts[at])), layout=layout)


def _with_grids(block: bytes) -> Mapping[Key, Column]:
    """The columns, if each line spells its grids of nine rows as the first does. Else none.

    They are cut out and read as arrays, since a parser would build ten lists for each.
    """
    arrays: dict[str, Column] = {}
    for number, (key, grid) in enumerate(_NINE_ROWS.findall(block, 0, block.find(b"\n"))):
        parts = re.split(b"%b(%b)" % (key, re.sub(rb"\d", b"[0-9]", re.escape(grid))), block)
        if len(parts) // 2 != block.count(b"\n") or (_STAND_IN in block and not arrays):
            return {}
        digits = b"".join(parts[1::2]).translate(_DIGITS, b"[], ")
        arrays[f"\0{number}"] = np.frombuffer(digits, np.uint8).reshape(-1, 9, 9)
        block = (b'%b"%b%d"' % (key, _STAND_IN, number)).join(parts[::2])
    if not (arrays and (values := _plain_objects(filter(None, block.split(b"\n"))))):
        return {}
    columns = dict(frame_of((), values).columns)
    for path, column in columns.items():
        if (
            type(name := column[0]) is str
            and name in arrays
            and column == [name] * len(arrays[name])
        ):
            columns[path] = arrays.pop(name)
    return {} if arrays else columns


def _plain_objects(lines: Iterable[bytes]) -> list[Any] | None:
    """A quick view of lines that are each one object, with no key twice. Fractions are rounded.

    jiter is five times as fast as `parse`.
    """
    with suppress(ValueError):
        values = [
            from_json(line, allow_inf_nan=False, cache_mode="keys", catch_duplicate_keys=True)
            for line in lines
        ]
        if {*map(type, values)} == {dict}:
            return values
    return None


def parse_line(text: str) -> object:
    if text[0] in "#/`" and is_comment(text):
        return Aside()
    try:
        return parse(text)
    except LiteralError as error:
        return Fault("bad_record", f"the line is not JSON: {error.flaw}", text)
