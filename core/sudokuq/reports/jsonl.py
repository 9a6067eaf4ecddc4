"""Verdicts as JSON. Every interface takes its verdicts from here, so they cannot differ."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import repeat

from sudokuq.checking import Share, VerdictBlock
from sudokuq.reports.findings import (
    Breach,
    Change,
    Finding,
    Judged,
    Piece,
    Symbols,
    findings,
    judged,
    pieces,
    symbol_of,
)
from sudokuq.reports.sentences import explain
from sudokuq.reports.violations import counted
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import (
    FILLED_MASK,
    MALFORMED,
    STATUS_SHIFT,
    STATUSES,
    UNCHECKED,
    VALID,
    Outcomes,
    is_constrained,
)
from sudokuq.rules.ragged import Indexes

_NOTHING = Finding()


def _change(change: Change, symbols: Symbols) -> dict[str, object]:
    entry: dict[str, object] = change._asdict()
    for name, digit in (("given_symbol", change.given), ("found_symbol", change.found)):
        if symbol := symbol_of(digit, symbols):
            entry[name] = symbol
    return entry


def _violation(breach: Breach) -> dict[str, object]:
    return dict(zip(("type", "index", "cells", "message"), breach, strict=True))


def render(block: VerdictBlock, positions: Indexes) -> Iterator[list[bytes]]:
    """The chosen verdicts, a JSON object each, a piece at a time."""
    for piece in pieces(block, positions):
        labels = _labels(block, piece)
        indexes = [block.start + position for position in piece.positions.tolist()]
        yield [
            b'{"index": %d, %b%b}' % parts
            for parts in zip(indexes, labels, _findings(block, piece), strict=False)
        ]


def render_lines(block: VerdictBlock, positions: Indexes) -> Iterator[bytes]:
    return (b"\n".join([*verdicts, b""]) for verdicts in render(block, positions))


def render_explained(
    block: VerdictBlock, positions: Indexes, one_based: bool = False
) -> Iterator[list[bytes]]:
    """With what it takes to show each to a person."""
    for piece, texts in zip(pieces(block, positions), render(block, positions), strict=True):
        additions = (_explanation(block.rules, board, one_based) for board in judged(block, piece))
        yield [
            b"%b, %b" % (text[:-1], json.dumps(more).encode()[1:]) if more else text
            for text, more in zip(texts, additions, strict=True)
        ]


def _explanation(job: JobRules, board: Judged, one_based: bool) -> dict[str, object]:
    outcomes, row = board.outcomes, board.row
    status, sentences = explain(board, one_based, "?ignore=")
    if board.fault:
        return {"sentences": sentences, "text": board.fault.text}
    more: dict[str, object] = {"board": cells} if (cells := board.written_cells) else {}
    sentences = [] if status == "valid" else sentences
    if board.empty_cells and not board.finding:
        sentences.insert(
            0, f"no digit repeats, with {counted(board.empty_cells, 'cell')} still empty"
        )
    more |= {"sentences": sentences} if sentences else {}
    # Where the job reports no size or no box, even a usual board has to bring its own.
    if outcomes.rules == job.usual and outcomes.own.is_empty and job.is_uniform:
        return more
    rules, size = outcomes.rules_of(row).as_dict(), outcomes.rules.size
    if own := outcomes.own.constraints:
        indexes = range(own.head_edges[row], own.head_edges[row + 1])
        rules["constraints"] = [own.constraint(index, size).as_dict() for index in indexes]
    return more | {"rules": rules}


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
    for place, finding in findings(job, share, symbols).items():
        texts[place] = _verdict(job, outcomes, marks[place], finding, symbols)
    return texts


def _verdict(
    job: JobRules,
    outcomes: Outcomes,
    mark: int,
    finding: Finding = _NOTHING,
    symbols: Symbols = None,
) -> bytes:
    """What follows from a board's cells and rules."""
    unchecked = outcomes.own.unchecked
    head = _head(mark, outcomes.rules.size, bool(unchecked))
    text = b"%b[%b]" % (head, b", ".join([found.as_json for found in finding.repeats]))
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
