"""The pipeline for one input: source → container → plan → frames → batches."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

from sudokuq.boards import Batch
from sudokuq.errors import BadInputError
from sudokuq.formats import sniff
from sudokuq.formats.batches import batches_of
from sudokuq.formats.frame import Container, Frame
from sudokuq.formats.notes import Account
from sudokuq.formats.options import (
    BrokenError,
    EmptyError,
    InputOptions,
    NoBoardsError,
    UnrelatedError,
)
from sudokuq.formats.plan import Plan
from sudokuq.formats.sniff.container import HEAD_BYTES, array_container, binary_kind, text_container
from sudokuq.formats.sniff.notation import stated_alphabet
from sudokuq.formats.sniff.refusals import is_binary, no_boards_in, suggests_boards
from sudokuq.formats.source import archives
from sudokuq.formats.source.paths import Source
from sudokuq.formats.source.text import head_of, text_blocks
from sudokuq.rules.options import RuleOptions

Blocks = Iterable[bytes]


class Reading(NamedTuple):
    plan: Plan
    frames: Iterator[Frame]

    def batches(self, account: Account, file: str | None = None) -> Iterator[Batch]:
        for frame in self.frames:
            yield from batches_of(frame, self.plan, account, file)


@dataclass
class Reader:
    options: InputOptions
    rules: RuleOptions
    #: Each sees the blocks pass: as they are stored, and once unpacked.
    stored: Callable[[Blocks], Blocks] = iter
    unpacked: Callable[[Blocks], Blocks] = iter

    @property
    def size(self) -> int | None:
        """As the user stated it, which may decide a layout."""
        alphabet = None if self.rules.any_size else stated_alphabet(self.options)
        return self.rules.fixed_size or (len(alphabet.symbols) if alphabet else None)

    def open(self, source: Source, held: ExitStack) -> Reading | list[Source]:
        """The input's plan and frames; or what it holds, if it is a zip or a workbook."""
        assert source.open
        file = held.enter_context(source.open())
        blocks: Blocks = archives.blocks_of(file.read)
        start, blocks = head_of(self.stored(blocks) if source.depth == 0 else blocks, 4)
        head, blocks = head_of(self.unpacked(archives.decompressed(blocks)), 512)
        kind = None if source.sheet else binary_kind(head, self.options)
        if kind is None:
            return self._text(head, blocks, source)
        if kind == "npy":
            return self._planned(array_container(head, self.size), blocks, source)
        if not (source.length and start[:4] == head[:4]):
            file = held.enter_context(archives.spooled(blocks))
        return self._indexed(kind, file, source, held)

    def _indexed(
        self, kind: str, file: IO[bytes], source: Source, held: ExitStack
    ) -> Reading | list[Source]:
        """The kinds that are read from an index at their end."""
        # Here, so that text does not wait for them to load.
        from sudokuq.formats.containers import excel
        from sudokuq.formats.containers.parquet import Parquet

        if kind == "parquet":
            return self._planned(Parquet(file), (), source)
        if kind == "zip" and not excel.is_workbook(archive := archives.open_zip(file)):
            return archives.members(held.enter_context(archive), source)
        inner = partial(Source, length=None, optional=True, depth=source.depth + 1, sheet=True)
        sheets = ((name, text) for name, text in excel.sheets(file) if text.strip())
        return [inner(f"{source.name}#{name}", partial(io.BytesIO, text)) for name, text in sheets]

    def _text(self, head: bytes, blocks: Blocks, source: Source) -> Reading:
        try:
            encoding = "utf-8" if source.sheet else self.options.encoding
            head, blocks = head_of(text_blocks(blocks, encoding), HEAD_BYTES)
            container = text_container(head, self.options, self.size, source.sheet)
            return self._planned(container, blocks, source)
        except (BrokenError, NoBoardsError) as error:
            if isinstance(error, EmptyError):
                raise
            meant = suggests_boards(head, broken=isinstance(error, BrokenError))
            cause = no_boards_in(head) if is_binary(head) and not meant else error
            raise (BadInputError if meant else UnrelatedError)(str(cause)) from None

    def _planned(self, container: Container, blocks: Blocks, source: Source) -> Reading:
        frames = container.frames(blocks)
        if partition := source.partition:
            frames = (frame.with_fields(partition) for frame in frames)
        return Reading(*sniff.plan_for(container, frames, self.options, self.rules))
