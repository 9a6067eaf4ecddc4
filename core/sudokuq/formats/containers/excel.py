"""Workbooks, which need the extra `sudokuq[tables]`. Each sheet becomes tab-separated lines."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree

from sudokuq.formats.source.archives import blocks_of, unpacked_bytes, unreadable_as, within

# A workbook is held in memory whole.
MAX_WORKBOOK_BYTES = 256 << 20
MAX_SHEET_CELLS = 20_000_000
_PLACE = rb"""\sr=["']([A-Z]{1,3})(\d{1,9})"""
# calamine gives both as empty cells: an error, and a formula whose value was never stored.
_VALUELESS = re.compile(
    rb"<(?:\w+:)?c(?=[^>]*?%b)(?:[^>]*?\st=.e\b[^>]*>|(?![^>]*\st=.(?:str|inlineStr))[^>]*>\s*"
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*(?!<(?:\w+:)?v>[^<])(?=<))" % _PLACE
)
_NO_VALUE = "#ERROR"
# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 1e15
Place = tuple[int, int]


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(
        name.startswith("xl/workbook.") or name == "content.xml" for name in archive.namelist()
    )


def sheets(file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    with unreadable_as("a workbook"):
        from python_calamine import CalamineWorkbook

        valueless = _look_over(zipfile.ZipFile(file)) if zipfile.is_zipfile(file) else {}
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows: list[list[Any]] = sheet.to_python(False)
            if places := valueless.get(name):
                width = max(len(rows[0]) if rows else 0, *(column + 1 for _, column in places))
                rows += [[] for _ in range(len(rows), max(places)[0] + 1)]
                rows = [row + [""] * (width - len(row)) for row in rows]
                for row, column in places:
                    rows[row][column] = rows[row][column] or _NO_VALUE
            yield name, "".join("\t".join(map(_cell_text, row)) + "\n" for row in rows).encode()


def _look_over(archive: zipfile.ZipFile) -> dict[str, list[Place]]:
    """Check the limits before anything is loaded, and find each sheet's cells that lack a value."""
    within(MAX_WORKBOOK_BYTES, unpacked_bytes(archive), "bytes in the workbook once unpacked")
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {r.get("Id"): posixpath.join("/xl", r.get("Target", ""))[1:] for r in relations}
    found = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet"):
        relation = next(value for name, value in sheet.items() if name.endswith("}id"))
        text = b"".join(blocks_of(archive.open(paths[relation]).read))
        rows = max((int(place[2]) for place in re.finditer(_PLACE, text)), default=0)
        columns = max(map(_column, {place[1] for place in re.finditer(_PLACE, text)}), default=0)
        # A sheet is loaded as a full rectangle, so one far-off cell could take all the memory.
        within(MAX_SHEET_CELLS, rows * columns, "cells that a sheet spans")
        places = _VALUELESS.findall(text)
        found[sheet.get("name", "")] = [(int(row) - 1, _column(at) - 1) for at, row in places]
    return found


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell_text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) >= _EXACT_BELOW:
            return f"{value:.15E}"
        return str(int(value)) if float(value).is_integer() else str(value)
    text = "\v".join(str(value).replace("\t", " ").splitlines())  # A row stays one line.
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
