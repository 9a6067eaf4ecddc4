"""Several inputs as one stream of boards. One that is broken is a finding, and the run goes on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from os.path import splitext

import numpy as np

from sudokuq.boards import Batch, BoardStream, Fault, Heading, Labels, Origin
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats.batches import batches_of
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Frame
from sudokuq.formats.notes import Account, Door, Notes, with_spellings
from sudokuq.formats.options import EmptyError, InputOptions, NoBoardsError, UnrelatedError
from sudokuq.formats.plan import Plan
from sudokuq.formats.read import Reader, Reading
from sudokuq.formats.replies import final_board
from sudokuq.formats.sniff.notation import (
    detect_notation,
    detect_size,
    notations_from,
    stated_alphabet,
)
from sudokuq.formats.source.paths import Source, unreadable
from sudokuq.rules.job import JobRules
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.rules.ruleset import DEFAULT_SIZE, resolve
from sudokuq.rules.sections import Section

_UNREADABLE = (BadInputError, TooLargeError)


def _ignore(news: object) -> None:
    pass


@dataclass(frozen=True)
class BoardFiles:
    """Inputs that are read when they are checked or submitted, and never held whole."""

    sources: Sequence[Source]
    options: InputOptions = field(default_factory=InputOptions)
    #: Told each note as it is made.
    notify: Callable[[str], object] = _ignore
    #: Told the length of each block that is read.
    advance: Callable[[int], object] = _ignore
    door: Door = "command"
    #: Told the length of each block once unpacked. What it raises ends the run.
    charge: Callable[[int], object] = _ignore
    #: The job's, unless more are given with the call that checks them.
    rules: RuleOptions = NO_RULES

    def stream(self, rules: RuleOptions) -> BoardStream:
        run = _Run(self, self.rules.beneath(rules))
        found, early = run.read(), []
        # The first boards set the usual rules, which the findings before them need too.
        while isinstance(first := next(found, None), Labels):
            early.append(first)
        if first is None and not early:
            raise NoBoardsError("no boards found: the input is empty, or none of its files has any")
        job = run.job or JobRules(resolve(DEFAULT_SIZE))
        empty = Section(job.usual, np.zeros((1, job.usual.size**2), np.uint8))
        parts = chain(early, [first] if first else [], found)
        batches = (Batch([empty], p) if isinstance(p, Labels) else p for p in parts)
        heading = self._heading()
        headed = (Batch(b.sections, replace(b.labels, heading=heading)) for b in batches)
        return BoardStream(job, headed, run.notes.kept)

    def _heading(self) -> Heading:
        only = self.sources[0]
        is_file = len(self.sources) == 1 and only.open and only.name != "-" and self.door != "http"
        return Heading(tuple(dict.fromkeys(self.options.keep)), _name(only) if is_file else None)


class _Run:
    def __init__(self, files: BoardFiles, rules: RuleOptions) -> None:
        self._files, self._rules, self._told = files, rules, ""
        self.notes = Notes(files.door, files.notify)
        #: As the first input that has boards resolves them.
        self.job: JobRules | None = None
        self._argument_size: int | None = None
        stored, unpacked = (_telling(tell) for tell in (files.advance, files.charge))
        self.reader = Reader(files.options, rules, stored, unpacked)
        if size := self.reader.size:
            rules.resolve_for_some(size)
            detect_notation((), size, stated_alphabet(files.options))

    def read(self) -> Iterator[Batch | Labels]:
        sources = self._files.sources
        if len(sources) != 1 or sources[0].optional:
            yield from self._several(sources)
            return
        try:
            yield from self._one(sources[0], None)
        except _UNREADABLE as error:
            error.args = (with_spellings(f"{sources[0].title[:300]}: {error}", self._files.door),)
            raise

    def _several(self, sources: Sequence[Source]) -> Iterator[Batch | Labels]:
        @cache
        def usual(extension: str) -> bool:
            alike = (s for s in sources if splitext(s.name)[1] == extension)
            return any(self._holds_boards(source) for source in alike if source.optional)

        for source in sources:
            name = _name(source)
            try:
                yield from self._one(source, name)
            except _UNREADABLE as error:
                self._files.charge(0)  # A limit on the whole run is no file's finding.
                empty = isinstance(error, EmptyError)
                unrelated = not usual(splitext(name)[1]) if empty else type(error) is UnrelatedError
                if source.optional and unrelated:
                    self.notes.add(f"{source.title}: skipped, as it holds no boards")
                else:
                    yield Labels(
                        1, None, None, {0: Fault("bad_record", str(error))}, {0: Origin(name)}
                    )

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
        self._begin(reading.plan)
        if str(reading.plan) != self._told:  # A folder of like files is explained once.
            self._told = str(reading.plan)
            self.notes.add(f"reading {source.title} as {self._told}")
        yield from reading.batches(account := Account(), name)
        self._end(account, f"{source.title}: ")

    def _argument(self, text: str) -> Iterator[Batch]:
        """Boards on the command line are like the lines of one file."""
        value = final_board(text) if self._files.options.extract else text
        size = self._argument_size = self._argument_size or self.reader.size or detect_size([value])
        notation = detect_notation([value], size, stated_alphabet(self._files.options))
        carrying = [""] * may_be_puzzle(value)
        self._begin(plan := Plan(notation, self._rules, notations_from(()), carrying=carrying))
        yield from batches_of(Frame([0], {BARE: [value]}), plan, account := Account())
        self._end(account, "")

    def _begin(self, plan: Plan) -> None:
        job = plan.job  # Refuses rules that do not fit, also for a later input.
        self.job = self.job or job

    def _end(self, account: Account, prefix: str) -> None:
        for note in account.notes():
            self.notes.add(prefix + note)

    def _holds_boards(self, source: Source) -> bool:
        """Whether it looks as if it did, be it broken."""
        try:
            with ExitStack() as held:
                replace(self.reader, stored=iter, unpacked=iter).open(source, held)
        except (*_UNREADABLE, OSError) as error:
            return not isinstance(error, UnrelatedError | EmptyError)
        return True


def _name(source: Source) -> str:
    return source.name.encode(errors="replace").decode()  # A path need not be Unicode.


def _telling(tell: Callable[[int], object]) -> Callable[[Iterable[bytes]], Iterator[bytes]]:
    def blocks(passing: Iterable[bytes]) -> Iterator[bytes]:
        for block in passing:
            tell(len(block))
            yield block

    return blocks
