"""Webhooks, and finding a job among many."""

import secrets
import time
from dataclasses import replace
from statistics import median

from benchmarks.measure import Row, Series, once, timed
from sudokuq.ledger import uploads
from tests.ledger.by_hand import claim, expire_leases
from tests.ledger.chunks import chunks_of
from tests.support.processes import eventually
from tests.support.receiver import Receiver


def end_jobs(bench, deployment, count):
    for job in [deployment.client.submit([board]) for board in bench.lines[:count]]:
        deployment.client.wait(job.id)


def webhooks_a_second(deployment, count):
    """A new notifier's, for the events of so many jobs that have ended."""
    with Receiver() as receiver, receiver.notifier(deployment, "--name", secrets.token_hex(4)):
        eventually(lambda: len(receiver.posts) == count, 120)
        assert len(receiver.delivered()) == count
        return count / (receiver.posts[-1].at - receiver.posts[0].at)


def webhook_rows(bench):
    count = 1000 if bench.quick else 4000
    with bench.deploy() as ours:
        ours.worker(2)
        end_jobs(bench, ours, count)
        rates = Series(webhooks_a_second(ours, count) for _ in range(bench.repeats))
    yield Row("one notifier, to a receiver that checks signatures, events/s", rates, at_least=500)
    with bench.deploy() as ours, Receiver() as receiver:
        ours.worker(2)
        receiver.notifier(ours)
        delays = []
        for board in bench.lines[:30]:
            time.sleep(0.05)  # Long enough to be idle.
            job = ours.client.wait(ours.client.submit([board]).id)
            (post,) = eventually(lambda job=job: receiver.tries(job))
            delays.append((post.at - job.finished_at.timestamp()) * 1000)
    yield Row("  idle, from a job's end to its webhook, ms", once(median(delays)), at_most=50)


def listing_rows(bench):
    count, (chunk,) = 100_000 if bench.quick else 1_000_000, chunks_of("any", 1)
    with bench.deploy(max_attempts=1, max_backlog_mb=2000) as ours:
        failed = ours.client.submit(bench.lines[:1])
        claim(ours)
        expire_leases(ours)
        for first in range(0, count, 1000):
            uploads.submit(
                ours.ledger, [replace(chunk, job_id=f"j{first + n}") for n in range(1000)]
            )
        took = Series()
        for _ in range(5):
            seconds, found = timed(lambda: list(ours.client.list_jobs(state="failed")))
            assert [job.id for job in found] == [failed.id]
            took.append(seconds * 1000)
    yield Row(f"finding the failed job among {count:,}, ms", took, at_most=50)


def metadata_rows(bench):
    """A night's jobs, each checked, of 5,000 players."""
    with bench.deploy() as ours:
        ours.worker(2)
        (chunk,), http = chunks_of("any", 1), ours.gateway()
        for first in range(0, 50_000, 1000):
            metadata = {
                n: b'{"player":%d,"move":%d}' % (n % 5000, n) for n in range(first, first + 1000)
            }
            terms = {f"j{n}": chunk.terms._replace(metadata=text) for n, text in metadata.items()}
            uploads.submit(
                ours.ledger, [replace(chunk, job_id=j, terms=t) for j, t in terms.items()]
            )
        eventually(lambda: ours.total("done") == 50_000, 120)
        query = {"metadata": '{"player": 7}', "since": "12h"}
        ways = {
            "HTTP": lambda: http.get("/v1/jobs", params=query).json()["jobs"],
            "Python": lambda: list(ours.client.list_jobs(metadata={"player": 7}, since="12h")),
        }
        for name, way in ways.items():
            runs = [timed(way) for _ in range(5)]
            assert {len(found) for _, found in runs} == {10}
            took = Series(seconds * 1000 for seconds, _ in runs)
            yield Row(f"one player's jobs among 50,000, by {name}, ms", took, at_most=1000)


def fairness_rows(bench):
    """The workers stand still until the other owner's job is in, so that all 8,000 are ahead."""
    (chunk,) = chunks_of("any", 1, owner="busy")

    def ahead():
        with bench.deploy() as ours:
            (worker := ours.worker(2)).freeze()
            uploads.submit(ours.ledger, [replace(chunk, job_id=f"j{n}") for n in range(8000)])
            job = ours.client.submit(bench.lines[:1], owner="other")
            worker.thaw()
            ours.client.wait(job.id)
            return [event.data.id for event in ours.client.events(timeout=0)].index(job.id)

    first = Series(ahead() for _ in range(bench.repeats))
    yield Row("of another owner's 8,000 waiting jobs, those that go first", first, at_most=200)


def rows(bench):
    yield from webhook_rows(bench)
    yield from fairness_rows(bench)
    yield from listing_rows(bench)
    yield from metadata_rows(bench)
