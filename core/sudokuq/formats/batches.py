"""From a frame to batches, by a plan. `columns` reads the regular records, `records` the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import Batch, Fault, Labels, Origin
from sudokuq.formats.cells.ids import encode_ids
from sudokuq.formats.cells.likeness import board_size, holds_board, holds_row
from sudokuq.formats.cells.metadata import encode_metadata
from sudokuq.formats.cells.references import may_bear_on_boards
from sudokuq.formats.cells.tokens import MalformedError
from sudokuq.formats.columns import read_columns
from sudokuq.formats.frame import BARE, Aside, Frame
from sudokuq.formats.kept import kept_of
from sudokuq.formats.notes import Account
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.records import Read, in_place_of_a_board, pick, read_record, sections_of
from sudokuq.formats.refused import with_its_text
from sudokuq.rules.sections import Section, merged

# A short link can stand for thousands, so the length of a frame does not bound them.
_CONSTRAINTS_A_BATCH = 10_000


@dataclass
class _Singles:
    """What the records that were read one by one have given, by their places in the batch."""

    boards: dict[int, Read] = field(default_factory=dict)
    faults: dict[int, Fault] = field(default_factory=dict)
    metadata: dict[int, bytes] = field(default_factory=dict)
    #: The places, in the frame, of those that are no boards.
    asides: list[int] = field(default_factory=list)
    constraints: int = 0


def batches_of(
    frame: Frame, plan: Plan, account: Account, file: str | None = None
) -> Iterator[Batch]:
    """A board or a fault for each record, except for the asides that cannot be a board."""
    if frame.refusal:
        raise frame.refusal
    account.skip(frame.skipped, frame.layout)
    return filter(None, _Reader(frame, plan, account, file).batches())


class _Reader:
    def __init__(self, frame: Frame, plan: Plan, account: Account, file: str | None) -> None:
        self._frame, self._plan, self._account, self._file = frame, plan, account, file
        self._sections, self._ids = read_columns(frame, plan)
        self._kept = kept_of(frame, plan.kept) if plan.kept else []

    def batches(self) -> Iterator[Batch]:
        left = np.full(len(self._frame), True)
        for section in self._sections:
            left[section.positions] = False
        start, singles = 0, _Singles()
        for at in np.flatnonzero(left).tolist():
            self._read(at, at - start - len(singles.asides), singles)
            if singles.constraints >= _CONSTRAINTS_A_BATCH:
                yield self._batch(start, at + 1, singles)
                start, singles = at + 1, _Singles()
        yield self._batch(start, len(self._frame), singles)

    def _read(self, at: int, place: int, singles: _Singles) -> None:
        record, plan, account = self._frame.record(at), self._plan, self._account
        if isinstance(aside := record.get(BARE), Aside) and not _may_be_board(aside, plan):
            singles.asides.append(at)
            account.skip([] if aside.quiet else [int(self._frame.lines[at])], layout=aside.quiet)
            return
        if self._ids:
            self._ids[at] = pick(record, plan.by_role[Role.ID], plan)
        own = plan.by_role.get(Role.METADATA)
        if own and (metadata := record.get(own.key)) is not None:
            singles.metadata[place] = encode_metadata(metadata)
        try:
            singles.boards[place] = read = read_record(record, plan)
        except MalformedError as error:
            singles.boards[place] = in_place_of_a_board(plan)
            singles.faults[place] = with_its_text(error.fault, record, plan)
        else:
            singles.constraints += len(read.rules.constraints)

    def _batch(self, start: int, stop: int, singles: _Singles) -> Batch:
        frame, sections, ids = self._frame, self._sections, self._ids[start:stop]
        kept, metadata = np.full(stop - start, True), self._kept[start:stop]
        if stop - start < len(frame):
            sections = [section.part(start, stop) for section in sections]
        if singles.asides:
            kept[np.subtract(singles.asides, start)] = False
            places, ids = kept.cumsum() - 1, list(compress(ids, kept))
            metadata = list(compress(metadata, kept))
            sections = [section.at(places[section.positions]) for section in sections]
        lines = np.asarray(frame.lines[start:stop], np.int64)[kept]
        heights = np.array(frame.heights[start:stop] if frame.heights else kept, np.float64)[kept]
        self._account.add(heights.sum(), findings=heights[list(singles.faults)].sum())
        if singles.metadata:
            metadata = [singles.metadata.get(place, b"") for place in range(len(lines))]
        return Batch(self._merged(sections, singles), self._labels(lines, ids, metadata, singles))

    def _merged(self, sections: list[Section], singles: _Singles) -> list[Section]:
        sections = merged([*sections, *sections_of(singles.boards)])
        for section in sections:
            self._account.leave_unchecked(section.own.unchecked)
        return sections

    def _labels(
        self, lines: NDArray[np.int64], ids: list[Any], metadata: list[bytes], singles: _Singles
    ) -> Labels:
        alphabets = (notation.alphabet.shown for notation in self._plan.notations.values())
        return Labels(
            len(lines),
            lines if lines.any() else None,
            encode_ids(ids, lines.tolist()) if any(name is not None for name in ids) else None,
            singles.faults,
            {0: Origin(self._file, tuple(filter(None, alphabets)))},
            metadata or None,
        )


def _may_be_board(aside: Aside, plan: Plan) -> bool:
    value, size = aside.value, plan.notation.size
    text = value if isinstance(value, str) and value.strip(" -=_.*") else ""  # Not a border.
    return (
        bool(board_size(text))
        or holds_row(text, size)
        or holds_board(value, size)
        or may_bear_on_boards(text)
    )
