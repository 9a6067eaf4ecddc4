"""Hearing of changes to jobs, over one connection to each master for all who wait.

A notification is only a hint: it hurries a request, which is also sent now and then unasked.

A small job needs neither a subscription nor a read. It is submitted with the name of this
watcher's inbox, which is told when it ends or is removed. A message there is the time, and then for
each job its id, its five counts and the length of its verdicts, each followed by a space, and those
verdicts. Long ones are left out, and have to be read.
"""

import re
import secrets
import selectors
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from redis import RedisError

from sudokuq.errors import ReadOnlyError, RedisAwayError, UnavailableError
from sudokuq.ledger import failures
from sudokuq.ledger.connections import ASK_ROLE, is_replica
from sudokuq.ledger.events import ANY_EVENT
from sudokuq.ledger.jobs import Reading
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.records import JobRecord, Stored
from sudokuq.ledger.rights import WAKING
from sudokuq.ledger.server import Server, exchange
from sudokuq.rules.outcomes import Counts
from sudokuq.session.batcher import RETRY_SECONDS, Request

_HEARTBEAT_SECONDS = 0.5
# A firewall that forgets a connection tells neither end.
_SILENT_SECONDS = 2.0
# Older jobs are forgotten, and then read and subscribed to as any other.
_OWN_JOBS_BYTES, _BYTES_A_JOB = 8 << 20, 1500
# A job may end before its submitter asks, so what the inbox heard is kept for this long.
_FRESH_SECONDS = 5.0
_HEAD = re.compile(rb"(\S+) (\d+ \d+ \d+ \d+ \d+) (\d+) ")


class Subscriber(NamedTuple):
    """What a channel can hurry in place of a request. It never finishes."""

    hurry: Callable[[], object]
    is_pending: bool = True


class _End(NamedTuple):
    counts: Counts
    verdicts: bytes
    finished_ms: int
    heard_at: float


class _OwnJob:
    """Its end may be heard before its submit is answered."""

    #: The bytes of all the jobs that came before it.
    offset = 0
    job: JobRecord | None = None
    labels = b""
    end: _End | None = None
    #: Once both are known, if the end brought the verdicts.
    reading: Reading | None = None
    waiting: tuple[Request[Reading], ...] = ()

    def complete(self) -> None:
        job, end = self.job, self.end
        # With a short time to live, it could expire while its end is kept.
        if job and end and end.verdicts and job.terms.ttl_ms >= 2000 * _FRESH_SECONDS:
            job_id, _, created, _, total, _, _, terms = job
            done = JobRecord(job_id, "done", created, end.finished_ms, total, 1, end.counts, terms)
            self.reading = Reading(done, {0: Stored(end.verdicts, self.labels)}, 1)


class Watcher:
    def __init__(self, ledger: Ledger) -> None:
        self._link, self._keys = ledger.link, ledger.keys
        self._partitions, self._placement = ledger.partitions, ledger.placement
        #: Its name, while it listens. It is new with each connection, as it may have missed some.
        self.inbox = ""
        self._inbox_channels: dict[bytes, bool] = {}
        self._own: OrderedDict[str, _OwnJob] = OrderedDict()
        self._offset = 0
        #: A process that only submits, or only reads, has no use for an inbox.
        self._has_waited = False
        self._may_subscribe = True
        self._lock = threading.Lock()  # Guards all this, and every use of the connections.
        #: The requests that each channel hurries. Our thread drops those that have finished, so a
        #: caller that leaves takes no lock, be it in the garbage collector or in a forked child.
        self._channels: dict[bytes, tuple[Partition, list[Request[Any] | Subscriber]]] = {}
        #: Partitions on one master share theirs. One that is away has none.
        self._connections: dict[Partition, Any] = {}
        self._thread: threading.Thread | None = None
        self._closed = threading.Event()

    def subscribe(self, topic: str, request: Request[Any] | Subscriber) -> None:
        """Hurry the request at each change to a job or at ANY_EVENT, and once that holds."""
        partitions = self._partitions if topic == ANY_EVENT else [self._placement.of_job(topic)]
        with self._lock:
            self._start()
            for partition in partitions:
                if (name := (partition.keys.changes + topic).encode()) in self._channels:
                    request.hurry()
                else:
                    self._send(partition, self._keys.subscribe, name)
                self._channels.setdefault(name, (partition, []))[1].append(request)

    def remember(self, inbox: str, job: JobRecord, labels: bytes) -> None:
        """A job that has just been accepted, with this name of an inbox."""
        rules, _, _, notes, _, _, metadata, _ = job.terms
        size = len(rules) + sum(map(len, notes)) + len(metadata or b"") + len(labels)
        with self._lock:
            if inbox and inbox == self.inbox:
                self._offset += size
                own = self._own_job(job.id)
                own.job, own.labels = job, labels
                own.complete()
            elif self._has_waited:
                self._open_inbox()

    def expect(self, job_id: str, request: Request[Reading], until: float) -> None:
        """Finish a request from the inbox, or hold it back if the inbox will hear of its job."""
        with self._lock:
            self._has_waited = True
            if (own := self._own.get(job_id)) and own.end:
                del self._own[job_id]
                if own.reading and time.monotonic() - own.end.heard_at < _FRESH_SECONDS:
                    request.finish(own.reading)
            elif own:
                request.due = until
                own.waiting = (*[other for other in own.waiting if other.is_pending], request)

    def forget(self, job_id: str) -> None:
        """Whoever has read or changed a job must not be told anything older."""
        with self._lock:
            if (own := self._own.get(job_id)) and not own.waiting:
                del self._own[job_id]

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._hang_up()

    def _own_job(self, job_id: str) -> _OwnJob:
        if (own := self._own.get(job_id)) is None:
            own = self._own[job_id] = _OwnJob()
            own.offset = self._offset = self._offset + _BYTES_A_JOB
            while self._offset - next(iter(self._own.values())).offset > _OWN_JOBS_BYTES:
                _hurry(self._own.popitem(last=False)[1].waiting)
        return own

    def _start(self) -> None:
        if self._thread is None:
            thread = threading.Thread(target=self._run, name="sudokuq-watcher", daemon=True)
            with suppress(RuntimeError):  # Without it, requests are still sent now and then.
                thread.start()
                self._thread = thread

    def _open_inbox(self) -> None:
        self._start()
        is_connected = len(self._connections) == len(self._partitions)
        if is_connected and self._may_subscribe and not self._inbox_channels:
            inbox = secrets.token_hex(6)
            names = {(p.keys.inbox + inbox).encode(): p for p in self._partitions}
            self._inbox_channels = dict.fromkeys(names, False)
            for name, partition in names.items():
                self._send(partition, self._keys.subscribe, name)

    def _send(self, partition: Partition, command: str, channel: bytes) -> None:
        if (connection := self._connections.get(partition)) is not None:
            try:
                connection.send_command(command, channel, check_health=False)
            except (RedisError, OSError):
                self._hang_up()  # The thread reconnects, and subscribes everyone again.

    def _hang_up(self) -> None:
        if self._connections:
            for connection in set(self._connections.values()):
                connection.disconnect()
            self.inbox, self._connections, self._inbox_channels = "", {}, {}
            while self._own:
                _hurry(self._own.popitem()[1].waiting)
            for _, requests in self._channels.values():
                _hurry(requests)

    def _run(self) -> None:
        while not self._closed.is_set():
            with suppress(RedisError, OSError, ValueError, UnavailableError):
                self._listen()
            with self._lock:
                self._hang_up()
                self._drop_finished()
            if not self._closed.wait(RETRY_SECONDS):
                with suppress(UnavailableError):
                    self._link.look_for_failover()
        self._link.close()  # We may have connected since the session closed it.

    def _listen(self) -> None:
        """Return when a connection has gone silent, or leads to a former master."""
        generation = self._link.generation
        to_masters = dict(self._link.at_each_master(self._connect))
        connections = {}
        for partition in self._partitions:
            with suppress(RedisAwayError, KeyError):
                connections[partition] = to_masters[self._link.master_of(partition.slot)]
        for unused in set(to_masters.values()) - set(connections.values()):
            unused.disconnect()
        with selectors.DefaultSelector() as selector:
            # redis-py can only wait by reading, which would keep other threads from sending.
            for connection, partition in {c: p for p, c in connections.items()}.items():
                selector.register(connection._sock, selectors.EVENT_READ, partition)
            heard = {key.data: time.monotonic() for key in selector.get_map().values()}
            with self._lock:
                self._connections = connections
                for name, (partition, _) in self._channels.items():
                    self._send(partition, self._keys.subscribe, name)
            beat = time.monotonic()
            while generation == self._link.generation and not self._closed.is_set():
                ready = [key.data for key, _ in selector.select(_HEARTBEAT_SECONDS / 2)]
                heard |= dict.fromkeys(ready, now := time.monotonic())
                is_silent = now - min(heard.values(), default=0) > _SILENT_SECONDS
                if not self._deliver(ready) or is_silent:
                    return
                if now - beat > _HEARTBEAT_SECONDS:
                    self._heartbeat(list(heard))
                    beat = time.monotonic()

    def _connect(self, server: Server) -> tuple[Server, Any]:
        self._may_subscribe = all(right.consequence != WAKING for right in server.rights.missing())
        connection = server.new_connection()
        try:
            if not is_replica(exchange(connection, [ASK_ROLE], server.new_connection)[0]):
                return server, connection
        except (RedisError, OSError) as error:
            raise failures.unreachable(server.address, error) from None
        connection.disconnect()  # The link may already have moved on, and would not notice.
        raise ReadOnlyError(f"Redis at {server.address} is a replica")

    def _deliver(self, ready: list[Partition]) -> bool:
        with self._lock:
            for partition in ready:
                while (connection := self._connections.get(partition)) and connection.can_read():
                    self._receive(*connection.read_response())
            return bool(self._connections)

    def _receive(self, kind: bytes, name: bytes, content: Any) -> None:
        if name in self._channels:
            _hurry(self._channels[name][1])
        elif name in self._inbox_channels and kind.endswith(b"message"):
            self._hear_ends(content)
        elif name in self._inbox_channels:
            self._inbox_channels[name] = True
            if all(self._inbox_channels.values()):
                self.inbox = name.rpartition(b":")[2].decode()

    def _hear_ends(self, message: bytes) -> None:
        now, at = time.monotonic(), message.index(b" ") + 1
        finished_ms = int(message[:at])
        while head := _HEAD.match(message, at):
            at, job_id = head.end() + int(head[3]), head[1].decode(errors="replace")
            own, verdicts = self._own_job(job_id), message[head.end() : at]
            own.end, own.reading = _End(_counts(head[2]), verdicts, finished_ms, now), None
            own.complete()
            for request in own.waiting:
                self._own.pop(job_id, None)
                if own.reading:
                    request.finish(own.reading)
                else:
                    request.hurry()

    def _heartbeat(self, partitions: list[Partition]) -> None:
        with self._lock:
            self._drop_finished()
            # Leaving a channel that names no job changes nothing, and is always answered.
            for partition in partitions:
                self._send(partition, self._keys.unsubscribe, partition.keys.changes.encode())
            is_needed = self._channels or any(own.end is None for own in self._own.values())
        # A subscribed connection cannot ask for its server's role, or its slots.
        if is_needed:
            self._link.look_for_failover()

    def _drop_finished(self) -> None:
        for name, (partition, requests) in list(self._channels.items()):
            requests[:] = [request for request in requests if request.is_pending]
            if not requests:
                del self._channels[name]
                self._send(partition, self._keys.unsubscribe, name)


@lru_cache(256)
def _counts(text: bytes) -> Counts:
    return Counts._make(map(int, text.split()))


def _hurry(requests: Sequence[Request[Any] | Subscriber]) -> None:
    for request in requests:
        if request.is_pending:
            with suppress(RuntimeError):  # Its event loop has closed.
                request.hurry()
