"""Quoting what a malformed record holds, so that a person can see it without the file."""

import json

from sudokuq.boards import Fault
from sudokuq.formats.frame import BARE, Aside, Record
from sudokuq.formats.literals import follow
from sudokuq.formats.plan import Plan, Role

#: A 9×9 grid with spaces fits whole.
MOST_CHARACTERS = 200
GIVENS = "givens: "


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
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    except (ValueError, TypeError, RecursionError):
        return ""
