"""The pipeline for each input: source → container → plan → frames → batches.

Several inputs are one stream of boards. One that is broken is a finding, and the run goes on.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, islice
from os.path import splitext
from typing import Any

import numpy as np

from sudokuq.boards import Batch, BoardStream, Fault, Heading, Labels, Origin
from sudokuq.errors import BadInputError, EmptyError, TooLargeError, UnrelatedError
from sudokuq.formats.batches import batches_of
from sudokuq.formats.frame import BARE, Frame
from sudokuq.formats.grading import Puzzles
from sudokuq.formats.notes import Account, Interface, Notes, refusal_for
from sudokuq.formats.opening import Reader
from sudokuq.formats.options import InputOptions
from sudokuq.formats.plan import Reading, Role
from sudokuq.formats.sniff import plan_for, plan_for_one, stated_size
from sudokuq.formats.source.paths import Source
from sudokuq.formats.vocabulary import part_named
from sudokuq.rules.options import NO_RULES, JobRules, RuleOptions
from sudokuq.rules.ruleset import DEFAULT_SIZE, resolve
from sudokuq.rules.sections import Section

_UNREADABLE = (BadInputError, TooLargeError)
_FOR_THE_PUZZLES_TOO = ("givens_field", "id_field", "symbols")


@dataclass(frozen=True)
class BoardFiles:
    """Inputs that are read when they are checked or submitted, and never held whole."""

    sources: Sequence[Source]
    options: InputOptions = field(default_factory=InputOptions)
    #: Told each note as it is made.
    notify: Callable[[str], object] = lambda _: None
    #: Told the length of each block that is read.
    advance: Callable[[int], object] = lambda _: None
    interface: Interface = "command"
    #: Told the length of each block once unpacked. What it raises ends the run.
    charge: Callable[[int], object] = lambda _: None
    #: The job's, unless more are given with the call that checks them.
    rules: RuleOptions = NO_RULES
    #: The puzzles, to be joined to the boards by id.
    givens: "BoardFiles | Mapping[Any, object] | None" = None

    def reading(self, extract: bool, givens_field: str | None) -> "BoardFiles":
        """With these options too."""
        extract, field = extract or self.options.extract, givens_field or self.options.givens_field
        return replace(self, options=replace(self.options, extract=extract, givens_field=field))

    @property
    def has_ids(self) -> bool:
        batches = replace(self, notify=len).stream(NO_RULES).batches
        return any(batch.labels.ids for batch in islice(batches, 1))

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
        is_file = (
            len(self.sources) == 1 and only.open and only.name != "-" and self.interface != "http"
        )
        heading = Heading(tuple(dict.fromkeys(self.options.keep)), _name(only) if is_file else None)
        headed = (Batch(b.sections, replace(b.labels, heading=heading)) for b in batches)
        return BoardStream(job, headed, run.notes.kept)


class _Run:
    def __init__(self, files: BoardFiles, rules: RuleOptions) -> None:
        self._files, self._rules, self._told = files, rules, ""
        self.notes = Notes(files.notify)
        #: As the first input that has boards resolves them.
        self.job: JobRules | None = None
        self._argument_size = size = stated_size(files.options, rules)
        self._puzzles = puzzles_in(files.givens, files.options, rules, files.interface)
        self._planned = partial(plan_for, options=files.options, rules=rules, puzzles=self._puzzles)
        self.reader = Reader(files.options, self._planned, size, files.advance, files.charge)

    def read(self) -> Iterator[Batch | Labels]:
        sources = self._files.sources
        if len(sources) != 1 or sources[0].optional:
            yield from self._several(sources)
            return
        try:
            yield from self._one(sources[0], None)
        except _UNREADABLE as error:
            raise refusal_for(self._files.interface, sources[0].title[:300], error) from None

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
        with self.reader.open(source) as opened:
            if isinstance(opened, Reading):
                yield from self._boards(opened, source, name)
            elif opened and opened[0].sheet:
                yield from self._sheets(opened, name)
            else:
                yield from self._several(opened)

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
                f"these may answer the puzzles in {source.puzzles}",
                "put each beside its puzzle in one table, "
                "or check each board alone with --givens-field none",
                givens_field=["none"],
            )
        how = reading.plan.described(self._files.interface)
        if how != self._told:  # A folder of like files is explained once.
            self._told = how
            self.notes.add(f"reading {source.title} as {how}")
        return self._batches(reading, name, f"{source.title}: ")

    def _argument(self, text: str) -> Iterator[Batch]:
        """Boards on the command line are like the lines of one file."""
        options, frames = self._files.options, iter([Frame([0], {BARE: [text]})])
        if options.extract or self._puzzles:
            return self._batches(self._planned(None, frames), None, "")
        plan = plan_for_one(text, self._argument_size, options, self._rules)
        self._argument_size = plan.notation.size
        return self._batches(Reading(plan, frames), None, "")

    def _batches(self, reading: Reading, name: str | None, prefix: str) -> Iterator[Batch]:
        job, account = reading.plan.job, Account()  # Rules that do not fit are refused.
        self.job = self.job or job
        for frame in reading.frames:
            yield from batches_of(frame, reading.plan, account, name)
        for note in account.notes(self._files.interface):
            self.notes.add(prefix + note)

    def _holds_boards(self, source: Source) -> bool:
        """Whether it looks as if it did, be it broken."""
        try:
            with Reader(self._files.options, self._planned, self.reader.size).open(source):
                return True
        except _UNREADABLE as error:
            return not isinstance(error, UnrelatedError)


def puzzles_in(
    givens: BoardFiles | Mapping[Any, object] | None,
    answers: InputOptions,
    rules: RuleOptions,
    interface: Interface,
) -> Puzzles | None:
    if givens is None:
        return None
    from sudokuq.formats import puzzles  # Here, so that a plain check does not wait for it.

    if isinstance(givens, Mapping):
        return puzzles.of_mapping(givens)
    if answers.givens_field == "none":
        raise BadInputError(
            "there are puzzles, but the boards are to be checked alone",
            "give the puzzles with --givens, or say --givens-field none, not both",
        )
    fields = {name: getattr(answers, name) for name in _FOR_THE_PUZZLES_TOO}
    options = replace(givens.options, **{k: v for k, v in fields.items() if v is not None})
    title = givens.sources[0].title if len(givens.sources) == 1 else "the puzzles"
    try:
        return puzzles.of_sources(
            title[-100:], givens.sources, options, givens.rules.beneath(rules)
        )
    except _UNREADABLE as error:
        error.cause, error.options = f"{title[:300]}: {error.cause}", ("givens", *error.options)
        usable = (option for option in error.choices if option in (*fields, "size"))
        error.choices = {o: [v for v in error.choices[o] if v != "none"] for o in usable}
        raise refusal_for(interface, f"--givens {title[:300]}", error) from None


def _name(source: Source) -> str:
    return source.name.encode(errors="replace").decode()  # A path need not be Unicode.
