"""Verdicts as the annotations that GitHub Actions reads: one for each board."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from sudokuq.checking import VerdictBlock
from sudokuq.reports.escaping import harmless
from sudokuq.reports.findings import Phraser, Repeat
from sudokuq.reports.pieces import Piece, pieces
from sudokuq.reports.sentences import (
    explain_fault,
    explain_finding,
    explain_unchecked,
    explain_valid,
)
from sudokuq.rules.ragged import Indexes

_MOST_SENTENCES = 20
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_repeats: Phraser[Repeat] = Phraser(lambda found: found)


class Annotator(NamedTuple):
    one_based: bool
    #: Whether a valid board that is not solved fails the run.
    require_solved: bool

    def render_lines(self, block: VerdictBlock, positions: Indexes) -> Iterator[bytes]:
        for piece in pieces(block, positions):
            lines = sorted(self._annotations(block, piece))
            yield "".join(line for _, line in lines).encode()

    def _annotations(self, block: VerdictBlock, piece: Piece) -> Iterator[tuple[int, str]]:
        for share in block.shares(piece.positions):
            outcomes, positions = share.outcomes, piece.positions[share.places].tolist()
            symbols, solved = piece.origin.symbols(outcomes.rules.size), outcomes.flags()[3]
            findings = _repeats.findings(block.rules, share, symbols)
            for at, (row, position) in enumerate(zip(share.rows.tolist(), positions, strict=True)):
                level = "error"
                if at in findings:
                    title, said = "Invalid", explain_finding(findings[at], symbols, self.one_based)
                elif fault := block.labels.faults.get(position):
                    title, said = "Malformed", [explain_fault(fault, self.one_based)]
                elif names := outcomes.own.unchecked:
                    title, said = "Unchecked", [explain_unchecked(names)]
                else:
                    title = "Solved" if solved[row] else "Unsolved"
                    said = [explain_valid(outcomes, row)]
                    if solved[row] or not self.require_solved:
                        level = "notice"
                yield position, _command(level, title, said, block, piece, position)


def _command(
    level: str, title: str, sentences: list[str], block: VerdictBlock, piece: Piece, position: int
) -> str:
    labels = block.labels
    file = (piece.origin.file or labels.heading.file or "").removeprefix("./")
    line = 0 if labels.lines is None else labels.lines[position]
    name = labels.ids and labels.ids[position]
    title += f" board {block.start + position}" + (f" (id {json.loads(name)})" if name else "")
    properties = {
        "file": file,
        "line": str(line) if file and line else "",
        "title": harmless(title),
    }
    stated = ",".join(f"{k}={v.translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
    if (more := len(sentences) - _MOST_SENTENCES) > 0:
        sentences = [*sentences[:_MOST_SENTENCES], f"and {more} more"]
    message = "\n".join(map(harmless, sentences)).translate(_IN_MESSAGE)
    return f"{harmless(f'::{level} {stated}::{message}')}\n"
