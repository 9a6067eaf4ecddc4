"""The ledger's totals and this gateway's requests, in Prometheus's text format."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from prometheus_client import Counter, disable_created_metrics, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from sudokuq.ledger.keys import LANES
from sudokuq.ledger.records import DURATION_BUCKETS_MS, END_STATES, ServiceRecord
from sudokuq.rules.outcomes import STATUSES

MEDIA_TYPE = "text/plain; version=0.0.4"
#: Processes that share a port count in files in the folder that it names, as any may be scraped.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_REQUESTS = Counter(
    "sudokuq_http_requests",
    "Requests that this gateway has answered.",
    ["method", "route", "status"],
    registry=None,
)
_requests_with = cache(_REQUESTS.labels)
disable_created_metrics()  # type: ignore[no-untyped-call]


def count_request(method: str, route: str, status: int) -> None:
    _requests_with(method, route, status).inc()


def render_metrics(service: ServiceRecord | None) -> bytes:
    """With None for a Redis that is away."""
    is_shared = SHARED_FOLDER in os.environ
    requests = MultiProcessCollector(None) if is_shared else _REQUESTS  # type: ignore[no-untyped-call]
    return generate_latest(_Totals(service)) + generate_latest(requests)


@dataclass
class _Totals(Collector):
    service: ServiceRecord | None

    def collect(self) -> Iterator[Metric]:
        service = self.service
        yield GaugeMetricFamily("sudokuq_redis_up", "Whether all of Redis answers.", bool(service))
        if not service:
            return
        total = service.total
        for what in ("boards", "chunks"):
            gauge = GaugeMetricFamily(
                f"sudokuq_waiting_{what}", f"Waiting {what}.", labels=["queue"]
            )
            for lane in LANES:
                gauge.add_metric([lane], total(f"{what}:{lane}"))
            yield gauge
        yield GaugeMetricFamily(
            "sudokuq_backlog_bytes",
            "What counts against the backlog's limit.",
            service.backlog("bytes"),
        )
        yield GaugeMetricFamily(
            "sudokuq_oldest_wait_seconds",
            "Age of the oldest queued chunk.",
            service.oldest_wait_seconds,
        )
        yield GaugeMetricFamily(
            "sudokuq_workers", "Workers that are consuming.", len(service.workers)
        )
        yield _by("sudokuq_boards", "Boards checked.", "status", {s: total(s) for s in STATUSES})
        yield _by("sudokuq_jobs", "Jobs ended.", "state", {s: total(s) for s in END_STATES})
        yield CounterMetricFamily(
            "sudokuq_chunks_resent", "Overdue chunks sent again.", total("resent")
        )
        counts = accumulate(total(f"took:{bound}") for bound in DURATION_BUCKETS_MS)
        buckets = [
            (str(bound / 1000), float(n))
            for bound, n in zip(DURATION_BUCKETS_MS, counts, strict=True)
        ]
        yield HistogramMetricFamily(
            "sudokuq_job_duration_seconds",
            "Time from submit to done.",
            [*buckets, ("+Inf", total("done"))],
            total("took_ms") / 1000,
        )
        for field, meaning in {
            "behind_seconds": "Age of the oldest event that a notifier has not delivered.",
            "pending": "Events that a notifier has taken, and not delivered yet.",
            "expired": "Events that expired before a notifier had delivered them.",
        }.items():
            gauge = GaugeMetricFamily(f"sudokuq_notifier_{field}", meaning, labels=["name"])
            for notifier in service.notifiers:
                gauge.add_metric([notifier.name], getattr(notifier, field))
            yield gauge


def _by(name: str, meaning: str, label: str, counts: dict[str, int]) -> Metric:
    counter = CounterMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        counter.add_metric([value], count)
    return counter
