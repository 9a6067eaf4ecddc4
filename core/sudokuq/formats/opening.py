"""From a source to frames: unpacking it, decoding it, and choosing its container."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Generic, TypeVar

from sudokuq.errors import BrokenError, UnrelatedError
from sudokuq.formats.frame import Container, Frame
from sudokuq.formats.options import HEAD_BYTES, MAX_LINE_BYTES, InputOptions
from sudokuq.formats.sniff.container import array_container, binary_kind, refusal_of, text_container
from sudokuq.formats.source import paths
from sudokuq.formats.source.paths import Source
from sudokuq.formats.source.text import head_of, text_blocks

Blocks = Iterable[bytes]
Read = TypeVar("Read")


@dataclass
class Reader(Generic[Read]):
    options: InputOptions
    #: Makes sense of an input's frames.
    read: Callable[[Container, Iterator[Frame]], Read]
    #: As the user stated it, which may decide a layout.
    size: int | None
    #: Each is told the length of every block: as it is stored, and once unpacked.
    stored: Callable[[int], object] = lambda _: None
    unpacked: Callable[[int], object] = lambda _: None

    @contextmanager
    def open(self, source: Source) -> Iterator[Read | list[Source]]:
        """What `read` makes of the input; or what it holds, if it is a zip or a workbook."""
        try:
            with ExitStack() as held:
                yield self._open(source, held)
        except OSError as error:
            raise paths.unreadable(source.name, error) from None

    def _open(self, source: Source, held: ExitStack) -> Read | list[Source]:
        assert source.open
        file = held.enter_context(source.open())
        blocks: Blocks = paths.blocks_of(file.read)
        start, blocks = head_of(blocks if source.depth else _telling(self.stored, blocks), 4)
        head, blocks = head_of(_telling(self.unpacked, paths.decompressed(blocks)), 512)
        kind = None if source.sheet else binary_kind(head, self.options)
        if kind is None:
            return self._text(head, blocks, source)
        if kind == "npy":
            return self._split(array_container(head, self.size), blocks, source)
        if not (source.length and start[:4] == head[:4]):
            file = held.enter_context(paths.spooled(blocks))
        return self._indexed(kind, file, source, held)

    def _indexed(
        self, kind: str, file: IO[bytes], source: Source, held: ExitStack
    ) -> Read | list[Source]:
        """The kinds that are read from an index at their end."""
        # Here, so that text does not wait for them to load.
        from sudokuq.formats.containers import excel
        from sudokuq.formats.containers.binary import Parquet

        if kind == "parquet":
            return self._split(Parquet(file), (), source)
        if kind == "zip" and not excel.is_workbook(archive := paths.open_zip(file)):
            return paths.members(held.enter_context(archive), source)
        inner = partial(Source, optional=True, depth=source.depth + 1, sheet=True)
        sheets = ((f"{source.name}#{n}", text) for n, text in excel.sheets(file) if text.strip())
        return [inner(n, partial(io.BytesIO, text), puzzles=source.puzzles) for n, text in sheets]

    def _text(self, head: bytes, blocks: Blocks, source: Source) -> Read:
        try:
            encoding = "utf-8" if source.sheet else self.options.encoding
            head, blocks = head_of(text_blocks(blocks, encoding), HEAD_BYTES)
            if 0 < (last := head.rfind(b"\n")) < HEAD_BYTES // 2:  # It may end in the first record.
                head, blocks = head_of(blocks, last + MAX_LINE_BYTES + 2)
            container = text_container(head, self.options, self.size, source.sheet)
            return self._split(container, blocks, source)
        except (BrokenError, UnrelatedError) as error:
            raise refusal_of(head, error) from None

    def _split(self, container: Container, blocks: Blocks, source: Source) -> Read:
        frames = container.frames(blocks)
        if partition := source.partition:
            frames = (frame.with_fields(partition) for frame in frames)
        return self.read(container, frames)


def _telling(tell: Callable[[int], object], blocks: Blocks) -> Blocks:
    for block in blocks:
        tell(len(block))
        yield block
