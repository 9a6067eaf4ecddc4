"""JSON Lines: a value a line, where a broken line is one record."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sudokuq.boards import Fault
from sudokuq.formats.containers.objects import fields_of, frame_of
from sudokuq.formats.frame import Aside, Frame
from sudokuq.formats.literals import LiteralError, parse
from sudokuq.formats.source.text import is_comment, lines_of, whole_lines

# At 700 the garbage collector wakes, and lists that survive it make it walk the whole heap.
_LISTS_A_FRAME = 640


class JsonLines:
    def __str__(self) -> str:
        return "JSON Lines"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        first = 1
        for block in whole_lines(blocks):
            every = list(map(str.strip, lines_of(block)))
            lists = every[0].count("[")
            step = _LISTS_A_FRAME // (lists + 1) + 1 if lists else len(every)
            for texts in (every[at : at + step] for at in range(0, len(every), step)):
                lines = [number for number, text in enumerate(texts, first) if text]
                yield _frame(lines, list(filter(None, texts)), len(texts) - len(lines))
                first += len(texts)


def _frame(lines: list[int], texts: list[str], layout: int) -> Frame:
    values = _plain_objects(texts)
    if values is None:
        return replace(frame_of(lines, list(map(parse_line, texts))), layout=layout)
    columns = frame_of(lines, values).columns
    return Frame(lines, columns, lambda at: fields_of(parse_line(texts[at])), layout=layout)


def _plain_objects(texts: list[str]) -> list[Any] | None:
    """A quick view of lines that are each one object, with no key twice. Fractions are rounded."""
    from pydantic_core import from_json, to_json

    whole = "[{}]".format(",\n".join(texts))
    if whole.count("},\n{") != len(texts) - 1:
        return None
    with suppress(ValueError, TypeError):
        values: list[Any] = from_json(whole, allow_inf_nan=False)
        keys = whole.count('":')
        none_lost = keys <= sum(map(len, values)) or keys == to_json(values).count(b'":')
        if len(values) == len(texts) and none_lost:
            return values
    return None


def parse_line(text: str) -> object:
    if text[0] in "#/`" and is_comment(text):
        return Aside()
    try:
        return parse(text)
    except LiteralError as error:
        return Fault("bad_record", f"the line is not JSON: {error.cause}", text)
