"""From a sample to a plan: the only code that guesses.

`container` names the kind of input. Plain text may be `tables` or `grids`, and `score` ranks them.
`fields` and `roles` say what each column is, and `notation` finds the size and the symbols.
`pairs` joins puzzles and answers that are boards of their own.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from sudokuq.formats.cells.likeness import has_board
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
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
from sudokuq.formats.sniff.pairs import paired
from sudokuq.formats.sniff.roles import carrying, choose_roles
from sudokuq.rules.options import RuleOptions

# So many titles in a row end the search for records.
_MOST_LOOKED_AT = 30 * SAMPLE_LENGTH
_TAKEN = (Role.BOARD, Role.GIVENS, Role.SOLUTION, Role.ID)


def plan_for(
    container: Container, frames: Iterable[Frame], options: InputOptions, rules: RuleOptions
) -> tuple[Plan, Iterator[Frame]]:
    """The plan that the first records suggest, and all the frames again."""
    rest = iter(frames)
    first, records = _sample(rest)
    plan = _plan(container, first, records, options, rules)
    every: Iterator[Frame] = chain(first, rest)
    board = plan.by_role[Role.BOARD]
    is_alone = not (options.givens_field or options.extract or Role.GIVENS in plan.by_role)
    if is_alone and not (isinstance(board.key, range) or board.path):
        in_pairs, every = paired(plan, first, every)
        if in_pairs:
            named = replace(options, field="answer", givens_field="puzzle")
            first, records = _sample(every)
            pairs = _plan(container, first, records, named, rules)
            return replace(pairs, stated=plan.stated), chain(first, every)
    return plan, every


def _plan(
    container: Container,
    first: list[Frame],
    records: list[Record],
    options: InputOptions,
    rules: RuleOptions,
) -> Plan:
    names = first[0].names if first else ()
    fields, more_follow = fields_of(records, names), len(records) == SAMPLE_LENGTH
    inside = part_of(fields, options.rules_field or "")
    rule_fields = RuleFields(
        options.rules_field, names, (inside.key, inside.path) if inside else None, rules
    )
    roles = choose_roles(fields, options, rule_fields, more_follow)
    if isinstance(container, Grids) and BARE in first[0].columns:
        refuse_region_maps(first[0] if len(first[0]) else first[-1])
    values, by_role = {f.key: f.values for f in fields}, {f.role: f for f in roles}
    layers = [by_role[role] for role in (Role.GIVENS, Role.BOARD) if role in by_role]
    columns = [[*map(layer.part, values.get(layer.key, []))] for layer in layers]
    sample, alphabet = [*chain(*reversed(columns))], stated_alphabet(options)
    # What holds other boards is harmless, unless they are puzzles with rules.
    boards = {f.key for f in fields if f.size and not any(map(may_be_puzzle, f.values))}
    taken = [f.key for f in roles if f.role in _TAKEN and (f.is_reply or not f.path)]
    taken += [f.key for f in roles if f.role is Role.PASSED_OVER and f.key in boards]
    runs = (key if isinstance(key, range) else [key] for key in taken)
    rule_fields = replace(rule_fields, taken={*chain(*runs)})
    if carried := carrying(fields, rule_fields, sample):
        usual = [record for record in records if not states_a_size(record, rule_fields)]
        columns[:0] = ([layer.part(record.get(layer.key)) for record in usual] for layer in layers)
    size = rules.fixed_size or (alphabet and len(alphabet.symbols))
    return Plan(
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
