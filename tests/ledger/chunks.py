"""Jobs with as many chunks as a test wants, each of three boards."""

from sudokuq.formats.python import stream_of
from sudokuq.ledger.packing import pack_batch, pack_labels
from sudokuq.ledger.uploads import Chunk, Seal
from sudokuq.rules.options import RuleOptions
from tests.support.boards import INVALID, VALID

STATUSES = ["valid", "invalid", "malformed"]
_STREAM = stream_of([VALID, INVALID, "?"], RuleOptions())
(_BATCH,) = _STREAM.batches


def chunks_of(job_id, count, key=None, digest="digest", rules=_STREAM.rules.spec):
    cells, seal = pack_batch(_STREAM.rules, _BATCH), Seal(3 * count, key, digest if key else "")
    return [
        Chunk(
            *(job_id, rules, 600, number, 3, cells, pack_labels(3 * number, _BATCH.labels)),
            seal if number == count - 1 else None,
        )
        for number in range(count)
    ]
