"""Our worker, with a fault wrapped around it: `celery -A tests.support.faulty_worker worker`.

FAULT_AT     `claim` (after Celery's pop), `commit` (after the claim), `poison`,
             `migration` (after each step of one), or one of BREAKAGES
FAULT        the signal to raise, or `hang`; FAULT_ON says whether in the `child` or whole `worker`
FAULT_LIMIT  the seconds after which a silent child is ended, if not the usual
FAULT_FILE   the fault strikes while this file exists; at `claim` and `commit`, it removes it
"""

import os
import signal
import threading
from pathlib import Path

from billiard import current_process
from celery import current_app, signals

from sudokuq.errors import UnavailableError
from sudokuq.ledger import claims, migrations, packing
from sudokuq.ledger.keys import WAKE_UP_TASK
from sudokuq_worker import leases, sweeper
from sudokuq_worker.celery_app import app

AT, ARMED = os.environ["FAULT_AT"], Path(os.environ["FAULT_FILE"])


def strike():
    if os.environ.get("FAULT") == "hang":
        threading.Event().wait()
    number = signal.Signals[os.environ.get("FAULT", "SIGKILL")]
    if os.environ.get("FAULT_ON") == "worker":
        os.killpg(0, number)  # The harness gives each worker a process group of its own.
    else:
        os.kill(os.getpid(), number)


def once_before(method):
    def wrapped(*arguments):
        if ARMED.exists() and "self-test" not in str(arguments[1:3]):
            ARMED.unlink()
            strike()
        return method(*arguments)

    return wrapped


def after_each(step):
    def wrapped(*arguments):
        if step(*arguments) is not None:
            strike()

    return wrapped


def dies_on_nines(check):
    def wrapped(rules, section, malformed):
        if ARMED.exists() and (section.cells == 9).all(axis=1).any():
            strike()
        return check(rules, section, malformed)

    return wrapped


def refuses(claim):
    def wrapped(*arguments):
        if ARMED.exists():
            raise UnavailableError("Redis refuses this child")
        return claim(*arguments)

    return wrapped


def forget_task(**_):
    if ARMED.exists():
        current_app.tasks.unregister(WAKE_UP_TASK)


def fail_to_import():
    if ARMED.exists() and current_process().name != "MainProcess":
        raise ImportError("a library is missing")


# Each makes every task fail before its claim.
BREAKAGES = {
    "refused": lambda: setattr(claims, "claim", refuses(claims.claim)),
    "unknown_task": lambda: signals.worker_process_init.connect(forget_task),
    "import": fail_to_import,
}

app.conf.imports = [__name__]  # For spawned children.
if limit := os.environ.get("FAULT_LIMIT"):
    leases.TIME_LIMIT_SECONDS = sweeper.TIME_LIMIT_SECONDS = float(limit)
if AT in BREAKAGES:
    BREAKAGES[AT]()
elif AT == "migration":
    migrations.step = after_each(migrations.step)
elif AT == "poison":
    packing.check = dies_on_nines(packing.check)
else:
    setattr(claims, AT, once_before(getattr(claims, AT)))
