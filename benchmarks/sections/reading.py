"""Reading and checking common large files in this process: CPU time, against the plain loop's."""

import csv
import io
import json
import subprocess
import sys
import time
from functools import partial

import pyarrow
import pyarrow.parquet

from benchmarks import plain
from benchmarks.measure import Row, in_turn, once
from benchmarks.sections.memory import LAUNCHER
from sudokuq import read_boards
from sudokuq.checking import check_stream
from sudokuq.rules.options import RuleOptions
from tests.support.processes import environment


def a_board_a_line(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def parquet(lines):
    file = io.BytesIO()
    table = pyarrow.table({"id": range(len(lines)), "puzzle": lines})
    pyarrow.parquet.write_table(table, file, row_group_size=100_000)
    return file.getvalue()


def json_lines(lines, shape=str):
    return a_board_a_line(json.dumps({"id": at, "board": shape(b)}) for at, b in enumerate(lines))


def nested(line):
    return [[int(cell) for cell in line[at : at + 9].replace(".", "0")] for at in range(0, 81, 9)]


def quoted_csv(lines):
    file = io.StringIO()
    rows = ((at, line, "Monday, round 2") for at, line in enumerate(lines))
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("id", "puzzle", "source"), *rows])
    return file.getvalue().encode()


def titled_grids(lines):
    grids = (
        [f"Grid {n}", *(b[at : at + 9] for at in range(0, 81, 9))] for n, b in enumerate(lines)
    )
    return a_board_a_line(map("\n".join, grids))


# Each with its writer, its share of the boards, and its target.
INPUTS = {
    "a board a line": (a_board_a_line, 1, 20),
    "Parquet": (parquet, 1, 15),
    "JSON Lines, a board as a string": (json_lines, 0.5, 6),
    "quoted CSV": (quoted_csv, 0.5, 5),
    "JSON Lines of nested lists": (partial(json_lines, shape=nested), 0.1, 3),
    "grids with titles": (titled_grids, 0.1, 3),
}


def valid_in(path):
    blocks = check_stream(read_boards(path).stream(RuleOptions()))
    return sum(block.counts().valid for block in blocks)


def boards_a_second(bench, count, count_valid):
    valid, began = bench.valid[:count].sum(), time.process_time()
    assert count_valid() == valid
    return count / (time.process_time() - began)


def peak_kb(path):
    command = [sys.executable, "-c", LAUNCHER, "sudokuq", "check", path, "--summary"]
    return int(subprocess.run(command, env=environment(), capture_output=True).stdout.split()[-1])


def rows(bench):
    some = bench.lines[:50_000]
    loop = partial(boards_a_second, bench, len(some), lambda: sum(map(plain.is_valid, some)))
    growth = []
    for name, (write, share, target) in INPUTS.items():
        lines = bench.lines[: int(len(bench.lines) * share)]
        path = bench.write("reading", write(lines))
        ours = partial(boards_a_second, bench, len(lines), partial(valid_in, path))
        rates = in_turn(bench.repeats, {"ours": ours, "loop": loop})
        yield Row(f"reading {name}, × the plain loop", rates["ours"] / rates["loop"], target)
        tenth = bench.write("a tenth", write(lines[: len(lines) // 10]))
        growth.append(peak_kb(path) / peak_kb(tenth))
    yield Row("… memory at ten times the size, the worst of these", once(max(growth)), at_most=1.3)
