"""The counts for each value of some kept fields, and their summary in each format."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isfinite

import numpy as np

from sudokuq.checking import VerdictBlock
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.reports import csv
from sudokuq.reports.plain import harmless
from sudokuq.rules.outcomes import Counts

MAX_GROUPS = 10_000
_FIGURES = ("total", *Counts._fields)
_BAR_LENGTH, _LONGEST_VALUE = 20, 40
#: A group's values, each as JSON: 1, "1" and true are three groups.
Key = tuple[str, ...]
Row = tuple[list[object], Counts]


class Groups:
    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = list(dict.fromkeys(fields))
        self._counts: dict[Key, Counts] = {}
        self._unseen = set(fields)

    def add(self, block: VerdictBlock) -> None:
        texts = block.labels.metadata or [b""] * block.labels.count
        groups: dict[Key, int] = {}
        distinct = list(dict.fromkeys(texts))
        objects = json.loads(b"[%b]" % b",".join(text or b"{}" for text in distinct))
        self._unseen.difference_update(block.labels.heading.kept, *objects if self._unseen else ())
        columns = [[_as_key(found.get(name)) for found in objects] for name in self.fields]
        numbers = (groups.setdefault(key, len(groups)) for key in zip(*columns, strict=True))
        by_text = dict(zip(distinct, numbers, strict=True))
        places = np.fromiter(map(by_text.__getitem__, texts), np.intp)
        sums = np.array([np.bincount(places[f], minlength=len(groups)) for f in block.flags()])
        for key, counts in zip(groups, sums.T.tolist(), strict=True):
            self._counts[key] = self._counts.get(key, Counts()).plus(Counts(*counts))
        if len(self._counts) > MAX_GROUPS:
            raise TooLargeError(
                f"--by makes more than {MAX_GROUPS:,} groups; choose a field with fewer values"
            )

    def rows(self) -> list[Row]:
        for name in self._unseen if self._counts else ():
            raise BadInputError(
                f"no board of this job has the field {name[:40]!r}; submit it with --keep or --by"
            )
        rows = [([*map(json.loads, key)], counts) for key, counts in self._counts.items()]
        return sorted(rows, key=lambda row: [*map(_order, row[0])])

    def as_jsonl(self) -> Iterator[str]:
        for values, counts in self.rows():
            by = dict(zip(self.fields, values, strict=True))
            yield json.dumps({"total": counts.checked, **counts._asdict(), "by": by})

    def as_csv(self) -> bytes:
        header = [*map(csv.as_cell, csv.column_names(_FIGURES, self.fields)), *_FIGURES]
        rows = ([*map(csv.as_cell, values), c.checked, *c] for values, c in self.rows())
        return csv.write([header, *rows])

    def as_table(self, ascii_only: bool) -> Iterator[str]:
        rows, (full, empty) = self.rows(), "#." if ascii_only else "█░"
        shown = Counts._fields[: None if any(counts.unchecked for _, counts in rows) else -1]
        lines, bars = [[*map(_shown, self.fields), "boards", *shown, "share"]], [""]
        for values, counts in rows:
            figures = [f"{n:,}" for n in (counts.checked, *counts[: len(shown)])]
            lines.append([*map(_shown, values), *figures, _share(counts)])
            bars.append(
                (full * (counts.solved * _BAR_LENGTH // counts.checked)).ljust(_BAR_LENGTH, empty)
            )
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        for line, bar in zip(lines, bars, strict=True):
            cells = []
            for at, (text, width) in enumerate(zip(line, widths, strict=True)):
                padding = " " * (width - _width(text))
                cells.append(text + padding if at < len(self.fields) else padding + text)
            yield "  ".join([*cells, bar]).rstrip()


_as_key = json.JSONEncoder(sort_keys=True).encode


def _share(counts: Counts) -> str:
    """It is 0% only for none, and 100% only for all."""
    percent = 100 * counts.solved / counts.checked
    return f"{percent if percent in (0, 100) else min(max(percent, 0.1), 99.9):.1f}%"


def _order(value: object) -> tuple[int, float, str]:
    """Numbers by their value, also as the text of a CSV; then words; then the missing."""
    with suppress(TypeError, ValueError, OverflowError):
        if isfinite(number := float(value)):  # type: ignore[arg-type]
            return 0, number, str(value)
    return 1 + (value is None), 0, str(value)


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = "(none)" if value is None else harmless(text)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:20]}...{text[-17:]}"


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
