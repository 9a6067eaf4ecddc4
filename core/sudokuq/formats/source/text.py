"""From a file's bytes to blocks of text with plain line ends."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from sudokuq.errors import BrokenError, TooLargeError
from sudokuq.formats.options import MAX_LINE_BYTES

# A line of junk costs a kilobyte while its block is read, so a block has no more lines than this.
_BLOCK_LINES = 1 << 14
#: As spreadsheets write one, in any language: #N/A, #REF!, #¡VALOR!, Err:502.
ERROR_CELL = re.compile(r"#(?:N/?[ADV]\b|[A-Z¡¿/0]{3,12}[!?])|\bErr:\d{3}")
_COMMENT = re.compile(r"\s*+(?:#|//|```[a-z]*\s*$)")
# In `# 5 3 . # . 7 . #`, each # is a wall.
_WALLED = re.compile(r"(?=.{9})\s*+(?:#(?!#)(?:[ |]*+[\dA-Z._*?xo-]){0,5}+[ |]*+){2,}+")


def head_of(blocks: Iterable[bytes], length: int) -> tuple[bytes, Iterator[bytes]]:
    """At least the first `length` bytes, if there are so many, and all the blocks again."""
    rest, first = iter(blocks), list[bytes]()
    while sum(map(len, first)) < length and (block := next(rest, None)) is not None:
        first.append(block)
    return b"".join(first), chain(first, rest)


def text_blocks(blocks: Iterable[bytes], encoding: str | None = None) -> Iterator[bytes]:
    """As UTF-8 with plain line ends. Unless it is stated, the first block past ASCII decides."""
    decoder, line, after_return = encoding and codecs.getincrementaldecoder(encoding)(), 1, False
    for block in chain(filter(None, blocks), [b""]):
        if not decoder and (not block.isascii() or _is_wide(block)):
            decoder = codecs.getincrementaldecoder(encoding := _encoding_of(block))()
        try:
            text = decoder.decode(block, not block).lstrip("\ufeff").encode() if decoder else block
        except UnicodeError as error:
            line += block[: getattr(error, "start", 0)].count(b"\n")
            cause = f"line {line}: these bytes are not {encoding}"
            raise BrokenError(cause, "name the encoding with --encoding", encoding=[]) from None
        text, after_return = text.removeprefix(b"\n" * after_return), text.endswith(b"\r")
        text = _plain_line_ends(text) if b"\r" in text else text
        ends = np.frombuffer(text, np.uint8) == ord("\n")
        line += (count := int(np.count_nonzero(ends)))
        full = np.flatnonzero(ends)[_BLOCK_LINES::_BLOCK_LINES] if count > _BLOCK_LINES else ()
        cuts = sorted({*range(0, len(text), MAX_LINE_BYTES), *full, len(text)})
        yield from (text[start:stop] for start, stop in pairwise(cuts))


def _plain_line_ends(text: bytes) -> bytes:
    codes = np.frombuffer(text + b"\r", np.uint8)  # Looking for two bytes is far slower.
    if (codes[np.flatnonzero(codes[:-1] == ord("\r")) + 1] == ord("\n")).all():
        return text.replace(b"\r", b"")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _is_wide(block: bytes) -> bool:
    """Only UTF-16 has zeros in its text, and it may come without its mark."""
    return block.count(0, 0, 64) > 8 or block[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _encoding_of(block: bytes) -> str:
    from charset_normalizer import from_bytes

    wide = _is_wide(block)  # The sample must not end inside a character.
    sample = block[:4096] if wide else block[: block.rfind(b"\n") + 1 or None]
    among = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"] if wide else ["utf_8", "cp1252"]
    found = from_bytes(sample, cp_isolation=among, threshold=100, preemptive_behaviour=False).best()
    return found.encoding if found else "utf-8"


def whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that each end in a newline."""
    held = b""
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if len(held) + (block.find(b"\n") if end else len(block)) > MAX_LINE_BYTES:
            raise TooLargeError(
                f"a line is longer than the limit of {MAX_LINE_BYTES:,} bytes; "
                "put each board on a line of its own"
            )
        if end:
            yield b"".join([held, memoryview(block)[:end]])
            held = b""
        held += block[end:]
    if held:
        yield held + b"\n"


def decode(data: bytes) -> str:
    """Without the marks that joining files leaves, and DOS's at the end."""
    text = data.decode(errors="replace").replace("\ufeff", "")
    return text.replace("\x1a\n", "\n") if "\x1a" in text else text


def lines_of(block: bytes) -> list[str]:
    return decode(block).split("\n")[:-1]


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line)) and not (_WALLED.fullmatch(line) or ERROR_CELL.match(line))
