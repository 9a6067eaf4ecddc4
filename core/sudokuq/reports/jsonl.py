"""Verdicts as JSON. Every door takes its verdicts from here, so they cannot differ."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import ONE_UNLABELLED
from sudokuq.checking import Share, VerdictBlock
from sudokuq.reports.findings import Breach, Change, Finding, Phraser, Repeat, Symbols, symbol_of
from sudokuq.reports.pieces import Piece, pieces
from sudokuq.rules.findings import is_constrained
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import (
    FILLED_MASK,
    MALFORMED,
    STATUS_SHIFT,
    STATUSES,
    UNCHECKED,
    VALID,
    Outcomes,
)


def _collision(found: Repeat) -> bytes:
    entry = found._asdict()
    if found.symbol is None:
        del entry["symbol"]
    return json.dumps(entry).encode()


_collisions = Phraser(_collision)
_NOTHING: Finding[bytes] = Finding([])


def _change(change: Change, symbols: Symbols) -> dict[str, object]:
    entry: dict[str, object] = change._asdict()
    for name, digit in (("given_symbol", change.given), ("found_symbol", change.found)):
        if symbol := symbol_of(digit, symbols):
            entry[name] = symbol
    return entry


def _violation(breach: Breach) -> dict[str, object]:
    return dict(zip(("type", "index", "cells", "message"), breach, strict=True))


def render(block: VerdictBlock, positions: NDArray[np.intp]) -> Iterator[list[bytes]]:
    """The chosen verdicts, a JSON object each, a piece at a time."""
    first = block.sections[0]
    if block.labels is ONE_UNLABELLED and (mark := first.marks.item()) <= FILLED_MASK:
        if len(positions):  # One valid board: the commonest job.
            yield [b'{"index": %d, %b}' % (block.start, _verdict(block.rules, first, mark))]
        return
    for piece in pieces(block, positions):
        labels = _labels(block, piece)
        indexes = [block.start + position for position in piece.positions.tolist()]
        yield [
            b'{"index": %d, %b%b}' % parts
            for parts in zip(indexes, labels, _findings(block, piece), strict=False)
        ]


def render_lines(block: VerdictBlock, positions: NDArray[np.intp]) -> Iterator[bytes]:
    return (b"\n".join([*verdicts, b""]) for verdicts in render(block, positions))


def _labels(block: VerdictBlock, piece: Piece) -> Iterable[bytes]:
    labels, name = block.labels, piece.origin.file
    file = b"" if name is None else b'"file": %b, ' % json.dumps(name).encode()
    texts: Iterable[bytes] = repeat(file)
    if labels.lines is not None:
        template = file.replace(b"%", b"%%") + b'"line": %d, '
        texts = [template % n if n else file for n in labels.lines[piece.positions].tolist()]
    if labels.ids is not None:
        ids = map(labels.ids.__getitem__, piece.positions.tolist())
        texts = [
            b'"id": %b, %b' % pair if pair[0] else pair[1] for pair in zip(ids, texts, strict=False)
        ]
    return texts


def _findings(block: VerdictBlock, piece: Piece) -> list[bytes]:
    texts = [b""] * len(piece.positions)
    for share in block.shares(piece.positions):
        found = _of_share(block.rules, share, piece.origin.symbols(share.outcomes.rules.size))
        if len(found) == len(texts):
            texts = found
        else:
            for place, text in zip(share.places.tolist(), found, strict=True):
                texts[place] = text
    faults, metadata = block.labels.faults, block.labels.metadata
    for place, position in enumerate(piece.positions.tolist() if faults or metadata else ()):
        if position in faults:
            error = {"code": faults[position].code, "message": faults[position].message}
            texts[place] += b', "error": ' + json.dumps(error).encode()
        if metadata and metadata[position]:
            texts[place] += b', "metadata": ' + metadata[position]
    return texts


def _of_share(job: JobRules, share: Share, symbols: Symbols) -> list[bytes]:
    outcomes = share.outcomes
    marks = outcomes.marks[share.rows].tolist()
    clean = {mark: _verdict(job, outcomes, mark) for mark in set(marks)}
    texts = list(map(clean.__getitem__, marks))
    for place, finding in _collisions.findings(job, share, symbols).items():
        texts[place] = _verdict(job, outcomes, marks[place], finding, symbols)
    return texts


def _verdict(
    job: JobRules,
    outcomes: Outcomes,
    mark: int,
    finding: Finding[bytes] = _NOTHING,
    symbols: Symbols = None,
) -> bytes:
    """What follows from a board's cells and rules."""
    unchecked = outcomes.own.unchecked
    head = _head(mark, outcomes.rules.size, bool(unchecked))
    text = b"%b[%b]" % (head, b", ".join(finding.repeats))
    more: dict[str, object] = {}
    if outcomes.givens is not None:
        more["changed_givens"] = [_change(change, symbols) for change in finding.changes]
    if mark >> STATUS_SHIFT != MALFORMED:
        if is_constrained(job, outcomes):
            more["violations"] = list(map(_violation, finding.breaches))
        if unchecked:
            more["unchecked"] = unchecked
    return b"%b, %b" % (text, json.dumps(more)[1:-1].encode()) if more else text


@cache
def _head(mark: int, size: int, has_unchecked: bool) -> bytes:
    status = mark >> STATUS_SHIFT or (UNCHECKED if has_unchecked else VALID)
    fields = {
        "status": STATUSES[status],
        "valid": status == VALID,
        "solved": status == VALID and mark == size**2,
        "filled": mark & FILLED_MASK,
    }
    return json.dumps(fields)[1:-1].encode() + b', "collisions": '
