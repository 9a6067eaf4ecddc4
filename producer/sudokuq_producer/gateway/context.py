"""What the routes of one gateway share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from sudokuq.ledger.records import unknown_job
from sudokuq.session import Session
from sudokuq.session.results import Read
from sudokuq_producer.gateway import limits
from sudokuq_producer.gateway.limits import Budget
from sudokuq_producer.gateway.schemas import JOB_EXAMPLE


class Gateway:
    def __init__(self, session: Session, max_body_bytes: int, may_list: bool) -> None:
        self.session, self.max_body_bytes, self.may_list = session, max_body_bytes, may_list
        self.uploads = Budget(limits.MAX_UPLOADS, "uploads")
        self.small_bodies = Budget(limits.SMALL_BODIES_MEMORY, "jobs")
        self.large_bodies = Budget(limits.LARGE_BODIES_MEMORY, "uploads")
        self.answers = Budget(limits.ANSWERS_MEMORY, "downloads")


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _owner(request: Request) -> str | None:
    """None for a caller that sees every owner's jobs."""
    owner: str | None = request.scope["owner"]
    return owner


CurrentGateway = Annotated[Gateway, Depends(_gateway)]
Owner = Annotated[str | None, Depends(_owner)]


async def _visible_job(
    gateway: CurrentGateway,
    owner: Owner,
    job_id: Annotated[str, Path(alias="id", examples=[JOB_EXAMPLE["id"]])],
) -> str:
    if owner is not None and (await Read(gateway.session, job_id)).job.terms.owner != owner:
        raise unknown_job(job_id)
    return job_id


#: Another owner's is unknown.
JobId = Annotated[str, Depends(_visible_job)]
