"""Hearing how a process's own one-chunk jobs end, with no subscription and no read for each.

A job that is submitted with the inbox's name is announced there when it ends or is removed. As the
inbox was listening before the job existed, a job that is still expected need not be read.

A message is the time, and then for each job its id, its five counts and the length of its verdicts,
each followed by a space, and those verdicts. Long ones are left out, and have to be read.
"""

import re
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sudokuq.ledger.jobs import Reading, Stored
from sudokuq.ledger.records import JobRecord
from sudokuq.rules.outcomes import Counts

Wake = Callable[[], object]
# Of those expected, and of those done. Any further jobs are subscribed to and read as usual.
_MOST_JOBS = 5000
# A job may end before its submitter asks, so its news is kept. A removal is announced as well.
_FRESH_SECONDS = 5.0
_HEAD = re.compile(rb"(\S+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+) ")


class _News(NamedTuple):
    head: re.Match[bytes]
    verdicts: bytes
    finished_ms: int
    heard_at: float


@dataclass(slots=True)
class Expected:
    #: What the submitter knows, once the job is accepted.
    job: JobRecord | None = None
    labels: bytes = b""
    wakes: list[Wake] = field(default_factory=list)


class Inbox:
    """Lives as long as one connection, since it cannot know what it missed between two."""

    def __init__(self) -> None:
        self.name = secrets.token_hex(6)
        self.listening = False
        self._lock = threading.Lock()
        self._expected: dict[str, Expected] = {}
        self._done: OrderedDict[str, tuple[Expected, _News]] = OrderedDict()

    def expect(self, job_id: str) -> Expected | None:
        """Call it before submitting the job. None if the inbox cannot take it."""
        with self._lock:
            if not self.listening or len(self._expected) >= _MOST_JOBS:
                return None
            return self._expected.setdefault(job_id, Expected())

    def expects(self, job_id: str) -> bool:
        return job_id in self._expected

    @property
    def is_empty(self) -> bool:
        return not self._expected

    def on_end(self, job_id: str, wake: Wake) -> bool:
        """Have `wake` called once. False, and no call, if the job is no longer expected."""
        with self._lock:
            if expected := self._expected.get(job_id):
                expected.wakes.append(wake)
        return expected is not None

    def take(self, job_id: str) -> Reading | None:
        """The job with its chunk, if it was done a moment ago. It is given out once."""
        with self._lock:
            expected, news = self._done.pop(job_id, (None, None))
        if not (expected and news and (job := expected.job)):
            return None
        # With a short time to live, the time that the news took to come could matter.
        if time.monotonic() - news.heard_at > _FRESH_SECONDS or job.ttl_ms < 2000 * _FRESH_SECONDS:
            return None
        counts = Counts.from_stored(*map(int, news.head.group(2, 3, 4, 5, 6)))
        done = job._replace(state="done", finished_ms=news.finished_ms, **counts._asdict())
        return Reading(done, [Stored(news.verdicts, expected.labels)])

    def receive(self, message: bytes) -> None:
        now, wakes = time.monotonic(), []
        with self._lock:
            self._drop_old_news(now)
            for news in _parse(message, now):
                job_id = news.head[1].decode(errors="replace")
                self._done.pop(job_id, None)  # It has been deleted since.
                if expected := self._expected.pop(job_id, None):
                    wakes += expected.wakes
                    if news.verdicts:
                        self._done[job_id] = (expected, news)
        for wake in wakes:
            wake()

    def _drop_old_news(self, now: float) -> None:
        while self._done:
            _, oldest = next(iter(self._done.values()))
            if len(self._done) <= _MOST_JOBS and now - oldest.heard_at <= _FRESH_SECONDS:
                return
            self._done.popitem(last=False)

    def forget_news(self, job_id: str) -> None:
        """Whoever has read the job may act on that, and must not be told anything older."""
        if job_id in self._done:
            with self._lock:
                self._done.pop(job_id, None)

    def forget(self, job_id: str) -> None:
        with self._lock:
            self._done.pop(job_id, None)
            expected = self._expected.pop(job_id, None)
        for wake in expected.wakes if expected else ():
            wake()

    def close(self) -> None:
        with self._lock:
            self.listening, job_ids = False, list(self._expected)
            self._done.clear()
        for job_id in job_ids:
            self.forget(job_id)


def _parse(message: bytes, now: float) -> Iterator[_News]:
    at = message.index(b" ") + 1
    finished_ms = int(message[:at])
    while head := _HEAD.match(message, at):
        at = head.end() + int(head[7])
        yield _News(head, message[head.end() : at], finished_ms, now)
