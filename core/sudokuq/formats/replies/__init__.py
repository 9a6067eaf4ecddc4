"""The final board of a model's reply. Time is linear in the reply's length."""

import re

from sudokuq.boards import Fault
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, board_size, tokens_of
from sudokuq.formats.replies.chats import reply_in

NEEDS_EXTRACT = "a board inside other text; give it alone, or find it with --extract (extract=True)"
_TAG = re.compile(r"<(/?)(think|thinking|answer)(?:\s[^<>]{0,100})?>", re.IGNORECASE)
# What graders ask for, and so what most replies have: packed cells, or spaced rows of 4, 6 or 9.
_PACKED = re.compile(r"[0-9.*]++")
_SPACED = re.compile(
    "|".join(rf"(?:{r}\n){{{n}}}{r}" for n in (8, 5, 3) for r in ["[0-9.] " * n + "[0-9.]"])
)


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
