"""Reading one record by a plan, whatever it holds."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError
from sudokuq.formats.cells import likeness
from sudokuq.formats.cells.notation import Notation, in_numbers
from sudokuq.formats.cells.tokens import MalformedError
from sudokuq.formats.fpuzzles.converting import rules_of
from sudokuq.formats.fpuzzles.finding import Puzzle, board_of, may_be_puzzle, puzzle_in
from sudokuq.formats.frame import (
    ANSWER_KEY,
    BARE,
    BROUGHT,
    PUZZLE,
    REPLY,
    Aside,
    Key,
    Record,
    name_of,
)
from sudokuq.formats.literals import follow
from sudokuq.formats.own_rules.loose import own_rules
from sudokuq.formats.plan import Field, Plan, Role
from sudokuq.formats.replies import NEEDS_EXTRACT, looks_like_a_reply
from sudokuq.formats.vocabulary import is_answer, names_an_id
from sudokuq.rules.kernel import Cells
from sudokuq.rules.options import NO_RULES, BoardRules, RuleOptions
from sudokuq.rules.ragged import Ragged
from sudokuq.rules.ruleset import MAX_SIZE
from sudokuq.rules.sections import OwnRules, Section, with_clues

#: A 9×9 grid with spaces fits whole.
MOST_CHARACTERS = 200
GIVENS = "givens: "
_NO_FIELDS = {BARE, PUZZLE, ANSWER_KEY, BROUGHT}
_MAY_BE_A_RULE = "this may state a rule; give the rule with --rules, and start this line with #"


class Read(NamedTuple):
    """A board with its rules, a byte a cell."""

    rules: BoardRules
    cells: bytes
    givens: bytes | None


def read_record(record: Record, plan: Plan) -> Read:
    """Raises MalformedError if it has no board, or rules that make no sense."""
    values = _layers(record, plan)
    try:
        puzzle, in_puzzles = _open_puzzles(values)
        own = own_rules(plan.rule_fields.gathered(record), plan.rules, puzzle)
    except BadInputError as error:
        raise MalformedError("bad_rules", str(error)) from None
    size = _size(own, plan, values)
    notation = in_numbers(size) if in_puzzles else plan.notation_for(size, values)
    cells, givens = _digits(notation, values[0], plan), _givens(notation, values[1:])
    try:
        rules = plan.rules.under(own, size)
    except BadInputError as error:
        raise MalformedError("bad_rules", str(error)) from None
    if referring := tuple(plan.rule_fields.referring(record, size)):
        rules = rules._replace(unchecked=plan.rules.not_checked(*own.unchecked, *referring))
    if rules.yields_to_a_solution and all(cells):
        is_setters = cells in (*rules.solutions, _solution(record, plan, notation))
        rules = rules._replace(unchecked=()) if is_setters else rules
    for clues in rules.clues:
        given = None if givens is None else _as_row(givens)
        givens = with_clues(_as_row(cells), given, _as_row(clues)).tobytes()
    return Read(rules, cells, givens)


def in_place_of_a_board(plan: Plan) -> Read:
    """What keeps the place of a malformed one, in the section of the usual boards."""
    empty, job = bytes(plan.notation.size**2), plan.rules
    rules = BoardRules(plan.job.usual, None, (), job.not_checked(), ())
    with_givens = (Role.GIVENS in plan.by_role and not plan.may_lack_givens) or job.clues
    return Read(rules, empty, empty if with_givens else None)


def sections_of(boards: dict[int, Read]) -> Iterator[Section]:
    """From boards by their positions."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for at, (rules, _, given) in boards.items():
        kind = rules.units, rules.unchecked, not rules.regions, not rules.constraints, not given
        alike[kind].append(at)
    for positions in alike.values():
        some = [boards[at] for at in positions]
        first, size = some[0].rules, some[0].rules.units.size
        own = as_arrays([read.rules for read in some])
        cells = _as_row(b"".join(read.cells for read in some)).reshape(-1, size**2)
        givens = _as_row(b"".join(read.givens or b"" for read in some)).reshape(-1, size**2)
        yield Section(first.units, cells, givens if len(givens) else None, own, np.array(positions))


def as_arrays(alike: list[BoardRules]) -> OwnRules:
    """The rules of boards that go into one section."""
    units, regions, constraints, unchecked, _, _ = alike[0]
    maps = np.array([rules.regions for rules in alike], np.uint8) if regions else None
    ragged = Ragged.of([rules.constraints for rules in alike], units.size) if constraints else None
    return OwnRules(maps, ragged, unchecked)


def contradicts(plan: Plan, key: Key, value: object) -> bool:
    """Whether a field that is not checked may, in this record, be what to check."""
    new_name = "" if key in plan.roles else name_of(key)
    if value is None or names_an_id(new_name):
        return False
    keyed_by_board = isinstance(key, tuple) and any(map(likeness.board_size, key))
    if keyed_by_board or is_answer(new_name, [value]):
        return True
    return not likeness.map_size(str(value)) and likeness.holds_board(value, plan.notation.size)


def _is_row(value: object, size: int) -> bool:
    cells = likeness.tokens_of(str(value) if type(value) is int else value)
    return len(cells) == size and likeness.cell_share(cells) == 1


def _solution(record: Record, plan: Plan, notation: Notation) -> bytes | None:
    with suppress(KeyError, MalformedError):
        return notation.digits(pick(record, plan.by_role[Role.SOLUTION], plan))
    return None


def _layers(record: Record, plan: Plan) -> list[object]:
    """The board as it is written, and its givens if it should have them."""
    givens, size = plan.by_role.get(Role.GIVENS), plan.notation.size
    board, bare = pick(record, plan.by_role[Role.BOARD], plan), record.get(BARE)
    if bare is not None and REPLY not in record and record.keys() <= _NO_FIELDS:
        board = bare.value if isinstance(bare, Aside) else bare
    watched = list(filter(plan.watches, record))
    others = [key for key in watched if contradicts(plan, key, record[key])]
    if len(watched) >= size <= len(rows := [k for k in watched if _is_row(record[k], size)]):
        others = rows
    # A line with a field more or less than the others may have moved its board.
    moved = len(others) == 1 and type(others[0]) is int and len(record) != plan.width
    if moved and not givens and not likeness.holds_board(board, size):
        board = record[others[0]]
    elif others:
        title = others[0] + 1 if isinstance(others[0], int) else repr(name_of(others[0])[:40])
        advice = "name the field to check, and its givens"
        raise MalformedError("bad_record", f"here field {title} may hold a board; {advice}")
    if givens and not (plan.may_lack_givens and record.get(givens.key) is None):
        return [board, pick(record, givens, plan)]
    return [board]


def pick(record: Record, field: Field, plan: Plan) -> object:
    if not isinstance(key := field.key, range):
        return field.part(record.get(key))
    count = len(record) - (BARE in record)
    if count != plan.width:  # A field too many or too few would shift the cells.
        return Fault("wrong_size", f"the line has {count} fields, and the others {plan.width}")
    return [record[place] for place in key]


def _open_puzzles(values: list[object]) -> tuple[RuleOptions, bool]:
    """Take the rules out of any f-puzzles puzzle among these. Says whether the board was one."""
    (board, rules), *in_givens = (
        _opened_text(value) if isinstance(value, str) and may_be_puzzle(value) else _opened(value)
        for value in values
    )
    if board:
        values[0] = board_of(board)
        rules = replace(rules, clues=rules.clues if "solution" in board else None, solution=None)
    if in_givens and in_givens[0][0]:
        rules = in_givens[0][1].beneath(rules)
        del values[1]
    return rules, bool(board)


def _opened(value: object) -> tuple[Puzzle | None, RuleOptions]:
    try:
        puzzle = puzzle_in(value)
    except BadInputError as error:
        raise MalformedError("bad_record", str(error)) from None
    return puzzle, rules_of(puzzle) if puzzle else NO_RULES


# Many answers to one puzzle may each bring its link.
_opened_text = lru_cache(2)(_opened)


def _size(own: RuleOptions, plan: Plan, values: list[object]) -> int:
    if own.fixed_size:
        return own.fixed_size
    if plan.sizes_vary(own, has_givens=len(values) > 1):
        for value in reversed(values):  # The givens first, so that the answer gets the blame.
            if size := likeness.SIZE_BY_CELLS.get(len(likeness.tokens_of(value))):
                return size
    return plan.notation.size


def _digits(notation: Notation, value: object, plan: Plan) -> bytes:
    try:
        return notation.digits(value)
    except MalformedError as error:
        if not plan.by_role[Role.BOARD].is_reply and looks_like_a_reply(value):
            raise MalformedError(error.fault.code, NEEDS_EXTRACT) from None
        if isinstance(value, str) and likeness.may_be_a_rule(value):
            raise MalformedError("bad_record", _MAY_BE_A_RULE) from None
        raise


def _givens(notation: Notation, values: list[object]) -> bytes | None:
    try:
        return notation.digits(values[0]) if values else None
    except MalformedError as error:
        raise MalformedError(error.fault.code, GIVENS + error.fault.message) from None


def _as_row(digits: bytes) -> Cells:
    return np.frombuffer(digits, np.uint8)


def with_its_text(fault: Fault, record: Record, plan: Plan) -> Fault:
    text = fault.text or _as_text(_refused(fault, record, plan))
    if len(text) > MOST_CHARACTERS:  # A reply has its board at the end.
        text = f"{text[: MOST_CHARACTERS // 2]} … {text[-MOST_CHARACTERS // 2 :]}"
    return fault._replace(text=text)


def _refused(fault: Fault, record: Record, plan: Plan) -> object:
    if fault.code == "bad_rules":
        return None
    if BARE in record:
        return record[BARE]
    field = plan.by_role[Role.GIVENS if fault.message.startswith(GIVENS) else Role.BOARD]
    if isinstance(field.key, range):
        return ",".join(_as_text(value) for value in record.values())
    return follow(record.get(field.key), field.path)


def _as_text(value: object) -> str:
    match value:
        case Aside():
            return _as_text(value.value)
        case Fault():
            return value.text
        case str() | None:
            return value or ""
    try:
        if isinstance(value, list) and _is_grid(value):
            return _as_grid(value)
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    except (ValueError, TypeError, RecursionError):
        return ""


def _is_grid(rows: list[object]) -> bool:
    return 1 < len(rows) <= 2 * MAX_SIZE and all(
        isinstance(row, list | tuple | str) and 2 < len(row) <= MOST_CHARACTERS for row in rows
    )


def _as_grid(rows: Sequence[Sequence[object]]) -> str:
    """A row a line. If that is too long, it starts at the first row of another length."""
    lines = [row if isinstance(row, str) else " ".join(map(_as_cell, row)) for row in rows]
    ((usual, _),) = Counter(map(len, rows)).most_common(1)
    odd = next((at for at, row in enumerate(rows) if len(row) != usual), 0)
    is_long = len("\n".join(lines)) > MOST_CHARACTERS
    return "\n".join(["…", *lines[odd:]] if odd and is_long else lines)


def _as_cell(value: object) -> str:
    return "." if value is None else str(value) or "."
