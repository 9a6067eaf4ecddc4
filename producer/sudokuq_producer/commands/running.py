"""The commands that run until they are stopped."""

from pathlib import Path

import click

from sudokuq_producer.commands.options import current_settings
from sudokuq_producer.terminal import terminal

DEFAULT_REDIS_PORT = 6379
_PORT = click.IntRange(1, 65535)


@click.command(epilog="Example: sudokuq up --dir ./sudokuq-data")
@click.option(
    "--port",
    type=_PORT,
    default=DEFAULT_REDIS_PORT,
    metavar="P",
    help="Redis's port, on 127.0.0.1. Default: 6379.",
)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="D",
    help="Keep jobs in this folder. Without it, they end with this command.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Worker processes. Default: one per core.",
)
def up(port: int, folder: Path | None, concurrency: int | None) -> None:
    """Run Redis and a worker in the foreground, until Ctrl-C."""
    from sudokuq_producer.local.stack import Stack

    with Stack(current_settings(), quiet=False) as stack:
        stack.start_redis(port, folder)
        stack.start_worker(concurrency)
        stack.wait_for_worker()
        if port != DEFAULT_REDIS_PORT:
            terminal.notice(
                f"in other terminals: export SUDOKUQ_REDIS_URL={stack.settings.redis_url}"
            )
        terminal.notice(
            f"ready: Redis and a worker at {stack.settings.redis_url}; Ctrl-C stops them"
        )
        stack.watch()
