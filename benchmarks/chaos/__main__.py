"""Run the soak, print what it found, and fail if anything was lost, doubled or wrong."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from random import Random

import click

from benchmarks.chaos import soak, stock_celery
from benchmarks.chaos.faults import EVERY_FAULT, WORKER_KILLS
from tests.support.processes import REDIS_SERVER

ROWS = {
    "jobs": "jobs",
    "boards": "boards",
    "lost": "jobs lost",
    "doubled": "boards doubled",
    "wrong": "wrong verdicts",
    "resent": "chunks sent again",
    "slowest_seconds": "slowest recovery, s",
}


@click.command()
@click.option("--short", is_flag=True, help="Each kind of fault once, and no stock Celery.")
@click.option("--seed", default=1)
def main(short, seed):
    if not REDIS_SERVER:
        raise click.ClickException("the soak needs redis-server on PATH")
    small_jobs, bulk_boards, rounds = (2000, 300_000, 1) if short else (20_000, 5_000_000, 5)
    faults = soak.draw_faults(rounds * len(EVERY_FAULT), Random(seed))
    kills = [fault for fault in faults if fault in WORKER_KILLS]
    print(f"{len(faults)} faults of {len(EVERY_FAULT)} kinds, {len(kills)} of them worker kills")
    with tempfile.TemporaryDirectory() as scratch:
        with ExitStack() as resources:
            ours = soak.soak(
                resources, Path(scratch), small_jobs, bulk_boards, faults, Random(seed)
            )
        columns = {"sudokuq, all faults": ours}
        if not short:
            with ExitStack() as resources:
                stock = stock_celery.soak(resources, Path(scratch), small_jobs, kills, Random(seed))
            columns["Celery, the kills"] = stock
    print(" " * 20 + "".join(f"{name:>22}" for name in columns))
    for field, label in ROWS.items():
        print(
            f"{label:20}" + "".join(f"{round(getattr(c, field), 1):>22,}" for c in columns.values())
        )
    sys.exit(bool(ours.lost or ours.doubled or ours.wrong))


main()
