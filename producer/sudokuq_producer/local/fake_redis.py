"""fakeredis's TCP server, for a machine with no redis-server: `python -m ... PORT`."""

import os
import select
import socket
import sys
from socketserver import StreamRequestHandler
from urllib.parse import urlsplit

from fakeredis import TcpFakeServer


class _PatientWriter:
    """The server's sockets do not block, so it would drop a client over a reply of megabytes."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            select.select([], [self._connection], [])
            rest = rest[self._connection.send(rest) :]

    def flush(self) -> None:
        pass


def serve(port: int, password: str | None) -> None:
    server = TcpFakeServer(("127.0.0.1", port), bind_and_activate=False)
    server.daemon_threads, server.request_queue_size = True, 128
    if password:
        server.fake_server.config[b"requirepass"] = password.encode()
    base: type[StreamRequestHandler] = server.RequestHandlerClass  # type: ignore[assignment]

    class Handler(base):  # type: ignore[valid-type,misc]
        disable_nagle_algorithm = True  # Otherwise each pipeline waits 40 ms.

        def setup(self) -> None:
            super().setup()
            self.writer.writer = _PatientWriter(self.connection)

    server.RequestHandlerClass = Handler
    server.server_bind()
    server.server_activate()
    server.serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]), urlsplit(os.environ.get("SUDOKUQ_REDIS_URL", "")).password)
