"""The command `sudokuq`: its subcommands, and how each way of ending becomes an exit status."""

import gc
import os
import signal
import sys
import traceback
from typing import NoReturn

import click

from sudokuq import __version__
from sudokuq.allocator import keep_freed_memory
from sudokuq.errors import OlderFormatError, PartitionAwayError, RedisAwayError, SudokuqError
from sudokuq_producer.commands import checking, managing, running
from sudokuq_producer.commands.options import redis_option
from sudokuq_producer.terminal import BY_ERROR_CODE, EXIT_MEANINGS, Exit, terminal


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        *(checking.check, checking.submit, checking.result),
        *(managing.status, managing.cancel, managing.retry, managing.delete),
        *(managing.list_jobs, managing.events, managing.notify),
        *(running.up, running.serve, running.worker),
    ],
    epilog="Example: sudokuq submit boards.txt --local",
)
@redis_option
@click.version_option(__version__, prog_name="sudokuq", message="%(prog)s %(version)s")
def sudokuq() -> None:
    """Check that no digit repeats in a row, column or box of a Sudoku board.

    A valid board need not be solvable. Rows, columns and boxes count from 0.
    """


_STATUSES = "\n".join(f"{status:5}  {meaning}" for status, meaning in EXIT_MEANINGS.items())
for _command in (sudokuq, *sudokuq.commands.values()):
    _command.epilog = f"\b\nExit status:\n{_STATUSES}\n\n{_command.epilog}"


def main() -> NoReturn:
    # NumPy would start a thread per core, for algebra that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keep_freed_memory()
    gc.set_threshold(100_000)  # Imports make many objects, and no garbage worth looking for.
    for name in ("SIGTERM", "SIGHUP"):  # Unwind, so that nothing is left behind.
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        sys.exit(_run())
    finally:
        terminal.end_progress()
        gc.freeze()  # Spares the exit a last look at every object.


def _run() -> int:
    try:
        return sudokuq.main(prog_name="sudokuq", standalone_mode=False) or Exit.OK
    except click.ClickException as error:
        error.show()
        if any(word.startswith("-") and word.count("-") > 4 for word in sys.argv[1:]):
            terminal.notice("a board that starts with - goes last, after --")
        return Exit.WRONG_CALL
    except (click.Abort, KeyboardInterrupt):
        return Exit.INTERRUPTED
    except RedisAwayError as error:
        advice = "; start one with `sudokuq up`, or point --redis or SUDOKUQ_REDIS_URL at yours"
        is_there = isinstance(error, PartitionAwayError | OlderFormatError)
        terminal.notice(f"{error}{'' if is_there else advice}")
        return Exit.SERVICE_TROUBLE
    except SudokuqError as error:
        terminal.notice(str(error))
        return BY_ERROR_CODE[error.code]
    except Exception:
        traceback.print_exc()
        terminal.notice("this is a fault in sudokuq itself; please report it with the lines above")
        return Exit.FAULT
