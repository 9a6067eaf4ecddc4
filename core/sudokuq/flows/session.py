"""What flows run on: a process's connections to Redis."""

import logging
import os
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from sudokuq.flows.flow import Deadline, Plural
from sudokuq.flows.in_memory_worker import InMemoryWorker
from sudokuq.flows.job_ids import JobIds
from sudokuq.flows.merging import ThreadMerger
from sudokuq.ledger.inbox import Wake
from sudokuq.ledger.keys import Lane
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.listener import Listener
from sudokuq.settings import Settings

log = logging.getLogger("sudokuq")
# Long enough for a restart or a failover; after that, no call should go on blocking.
OUTAGE_SECONDS = 120.0


class _Parts(NamedTuple):
    pid: int
    ledger: Ledger
    renewals: Ledger
    listener: Listener
    job_ids: JobIds
    worker: InMemoryWorker | None
    mergers: dict[Plural[Any], ThreadMerger]


class Session:
    """A ledger and a listener for this process, and somewhere to send notices."""

    def __init__(
        self,
        settings: Settings,
        notify: Callable[[str], object] = log.warning,
        outage_seconds: float = OUTAGE_SECONDS,
    ) -> None:
        self.settings, self.notify, self.outage_seconds = settings, notify, outage_seconds
        #: One waiter asks for all whether any worker is alive, or they would swamp a slow Redis.
        self.next_head_count = Deadline(0)
        self._open()

    def _open(self) -> None:
        ledger = Ledger(self.settings)
        renewals = Ledger(self.settings)
        worker = InMemoryWorker(self.settings) if self.settings.is_in_memory else None
        self._parts = _Parts(os.getpid(), ledger, renewals, Listener(ledger), JobIds(), worker, {})
        if worker:  # A user's test may never close its client.
            weakref.finalize(self, worker.stop)
            weakref.finalize(self, self._parts.listener.stop)

    def _own_parts(self) -> _Parts:
        if self._parts.pid != os.getpid():  # A fork copies sockets and locks, but not threads.
            self._open()
        if self._parts.worker:
            self._parts.worker.start()
        return self._parts

    @property
    def ledger(self) -> Ledger:
        return self._own_parts().ledger

    @property
    def renewals(self) -> Ledger:
        """With connections of its own, so that a sign of life never waits behind a slow call."""
        return self._own_parts().renewals

    @property
    def listener(self) -> Listener:
        return self._own_parts().listener

    def new_job_id(self, lane: Lane, scoped_key: str | None) -> str:
        parts = self._own_parts()
        return parts.ledger.placement.new_job_id(lane, scoped_key, parts.job_ids.new())

    def merger(self, plural: Plural[Any]) -> ThreadMerger:
        parts = self._own_parts()
        return parts.mergers.get(plural) or parts.mergers.setdefault(
            plural, ThreadMerger(parts.ledger)
        )

    def close(self) -> None:
        if (parts := self._parts).pid == os.getpid():
            parts.listener.close()
            parts.ledger.link.close()
            parts.renewals.link.close()
            if parts.worker:
                parts.worker.stop()
        self._open()  # Connects to nothing, and leaves the session usable.


class Watch:
    """A flow's subscription to its job, begun only if the flow ever has to wait."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._held: tuple[Listener, str, Wake] | None = None

    def start(self, job_id: str | None, wake: Wake) -> None:
        if job_id is not None and self._held is None:
            self._held = (self._session.listener, job_id, wake)
            self._held[0].add(job_id, wake)

    def close(self) -> None:
        if self._held is not None:
            listener, job_id, wake = self._held
            listener.remove(job_id, wake)
