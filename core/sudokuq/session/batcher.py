"""Requests to Redis, and sending those of many callers in one call.

Whoever asks while a call is on its way goes in the next one. There is no timer for that, so a lone
caller waits for nobody. Callers share a call, never an outcome.
"""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from functools import partial
from math import inf
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeVar

from sudokuq.errors import (
    ClosedError,
    RedisAwayError,
    ReplyLostError,
    UnavailableError,
    WaitTimeoutError,
)
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.server import MAX_CONNECTIONS

T = TypeVar("T")
RETRY_SECONDS = 0.2
# Waiting for the call ahead costs up to a round trip, so each this much of one allows another call.
_SECONDS_A_CALL = 0.002
# A thread that has had nothing to do for so long ends.
_IDLE_SECONDS = 1.0
# Thousands of requests may be postponed, so they are not looked through more often.
_TICK_SECONDS = 0.005
# With more, an event loop's callers would fall into step, and it would idle while Redis works.
_MOST_POSTED = 24
# On Windows, Ctrl-C cannot end a wait. Elsewhere a timer would only cost time.
_LONGEST_BLOCK_SECONDS = 1 if os.name == "nt" else None
# A silent Redis can hold up a call for this long.
_LONGEST_CALL_SECONDS = 10
# A request's last try is at its deadline, and gives a better error if Redis answers that soon.
GRACE_SECONDS = 0.2
_PENDING: Any = object()
#: When `result()` gives up, even in the middle of a call. A deadline only ends the retries.
cutoff = ContextVar("cutoff", default=inf)


def deadline_in(seconds: float | None) -> float:
    return inf if seconds is None else time.monotonic() + seconds


class Request(Generic[T]):
    """Something to ask of Redis, and the future of its outcome.

    It is sent when its caller first asks for `result()`, or awaits it. A caller that leaves only
    marks it. That takes no lock, so it is safe in the garbage collector, and after a fork.
    """

    #: Until then it is held back. Below 0 once it has been hurried.
    due = 0.0
    #: What has to be done before it is first sent.
    steps: Sequence[Callable[[Any], None]] = ()
    _outcome: T | BaseException = _PENDING
    #: It must not lead back here: a cycle would keep each chunk until the next garbage collection.
    _wake: Callable[[], object] | None = None
    #: What an event loop awaits.
    _woken: Any = None
    _outage_ends: float | None = None

    def __init__(self, batcher: "Batcher", deadline: float | None) -> None:
        """Until its deadline it rides out an outage. With none, a lost reply is asked for once."""
        self.batcher, self.deadline = batcher, deadline

    @classmethod
    def send(cls, ledger: Ledger, batch: Sequence[Self]) -> Sequence[object]:
        """One call, with an answer or an error for each request."""
        raise NotImplementedError

    def receive(self, answer: Any) -> None:
        """Finish with an answer, or postpone the request."""
        self.finish(answer)

    def fail(self, error: Exception) -> None:
        now, batcher, lost = time.monotonic(), self.batcher, isinstance(error, ReplyLostError)
        if self.deadline is None and lost:
            self.deadline = now
            return batcher.postpone(self, now)
        # A Redis that has never answered is more likely a wrong address, and is not waited for.
        if isinstance(error, RedisAwayError) and (lost or batcher.ledger.link.reached):
            outage_ends = self._outage_ends or now + batcher.outage_seconds
            if (end := min(self.deadline or now, outage_ends)) > now:
                if not self._outage_ends:
                    batcher.notify(str(error), f"waiting for {error.awaited}")
                self._outage_ends = outage_ends
                return batcher.postpone(self, min(now + RETRY_SECONDS, end))
        return self.finish(error)

    @property
    def is_pending(self) -> bool:
        return self._outcome is _PENDING and not (self._woken and self._woken.cancelled())

    def finish(self, outcome: T | BaseException) -> None:
        """From any thread. The first outcome stands."""
        if self._outcome is _PENDING:
            self._outcome = outcome
            self.batcher.postponed.pop(self, None)
            if self._wake:
                self._wake()

    def hurry(self) -> None:
        self.batcher.hurry(self)

    def result(self) -> T:
        if self._outcome is _PENDING:
            finished: SimpleQueue[None] = SimpleQueue()
            self._wake = partial(finished.put, None)
            end = cutoff.get()
            step = _LONGEST_BLOCK_SECONDS if end == inf else GRACE_SECONDS / 4
            try:
                self.batcher.add(self, may_block=end - time.monotonic() > _LONGEST_CALL_SECONDS)
                while self._outcome is _PENDING:
                    try:
                        finished.get(timeout=step)
                    except Empty:
                        if time.monotonic() > end:
                            self.finish(cut_off())
            except BaseException:
                self.finish(ClosedError("its caller has left"))
                raise
        return self._returned()

    def __await__(self) -> Generator[Any, None, T]:
        if self._outcome is _PENDING:
            doorbell = _Doorbell.of_running_loop()
            self._woken = doorbell.loop.create_future()
            self._wake = partial(doorbell.ring, self._woken)
            try:
                if self._outcome is _PENDING:
                    doorbell.post(self)
                    yield from self._woken
            except BaseException:
                self.finish(ClosedError("its caller has left"))
                raise
        return self._returned()

    def _returned(self) -> T:
        if not isinstance(self._outcome, BaseException):
            return self._outcome
        try:
            raise self._outcome
        finally:  # Its traceback would make a cycle with us, and keep the caller's frames.
            self._outcome = ClosedError("its error has been raised")

    def _answer(self, answer: object) -> None:
        if isinstance(answer, Exception):
            return self.fail(answer)
        if self._outage_ends:
            self._outage_ends = None
            self.batcher.notify("Redis is back")
        return self.receive(answer)


class Call(Request[T]):
    """Any function of the ledger that is safe to repeat."""

    def __init__(self, batcher: "Batcher", deadline: float | None, call: Callable[[Ledger], T]):
        super().__init__(batcher, deadline)
        self._call = call

    @classmethod
    def send(cls, ledger: Ledger, batch: Sequence[Self]) -> Sequence[object]:
        return [request._call(ledger) for request in batch]


class _Doorbell:
    """An event loop's requests leave it together, and wake it once when they finish together."""

    _latest = threading.local()

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop, self._rung = loop, False
        self._posted: list[Request[Any]] = []
        self._finished: deque[asyncio.Future[None]] = deque()

    @classmethod
    def of_running_loop(cls) -> "_Doorbell":
        loop, doorbell = asyncio.get_running_loop(), getattr(cls._latest, "doorbell", None)
        if doorbell is None or doorbell.loop is not loop:
            doorbell = cls._latest.doorbell = cls(loop)
        return doorbell

    def post(self, request: Request[Any]) -> None:
        if not self._posted:
            self.loop.call_soon(self._hand_over)
        self._posted.append(request)
        if len(self._posted) == _MOST_POSTED:
            self._hand_over()

    def _hand_over(self) -> None:
        posted, self._posted = self._posted, []
        for request in posted:
            request.batcher.add(request)

    def ring(self, woken: asyncio.Future[None]) -> None:
        self._finished.append(woken)
        if not self._rung:
            self._rung = True
            with suppress(RuntimeError):  # The loop has closed.
                self.loop.call_soon_threadsafe(self._open)

    def _open(self) -> None:
        self._rung = False
        while self._finished:
            if not (woken := self._finished.popleft()).done():
                woken.set_result(None)


class Batcher:
    """Sends requests of one kind, up to `size` in a call, from threads that it starts as needed."""

    def __init__(
        self, ledger: Ledger, notify: Callable[..., object], outage_seconds: float, size: int
    ) -> None:
        self.ledger, self.notify, self.outage_seconds = ledger, notify, outage_seconds
        #: The requests that are not due yet. A dict, so that one can leave it with no lock.
        self.postponed: dict[Request[Any], None] = {}
        self._size, self._lock = size, threading.Lock()
        self._queue: deque[Request[Any]] = deque()
        self._calls, self._next_due, self._is_closed = 0, inf, False
        #: Whether a thread is free to make the next call. `_signals` has it look at once.
        self._has_thread = False
        #: Whether the last call had several callers, so that the next is likely to as well.
        self._is_shared = False
        self._signals: SimpleQueue[None] = SimpleQueue()

    def add(self, request: Request[Any], may_block: bool = False) -> None:
        """A caller that may block makes its own call if it can, which spares it two thread hops."""
        is_alone = False
        try:
            with self._lock:
                is_free = not (request.due or self._queue or self._is_shared)
                if not (may_block and is_free and (not self._calls or self._may_call())):
                    return self._enqueue(request)
                self._calls, is_alone = self._calls + 1, True
            return self._call([request])
        finally:  # Also after Ctrl-C.
            if is_alone:
                with self._lock:
                    self._calls -= 1
                    if self._queue or self.postponed:
                        self._signal()

    def postpone(self, request: Request[Any], due: float) -> None:
        """After its call. If it was hurried meanwhile, it goes again at once."""
        with self._lock:
            if self._is_closed:
                return request.finish(closed())
            request.due = 0.0 if request.due < 0 else due
            return self._enqueue(request)

    def hurry(self, request: Request[Any]) -> None:
        """Send it now, or again if it is on its way."""
        with self._lock:
            request.due = -1.0
            if self.postponed.pop(request, False) is None:
                self._enqueue(request)

    def close(self) -> None:
        """Nothing waits any more: what is postponed goes a last time."""
        with self._lock:
            self._is_closed = True
        for request in self.postponed.copy():
            self.hurry(request)
        self._signals.put(None)

    def _may_call(self) -> bool:
        link = self.ledger.link
        # After a timeout, nobody should queue behind the one call that waits for Redis.
        if self._size == 1 or link.timed_out:
            return self._calls < MAX_CONNECTIONS
        most = min(1 + int(link.quickest_round_trip / _SECONDS_A_CALL), MAX_CONNECTIONS // 2)
        return self._calls < most

    def _enqueue(self, request: Request[Any]) -> None:
        if request.due <= 0 or self._is_closed:
            self._queue.append(request)
        elif request.is_pending:
            self.postponed[request] = None
            if request.due >= self._next_due:
                return
            self._next_due = request.due
        self._signal()

    def _signal(self) -> None:
        if self._has_thread:
            if self._signals.empty():
                self._signals.put(None)
        elif self._may_call():  # If not, the end of a call signals again.
            try:
                threading.Thread(target=self._run, name="sudokuq-batcher", daemon=True).start()
                self._has_thread = True
            except RuntimeError as error:
                for request in () if self._calls else [*self._queue, *self.postponed.copy()]:
                    request.finish(UnavailableError(f"no thread to call Redis from: {error}"))

    def _run(self) -> None:
        while batch := self._next_batch():
            self._call(batch)
            with self._lock:
                self._calls -= 1
                if self._has_thread:  # Another has taken our place meanwhile.
                    return self._signal()
                self._has_thread = True
        return None

    def _next_batch(self) -> list[Request[Any]]:
        """Empty when the thread is no longer needed."""
        idle_until = time.monotonic() + _IDLE_SECONDS
        while True:
            with self._lock:
                if (now := time.monotonic()) >= self._next_due:
                    self._enqueue_those_due(now)
                batch: list[Request[Any]] = []
                while self._queue and len(batch) < self._size and (batch or self._may_call()):
                    if (request := self._queue.popleft()).is_pending:
                        request.due = 0.0
                        batch.append(request)
                if batch or not (self.postponed or (now < idle_until and not self._is_closed)):
                    self._calls, self._has_thread = self._calls + bool(batch), False
                    self._is_shared = len(batch) > 1
                    self._next_due = self._next_due if self.postponed else inf
                    if batch and (self._queue or self.postponed):
                        self._signal()
                    return batch
            with suppress(Empty):
                self._signals.get(timeout=min(max(self._next_due - now, 0), _IDLE_SECONDS))

    def _enqueue_those_due(self, now: float) -> None:
        later = inf
        for request in self.postponed.copy():
            if request.due > now:
                later = min(later, request.due)
            elif self.postponed.pop(request, False) is None:
                self._queue.append(request)
        self._next_due = max(later, now + _TICK_SECONDS)

    def _call(self, batch: list[Request[Any]]) -> None:
        try:
            batch = _prepared(batch)
            answers = batch[0].send(self.ledger, batch) if batch else ()
        except Exception as error:
            answers = [copy(error) if isinstance(error, UnavailableError) else error for _ in batch]
        for request, answer in zip(batch, answers, strict=True):
            try:
                request._answer(answer)
            except Exception as error:
                request.finish(error)


def _prepared(batch: list[Request[Any]]) -> list[Request[Any]]:
    """Each step is taken for all before the next. In each caller, they cost a tenth of the rate."""
    fresh = [request for request in batch if request.steps]
    for step in fresh[0].steps if fresh else ():
        for request in fresh:
            request.steps = ()
            try:
                if request._outcome is _PENDING:
                    step(request)
            except Exception as error:
                request.finish(error)
    return [request for request in batch if request._outcome is _PENDING]


def cut_off() -> WaitTimeoutError:
    return WaitTimeoutError("Redis did not answer within the timeout; an accepted job goes on")


def closed() -> ClosedError:
    return ClosedError("closed in the middle of this call; an accepted job goes on")
