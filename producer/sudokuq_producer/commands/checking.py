"""The commands that take boards or give verdicts."""

from contextlib import ExitStack, suppress
from typing import Any

import click

from sudokuq.errors import UnavailableError
from sudokuq_producer.commands.options import (
    Seconds,
    current_settings,
    input_options,
    open_session,
    output_options,
    redis_option,
    say_why_jobs_wait,
    waiting_options,
)
from sudokuq_producer.terminal import Exit, terminal


@click.command(epilog="Example: sudokuq check boards.txt --only invalid --format csv")
@input_options
@output_options
def check(**options: Any) -> Exit:
    """Check boards in this process, with no queue.

    INPUT is a file, a folder, a board on one line, or - for standard input (the default).
    """
    from sudokuq.checking import check_stream
    from sudokuq.rules.outcomes import Counts
    from sudokuq_producer.commands.options import take_output_options
    from sudokuq_producer.intake import open_inputs
    from sudokuq_producer.output import Output

    output, counts = Output(take_output_options(options)), Counts()
    for block in check_stream(open_inputs("checking", **options)):
        output.verdicts(block)
        counts = counts.plus(block.counts())
    return output.end(counts, counts.checked)


@click.command(epilog="Example: sudokuq submit boards.txt --wait --summary")
@waiting_options
@click.option("--local", is_flag=True, help="Use a private Redis and worker. Implies --wait.")
@click.option("--key", metavar="KEY", help="Idempotency key: the same key gives the same job.")
@click.option("--ttl", type=Seconds(0), metavar="S", help="Keep the finished job for S seconds.")
@click.option("--metadata", metavar="JSON", help="An object that comes back with the job.")
@click.option("--owner", metavar="NAME", help="Whose job it is. Each owner has keys of its own.")
@click.option("--traceparent", metavar="T", help="A W3C header, for the job's events and webhooks.")
@input_options
@output_options
@redis_option
def submit(
    wait: bool,
    timeout: float | None,
    local: bool,
    key: str | None,
    ttl: float | None,
    metadata: str | None,
    owner: str | None,
    traceparent: str | None,
    **options: Any,
) -> Exit:
    """Queue boards as a job, and print its id.

    INPUT is a file, a folder, a board on one line, or - for standard input (the default).
    """
    from sudokuq.formats.labels import parse_metadata
    from sudokuq.session import upload
    from sudokuq.session.chunking import SubmitOptions
    from sudokuq_producer.commands.options import take_output_options
    from sudokuq_producer.intake import open_inputs

    shapes_output = options["form"] != "text" or any(
        map(options.get, ("only", "summary", "require_solved", "one_based"))
    )
    if shapes_output and not (wait or local):
        terminal.notice("without --wait, submit prints only the job id and ignores output options")
    shown, settings = take_output_options(options), current_settings()
    encoded = None if metadata is None else parse_metadata(metadata)
    submit_options = SubmitOptions(key, ttl, owner=owner, metadata=encoded, traceparent=traceparent)
    if timeout is not None:
        submit_options.timeout = timeout
    stream = open_inputs("submitting", **options)
    with ExitStack() as resources:
        if local:
            from sudokuq_producer.local.stack import private_stack

            session = resources.enter_context(private_stack(settings))
        else:
            session = open_session()
        job = upload.submit(session, lambda: stream, submit_options, is_quick=False)
        if not (wait or local):
            terminal.print(job.id)
            if not job.ended:
                say_why_jobs_wait(session)
            return Exit.OK
        if not local:
            terminal.notice(job.id, prefix="")
        # Only now, so that the reports load while the workers check.
        from sudokuq_producer.collecting import collect

        return collect(session, job.id, shown, timeout, lasting=not local)


@click.command(epilog="Example: sudokuq result JOB --wait --format jsonl")
@click.argument("job")
@waiting_options
@output_options
@redis_option
def result(job: str, wait: bool, timeout: float | None, **options: Any) -> Exit:
    """Print a job's verdicts, as far as they are ready."""
    from sudokuq.session.results import Read
    from sudokuq_producer.collecting import collect
    from sudokuq_producer.commands.options import take_output_options

    shown, session = take_output_options(options), open_session()
    with suppress(UnavailableError):  # Collecting rides out an outage, or reports it.
        for note in Read(session, job).result().job.terms.notes:
            terminal.notice(note)
    return collect(session, job, shown, timeout if wait else timeout or 0)
