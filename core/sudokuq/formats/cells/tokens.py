"""Splitting a row or a board into its cells, however it is written."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

from sudokuq.boards import Fault
from sudokuq.formats.fpuzzles.finding import foreign_link
from sudokuq.formats.source.text import ERROR_CELL

#: A string has a cell per character; a list has whatever the user put there.
Tokens = Sequence[Any]

ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+?(?:1[1-9]|[2-9]\d|\d{3})")
_STROKES = r"--|==|__|~~|###|\*\*\*|\+|[─━═┄┈╌]|(?:[-–—] ){10}"
BORDER = re.compile(rf"(?=[\s\-–—=+|!#*:.'`_~─-╿]++$).*(?:{_STROKES}).*", re.DOTALL)
ROW_LABEL = re.compile(
    r"""[\s|│║*"]*(?:[Rr]ow ?|[Rr])?(\d{1,2}|[A-Za-z])[*"]* *(?:[:,;\t)]|(?=[ |│║]))"""
)
_SEPARATOR = re.compile(r"""[\s,;|/!#>\[\](){}"'─-╿]""")
_SEPARATORS = re.compile(r"[\s,;|/]+")
_OUTER_BRACKETS = re.compile(r"^[ ,]*[\[({]+|[\])}]+[ ,;]*$")
_INNERMOST_LIST = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_TIDY = str.maketrans("│┃║┆┊╎¦!#[](){}\"'\xa0\u2009\u202f\u3000", "|" * 9 + " " * 12)
_LONG_NUMBER = r"(?:-1|[01]?\d|2[0-5])[.,]0*|-?\d(?:\.\d+)?e[+-]?0[01]"
_LONG_CELL = re.compile(rf"{_LONG_NUMBER}|null|none|nan|\*\*\w\w?\*\*", re.IGNORECASE)
# A mail's quoting or YAML's dash before a row, and a remark after it.
_AROUND_ROW = re.compile(
    r"""^\s*>[> ]*|^\s*(?:- )+(?=[\["']|[\w.]{4,}$)|(?<=\s)(?:#(?=[^#]*[a-z]{3}| \d+$)|//) .*"""
)
_REMARK = re.compile(
    r"((?:\w{1,4}:? )?[\d.*_?|,;\s-]{6,80}?)(?:\s|[,;] ?)(?:<-+ ?|--+ ?|[^\w\s.,;|*?-] ?)?"
    r"(?!null|None|none|nan)(?=[A-Za-z])(?=.*[a-z]{3})(?!.*\d[cC]\d)\D*+(?:\d{1,2}\D*+)?"
)
_LIST_START = re.compile(r"(?:[\w ]{1,40}= *)?(?:[\w.]{1,20}\()?[\[({]")
# Such as `Grid 01` or `9 9`, but no sentence.
_TITLE = re.compile(r"[#\s]*[A-Z][a-z]{3,12} #?\d{1,9}\s*|\s*(\d\d?)(?:\s*[ ,x×]\s*\1)?\s*")
_LINKED = re.compile(r"(?<=[=/#?])[\d.]{16,}+(?=[&/#]|$)")
# OpenSudoku saves each cell as value|notes|editable|, with more fields from version 4 on.
_SAVED_GAME = re.compile(r"version: (\d{1,2})\s+(\d+\|\S*)\s*")
_FIELDS_A_CELL = {"4": 4, "5": 5}
# HoDoKu puts a + before each digit that was placed and not given.
_PLACED = re.compile(r"(?=.*[.0])(?:\+[1-9]|[\d.]){81}")
_AS_A_FLOAT = re.compile(r"(?:\d{16}|\d{36}|\d{81})\.0")
_SPACES_FOR_EMPTY = re.compile(r"(?=.*\d  +\d)(?=.*[7-9])[1-9 ]{81}")
_KINDS = {dict: "an object", bool: "true or false", int: "a number", float: "a number"}
#: Stands for a line break inside a spreadsheet's cell.
CELL_BREAK = "\v"


class MalformedError(Exception):
    """Never leaves the readers: it becomes a malformed verdict."""

    def __init__(self, code: str, message: str) -> None:
        self.fault = Fault(code, message)


def split_row(text: str) -> Tokens:
    """The cells of one line: characters, groups of characters, or separated values."""
    if not _SEPARATOR.search(text := text.replace("…", "...")):
        return text
    fields = _fields(unquoted(text))
    return fields if _are_cells(fields) else "".join(fields)


def unquoted(text: str) -> str:
    text = _AROUND_ROW.sub("", text)
    return remarked[1] if len(text) < 200 and (remarked := _REMARK.fullmatch(text)) else text


def is_axis(cells: Tokens) -> bool:
    """Whether these count the columns, as 0 1 2, A B C and V1 V2 V3 do."""
    names = [re.sub(r"^[A-Z]+(?=\d)", "", str(cell).upper()) for cell in cells if cell != ""]
    return len(names) >= 4 and names[0] in ("0", "1", "A") and _count_up(names)


def without_labels(lines: Sequence[str]) -> list[str] | None:
    """The rows, if each has a label such as `Row 1:` or `B |`, and these count up."""
    labels = [label for label in map(ROW_LABEL.match, map(unquoted, lines)) if label]
    if len(labels) != len(lines) or not _count_up([label[1] for label in labels]):
        return None
    rows = [label.string[label.end() :] for label in labels]
    return rows if sum(len(split_row(row)) == len(rows) for row in rows) * 2 > len(rows) else None


def _count_up(names: Sequence[str]) -> bool:
    ranks = [int(n) if n.isdecimal() else ord(n) if len(n) == 1 else -1 for n in names[:700]]
    return all(later - earlier == 1 for earlier, later in pairwise(ranks))


def split_board(value: object) -> Tokens:
    """The cells of a board in reading order. Checks its shape, but not its size or symbols."""
    if isinstance(value, str):
        text = value.strip("`") if value.count("`") == 2 else value
        return _split_text(text.replace("…", "..."))
    if isinstance(value, Fault):
        raise MalformedError(value.code, value.message)
    if isinstance(value, list | tuple):
        return _split_list(value)
    if isinstance(value, bytes):
        return _split_text(value.decode(errors="replace"))
    if hasattr(value, "tolist"):
        return split_board(value.tolist())
    if type(value) is int and 10**12 <= value < 10**625:
        return str(value)
    kind = _KINDS.get(type(value), f"a value of type {type(value).__name__}")
    what = "the value is missing or null" if value is None else f"found {kind}"
    raise MalformedError("bad_record", f"no board here: {what}")


def is_row(value: object) -> bool:
    """Whether an item of a list is several cells, not one."""
    if isinstance(value, str):
        return len(value) > 2 and not _LONG_CELL.fullmatch(value.strip()) and len(value.strip()) > 2
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def is_flat_row(value: object) -> bool:
    """Whether these are few enough single cells to be one row, be it a cell too long."""
    return isinstance(value, str | list) and len(value) <= 26 and not any(map(is_row, value))


def _split_list(items: Sequence[Any]) -> Tokens:
    if not any(map(is_row, items[:3])) or (len(items) > 50 and not is_row(items[-1])):
        return items
    if set(map(type, items)) == {str}:
        items = without_labels(items) or items
    rows: list[Tokens] = []
    for number, item in enumerate(items):
        if isinstance(item, list | tuple):
            rows.append(split_row(item[0]) if len(item) == 1 and type(item[0]) is str else item)
        elif isinstance(item, str):
            rows.append(split_row(item))
        elif hasattr(item, "tolist") and is_row(item):
            rows.append(item.tolist())
        else:
            raise MalformedError("bad_shape", f"row {number} is not a row of cells")
    return _join_rows(rows)


def _join_rows(rows: list[Tokens]) -> Tokens:
    widths = list(map(len, rows))
    if len(rows) == 1:
        return rows[0]
    if set(widths) != {len(rows)}:
        usual = len(rows) if len(rows) in widths else max(widths, key=widths[:30].count, default=0)
        for number, width in enumerate(widths):
            if width != usual:
                raise MalformedError("bad_shape", f"row {number} has {width} cells, not {usual}")
        raise MalformedError("bad_shape", f"{len(rows)} rows of {usual} cells are not a square")
    if all(type(row) is str for row in rows):
        return "".join(rows)  # type: ignore[arg-type]
    return list(chain.from_iterable(rows))


def _split_text(text: str) -> Tokens:
    if "  " in text and _SPACES_FOR_EMPTY.fullmatch(text):
        return text.replace(" ", "␣")
    if not _SEPARATOR.search(bare := text.strip()):
        bare = bare.removesuffix(".0") if _AS_A_FLOAT.fullmatch(bare) else bare
        return bare.replace("+", "") if "+" in bare and _PLACED.fullmatch(bare) else bare
    text = text.replace(CELL_BREAK, "\n").removeprefix('="').strip(" \n\r\xa0")
    if text.startswith(("http://", "https://")) and len(linked := _LINKED.findall(text)) == 1:
        return str(linked[0])
    if "://" in text and (cause := foreign_link(text)):
        raise MalformedError("bad_record", cause)
    if saved := _SAVED_GAME.fullmatch(text):
        return saved[2].split("|")[: -1 : _FIELDS_A_CELL.get(saved[1], 3)]
    lists = _INNERMOST_LIST.findall(text)
    listed = len(lists) > 1 and _LIST_START.match(unquoted(text))
    if listed and not re.search(r"(?:[\d.]\W{0,3}){9}", _INNERMOST_LIST.sub("", text)):
        return _join_rows([split_row(" ".join(row.split())) for row in lists])
    if "\n" in text and not lists:
        return _join_rows(_rows_of_block(text))
    if "," in text and (between_rows := re.search("[;/|]", text)):
        return _join_rows([split_row(row) for row in text.split(between_rows[0]) if row.strip()])
    fields = _fields(text.replace("\n", " "))
    if _are_cells(fields):
        return fields
    fields = [field for field in fields if field]
    # Groups of unequal length would shift the cells; left as it is, the text is refused.
    return "".join(fields) if len(set(map(len, fields))) == 1 else text


def _rows_of_block(text: str) -> list[Tokens]:
    lines = [line for line in map(unquoted, text.splitlines()) if line.strip()]
    lines = [line for line in lines if not line.startswith("```")]
    lines = lines[bool(lines and _TITLE.fullmatch(lines[0])) :]
    drawn = [line for line in lines if not BORDER.fullmatch(line)]
    headed = len(drawn) > 4 and is_axis(split_row(drawn[0]))
    if labelled := without_labels(drawn[headed:]) or without_labels(drawn):
        return list(map(split_row, labelled))
    # Even a line of dashes is a row, if the board is square with it.
    for kept in (lines, drawn[headed and bool(BORDER.fullmatch(lines[1])) :]):
        rows = list(map(split_row, kept))
        if all(len(row) == len(rows) for row in rows):
            return rows
    return list(map(split_row, drawn))


def _fields(text: str) -> list[str]:
    text = ERROR_CELL.sub("ERROR", text) if "#" in text else text
    text = _OUTER_BRACKETS.sub("", text.strip(" ")).translate(_TIDY)
    for delimiter in "\t;,":
        if delimiter in text:
            fields = [field.strip() for field in text.split(delimiter)]
            if len(fields) >= 4 and not any(" " in field or "|" in field for field in fields):
                return fields
    if "|" in text and (fields := _walled_fields(text.strip())):
        return fields
    return [field for field in _SEPARATORS.split(text) if field]


def _walled_fields(text: str) -> list[str]:
    """Cells between walls, where a blank stands for an empty cell; nothing if it does not."""
    parts = text.removeprefix("|").removesuffix("|").split("|")
    if any(" " in part for part in parts):
        parts = [part for part in parts if part]  # Among padded cells, || is a thick wall.
    cells = [part.strip() for part in parts]
    if len(cells) >= 4 and not any(" " in cell for cell in cells) and _are_cells(cells):
        return cells
    spaced = all(len(part) == len(parts[0]) and not part[::2].strip() for part in parts)
    if spaced and len(parts) > 1 and len(parts[0]) % 2 and text[0] == "|":
        return [cell.strip() for part in parts for cell in part[1::2]]
    return []


def _are_cells(fields: list[str]) -> bool:
    """Whether each field is one cell, and not a group of them."""
    if 1 < len(fields) < 4 and min(map(len, fields)) > 1:
        return False
    pairs = len(fields) in (4, 8) and all(len(field) == 2 for field in fields)
    if pairs and not all(re.fullmatch(r"[0-4]\.|0\d|-1|[cCV]\d", field) for field in fields):
        return False
    groups = sum(len(field) > 2 and not _LONG_CELL.fullmatch(field) for field in fields)
    return groups * 4 <= len(fields) - 1
