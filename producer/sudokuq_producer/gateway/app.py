"""Putting the gateway together."""

import logging
from functools import partial
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from sudokuq import __version__
from sudokuq.session import Session
from sudokuq.settings import Settings
from sudokuq_producer.gateway import description, job_routes, problems, service_routes, submit_route
from sudokuq_producer.gateway.context import Gateway
from sudokuq_producer.gateway.limits import OUTAGE_SECONDS, RECHECK_SECONDS
from sudokuq_producer.gateway.middleware import Guard

_PAGE = Path(__file__).with_name("page")


def create_app(
    settings: Settings,
    max_body_bytes: int,
    no_auth: bool,
    allow_listing: bool = False,
    access_log: bool = False,
) -> Guard:
    session = Session(settings, logging.getLogger("sudokuq").debug, OUTAGE_SECONDS, RECHECK_SECONDS)
    gateway = Gateway(session, max_body_bytes, settings.needs_token or allow_listing or not no_auth)

    app = FastAPI(
        title="sudokuq",
        version=__version__,
        summary="Submit Sudoku boards, and poll for their verdicts.",
        description="Later releases may add keys, error codes and kinds of unit.",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        openapi_url=None,  # So there are no viewers, which load their scripts from elsewhere.
    )
    app.state.gateway = gateway
    problems.install(app)
    for router in (submit_route.router, job_routes.router, service_routes.router):
        app.include_router(router, responses=problems.documented(400, 401, 403, 503))
    app.include_router(service_routes.public_router)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", response_class=HTMLResponse, tags=["service"], openapi_extra={"security": []})
    async def page() -> FileResponse:
        """The page for people."""
        return FileResponse(_PAGE / "index.html")

    description.install(app, settings.needs_token)
    return Guard(app, partial(submit_route.plain_submit, gateway), settings, no_auth, access_log)
