import csv
import io
import json
import os
import pty
import re
import subprocess
import sys

import pytest

from sudokuq_producer.terminal import Exit
from tests.support.boards import EXAMPLES, INVALID, SOLVED, VALID, as_text, generate
from tests.support.deployment import json_lines, sudokuq
from tests.support.ports import free_port
from tests.support.processes import SCRIPTS, environment, run

SLOW_TO_IMPORT = {"aiohttp", "celery", "fastapi", "numpy", "pyarrow", "pydantic", "redis", "yaml"}
MIXED = f"{VALID}\n{INVALID}\n{VALID[:80]}\n{SOLVED}\n"
NO_WORKER = "no worker is alive; the job waits until you start one"


def test_examples_through_check_and_the_queue(service):
    text = "".join(f"{board}\n" for board, _ in EXAMPLES)
    checked = sudokuq("check", "--format", "jsonl", stdin=text)
    queued = service.run("submit", "--wait", "--format", "jsonl", stdin=text)
    assert [v["collisions"] for v in json_lines(checked.stdout)] == [c for _, c in EXAMPLES]
    assert (queued.returncode, queued.stdout) == (1, checked.stdout)
    assert service.client.job(queued.stderr.split()[-1]).total == 6


def test_submit_then_status_then_result(service):
    submitted = service.run("submit", stdin=MIXED)
    job_id = submitted.stdout.strip()
    assert NO_WORKER not in submitted.stderr
    assert re.fullmatch(r"\w[\w-]{15,}", job_id)
    result = service.run("result", job_id, "--wait")
    assert (result.returncode, result.stdout) == (1, sudokuq("check", stdin=MIXED).stdout)
    as_jsonl = sudokuq("check", "--format", "jsonl", stdin=MIXED).stdout
    for command in (["check"], ["submit", "--wait"], ["result", job_id]):
        assert service.run(*command, "--json", stdin=MIXED).stdout == as_jsonl
    status = service.run("status", job_id, "missing", "--json")
    assert json_lines(status.stdout) == [service.client.job(job_id).model_dump(mode="json")]
    assert (status.returncode, "missing" in status.stderr) == (2, True)
    assert json.loads(service.run("status", "--json").stdout)["workers"] == 1
    assert service.run("delete", job_id).returncode == 0
    assert service.run("result", job_id).returncode == 2


def test_list_finds_jobs_by_their_metadata(deploy):
    here = deploy()
    jobs = [here.client.submit([VALID], metadata={"player": n, "level": 1}) for n in (7, 8, 7)]
    found = json_lines(here.run("list", "--metadata", '{"player": 7}', "--json").stdout)
    assert [job["id"] for job in found] == [jobs[2].id, jobs[0].id]
    refused = here.run("list", "--metadata", "player=7")
    assert (refused.returncode, "metadata" in refused.stderr) == (2, True)


def test_text_explains_draws_and_counts():
    lines = sudokuq("check", stdin=MIXED).stdout.splitlines()
    assert lines[:4] == [
        "line 2: 5 appears twice in column 0, at rows 0 and 5",
        "     0  1  2   3  4  5   6  7  8",
        "   ┌─────────┬─────────┬─────────┐",
        " 0 │[5] 3  . │ .  .  . │ .  .  . │",
    ]
    assert lines[-3:] == [
        "line 3: malformed: 80 cells, but a 9×9 board has 81",
        "",
        "4 boards: 2 valid (1 solved), 1 invalid, 1 malformed",
    ]


def test_text_is_bounded_and_says_how_to_get_the_rest(service):
    done = service.run("submit", "--wait", stdin=f"{INVALID}\n" * 30_000)
    assert (done.stdout.count("┌"), done.stdout.count("appears twice")) == (3, 20)
    job_id = done.stderr.split()[-1]
    assert (
        f"29,980 more boards not listed. For every finding: sudokuq result {job_id}" in done.stdout
    )


def test_text_on_a_terminal_without_unicode():
    done = sudokuq("check", INVALID, env=environment(PYTHONIOENCODING="ascii"))
    assert " 0 |[5] 3  . | .  .  . | .  .  . |" in done.stdout


def test_csv_is_complete():
    rows = list(
        csv.DictReader(io.StringIO(sudokuq("check", "--format", "csv", stdin=MIXED).stdout))
    )
    assert [row["status"] for row in rows] == ["valid", "invalid", "malformed", "valid"]
    assert json.loads(rows[1]["collisions"]) == EXAMPLES[1][1]
    assert (rows[2]["line"], rows[2]["error_code"]) == ("3", "wrong_size")


@pytest.mark.parametrize(("invalid", "valid", "left_out"), [(10, 10, 0), (11, 0, 1), (12, 13, 5)])
def test_annotations_say_how_many_of_them_github_leaves_out(invalid, valid, left_out):
    boards = f"{INVALID}\n" * invalid + f"{VALID}\n" * valid
    done = sudokuq("check", "--format", "github", "--only", "valid,invalid", stdin=boards)
    warnings = done.stdout.splitlines()[invalid + valid : -1]
    found = [re.fullmatch(r"::warning .* only 10 .* log has (\d+) more", w)[1] for w in warnings]
    assert found == [str(left_out)] * bool(left_out)


def test_only_filters_what_is_printed_but_not_the_exit_status():
    done = sudokuq("check", "--only", "valid", "--format", "jsonl", stdin=MIXED)
    assert (done.returncode, [v["index"] for v in json_lines(done.stdout)]) == (1, [0, 3])
    summary = sudokuq("check", "--only", "valid", "--summary", "--format", "jsonl", stdin=MIXED)
    assert json.loads(summary.stdout) == {
        "total": 4,
        "valid": 2,
        "invalid": 1,
        "malformed": 1,
        "solved": 1,
        "unchecked": 0,
    }


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["check", VALID], 0, "1 valid"),
        (["check", VALID[:70]], 1, "70 cells"),
        (["check", VALID, "--require-solved"], 1, "75 empty cells"),
        (["check", SOLVED, "--require-solved"], 0, "1 solved"),
        (["check", "no-such-file.txt"], 2, "cannot read no-such-file.txt"),
        (["check", "data/2026-01-05_puzzles"], 2, "cannot read"),
        (["check"], 2, "no boards"),
        (["check", VALID, "--only", "odd"], 2, "malformed, unchecked"),
        (["check", "--no-such-flag"], 2, "--help"),
        (["status", "--redis", "http://localhost"], 2, "redis://"),
    ],
)
def test_exit_statuses(arguments, status, words):
    done = sudokuq(*arguments)
    assert done.returncode == status
    assert words in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_a_bad_setting_is_named():
    done = sudokuq("status", env=environment(SUDOKUQ_LEASE="soon"))
    assert (done.returncode, "SUDOKUQ_LEASE is 'soon'" in done.stderr) == (2, True)


def test_a_crash_exits_70():
    code = "import sudokuq.checking as b; b.check_sections = None; import sudokuq_producer.__main__"
    done = subprocess.run([sys.executable, "-c", code, "check", VALID], capture_output=True)
    assert done.returncode == 70


@pytest.mark.parametrize("command", [["submit", VALID], ["result", "job", "--wait"], ["status"]])
@pytest.mark.parametrize(
    ("password", "status"), [("hunter2", 3), ("hunter2/x", 2), ("1#hunter2", 2)]
)
def test_unreachable_redis_never_shows_the_password(command, password, status):
    done = sudokuq(*command, "--redis", f"redis://:{password}@127.0.0.1:{free_port()}/0")
    assert (done.returncode, len(done.stderr.splitlines())) == (status, 1)
    assert "hunter2" not in done.stderr


def test_unfinished_then_cancelled(deploy):
    idle = deploy()
    submitted = idle.run("submit", VALID)
    (job_id,) = submitted.stdout.split()
    left_waiting = [
        (submitted, 0),
        (idle.run("submit", VALID, "--wait", "--timeout", 0.1), 4),
        (idle.run("result", job_id), 4),
        (idle.run("status", job_id), 0),
        (idle.run("retry", job_id), 0),
    ]
    for done, status in left_waiting:
        assert (done.returncode, done.stderr.count(NO_WORKER)) == (status, 1), done.args
        assert "goes on" not in done.stderr
    assert idle.run("cancel", job_id).returncode == 0
    assert idle.run("status", job_id).stderr == ""
    result = idle.run("result", job_id, "--format", "jsonl")
    assert (result.returncode, "1 of 1 boards have no verdict" in result.stderr) == (3, True)


@pytest.mark.slow
def test_worker_becomes_the_worker(deploy):
    here = deploy()
    options = ("--redis", here.redis.url, "worker", "--concurrency", 1)
    worker = here.start("sudokuq", *options, SUDOKUQ_REDIS_URL="memory://")
    assert here.client.wait(here.client.submit([VALID]).id, timeout=60).valid == 1
    assert "worker started: concurrency 1" in worker.log
    worker.popen.terminate()
    assert worker.popen.wait(20) == 0
    assert here.run("worker", "--help").stdout == run("sudokuq-worker", "--help").stdout


def test_a_closed_pipe_is_quiet(deploy, tmp_path):
    (tmp_path / "many.txt").write_bytes(as_text(generate(20_000)))
    process = deploy().popen("check", tmp_path / "many.txt", "--format", "jsonl")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(30) == 141
    assert len(process.stderr.readlines()) == 1  # What the reader chose.


def test_verdicts_come_out_before_the_input_ends(deploy):
    process = deploy().popen("check", "--format", "jsonl", "--only", "invalid")
    process.stdin.write(f"{INVALID}\n".encode() + as_text(generate(14_000, broken=0)))
    process.stdin.flush()
    assert json.loads(process.stdout.readline())["index"] == 0


def on_a_terminal(arguments, env):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in env.items() if name != "FORCE_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([SCRIPTS / "sudokuq", *arguments], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        seen = b""
        with open(ours, "rb", buffering=0) as screen:
            try:
                while data := screen.read(4096):
                    seen += data
            except OSError:  # How Linux says that the other side has closed.
                pass
    return seen.decode()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour(no_color, coloured):
    screen = on_a_terminal(["check", INVALID], environment(NO_COLOR=no_color))
    # Only the board's rows: a slow start also draws a progress bar, which moves the cursor.
    marked = [line for line in screen.splitlines() if "[5]" in line]
    assert {"\x1b[" in line for line in marked} == {coloured}


def test_a_progress_bar_on_a_terminal(deploy):
    screen = on_a_terminal(["submit", VALID, "--wait", "--timeout", "2"], deploy().env)
    assert re.search("checking.*0%.*0 boards", screen)


@pytest.mark.parametrize("command", [["--help"], ["status", "--help"], ["submit", "--help"]])
def test_help_is_light_and_has_an_example(command):
    done = sudokuq(*command, env=environment(PYTHONPROFILEIMPORTTIME=1))
    assert "Example: sudokuq" in done.stdout
    statuses = re.findall(r"^ +(\d+)  \w", done.stdout.partition("Exit status")[2], re.MULTILINE)
    assert statuses == [str(status.value) for status in Exit]
    assert not re.search("|".join(SLOW_TO_IMPORT), done.stderr)


@pytest.mark.parametrize(
    ("arguments", "used"),
    [
        (["check", INVALID], {"numpy"}),
        (["submit", INVALID, "--wait", "--format", "jsonl"], {"numpy", "redis"}),
    ],
)
def test_a_command_imports_no_large_library_in_vain(service, arguments, used):
    done = sudokuq(*arguments, env=service.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported & SLOW_TO_IMPORT == used


def test_submitting_plain_text_loads_no_other_reader_and_no_report(deploy):
    env = deploy().env | {"PYTHONPROFILEIMPORTTIME": "1"}
    loaded = sudokuq("submit", stdin=MIXED, env=env).stderr
    assert "sudokuq.session.upload" in loaded
    assert not re.findall(r"sudokuq\S*\.(excel|parquet|documents|searching|github)\b", loaded)
