"""From a frame to batches, by a plan: its regular records as arrays, the rest by `records`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import is_
from typing import Any

import numpy as np

from sudokuq.boards import Batch, Fault, Labels, Origin
from sudokuq.errors import BadInputError
from sudokuq.formats import records
from sudokuq.formats.cells import likeness
from sudokuq.formats.cells.notation import Notation
from sudokuq.formats.cells.tokens import MalformedError
from sudokuq.formats.frame import BARE, Aside, Column, Frame, Key, Spans, taken, values_of
from sudokuq.formats.labels import encode_ids, encode_metadata, kept_of
from sudokuq.formats.notes import Account
from sudokuq.formats.options import SAMPLE_LENGTH
from sudokuq.formats.own_rules import cages
from sudokuq.formats.own_rules.loose import own_rules
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.vocabulary import field_name
from sudokuq.rules.constraint_types import Flags
from sudokuq.rules.constraints import Constraint
from sudokuq.rules.kernel import Cells
from sudokuq.rules.options import NO_RULES, BoardRules, RuleOptions
from sudokuq.rules.ragged import Indexes
from sudokuq.rules.ruleset import MAX_SIZE
from sudokuq.rules.sections import Section, merged, with_clues

# A short link can stand for thousands, so the length of a frame does not bound them.
_CONSTRAINTS_A_BATCH = 10_000
# Rules that fewer records share are quicker to read record by record.
_FEWEST_ALIKE = 8
# In the constraints of records that share them. With more, the frame has to be cut into batches.
_MOST_CELLS = 1 << 20
# Stands in for the cages that are read as columns, so that `"type": "killer"` finds some.
_SOME_CAGES = RuleOptions(constraints=(Constraint("cage", ((0, 0),)),))
_SIZE_BY_LENGTH = np.array([likeness.SIZE_BY_CELLS.get(n, 0) for n in range(MAX_SIZE**2 + 2)])


@dataclass
class _Singles:
    """What the records that were read one by one have given, by their places in the batch."""

    boards: dict[int, records.Read] = field(default_factory=dict)
    faults: dict[int, Fault] = field(default_factory=dict)
    metadata: dict[int, bytes] = field(default_factory=dict)
    #: The places, in the frame, of those that are no boards.
    asides: list[int] = field(default_factory=list)
    constraints: int = 0


def batches_of(frame: Frame, plan: Plan, account: Account, file: str | None) -> Iterator[Batch]:
    """A board or a fault for each record, except for the asides that cannot be a board."""
    if frame.refusal:
        raise frame.refusal
    account.skip(frame.skipped)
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
            account.skip([] if aside.quiet else [int(self._frame.lines[at])])
            return
        if self._ids:
            self._ids[at] = records.pick(record, plan.by_role[Role.ID], plan)
        own = plan.by_role.get(Role.METADATA)
        if own and (metadata := record.get(own.key)) is not None:
            singles.metadata[place] = encode_metadata(metadata)
        try:
            singles.boards[place] = read = records.read_record(record, plan)
        except MalformedError as error:
            singles.boards[place] = records.in_place_of_a_board(plan)
            singles.faults[place] = records.with_its_text(error.fault, record, plan)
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
        if singles.metadata:
            metadata = [singles.metadata.get(place, b"") for place in range(len(lines))]
        sections = merged([*sections, *records.sections_of(singles.boards)])
        self._account.leave_unchecked(name for found in sections for name in found.own.unchecked)
        names = encode_ids(ids, lines.tolist()) if any(name is not None for name in ids) else None
        alphabets = (notation.alphabet.shown for notation in self._plan.notations.values())
        origins = {0: Origin(self._file, tuple(filter(None, alphabets)))}
        numbers = lines if lines.any() else None
        labels = Labels(len(lines), numbers, names, singles.faults, origins, metadata or None)
        return Batch(sections, labels)


def _may_be_board(aside: Aside, plan: Plan) -> bool:
    value, size = aside.value, plan.notation.size
    text = value if isinstance(value, str) and value.strip(" -=_.*") else ""  # Not a border.
    title = str(value[0]) if isinstance(value, list) and len(value) == 1 else ""
    is_board = likeness.board_size(text) or likeness.holds_board(value, size)
    bears = likeness.may_bear_on_boards(text) or likeness.may_be_a_rule(title)
    return bool(is_board) or bears or likeness.holds_row(text, size)


def read_columns(frame: Frame, plan: Plan) -> tuple[list[Section], list[Any]]:
    """The records that the columns are right for, and the id of each record if they have ids."""
    fields, columns = plan.by_role, frame.columns if len(frame) else {}
    regular = np.full(len(frame), True)
    regular[np.asarray(frame.irregular, np.intp)] = False
    regular[_may_hold_boards(plan, {k: c for k, c in columns.items() if plan.watches(k)})] = False
    rule_columns = {key: column for key, column in columns.items() if plan.rule_fields.path(key)}
    ids = []
    if id_field := fields.get(Role.ID):
        ids = values_of(id_field.parts(columns.get(id_field.key, [None] * len(frame))))
    if float in set(map(type, ids)):  # Only its record has 1.50 as it was written.
        regular &= [type(name) is not float for name in ids]
    layers = [fields[role] for role in (Role.BOARD, Role.GIVENS) if role in fields]
    if not all(layer.key in columns for layer in layers):
        return [], ids
    reader = _Columns(plan, [f.parts(columns[f.key]) for f in layers], regular, frame)
    return list(reader.sections(rule_columns)), ids


class _Columns:
    def __init__(self, plan: Plan, layers: list[Column], regular: Flags, frame: Frame) -> None:
        self._plan, self._layers, self._regular = plan, layers, regular
        self._frame, self._columns = frame, frame.columns

    def sections(self, rule_columns: dict[Key, Column]) -> Iterator[Section]:
        plan, every = self._plan, np.arange(len(self._regular))
        if not rule_columns:
            yield from self._under(NO_RULES, every, [])
            return
        by_name = {field_name(".".join(plan.rule_fields.path(k) or ())): k for k in rule_columns}
        labelled: list[Column] = []
        if {"cages", "sums"} <= by_name.keys():
            labelled = [rule_columns.pop(by_name[name]) for name in ("cages", "sums")]
        for record, rows in _alike(rule_columns) if rule_columns else [({}, every)]:
            with suppress(BadInputError):  # Each of these records will say why.
                fields = plan.rule_fields.gathered(record)
                own = own_rules(fields, plan.rules, _SOME_CAGES if labelled else NO_RULES)
                cells = len(rows) * sum(constraint.length for constraint in own.constraints)
                if len(own.constraints) == 1 if labelled else cells < _MOST_CELLS:
                    own = replace(own, constraints=()) if labelled else own
                    yield from self._under(own, rows, labelled)

    def _under(self, own: RuleOptions, rows: Indexes, labelled: list[Column]) -> Iterator[Section]:
        for layers, having in self._by_layers(rows):
            for size, some in self._by_size(own, layers, having):
                with suppress(BadInputError):
                    yield from self._sections(own, size, layers, some, labelled)

    def _by_layers(self, rows: Indexes) -> Iterator[tuple[list[Column], Indexes]]:
        """The boards with their givens, and those that may do without."""
        lacking = np.full(len(rows), False)
        if self._plan.may_lack_givens and len(self._layers) > 1:
            lacking[:] = [given is None for given in values_of(_take(self._layers[1], rows))]
        parts = ((self._layers, rows[~lacking]), (self._layers[:1], rows[lacking]))
        return (part for part in parts if len(part[1]))

    def _by_size(
        self, own: RuleOptions, layers: list[Column], rows: Indexes
    ) -> Iterator[tuple[int, Indexes]]:
        usual = self._plan.notation.size
        if own.fixed_size or not self._plan.sizes_vary(own, has_givens=len(layers) > 1):
            yield own.fixed_size or usual, rows
            return
        sizes = _SIZE_BY_LENGTH.take(_lengths(_take(layers[-1], rows)), mode="clip")
        for size in np.flatnonzero(np.bincount(sizes := np.where(sizes, sizes, usual))).tolist():
            some = rows[sizes == size]
            # Text as long as a 6×6 may be a 4×4 with separators.
            if size == usual or len(likeness.tokens_of(layers[-1][some[0]])) == size * size:
                yield size, some

    def _sections(
        self, own: RuleOptions, size: int, layers: list[Column], rows: Indexes, caged: list[Column]
    ) -> Iterator[Section]:
        plan, layers = self._plan, [_take(layer, rows) for layer in layers]
        rules = plan.rules.under(own, size)
        first = range(0 if size in plan.notations else min(len(rows), SAMPLE_LENGTH))
        notation = plan.notation_for(size, [layer[at] for layer in layers for at in first])
        (cells, right), *more = map(notation.column, layers)
        givens, right = (more[0][0], right & more[0][1]) if more else (None, right)
        for clues in rules.clues:
            givens = with_clues(cells, givens, np.frombuffer(clues, np.uint8))
        section = Section(rules.units, cells, givens, records.as_arrays([rules] * len(rows)), rows)
        right &= self._regular[rows]
        for key, column in self._columns.items():
            if plan.rule_fields.judged_by_shape(key):
                name = plan.rule_fields.title(key)
                right[likeness.referring(name, _take(column, rows), size)] = False
        setters = np.full(len(rows), False)
        if rules.yields_to_a_solution:
            setters = self._are_the_setters(cells, rules, notation, rows)
        if caged:
            labels, sums = (values_of(_take(column, rows)) for column in caged)
            constraints, read = cages.read_columns(labels, sums, size)
            section, right, setters = section.take(np.flatnonzero(read)), right[read], setters[read]
            section = section._replace(own=section.own._replace(constraints=constraints))
        if (solved := right & setters).any():
            waived = section._replace(own=section.own._replace(unchecked=()))
            yield waived.take(np.flatnonzero(solved))
        right &= ~setters
        yield section if right.all() else section.take(np.flatnonzero(right))

    def _are_the_setters(
        self, cells: Cells, rules: BoardRules, notation: Notation, rows: Indexes
    ) -> Flags:
        solutions = [np.frombuffer(solution, np.uint8) for solution in rules.solutions]
        equal = np.full(len(rows), False)
        for solution in (found for found in solutions if len(found) == cells.shape[1]):
            equal |= (cells == solution).all(axis=1)
        if field := self._plan.by_role.get(Role.SOLUTION):
            keys, readable = notation.column(
                field.parts(_take(self._frame.values(field.key), rows))
            )
            equal |= readable & (cells == keys).all(axis=1)
        equal &= cells.all(axis=1)
        return equal


def _alike(columns: dict[Key, Column]) -> Iterator[tuple[dict[Key, object], Indexes]]:
    """The values that many records share in these columns, each with those records."""
    values, rows = list(zip(*map(values_of, columns.values()), strict=True)), defaultdict(list)
    text, before = "", None
    for at, row in enumerate(values):
        if before is None or not all(map(is_, row, before)):  # A collection's are the same objects.
            text = repr(row)
        rows[text].append(at)
        before = row
    for some in rows.values():
        if len(some) >= _FEWEST_ALIKE:
            yield dict(zip(columns, values[some[0]], strict=True)), np.array(some)


def _take(column: Column, rows: Indexes) -> Column:
    return column if len(rows) == len(column) else taken(column, rows)


def _lengths(column: Column) -> Indexes:
    """How many cells each value seems to have."""
    if isinstance(column, Spans):
        return column.ends - column.starts
    if isinstance(column, np.ndarray):
        return np.full(len(column), column[0].size)
    return np.array([len(v if type(v) is str else likeness.tokens_of(v)) for v in column], np.intp)


def _may_hold_boards(plan: Plan, watched: dict[Key, Column]) -> list[int]:
    """The records with a board in one of these fields, or with room for a row in many."""
    size, found, as_long_as_a_row = plan.notation.size, list[int](), []
    for key, column in watched.items():
        if isinstance(values := column, Spans):
            lengths = values.ends - values.starts
        else:
            values = values_of(column)
            lengths = np.array([len(str(value)) for value in values])
        by_name = key not in plan.roles and records.contradicts(plan, key, "?")
        suspects = np.flatnonzero(by_name | (lengths >= size * (size - 1))).tolist()
        found += (at for at in suspects if records.contradicts(plan, key, values[at]))
        as_long_as_a_row.append(np.isin(lengths, (size, 2 * size - 1, 3 * size, 5 * size)))
    return [*found, *np.flatnonzero(np.sum(as_long_as_a_row, axis=0) >= size).tolist()]
