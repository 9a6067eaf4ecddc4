"""A model's replies against a plain script, and verdicts as a table."""

import json
import subprocess
import sys
from functools import partial
from random import Random

from benchmarks import plain
from benchmarks.bench import summary_seconds
from benchmarks.measure import Row, in_turn, once, timed
from benchmarks.sections.memory import LAUNCHER
from sudokuq import validate_many
from tests.support.boards import as_lines, generate
from tests.support.outputs import chat, chat_completion
from tests.support.replies import THOUGHTS, lines, rows_of

REPLIES = 100_000
PROMPT = "Solve this Sudoku. A dot is an empty cell.\n\n{}\n\nPut the grid in <answer> tags."
#: Each makes a record's fields from a puzzle and a reply.
SHAPES = {
    "reply": lambda puzzle, text: {"puzzle": puzzle, "reply": text},
    "messages": lambda puzzle, text: {
        "messages": chat(("user", PROMPT.format(lines(rows_of(puzzle)))), ("assistant", text))
    },
    "choices": lambda puzzle, text: {"puzzle": puzzle, **chat_completion(text)},
}


def records(field, count):
    """Each reply has about 2 kB: thinking around a draft, then the answer in its tag."""
    boards = as_lines(generate(1000, filled=1))
    grids, random = [lines(rows_of(board)) for board in boards], Random(0)
    thought = "\n".join(THOUGHTS * 3)
    for number in range(count):
        draft, final = grids[number % 1000 - 1], grids[number % 1000]
        text = f"<think>{thought}\n{draft}\n{thought}</think>\nDone.\n<answer>\n{final}\n</answer>"
        puzzle = "".join(random.choice((cell, ".")) for cell in boards[number % 1000])
        yield json.dumps({"id": number, **SHAPES[field](puzzle, text)}).encode() + b"\n"


def peak_kb(ours, path):
    launch = [sys.executable, "-c", LAUNCHER, "sudokuq", "check", path, "--extract", "--summary"]
    return int(subprocess.run(launch, env=ours.env, capture_output=True).stdout.split()[-1])


def replies(bench, ours, field):
    path = bench.write("replies.jsonl", *records(field, REPLIES))
    script = partial(subprocess.check_output, [sys.executable, plain.__file__, path])
    valid = int(script())
    assert 0.9 * REPLIES < valid < 0.96 * REPLIES
    check = partial(summary_seconds, ours, ["check"], path, valid, "--extract")
    took = in_turn(bench.repeats, {"script": lambda: timed(script)[0], "check": check})
    yield Row(f"{REPLIES:,} replies in a field {field!r}, check --extract, s", took["check"])
    yield Row("  × a plain script", took["script"] / took["check"], at_least=1)
    tenth = bench.write("fewer replies.jsonl", *records(field, REPLIES // 10))
    yield Row("  memory ÷ a tenth's", once(peak_kb(ours, path) / peak_kb(ours, tenth)), at_most=1.3)


def table(bench):
    def to_arrow():
        seconds, found = timed(verdicts.to_arrow)
        assert found["valid"].to_numpy().tolist() == bench.valid.tolist()
        return seconds

    check = partial(timed, validate_many, bench.boards)
    verdicts = check()[1]
    took = in_turn(bench.repeats, {"check": lambda: check()[0], "table": to_arrow})
    name = "to_arrow on a million verdicts, time ÷ checking them as an array"
    yield Row(name, took["table"] / took["check"], at_most=2)


def rows(bench):
    with bench.deploy() as ours:
        for field in SHAPES:
            yield from replies(bench, ours, field)
    yield from table(bench)
