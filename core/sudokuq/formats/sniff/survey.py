"""What each field of a sample seems to be, in a file of a model's replies."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain

from sudokuq.formats import vocabulary
from sudokuq.formats.cells.likeness import board_size, digits_of, has_board
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Path, path_of, value_at
from sudokuq.formats.literals import follow
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.replies import final_board, holds_reply, shapes
from sudokuq.formats.sniff.fields import GLANCE, Sample, Sampled, parts_of

_PROSE = re.compile(r"[a-z]{2}|[^\x00-\u2fff]|</")
_TOKEN = re.compile(r"[\w./-]*", re.ASCII)


class Kind(Enum):
    #: An id, thinking, or a rule.
    ASIDE = auto()
    KEY = auto()
    PROMPT = auto()
    #: An API's output, or a chat that ends with the assistant.
    OUTPUT = auto()
    #: Its name says that the model wrote it, as `response` does.
    WRITTEN = auto()
    PUZZLE = auto()
    #: Words around a puzzle, under a name that does not say whose they are.
    TASK = auto()
    #: Words around a board, or anything under a name like `text`.
    TEXT = auto()
    #: A bare board, which may as well be a key or what a program found in the reply.
    BOARD = auto()
    #: Words with no board, which may be a reply that gives up; or an error in its place.
    REMARK = auto()
    OTHER = auto()


class Survey:
    def __init__(self, sample: Sample) -> None:
        self.sample, self._rules = sample, sample.rule_fields
        #: As they stand in the input.
        self.fields = [field for field in sample.fields if field.key != BARE]
        self.has_bare_values = len(self.fields) < len(sample.fields)
        self.kinds = {part: self._kind(part) for part in chain(*map(self._parts, self.fields))}

    def of(self, *kinds: Kind) -> list[Sampled]:
        return [field for field, kind in self.kinds.items() if kind in kinds]

    def path(self, field: Sampled) -> Path:
        return (*map(str, path_of(field.key, self._rules.names)), *field.path)

    def rows(self, fields: Sequence[Sampled]) -> Iterator[list[object]]:
        return ([follow(value_at(r, f.key), f.path) for f in fields] for r in self.sample.records)

    def place(self, field: Sampled) -> Field:
        """An API's whole output, as a record with an error has only the start of the way."""
        path, end = self.path(field), len(self.path(field))
        if field.path or not self.is_output(field):
            return field.with_role(Role.BOARD)
        while end > 1 and all(step in shapes.TO_THE_REPLY for step in path[end - 2 : end]):
            end -= 1
        key = path[:end] if all(path) else field.key
        return Field(key, Role.BOARD, repr(".".join(path[:end])[:40]), name=path[end - 1])

    def is_output(self, field: Sampled) -> bool:
        *parents, last = self.path(field)
        if last == "parts" and any(map(vocabulary.names_a_prompt, parents)):  # Gemini's request
            return False
        roles = (f.values[:3] for f in self.fields if self.path(f) == (*parents, "role"))
        messages = [{"role": role} for role in chain(*roles) if last in shapes.REPLY_KEYS]
        return any(shapes.is_output(value, last) for value in (*messages, *field.values[:GLANCE]))

    def _parts(self, field: Sampled) -> list[Sampled]:
        is_whole = self._rules.path(field.key) or _answers(field) or field.last_name in shapes.KEYS
        parts = [] if is_whole else parts_of(field)
        return parts if parts and not self.is_output(field) else [field]

    def _kind(self, field: Sampled) -> Kind:
        path = self.path(field)
        is_aside = vocabulary.names_an_id(field.name) or any(map(vocabulary.names_thinking, path))
        if is_aside or self._rules.is_no_board(field.key):
            return Kind.ASIDE
        if vocabulary.names_the_solution(field.name):
            return Kind.KEY
        if "error" in vocabulary.words_of(field.name):
            return Kind.REMARK
        if field.mostly(shapes.awaits_a_reply):
            return Kind.PROMPT
        if self.is_output(field):
            return Kind.TEXT if path[-1] in shapes.COPY_KEYS else Kind.OUTPUT
        if not self._rules.path(field.key) and _is_named_prompt(field, path):
            return Kind.PROMPT
        if _is_written(field, path):
            return Kind.WRITTEN
        return _by_content(field)


def holds_boards(field: Sampled) -> bool:
    return bool(field.size) or field.has_fpuzzles or field.mostly(has_board)


def has_reply(field: Sampled) -> bool:
    return any(map(holds_reply, field.values[:GLANCE]))


def asks(field: Sampled) -> bool:
    """Whether it has words to a model, and not only boards."""
    turns = shapes.prompt_in([*field.values[:GLANCE]])
    return any(map(is_prose, turns)) and not field.mostly(_is_board)


def is_prose(value: object) -> bool:
    if isinstance(value, list):
        return any(map(is_prose, value[:GLANCE]))
    is_text = isinstance(value, str) and _PROSE.search(value) and not _TOKEN.fullmatch(value)
    return bool(is_text) and not _is_board(value)


def _is_named_prompt(field: Sampled, path: Path) -> bool:
    in_request = any(part in shapes.PROMPT_KEYS for part in path)
    is_named = vocabulary.part_named(path[-1]) != "answer" and vocabulary.names_a_prompt(field.name)
    return (is_named or in_request) and asks(field)


def _is_written(field: Sampled, path: Path) -> bool:
    """`answer` alone is as often a worked solution. `response.text` is named by both its parts."""
    if vocabulary.names_a_text(path[-1]) and any(map(vocabulary.names_what_was_written, path)):
        return not field.mostly(lambda value: isinstance(value, int | float))
    if vocabulary.names_what_was_written(field.name):
        is_its_last_word = vocabulary.names_what_was_written(vocabulary.words_of(field.name)[-1])
        return _answers(field) or (is_its_last_word and field.mostly(is_prose))
    is_bare = holds_boards(field) and not field.mostly(is_prose)
    return _answers(field) and path[-1] != "answer" and not is_bare


def _by_content(field: Sampled) -> Kind:
    answers, prose, name = _answers(field), field.mostly(is_prose), field.last_name
    if holds_boards(field) and not prose:
        is_open = field.part != "answer" and field.mostly(lambda v: _is_open(v) or may_be_puzzle(v))
        return Kind.PUZZLE if is_open or field.part == "puzzle" else Kind.BOARD
    if not answers and field.mostly(_shows_a_puzzle):
        return Kind.TASK
    may_be_said = prose or "" in field.values or not field.values
    if has_reply(field) or (may_be_said and (answers or vocabulary.names_a_text(name))):
        return Kind.TEXT
    if answers:
        return Kind.BOARD
    is_remark = any(map(is_prose, field.values)) and not vocabulary.names_a_label(field.name)
    return Kind.REMARK if is_remark else Kind.OTHER


def _answers(field: Sampled) -> bool:
    is_named = field.part == "answer" or vocabulary.names_what_was_written(field.name)
    return vocabulary.is_answer(field.name, field.values) or (is_named and has_reply(field))


def _is_board(value: object) -> bool:
    return bool(board_size(value)) or may_be_puzzle(value)


def _is_open(board: object) -> bool:
    return bool(board_size(board)) and "" in digits_of(board)


def _shows_a_puzzle(value: object) -> bool:
    return any(is_prose(turn) and _is_open(final_board(turn)) for turn in shapes.prompt_in(value))
