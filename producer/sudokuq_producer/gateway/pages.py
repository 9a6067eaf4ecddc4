"""Verdicts a page at a time, as flows for the gateway's driver."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import VerdictBlock
from sudokuq.flows import results
from sudokuq.flows.session import Flow, Pause, Session
from sudokuq.ledger.records import JobRecord
from sudokuq.reports import jsonl
from sudokuq.reports.findings import Phraser, pieces, written_cells
from sudokuq.reports.selection import Only, select
from sudokuq.reports.sentences import explain_change, explain_repeat
from sudokuq_producer.gateway.limits import MAX_PAGE_CHUNKS

# A badly broken 25×25 board has 50 kB of collisions, so a page is bounded in bytes too.
_PAGE_BYTES = 16 << 20
_sentences = Phraser(explain_repeat)


class Page(NamedTuple):
    job: JobRecord
    verdicts: list[bytes]
    #: The chunk, and the position in it, at which the next page starts.
    next: tuple[int, int] | None

    @property
    def as_array(self) -> bytes:
        return b"[%b]" % b", ".join(self.verdicts)


def read_page(
    session: Session, job_id: str, cursor: tuple[int, int], limit: int, only: Only, explain: bool
) -> Flow[Page]:
    verdicts: list[bytes] = []
    length = 0
    with closing(results.blocks(session, job_id, results.Vigil(session, 0), cursor[0])) as steps:
        for step in steps:
            assert not isinstance(step, Pause)  # With no time to wait, it never does.
            job, number, block = step
            if block is None:
                yield Page(job, verdicts, None if job.ended else max(cursor, (number, 0)))
                return
            positions = select(block.outcomes, only)
            positions = positions[positions >= (cursor[1] if number == cursor[0] else 0)]
            rendered = _render(block, positions[: limit - len(verdicts)], explain)
            for position in positions:
                enough = length > _PAGE_BYTES or len(verdicts) == limit
                if enough:
                    yield Page(job, verdicts, (number, int(position)))
                    return
                verdicts.append(next(rendered))
                length += len(verdicts[-1])
            if cursor[0] + MAX_PAGE_CHUNKS <= number + 1 < job.chunks:
                yield Page(job, verdicts, (number + 1, 0))
                return


def _render(block: VerdictBlock, positions: NDArray[np.intp], explain: bool) -> Iterator[bytes]:
    for piece, texts in zip(pieces(block, positions), jsonl.render(block, positions), strict=True):
        for place, sentences, changes in _sentences.findings(block, piece) if explain else ():
            sentences += [explain_change(change, piece.origin.symbols) for change in changes]
            board = written_cells(block, piece, int(piece.positions[place]))
            more = json.dumps({"board": board, "sentences": sentences}).encode()
            texts[place] = b"%b, %b" % (texts[place][:-1], more[1:])
        yield from texts
