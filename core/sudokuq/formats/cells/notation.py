"""Reading boards in a known size and alphabet: a whole column at once, or one with its fault."""

import re
from contextlib import suppress
from functools import reduce
from itertools import repeat
from math import prod
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.formats.cells import alphabets
from sudokuq.formats.cells.alphabets import NOT_A_CELL, Alphabet
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, cell_share, embeds
from sudokuq.formats.cells.tokens import ROUNDED, MalformedError, Tokens, split_board
from sudokuq.formats.frame import Column, Offsets, Spans
from sudokuq.rules.kernel import Cells

SIZE_BY_CANDIDATES = {size**3: size for size in (6, 9, 16)}
DIGITS_GONE = "a spreadsheet rounded the board to a number, and its digits are gone"


class Notation(NamedTuple):
    size: int
    alphabet: Alphabet
    #: Whether it is only a guess that the symbols are 1-9A-G, and not 0-9A-F.
    doubts_zero: bool = False

    def __str__(self) -> str:
        spare = "".join(sorted(self.alphabet.marks & alphabets.SPARE_MARKS))
        return f"{self.alphabet} with {spare!r} for empty" if spare else str(self.alphabet)

    def column(self, values: Column) -> tuple[Cells, NDArray[np.bool_]]:
        """The digits of a column, and which are right. The others need `digits`."""
        area = self.size**2
        if isinstance(values, np.ndarray):
            return self._numbers(values.reshape(len(values), prod(values.shape[1:])))
        if isinstance(values, Spans):
            good = values.ends - values.starts == area
            cells = self._from_symbols(_rows_at(values.data, values.starts * good, area))
        else:
            flat, lengths = self._joined(values)
            good = lengths == area
            cells = _rows_at(flat, (lengths.cumsum() - lengths) * good, area)
        if cells.max() == NOT_A_CELL:
            good[np.flatnonzero(cells.ravel() == NOT_A_CELL) // area] = False
        if self.doubts_zero:
            good &= cells.max(axis=1) == self.size
        return cells, good

    def _from_symbols(self, symbols: Cells) -> Cells:
        table, zero, dot = self.alphabet.table, ord("0"), ord(".")
        if table[dot] == 0 and table[zero:].startswith(bytes(range(self.size + 1))):
            # For digits and dots, arithmetic is four times as fast as the table.
            cells = symbols - np.uint8(zero)
            cells *= (symbols != dot).view(np.uint8)
            if cells.max() <= self.size:
                return cells
        digits = bytearray(symbols.data).translate(table)
        return np.frombuffer(digits, np.uint8).reshape(symbols.shape)

    def _joined(self, values: list[Any]) -> tuple[bytes, Offsets]:
        """The digits of all values in a row, and how many each has."""
        cells, shape = values, []
        while (kinds := set(map(type, cells))) == {list} and len(set(map(len, cells))) == 1:
            shape.append(len(cells[0]))
            cells = reduce(iadd, cells, [])
        if shape in ([self.size] * 2, [self.size**2]) and kinds <= {int, str, type(None)}:
            lengths = np.full(len(values), self.size**2)
            with suppress(TypeError, ValueError):  # Unless a cell is text, null or negative.
                return bytes(cells).translate(self.alphabet.by_number), lengths
            return bytes(map(self.alphabet.lookup.get, cells, repeat(NOT_A_CELL))), lengths
        if type(values[0]) is str and len(values[0]) == self.size**2:
            parts = [value if type(value) is str and value.isascii() else "" for value in values]
            flat = "".join(parts).encode().translate(self.alphabet.table)
            return flat, np.fromiter(map(len, parts), np.intp)
        boards = list(map(self._digits_or_none, values))
        return b"".join(boards), np.fromiter(map(len, boards), np.intp)

    def _digits_or_none(self, value: object) -> bytes:
        try:
            return self.digits(value)
        except MalformedError:
            return b""

    def _numbers(self, array: NDArray[np.generic]) -> tuple[Cells, NDArray[np.bool_]]:
        kind, count = array.dtype.kind, len(array)
        fits = kind in "iuf" and array.shape[1] == self.size**2
        if fits and self.alphabet.symbols == alphabets.numbers(self.size, 0):
            kind, array = "f", np.where(array < 0, array, array + 1.0)  # type: ignore[operator]
        elif not fits or self.alphabet.shown:
            return np.zeros((count, self.size**2), np.uint8), np.zeros(count, np.bool_)
        least = 0 if "0" in self.alphabet.marks else 1  # Beside -1 for empty, a 0 is in doubt.
        unsigned = kind == "u" and not least
        if kind != "f" and array.max() <= self.size and (unsigned or array.min() >= least):
            return array.astype(np.uint8, copy=False), np.ones(count, np.bool_)
        empty = (array == -1) | (array != array)
        digits = np.isin(array, np.arange(least, self.size + 1))
        return np.where(digits, array, 0).astype(np.uint8), (digits | empty).all(axis=1)

    def digits(self, value: object) -> bytes:
        """A byte for each cell of the board. Raises MalformedError if it is not one."""
        tokens = split_board(value)
        if len(tokens) != self.size**2:
            raise self._misfit(tokens)
        if self.doubts_zero and alphabets.zero_is_in_doubt(alphabets.spelled(tokens), self.size):
            raise MalformedError("bad_symbol", "0 could be a digit or an empty cell in this board")
        packed = isinstance(tokens, str)
        if isinstance(tokens, str) and tokens.isascii():
            digits = tokens.encode().translate(self.alphabet.table)
            if (at := digits.find(NOT_A_CELL)) < 0:
                return digits
            self._digit(tokens[at], at, packed)  # Raises, without a walk up to that cell.
        elif bool not in set(map(type, tokens)):  # True would pass for 1.
            with suppress(KeyError, TypeError):
                return bytes(map(self.alphabet.lookup.__getitem__, tokens))
        return bytes(self._digit(token, at, packed) for at, token in enumerate(tokens))

    def _digit(self, token: object, at: int, packed: bool) -> int:
        # Among packed characters a space may be a gap, not a cell, and would shift the rest.
        digit = None if packed and str(token).isspace() else self.alphabet.digit(token)
        if digit is None:
            row, column = divmod(at, self.size)
            shown = _quoted(token[:20] if isinstance(token, str) else alphabets.normal(token))
            cause = f"is neither one of {self.alphabet} nor an empty cell"
            raise MalformedError("bad_symbol", f"{shown} at row {row}, column {column} {cause}")
        return digit

    def _misfit(self, tokens: Tokens) -> MalformedError:
        count, size = len(tokens), self.size
        if not count:
            return MalformedError("bad_record", "no board here: the value is empty")
        text = tokens if isinstance(tokens, str) else ""
        if ROUNDED.fullmatch(text):
            return MalformedError("bad_record", f"{DIGITS_GONE} ({text})")
        if re.search("[A-Za-z][a-z]{2}", text) and embeds(text, size):
            return MalformedError("bad_record", "a board inside other text; give the board alone")
        like_a_board = count in SIZE_BY_CELLS or (text and not text.strip(".0123456789"))
        if not like_a_board and cell_share(tokens, self.alphabet.symbols) < 0.5:
            shown = (text or " ".join(map(alphabets.normal, tokens[:15])))[:30]
            return MalformedError("bad_record", f"no board here, only the text {_quoted(shown)}")
        message = f"{count} cells, but a {size}×{size} board has {size * size}"
        if other := SIZE_BY_CELLS.get(count):
            message += f"; this would be {other}×{other}, which --size any allows"
        elif other := SIZE_BY_CANDIDATES.get(count):
            message += f"; these may be the pencil marks of a {other}×{other} board"
        if size * size - size <= count < size * size and re.fullmatch(r"[1-9]\d*0\d*", text):
            message += "; a spreadsheet may have dropped its leading zeros"
        return MalformedError("wrong_size", message)


def _quoted(text: str) -> str:
    return repr(text) + " (a formula that failed, or was never computed)" * (text == "ERROR")


def in_numbers(size: int) -> Notation:
    return Notation(size, alphabets.alphabet_of(alphabets.numbers(size)))


def _rows_at(data: bytes, starts: Offsets, length: int) -> Cells:
    """NumPy is slow on short rows, unless it takes each for one item."""
    data = data.ljust(length)
    from_each_byte = np.ndarray(len(data) - length + 1, f"V{length}", data, strides=1)
    return from_each_byte[starts].view(np.uint8).reshape(-1, length)
