"""Choosing which verdicts to show."""

from collections.abc import Iterable

import numpy as np

from sudokuq.checking import VerdictBlock
from sudokuq.errors import BadInputError
from sudokuq.rules.outcomes import STATUSES, Counts
from sudokuq.rules.ragged import Indexes

KINDS = (*STATUSES, "unsolved")
_FIRST = np.arange(1)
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


def select(block: VerdictBlock, only: Only) -> Indexes:
    """The positions of the wanted boards. `unsolved` is every board whose `solved` is false."""
    if only is None:
        return _FIRST if block.labels.count == 1 else np.arange(block.labels.count)
    flags = dict(zip(Counts._fields, block.flags(), strict=True))
    flags["unsolved"] = ~flags["solved"]
    return np.flatnonzero(np.logical_or.reduce([flags[kind] for kind in only]))


def count_selected(counts: Counts, only: frozenset[str]) -> int:
    if "unsolved" in only:
        return counts.checked - (0 if "valid" in only else counts.solved)
    return sum(getattr(counts, status) for status in only)
