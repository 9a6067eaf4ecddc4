"""Where an API's output has the reply, the thinking and the prompt.

The values are those of JSON: text, lists and dicts.
"""

import json
import re
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, TypeGuard

from sudokuq.boards import Fault
from sudokuq.formats.cells.likeness import board_size
from sudokuq.formats.literals import opened
from sudokuq.formats.replies.prompts import PICTURE, poses_a_puzzle
from sudokuq.formats.vocabulary import names_thinking, part_named

#: The keys of a list with an item for each sample: lm-evaluation-harness's, OpenAI's and Gemini's.
_SAMPLES = ("resps", "choices", "candidates")
#: Of the reply, or of an object on the way to it.
REPLY_KEYS = (
    "content",
    "response",  # a batch of OpenAI's or Gemini's
    "body",  # a batch of OpenAI's
    "result",  # a batch of Anthropic's
    "output",  # OpenAI's Responses
    "message",
    "parts",  # Gemini
    "text",
    "value",  # ShareGPT
)
#: Of what lm-evaluation-harness or OpenAI's Responses made of the reply.
COPY_KEYS = ("filtered_resps", "output_text")
#: Of the prompt: lm-evaluation-harness's, OpenAI's and Anthropic's, and Gemini's.
PROMPT_KEYS = ("arguments", "messages", "contents")
#: Of a message's or a part's kind, which may say that it is thinking: `thinking` for Anthropic,
#: `reasoning` or `commentary` for OpenAI, `analysis` for gpt-oss, and true for Gemini.
_KINDS = frozenset(("type", "channel", "phase", "thought"))
TO_THE_REPLY = (*_SAMPLES, *REPLY_KEYS)
#: An object is searched in this order.
_INWARD = (*TO_THE_REPLY, *COPY_KEYS)
KEYS = _KINDS.union(_INWARD, PROMPT_KEYS)
_MANY = re.compile(r"(?:resp|choice|candidate|(?:response|output|completion|generation|sample))s$")
_ASSISTANT = ("assistant", "gpt", "model", "ai")
_ASKING = ("user", "human", "system", "developer", "")
_TEXT_PARTS = (None, "text", "output_text", "input_text")
_PICTURE_KEYS = frozenset(("image", "inline_data", "inlineData", "file_data", "fileData"))
_AS_TEXT = re.compile(r"\s*+(?:\[\s*+)*+(?:\{\s*+)?[\"']")
_WORD = re.compile(r"[^\W\d_]{2}(?<![A-Z]{2})")
_NO_REPLY = Fault("no_board", "no reply here: the value is missing or null")
Object = dict[str, Any]


def replies_in(value: object, name: str = "") -> list[object]:
    """The text of each sample in a field of this name, or a Fault. A board is returned as it is."""
    if isinstance(value, dict):
        return _in_object(value)
    if isinstance(value, list) and value:
        return _in_list(value, name)
    if isinstance(value, str):
        return _in_text(value, name) if _AS_TEXT.match(value) else [value]
    return [_NO_REPLY if value is None or isinstance(value, list) else value]


def are_bare_texts(values: Sequence[Any]) -> bool:
    """Whether each is one reply as it stands, which saves a call for each."""
    return {*map(type, values)} == {str} and not any(map(_AS_TEXT.match, values))


def prompt_in(value: object) -> list[str]:
    """The turns that ask, in their order. What the model said between them is left out."""
    if isinstance(value, str):
        chat = _unpacked(value)
        return prompt_in(chat) if is_chat(chat) else [value]
    if isinstance(value, list):
        if _are_objects(value) and "type" in value[0] and not any(map(_role, value)):
            return [_text(value)]
        return [turn for item in value for turn in prompt_in(item)]
    return [_text(value)] if isinstance(value, dict) and _role(value) in _ASKING else []


def asked_before(reply: object) -> list[str]:
    """The prompt that a reply brings with it, if it is the last turn of a chat."""
    chat = _unpacked(reply)
    turns: list[str] = []
    answered = 0
    for message in chat if isinstance(chat, list) and len(chat) > 1 else ():
        if (role := isinstance(message, dict) and _role(message)) in _ASSISTANT:
            answered = len(turns)
        elif role and role in _ASKING:
            turns.append(_text(message))
    return turns[:answered]


def is_output(value: object, name: str = "") -> bool:
    """Whether a model's API gave this, be there a reply in it or not."""
    value = _unpacked(value)
    if isinstance(value, dict):
        inner = (is_output(value.get(key), key) for key in _INWARD)
        return _role(value) in _ASSISTANT or _is_thinking(value) or any(inner)
    if not isinstance(value, list):
        return False
    if name in PROMPT_KEYS:  # Gemini's requests need no roles.
        return any(isinstance(turn, dict) and _role(turn) in _ASSISTANT for turn in value)
    objects = (item for item in value if isinstance(item, dict) and not _role(item))
    known = name in _INWARD and any(not item.keys().isdisjoint(_INWARD) for item in objects)
    return name.endswith("resps") or known or any(map(is_output, value[:100]))


def is_dialogue(value: object) -> bool:
    """Whether these are the turns of one chat. A list of the assistant's alone is many replies."""
    if not _are_objects(value):
        return False
    return any(map(_is_thinking, value)) or bool({*map(_role, value)} - {"", *_ASSISTANT})


def awaits_a_reply(value: object) -> bool:
    chat = opened(value)
    return is_chat(chat) and _role(chat[-1]) not in _ASSISTANT


def _unpacked(value: object) -> object:
    """A table's cell holds a list or an object as text."""
    return opened(value) if isinstance(value, str) and _AS_TEXT.match(value) else value


def _in_object(value: Object) -> list[object]:
    if "role" in value or "from" in value:
        return [_last_said([value])]
    if not (key := _way_in(value)):
        return [value if "grid" in value else _NO_REPLY]
    return [""] if _is_thinking(value) else replies_in(value[key], key)


def _in_list(items: list[Any], name: str) -> list[object]:
    if not _are_objects(items):
        if not _are_samples(items):
            return [items]
    elif not _MANY.search(name):
        if any(map(_role, items)):
            return [_last_said(items)]
        if name == "parts" or not all(map(_KINDS.isdisjoint, items)):
            return [_text(items)]
    return replies_in(items[0]) if len(items) == 1 else [*chain(*map(replies_in, items))]


def _way_in(value: Object) -> str | None:
    for key in _INWARD:
        if key in value and value[key] is not None:
            return key
    return None


def _in_text(text: str, name: str) -> list[object]:
    """A table's cell holds an API's output as text, and a model may itself answer in JSON."""
    value = opened(text)
    if is_output(value, name) or is_chat(value) or (isinstance(value, list) and _MANY.search(name)):
        return replies_in(value, name)
    if isinstance(value, dict) and any(map(_is_no_answer, value)):
        return [json.dumps({k: v for k, v in value.items() if not _is_no_answer(k)})]
    # Searching it would find the user's turns and the thinking.
    if value is text and re.search(r"""["'](?:role|from|choices|candidates|type)["']:""", text):
        return [Fault("bad_record", "the messages are not JSON", text)]
    return [text]


def _is_no_answer(key: object) -> bool:
    return names_thinking(str(key)) or part_named(str(key)) == "puzzle"


def _are_objects(value: object) -> TypeGuard[list[Object]]:
    return isinstance(value, list) and bool(value) and all(map(isinstance, value, repeat(dict)))


def is_chat(value: object) -> TypeGuard[list[Object]]:
    return _are_objects(value) and any(map(_role, value))


def _are_samples(items: Sequence[object]) -> bool:
    """As against the rows or the cells of one board."""
    filled = [item for item in items if not (item is None or (isinstance(item, str) and not item))]
    return len(items) < 3 or sum(map(_is_a_sample, filled)) * 2 >= len(filled)


def _is_a_sample(item: object) -> bool:
    if isinstance(item, str):
        return len(item) > 80 or bool(_WORD.search(item) or (item[15:] and board_size(item)))
    if isinstance(item, list):
        is_row = 2 < len(item) < 16 and type(item[0]) is int
        return not is_row and (bool(board_size(item)) or (any(item) and _are_samples(item)))
    return isinstance(item, dict)


def _role(message: Object) -> str:
    role = message.get("role") or message.get("from")
    return role.lower() if isinstance(role, str) else ""


def _is_thinking(part: Object) -> bool:
    if _KINDS.isdisjoint(part):
        return False
    kinds = (kind for key in _KINDS if isinstance(kind := part.get(key), str))
    return part.get("thought") is True or any(k == "commentary" or names_thinking(k) for k in kinds)


def _last_said(messages: list[Object]) -> object:
    for message in reversed(messages):
        if (role := _role(message)) in _ASSISTANT and not _is_thinking(message):
            return _text(message)
        if role in _ASKING and poses_a_puzzle(_text(message)):  # What came before is an example.
            return Fault("no_board", "the assistant has not replied to the last puzzle")
    return Fault("no_board", "none of the messages is a reply from the assistant")


def _text(value: object) -> str:
    """Of a message or of its parts. Thinking, pictures and calls of tools are parts too."""
    while isinstance(value, dict):
        if isinstance(text := value.get("content"), str):  # As in nearly every message.
            return text
        value = value[key] if (key := _way_in(value)) else value.get("prompt")
    if isinstance(value, list):
        return "".join(map(_part_as_text, value))
    return value if isinstance(value, str) else ""


def _part_as_text(part: object) -> str:
    if not isinstance(part, dict):
        return _text(part)
    if (kind := part.get("type")) in _TEXT_PARTS and not _is_thinking(part):
        return _text(part) or PICTURE * (not _PICTURE_KEYS.isdisjoint(part))
    return PICTURE * ("image" in str(kind))
