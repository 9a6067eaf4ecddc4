import signal

import httpx
import psutil
import pytest

from sudokuq_producer.local.stack import free_port
from tests.support.boards import INVALID, as_text, noise
from tests.support.deployment import MACOS, all_gone, spawned_children, sudokuq
from tests.support.processes import SCRIPTS, Process, environment, eventually


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def test_local_without_redis_server_uses_fakeredis():
    text = as_text(noise(25_000))  # Verdicts of megabytes.
    done = sudokuq(
        "submit",
        "--local",
        "--format",
        "csv",
        "--only",
        "valid",
        stdin=text,
        env=environment(PATH=SCRIPTS),
    )
    assert (done.returncode, "fakeredis" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("ending", "status", "system"),
    [
        (None, 1, {}),
        (signal.SIGINT, 130, {}),
        (signal.SIGKILL, -9, {}),
        (signal.SIGKILL, -9, MACOS),
    ],
)
@pytest.mark.slow
def test_local_leaves_no_process_behind(deploy, ending, status, system):
    process = deploy().popen("submit", "--local", "--summary", **system)
    process.stdin.write(f"{INVALID}\n".encode() * 13_000)
    process.stdin.flush()
    eventually(lambda: spawned_children(process) if system else len(descendants(process)) >= 5)
    started = descendants(process)
    if ending:
        process.send_signal(ending)
    else:
        process.stdin.close()
    assert process.wait(60) == status
    assert eventually(lambda: all_gone(started), 30 if ending == signal.SIGKILL else 0)


def test_local_ends_if_its_worker_dies(deploy):
    process = deploy(max_backlog_mb=1).popen("submit", "--local", "--summary")
    process.stdin.write(f"{INVALID}\n".encode() * 13_000)
    process.stdin.flush()

    def worker():
        children = psutil.Process(process.pid).children()
        return next((c for c in children if "sudokuq_worker" in c.cmdline() and c.children()), None)

    eventually(worker).kill()
    errors = process.communicate(f"{INVALID}\n".encode() * 100_000)[1]
    assert (process.returncode, b"the worker ended" in errors) == (3, True)


@pytest.mark.slow
def test_up_keeps_jobs_in_its_folder_and_stops_on_ctrl_c(program, tmp_path):
    program("redis-server")
    port, http_port = free_port(), free_port()
    env = environment(SUDOKUQ_REDIS_URL=f"redis://127.0.0.1:{port}/0", TMPDIR=tmp_path)
    command = [
        "sudokuq",
        "up",
        "--port",
        port,
        "--dir",
        tmp_path / "data",
        "--concurrency",
        1,
        "--http-port",
        http_port,
    ]
    job_id = None
    for run in ("first", "second"):
        with Process(command, tmp_path / run, env) as up:
            eventually(lambda: "ready" in up.log, 60)
            job_id = job_id or sudokuq("submit", INVALID, env=env).stdout.strip()
            assert sudokuq("result", job_id, "--wait", env=env).returncode == 1
            assert (
                httpx.get(f"http://127.0.0.1:{http_port}/v1/jobs/{job_id}").json()["invalid"] == 1
            )
            started = descendants(up.popen)
            up.signal_group(signal.SIGINT)
            assert up.popen.wait(30) == 130
            assert all_gone(started)


@pytest.mark.one_server
def test_up_on_a_port_in_use(redis):
    done = sudokuq("up", "--port", redis.port)
    assert (done.returncode, "--port" in done.stderr) == (2, True)
