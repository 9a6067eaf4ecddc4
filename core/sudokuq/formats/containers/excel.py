"""Workbooks, which need the extra `sudokuq[tables]`. Each sheet becomes tab-separated lines."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from sudokuq.formats.options import within
from sudokuq.formats.source.paths import unpacked_bytes, unreadable_as

# A workbook is held in memory whole.
MAX_WORKBOOK_BYTES = 256 << 20
MAX_SHEET_CELLS = 20_000_000
_FILLED_PLACE = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})[^<>]*+(?<!/)>(?!\s*</)""")
# calamine gives an empty cell for a formula whose value was never stored, so it is made an error.
_XLSX_FORMULA = (
    rb"""<(\w+:|)c\b(?![^>]*\st=.(?:e|str|inlineStr)\b)([^>]*?)(?:\st=["']\w+["']([^>]*))?>\s*"""
    rb"<\1f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*(?:<\1v\s*/>|<\1v>%b</\1v>)?\s*</\1c>"
)
_ODS_FORMULA = re.compile(rb"<table:table-cell\b(?![^>]*value-type=)(?=[^>]*\stable:formula=)")
# A FORMULA record whose result is empty text, with no flags and no place in a chain of computing.
_XLS_FORMULA = re.compile(rb"(?<=\x06\0.{8})\x03\0{5}(?=\xff\xff\0{6})", re.DOTALL)
# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 1e15


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(re.match(r"xl/workbook\.|content\.xml$", name) for name in archive.namelist())


def sheets(file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    with unreadable_as("a workbook"):
        from python_calamine import CalamineWorkbook

        source = _looked_over(zipfile.ZipFile(file)) if zipfile.is_zipfile(file) else _xls(file)
        source.seek(0)
        workbook = CalamineWorkbook.from_filelike(source)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(False, preserve_errors=True)
            yield name, "".join("\t".join(map(_cell_text, row)) + "\n" for row in rows).encode()


def _looked_over(archive: zipfile.ZipFile) -> IO[bytes]:
    """The workbook once it is within the limits, with an error for each formula with no value."""
    within(MAX_WORKBOOK_BYTES, unpacked_bytes(archive), "bytes in the workbook once unpacked")
    book = archive.read("xl/workbook.xml") if "xl/workbook.xml" in archive.namelist() else b""
    # A program that cannot compute writes 0, and asks the spreadsheet to compute when it opens.
    formula = re.compile(_XLSX_FORMULA % (b"0?" if b"fullCalcOnLoad" in book else b""))
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for name in dict.fromkeys(archive.namelist()):
            text = archive.read(name)
            if name == "content.xml":
                text = _ODS_FORMULA.sub(rb'\g<0> office:string-value="#N/A"', text)
            elif b"sheetData" in text:
                text = formula.sub(rb'<\1c\2\3 t="e"><\1v>#N/A</\1v></\1c>', text)
                rows = max((int(place[2]) for place in _FILLED_PLACE.finditer(text)), default=0)
                columns = max(map(_column, {p[1] for p in _FILLED_PLACE.finditer(text)}), default=0)
                # A sheet is loaded as a full rectangle, so one far-off cell could take all memory.
                within(MAX_SHEET_CELLS, rows * columns, "cells that a sheet spans")
            target.writestr(name, text)
    return copy


def _xls(file: IO[bytes]) -> IO[bytes]:
    within(MAX_WORKBOOK_BYTES, file.seek(0, io.SEEK_END), "bytes in the workbook")
    file.seek(0)
    return io.BytesIO(_XLS_FORMULA.sub(b"\2\0\x2a\0\0\0", file.read()))


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell_text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) >= _EXACT_BELOW:
            return f"{value:.15E}"
        return str(int(value)) if float(value).is_integer() else str(value)
    if type(value).__name__ == "CellError":
        return "#ERROR!"
    text = "\v".join(str(value).replace("\t", " ").splitlines())  # A row stays one line.
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
