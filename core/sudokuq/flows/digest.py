"""The fingerprint by which two submits with one idempotency key are compared."""

import json
from collections import defaultdict
from hashlib import sha256
from typing import Any

from sudokuq.boards import Batch
from sudokuq.rules.options import JobRules
from sudokuq.rules.sections import Section


class Digest:
    """Of rules, boards and metadata. It depends on neither their format nor their chunking.

    A job of one kind of board that carries nothing of its own has the digest that 1.0 gave it.
    """

    def __init__(self, rules: JobRules, metadata: bytes | None) -> None:
        self._usual = rules.usual
        self._cells, self._givens, self._faults = (sha256(rules.spec.encode()) for _ in range(3))
        self._others: dict[str, Any] = defaultdict(sha256)
        self._first_kind: object = None
        self._count = 0
        self._add_metadata(None, metadata)

    def add(self, batch: Batch) -> None:
        for section in sorted(batch.sections, key=lambda section: section.places[0]):
            self._add_section(section)
        self._faults.update((batch.malformed + self._count).astype("<i8").tobytes())
        for at, metadata in enumerate(batch.labels.metadata or (), self._count):
            self._add_metadata(at, metadata)
        self._count += len(batch)

    def text(self) -> str:
        parts = [part.digest() for part in (self._cells, self._givens, self._faults)]
        parts += [name.encode() + self._others[name].digest() for name in sorted(self._others)]
        return sha256(b"".join(parts)).hexdigest()[:32]

    def _add_metadata(self, board: int | None, metadata: bytes | None) -> None:
        if metadata:
            text = json.dumps([board, json.loads(metadata)], sort_keys=True)
            self._others["metadata"].update(text.encode())

    def _add_section(self, section: Section) -> None:
        givens = [] if section.givens is None else [section.givens]
        self._first_kind = self._first_kind or section.kind
        if (
            section.kind == self._first_kind
            and section.rules == self._usual
            and section.own.is_empty
        ):
            for part, layer in zip(
                (self._cells, self._givens), [section.cells, *givens], strict=False
            ):
                part.update(layer.tobytes())
            return
        places = (section.places + self._count).astype("<i8")
        for at, array in enumerate([places, section.cells, *givens, *section.own.arrays]):
            self._others[f"{at} {section.rules.spec} {section.kind[1:]}"].update(array.tobytes())
