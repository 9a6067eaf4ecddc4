"""Containers for text in which any line may be anything: no line is a title or a comment."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats.containers.delimited import SEPARATORS, strict_reader
from sudokuq.formats.frame import BARE, Column, Frame, Key, Record
from sudokuq.formats.options import MAX_LINE_BYTES
from sudokuq.formats.source.text import decode, head_of, lines_of, whole_lines

_ROWS_A_FRAME = 250


def separator_of(header: str) -> str:
    return max(",\t;", key=header.count)


class WholeText:
    def __str__(self) -> str:
        return "one reply"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        text, _ = head_of(blocks, MAX_LINE_BYTES + 1)
        if len(text) > MAX_LINE_BYTES:
            raise TooLargeError(
                f"a reply is longer than the limit of {MAX_LINE_BYTES:,} bytes; "
                "give many replies as JSON Lines or CSV"
            )
        yield Frame([1], {BARE: [decode(text)]}, heights=[len(text.splitlines())])


class TextLines:
    def __str__(self) -> str:
        return "a reply a line"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        first = 1
        for lines in map(lines_of, whole_lines(blocks)):
            filled = {number: line for number, line in enumerate(lines, first) if line.strip()}
            yield Frame([*filled], {BARE: [*filled.values()]}, layout=len(lines) - len(filled))
            first += len(lines)


class _Row(NamedTuple):
    line: int
    height: int
    fields: list[str]


class QuotedTable(NamedTuple):
    """Strict CSV under a header. A loose quote is refused, as it could merge two replies."""

    separator: str
    #: The lines above the header.
    titles: int = 0

    def __str__(self) -> str:
        return f"a table with a header, in fields separated by {SEPARATORS[self.separator]}"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        lines = (f"{line}\n" for block in whole_lines(blocks) for line in lines_of(block))
        above = enumerate(islice(lines, self.titles), 1)
        skipped = [number for number, line in above if line.strip(f" \n{self.separator}")]
        rows = self._rows(lines)
        header = next(rows, _Row(0, 0, [])).fields
        names = [name.strip() for name in header]
        yield Frame([], names=names, skipped=skipped, layout=self.titles - len(skipped) + 1)
        while some := list(islice(rows, _ROWS_A_FRAME)):
            yield _frame(some, names)

    def _rows(self, lines: Iterable[str]) -> Iterator[_Row]:
        reader, line = strict_reader(lines, self.separator), self.titles + 1
        try:
            for fields in reader:
                following = self.titles + reader.line_num + 1
                if any(map(str.strip, fields)) or len(fields) == 1:
                    yield _Row(line, following - line, fields)
                line = following
        except csv.Error as error:
            raise BadInputError(f"line {line}: this row is not CSV: {error}") from None


def _frame(rows: list[_Row], names: list[str]) -> Frame:
    def record(fields: list[str]) -> Record:
        if len(fields) == len(names):
            return {at: field or None for at, field in enumerate(fields)}
        message = f"the row has {len(fields)} fields, and the header {len(names)}"
        return {BARE: Fault("bad_record", message, ",".join(fields))}

    # In a table of one column, `""` is a reply that is empty.
    rows = [row for row in rows if len(names) == 1 or any(map(str.strip, row.fields))]
    records = [record(row.fields) for row in rows]
    columns: dict[Key, Column] = {at: [r.get(at) for r in records] for at in range(len(names))}
    lines, heights = [row.line for row in rows], [row.height for row in rows]
    return Frame(lines, columns, records.__getitem__, names=names, heights=heights)
