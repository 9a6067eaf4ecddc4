"""The assistant's last turn in a chat, as the common APIs and data sets write one."""

import re
from collections.abc import Mapping
from typing import Any, TypeGuard

from sudokuq.boards import Fault
from sudokuq.formats.literals import opened

_ASSISTANT = ("assistant", "gpt", "model", "ai")
_MESSAGES_AS_TEXT = re.compile(r"\s*+\[\s*+\{\s*+[\"']")
Messages = list[Mapping[str, Any]]


def reply_in(value: object) -> object:
    """Its text. A value that is no chat is returned as it is."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        if not _MESSAGES_AS_TEXT.match(value):
            return value
        if isinstance(messages := opened(value), str):  # Searching it would find the user's turns.
            return Fault("bad_record", "the list of messages is not JSON")
        return reply_in(messages) if _are_messages(messages) else value
    if value is None:
        return Fault("no_board", "no reply here: the value is missing or null")
    messages = [value] if isinstance(value, Mapping) else _as_list(value)
    if not _are_messages(messages):
        return value
    for message in reversed(messages):
        if _role(message) in _ASSISTANT:
            return _text(message)
    return Fault("no_board", "none of the messages is from the assistant")


def is_dialogue(value: object) -> bool:
    """Whether these are the turns of one chat. A list of the assistant's alone is many replies."""
    return _are_messages(value) and any(_role(message) not in _ASSISTANT for message in value)


def _as_list(value: Any) -> object:
    """For a list, pandas has an array, polars a series and Arrow a scalar."""
    for method in ("as_py", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    return list(value) if isinstance(value, tuple) or getattr(value, "ndim", 0) == 1 else value


def _are_messages(value: object) -> TypeGuard[Messages]:
    if not (isinstance(value, list) and value):
        return False
    return all(isinstance(item, dict | Mapping) for item in value) and any(map(_role, value))


def _role(message: Mapping[str, Any]) -> str:
    role = message.get("role") or message.get("from")
    return role.lower() if isinstance(role, str) else ""


def _text(message: Mapping[str, Any]) -> str:
    for key in ("content", "value", "parts", "text"):
        content = _as_list(message.get(key))
        if isinstance(content, str):
            return content
        if isinstance(content, list):
            return "".join(map(_part_text, content))
    return ""


def _part_text(part: object) -> str:
    """Thinking, pictures and calls of tools are parts too."""
    if isinstance(part, Mapping):
        said = part.get("type") in (None, "text", "output_text") and not part.get("thought")
        part = part.get("text") if said else None
    return part if isinstance(part, str) else ""
