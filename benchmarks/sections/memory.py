"""Ten million boards against one million, and what Redis keeps."""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.bench import MILLION
from benchmarks.measure import Row, Series, in_turn, once, timed

# A child's peak counts its parent's memory at the fork, so a small parent starts it.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
SMALL_JOBS = 4000


def peak_mb(worker):
    statuses = (
        Path(f"/proc/{p.pid}/status").read_text() for p in (worker.popen, *worker.children())
    )
    return max(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in statuses) / 1024


def run(bench, file, millions, command):
    """Seconds, the command's peak in MB, and its fresh workers' peak."""
    with bench.deploy(ttl=5) as ours:
        worker = ours.worker(2)
        launch = [
            sys.executable,
            "-c",
            LAUNCHER,
            "sudokuq",
            *command,
            file,
            "--summary",
            "--format",
            "jsonl",
        ]
        seconds, done = timed(lambda: subprocess.run(launch, env=ours.env, capture_output=True))
        summary, peak_kb = done.stdout.splitlines()
        assert json.loads(summary)["valid"] == bench.valid.sum() * millions
        return seconds, int(peak_kb) / 1024, peak_mb(worker)


def redis_bytes(bench, submit):
    """What the jobs leave in Redis: its memory with them, less its memory once they are deleted."""
    admin = bench.redis.admin
    admin.flushall()
    with bench.deploy() as ours:
        worker = ours.worker(2)
        jobs = [ours.client.wait(job_id) for job_id in submit(ours)]
        assert sum(job.valid for job in jobs) == bench.valid[: sum(job.total for job in jobs)].sum()
        worker.kill()

    def used():
        info = admin.info("memory")
        return info["used_memory"] - info["mem_clients_normal"]

    admin.client_kill_filter(_type="normal")
    full = used()
    admin.flushall()
    return full - used()


def rows(bench):
    files = {1: bench.file, 10: bench.write("ten.txt", *[bench.file.read_bytes()] * 10)}
    # A job of one invalid board takes only the start-up.
    inputs = files | {0: bench.write("start-up.txt", b"1" * 81 + b"\n")}
    runs = in_turn(
        bench.repeats, {n: partial(run, bench, inputs[n], n, ["submit", "--wait"]) for n in inputs}
    )
    checks = [run(bench, file, n, ["check"])[1] for n, file in files.items()]
    files[10].unlink()
    one, ten, none = ([Series(figures) for figures in zip(*runs[n], strict=True)] for n in inputs)
    per_million = [Series(took - none[0].median for took in each[0]) for each in (one, ten)]
    yield Row("ten million boards, s", ten[0])
    yield Row(
        "  time a board, without start-up, ÷ a million's",
        per_million[1] / per_million[0] / 10,
        at_most=1.3,
    )
    yield Row("  producer's memory ÷ a million's", ten[1] / one[1], at_most=1.3)
    yield Row("  workers' memory ÷ a million's", ten[2] / one[2], at_most=1.3)
    yield Row("  check's memory ÷ a million's", once(checks[1] / checks[0]), at_most=1.3)
    yield Row("  the largest process, MB", Series(map(max, ten[1], ten[2])), at_most=250)

    bulk = redis_bytes(bench, lambda ours: [ours.run("submit", bench.file).stdout.strip()])
    small = redis_bytes(
        bench, lambda ours: [ours.client.submit([b]).id for b in bench.lines[:SMALL_JOBS]]
    )
    yield Row("Redis memory once done, bytes a board in bulk", once(bulk / MILLION), at_most=16)
    yield Row(
        "Redis memory once done, bytes a one-board job", once(small / SMALL_JOBS), at_most=618
    )
