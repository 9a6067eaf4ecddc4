"""The final board of a model's reply. Time is linear in its length.

`shapes` finds the reply in an API's output, `thinking` leaves the thinking out, and `searching`
finds the board among the `rows` of what remains. `prompts` reads what the model was asked.
"""

import re

from sudokuq.boards import Fault
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, board_size, tokens_of
from sudokuq.formats.replies.shapes import is_output, replies_in
from sudokuq.formats.replies.thinking import said

NEEDS_EXTRACT = "a board inside other text; give it alone, or find it with --extract (extract=True)"
ANSWER_TAG = re.compile(r"<(/?)answer(?:\s[^<>]{0,100})?>", re.IGNORECASE)
# What graders ask for, and so what most replies have: packed cells, or spaced rows of 4, 6 or 9.
_PACKED = re.compile(r"[0-9.*]++")
_SPACED = re.compile(
    "|".join(rf"(?:{r}\n){{{n}}}{r}" for n in (8, 5, 3) for r in ["[0-9.] " * n + "[0-9.]"])
)


def final_board(reply: object) -> object:
    """The board's cells, as text or rows, or the Fault that says why there is none."""
    if not isinstance(reply, str):
        return reply
    text = said(reply)
    place = ", outside its thinking" * (len(text) < len(reply))
    if (tagged := _last_answer(text)) is not None:
        text, place = tagged, "'s last answer tag"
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
    """Whether this, or a field of it, is an API's output or a reply that ends in a whole board."""
    if is_output(value):
        return True
    if isinstance(value, dict):
        return any(map(holds_reply, value.values()))
    return any(board_size(final_board(reply)) for reply in replies_in(value))


def looks_like_a_reply(value: object) -> bool:
    """Whether words or markup surround a board here."""
    wrapped = is_output(value) or (isinstance(value, str) and re.search("[a-z]{2}|</", value))
    return bool(wrapped) and any(board_size(final_board(reply)) for reply in replies_in(value))


def _last_answer(text: str) -> str | None:
    """What its last answer tag holds. One that is not closed runs to the end."""
    parts = ANSWER_TAG.split(text)
    for at in range(len(parts) - 2, 0, -2):
        if not parts[at]:
            return parts[at + 1]
    return None
