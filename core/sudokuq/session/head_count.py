"""Finding out that no worker is there to check a job."""

from contextlib import suppress

from sudokuq.errors import UnavailableError
from sudokuq.ledger import upkeep
from sudokuq.ledger.ledger import Ledger


def why_jobs_wait(ledger: Ledger) -> str | None:
    """Nothing if a worker is alive, or if Redis does not say."""
    with suppress(UnavailableError):
        if not upkeep.service(ledger).workers:
            advice = "no worker is alive; the job waits until you start one: sudokuq-worker"
            return upkeep.write_refusal(ledger) or advice
    return None
