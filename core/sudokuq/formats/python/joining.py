"""Laying a stream of givens, or of ids, beside a stream of boards, by position."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from sudokuq.boards import Batch, BoardStream, Fault
from sudokuq.errors import BadInputError
from sudokuq.formats.labels import encode_ids
from sudokuq.formats.records import GIVENS
from sudokuq.rules.options import RuleOptions
from sudokuq.rules.sections import Section, merged, with_clues


def with_givens(stream: BoardStream, given: BoardStream, rules: RuleOptions) -> Iterator[Batch]:
    puzzles = iter(given.batches)
    held: list[Batch] = []
    for batch in stream.batches:
        while sum(map(len, held)) < len(batch):
            more = next(puzzles, None)
            if more is None:
                raise BadInputError("there are fewer givens than boards")
            held.append(more)
        joined = Batch.join(held)
        held = [joined.part(len(batch), len(joined))] if len(joined) > len(batch) else []
        yield _paired(batch, joined.part(0, len(batch)), rules)
    if held or next(puzzles, None) is not None:
        raise BadInputError("there are more givens than boards")
    stream.notes.extend(note for note in given.notes if note not in stream.notes)


def with_ids(batches: Iterable[Batch], ids: Iterator[object]) -> Iterator[Batch]:
    for batch in batches:
        names = list(islice(ids, len(batch)))
        if len(names) < len(batch):
            raise BadInputError("there are fewer ids than boards")
        yield replace(batch, labels=replace(batch.labels, ids=encode_ids(names)))
    if list(islice(ids, 1)):
        raise BadInputError("there are more ids than boards")


def _paired(batch: Batch, puzzles: Batch, rules: RuleOptions) -> Batch:
    faults = {at: f._replace(message=GIVENS + f.message) for at, f in puzzles.labels.faults.items()}
    sizes = np.empty(len(batch), np.intp)
    for puzzle in puzzles.sections:
        sizes[puzzle.places] = size = puzzle.rules.size
        usual = [rules.resolve_for_some(size).usual, *(section.rules for section in batch.sections)]
        if not puzzle.own.is_empty or puzzle.rules not in usual:
            raise BadInputError(
                "these givens carry rules of their own; "
                'give each with its board, as {"board": ..., "givens": ...}'
            )
    sections = []
    for section in batch.sections:
        size = section.rules.size
        for at in section.places[sizes[section.places] != size].tolist():
            message = f"the board is {size}×{size}, its givens {sizes[at]}×{sizes[at]}"
            faults.setdefault(at, Fault("wrong_size", message))
        sections.append(_with_puzzles(section, puzzles, len(batch)))
    pair = Batch(merged(sections), replace(batch.labels, faults=faults | batch.labels.faults))
    for section in pair.sections:
        assert section.givens is not None
        malformed = section.rows_at(pair.malformed)
        section.cells[malformed] = section.givens[malformed] = 0
    return pair


def _with_puzzles(section: Section, puzzles: Batch, count: int) -> Section:
    clues = np.zeros((count, section.rules.size**2), np.uint8)
    for puzzle in puzzles.sections:
        if puzzle.rules.size == section.rules.size:
            clues[puzzle.places] = puzzle.cells
    givens = with_clues(section.cells, section.givens, clues[section.places])
    return section._replace(cells=section.cells.copy(), givens=givens)
