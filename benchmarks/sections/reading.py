"""Common large files against plain lines, through `check --summary`."""

from functools import partial

import numpy as np

from benchmarks.bench import summary_seconds
from benchmarks.measure import Row, in_turn

TARGETS = {
    "CRLF": 1.5,
    "1% damaged lines": 1.5,
    "id, board and rating": 2.5,
    "the same with a header, so ids are kept": 2.5,
    "two-column CSV with givens": 4,
}


def rows(bench):
    text, valid = bench.file.read_bytes(), bench.valid.sum()
    lines = text.split()
    damaged = list(lines)
    damaged[::200] = [line[1:] for line in lines[::200]]
    damaged[100::200] = [b"q" + line[1:] for line in lines[100::200]]
    rated = b"".join(b"%012x %b  %d.5\n" % (at, line, at % 9) for at, line in enumerate(lines))
    files = {
        "plain": ([text], valid),
        "CRLF": ([text.replace(b"\n", b"\r\n")], valid),
        "1% damaged lines": ([b"\n".join(damaged)], valid - np.sum(bench.valid[::100])),
        "id, board and rating": ([rated], valid),
        "the same with a header, so ids are kept": ([b"id board rating\n", rated], valid),
        "two-column CSV with givens": (
            [b"puzzle,answer\n", *(b"%b,%b\n" % (line, line) for line in lines)],
            valid,
        ),
    }
    with bench.deploy() as ours:
        contenders = {
            name: partial(summary_seconds, ours, ["check"], bench.write(f"read{at}", *parts), count)
            for at, (name, (parts, count)) in enumerate(files.items())
        }
        took = in_turn(bench.repeats, contenders)
    for name, target in TARGETS.items():
        yield Row(f"reading {name}, time ÷ plain", took[name] / took["plain"], at_most=target)
