"""What a submit takes besides its boards."""

from dataclasses import dataclass

from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats.labels import encode_metadata
from sudokuq.ledger.tags import checked_owner
from sudokuq.settings import MAX_TTL_SECONDS

MAX_KEY_LENGTH = 1024


@dataclass(slots=True)
class SubmitOptions:
    key: str | None = None
    ttl: float | None = None
    #: How long to go on without progress; None waits for room indefinitely.
    timeout: float | None = 60
    owner: str | None = None
    #: As `encoded` gives it.
    metadata: bytes | None = None

    def __post_init__(self) -> None:
        if self.key is not None and not (isinstance(self.key, str) and self.key):
            raise BadInputError("an idempotency key must be text, and not empty")
        if self.key is not None and len(self.key) > MAX_KEY_LENGTH:
            raise TooLargeError(f"an idempotency key has at most {MAX_KEY_LENGTH} characters")
        checked_owner(self.owner)
        ttl = self.ttl
        if ttl is not None and not (isinstance(ttl, int | float) and 0 < ttl <= MAX_TTL_SECONDS):
            raise BadInputError(f"ttl must be above 0 and at most {MAX_TTL_SECONDS} seconds")


def encoded(metadata: object) -> bytes | None:
    return None if metadata is None else encode_metadata(metadata)
