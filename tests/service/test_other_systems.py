"""macOS and Windows, as far as Linux can play them."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.boards import INVALID, VALID
from tests.support.deployment import MACOS, WINDOWS, spawned_children, sudokuq
from tests.support.processes import ROOT, Process, environment, eventually

BOARDS = ROOT / "examples/boards.txt"
SUMMARY = "4 boards: 2 valid (1 solved), 1 invalid, 1 malformed\n"


def macos_and(folder, child_code):
    """Variables for macOS, where each spawned child first runs this code."""
    (folder / "sitecustomize.py").write_text(
        Path(MACOS["PYTHONPATH"], "sitecustomize.py").read_text()
        + f"\nimport sys\nif '--billiard-fork' in sys.argv:\n    {child_code}\n"
    )
    return {"PYTHONPATH": str(folder)}


@pytest.mark.slow
def test_the_main_job_on_macos(deploy):
    process = deploy().popen("submit", BOARDS, "--local", **MACOS)
    eventually(lambda: spawned_children(process), 60)
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, output.decode().endswith(SUMMARY)) == (1, True), errors


@pytest.mark.slow
def test_a_spawned_child_may_start_slowly_and_imports_nothing_from_the_current_folder(
    deploy, tmp_path, resources
):
    deployment, folder = deploy(), tmp_path / "project"
    folder.mkdir()
    for name in ("numpy.py", "random.py"):
        (folder / name).write_text("raise ImportError('the wrong module')")
    env = deployment.env | macos_and(tmp_path, "import time; time.sleep(4)")
    command = ["sudokuq-worker", "--concurrency", 1]
    worker = resources.enter_context(Process(command, tmp_path / "log", env, folder))
    eventually(lambda: deployment.workers() or "ERROR" in worker.log, 60)
    assert "ERROR" not in worker.log
    assert deployment.client.wait(deployment.client.submit([VALID]).id, timeout=30).valid == 1
    worker.popen.terminate()
    assert worker.popen.wait(20) == 0


@pytest.mark.slow
def test_local_says_why_its_worker_cannot_check(tmp_path):
    broken = macos_and(tmp_path, "sys.modules['numpy'] = None")
    done = sudokuq("submit", BOARDS, "--local", env=environment(**broken))
    assert done.returncode == 3
    assert "the worker cannot check boards" in done.stderr
    assert "numpy" in done.stderr


@pytest.mark.slow
def test_commands_and_clients_on_windows(service):
    env = service.env | WINDOWS
    assert sudokuq("check", BOARDS, env=env).stdout.endswith(SUMMARY)
    job = sudokuq("submit", INVALID, env=env).stdout.strip()
    assert sudokuq("result", job, "--wait", "--format", "csv", env=env).returncode == 1
    for arguments in (["status"], ["delete", job]):
        assert sudokuq(*arguments, env=env).returncode == 0
    for example in ("sync_client.py", "async_client.py"):
        subprocess.run([sys.executable, f"examples/{example}"], cwd=ROOT, env=env, check=True)


@pytest.mark.parametrize(
    "command",
    [["sudokuq-worker"], ["sudokuq", "submit", VALID, "--local"], ["sudokuq", "up", "--port", "0"]],
    ids=["worker", "local", "up"],
)
def test_the_worker_says_that_it_cannot_run_on_windows(deploy, command):
    env = deploy().env | WINDOWS
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "the worker cannot run on Windows" in done.stderr
