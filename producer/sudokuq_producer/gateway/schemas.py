"""The parameters of requests, and the shapes of answers for the OpenAPI description."""

from dataclasses import fields
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sudokuq.caching import BYTES_A_CHARACTER, cache_by_bytes
from sudokuq.checking import KINDS
from sudokuq.formats.labels import parse_metadata
from sudokuq.formats.options import FORMATS, MAX_KEPT_FIELDS, InputOptions
from sudokuq.models import Event, Job, JobState, Rules, Verdict, absent_unless_set, rule_options
from sudokuq.rules.options import RuleOptions
from sudokuq.rules.ruleset import VARIANTS, parse_box
from sudokuq.settings import MAX_TTL_SECONDS
from sudokuq_producer.gateway import limits

_Explain = Annotated[
    bool,
    Field(
        description="Add `sentences` to each verdict, a board's own `rules`, `board` if it is "
        "invalid, and `text` if it is malformed."
    ),
]
_OneBased = Annotated[bool, Field(description="Have `sentences` count from 1. Nothing else does.")]
_Name = Annotated[str | None, Field(max_length=200)]
REPEATABLE = ("variant", "variants", "ignore", "keep")
BOARD = "53..7....6.........98" + "." * 60
JOB_EXAMPLE = {
    "id": "5f0c1d7e9a3b4c2d8e6f7a10",
    "state": "done",
    "total": 1,
    "checked": 1,
    "valid": 1,
    "invalid": 0,
    "malformed": 0,
    "solved": 0,
    "unchecked": 0,
    "created_at": "2027-01-05T10:00:00.000Z",
    "finished_at": "2027-01-05T10:00:00.002Z",
    "expires_at": "2027-01-06T10:00:00.002Z",
    "error": None,
    "rules": {"size": 9, "box": [3, 3], "variants": [], "regions": None},
    "notes": [],
    "key": None,
    "owner": None,
    "metadata": {"player": 7},
    "traceparent": None,
}
EVENT_EXAMPLE = {
    "id": "evt_0b9c6f1e2d3a4b5c6d7e8f9a0b1c2d3e",
    "cursor": "1799143200002-0",
    "type": "job.done",
    "timestamp": JOB_EXAMPLE["finished_at"],
    "data": JOB_EXAMPLE,
}
VERDICT_EXAMPLE = {
    "index": 0,
    "status": "valid",
    "valid": True,
    "solved": False,
    "filled": 6,
    "collisions": [],
}


@cache_by_bytes(lambda found, text, _: len(text) + len(repr(found)) * BYTES_A_CHARACTER)
def _beneath(text: str, flags: RuleOptions) -> RuleOptions:
    return rule_options(text).beneath(flags)


class _Query(BaseModel):
    # A mistyped rule must not be ignored: the verdicts would be wrong.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class WaitQuery(BaseModel):
    wait: float = Field(
        0, ge=0, le=limits.MAX_WAIT_SECONDS, description="Seconds to wait for the job to end."
    )
    explain: _Explain = False
    one_based: _OneBased = False


class SubmitQuery(WaitQuery, _Query):
    ttl: float | None = Field(
        None, gt=0, le=MAX_TTL_SECONDS, description="Seconds to keep the finished job."
    )
    metadata: str | None = Field(None, description="A JSON object that comes back with the job.")
    size: Annotated[int, Field(ge=4, le=25)] | Literal["any"] | None = None
    box: _Name = Field(None, examples=["3x3"])
    variant: list[str] = Field([], description=f"Any of {', '.join(VARIANTS)}.")
    regions: str | None = Field(None, max_length=4000, description="A label per cell.")
    rules: str | None = Field(None, description="For every board: JSON, or an f-puzzles link.")
    input_format: _Name = Field(None, description=f"One of {', '.join(FORMATS)}.")
    encoding: _Name = Field(None, description="The text's encoding, if it is not detected.")
    symbols: _Name = Field(None, description="The digits in order, like 1-9A-G.")
    field: _Name = None
    id_field: _Name = None
    givens_field: _Name = Field(None, description="The field with the puzzle, or none.")
    givens: str = Field("", description="The text of a file of puzzles, joined by id.")
    givens_length: int = Field(
        0, ge=0, description="Or that file follows the boards in the body, and has so many bytes."
    )
    rules_field: _Name = Field(None, description="The field with each board's rules, or none.")
    ignore: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=100, description="Fields, or names under `unchecked`, that are no rules."
    )
    extract: bool = Field(False, description="Check the final board in each model's reply.")
    keep: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=MAX_KEPT_FIELDS, description="A file's fields to copy into the verdicts."
    )
    keep_digits: bool = Field(
        False,
        description=f"Have `explain` give the `board` of the first {limits.DRAWN_BOARDS:,} boards, "
        "and of as many that are not full, even if they break nothing.",
    )

    @model_validator(mode="before")
    @classmethod
    def _other_spellings(cls, given: dict[str, Any]) -> dict[str, Any]:
        """As on the command line (`id-field`), and as in JSON (`variants`)."""
        values = {name: value for name, value in given.items() if "-" not in name}
        values |= {name.replace("-", "_"): value for name, value in given.items() if "-" in name}
        if more := values.pop("variants", None):
            more = [more] if isinstance(more, str) else more
            values["variant"] = [*values.get("variant", []), *filter(None, more)]
        return values

    @property
    def job_rules(self) -> RuleOptions:
        """Queries are remembered, and a short link can hold far too much to be kept with one."""
        return self._flags if self.rules is None else _beneath(self.rules, self._flags)

    @cached_property
    def _flags(self) -> RuleOptions:
        box = None if self.box is None else parse_box(self.box)
        variants = [name for names in self.variant for name in names.split(",")]
        return RuleOptions.checked(self.size, box, variants, self.regions).ignoring(self.ignore)

    @cached_property
    def encoded_metadata(self) -> bytes | None:
        return None if self.metadata is None else parse_metadata(self.metadata)

    @cached_property
    def input_options(self) -> InputOptions:
        names = {option.name for option in fields(InputOptions)} - {"keep"}
        return InputOptions(**self.model_dump(include=names), keep=tuple(self.keep))


class JobsQuery(BaseModel):
    id: list[str] = Field([], max_length=limits.MAX_IDS_PER_POLL)
    state: JobState | None = None
    since: _Name = Field(None, description="Created from then on: a time, or an age such as 12h.")
    until: _Name = Field(None, description="Created before then.")
    key: str | None = None
    owner: _Name = None
    metadata: str | None = Field(
        None, description="A JSON object. Only jobs whose metadata has its keys and values."
    )
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE_JOBS)
    cursor: _Name = Field(None, description="A page's `next`.")


class EventsQuery(_Query):
    after: str | None = Field(
        None, max_length=400, description="An event's `cursor`, or a page's `next`."
    )
    wait: float = Field(0, ge=0, le=limits.MAX_WAIT_SECONDS, description="Seconds to wait for one.")
    limit: int = Field(100, ge=1, le=limits.MAX_PAGE_JOBS)


class VerdictsQuery(_Query):
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,9}-[0-9]{1,9}$", description="A page's `next`."
    )
    limit: int = Field(1000, ge=1, le=limits.MAX_PAGE_VERDICTS)
    only: list[Annotated[str, Field(json_schema_extra={"enum": [*KINDS]})]] = []
    explain: _Explain = False
    spreadsheet: bool = Field(
        False,
        description="Start CSV with a byte order mark, and put `'` before an id such as 007.",
    )
    one_based: _OneBased = False


class Jobs(BaseModel):
    jobs: list[Job | None]
    next: str | None = Field(None, description="Only in a listing. Null after its last page.")


class EventPage(BaseModel):
    events: list[Event]
    next: str = Field(description="The `after` of the next request, also if this page is empty.")


class ExplainedVerdict(Verdict):
    board: list[str] | None = absent_unless_set("The cells as written; empty text if empty.")
    sentences: list[str] | None = absent_unless_set(
        "One per collision, changed given and violation; or why it is not solved."
    )
    rules: Rules | None = absent_unless_set("If they are not the job's; without its constraints.")


class SubmittedJob(Job):
    verdicts: list[ExplainedVerdict] | None = absent_unless_set(
        f"After `wait`, if it has ended, with at most {limits.MAX_INLINE_VERDICTS} boards."
    )


class VerdictPage(BaseModel):
    verdicts: list[ExplainedVerdict]
    next: str | None = Field(description="Null only when the job has ended and nothing is left.")
    state: JobState = Field(
        description="The job's. If failed or cancelled, some boards have no verdict."
    )
    rules: Rules


def header(name: str, meaning: str) -> dict[str, Any]:
    """One that an answer always has."""
    return {name: {"description": meaning, "required": True, "schema": {"type": "string"}}}


def example(value: object) -> dict[str, Any]:
    return {"content": {"application/json": {"example": value}}}
