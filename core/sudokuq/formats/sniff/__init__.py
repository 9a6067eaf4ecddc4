"""From a sample to a plan: the only code that guesses.

`container` names the kind of input. Plain text may be `tables` or `grids`, and `score` ranks them.
`fields` and `roles` say what each column is, and `notation` finds the size and the symbols.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from sudokuq.formats.cells.likeness import has_board
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.frame import BARE, Aside, Container, Frame, Record
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.own_rules.loose import states_a_size
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.sniff.fields import fields_of, part_of, usual_width
from sudokuq.formats.sniff.notation import (
    detect_notation,
    detect_size,
    notations_from,
    refuse_region_maps,
    stated_alphabet,
)
from sudokuq.formats.sniff.roles import carrying, choose_roles
from sudokuq.rules.options import RuleOptions

# So many titles in a row end the search for records.
_MOST_LOOKED_AT = 30 * SAMPLE_LENGTH


def plan_for(
    container: Container, frames: Iterable[Frame], options: InputOptions, rules: RuleOptions
) -> tuple[Plan, Iterator[Frame]]:
    """The plan that the first records suggest, and all the frames again."""
    rest = iter(frames)
    first, records = _sample(rest)
    names = first[0].names if first else ()
    fields, more_follow = fields_of(records, names), len(records) == SAMPLE_LENGTH
    inside = part_of(fields, options.rules_field or "")
    rule_fields = RuleFields(
        options.rules_field, names, (inside.key, inside.path) if inside else None
    )
    roles = choose_roles(fields, options, rule_fields, more_follow)
    if isinstance(container, Grids):
        refuse_region_maps(first[0] if len(first[0]) else first[-1])
    values, by_role = {f.key: f.values for f in fields}, {f.role: f for f in roles}
    layers = [by_role[role] for role in (Role.GIVENS, Role.BOARD) if role in by_role]
    columns = [[*map(layer.part, values.get(layer.key, []))] for layer in layers]
    sample, alphabet = [*chain(*reversed(columns))], stated_alphabet(options)
    taken = [f.key for f in (*layers, by_role.get(Role.ID)) if f and not f.path]
    rule_fields = replace(rule_fields, taken=taken)
    if carried := carrying(fields, rule_fields, sample):
        usual = [record for record in records if not states_a_size(record, rule_fields)]
        columns[:0] = ([layer.part(record.get(layer.key)) for record in usual] for layer in layers)
    size = rules.fixed_size or (alphabet and len(alphabet.symbols))
    plan = Plan(
        detect_notation(sample, size or detect_size(*columns, *values.values()), alphabet),
        rules,
        notations_from(sample),
        roles,
        rule_fields,
        container,
        usual_width(records),
        frozenset(options.stated | ({"size"} if rules.size or rules.any_size else set())),
        carried,
    )
    return plan, chain(first, rest)


def _sample(frames: Iterator[Frame]) -> tuple[list[Frame], list[Record]]:
    """The first records, and the frames that were taken to find them."""
    taken, looked_at = [], 0
    records: list[Record] = []
    while len(records) < SAMPLE_LENGTH and looked_at < _MOST_LOOKED_AT:
        if (frame := next(frames, None)) is None:
            break
        taken.append(frame)
        looked_at += len(frame) + 1
        records += islice(_records(frame), SAMPLE_LENGTH - len(records))
    return taken, records


def _records(frame: Frame) -> Iterator[Record]:
    for record in frame.records():
        if not isinstance(record.get(BARE), Aside):
            yield record
        elif has_board(dict(record)):  # A line that starts with #, but has a board in a field.
            yield {key: value for key, value in record.items() if key != BARE}
