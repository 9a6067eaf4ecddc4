"""The final board of a model's reply, or of a chat's last turn. Time is linear in its length."""

import re
from collections.abc import Mapping
from typing import Any, TypeGuard

from sudokuq.boards import Fault
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, board_size, tokens_of
from sudokuq.formats.literals import opened

NEEDS_EXTRACT = "a board inside other text; give it alone, or find it with --extract (extract=True)"
_TAG = re.compile(r"<(/?)(think|thinking|answer)(?:\s[^<>]{0,100})?>", re.IGNORECASE)
# What graders ask for, and so what most replies have: packed cells, or spaced rows of 4, 6 or 9.
_PACKED = re.compile(r"[0-9.*]++")
_SPACED = re.compile(
    "|".join(rf"(?:{r}\n){{{n}}}{r}" for n in (8, 5, 3) for r in ["[0-9.] " * n + "[0-9.]"])
)
_ASSISTANT = ("assistant", "gpt", "model", "ai")
_MESSAGES_AS_TEXT = re.compile(r"\s*+\[\s*+\{\s*+[\"']")
Messages = list[Mapping[str, Any]]


def final_board(value: object) -> object:
    """The board's cells, as text or rows, or the Fault that says why there is none."""
    reply = reply_in(value)
    if not isinstance(reply, str):
        return reply
    text, place = _answer(reply)
    text = text.strip()
    if _SPACED.fullmatch(text):
        return text[::2]
    if _PACKED.fullmatch(text) and len(text) in SIZE_BY_CELLS:
        return text
    # Here, since compiling its patterns would slow every command's start.
    from sudokuq.formats.replies.searching import last_board

    if (board := last_board(text)) is not None:
        return board
    # A board alone, in letters or in some program's notation.
    if board_size(text) or (text.isupper() and len(tokens_of(text)) in SIZE_BY_CELLS):
        return text
    return Fault("no_board", f"no board in the reply{place}")


def holds_reply(value: object) -> bool:
    """Whether this, or a field of it, is a reply that ends in a whole board."""
    if isinstance(value, dict):
        return any(map(holds_reply, value.values()))
    return bool(board_size(final_board(value)))


def looks_like_a_reply(value: object) -> bool:
    """Whether words or markup surround a board here."""
    reply = reply_in(value)
    wrapped = isinstance(reply, str) and (reply is not value or re.search("[a-z]{2}|</", reply))
    return bool(wrapped) and holds_reply(reply)


def _answer(reply: str) -> tuple[str, str]:
    """The text to look in, and how a message names it."""
    said: list[str] = []
    opened = closed = None
    at, thinking, thought = 0, False, False
    for tag in _TAG.finditer(reply):
        if not thinking:
            said.append(reply[at : tag.start()])
        at, closes = tag.end(), bool(tag[1])
        if tag[2].lower() != "answer":
            if closes and not thinking:  # The prompt opened it.
                said, opened = [], None
            thinking, thought = not closes, True
        elif not (thinking or closes):
            opened, closed = len(said), None
        elif not thinking and closed is None:
            closed = len(said)
    if not thinking:
        said.append(reply[at:])
    if opened is not None:
        return "\n".join(said[opened:closed]), "'s last answer tag"
    return "\n".join(said), ", outside its thinking" * thought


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
