"""Jobs with as many chunks as a test wants, each of three boards."""

from sudokuq.formats.python import stream_of
from sudokuq.ledger.packing import pack_batch, pack_labels
from sudokuq.ledger.records import Terms
from sudokuq.ledger.uploads import Chunk
from sudokuq.rules.options import RuleOptions
from tests.support.boards import INVALID, VALID

STATUSES = ["valid", "invalid", "malformed"]
_STREAM = stream_of([VALID, INVALID, "?"], RuleOptions())
(_BATCH,) = _STREAM.batches


def chunks_of(job_id, count, key=None, digest="digest", owner=None):
    cells = pack_batch(_STREAM.rules, _BATCH)
    terms = Terms(_STREAM.rules.spec, 600_000, 600_000, owner=owner, key=key)
    return [
        Chunk(
            *(job_id, terms, number, 3, cells, pack_labels(3 * number, _BATCH.labels)),
            *((3 * count, digest if key else "") if number == count - 1 else ()),
        )
        for number in range(count)
    ]
