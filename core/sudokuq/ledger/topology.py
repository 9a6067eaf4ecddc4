"""What a cluster says about itself: which master has each slot. And which we cannot reach."""

import secrets
import threading
import time
from contextlib import suppress
from typing import Any

from sudokuq.errors import PartitionAwayError, RedisAwayError, UnavailableError, unless_error
from sudokuq.ledger.address import ClusterUrl, Node
from sudokuq.ledger.failover import ASK_ROLE
from sudokuq.ledger.keys import Keys
from sudokuq.ledger.server import Server

_WATCH_SECONDS = 0.1
# A master that froze and was replaced redirects nobody, and a call to it takes seconds to fail.
_TRUSTED_SECONDS = 2.0


class Topology:
    """Thread-safe. No caller waits for a node that is known to be away: a thread does."""

    def __init__(self, url: ClusterUrl, keys: Keys) -> None:
        self._url, self._keys = url, keys
        #: Rises when a slot has another master, and when a node goes away or comes back.
        self.version = 0
        #: The nodes to ask, the latest that answered first.
        self._informants = list(url.seeds)
        self._ranges: list[tuple[int, int, Node]] | None = None
        self._away: dict[Node, str] = {}
        self._scouts: dict[Node, Server] = {}
        self._surveying = threading.Lock()
        self._surveyed_at = self._tried_at = float("-inf")

    @property
    def is_known(self) -> bool:
        return self._ranges is not None

    def masters(self) -> list[Node]:
        """Those that are not away."""
        return sorted({node for *_, node in self._known_ranges()} - self._away.keys())

    def master_of(self, slot: int) -> Node:
        for first, last, node in self._known_ranges():
            if first <= slot <= last:
                if (cause := self._away.get(node)) is not None:
                    raise PartitionAwayError(cause)
                return node
        self.survey()  # For the next call.
        raise PartitionAwayError(f"no master of the Redis Cluster has slot {slot}")

    def survey(self, first: Node | None = None) -> None:
        """Ask anew. A node that has just redirected us knows best, so it may be asked first."""
        began = time.monotonic()
        with self._surveying:
            if self._surveyed_at > began and not first:
                return None
            nodes = list(dict.fromkeys(filter(None, (first, *self._informants, *self._url.seeds))))
            failure = RedisAwayError(f"no node of the Redis Cluster at {self._url} has a slot")
            for node in sorted(nodes, key=self._away.__contains__):
                asked_at = time.monotonic()
                try:
                    (outcome,) = self._scout(node).run_each({0: [(b"CLUSTER", b"SLOTS")]}).values()
                    (reply,) = unless_error(outcome)
                except RedisAwayError as error:
                    failure = RedisAwayError(str(error))  # Whatever was sent, it changes nothing.
                    continue
                if reply:
                    self._surveyed_at = asked_at
                    return self._learn(node, reply)
            raise failure

    def report_away(self, node: Node, cause: str) -> None:
        if self._away.setdefault(node, cause) is cause:
            self.version += 1
            threading.Thread(target=self._watch, args=(node,), name="cluster", daemon=True).start()
        with suppress(UnavailableError):
            self.survey()

    def close(self) -> None:
        self._away.clear()  # Ends the threads.
        for scout in self._scouts.copy().values():
            scout.close()

    def _known_ranges(self) -> list[tuple[int, int, Node]]:
        if self._ranges is None:
            self.survey()
        elif (now := time.monotonic()) > max(self._surveyed_at, self._tried_at) + _TRUSTED_SECONDS:
            self._tried_at = now
            with suppress(UnavailableError):
                self.survey()
        return self._ranges or []

    def _scout(self, node: Node) -> Server:
        return self._scouts.get(node) or self._scouts.setdefault(
            node, Server(self._url.of_node(node, quick=True), self._keys)
        )

    def _learn(self, informant: Node, reply: list[Any]) -> None:
        def node_of(entry: list[Any]) -> Node:
            """A node that does not know its own address is on the host that we asked."""
            return Node((entry[0] or b"").decode().strip("?") or informant.host, entry[1])

        ranges = sorted((first, last, node_of(master)) for first, last, master, *_ in reply)
        others = (node_of(entry) for _, _, *entries in reply for entry in entries)
        self._informants = list(dict.fromkeys((informant, *others)))
        if ranges != self._ranges:
            self._ranges, self.version = ranges, self.version + (self._ranges is not None)

    def _watch(self, node: Node) -> None:
        """Until the node is back, or has been replaced."""
        while node in self._away and any(node == master for *_, master in self._ranges or ()):
            with suppress(UnavailableError):
                self._scout(node).ask(*ASK_ROLE)
                break
            # Any one node may be cut off from the rest, and never hear of the failover.
            others = [other for other in self._informants if other not in self._away]
            with suppress(UnavailableError):
                self.survey(secrets.choice(others) if others else None)
            time.sleep(_WATCH_SECONDS)
        self._away.pop(node, None)
        self.version += 1
