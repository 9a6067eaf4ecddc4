"""Our commands as real processes, forked from one that has done their imports.

A new interpreter spends up to a second on imports, and the tests start hundreds of them.
"""

import gc
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from importlib import import_module

ENTRY_POINTS = {
    "sudokuq": "sudokuq_producer.cli",
    "sudokuq-worker": "sudokuq_worker.cli",
    "celery": "celery.__main__",
}
# The worker's own modules read the settings as they are imported, so each worker imports those.
OUR_PACKAGES = ("sudokuq", "sudokuq_producer")
LEFT_OUT = (".__main__", ".arrow")  # One would run, and the other brings in pandas.
LIBRARIES = [
    *("celery.apps.worker", "celery.backends.redis", "celery.bin.celery"),
    *("celery.concurrency.prefork", "celery.worker.components", "celery.worker.consumer"),
    *("kombu.transport.redis", "uvloop"),
]
_context = None


def enable():
    """Benchmarks never call this, since start-up is part of what they measure."""
    global _context
    ours = [
        module.name
        for package in OUR_PACKAGES
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
        if not module.name.endswith(LEFT_OUT)
    ]
    _context = multiprocessing.get_context("forkserver")
    _context.set_forkserver_preload([*ours, *LIBRARIES, "sudokuq_worker.cli"])


def can_fork(command, env):
    """Variables such as PYTHONPATH take effect only in a new interpreter."""
    for_python = (
        name.startswith("PYTHON") and value != os.environ.get(name) for name, value in env.items()
    )
    return _context is not None and command[0] in ENTRY_POINTS and not any(for_python)


class Forked:
    """The part of Popen that the tests use. It has a session of its own, and appends to files."""

    def __init__(self, command, env, cwd, stdout, stderr, stdin=b""):
        self.args = command
        theirs, ours = _context.Pipe(duplex=False)
        started, starting = _context.Pipe(duplex=False)
        arguments = (command, env, cwd or os.getcwd(), theirs, stdout, stderr, starting)
        self._process = _context.Process(target=_become, args=arguments)
        with ours, started:
            with theirs, starting:
                self._process.start()
            self.pid = started.recv()
            _feed(ours, stdin)

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def run(command, env, cwd, input, timeout):
    """As subprocess.run, with the output captured."""
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        process = Forked(command, env, cwd, stdout.name, stderr.name, input)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def _feed(pipe, data):
    try:
        with open(pipe.fileno(), "wb", closefd=False) as file:
            file.write(data)
    except BrokenPipeError:  # The command has ended without reading it all.
        pass


def _become(command, env, cwd, stdin, stdout, stderr, starting):
    gc.freeze()  # A collection would write to every page that it shares with its parent.
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    with stdin, open(stdout, "ab") as output, open(stderr, "ab") as errors:
        for number, file in enumerate((stdin, output, errors)):
            os.dup2(file.fileno(), number)
    with starting:
        starting.send(os.getpid())
    with open(0, closefd=False) as sys.stdin:
        sys.argv = command
        sys.exit(import_module(ENTRY_POINTS[command[0]]).main())
