"""Reading verdicts: a page of JSON, or the whole job as a stream."""

import json
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from sudokuq.flows import operations
from sudokuq.reports import csv, jsonl
from sudokuq.reports.selection import parse_only
from sudokuq.rules.options import reported_rules
from sudokuq_producer.gateway.answers import LongAnswer, json_answer
from sudokuq_producer.gateway.context import CurrentGateway, JobId
from sudokuq_producer.gateway.headers import negotiate
from sudokuq_producer.gateway.limits import DOWNLOAD_MEMORY
from sudokuq_producer.gateway.pages import Header, Render, download, explained, json_page, plain
from sudokuq_producer.gateway.problems import documented, problem
from sudokuq_producer.gateway.schemas import VERDICT_EXAMPLE, VerdictPage, VerdictsQuery

_STREAMS: dict[str, tuple[Header, Render]] = {
    "application/x-ndjson": (lambda kept: b"", jsonl.render_lines),
    "text/csv": (csv.header, csv.render_lines),
}
_FOR_SPREADSHEETS = _STREAMS | {
    "text/csv": (csv.header_for_spreadsheets, partial(csv.render_lines, for_spreadsheets=True))
}
_VARY = {"Vary": "Accept"}
_EXAMPLES = {
    "application/json": {
        "example": {
            "verdicts": [VERDICT_EXAMPLE],
            "next": None,
            "state": "done",
            "rules": {"size": 9, "box": [3, 3], "variants": [], "regions": None},
        }
    },
    "application/x-ndjson": {"example": json.dumps(VERDICT_EXAMPLE) + "\n"},
    "text/csv": {"example": csv.header().decode() + "0,,,,valid,true,false,6,[],,,,,,\n"},
}

router = APIRouter(tags=["jobs"])


@router.get(
    "/v1/jobs/{id}/verdicts",
    response_model=VerdictPage,
    responses={200: {"content": _EXAMPLES}, **documented(404, 406, 422, 429)},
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
        return problem("not_acceptable", f"accept one of {', '.join(_EXAMPLES)}")
    job = await gateway.driver.finish(operations.job(gateway.session, job_id))
    if media_type in _STREAMS:
        form = (_FOR_SPREADSHEETS if query.spreadsheet else _STREAMS)[media_type]
        lines = download(gateway.session, job, gateway.waiter(None), only, *form)
        content = gateway.driver.follow(lines, "render" if job.total > 1 else "call")
        headers = {"Sudokuq-Job-State": job.state, **_VARY}
        return LongAnswer(gateway.answers, DOWNLOAD_MEMORY, content, 200, headers, media_type)
    chunk, position = map(int, query.cursor.split("-"))
    render = partial(explained, one_based=query.one_based) if query.explain else plain
    flow = json_page(gateway.session, job_id, (chunk, position), query.limit, only, render)
    page = await gateway.driver.finish(flow, "render" if job.total > 1 else "call")
    rest = {
        "next": page.next and f"{page.next[0]}-{page.next[1]}",
        "state": page.job.state,
        "rules": reported_rules(page.job.rules),
    }
    parts = [b'{"verdicts": ', *page.as_array, b", " + json.dumps(rest)[1:].encode()]
    return json_answer(gateway.answers, parts, 200, _VARY)
