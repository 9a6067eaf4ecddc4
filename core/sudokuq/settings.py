"""The SUDOKUQ_* environment variables.

A plain dataclass: importing pydantic-settings would add about 0.3 s to every command.
"""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from sudokuq.errors import BadInputError

MAX_TTL_SECONDS = 10 * 365 * 86400
MEMORY_SCHEME = "memory://"


@dataclass(frozen=True)
class Settings:
    redis_url: str = field(default="redis://localhost:6379/0", repr=False)
    namespace: str = "sudokuq"
    ttl_seconds: float = 86400
    failed_ttl_seconds: float = 7 * 86400
    # A worker renews four times a lease; the rest is slack for one that is short of CPU.
    lease_seconds: float = 2
    max_attempts: int = 5
    max_backlog_mb: float = 256
    owner_share: float = 0.5
    api_token: str | None = field(default=None, repr=False)
    #: Each owner with one of its tokens.
    api_tokens: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # Two leases if SUDOKUQ_LEASE is set. Otherwise longer: a producer may be held up by its own
    # program, and a dropped upload costs more than a chunk sent again.
    upload_lease_seconds: float = 10

    def __post_init__(self) -> None:
        # No colon, so that one namespace's keys can never be another's.
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", self.namespace):
            raise BadInputError(
                f"SUDOKUQ_NAMESPACE is {self.namespace!r}; "
                "use up to 64 letters, digits, '_', '.' and '-'"
            )

    @classmethod
    def from_env(cls, redis_url: str | None = None) -> Self:
        """Read the environment, where an empty variable counts as unset."""
        lease = _number("LEASE", cls.lease_seconds, 0.1, 3600)
        ttl = _number("TTL", cls.ttl_seconds, 0.001, MAX_TTL_SECONDS)
        failed_ttl = max(cls.failed_ttl_seconds, ttl)
        return cls(
            redis_url=redis_url or _text("REDIS_URL") or cls.redis_url,
            namespace=_text("NAMESPACE") or cls.namespace,
            ttl_seconds=ttl,
            failed_ttl_seconds=_number("FAILED_TTL", failed_ttl, 0.001, MAX_TTL_SECONDS),
            lease_seconds=lease,
            max_attempts=int(_number("MAX_ATTEMPTS", cls.max_attempts, 1, 1000, int)),
            max_backlog_mb=_number("MAX_BACKLOG_MB", cls.max_backlog_mb, 0.1, 10**7),
            owner_share=_number("OWNER_SHARE", cls.owner_share, 0.001, 1),
            api_token=_text("API_TOKEN") or None,
            api_tokens=_named_tokens(),
            upload_lease_seconds=2 * lease if _text("LEASE") else cls.upload_lease_seconds,
        )

    @property
    def needs_token(self) -> bool:
        return bool(self.api_token or self.api_tokens)

    @property
    def is_in_memory(self) -> bool:
        return self.redis_url.startswith(MEMORY_SCHEME)

    def with_a_server(self) -> Self:
        """For a process that shares its jobs with others."""
        if self.is_in_memory:
            raise BadInputError(
                "memory:// lives inside one Python process; give the URL of a Redis"
            )
        return self

    @cached_property
    def max_backlog_bytes(self) -> int:
        return int(self.max_backlog_mb * 2**20)


def _text(name: str) -> str:
    return os.environ.get(f"SUDOKUQ_{name}", "").strip()


def _named_tokens() -> tuple[tuple[str, str], ...]:
    """No message shows any part of an entry, since a malformed one may be all token."""
    found: list[tuple[str, str]] = []
    for number, entry in enumerate(
        _text("API_TOKENS").split(",") if _text("API_TOKENS") else (), 1
    ):
        name, _, token = map(str.strip, entry.partition("="))
        place = f"entry {number} of SUDOKUQ_API_TOKENS"
        if not (re.fullmatch(r"[\w.@-]{1,64}", name) and re.fullmatch(r"[^\s=]\S*", token)):
            raise BadInputError(
                f"{place} is not name=token; a name has up to 64 letters, digits, '_', '.', '@' "
                "and '-', and a token has no spaces or commas"
            )
        if token in (_text("API_TOKEN"), *(other for _, other in found)):
            raise BadInputError(f"{place} has a token that is already in use")
        found.append((name, token))
    return tuple(found)


def _number(name: str, default: float, low: float, high: float, kind: type[float] = float) -> float:
    text = _text(name)
    try:
        value = kind(text or default)
        if low <= value <= high:
            return value
    except ValueError:
        pass
    wanted = "a whole number" if kind is int else "a number"
    raise BadInputError(f"SUDOKUQ_{name} is {text!r}; it must be {wanted} from {low} to {high}")
