"""Options that several commands share."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from sudokuq.errors import BadInputError
from sudokuq.formats.options import FORMATS
from sudokuq.rules.ruleset import VARIANTS
from sudokuq.settings import Settings
from sudokuq_producer.terminal import terminal

if TYPE_CHECKING:
    from sudokuq.session import Session

Command = TypeVar("Command", bound=Callable[..., Any])


class Seconds(click.FloatRange):
    name = "number of seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        return self.fail("nan is no number", param, ctx) if math.isnan(seconds) else seconds

    def _describe_range(self) -> str:
        return "0 or more"


def _size(text: str) -> int | str:
    if text != "any" and not text.lstrip("-").isdecimal():
        raise ValueError(f"{text!r} is neither a number nor any")
    return text if text == "any" else int(text)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _remember_url(context: click.Context, _: click.Parameter, url: str | None) -> None:
    if url is not None:
        context.meta["redis_url"] = url


redis_option = click.option(
    "--redis",
    metavar="URL",
    expose_value=False,
    callback=_remember_url,
    help="Where Redis is. Default: $SUDOKUQ_REDIS_URL, or redis://localhost:6379/0.",
)


def current_settings() -> Settings:
    return Settings.from_env(click.get_current_context().meta.get("redis_url")).with_a_server()


def open_session() -> "Session":
    from sudokuq.session import Session

    return Session(current_settings(), terminal.notice)


def say_why_jobs_wait(session: "Session") -> None:
    """For a command that leaves its user with a job that has not ended."""
    from sudokuq.session.head_count import why_jobs_wait

    if cause := why_jobs_wait(session.ledger):
        session.notify(cause)


input_options = _together(
    click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False)),
    click.option(
        "--size",
        type=_size,
        metavar="N",
        help="Cells in a row, 4 to 25, or any. Default: detected for each file.",
    ),
    click.option("--box", metavar="RxC", help="Rows and columns of a box. Default: the squarest."),
    click.option(
        "--variant",
        "variants",
        multiple=True,
        metavar="V",
        shell_complete=lambda context, option, start: [v for v in VARIANTS if v.startswith(start)],
        help=f"A further rule, repeatable: {', '.join(VARIANTS)}.",
    ),
    click.option(
        "--regions", metavar="MAP", help="Jigsaw regions: a label per cell, or a file of them."
    ),
    click.option(
        "--rules",
        metavar="FILE",
        help="Rules for every board: JSON, or an f-puzzles puzzle or link.",
    ),
    click.option(
        "--input-format", metavar="NAME", help=f"One of {', '.join(FORMATS)}. Default: detected."
    ),
    click.option("--encoding", metavar="E", help="The text's encoding. Default: detected."),
    click.option("--symbols", metavar="ALPHABET", help="The digits in order, like 1-9A-G or 0-F."),
    click.option("--field", metavar="F", help="The field to check: a name, or a number from 1."),
    click.option("--id-field", metavar="F", help="The field with each board's id."),
    click.option(
        "--givens-field",
        metavar="F",
        help="The field with the puzzle that a board answers, or none. Default: detected.",
    ),
    click.option(
        "--givens",
        metavar="FILE",
        type=click.Path(readable=False),
        help="The puzzles that the boards answer, joined to them by id.",
    ),
    click.option(
        "--rules-field",
        metavar="F",
        help="The field with each board's own rules, or none. Default: rules.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="F",
        help="A field, or a name under unchecked, that is no rule; repeatable.",
    ),
    click.option("--extract", is_flag=True, help="Check the final board in each model's reply."),
    click.option(
        "--keep", multiple=True, metavar="F", help="Copy this field into the verdicts; repeatable."
    ),
)

output_options = _together(
    click.option(
        "--format",
        "form",
        type=click.Choice(["text", "jsonl", "csv", "github"]),
        default="text",
        help="text is for reading; jsonl and csv have every verdict; github annotates files, "
        "though GitHub shows only 10 errors a step.",
    ),
    click.option("--json", "form", flag_value="jsonl", help="The same as --format jsonl."),
    click.option(
        "--only",
        metavar="KINDS",
        help="Print only these: valid, invalid, malformed, unchecked, solved, unsolved.",
    ),
    click.option("--summary", is_flag=True, help="Print the counts alone."),
    click.option("--require-solved", is_flag=True, help="Exit 1 unless every board is solved."),
    click.option(
        "--by", multiple=True, metavar="F", help="Count for each value of this field; repeatable."
    ),
    click.option("--one-based", is_flag=True, help="In words, say r1c1 and count units from 1."),
)

waiting_options = _together(
    click.option("--wait", is_flag=True, help="Wait for the job to end, and print its verdicts."),
    click.option(
        "--timeout", type=Seconds(0), metavar="S", help="Give up waiting after S seconds."
    ),
)


class OutputOptions(NamedTuple):
    form: str
    only: frozenset[str] | None
    summary: bool
    require_solved: bool
    by: Sequence[str]
    one_based: bool


def take_output_options(options: dict[str, Any]) -> OutputOptions:
    """Out of all a command's options, which leaves those of its input."""
    from sudokuq.checking import parse_only

    if options["by"] and options["form"] == "github":
        raise BadInputError("--by gives a table, which --format github cannot show")
    if "keep" in options:
        options["keep"] += options["by"]
    options["only"] = parse_only(options["only"])
    return OutputOptions(*map(options.pop, OutputOptions._fields))
