"""The Celery app. Celery carries the messages; recovery is the ledger's job."""

import os

import billiard.pool
from celery import Celery
from kombu import Queue

from sudokuq.allocator import keep_freed_memory
from sudokuq.ledger.keys import CHUNK_TASK
from sudokuq_worker import tasks
from sudokuq_worker.process import keys, settings
from sudokuq_worker.screening import VALIDATE_TASK
from sudokuq_worker.sweeper import SweeperStep

# Ends a child that hangs. A task takes milliseconds, and waits at most two leases for Redis.
TIME_LIMIT_SECONDS = max(30, 6 * settings.lease_seconds)

# A stopping child waits until its parent has read its last result, which in a race at shutdown
# never happens. Our results are in Redis by then, so it waits 1 s for that instead of 30.
billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 10

# Celery would prefer these, left on the host by another app, to the settings below.
for name in (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
):
    os.environ.pop(name, None)

keep_freed_memory()

app = Celery("sudokuq")
app.conf.update(
    # Both connect through SUDOKUQ_REDIS_URL, so Celery never holds or prints its password.
    broker_url="redis://as-in-settings",
    broker_transport="sudokuq_worker.transport:Transport",
    result_backend="sudokuq_worker.backend:Backend",
    result_expires=max(1, round(settings.ttl_seconds)),
    # With kombu's emulated acks, one failed ack leaks a slot, and a full Redis stops the worker.
    broker_transport_options={"ack_emulation": False},
    broker_channel_error_retry=True,
    broker_connection_retry_on_startup=True,
    accept_content=["json"],
    task_serializer="json",
    result_serializer="json",
    task_queues=[Queue(name, no_declare=True) for name in keys.queues],
    task_default_queue=keys.tasks,
    # Together: a worker takes no more messages than it has free processes.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    # A chunk's task is safe to finish after a reconnect, and to end.
    worker_cancel_long_running_tasks_on_connection_loss=False,
    task_time_limit=TIME_LIMIT_SECONDS,
    # Broadcasts would cross namespaces, and be one more way in for junk.
    worker_enable_remote_control=False,
    worker_consumer="sudokuq_worker.consumer:Consumer",
    worker_log_format="%(asctime)s %(levelname)s %(message)s",
    worker_task_log_format="%(asctime)s %(levelname)s %(message)s",
)
app.steps["worker"].add(SweeperStep)
app.task(name=CHUNK_TASK, ignore_result=True, shared=False)(tasks.check_chunk)
app.task(name=VALIDATE_TASK, shared=False)(tasks.validate)
