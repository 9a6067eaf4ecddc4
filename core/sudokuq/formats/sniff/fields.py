"""The fields of a sample: a column each, or a run of columns with a cell each."""

import re
from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import EMPTY_MARKS, MARKS, normal, spelled
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, board_size, tokens_of
from sudokuq.formats.cells.tokens import is_row
from sudokuq.formats.frame import BARE, Key, Record, name_of
from sudokuq.formats.literals import follow, opened
from sudokuq.formats.vocabulary import part_named

Rows = Sequence[Sequence[object]]
#: Enough values to tell what a field holds. Only one that shows nothing is looked at whole.
GLANCE = 40


@dataclass(frozen=True, eq=False)
class Sampled:
    key: Key
    number: int
    name: str
    #: From the first records that have one.
    values: Sequence[object]
    #: If this is only a part of the field with its key, the way to that part.
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return repr(self.name[:200]) if self.name else str(self.number)

    @property
    def part(self) -> str | None:
        return part_named(self.name)

    @cached_property
    def size(self) -> int | None:
        for values in (self.values[:GLANCE], self.values[GLANCE:]):
            if sizes := Counter(filter(None, map(board_size, values))):
                return sizes.most_common(1)[0][0]
        return None

    @cached_property
    def _fills(self) -> list[int]:
        boards = (spelled(tokens_of(value)) for value in self.values[:GLANCE] if board_size(value))
        return sorted(sum(cell not in MARKS for cell in cells) for cells in boards)

    def is_emptier_than(self, other: "Sampled") -> bool:
        """Whether most of its boards have fewer digits than most of the other's."""
        ours, theirs = self._fills, other._fills
        return bool(ours and theirs) and ours[-1 - len(ours) // 4] < theirs[len(theirs) // 4]


def fields_of(records: Sequence[Record], names: Sequence[str]) -> list[Sampled]:
    spans = cell_spans(records, names) if records and 0 in records[0] else []
    values: dict[Key, list[object]] = {}
    for record in records:
        for key, value in record.items():
            span = next((span for span in spans if key in span), None)
            if span is None:
                values.setdefault(key, []).extend([] if value is None else [value])
            elif key == span[0]:
                values.setdefault(span, []).append([record.get(at) for at in span])
    values |= {at: [] for at in range(max(map(len, records), default=0), len(names))}
    fields = [Sampled(BARE, 0, "", values.pop(BARE))] if BARE in values else []
    for number, (key, found) in enumerate(values.items(), 1):
        place = key[0] if isinstance(key, range) else key
        number, name = place + 1 if isinstance(place, int) else number, name_of(place, names)
        fields.append(Sampled(key, number, _stem(name) if key in spans else name, found))
    return fields


def part_of(fields: Sequence[Sampled], name: str) -> Sampled | None:
    """What a path such as `meta.puzzle` reaches inside one field, if it reaches anything."""
    for field in fields:
        if name.lower().startswith(start := f"{field.name or field.number}.".lower()):
            path = tuple(name[len(start) :].split("."))
            parts = (follow(value, path) for value in field.values)
            if values := [part for part in parts if part is not None]:
                return Sampled(field.key, field.number, name, values, path)
    return None


def parts_with_boards(fields: Sequence[Sampled]) -> list[Sampled]:
    """Those inside the objects that fields hold as text."""
    objects = [(f, opened(f.values[0])) for f in fields if f.values and not f.size]
    paths = [f"{f.name}.{key}" for f, value in objects if isinstance(value, dict) for key in value]
    return [part for path in paths if (part := part_of(fields, path)) and part.size]


def listed(fields: Sequence[Sampled]) -> str:
    if not fields:
        return "none: the values have no fields"
    return ", ".join(map(str, fields[:12])) + ", ..." * (len(fields) > 12)


def usual_width(rows: Sequence[Sized]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def cell_spans(records: Sequence[Record], names: Sequence[str]) -> list[range]:
    """The runs of columns that together hold a board."""
    width = usual_width(records)
    if width < 16:
        return []
    usual = [record for record in records if len(record) == width][:GLANCE]
    rows = [["" if value is None else value for value in record.values()] for record in usual]
    long = (sum(is_row(r[at]) or len(normal(r[at])) > 4 for r in rows) for at in range(width))
    short = [2 * count < len(rows) for count in long]
    stems = [_stem(names[at]) if at < len(names) else "" for at in range(width)]
    # The members of an object are cells only if they are named alike.
    for names_alike in (stems, [stem * ("." in stem) for stem in stems]):
        kinds = list(zip(short, names_alike, strict=True))
        spans: list[slice] = []
        for (cells, _), run in groupby(range(width), kinds.__getitem__):
            columns = list(run)
            if cells and len(columns) >= 16:
                spans += _boards_in(columns[0], columns[-1] + 1, rows)
        if spans:
            return [range(width)[span] for span in spans]
    return []


def _boards_in(start: int, stop: int, rows: Rows) -> list[slice]:
    """A run is one board or two, perhaps with a small id before or a small rating after."""
    for extra in range(4):
        for boards in (1, 2):
            area, left_over = divmod(stop - start - extra, boards)
            if left_over or area not in SIZE_BY_CELLS:
                continue
            starts = (range(at, at + boards * area, area) for at in range(start, start + extra + 1))
            readings = [[slice(at, at + area) for at in some] for some in starts]
            fitting = [r for r in readings if any(board_size(row[r[0]]) for row in rows)]
            if fitting or not extra:
                return _least_odd(fitting or readings, start, stop, rows)
    return []


def _least_odd(readings: list[list[slice]], start: int, stop: int, rows: Rows) -> list[slice]:
    """The reading that leaves out the columns which cannot be cells: counters, blanks, ratings."""
    size = SIZE_BY_CELLS[readings[0][0].stop - readings[0][0].start]

    def odd(at: int) -> bool:
        texts = [normal(row[at]) for row in rows]
        if not any(texts):
            return at == stop - 1 or any(normal(cell) == "0" for cell in rows[0])
        if not all(text.isdecimal() for text in texts):
            words = [t for t in texts if len(t) > 1 and t.upper() not in EMPTY_MARKS]
            return sum(not word.isdecimal() for word in words) * 2 > len(texts)
        numbers = list(map(int, texts))
        counter = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        return (counter and len(numbers) > 2) or sum(n > size for n in numbers) * 2 > len(numbers)

    def plain_columns_left_out(spans: list[slice]) -> int:
        left_out = (*range(start, spans[0].start), *range(spans[-1].stop, stop))
        return sum(not odd(at) for at in left_out)

    best, *others = sorted(readings, key=plain_columns_left_out)
    if others and plain_columns_left_out(best) == plain_columns_left_out(others[0]):
        raise BadInputError(
            f"{stop - start} fields in a row could be cells, but a board has {size * size}; "
            "add a header that names the cells alike (c1, c2, ...), or remove the other fields"
        )
    return best


def _stem(name: str) -> str:
    return re.sub(r"r\d+_?c\d+$|\d+", "", name).strip("_ .-") if re.search(r"\d", name) else name
