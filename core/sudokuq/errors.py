"""Every error that sudokuq raises. Callers tell them apart by `code`."""

from collections.abc import Sequence
from typing import Any, TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


class SudokuqError(Exception):
    """The root of all errors; `code` is the same in Python and over HTTP."""

    code: str
    #: Whether the same call, unchanged, may succeed later.
    retryable = False

    def __init__(self, cause: str = "", advice: str = "", /, **options: Sequence[str] | None):
        """Each option that the advice names has its choices, or None if it is no way out alone."""
        super().__init__(f"{cause}; {advice}" if advice else cause)
        #: The message without its advice about options, and without the name of the input.
        self.cause = cause
        #: The values that may mend it, by option. With an empty list, the user has to find one.
        self.choices = {name: [*values] for name, values in options.items() if values is not None}
        self.options = tuple(options)

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), *self.args), vars(self)


class BadInputError(SudokuqError):
    code = "bad_input"


class BrokenError(BadInputError):
    """Text that does not decode, or a document that does not parse."""


class LiteralError(BrokenError):
    def __init__(self, line: int, flaw: str) -> None:
        super().__init__(f"line {line}: this is not JSON or a list: {flaw}")
        self.flaw = flaw


class UnrelatedError(BadInputError):
    """The input holds no boards, and nothing in it suggests that it was meant to."""


class EmptyError(UnrelatedError):
    pass


class StrangeRuleError(BadInputError):
    """A rule in a shape or of a type that we do not know, which may yet make sense to others."""


class TooLargeError(SudokuqError):
    code = "too_large"


class UnknownJobError(SudokuqError):
    code = "unknown_job"


class ForbiddenError(SudokuqError):
    code = "forbidden"


class KeyConflictError(SudokuqError):
    code = "key_conflict"


class BacklogFullError(SudokuqError):
    code = "backlog_full"
    retryable = True


class UnavailableError(SudokuqError):
    code = "unavailable"
    retryable = True


class RedisAwayError(UnavailableError):
    """Redis did not answer, and may well be back in a moment."""

    awaited = "it to come back"


class OlderFormatError(RedisAwayError):
    """What Redis holds has yet to be migrated."""

    awaited = "the migration"


class ReplyLostError(RedisAwayError):
    """A call was sent but not answered, so it may have taken effect."""


class ReadOnlyError(RedisAwayError):
    """The address leads to a replica, as it does in the middle of a failover."""


class WritesRefusedError(RedisAwayError):
    """The master answers, but lacks a disk or a replica for what it would store."""

    awaited = "it to take them again"


class PartitionAwayError(RedisAwayError):
    """A part of a cluster is away, and the call has changed nothing."""


class MisconfiguredError(UnavailableError):
    """Someone has to change the URL, Redis's settings or the release of sudokuq."""

    retryable = False


class WrongKindError(MisconfiguredError):
    """The URL names one server and leads to a cluster, or the other way round."""


class DeniedError(MisconfiguredError):
    """Redis refused the login, or its user lacks a right."""


class ClosedError(UnavailableError):
    """The client or the gateway was closed in the middle of a call."""


class WaitTimeoutError(SudokuqError):
    code = "timeout"
    retryable = True


class EventsLostError(SudokuqError):
    code = "events_lost"


class JobFailedError(SudokuqError):
    code = "job_failed"


class JobCancelledError(SudokuqError):
    code = "job_cancelled"


def saying(error: E, message: str) -> E:
    """With this message, and the same cause and choices."""
    error.args = (message,)
    return error


def as_a(kind: type[E], error: Exception) -> E:
    """The same error, of another class."""
    other = Exception.__new__(kind, *error.args)
    vars(other).update(vars(error))
    return other


def unless_error(result: T | SudokuqError) -> T:
    """A plural call returns each caller's error; this raises one."""
    if isinstance(result, SudokuqError):
        raise result
    return result
