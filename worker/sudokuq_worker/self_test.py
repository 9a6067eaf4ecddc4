"""The self-test: can this worker's children claim a chunk at all?

A task that fails before its claim costs its chunk no attempt, so wake-ups would be sent again
without end. From the failure alone we cannot tell a broken worker from a poisonous chunk. So at
start-up, and after each failure, a child runs the same task with a claim for no chunks.
Until that passes, the worker does not count as consuming.
"""

import json
import math
import time
from contextlib import suppress
from typing import Any
from uuid import uuid4

from celery import bootsteps
from celery.worker.request import Request
from kombu import Message

from sudokuq.errors import SudokuqError
from sudokuq.ledger.keys import WAKE_UP_TASK
from sudokuq_worker.process import log, sweep_now

_TICK_SECONDS = 0.1
_RETRY_SECONDS = 1.0
# Time to replace a child that a poisonous chunk has killed.
_ANSWER_SECONDS = 5.0


class SelfTest:
    def __init__(self) -> None:
        #: Since when a pass has been owed. Infinity if none is; minus infinity if it is overdue.
        self._owed_since = -math.inf
        self._trial: Trial | None = None
        self._next_trial = 0.0
        self._cause: str | None = None

    @property
    def passing(self) -> bool:
        return time.monotonic() - self._owed_since < _ANSWER_SECONDS

    def ask(self) -> None:
        self._owed_since = min(self._owed_since, time.monotonic())

    def forget_trial(self) -> None:
        self._trial = None

    def advance(self, consumer: Any) -> None:
        """Runs in the consumer's event loop, which alone may use the pool and the queues."""
        now, trial = time.monotonic(), self._trial
        if trial is None and now >= max(self._owed_since, self._next_trial):
            self._trial = Trial(consumer.app)
            consumer.on_task_request(self._trial)
        elif trial and trial.error:
            self._trial, self._next_trial = None, now + _RETRY_SECONDS
            self._fail(consumer, trial.error, trial.worker_pid)
        elif trial and trial.passed:
            self._trial = None
            self._pass(consumer)

    def _fail(self, consumer: Any, error: BaseException, child: int | None) -> None:
        self._owed_since = -math.inf
        consumer.task_consumer.cancel()  # Each wake-up that we took would be lost.
        if (cause := f"{type(error).__name__}: {error}") != self._cause:
            log.error("not consuming, because tasks fail before they claim a chunk: %s", cause)
            self._cause = cause
        if child and not isinstance(error, SudokuqError):  # A new child would not change Redis.
            with suppress(NotImplementedError):  # A pool without children.
                consumer.pool.terminate_job(child)

    def _pass(self, consumer: Any) -> None:
        self._owed_since = math.inf
        sweep_now.set()
        if self._cause:
            consumer.task_consumer.consume()
            log.info("tasks work again")
            self._cause = None


self_test = SelfTest()


class WakeUpRequest(Request):  # type: ignore[misc]
    """Celery's hook for what becomes of a task, called in the worker's main process."""

    def on_failure(self, *args: Any, **kwargs: Any) -> None:
        self_test.ask()
        super().on_failure(*args, **kwargs)


class Trial(Request):  # type: ignore[misc]
    """A wake-up that takes the way of any other, from the main process on."""

    passed = False
    error: BaseException | None = None

    def __init__(self, app: Any) -> None:
        message = Message(
            json.dumps([[0], {}, {}]),
            headers={"id": f"self-test-{uuid4().hex}", "task": WAKE_UP_TASK},
            content_type="application/json",
            content_encoding="utf-8",
        )
        super().__init__(message, app=app)

    def on_success(self, outcome: tuple[bool, Any, float], **kwargs: Any) -> None:
        super().on_success(outcome, **kwargs)  # Calls on_failure if the task itself raised.
        self.passed = self.error is None

    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> None:
        self.error = getattr(exc_info.exception, "exc", exc_info.exception)
        super().on_failure(exc_info, return_ok=True)  # Celery would log every trial.


class SelfTestStep(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def start(self, consumer: Any) -> None:
        self_test.forget_trial()  # A reconnect drops the calls that no child has begun.
        self._timer = consumer.timer.call_repeatedly(_TICK_SECONDS, self_test.advance, (consumer,))
        consumer.timer.call_after(0, self_test.advance, (consumer,))

    def stop(self, consumer: Any) -> None:
        if self._timer:
            self._timer.cancel()

    shutdown = stop
