"""What a record's fields say about its rules.

A field is read, or is named as unchecked, or only shares a name with a rule, as `"size": "large"`
does. One that is in a shape that we read, but makes no sense, makes its board malformed.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import isqrt
from numbers import Real

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.references import refers_to_cells
from sudokuq.formats.cells.tokens import ROUNDED
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import SHARED, Record
from sudokuq.formats.literals import opened
from sudokuq.formats.own_rules.cages import read_cages
from sudokuq.formats.own_rules.fields import CHOSEN, SPILLED, RuleFields
from sudokuq.formats.own_rules.stated import box_in, stated_rules
from sudokuq.formats.vocabulary import (
    BOX_SIDES,
    READ,
    RULES,
    field_name,
    names_the_kind,
    names_the_rules,
    rule_in,
    rule_word,
    rules_named,
    states_a_rule,
)
from sudokuq.rules.constraint_types import TYPES
from sudokuq.rules.constraints import (
    Constraint,
    StrangeRuleError,
    at_place,
    check_limits,
    parse_constraint,
    whole_number,
)
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.rules.ruleset import MAX_SIZE, SIZES, region_labels
from sudokuq.rules.variants import VARIANTS, Box

_YES = re.compile(r"true|yes|1(?:\.0)?", re.IGNORECASE)
_NO = re.compile(r"false|no|0(?:\.0)?|none|null|nan|n/?a|-|\[\]|\{\}|", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?")
_NUMBERS = re.compile(r"[\[(]\s*\d+, ?\d+[\]),]")


def own_rules(
    fields: Mapping[str, object], job: RuleOptions, puzzle: RuleOptions = NO_RULES
) -> RuleOptions:
    """`puzzle` is what is already known to lie over the fields' rules."""
    if isinstance(shared := fields.get(SHARED), Mapping):
        its_own = {name: value for name, value in fields.items() if name != SHARED}
        puzzle = own_rules(its_own, job.beneath(own_rules(shared, job)), puzzle)
        fields = shared
    return _Reader(fields).rules(job, puzzle) if fields else puzzle


def states_rules(fields: Mapping[str, object]) -> bool:
    """Whether these fields are more than a shared name. `box_width` alone counts."""
    halves = set().union(*BOX_SIDES).intersection(map(field_name, fields))
    try:
        return bool(halves) or own_rules(fields, NO_RULES) != NO_RULES
    except BadInputError:
        return True


def states_a_size(record: Record, fields: RuleFields) -> bool:
    """Such a record has no say in the size of those that do not."""
    try:
        own = own_rules(fields.gathered(record), NO_RULES)
    except BadInputError:
        return True
    return bool(own.size) or any(map(may_be_puzzle, record.values()))


class _Reader:
    def __init__(self, fields: Mapping[str, object]) -> None:
        self._read: dict[str, object] = {}
        self._stated, self._variants, self._unchecked = NO_RULES, list[str](), list[str]()
        #: Rules that the record says it has: as it writes each, and its word.
        self._named: dict[str, str] = {}
        for name, value in fields.items():
            self._sort(name, value, CHOSEN in fields)

    def rules(self, job: RuleOptions, puzzle: RuleOptions) -> RuleOptions:
        size, regions = whole_number(self._read.get("size")), self._regions()
        size = size if size in SIZES else None
        constraints, (cages, labelled_size) = self._constraints(), self._cages()
        if size and labelled_size not in (None, size):
            raise BadInputError(f"cages: the labels are for another size than {size}×{size}")
        loose = RuleOptions.checked(
            size or labelled_size,
            None if regions else self._box(),
            self._variants,
            regions,
            (*constraints, *cages),
        )
        own = loose.beneath(self._stated).beneath(puzzle)
        missing = (n for n, word in self._named.items() if RULES[word] not in job.names | own.names)
        return replace(own, unchecked=(*own.unchecked, *self._unchecked, *missing))

    def _sort(self, name: str, value: object, has_chosen: bool) -> None:
        plain, last = field_name(name), name.rpartition(".")[2]
        # One that lies deep in the record, or is there twice, is only named.
        is_read = last == name and not name.endswith(")")
        is_kind, is_surely_kind = names_the_kind(last)
        if name == SPILLED:
            raise BadInputError("the line has more fields than the header; quote those with commas")
        if name == CHOSEN or (
            is_read and plain == "rules" and _is_stated(value) and not has_chosen
        ):
            self._stated = stated_rules(value)
        elif is_kind:
            self._add_kinds(name, opened(value), is_surely_kind)
        elif is_read and plain in READ and plain not in self._read:
            self._read[plain] = opened(value)
        elif names_the_rules(last):
            self._unchecked += [name] * states_a_rule(opened(value))
        else:
            self._add_field(name, opened(value))

    def _add_kinds(self, name: str, value: object, surely: bool = True) -> None:
        """A `variant` always names kinds of Sudoku, but a `type` is as often `training`."""
        if isinstance(value, Mapping):  # Flags by name; or from XML, one <variant>.
            flags = {key: str(flag) for key, flag in value.items() if not _NO.fullmatch(str(flag))}
            value = [key if _YES.fullmatch(flag) else flag for key, flag in flags.items()]
        for item in value if isinstance(value, list) else [value]:
            self._unchecked += [name] * (surely and isinstance(item, list | Mapping))
            for label in re.split(r"[,;+|&]", item) if isinstance(item, str) else ():
                named, rest = rules_named(label.strip())
                self._named |= named
                if not rest:
                    self._variants += VARIANTS.keys() & map(RULES.get, named.values())
                elif surely or "doku" in label.lower():
                    is_prose = len(rest) > 3
                    self._unchecked.append(
                        name if is_prose else " ".join(rest) if named else label.strip()
                    )

    def _add_field(self, name: str, value: object) -> None:
        """One that is named after a rule: a flag, a count, or the rule in another shape."""
        last, text = name.rpartition(".")[2], str(value).strip()
        word = rule_in(last) or (rule_word(last) if _YES.fullmatch(text) else "")
        if _NO.fullmatch(text):
            return
        if word in RULES and (_YES.fullmatch(text) or _NUMBER.fullmatch(text)):
            self._named[name] = word
        elif word in RULES or _NUMBERS.search(text) or refers_to_cells(name, value):
            self._unchecked.append(name)

    def _box(self) -> Box | None:
        stated = self._read.get("box")
        forms = [stated, *([*map(self._read.get, sides)] for sides in BOX_SIDES)]
        for box in filter(None, map(box_in, forms)):
            if max(box) <= MAX_SIZE and box[0] * box[1] in SIZES:
                return box
        if isinstance(stated, Mapping) and box_in([*stated.values()]):
            self._unchecked.append("box")  # Which side is which?
        return None

    def _regions(self) -> str | list[object] | None:
        value = self._read.get("regions")
        value = str(value) if isinstance(value, Real) and value < 10**625 else value
        if not isinstance(value, str | list):
            self._add_field("regions", value)
            return None
        labels = region_labels(value)
        of_cells = any(isinstance(item, Mapping) for item in value) or "[" in labels
        # One that lacks a label or a row is still a map, and is refused as such.
        few_labels = len(labels) >= 12 and len(set(labels)) <= isqrt(len(labels)) + 2
        if few_labels and not of_cells:
            return value
        if of_cells or sum(map(str.isdecimal, labels)) >= 15 or ROUNDED.fullmatch(str(value)[:30]):
            self._unchecked.append("regions")
        self._add_field("regions", value)
        return None

    def _constraints(self) -> list[Constraint]:
        value, found = self._read.get("constraints"), []
        if not isinstance(value, list):
            # An object of numbers alone, such as {"max_time": 30}, only shares the name.
            members = value.items() if isinstance(value, Mapping) else [("", value or None)]
            stated = (
                rule_in(n) or v is True or states_a_rule(v) or _NUMBERS.search(str(v))
                for n, v in members
            )
            self._unchecked += ["constraints"] * any(stated)
            return []
        check_limits(len(value), 0)
        for number, item in enumerate(value):
            try:
                with at_place(f"constraint {number}"):
                    found.append(parse_constraint(item))
            except StrangeRuleError:
                name = item.get("type") if isinstance(item, Mapping) else None
                if isinstance(item, str):
                    self._add_kinds("constraints", item)
                else:
                    is_new = isinstance(name, str) and name and name not in TYPES
                    self._unchecked.append(str(name) if is_new else "constraints")
        check_limits(0, sum(constraint.length for constraint in found))
        return found

    def _cages(self) -> tuple[tuple[Constraint, ...], int | None]:
        cages, sums = self._read.get("cages"), self._read.get("sums")
        with suppress(StrangeRuleError), at_place("cages"):
            if cages not in (None, []):
                return read_cages(cages, sums)
        if not (_NO.fullmatch(str(sums)) or _NUMBER.fullmatch(str(sums))):
            self._unchecked.append("cages")  # Sums, with no cages that we can read.
        self._add_field("cages", cages)
        return (), None


def _is_stated(value: object) -> bool:
    is_text = isinstance(value, str) and value.lstrip().startswith("{")
    return is_text or isinstance(value, Mapping) or may_be_puzzle(value)
