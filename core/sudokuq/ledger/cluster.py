"""Round trips to a Redis Cluster: which master has each slot, and a call to each at once.

Lua does not roll back, and a script would fail halfway among keys that are migrating. So we never
follow `ASK`: a partition waits until its slot has moved.
"""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any, TypeVar

from sudokuq.errors import (
    PartitionAwayError,
    ReadOnlyError,
    RedisAwayError,
    ReplyLostError,
    UnavailableError,
    unless_error,
)
from sudokuq.ledger import failures
from sudokuq.ledger.connections import ASK_ROLE, ClusterUrl, Node
from sudokuq.ledger.keys import Keys
from sudokuq.ledger.server import Calls, Outcome, Server

_WATCH_SECONDS = 0.1
# A master that froze and was replaced redirects nobody, and a call to it takes seconds to fail.
_TRUSTED_SECONDS = 2.0
S = TypeVar("S")
T = TypeVar("T")
#: A call waits this long for its slot to move. After that, the slot counts as away.
_MOVE_SECONDS = 2.0
_AWAY_SECONDS = 0.5
_THREADS = 32
_ASK_SLOTS = (b"CLUSTER", b"SLOTS")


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
                    (reply,) = unless_error(self._scout(node).run_each({0: [_ASK_SLOTS]})[0])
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


class _RedirectedError(PartitionAwayError):
    """The slot has moved, or is moving, so the call is worth repeating at once."""


class Cluster:
    """Thread-safe. Every command sent through it must be safe to run twice."""

    #: A master that is not answering fails its calls at once, so nobody queues behind one.
    timed_out = False

    def __init__(self, url: str, keys: Keys) -> None:
        self._url, self._keys = ClusterUrl.read(url), keys
        self.address = f"the cluster {self._url}"
        self._topology, self._closings = Topology(self._url, keys), 0
        self._servers: dict[Node, Server] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "sudokuq-cluster")
        self._stuck_at: dict[int, float] = {}
        self._failed_at: dict[int, float] = {}

    @property
    def reached(self) -> bool:
        return self._topology.is_known

    @property
    def generation(self) -> int:
        return self._topology.version + self._closings

    @property
    def quickest_round_trip(self) -> float:
        return max((s.quickest_round_trip for s in self._servers.copy().values()), default=0.0)

    def close(self) -> None:
        self._closings += 1
        self._topology.close()
        for server in self._servers.copy().values():
            server.close()

    def look_for_failover(self) -> None:
        self._topology.survey()

    def master_of(self, slot: int) -> Server:
        return self._server(self._topology.master_of(slot))

    def is_away(self, slot: int) -> bool:
        """Whether a call has just found it so. This calls nobody."""
        return time.monotonic() - self._failed_at.get(slot, float("-inf")) < _AWAY_SECONDS

    def at_each_master(self, call: Callable[[Server], T]) -> list[T]:
        """Leaves out those that are away."""

        def unless_away(node: Node) -> list[T]:
            try:
                return [call(self._server(node))]
            except RedisAwayError as error:
                self._note_failure(node, error)
                return []

        return list(chain(*self._at_once(unless_away, self._topology.masters())))

    def run_each(self, calls: Calls, patient: bool = True) -> dict[int, Outcome]:
        """One slot's error is its outcome. Unless `patient`, a slot that is moving has one."""
        outcomes: dict[int, Outcome] = {}
        began = time.monotonic()
        for tries in count():
            outcomes |= self._try(calls)
            calls = {s: c for s, c in calls.items() if isinstance(outcomes[s], _RedirectedError)}
            if tries:
                calls = {s: c for s, c in calls.items() if patient and self._may_wait(s, began)}
            if not calls:
                break
            time.sleep(min(0.005 * tries, 0.05))
        for slot, outcome in outcomes.items():
            if isinstance(outcome, PartitionAwayError):
                self._failed_at[slot] = time.monotonic()
        return outcomes

    def _may_wait(self, slot: int, since: float) -> bool:
        """Once a move has outlasted one call, those that follow do not wait for it."""
        now = time.monotonic()
        stuck = now - self._stuck_at.get(slot, float("-inf")) < _MOVE_SECONDS
        if stuck or now - since > _MOVE_SECONDS:
            self._stuck_at[slot] = now
            return False
        return True

    def _try(self, calls: Calls) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        by_master: dict[Node, dict[int, Any]] = defaultdict(dict)
        for slot, commands in calls.items():
            try:
                by_master[self._topology.master_of(slot)][slot] = commands
            except UnavailableError as error:
                if not self.reached:
                    return dict.fromkeys(calls, error)
                outcomes[slot] = error
        for some in self._at_once(lambda node: self._at(node, by_master[node]), list(by_master)):
            outcomes |= some
        return outcomes

    def _at(self, node: Node, calls: Calls) -> dict[int, Outcome]:
        server = self._server(node)
        try:
            replies = server.attempt(list(chain(*calls.values())))
        except RedisAwayError as error:
            self._note_failure(node, error)
            sent = isinstance(error, ReplyLostError | ReadOnlyError)
            return dict.fromkeys(calls, error if sent else _RedirectedError(str(error)))
        except UnavailableError as error:
            return dict.fromkeys(calls, error)
        if any(failures.redirection(reply) == "MOVED" for reply in replies):
            with suppress(UnavailableError):
                self._topology.survey(node)
        rest = iter(replies)
        return {slot: _outcome(server, [*islice(rest, len(calls[slot]))]) for slot in calls}

    def _note_failure(self, node: Node, error: RedisAwayError) -> None:
        """A connection that was cut says nothing about its server."""
        if self._server(node).timed_out or not isinstance(error, ReplyLostError | ReadOnlyError):
            self._topology.report_away(node, str(error))

    def _server(self, node: Node) -> Server:
        return self._servers.get(node) or self._servers.setdefault(
            node, Server(self._url.of_node(node), self._keys)
        )

    def _at_once(self, call: Callable[[S], T], subjects: Sequence[S]) -> list[T]:
        try:
            others = [self._threads.submit(call, subject) for subject in subjects[1:]]
        except RuntimeError:  # Python is exiting, and starts no more threads.
            return list(map(call, subjects))
        return [*map(call, subjects[:1]), *(other.result() for other in others)]


def _outcome(server: Server, replies: list[Any]) -> Outcome:
    for reply in replies:
        if (word := failures.redirection(reply)) == "CLUSTERDOWN":
            return PartitionAwayError(f"Redis at {server.address} says that the cluster is down")
        if word:
            return _RedirectedError(f"a slot is moving from or to Redis at {server.address}")
    return server.refusal(replies) or replies
