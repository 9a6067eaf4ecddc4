"""A Celery app that neither obeys nor disturbs another one on the same host or in the same process.

Celery prefers the CELERY_* variables to an app's own settings. They are the other app's, so we
go round them and leave them set.
"""

import os
from importlib import import_module
from typing import Any

import billiard.pool
from celery import Celery, signals
from celery.loaders.base import BaseLoader

from sudokuq.allocator import keep_freed_memory

# The transport connects through SUDOKUQ_REDIS_URL, so Celery never holds or prints its password.
BROKER_URL = "redis://as-in-settings"


class IsolatedCelery(Celery):  # type: ignore[misc]
    backend_cls = "sudokuq_worker.backend:Backend"

    def connection_for_read(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_read(BROKER_URL, **options)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(BROKER_URL, **options)


class Loader(BaseLoader):  # type: ignore[misc]
    def read_configuration(self, env: str = "") -> None:
        """Celery's own would import CELERY_CONFIG_MODULE."""

    def import_default_modules(self) -> Any:
        """A child that is spawned, as on macOS, gets the app's settings, but not its tasks."""
        # Not by the setting `imports`: Celery looks for those modules, and for all that they
        # import, in the current folder first, where a user's numpy.py or random.py may lie.
        import_module("sudokuq_worker.celery_app")
        return super().import_default_modules()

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
