"""Submitting a job."""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import ValidationError
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from sudokuq.boards import BoardStream, keeping_digits
from sudokuq.errors import BadInputError, SudokuqError
from sudokuq.ledger.records import JobRecord
from sudokuq.session.chunking import SubmitOptions, read_traceparent
from sudokuq.session.results import FEW_BOARDS
from sudokuq.session.upload import submit_from_loop
from sudokuq_producer.gateway import headers, limits
from sudokuq_producer.gateway.answers import job_json
from sudokuq_producer.gateway.bodies import admitted, first_piece, short_submission
from sudokuq_producer.gateway.context import CurrentGateway, Gateway
from sudokuq_producer.gateway.files import Order
from sudokuq_producer.gateway.problems import bad_parameter, documented, problem_of
from sudokuq_producer.gateway.schemas import (
    JOB_EXAMPLE,
    REPEATABLE,
    VERDICT_EXAMPLE,
    SubmitQuery,
    SubmittedJob,
    example,
    header,
)
from sudokuq_producer.gateway.waiting import waited_for

_SHORT_QUERY_BYTES = 4096
_LOCATION = header("Location", "The job's path.")


router = APIRouter(tags=["jobs"])


@router.post(
    "/v1/jobs",
    status_code=202,
    responses={
        200: {
            "model": SubmittedJob,
            "description": "The job ended within `wait`",
            "headers": _LOCATION,
            **example(JOB_EXAMPLE | {"verdicts": [VERDICT_EXAMPLE]}),
        },
        202: {
            "model": SubmittedJob,
            "description": "Accepted; poll for its verdicts",
            "headers": _LOCATION,
            **example(JOB_EXAMPLE),
        },
        **documented(413, 422, 429),
    },
)
async def submit(
    gateway: CurrentGateway,
    request: Request,
    query: Annotated[SubmitQuery, Query()],
    idempotency_key: Annotated[str | None, Header(alias="Idempotency-Key")] = None,
    traceparent: Annotated[str | None, Header(description="W3C's. Webhooks pass it on.")] = None,
) -> Response:
    """Submit boards as JSON, or a file in any input format with its options as parameters."""
    key = idempotency_key and headers.idempotency_key(idempotency_key)
    trace = traceparent and read_traceparent(traceparent)  # Its standard says to ignore a bad one.
    owner, metadata = request.scope["owner"], query.encoded_metadata
    options = SubmitOptions(key, query.ttl, limits.ROOM_SECONDS, owner, metadata, trace or None)
    job, answer = await _accepted(gateway, request, query, options), None
    request.scope["job"] = job.id
    place = {"Location": f"{headers.path_prefix(request.scope)}/v1/jobs/{job.id}"}
    if query.wait:
        with suppress(SudokuqError):  # The job is accepted, so its id must get through.
            job, answer = await waited_for(gateway, job.id, query, place, job.total <= FEW_BOARDS)
    return answer or Response(job_json(job), 202, place, "application/json")


async def plain_submit(gateway: Gateway, scope: Scope, receive: Receive, send: Send) -> None:
    """The same as a plain ASGI app. FastAPI's routing and parameters cost more than a job does."""
    try:
        text, given = scope["query_string"], scope["header"].get
        query = _short_query(text) if len(text) <= _SHORT_QUERY_BYTES else _long_query(text)
        key, trace = given(b"idempotency-key"), given(b"traceparent")
        response = await submit(gateway, Request(scope, receive), query, key, trace)
    except SudokuqError as error:
        response = problem_of(error)
    await response(scope, receive, send)


def _query(text: bytes) -> SubmitQuery:
    given = QueryParams(text)
    values = {name: given.getlist(name) if name in REPEATABLE else given[name] for name in given}
    try:
        return SubmitQuery.model_validate(values)
    except ValidationError as error:
        raise bad_parameter(error.errors()[0], "query") from None


# A long one may hold a link, whose rules take megabytes.
_short_query, _long_query = lru_cache(32)(_query), lru_cache(4)(_query)


async def _accepted(
    gateway: Gateway, request: Request, query: SubmitQuery, options: SubmitOptions
) -> JobRecord:
    givens = query.givens.encode()
    if givens and query.givens_length:
        raise BadInputError("give the puzzles in the body or as a query parameter, not both")
    length = len(givens) or query.givens_length
    said = query.metadata is not None, headers.media_type(request.scope)
    order = Order(query.job_rules, query.input_options, gateway.max_body_bytes, length, *said)

    def as_asked(stream: BoardStream) -> BoardStream:
        options.metadata = options.metadata or stream.metadata
        if query.keep_digits:
            stream.batches = keeping_digits(stream.batches, limits.DRAWN_BOARDS)
        return stream

    arrival = await first_piece(request, order)
    if short := short_submission(arrival, order):
        return await submit_from_loop(gateway.session, partial(as_asked, short), options, True)
    async with admitted(gateway, request, arrival, order, givens) as body:
        if body.length > limits.UPLOAD_BYTES:
            options.timeout = limits.UPLOAD_ROOM_SECONDS
        return await submit_from_loop(
            gateway.session, lambda: as_asked(body.boards()), options, False
        )
