"""What every request passes before its route: who may call, and what HTTP asks of all."""

import asyncio
import hmac
import re
import time
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import FastAPI, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sudokuq.settings import Settings
from sudokuq_producer.gateway import access_log, limits, metrics
from sudokuq_producer.gateway.problems import problem

_PUBLIC_PATHS = ("/", "/healthz", "/openapi.json")
_PAGE_FILES = "/page/"
_JOB = re.compile(r"^/v1/jobs/[^/]+")
_SAFETY_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'; base-uri 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
]


class Guard:
    """Gives routes `owner`, which is None for a caller that sees all, and `header` by its name.

    A route that knows its job's id puts it under `job`, for the log.
    """

    def __init__(
        self, api: FastAPI, submit: ASGIApp, settings: Settings, any_host: bool, logs: bool
    ) -> None:
        self.api, self._submit, self._any_host, self._logs = api, submit, any_host, logs
        self._routes = {*api.openapi()["paths"], *_PUBLIC_PATHS}
        tokens = [*settings.api_tokens, (None, settings.api_token)]
        self._tokens = [(owner, t.encode(errors="surrogateescape")) for owner, t in tokens if t]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        method, path, began = scope["method"], scope["path"], time.monotonic()
        headers = _by_name(scope)
        # Routes see HEAD as GET. The server keeps its own scope, and so sends no body.
        scope = scope | {"method": "GET", "head": True} if method == "HEAD" else scope  # type: ignore[operator]
        scope["header"], scope["owner"] = headers, None
        app: ASGIApp = self._submit if (method, path) == ("POST", "/v1/jobs") else self.api
        app = (None if _is_public(path) else self._refusal(scope, headers)) or app
        request_id = access_log.request_id(headers.get(b"x-request-id", ""))
        exchange = _Exchange(receive, send, request_id, is_arriving=method == "POST")
        try:
            return await app(scope, exchange.receive, exchange.send)
        except Exception:
            if not exchange.status:  # The server's own answer would lack the request's id.
                await Response(status_code=500)(scope, exchange.receive, exchange.send)
            raise
        finally:
            status = exchange.status or 500
            metrics.count_request(method, self._route(path), status)
            if self._logs:
                access_log.log(scope, method, status, time.monotonic() - began, request_id)

    def _route(self, path: str) -> str:
        """One of a few names, whatever is asked for."""
        route = path if path in self._routes else _JOB.sub("/v1/jobs/{id}", path)
        return route if route in self._routes else "other"

    def admits(self, scope: Scope) -> bool:
        """Whether this request needs the right to call, and has it."""
        return not (_is_public(scope["path"]) or self._refusal(scope, _by_name(scope)))

    def _refusal(self, scope: Scope, headers: dict[bytes, str]) -> Response | None:
        if self._tokens:  # Another site's page cannot make a browser add this header.
            scheme, _, text = headers.get(b"authorization", "").partition(" ")
            given = text.strip().encode("latin-1")
            owners = [owner for owner, token in self._tokens if hmac.compare_digest(given, token)]
            if not (owners and scheme.lower() == "bearer"):
                return problem("unauthorized", "send the gateway's token as Authorization: Bearer")
            scope["owner"] = owners[0]
            return None
        host, origin = headers.get(b"host", ""), headers.get(b"origin")
        foreign = headers.get(b"sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (origin is not None and origin.partition("://")[2] != host):
            return problem("forbidden", "requests from other sites' pages are refused")
        # A site can point its own name at this machine, and would then pass as our own page.
        if (origin is not None or not self._any_host) and not _cannot_be_repointed(host):
            return problem(
                "forbidden",
                "without SUDOKUQ_API_TOKEN, reach the gateway as localhost or by its IP address",
            )
        return None


class _Exchange:
    """Sends an early answer at once, but ends it only when the request's body has all arrived.

    Closing on a sender would reset the connection, and it could not read why it was refused.
    """

    def __init__(self, receive: Receive, send: Send, request_id: bytes, is_arriving: bool) -> None:
        self._receive, self._send, self._is_arriving, self.status = receive, send, is_arriving, 0
        self._id_header = (b"x-request-id", request_id)

    async def receive(self) -> Message:
        message = await self._receive()
        self._is_arriving = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], self._id_header, *_SAFETY_HEADERS]
            self.status = message["status"]
        elif self._is_arriving and not message.get("more_body"):
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                while self._is_arriving:
                    await asyncio.wait_for(self.receive(), limits.SILENCE_SECONDS)
            message = {"type": "http.response.body"}
        await self._send(message)


def _by_name(scope: Scope) -> dict[bytes, str]:
    return {name: value.decode("latin-1") for name, value in reversed(scope["headers"])}


def _is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PAGE_FILES)


@lru_cache(16)
def _cannot_be_repointed(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or "localhost"
        return name == "localhost" or bool(ip_address(name))
    except ValueError:
        return False
