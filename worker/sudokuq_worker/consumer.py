"""Celery's consumer, made to reconnect at once and to outlive any message."""

import time
import warnings
from collections.abc import Callable
from typing import Any

from celery import bootsteps
from celery.worker import consumer, state

from sudokuq.session.batcher import RETRY_SECONDS
from sudokuq_worker.process import log

# Advice to cancel tasks when the connection is lost, which ours do not need.
warnings.filterwarnings("ignore", message=r"\s*In Celery 5\.1 we introduced")


class NoGossipStep(bootsteps.Step):  # type: ignore[misc]
    """Gives `--without-mingle` and its like, since workers have nothing to tell each other."""

    def __init__(self, worker: Any, **options: Any) -> None:
        worker.options.update(without_mingle=True, without_gossip=True)
        if not worker.task_events:  # Heartbeats are for monitors, which need -E anyway.
            worker.options.update(without_heartbeat=True)


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """Celery's own backs off to 30 s, whatever it is told. The sweeper logs the outage."""
        while True:
            state.maybe_shutdown()
            try:
                conn.ensure_connection(max_retries=0, reraise_as_library_errors=False)
            except self.connection_errors + self.channel_errors:
                time.sleep(RETRY_SECONDS)
            else:
                self.first_connection_attempt = False
                return conn

    def create_task_handler(self) -> Callable[[Any], None]:
        handle = super().create_task_handler()

        def guarded(message: Any) -> None:
            try:
                handle(message)
            except Exception as error:  # Anything that the screening did not think of.
                log.warning("dropped junk that Celery could not take: %.200r", error)
                if not message.acknowledged:
                    message.ack()

        return guarded
