"""A request's body: received in full, weighed, and read as boards when there is memory for it.

Until then it is in a temporary file, so a slow sender holds no thread and no memory.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from fastapi import Request

from sudokuq.boards import BoardStream
from sudokuq.errors import BadInputError, UnavailableError
from sudokuq.formats.source.text import head_of
from sudokuq_producer.gateway import files, limits
from sudokuq_producer.gateway.context import Gateway
from sudokuq_producer.gateway.submissions import read_json, starts_with_boards

_GZIP = b"\x1f\x8b"
# Their length says nothing of what they become: zip (also workbooks), Parquet, old Excel, gzip.
_PACKED = (b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", _GZIP)
_PACKED_FORMATS = ("parquet", "excel")
_BRACKETS = b"{[(<"
# At worst, a junk line of two bytes becomes a malformed board with its message.
_MEMORY_PER_BYTE = 256
# A file that is shorter fits a stream's share, even if it is held whole.
_SHORT_FILE_BYTES = 1 << 20
# More threads would parse no faster, and would each take time from the event loop.
_parsing_small = threading.Lock()


class Body(ExitStack):
    def __init__(self, order: files.Order) -> None:
        super().__init__()
        self.file = self.enter_context(SpooledTemporaryFile(limits.SMALL_BODY_BYTES))  # noqa: SIM115
        self._order = order
        #: As it was sent.
        self.length = 0
        #: The most that reading it may take, once it is weighed.
        self.memory = 0

    @property
    def is_small(self) -> bool:
        return self.memory <= limits.SMALL_BODY_BYTES * _MEMORY_PER_BYTE

    async def weigh(self) -> None:
        self.file.seek(0)
        quick = self.length <= limits.SMALL_BODY_BYTES and self.file.read(2) != _GZIP
        self.memory = self._memory() if quick else await asyncio.to_thread(self._memory)

    def _memory(self) -> int:
        if self._order.givens_length:
            return limits.WHOLE_FILE_MEMORY
        head, blocks = self._head_and_blocks()
        if head.startswith(_PACKED) or self._order.options.format in _PACKED_FORMATS:
            return limits.WHOLE_FILE_MEMORY
        length, nested = 0, False
        while length <= limits.MAX_JSON_BYTES and (block := next(blocks, None)) is not None:
            length, nested = length + len(block), nested or any(map(block.__contains__, _BRACKETS))
        if length <= limits.SMALL_BODY_BYTES:
            return length * _MEMORY_PER_BYTE
        if starts_with_boards(head, self._order) and length <= limits.MAX_JSON_BYTES:
            return limits.STREAM_MEMORY + length
        if nested and length > _SHORT_FILE_BYTES:
            return limits.WHOLE_FILE_MEMORY
        return limits.STREAM_MEMORY

    def boards(self) -> BoardStream:
        """Blocks, so call it from a thread."""
        if not self.is_small:
            return self._stream()
        with _parsing_small:
            stream = self._stream()
            return replace(stream, batches=list(stream.batches))

    def _stream(self) -> BoardStream:
        if self._order.givens_length:  # Two files, of which only the first may be packed.
            return self._file()
        found = read_json(*self._head_and_blocks(), self._order)
        if isinstance(found, BoardStream):
            return found
        return self._file() if found is None else found.applied_to(self._file())

    def _file(self) -> BoardStream:
        if self.memory == limits.WHOLE_FILE_MEMORY:
            return self.enter_context(files.read_apart(self.file, self._order))
        return files.read_here(self.file, self._order)

    def _head_and_blocks(self) -> tuple[bytes, Iterator[bytes]]:
        return head_of(files.unpacked(self.file, self._order.max_bytes), 1024)


class Piece(NamedTuple):
    data: bytes
    is_last: bool


async def first_piece(request: Request, order: files.Order) -> Piece:
    """The start of the body, unless the headers are enough to refuse it."""
    if order.media_type == "multipart/form-data":
        raise BadInputError("send the file itself as the body, as curl's --data-binary does")
    promised = request.scope["header"].get(b"content-length", "")
    if promised.isdecimal() and int(promised) > order.max_bytes:
        raise files.too_large(order.max_bytes)
    return await _next_piece(request)


def short_submission(first: Piece, order: files.Order) -> BoardStream | None:
    """The boards of a body that is so short that it needs no file, no thread and no budget."""
    # N4 starts the puzzle in a link, which may unpack to far more.
    short = first.is_last and len(first.data) <= limits.SHORT_BODY_BYTES and b"N4" not in first.data
    found = read_json(first.data, [first.data], order) if short else None
    return found if isinstance(found, BoardStream) else None


@asynccontextmanager
async def admitted(
    gateway: Gateway, request: Request, first: Piece, order: files.Order, end: bytes
) -> AsyncIterator[Body]:
    """The request's body, followed by `end`, holding its share of memory."""
    with Body(order) as body:
        await _receive(gateway, request, first, body, end)
        await body.weigh()
        budget = gateway.small_bodies if body.is_small else gateway.large_bodies
        await budget.wait_for(body.memory, limits.QUEUE_SECONDS)
        body.callback(budget.give_back, body.memory)
        yield body


async def _receive(
    gateway: Gateway, request: Request, piece: Piece, body: Body, end: bytes
) -> None:
    try:
        while True:
            if body.length <= limits.UPLOAD_BYTES < body.length + len(piece.data):
                gateway.uploads.take(1)
                body.callback(gateway.uploads.give_back, 1)
            body.length += len(piece.data)
            if body.length > gateway.max_body_bytes:
                raise files.too_large(gateway.max_body_bytes)
            body.file.write(piece.data)
            if piece.is_last:
                body.file.write(end)
                return body.file.flush()
            piece = await _next_piece(request)
    except OSError as error:
        raise UnavailableError(
            f"the gateway cannot keep the body in its temporary folder: {error.strerror}"
        ) from None


async def _next_piece(request: Request) -> Piece:
    with suppress(TimeoutError):
        seconds = None if "has_arrived" in request.scope else limits.SILENCE_SECONDS
        message = await asyncio.wait_for(request.receive(), seconds)
        if message["type"] == "http.request":
            return Piece(message.get("body", b""), not message.get("more_body"))
    raise BadInputError("the request's body stopped half way")
