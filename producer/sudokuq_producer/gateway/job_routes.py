"""The routes for jobs that exist: finding, polling and changing them, their verdicts and events."""

import json
from collections.abc import AsyncGenerator, Iterable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from sudokuq.checking import parse_only
from sudokuq.errors import BadInputError, ForbiddenError
from sudokuq.formats.labels import parse_metadata
from sudokuq.ledger.records import JobRecord
from sudokuq.models import Job
from sudokuq.reports import csv, jsonl
from sudokuq.session import calls
from sudokuq.session.results import Read, Render
from sudokuq_producer.gateway.answers import (
    LongAnswer,
    event_json,
    job_json,
    json_answer,
    rules_json,
)
from sudokuq_producer.gateway.context import CurrentGateway, Gateway, JobId, Owner
from sudokuq_producer.gateway.headers import negotiate
from sudokuq_producer.gateway.limits import DOWNLOAD_MEMORY, LISTING_BYTES, LISTING_STEPS
from sudokuq_producer.gateway.pages import Header, Pages, as_array, render_for
from sudokuq_producer.gateway.problems import documented, problem
from sudokuq_producer.gateway.schemas import (
    EVENT_EXAMPLE,
    JOB_EXAMPLE,
    VERDICT_EXAMPLE,
    EventPage,
    EventsQuery,
    Jobs,
    JobsQuery,
    SubmittedJob,
    VerdictPage,
    VerdictsQuery,
    WaitQuery,
    example,
)
from sudokuq_producer.gateway.waiting import waited_for

router = APIRouter(tags=["jobs"])
_A_JOB: dict[str, Any] = {
    "response_model": Job,
    "responses": {200: example(JOB_EXAMPLE), **documented(404, 422, 429)},
}
_STREAMS: dict[str, tuple[Header, Render[bytes]]] = {
    "application/x-ndjson": (lambda kept: b"", jsonl.render_lines),
    "text/csv": (csv.header, csv.render_lines),
}
_FOR_SPREADSHEETS = _STREAMS | {
    "text/csv": (csv.header_for_spreadsheets, partial(csv.render_lines, for_spreadsheets=True))
}
_VARY = {"Vary": "Accept"}
_STATE_HEADER = {
    "Sudokuq-Job-State": {"description": "As a stream starts.", "schema": {"type": "string"}}
}
_PAGE = {
    "verdicts": [VERDICT_EXAMPLE],
    "next": None,
    "state": "done",
    "rules": JOB_EXAMPLE["rules"],
}


@router.get(
    "/v1/jobs",
    responses={200: example({"jobs": [JOB_EXAMPLE], "next": None}), **documented(422, 429)},
    response_model=Jobs,
)
async def poll_many(
    gateway: CurrentGateway, request: Request, owner: Owner, query: Annotated[JobsQuery, Query()]
) -> Response:
    """With `id`, poll those jobs; an unknown id gives null. Without, list jobs, newest first.

    A page of a listing may be short or empty. Go on until `next` is null.
    """
    if query.id:
        return await _polled(gateway, owner, query.id)
    _require_listing(gateway)
    for name in request.query_params.keys() - JobsQuery.model_fields.keys():
        raise BadInputError(f"a listing has no parameter {name[:40]!r}")
    metadata = None if query.metadata is None else parse_metadata(query.metadata)
    wanted = calls.job_filter(
        query.state, query.since, query.until, query.key, owner or query.owner, metadata
    )
    if query.owner not in (None, wanted.owner):
        return _page(gateway, b"jobs", [], None)
    found, cursor = list[bytes](), query.cursor
    for _ in range(LISTING_STEPS):
        limit = query.limit - len(found)
        jobs, cursor = await next(calls.job_pages(gateway.session, wanted, cursor, limit))
        found += map(job_json, jobs)
        if not cursor or len(jobs) == limit or sum(map(len, found)) >= LISTING_BYTES:
            break
    return _page(gateway, b"jobs", found, cursor)


async def _polled(gateway: Gateway, owner: str | None, ids: list[str]) -> Response:
    """It has no cursor, so what one trip to Redis does not carry is streamed."""
    at = 0

    async def more() -> bytes:
        nonlocal at
        found = await calls.first_records(gateway.session, ids[at:])
        start, at = b"," if at else b'{"jobs":[', at + len(found)
        shown = (job_json(j) if j and owner in (None, j.terms.owner) else b"null" for j in found)
        return start + b",".join(shown) + (b"" if at < len(ids) else b"]}")

    async def content() -> AsyncGenerator[list[bytes], None]:
        yield first
        while at < len(ids):
            yield [await more()]

    first = [await more()]
    if at == len(ids):
        return json_answer(gateway.answers, first, 200, {})
    return LongAnswer(gateway.answers, DOWNLOAD_MEMORY, content(), 200, {}, "application/json")


@router.get(
    "/v1/events",
    responses={
        200: example({"events": [EVENT_EXAMPLE], "next": EVENT_EXAMPLE["cursor"]}),
        **documented(410, 422, 429),
    },
    response_model=EventPage,
)
async def events(
    gateway: CurrentGateway, owner: Owner, query: Annotated[EventsQuery, Query()]
) -> Response:
    """How jobs ended, oldest first. With `wait`, the answer is held until there is one."""
    _require_listing(gateway)
    page = await calls.NextEvents(gateway.session, query.after, owner, query.wait, query.limit)
    return _page(gateway, b"events", map(event_json, page.events), page.next)


def _page(gateway: Gateway, name: bytes, items: Iterable[bytes], cursor: str | None) -> Response:
    text = b'{"%b":[%b],"next":%b}' % (name, b",".join(items), json.dumps(cursor).encode())
    return json_answer(gateway.answers, [text], 200, {})


def _job(gateway: Gateway, job: JobRecord) -> Response:
    return json_answer(gateway.answers, [job_json(job)], 200, {})


def _require_listing(gateway: Gateway) -> None:
    if not gateway.may_list:
        raise ForbiddenError(
            "without a token, a job's id is its only secret; set SUDOKUQ_API_TOKEN, "
            "or start the gateway with --allow-listing"
        )


@router.get("/v1/jobs/{id}", response_model=SubmittedJob, responses=_A_JOB["responses"])
async def poll(
    gateway: CurrentGateway, request: Request, job_id: JobId, query: Annotated[WaitQuery, Query()]
) -> Response:
    """The job. With `wait`, the answer is held until it ends, and then has its `verdicts`."""
    if "wait" not in request.query_params:
        return _job(gateway, (await Read(gateway.session, job_id)).job)
    job, answer = await waited_for(gateway, job_id, query, {}, is_small=False)
    return answer or _job(gateway, job)


@router.post("/v1/jobs/{id}/cancel", **_A_JOB)
async def cancel(gateway: CurrentGateway, job_id: JobId) -> Response:
    """Stop the job. One that has ended is returned unchanged."""
    return _job(gateway, await calls.change(gateway.session, "cancel", job_id))


@router.post("/v1/jobs/{id}/retry", **_A_JOB)
async def retry(gateway: CurrentGateway, job_id: JobId) -> Response:
    """Queue again what a failed job gave up on. Any other job is returned unchanged."""
    return _job(gateway, await calls.change(gateway.session, "retry", job_id))


@router.delete("/v1/jobs/{id}", status_code=204, responses=documented(404, 422))
async def delete(gateway: CurrentGateway, job_id: JobId) -> None:
    """Remove the job now, and free its idempotency key."""
    await calls.delete(gateway.session, job_id)


@router.get(
    "/v1/jobs/{id}/verdicts",
    response_model=VerdictPage,
    # Listed here, the streams would blur a generated client's type, and get into its Accept.
    responses={
        200: {"headers": _STATE_HEADER, **example(_PAGE)},
        **documented(404, 406, 422, 429),
    },
)
async def verdicts(
    gateway: CurrentGateway,
    request: Request,
    job_id: JobId,
    query: Annotated[VerdictsQuery, Query()],
) -> Response:
    """Verdicts in order, as far as they are ready.

    For `Accept: application/x-ndjson` or `text/csv`, the whole job is streamed until it ends.
    The header `Sudokuq-Job-State` gives its state at the start. If it fails, is cancelled or
    vanishes after that, the connection is broken off, so that a part never looks whole.
    """
    only, accept = parse_only(query.only or None), ",".join(request.headers.getlist("accept"))
    media_type = negotiate(accept, "application/json", list(_STREAMS))
    if media_type is None:
        return problem("not_acceptable", f"accept one of application/json, {', '.join(_STREAMS)}")
    if media_type in _STREAMS:
        job = (await Read(gateway.session, job_id)).job
        header, render = (_FOR_SPREADSHEETS if query.spreadsheet else _STREAMS)[media_type]
        content = Pages(gateway.session, job_id, only, render).download(job, header)
        headers = {"Sudokuq-Job-State": job.state, **_VARY}
        return LongAnswer(gateway.answers, DOWNLOAD_MEMORY, content, 200, headers, media_type)
    chunk, position = map(int, (query.cursor or "0-0").split("-"))
    render = render_for(query.explain, query.one_based)
    page = await Pages(gateway.session, job_id, only, render).page((chunk, position), query.limit)
    rest = {"next": page.next and f"{page.next[0]}-{page.next[1]}", "state": page.job.state}
    ending = b', %b, "rules": %b}' % (
        json.dumps(rest)[1:-1].encode(),
        rules_json(page.job.terms.rules),
    )
    parts = [b'{"verdicts": ', *as_array(page.texts), ending]
    return json_answer(gateway.answers, parts, 200, _VARY)
