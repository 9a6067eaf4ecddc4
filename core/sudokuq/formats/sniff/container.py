"""From an input's first bytes to the container that splits it, or to what it is instead.

The readers of replies and of documents load when needed, as they would slow every command's start.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from math import prod

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError, BrokenError, EmptyError, UnrelatedError, as_a
from sudokuq.formats.cells import likeness
from sudokuq.formats.cells.tokens import is_flat_row
from sudokuq.formats.containers.binary import Npy, read_header
from sudokuq.formats.containers.delimited import SEPARATORS, QuotedTable, separator_of
from sudokuq.formats.containers.objects import JsonLines, parse_line
from sudokuq.formats.containers.sadman import Sections
from sudokuq.formats.fpuzzles.finding import carries_a_puzzle, foreign_link
from sudokuq.formats.frame import Container
from sudokuq.formats.options import HEAD_BYTES, SAMPLE_LENGTH, InputOptions
from sudokuq.formats.sniff.layouts import best, grid_candidates, table_of
from sudokuq.formats.source.text import decode, is_comment
from sudokuq.formats.vocabulary import names_a_board
from sudokuq.rules.ruleset import MIN_SIZE

_MAGIC = {b"PAR1": "parquet", b"PK\3\4": "zip", b"PK\5\6": "zip", b"\x93NUM": "npy"}
_MAGIC[b"\xd0\xcf\x11\xe0"] = "excel"
# A list or an object, alone or as the value of an assignment or a call.
_PASTED = re.compile(
    r"""(?:[\w\s:.<>\[\]]{0,80}=\s*(?:new \w+(?:\[\])*)?\s*)?(?:[\w.]*\()?"""
    r"""(?:\[(?!/?[A-Za-z]{3}[\w ]*\])|\{|(?<=\()\s*\()"""
)
_STARTS_YAML = re.compile(r"%YAML|---\s|-\s|[\w -]{1,40}:\s")
# Its value is on its line, or is a list or a record. Rows under a title are a grid.
_YAML_KEY = re.compile(r"^[ -]*+([A-Za-z_][A-Za-z_ -]*+):(?= +\S| *\n *(?:- |[\w-]+:\s))", re.M)
_BRACKETED_TITLE = re.compile(r"[\[{][\w:/-]{1,14}[\]}](?: [\w ]{1,14})?")  # [1] or {easy}
_QUOTED_OBJECT = re.compile(rb'"\{""(?:[^"]++|"")*+"')
_DOCUMENTS = {
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|....ftyphei": "a picture",
    rb"\{\\rtf": "a rich-text document",
    rb"PK...{26}(?:\[Content_T|_rels/|docProps/).*(?:word/d|ppt/p)": "a Word or PowerPoint file",
}
# These may well hold boards, so in a folder they are not passed over.
_PACKAGES = {
    rb"BZh[1-9]|\xfd7zX|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "packed, but not by zip or gzip",
    rb".{257}ustar": "a tar archive",
    rb"version https://git-lfs|/annex/objects/": "a Git LFS or git-annex pointer (git lfs pull)",
    rb"SQLite format": "an SQLite database",
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded",
    rb"(?:(?:--|/\*|PRAGMA|SET|DROP|BEGIN|\s)[^\n]*+\n)*+CREATE TABLE": "SQL",
}
_STARTS_BOARDS = re.compile(
    r"""(?:board|puzzle|grid|solution|answer)s?["']:|<(?:board|puzzle|grid|game)"""
    r"""|\[\s*\[(?:\W{0,20}\d\b){4}|"[\d.]{16}""",
    re.IGNORECASE,
)


def binary_kind(head: bytes, options: InputOptions) -> str | None:
    """None for text. A stated format also holds for the files in a zip."""
    _refuse_other_kinds(head)
    found = _MAGIC.get(head[:4])
    kind = found if found == "zip" else options.format or found
    return kind if kind in _MAGIC.values() else None


def array_container(head: bytes, size: int | None) -> Npy:
    shape, _, kind = read_header(io.BytesIO(head))
    if kind.kind in "US":
        return Npy(single=len(shape) == 0 or kind.itemsize < 16 * kind.alignment)
    square = len(shape) == 2 and shape[0] == shape[1] and likeness.square_is_single(shape[0], size)
    single = square or len(shape) < 2
    sides = [side for side in (shape if single else shape[1:]) if side != 1]
    is_board = prod(sides) in likeness.SIZE_BY_CELLS and sides[1:] in ([], sides[:1])
    if kind.kind not in "iuf" or not is_board:
        error = BadInputError if prod(shape[1:]) >= MIN_SIZE else UnrelatedError
        raise error(f"no boards found in an array of {kind} with the shape {shape}")
    return Npy(single)


def text_container(head: bytes, options: InputOptions, size: int | None, sheet: bool) -> Container:
    if _is_binary(head):
        raise _no_boards_in(head)
    lines = list(_first_lines(head))
    texts = [text for line in lines if (text := line.strip()) and not is_comment(text)]
    if options.extract and head.strip() and options.format != "xml":
        from sudokuq.formats.sniff.replies import reply_container

        return reply_container(lines, options, size, sheet)
    kind = None if sheet else options.format or ("yaml" if _is_yaml(lines) else _by_syntax(texts))
    if kind == "fpuzzles":  # Its JSON, or links a line.
        kind = _by_syntax(texts) or "lines"
    if kind in ("xml", "json", "yaml"):
        from sudokuq.formats.sniff.documents import Documents, xml_of

        documents = Documents(size, options.field, is_yaml=kind == "yaml")
        return xml_of(head) if kind == "xml" else documents
    if kind in ("jsonl", "sdk"):
        return JsonLines() if kind == "jsonl" else Sections()
    if quoted := _table_with_path(lines[0], options.field):
        return quoted
    sample = "".join(f"{line}\n" for line in lines).encode()
    candidates: list[Container] = []
    if kind == "grids" or not (kind or options.names_fields or options.keep):
        candidates += grid_candidates(sample, options, size, sheet)
    outside = _QUOTED_OBJECT.sub(b",", sample)  # At its spaces, one may split into 100,000 fields.
    for separator in SEPARATORS if kind != "grids" else ():
        if separator.encode() in outside and (table := table_of(sample, separator, options)):
            candidates.append(table)
    if not candidates:
        raise _no_boards_in(head)
    return best(candidates, sample, size, any_symbols=options.symbols is not None)


def _table_with_path(header: str, field: str | None) -> QuotedTable | None:
    """Boards that lie inside a cell's JSON give no sign of the layout, but its header does."""
    separator = separator_of(header)
    names = [name.strip('" ') for name in header.split(separator)]
    inside = field and field not in names and field.partition(".")[0] in names
    return QuotedTable(separator) if inside else None


def _first_lines(head: bytes) -> Iterator[str]:
    lines = decode(head).split("\n", 20 * SAMPLE_LENGTH)
    is_cut = len(lines) > 1 and (len(head) >= HEAD_BYTES or len(lines) > 20 * SAMPLE_LENGTH)
    if is_cut or (len(lines) > 1 and not lines[-1]):
        lines.pop()
    content, quoted = 0, False
    for line in lines:
        content += bool(line.strip()) and not (quoted or is_comment(line))
        if content > SAMPLE_LENGTH:
            return
        quoted ^= line.count('"') % 2 == 1
        yield line
    if quoted and is_cut:  # The rest of a long field is no sample of the records.
        yield '"'


def _is_yaml(lines: list[str]) -> bool:
    """Records with fields. A plain list of boards or of rows reads faster as lines."""
    text = "\n".join(line for line in lines if line.strip() and not is_comment(line))
    keys = set(_YAML_KEY.findall(text))
    if not (len(keys) > 1 and any(map(names_a_board, keys)) and _STARTS_YAML.match(text)):
        return False
    import yaml

    try:
        return bool(list(islice(yaml.parse(text, yaml.CBaseLoader), 200)))
    except yaml.YAMLError:  # Other text has lines such as `Title: Monday` too, but no such start.
        return bool(re.match(r"- \w+:", text))


def _by_syntax(texts: list[str]) -> str | None:
    if not any(text[0] in '<[{"' or "=" in text or "(" in text for text in texts[:8]):
        return None
    if re.match(r"<[?!A-Za-z]", texts[0]) and ">" in texts[0]:
        return "xml"
    if any(text.lower() == "[puzzle]" for text in texts[:20]):
        return "sdk"
    if len(texts) > 1 and _BRACKETED_TITLE.fullmatch(texts[0]):
        return None
    words = re.findall(r" ([\w.]+)(?!\S)", texts[0]) if texts[0][0] == "[" else []
    if any(map(likeness.board_size, words)):
        return None  # A log, such as `[INFO] 53..7....`.
    if per_line := _a_value_a_line(texts[:40]):
        return "jsonl" if per_line == "records" else None
    for at, text in enumerate(texts[:8]):
        following = texts[at + 1 : at + 2] if text.endswith(("=", "(")) else []
        if _PASTED.match(" ".join([text, *following])):
            return "json"
        if likeness.resembles_board(text) or likeness.cell_share(text) > 0.5:
            break
    return None


def _a_value_a_line(texts: list[str]) -> str | None:
    """`records` for JSON Lines; `rows` for a grid's rows in brackets, or for quoted lines."""
    if len(texts) < 2 or texts[0] in ("[", "{") or texts[-1] == "]":
        return None
    values = [parse_line(text) if text[0] in '[{"' else None for text in texts]
    rows = [isinstance(value, list) and is_flat_row(value) for value in values]
    opens_a_list = re.match(r"\[\s*\[|.*[=(]\s*(?:[\[{(]|$)", texts[0])
    if any(rows) and isinstance(values[0], Fault | None) and opens_a_list:
        return None
    if sum(rows) * 2 > len(texts):
        return "rows"
    ended = (value for value, text in zip(values, texts, strict=True) if not text.endswith(","))
    whole = [value for value in ended if isinstance(value, str | list | dict)]
    if len(whole) * 2 < len(texts):
        return None
    quoted = all(isinstance(value, str) for value in whole)
    return "rows" if quoted and "null" not in texts and "\\" not in "".join(texts) else "records"


def _refuse_other_kinds(head: bytes) -> None:
    for kinds, error in ((_DOCUMENTS, UnrelatedError), (_PACKAGES, BadInputError)):
        for pattern, kind in kinds.items():
            if re.match(pattern, head, re.DOTALL):
                raise error(f"no boards found: this is {kind}; give them as text, CSV or JSON")


def _is_binary(head: bytes) -> bool:
    return head.count(0, 0, 4096) > 40


def _no_boards_in(head: bytes) -> UnrelatedError:
    lines = [line.strip() for line in decode(head).split("\n") if line.strip("\x1a \t")]
    if not lines:
        return EmptyError("no boards found: it is empty")
    if _is_binary(head):
        return UnrelatedError("no boards found: it is binary data of an unknown kind")
    if link := foreign_link(lines[0]):
        return UnrelatedError(link)
    if len(lines) == 1 and _is_header(lines):
        return UnrelatedError(f"no boards found: it is a header alone, {lines[0][:60]!r}")
    return UnrelatedError(
        f"no boards found in text that starts with {lines[0][:60]!r}; a board is one line of "
        "cells, or a row a line, with . or 0 for an empty cell"
    )


def refusal_of(head: bytes, error: BadInputError) -> BadInputError:
    """Text that could not be read is unrelated, unless it looks as if it held boards."""
    if isinstance(error, EmptyError):
        return error
    lines = (text := decode(head)).strip().split("\n")
    rows = sum(likeness.holds_row(line, 9) for line in lines[:1000] if len(line) < 100)
    cells = likeness.embeds(text, 9, needs_words=False) or rows > 2 or carries_a_puzzle(text)
    broken = isinstance(error, BrokenError) and _STARTS_BOARDS.search(text)
    if cells or broken or _is_header(lines):
        return as_a(BadInputError, error)
    return as_a(UnrelatedError, _no_boards_in(head) if _is_binary(head) else error)


def _is_header(lines: list[str]) -> bool:
    names = [name.strip('" ') for name in re.split(r"[,;\t|]", lines[0])]
    named = any(name.isidentifier() and names_a_board(name) for name in names)
    return named and (len(names) > 1 or len(lines) == 1 or names[0].islower())
