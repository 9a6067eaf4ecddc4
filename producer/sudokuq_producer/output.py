"""Printing verdicts and counts, checked here or by a job, and judging the exit status."""

import json
import sys
from collections.abc import Sequence

from sudokuq.checking import VerdictBlock, count_selected
from sudokuq.reports import csv, jsonl
from sudokuq.reports.github import Annotator
from sudokuq.reports.groups import Groups
from sudokuq.reports.text import TextReport
from sudokuq.rules.outcomes import Counts
from sudokuq_producer.commands.options import OutputOptions
from sudokuq_producer.terminal import Exit, terminal

_NOT_VALID = ("invalid", "malformed", "unchecked")


class Output:
    def __init__(self, options: OutputOptions) -> None:
        form, only, summary, require_solved, by, one_based = options
        self._form, self._only = form, only
        # Rows of verdicts and rows of counts do not go in one file.
        self._summary = summary or (bool(by) and form != "text")
        self._groups = Groups(by) if by else None
        self._failing = frozenset(["unsolved"] if require_solved else _NOT_VALID)
        self._text = TextReport(
            self._only or self._failing,
            colour=terminal.colour,
            ascii_only=not sys.stdout.encoding.lower().startswith("utf"),
            one_based=one_based,
        )
        self._render = csv.render_lines if form == "csv" else jsonl.render_lines
        self._annotator = Annotator(one_based, require_solved)
        if form == "github":
            self._render = self._annotator.render_lines
            self._only = self._only or self._failing
        self._streams = not self._summary and form != "text"
        self._begun = False

    @property
    def needs_all(self) -> bool:
        """Whether it looks at every verdict, and so should begin before the job ends."""
        return self._streams or self._groups is not None

    def wants_more(self, counts: Counts) -> bool:
        """Whether further verdicts, of a job with these counts, would be listed as text."""
        if self._summary or self._text.full:
            return False
        return count_selected(counts, self._text.only) > self._text.listed

    def verdicts(self, block: VerdictBlock) -> None:
        if self._groups:
            self._groups.add(block)
        if self._streams:
            self._begin(block.labels.heading.kept)
            for lines in self._render(block, block.select(self._only)):
                terminal.write(lines)
        elif not (self._summary or self._text.full):
            terminal.print(*self._text.render(block))

    def end(self, counts: Counts, total: int, job_id: str | None = None) -> Exit:
        """Print the counts. `job_id` names a job that can be read again."""
        terminal.end_progress()
        if self._form in ("text", "github"):
            self._end_in_words(counts, total, job_id)
        elif self._streams:
            self._begin(())
        else:
            self._end_in_figures({"total": total, **counts._asdict()})
        return Exit.BAD_BOARDS if count_selected(counts, self._failing) else Exit.OK

    def _end_in_words(self, counts: Counts, total: int, job_id: str | None) -> None:
        if not (self._summary or self._streams):
            advice = f"sudokuq result {job_id} --format jsonl" if job_id else "add --format jsonl"
            terminal.print(*self._text.ending(counts, f"{advice} (or csv)"))
        if self._groups:
            terminal.print(*self._groups.as_table(self._text.ascii_only))
        terminal.print(*self._annotator.ending(), self._text.summary(counts, total))

    def _end_in_figures(self, figures: dict[str, int]) -> None:
        if self._form == "csv":
            rows: list[list[object]] = [[*figures], [*figures.values()]]
            terminal.write(self._groups.as_csv() if self._groups else csv.write(rows))
        else:
            terminal.print(*self._groups.as_jsonl() if self._groups else [json.dumps(figures)])

    def _begin(self, kept: Sequence[str]) -> None:
        if self._form == "csv" and not self._begun:
            terminal.write(csv.header(kept))
        self._begun = True
