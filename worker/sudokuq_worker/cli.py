"""The command `sudokuq-worker`."""

import gc
import os
import sys

import click

from sudokuq import SudokuqError, __version__
from sudokuq.settings import Settings
from sudokuq_worker.health import is_healthy


@click.command(
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 after SIGTERM, 1 after Ctrl-C or an error, 2 for a wrong call.\n\n"
    "Example: sudokuq-worker --concurrency 4",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Processes that check boards. Default: one per core that it may use.",
)
@click.option("--redis", metavar="URL", help="Default: $SUDOKUQ_REDIS_URL, or localhost:6379.")
@click.option("--health", is_flag=True, help="Exit 0 if this host's worker is consuming, else 1.")
@click.version_option(__version__, prog_name="sudokuq-worker", message="%(prog)s %(version)s")
def main(concurrency: int | None, redis: str | None, health: bool) -> None:
    """Check the boards that are queued in Redis, until stopped."""
    if not hasattr(os, "fork"):
        click.echo("sudokuq-worker: the worker cannot run on Windows; use WSL or Docker", err=True)
        sys.exit(2)
    if redis:
        os.environ["SUDOKUQ_REDIS_URL"] = redis
    # NumPy would start a thread per core in each process, for algebra that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Imports make many objects, and no garbage worth looking for.
    try:
        if health:
            healthy = is_healthy(Settings.from_env())
            click.echo("consuming" if healthy else "not consuming")
            sys.exit(0 if healthy else 1)
        from sudokuq.ledger.upkeep import refuse_wrong_url

        refuse_wrong_url(Settings.from_env().with_a_server())
        from sudokuq_worker.celery_app import app
    except SudokuqError as error:
        click.echo(f"sudokuq-worker: {error}", err=True)
        sys.exit(2)
    gc.freeze()
    gc.enable()
    # Not through Celery's own command line, whose imports take a tenth of a second.
    worker = app.Worker(concurrency=concurrency, quiet=True)
    worker.start()
    sys.exit(worker.exitcode)
