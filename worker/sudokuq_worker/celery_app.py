"""The Celery app. Celery carries the messages; recovery is the ledger's job.

It neither obeys nor disturbs another app on the same host or in the same process. Celery prefers
the CELERY_* variables to an app's own settings, so we go round them and leave them set.
"""

import os
from typing import Any

import billiard.pool
from celery import Celery, signals
from celery.backends.redis import RedisBackend
from celery.loaders.base import BaseLoader
from kombu import Queue
from redis import ConnectionPool

from sudokuq.allocator import keep_freed_memory
from sudokuq.errors import SudokuqError
from sudokuq.ledger.connections import open_pool
from sudokuq.ledger.keys import WAKE_UP_TASK
from sudokuq_worker import tasks
from sudokuq_worker.consumer import NoGossipStep
from sudokuq_worker.internals import check_internals
from sudokuq_worker.process import TIME_LIMIT_SECONDS, hub_server, keys, settings
from sudokuq_worker.screening import VALIDATE_TASK
from sudokuq_worker.self_test import SelfTestStep, WakeUpRequest
from sudokuq_worker.sweeper import SweeperStep

# The transport connects through SUDOKUQ_REDIS_URL, so Celery never holds or prints its password.
BROKER_URL = "redis://as-in-settings"
check_internals()


class Backend(RedisBackend):  # type: ignore[misc]
    def _get_pool(self, **params: object) -> ConnectionPool:
        return open_pool(hub_server().url)


class IsolatedCelery(Celery):  # type: ignore[misc]
    backend_cls = "sudokuq_worker.celery_app:Backend"

    def on_init(self) -> None:
        """Here, since a child that is spawned, as on macOS, gets a copy without the tasks."""
        self.task(
            name=WAKE_UP_TASK,
            bind=True,
            ignore_result=True,
            shared=False,
            throws=(SudokuqError,),
            Request=WakeUpRequest,
        )(tasks.wake_up)
        self.task(name=VALIDATE_TASK, shared=False, time_limit=TIME_LIMIT_SECONDS)(tasks.validate)

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(BROKER_URL, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(BROKER_URL, **options)


class Loader(BaseLoader):  # type: ignore[misc]
    def read_configuration(self, env: str = "") -> None:
        """Celery's own would import CELERY_CONFIG_MODULE."""

    def on_worker_init(self) -> None:
        """Set up a process that is ours: the worker, or a spawned child."""
        os.environ["PYTHONSAFEPATH"] = "1"  # Keeps the current folder off a spawned child's path.
        keep_freed_memory()
        # A stopping child waits until its parent has read its last result, which in a race at
        # shutdown never happens. Our results are in Redis by then, so it waits 1 s instead of 30.
        billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 10
        signals.worker_process_shutdown.connect(_exit_at_once)


def _exit_at_once(exitcode: int, **details: object) -> None:
    """billiard would let a child that is done sleep for a second, and its parent wait for that."""
    os._exit(exitcode)


# Without Django's fix-up, which would make this the default app of a process that imports it.
app = IsolatedCelery("sudokuq", loader=Loader, set_as_current=False, fixups=[])
app.conf.update(
    broker_url=BROKER_URL,
    broker_transport="sudokuq_worker.consumer:Transport",
    result_expires=max(1, round(settings.ttl_seconds)),
    broker_transport_options={
        # With kombu's emulated acks, one failed ack leaks a slot, and a full Redis stops us.
        "ack_emulation": False,
        # How long a request for work blocks. A stopping worker first waits out its last one.
        "polling_interval": 0.5,
    },
    broker_channel_error_retry=True,
    broker_connection_retry_on_startup=True,
    accept_content=["json"],
    task_serializer="json",
    result_serializer="json",
    task_queues=[Queue(name, no_declare=True) for name in keys.celery_queues],
    task_default_queue=keys.tasks,
    # One process for each core that the affinity and the container's CPU limit allow.
    worker_concurrency="auto",
    # A spawned child imports everything anew, and Celery would kill it after 4 s of that.
    worker_proc_alive_timeout=60,
    # Together: a worker takes no more messages than it has free processes.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    # A task commits over its own connection. Cancelled, it would cost its chunk an attempt.
    worker_cancel_long_running_tasks_on_connection_loss=False,
    # Broadcasts would cross namespaces, and be one more way in for junk.
    worker_enable_remote_control=False,
    worker_consumer="sudokuq_worker.consumer:Consumer",
    worker_log_format="%(asctime)s %(levelname)s %(message)s",
    worker_task_log_format="%(asctime)s %(levelname)s %(message)s",
)
app.steps["worker"].update([NoGossipStep, SweeperStep])
app.steps["consumer"].add(SelfTestStep)
