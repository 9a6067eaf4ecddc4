"""What workers do: claim chunks, keep the claim alive, and commit the verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.ledger import Ledger, milliseconds
from sudokuq.ledger.packing import check_packed, no_larger_than
from sudokuq.ledger.partitions import Partition, Turn
from sudokuq.ledger.records import waiting_in
from sudokuq.rules.options import JobRules

Again = Literal["now", "soon", "no"]


class Claimed(NamedTuple):
    chunk: str
    rules: bytes
    cells: bytes


class Claim(NamedTuple):
    id: str
    partition: Partition
    chunks: list[Claimed]
    #: When to claim once more without a wake-up. Unless `no`, the ledger counts on it.
    again: Again


#: A chunk, its counts and its verdicts.
Finished = tuple[str, str, bytes]


def claim(
    ledger: Ledger,
    turn: Turn,
    claim_id: str,
    lease_seconds: float,
    most: int = CLAIM_SIZE,
    may_return: bool = False,
) -> Claim:
    """Lease the work whose turn it is. Until it is committed, the same id gives the same work."""
    again, names, records = ledger.run(
        turn.partition,
        "claim",
        claim=claim_id,
        lease=milliseconds(lease_seconds),
        # With one attempt each, a poisonous job would fail those claimed with it.
        most=most if ledger.settings.max_attempts > 1 else min(most, 1),
        may_return=int(may_return),
    )
    keys, chunks = turn.partition.keys, []
    for chunk, record in zip(map(bytes.decode, names), records, strict=True):
        about, cells = waiting_in(record)
        if not about:  # Lua would copy and hash a large value, so a bulk job's go round it.
            parts = (keys.about + chunk.partition(":")[0], keys.boards + chunk)
            ((about, cells),) = ledger.send(turn.partition, (b"MGET", *parts))
        if about and cells:  # They may just have gone, as when the job is cancelled.
            chunks.append(Claimed(chunk, about[: about.index(b"\t")], cells))
    when: Again = "now" if turn.more and may_return else again.decode()
    return Claim(claim_id, turn.partition, chunks, when)


def renew(ledger: Ledger, claim_ids: Iterable[str], lease_seconds: float) -> None:
    """In every partition, since a worker goes from one to the next under the same id."""
    ids, lease = " ".join(claim_ids), milliseconds(lease_seconds)
    ledger.everywhere("renew", patient=False, kind="claims", ids=ids, lease=lease)


def check_claimed(claimed: list[Claimed]) -> list[Finished]:
    """In the claim's order. The chunks that share their rules are checked together."""
    groups: dict[bytes, list[Claimed]] = defaultdict(list)
    for chunk in claimed:
        groups[chunk.rules].append(chunk)
    finished = {}
    for spec, chunks in groups.items():
        packed = check_packed(JobRules.from_spec(spec.decode()), [chunk.cells for chunk in chunks])
        for chunk, (verdicts, counts) in zip(chunks, packed, strict=True):
            stored = no_larger_than(chunk.cells, verdicts)
            finished[chunk.chunk] = (chunk.chunk, " ".join(map(str, counts)), stored)
    return [finished[chunk.chunk] for chunk in claimed]


def commit(ledger: Ledger, held: Claim, finished: Sequence[Finished]) -> list[str]:
    """Store verdicts, in the order of their claim. Returns the jobs that ended as failed."""
    failed = ledger.run(held.partition, "commit", [*chain(*finished)], claim=held.id)
    return [job_id.decode() for job_id in failed]
