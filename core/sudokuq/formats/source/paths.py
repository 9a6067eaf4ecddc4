"""What an INPUT can be: a file, a folder, a gzip or a zip, standard input, or a board itself."""

import gzip
import io
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from io import FileIO
from typing import IO, NamedTuple
from urllib.parse import unquote

from sudokuq.errors import BadInputError, SudokuqError
from sudokuq.formats.fpuzzles.finding import foreign_link, is_link
from sudokuq.formats.options import within
from sudokuq.formats.source.text import head_of

_BOARD_ARGUMENT = re.compile(r"[\w.*?,|+ -]{15,}|[\d./,;| _*?-]{15,}|\s*\[.*\]\s*", re.DOTALL)
_LINK = re.compile(r"https?://\S*[\d.]{16}")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_.]\d\d[-_.]\d\d|\d{4}[-_T]\d{4})")
# Small enough for the processor's cache, large enough to hide NumPy's cost per call.
BLOCK_BYTES = 1 << 20
#: For a zip once unpacked, and for a stream that has to be kept in a temporary file.
MAX_ARCHIVE_BYTES = 4 << 30
MAX_MEMBERS = 100_000
MAX_NESTING = 2


class Source(NamedTuple):
    name: str
    #: None for a board given as an argument, which is then the name.
    open: Callable[[], AbstractContextManager[IO[bytes]]] | None
    #: Its length in bytes, where that is known.
    length: int | None = None
    #: A file that was only found in a folder may hold no boards.
    optional: bool = False
    #: How many archives or workbooks it lies in.
    depth: int = 0
    sheet: bool = False
    #: If it is named for answers, the file or the sheet beside it that is named for puzzles.
    puzzles: str | None = None

    @property
    def title(self) -> str:
        return "standard input" if self.name == "-" else self.name

    @property
    def partition(self) -> dict[str, str | None]:
        """The fields that a partitioned table keeps in the names of its folders."""
        found = re.findall(r"(?<![^/])(\w+)=([^/]*)(?=/)", self.name)
        return {k: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in found}


def find_sources(inputs: Sequence[str]) -> list[Source]:
    """Fails on a missing file before anything is read."""
    found: list[Source] = []
    for name in inputs or ["-"]:
        if name == "-":
            found.append(Source(name, lambda: nullcontext(sys.stdin.buffer)))
        else:
            is_path = os.path.exists(name) or not _is_board(name)
            found += path_sources(name) if is_path else [Source(name, None, 0)]
    return found


def path_sources(name: str) -> Iterator[Source]:
    if not os.path.isdir(name):
        yield _file(name, optional=False)
        return

    def refuse(error: OSError) -> None:
        raise unreadable(error.filename, error)

    paths, seen = list[str](), set[str]()
    for folder, folders, files in os.walk(name, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # A link leads back to it.
            folders[:], files = [], []
        seen.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        paths += (os.path.relpath(os.path.join(folder, file), name) for file in files)
    for inner in listing(path.replace(os.sep, "/") for path in paths):
        if os.path.isfile(path := os.path.join(name, inner)):
            yield _file(path, optional=True)
        elif not os.path.exists(path):  # A link to nowhere, which fails when it is opened.
            yield Source(path, partial(FileIO, path), 0, optional=True)


def listing(paths: Iterable[str]) -> list[str]:
    """A folder's files that are not hidden, in natural order, each before the folders beside it."""
    parted = [path.split("/") for path in paths]
    parted.sort(key=lambda parts: ([_natural(part) for part in parts[:-1]], _natural(parts[-1])))
    return ["/".join(parts) for parts in parted if all(map(_is_shown, parts))]


def _is_shown(name: str) -> bool:
    return name == "." or not name.startswith((".", "~$", "__MACOSX"))


def _file(name: str, optional: bool) -> Source:
    try:
        length = os.stat(name).st_size
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None
    return Source(name, lambda: open(name, "rb"), length or None, optional)


def unreadable(name: str, error: Exception) -> BadInputError:
    cause = str(getattr(error, "strerror", None) or error).lower()
    return BadInputError(f"cannot read {name[:300]}: {cause}; check the path")


def _is_board(text: str) -> bool:
    """Tells a board, even a damaged one, from a mistyped path such as 2024/01/15."""
    if _LINK.match(text) or is_link(text) or foreign_link(text) or text.count("\n") >= 3:
        return True
    rows = text.strip("/").split("/")
    extension = re.search(r"\w\.[a-z]{2,10}$", text) and text.count(".") < 4
    is_path = len(rows) > 1 and (len(rows) < 4 or min(map(len, rows)) < 3 or text[0] == "/")
    if is_path or (len(text) < 64 and (extension or _DATE.search(text))):
        return False
    cells = sum(char in "0123456789._*?-" for char in text)
    dense = cells * 2 > len(text) or len(text) > 64 or text.isupper() or text[:1] == "["
    return bool(dense and _BOARD_ARGUMENT.fullmatch(text)) or cells >= max(15, 0.6 * len(text))


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts puzzle2 before puzzle10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"([0-9]+)|([^0-9]+)", name)]


class BlockFile(io.RawIOBase):
    """Blocks of bytes, as a file."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._held = iter(blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._held = self._held or memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._held))
        buffer[:count], self._held = self._held[:count], self._held[count:]
        return count


def blocks_of(read: Callable[[int], bytes]) -> Iterator[bytes]:
    try:
        yield from iter(partial(read, BLOCK_BYTES), b"")
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise BadInputError(f"the gzip or zip data is damaged or cut short ({error})") from None


def decompressed(blocks: Iterable[bytes]) -> Iterator[bytes]:
    head, blocks = head_of(blocks, 2)
    if head.startswith(b"\x1f\x8b"):
        return blocks_of(gzip.GzipFile(fileobj=io.BufferedReader(BlockFile(blocks))).read)
    return blocks


@contextmanager
def unreadable_as(what: str) -> Iterator[None]:
    try:
        yield
    except (SudokuqError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except ImportError:
        raise BadInputError(f"reading {what} needs: pip install 'sudokuq[tables]'") from None
    except BaseException as error:  # Libraries raise many kinds, and Rust's panic is no Exception.
        raise BadInputError(f"this cannot be read as {what}: {str(error)[:200]}") from None


@contextmanager
def spooled(blocks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """Zip and Parquet keep their index at the end, so a stream goes to a temporary file."""
    with tempfile.TemporaryFile() as file:
        for block in blocks:
            file.write(block)
            within(MAX_ARCHIVE_BYTES, file.tell(), "bytes in the file")
        file.seek(0)
        yield file


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    with unreadable_as("a zip archive or a workbook"):
        archive = zipfile.ZipFile(file)
    within(MAX_MEMBERS, len(archive.infolist()), "files in the archive")
    return archive


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    """As the archive declares them. zipfile reads no further than that."""
    return sum(member.file_size for member in archive.infolist())


def members(archive: zipfile.ZipFile, parent: Source) -> list[Source]:
    """A zip is a folder. It may hold several files of one name."""
    within(MAX_ARCHIVE_BYTES, unpacked_bytes(archive), "bytes in the archive once unpacked")
    within(MAX_NESTING, depth := parent.depth + 1, "archives inside each other")

    def opened(member: zipfile.ZipInfo) -> IO[bytes]:
        # zipfile would unpack bzip2 and LZMA with no bound on its memory.
        if member.flag_bits & 1 or member.compress_type > zipfile.ZIP_DEFLATED:
            raise BadInputError("it is encrypted, or not packed with Deflate; unpack the archive")
        with unreadable_as("a file of a zip archive"):
            return archive.open(member)

    places = {path: at for at, path in enumerate(listing(archive.namelist()))}
    files = [m for m in archive.infolist() if m.filename in places and not m.is_dir()]
    files.sort(key=lambda member: places[member.filename])
    inner = partial(Source, optional=True, depth=depth, puzzles=parent.puzzles)
    return [inner(f"{parent.name}/{file.filename}", partial(opened, file)) for file in files]
