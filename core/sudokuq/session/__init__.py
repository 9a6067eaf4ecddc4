"""The client's core, under `Client`, `AsyncClient`, the commands, the gateway and the worker.

It is ordinary blocking code, whose operations give futures: a caller asks one for its `result()`,
or awaits it. A session has the two services that finish them, in `batcher` and `watcher`. What can
be asked is in `upload`, `results`, `calls` and `deliveries`.
"""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import inf
from typing import TypeVar

from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.ledger import Ledger
from sudokuq.session.batcher import Batcher, Call, closed
from sudokuq.session.watcher import Watcher
from sudokuq.settings import Settings

T = TypeVar("T")
log = logging.getLogger("sudokuq")
# Long enough for a restart or a failover; after that, no call should go on blocking.
OUTAGE_SECONDS = 120.0
# Notifications do the waking; this covers a lost one, and notices that no worker is alive.
RECHECK_SECONDS = 1.5
_NOTICE_SECONDS = 10


class Notices:
    """Many callers meet the same trouble at once, and it is told only once."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell, self._told_at = tell, dict[str, float]()

    def __call__(self, cause: str, remedy: str = "") -> None:
        """Notices with the same remedy are about the same trouble."""
        now, topic = time.monotonic(), remedy or cause
        if now - self._told_at.get(topic, -inf) > _NOTICE_SECONDS:
            self._told_at[topic] = now
            self._tell(f"{cause}; {remedy}" if remedy else cause)


class Session:
    """One process's way to a ledger. It connects, and starts threads, only as they are needed."""

    def __init__(
        self,
        settings: Settings,
        notify: Callable[[str], object] = log.warning,
        outage_seconds: float = OUTAGE_SECONDS,
        recheck_seconds: float = RECHECK_SECONDS,
    ) -> None:
        self._another = partial(Session, settings, notify, outage_seconds, recheck_seconds)
        self._pid, self._successors, self.is_closed = os.getpid(), dict[int, Session](), False
        self.settings, self.recheck_seconds = settings, recheck_seconds
        self.notify = Notices(notify)
        #: One waiter asks for all whether any worker is alive, or they would swamp a slow Redis.
        self.next_head_count, self.why_jobs_wait = 0.0, ""
        self.ledger = Ledger(settings)
        #: With connections of its own, so that a sign of life never waits behind a slow call.
        self.renewals = Ledger(settings)
        self.watcher = Watcher(self.ledger)
        batcher = partial(Batcher, self.ledger, self.notify, outage_seconds)
        self.submits, self.reads = batcher(CLAIM_SIZE), batcher(CLAIM_SIZE)
        #: For all else, and for what is long, so that small jobs never wait for its bytes.
        self.singles = batcher(1)
        #: For an event loop. An upload holds its thread while its input is slow. Rendering verdicts
        #: takes memory, and more threads would be no faster.
        self.uploading = ThreadPoolExecutor(64, "sudokuq-upload")
        self.rendering = ThreadPoolExecutor(2, "sudokuq-render")
        parts = (self.submits, self.reads, self.singles, self.watcher, self.ledger.link)
        self._closers = [part.close for part in (*parts, self.renewals.link)]
        if settings.is_in_memory:
            from sudokuq.ledger.in_memory import InMemoryWorker

            self._closers.append(InMemoryWorker(settings).close)

    def in_this_process(self) -> "Session":
        """A fork copies sockets and locks, but not threads, so a child starts afresh."""
        return self if self._pid == os.getpid() else self.successor()

    def successor(self) -> "Session":
        """The one to use instead. Threads that race get the same, and a fork copies no lock."""
        if (pid := os.getpid()) not in self._successors:
            another = self._another()
            if self._successors.setdefault(pid, another) is not another:
                another.close()
        return self._successors[pid]

    def call(self, call: Callable[[Ledger], T], deadline: float | None = None) -> Call[T]:
        return Call(self.in_this_process().singles, deadline, call)

    def close(self) -> None:
        """For good. Nothing waits any more: a caller gets its job as it stands, or ClosedError."""
        self.is_closed = True
        for close in self._closers if self._pid == os.getpid() else ():
            close()


def in_thread(threads: ThreadPoolExecutor, work: Callable[..., T], *args: object) -> Awaitable[T]:
    try:
        return asyncio.get_running_loop().run_in_executor(threads, work, *args)
    except RuntimeError:  # They have been shut down.
        raise closed() from None
