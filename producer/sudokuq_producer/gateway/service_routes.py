"""The routes about the service as a whole, and the one that only the page calls."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse

from sudokuq import __version__
from sudokuq.errors import ForbiddenError, UnavailableError
from sudokuq.models import ServiceStatus
from sudokuq.rules.options import reported_rules
from sudokuq.rules.ruleset import DEFAULT_SIZE
from sudokuq.session import calls
from sudokuq_producer.gateway import metrics
from sudokuq_producer.gateway.context import CurrentGateway, Owner
from sudokuq_producer.gateway.limits import SCRAPE_SECONDS
from sudokuq_producer.gateway.problems import documented
from sudokuq_producer.gateway.schemas import SubmitQuery, example

router = APIRouter(tags=["service"])
public_router = APIRouter(tags=["service"])
_IDLE = {"waiting_boards": 0, "waiting_chunks": 0}
_STATUS = {
    "workers": 1,
    "waiting_boards": 0,
    "oldest_wait_seconds": 0,
    "failed_jobs": [],
    "backlog_bytes": 0,
    "queues": {"small": _IDLE, "bulk": _IDLE},
    "warnings": [],
    "notifiers": [],
    "worker_details": [{"host": "worker-1", "version": __version__}],
    "ephemeral": False,
}


@router.get("/v1/status", responses={200: example(_STATUS)})
async def status(gateway: CurrentGateway, owner: Owner) -> ServiceStatus:
    """Live workers, the backlog, and the caller's latest failed jobs and notifiers."""
    found = await calls.status(gateway.session, owner)
    return ServiceStatus.model_validate(found if gateway.may_list else found | {"failed_jobs": []})


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses={200: {"content": {"text/plain": {"example": "sudokuq_workers 2.0\n"}}}},
)
async def prometheus_metrics(gateway: CurrentGateway, owner: Owner) -> Response:
    """The figures from Redis, which count all owners' jobs, and this gateway's requests."""
    if owner is not None:
        raise ForbiddenError("the metrics count every owner's jobs, so they need SUDOKUQ_API_TOKEN")
    service = None
    with suppress(UnavailableError, TimeoutError):
        async with asyncio.timeout(SCRAPE_SECONDS):
            service = await calls.totals(gateway.session)
    # To whoever graphs a counter, a part of it would look like a restart.
    whole = None if service and service.gap else service
    return Response(metrics.render_metrics(whole), media_type=metrics.MEDIA_TYPE)


@public_router.get(
    "/healthz",
    responses={200: example({"status": "ok"}), **documented(503)},
    openapi_extra={"security": []},
)
async def health(gateway: CurrentGateway) -> dict[str, str]:
    """Whether this gateway reaches a Redis that takes writes. One that is merely full does."""
    await calls.check_health(gateway.session)
    return {"status": "ok"}


@router.get("/v1/page/rules", include_in_schema=False)
def rules(query: Annotated[SubmitQuery, Query()]) -> dict[str, Any]:
    """As a submit with this query would read them, for the editor to draw.

    Only the page calls it. It is no part of the API, and may change with the page.
    """
    options = query.job_rules
    return reported_rules(options.resolve(options.size or DEFAULT_SIZE).spec) | {
        "clues": options.clues and list(options.clues),
        "unchecked": options.not_checked(),
    }
