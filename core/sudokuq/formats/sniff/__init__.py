"""From a sample to a plan: the only code that guesses.

`container` names the kind of input, and `layouts` how plain text is laid out, as a table or grids.
`fields` and `roles` say what each column is, and `notation` finds the size and the symbols.
`pairs` joins puzzles and answers that are boards of their own.
For what a model wrote, `replies`, `survey` and `grading` stand in for `layouts` and `roles`.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import parse_symbols, spelled
from sudokuq.formats.cells.likeness import map_size, tokens_of
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Container, Frame
from sudokuq.formats.grading import Puzzles
from sudokuq.formats.options import InputOptions
from sudokuq.formats.own_rules.loose import states_a_size
from sudokuq.formats.plan import Field, Plan, Reading, Role
from sudokuq.formats.sniff.fields import Sample, usual_width
from sudokuq.formats.sniff.notation import detect_notation, detect_size, notations_from
from sudokuq.formats.sniff.pairs import paired
from sudokuq.formats.sniff.roles import carrying, choose_roles
from sudokuq.rules.options import RuleOptions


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
    container: Container | None,
    frames: Iterable[Frame],
    options: InputOptions,
    rules: RuleOptions,
    puzzles: Puzzles | None = None,
) -> Reading:
    """The plan that the first records suggest, and all the frames again."""
    sample = Sample(frames, options, rules)
    if options.extract or puzzles:
        from sudokuq.formats.sniff.grading import graded_roles  # A plain check need not load it.

        roles = graded_roles(sample, puzzles)
        plan = replace(_plan(container, sample, roles), is_graded=True)
        return Reading(plan, sample.all_frames())
    plan = _plan(container, sample, choose_roles(sample, options))
    board = plan.by_role[Role.BOARD]
    has_givens = options.givens_field or Role.GIVENS in plan.by_role
    if has_givens or isinstance(board.key, range) or board.path:
        return Reading(plan, sample.all_frames())
    in_pairs, frames = paired(plan, sample.frames, sample.all_frames())
    if not in_pairs:
        return Reading(plan, frames)
    options = replace(options, field="answer", givens_field="puzzle")
    sample = Sample(frames, options, rules)
    plan = replace(_plan(container, sample, choose_roles(sample, options)), stated=plan.stated)
    return Reading(plan, sample.all_frames())


def _plan(container: Container | None, sample: Sample, roles: list[Field]) -> Plan:
    options, rules, records, first = sample.options, sample.rules, sample.records, sample.frames
    if isinstance(container, Grids) and BARE in first[0].columns:
        _refuse_a_map_of_regions(first[0] if len(first[0]) else first[-1])
    values, by_role = {f.key: f.values for f in sample.fields}, {f.role: f for f in roles}
    layers = [by_role[role] for role in (Role.GIVENS, Role.BOARD) if role in by_role]
    columns = [[*map(layer.part, values.get(layer.key, []))] for layer in layers]
    boards, alphabet = [*chain(*reversed(columns))], parse_symbols(options.symbols)
    rule_fields = sample.rule_fields_beside(roles)
    if carried := carrying(sample.fields, rule_fields, boards):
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
            f"line {frame.lines[1]}: this grid is a map of regions, not a board",
            "take it out of the input, and give it with --regions",
            regions=None,
        )
