"""What only the page calls. It is no part of the API, and may change with the page."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from sudokuq.rules.options import reported_rules
from sudokuq.rules.ruleset import DEFAULT_SIZE
from sudokuq_producer.gateway.schemas import SubmitQuery

router = APIRouter(prefix="/v1/page", include_in_schema=False)


@router.get("/rules")
def rules(query: Annotated[SubmitQuery, Query()]) -> dict[str, Any]:
    """As a submit with this query would read them, for the editor to draw."""
    options = query.job_rules
    return reported_rules(options.resolve(options.size or DEFAULT_SIZE).spec) | {
        "clues": options.clues and list(options.clues),
        "unchecked": options.not_checked(),
    }
