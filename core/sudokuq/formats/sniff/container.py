"""From an input's first bytes to the container that splits it.

The readers of replies and of documents load when needed, as they would slow every command's start.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice
from math import prod

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError
from sudokuq.formats.cells.likeness import (
    SIZE_BY_CELLS,
    board_size,
    cell_share,
    resembles_board,
    square_is_single,
)
from sudokuq.formats.cells.tokens import is_flat_row
from sudokuq.formats.containers.arrays import Npy, read_header
from sudokuq.formats.containers.delimited import SEPARATORS
from sudokuq.formats.containers.jsonl import JsonLines, parse_line
from sudokuq.formats.containers.prose import QuotedTable, separator_of
from sudokuq.formats.containers.sadman import Sections
from sudokuq.formats.frame import Container
from sudokuq.formats.names import names_a_board
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions, UnrelatedError
from sudokuq.formats.sniff.grids import grid_candidates
from sudokuq.formats.sniff.refusals import is_binary, no_boards_in, refuse_other_kinds
from sudokuq.formats.sniff.score import best
from sudokuq.formats.sniff.tables import table_of
from sudokuq.formats.source.text import decode, is_comment
from sudokuq.rules.ruleset import MIN_SIZE

#: Text is judged by this much of its start.
HEAD_BYTES = 1 << 18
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


def binary_kind(head: bytes, options: InputOptions) -> str | None:
    """None for text. A stated format also holds for the files in a zip."""
    refuse_other_kinds(head)
    found = _MAGIC.get(head[:4])
    kind = found if found == "zip" else options.format or found
    return kind if kind in _MAGIC.values() else None


def array_container(head: bytes, size: int | None) -> Npy:
    shape, _, kind = read_header(io.BytesIO(head))
    if kind.kind in "US":
        return Npy(single=len(shape) == 0 or kind.itemsize < 16 * kind.alignment)
    square = len(shape) == 2 and shape[0] == shape[1] and square_is_single(shape[0], size)
    single = square or len(shape) < 2
    sides = [side for side in (shape if single else shape[1:]) if side != 1]
    if (
        kind.kind not in "iuf"
        or prod(sides) not in SIZE_BY_CELLS
        or sides[1:] not in ([], sides[:1])
    ):
        error = BadInputError if prod(shape[1:]) >= MIN_SIZE else UnrelatedError
        raise error(f"no boards found in an array of {kind} with the shape {shape}")
    return Npy(single)


def text_container(head: bytes, options: InputOptions, size: int | None, sheet: bool) -> Container:
    if is_binary(head):
        raise no_boards_in(head)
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

        return (
            xml_of(head)
            if kind == "xml"
            else Documents(size, options.field, is_yaml=kind == "yaml")
        )
    if kind in ("jsonl", "sdk"):
        return JsonLines() if kind == "jsonl" else Sections()
    if quoted := _table_with_path(lines[0], options.field):
        return quoted
    sample = "".join(f"{line}\n" for line in lines).encode()
    candidates: list[Container] = []
    if kind == "grids" or not (kind or options.names_fields or options.keep):
        candidates += grid_candidates(sample, options, size, sheet)
    for separator in SEPARATORS if kind != "grids" else ():
        if separator.encode() in sample and (table := table_of(sample, separator, options)):
            candidates.append(table)
    if not candidates:
        raise no_boards_in(head)
    return best(candidates, sample, size, any_symbols=options.symbols is not None)


def _table_with_path(header: str, field: str | None) -> QuotedTable | None:
    """Boards that lie inside a cell's JSON give no sign of the layout, but its header does."""
    separator = separator_of(header)
    names = [name.strip('" ') for name in header.split(separator)]
    inside = field and field not in names and field.partition(".")[0] in names
    return QuotedTable(separator) if inside else None


def _first_lines(head: bytes) -> Iterator[str]:
    lines = decode(head).removesuffix("\n").split("\n", 20 * SAMPLE_LENGTH)
    if is_cut := len(lines) > 1 and (len(head) >= HEAD_BYTES or len(lines) > 20 * SAMPLE_LENGTH):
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
    if texts[0][0] == "[" and any(map(board_size, re.findall(r" ([\w.]+)(?!\S)", texts[0]))):
        return None  # A log, such as `[INFO] 53..7....`.
    if per_line := _a_value_a_line(texts[:40]):
        return "jsonl" if per_line == "records" else None
    for at, text in enumerate(texts[:8]):
        following = texts[at + 1 : at + 2] if text.endswith(("=", "(")) else []
        if _PASTED.match(" ".join([text, *following])):
            return "json"
        if resembles_board(text) or cell_share(text) > 0.5:
            break
    return None


def _a_value_a_line(texts: list[str]) -> str | None:
    """`records` for JSON Lines; `rows` for a grid's rows in brackets, or for quoted lines."""
    if len(texts) < 2 or texts[0] in ("[", "{") or texts[-1] == "]":
        return None
    values = [parse_line(text) if text[0] in '[{"' else None for text in texts]
    rows = [isinstance(value, list) and is_flat_row(value) for value in values]
    if (
        any(rows)
        and isinstance(values[0], Fault | None)
        and re.match(r"\[\s*\[|.*[=(]\s*(?:[\[{(]|$)", texts[0])
    ):
        return None  # The rows of a list that the first line opens.
    if sum(rows) * 2 > len(texts):
        return "rows"
    whole = [
        value
        for value, text in zip(values, texts, strict=True)
        if isinstance(value, str | list | dict) and not text.endswith(",")
    ]
    if len(whole) * 2 < len(texts):
        return None
    quoted = all(isinstance(value, str) for value in whole)
    return "rows" if quoted and "null" not in texts and "\\" not in "".join(texts) else "records"
