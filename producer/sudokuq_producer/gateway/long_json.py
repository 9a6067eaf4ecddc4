"""Reading a JSON object whose lists are too long to load at once.

Loaded whole, 32 MB of `[],` become a gigabyte, in one call that stops every other thread. So
NumPy finds the commas between the items, and `json` loads a few of them at a time.
ijson takes twice as long on boards as nested lists, and refuses the NaN that Python writes.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError
from sudokuq.formats.literals import Fraction
from sudokuq.formats.options import MAX_LINE_BYTES
from sudokuq.rules.constraints import MAX_CONSTRAINED_CELLS, MAX_CONSTRAINTS

#: How much is loaded in one call.
SLICE_BYTES = 1 << 16
# No board comes near these: a 25×25 has 650 marks, and 10 kB if each cell is an escaped emoji.
_ITEM_MARKS, _ITEM_BYTES = 1000, 1 << 14
# An object, a link or JSON as text may hold rules. This is room for the most, with every key given.
_OBJECT_MARKS, _OBJECT_BYTES = 20 * MAX_CONSTRAINTS + 4 * MAX_CONSTRAINED_CELLS, 4 << 20
_MAY_HOLD_RULES = re.compile(rb'[ \t\r\n]*+(?:\{|"(?:\s|\\[nrt])*+\{|"[^"]{0,220}N4)')
#: Stands for an item that is not loaded. As a board, it gets a malformed verdict.
OVERSIZED = Fault("bad_record", "the value is larger than any board, or than any rules may be")
_SPACE = b" \t\r\n"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_KEY = re.compile(rb"[ \t\r\n]*+(%b)[ \t\r\n]*+:[ \t\r\n]*+" % _STRING.pattern)
_EMPTY = re.compile(rb"\[[ \t\r\n]*+\]|\{[ \t\r\n]*+\}")
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


def repeated(key: str) -> BadInputError:
    return BadInputError(f"an object in the body has the key {key[:40]!r} twice")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """`json` would keep the last of two, and so drop a board or a rule in silence."""
    if len(found := dict(pairs)) < len(pairs):
        raise repeated(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


_DECODER = json.JSONDecoder(
    parse_float=Fraction, parse_constant=Fraction, object_pairs_hook=_object
)


def loads(data: bytes | bytearray) -> Any:
    # As `json.loads` does it, which would make a new decoder each time.
    return _DECODER.decode(data.decode(json.detect_encoding(data), "surrogatepass"))


@dataclass(frozen=True)
class LongList:
    """Loads its items as it is iterated, and raises ValueError where they are not JSON."""

    data: bytearray
    start: int
    of_replies: bool

    def __iter__(self) -> Iterator[object]:
        start = self.start + 1
        for ends in _item_ends(self.data, self.start):
            if np.diff(ends, prepend=start).max() <= _ITEM_MARKS:
                yield from _items(self.data, start, int(ends[-1]), len(ends))
            else:
                for end in ends.tolist():
                    yield (_reply if self.of_replies else _item)(self.data, start, end)
                    start = end + 1
            start = int(ends[-1]) + 1


def members(data: bytearray) -> Iterator[tuple[str, int, int]]:
    """Each key of the object, and where its value starts and ends. The values are not checked."""
    start = data.index(b"{") + 1
    if _EMPTY.match(data, start - 1):
        return
    for ends in _item_ends(data, start - 1):
        for end in ends.tolist():
            if not (key := _KEY.match(data, start, min(end, start + SLICE_BYTES * 16))):
                raise ValueError(f"Expecting a key in double quotes at byte {start}")
            yield loads(key[1]), key.end(), end
            start = end + 1
    _nothing_follows(data, start, len(data))


def value(data: bytearray, start: int, end: int, of_replies: bool = False) -> object:
    if not data.startswith(b"[", start) or _EMPTY.match(data, start):
        return _item(data, start, end)
    closing = max(int(ends[-1]) for ends in _item_ends(data, start))
    _nothing_follows(data, closing + 1, end)
    return LongList(data, start, of_replies)


def _nothing_follows(data: bytearray, start: int, end: int) -> None:
    if re.compile(rb"[^ \t\r\n]").search(data, start, end):
        raise ValueError(f"Extra data after byte {start}")


def _item(data: bytearray, start: int, end: int) -> object:
    length = marks = 0
    with_rules = _MAY_HOLD_RULES.match(data, start, end)
    most_marks, most_bytes = (
        (_OBJECT_MARKS, _OBJECT_BYTES) if with_rules else (_ITEM_MARKS, _ITEM_BYTES)
    )
    for at in range(start, end, SLICE_BYTES):
        dense = data[at : min(at + SLICE_BYTES, end)].translate(None, _SPACE)
        length, marks = length + len(dense), marks + sum(map(dense.count, b",[{:"))
        if length > most_bytes or marks > most_marks:
            return OVERSIZED
    return _items(data, start, end, 1)[0]


def _reply(data: bytearray, start: int, end: int) -> object:
    """It may be as long as a line of a file. The commas in its text cost nothing."""
    if end - start > MAX_LINE_BYTES:
        return Fault(
            "bad_record", f"the reply is longer than the limit of {MAX_LINE_BYTES:,} bytes"
        )
    marks = sum(map(_STRING.sub(b"", data[start:end]).count, b",[{:"))
    return OVERSIZED if marks > _OBJECT_MARKS else _items(data, start, end, 1)[0]


def _items(data: bytearray, start: int, end: int, count: int) -> list[object]:
    try:
        items: list[object] = loads(b"[" + memoryview(data)[start:end] + b"]")
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg} near byte {start + error.pos - 1}") from None
    if len(items) != count:
        raise ValueError(f"Expecting value at byte {start}")
    return items


def _item_ends(data: bytearray, opening: int) -> Iterator[NDArray[np.intp]]:
    """Where the commas of the list or object that opens here are, and last its closing bracket."""
    depth, in_string, escaped = 0, False, False
    for at in range(opening + 1, len(data), SLICE_BYTES):
        text = (b"_" if escaped else b"") + data[at + escaped : at + SLICE_BYTES]
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        chars = np.frombuffer(text, np.uint8)
        quoted = np.logical_xor.accumulate(chars == ord('"')) != in_string
        depths = depth + np.cumsum(_STEPS[chars] * ~quoted, dtype=np.int32)
        commas = np.flatnonzero((chars == ord(",")) & (depths == 0) & ~quoted)
        if depths.min() < 0:
            closing = int(np.argmax(depths < 0))
            if bytes([data[opening], text[closing]]) not in (b"[]", b"{}"):
                raise ValueError(f"The wrong bracket at byte {at + closing}")
            yield at + np.append(commas[commas < closing], closing)
            return
        if len(commas):
            yield at + commas
        depth, in_string, escaped = int(depths[-1]), bool(quoted[-1]), text.endswith(b"\\")
    raise ValueError("It is cut short")
