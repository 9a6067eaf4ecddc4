"""A chunk's boards, or its verdicts, as bytes.

A plain chunk is one section under the job's usual rules, as `packing` has it. Any other, from
format 2, is the flag byte 4 and then seven parts for each section, each after its length (4 bytes):
the JSON [its rule set's spec, the rules that are not checked]; its boards or verdicts; and five
arrays, which are its positions, its region maps, and the counts, heads and entries of its
constraints. An array is the bytes in a number (1 byte) and then the numbers, or nothing at all.

Verdicts that would outgrow their boards are stored as those boards, with 2 added to the flag byte.
Their reader checks them again.
"""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import Batch
from sudokuq.ledger import packing
from sudokuq.rules.options import JobRules
from sudokuq.rules.outcomes import Counts, Outcomes, check
from sudokuq.rules.ragged import Indexes, Ragged
from sudokuq.rules.ruleset import RuleSet
from sudokuq.rules.sections import NO_OWN_RULES, OwnRules, Section

_AS_BOARDS, _IN_SECTIONS = 2, 4
_LENGTH = struct.Struct("<I")
_PARTS = 7
# Lets a job of one board keep its collisions. The place in line that it gave up was larger.
_SLACK_BYTES = 64


def is_plain(job: JobRules, sections: Sequence[Section]) -> bool:
    (rules, _, _, own, _), *others = sections
    return not others and own.is_empty and (rules is job.usual or rules == job.usual)


def pack_batch(job: JobRules, batch: Batch) -> bytes:
    if is_plain(job, batch.sections):
        return packing.pack_boards(
            batch.sections[0], batch.malformed if batch.labels.faults else ()
        )
    malformed = batch.malformed
    return _framed((s, packing.pack_boards(s, s.rows_at(malformed))) for s in batch.sections)


def check_packed(job: JobRules, chunks: Sequence[bytes]) -> list[tuple[bytes, Sequence[int]]]:
    """Each chunk's verdicts and its Counts. Plain chunks share a call of the kernel."""
    found: dict[int, tuple[bytes, Sequence[int]]] = {}
    for flags in {chunk[0] for chunk in chunks}:
        alike = {at: chunk for at, chunk in enumerate(chunks) if chunk[0] == flags}
        if flags & _IN_SECTIONS:
            found |= {at: _pack_verdicts(_check(job, chunk)) for at, chunk in alike.items()}
        else:
            section, malformed, lengths = packing.unpack_boards(job.usual, list(alike.values()))
            packed = packing.pack_verdicts(check(job, section, malformed), lengths)
            found.update(zip(alike, packed, strict=True))
    return [found[at] for at in range(len(chunks))]


def no_larger_than(packed_boards: bytes, packed_verdicts: bytes) -> bytes:
    """What to store of a checked chunk, so that it needs no more room than it was admitted with."""
    if len(packed_verdicts) <= len(packed_boards) + _SLACK_BYTES:
        return packed_verdicts
    return bytes([packed_boards[0] | _AS_BOARDS]) + packed_boards[1:]


def unpack_verdicts(job: JobRules, packed: bytes) -> list[Outcomes]:
    if packed[0] & _AS_BOARDS:
        return _check(job, packed)
    if not packed[0] & _IN_SECTIONS:
        return [packing.unpack_verdicts(job.usual, packed)]
    return [
        replace(packing.unpack_verdicts(rules, verdicts), own=own, positions=positions)
        for rules, verdicts, own, positions in _sections(job, packed)
    ]


def _check(job: JobRules, packed: bytes) -> list[Outcomes]:
    found = []
    for rules, boards, own, positions in _sections(job, packed):
        section, malformed, _ = packing.unpack_boards(rules, [boards])
        found.append(check(job, section._replace(own=own, positions=positions), malformed))
    return found


def _pack_verdicts(sections: Sequence[Outcomes]) -> tuple[bytes, Counts]:
    verdicts, counts = zip(
        *(next(packing.pack_verdicts(s, [len(s.marks)])) for s in sections), strict=True
    )
    total = Counts(*np.sum(counts, axis=0).tolist())
    return _framed(zip(sections, verdicts, strict=True)), total.as_stored()


def _framed(sections: Iterable[tuple[Section | Outcomes, bytes]]) -> bytes:
    pieces = [bytes([_IN_SECTIONS])]
    for section, content in sections:
        regions, constraints, unchecked = section.own
        arrays = [section.positions, regions, *(constraints.arrays if constraints else [None] * 3)]
        head = json.dumps([section.rules.spec, unchecked]).encode()
        for part in (head, content, *map(_pack_array, arrays)):
            pieces += (_LENGTH.pack(len(part)), part)
    return b"".join(pieces)


def _sections(
    job: JobRules, packed: bytes
) -> Iterator[tuple[RuleSet, bytes, OwnRules, Indexes | None]]:
    if not packed[0] & _IN_SECTIONS:
        yield job.usual, packed, NO_OWN_RULES, None
        return
    parts = _parts(packed)
    for head, content, positions, maps, *ragged in zip(*[parts] * _PARTS, strict=True):
        spec, unchecked = json.loads(head)
        rules, constraints = RuleSet.from_spec(spec), None
        regions = _unpack_array(maps, np.uint8).reshape(-1, rules.size**2) if maps else None
        if any(ragged):
            counts, heads, entries = (_unpack_array(part, np.uint16) for part in ragged)
            constraints = Ragged(counts, heads.reshape(-1, 4), entries)
        own = OwnRules(regions, constraints, tuple(unchecked))
        yield rules, content, own, _unpack_array(positions, np.intp) if positions else None


def _parts(packed: bytes) -> Iterator[bytes]:
    end = 1
    while end < len(packed):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(packed, end)[0]
        yield packed[start:end]


def _pack_array(array: NDArray[Any] | None) -> bytes:
    if array is None:
        return b""
    width = np.min_scalar_type(int(array.max())).itemsize
    return bytes([width]) + array.astype(f"<u{width}").tobytes()


def _unpack_array(part: bytes, kind: type[np.integer[Any]]) -> NDArray[Any]:
    return np.frombuffer(part, f"<u{part[0]}", offset=1).astype(kind)
