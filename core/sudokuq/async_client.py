"""The client for asyncio."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any, Self

from sudokuq.flows import operations
from sudokuq.flows.async_driver import AsyncDriver
from sudokuq.flows.finding import Time, job_filter
from sudokuq.flows.flow import Flow, T
from sudokuq.flows.options import SubmitOptions, encoded
from sudokuq.flows.session import Session
from sudokuq.formats.python import stream_of
from sudokuq.formats.python.values import Boards, is_quick_to_read
from sudokuq.models import AnyRules, Event, Job, Names, ServiceStatus, Verdict, rule_options
from sudokuq.settings import Settings


class AsyncClient:
    """`Client`, awaited. Small calls are merged, and large inputs are read off the event loop."""

    def __init__(self, url: str | None = None) -> None:
        self._session = Session(Settings.from_env(url))
        self._driver = AsyncDriver(self._session)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections. Jobs go on."""
        driver, self._driver = self._driver, AsyncDriver(self._session)
        await driver.close()

    async def submit(
        self,
        boards: Boards,
        *,
        rules: AnyRules = None,
        givens: Boards | None = None,
        ids: Iterable[object] | None = None,
        key: str | None = None,
        ttl: float | None = None,
        timeout: float | None = 60,
        metadata: Mapping[str, Any] | None = None,
        owner: str | None = None,
        extract: bool = False,
        givens_field: str | None = None,
        ignore: Names = (),
    ) -> Job:
        """Store a job and return it, giving up after `timeout` seconds without progress."""
        job_rules = rule_options(rules, ignore)
        read = partial(stream_of, boards, job_rules, givens, ids, extract, givens_field)
        options = SubmitOptions(key, ttl, timeout, owner, encoded(metadata))
        flow = operations.submit(self._session, read, options)
        quick = all(map(is_quick_to_read, (boards, givens, ids)))
        return await self._driver.finish(flow, "upload", quick)

    async def job(self, job_id: str) -> Job:
        """The job as it stands."""
        return await self._driver.finish(operations.job(self._session, job_id), quick=True)

    async def jobs(self, ids: Iterable[str]) -> list[Job | None]:
        """Poll many jobs at once; None for an unknown id."""
        return await self._driver.finish(operations.jobs(self._session, ids))

    async def wait(self, job_id: str, *, timeout: float | None = None) -> Job:
        """Return the job once it is done, failed or cancelled."""
        return await self._driver.finish(
            operations.wait(self._session, job_id, timeout), quick=True
        )

    def verdicts(
        self, job_id: str, *, only: str | Iterable[str] | None = None, timeout: float | None = None
    ) -> AsyncIterator[Verdict]:
        """Follow the job to its end, in order; then raise if it failed or was cancelled."""
        return self._each(operations.verdicts(self._session, job_id, only, timeout), quick=True)

    def list_jobs(
        self,
        *,
        state: str | None = None,
        since: Time = None,
        until: Time = None,
        key: str | None = None,
        owner: str | None = None,
    ) -> AsyncIterator[Job]:
        """Jobs, newest first, created from `since` on and before `until`: each a time or an age."""
        wanted = job_filter(state, since, until, key, owner)
        return self._each(operations.list_jobs(self._session, wanted))

    def events(
        self, *, after: str | None = None, owner: str | None = None, timeout: float | None = None
    ) -> AsyncIterator[Event]:
        """Follow the ends of jobs, oldest first, until there is none for `timeout` seconds."""
        return self._each(operations.events(self._session, after, owner, timeout))

    async def cancel(self, job_id: str) -> Job:
        """Stop the job. One that has ended is returned unchanged."""
        return await self._driver.finish(operations.change(self._session, "cancel", job_id))

    async def retry(self, job_id: str) -> Job:
        """Queue again what a failed job gave up on. Any other job is returned unchanged."""
        return await self._driver.finish(operations.change(self._session, "retry", job_id))

    async def delete(self, job_id: str) -> None:
        """Remove the job now, and free its key."""
        await self._driver.finish(operations.delete(self._session, job_id))

    async def status(self) -> ServiceStatus:
        """Live workers, the backlog and the latest failed jobs."""
        return await self._driver.finish(operations.status(self._session))

    async def _each(self, flow: Flow[Iterator[T]], quick: bool = False) -> AsyncIterator[T]:
        async with aclosing(self._driver.follow(flow, quick=quick)) as pieces:
            async for piece in pieces:
                for item in piece:
                    yield item
