"""Leaving a server that is no longer the master.

These classes extend redis-py's connections, so the ledger, Celery's broker and its result backend
all leave alike: with an error that they already answer by connecting again.
"""

import threading
import time
from contextlib import suppress
from typing import Any

from redis import exceptions
from redis.connection import AbstractConnection
from redis.sentinel import MasterNotFoundError, Sentinel

# Redis 6.2 wraps the first in the error of the script that met it. The second ends a BRPOP.
_DEMOTION_TEXTS = ("-READONLY ", "UNBLOCKED force unblock")
# The Sentinel that leads a failover switches only once every replica follows the new master.
_ANNOUNCEMENTS = ("+switch-master", "+promoted-slave")
# An announcement can be missed, so the Sentinels are also asked this often.
_ASK_SECONDS = 0.5
_UNUSED_SECONDS = 60
ASK_ROLE = (b"HELLO", 2)


def is_replica(role: object) -> bool:
    """By the reply to ASK_ROLE, which needs no right."""
    return isinstance(role, list) and b"replica" in role


class DemotedError(exceptions.ConnectionError):
    """The server is a replica, and has changed nothing."""


class MasterConnection(AbstractConnection):
    """Hangs up when its server refuses a write, or when the Sentinels name another master."""

    sentinels: "Sentinels | None" = None
    role_asked_at = float("-inf")

    @property
    def outdated(self) -> bool:
        return bool(self.sentinels and self.sentinels.master() != (self.host, self.port))  # type: ignore[attr-defined]

    def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        if self._sock and self.outdated:
            self.disconnect()
            raise DemotedError("Sentinel names another master")
        super().send_packed_command(command, check_health)  # type: ignore[no-untyped-call]

    def read_response(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().read_response(*args, **kwargs)
        except exceptions.ResponseError as error:
            plain = isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError)
            if not (plain or any(text in str(error) for text in _DEMOTION_TEXTS)):
                raise
            self.disconnect()  # type: ignore[no-untyped-call]
            raise DemotedError("Redis is a read-only replica") from None


class Sentinels(Sentinel):
    """Knows the current master, from a thread that runs for as long as it is asked.

    After a planned failover the old master takes writes for ten more seconds, and then drops them.
    """

    def __init__(self, addresses: list[tuple[str, int]], name: str, options: dict[str, Any]):
        super().__init__(addresses, sentinel_kwargs=options)
        self._name = name
        self._master: tuple[str, int] | None = None
        self._thread: threading.Thread | None = None
        self._used_at = 0.0

    def discover_master(self, service_name: str) -> tuple[str, int]:
        try:
            master = super().discover_master(service_name)  # Puts the Sentinel that knew it first.
        except MasterNotFoundError as error:
            if self.sentinel_kwargs["ssl"] and "CERTIFICATE" not in str(error):
                self.sentinels[0].ping()  # Before 8.2, redis-py hides that a certificate is bad.
            raise
        with suppress(exceptions.RedisError):  # This names a promoted replica before the switch.
            ask: Any = self.sentinels[0].execute_command  # Its own method differs by release.
            master = ask("SENTINEL GET-MASTER-ADDR-BY-NAME", service_name)
        self._master = (master[0], master[1])
        return self._master

    def master(self) -> tuple[str, int] | None:
        self._used_at = time.monotonic()
        if not (self._thread and self._thread.is_alive()):  # Also after a fork.
            self._ask()
            self._thread = threading.Thread(target=self._follow, name="sentinel", daemon=True)
            self._thread.start()
        return self._master

    def _ask(self) -> None:
        """While no Sentinel answers, the last known master stands."""
        with suppress(exceptions.RedisError, OSError):
            self.discover_master(self._name)

    def _follow(self) -> None:
        while self._wanted():
            sentinel = self.sentinels[0]
            try:
                with sentinel.pubsub() as announcements:
                    announcements.subscribe(*_ANNOUNCEMENTS)
                    while self._wanted() and sentinel is self.sentinels[0]:
                        announcements.get_message(timeout=_ASK_SECONDS)
                        self._ask()
            except (exceptions.RedisError, OSError):
                self._ask()
                time.sleep(_ASK_SECONDS)

    def _wanted(self) -> bool:
        """Of two threads that were started in a race, the later goes on."""
        used = time.monotonic() - self._used_at < _UNUSED_SECONDS
        return used and self._thread is threading.current_thread()
