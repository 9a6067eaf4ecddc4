"""fakeredis as a server, behind `memory://` and where there is no redis-server, and its worker."""

import os
import secrets
import select
import socket
import threading
from contextlib import suppress
from itertools import count
from socketserver import StreamRequestHandler
from typing import Any
from weakref import WeakValueDictionary

from redis import ConnectionPool
from redis.connection import UnixDomainSocketConnection

from sudokuq.errors import BadInputError, UnavailableError
from sudokuq.ledger import claims, upkeep
from sudokuq.ledger.connections import MasterConnection
from sudokuq.ledger.keys import LANES
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.partitions import Turn
from sudokuq.settings import Settings

# By process and URL. A server, with its Lua interpreter, goes after its last connection, and
# the next one takes over its keys.
_servers = WeakValueDictionary[tuple[int, str], Any]()
_keys: dict[tuple[int, str], Any] = {}
_making = threading.Lock()
_numbers = count()
_POLL_SECONDS = 0.25
# It cannot die without its Redis, so no lease need ever run out.
_LEASE_SECONDS = 3600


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


def fake_server(port: int = 0) -> Any:
    """One that does not listen yet."""
    try:
        import lupa  # noqa: F401
        from fakeredis import TcpFakeServer
    except ImportError:
        raise BadInputError(
            "memory:// needs an extra; install it with: pip install 'sudokuq-client[memory]'"
        ) from None
    server = TcpFakeServer(("127.0.0.1", port), bind_and_activate=False)
    server.daemon_threads, server.request_queue_size = True, 128
    base: type[StreamRequestHandler] = server.RequestHandlerClass  # type: ignore[assignment]

    class Handler(base):  # type: ignore[valid-type,misc]
        disable_nagle_algorithm = bool(port)  # Otherwise each pipeline waits 40 ms.

        def setup(self) -> None:
            super().setup()
            self.writer.writer = _PatientWriter(self.connection)

    server.RequestHandlerClass = Handler
    return server


def _server_at(url: str) -> Any:
    with _making:
        if (server := _servers.get(place := (os.getpid(), url))) is None:
            server = _servers[place] = fake_server()
            server.socket.close()
            (keys := server.fake_server.dbs[0]).update(_keys.get(place, ()))
            _keys[place] = keys
        return server


class _Connection(UnixDomainSocketConnection, MasterConnection):
    def _connect(self) -> socket.socket:
        server, (ours, theirs) = _server_at(self.path), socket.socketpair()
        ours.settimeout(self.socket_timeout)
        server.process_request(theirs, (self.path, next(_numbers)))
        return ours


def memory_pool(url: str, **options: Any) -> ConnectionPool:
    """Connections to this process's server for the URL, each over a pair of sockets."""
    return ConnectionPool(_Connection, path=url, **options)


class InMemoryWorker:
    """A thread that sweeps, claims and commits as any other worker does."""

    def __init__(self, settings: Settings) -> None:
        self._ledger, self._name = Ledger(settings), upkeep.new_worker_name()
        self._stopped = threading.Event()
        self._sweep()  # So that the first status counts it.
        threading.Thread(target=self._run, name="sudokuq-memory", daemon=True).start()

    def close(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        ledger, turn = self._ledger, Turn(self._ledger.partitions[0])
        queues = [ledger.keys.wake_ups + lane for lane in LANES]
        while not self._stopped.is_set():
            with suppress(UnavailableError):
                if ledger.send(turn.partition, ("BRPOP", *queues, _POLL_SECONDS))[0]:
                    claim = claims.claim(ledger, turn, secrets.token_hex(8), _LEASE_SECONDS)
                    claims.commit(ledger, claim, claims.check_claimed(claim.chunks))
                else:
                    self._sweep()
        upkeep.sign_off(ledger, self._name)
        ledger.link.close()

    def _sweep(self) -> None:
        heartbeat = upkeep.Heartbeat(self._name, _LEASE_SECONDS, {}, _LEASE_SECONDS)
        while upkeep.sweep(self._ledger, heartbeat).more:
            pass
