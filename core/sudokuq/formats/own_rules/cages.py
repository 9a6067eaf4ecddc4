"""A field `cages`: objects with cells and a sum, or a label for each cell beside a field `sums`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from sudokuq.errors import BadInputError, StrangeRuleError
from sudokuq.rules.constraint_types import TYPES, Flags
from sudokuq.rules.constraints import Constraint, parse_constraints
from sudokuq.rules.kernel import Cells
from sudokuq.rules.ragged import Ragged
from sudokuq.rules.ruleset import MAX_SIZE, MIN_SIZE, SIZES

_SUM_KEYS = ("sum", "value", "total")
_NAMING_KEYS = {"id", "index", "label", "name", "color", "colour", "size"}
_NO_CAGE = "."
_LABELS = re.compile(r"[0-9A-Za-z.]+")
_SUMS = re.compile(r"[0-9]{1,4}+(?:(?:, ?|[ ;|])[0-9]{1,4}+)*+")
_TO_SPACES = str.maketrans(",;|", "   ")


def read_cages(cages: object, sums: object) -> tuple[tuple[Constraint, ...], int | None]:
    """The cages, and the size of board that their labels are for."""
    if isinstance(cages, list | tuple) and all(isinstance(cage, Mapping) for cage in cages):
        if sums is not None:
            raise StrangeRuleError("sums beside objects")
        return parse_constraints(list(map(_as_constraint, cages))), None
    labels = _labels(cages)
    size = isqrt(len(labels))
    if size * size != len(labels) or size not in SIZES or sums is None:
        raise StrangeRuleError("no label for each cell, or no sums")
    cells = defaultdict(list)
    for at, rank in enumerate(_ranks(labels)):
        if rank is not None:
            cells[rank].append(divmod(at, size))
    values = re.split(r"\s*[,;|]\s*|\s+", sums.strip()) if isinstance(sums, str) else sums
    values = [values] if isinstance(values, int) else values
    if not isinstance(values, list | tuple):
        raise StrangeRuleError("the sums are no list")
    if len(values) != len(cells):
        raise BadInputError(f"there are {len(cells)} labels, but {len(values)} sums")
    written = [
        {"type": "cage", "cells": cells[rank], "value": None if value == "" else value}
        for rank, value in zip(sorted(cells), values, strict=True)
    ]
    return parse_constraints(written), size


def read_columns(
    cages: Sequence[object], sums: Sequence[object], size: int
) -> tuple[Ragged, Flags]:
    """Many boards' at once, where a label is a character. Also says which boards these are for."""
    area = size * size
    texts = [value if type(value) is str else str(value)[1:-1] for value in sums]
    read = np.array([*map(_are_plain, cages, texts, repeat(area))])
    rows = np.flatnonzero(read).tolist()
    labels = np.frombuffer("".join([str(cages[at]) for at in rows]).encode(), np.uint8)
    ranks = _character_ranks(labels.reshape(-1, area))
    order = np.argsort(ranks, axis=1, kind="stable")
    ranks = np.take_along_axis(ranks, order, axis=1)
    starts = np.diff(ranks, axis=1, prepend=np.uint8(0)) != 0  # Rank 0, for no cage, comes first.
    counts = starts.sum(axis=1)
    joined = " -1 ".join([*(texts[at] for at in rows), ""]).translate(_TO_SPACES)
    values = np.fromstring(joined, np.intp, sep=" ")
    sum_counts = np.diff(np.flatnonzero(values < 0), prepend=-1) - 1
    read[rows] = right = counts == sum_counts
    caged = (ranks != 0) & right[:, None]
    first_cells = np.flatnonzero(starts[caged])
    heads = np.zeros((len(first_cells), 4), np.uint16)
    heads[:, 0] = list(TYPES).index("cage")
    heads[:, 1] = values[values >= 0][np.repeat(right, sum_counts)] + 1
    heads[:, 2] = np.diff(first_cells, append=np.count_nonzero(caged))
    return Ragged(counts[right].astype(np.uint16), heads, order[caged].astype(np.uint16)), read


def _are_plain(labels: object, sums: str, area: int) -> bool:
    fits = type(labels) is str and len(labels) == area and _LABELS.fullmatch(labels)
    return bool(fits and _SUMS.fullmatch(sums))


def _as_constraint(cage: Mapping[str, object]) -> dict[str, object]:
    sums = [cage[key] for key in _SUM_KEYS if cage.get(key) is not None]
    others = {k: v for k, v in cage.items() if k not in _SUM_KEYS and k not in _NAMING_KEYS}
    if len(sums) > 1 or others.get("type", "cage") != "cage":
        raise StrangeRuleError("it may be another rule")
    return {"type": "cage", **others, "value": next(iter(sums), None)}


def _labels(cages: object) -> list[str]:
    """Characters or separated labels, whole or in rows. Empty for anything else."""
    if isinstance(cages, str):
        words = re.findall(r"[^\s,;|/]+", cages)
        in_rows = len(words) <= MAX_SIZE and all(len(word) >= MIN_SIZE for word in words)
        return list("".join(words)) if in_rows else words
    if not isinstance(cages, list | tuple):
        return []
    in_rows = all(isinstance(row, list | tuple | str) and len(row) == len(cages) for row in cages)
    labels = list(chain.from_iterable(cages) if in_rows else cages)
    if not all(isinstance(label, str | int | None) for label in labels):
        return []
    return [_NO_CAGE if label in (None, -1) else str(label) for label in labels]


def _ranks(labels: list[str]) -> list[tuple[int, str] | None]:
    """What puts the labels in their order: 2 before 10, and Z before AA."""
    joined = "".join(labels)
    if len(joined) == len(labels) and _LABELS.fullmatch(joined):
        ranks = _character_ranks(np.frombuffer(joined.encode(), np.uint8)[None])[0].tolist()
        return [(rank, "") if rank else None for rank in ranks]
    return [None if label == _NO_CAGE else (len(label), label) for label in labels]


def _character_ranks(labels: Cells) -> NDArray[np.uint8]:
    """Digits, capitals, small letters; but a kind that is used up goes before one that is not.

    So `a` follows `Z` in one bank, and `A` follows `z` in another.
    """
    ranks = labels * (labels != ord(_NO_CAGE))
    for first, last in (b"09", b"AZ", b"az"):
        unfinished = ~(labels == last).any(axis=1, keepdims=True)
        ranks += ((labels >= first) & (labels <= last) & unfinished) * np.uint8(128)
    return np.asarray(ranks)
