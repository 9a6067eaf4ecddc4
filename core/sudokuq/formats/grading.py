"""Giving each answer its puzzle, and each of a model's samples a record of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import add, is_
from typing import Any, NamedTuple

import numpy as np

from sudokuq.boards import Fault
from sudokuq.formats.frame import ANSWER_KEY, BROUGHT, PUZZLE, REPLY, Aside, Frame, Key, values_of
from sudokuq.formats.labels import id_text
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.replies.prompts import has_rules, puzzle_of
from sudokuq.formats.replies.shapes import are_bare_texts, asked_before, prompt_in, replies_in
from sudokuq.rules.options import NO_GIVENS, NO_RULES, RuleOptions

# By whether the prompt has rules, and whether the givens are missing.
_UNREAD = {
    (False, False): NO_RULES,
    (False, True): RuleOptions(unchecked=(NO_GIVENS,)),
    (True, False): RuleOptions(unchecked=("prompt",)),
    (True, True): RuleOptions(unchecked=(NO_GIVENS, "prompt")),
}


class Puzzle(NamedTuple):
    #: As it is written; a Fault if it cannot be used.
    givens: object
    key: object = None
    rules: RuleOptions = NO_RULES


class Puzzles(NamedTuple):
    """Those of another input, by their ids. Under None is the only one, if it has no id."""

    title: str
    by_id: Mapping[str | None, Puzzle]

    def of(self, name: object) -> Puzzle:
        text = id_text(name)
        if puzzle := self.by_id.get(text) or self.by_id.get(None):
            return puzzle
        cause = "the answer has no id" if text is None else f"none has the id {text[:60]!r}"
        return Puzzle(Fault("bad_record", f"no puzzle in {self.title}, as {cause}"))


@dataclass(frozen=True)
class Grader:
    """Where the parts of a record are."""

    #: One that a record lacks is passed over. With none, the board is a field like any other.
    replies: Sequence[Field] = ()
    prompts: Sequence[Field] = ()
    givens: Field | None = None
    key: Field | None = None
    id: Field | None = None
    puzzles: Puzzles | None = None
    #: Whether a prompt may give the puzzle, and whether a reply that has none is unchecked.
    seeks_givens: bool = True
    #: The titles of the fields whose words the user vouches for.
    vouched: frozenset[str] = frozenset()

    @property
    def fields(self) -> list[Field]:
        """Those that `graded` adds."""
        sources = [self.puzzles or self.givens]
        if not sources[0] and self.seeks_givens:
            sources = [*self.prompts]
        added = [Field(PUZZLE, Role.GIVENS, _titles(sources))]
        if self.replies:
            added.insert(0, Field(REPLY, Role.BOARD, _titles(self.replies), is_reply=True))
        if self.key or self.puzzles:
            added.append(Field(ANSWER_KEY, Role.SOLUTION, _titles([self.key]), is_reply=True))
        return added

    def graded(self, frame: Frame) -> Frame:
        if not len(frame):
            return frame
        samples, asked = self._samples(frame) if self.replies else ([], [])
        columns = self.puzzles_of(frame, asked)
        if all(map(is_, columns[BROUGHT], repeat(NO_RULES))):
            del columns[BROUGHT]
        if self.replies and (counts := [*map(len, samples)]).count(1) < len(frame):
            rows = np.repeat(np.arange(len(frame)), counts)
            frame = frame.with_columns(columns).take(rows)
            columns = {}
        return frame.with_columns(columns | ({REPLY: [*chain(*samples)]} if self.replies else {}))

    def puzzles_of(self, frame: Frame, asked: list[list[str]]) -> dict[Key, list[Any]]:
        """Each record's givens, answer key and further rules. `asked` has its reply's prompt."""
        givens, keys = field_values(frame, self.givens), field_values(frame, self.key)
        rules = [NO_RULES] * len(frame)
        if self.puzzles:
            joined = [*map(self.puzzles.of, field_values(frame, self.id))]
            givens, rules = [p.givens for p in joined], [p.rules for p in joined]
            keys = [own if p.key is None else p.key for p, own in zip(joined, keys, strict=True)]
        read = [(f, [*map(prompt_in, field_values(frame, f))]) for f in self.prompts]
        read += [(self.replies[0], asked)] if asked else []
        prompts = [turns for _, turns in read]
        heeded = [turns for field, turns in read if field.title not in self.vouched]
        seeks = self.seeks_givens and not self.puzzles
        if seeks and prompts:
            turns = zip(givens, _joined(prompts), strict=True)
            givens = [puzzle_of(prompt) if given is None else given for given, prompt in turns]
        worded = map(has_rules, _joined(heeded)) if heeded else repeat(False)
        lacking = (seeks and given is None for given in givens)
        unread = map(_UNREAD.__getitem__, zip(worded, lacking, strict=False))
        brought = list(map(RuleOptions.beneath, rules, unread) if self.puzzles else unread)
        columns: dict[Key, list[Any]] = {PUZZLE: givens, BROUGHT: brought}
        if self.key or self.puzzles:
            columns[ANSWER_KEY] = [k if type(k) is str else replies_in(k)[0] for k in keys]
        return columns

    def _samples(self, frame: Frame) -> tuple[list[list[object]], list[list[str]]]:
        """Each record's replies, and the prompts that came with them, if any did."""
        found: list[list[object]] = [[]] * len(frame)
        asked: list[list[str]] = []
        for field in self.replies:
            values = field_values(frame, field)
            if values.count(None) == len(values):
                continue
            if are_bare_texts(values):
                replies = [[text] for text in values]
            else:
                replies = [*map(_replies, values, repeat(field.name))]
                if any(turns := [*map(asked_before, values)]):
                    asked = [*map(add, asked, turns)] if asked else turns
            found = [*map(add, found, replies)]
        return [replies or replies_in(None) for replies in found], asked


def field_values(frame: Frame, field: Field | None) -> list[Any]:
    return values_of(field.parts(frame.values(field.key))) if field else [None] * len(frame)


def _replies(value: object, name: str) -> list[object]:
    if type(value) is Aside:
        return [value.value]
    return [] if value is None else replies_in(value, name)


def _joined(prompts: list[list[list[str]]]) -> list[list[str]]:
    return prompts[0] if len(prompts) == 1 else [[*chain(*t)] for t in zip(*prompts, strict=True)]


def _titles(sources: Sequence[Field | Puzzles | None]) -> str:
    return " or ".join(source.title for source in sources if source and source.title)
