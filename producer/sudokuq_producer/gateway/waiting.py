"""The answer to `?wait=`, on a submit or a poll: the job, with its verdicts if they are few."""

from contextlib import suppress

from fastapi import Response

from sudokuq.errors import BacklogFullError
from sudokuq.ledger.records import JobRecord
from sudokuq.session import results
from sudokuq.session.batcher import deadline_in
from sudokuq_producer.gateway.answers import job_json, json_answer
from sudokuq_producer.gateway.context import Gateway
from sudokuq_producer.gateway.limits import MAX_INLINE_VERDICTS
from sudokuq_producer.gateway.pages import Pages, as_array, render_for
from sudokuq_producer.gateway.schemas import WaitQuery


async def waited_for(
    gateway: Gateway, job_id: str, query: WaitQuery, headers: dict[str, str], is_small: bool
) -> tuple[JobRecord, Response | None]:
    """The job, and the answer if it has ended and there is memory for that."""
    session, deadline = gateway.session, deadline_in(query.wait)
    read = results.Read(session, job_id, range(is_small), results.ONCE_ENDED, deadline)
    job, chunks, _ = await read
    if not job.ended:
        return job, None
    content, verdicts, render = [job_json(job)], None, render_for(query.explain, query.one_based)
    if not is_small and job.total <= results.FEW_BOARDS:
        chunks = (await results.Read(session, job_id, range(1))).chunks
    if len(chunks) == job.chunks and results.is_quick_to_render(job, chunks[0]):
        verdicts = list(results.rendered(job, chunks[0], render))
    elif job.total <= MAX_INLINE_VERDICTS:
        page = await Pages(session, job_id, None, render).page((0, 0), job.total)
        verdicts = None if page.next else page.texts
    if verdicts is not None:
        content = [content[0][:-1], b',"verdicts":', *as_array(verdicts), b"}"]
    with suppress(BacklogFullError):
        return job, json_answer(gateway.answers, content, 200, headers)
    return job, None
