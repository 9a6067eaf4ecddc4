"""The shapes of a JSON body, as the OpenAPI description gives them.

Nothing is validated by them: a board that cannot be read gets a verdict, not a refusal.
"""

from typing import Annotated, Any, Literal, Required

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypeAliasType, TypedDict

from sudokuq.rules.constraint_types import TYPES
from sudokuq.rules.ruleset import VARIANTS

_closed = with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
_Pair = Annotated[list[int], Field(min_length=2, max_length=2)]
# Said to be an object, it would refuse a value whose type is a TypeScript interface.
_Object = Any
Cell = TypeAliasType(
    "Cell", Annotated[_Pair | str, Field(description='[row, column] from 0, or "r1c1" from 1.')]
)
Board = TypeAliasType(
    "Board",
    Annotated[
        str | list[str | int | list[str | int | None] | None],
        Field(description="Its cells as text, a list of rows or of cells, or an f-puzzles link."),
    ],
)


@with_config(ConfigDict(extra="allow"))
class FPuzzle(TypedDict):
    """An f-puzzles puzzle, with any of its further keys."""

    size: int
    grid: list[list[dict[str, Any]]]


@_closed
class StatedConstraint(TypedDict, total=False):
    """A rule for some cells, such as a killer cage."""

    type: Required[Annotated[str, Field(json_schema_extra={"enum": [*TYPES]})]]
    cells: Required[list[Cell]]
    value: int | None
    bulb: list[Cell] | None
    digits: list[int] | None
    negate: bool | None


@_closed
class StatedRules(TypedDict, total=False):
    """With none, boards are classic and their size is detected."""

    size: int | Literal["any"] | None
    box: _Pair | None
    variants: list[Annotated[str, Field(json_schema_extra={"enum": [*VARIANTS]})]]
    regions: str | list[int | str | list[int | str]] | None
    constraints: list[StatedConstraint]


@_closed
class BoardObject(TypedDict, total=False):
    """One board. As a whole body, its metadata is also the job's."""

    board: Required[Board | FPuzzle]
    givens: Board | FPuzzle | None
    """The puzzle that it answers."""
    rules: StatedRules | FPuzzle | str | None
    id: str | int | None
    """It comes back as text."""
    metadata: _Object
    """An object, which comes back with the verdict."""


@_closed
class Submission(TypedDict, total=False):
    """Boards to check. One that cannot be read gets a malformed verdict."""

    boards: Required[Annotated[list[Board | BoardObject | FPuzzle], Field(min_length=1)]]
    rules: StatedRules | FPuzzle | str | None
    """For every board. Text is JSON, or an f-puzzles link."""
    givens: list[Board | FPuzzle | None] | None
    """For each board, the puzzle that it answers."""
    ids: list[str | int | None] | None
    """For each board, a name that comes back as text."""
    metadata: _Object
    """An object, which comes back with the job."""
