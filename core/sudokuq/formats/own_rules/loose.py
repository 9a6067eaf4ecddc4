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
from sudokuq.formats.cells.tokens import ROUNDED
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import SHARED, Record
from sudokuq.formats.own_rules.cages import read_cages
from sudokuq.formats.own_rules.fields import CHOSEN, HIDING, SPILLED, RuleFields
from sudokuq.formats.own_rules.stated import box_in, decoded, stated_rules
from sudokuq.formats.own_rules.unread import Unread, is_prose, is_yes
from sudokuq.formats.own_rules.vocabulary import (
    BOX_SIDES,
    READ,
    RULES,
    field_name,
    names_the_kind,
    rule_word,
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

_YES_OR_NO = ("true", "false", "yes", "no", "0", "1")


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
    """Whether these fields are more than prose or a shared name. `box_width` alone counts."""
    halves = set().union(*BOX_SIDES).intersection(map(field_name, fields))
    try:
        return bool(halves) or replace(own_rules(fields, NO_RULES), prose=False) != NO_RULES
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
        self._stated, self._unread = NO_RULES, Unread()
        for name, value in fields.items():
            self._sort(name, value)

    def rules(self, job: RuleOptions, puzzle: RuleOptions) -> RuleOptions:
        size, regions = whole_number(self._read.get("size")), self._regions()
        size = size if size in SIZES else None
        cages, labelled_size = self._cages()
        if size and labelled_size not in (None, size):
            raise BadInputError(f"cages: the labels are for another size than {size}×{size}")
        loose = RuleOptions.checked(
            size or labelled_size,
            None if regions else self._box(),
            self._variants(),
            regions,
            (*self._constraints(), *cages),
        )
        own = loose.beneath(self._stated).beneath(puzzle)
        unchecked = (*own.unchecked, *self._unread.left_over(job.names | own.names))
        return replace(own, unchecked=unchecked, prose=own.prose or self._unread.prose)

    def _sort(self, name: str, value: object) -> None:
        plain, last = field_name(name), name.rpartition(".")[2]
        # One that lies deep in the record, or is there twice, is only named.
        is_read = last == name and not name.endswith(")")
        if name == SPILLED:
            raise BadInputError("the line has more fields than the header; quote those with commas")
        if name == HIDING and isinstance(value, Mapping):
            self._unread.unchecked += value
        elif name == CHOSEN or (is_read and plain == "rules" and _is_stated(value)):
            self._stated = stated_rules(value)
        elif is_read and plain in READ and plain not in self._read:
            self._read[plain] = decoded(value)
        elif plain in ("rules", "ruleset"):
            self._unread.add_description(name, decoded(value))
        elif names_the_kind(last) or field_name(last) == "variants":
            self._unread.add_label(decoded(value))
        else:
            self._unread.add_field(name, decoded(value))

    def _box(self) -> Box | None:
        stated = self._read.get("box")
        forms = [stated, *([*map(self._read.get, sides)] for sides in BOX_SIDES)]
        for box in filter(None, map(box_in, forms)):
            if max(box) <= MAX_SIZE and box[0] * box[1] in SIZES:
                return box
        if isinstance(stated, Mapping) and box_in([*stated.values()]):
            self._unread.unchecked.append("box")  # Which side is which?
        return None

    def _variants(self) -> list[str]:
        value, known = self._read.get("variants"), []
        if isinstance(value, Mapping):  # Flags by name; or from XML, one <variant>.
            flags = all(str(flag).lower() in _YES_OR_NO for flag in value.values())
            value = [name for name in value if is_yes(value[name])] if flags else [*value.values()]
        if isinstance(value, str) and not (is_prose(value) or value.isdecimal()):
            value = re.split(r"[,;+|]", value)
        for name in value if isinstance(value, list) else [value]:
            if not (isinstance(name, str) and isinstance(value, list)):
                self._unread.add_description("variants", [name])
            elif (ours := RULES.get(rule_word(name[:40]), "")) in VARIANTS:
                known.append(ours)
            else:
                self._unread.add_name(name)
        return known

    def _regions(self) -> str | list[object] | None:
        value = self._read.get("regions")
        value = str(value) if isinstance(value, Real) and value < 10**625 else value
        if not isinstance(value, str | list):
            self._unread.add_field("regions", value)
            return None
        labels = region_labels(value)
        of_cells = any(isinstance(item, Mapping) for item in value) or "[" in labels
        # One that lacks a label or a row is still a map, and is refused as such.
        few_labels = len(labels) >= 12 and len(set(labels)) <= isqrt(len(labels)) + 2
        if few_labels and not of_cells:
            return value
        if of_cells or sum(map(str.isdecimal, labels)) >= 15 or ROUNDED.fullmatch(str(value)[:30]):
            self._unread.unchecked.append("regions")
        return None

    def _constraints(self) -> list[Constraint]:
        value, found = self._read.get("constraints"), []
        if not isinstance(value, list):
            if isinstance(value, str):
                self._unread.add_description("constraints", value)
            else:
                self._unread.add_field("constraints", value)
            return []
        check_limits(len(value), 0)
        for number, item in enumerate(value):
            try:
                with at_place(f"constraint {number}"):
                    found.append(parse_constraint(item))
            except StrangeRuleError:
                name = item.get("type") if isinstance(item, Mapping) else None
                if isinstance(item, str):
                    self._unread.add_name(item)
                else:
                    is_new = isinstance(name, str) and name and name not in TYPES
                    self._unread.unchecked.append(str(name) if is_new else "constraints")
        check_limits(0, sum(constraint.length for constraint in found))
        return found

    def _cages(self) -> tuple[tuple[Constraint, ...], int | None]:
        cages, sums = self._read.get("cages"), self._read.get("sums")
        with suppress(StrangeRuleError), at_place("cages"):
            if cages not in (None, []):
                return read_cages(cages, sums)
        if re.search(r"\d[,;|' ]+\d", str(sums)[:100]):  # Sums, with no cages that we can read.
            self._unread.unchecked.append("cages")
        else:
            self._unread.add_field("cages", cages)
        return (), None


def _is_stated(value: object) -> bool:
    is_text = isinstance(value, str) and value.lstrip().startswith("{")
    return is_text or isinstance(value, Mapping) or may_be_puzzle(value)
