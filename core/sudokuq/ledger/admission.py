"""What a script cannot see when it judges whether a chunk has room. See lua/submit.lua.

Hosted Redis forbids INFO inside a script, and on a cluster no script reaches another partition. So
the producer reads those figures, and believes them for a while, or until it has sent enough.
"""

import json
import re
import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any

from sudokuq.ledger.keys import ANY
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.server import Server

if TYPE_CHECKING:
    from sudokuq.ledger.ledger import Ledger

#: Of `maxmemory`. The rest is for what workers add, and for Redis's own buffers.
MEMORY_SHARE = 0.8
_MEMORY_TRUSTED_SECONDS, _USAGE_TRUSTED_SECONDS = 0.5, 0.05
# So many producers can each send their part of the room that is left, unseen by the others.
_PRODUCERS = 64


@dataclass
class _Reading:
    figures: Any
    until: float
    #: How many bytes may be sent before it is read again, and how many have been.
    budget: float
    sent: int = 0


class Admission:
    def __init__(self, ledger: "Ledger") -> None:
        self._ledger, self._readings = ledger, dict[Hashable, _Reading]()

    def limits(self, partition: Partition, owners: Iterable[str], size: int) -> dict[str, object]:
        """For chunks of these owners' tags, and of so many bytes together."""
        settings, server = self._ledger.settings, self._ledger.link.master_of(partition.slot)
        memory = self._believed(server, size) or self._read_memory(server)
        (used, most), memory.sent = memory.figures, memory.sent + size
        return {
            "backlog_limit": settings.max_backlog_bytes,
            "owner_share": settings.owner_share,
            "memory_used": used + memory.sent - size,
            "most_memory": most,
            "beside": self._beside(partition, {ANY, *owners}, size) if partition.keys.tag else "{}",
        }

    def _believed(self, subject: Hashable, size: int) -> _Reading | None:
        old = self._readings.get(subject)
        return (
            old if old and old.sent + size <= old.budget and time.monotonic() < old.until else None
        )

    def _read_memory(self, server: Server) -> _Reading:
        """Where Redis does not tell, it seems to have no limit."""
        info = dict(re.findall(rb"\n(\w+):(\d+)", server.ask(b"INFO", b"memory") or b""))
        names = (b"used_memory", b"mem_not_counted_for_evict", b"maxmemory")
        used, not_counted, most = (int(info.get(name, 0)) for name in names)
        figures = used - not_counted, int(most * MEMORY_SHARE)
        budget = (figures[1] - figures[0]) / _PRODUCERS if most else inf
        reading = _Reading(figures, time.monotonic() + _MEMORY_TRUSTED_SECONDS, budget)
        self._readings[server] = reading
        return reading

    def _beside(self, partition: Partition, owners: set[str], size: int) -> str:
        """As JSON: each one's bytes in the other partitions' lanes, and in this master's memory."""
        usage = self._believed("usage", size)
        if not (usage and owners <= usage.figures.keys()):
            usage = self._read_usage(owners.union(usage.figures if usage else ()))
        usage.sent += size
        master, found = self._ledger.link.master_of(partition.slot), {}
        for owner in owners:
            others = [
                (small, bulk, memory if server is master else 0)
                for other, server, (small, bulk, memory) in usage.figures[owner]
                if other is not partition
            ]
            found[owner] = list(map(sum, zip((0, 0, 0), *others, strict=True)))
        return json.dumps(found)

    def _read_usage(self, owners: set[str]) -> _Reading:
        named = sorted(owners - {ANY})
        replies = self._ledger.everywhere("usage", named, patient=False).replies
        masters = {p: self._ledger.link.master_of(p.slot) for p in replies}
        figures = {
            owner: [(p, masters[p], reply[at]) for p, reply in replies.items()]
            for at, owner in enumerate([ANY, *named])
        }
        budget = self._ledger.settings.max_backlog_bytes / _PRODUCERS
        reading = _Reading(figures, time.monotonic() + _USAGE_TRUSTED_SECONDS, budget)
        self._readings["usage"] = reading
        return reading
