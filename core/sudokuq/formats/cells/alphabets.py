"""Which symbol is which digit, and which mean an empty cell."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_letters, ascii_uppercase

from sudokuq.errors import BadInputError, saying
from sudokuq.formats.cells.tokens import Tokens

EMPTY_MARKS = frozenset([*".0_*-?X·•–—", "", "..", "--", "__", "-1", "NA", "NULL", "NONE", "NAN"])
#: These could also be slips, so one is an empty cell only in an input that uses it throughout.
SPARE_MARKS = frozenset("+Oo~□■○◦∙⋅␣")
MARKS = EMPTY_MARKS | SPARE_MARKS
#: In a translation table, a byte that is no cell.
NOT_A_CELL = 255
BASE_36 = "0123456789" + ascii_uppercase
_EXPONENT = re.compile(r"-?[0-9](?:\.[0-9]+)?[eE][+-]?0[01]")  # As numpy.savetxt writes.
_WHOLE_NUMBER = re.compile(r"(-?)0*(\d+?)(?:[.,]0*)?")


def normal(token: object) -> str:
    """One spelling for a cell: ` 5`, `05`, `5.0`, `**5**` and the number 5 all give `5`."""
    if isinstance(token, list | tuple | dict):
        return "[...]"
    if isinstance(token, int) and abs(token) > 10**9:
        return "a huge number"
    text = unicodedata.normalize("NFKC", str(token)[:40]).strip()
    if len(text) > 4 and text.startswith("**"):
        text = text.strip("*")
    if _EXPONENT.fullmatch(text):
        text = f"{float(text):.10g}"
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] + number[2] if number else text


def spelled(tokens: Tokens) -> Sequence[str]:
    """Each cell in its one spelling, in upper case."""
    if isinstance(tokens, str) and tokens.isascii():
        return tokens.upper()
    return [(type(t) in (str, int) and _USUAL.get(t)) or normal(t).upper() for t in tokens]


_USUAL = {t: str(t).upper() for t in (*range(26), *map(str, range(26)), *ascii_letters, *"._")}


class Alphabet:
    def __init__(self, symbols: Sequence[str], marks: frozenset[str] = EMPTY_MARKS) -> None:
        self.symbols, self.marks = tuple(symbols), marks
        digits = {symbol: digit for digit, symbol in enumerate(symbols, 1)}
        spellings = dict.fromkeys(marks, 0)
        spellings |= {case(s): d for s, d in digits.items() for case in (str.upper, str.lower)}
        spellings = {s.lower(): d for s, d in spellings.items()} | spellings | digits
        whole = {int(s): d for s, d in spellings.items() if re.fullmatch(r"-?[0-9]+", s)}
        #: The usual spellings of every cell, for a look-up that needs no normalising.
        self.lookup: dict[object, int] = {None: 0}
        self.lookup.update(spellings)
        self.lookup.update(whole.items())
        self.table = bytes(spellings.get(chr(byte), NOT_A_CELL) for byte in range(128))
        self.table += bytes([NOT_A_CELL]) * 128
        self.by_number = bytes(whole.get(number, NOT_A_CELL) for number in range(256))
        #: What verdicts need to know to show a digit as it was written.
        self.shown = None if self.symbols == numbers(len(symbols)) else self.symbols

    def digit(self, token: object) -> int | None:
        text = normal(token)
        return self.lookup.get(text, self.lookup.get(text.upper()))

    def __str__(self) -> str:
        if all(symbol.isdecimal() for symbol in self.symbols) and len(self.symbols[-1]) > 1:
            return f"{self.symbols[0]}-{self.symbols[-1]}"
        text = "".join(self.symbols)
        for run in (BASE_36[:10], ascii_uppercase, ascii_uppercase.lower()):
            for found in re.findall(f"[{run}]{{3,}}", text):
                if found in run:
                    text = text.replace(found, f"{found[0]}-{found[-1]}")
        return text


alphabet_of = lru_cache(64)(Alphabet)


@lru_cache(32)
def numbers(size: int, first: int = 1) -> tuple[str, ...]:
    return tuple(str(digit) for digit in range(first, first + size))


def parse_symbols(text: str | None) -> Alphabet | None:
    """Read `1-9A-G`, `0-F`, `0-15`, `WXYZ` or `10,20,30,40`."""
    if text is None:
        return None
    if ends := re.fullmatch(r"([0-9])-([0-9]{2})", text):
        symbols = [str(n) for n in range(int(ends[1]), int(ends[2]) + 1)]
    elif re.search(r"[,\s]", text.strip()):
        symbols = text.replace(",", " ").split()
    else:
        symbols = list(re.sub(r"([0-9A-Za-z])-([0-9A-Za-z])", _expand_range, text.strip()))
    sound = all(symbol.isprintable() and len(symbol) <= 2 for symbol in symbols)
    if not (sound and 4 <= len(set(symbols)) == len(symbols) <= 25):
        cause = f"{text[:60]!r} must name 4 to 25 different symbols, like 1-9A-G or 0-F"
        raise saying(BadInputError(cause, symbols=[]), f"--symbols {cause}")
    return alphabet_of(tuple(symbols))


def _expand_range(match: re.Match[str]) -> str:
    run = BASE_36.lower() if match[2].islower() else BASE_36
    return run[BASE_36.index(match[1].upper()) : BASE_36.index(match[2].upper()) + 1]


def fits(tokens: Tokens, size: int) -> bool:
    """Whether some usual alphabet of this size has all these symbols."""
    symbols = set(spelled(tokens)) - MARKS
    return any(symbols <= usual for usual in _usual_symbols(min(size, 25)))


@lru_cache(32)
def _usual_symbols(size: int) -> list[frozenset[str]]:
    runs = (numbers(size), BASE_36[: size + 1], ascii_uppercase[:size])
    return [frozenset(run) for run in runs]


def zero_is_in_doubt(symbols: Sequence[str], size: int) -> bool:
    """Whether a board in 1-9A-G may really be in 0-9A-F: it has zeros, but few, and no G."""
    return 0 < symbols.count("0") < size * size / 2 and BASE_36[size] not in symbols
