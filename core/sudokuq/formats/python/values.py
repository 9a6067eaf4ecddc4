"""Boards as Python objects: texts, lists, arrays, columns, and items with keys."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from math import prod
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import Batch, BoardStream, Fault
from sudokuq.errors import BadInputError
from sudokuq.formats.batches import batches_of
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, square_is_single, tokens_of
from sudokuq.formats.cells.notation import in_numbers
from sudokuq.formats.cells.tokens import is_row
from sudokuq.formats.containers import binary
from sudokuq.formats.files import BoardFiles
from sudokuq.formats.fpuzzles.finding import is_puzzle, may_be_puzzle
from sudokuq.formats.frame import ANSWER_KEY, BARE, PUZZLE, REPLY, Frame, Key, Record, parts_in
from sudokuq.formats.notes import Account, Notes
from sudokuq.formats.options import SAMPLE_LENGTH
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.own_rules.loose import states_a_size
from sudokuq.formats.plan import Field, Plan, Role
from sudokuq.formats.python.classic import SHORT, classic_boards, classic_digits, classic_item
from sudokuq.formats.sniff.notation import detect_notation, detect_size, notations_from
from sudokuq.rules.options import JobRules, RuleOptions
from sudokuq.rules.ruleset import DEFAULT_SIZE

Board = str | Sequence[Any] | Mapping[str, Any] | NDArray[Any]
Boards = Iterable[Any] | BoardFiles
Runs = Iterator[list[object]]
_ITEM_KEYS = ("board", "givens", "rules", "id", "metadata")
_ITEM_ROLES = (Role.BOARD, Role.GIVENS, Role.IGNORED, Role.ID, Role.METADATA)
ITEM_FIELDS = [Field((key,), role) for key, role in zip(_ITEM_KEYS, _ITEM_ROLES, strict=True)]
_NO_RULES = [field.key for field in ITEM_FIELDS if field.role is not Role.IGNORED]
ITEM_RULES = RuleFields("rules", taken=[*_NO_RULES, REPLY, PUZZLE, ANSWER_KEY])
_CELLS_A_FRAME, _MOST_IN_A_FRAME, _OBJECTS_A_FRAME, _A_RUN = 400_000, 5000, 128, 32
_PARTS_A_FRAME = 100_000
_LIBRARIES = ("pandas", "polars", "pyarrow")
_VALUES_AT_ONCE = 10_000
_ONE_BOARD = "takes many boards, and this is one board; put it in a list"


def read_one(board: object, size: int | None) -> tuple[int, bytes]:
    """A board's size and digits. Raises MalformedError if it is not a board."""
    if size in (None, DEFAULT_SIZE) and (digits := classic_digits([board])):
        return DEFAULT_SIZE, digits
    notation = detect_notation([board], size or detect_size([board]), None)
    return notation.size, notation.digits(board)


def one_board(board: object, rules: RuleOptions, givens: object) -> BoardStream:
    if givens is None and (stream := classic_boards([board], rules)):
        return stream
    item = board if givens is None else _item(board, givens)
    return classic_item(item, rules) or _from_values([item], [[item]], rules)


def _item(board: object, givens: object) -> dict[str, object]:
    return {**board, "givens": givens} if is_item(board) else {"board": board, "givens": givens}


def beside_their_puzzles(boards: Boards, puzzles: Sequence[object]) -> list[dict[str, object]]:
    """Givens that are f-puzzles puzzles bring rules, so each has to be read with its board."""
    if isinstance(boards, BoardFiles | str) or len(boards := list(boards)) != len(puzzles):
        raise BadInputError("with f-puzzles puzzles as givens, give a list with a board for each")
    return list(map(_item, boards, puzzles))


def iterated(boards: Boards, name: str) -> Iterator[object]:
    if isinstance(boards, str | bytes | os.PathLike):
        raise BadInputError(
            f"{name} takes many boards, not one string; "
            "put a single board in a list, and read a file with read_boards(path)"
        )
    if isinstance(boards, Mapping) or not isinstance(boards, Iterable):
        raise BadInputError(f"{name} must be a list of boards, not {type(boards).__name__}")
    return iter(boards)


def planned_stream(boards: Boards, rules: RuleOptions, name: str) -> BoardStream:
    if isinstance(boards, BoardFiles):
        return boards.stream(rules)
    if isinstance(boards, np.ndarray) and boards.dtype.kind in "iuf":
        return _from_array(boards, rules, name)
    rest = runs_of(iterated(boards, name))
    first = next_values(rest, max(SIZE_BY_CELLS) + 1, _A_RUN)
    if _is_single(first, rules.fixed_size):
        raise BadInputError(f"{name} {_ONE_BOARD}")
    count = _CELLS_A_FRAME // (len(tokens_of(first[0])) or DEFAULT_SIZE**2) if first else 1
    more = iter(lambda: next_values(rest, min(count, _MOST_IN_A_FRAME), _OBJECTS_A_FRAME), [])
    return _from_values(first[:SAMPLE_LENGTH], chain([first] if first else [], more), rules)


def runs_of(values: Iterable[object]) -> Runs:
    """A few at a time, but objects one by one, as each may hold megabytes of rules."""
    for kind, alike in groupby(values, type):
        count = 1 if issubclass(kind, Mapping) else _A_RUN
        while some := list(islice(alike, count)):
            yield some


def next_values(runs: Runs, count: int, objects: int) -> list[Any]:
    """About so many, or so many from the first object on; and fewer if the objects are large."""
    values, parts = list[object](), 0
    while len(values) < count and parts < _PARTS_A_FRAME and (some := next(runs, None)):
        if isinstance(some[0], dict | Mapping):
            count, parts = min(count, len(values) + objects), parts + parts_in(some, _PARTS_A_FRAME)
        values += some
    return values


def _has_objects(values: list[object]) -> bool:
    return any(issubclass(kind, Mapping) for kind in {*map(type, values)} - {str, list})


def _from_values(first: list[Any], parts: Iterable[list[Any]], rules: RuleOptions) -> BoardStream:
    def planned() -> Plan:
        return plan_of([*map(as_record, first)], ITEM_FIELDS[0], ITEM_FIELDS[1], rules)

    def read(account: Account, plan: Plan | None) -> Iterator[Batch]:
        for part in parts:
            # After a start that is not classic, the same symbols may stand for other digits.
            if start and (classic := classic_boards(part, rules)):
                yield from classic.batches
                continue
            plan = used = plan or planned()
            frame = Frame([0] * len(part), {BARE: part})
            if _has_objects(part):
                frame = Frame(frame.lines, whole=[*map(as_record, part)].__getitem__)
                used = replace(plan, fields=ITEM_FIELDS, rule_fields=ITEM_RULES)
            yield from batches_of(frame, used, account, None)

    if start := classic_boards(first, rules):
        return _with_notes(start.rules, partial(read, plan=None))
    return _with_notes((plan := planned()).job, partial(read, plan=plan))


def plan_of(records: list[Record], board: Field, given: Field, rules: RuleOptions) -> Plan:
    def layer(field: Field, some: list[Record]) -> list[object]:
        return [field.part(r[field.key]) for r in some if r.get(field.key) is not None]

    def are_classic(values: list[object]) -> bool:
        return all(size in (None, DEFAULT_SIZE) and classic_digits([value]) for value in values)

    givens, size = layer(given, records), rules.fixed_size
    # Searching a reply costs more than all else, and its puzzle tells enough.
    is_told = board.is_reply and givens and are_classic(givens)
    boards = [] if is_told else layer(board, records)
    carries = any(("rules",) in r for r in records) or any(map(may_be_puzzle, boards + givens))
    if carries and not size:
        usual = [record for record in records if not states_a_size(record, ITEM_RULES)]
        size = detect_size(layer(given, usual), layer(board, usual), givens, boards)
    notation = in_numbers(DEFAULT_SIZE)  # Detection costs far more than checking a few boards.
    if not (is_told or are_classic(givens + boards)):
        notation = detect_notation(givens + boards, size or detect_size(givens, boards), None)
    return Plan(notation, rules, notations_from(boards + givens), carrying=[""] * carries)


def is_item(value: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(value, Mapping) and not is_puzzle(value)


def as_record(value: object) -> Record:
    if not is_item(value):
        return {("board",): value}
    record: dict[Key, object] = {(k,): value[k] for k in _ITEM_KEYS if value.get(k) is not None}
    for key in value.keys() - _ITEM_KEYS:
        message = f"unknown key {str(key)[:40]!r}; an object has {', '.join(_ITEM_KEYS)}"
        record["board",] = Fault("bad_record", message)
        record.pop(("rules",), None)
    return record


def _from_array(array: NDArray[Any], rules: RuleOptions, name: str) -> BoardStream:
    shape, has = array.shape, f"{name} has the shape {array.shape}"
    square = array.ndim == 2 and shape[0] == shape[1]
    if square_is_single(shape[0], rules.fixed_size) if square else array.ndim == 1 and len(array):
        raise BadInputError(f"{name} {_ONE_BOARD}")
    is_stack = array.ndim == 2 or (array.ndim == 3 and shape[1] == shape[2])
    if not (size := SIZE_BY_CELLS.get(prod(shape[1:]) if is_stack else 0)):
        raise BadInputError(f"{has}; it must be (n, N, N) or (n, N*N), N from 4 to 25")
    if (wanted := rules.fixed_size or size) != size:
        raise BadInputError(f"{has}, but the boards must be {wanted}×{wanted}")
    # A few boards are packed after their caller has gone on, and may have changed them.
    array, notation = array.copy() if array.size <= SHORT else array, in_numbers(size)
    if array.dtype.kind != "u" and (array == -1).any():  # Then 0 may be a digit.
        notation = detect_notation(array[:SAMPLE_LENGTH].tolist(), size, None)
    return from_frames(Plan(notation, rules, notations_from(())), binary.frames_of(array))


def from_frames(plan: Plan, frames: Iterable[Frame]) -> BoardStream:
    def read(account: Account) -> Iterator[Batch]:
        return chain.from_iterable(batches_of(frame, plan, account, None) for frame in frames)

    return _with_notes(plan.job, read)


def _with_notes(job: JobRules, read: Callable[[Account], Iterator[Batch]]) -> BoardStream:
    notes = Notes()

    def batches() -> Iterator[Batch]:
        yield from read(account := Account())
        for note in account.notes("python"):
            notes.add(note)

    return BoardStream(job, batches(), notes.kept)


def _is_single(items: list[Any], size: int | None) -> bool:
    count = len(items)
    if _has_objects(items):
        return False
    if count in SIZE_BY_CELLS and not any(map(is_row, items)) and any(i is not None for i in items):
        return True
    are_rows = (is_row(item) and len(tokens_of(item)) == count for item in items)
    return square_is_single(count, size) and all(are_rows)


def from_column(values: Any) -> Any:
    """Anything else is returned as it is."""
    if type(values).__module__.partition(".")[0] not in _LIBRARIES:
        return values
    if hasattr(type(values), "columns"):
        raise BadInputError(
            'give one column, such as table["board"], and not the whole table; '
            "for a column a cell, give table.to_numpy()"
        )
    return _plain(values)


def _plain(column: Any) -> Iterator[object]:
    rows = getattr(column, "iloc", column)
    for start in range(0, len(column), _VALUES_AT_ONCE):
        part = rows[start : start + _VALUES_AT_ONCE]
        if hasattr(part, "isna"):  # pandas writes a missing value as NaN, NA or NaT.
            gaps = part.isna().tolist()
            yield from (None if gap else v for v, gap in zip(part.tolist(), gaps, strict=True))
        else:
            yield from part.to_pylist() if hasattr(part, "to_pylist") else part.to_list()
