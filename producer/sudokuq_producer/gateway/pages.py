"""Verdicts a page at a time. A download is a run of pages."""

import sys
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from functools import cache
from math import inf
from typing import NamedTuple

from sudokuq.checking import Only, VerdictBlock
from sudokuq.errors import RedisAwayError
from sudokuq.ledger.records import JobRecord
from sudokuq.reports import jsonl
from sudokuq.reports.findings import pieces
from sudokuq.rules.ragged import Indexes
from sudokuq.session import Session, calls, in_thread
from sudokuq.session.batcher import closed
from sudokuq.session.results import Read, Render, block_of
from sudokuq_producer.gateway.limits import DOWNLOAD_MEMORY, MAX_PAGE_BYTES, MAX_PAGE_CHUNKS

#: A chunk, and a position in it.
Cursor = tuple[int, int]
#: From the names of the kept fields.
Header = Callable[[Sequence[str]], bytes]


class Page(NamedTuple):
    job: JobRecord
    texts: list[bytes]
    next: Cursor | None
    #: Whether it reaches as far as the job has been checked.
    caught_up: bool = False


class Pages(NamedTuple):
    """Some of one job's verdicts, in one form."""

    session: Session
    job_id: str
    only: Only
    render: Render[bytes]

    async def page(self, cursor: Cursor, limit: int, most_bytes: int = MAX_PAGE_BYTES) -> Page:
        return await in_thread(self.session.rendering, self._read, cursor, limit, most_bytes)

    async def download(self, job: JobRecord, header: Header) -> AsyncGenerator[list[bytes], None]:
        """Each page reads its chunk anew: unpacked, it is too large to hold for a slow reader."""
        session, missed = self.session, None
        yield [header((await calls.heading(session, job.id)).kept)]
        cursor: Cursor | None = (0, 0)
        while cursor:
            try:
                page = await self.page(cursor, sys.maxsize, DOWNLOAD_MEMORY // 2)
            except RedisAwayError:  # Waited out here, where it holds none of the few threads.
                await Read(session, job.id, deadline=inf)
                continue
            yield page.texts
            # The page may have passed a gap, which no retry fills for us.
            cursor, missed = page.next, page.job.incomplete_error() or missed
            if cursor and page.caught_up:
                if session.is_closed:
                    raise closed()
                await Read(session, job.id, seen=page.job.checked, deadline=inf)
        if missed and not job.ended:
            raise missed

    def _read(self, cursor: Cursor, verdicts_left: int, bytes_left: int) -> Page:
        texts: list[bytes] = []
        for number in range(cursor[0], cursor[0] + MAX_PAGE_CHUNKS):
            wanted = range(number, number + 1)
            read = Read(self.session, self.job_id, wanted, is_long=True)
            job, chunks, following = read.result()
            for block in (block_of(job, stored) for stored in chunks.values()):
                positions = block.select(self.only)
                positions = positions[positions >= (cursor[1] if number == cursor[0] else 0)]
                for piece in pieces(block, positions[:verdicts_left]):
                    if bytes_left <= 0:
                        break
                    texts += (rendered := list(self.render(block, piece.positions)))
                    bytes_left -= sum(map(len, rendered))
                    verdicts_left -= len(piece.positions)
                    positions = positions[len(piece.positions) :]
                if len(positions):
                    return Page(job, texts, (number, int(positions[0])))
            if following == number or following >= job.chunks:
                return Page(job, texts, None if job.ended else max(cursor, (following, 0)), True)
        return Page(job, texts, (following, 0))


def as_array(texts: list[bytes]) -> list[bytes]:
    """In parts, as joining them would take the memory twice."""
    return [b"[", *[part for text in texts for part in (b", ", text)][1:], b"]"]


@cache  # Verdicts are remembered along with what rendered them.
def render_for(explain: bool, one_based: bool) -> Render[bytes]:
    def render(block: VerdictBlock, positions: Indexes) -> Iterator[bytes]:
        if explain:
            return map(b", ".join, jsonl.render_explained(block, positions, one_based))
        return map(b", ".join, jsonl.render(block, positions))

    return render
