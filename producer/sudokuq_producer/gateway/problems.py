"""Errors as RFC 9457 problems."""

import json
import traceback
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from sudokuq.errors import BadInputError, SudokuqError
from sudokuq_producer.gateway.schemas import header

MEDIA_TYPE = "application/problem+json"
STATUS_BY_CODE = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "unknown_job": 404,
    "not_acceptable": 406,
    "events_lost": 410,
    "too_large": 413,
    "bad_input": 422,
    "key_conflict": 422,
    "backlog_full": 429,
    "unavailable": 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "2"},
    503: {"Retry-After": "2"},
}
_RETRY_AFTER = header("Retry-After", "The seconds to wait before trying again.")
_DESCRIBED_HEADERS = {
    401: header("WWW-Authenticate", "How to send the token."),
    429: _RETRY_AFTER,
    503: _RETRY_AFTER,
}
_MEANINGS = {
    400: "The request is not HTTP, or its head is too long",
    401: "The token is missing or wrong",
    403: "A browser sent this from another site, or the caller may not see this",
    404: "The job is unknown, expired or deleted",
    406: "Accept rules out every form of the answer",
    410: "Some events after the cursor have expired",
    413: "A limit on size was passed",
    422: "Bad input, or an idempotency key that names another job",
    429: "The backlog is full or the gateway is busy; see Retry-After",
    503: "Redis is away or full; see Retry-After",
}
_TEXT = {"type": "string"}
_PROPERTIES = {
    "type": _TEXT,
    "title": _TEXT,
    "status": {"type": "integer"},
    "code": _TEXT,
    "detail": _TEXT | {"description": "The whole message."},
    "retryable": {"type": "boolean", "description": "Whether the same request may succeed later."},
    "cause": _TEXT | {"description": "The message without its advice about options."},
    "choices": {
        "type": "object",
        "additionalProperties": {"type": "array", "items": _TEXT},
        "description": "The values that may mend the refusal, by query parameter. "
        "With an empty list, the caller has to find the value.",
    },
}
SCHEMA = {"type": "object", "required": [*_PROPERTIES], "properties": _PROPERTIES}


def _body(status: int, code: str, error: SudokuqError) -> dict[str, object]:
    return {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": str(error),
        "retryable": error.retryable,
        "cause": error.cause,
        "choices": error.choices,
    }


def _response(status: int, code: str, error: SudokuqError) -> Response:
    body = json.dumps(_body(status, code, error))
    return Response(body, status, _HEADERS.get(status), MEDIA_TYPE)


def _plain(status: int, detail: str) -> SudokuqError:
    """For a refusal that no error stands behind."""
    error = SudokuqError(detail)
    error.retryable = status in (429, 503)
    return error


def problem(code: str, detail: str, status: int | None = None) -> Response:
    status = status or STATUS_BY_CODE[code]
    return _response(status, code, _plain(status, detail))


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    codes = {status: code for code, status in reversed(STATUS_BY_CODE.items())}
    schema = {"$ref": "#/components/schemas/Problem"}
    return {
        status: {
            "description": _MEANINGS[status],
            "headers": _DESCRIBED_HEADERS.get(status, {}),
            "content": {
                MEDIA_TYPE: {
                    "schema": schema,
                    "example": _body(status, codes[status], _plain(status, _MEANINGS[status])),
                }
            },
        }
        for status in statuses
    }


def _free_frames(error: BaseException | None) -> None:
    """An error is often part of a cycle, and its frames would keep a body or a page in memory."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def problem_of(error: SudokuqError) -> Response:
    _free_frames(error)
    return _response(STATUS_BY_CODE[error.code], error.code, error)


def bad_parameter(found: Mapping[str, Any], *where: str) -> BadInputError:
    """From one of pydantic's errors."""
    place = " ".join(map(str, (*where, *found["loc"])[:2]))
    return BadInputError(f"{place[:80]}: {found['msg']}")


def install(app: FastAPI) -> None:
    @app.exception_handler(SudokuqError)
    async def ours(request: Request, error: SudokuqError) -> Response:
        return problem_of(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem_of(bad_parameter(error.errors()[0]))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        response = problem(code, "the routes are listed at /openapi.json", error.status_code)
        if error.status_code == 405:  # Starlette would name only the first route's methods.
            paths = app.openapi()["paths"].items()
            path = request.scope["path"]
            methods = next((m for p, m in paths if compile_path(p)[0].match(path)), ["get"])
            response.headers["Allow"] = ", ".join(methods).upper().replace("GET", "GET, HEAD")
        return response
