"""Sudoku validation, in this process or through a queue."""

from importlib import import_module
from typing import TYPE_CHECKING

from sudokuq.errors import SudokuqError

if TYPE_CHECKING:
    from sudokuq.client import AsyncClient, Client
    from sudokuq.models import Collision, Event, Job, Rules, Verdict
    from sudokuq.validation import Verdicts, is_valid, read_boards, validate, validate_many

__version__ = "1.1.0"
__all__ = [
    "AsyncClient",
    "Client",
    "Collision",
    "Event",
    "Job",
    "Rules",
    "SudokuqError",
    "Verdict",
    "Verdicts",
    "is_valid",
    "read_boards",
    "validate",
    "validate_many",
]

# NumPy, redis-py and pydantic each take over 0.1 s to import, so names load on first use.
_HOMES = {
    "client": ("AsyncClient", "Client"),
    "models": ("Collision", "Event", "Job", "Rules", "Verdict"),
    "validation": ("Verdicts", "is_valid", "read_boards", "validate", "validate_many"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"sudokuq.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'sudokuq' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
