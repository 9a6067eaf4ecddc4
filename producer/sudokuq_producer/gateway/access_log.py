"""Each request's id, and its line in the log."""

import re
from datetime import UTC, datetime
from random import getrandbits

from starlette.types import Scope

from sudokuq.reports.plain import timestamp
from sudokuq_producer.terminal import terminal

# One word, so that it cannot pass for further fields of the line.
_ID = re.compile(r"[!-~]{1,200}")


def request_id(given: str = "") -> bytes:
    """The caller's, or a new one. It is no secret, and the system's randomness is slow."""
    return given.encode() if given and _ID.fullmatch(given) else b"%032x" % getrandbits(128)


def log(scope: Scope, method: str, status: int, seconds: float, request: bytes) -> None:
    """Other headers and the query string are left out, as they may hold a token or users' data."""
    address, path = (scope.get("client") or "-")[0], scope["raw_path"][:300].decode("latin-1")
    terminal.notice(
        f"{timestamp(datetime.now(UTC))} {address} {scope['owner'] or '-'} {method} {path} "
        f"{status} {seconds * 1000:.1f} ms request={request.decode()} job={scope.get('job', '-')}",
        prefix="",
    )
