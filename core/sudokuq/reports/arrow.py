"""Verdicts as an Arrow table, made from arrays. It has the columns of the CSV, with real lists."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from sudokuq.boards import Labels
from sudokuq.checking import VerdictBlock
from sudokuq.reports import csv, jsonl
from sudokuq.rules.outcomes import (
    INVALID,
    MALFORMED,
    STATUSES,
    Outcomes,
    changed,
    find_collisions,
    is_constrained,
)
from sudokuq.rules.units import unit_table

_SMALL = pa.int16()
_CELL = pa.list_(_SMALL)
_CELLS = pa.list_(_CELL)
_COLLISION = pa.struct(
    {"unit": pa.string(), "unit_index": _SMALL, "digit": _SMALL, "cells": _CELLS}
)
_CHANGE = pa.struct({"cell": _CELL, "given": _SMALL, "found": _SMALL})
_VIOLATION = pa.struct(
    {"type": pa.string(), "index": pa.int64(), "cells": _CELLS, "message": pa.string()}
)
_FINDINGS = {
    "collisions": pa.list_(_COLLISION),
    "changed_givens": pa.list_(_CHANGE),
    "violations": pa.list_(_VIOLATION),
    "unchecked": pa.list_(pa.string()),
}
_TYPES = dict.fromkeys(("index", "line", "filled"), pa.int64()) | _FINDINGS
_TYPES |= dict.fromkeys(("valid", "solved"), pa.bool_())
_SCHEMA = pa.schema({name: _TYPES.get(name, pa.string()) for name in csv.COLUMNS})
_STATUSES = pa.array(STATUSES)


def table_of(blocks: Sequence[VerdictBlock]) -> Any:
    table = pa.Table.from_batches(map(_batch, blocks), _SCHEMA)
    kept = blocks[0].labels.heading.kept if blocks else ()
    objects = [found for block in blocks if kept for found in _parsed(block.labels.metadata, block)]
    for field, name in zip(kept, csv.column_names(csv.COLUMNS, kept), strict=True):
        table = table.append_column(name, _of_any_type([o and o.get(field) for o in objects]))
    return table


def _batch(block: VerdictBlock) -> Any:
    labels, (valid, _, _, solved, _) = block.labels, block.flags()
    columns = {
        "index": np.arange(block.start, block.start + labels.count),
        "status": _STATUSES.take(block.statuses()),
        "valid": valid,
        "solved": solved,
        "filled": block.filled(),
        **_findings(block),
        **_errors(labels),
    }
    if labels.ids:
        columns["id"] = _parsed(labels.ids, block)
    if labels.metadata:
        columns["metadata"] = [text or None for text in labels.metadata]
    if labels.lines is not None:
        columns["line"] = pa.array(labels.lines, mask=labels.lines == 0)
    if any(origin.file for origin in labels.origins.values()):
        runs = labels.origin_runs()
        columns["file"] = [origin.file for start, stop, origin in runs for _ in range(start, stop)]
    arrays = [columns.get(field.name, pa.nulls(labels.count, field.type)) for field in _SCHEMA]
    return pa.record_batch(arrays, schema=_SCHEMA)


def _parsed(texts: list[bytes] | None, block: VerdictBlock) -> list[Any]:
    every = texts or [b""] * block.labels.count
    return list(json.loads(b"[%b]" % b",".join(text or b"null" for text in every)))


def _of_any_type(values: list[object]) -> Any:
    """Values of mixed types become text."""
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values)
    return pa.array([v if isinstance(v, str | None) else json.dumps(v) for v in values])


def _errors(labels: Labels) -> dict[str, Any]:
    if not labels.faults:
        return {}
    places = _sparse(labels.faults, labels.count)
    codes, messages, _ = zip(*labels.faults.values(), strict=True)
    texts = [message.encode(errors="replace") for message in messages]
    return {
        "error_code": pa.array(codes).take(places),
        "error_message": pa.array(texts, pa.string()).take(places),
    }


def _sparse(positions: Iterable[int], count: int) -> Any:
    """What spreads values out to these positions, with null between them."""
    chosen, places = np.fromiter(positions, np.intp), np.full(count, -1)
    places[chosen] = np.arange(len(chosen))
    return pa.array(places, mask=places < 0)


def _findings(block: VerdictBlock) -> dict[str, Any]:
    first, *others = block.sections
    if others or not first.own.is_empty or is_constrained(block.rules, first):
        return _findings_by_json(block)
    found = {"collisions": _collisions(first)}
    return found if first.givens is None else found | {"changed_givens": _changes(first)}


def _findings_by_json(block: VerdictBlock) -> dict[str, Any]:
    """Under mixed or further rules. Those of a section that break nothing all have the same."""
    faulty = np.isin(block.statuses(), (INVALID, MALFORMED))
    own = [np.flatnonzero(faulty)]
    models = np.arange(block.labels.count)
    for section in block.sections:
        positions = models if section.positions is None else section.positions
        if len(alike := positions[~faulty[positions]]):
            models[alike] = alike[0]
            own.append(alike[:1])
    chosen = np.sort(np.concatenate(own))
    verdicts = [json.loads(text) for texts in jsonl.render(block, chosen) for text in texts]
    places = chosen.searchsorted(models)
    return {
        name: pa.array([verdict.get(name) for verdict in verdicts], kind).take(places)
        for name, kind in _FINDINGS.items()
    }


def _collisions(outcomes: Outcomes) -> Any:
    table, found = unit_table(outcomes.rules), find_collisions(outcomes)
    members = table.members[found.unit]
    holds = found.places[:, None] >> np.arange(members.shape[1]) & 1 == 1
    fields = [
        pa.array(table.kinds).take(found.unit),
        pa.array([unit.number for unit in table.units], _SMALL).take(found.unit),
        pa.array(found.digit, _SMALL),
        _lists(np.bitwise_count(found.places), _cells(members[holds], table.size)),
    ]
    return _by_board(outcomes, found.board, pa.StructArray.from_arrays(fields, fields=_COLLISION))


def _changes(outcomes: Outcomes) -> Any:
    assert outcomes.givens is not None
    places = np.flatnonzero(changed(outcomes.cells, outcomes.givens))
    board, cell = np.divmod(places, outcomes.rules.size**2)
    found = outcomes.cells.ravel()[places]
    fields = [
        _cells(cell, outcomes.rules.size),
        pa.array(outcomes.givens.ravel()[places], _SMALL),
        pa.array(found, _SMALL, mask=found == 0),
    ]
    return _by_board(outcomes, board, pa.StructArray.from_arrays(fields, fields=_CHANGE))


def _cells(places: Any, size: int) -> Any:
    pairs = np.stack(np.divmod(places.astype(np.int16), size), axis=1)
    return _lists(np.full(len(places), 2), pa.array(pairs.ravel()))


def _by_board(outcomes: Outcomes, invalid_boards: Any, items: Any) -> Any:
    rows = outcomes.invalid[invalid_boards]
    return _lists(np.bincount(rows, minlength=len(outcomes.marks)), items)


def _lists(lengths: Any, items: Any) -> Any:
    return pa.ListArray.from_arrays(np.concatenate(([0], lengths.cumsum()), dtype=np.int32), items)
