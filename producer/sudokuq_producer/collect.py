"""Following a job from the command line, and printing what it found."""

from sudokuq.errors import WaitTimeoutError
from sudokuq.flows import results
from sudokuq.flows.driver import follow
from sudokuq.flows.session import Session
from sudokuq.ledger.records import JobRecord
from sudokuq.rules.outcomes import Counts
from sudokuq_producer.exits import Exit
from sudokuq_producer.output import Output
from sudokuq_producer.output_options import OutputOptions
from sudokuq_producer.terminal import terminal


def collect(
    session: Session, job_id: str, shown: OutputOptions, timeout: float | None, lasting: bool = True
) -> Exit:
    """Print what is ready within `timeout`. A `lasting` job can be read again afterwards."""
    output, waiter = Output(shown), results.Waiter(session, timeout)
    trouble: Exception | None = None
    try:
        if output.needs_all:
            for job, _, block in follow(session, results.blocks(session, job_id, waiter)):
                if block:
                    output.verdicts(block)
                done = block.start + block.labels.count if block else job.checked
                terminal.progress("collecting", done, done / job.total)
        else:
            for job in follow(session, results.until_ended(session, job_id, waiter)):
                terminal.progress("checking", job.checked, job.checked / job.total)
        trouble = job.incomplete_error()
    except WaitTimeoutError as error:
        trouble = error
    if not output.needs_all:
        _list_findings(session, job, output)
    status = output.end(_counts(job), job.total, job_id if lasting else None)
    if trouble:
        raise trouble
    return status


def _list_findings(session: Session, job: JobRecord, output: Output) -> None:
    """Read only as far as the text report goes."""
    if not output.wants_more(_counts(job)):
        return
    for _, _, block in follow(
        session, results.blocks(session, job.id, results.Waiter(session, None))
    ):
        if block:
            output.verdicts(block)
        if block is None or not output.wants_more(_counts(job)):
            return


def _counts(job: JobRecord) -> Counts:
    return Counts(job.valid, job.invalid, job.malformed, job.solved, job.unchecked)
