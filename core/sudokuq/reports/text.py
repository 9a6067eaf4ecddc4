"""Verdicts for people: the first few boards drawn, a bounded list of more, then the counts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sudokuq.checking import VerdictBlock, count_selected
from sudokuq.reports.drawing import draw
from sudokuq.reports.findings import Finding, Judged, judged, pieces
from sudokuq.reports.plain import harmless
from sudokuq.reports.sentences import explain
from sudokuq.reports.violations import counted
from sudokuq.rules.outcomes import Counts

DRAWN_BOARDS = 3
LISTED_BOARDS = 20
SENTENCES_PER_DRAWING = 6
_RED, _GREEN, _YELLOW, _BOLD = "1;31", "32", "33", "1"


@dataclass
class TextReport:
    only: frozenset[str]
    colour: bool = False
    ascii_only: bool = False
    one_based: bool = False
    listed: int = 0
    _drawn: int = 0
    _abridged: bool = False
    _after_drawing: bool = False

    @property
    def full(self) -> bool:
        """Whether further verdicts would change nothing but the counts."""
        return self.listed >= LISTED_BOARDS

    def render(self, block: VerdictBlock) -> Iterator[str]:
        positions = block.select(self.only)[: LISTED_BOARDS - self.listed]
        for board in (
            board for piece in pieces(block, positions) for board in judged(block, piece)
        ):
            name = self._paint(harmless(_name(block, board)), _BOLD)
            status, sentences = explain(board, self.one_based)
            self._after_drawing = False
            if board.finding:
                yield from self._invalid(name, board, board.finding, sentences)
            else:
                yield f"{name}: {f'{status}: ' * (status != 'valid')}{harmless(sentences[0])}"
            self.listed += 1

    def ending(self, counts: Counts, complete_command: str) -> Iterator[str]:
        """What stands between the findings and the summary."""
        left = count_selected(counts, self.only) - self.listed
        if self.listed and not self._after_drawing:
            yield ""
        more = f"{counted(left, 'more board')} not listed. " * (left > 0)
        if more or self._abridged:
            yield f"{more}For every finding: {harmless(complete_command)}"

    def summary(self, counts: Counts, total: int) -> str:
        valid = f"{counts.valid:,} valid" + f" ({counts.solved:,} solved)" * bool(counts.solved)
        parts = [
            self._paint(valid, _GREEN, counts.valid),
            self._paint(f"{counts.invalid:,} invalid", _RED, counts.invalid),
            self._paint(f"{counts.malformed:,} malformed", _RED, counts.malformed),
        ]
        if counts.unchecked:
            parts.append(self._paint(f"{counts.unchecked:,} unchecked", _YELLOW))
        boards = counted(total, "board")
        if counts.checked < total:
            boards = f"{counts.checked:,} of {boards} checked"
        return f"{boards}: {', '.join(parts)}"

    def _invalid(
        self, name: str, board: Judged, finding: Finding, sentences: list[str]
    ) -> Iterator[str]:
        drawn = self._drawn < DRAWN_BOARDS
        shown = sentences[: SENTENCES_PER_DRAWING if drawn else 1]
        if len(sentences) > len(shown):
            shown[-1] += f" (and {len(sentences) - len(shown)} more)"
            self._abridged = True
        for sentence in shown:
            yield f"{name}: {harmless(sentence)}"
        if drawn:
            self._drawn, self._after_drawing = self._drawn + 1, True
            marked = {cell: "()" for breach in finding.breaches for cell in breach.cells}
            marked |= {change.cell: "<>" for change in finding.changes}
            marked |= {cell: "[]" for found in finding.repeats for cell in found.cells}
            texts = [text or "." for text in board.written_cells]
            rules = board.outcomes.rules_of(board.row)
            red = partial(self._paint, style=_RED)
            yield from draw(rules, texts, marked, red, self.ascii_only, self.one_based)
            yield ""

    def _paint(self, text: str, style: str, wanted: object = True) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and wanted else text


def _name(block: VerdictBlock, board: Judged) -> str:
    lines, ids, position = block.labels.lines, block.labels.ids, board.position
    index = f"board {block.start + position}"
    if lines is None or not lines[position]:
        name = index
    else:
        shared = np.count_nonzero(lines == lines[position]) > 1 and len(block.labels.origins) == 1
        name = f"line {lines[position]}" + f", {index}" * bool(shared)
    if board.origin.file is not None:
        name = f"{board.origin.file}, {name}"
    return f"{name} (id {json.loads(ids[position])})" if ids and ids[position] else name
