"""From a sample to a plan: the only code that guesses.

`container` names the kind of input, and `layouts` how plain text is laid out, as a table or grids.
`fields` and `roles` say what each column is, and `notation` finds the size and the symbols.
`pairs` joins puzzles and answers that are boards of their own.
`replies` and `grading` do the work of `layouts` and `roles` for what a model wrote.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import parse_symbols, spelled
from sudokuq.formats.cells.likeness import has_board, map_size, tokens_of
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, REPLY, Aside, Container, Frame, Record
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.own_rules.loose import states_a_size
from sudokuq.formats.plan import Field, Plan, Role
from sudokuq.formats.sniff.fields import Sampled, fields_of, part_of, usual_width
from sudokuq.formats.sniff.notation import detect_notation, detect_size, notations_from
from sudokuq.formats.sniff.pairs import paired
from sudokuq.formats.sniff.roles import carrying, choose_roles
from sudokuq.rules.options import RuleOptions

if TYPE_CHECKING:  # Loading the grader would slow every command's start.
    from sudokuq.formats.grading import Grader, Puzzles

# So many titles in a row end the search for records.
_MOST_LOOKED_AT = 30 * SAMPLE_LENGTH
_TAKEN = (Role.BOARD, Role.GIVENS, Role.SOLUTION, Role.GRADED, Role.ID)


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
    puzzles: "Puzzles | None" = None,
) -> tuple[Plan, Iterator[Frame]]:
    """The plan that the first records suggest, and all the frames again."""
    sample = _Sample(rest := iter(frames), options, rules)
    if options.extract or puzzles:
        return _graded(container, sample, rest, puzzles)
    plan = _plan(container, sample, sample.roles())
    board, every = plan.by_role[Role.BOARD], chain(sample.frames, rest)
    has_givens = options.givens_field or Role.GIVENS in plan.by_role
    if has_givens or isinstance(board.key, range) or board.path:
        return plan, every
    in_pairs, rest = paired(plan, sample.frames, every)
    if not in_pairs:
        return plan, rest
    sample = _Sample(rest, replace(options, field="answer", givens_field="puzzle"), rules)
    pairs = replace(_plan(container, sample, sample.roles()), stated=plan.stated)
    return pairs, chain(sample.frames, rest)


def puzzle_reader_for(
    frames: Iterable[Frame], options: InputOptions, rules: RuleOptions
) -> tuple["Grader", RuleFields, Iterator[Frame]]:
    """Where an input of puzzles has their parts and their rules, and all its frames again."""
    from sudokuq.formats.sniff.grading import Roles

    sample = _Sample(rest := iter(frames), options, rules)
    grader, roles = Roles(sample.fields, sample.records, options, sample.rule_fields).of_puzzles()
    return grader, _beside(roles, sample), chain(sample.frames, rest)


class _Sample:
    """The first records of an input."""

    def __init__(self, frames: Iterator[Frame], options: InputOptions, rules: RuleOptions) -> None:
        self.options, self.rules = options, rules
        #: Those that were taken.
        self.frames, self.records = _first_records(frames)
        names = self.frames[0].names if self.frames else ()
        self.fields = fields_of(self.records, names)
        inside = part_of(self.fields, options.rules_field or "")
        place = (inside.key, inside.path) if inside else None
        self.rule_fields = RuleFields(options.rules_field, names, place, rules)

    def roles(self, **other: Any) -> list[Field]:
        more_follow, options = len(self.records) == SAMPLE_LENGTH, replace(self.options, **other)
        return choose_roles(self.fields, options, self.rule_fields, more_follow)


def _graded(
    container: Container | None, sample: _Sample, rest: Iterator[Frame], puzzles: "Puzzles | None"
) -> tuple[Plan, Iterator[Frame]]:
    from sudokuq.formats.sniff.grading import Roles

    chooser = Roles(sample.fields, sample.records, sample.options, sample.rule_fields)
    if sample.options.extract:
        grader, roles = chooser.of_replies(puzzles)
    else:
        grader, roles = chooser.of_answers(sample.roles(givens_field=None), puzzles)
    places = tuple(
        f.key for f in grader.replies if isinstance(f.key, tuple) and f.key and not f.path
    )
    sample.rule_fields = replace(sample.rule_fields, replies=(REPLY, *places))
    sample.frames = [*map(grader.graded, sample.frames)]
    sample.records = _first_records(iter(sample.frames))[1]
    added = grader.fields
    for key in (field.key for field in added):
        values = [record[key] for record in sample.records if record.get(key) is not None]
        sample.fields.append(Sampled(key, 0, "", values))
    plan = replace(_plan(container, sample, [*added, *roles]), is_graded=True)
    return plan, chain(sample.frames, map(grader.graded, rest))


def _plan(container: Container | None, sample: _Sample, roles: list[Field]) -> Plan:
    options, rules, records, first = sample.options, sample.rules, sample.records, sample.frames
    if isinstance(container, Grids) and BARE in first[0].columns:
        _refuse_a_map_of_regions(first[0] if len(first[0]) else first[-1])
    values, by_role = {f.key: f.values for f in sample.fields}, {f.role: f for f in roles}
    layers = [by_role[role] for role in (Role.GIVENS, Role.BOARD) if role in by_role]
    columns = [[*map(layer.part, values.get(layer.key, []))] for layer in layers]
    boards, alphabet = [*chain(*reversed(columns))], parse_symbols(options.symbols)
    rule_fields = _beside(roles, sample)
    if carried := carrying(sample.fields, rule_fields, boards):
        usual = [record for record in records if not states_a_size(record, rule_fields)]
        columns[:0] = ([layer.part(record.get(layer.key)) for record in usual] for layer in layers)
    size = rules.fixed_size or (alphabet and len(alphabet.symbols))
    notation = detect_notation(boards, size or detect_size(*columns, *values.values()), alphabet)
    stated = frozenset(options.stated | ({"size"} if rules.size or rules.any_size else set()))
    plan = Plan(notation, rules, notations_from(boards), roles, rule_fields, container)
    return replace(plan, width=usual_width(records), stated=stated, carrying=carried)


def _beside(roles: list[Field], sample: _Sample) -> RuleFields:
    """What holds other boards is harmless, unless they are puzzles with rules."""
    others = {f.key for f in roles if f.role is Role.PASSED_OVER}
    holding = (f for f in sample.fields if f.key in others and (f.size or sample.options.extract))
    taken = [f.key for f in holding if not any(map(may_be_puzzle, f.values))]
    taken += [f.key for f in roles if f.role in _TAKEN and not f.path]
    runs = (key if isinstance(key, range) else [key] for key in taken)
    return replace(sample.rule_fields, taken={*chain(*runs)})


def _refuse_a_map_of_regions(frame: Frame) -> None:
    """A jigsaw's, under its puzzle: N patches of N cells."""
    grid = frame.record(1).get(BARE) if len(frame) > 1 else None
    if set(Counter(spelled(tokens_of(grid))).values()) == {map_size(str(grid))}:
        raise BadInputError(
            f"line {frame.lines[1]}: this grid is a map of regions, not a board; "
            "take it out of the input, and give it with --regions"
        )


def _first_records(frames: Iterator[Frame]) -> tuple[list[Frame], list[Record]]:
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
