"""What the routes of one gateway share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request

from sudokuq.flows.driver import AsyncDriver
from sudokuq.flows.results import Vigil
from sudokuq.flows.session import Session
from sudokuq_producer.gateway.schemas import JOB_EXAMPLE

# Thousands of requests may be waiting, and notifications do the waking.
_RECHECK_SECONDS = 10


@dataclass(frozen=True)
class Gateway:
    session: Session
    driver: AsyncDriver
    max_body_bytes: int

    def vigil(self, timeout: float | None) -> Vigil:
        return Vigil(self.session, timeout, _RECHECK_SECONDS)


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


Here = Annotated[Gateway, Depends(_gateway)]
JobId = Annotated[str, Path(alias="id", examples=[JOB_EXAMPLE["id"]])]
