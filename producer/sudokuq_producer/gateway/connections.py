"""What ASGI has no words for: bounding what connections hold, and resetting a request's.

uvicorn and httptools keep all that is sent of heads, trailers, and requests that wait their turn.
"""

import asyncio
import socket
import struct
import sys
from collections import OrderedDict
from contextlib import suppress
from typing import Any, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from sudokuq_producer.gateway.access_log import request_id
from sudokuq_producer.gateway.limits import CONNECTIONS_MEMORY, HEAD_BYTES, URL_BYTES
from sudokuq_producer.gateway.middleware import Guard
from sudokuq_producer.gateway.problems import problem

_LINGER = struct.Struct("HH" if sys.platform == "win32" else "ii")
# What the objects of each take, besides their text.
_CONNECTION_BYTES, _REQUEST_BYTES, _HEADER_BYTES = 5000, 4000, 100
# A browser's head takes less, cookies and all.
_USUAL_HEAD_BYTES = 1 << 14
_SHORT_BYTES = 1500
_TOO_LONG = f"A request's head has at most {HEAD_BYTES:,} bytes, and its URL {URL_BYTES:,}."


class _Crowd(OrderedDict["Protocol", int]):
    """A process's connections, the longest silent first, with the memory that each holds."""

    _total = 0

    def weigh(self, connection: "Protocol", weight: int) -> None:
        self._total += weight - self.pop(connection, 0)
        self[connection] = weight
        if self._total > CONNECTIONS_MEMORY // 2 and connection.is_served:
            self.forget(connection)  # Or a rush of callers would push out those yet to be read.
        while self._total > CONNECTIONS_MEMORY:
            self.forget(oldest := next(iter(self)))
            if not oldest.is_served:
                oldest.drop()

    def forget(self, connection: "Protocol") -> None:
        self._total -= self.pop(connection, 0)
        connection.is_steady = False


_crowd = _Crowd()


class _HeadWithBody:
    """Sends an answer of a stated length in one write, where uvicorn would make two."""

    _held, _awaits_head = b"", True

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def write(self, data: bytes) -> None:
        is_head = self._awaits_head
        self._awaits_head = is_head and data.startswith(b"HTTP/1.1 100 ")
        if is_head and b"\r\ncontent-length: " in data:
            self._held = data
        else:
            self._transport.write(self._held + data)
            self._held = b""

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)


class Protocol(HttpToolsProtocol):
    """Also puts the transport in the state of each request."""

    #: The bytes of a head or of trailers that have begun, with all of the read that they began in.
    _unfinished: int | None = None
    _is_too_long = False
    _plain_head = b""
    #: Whether its weight is that of a short request, so that another such needs no weighing.
    is_steady = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.app_state, self.headers = {**self.app_state, "transport": transport}, []
        #: The last one, and any before it that waited for an answer, each with its head's bytes.
        self._requests: dict[RequestResponseCycle, int] = {}
        super().connection_made(transport)
        self._weigh()

    def connection_lost(self, exc: Exception | None) -> None:
        _crowd.forget(self)
        for request in self._requests:  # uvicorn tells only the last.
            request.disconnected = not request.response_complete
            request.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        unread = data
        while unread and self.parser:
            unread = self._parse(unread)
        if self._unfinished is not None:
            self._is_too_long = self._head_so_far() > HEAD_BYTES
            self._unfinished += len(data)
            if self._is_too_long:
                self.send_400_response(_TOO_LONG)
        if self.is_steady and self._unfinished is None and len(data) <= _SHORT_BYTES:
            _crowd.move_to_end(self)
        else:
            self._weigh()

    def _parse(self, data: bytes) -> bytes:
        """Gives what must be parsed again.

        httptools takes what follows an offer to upgrade for another protocol, though it is the
        body. Java's client makes that offer by default, so we read the request again without it.
        """
        try:
            self.parser.feed_data(data)
        except HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        except HttpParserUpgrade as offer:
            head, self._plain_head, self.parser = self._plain_head, b"", HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            return head and head + data[offer.args[0] :]
        return b""

    def on_message_begin(self) -> None:
        self._unfinished = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        head = _REQUEST_BYTES + len(self.url)
        for name, value in self.headers:
            head += _HEADER_BYTES + len(name) + len(value)
        ahead, total = {}, head
        if self.cycle and not self.cycle.response_complete:
            ahead = {r: size for r, size in self._requests.items() if not r.response_complete}
            total += sum(ahead.values())
        if total > _REQUEST_BYTES + _SHORT_BYTES:
            self.is_steady = False
        if total > HEAD_BYTES or len(self.url) > URL_BYTES:
            self._is_too_long = True
            raise OverflowError  # The only way to stop the parser.
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            plain = [pair for pair in self.headers if pair[0] != b"upgrade"]
            self._plain_head = _head(b"%b %b HTTP/%b" % (method, self.url, version), plain)
            return
        super().on_headers_complete()
        if self.scope["method"] != "HEAD":
            self.cycle.transport = cast(asyncio.Transport, _HeadWithBody(self.transport))
        ahead[self.cycle] = head
        self._requests, self._unfinished, self.url, self.headers = ahead, None, b"", []

    def on_chunk_header(self) -> None:
        self._unfinished = 0  # Unless data follows, these are trailers.

    def on_body(self, body: bytes) -> None:
        self._unfinished = None
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self._plain_head:
            return
        self._unfinished, self.headers = None, []
        self.scope["has_arrived"] = True  # type: ignore[typeddict-unknown-key]  # It needs no timer.
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if not self.is_steady or self.transport.get_write_buffer_size():
            self._weigh()

    def send_400_response(self, msg: str) -> None:
        """Behind requests that wait, it would pass for their answer. The last of those closes."""
        self._stop_parsing()
        if self.cycle and not (self.cycle.response_complete or self.cycle.more_body):
            self.shutdown()
        else:
            answer = problem("bad_request", _TOO_LONG if self._is_too_long else msg)
            more = [(b"x-request-id", request_id()), (b"connection", b"close")]
            head = _head(b"HTTP/1.1 400 Bad Request", answer.raw_headers + more)
            self.transport.write(head + answer.body)
            self.transport.close()

    @property
    def is_served(self) -> bool:
        """Whether it awaits the answer to one usual request, from a caller that is let in."""
        if len(self._requests) != 1 or self.cycle.response_complete:
            return False
        is_usual = self._requests[self.cycle] + self._head_so_far() <= _USUAL_HEAD_BYTES
        return is_usual and cast(Guard, self.app).admits(cast(Scope, self.cycle.scope))

    def drop(self) -> None:
        """Frees all at once, as thousands of others may be read before the loop comes round."""
        self.transport.abort()
        self._stop_parsing()
        self.pipeline.clear()
        for request in self._requests:
            request.scope.update({"path": "", "raw_path": b"", "query_string": b"", "headers": []})
            request.disconnected, request.body = True, bytearray()

    def _stop_parsing(self) -> None:
        self.headers.clear()
        self.parser, self._unfinished, self.url = cast(Any, None), None, b""

    def _head_so_far(self) -> int:
        return (self._unfinished or 0) + len(self.headers) * _HEADER_BYTES

    def _weigh(self) -> None:
        weight = _CONNECTION_BYTES + self._head_so_far() + self.transport.get_write_buffer_size()
        for request, head in self._requests.items():
            weight += 2 * head + len(request.body)  # A head is also held decoded.
        self.is_steady = 0 <= weight - _CONNECTION_BYTES - 2 * _REQUEST_BYTES <= 3 * _SHORT_BYTES
        _crowd.weigh(self, weight)


def _head(first_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    return b"\r\n".join([first_line, *map(b": ".join, headers), b"", b""])


def reset_on_close(scope: Scope, wanted: bool) -> None:
    """The kernel does it, so it also holds if this process is killed."""
    if transport := _transport(scope):
        with suppress(OSError):  # The reader has gone.
            transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, _LINGER.pack(wanted, 0)
            )


def abort(scope: Scope) -> None:
    """Close now. uvicorn would wait until the reader had taken all that is buffered."""
    if transport := _transport(scope):
        transport.abort()


def _transport(scope: Scope) -> asyncio.Transport | None:
    transport: asyncio.Transport | None = scope.get("state", {}).get("transport")
    return None if transport is None or transport.is_closing() else transport
