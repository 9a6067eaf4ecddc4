"""The models that users receive. Each dumps to the JSON that every other interface gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from types import DynamicClassAttribute
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainSerializer,
    StrictInt,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from sudokuq.caching import BYTES_A_CHARACTER, cache_by_bytes
from sudokuq.errors import BadInputError
from sudokuq.formats.fpuzzles.finding import is_puzzle
from sudokuq.formats.own_rules.loose import stated_rules
from sudokuq.reports.plain import timestamp
from sudokuq.rules.constraints import parse_constraint, parse_constraints
from sudokuq.rules.options import NO_RULES, RuleOptions, cache_by_spec, reported_rules

_Moment = Annotated[
    datetime,
    PlainSerializer(timestamp, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
_Cells = Sequence[str | Sequence[int]]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]


def absent_unless_set(description: str | None = None) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Constraint(_Frozen):
    """A rule for some cells. Each is [row, column] from 0, and may be given as "r1c1" from 1."""

    type: str
    cells: tuple[tuple[int, int], ...]
    value: int | None = absent_unless_set()
    bulb: tuple[tuple[int, int], ...] | None = absent_unless_set()
    digits: tuple[int, ...] | None = absent_unless_set()
    negate: bool | None = absent_unless_set()

    def __init__(
        self,
        *,
        type: str,
        cells: _Cells,
        value: int | None = None,
        bulb: _Cells | None = None,
        digits: Sequence[int] | None = None,
        negate: bool | None = None,
    ) -> None:
        more = {"value": value, "bulb": bulb, "digits": digits, "negate": negate}
        super().__init__(**parse_constraint({"type": type, "cells": cells, **more}).as_dict())

    # Otherwise pydantic would call it for each of a job's constraints, which are checked already.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]


class Rules(_Frozen):
    """The rules of a job. With none, boards are classic and their size is detected."""

    model_config = ConfigDict(extra="forbid")

    size: StrictInt | Literal["any"] | None = None
    box: tuple[StrictInt, StrictInt] | None = None
    variants: tuple[str, ...] = ()
    regions: str | tuple[int | str | tuple[int | str, ...], ...] | None = None
    constraints: tuple[Constraint, ...] = Field(default=(), exclude_if=lambda found: not found)

    if TYPE_CHECKING:  # The fields are what it holds, and this is what it takes.

        def __init__(
            self,
            *,
            size: int | Literal["any"] | None = None,
            box: Sequence[int] | None = None,
            variants: Sequence[str] = (),
            regions: Sequence[int | str | Sequence[int | str]] | None = None,
            constraints: Sequence[Constraint | Mapping[str, Any]] = (),
        ) -> None: ...

    @staticmethod
    @cache_by_spec
    def as_stored(spec: str) -> "Rules":
        """Not checked again, so that a job with the rules of a newer release can be polled."""
        rules = reported_rules(spec)
        constraints = tuple(map(Constraint.model_validate, rules.get("constraints", ())))
        box = rules["box"] and tuple(rules["box"])
        return Rules.model_construct(None, **rules | {"box": box, "constraints": constraints})

    @model_validator(mode="wrap")
    @classmethod
    def _make_sense(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(data, cls):  # As in every job. It was checked when it was made.
            return data
        if isinstance(data, Mapping) and "constraints" in data:
            constraints = parse_constraints(_dumped(data["constraints"] or ()))
            data = {**data, "constraints": [constraint.as_dict() for constraint in constraints]}
        try:
            rules = handler(data)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(["rules", *map(str, first["loc"][:1])])
            raise BadInputError(f"{place[:60]}: {first['msg']}") from None
        rule_options(rules)
        return rules


#: Text is JSON or an f-puzzles link, and an object may be an f-puzzles puzzle.
AnyRules = Rules | Mapping[str, Any] | str | None
#: Of fields: one or several, each a name or a number from 1.
Names = str | int | Iterable[str | int]


def rule_options(rules: AnyRules, ignore: Names = ()) -> RuleOptions:
    if rules is None:
        options = NO_RULES
    elif isinstance(rules, str) or is_puzzle(rules):
        options = stated_rules(rules)
    else:
        options = _options(rules if isinstance(rules, Rules) else Rules.model_validate(rules))
    return options.ignoring(ignore) if ignore else options


@cache_by_bytes(lambda _, rules: len(rules.model_dump_json()) * BYTES_A_CHARACTER)
def _options(rules: Rules) -> RuleOptions:
    constraints = parse_constraints(_dumped(rules.constraints))
    options = RuleOptions.checked(rules.size, rules.box, rules.variants, rules.regions, constraints)
    if options.fixed_size:
        options.resolve(options.fixed_size)  # Refuses a prime size without regions.
    return options


def _dumped(constraints: object) -> object:
    if not isinstance(constraints, list | tuple):
        return constraints
    return [item.model_dump() if isinstance(item, Constraint) else item for item in constraints]


class Collision(_Frozen):
    """One digit that repeats in one unit, with all its cells as (row, column)."""

    unit: str
    unit_index: int | None
    digit: int
    symbol: str | None = absent_unless_set()
    cells: list[tuple[int, int]]


class ChangedGiven(_Frozen):
    """A cell where the answer does not keep the puzzle's digit."""

    cell: tuple[int, int]
    given: int
    found: int | None
    given_symbol: str | None = absent_unless_set()
    found_symbol: str | None = absent_unless_set()


class Violation(_Frozen):
    """A constraint that is broken, with all its cells."""

    type: str
    #: Among the job's constraints and then the board's own. None for `non-consecutive`.
    index: int | None
    cells: list[tuple[int, int]]
    message: str


class Cause(_Frozen):
    """Why a board is malformed, or why a job failed."""

    code: str
    message: str


class Verdict(_Frozen):
    """What was found out about one board."""

    index: int
    id: str | None = absent_unless_set()
    file: str | None = absent_unless_set()
    line: int | None = absent_unless_set()
    status: Literal["valid", "invalid", "malformed", "unchecked"]
    valid: bool
    solved: bool
    filled: int
    collisions: list[Collision]
    changed_givens: list[ChangedGiven] | None = absent_unless_set()
    violations: list[Violation] = Field(default_factory=tuple, exclude_if=lambda found: found == ())  # type: ignore[arg-type]
    #: The names of the rules that the board carries, and that could not be checked.
    unchecked: list[str] | None = absent_unless_set()
    error: Cause | None = absent_unless_set()
    metadata: dict[str, Any] | None = absent_unless_set()

    def __bool__(self) -> bool:
        return self.valid


# JSON has `violations` only under constraints. Without them the field holds (), which dumps leave
# out, and reads as a list. Making that list for every verdict would cost a tenth of their rate.
Verdict.violations = DynamicClassAttribute(lambda verdict: vars(verdict)["violations"] or [])  # type: ignore[assignment]
#: `Verdict.model_validate_json`, without the wrapper that takes a fifth of its time.
parse_verdict: Callable[[bytes], Verdict] = Verdict.__pydantic_validator__.validate_json


class Job(_Frozen):
    """One submission, as it stood when it was read."""

    id: str
    state: JobState
    total: int
    checked: int
    valid: int
    invalid: int
    malformed: int
    solved: int
    unchecked: int = 0
    created_at: _Moment
    finished_at: _Moment | None
    expires_at: _Moment | None
    error: Cause | None
    rules: Rules | None = None
    #: What the reader chose, and what it skipped.
    notes: list[str] = []
    key: str | None = None
    owner: str | None = None
    metadata: dict[str, Any] | None = None
    #: The W3C header of its submit.
    traceparent: str | None = None

    def __hash__(self) -> int:
        return hash(self.id)  # pydantic's own would fail on the list.


class Event(_Frozen):
    """A job has ended."""

    #: The same on every reading, and the `webhook-id` of its webhooks.
    id: str
    #: What `after` takes. A webhook has none.
    cursor: str | None = absent_unless_set()
    type: Literal["job.done", "job.failed", "job.cancelled"]
    timestamp: _Moment
    #: The job as it ended. Once it is gone, its `metadata` and `key` are None.
    data: Job


class NotifierStatus(_Frozen):
    """How far the webhooks under one name are behind."""

    name: str
    owner: str | None
    #: Events that it has taken, and not delivered yet.
    pending: int
    #: The age of the oldest event that it has not delivered, or not read.
    behind_seconds: float
    #: Events that expired before it had delivered them.
    expired: int


class WorkerStatus(_Frozen):
    """A worker that is consuming."""

    #: None for the holder of an owner's token.
    host: str | None
    version: str


class QueueStatus(_Frozen):
    """The work of one queue that is not finished yet."""

    waiting_boards: int
    waiting_chunks: int


class ServiceStatus(_Frozen):
    """The state of the service as a whole."""

    workers: int
    waiting_boards: int
    oldest_wait_seconds: float
    failed_jobs: list[str]
    backlog_bytes: int
    queues: dict[str, QueueStatus]
    warnings: list[str]
    notifiers: list[NotifierStatus] = []
    worker_details: list[WorkerStatus] = []
    #: Whether Redis is known to keep nothing on a disk.
    ephemeral: bool = False
