"""Reading a frame's regular records at once, as arrays. `records` reads those that it leaves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from operator import is_
from typing import Any

import numpy as np

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, tokens_of
from sudokuq.formats.cells.notation import Notation
from sudokuq.formats.cells.references import referring
from sudokuq.formats.frame import Column, Frame, Key, Spans, name_of, values_of
from sudokuq.formats.names import is_answer
from sudokuq.formats.options import SAMPLE_LENGTH
from sudokuq.formats.own_rules import cages
from sudokuq.formats.own_rules.loose import own_rules
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.records import as_arrays, contradicts
from sudokuq.formats.vocabulary import field_name
from sudokuq.rules.constraint_types import Flags
from sudokuq.rules.constraints import Constraint
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.rules.ragged import Indexes
from sudokuq.rules.sections import Section, with_clues

# Rules that fewer records share are quicker to read record by record.
_FEWEST_ALIKE = 8
# In the constraints of records that share them. With more, the frame has to be cut into batches.
_MOST_CELLS = 1 << 20
# Stands in for the cages that are read as columns, so that `"type": "killer"` finds some.
_SOME_CAGES = RuleOptions(constraints=(Constraint("cage", ((0, 0),)),))
_SIZE_BY_LENGTH = np.array([SIZE_BY_CELLS.get(n, 0) for n in range(max(SIZE_BY_CELLS) + 2)])


def read_columns(frame: Frame, plan: Plan) -> tuple[list[Section], list[Any]]:
    """The records that the columns are right for, and the id of each record if they have ids."""
    fields, columns = plan.by_role, frame.columns if len(frame) else {}
    regular = np.full(len(frame), True)
    regular[np.asarray(frame.irregular, np.intp)] = False
    watched, size = list(filter(plan.watches, columns)), plan.notation.size
    for key in watched:
        suspects = _suspects(plan, key, columns[key])
        regular[[at for at in suspects if contradicts(plan, key, columns[key][at])]] = False
    if len(watched) >= size:  # Room for a board with a row a field.
        as_long = (np.isin(_widths(columns[key]), (size, 2 * size - 1)) for key in watched)
        regular &= sum(as_long) < size
    rule_columns = {key: column for key, column in columns.items() if plan.rule_fields.path(key)}
    ids = []
    if id_field := fields.get(Role.ID):
        ids = values_of(id_field.parts(columns.get(id_field.key, [None] * len(frame))))
    if float in set(map(type, ids)):  # Only its record has 1.50 as it was written.
        regular &= [type(name) is not float for name in ids]
    layers = [fields[role] for role in (Role.BOARD, Role.GIVENS) if role in fields]
    if not all(layer.key in columns for layer in layers):
        return [], ids
    reader = _Reader(plan, [f.parts(columns[f.key]) for f in layers], regular, columns)
    return list(reader.sections(rule_columns)), ids


class _Reader:
    def __init__(
        self, plan: Plan, layers: list[Column], regular: Flags, columns: Mapping[Key, Column]
    ) -> None:
        self._plan, self._layers, self._regular, self._columns = plan, layers, regular, columns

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
                if labelled and len(own.constraints) == 1:
                    yield from self._under(replace(own, constraints=()), rows, labelled)
                elif (
                    not labelled
                    and len(rows) * sum(c.length for c in own.constraints) < _MOST_CELLS
                ):
                    yield from self._under(own, rows, [])

    def _under(self, own: RuleOptions, rows: Indexes, labelled: list[Column]) -> Iterator[Section]:
        for size, some in self._by_size(own, rows):
            with suppress(BadInputError):
                yield from self._sections(own, size, some, labelled)

    def _by_size(self, own: RuleOptions, rows: Indexes) -> Iterator[tuple[int, Indexes]]:
        if own.fixed_size or not (own.any_size or self._plan.rules.any_size):
            yield own.fixed_size or self._plan.notation.size, rows
            return
        sizes = _SIZE_BY_LENGTH.take(_lengths(_take(self._layers[-1], rows)), mode="clip")
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            some = rows[sizes == size]
            # Text as long as a 6×6 may be a 4×4 with separators.
            if size and len(tokens_of(self._layers[-1][some[0]])) == size * size:
                yield size, some

    def _sections(
        self, own: RuleOptions, size: int, rows: Indexes, labelled: list[Column]
    ) -> Iterator[Section]:
        plan, layers = self._plan, [_take(layer, rows) for layer in self._layers]
        rules = plan.rules.under(own, size)
        first = range(0 if size in plan.notations else min(len(rows), SAMPLE_LENGTH))
        notation = plan.notation_for(size, [layer[at] for layer in layers for at in first])
        (cells, right), *more = map(notation.column, layers)
        givens, right = (more[0][0], right & more[0][1]) if more else (None, right)
        for clues in rules.clues:
            givens = with_clues(cells, givens, np.frombuffer(clues, np.uint8))
        section = Section(rules.units, cells, givens, as_arrays([rules] * len(rows)), rows)
        right &= self._regular[rows]
        if labelled:
            labels, sums = (values_of(_take(column, rows)) for column in labelled)
            constraints, read = cages.read_columns(labels, sums, size)
            section, right = section.take(np.flatnonzero(read)), right[read]
            section = section._replace(own=section.own._replace(constraints=constraints))
        section = section if right.all() else section.take(np.flatnonzero(right))
        return self._by_unchecked(section, own, rules.solutions, notation)

    def _by_unchecked(
        self, section: Section, own: RuleOptions, solutions: Iterable[bytes], notation: Notation
    ) -> Iterator[Section]:
        """Its boards, parted by the fields that refer to cells and by the setter's solution."""
        plan, fields, count = self._plan, self._plan.rule_fields, len(section.cells)
        names: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for key, column in self._columns.items() if count else ():
            if name := fields.judged_by_shape(key):
                for row in referring(
                    fields.title(key), _take(column, section.places), notation.size
                ):
                    names[row] += (name,)
        if not (names or (count and section.own.unchecked)):
            yield section
            return
        keys = [np.frombuffer(s, np.uint8) for s in solutions if len(s) == notation.size**2]
        if (setters := plan.by_role.get(Role.SOLUTION)) and setters.key in self._columns:
            cells, right = notation.column(_take(self._columns[setters.key], section.places))
            keys.append(cells * right[:, None])
        solved = sum(
            (((section.cells == key) & (key != 0)).all(axis=1) for key in keys), np.zeros(count)
        )
        alike = defaultdict(list)
        for row, is_solved in enumerate(solved.tolist()):
            alike[None if is_solved else names.get(row, ())].append(row)
        for further, rows in alike.items():
            part = section.take(np.array(rows))
            unchecked = () if further is None else plan.rules.not_checked(*own.unchecked, *further)
            yield part._replace(own=part.own._replace(unchecked=unchecked))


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
    if len(rows) == len(column):
        return column
    if isinstance(column, Spans):
        return Spans(column.data, column.starts[rows], column.ends[rows])
    return column[rows] if isinstance(column, np.ndarray) else [column[at] for at in rows.tolist()]


def _lengths(column: Column) -> Indexes:
    """How many cells each value seems to have."""
    if isinstance(column, Spans):
        return column.ends - column.starts
    if isinstance(column, np.ndarray):
        return np.full(len(column), column[0].size)
    return np.array([len(v if type(v) is str else tokens_of(v)) for v in column], np.intp)


def _widths(column: Column) -> Indexes:
    if isinstance(column, Spans):
        return column.ends - column.starts
    return np.array([len(v if isinstance(v, list) else str(v)) for v in values_of(column)], np.intp)


def _suspects(plan: Plan, key: Key, column: Column) -> Iterable[int]:
    """The positions that are worth a look: those with room for a board."""
    least = plan.notation.size * (plan.notation.size - 1)
    if isinstance(column, Spans):
        return list(np.flatnonzero(column.ends - column.starts >= least))
    if isinstance(column, np.ndarray):
        return ()
    if key not in plan.roles and (is_answer(name_of(key), ()) or len(name_of(key)) >= least):
        return range(len(column))
    return [at for at, value in enumerate(column) if len(str(value)) >= least]
