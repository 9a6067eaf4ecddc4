"""The hub: where Celery's lists are. One server's partition is its own, so there is nothing to do.

On a cluster, a script cannot reach them. It gives its partition's standing instead, which its
caller passes on. All of that is only a hint: every sweep says it again. See lua/hub.lua.
"""

import random
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sudokuq.errors import UnavailableError, unless_error
from sudokuq.ledger.cluster import Cluster
from sudokuq.ledger.partitions import Partition

#: For so long, what the hub said about the backlog is believed.
_TRUSTED_SECONDS = 0.05
_NO_PARTITION = -1


class Turn(NamedTuple):
    #: Where to claim.
    partition: Partition
    #: Whether other work is known to wait.
    more: bool = False


class Backlog(NamedTuple):
    """Bytes in each lane."""

    small: int = 0
    bulk: int = 0


_EMPTY = Backlog()


class Hub:
    def __init__(self, partitions: Sequence[Partition]) -> None:
        self._partitions = partitions

    def note(self, partition: Partition, standing: list[int]) -> None:
        """Keep a script's standing for the next call to the hub."""

    def tell(self, leaving: bool = False) -> None:
        """Pass on what was noted. A worker that will not claim again is `leaving`."""

    def next_turn(self, may_return: bool) -> Turn | None:
        """None if no work waits."""
        return Turn(self._partitions[0])

    def any_turn(self) -> Turn | None:
        """For a claim of no chunks, which takes nobody's turn."""
        return Turn(random.choice(self._partitions))

    def backlog_beside(self, partition: Partition) -> Backlog:
        return _EMPTY


class _Standing(NamedTuple):
    partition: int
    stamp: int
    small_claims: int
    bulk_claims: int
    small_bytes: int
    bulk_bytes: int
    fewest: int


class ClusterHub(Hub):
    def __init__(self, partitions: Sequence[Partition], place: Partition, link: Cluster) -> None:
        super().__init__(partitions)
        self._place, self._link = place, link
        self._untold: dict[int, _Standing] = {}
        self._backlogs, self._heard_at = [_EMPTY] * len(partitions), float("-inf")

    def note(self, partition: Partition, standing: list[int]) -> None:
        self._untold[partition.number] = _Standing(partition.number, *standing)

    def tell(self, leaving: bool = False) -> None:
        if self._untold:
            with suppress(UnavailableError):
                self._call("leave" if leaving else "")

    def next_turn(self, may_return: bool) -> Turn | None:
        return self._call("take and return" if may_return else "take", self._away())

    def backlog_beside(self, partition: Partition) -> Backlog:
        if time.monotonic() - self._heard_at > _TRUSTED_SECONDS:
            with suppress(UnavailableError):
                self._call("")
        others = [b for number, b in enumerate(self._backlogs) if number != partition.number]
        return Backlog(*map(sum, zip(*others, strict=True)))

    def _away(self) -> str:
        return " ".join(str(p.number) for p in self._partitions if self._link.is_away(p.slot))

    def _call(self, turn: str, away: str = "") -> Turn | None:
        rows = [row for n in list(self._untold) if (row := self._untold.pop(n, None))]
        command = self._place.command(
            "hub", rows, partitions=len(self._partitions), turn=turn, away=away
        )
        outcomes = self._link.run_each({self._place.slot: [command]}, turn.startswith("take"))
        number, more, small, bulk = unless_error(outcomes[self._place.slot])[0]
        self._backlogs, self._heard_at = list(map(Backlog, small, bulk)), time.monotonic()
        return None if number == _NO_PARTITION else Turn(self._partitions[number], bool(more))
