"""Sudoku validation, in this process or through a queue."""

from importlib import import_module
from typing import TYPE_CHECKING

from sudokuq.errors import (
    BacklogFullError,
    BadInputError,
    BrokenError,
    ClosedError,
    DeniedError,
    EmptyError,
    EventsLostError,
    ForbiddenError,
    JobCancelledError,
    JobFailedError,
    KeyConflictError,
    LiteralError,
    MisconfiguredError,
    OlderFormatError,
    PartitionAwayError,
    ReadOnlyError,
    RedisAwayError,
    ReplyLostError,
    StrangeRuleError,
    SudokuqError,
    TooLargeError,
    UnavailableError,
    UnknownJobError,
    UnrelatedError,
    WaitTimeoutError,
    WritesRefusedError,
    WrongKindError,
)

if TYPE_CHECKING:
    from sudokuq.checking import VerdictKind
    from sudokuq.client import AsyncClient, Client
    from sudokuq.formats.python.values import Board, Boards
    from sudokuq.models import (
        Cause,
        ChangedGiven,
        Collision,
        Constraint,
        Event,
        Job,
        JobState,
        NotifierStatus,
        QueueStatus,
        Rules,
        ServiceStatus,
        Verdict,
        Violation,
        WorkerStatus,
    )
    from sudokuq.validation import Verdicts, is_valid, read_boards, validate, validate_many

__version__ = "2.0.0"
__all__ = [
    "AsyncClient",
    "BacklogFullError",
    "BadInputError",
    "Board",
    "Boards",
    "BrokenError",
    "Cause",
    "ChangedGiven",
    "Client",
    "ClosedError",
    "Collision",
    "Constraint",
    "DeniedError",
    "EmptyError",
    "Event",
    "EventsLostError",
    "ForbiddenError",
    "Job",
    "JobCancelledError",
    "JobFailedError",
    "JobState",
    "KeyConflictError",
    "LiteralError",
    "MisconfiguredError",
    "NotifierStatus",
    "OlderFormatError",
    "PartitionAwayError",
    "QueueStatus",
    "ReadOnlyError",
    "RedisAwayError",
    "ReplyLostError",
    "Rules",
    "ServiceStatus",
    "StrangeRuleError",
    "SudokuqError",
    "TooLargeError",
    "UnavailableError",
    "UnknownJobError",
    "UnrelatedError",
    "Verdict",
    "VerdictKind",
    "Verdicts",
    "Violation",
    "WaitTimeoutError",
    "WorkerStatus",
    "WritesRefusedError",
    "WrongKindError",
    "is_valid",
    "read_boards",
    "validate",
    "validate_many",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """NumPy, redis-py and pydantic each take over 0.1 s to import, so names load when used."""
        homes = ("models", "checking", "client" if name.endswith("Client") else "validation")
        for home in homes if name in __all__ else ():
            if name in (found := vars(import_module(f"sudokuq.{home}"))):
                return globals().setdefault(name, found[name])
        raise AttributeError(f"module 'sudokuq' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
