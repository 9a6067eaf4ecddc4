"""Print the table, as Markdown. It needs Linux and redis-server."""

import logging
import os
import tempfile
from importlib import import_module
from pathlib import Path

import click

from benchmarks.bench import Bench
from tests.support.processes import REDIS_SERVER

SECTIONS = [
    "in_process",
    "bulk",
    "release",
    "reading",
    "own_rules",
    "grading",
    "small_jobs",
    "many_callers",
    "other_systems",
    "memory",
    "gateway",
    "scaling",
    "cluster",
]


@click.command()
@click.option("--quick", is_flag=True, help="One repeat, and fewer boards for the slow contenders.")
@click.option("--chart", type=click.Path(), help="Draw the chart into this PNG file.")
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
def main(quick, chart, sections):
    if not REDIS_SERVER:
        raise click.ClickException("the benchmark needs redis-server on PATH")
    logging.getLogger("sudokuq").setLevel(logging.ERROR)
    outcomes = []
    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder), quick) as bench:
        print(f"{os.cpu_count()} cores, Redis {bench.redis.admin.info()['redis_version']}\n")
        print(f"| {'measure':68} | {'median (range)':36} | target | result |")
        print("|" + "|".join("-" * width for width in (70, 38, 8, 8)) + "|")
        for name in sections or SECTIONS:
            for row in import_module(f"benchmarks.sections.{name}").rows(bench):
                print(row, flush=True)
                outcomes += [row.outcome[1]] if row.outcome else []
            bench.redis.admin.flushall()
    print(f"\n{sum(outcomes)} of {len(outcomes)} targets met")
    if chart:
        import_module("benchmarks.chart").draw(bench.rates, chart)


main()
