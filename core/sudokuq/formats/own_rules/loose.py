"""What a record's fields say about its rules.

A field is read, or is named as unchecked, or only shares a name with a rule, as `"size": "large"`
does. One that is in a shape that we read, but makes no sense, makes its board malformed. So does
anything unknown in rules that are stated as such: our object, or an f-puzzles puzzle.
"""

import re
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import isqrt
from numbers import Real

from sudokuq.errors import BadInputError, StrangeRuleError
from sudokuq.formats import vocabulary
from sudokuq.formats.cells.likeness import refers_to_cells
from sudokuq.formats.cells.tokens import ROUNDED
from sudokuq.formats.fpuzzles.converting import rules_of
from sudokuq.formats.fpuzzles.finding import foreign_link, may_be_puzzle, puzzle_in
from sudokuq.formats.frame import SHARED, Record
from sudokuq.formats.literals import opened
from sudokuq.formats.own_rules.cages import read_cages
from sudokuq.formats.own_rules.fields import CHOSEN, SPILLED, RuleFields
from sudokuq.rules.constraint_types import TYPES
from sudokuq.rules.constraints import (
    Constraint,
    at_place,
    check_limits,
    parse_constraint,
    parse_constraints,
    whole_number,
)
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.rules.ruleset import MAX_SIZE, SIZES, VARIANTS, Box, parse_box, region_labels

_KEYS = ("size", "box", "variants", "regions", "constraints")
_YES = re.compile(r"true|yes|1(?:\.0)?", re.IGNORECASE)
_NO = re.compile(r"false|no|0(?:\.0)?|none|null|nan|n/?a|-|\[\]|\{\}|", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?")
_NUMBERS = re.compile(r"[\[(]\s*\d+, ?\d+[\]),]")


def stated_rules(value: object) -> RuleOptions:
    """From an object, JSON text or a link."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    value = opened(value)
    if puzzle := puzzle_in(value):
        return rules_of(puzzle)
    if not isinstance(value, Mapping):
        if isinstance(value, str) and "://" in value:
            no_puzzle = "this link holds no puzzle itself, and nothing is ever fetched"
            raise BadInputError(foreign_link(value) or no_puzzle)
        if isinstance(value, str) and value.lstrip().startswith("{"):
            raise BadInputError("the rules are not valid JSON")
        raise BadInputError(f"rules are JSON or an f-puzzles link, not {reprlib.repr(value)}")
    for key in value:
        if key not in _KEYS and value[key] is not None:
            known = ", ".join(_KEYS)
            raise BadInputError(f"unknown key {reprlib.repr(key)} in the rules; it may be {known}")
    size, box, variants, regions, constraints = (opened(value.get(key)) for key in _KEYS)
    if size not in (None, "any") and whole_number(size) is None:
        raise _wrong("size", 'a number or "any"', size)
    if box is not None and box_in(box) is None:
        raise _wrong("box", "[rows, columns]", box)
    names = variants.split(",") if isinstance(variants, str) else variants or []
    if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
        raise _wrong("variants", "a list of names", variants)
    if not isinstance(regions, str | list | tuple | None):
        raise _wrong("regions", "a label for each cell", regions)
    return RuleOptions.checked(
        "any" if size == "any" else whole_number(size),
        box_in(box),
        [name.strip() for name in names if name],
        regions,
        () if constraints is None else parse_constraints(constraints),
    )


def box_in(value: object) -> Box | None:
    if isinstance(value, str):
        with suppress(BadInputError):
            return parse_box(value.replace(",", "x"))
    if isinstance(value, list | tuple) and len(value) == 2:
        rows, columns = map(whole_number, value)
        return None if rows is None or columns is None else (rows, columns)
    return None


def _wrong(key: str, wanted: str, found: object) -> BadInputError:
    return BadInputError(f"{key} must be {wanted}, not {reprlib.repr(found)}")


def own_rules(
    fields: Mapping[str, object], job: RuleOptions, puzzle: RuleOptions = NO_RULES
) -> RuleOptions:
    """`puzzle` is what is already known to lie over the fields' rules."""
    if isinstance(shared := fields.get(SHARED), Mapping):
        its_own = {name: value for name, value in fields.items() if name != SHARED}
        puzzle = own_rules(its_own, job.beneath(own_rules(shared, job)), puzzle)
        fields = shared
    return _Reader(fields).rules(job, puzzle) if fields else puzzle


def rules_in(record: Record, fields: RuleFields) -> RuleOptions | None:
    """Those that a record of the sample has by itself. None if they make no sense."""
    with suppress(BadInputError):
        return own_rules(fields.gathered(record), NO_RULES)
    return None


def states_a_size(record: Record, fields: RuleFields) -> bool:
    """Such a record has no say in the size of those that do not."""
    own = rules_in(record, fields)
    return not own or bool(own.size) or any(map(may_be_puzzle, record.values()))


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
        box, size = None if regions else self._box(), size or labelled_size
        loose = RuleOptions.checked(size, box, self._variants, regions, (*constraints, *cages))
        own = loose.beneath(self._stated).beneath(puzzle)
        checked = job.names | own.names
        missing = (n for n, word in self._named.items() if vocabulary.RULES[word] not in checked)
        return replace(own, unchecked=(*own.unchecked, *self._unchecked, *missing))

    def _sort(self, name: str, value: object, chosen: bool) -> None:
        plain, last = vocabulary.field_name(name), name.rpartition(".")[2]
        # One that lies deep in the record, or is there twice, is only named.
        is_read = last == name and not name.endswith(")")
        is_kind, is_surely_kind = vocabulary.names_the_kind(last)
        if name == SPILLED:
            raise BadInputError("the line has more fields than the header; quote those with commas")
        if isinstance(value, RuleOptions):
            self._stated = self._stated.beneath(value)
        elif name == CHOSEN or (is_read and plain == "rules" and not chosen and _is_stated(value)):
            self._stated = self._stated.beneath(stated_rules(value))
        elif is_kind:
            self._add_kinds(name, opened(value), is_surely_kind)
        elif is_read and plain in vocabulary.READ and plain not in self._read:
            self._read[plain] = opened(value)
        elif vocabulary.names_the_rules(last):
            self._unchecked += [name] * vocabulary.states_a_rule(opened(value))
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
                named, rest = vocabulary.rules_named(label.strip())
                self._named |= named
                if not rest:
                    self._variants += VARIANTS.keys() & map(vocabulary.RULES.get, named.values())
                elif surely or "doku" in label.lower():
                    unknown = " ".join(rest) if named else label.strip()
                    self._unchecked.append(name if len(rest) > 3 else unknown)

    def _add_field(self, name: str, value: object) -> None:
        """One that is named after a rule: a flag, a count, or the rule in another shape."""
        last, text = name.rpartition(".")[2], str(value).strip()
        says_yes = bool(_YES.fullmatch(text))
        word = vocabulary.rule_in(last) or vocabulary.rule_word(last) * says_yes
        if _NO.fullmatch(text):
            return
        if word in vocabulary.RULES and (says_yes or _NUMBER.fullmatch(text)):
            self._named[name] = word
        elif word in vocabulary.RULES or _NUMBERS.search(text) or refers_to_cells(name, value):
            self._unchecked.append(name)

    def _box(self) -> Box | None:
        stated = self._read.get("box")
        forms = [stated, *([*map(self._read.get, sides)] for sides in vocabulary.BOX_SIDES)]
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
            members = value.items() if isinstance(value, Mapping) else ()
            stated = (vocabulary.rule_in(n) or not _NUMBER.fullmatch(str(v)) for n, v in members)
            is_rule = any(stated) if members else vocabulary.states_a_rule(value)
            self._unchecked += ["constraints"] * is_rule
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
