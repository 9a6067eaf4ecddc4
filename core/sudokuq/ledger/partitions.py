"""Partitions: each is a whole ledger under one hash tag, and a job lives in the one its id names.

One server has one, without a tag. How jobs are placed may not change, as it says where they are.

On a cluster, Celery's lists are in a slot of their own, the hub, which no partition's script can
reach. So a script returns how much work its partition has, and its caller passes that on. It is
only a hint, and every sweep says it again. See lua/wake_ups.lua.
"""

import itertools
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from sudokuq.errors import UnavailableError, unless_error
from sudokuq.ledger.cluster import Cluster
from sudokuq.ledger.keys import CLAIM_SIZE, Keys, Lane
from sudokuq.ledger.scripts import Command, script_for
from sudokuq.ledger.server import Server

#: Each twelfth of the slots holds one of these, or the hub. So 2, 3, 4, 6 or 12 equal shards have
#: about equal work. Neighbours in this order lie far apart.
CLUSTER_TAGS = ("mze", "ape", "hft", "efg", "wvk", "bwc", "ewe", "fey", "mkg", "bfa", "hwv")
_AVOIDED_SECONDS = 1.0
# They share their calls and their claims. With more, one producer would keep only one shard busy.
_SMALL_JOBS_IN_A_ROW = 2 * CLAIM_SIZE
_NO_PARTITION = -1


class Partition:
    def __init__(self, number: int, namespace: str, tag: str) -> None:
        self.number, self.keys = number, Keys(namespace, tag)
        self.slot = self.keys.slot

    def command(self, operation: str, rows: Sequence[object] = (), /, **args: object) -> Command:
        """A call of a script. `rows` are the values of one row after another."""
        script = script_for(operation, self.keys.namespace, self.keys.tag)
        return (script, *map(args.__getitem__, script.parameters), *rows)


class Placement:
    """Which partition a job is in, and which one a new job goes to. It never calls Redis."""

    def __init__(self, partitions: Sequence[Partition]) -> None:
        self._partitions, self._lock = partitions, threading.Lock()
        self._current, self._jobs_in_a_row = secrets.randbelow(len(partitions)), 0
        self._avoided_until = [0.0] * len(partitions)
        # Asking the system for randomness gives up the GIL, and a busy event loop would then wait
        # for it at every job. So a secret is drawn once.
        self._secret, self._numbers = secrets.token_bytes(32), itertools.count()

    def of_job(self, job_id: str) -> Partition:
        """By the id's first byte. Anything else names nothing, wherever we look for it."""
        try:
            return self._partitions[int(str(job_id)[:2], 16) % len(self._partitions)]
        except ValueError:
            return self._partitions[0]

    def of_key(self, scoped_key: str) -> Partition:
        return self._partitions[int(scoped_key[-8:], 16) % len(self._partitions)]

    def new_job_id(self, lane: Lane, scoped_key: str | None) -> str:
        """One that names the partition of the job's key, or else the next one in the round.

        Where the gateway has no token, an id is a job's only secret.
        """
        # The time keeps two copies of a virtual machine apart.
        unique = b"%d %d" % (next(self._numbers), time.time_ns())
        random = blake2b(unique, digest_size=12, key=self._secret).digest()
        if scoped_key:
            number = self.of_key(scoped_key).number
        else:
            with self._lock:
                if lane == "bulk" or self._jobs_in_a_row >= _SMALL_JOBS_IN_A_ROW:
                    self._move_on()
                self._jobs_in_a_row += 1
                number = self._current
        count = len(self._partitions)
        return (bytes([random[0] % (256 // count) * count + number]) + random[1:]).hex()

    def avoid(self, partition: Partition) -> bool:
        """Send new jobs elsewhere for a while. False if there is nowhere else."""
        with self._lock:
            self._avoided_until[partition.number] = time.monotonic() + _AVOIDED_SECONDS
            if self._current == partition.number:
                self._move_on()
            return self._avoided_until[self._current] < time.monotonic()

    def _move_on(self) -> None:
        count, now = len(self._partitions), time.monotonic()
        following = ((self._current + step) % count for step in range(1, count))
        usable = (number for number in following if self._avoided_until[number] < now)
        self._current, self._jobs_in_a_row = next(usable, self._current), 0


class Turn(NamedTuple):
    #: Where to claim.
    partition: Partition
    #: Whether other work is known to wait.
    more: bool = False


class Hub:
    """The place of Celery's lists. One server's scripts fill them, and have nothing to pass on."""

    def __init__(self, partitions: Sequence[Partition], place: Partition, link: Cluster | Server):
        self._partitions, self.place, self._link = partitions, place, link
        self._untold: dict[int, list[int]] = {}

    def note(self, partition: Partition, load: list[int] | None) -> None:
        """Keep what a script said of its partition's work, for the next call to the hub."""
        if load:
            self._untold[partition.number] = [partition.number, *load]

    def tell(self, leaving: bool = False) -> None:
        """Pass on what was noted. A worker that will not claim again is `leaving`."""
        if self._untold:
            with suppress(UnavailableError):
                self._call("leave" if leaving else "")

    def next_turn(self, may_return: bool) -> Turn | None:
        """None if no work waits."""
        if isinstance(self._link, Server):
            return Turn(self.place)
        away = " ".join(str(p.number) for p in self._partitions if self._link.is_away(p.slot))
        return self._call("take and return" if may_return else "take", away)

    def _call(self, turn: str, away: str = "") -> Turn | None:
        rows = [value for n in list(self._untold) for value in self._untold.pop(n, ())]
        command = self.place.command(
            "hub", rows, partitions=len(self._partitions), turn=turn, away=away
        )
        outcomes = self._link.run_each({self.place.slot: [command]}, turn.startswith("take"))
        (number, more), _ = unless_error(outcomes[self.place.slot])[0]
        return None if number == _NO_PARTITION else Turn(self._partitions[number], bool(more))
