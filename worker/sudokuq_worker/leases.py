"""Keeping a child's claims alive, from a thread of that child: if it dies or freezes, they end."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sudokuq.errors import UnavailableError
from sudokuq.ledger import claims
from sudokuq_worker.process import TIME_LIMIT_SECONDS, session, settings

RENEW_SECONDS = settings.lease_seconds / 4
# On a congested link renewals arrive late, so a lease grows with their round trips, up to this.
MAX_STRETCH_SECONDS = 2.0


class Leases:
    def __init__(self) -> None:
        #: For each claim, until when it is renewed.
        self._held: dict[str, float] = {}
        self._round_trip = 0.0
        self._renewing_in_pid: int | None = None

    @property
    def seconds(self) -> float:
        return settings.lease_seconds + min(4 * self._round_trip, MAX_STRETCH_SECONDS)

    @contextmanager
    def holding(self, claim_id: str) -> Iterator[None]:
        """Renew the claim however long Redis takes, since its calls time out on silence."""
        if self._renewing_in_pid != os.getpid():
            self._renewing_in_pid = os.getpid()
            threading.Thread(target=self._run, name="leases", daemon=True).start()
        self._held[claim_id] = math.inf
        try:
            yield
        finally:
            del self._held[claim_id]

    @contextmanager
    def computing(self, claim_id: str) -> Iterator[None]:
        """Within `holding`: a step that has no timeout of its own, and so could hang."""
        self._held[claim_id] = time.monotonic() + TIME_LIMIT_SECONDS
        yield
        self._held[claim_id] = math.inf

    def _run(self) -> None:
        self._renew([])  # Connecting takes several round trips, so it is done before it is urgent.
        while True:
            time.sleep(max(RENEW_SECONDS - self._round_trip, RENEW_SECONDS / 4))
            now = time.monotonic()
            if due := [claim for claim, until in self._held.copy().items() if now < until]:
                self._renew(due)
            else:
                self._round_trip /= 2

    def _renew(self, claim_ids: list[str]) -> None:
        began = time.monotonic()
        with suppress(UnavailableError):  # The sweeper is the one that logs outages.
            claims.renew(session().renewals, claim_ids, self.seconds)
            self._round_trip = time.monotonic() - began


leases = Leases()
