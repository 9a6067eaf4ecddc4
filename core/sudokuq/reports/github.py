"""Verdicts as the annotations that GitHub Actions reads: one for each board."""

import json
from collections import Counter
from collections.abc import Iterator

from sudokuq.checking import VerdictBlock
from sudokuq.reports.findings import Judged, judged, pieces
from sudokuq.reports.plain import harmless
from sudokuq.reports.sentences import explain
from sudokuq.rules.ragged import Indexes

_MOST_SENTENCES = 20
# Of each level, in one step. GitHub leaves the rest in the log, and does not say so.
_MOST_SHOWN = 10
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class Annotator:
    def __init__(self, one_based: bool, require_solved: bool) -> None:
        self.one_based, self.require_solved = one_based, require_solved
        self._levels = Counter[str]()

    def ending(self) -> Iterator[str]:
        """A warning, since no board takes up the room for those."""
        if left_out := sum(max(count - _MOST_SHOWN, 0) for count in self._levels.values()):
            yield (
                f"::warning title=More boards::GitHub shows only {_MOST_SHOWN} annotations of a "
                f"kind for each step; this step's log has {left_out:,} more"
            )

    def render_lines(self, block: VerdictBlock, positions: Indexes) -> Iterator[bytes]:
        for piece in pieces(block, positions):
            yield "".join(self._annotation(block, board) for board in judged(block, piece)).encode()

    def _annotation(self, block: VerdictBlock, board: Judged) -> str:
        (status, sentences), level = explain(board, self.one_based), "error"
        if status == "valid":
            status = "unsolved" if board.empty_cells else "solved"
            level = "error" if board.empty_cells and self.require_solved else "notice"
        self._levels[level] += 1
        labels, position = block.labels, board.position
        file = (board.origin.file or labels.heading.file or "").removeprefix("./")
        line = 0 if labels.lines is None else labels.lines[position]
        title = f"{status.capitalize()} board {block.start + position}"
        if name := labels.ids and labels.ids[position]:
            title += f" (id {json.loads(name)})"
        properties = {
            "file": file,
            "line": str(line) * bool(file and line),
            "title": harmless(title),
        }
        stated = ",".join(f"{k}={v.translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
        if (more := len(sentences) - _MOST_SENTENCES) > 0:
            sentences = [*sentences[:_MOST_SENTENCES], f"and {more} more"]
        message = "\n".join(map(harmless, sentences)).translate(_IN_MESSAGE)
        return f"{harmless(f'::{level} {stated}::{message}')}\n"
