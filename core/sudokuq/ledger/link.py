"""Round trips to Redis, with its failures turned into ours."""

import threading
from typing import Any

from hiredis import pack_command
from redis import exceptions

from sudokuq.errors import RedisAwayError, ReplyLostError, UnavailableError
from sudokuq.ledger.address import describe, open_pool
from sudokuq.ledger.scripts import Script

Command = tuple[Any, ...]
# Calls take well under a millisecond, so a few connections serve any number of threads.
MAX_CONNECTIONS = 8
_SLOT_TIMEOUT_SECONDS = 10
_PROBE_SECONDS = 0.02
# Replies of a Redis that is busy, or in the middle of a failover.
_PASSING = (exceptions.ReadOnlyError, exceptions.MasterDownError)
_NO_ANSWER = (exceptions.ConnectionError, exceptions.TimeoutError, OSError)


class Link:
    """Thread-safe. Every command sent through it must be safe to run twice."""

    def __init__(self, url: str) -> None:
        self.pool = open_pool(url)
        self.address = describe(self.pool)
        #: Whether Redis has ever answered. If not, the address is more likely wrong than away.
        self.reached = False
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._timed_out = False
        self._probe = threading.Lock()

    def close(self) -> None:
        self.pool.disconnect()

    def run(self, *commands: Command) -> list[Any]:
        """Send the commands together. One that starts with a Script calls that script."""
        replies = self._exchange([_by_hash(command) for command in commands])
        if any(isinstance(reply, exceptions.NoScriptError) for reply in replies):
            replies = self._exchange([_in_full(command) for command in commands])
        for reply in replies:
            if isinstance(reply, exceptions.ResponseError):
                raise self._refusal(reply)
        return replies

    def ask(self, *command: Any) -> Any:
        """Run a command that this Redis may not offer; None if it does not."""
        (reply,) = self._exchange([command])
        return None if isinstance(reply, exceptions.ResponseError) else reply

    def _exchange(self, commands: list[Command]) -> list[Any]:
        """After a timeout one call at a time waits for Redis, so that callers do not pile up."""
        if not self._timed_out:
            return self._round_trip(commands)
        if not self._probe.acquire(timeout=_PROBE_SECONDS):
            raise RedisAwayError(f"Redis at {self.address} is not answering")
        try:
            self.pool.disconnect(inuse_connections=False)  # They may lead to an old master.
            return self._round_trip(commands)
        finally:
            self._probe.release()

    def _round_trip(self, commands: list[Command]) -> list[Any]:
        if not self._slots.acquire(timeout=_SLOT_TIMEOUT_SECONDS):
            raise RedisAwayError(f"Redis at {self.address} is not answering")
        try:
            try:
                connection: Any = self.pool.get_connection()
            except (exceptions.RedisError, OSError) as error:
                self._timed_out = isinstance(error, exceptions.TimeoutError)
                raise self._unreachable(error) from None
            try:
                # redis-py's own packing checks each argument in Python, which triples its cost.
                connection.send_packed_command([b"".join(map(pack_command, commands))])
                replies = [_read(connection) for _ in commands]
            except BaseException as error:
                connection.disconnect()  # A reply may still be on its way.
                self._timed_out = isinstance(error, exceptions.TimeoutError)
                if isinstance(error, exceptions.AuthenticationError):
                    raise self._unreachable(error) from None
                if isinstance(error, exceptions.InvalidResponse):
                    raise UnavailableError(f"what answers at {self.address} is not Redis") from None
                if isinstance(error, _NO_ANSWER):
                    raise ReplyLostError(f"lost Redis at {self.address}: {_cause(error)}") from None
                raise
            finally:
                self.pool.release(connection)
        finally:
            self._slots.release()
        self.reached, self._timed_out = True, False
        return replies

    def _unreachable(self, error: Exception) -> UnavailableError:
        if isinstance(error, exceptions.AuthenticationError):
            return UnavailableError(
                f"Redis at {self.address} refused the login; check the password in the Redis URL"
            )
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return UnavailableError(
                f"the certificate of Redis at {self.address} could not be verified; "
                "check the host name, or name its authority with ?ssl_ca_certs=FILE in the URL"
            )
        self.reached |= isinstance(error, exceptions.BusyLoadingError)
        return RedisAwayError(f"cannot reach Redis at {self.address}: {_cause(error)}")

    def _refusal(self, error: Exception) -> UnavailableError:
        if "unauthenticated" in str(error):  # Redis will not even read a long command then.
            self.close()
            return self._unreachable(exceptions.AuthenticationError())
        if isinstance(error, _PASSING) or str(error).startswith("BUSY"):
            return RedisAwayError(f"Redis at {self.address} is not ready: {error}")
        if isinstance(error, exceptions.OutOfMemoryError) or "OOM command" in str(error):
            return redis_full()
        return UnavailableError(f"Redis at {self.address} refused a command: {error}")


def redis_full() -> UnavailableError:
    return UnavailableError(
        "Redis is nearly full, so the job was not accepted; "
        "let workers catch up, delete finished jobs, shorten their ttl or raise maxmemory"
    )


def _read(connection: Any) -> Any:
    try:
        return connection.read_response()
    except exceptions.ResponseError as error:
        return error


def _by_hash(command: Command) -> Command:
    script = command[0]
    return (b"EVALSHA", script.sha, 0, *command[1:]) if isinstance(script, Script) else command


def _in_full(command: Command) -> Command:
    script = command[0]
    return (b"EVAL", script.source, 0, *command[1:]) if isinstance(script, Script) else command


def _cause(error: BaseException) -> str:
    if isinstance(error, exceptions.TimeoutError):
        return "no answer in time"
    # Sentinel's errors quote connection objects, options and all.
    text = str(error).split(" : ")[0].rstrip(".")
    return text.rpartition(". ")[2] or type(error).__name__
