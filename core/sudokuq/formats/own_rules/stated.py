"""Rules that are written as such: our object, or an f-puzzles puzzle. All else is refused."""

import reprlib
from collections.abc import Mapping
from contextlib import suppress

from sudokuq.errors import BadInputError
from sudokuq.formats.fpuzzles.converting import rules_of
from sudokuq.formats.fpuzzles.finding import puzzle_in
from sudokuq.formats.fpuzzles.links import foreign_link
from sudokuq.formats.literals import opened
from sudokuq.rules.constraints import parse_constraints, whole_number
from sudokuq.rules.options import RuleOptions
from sudokuq.rules.ruleset import parse_box
from sudokuq.rules.variants import Box

_KEYS = ("size", "box", "variants", "regions", "constraints")


def stated_rules(value: object) -> RuleOptions:
    """From an object, JSON text or a link."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    value = opened(value)
    if puzzle := puzzle_in(value):
        return rules_of(puzzle)
    if not isinstance(value, Mapping):
        if isinstance(value, str) and "://" in value:
            raise BadInputError(
                foreign_link(value)
                or "this link holds no puzzle itself, and nothing is ever fetched"
            )
        broken = isinstance(value, str) and value.lstrip().startswith("{")
        raise BadInputError(
            "the rules are not valid JSON"
            if broken
            else f"rules are a JSON object or an f-puzzles link, not {reprlib.repr(value)}"
        )
    for key in value:
        if key not in _KEYS and value[key] is not None:
            raise BadInputError(
                f"unknown key {reprlib.repr(key)} in the rules; the known are {', '.join(_KEYS)}"
            )
    size, box, variants, regions, constraints = (opened(value.get(key)) for key in _KEYS)
    if size not in (None, "any") and whole_number(size) is None:
        raise _wrong("size", 'a number or "any"', size)
    if box is not None and box_in(box) is None:
        raise _wrong("box", "[rows, columns]", box)
    names = (
        variants.split(",") if isinstance(variants, str) else [] if variants is None else variants
    )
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
