"""What comes back with a verdict, as JSON that is ready to print: ids, metadata, kept fields."""

import json
import re
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats.frame import Frame, Record, name_of, nested, value_at, values_of
from sudokuq.formats.literals import Fraction
from sudokuq.formats.options import MAX_ID_LENGTH, MAX_JSON_DEPTH, within
from sudokuq.formats.plan import Field

# How a workbook's number of 16 digits is written, so that it is not taken for a 4×4 board.
_IN_FULL = re.compile(r"(\d)\.(\d{15})E\+15")
MAX_METADATA_BYTES = 16_384
_PLAIN = {str, int, bool, type(None)}


def encode_ids(values: Sequence[Any], lines: Sequence[int] = ()) -> list[bytes]:
    """Empty for a missing one."""
    if set(map(type, values)) == {int} and sum(map(abs, values)) < 10**MAX_ID_LENGTH:
        return (b'"%d" ' * len(values) % tuple(values)).split()
    texts = [v if type(v) is str or v is None else _as_text(v) for v in values]
    joined = "".join(filter(None, texts))
    if len(longest := max(filter(None, texts), key=len, default="")) > MAX_ID_LENGTH:
        place = f"line {lines[texts.index(longest)]}: " if any(lines) else ""
        within(MAX_ID_LENGTH, len(longest), f"{place}characters in an id")
    if "E+" in joined:
        texts = [m[1] + m[2] if (m := _IN_FULL.fullmatch(t or "")) else t for t in texts]
    if not joined.isascii():  # Half of a surrogate pair is not text.
        texts = [text and text.encode(errors="replace").decode() for text in texts]
    encoded = json.dumps(texts, separators=("\n", ""))[1:-1].encode().split(b"\n")
    return [b"" if name == b"null" else name for name in encoded] if None in texts else encoded


def id_text(value: object) -> str | None:
    """As two inputs are joined by it. A sheet has 7.0 where another file has 7."""
    text = None if value is None else _as_text(value).strip()
    return text[:-2] if text and text.endswith(".0") and text[:-2].isdecimal() else text


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return text if text.isprintable() and "\ufffd" not in text else value.hex()
    return json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)


def parse_metadata(text: str) -> bytes:
    """From JSON text."""
    try:
        return encode_metadata(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"metadata is not JSON: {str(error)[:100]}") from None


def encode_metadata(value: object) -> bytes:
    """As JSON in ASCII, ready to print."""
    if not isinstance(value, Mapping):
        kind = "null" if value is None else type(value).__name__
        raise BadInputError(f"metadata must be a JSON object, not {kind}")
    try:
        plain = _plain(value, 0)
        compact = json.dumps(plain, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        length = len(compact.encode())
    except (TypeError, ValueError) as error:
        raise BadInputError(f"metadata must be JSON: {str(error)[:100]}") from None
    within(MAX_METADATA_BYTES, length, "bytes of metadata")
    return json.dumps(plain, separators=(",", ":")).encode()


def _plain(value: object, depth: int) -> object:
    within(MAX_JSON_DEPTH, depth, "levels of nested metadata")
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise ValueError("its keys must be text")
        return {key: _plain(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return float(value) if isinstance(value, Fraction) else value


def kept_of(frame: Frame, fields: Sequence[Field]) -> list[bytes]:
    """A JSON object for each record."""
    if not len(frame):
        return []
    columns = [_encoded(_values(frame, field)) for field in fields]
    members = (json.dumps(field.title).replace("%", "%%") + ":%b" for field in fields)
    template = f"{{{','.join(members)}}}".encode()
    texts = [template % values for values in zip(*columns, strict=True)]
    for at in [at for at, text in enumerate(texts) if len(text) > MAX_METADATA_BYTES]:
        try:
            encode_metadata(json.loads(texts[at]))  # It counts bytes without the escapes.
        except TooLargeError as error:
            place = f"line {frame.lines[at]}: " * bool(frame.lines[at])
            raise TooLargeError(f"{place}the kept fields are too long: {error}") from None
    return texts


def _values(frame: Frame, field: Field) -> list[Any]:
    """Unlike `Frame.values`, this tells an object's missing member from one that is null."""
    names = (name_of(key, frame.names) for key in frame.columns)
    if field.key not in frame.columns or any(name.startswith(f"{field.title}.") for name in names):
        return [_value(record, field, frame) for record in frame.records()]
    values = values_of(field.parts(frame.columns[field.key]))
    for at in frame.irregular:
        values[at] = _value(frame.record(at), field, frame)
    return values


def _value(record: Record, field: Field, frame: Frame) -> object:
    if field.key in record or isinstance(field.key, range):
        return field.part(value_at(record, field.key))
    start, names = f"{field.title}.", {key: name_of(key, frame.names) for key in record}
    inside = (key for key, name in names.items() if name.startswith(start))
    return nested((names[key][len(start) :].split("."), record[key]) for key in inside) or None


def _encoded(values: list[Any]) -> list[bytes]:
    if set(map(type, values)) <= _PLAIN:
        text = json.dumps(values, separators=("\n", ""))
        if "\\ud" not in text:  # Half of a surrogate pair is not text.
            return text[1:-1].encode().split(b"\n")
    return [json.dumps(_as_json(value), separators=(",", ":")).encode() for value in values]


def _as_json(value: object) -> object:
    """What JSON has no word for becomes null or text."""
    if isinstance(value, Fraction | float):
        return float(value) if isfinite(float(value)) else None
    if isinstance(value, dict):
        return {_as_json(str(name)): _as_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, Fault):
        return list(map(_as_json, value))
    if value is None or isinstance(value, int):
        return value
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.encode(errors="replace").decode()
