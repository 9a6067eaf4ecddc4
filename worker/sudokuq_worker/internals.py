"""What the worker overrides or uses in Celery, kombu and billiard, though it is not their API.

An override of a renamed method is never called, so its guard would end unseen. The worker checks
these names when it starts instead.
"""

from functools import reduce
from importlib import import_module

from sudokuq.errors import UnavailableError

RELIED_ON = {
    "billiard.pool": ["GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT"],
    "celery.app.base": [
        "Celery.backend_cls",
        "Celery.connection_for_read",
        "Celery.connection_for_write",
        "Celery.on_init",
    ],
    "celery.backends.redis": ["RedisBackend._get_pool"],
    "celery.loaders.base": ["BaseLoader.on_worker_init", "BaseLoader.read_configuration"],
    "celery.worker.consumer": [
        "Consumer.create_task_handler",
        "Consumer.ensure_connected",
        "Consumer.first_connection_attempt",
    ],
    "celery.worker.state": ["requests"],
    "kombu.transport.redis": [
        "Channel._brpop_sent_at",
        "Channel._create_client",
        "Channel._get_pool",
        "Channel._in_poll",
        "Channel._on_connection_disconnect",
        "Channel._queue_bind",
        "Channel.keyprefix_fanout",
        "Channel.priority_steps",
        "Transport.brpop_timeout",
        "Transport.register_with_event_loop",
        "_socket_readable",
    ],
}


def check_internals() -> None:
    for module, names in RELIED_ON.items():
        for name in names:
            try:
                reduce(getattr, name.split("."), import_module(module))
            except (ImportError, AttributeError):
                raise UnavailableError(
                    f"the worker needs {module}.{name}, which the installed version lacks; "
                    "install the versions of Celery, kombu and billiard that sudokuq asks for"
                ) from None
