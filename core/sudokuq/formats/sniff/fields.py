"""The first records of an input, and their fields: each a column, or a run of a column a cell."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, islice

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import EMPTY_MARKS, normal
from sudokuq.formats.cells.likeness import (
    SIZE_BY_CELLS,
    board_size,
    digits_of,
    has_board,
)
from sudokuq.formats.cells.tokens import is_row
from sudokuq.formats.containers.objects import fields_of as record_of
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Aside, Frame, Key, Record, name_of, parts_in, path_of
from sudokuq.formats.literals import follow, opened
from sudokuq.formats.notes import spelled
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.vocabulary import part_named
from sudokuq.rules.options import RuleOptions

Rows = Sequence[Sequence[object]]
#: Enough values to tell what a field holds. Only one that shows nothing is looked at whole.
GLANCE = 40
# So many titles in a row end the search for records.
_MOST_LOOKED_AT = 30 * SAMPLE_LENGTH
# Records with thousands of constraints make a sample of a few.
_MOST_PARTS = 400_000
# A query takes no longer name.
_LONGEST_CHOICE = 200
_MOST_CHOICES = 50
_TAKEN = (Role.BOARD, Role.GIVENS, Role.SOLUTION, Role.GRADED, Role.ID)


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

    def with_role(self, role: Role) -> Field:
        return Field(self.key, role, str(self), self.path, name=self.last_name)

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def has_fpuzzles(self) -> bool:
        return any(map(may_be_puzzle, self.values[:GLANCE]))

    def mostly(self, test: Callable[[object], object]) -> bool:
        values = self.values[:GLANCE]
        return sum(bool(test(value)) for value in values) * 2 > len(values)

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
        boards = filter(board_size, self.values[:GLANCE])
        return sorted(sum(map(bool, digits_of(board))) for board in boards)

    def is_emptier_than(self, other: "Sampled") -> bool:
        """Whether most of its boards have fewer digits than most of the other's."""
        ours, theirs = self._fills, other._fills
        return bool(ours and theirs) and ours[-1 - len(ours) // 4] < theirs[len(theirs) // 4]


Fields = Sequence[Sampled]


class Sample:
    def __init__(self, frames: Iterable[Frame], options: InputOptions, rules: RuleOptions) -> None:
        self.options, self.rules, self._rest = options, rules, iter(frames)
        #: Those that were taken.
        self.frames, self.records, self.more_follow = _first_records(self._rest)
        names = self.frames[0].names if self.frames else ()
        self.fields = fields_of(self.records, names)
        inside = part_of(self.fields, options.rules_field or "")
        place = (inside.key, inside.path) if inside else None
        self.rule_fields = RuleFields(options.rules_field, names, place, rules)

    def all_frames(self) -> Iterator[Frame]:
        return chain(self.frames, self._rest)

    def add_fields(self, added: Iterable[Field], add: Callable[[Frame], Frame]) -> None:
        """`add` gives them to each frame, of the sample and after it."""
        self.frames, self._rest = [*map(add, self.frames)], map(add, self._rest)
        self.records = _first_records(iter(self.frames))[1]
        for key in (field.key for field in added):
            values = [record[key] for record in self.records if record.get(key) is not None]
            self.fields.append(Sampled(key, 0, "", values))

    def rule_fields_beside(self, roles: list[Field]) -> RuleFields:
        """What holds other boards is harmless, unless they are puzzles with rules."""
        others = {f.key for f in roles if f.role is Role.PASSED_OVER}
        holding = (f for f in self.fields if f.key in others and (f.size or self.options.extract))
        taken = [f.key for f in holding if not any(map(may_be_puzzle, f.values))]
        taken += [f.key for f in roles if f.role in _TAKEN and not f.path]
        runs = (key if isinstance(key, range) else [key] for key in taken)
        return replace(self.rule_fields, taken={*chain(*runs)})


def _first_records(frames: Iterator[Frame]) -> tuple[list[Frame], list[Record], bool]:
    """And whether they are a full sample."""
    taken, records, looked_at, parts = list[Frame](), list[Record](), 0, 0
    while looked_at < _MOST_LOOKED_AT and (frame := next(frames, None)) is not None:
        taken.append(frame)
        looked_at += len(frame) + 1
        records += (more := [*islice(_records(frame), SAMPLE_LENGTH - len(records))])
        if len(records) == SAMPLE_LENGTH:
            return taken, records, True
        if (parts := parts + parts_in(more, _MOST_PARTS)) >= _MOST_PARTS:
            return taken, records, True
    return taken, records, False


def _records(frame: Frame) -> Iterator[Record]:
    for record in frame.records():
        if not isinstance(record.get(BARE), Aside):
            yield record
        elif has_board(dict(record)):  # A line that starts with #, but has a board in a field.
            yield {key: value for key, value in record.items() if key != BARE}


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


def parts_of(field: Sampled) -> list[Sampled]:
    """A table holds an object as text, whose members are fields too."""
    texts = (v for v in field.values if isinstance(v, str) and v.lstrip()[:1] == "{")
    objects = [value for value in map(opened, texts) if isinstance(value, dict)]
    if not objects or may_be_puzzle(objects[0]):
        return []
    name = field.name or str(field.number)
    members = fields_of([*map(record_of, objects)], ())
    ways = [(*map(str, path_of(member.key)),) for member in members]
    return [
        Sampled(field.key, field.number, ".".join((name, *way)), member.values, way)
        for member, way in zip(members, ways, strict=True)
    ]


def listed(fields: Sequence[Sampled]) -> str:
    if not fields:
        return "none: the values have no fields"
    return ", ".join(map(str, fields[:12])) + ", ..." * (len(fields) > 12)


def choices_of(offered: Fields, every: Fields) -> list[str]:
    """What names each field in an option: its name, or its number if that would not do."""
    names = Counter(["none", *(field.name for field in every)])

    def choice(field: Sampled) -> str:
        fits = 0 < len(field.name) <= _LONGEST_CHOICE and field.name.isprintable()
        return field.name if field.path or (fits and names[field.name] < 2) else str(field.number)

    return [*map(choice, offered[:_MOST_CHOICES])]


def doubt(cause: str, option: str, found: Fields, every: Fields) -> BadInputError:
    """Any of the fields that were found may be the one that the option names."""
    advice = f"choose with {spelled(option)} among {listed(found)}"
    choices = choices_of(found, every)
    if option == "givens_field":
        advice, choices = f"{advice}, or say --givens-field none", [*choices, "none"]
    return BadInputError(cause, advice, **{option: choices})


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
