"""What the parts of one worker process share."""

import logging

from sudokuq.flows.session import Session
from sudokuq.ledger.keys import Keys
from sudokuq.settings import Settings

log = logging.getLogger("sudokuq_worker")
log.setLevel(logging.INFO)  # Celery's own INFO is a line per task, so that stays at WARNING.

settings = Settings.from_env()
keys = Keys(settings.namespace)
# A task waits one lease for Redis: by then its boards are another worker's. The sweeper is
# the one that logs outages.
session = Session(settings, log.debug, outage_seconds=settings.lease_seconds)
