"""The commands that run until they are stopped."""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from sudokuq.errors import BadInputError
from sudokuq_producer.commands.options import current_settings, redis_option
from sudokuq_producer.local import worker_command
from sudokuq_producer.terminal import Exit, terminal

REDIS_PORT, HTTP_PORT = 6379, 8000
_PORT = click.IntRange(0, 65535)
_HTTP_EXTRA = "pip install 'sudokuq[http]'"


def _has_http_extra() -> bool:
    return all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client")))


def sigterm_is_success() -> None:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(Exit.OK))


@click.command(epilog="Example: sudokuq up --dir ./sudokuq-data")
@click.option(
    "--port",
    type=_PORT,
    default=REDIS_PORT,
    metavar="P",
    help=f"Redis's port on 127.0.0.1. Default: {REDIS_PORT}.",
)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="D",
    help="Keep jobs in this folder. Default: one for each port, in your data folder.",
)
@click.option("--temporary", is_flag=True, help="Keep no jobs once this command ends.")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Worker processes. Default: one per core.",
)
@click.option(
    "--http-port",
    type=_PORT,
    metavar="P",
    help=f"The gateway's port. Default: {HTTP_PORT}, or any free one.",
)
def up(
    port: int, folder: Path | None, temporary: bool, concurrency: int | None, http_port: int | None
) -> None:
    """Run Redis, a worker and the gateway, until Ctrl-C."""
    from sudokuq_producer.local.stack import Stack, free_port

    if folder and temporary:
        raise BadInputError("--dir keeps jobs and --temporary does not; choose one")
    sigterm_is_success()
    with Stack(current_settings(), quiet=False) as stack:
        from platformdirs import user_data_path

        folder = folder or user_data_path("sudokuq") / f"port-{port}"
        stack.start_redis(port, None if temporary else folder)
        terminal.notice(
            f"jobs are kept in {folder}" if stack.folder else "jobs end with this command"
        )
        stack.start_worker(concurrency)
        if _has_http_extra():
            stack.start_gateway(http_port or free_port(HTTP_PORT) or 0)
        else:
            terminal.notice(f"no gateway or page without the extra: {_HTTP_EXTRA}")
        stack.wait_for_worker()
        url = stack.settings.redis_url
        if port != REDIS_PORT:
            terminal.notice(f"in other terminals: export SUDOKUQ_REDIS_URL={url}")
        terminal.notice(f"ready: Redis and a worker at {url}; Ctrl-C stops them")
        stack.watch()


@click.command(epilog="Example: SUDOKUQ_API_TOKEN=secret sudokuq serve --host 0.0.0.0")
@click.option("--host", default="127.0.0.1", metavar="H", help="Default: 127.0.0.1.")
@click.option("--port", type=_PORT, default=HTTP_PORT, metavar="P", help=f"Default: {HTTP_PORT}.")
@click.option("--no-auth", is_flag=True, help="Listen beyond loopback even with no token.")
@click.option("--allow-listing", is_flag=True, help="List jobs and events even under --no-auth.")
@click.option("--access-log", is_flag=True, help="Log a line a request, with its owner.")
@click.option(
    "--max-body-mb",
    type=click.IntRange(1),
    default=1024,
    metavar="MB",
    help="The largest upload. Default: 1024.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Processes that serve requests. Default: 1.",
)
@redis_option
def serve(host: str, port: int, max_body_mb: int, workers: int, **flags: bool) -> None:
    """Run the HTTP gateway and its page."""
    if not _has_http_extra():
        raise BadInputError(f"the gateway needs an extra; install it with: {_HTTP_EXTRA}")
    from sudokuq_producer.gateway import server

    sigterm_is_success()
    server.serve(current_settings(), host, port, max_body_mb << 20, workers, **flags)


@click.command(
    add_help_option=False,
    context_settings={"ignore_unknown_options": True},
    epilog="Example: sudokuq worker --concurrency 4",
)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@redis_option
def worker(options: tuple[str, ...]) -> None:
    """Run a worker: the same as sudokuq-worker."""
    # This process becomes the worker, so that signals and the exit status are its own.
    os.environ["SUDOKUQ_REDIS_URL"] = current_settings().redis_url
    os.execv(sys.executable, [*worker_command(), *options])
