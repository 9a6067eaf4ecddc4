import json
import subprocess
import sys

import pytest
from kombu import Connection
from kombu.utils.json import dumps

from sudokuq_worker import celery_app, consumer
from sudokuq_worker.internals import RELIED_ON
from sudokuq_worker.screening import screen
from tests.support.junk import message

OUR_SUBCLASSES = [
    celery_app.Backend,
    consumer.Consumer,
    celery_app.IsolatedCelery,
    celery_app.Loader,
    consumer.Channel,
    consumer.Transport,
]


@pytest.mark.parametrize("ours", OUR_SUBCLASSES)
def test_every_override_is_checked(ours):
    theirs = ours.__base__
    checked = {name for names in RELIED_ON.values() for name in names} | {"Transport.Channel"}
    overridden = [name for name in vars(ours) if hasattr(theirs, name) and name[:2] != "__"]
    assert overridden
    assert {f"{theirs.__name__}.{name}" for name in overridden} <= checked


def test_a_rename_in_celery_stops_the_worker_at_start_up():
    renamed = (
        "from celery.worker.consumer import Consumer; del Consumer.ensure_connected;"
        "from sudokuq_worker.cli import main; main(['--redis', 'unix:///nowhere'])"
    )
    done = subprocess.run([sys.executable, "-c", renamed], capture_output=True, timeout=60)
    assert done.returncode == 2
    assert b"needs celery.worker.consumer.Consumer.ensure_connected" in done.stderr


def test_a_call_that_kombu_puts_back_at_shutdown_passes_the_screening_again():
    screened = json.loads(screen(message(), "queue"))
    with Connection("memory://") as connection:
        put_back = dumps(connection.channel().message_to_python(screened).serializable())
    assert json.loads(screen(put_back.encode(), "queue"))["body"] == screened["body"]
