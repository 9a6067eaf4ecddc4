"""Leaving a model's thinking out of its text, whatever marks it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_TAG = re.compile(r"<(?!/?answer>)([^<>\n]{3,120})>")
_NAME = re.compile(r"""[/\\|\uff5c ]*+([\w:▁/-]{3,40})(?:\s+[\w-]+=.*[^/]|[|\uff5c ]*)""")
_FAMILY = re.compile("think|thought|reason|analysis|scratchpad|working_out|channel")
_ENDS = re.compile(r"/|\\|(?<![a-z])(?:end|stop|close)")
_WORDS = "(?i:think|thought|reason|analysis)"
_A_THOUGHT = "<think></think>"
# Each becomes a tag, if the text has its hint. A search for them all would take far longer.
_OTHER_MARKS = {
    "◁": {r"◁(/?\w{3,20})▷": r"<\1>"},
    "&": {rf"&lt;(/?{_WORDS}\w{{0,9}})&gt;": r"<\1>"},
    "`": {rf"(?s)```{_WORDS}\w*+\n.*?(?:```|\Z)": _A_THOUGHT},
    "[": {
        # `[Analysis]` is a heading, unless something closes it.
        rf"\[(?![A-Z][a-z]+\])(/?{_WORDS}\w{{0,12}})\]": r"<\1>",
        rf"\[((?i:start|begin|end))[ _](?i:of[ _])?({_WORDS}\w{{0,12}})\]": r"<\1_\2>",
        r"\[BEGIN FINAL RESPONSE\]": "</think>",  # Apriel
    },
    "|": {
        # gpt-oss with its tokens, and Gemma
        r"(?:<\|start\|>\w*)?<\|channel\|> ?final(?:[^\n]{0,40}?<\|message\|>)?": "</channel>",
        r"<\|channel\|?>": "<channel>",
        r"<channel\|>": "</channel>",
        # s1, Apertus and Solar
        r"<\|im_start\|>think|<\|inner_prefix\|>": "<think>",
        r"<\|im_start\|>answer|<\|inner_suffix\|>|<\|content\|>": "</think>",
    },
    "assistant": {  # gpt-oss without its tokens
        r"assistant ?final": "</channel>",
        r"assistant(?:analysis|commentary)": "<channel>",
    },
    "<details": {  # Open WebUI
        rf"(?s)<details(?:[^<>]{{0,99}}|>\s*+<summary>){_WORDS}.*?(?:</details>|\Z)": _A_THOUGHT
    },
    # MedGemma and Pangu
    "unused": {r"<unused94>|\[unused16\]": "<think>", r"<unused95>|\[unused17\]": "</think>"},
    "hinking.": {r"\AThinking\.\.\.\n": "<think>", r"\.\.\.done thinking\.": "</think>"},  # Ollama
    "my response:": {"(?m)^Here is my response:": "</think>"},  # Granite
}
_FIRST_CHANNEL = re.compile(r"\s*+(?:(analysis|commentary)(?!:| [a-z]++(?!=))|final(?![a-z :]))")
_TOKEN = re.compile(r"<[|\uff5c][^<>\n]{1,40}>")


class Mark(NamedTuple):
    family: str
    closes: bool


def said(reply: str) -> str:
    """The reply without its thinking, and without the tokens of a chat's template."""
    # Most start with their thinking, and what lies before its own closing tag needs no search.
    if (first := _TAG.match(reply)) and _mark(first[1]):
        _, closing, rest = reply.partition(f"</{first[1]}>")
        reply = rest if closing else reply
    if not _TAG.search(text := _with_tags(reply)):
        return text
    kept, at, inside = list[str](), 0, ""
    for start, end, (family, closes) in _marks(text):
        if not inside and not closes:
            kept.append(text[at:start])
            inside = family
        elif closes and family == inside:
            inside = ""
        # The prompt opened it, and so any other mark before it was only talked about.
        elif closes and (not inside or (family == "think" and any(map(str.strip, kept)))):
            kept, inside = [], ""
        at = end
    return _TOKEN.sub("\n", "".join(kept) + ("" if inside else text[at:]))


def times_thought(reply: str) -> int:
    closing = [mark.closes for _, _, mark in _marks(_with_tags(reply))]
    return max(closing.count(True), closing.count(False))


def _with_tags(text: str) -> str:
    if channel := _FIRST_CHANNEL.match(text):
        text = "<channel>" * bool(channel[1]) + text[channel.end() :]
    for hint in filter(text.__contains__, _OTHER_MARKS):
        for pattern, tag in _OTHER_MARKS[hint].items():
            text = re.sub(pattern, tag, text)
    return text


def _marks(text: str) -> Iterator[tuple[int, int, Mark]]:
    for tag in _TAG.finditer(text):
        if mark := _mark(tag[1]):
            yield *tag.span(), mark


@lru_cache(256)
def _mark(tag: str) -> Mark | None:
    name = _NAME.fullmatch(tag := tag.lower())
    if not (name and (family := _FAMILY.search(name[1]))) or name[1].endswith("/"):
        return None
    return Mark(family[0], bool(_ENDS.search(tag[: name.end(1)])))
