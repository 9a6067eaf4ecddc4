"""Results to standard output, notices and progress to standard error, and exit statuses."""

import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import TYPE_CHECKING, TextIO

from sudokuq.reports.plain import harmless, timestamp

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that is over sooner needs no bar.
_FIRST_BAR_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class Exit(IntEnum):
    OK = 0
    BAD_BOARDS = 1
    WRONG_CALL = 2
    SERVICE_TROUBLE = 3
    NOT_FINISHED = 4
    FAULT = 70
    INTERRUPTED = 130
    CLOSED_PIPE = 141
    TERMINATED = 143


EXIT_MEANINGS = {
    Exit.OK: "all boards are valid, or the command did what was asked",
    Exit.BAD_BOARDS: "a board is invalid, malformed or unchecked",
    Exit.WRONG_CALL: "a wrong call, an unreadable input or an unknown job",
    Exit.SERVICE_TROUBLE: "the service is away or full, or the job failed or was cancelled",
    Exit.NOT_FINISHED: "the job has not ended yet",
    Exit.FAULT: "a fault in sudokuq",
    Exit.INTERRUPTED: "Ctrl-C",
    Exit.CLOSED_PIPE: "a closed pipe",
    Exit.TERMINATED: "SIGTERM",
}
BY_ERROR_CODE = {
    **dict.fromkeys(
        ("bad_input", "too_large", "unknown_job", "key_conflict", "events_lost"), Exit.WRONG_CALL
    ),
    **dict.fromkeys(
        ("backlog_full", "unavailable", "job_failed", "job_cancelled"), Exit.SERVICE_TROUBLE
    ),
    "timeout": Exit.NOT_FINISHED,
}


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


class Terminal:
    def __init__(self) -> None:
        #: Whether each notice starts with its time.
        self.is_log = False
        self._bar: Progress | None = None
        self._stage: tuple[str, float, int, float] | None = None
        self._next_draw = time.monotonic() + _FIRST_BAR_SECONDS

    @property
    def colour(self) -> bool:
        return is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")

    def write(self, data: bytes) -> None:
        if self._bar and is_terminal(sys.stdout):
            self.end_progress()
        try:
            # Unbuffered, so that a reader gets each verdict when it is ready. Unlike os.write,
            # this leaves line ends alone on Windows, and gives its console Unicode.
            with open(1, "wb", buffering=0, closefd=False) as output:
                rest = memoryview(data)
                while rest:
                    rest = rest[output.write(rest) :]
        except BrokenPipeError:
            sys.exit(Exit.CLOSED_PIPE)
        except OSError as error:
            self.notice(f"cannot write the results: {error.strerror}")
            sys.exit(Exit.WRONG_CALL)

    def print(self, *lines: str) -> None:
        text = "".join(f"{line}\n" for line in lines)
        self.write(text.encode(sys.stdout.encoding, "backslashreplace"))

    def notice(self, text: str, prefix: str = "sudokuq: ") -> None:
        self.end_progress()
        prefix = f"{timestamp(datetime.now(UTC))} " if self.is_log else prefix
        with suppress(OSError):
            print(prefix + harmless(text), file=sys.stderr, flush=True)

    def progress(self, stage: str, boards: int, share: float | None) -> None:
        """Show that `boards` are through this stage, which is `share` of all, if that is known."""
        now = time.monotonic()
        if self._stage is None or self._stage[0] != stage:
            self._stage = (stage, now, boards, share or 0)
        if now < self._next_draw or not is_terminal(sys.stderr):
            return
        self._next_draw = now + _REDRAW_SECONDS
        _, began, first_boards, first_share = self._stage
        figures = f"{boards:,} boards"
        if boards > first_boards:
            figures += f", {(boards - first_boards) / (now - began):,.0f}/s"
        if share is not None and share > first_share:
            left = (now - began) * max(0, 1 - share) / (share - first_share)
            figures += f", {timedelta(seconds=round(left))} left"
        bar = self._bar = self._bar or _start_bar()
        if share is not None:
            bar.update(bar.task_ids[0], total=1, completed=share)
        bar.update(bar.task_ids[0], description=stage, figures=figures, refresh=True)

    def end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar, self._next_draw = None, time.monotonic() + _FIRST_BAR_SECONDS


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    bar = Progress(
        *("{task.description}", BarColumn(20), TaskProgressColumn(), "{task.fields[figures]}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=None, figures="")
    bar.start()
    return bar


terminal = Terminal()
