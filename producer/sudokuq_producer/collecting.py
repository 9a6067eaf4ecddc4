"""Printing a job's verdicts as they arrive. `output` stays apart: `check` imports no redis."""

from math import inf

from sudokuq.errors import JobCancelledError, JobFailedError, WaitTimeoutError
from sudokuq.ledger.records import JobRecord
from sudokuq.session import Session
from sudokuq.session.results import CHUNKS_PER_READ, Read, block_of, follow
from sudokuq_producer.commands.options import OutputOptions
from sudokuq_producer.output import Output
from sudokuq_producer.terminal import Exit, terminal


def collect(
    session: Session, job_id: str, shown: OutputOptions, timeout: float | None, lasting: bool = True
) -> Exit:
    """Print what is ready within `timeout`. A `lasting` job can be read again afterwards."""
    output, trouble = Output(shown), None
    try:
        for read in follow(session, job_id, timeout, CHUNKS_PER_READ * output.needs_all):
            job, chunks, _ = read.result()
            for block in (block_of(job, stored) for stored in chunks.values()):
                output.verdicts(block)
                done = block.start + block.labels.count
                terminal.progress("collecting", done, done / job.total)
            if not output.needs_all:
                terminal.progress("checking", job.checked, job.checked / job.total)
    except (WaitTimeoutError, JobFailedError, JobCancelledError) as error:
        trouble = error
    if not output.needs_all:
        _list_findings(session, job, output)
    status = output.end(job.counts, job.total, job_id if lasting else None)
    if trouble:
        raise trouble
    return status


def _list_findings(session: Session, job: JobRecord, output: Output) -> None:
    """Read only as far as the text report goes."""
    number = 0
    while number < job.chunks and output.wants_more(job.counts):
        read = Read(session, job.id, range(number, number + 1), deadline=inf, is_long=True)
        if (reading := read.result()).next == number:
            return
        for stored in reading.chunks.values():
            output.verdicts(block_of(job, stored))
        number = reading.next
