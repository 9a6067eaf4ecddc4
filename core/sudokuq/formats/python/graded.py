"""A model's replies as Python objects: texts, chats, an API's outputs, or records with them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from sudokuq.boards import BoardStream, Fault
from sudokuq.errors import BadInputError, saying
from sudokuq.formats.containers.objects import frame_of
from sudokuq.formats.frame import Column, Frame, Key
from sudokuq.formats.grading import Grader, Puzzles
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.plan import Reading, Role
from sudokuq.formats.python.values import (
    ITEM_FIELDS,
    ITEM_RULES,
    Boards,
    as_record,
    from_frames,
    is_item,
    iterated,
    next_values,
    plan_of,
    runs_of,
)
from sudokuq.formats.sniff import plan_for
from sudokuq.rules.options import RuleOptions

_BOARD, _GIVENS, _RULES, _ID, _METADATA = ITEM_FIELDS
_A_FRAME, _NO_MORE = 1000, object()
_TO_PLAIN = ("as_py", "tolist", "to_list", "model_dump")
Item = Mapping[str, Any]


def graded_stream(
    boards: Boards,
    options: InputOptions,
    givens: Boards | None,
    ids: Iterable[object] | None,
    rules: RuleOptions,
    puzzles: Puzzles | None = None,
) -> BoardStream:
    """Each value takes its givens and its id along, as it may hold several samples."""
    items = map(_as_item, iterated(boards, "boards"))
    items = map(_plain, items) if options.extract else items
    given = items if givens is None else _with_each(items, "givens", iterated(givens, "givens"))
    named = given if ids is None else _with_each(given, "id", iter(ids))
    runs = runs_of(named)
    first = next_values(runs, SAMPLE_LENGTH, SAMPLE_LENGTH)
    rest = iter(lambda: next_values(runs, _A_FRAME, _A_FRAME), [])
    if options.extract and not all("board" in item for item in first):
        field = options.givens_field if givens is None else "givens"
        options = replace(options, id_field=None if ids is None else "id", givens_field=field)
        parts = chain([first], rest)
        frames = (frame_of([0] * len(part), [*map(_as_in_a_file, part)]) for part in parts)
        try:
            reading = plan_for(None, frames, options, rules, puzzles)
        except BadInputError as error:
            advice = "in Python: give each reply alone, or givens_field="
            raise saying(error, f"{error} ({advice})") from None
        return from_frames(*reading)
    return from_frames(*_of_items(first, rest, options, rules, puzzles))


def _as_in_a_file(item: Item) -> dict[str, object]:
    return {"reply" if key == "board" else key: value for key, value in item.items()}


def _of_items(
    first: list[Item],
    rest: Iterable[list[Item]],
    options: InputOptions,
    rules: RuleOptions,
    puzzles: Puzzles | None,
) -> Reading:
    """Their keys are known, so a reward function need not wait for a guess at them."""
    seeks = options.givens_field != "none" and not rules.clues
    grader = Grader([_BOARD] * options.extract, (), _GIVENS, None, _ID, puzzles, seeks)
    fields = {field.role: field for field in (*ITEM_FIELDS, *grader.fields)}
    read = [
        field._replace(role=Role.GRADED) for field in ITEM_FIELDS if field not in fields.values()
    ]
    head = grader.graded(_frame_of(first))
    plan = replace(
        plan_of([*head.records()], fields[Role.BOARD], fields[Role.GIVENS], rules),
        fields=[*fields.values(), *read],
        rule_fields=ITEM_RULES,
        stated=frozenset(["size"] if rules.size else []),
        is_graded=True,
    )
    return Reading(plan, chain([head], map(grader.graded, map(_frame_of, rest))))


def _as_item(value: object) -> Item:
    """An object has its own keys, unless it is one message."""
    has_keys = is_item(value) and ("board" in value or not ("role" in value or "from" in value))
    return cast(Item, value) if has_keys else {"board": value}


def _plain(value: Any) -> Any:
    """As JSON would have it. An SDK has classes of its own, and pandas an array for a list."""
    if value is None or isinstance(value, str | int | Fault):
        return value
    if isinstance(value, dict | Mapping):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    methods = (getattr(value, name) for name in _TO_PLAIN if hasattr(value, name))
    return next((_plain(method()) for method in methods), value)


def _with_each(items: Iterable[Item], key: str, values: Iterator[object]) -> Iterator[Item]:
    what = "ids" if key == "id" else key
    for item in items:
        if (value := next(values, _NO_MORE)) is _NO_MORE:
            raise BadInputError(f"there are fewer {what} than boards")
        yield {**item, key: value}
    if next(values, _NO_MORE) is not _NO_MORE:
        raise BadInputError(f"there are more {what} than boards")


def _frame_of(items: list[Item]) -> Frame:
    records = [*map(as_record, items)]
    columns: dict[Key, Column] = {k: [r.get(k) for r in records] for k in set().union(*records)}
    apart = [at for at, record in enumerate(records) if _METADATA.key in record]
    return Frame([0] * len(records), columns, records.__getitem__, apart)
