"""Reading the request headers that have a grammar of their own."""

import re
from collections.abc import Iterator, Sequence

from starlette.types import Scope

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')
_WEIGHT = re.compile(r"q=(0(?:\.\d*)?|\.\d+)")
_STRUCTURED_STRING = re.compile(r'"((?:[ !#-\[\]-~]|\\["\\])*+)"')
_PREFIX = re.compile(r"(?:/[\w~%-][\w.~%-]*+)*+", re.ASCII)


def negotiate(accept: str, default: str, others: Sequence[str]) -> str | None:
    """The media type that `Accept` prefers (RFC 9110, 12.5.1).

    If it wants none of them, the default; or None, if it rules that out too.
    """
    weights = dict(_media_ranges(accept))

    def rank(name: str) -> tuple[float, bool]:
        ranges = (name, f"{name.partition('/')[0]}/*", "*/*")  # The most specific one counts.
        weight = next((weights[pattern] for pattern in ranges if pattern in weights), -1)
        return weight, name in weights

    # On a tie, a wildcard gives the default, and a type that is named wins over it.
    best = max([*filter(weights.__contains__, others), default, *others], key=rank)
    if rank(best)[0] > 0:
        return best
    return None if rank(default)[0] == 0 else default


def _media_ranges(accept: str) -> Iterator[tuple[str, float]]:
    for entry in _QUOTED.sub("", accept.lower()).split(","):
        name, *parameters = map(str.strip, entry.split(";"))
        weight = next(filter(None, map(_WEIGHT.fullmatch, parameters)), None)
        yield name, float(weight[1]) if weight else 1


def media_type(scope: Scope) -> str:
    stated: str = scope["header"].get(b"content-type", "")
    return stated.partition(";")[0].strip().lower()


def idempotency_key(header: str) -> str:
    """The text of a structured-field string (RFC 9651, 3.3.3). Anything else is taken as it is."""
    if quoted := _STRUCTURED_STRING.fullmatch(header):
        return re.sub(r"\\(.)", r"\1", quoted[1])
    return header.encode("latin-1").decode(errors="replace")


def path_prefix(scope: Scope) -> str:
    """`X-Forwarded-Prefix`, if it is a plain path. `//other.site` would lead away from here."""
    prefix: str = scope["header"].get(b"x-forwarded-prefix", "").removesuffix("/")
    return prefix if prefix and _PREFIX.fullmatch(prefix) else ""
