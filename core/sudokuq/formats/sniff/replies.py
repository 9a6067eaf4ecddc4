"""How a text is split when it holds replies, whose lines say nothing about its layout."""

import re

from sudokuq.formats.containers.delimited import QuotedTable, TextLines, WholeText, separator_of
from sudokuq.formats.containers.objects import JsonLines, parse_line
from sudokuq.formats.frame import Container
from sudokuq.formats.options import InputOptions
from sudokuq.formats.replies import holds_reply
from sudokuq.formats.replies.rows import board_in_sentence, row_of
from sudokuq.formats.sniff.documents import Documents
from sudokuq.formats.sniff.fields import GLANCE
from sudokuq.formats.vocabulary import names_an_id, part_named

_NAME = r'"?(?:[^\W\d][\w.:/-]*(?: \w+){0,2})?"?'
# `id,text` is one, and `Sure, here it is` is none.
_HEADER = re.compile(rf"{_NAME}(?:[,;\t]{_NAME})+")
_MOST_TITLES = 10
_STARTS_JSON = re.compile(r"""\{\s*["']|\[\s*[{"']""")


def reply_container(
    lines: list[str], options: InputOptions, size: int | None, sheet: bool
) -> Container:
    texts = [line.strip(" ") for line in lines if line.strip()][:GLANCE]
    kind = "lines" if sheet else options.format or _json_kind(texts)
    if kind in ("json", "jsonl"):
        return JsonLines() if kind == "jsonl" else Documents(size, options.field, extract=True)
    at = _header_line(lines)
    first = texts[0][:2000] if at is None else lines[at]
    lone_name = first.isidentifier() and first.islower()
    if at is not None or options.names_fields or options.keep or lone_name:
        return QuotedTable("\t" if sheet else separator_of(first), at or 0)
    if kind == "lines" or 2 * sum(map(holds_reply, texts)) > len(texts) > 1:
        return TextLines()
    return WholeText()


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
