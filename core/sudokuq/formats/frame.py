"""What every container gives: records, with their lines, in named columns."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from gc import get_referents
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sudokuq.errors import BadInputError
from sudokuq.formats.source.text import decode

#: A position in a table's row, a range of them, or a path into an object.
Key = Hashable
Path = tuple[str, ...]
Record = Mapping[Key, object]
Offsets = NDArray[np.intp]
_NESTING = {dict, list, tuple}
#: The key of a record that is one value, with no fields.
BARE: Key = ()
#: The field for what stands beside a collection of records and bears on each.
SHARED = "(shared)"
#: The fields that grading adds: a sample's text, its puzzle, its answer key and the puzzle's rules.
REPLY, PUZZLE, ANSWER_KEY, BROUGHT = ("(reply)",), ("(puzzle)",), ("(key)",), ("(brought)",)


def name_of(key: Key, header: Sequence[str] = ()) -> str:
    """`a.b` for a path into objects. A position has the name that the header gives it, if any."""
    if isinstance(key, int):
        return header[key] if key < len(header) else ""
    named = isinstance(key, tuple) and all(isinstance(part, str) for part in key)
    return ".".join(key) if named else ""  # type: ignore[arg-type]


def path_of(key: Key, header: Sequence[str] = ()) -> Path:
    return key if isinstance(key, tuple) else tuple(name_of(key, header).split("."))


def value_at(record: Record, key: Key) -> object:
    """A range of positions has a list of their values."""
    return [record.get(at) for at in key] if isinstance(key, range) else record.get(key)


def nested(fields: Iterable[tuple[Sequence[str], object]]) -> dict[str, object]:
    """The object that a container took apart into paths. A name that is there twice is marked."""
    found: dict[str, Any] = {}
    for (*steps, last), value in fields:
        place = found
        for step in steps:  # A table may have both `rules` and `rules.size`.
            is_free = type(place.get(step, {})) is dict
            place = place.setdefault(step if is_free else f"{step} (2)", {})
        place[f"{last} (2)" if last in place else last] = value
    return found


@dataclass(frozen=True)
class Aside:
    """What stands between records, such as a title. It is skipped, unless it may be a board."""

    #: None if there is nothing to look into.
    value: object = None
    #: Whether it is only syntax, such as `board =`, and so not worth a note.
    quiet: bool = False


@dataclass(frozen=True)
class Spans:
    """A column of text, as places in one buffer. Empty text is a missing value."""

    data: bytes
    starts: Offsets
    ends: Offsets

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, at: int) -> str:
        return decode(self.data[self.starts[at] : self.ends[at]])

    def joined(self) -> str:
        """Each value, with a zero after it."""
        lengths = self.ends - self.starts + 1
        stops = lengths.cumsum()
        places = np.arange(stops[-1]) + np.repeat(self.starts - stops + lengths, lengths)
        joined = np.frombuffer(self.data or b" ", np.uint8).take(places, mode="clip")
        joined[stops - 1] = 0
        return decode(joined.tobytes())

    def tolist(self) -> list[str | None]:
        texts = self.joined().split("\0")[:-1]
        if len(texts) != len(self):  # One of them holds a zero byte.
            texts = [self[at] for at in range(len(self))]
        return [text or None for text in texts]


Column = Spans | NDArray[Any] | list[Any]


def values_of(column: Column) -> list[Any]:
    return list(column if isinstance(column, list) else column.tolist())


def taken(column: Column, rows: Offsets) -> Column:
    if isinstance(column, Spans):
        return Spans(column.data, column.starts[rows], column.ends[rows])
    return column[rows] if isinstance(column, np.ndarray) else [column[at] for at in rows.tolist()]


@dataclass
class Frame:
    """Each line of text is in a record, is `skipped`, or counts as `layout`."""

    #: Where each record starts; 0 for one that does not come from text.
    lines: Sequence[int] | NDArray[np.int64]
    columns: Mapping[Key, Column] = field(default_factory=dict)
    #: Reads one record in full, if the columns are only a quick view of the regular ones.
    whole: Callable[[int], Record] | None = None
    #: The positions of the records that the columns get wrong.
    irregular: Sequence[int] | Offsets = ()
    #: A table's header.
    names: Sequence[str] = ()
    #: The lines in each record, if that is not one.
    heights: Sequence[float] | None = None
    #: The numbers of the lines that are titles or comments.
    skipped: Sequence[int] = ()
    #: How many lines are empty, borders or headers.
    layout: int = 0
    #: The positions of the records that stand under a title such as `Solution`.
    answers: Collection[int] = ()
    #: Why the records cannot be trusted, if so.
    refusal: BadInputError | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def record(self, at: int) -> Record:
        if self.whole:
            return self.whole(at)
        return {key: column[at] for key, column in self.columns.items()}

    def records(self) -> Iterator[Record]:
        return map(self.record, range(len(self)))

    def values(self, key: Key) -> list[Any]:
        """Each record's. A path gives the object that lies there, even if it was taken apart."""
        if isinstance(key, range):
            return [value_at(record, key) for record in self.records()]
        start = key if isinstance(key, tuple) and key else None
        paths = {k: path_of(k, self.names) for k in self._exact} if start else {key: ()}
        depth = len(start or ())
        inside = (k for k, path in paths.items() if path[:depth] == (start or ()))
        found = {paths[k][depth:]: values_of(self._exact[k]) for k in inside if k in self._exact}
        return _objects(found) if found else [None] * len(self)

    @cached_property
    def _exact(self) -> Mapping[Key, Column]:
        if self.columns and not len(self.irregular):
            return self.columns
        records = list(self.records())
        keys = dict.fromkeys(key for record in records for key in record)
        return {key: [record.get(key) for record in records] for key in keys}

    def take(self, rows: Offsets) -> "Frame":
        """These records, each as often as it is named."""
        return replace(
            self,
            lines=np.asarray(self.lines)[rows],
            columns={key: taken(column, rows) for key, column in self.columns.items()},
            whole=lambda at: self.record(rows[at]),
            irregular=np.flatnonzero(np.isin(rows, self.irregular)),
        )

    def with_columns(self, more: Mapping[Key, list[Any]]) -> "Frame":
        def whole(at: int) -> Record:
            return {**self.record(at), **{key: column[at] for key, column in more.items()}}

        return replace(self, columns={**self.columns, **more} if self.columns else {}, whole=whole)

    def with_fields(self, fields: Mapping[str, object]) -> "Frame":
        """The same in every record."""
        wider = self.with_columns({(name,): [value] * len(self) for name, value in fields.items()})

        def whole(at: int) -> Record:
            record = wider.record(at)
            return self.record(at) if isinstance(record.get(BARE), Aside) else record

        return replace(wider, whole=whole)


def _objects(columns: dict[Path, list[Any]]) -> list[Any]:
    """From the columns at each path into them. One with no members is None."""
    inner: dict[object, dict[Path, list[Any]]] = {}
    for path, column in columns.items():
        if path:
            inner.setdefault(path[0], {})[path[1:]] = column
    if not inner:
        return columns[()]
    rows = zip(*map(_objects, inner.values()), strict=True)
    objects = [dict(zip(inner, r, strict=True)) if r.count(None) < len(r) else None for r in rows]
    others = columns.get((), objects)
    return [other if found is None else found for found, other in zip(objects, others, strict=True)]


class Container(Protocol):
    """One way to split an input, with its dialect. As text, it says which."""

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]: ...


def parts_in(values: list[Any], most: int) -> int:
    """Counts them and all that is nested in them, until that is enough. Each takes 100 bytes."""
    count = 0
    while values and (count := count + len(values)) < most:
        values = get_referents(*[value for value in values if type(value) in _NESTING])
    return count
