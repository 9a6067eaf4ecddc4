"""Reading JSON, and lists as Python, NumPy, JavaScript or C would print them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from math import inf

from sudokuq.errors import LiteralError, TooLargeError
from sudokuq.formats.options import MAX_DOCUMENT_BYTES, MAX_JSON_DEPTH, MAX_LINE_BYTES, within

_FILLER = re.compile(r"(?:[\s,]+|(?:#|//)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
    r"|(?P<open>(?:[A-Za-z_][\w.]*+)?\(|[\[{])"
    r"""|[^\s,:\[\](){}"']++"""
)
_KEYWORD = re.compile(r"\w++\s*=\s*[\w.'\"<|]+")  # As in `array([...], dtype=int)`.
WORDS = {"null": None, "None": None, "true": True, "True": True, "false": False, "False": False}
# json's error would count every line before it, so it is not tried on what NumPy prints.
_MAY_BE_JSON = re.compile(r'(?!\[{1,3} *[\d.]+ +[\d.])[\[{"]')
_STARTS_A_VALUE = re.compile(r"\s*+[\[{(]")
_COLON = re.compile(r"\s*:")
_DOUBLE_COMMA = re.compile(r"\s*+,\s*+,")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_DEEPEST_LOCATED = 4
_LEVELS = "levels of nested lists or objects"
Member = tuple[int, str | None, object]


class Fraction(str):
    """A number with a point or an exponent, as JSON wrote it, since as an id 1.50 is not 1.5."""

    __slots__ = ()


class Located(list[object]):
    """A list inside an object, which knows the line of each of its items."""

    def __init__(self, items: Sequence[tuple[int, object]]) -> None:
        super().__init__(value for _, value in items)
        self.items = items


def members_of(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    """An object. A key that is there twice keeps both values, as either may be a board."""
    members: dict[str, object] = {}
    for name, value in pairs:
        members[f"{name} ({len(members) + 1})" if name in members else name] = value
    return members


_decoder = partial(json.JSONDecoder, parse_float=Fraction, parse_constant=Fraction, strict=False)
_STRICT, _KEEPING_TWINS = _decoder(), _decoder(object_pairs_hook=members_of)


def parse(text: str) -> object:
    """The one value that this text is."""
    scanner = Scanner((), text)
    value = scanner.value()
    if scanner.at < len(text) and scanner.next_char():
        raise scanner.broken()
    return value


def opened(value: object) -> object:
    """The list or the object that a text holds, as a table's cell may; else the value itself."""
    if isinstance(value, str) and _STARTS_A_VALUE.match(value):
        with suppress(LiteralError, TooLargeError):
            return parse(value.lstrip())
    return value


def follow(value: object, path: Sequence[str]) -> object:
    """Through objects, lists and JSON inside a string. None where the path leads nowhere."""
    for step in path:
        value = opened(value)
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and _INDEX.fullmatch(step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return None
    return value


class Scanner:
    """A position in text that is read as needed. `json` reads every value that it can."""

    def __init__(self, blocks: Iterable[str], text: str = "") -> None:
        self._blocks, self._passed = iter(blocks), 0
        self.text, self.at, self.line = text, 0, 1
        #: Where the value in hand must end, its line, and its limit.
        self._bound: tuple[float, int, int] = (inf, 0, 0)

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
        end, line, limit = self._bound
        if self._passed + to > end:
            raise TooLargeError(
                f"line {line}: a value is over the limit of {limit:,} bytes; "
                "a plain list or JSON Lines can be of any length"
            )

    def next_char(self, filler: re.Pattern[str] = _FILLER) -> str:
        """Move to the next thing, and return its first character; nothing at the end."""
        while True:
            while len(self.text) - self.at <= MAX_LINE_BYTES and (more := next(self._blocks, "")):
                self._passed += self.at
                self.text, self.at = self.text[self.at :] + more, 0
            if self._bound[2] and _DOUBLE_COMMA.match(self.text, self.at):
                raise self.broken()  # An empty cell, or a slip? Do not guess.
            start = self.at
            self.advance(filler.match(self.text, start).end())  # type: ignore[union-attr]
            if self.at == start or len(self.text) - self.at > MAX_LINE_BYTES:
                return self.text[self.at : self.at + 1]

    def value(self, depth: int = 0, locate: bool = False, loose: bool = False) -> object:
        """The one that starts here. `locate` keeps the lines of the items of an object's lists."""
        char = self.text[self.at : self.at + 1]
        locate = locate and (char == "[" or (char == "{" and depth < _DEEPEST_LOCATED))
        if not (locate or loose) and _MAY_BE_JSON.match(self.text, self.at):
            with suppress(ValueError):
                return self._json()
        outer, limit = self._bound, MAX_DOCUMENT_BYTES if locate else MAX_LINE_BYTES
        self._bound = min(outer, (self._passed + self.at + limit, self.line, limit))
        if not (token := _TOKEN.match(self.text, self.at)):
            if char in "\"'" and self.text.find("\n", self.at) < 0:
                self.advance(len(self.text))
            raise self.broken()
        self.advance(token.end())
        if token["open"]:
            value = self._collection(token[0], depth, locate)
        else:
            value = _unquote(token[0]) if token["text"] else WORDS.get(token[0], token[0])
        self._bound = outer
        return value

    def items(self, depth: int = 0, locate: bool = False, loose: bool = False) -> Iterator[Member]:
        """Up to the closing bracket: each one's line, its key if it has one, and its value."""
        while self.next_char() not in ("]", "}", ")"):
            if keyword := _KEYWORD.match(self.text, self.at):
                self.advance(keyword.end())
                continue
            line, key, value = self.line, None, self.value(depth + 1, False, loose)
            if colon := _COLON.match(self.text, self.at):
                self.advance(colon.end())
                self.next_char()
                key, value = str(value), self.value(depth + 1, locate, loose)
            yield line, key, value
        self.advance(self.at + 1)

    def broken(self) -> LiteralError:
        found = self.text[self.at : self.at + 20].partition("\n")[0]
        cause = f"it breaks at {found!r}" if self.at < len(self.text) else "it is cut short"
        return LiteralError(self.line, cause)

    def _collection(self, opening: str, depth: int, locate: bool) -> object:
        within(MAX_JSON_DEPTH, depth + 1, _LEVELS)
        items = list(self.items(depth, locate, loose=not locate))
        pairs = [(key, value) for _, key, value in items if key is not None]
        if 0 < len(pairs) < len(items):
            raise LiteralError(items[0][0], "only some of its items have keys")
        if pairs or (opening == "{" and not items):
            return members_of(pairs)
        if locate:
            return Located([(line, value) for line, _, value in items])
        wrapped = opening.endswith("(") and len(items) == 1  # array([...]) or np.int64(5)
        return items[0][2] if wrapped else [value for _, _, value in items]

    def _json(self) -> object:
        text, start = self.text, self.at
        try:
            value, end = _STRICT.raw_decode(text, start)
        except RecursionError:
            raise TooLargeError(f"{_LEVELS}: over the limit of {MAX_JSON_DEPTH}") from None
        if isinstance(value, dict) and text.count('":', start, end) > len(value):
            value, end = _KEEPING_TWINS.raw_decode(text, start)
        if text.count("[", start, end) + text.count("{", start, end) > MAX_JSON_DEPTH:
            brackets = re.findall(r"[\[\]{}]", _STRING.sub("", text[start:end]))
            depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
            within(MAX_JSON_DEPTH, max(depths, default=0), _LEVELS)
        self.advance(end)
        return value


def _unquote(token: str) -> str:
    with suppress(ValueError):
        return str(_STRICT.decode(f'"{token[1:-1]}"')) if "\\" in token else token[1:-1]
    return token[1:-1]
