"""Listening."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from uvicorn.supervisors.multiprocess import SIGNALS, Multiprocess

from sudokuq.allocator import keep_freed_memory, share_freed_memory
from sudokuq.errors import BadInputError
from sudokuq.ledger.upkeep import refuse_wrong_url
from sudokuq.settings import Settings
from sudokuq_producer.gateway.app import create_app
from sudokuq_producer.gateway.connections import Protocol
from sudokuq_producer.gateway.metrics import SHARED_FOLDER
from sudokuq_producer.gateway.middleware import Guard
from sudokuq_producer.terminal import terminal

_BACKLOG = 4096
_OPEN_FILES = 65536
_SHUTDOWN_SECONDS = 5
# One of several processes that is silent for so long is replaced. Starting may take seconds.
_FROZEN_SECONDS = 30
# After each system call, the event loop waits this long for every thread that is parsing.
_SWITCH_SECONDS = 0.0005
# The kernel would queue megabytes, and a slow reader would seem silent while it took them.
_UNSENT_BYTES = 1 << 17


def serve(
    settings: Settings,
    host: str,
    port: int,
    max_body_bytes: int,
    workers: int,
    no_auth: bool,
    allow_listing: bool,
    access_log: bool,
) -> None:
    refuse_wrong_url(settings)  # A wrong URL is refused before anything starts.
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (ip_address(address[0]).is_loopback or settings.needs_token or no_auth):
            raise BadInputError(
                f"on {host}, anyone who reaches this machine could use the gateway; "
                "set SUDOKUQ_API_TOKEN, or pass --no-auth if the network is yours alone"
            )
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        raise BadInputError(
            f"cannot listen on {host}:{port} ({error}); see --host and --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
    name = f"[{host}]" if ":" in host else host
    terminal.notice(f"the gateway and its page are at http://{name}:{listener.getsockname()[1]}/")
    make_app = partial(create_app, settings, max_body_bytes, no_auth, allow_listing, access_log)
    config = uvicorn.Config(
        partial(_in_a_tuned_process, make_app),
        factory=True,
        workers=workers,
        http=Protocol,
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_level="warning",
        access_log=False,  # Ours is off unless asked for, as job ids may be secrets.
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=_FROZEN_SECONDS,
    )
    if workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        _in_several_processes(config, listener)


def _in_several_processes(config: uvicorn.Config, listener: socket.socket) -> None:
    """Signals end it as they end any other command. uvicorn would restart on SIGHUP."""
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    processes = Multiprocess(config, [listener])
    for number, handler in handlers.items():
        signal.signal(number, handler)
    with TemporaryDirectory(prefix="sudokuq-metrics-") as os.environ[SHARED_FOLDER]:
        try:
            processes.run()
        finally:
            processes.terminate_all()
            processes.join_all()


def _in_a_tuned_process(make_app: Callable[[], Guard]) -> Guard:
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    app = make_app()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(_stop, app, signal.getsignal(number)))
    _allow_many_connections()
    keep_freed_memory()
    share_freed_memory()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # All that exists by now lives as long as the process.
    return app


def _stop(app: Guard, shut_down: Any, number: int, frame: object) -> None:
    """Long polls answer now, with what they have. uvicorn would wait for them."""
    threading.Thread(target=app.api.state.gateway.session.close).start()
    shut_down(number, frame)


def _end_with(parent: BaseProcess) -> None:
    """uvicorn's processes would outlive a parent that is killed."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _allow_many_connections() -> None:
    """Each long poll holds a socket, and the usual limit is 1,024."""
    try:
        import resource
    except ImportError:  # Windows has neither the module nor the limit.
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
