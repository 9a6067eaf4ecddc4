"""Waking waiters when their job changes, over one connection for all of them.

A wake-up is only a hint: the waiter then reads the job, and also does so now and then unasked.
"""

import selectors
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import RedisError

from sudokuq.ledger.ledger import Ledger

Wake = Callable[[], object]
_RECONNECT_SECONDS = 0.2
_IDLE_SECONDS = 0.5


class Listener:
    def __init__(self, ledger: Ledger) -> None:
        self._link = ledger.link
        self._prefix = ledger.keys.changes
        self._lock = threading.Lock()  # Guards the waiters, and every use of the connection.
        self._waiters: dict[bytes, list[Wake]] = {}
        self._connection: Any = None
        self._thread: threading.Thread | None = None
        self._closed = threading.Event()

    def add(self, job_id: str, wake: Wake) -> None:
        """Call `wake` on every change, and once when the subscription has begun to hold."""
        channel = (self._prefix + job_id).encode()
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="sudokuq", daemon=True)
                self._thread.start()
            self._waiters.setdefault(channel, []).append(wake)
            if len(self._waiters[channel]) == 1:
                self._send(b"SUBSCRIBE", channel)
            else:
                wake()

    def remove(self, job_id: str, wake: Wake) -> None:
        channel = (self._prefix + job_id).encode()
        with self._lock:
            self._waiters[channel].remove(wake)
            if not self._waiters[channel]:
                del self._waiters[channel]
                self._send(b"UNSUBSCRIBE", channel)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._hang_up()

    def _send(self, *command: bytes) -> None:
        if self._connection is not None:
            try:
                self._connection.send_command(*command, check_health=False)
            except (RedisError, OSError):
                self._hang_up()  # The thread reconnects, and subscribes everyone again.

    def _hang_up(self) -> None:
        if self._connection is not None:
            self._connection.disconnect()
            self._connection = None
            for waiters in self._waiters.values():
                for wake in waiters:
                    wake()

    def _run(self) -> None:
        while not self._closed.is_set():
            with suppress(RedisError, OSError, ValueError):
                self._listen()
            with self._lock:
                self._hang_up()
            self._closed.wait(_RECONNECT_SECONDS)

    def _listen(self) -> None:
        connection = self._link.new_connection()
        connection.connect()
        with selectors.DefaultSelector() as selector:
            # redis-py can only wait by reading, which would keep other threads from sending.
            selector.register(connection._sock, selectors.EVENT_READ)
            with self._lock:
                self._connection = connection
                if self._waiters:
                    self._send(b"SUBSCRIBE", *self._waiters)
            while not self._closed.is_set():
                selector.select(_IDLE_SECONDS)
                with self._lock:
                    if self._connection is None:
                        return
                    while connection.can_read():
                        _, channel, _ = connection.read_response()
                        for wake in self._waiters.get(channel, ()):
                            wake()
