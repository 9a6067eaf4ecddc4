"""What a user can tell the readers, and the limits that they keep to."""

from dataclasses import dataclass, fields
from functools import cached_property

from sudokuq.errors import BadInputError, TooLargeError

_AS_TEXT = ("lines", "grids", "json", "jsonl", "yaml", "xml", "sdk", "fpuzzles", "reply")
FORMATS = (*_AS_TEXT, "parquet", "excel", "npy")
_ALIASES = {"csv": "lines", "tsv": "lines", "grid": "grids", "ndjson": "jsonl", "xlsx": "excel"}

MAX_LINE_BYTES = 1 << 20
MAX_DOCUMENT_BYTES = 32 << 20
MAX_JSON_DEPTH = 64
MAX_ID_LENGTH = 512
MAX_KEPT_FIELDS = 100
MAX_PUZZLES_BYTES = 256 << 20
#: Detection looks at this many lines or records, in this much of a text, and no further.
SAMPLE_LENGTH, HEAD_BYTES = 300, 1 << 18


@dataclass(frozen=True)
class InputOptions:
    input_format: str | None = None
    symbols: str | None = None
    field: str | None = None
    id_field: str | None = None
    givens_field: str | None = None
    rules_field: str | None = None
    #: Whether the field to check holds a model's reply, and not a bare board.
    extract: bool = False
    #: The fields to copy into each verdict's metadata.
    keep: tuple[str, ...] = ()
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.input_format is not None and self.format not in FORMATS:
            known = ", ".join(FORMATS)
            raise BadInputError(f"unknown input format {self.input_format[:40]!r}; use {known}")
        try:
            b"\0\0\0\0".decode(self.encoding or "ascii")
        except (LookupError, ValueError):
            raise BadInputError(f"--encoding {str(self.encoding)[:40]!r} is unknown") from None
        if self.format == "reply" and not self.extract:
            raise BadInputError("--input-format reply needs --extract")
        within(MAX_KEPT_FIELDS, len(self.keep), "fields to keep")

    @property
    def format(self) -> str | None:
        name = self.input_format and self.input_format.lower()
        return name and _ALIASES.get(name, name)

    @cached_property
    def stated(self) -> frozenset[str]:
        given = (f.name for f in fields(self) if getattr(self, f.name) not in (None, False, ()))
        return frozenset(name.replace("_", "-") for name in given)

    @property
    def names_fields(self) -> bool:
        return bool(self.field or self.id_field) or self.givens_field not in (None, "none")


def within(limit: int, amount: int, what: str) -> None:
    if amount > limit:
        raise TooLargeError(f"{what}: {amount:,}, which is over the limit of {limit:,}")
