"""The commands that look at jobs and the service, or change a job."""

import json
from typing import Any

import click

from sudokuq_producer.commands.job_lines import job_line
from sudokuq_producer.commands.options import open_session, redis_option
from sudokuq_producer.exits import Exit
from sudokuq_producer.terminal import terminal


@click.command(epilog="Example: sudokuq status JOB --json")
@click.argument("jobs", metavar="[JOB]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
@redis_option
def status(jobs: tuple[str, ...], as_json: bool) -> Exit:
    """Show jobs, one a line; with no JOB, show the service."""
    from sudokuq.ledger.records import unknown_job
    from sudokuq.session import calls

    session = open_session()
    if not jobs:
        service = calls.status(session).result()
        terminal.print(*([json.dumps(service)] if as_json else _service_lines(service)))
        return Exit.OK
    records = calls.jobs(session, jobs).result()
    for job_id, job in zip(jobs, records, strict=True):
        if job is None:
            terminal.notice(str(unknown_job(job_id)))
        else:
            terminal.print(job_line(job, as_json))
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

    record = calls.change(open_session(), "retry", job).result()
    if record.ended:
        terminal.notice(f"the job is {record.state}, not failed, so there is nothing to retry")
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


def _service_lines(service: dict[str, Any]) -> list[str]:
    return [
        f"workers         {service['workers'] or '0 (start one with: sudokuq-worker)'}",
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
