"""Choosing which verdicts to show."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from sudokuq.errors import BadInputError
from sudokuq.rules.outcomes import STATUSES, Counts, Outcomes

KINDS = (*STATUSES, "unsolved")
#: The kinds to show; None shows all.
Only = frozenset[str] | None


def parse_only(only: str | Iterable[str] | None) -> Only:
    if only is None:
        return None
    text = only if isinstance(only, str) else ",".join(map(str, only))
    kinds = frozenset(kind.strip() for kind in text.split(","))
    for kind in kinds.difference(KINDS):
        raise BadInputError(f"only takes any of {', '.join(KINDS)}, not {kind[:40]!r}")
    return kinds


def select(outcomes: Outcomes, only: Only) -> NDArray[np.intp]:
    """The positions of the wanted boards. `unsolved` is every board whose `solved` is false."""
    if only is None:
        return np.arange(len(outcomes.marks))
    wanted = np.array([status in only for status in STATUSES])[outcomes.statuses]
    return np.flatnonzero(wanted | ~outcomes.solved if "unsolved" in only else wanted)


def count_selected(counts: Counts, only: frozenset[str]) -> int:
    if "unsolved" in only:
        return counts.checked - (0 if "valid" in only else counts.solved)
    return sum(count for status, count in zip(STATUSES, counts, strict=False) if status in only)
