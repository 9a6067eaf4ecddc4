"""What ASGI has no words for: resetting a request's connection, and bounding its head."""

import asyncio
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

from starlette.types import Scope
from uvicorn.protocols.http.auto import AutoHTTPProtocol

_LINGER = struct.Struct("HH" if sys.platform == "win32" else "ii")
# Room for the most ids that one poll may name.
HEAD_BYTES = 1 << 17


class Protocol(AutoHTTPProtocol):  # type: ignore[valid-type,misc]
    """Puts the transport in the state of each request, and bounds its head under httptools."""

    app_state: dict[str, Any]
    #: None outside a head, and always under h11, which has its own limit and calls no `on_` method.
    _head_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.app_state = {**self.app_state, "transport": transport}
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        was_in_head = self._head_bytes is not None
        super().data_received(data)
        if was_in_head and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's head is too long.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self.scope["has_arrived"] = True  # So its body needs no timer.
        super().on_message_complete()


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
