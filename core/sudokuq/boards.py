"""Boards in bulk: the arrays that travel from the reader to the report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sudokuq.rules.options import JobRules
from sudokuq.rules.sections import Section, merged


class Fault(NamedTuple):
    """Why a board is malformed."""

    code: str
    message: str
    #: What was refused, or its two ends.
    text: str = ""


class Origin(NamedTuple):
    """What the boards of one input share."""

    file: str | None = None
    #: How the input writes the digits 1 to N, for each size where it does not write numbers.
    alphabets: tuple[tuple[str, ...], ...] = ()

    def symbols(self, size: int) -> tuple[str, ...] | None:
        return next((symbols for symbols in self.alphabets if len(symbols) == size), None)


class Heading(NamedTuple):
    """What all the boards of a job share."""

    #: The names of the fields that were copied into each board's metadata.
    kept: tuple[str, ...] = ()
    #: The job's only input. Verdicts do not name it, but an annotation has to.
    file: str | None = None


NO_HEADING, NO_ORIGINS = Heading(), {0: Origin()}


@dataclass(eq=False, slots=True)
class Labels:
    """What a reader knows about its boards besides their cells. Workers never see it."""

    count: int
    #: Where each board starts; 0 for one that did not come from text.
    lines: NDArray[np.int64] | None = None
    #: Each id as a JSON string, ready to print; empty for a board without one.
    ids: list[bytes] | None = None
    faults: dict[int, Fault] = field(default_factory=dict)
    #: Each origin holds from its position up to the next one's.
    origins: dict[int, Origin] = field(default_factory=NO_ORIGINS.copy)
    #: Each board's as a JSON object, ready to print; empty for a board without.
    metadata: list[bytes] | None = None
    heading: Heading = NO_HEADING
    #: The cells of some boards, to draw them by. A verdict has cells only if it is invalid.
    digits: dict[int, bytes] = field(default_factory=dict)

    def origin_runs(self) -> Iterator[tuple[int, int, Origin]]:
        starts = list(self.origins)
        return zip(starts, [*starts[1:], self.count], self.origins.values(), strict=True)

    def part(self, start: int, stop: int) -> "Labels":
        return Labels(
            stop - start,
            None if self.lines is None else self.lines[start:stop],
            None if self.ids is None else self.ids[start:stop],
            {at - start: fault for at, fault in self.faults.items() if start <= at < stop},
            {
                max(first - start, 0): origin
                for first, end, origin in self.origin_runs()
                if first < stop and end > start
            },
            None if self.metadata is None else self.metadata[start:stop],
            self.heading,
            {at - start: cells for at, cells in self.digits.items() if start <= at < stop},
        )

    @classmethod
    def join(cls, parts: Sequence["Labels"]) -> Self:
        lines, ids, metadata = None, None, None
        if any(part.lines is not None for part in parts):
            lines = np.concatenate(
                [np.zeros(p.count, np.int64) if p.lines is None else p.lines for p in parts]
            )
        if any(part.ids is not None for part in parts):
            ids = [name for part in parts for name in part.ids or [b""] * part.count]
        if any(part.metadata is not None for part in parts):
            metadata = [text for part in parts for text in part.metadata or [b""] * part.count]
        count, faults, digits, origins, latest = 0, {}, {}, {}, None
        for part in parts:
            faults.update({count + at: fault for at, fault in part.faults.items()})
            digits.update({count + at: cells for at, cells in part.digits.items()})
            for at, origin in part.origins.items():
                if origin != latest:
                    origins[count + at] = latest = origin
            count += part.count
        return cls(count, lines, ids, faults, origins, metadata, parts[0].heading, digits)


@dataclass(eq=False, slots=True)
class Batch:
    """One or more boards. A malformed one keeps its place in a section, all empty."""

    sections: list[Section]
    labels: Labels

    def __len__(self) -> int:
        return self.labels.count

    @property
    def malformed(self) -> NDArray[np.intp]:
        return np.array(sorted(self.labels.faults), np.intp)

    def part(self, start: int, stop: int) -> "Batch":
        sections = merged(section.part(start, stop) for section in self.sections)
        return Batch(sections, self.labels.part(start, stop))

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        if len(parts) == 1:
            return parts[0]
        starts = accumulate(map(len, parts), initial=0)
        sections = merged(
            section.at(section.places + start)
            for part, start in zip(parts, starts, strict=False)
            for section in part.sections
        )
        return Batch(sections, Labels.join([part.labels for part in parts]))


@dataclass(eq=False, slots=True)
class BoardStream:
    """The boards of one job, read as `batches` is consumed."""

    rules: JobRules
    batches: Iterable[Batch]
    #: What the reader chose and skipped. It grows until the last batch has been read.
    notes: list[str] = field(default_factory=list)
    #: The job's, as JSON, if it came with the boards.
    metadata: bytes | None = None


def keeping_digits(batches: Iterable[Batch], most: int) -> Iterator[Batch]:
    """Label the first `most` boards with their cells, and the first `most` that are not full."""
    of_any, of_unfinished = most, most
    for batch in batches:
        if of_unfinished:
            is_kept = np.zeros(len(batch), np.bool_)
            for section in batch.sections:
                is_kept[section.places] = ~section.cells.all(axis=1)
            is_kept[batch.malformed] = False
            is_kept &= is_kept.cumsum() <= of_unfinished
            of_unfinished -= int(is_kept.sum())
            is_kept[:of_any], of_any = True, max(of_any - len(batch), 0)
            digits = {
                int(section.places[row]): section.cells[row].tobytes()
                for section in batch.sections
                for row in np.flatnonzero(is_kept[section.places])
            }
            batch = Batch(batch.sections, replace(batch.labels, digits=digits))
        yield batch


def regroup(
    batches: Iterable[Batch], limit: Callable[[Batch], int], is_too_costly: Callable[[Batch], bool]
) -> Iterator[tuple[Batch, bool]]:
    """Cut and join batches to `limit` boards each, or fewer. With each, whether it is the last."""
    held: list[Batch] = []
    count = 0
    for batch in batches:
        length, at = batch.labels.count, 0
        most = limit(batch) if count + length > 1 else 1  # There is always room for one.
        while at < length:
            if count >= most:
                yield from _halved(Batch.join(held), False, is_too_costly)
                held, count = [], 0
            stop = min(length, at + most - count)
            held.append(batch if stop - at == length else batch.part(at, stop))
            count, at = count + stop - at, stop
    if held:
        yield from _halved(Batch.join(held), True, is_too_costly)


def _halved(
    batch: Batch, is_last: bool, is_too_costly: Callable[[Batch], bool]
) -> Iterator[tuple[Batch, bool]]:
    if (length := batch.labels.count) > 1 and is_too_costly(batch):
        yield from _halved(batch.part(0, length // 2), False, is_too_costly)
        yield from _halved(batch.part(length // 2, length), is_last, is_too_costly)
    else:
        yield batch, is_last
