"""The sweeper: a thread in every worker that recovers lost work and records the heartbeat.

A thread, because Celery's timers stop while Redis is away. Every worker sweeps, so there is no
leader to lose.
"""

import math
import os
import signal
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.worker import state

from sudokuq import __version__
from sudokuq.errors import OlderFormatError, UnavailableError
from sudokuq.ledger import migrations, upkeep
from sudokuq.ledger.keys import WAKE_UP_TASK
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.upkeep import redis_warnings
from sudokuq_worker.health import ALIVE_SECONDS, mark_healthy
from sudokuq_worker.process import (
    TIME_LIMIT_SECONDS,
    contact,
    keys,
    log,
    session,
    settings,
    sweep_now,
)
from sudokuq_worker.self_test import self_test

SWEEP_SECONDS = min(0.5, settings.lease_seconds / 4)
# No shorter outage of Redis can make a lease run out.
SHORTEST_GAP_SECONDS = max(0.5, settings.lease_seconds / 2)
_EVENTS = {
    "resent": "chunk %s was overdue, and is sent again",
    "given_up": f"gave up on chunk %s after {settings.max_attempts} attempts",
    "failed": "job %s failed",
    "abandoned": "removed the abandoned upload of job %s",
}


def running_wake_ups() -> dict[str, int]:
    """The process of each, by the id of its task, which is that of its claim."""
    requests = list(state.requests.copy().values())
    return {r.id: r.worker_pid for r in requests if r.name == WAKE_UP_TASK and r.worker_pid}


class SilentChildren:
    def __init__(self) -> None:
        self._heard_at: dict[str, float] = {}

    def end_overdue(self, holding: Collection[str]) -> None:
        now, running = time.monotonic(), running_wake_ups()
        self._heard_at = {
            claim: now if claim in holding else self._heard_at.get(claim, now) for claim in running
        }
        for claim, pid in running.items():
            # A pool of threads has no children.
            if now - self._heard_at[claim] > TIME_LIMIT_SECONDS and pid != os.getpid():
                log.error("ending child %d, which was silent for %g s", pid, TIME_LIMIT_SECONDS)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


class Sweeper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._ledger = Ledger(settings)
        self._worker = upkeep.new_worker_name()
        self._stopping = False
        self._previous_ms: dict[int, int] = {}
        #: How long the last sweep took. A slow link spaces sweeps out by this much.
        self._round_trip = 0.0
        self._holding_at = -math.inf
        self._silent_children = SilentChildren()
        self._away = False
        self._advised = self._is_migrated = False

    def run(self) -> None:
        while not self._stopping:
            try:
                # A shard that is away has its turn later.
                self._is_migrated = self._is_migrated or migrations.migrate(self._ledger, log.info)
                while self._sweep().more and not self._stopping:
                    pass
            except UnavailableError as error:
                self._note_outage(error)
            except Exception:
                log.exception("a sweep failed")
            sweep_now.wait(SWEEP_SECONDS)
            sweep_now.clear()
        with suppress(UnavailableError):
            upkeep.sign_off(self._ledger, self._worker)

    def stop(self) -> None:
        self._stopping = True
        sweep_now.set()
        self.join(1)

    def _note_outage(self, error: UnavailableError | None) -> None:
        # A failover or a restored backup can bring an older format back.
        self._is_migrated &= not isinstance(error, OlderFormatError)
        if error and not self._away:
            log.warning("%s; trying again until it is back", error)
        if self._away and not error:
            log.info("Redis is back")
        self._away = error is not None

    def _sweep(self) -> upkeep.Sweep:
        began = time.monotonic()
        # A worker whose children are all busy asks for no work, so their leases speak for it.
        working_at = max(contact.polled_at, self._holding_at)
        working = began - working_at < max(2, settings.lease_seconds) + 2 * self._round_trip
        consuming = working and self_test.passing
        heartbeat = upkeep.Heartbeat(
            self._worker,
            (ALIVE_SECONDS + self._round_trip) * consuming,
            self._previous_ms,
            SHORTEST_GAP_SECONDS + self._round_trip,
            running_wake_ups(),
        )
        sweep = upkeep.sweep(self._ledger, heartbeat)
        self._round_trip = min(time.monotonic() - began, ALIVE_SECONDS)
        self._previous_ms, contact.swept_at = self._previous_ms | sweep.now_ms, began
        if sweep.holding:
            self._holding_at = began
        self._silent_children.end_overdue(sweep.holding)
        self._note_outage(sweep.gap)
        for event, subject in sweep.events:
            log.warning(_EVENTS[event], subject)
        if consuming:
            with suppress(OSError):  # Without a writable /tmp, only the health command fails.
                mark_healthy(settings)
        if not self._advised:
            for warning in redis_warnings(self._ledger):
                log.warning(warning)
            self._advised = True
        return sweep


class SweeperStep(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = ("celery.worker.components:Pool",)
    _sweeper: Sweeper | None = None

    def start(self, worker: Any) -> None:
        self._sweeper = Sweeper()
        log.info(
            "sudokuq %s worker started: concurrency %d, Redis at %s, queues %s",
            __version__,
            worker.concurrency,
            session().ledger.link.address,
            ", ".join(keys.celery_queues),
        )
        self._sweeper.start()

    def stop(self, worker: Any) -> None:
        if self._sweeper:
            self._sweeper.stop()
            self._sweeper = None
            log.info("worker stopping")

    terminate = stop
