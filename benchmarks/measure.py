"""Timing contenders in turn, and the rows of the table."""

import time
from dataclasses import dataclass
from statistics import median


class Series(list):
    """One figure per repeat."""

    @property
    def median(self):
        return median(self)

    def __truediv__(self, other):
        """Repeat by repeat, so that a slow minute of the machine cancels out."""
        others = other if isinstance(other, list) else [other] * len(self)
        return Series(mine / theirs for mine, theirs in zip(self, others, strict=True))

    def __rtruediv__(self, number):
        return Series(number / mine for mine in self)

    def __str__(self):
        spread = f" ({_figure(min(self))} to {_figure(max(self))})" if len(self) > 1 else ""
        return _figure(self.median) + spread


def _figure(number):
    return f"{float(f'{number:.3g}'):,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def timed(call, *arguments):
    """The seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - began, result


def cpu_seconds(pids):
    """By each process's own clock, whose id is what Linux's clock_getcpuclockid gives."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def in_turn(repeats, contenders):
    """Run each contender once per repeat. Each checks its own verdicts, and returns a figure."""
    figures = {name: Series() for name in contenders}
    for _ in range(repeats):
        for name, run in contenders.items():
            figures[name].append(run())
    return figures


@dataclass
class Row:
    measure: str
    figures: Series
    at_least: float | None = None
    at_most: float | None = None

    @property
    def outcome(self):
        if self.at_least is not None:
            return f"≥ {self.at_least}", self.figures.median >= self.at_least
        if self.at_most is not None:
            return f"≤ {self.at_most}", self.figures.median <= self.at_most
        return None

    def __str__(self):
        target, met = self.outcome or ("", None)
        mark = {True: "met", False: "MISSED", None: ""}[met]
        return f"| {self.measure:68} | {self.figures!s:36} | {target:6} | {mark:6} |"


def once(figure):
    return Series([figure])
