"""Ordinary 9×9 boards as Python objects, read at once.

They are what back ends send all day, and a plan costs more than they do.
"""

from collections.abc import Sequence
from functools import reduce
from operator import countOf, iadd
from typing import Any

import numpy as np

from sudokuq.boards import Batch, BoardStream, Labels
from sudokuq.formats.cells.alphabets import EMPTY_MARKS, NOT_A_CELL, Alphabet, numbers
from sudokuq.formats.cells.notation import Notation
from sudokuq.formats.cells.tokens import MalformedError
from sudokuq.formats.labels import encode_ids, encode_metadata
from sudokuq.formats.options import SAMPLE_LENGTH
from sudokuq.rules.options import RuleOptions
from sudokuq.rules.ruleset import DEFAULT_SIZE
from sudokuq.rules.sections import Section

# Where -1 is empty, 0 may be a digit.
_CLASSIC = Notation(DEFAULT_SIZE, Alphabet(numbers(DEFAULT_SIZE), EMPTY_MARKS - {"-1"}))
_AREA, _LISTS = DEFAULT_SIZE**2, {list, tuple}
_FEW, SHORT = 16, 2048
_KEYS = {"board", "givens", "id", "metadata"}


def is_quick_to_read(*given: object) -> bool:
    """Whether these boards, givens and ids are few, short and in memory."""
    for values in given:
        if isinstance(values, (list, tuple)):
            if len(values) > _FEW or not all(map(_is_short, values)):
                return False
        elif not (values is None or (isinstance(values, np.ndarray) and values.size <= SHORT)):
            return False
    return True


def _is_short(value: object) -> bool:
    if isinstance(value, str):  # A link may unpack to far more.
        return len(value) <= SHORT and "N4" not in value
    if isinstance(value, list | tuple):
        return len(value) <= SHORT
    return value.size <= SHORT if isinstance(value, np.ndarray) else isinstance(value, int)


def at_once(boards: object, rules: RuleOptions) -> BoardStream | None:
    """A short list of classic boards, or of one item that has such a board."""
    if type(boards) is not list or len(boards) > SAMPLE_LENGTH:
        return None
    return classic_boards(boards, rules) or (
        classic_item(boards[0], rules) if len(boards) == 1 else None
    )


def classic_digits(boards: Sequence[object]) -> bytes:
    """The digits of ordinary classic boards, or of a few in any spelling. Else nothing."""
    if (digits := _ordinary(boards)) or len(boards) > _FEW:
        return digits
    try:
        return b"".join(map(_CLASSIC.digits, boards))
    except MalformedError:
        return b""


def _ordinary(boards: Sequence[Any]) -> bytes:
    """The digits of boards that are all 81 cells, or all nine rows, in text or in lists."""
    parts, width = boards, _AREA
    while width > 1 and type(parts[0]) in _LISTS:
        length = width if len(parts[0]) == width else DEFAULT_SIZE
        if not _LISTS.issuperset(map(type, parts)) or {*map(len, parts)} != {length}:
            return b""
        parts, width = reduce(iadd, parts, []), width // length
    count = len(parts)
    try:
        if width == 1 and type(parts[0]) is int:
            are_numbers = countOf(map(type, parts), int) == count  # True would pass for 1.
            digits = bytes(parts).translate(_CLASSIC.alphabet.by_number) if are_numbers else b""
        else:
            text = "\n".join(parts).encode()
            even = len(text) == count * (width + 1) - 1 and not text[width :: width + 1].strip()
            are_rows = width != DEFAULT_SIZE or b".000000" not in text  # 5.0000000 is one cell.
            digits = text.translate(_CLASSIC.alphabet.table, b"\n") if even and are_rows else b""
    except (TypeError, ValueError):
        return b""
    return digits if len(digits) == count * width and NOT_A_CELL not in digits else b""


def classic_boards(boards: Sequence[object], rules: RuleOptions) -> BoardStream | None:
    fits = boards and rules.has_only_units and rules.size in (None, DEFAULT_SIZE)
    if not (fits and (digits := classic_digits(boards))):
        return None
    job, count = rules.resolve(DEFAULT_SIZE), len(boards)
    section = Section(job.usual, np.ndarray((count, _AREA), np.uint8, digits))
    return BoardStream(job, [Batch([section], Labels(count))])


def classic_item(item: object, rules: RuleOptions) -> BoardStream | None:
    """One board with its givens, its id and its metadata."""
    if type(item) is not dict or not item.keys() <= _KEYS:
        return None
    givens, name, metadata = item.get("givens"), item.get("id"), item.get("metadata")
    layers = [item.get("board")] if givens is None else [item.get("board"), givens]
    if type(name) not in (str, int, type(None)) or not (both := classic_boards(layers, rules)):
        return None
    usual, cells, *_ = next(iter(both.batches)).sections[0]
    labels = Labels(1, ids=None if name is None else encode_ids([name]))
    labels.metadata = None if metadata is None else [encode_metadata(metadata)]
    section = Section(usual, cells[:1], None if givens is None else cells[1:])
    return BoardStream(both.rules, [Batch([section], labels)])
