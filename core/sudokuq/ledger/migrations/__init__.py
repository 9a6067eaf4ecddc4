"""Bringing what older releases stored up to today's format. Only a worker does this.

Nothing else knows an older format. Each step is one short script that leaves its place in Redis,
so any number of workers may take the steps, and any of them may be killed.
"""

import time
from collections.abc import Callable
from pathlib import Path

from sudokuq.errors import DeniedError, RedisAwayError, unless_error
from sudokuq.ledger.keys import FORMAT
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.packing import unpack_verdicts
from sudokuq.ledger.partitions import Partition
from sudokuq.ledger.records import unpack
from sudokuq.ledger.scripts import script_for
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import Counts

_TO_FORMAT_3 = Path(__file__).with_name("to_format_3.lua")
_REPORT_SECONDS = 5


def migrate(ledger: Ledger, report: Callable[[str], object]) -> bool:
    """Says whether it is complete. A partition that is away is left for another call."""
    places = dict.fromkeys([*ledger.partitions, ledger.hub.place])
    jobs, is_complete, reported_at = 0, True, None
    for place in places:
        try:
            while (moved := step(ledger, place)) is not None:
                jobs += moved
                if time.monotonic() - (reported_at or -_REPORT_SECONDS) >= _REPORT_SECONDS:
                    report(f"migrating to format {FORMAT}: {jobs:,} jobs so far")
                    reported_at = time.monotonic()
        except RedisAwayError:
            is_complete = False
        except DeniedError as error:
            raise DeniedError(f"{error}; a migration also needs the right +scan") from None
    if reported_at and is_complete:
        report(f"migrated {jobs:,} jobs to format {FORMAT}")
    return is_complete


def step(ledger: Ledger, place: Partition) -> int | None:
    """Gives how many jobs it moved, or None if nothing was left to do."""
    script = script_for("migrate", place.keys.namespace, place.keys.tag, _TO_FORMAT_3)
    (reply,) = unless_error(ledger.send_each({place: [(script,)]}, patient=False)[place])
    while isinstance(reply, list):
        counts = " ".join(map(str, _count(ledger, place, reply[0].decode(), reply[1]) or ()))
        (reply,) = ledger.send(place, (script, reply[0], counts))
    return None if reply is None else int(reply)


def _count(ledger: Ledger, place: Partition, job_id: str, chunks: int) -> Counts | None:
    """From a job's verdicts. None if it has gone."""
    keys, counts = place.keys, Counts()
    for number in range(chunks):
        names = (keys.job + job_id, keys.about + job_id, f"{keys.verdicts}{job_id}:{number}")
        ((record, about, verdicts),) = ledger.send(place, (b"MGET", *names))
        if isinstance(found := unpack(job_id, record, about), Exception):
            return None
        job, inline = found
        if verdicts := inline.verdicts if inline else verdicts:
            for section in unpack_verdicts(JobRules.from_spec(job.terms.rules), verdicts):
                counts = counts.plus(section.counts())
    return counts
