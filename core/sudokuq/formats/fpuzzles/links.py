"""The JSON inside a link. It is compressed by lz-string, and nothing is ever fetched.

PyPI's `lzstring` sets no limit on what it unpacks, and a link of 3 kB can hold a megabyte.
"""

import re
from urllib.parse import unquote

from sudokuq.errors import BadInputError

#: In characters. The largest of a hundred published puzzles has 14,000.
MAX_UNPACKED = 1 << 20
# Compressed text that starts with { starts with N4.
_LINK = re.compile(
    r"(?:\S{0,200}?(?:load=|fpuz(?:zles)?)|(?=N4Ig))(N4[\w+/=%$ -]*+)(?:[?&#]\S*+)?", re.ASCII
)
_FOREIGN = {
    "SudokuPad": re.compile(r"(?:sudokupad\.\w+|crackingthecryptic\.com)/|\b(?:scl|ctc)N4I"),
    "SudokuMaker": re.compile(r"sudokumaker\.\w+/"),
}
_PACKED_PUZZLE = re.compile(r"(?:^|[=/]|fpuz|fpuzzles|scl|ctc)N4I[\w+/=%$-]{20}")
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BITS = {char: f"{value:06b}" for value, char in enumerate(_ALPHABET)}
# A space is a + that went through a query string; - and $ are lz-string's alphabet for URLs.
_BITS |= {" ": _BITS["+"], "-": _BITS["/"], "$": "", "=": "", "%": "", "_": ""}
_NEW_CHARACTER_BITS, _END = (8, 16), 2


def is_link(text: str) -> bool:
    return "N4" in text[:220] and bool(_LINK.fullmatch(text.strip()))


def carries_a_puzzle(text: str) -> bool:
    """Whether a link of any editor, with the whole puzzle in it, is anywhere in this."""
    return "N4I" in text and bool(_PACKED_PUZZLE.search(text))


def foreign_link(text: str) -> str | None:
    """What to tell of a link in another editor's format."""
    for editor in (name for name, link in _FOREIGN.items() if link.search(text)):
        return (
            f"this is a {editor} link, whose format is not read, and nothing is ever fetched; "
            "export the puzzle as f-puzzles"
        )
    return None


def unpacked(link: str) -> str:
    found = _LINK.fullmatch(link.strip())
    assert found
    if len(found[1]) > MAX_UNPACKED:
        raise _too_large()
    return _decompressed("".join(_BITS.get(char, "") for char in unquote(found[1])))


def _decompressed(bits: str) -> str:
    """LZW: each code names an earlier phrase, or announces a new character. Low bits come first."""
    at = length = 0

    def take(count: int) -> int:
        nonlocal at
        at += count
        if at > len(bits):
            raise BadInputError("the f-puzzles link is cut short")
        return int(bits[at - count : at][::-1], 2)

    phrases, parts = ["", "", ""], list[str]()
    while (code := take(len(phrases).bit_length())) != _END:
        if code < _END:
            phrases.append(phrase := chr(take(_NEW_CHARACTER_BITS[code])))
        elif code < len(phrases):
            phrase = phrases[code]
        elif code == len(phrases) and parts:  # The phrase that this very step defines.
            phrase = parts[-1] + parts[-1][0]
        else:
            raise _damaged()
        if parts:
            phrases.append(parts[-1] + phrase[0])
        parts.append(phrase)
        if (length := length + len(phrase)) > MAX_UNPACKED:
            raise _too_large()
    if "1" in bits[at:]:  # Whatever follows would pass unread.
        raise _damaged()
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _damaged() -> BadInputError:
    return BadInputError("the f-puzzles link is damaged")


def _too_large() -> BadInputError:
    return BadInputError(f"an f-puzzles link unpacks to at most {MAX_UNPACKED:,} characters")
