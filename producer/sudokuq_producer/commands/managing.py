"""The commands that look at jobs and the service, find jobs, change one, and tell of their ends."""

import json
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from sudokuq.errors import BadInputError
from sudokuq.reports.plain import harmless, timestamp
from sudokuq_producer.commands.options import open_session, redis_option, say_why_jobs_wait
from sudokuq_producer.commands.running import sigterm_is_success
from sudokuq_producer.terminal import Exit, terminal

if TYPE_CHECKING:
    from sudokuq.ledger.records import JobRecord

_owner_option = click.option("--owner", metavar="NAME", help="Only this owner's.")


def job_line(job: "JobRecord", as_json: bool = False) -> str:
    shown = job.as_dict()
    if as_json:
        return json.dumps(shown, default=timestamp)
    valid, invalid, malformed, solved, unchecked = job.counts
    rest = f", {unchecked:,} unchecked" if unchecked else ""
    parts = [
        f"{job.id} {job.state}: {job.checked:,} of {job.total:,} checked, {valid:,} valid "
        f"({solved:,} solved), {invalid:,} invalid, {malformed:,} malformed{rest}",
        f"created {timestamp(shown['created_at'])}",
    ]
    for name in ("key", "owner", "metadata"):
        if shown[name] is not None:
            parts.append(f"{name} {json.dumps(shown[name], ensure_ascii=False)}")
    if shown["error"]:
        parts.append(shown["error"]["message"])
    return harmless("; ".join(parts))


@click.command(epilog="Example: sudokuq status JOB --json")
@click.argument("jobs", metavar="[JOB]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
@redis_option
def status(jobs: tuple[str, ...], as_json: bool) -> Exit:
    """Show jobs, one a line; with no JOB, show the service."""
    from sudokuq.ledger.records import unknown_job
    from sudokuq.ledger.upkeep import write_refusal
    from sudokuq.session import calls

    session = open_session()
    if not jobs:
        service = calls.status(session).result()
        if as_json:
            terminal.print(json.dumps(service))
        else:
            lacks_worker = not (service["workers"] or session.call(write_refusal).result())
            terminal.print(*_service_lines(service, lacks_worker))
        return Exit.OK
    records = calls.records(session, jobs).result()
    for job_id, job in zip(jobs, records, strict=True):
        if job is None:
            terminal.notice(str(unknown_job(job_id)))
        else:
            terminal.print(job_line(job, as_json))
    if any(job and not job.ended for job in records):
        say_why_jobs_wait(session)
    return Exit.WRONG_CALL if None in records else Exit.OK


@click.command(epilog="Example: sudokuq cancel JOB")
@click.argument("job")
@redis_option
def cancel(job: str) -> None:
    """Stop a job. It keeps the verdicts that it has."""
    from sudokuq.session import calls

    record = calls.change(open_session(), "cancel", job).result()
    if record.state != "cancelled":
        terminal.notice("the job had already ended, and is left as it is")
    terminal.print(job_line(record))


@click.command(epilog="Example: sudokuq retry JOB")
@click.argument("job")
@redis_option
def retry(job: str) -> Exit:
    """Queue again the boards that a failed job gave up on."""
    from sudokuq.session import calls

    record = calls.change(session := open_session(), "retry", job).result()
    if record.ended:
        terminal.notice(f"the job is {record.state}, not failed, so there is nothing to retry")
    else:
        say_why_jobs_wait(session)
    terminal.print(job_line(record))
    return Exit.SERVICE_TROUBLE if record.state == "cancelled" else Exit.OK


@click.command(epilog="Example: sudokuq delete JOB")
@click.argument("job")
@redis_option
def delete(job: str) -> None:
    """Remove a job and its verdicts now."""
    from sudokuq.session import calls

    calls.delete(open_session(), job).result()
    terminal.print(f"{job} deleted")


def _service_lines(service: dict[str, Any], lacks_worker: bool) -> list[str]:
    return [
        f"workers         {service['workers']}"
        + " (start one with: sudokuq-worker)" * lacks_worker,
        *(
            f"worker          {w['host']}, sudokuq {w['version']}"
            for w in service["worker_details"]
        ),
        f"waiting boards  {service['waiting_boards']:,}",
        f"oldest wait     {service['oldest_wait_seconds']:.1f} s",
        f"failed jobs     {' '.join(service['failed_jobs']) or 'none'}",
        *(f"notifier        {_notifier(**notifier)}" for notifier in service["notifiers"]),
        *(f"warning         {warning}" for warning in service["warnings"]),
    ]


def _notifier(
    name: str, owner: str | None, pending: int, behind_seconds: float, expired: int
) -> str:
    whose = f" (owner {owner})" if owner else ""
    line = f"{name}{whose}: {behind_seconds:.1f} s behind, {pending:,} taken and not delivered"
    return line + f", {expired:,} expired undelivered" * bool(expired)


@click.command("list", epilog="Example: sudokuq list --state failed --since 3d")
@click.option("--state", metavar="S", help="One of queued, running, done, failed, cancelled.")
@click.option("--since", metavar="T", help="Created from then on: a time, or an age such as 12h.")
@click.option("--until", metavar="T", help="Created before then. A time without a zone is UTC.")
@click.option("--key", metavar="KEY", help="Only those with this idempotency key.")
@_owner_option
@click.option("--metadata", metavar="JSON", help="Only those with these keys and values.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N jobs.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
@redis_option
def list_jobs(limit: int | None, as_json: bool, metadata: str | None, **wanted: str | None) -> None:
    """List jobs, newest first."""
    from sudokuq.formats.labels import parse_metadata
    from sudokuq.session import calls

    encoded = None if metadata is None else parse_metadata(metadata)
    job_filter = calls.job_filter(**wanted, metadata=encoded)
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
@click.option(
    "--from",
    "start",
    type=click.Choice(["oldest", "now"]),
    help="Where among the events a new name starts. Default: oldest.",
)
@click.option("--forget", metavar="NAME", help="Remove the place of a notifier that has stopped.")
@redis_option
def notify(
    url: str | None, name: str | None, owner: str | None, start: str | None, forget: str | None
) -> None:
    """Post each job's end to URL as a signed webhook, until stopped.

    An answer of 410 stops it too, with the exit status 3.
    """
    import asyncio

    from sudokuq.ledger.keys import checked_owner
    from sudokuq.ledger.notifiers import checked_name
    from sudokuq.session import deliveries
    from sudokuq_producer.notifier import Notifier, Receiver

    if forget is not None and {url, name, owner, start} == {None}:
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
    session, terminal.is_log = open_session(), True
    if start == "now":
        deliveries.start_from_now(session, name, owner).result()
    asyncio.run(Notifier(session, receiver, name, owner).run())
