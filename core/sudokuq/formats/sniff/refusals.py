"""Saying what an input is, when it is not boards."""

import re

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.likeness import embeds, holds_row
from sudokuq.formats.fpuzzles.links import carries_a_puzzle, foreign_link
from sudokuq.formats.names import names_a_board
from sudokuq.formats.options import EmptyError, NoBoardsError, UnrelatedError
from sudokuq.formats.source.text import decode

_DOCUMENTS = {
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|....ftyphei": "a picture",
    rb"\{\\rtf": "a rich-text document",
    rb"PK\x03\x04.{26}(?:\[Content_Types|_rels/|docProps/).*(?:word/document|ppt/presentation)": (
        "a Word or PowerPoint document"
    ),
}
# These may well hold boards, so in a folder they are not passed over.
_PACKAGES = {
    rb"BZh[1-9]|\xfd7zX|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "packed, but not by zip or gzip",
    rb".{257}ustar": "a tar archive",
    rb"version https://git-lfs|/annex/objects/": "only a Git LFS or git-annex pointer",
    rb"SQLite format": "an SQLite database",
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded",
    rb"(?:(?:--|/\*|PRAGMA|SET|DROP|BEGIN|\s)[^\n]*+\n)*+CREATE TABLE": "SQL",
}
_STARTS_BOARDS = re.compile(
    r"""(?:board|puzzle|grid|solution|answer)s?["']:|<(?:board|puzzle|grid|game)"""
    r"""|\[\s*\[(?:\W{0,20}\d\b){4}|"[\d.]{16}""",
    re.IGNORECASE,
)


def refuse_other_kinds(head: bytes) -> None:
    for kinds, error in ((_DOCUMENTS, UnrelatedError), (_PACKAGES, BadInputError)):
        for pattern, kind in kinds.items():
            if re.match(pattern, head, re.DOTALL):
                raise error(
                    f"no boards found: this is {kind}; give the boards as text, CSV or JSON"
                )


def is_binary(head: bytes) -> bool:
    return head.count(0, 0, 4096) > 40


def no_boards_in(head: bytes) -> NoBoardsError:
    lines = [line.strip() for line in decode(head).split("\n") if line.strip("\x1a \t")]
    if not lines:
        return EmptyError("no boards found: it is empty")
    if is_binary(head):
        return NoBoardsError("no boards found: it is binary data of an unknown kind")
    if link := foreign_link(lines[0]):
        return NoBoardsError(link)
    if len(lines) == 1 and _is_header(lines):
        return NoBoardsError(f"no boards found: it is a header alone, {lines[0][:60]!r}")
    return NoBoardsError(
        f"no boards found in text that starts with {lines[0][:60]!r}; a board is one line of "
        "cells, or a row a line, with . or 0 for an empty cell"
    )


def suggests_boards(head: bytes, broken: bool) -> bool:
    """Whether text that could not be read looks as if it held boards."""
    lines = (text := decode(head)).strip().split("\n")
    rows = sum(holds_row(line, 9) for line in lines[:1000] if len(line) < 100)
    cells = embeds(text, 9, needs_words=False) or rows > 2 or carries_a_puzzle(text)
    return cells or _is_header(lines) or (broken and bool(_STARTS_BOARDS.search(text)))


def _is_header(lines: list[str]) -> bool:
    names = [name.strip('" ') for name in re.split(r"[,;\t|]", lines[0])]
    named = any(name.isidentifier() and names_a_board(name) for name in names)
    return named and (len(names) > 1 or len(lines) == 1 or names[0].islower())
