"""How a text is split when it holds replies, whose lines say nothing about its layout."""

import re

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.likeness import digits_of
from sudokuq.formats.containers.delimited import QuotedTable, TextLines, WholeText, separator_of
from sudokuq.formats.containers.objects import JsonLines, parse_line
from sudokuq.formats.frame import Container
from sudokuq.formats.options import InputOptions
from sudokuq.formats.replies import ANSWER_TAG, holds_reply
from sudokuq.formats.replies.rows import board_in_sentence, row_of
from sudokuq.formats.replies.searching import every_board
from sudokuq.formats.replies.thinking import said, times_thought
from sudokuq.formats.sniff.documents import Documents
from sudokuq.formats.sniff.fields import GLANCE
from sudokuq.formats.vocabulary import names_an_id, part_named

_NAME = r'"?(?:[^\W\d][\w.:/-]*(?: \w+){0,2})?"?'
# `id,text` is one, and `Sure, here it is` is none.
_HEADER = re.compile(rf"{_NAME}(?:[,;\t]{_NAME})+")
_MOST_TITLES = 10
_RETRACTS = re.compile(
    r"(?i)^\W*(?:no[.,:!]|wait\b|oops|hmm|actually)|\bis (?:wrong|not right|incorrect)|\bfails\b"
)
_HEADING = re.compile(
    r"(?im)^\W{0,9}(?:(?:reply|response|sample|model|puzzle|output|completion)\W{1,3}\w\d*\b"
    r"|(?:assistant|model|reply|response)\W{0,2}:)"
)
_GIVES_UP = re.compile(r"(?i)\bI (?:give up|can(?:no|.)t (?:solve|finish)|could ?n.t|am unable)")
_STARTS_JSON = re.compile(r"""\{\s*["']|\[\s*[{"']""")


def reply_container(
    lines: list[str], options: InputOptions, size: int | None, sheet: bool
) -> Container:
    texts = [line.strip(" ") for line in lines if line.strip()][:GLANCE]
    kind = "lines" if sheet else options.format or _json_kind(texts)
    if kind in ("json", "jsonl"):
        return JsonLines() if kind == "jsonl" else Documents(size, options.field, extract=True)
    if kind == "reply":
        return WholeText()
    at = _header_line(lines)
    first = texts[0][:2000] if at is None else lines[at]
    lone_name = first.isidentifier() and first.islower()
    if at is not None or options.names_fields or options.keep or lone_name:
        return QuotedTable("\t" if sheet else separator_of(first), at or 0)
    starts_in_thought = not said(first).strip() and times_thought("\n".join(lines)) == 1
    by_line = 2 * sum(map(holds_reply, texts)) > len(texts) > 1 and not starts_in_thought
    if kind == "lines" or by_line:
        return TextLines()
    return WholeText(_refuse_several)


def _refuse_several(text: str) -> None:
    """Nothing but their words tells one reply with its drafts from several replies in a row."""
    spoken = said(text)
    shown = list(every_board(spoken))
    last = digits_of(shown[0].cells) if shown else ()
    earlier = (s for s in shown[1:] if (cells := digits_of(s.cells)) != last and "" not in cells)
    signs = {
        "more than one answer": any(not _RETRACTS.search(board.remark) for board in earlier),
        "more than one answer tag": ANSWER_TAG.findall(spoken).count("") > 1,
        "more than one piece of thinking": times_thought(text) > 1,
        "a heading for each": len(_HEADING.findall(spoken)) > 1,
        "a refusal beside a board": bool(shown and _GIVES_UP.search(spoken)),
    }
    for sign in filter(signs.get, signs):
        raise BadInputError(
            f"this text may hold several replies, as it has {sign}",
            "give them as JSON Lines or CSV, or a reply a line with --input-format lines. "
            "If it is one: --input-format reply",
            input_format=["lines", "reply"],
        )


def _header_line(lines: list[str]) -> int | None:
    """Only titles may stand above it, and a title has no board."""
    for at, line in enumerate(text.strip(" ")[:2000] for text in lines[:_MOST_TITLES]):
        # `Hmm,no` in a reply has no fields under it, and a sheet's title only empty ones beside it.
        has_fields = not at or separator_of(line) in "".join(lines[at + 1 : at + 2])
        if has_fields and _is_header(line.rstrip(",;\t ")):
            return at
        if row_of(line) or board_in_sentence(line) or line.count('"') % 2:
            break
    return None


def _is_header(line: str) -> bool:
    """With spaces between its names, it is told from a sentence by what they say."""
    names = [name.strip() for name in line.split(separator_of(line))]
    telling = any(" " not in name and (names_an_id(name) or part_named(name)) for name in names)
    return bool(_HEADER.fullmatch(",".join(names) if telling else line))


def _json_kind(texts: list[str]) -> str | None:
    values = [parse_line(text) for text in texts if text[0] in '[{"' and text[-1] != ","]
    lines = [v for v in values if isinstance(v, dict | str) or _is_list_of_records(v)]
    if 2 * len(lines) > len(texts) > 1 and texts[0] != "[" and texts[-1] != "]":
        return "jsonl"
    return "json" if _STARTS_JSON.match("".join(texts[:2])) else None


def _is_list_of_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)
