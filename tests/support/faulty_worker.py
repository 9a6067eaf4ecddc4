"""Our worker, with a fault wrapped around it: `celery -A tests.support.faulty_worker worker`.

FAULT_AT     `claim` (after Celery's pop), `commit` (after the claim), or `poison`
FAULT        the signal to raise; FAULT_ON says whether in the `child` or the whole `worker`
FAULT_FILE   the fault strikes while this file exists; except for poison, striking removes it
"""

import os
import signal
from pathlib import Path

from sudokuq.ledger.ledger import Ledger
from sudokuq_worker import tasks
from sudokuq_worker.celery_app import app  # noqa: F401

AT, ARMED = os.environ["FAULT_AT"], Path(os.environ["FAULT_FILE"])


def strike():
    number = signal.Signals[os.environ.get("FAULT", "SIGKILL")]
    if os.environ.get("FAULT_ON") == "worker":
        os.killpg(0, number)  # The harness gives each worker a process group of its own.
    else:
        os.kill(os.getpid(), number)


def once_before(method):
    def wrapped(*arguments):
        if ARMED.exists():
            ARMED.unlink()
            strike()
        return method(*arguments)

    return wrapped


def dies_on_nines(check):
    def wrapped(rules, cells, *others):
        if ARMED.exists() and (cells == 9).all(axis=1).any():
            strike()
        return check(rules, cells, *others)

    return wrapped


if AT == "poison":
    tasks.check = dies_on_nines(tasks.check)
else:
    setattr(Ledger, AT, once_before(getattr(Ledger, AT)))
