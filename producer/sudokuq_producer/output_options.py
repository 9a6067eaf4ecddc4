"""What to print. It is checked before anything is submitted, and loads none of the reports."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sudokuq.checking import Only, parse_only
from sudokuq.errors import BadInputError


class OutputOptions(NamedTuple):
    form: str
    only: Only
    summary: bool
    require_solved: bool
    by: Sequence[str]
    one_based: bool


def take_output_options(options: dict[str, Any]) -> OutputOptions:
    """Out of all a command's options, which leaves those of its input."""
    if options["by"] and options["form"] == "github":
        raise BadInputError("--by gives a table, which --format github cannot show")
    if "keep" in options:
        options["keep"] += options["by"]
    options["only"] = parse_only(options["only"])
    return OutputOptions(*map(options.pop, OutputOptions._fields))
