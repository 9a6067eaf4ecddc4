"""From a sample to a plan: the only code that guesses.

`container` names the kind of input, and `layouts` how plain text is laid out, as a table or grids.
`fields` and `roles` say what each column is, and `notation` finds the size and the symbols.
`pairs` joins puzzles and answers that are boards of their own.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import parse_symbols, spelled
from sudokuq.formats.cells.likeness import has_board, map_size, tokens_of
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Aside, Container, Frame, Record
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.own_rules.loose import states_a_size
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.sniff.fields import fields_of, part_of, usual_width
from sudokuq.formats.sniff.notation import detect_notation, detect_size, notations_from
from sudokuq.formats.sniff.pairs import paired
from sudokuq.formats.sniff.roles import carrying, choose_roles
from sudokuq.rules.options import RuleOptions

# So many titles in a row end the search for records.
_MOST_LOOKED_AT = 30 * SAMPLE_LENGTH
#: The frames that were taken, and the first records in them.
_Sample = tuple[list[Frame], list[Record]]
_TAKEN = (Role.BOARD, Role.GIVENS, Role.SOLUTION, Role.ID)


def stated_size(options: InputOptions, rules: RuleOptions) -> int | None:
    """By the rules or the symbols, which are refused at once if they do not fit it."""
    alphabet = parse_symbols(options.symbols)
    size = rules.fixed_size or (len(alphabet.symbols) if alphabet and not rules.any_size else None)
    if size:
        rules.resolve_for_some(size)
        detect_notation((), size, alphabet)
    return size


def plan_for_one(board: object, size: int | None, options: InputOptions, job: RuleOptions) -> Plan:
    size = size or detect_size([board])
    notation = detect_notation([board], size, parse_symbols(options.symbols))
    return Plan(notation, job, notations_from(()), carrying=[""] * may_be_puzzle(board))


def plan_for(
    container: Container, frames: Iterable[Frame], options: InputOptions, rules: RuleOptions
) -> tuple[Plan, Iterator[Frame]]:
    """The plan that the first records suggest, and all the frames again."""
    sample = _sample(rest := iter(frames))
    plan = _plan(container, sample, options, rules)
    board, every = plan.by_role[Role.BOARD], chain(sample[0], rest)
    has_givens = options.givens_field or options.extract or Role.GIVENS in plan.by_role
    if has_givens or isinstance(board.key, range) or board.path:
        return plan, every
    in_pairs, rest = paired(plan, sample[0], every)
    if not in_pairs:
        return plan, rest
    sample, named = _sample(rest), replace(options, field="answer", givens_field="puzzle")
    pairs = replace(_plan(container, sample, named, rules), stated=plan.stated)
    return pairs, chain(sample[0], rest)


def _plan(container: Container, sample: _Sample, options: InputOptions, rules: RuleOptions) -> Plan:
    first, records = sample
    names = first[0].names if first else ()
    fields, more_follow = fields_of(records, names), len(records) == SAMPLE_LENGTH
    inside = part_of(fields, options.rules_field or "")
    place = (inside.key, inside.path) if inside else None
    rule_fields = RuleFields(options.rules_field, names, place, rules)
    roles = choose_roles(fields, options, rule_fields, more_follow)
    if isinstance(container, Grids) and BARE in first[0].columns:
        _refuse_a_map_of_regions(first[0] if len(first[0]) else first[-1])
    values, by_role = {f.key: f.values for f in fields}, {f.role: f for f in roles}
    layers = [by_role[role] for role in (Role.GIVENS, Role.BOARD) if role in by_role]
    columns = [[*map(layer.part, values.get(layer.key, []))] for layer in layers]
    boards, alphabet = [*chain(*reversed(columns))], parse_symbols(options.symbols)
    # What holds other boards is harmless, unless they are puzzles with rules.
    harmless = {f.key for f in fields if f.size and not any(map(may_be_puzzle, f.values))}
    taken = [f.key for f in roles if f.role in _TAKEN and (f.is_reply or not f.path)]
    taken += [f.key for f in roles if f.role is Role.PASSED_OVER and f.key in harmless]
    runs = (key if isinstance(key, range) else [key] for key in taken)
    rule_fields = replace(rule_fields, taken={*chain(*runs)})
    if carried := carrying(fields, rule_fields, boards):
        usual = [record for record in records if not states_a_size(record, rule_fields)]
        columns[:0] = ([layer.part(record.get(layer.key)) for record in usual] for layer in layers)
    size = rules.fixed_size or (alphabet and len(alphabet.symbols))
    notation = detect_notation(boards, size or detect_size(*columns, *values.values()), alphabet)
    stated = frozenset(options.stated | ({"size"} if rules.size or rules.any_size else set()))
    plan = Plan(notation, rules, notations_from(boards), roles, rule_fields, container)
    return replace(plan, width=usual_width(records), stated=stated, carrying=carried)


def _refuse_a_map_of_regions(frame: Frame) -> None:
    """A jigsaw's, under its puzzle: N patches of N cells."""
    grid = frame.record(1).get(BARE) if len(frame) > 1 else None
    if set(Counter(spelled(tokens_of(grid))).values()) == {map_size(str(grid))}:
        raise BadInputError(
            f"line {frame.lines[1]}: this grid is a map of regions, not a board; "
            "take it out of the input, and give it with --regions"
        )


def _sample(frames: Iterator[Frame]) -> _Sample:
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
