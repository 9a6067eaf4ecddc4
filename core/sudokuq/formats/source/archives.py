"""Opening gzip and zip, each within its limits."""

import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from sudokuq.errors import BadInputError, SudokuqError, TooLargeError
from sudokuq.formats.source.paths import Source, listing
from sudokuq.formats.source.text import head_of

# Small enough for the processor's cache, large enough to hide NumPy's cost per call.
BLOCK_BYTES = 1 << 19
#: For a zip once unpacked, and for a stream that has to be kept in a temporary file.
MAX_ARCHIVE_BYTES = 4 << 30
MAX_MEMBERS = 100_000
MAX_NESTING = 2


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


def within(limit: int, amount: int, what: str) -> None:
    if amount > limit:
        raise TooLargeError(f"{what}: {amount:,}, which is over the limit of {limit:,}")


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
    return [
        Source(f"{parent.name}/{m.filename}", partial(opened, m), None, True, depth) for m in files
    ]
