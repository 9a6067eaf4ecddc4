"""The OpenAPI description, with what FastAPI cannot see: the body, the guard and the webhook."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import TypeAdapter

from sudokuq.models import Verdict
from sudokuq_producer.gateway import problems
from sudokuq_producer.gateway.body_schemas import BoardObject, Submission
from sudokuq_producer.gateway.headers import path_prefix
from sudokuq_producer.gateway.schemas import BOARD, header

_REQUEST_ID = "Yours, if it is one word of up to 200 ASCII characters, or a new one."
_SCHEMA = "#/components/schemas/{model}"
_VERDICTS = {"type": ["array", "null"], "items": {"$ref": _SCHEMA.format(model="Verdict")}}
_EVENT = {
    "allOf": [
        {"$ref": _SCHEMA.format(model="Event")},
        {"required": ["data"], "properties": {"data": {"properties": {"verdicts": _VERDICTS}}}},
    ]
}
_WEBHOOK = {
    "operationId": "webhook",
    "description": "Posted at least once by `sudokuq notify`, and signed as a Standard Webhook.",
    "requestBody": {"required": True, "content": {"application/json": {"schema": _EVENT}}},
    "responses": {"2XX": {"description": "Delivered"}, "410": {"description": "Stop sending"}},
}


def install(app: FastAPI, needs_token: bool) -> None:
    @app.get("/openapi.json", include_in_schema=False)
    async def description(request: Request) -> JSONResponse:
        return JSONResponse(spec | {"servers": [{"url": path_prefix(request.scope) or "/"}]})

    spec = app.openapi()
    body = TypeAdapter[Any](Submission | BoardObject).json_schema(ref_template=_SCHEMA)
    verdict = Verdict.model_json_schema(ref_template=_SCHEMA, mode="serialization")
    del verdict["$defs"]  # An explained verdict has brought them.
    spec["components"]["schemas"] |= {
        **body.pop("$defs"),
        "Verdict": verdict,
        "Problem": problems.SCHEMA,
    }
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    spec["security"] = [{"token": []}] if needs_token else []
    spec["paths"]["/v1/jobs"]["post"]["requestBody"] = {"required": True, "content": _bodies(body)}
    spec["webhooks"] = {"job-ended": {"post": _WEBHOOK}}
    for operation in (each for path in spec["paths"].values() for each in path.values()):
        asked = {"name": "X-Request-ID", "in": "header", "schema": {"type": "string"}}
        operation.setdefault("parameters", []).append(asked)
        for answer in operation["responses"].values():
            answer["headers"] = answer.get("headers", {}) | header("X-Request-ID", _REQUEST_ID)
    _simplify(spec["components"])


def _bodies(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        "application/json": {
            "schema": schema,
            "example": {"boards": [BOARD], "rules": {"variants": ["diagonal"]}, "ids": ["first"]},
        },
        "text/plain": {"schema": {"type": "string"}, "example": f"{BOARD}\n{BOARD}\n"},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    }


def _simplify(schema: object) -> None:
    """Generators take a key with a default to be always there, and know lists better than pairs."""
    if isinstance(schema, dict):
        schema.pop("default", None)
        if "prefixItems" in schema:
            schema["items"] = schema.pop("prefixItems")[0]
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            _simplify(part)
