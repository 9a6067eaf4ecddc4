"""Checking a stream of boards in this process, and the blocks of verdicts that reports print."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import BoardStream, Labels
from sudokuq.errors import BadInputError
from sudokuq.rules.constraint_types import Flags
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import FILLED_MASK, Counts, Outcomes, check_sections
from sudokuq.rules.ragged import Indexes

VerdictKind = Literal["valid", "invalid", "malformed", "unchecked", "solved", "unsolved"]
KINDS = get_args(VerdictKind)
#: The kinds to show; None shows all.
Only = frozenset[str] | None


def parse_only(only: str | Iterable[str] | None) -> Only:
    if only is None:
        return None
    text = only if isinstance(only, str) else ",".join(map(str, only))
    kinds = frozenset(kind.strip() for kind in text.split(","))
    for kind in kinds.difference(KINDS):
        raise BadInputError(f"only takes any of {', '.join(KINDS)}, not {kind[:40]!r}")
    return kinds


def count_selected(counts: Counts, only: frozenset[str]) -> int:
    if "unsolved" in only:
        return counts.checked - (counts.solved if only.isdisjoint({"valid", "solved"}) else 0)
    return sum(getattr(counts, kind) for kind in only - ({"solved"} if "valid" in only else set()))


class Share(NamedTuple):
    """Those of some chosen boards that are in one section."""

    outcomes: Outcomes
    #: Where they are in the section, and where among the chosen.
    rows: Indexes
    places: Indexes


@dataclass(eq=False)
class VerdictBlock:
    """The verdicts of consecutive boards, the first of which has index `start`."""

    start: int
    rules: JobRules
    sections: list[Outcomes]
    labels: Labels

    def counts(self) -> Counts:
        return reduce(Counts.plus, (section.counts() for section in self.sections))

    def flags(self) -> Flags:
        """(5, boards): what each board adds to each of the Counts."""
        return self._in_order([section.flags() for section in self.sections])

    def select(self, only: Only) -> Indexes:
        """The positions of these kinds. `unsolved` is every board whose `solved` is false."""
        if only is None:
            return np.arange(self.labels.count)
        flags = dict(zip(Counts._fields, self.flags(), strict=True))
        flags["unsolved"] = ~flags["solved"]
        return np.flatnonzero(np.logical_or.reduce([flags[kind] for kind in only]))

    def statuses(self) -> NDArray[np.uint16]:
        return self._in_order([section.statuses for section in self.sections])

    def filled(self) -> NDArray[np.int64]:
        marks = self._in_order([section.marks for section in self.sections])
        return np.asarray(marks & FILLED_MASK, np.int64)

    def _in_order(self, arrays: list[NDArray[Any]]) -> NDArray[Any]:
        """From an array for each section, whose last axis is its boards."""
        if len(arrays) == 1:
            return arrays[0]
        joined = np.empty((*arrays[0].shape[:-1], self.labels.count), arrays[0].dtype)
        for section, array in zip(self.sections, arrays, strict=True):
            joined[..., section.positions] = array
        return joined

    def shares(self, positions: Indexes) -> Iterator[Share]:
        if len(self.sections) == 1:
            whole = len(positions) == self.labels.count
            yield Share(
                self.sections[0], positions, positions if whole else np.arange(len(positions))
            )
            return
        numbers, rows = self._homes[:, positions]
        for number in np.unique(numbers).tolist():
            places = np.flatnonzero(numbers == number)
            yield Share(self.sections[number], rows[places], places)

    @cached_property
    def _homes(self) -> NDArray[np.intp]:
        """(2, boards): each board's section, and its row there."""
        homes = np.empty((2, self.labels.count), np.intp)
        for number, section in enumerate(self.sections):
            homes[0, section.positions] = number
            homes[1, section.positions] = np.arange(len(section.marks))
        return homes


def check_stream(stream: BoardStream) -> Iterator[VerdictBlock]:
    start = 0
    for batch in stream.batches:
        malformed = batch.malformed
        sections = check_sections(stream.rules, [(s, s.rows_at(malformed)) for s in batch.sections])
        yield VerdictBlock(start, stream.rules, sections, batch.labels)
        start += len(batch)
