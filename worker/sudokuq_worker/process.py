"""What the parts of one worker process share."""

import logging
import math
import threading
from dataclasses import dataclass

from sudokuq.ledger.server import Server
from sudokuq.session import Session
from sudokuq.settings import Settings

log = logging.getLogger("sudokuq_worker")
log.setLevel(logging.INFO)  # Celery's own INFO is a line per task, so that stays at WARNING.

settings = Settings.from_env().with_a_server()
# After this a child counts as hung. A task takes milliseconds, and two leases in an outage.
TIME_LIMIT_SECONDS = max(30, 6 * settings.lease_seconds)
# A task waits one lease for Redis: by then its boards are another worker's. The sweeper is
# the one that logs outages.
session = Session(settings, log.debug, outage_seconds=settings.lease_seconds).in_this_process
keys = session().ledger.keys


def hub_server() -> Server:
    """The Redis that has Celery's lists."""
    return session().ledger.link.master_of(keys.slot)


@dataclass
class Contact:
    """When Redis last answered the main process, by the monotonic clock."""

    #: A request for work, be it with nothing.
    polled_at: float = -math.inf
    #: A sweep that began then.
    swept_at: float = -math.inf


contact = Contact()
#: Set to cut short the sweeper's pause, so that a worker counts as soon as it can work.
sweep_now = threading.Event()
