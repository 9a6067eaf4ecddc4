"""Celery's consumer and kombu's transport: on our connections, and safe from junk."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.worker import consumer, state
from kombu.transport import redis as kombu_redis
from redis import ConnectionPool, RedisError, ResponseError
from redis.connection import AbstractConnection

from sudokuq.errors import UnavailableError
from sudokuq.ledger import rights
from sudokuq.ledger.connections import DemotedError, open_pool
from sudokuq.ledger.failures import redirection
from sudokuq.ledger.server import Server
from sudokuq.session.batcher import RETRY_SECONDS
from sudokuq_worker.process import contact, hub_server, log, session, sweep_now
from sudokuq_worker.screening import JunkError, screen

_ELSEWHERE = "the slot of Celery's lists is elsewhere"
# A worker counts only once a request for work is answered, so its first one hardly blocks.
_FIRST_POLL_SECONDS = 0.01


class _LeavesOnRedirect(AbstractConnection):
    """When a cluster moves Celery's lists, the worker connects anew, as after a failover."""

    server: Server

    def connect_check_health(self, *args: Any, **kwargs: Any) -> None:
        with suppress(UnavailableError):
            if not self._sock and hub_server() is not self.server:
                raise DemotedError(_ELSEWHERE)
        super().connect_check_health(*args, **kwargs)

    def read_response(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().read_response(*args, **kwargs)
        except ResponseError as error:
            if not redirection(error):
                raise
            self.disconnect()  # type: ignore[no-untyped-call]
            raise DemotedError(_ELSEWHERE) from None


class Channel(kombu_redis.Channel):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # As for a Redis that is away: the worker tries again, and the sweeper says why.
        try:
            session().ledger.link.look_for_failover()
            self._server = hub_server()
        except UnavailableError as error:
            raise ConnectionError(str(error)) from None
        super().__init__(*args, **kwargs)
        self.brpop_timeout = _FIRST_POLL_SECONDS
        try:
            self._check_ready()
        except (RedisError, UnavailableError) as error:
            self.close()
            raise ConnectionError(str(error)) from None

    def _check_ready(self) -> None:
        lost = {right.consequence for right in self._server.rights.missing(anew=True)}
        if lost & {rights.JOBS, rights.WORKER}:
            raise UnavailableError("the Redis user lacks rights")
        if rights.PRIORITIES in lost:  # One forbidden key would fail every request for work.
            self.priority_steps = [0]
        ledger = session().ledger
        ledger.run(ledger.hub.place, "probe")

    def drop_dead_poll(self) -> None:
        """Hang up on a request for work that stays unanswered while Redis answers the sweeper.

        Its connection is half open, or to a master that was replaced. kombu would wait a minute.
        """
        connection = self._in_poll
        overdue = connection and contact.swept_at > self._brpop_sent_at + self.brpop_timeout + 1
        if overdue and connection._sock and not kombu_redis._socket_readable(connection._sock):
            connection.disconnect()

    def _get_pool(self, asynchronous: bool = False) -> ConnectionPool:
        pool = open_pool(self._server.url)
        bases = (_LeavesOnRedirect, pool.connection_class)
        pool.connection_class = type("Connection", bases, {"server": self._server})
        # Where Celery's monitors listen for events.
        self.keyprefix_fanout: str = f"/{pool.connection_kwargs.get('db', 0)}."
        if asynchronous:
            channel = self

            class Connection(pool.connection_class):  # type: ignore[name-defined,misc]
                def disconnect(self, *args: Any, **kwargs: Any) -> None:
                    super().disconnect(*args, **kwargs)
                    if channel._registered:  # The event loop must forget the socket.
                        channel._on_connection_disconnect(self)

            pool.connection_class = Connection
        return pool

    def _create_client(self, asynchronous: bool = False) -> Any:
        client = super()._create_client(asynchronous)
        client.set_response_callback("BRPOP", self._screened)
        return client

    def _screened(self, reply: list[bytes] | None, **options: object) -> tuple[bytes, bytes] | None:
        contact.polled_at = time.monotonic()
        if self.brpop_timeout == _FIRST_POLL_SECONDS:
            self.brpop_timeout = self.connection.brpop_timeout
            sweep_now.set()
        if not reply:
            return None
        key, raw = reply
        queue = key.decode().partition(self.sep)[0]
        try:
            return key, screen(raw, queue)
        except JunkError as error:
            log.warning("dropped junk from queue %s, because %s: %r", queue, error, raw[:80])
            return None

    def _queue_bind(self, *args: object) -> None:
        """Messages go straight to their queue, and a full Redis would refuse the binding."""


class Transport(kombu_redis.Transport):  # type: ignore[misc]
    Channel = Channel

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        super().register_with_event_loop(connection, loop)
        loop.call_repeatedly(0.5, self._drop_dead_polls)

    def _drop_dead_polls(self) -> None:
        for channel in self.channels:
            channel.drop_dead_poll()


class NoGossipStep(bootsteps.Step):  # type: ignore[misc]
    """Gives `--without-mingle` and its like, since workers have nothing to tell each other."""

    def __init__(self, worker: Any, **options: Any) -> None:
        worker.options.update(without_mingle=True, without_gossip=True)
        if not worker.task_events:  # Heartbeats are for monitors, which need -E anyway.
            worker.options.update(without_heartbeat=True)


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # At each lost connection Celery advises cancelling tasks, even if told not to. A filter
        # counts only after Celery has set up its log, which turns all such warnings on.
        warnings.filterwarnings("ignore", message=r"\s*In Celery 5\.1 we introduced")
        super().__init__(*args, **kwargs)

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
