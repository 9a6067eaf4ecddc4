"""The pipeline for each input: source → container → plan → frames → batches.

Several inputs are one stream of boards. One that is broken is a finding, and the run goes on.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from os.path import splitext
from typing import IO, NamedTuple

import numpy as np

from sudokuq.boards import Batch, BoardStream, Fault, Heading, Labels, Origin
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats import sniff
from sudokuq.formats.batches import batches_of
from sudokuq.formats.frame import BARE, Container, Frame
from sudokuq.formats.notes import Account, BrokenError, Door, EmptyError, Notes, UnrelatedError
from sudokuq.formats.options import HEAD_BYTES, InputOptions
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.replies import final_board
from sudokuq.formats.sniff.container import array_container, binary_kind, refusal_of, text_container
from sudokuq.formats.source import paths
from sudokuq.formats.source.paths import Source, unreadable
from sudokuq.formats.source.text import head_of, text_blocks
from sudokuq.formats.vocabulary import part_named
from sudokuq.rules.job import JobRules
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.rules.ruleset import DEFAULT_SIZE, resolve
from sudokuq.rules.sections import Section

Blocks = Iterable[bytes]
_UNREADABLE = (BadInputError, TooLargeError)


class Reading(NamedTuple):
    plan: Plan
    frames: Iterator[Frame]


@dataclass
class Reader:
    options: InputOptions
    rules: RuleOptions
    #: As the user stated it, which may decide a layout.
    size: int | None
    #: Each sees the blocks pass: as they are stored, and once unpacked.
    stored: Callable[[Blocks], Blocks] = iter
    unpacked: Callable[[Blocks], Blocks] = iter

    def open(self, source: Source, held: ExitStack) -> Reading | list[Source]:
        """The input's plan and frames; or what it holds, if it is a zip or a workbook."""
        assert source.open
        file = held.enter_context(source.open())
        blocks: Blocks = paths.blocks_of(file.read)
        start, blocks = head_of(self.stored(blocks) if source.depth == 0 else blocks, 4)
        head, blocks = head_of(self.unpacked(paths.decompressed(blocks)), 512)
        kind = None if source.sheet else binary_kind(head, self.options)
        if kind is None:
            return self._text(head, blocks, source)
        if kind == "npy":
            return self._planned(array_container(head, self.size), blocks, source)
        if not (source.length and start[:4] == head[:4]):
            file = held.enter_context(paths.spooled(blocks))
        return self._indexed(kind, file, source, held)

    def _indexed(
        self, kind: str, file: IO[bytes], source: Source, held: ExitStack
    ) -> Reading | list[Source]:
        """The kinds that are read from an index at their end."""
        # Here, so that text does not wait for them to load.
        from sudokuq.formats.containers import excel
        from sudokuq.formats.containers.binary import Parquet

        if kind == "parquet":
            return self._planned(Parquet(file), (), source)
        if kind == "zip" and not excel.is_workbook(archive := paths.open_zip(file)):
            return paths.members(held.enter_context(archive), source)
        inner = partial(Source, optional=True, depth=source.depth + 1, sheet=True)
        sheets = ((f"{source.name}#{n}", text) for n, text in excel.sheets(file) if text.strip())
        return [inner(n, partial(io.BytesIO, text), puzzles=source.puzzles) for n, text in sheets]

    def _text(self, head: bytes, blocks: Blocks, source: Source) -> Reading:
        try:
            encoding = "utf-8" if source.sheet else self.options.encoding
            head, blocks = head_of(text_blocks(blocks, encoding), HEAD_BYTES)
            container = text_container(head, self.options, self.size, source.sheet)
            return self._planned(container, blocks, source)
        except (BrokenError, UnrelatedError) as error:
            raise refusal_of(head, error) from None

    def _planned(self, container: Container, blocks: Blocks, source: Source) -> Reading:
        frames = container.frames(blocks)
        if partition := source.partition:
            frames = (frame.with_fields(partition) for frame in frames)
        return Reading(*sniff.plan_for(container, frames, self.options, self.rules))


@dataclass(frozen=True)
class BoardFiles:
    """Inputs that are read when they are checked or submitted, and never held whole."""

    sources: Sequence[Source]
    options: InputOptions = field(default_factory=InputOptions)
    #: Told each note as it is made.
    notify: Callable[[str], object] = lambda _: None
    #: Told the length of each block that is read.
    advance: Callable[[int], object] = lambda _: None
    door: Door = "command"
    #: Told the length of each block once unpacked. What it raises ends the run.
    charge: Callable[[int], object] = lambda _: None
    #: The job's, unless more are given with the call that checks them.
    rules: RuleOptions = NO_RULES

    def stream(self, rules: RuleOptions) -> BoardStream:
        run = _Run(self, self.rules.beneath(rules))
        found, early = run.read(), []
        # The first boards set the usual rules, which the findings before them need too.
        while isinstance(first := next(found, None), Labels):
            early.append(first)
        if first is None and not early:
            raise BadInputError("no boards found: the input is empty, or none of its files has any")
        job = run.job or JobRules(resolve(DEFAULT_SIZE))
        empty = Section(job.usual, np.zeros((1, job.usual.size**2), np.uint8))
        parts = chain(early, [first] if first else [], found)
        batches = (Batch([empty], p) if isinstance(p, Labels) else p for p in parts)
        only = self.sources[0]
        is_file = len(self.sources) == 1 and only.open and only.name != "-" and self.door != "http"
        heading = Heading(tuple(dict.fromkeys(self.options.keep)), _name(only) if is_file else None)
        headed = (Batch(b.sections, replace(b.labels, heading=heading)) for b in batches)
        return BoardStream(job, headed, run.notes.kept)


class _Run:
    def __init__(self, files: BoardFiles, rules: RuleOptions) -> None:
        self._files, self._rules, self._told = files, rules, ""
        self.notes = Notes(files.door, files.notify)
        #: As the first input that has boards resolves them.
        self.job: JobRules | None = None
        stored, unpacked = (partial(_telling, tell) for tell in (files.advance, files.charge))
        self._argument_size = size = sniff.stated_size(files.options, rules)
        self.reader = Reader(files.options, rules, size, stored, unpacked)

    def read(self) -> Iterator[Batch | Labels]:
        sources = self._files.sources
        if len(sources) != 1 or sources[0].optional:
            yield from self._several(sources)
            return
        try:
            yield from self._one(sources[0], None)
        except _UNREADABLE as error:
            error.args = (self.notes.with_spellings(f"{sources[0].title[:300]}: {error}"),)
            raise

    def _several(self, sources: Sequence[Source]) -> Iterator[Batch | Labels]:
        @cache
        def usual(extension: str) -> bool:
            alike = (s for s in sources if splitext(s.name)[1] == extension)
            return any(self._holds_boards(source) for source in alike if source.optional)

        parts = {s: part_named(re.split("[/#]", s.name)[-1]) for s in sources if s.optional}
        answers = {s for s in parts if parts[s] == "answer"}
        puzzles = (s for s in parts if parts[s] == "puzzle" and self._holds_boards(s))
        if answers and not self._files.options.givens_field and (found := next(puzzles, None)):
            sources = [s._replace(puzzles=found.title) if s in answers else s for s in sources]
        for source in sources:
            name = _name(source)
            try:
                yield from self._one(source, name)
            except _UNREADABLE as error:
                self._files.charge(0)  # A limit on the whole run is no file's finding.
                lost = isinstance(error, EmptyError) and usual(splitext(name)[1])
                if source.optional and isinstance(error, UnrelatedError) and not lost:
                    self.notes.add(f"{source.title}: skipped, as it holds no boards")
                else:
                    fault = Fault("bad_record", str(error))
                    yield Labels(1, faults={0: fault}, origins={0: Origin(name)})

    def _one(self, source: Source, name: str | None) -> Iterator[Batch | Labels]:
        if source.open is None:
            yield from self._argument(source.name)
            return
        try:
            with ExitStack() as held:
                opened = self.reader.open(source, held)
                if isinstance(opened, Reading):
                    yield from self._boards(opened, source, name)
                elif opened and opened[0].sheet:
                    yield from self._sheets(opened, name)
                else:
                    yield from self._several(opened)
        except OSError as error:
            raise unreadable(source.name, error) from None

    def _sheets(self, sheets: list[Source], name: str | None) -> Iterator[Batch | Labels]:
        used = [sheet for sheet in sheets if len(sheets) == 1 or self._holds_boards(sheet)]
        if not used:
            raise UnrelatedError("no boards found in any sheet of the workbook")
        for sheet in (sheet for sheet in sheets if sheet not in used):
            self.notes.add(f"{sheet.title}: skipped, as it holds no boards")
        yield from self._several(used) if len(used) > 1 else self._one(used[0], name)

    def _boards(self, reading: Reading, source: Source, name: str | None) -> Iterator[Batch]:
        if source.puzzles and Role.GIVENS not in reading.plan.by_role:
            raise BadInputError(
                f"these may answer the puzzles in {source.puzzles}; put each beside its "
                "puzzle in one table, or check each board alone with --givens-field none"
            )
        if str(reading.plan) != self._told:  # A folder of like files is explained once.
            self._told = str(reading.plan)
            self.notes.add(f"reading {source.title} as {self._told}")
        return self._batches(reading, name, f"{source.title}: ")

    def _argument(self, text: str) -> Iterator[Batch]:
        """Boards on the command line are like the lines of one file."""
        value = final_board(text) if self._files.options.extract else text
        plan = sniff.plan_for_one(value, self._argument_size, self._files.options, self._rules)
        self._argument_size = plan.notation.size
        return self._batches(Reading(plan, iter([Frame([0], {BARE: [value]})])), None, "")

    def _batches(self, reading: Reading, name: str | None, prefix: str) -> Iterator[Batch]:
        job, account = reading.plan.job, Account()  # Rules that do not fit are refused.
        self.job = self.job or job
        for frame in reading.frames:
            yield from batches_of(frame, reading.plan, account, name)
        for note in account.notes():
            self.notes.add(prefix + note)

    def _holds_boards(self, source: Source) -> bool:
        """Whether it looks as if it did, be it broken."""
        try:
            with ExitStack() as held:
                replace(self.reader, stored=iter, unpacked=iter).open(source, held)
        except (*_UNREADABLE, OSError) as error:
            return not isinstance(error, UnrelatedError)
        return True


def _name(source: Source) -> str:
    return source.name.encode(errors="replace").decode()  # A path need not be Unicode.


def _telling(tell: Callable[[int], object], blocks: Blocks) -> Blocks:
    for block in blocks:
        tell(len(block))
        yield block
