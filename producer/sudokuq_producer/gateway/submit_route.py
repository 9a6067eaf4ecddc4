"""Submitting a job."""

from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sudokuq.boards import BoardStream
from sudokuq.errors import BadInputError, SudokuqError
from sudokuq.flows.flow import Flow
from sudokuq.flows.operations import as_job
from sudokuq.flows.options import SubmitOptions
from sudokuq.flows.results import until_ended
from sudokuq.flows.session import Session
from sudokuq.flows.upload import upload
from sudokuq.formats.labels import parse_metadata
from sudokuq.ledger.records import JobRecord
from sudokuq.models import Job
from sudokuq_producer.gateway import headers, limits
from sudokuq_producer.gateway.answers import json_answer
from sudokuq_producer.gateway.bodies import Body, admitted, first_piece, short_submission
from sudokuq_producer.gateway.context import Gateway, owner_of
from sudokuq_producer.gateway.files import Order
from sudokuq_producer.gateway.pages import Page, json_page, only_verdict, plain
from sudokuq_producer.gateway.problems import documented, problem_of
from sudokuq_producer.gateway.schemas import (
    BOARD,
    JOB_EXAMPLE,
    VERDICT_EXAMPLE,
    SubmitQuery,
    SubmittedJob,
    example,
)

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
_KNOWN_QUERIES = 32
_BODIES: dict[str, Any] = {
    "application/json": {
        "schema": {"$ref": "#/components/schemas/Submission"},
        "example": {"boards": [BOARD], "rules": {"variants": ["diagonal"]}, "ids": ["first"]},
    },
    "text/plain": {"schema": {"type": "string"}, "example": f"{BOARD}\n{BOARD}\n"},
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
}


class _Wishes(NamedTuple):
    """What a query string asks for."""

    order: Order
    wait: float
    ttl: float | None
    metadata: bytes | None
    givens: bytes


@router.post(
    "",
    status_code=202,
    response_model=Job,
    responses={
        200: {
            "model": SubmittedJob,
            "description": "The job ended within `wait`",
            **example(JOB_EXAMPLE | {"verdicts": [VERDICT_EXAMPLE]}),
        },
        202: {"description": "Accepted; see Location", **example(JOB_EXAMPLE)},
        **documented(413, 422, 429),
    },
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
async def submit(
    request: Request,
    query: Annotated[SubmitQuery, Query()],
    idempotency_key: Annotated[str | None, Header()] = None,
) -> Response:
    """Submit boards as JSON, or a file in any input format with its options as parameters."""
    shortcut: Shortcut = request.scope["shortcut"]
    return await _answer(
        shortcut.gateway, request, shortcut.remember(request, query), idempotency_key
    )


class Shortcut:
    """Takes a submit past FastAPI, once FastAPI has checked the same query string.

    Its routing and its parameters would cost more than the job does.
    """

    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app, self.gateway = app, gateway
        self._known: dict[bytes, _Wishes] = {}

    def remember(self, request: Request, query: SubmitQuery) -> _Wishes:
        givens, max_bytes = query.givens.encode(), self.gateway.max_body_bytes
        if givens and query.givens_length:
            raise BadInputError("give the puzzles in the body or as a query parameter, not both")
        length = len(givens) or query.givens_length
        order = Order(query.job_rules, query.input_options, max_bytes, length)
        metadata = None if query.metadata is None else parse_metadata(query.metadata)
        wishes = _Wishes(order, query.wait, query.ttl, metadata, givens)
        if len(self._known) >= _KNOWN_QUERIES:
            self._known.clear()
        if metadata is None:  # It differs from job to job, and would push out those that do not.
            self._known[request.scope["query_string"]] = wishes
        return wishes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_submit = scope.get("method") == "POST" and scope["path"] == router.prefix
        if not (is_submit and (wishes := self._known.get(scope["query_string"]))):
            scope["shortcut"] = self
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            key = request.headers.get("idempotency-key")
            response = await _answer(self.gateway, request, wishes, key)
        except SudokuqError as error:
            response = problem_of(error)
        await response(scope, receive, send)


async def _answer(gateway: Gateway, request: Request, wishes: _Wishes, key: str | None) -> Response:
    job = await _accept(gateway, request, wishes, key and headers.idempotency_key(key))
    prefix = headers.path_prefix(request.headers.get("x-forwarded-prefix", ""))
    place = {"Location": f"{prefix}/v1/jobs/{job.id}"}
    if wishes.wait:
        with suppress(SudokuqError):  # The job is accepted, so its id must get through.
            job, page = await _waited_for(gateway, job, wishes.wait)
            if job.ended:
                content = [_as_json(job)]
                if page and page.next is None:
                    content = [content[0][:-1], b',"verdicts":', *page.as_array, b"}"]
                return json_answer(gateway.answers, content, 200, place)
    return Response(_as_json(job), 202, place, "application/json")


async def _accept(
    gateway: Gateway, request: Request, wishes: _Wishes, key: str | None
) -> JobRecord:
    session, arrival = gateway.session, await first_piece(request, gateway.max_body_bytes)
    owner = await owner_of(request)
    options = SubmitOptions(key, wishes.ttl, limits.ROOM_SECONDS, owner, wishes.metadata)
    if stream := short_submission(arrival, wishes.order):
        return await gateway.driver.finish(_upload(session, stream, options), "upload", quick=True)
    async with admitted(gateway, request, arrival, wishes.order, wishes.givens) as body:
        if body.length > limits.UPLOAD_BYTES:
            options.timeout = limits.UPLOAD_ROOM_SECONDS
        return await gateway.driver.finish(_read_and_upload(session, body, options), "upload")


def _read_and_upload(session: Session, body: Body, options: SubmitOptions) -> Flow[JobRecord]:
    yield from _upload(session, body.boards(), options)


def _upload(session: Session, stream: BoardStream, options: SubmitOptions) -> Flow[JobRecord]:
    if stream.metadata and options.metadata:
        raise BadInputError("give the metadata in the body or as a query parameter, not both")
    options.metadata = options.metadata or stream.metadata
    return upload(session, stream, options)


async def _waited_for(
    gateway: Gateway, job: JobRecord, seconds: float
) -> tuple[JobRecord, Page | None]:
    session, waiter = gateway.session, gateway.waiter(seconds)
    if job.total == 1:
        page = await gateway.latest(only_verdict(session, job.id, waiter))
        return page.job, page
    job = await gateway.latest(until_ended(session, job.id, waiter))
    if not job.ended or job.total > limits.MAX_INLINE_VERDICTS:
        return job, None
    flow = json_page(session, job.id, (0, 0), job.total, None, plain)
    return job, await gateway.driver.finish(flow, "render")


def _as_json(job: JobRecord) -> bytes:
    return as_job(job).model_dump_json().encode()
