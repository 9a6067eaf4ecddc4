"""A private Redis, worker and gateway, as child processes that never outlive their command."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Self

from sudokuq.errors import BadInputError, OlderFormatError, RedisAwayError, UnavailableError
from sudokuq.ledger import upkeep
from sudokuq.ledger.ledger import Ledger
from sudokuq.session import Session
from sudokuq.settings import Settings
from sudokuq_producer.local import worker_command
from sudokuq_producer.terminal import terminal

_STOP_SECONDS = 10
# Becomes the command, and leaves a subshell that stops it when standard input closes. We hold the
# other end of that pipe, so it closes even if we are killed outright, on any Unix.
_TETHER = 'exec 3<&0 </dev/null; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" 3<&-'
_START_SECONDS = 120  # Redis may have a long append-only file to load.
_POLL_SECONDS = 0.02


def spawn(
    command: Sequence[str], environment: Mapping[str, str], log: IO[bytes] | None
) -> "subprocess.Popen[bytes]":
    """Start a child in a session of its own, so that Ctrl-C reaches us and we stop it in order."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _TETHER, "sh", *command],
        env=os.environ | dict(environment),
        stdin=subprocess.PIPE,
        stdout=log or sys.stderr,
        stderr=log,
        start_new_session=True,
        umask=0o077,  # Redis's files hold the jobs.
    )


def stop_all(children: Sequence["subprocess.Popen[bytes]"]) -> None:
    """Stop them one by one. A second Ctrl-C must not cut this short."""
    interruptions = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = [signal.signal(number, signal.SIG_IGN) for number in interruptions]
    for child in children:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_STOP_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.communicate()
    for number, handler in zip(interruptions, handlers, strict=True):
        signal.signal(number, handler)


def free_port(wanted: int = 0) -> int | None:
    """The wanted port if it is free on loopback; with none wanted, any free one."""
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return None


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _locked_log(path: Path) -> IO[bytes]:
    """The child that writes it inherits the lock, and so has the folder for as long as it lives.

    Two Redis servers in one folder would corrupt each other's files.
    """
    import fcntl  # Windows has none.

    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        log = path.open("ab")
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        is_held = isinstance(error, BlockingIOError)
        cause = "another `sudokuq up` is using it" if is_held else error.strerror
        raise BadInputError(
            f"cannot keep jobs in {path.parent}: {cause}; see --dir and --temporary"
        ) from None
    log.truncate(0)
    return log


class Stack:
    def __init__(self, settings: Settings, quiet: bool) -> None:
        self.settings, self._quiet, self._worker = settings, quiet, worker_command()
        #: Where the jobs are kept, if they outlive the command.
        self.folder: Path | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="sudokuq-")
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._logs: dict[str, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        stop_all(list(self._children.values())[::-1])
        self._scratch.cleanup()

    def start_redis(self, port: int, folder: Path | None, password: str = "") -> None:
        """Port 0 takes any free one. With a folder, Redis keeps its jobs there."""
        if not (found := free_port(port)):
            raise BadInputError(
                f"port {port} is in use; stop what listens there, or choose another with --port"
            )
        login = f":{password}@" if password else ""
        self.settings = replace(self.settings, redis_url=f"redis://{login}127.0.0.1:{found}/0")
        server = shutil.which("redis-server") or shutil.which("valkey-server")
        if server:
            # In a file that only we can read, because any user can see a command line.
            config = Path(self._scratch.name, "redis.conf")
            config.write_text(f'requirepass "{password}"\n')
            command = [server, str(config), *self._redis_options(found, folder)]
        else:
            terminal.notice(
                "no redis-server on PATH, so using fakeredis, which is slower and keeps nothing"
            )
            command = [sys.executable, "-P", "-m", "sudokuq_producer.local.fake_redis", str(found)]
        self.folder = folder if server else None
        self._start("Redis", command, quiet=True, folder=self.folder)
        self._wait_for(lambda workers: True)

    def _redis_options(self, port: int, folder: Path | None) -> list[str]:
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return [
            *("--bind", "127.0.0.1", "--port", str(port), "--save", ""),
            *("--dir", str(folder.resolve() if folder else self._scratch.name)),
            *("--appendonly", "yes" if folder else "no", "--appendfsync", "always"),
            *("--maxmemory", str(memory // 2), "--maxmemory-policy", "noeviction"),
        ]

    def start_worker(self, concurrency: int | None) -> None:
        options = ["--concurrency", str(concurrency)] if concurrency else []
        self._start("the worker", [*self._worker, *options], self._quiet)

    def start_gateway(self, port: int) -> None:
        if not (found := free_port(port)):
            raise BadInputError(f"port {port} is in use; choose another with --http-port")
        serve = [sys.executable, "-P", "-m", "sudokuq_producer", "serve", "--port", str(found)]
        self._start("the gateway", serve, self._quiet)
        self._wait_for(lambda workers: is_listening(found))

    def _start(
        self, name: str, command: list[str], quiet: bool, folder: Path | None = None
    ) -> None:
        environment = {"SUDOKUQ_REDIS_URL": self.settings.redis_url, "PYTHONWARNINGS": "ignore"}
        if self._quiet:  # A private worker's health file is nobody else's business.
            environment["TMPDIR"] = self._scratch.name
        self._logs[name] = Path(folder or self._scratch.name, f"sudokuq-{name}.log")
        with _locked_log(self._logs[name]) as log:
            self._children[name] = spawn(command, environment, log if quiet else None)

    def wait_for_worker(self) -> None:
        def ready(workers: int) -> bool:
            # A worker whose tasks fail lives on, and a quiet one's log is shown to nobody.
            log = self._logs["the worker"].read_text(errors="replace")
            if " ERROR " in log:
                lines = [line for line in log.splitlines() if not line.startswith(" ")]
                raise UnavailableError(f"the worker cannot check boards: {'; '.join(lines[-3:])}")
            return workers > 0

        self._wait_for(ready)

    def watch(self) -> None:
        """Block for as long as every child runs."""
        while True:
            self.check_children()
            time.sleep(0.25)

    def _wait_for(self, ready: Callable[[int], bool]) -> None:
        ledger, deadline = Ledger(self.settings), time.monotonic() + _START_SECONDS
        try:
            while time.monotonic() < deadline:
                self.check_children()
                try:
                    if ready(len(upkeep.service(ledger).workers)):
                        return
                except OlderFormatError:
                    # Redis is there, and the worker's migration takes as long as it needs.
                    deadline = time.monotonic() + _START_SECONDS
                    if ready(0):
                        return
                except RedisAwayError:
                    pass
                time.sleep(_POLL_SECONDS)
        finally:
            ledger.link.close()
        raise UnavailableError(f"the local stack did not start within {_START_SECONDS} seconds")

    def check_children(self) -> None:
        for name, child in self._children.items():
            if child.poll() is not None:
                last_words = self._logs[name].read_text(errors="replace").strip().splitlines()[-1:]
                raise UnavailableError(
                    ": ".join([f"{name} ended with status {child.returncode}", *last_words])
                )


@contextmanager
def private_stack(settings: Settings) -> Iterator[Session]:
    """A Redis and a worker for one command, and a session with them."""
    with Stack(settings, quiet=True) as stack:
        stack.start_redis(0, None, secrets.token_hex(16))
        stack.start_worker(None)
        stack.wait_for_worker()

        def notify(text: str) -> None:
            stack.check_children()  # Nobody else can bring these back, so do not wait for that.
            terminal.notice(text)

        yield Session(stack.settings, notify)
