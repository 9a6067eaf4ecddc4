"""What every container gives: records, with their lines, in named columns."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sudokuq.errors import BadInputError
from sudokuq.formats.source.text import decode

#: A position in a table's row, a range of them, or a path into an object.
Key = Hashable
Record = Mapping[Key, object]
Offsets = NDArray[np.intp]
#: The key of a record that is one value, with no fields.
BARE: Key = ()
#: The field for what stands beside a collection of records and bears on each.
SHARED = "(shared)"


def name_of(key: Key, header: Sequence[str] = ()) -> str:
    """`a.b` for a path into objects. A position has the name that the header gives it, if any."""
    if isinstance(key, int):
        return header[key] if key < len(header) else ""
    named = isinstance(key, tuple) and all(isinstance(part, str) for part in key)
    return ".".join(key) if named else ""  # type: ignore[arg-type]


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

    def with_fields(self, fields: Mapping[str, object]) -> "Frame":
        """The same in every record."""
        more: Record = {(name,): value for name, value in fields.items()}
        columns = {**self.columns, **{key: [value] * len(self) for key, value in more.items()}}

        def whole(at: int) -> Record:
            record = self.record(at)
            return record if isinstance(record.get(BARE), Aside) else {**record, **more}

        return replace(self, columns=columns, whole=whole)


class Container(Protocol):
    """One way to split an input, with its dialect. As text, it says which."""

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]: ...
