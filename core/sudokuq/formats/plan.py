"""What is decided about an input, once, before it is read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from sudokuq.formats.cells.notation import Notation
from sudokuq.formats.frame import BARE, Column, Container, Frame, Key, values_of
from sudokuq.formats.literals import follow
from sudokuq.formats.notes import Interface, spelled
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.replies import final_board
from sudokuq.formats.vocabulary import part_named
from sudokuq.rules.options import JobRules, RuleOptions


class Role(Enum):
    BOARD = auto()
    GIVENS = auto()
    #: The setter's, beside the answer that is checked.
    SOLUTION = auto()
    #: Read by the grader, which hands on what it finds under another key.
    GRADED = auto()
    ID = auto()
    METADATA = auto()
    #: Copied into the metadata, under its title.
    KEPT = auto()
    #: Holds no board in the sample. A record where it does contradicts the plan.
    WATCHED = auto()
    #: Holds boards, but the user chose another field, or it only repeats the puzzle.
    PASSED_OVER = auto()
    #: Not looked at for a board: this is an id or a rule.
    IGNORED = auto()


class Field(NamedTuple):
    key: Key
    role: Role
    #: As notes name it: its name in quotes, or its number.
    title: str = ""
    #: The way from the field's value to the part of it that has this role.
    path: tuple[str, ...] = ()
    #: Whether that part is a model's reply, in which the board has yet to be found.
    is_reply: bool = False
    #: The last part of its name, by which an API's output is known.
    name: str = ""

    def part(self, value: object) -> object:
        value = follow(value, self.path)
        return final_board(value) if self.is_reply else value

    def parts(self, column: Column) -> Column:
        return list(map(self.part, values_of(column))) if self.path or self.is_reply else column


_OPTIONS = {
    Role.BOARD: ("field", "boards from field"),
    Role.GIVENS: ("givens-field", "givens from"),
    Role.ID: ("id-field", "ids from"),
}
_NOT_CHECKED = (Role.PASSED_OVER, Role.SOLUTION)


@dataclass(frozen=True)
class Plan:
    #: For boards of the usual size.
    notation: Notation
    #: The job's.
    rules: RuleOptions
    #: Finds the notation for another size, from the sample and some boards of that size.
    detect: Callable[[int, Sequence[object]], Notation]
    #: One key may have several roles, as when a puzzle is also its own id.
    fields: Sequence[Field] = (Field(BARE, Role.BOARD),)
    rule_fields: RuleFields = field(default_factory=RuleFields)
    #: None for values that a program handed over.
    container: Container | None = None
    #: The usual number of fields in a table's row.
    width: int = 0
    #: The options that the user gave. All else is a guess.
    stated: frozenset[str] = frozenset()
    #: The titles of the sample's fields that carry rules.
    carrying: Sequence[str] = ()
    #: Whether each board's puzzle was sought for it, in a field, a prompt or another input.
    is_graded: bool = False

    @property
    def may_lack_givens(self) -> bool:
        """In a file of puzzles and answers, a missing puzzle is more likely damage."""
        return self.is_graded or not self.container

    def sizes_vary(self, own: RuleOptions, has_givens: bool) -> bool:
        by_givens = self.is_graded and has_givens and not self.stated & {"size", "symbols"}
        return by_givens or own.any_size or self.rules.any_size

    @cached_property
    def by_role(self) -> dict[Role, Field]:
        return {field.role: field for field in self.fields}

    @cached_property
    def roles(self) -> dict[Key, Role]:
        read = (field for field in self.fields if field.role is not Role.KEPT)
        runs = ((f.key if isinstance(f.key, range) else [f.key], f.role) for f in read)
        return {key: role for keys, role in runs for key in keys}

    @cached_property
    def kept(self) -> list[Field]:
        return [field for field in self.fields if field.role is Role.KEPT]

    @cached_property
    def job(self) -> JobRules:
        """Refuses rules that no board of the usual size could be under."""
        if self.carrying or self.is_graded or self.rules.any_size:
            return self.rules.resolve_for_some(self.notation.size)
        return self.rules.resolve(self.notation.size)

    @cached_property
    def notations(self) -> dict[int, Notation]:
        """Each is decided when the first board of its size is met."""
        return {self.notation.size: self.notation}

    def notation_for(self, size: int, boards: Sequence[object]) -> Notation:
        if size not in self.notations:
            self.notations[size] = self.detect(size, boards)
        return self.notations[size]

    def watches(self, key: Key) -> bool:
        """Also a field that the sample lacked. Once the user chose the board, only its puzzle."""
        if self.roles.get(key, Role.WATCHED) is not Role.WATCHED or key == BARE:
            return False
        if "field" in self.stated:
            settled = Role.GIVENS in self.by_role or "givens-field" in self.stated
            return not settled and part_named(self.rule_fields.name(key)) == "puzzle"
        return key in self.roles or not self.rule_fields.is_no_board(key)

    def described(self, interface: Interface) -> str:
        size = "any size" if self.rules.any_size else f"{self.notation.size}×{self.notation.size}"
        choices = [("input-format", self.container), ("size", size)]
        choices.append(("symbols", f"symbols {self.notation}"))
        for _, role, title, *_ in self.fields:
            if role in _OPTIONS and title:
                choices.append((_OPTIONS[role][0], f"{_OPTIONS[role][1]} {title}"))
        if titles := ", ".join(filter(None, self.carrying[:12])):
            choices.append(("rules-field", f"rules from {titles}"))
        ways = {o: spelled(o.replace("-", "_"), interface) for o, _ in choices}
        marked = (f"{c} ({'as given' if o in self.stated else ways[o]})" for o, c in choices)
        others = ", ".join([f.title for f in self.fields if f.role in _NOT_CHECKED][:12])
        text = ", ".join(marked) + f"; not checking field {others}" * bool(others)
        if "" in self.carrying and Role.GIVENS not in self.by_role:
            text += "; where a puzzle brings its solution, that is what is checked"
        return text


class Reading(NamedTuple):
    plan: Plan
    frames: Iterator[Frame]
