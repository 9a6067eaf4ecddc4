"""What workers do: claim chunks, keep the claim alive, and commit the verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.ledger import Ledger, milliseconds
from sudokuq.ledger.packing import check_packed, no_larger_than
from sudokuq.ledger.partitions import Partition, Turn
from sudokuq.rules.options import JobRules, known_rules

Again = Literal["now", "soon", "no"]
_AGAIN: dict[bytes, Again] = {b"now": "now", b"soon": "soon", b"no": "no"}


class Claimed(NamedTuple):
    chunk: str
    format: int
    rules: str
    cells: bytes


class Claim(NamedTuple):
    id: str
    partition: Partition
    chunks: list[Claimed]
    #: The jobs just left to a newer worker, each with what this one does not know.
    set_aside: list[tuple[str, str]]
    #: When to claim once more without a wake-up. Unless `no`, the ledger counts on it.
    again: Again


class Finished(NamedTuple):
    chunk: str
    verdicts: bytes
    valid: int
    invalid: int
    malformed: int
    solved: int
    unchecked: int


def claim(
    ledger: Ledger,
    turn: Turn,
    claim_id: str,
    lease_seconds: float,
    named_chunk: str = "",
    most: int = CLAIM_SIZE,
    may_return: bool = False,
) -> Claim:
    """Lease the work whose turn it is. Until it is committed, the same id gives the same work."""
    partition = turn.partition
    taken, set_aside, again = ledger.run(
        partition,
        "claim",
        claim=claim_id,
        lease=milliseconds(lease_seconds),
        # With one attempt each, a poisonous job would fail those claimed with it.
        most=most if ledger.settings.max_attempts > 1 else min(most, 1),
        named_chunk=named_chunk,
        may_return=int(may_return),
        known_rules=" ".join(known_rules()),
    )
    chunks = []
    for chunk, version, rules, inline in taken:
        # Lua would copy and hash a large value, so bulk boards go round it.
        cells = inline or ledger.send(partition, (b"GET", partition.keys.cells + chunk.decode()))[0]
        if cells:  # They may just have gone, as when the job is cancelled.
            chunks.append(Claimed(chunk.decode(), version, rules.decode(), cells))
    unknown = [(job_id.decode(), what.decode()) for job_id, what in set_aside]
    again = b"now" if turn.more and may_return else again
    return Claim(claim_id, partition, chunks, unknown, _AGAIN[again])


def renew(ledger: Ledger, claim_ids: Iterable[str], lease_seconds: float) -> None:
    """In every partition, since a worker goes from one to the next under the same id."""
    args = {"claims": " ".join(claim_ids), "lease": milliseconds(lease_seconds)}
    ledger.survey({p: p.command("renew", **args) for p in ledger.partitions}, patient=False)


def check_claimed(claimed: list[Claimed]) -> list[Finished]:
    """In the claim's order. The chunks that share their rules are checked together."""
    groups: dict[str, list[Claimed]] = defaultdict(list)
    for chunk in claimed:
        groups[chunk.rules].append(chunk)
    finished = {}
    for spec, chunks in groups.items():
        packed = check_packed(JobRules.from_spec(spec), [chunk.cells for chunk in chunks])
        for chunk, (verdicts, counts) in zip(chunks, packed, strict=True):
            stored = verdicts if chunk.format == 1 else no_larger_than(chunk.cells, verdicts)
            finished[chunk.chunk] = Finished(chunk.chunk, stored, *counts)
    return [finished[chunk.chunk] for chunk in claimed]


def commit(ledger: Ledger, held: Claim, finished: Sequence[Finished]) -> list[str]:
    """Store verdicts, in the order of their claim. Returns the jobs that ended as failed."""
    failed = ledger.run(held.partition, "commit", finished, claim=held.id)
    return [job_id.decode() for job_id in failed]
