"""The commands that find jobs, and that tell of their ends."""

import json
from itertools import islice

import click

from sudokuq.errors import BadInputError
from sudokuq.reports.times import timestamp
from sudokuq_producer.commands.job_lines import job_line
from sudokuq_producer.commands.options import open_session, redis_option
from sudokuq_producer.commands.running import sigterm_is_success
from sudokuq_producer.terminal import terminal

_owner_option = click.option("--owner", metavar="NAME", help="Only this owner's.")


@click.command("list", epilog="Example: sudokuq list --state failed --since 3d")
@click.option("--state", metavar="S", help="One of queued, running, done, failed, cancelled.")
@click.option("--since", metavar="T", help="Created from then on: a time, or an age such as 12h.")
@click.option("--until", metavar="T", help="Created before then. A time without a zone is UTC.")
@click.option("--key", metavar="KEY", help="Only those with this idempotency key.")
@_owner_option
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N jobs.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
@redis_option
def list_jobs(limit: int | None, as_json: bool, **wanted: str | None) -> None:
    """List jobs, newest first."""
    from sudokuq.session import calls

    job_filter = calls.job_filter(**wanted)
    pages = calls.job_pages(open_session(), job_filter)
    for job in islice((job for page in pages for job in page.result().jobs), limit):
        terminal.print(job_line(job, as_json))


@click.command(epilog="Example: sudokuq events --follow")
@click.option("--after", metavar="CURSOR", help="An event's cursor. Default: from the oldest kept.")
@click.option("--follow", "following", is_flag=True, help="Go on printing them as jobs end.")
@_owner_option
@redis_option
def events(after: str | None, following: bool, owner: str | None) -> None:
    """Print how jobs ended, oldest first, as JSON Lines."""
    from sudokuq.session import calls

    for request in calls.event_pages(open_session(), after, owner, None if following else 0):
        page = request.result()
        terminal.print(*(json.dumps(event.as_dict(), default=timestamp) for event in page.events))
        if page.at_end and not following:
            return


@click.command(epilog="Example: SUDOKUQ_WEBHOOK_SECRET=whsec_... sudokuq notify https://host/hook")
@click.argument("url", required=False)
@click.option(
    "--name", metavar="NAME", help="Keeps its place. Default: from the URL and the owner."
)
@_owner_option
@click.option("--forget", metavar="NAME", help="Remove the place of a notifier that has stopped.")
@redis_option
def notify(url: str | None, name: str | None, owner: str | None, forget: str | None) -> None:
    """Post each job's end to URL as a signed webhook, until stopped."""
    import asyncio

    from sudokuq.ledger.notifiers import checked_name
    from sudokuq.ledger.tags import checked_owner
    from sudokuq.session import deliveries
    from sudokuq_producer.notifier import Notifier, Receiver

    if forget is not None and (url, name, owner) == (None, None, None):
        if not deliveries.forget(open_session(), checked_name(forget)).result():
            raise BadInputError(f"there is no notifier {forget!r}; `sudokuq status` lists them")
        terminal.print(f"{forget} forgotten")
        terminal.notice("a notifier that still runs under it starts again at the oldest event")
        return
    if url is None or forget is not None:
        raise click.UsageError("give a URL, or --forget NAME by itself")
    receiver, owner = Receiver(url), checked_owner(owner)
    name = checked_name(receiver.default_name(owner) if name is None else name)
    sigterm_is_success()
    asyncio.run(Notifier(open_session(), receiver, name, owner).run())
