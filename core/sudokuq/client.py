"""The blocking client."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any, Self

from sudokuq.flows import operations
from sudokuq.flows.driver import finish, follow
from sudokuq.flows.finding import Time, job_filter
from sudokuq.flows.flow import Flow, T
from sudokuq.flows.options import SubmitOptions, encoded
from sudokuq.flows.session import Session
from sudokuq.formats.python import stream_of
from sudokuq.formats.python.values import Boards
from sudokuq.models import AnyRules, Event, Job, Names, ServiceStatus, Verdict, rule_options
from sudokuq.settings import Settings


class Client:
    """Submits jobs and reads their verdicts. Safe across threads and after a fork.

    Notices, such as that Redis is away or no worker is alive, go to the `sudokuq` logger.
    """

    def __init__(self, url: str | None = None) -> None:
        self._session = Session(Settings.from_env(url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Jobs go on."""
        self._session.close()

    def submit(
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
        return finish(self._session, flow)

    def job(self, job_id: str) -> Job:
        """The job as it stands."""
        return finish(self._session, operations.job(self._session, job_id))

    def jobs(self, ids: Iterable[str]) -> list[Job | None]:
        """Poll many jobs at once; None for an unknown id."""
        return finish(self._session, operations.jobs(self._session, ids))

    def wait(self, job_id: str, *, timeout: float | None = None) -> Job:
        """Return the job once it is done, failed or cancelled."""
        return finish(self._session, operations.wait(self._session, job_id, timeout))

    def verdicts(
        self, job_id: str, *, only: str | Iterable[str] | None = None, timeout: float | None = None
    ) -> Iterator[Verdict]:
        """Follow the job to its end, in order; then raise if it failed or was cancelled."""
        return self._each(operations.verdicts(self._session, job_id, only, timeout))

    def list_jobs(
        self,
        *,
        state: str | None = None,
        since: Time = None,
        until: Time = None,
        key: str | None = None,
        owner: str | None = None,
    ) -> Iterator[Job]:
        """Jobs, newest first, created from `since` on and before `until`: each a time or an age."""
        wanted = job_filter(state, since, until, key, owner)
        return self._each(operations.list_jobs(self._session, wanted))

    def events(
        self, *, after: str | None = None, owner: str | None = None, timeout: float | None = None
    ) -> Iterator[Event]:
        """Follow the ends of jobs, oldest first, until there is none for `timeout` seconds."""
        return self._each(operations.events(self._session, after, owner, timeout))

    def cancel(self, job_id: str) -> Job:
        """Stop the job. One that has ended is returned unchanged."""
        return finish(self._session, operations.change(self._session, "cancel", job_id))

    def retry(self, job_id: str) -> Job:
        """Queue again what a failed job gave up on. Any other job is returned unchanged."""
        return finish(self._session, operations.change(self._session, "retry", job_id))

    def delete(self, job_id: str) -> None:
        """Remove the job now, and free its key."""
        finish(self._session, operations.delete(self._session, job_id))

    def status(self) -> ServiceStatus:
        """Live workers, the backlog and the latest failed jobs."""
        return finish(self._session, operations.status(self._session))

    def _each(self, flow: Flow[Iterator[T]]) -> Iterator[T]:
        with closing(follow(self._session, flow)) as pieces:
            for piece in pieces:
                yield from piece
