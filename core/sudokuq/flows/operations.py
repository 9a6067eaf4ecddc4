"""The clients' methods, as flows that yield the public models."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal

from sudokuq.boards import BoardStream
from sudokuq.errors import BadInputError, ReplyLostError
from sudokuq.flows import calls, finding, results
from sudokuq.flows.flow import Ask, Flow, Need
from sudokuq.flows.options import SubmitOptions
from sudokuq.flows.session import Session
from sudokuq.flows.upload import upload
from sudokuq.ledger import jobs as stored_jobs
from sudokuq.ledger import listing
from sudokuq.ledger.events import EventRecord
from sudokuq.ledger.records import JobRecord, ServiceRecord
from sudokuq.models import Event, Job, Rules, ServiceStatus, Verdict
from sudokuq.reports import jsonl
from sudokuq.reports.selection import parse_only, select
from sudokuq.rules.options import reported_rules
from sudokuq.rules.ruleset import CACHED_RULES


def as_job(record: JobRecord) -> Job:
    return Job.model_validate(record.as_dict(_rules(record.rules)))


def as_event(record: EventRecord) -> Event:
    return Event.model_validate(record.as_dict(as_job(record.job)))


@lru_cache(CACHED_RULES)
def _rules(spec: str) -> Rules:
    return Rules.as_stored(reported_rules(spec))


def submit(session: Session, read: Callable[[], BoardStream], options: SubmitOptions) -> Flow[Job]:
    for step in upload(session, read(), options):
        yield step if isinstance(step, Need) else as_job(step)


def job(session: Session, job_id: str) -> Flow[Job]:
    look = Ask(stored_jobs.read, (job_id, stored_jobs.NO_CHUNKS))
    yield look
    try:
        reading = look.result()
    except ReplyLostError:
        yield look
        reading = look.result()
    session.listener.inbox.forget_news(reading.job.id)
    yield as_job(reading.job)


def jobs(session: Session, job_ids: Iterable[str]) -> Flow[list[Job | None]]:
    if isinstance(job_ids, str):
        raise BadInputError("jobs takes a list of ids; for one id, use job")
    records = calls.jobs(session, list(job_ids))
    for record in filter(None, records):
        session.listener.inbox.forget_news(record.id)
    yield [None if record is None else as_job(record) for record in records]


def wait(session: Session, job_id: str, timeout: float | None) -> Flow[Job]:
    for step in results.until_ended(session, job_id, results.Waiter(session, timeout)):
        if isinstance(step, Need):
            yield step
        elif step.ended:
            yield as_job(step)


def verdicts(
    session: Session, job_id: str, only: str | Iterable[str] | None, timeout: float | None
) -> Flow[Iterator[Verdict]]:
    kinds = parse_only(only)
    for step in results.blocks(session, job_id, results.Waiter(session, timeout)):
        if isinstance(step, Need):
            yield step
            continue
        record, _, block = step
        if block is not None:
            for texts in jsonl.render(block, select(block, kinds)):
                yield map(Verdict.model_validate_json, texts)
        elif error := record.incomplete_error():
            raise error


def list_jobs(session: Session, wanted: listing.Filter) -> Flow[Iterator[Job]]:
    for step in finding.job_pages(session, wanted):
        yield step if isinstance(step, Need) else map(as_job, step.jobs)


def events(
    session: Session, after: str | None, owner: str | None, timeout: float | None
) -> Flow[Iterator[Event]]:
    for step in finding.event_pages(session, after, owner, timeout):
        yield step if isinstance(step, Need) else map(as_event, step.events)


def change(session: Session, action: Literal["cancel", "retry"], job_id: str) -> Flow[Job]:
    yield as_job(calls.change(session, action, job_id))


def delete(session: Session, job_id: str) -> Flow[None]:
    calls.delete(session, job_id)
    yield None


def totals(session: Session) -> Flow[ServiceRecord]:
    """All or nothing: to whoever graphs a counter, a part of it would look like a restart."""
    service = calls.totals(session)
    if service.gap:
        raise service.gap
    yield service


def health(session: Session) -> Flow[None]:
    calls.check_health(session)
    yield None


def status(session: Session, owner: str | None = None) -> Flow[ServiceStatus]:
    yield ServiceStatus.model_validate(calls.status(session, owner))
