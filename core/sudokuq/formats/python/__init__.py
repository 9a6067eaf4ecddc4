"""Boards, givens and ids as Python objects. From the frames on, they take a file's way.

`classic` reads ordinary boards at once, `values` any other list or array, and `graded` replies.
`joining` pairs whole streams.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeGuard

from sudokuq.boards import BoardStream
from sudokuq.errors import BadInputError
from sudokuq.formats.files import BoardFiles, puzzles_in
from sudokuq.formats.fpuzzles.finding import is_puzzle, may_be_puzzle
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.python.classic import at_once
from sudokuq.formats.python.graded import graded_stream
from sudokuq.formats.python.joining import with_givens, with_ids
from sudokuq.formats.python.values import Boards, beside_their_puzzles, from_column, planned_stream
from sudokuq.rules.options import NO_GIVENS, RuleOptions


def stream_of(
    boards: Boards,
    rules: RuleOptions,
    givens: Boards | None = None,
    ids: Iterable[object] | None = None,
    extract: bool = False,
    givens_field: str | None = None,
) -> BoardStream:
    if givens is None and ids is None and givens_field is None and not extract:
        return _plain_stream(boards, rules, "boards")
    boards, givens, ids = from_column(boards), from_column(givens), from_column(ids)
    if ids is not None and (isinstance(ids, str | bytes) or not isinstance(ids, Iterable)):
        raise BadInputError("ids must be a list with one id for each board")
    if isinstance(boards, BoardFiles):
        boards = boards.reading(extract, givens_field)
        extract = boards.options.extract
        if _joins_by_id(givens, extract and isinstance(givens, BoardFiles) and boards.has_ids):
            boards, givens = replace(boards, givens=givens), None
        read = boards.stream
    elif extract or isinstance(givens, Mapping):
        options = InputOptions(givens_field=givens_field, extract=extract)
        if _joins_by_id(givens, ids is not None):
            puzzles = puzzles_in(givens, options, rules, "python")
            return graded_stream(boards, options, None, ids, rules, puzzles)
        if not isinstance(givens, BoardFiles):
            return graded_stream(boards, options, givens, ids, rules)
        read, ids = partial(graded_stream, boards, options, None, ids), None
    elif givens_field not in (None, "none"):
        raise BadInputError("givens_field is for a file, or for records with extract=True")
    else:
        if isinstance(givens, list | tuple) and any(map(may_be_puzzle, givens[:SAMPLE_LENGTH])):
            boards, givens = beside_their_puzzles(boards, givens), None
        read = partial(_plain_stream, boards, name="boards")
    stream = read(rules) if givens is None else _beside(read, givens, rules, extract)
    return stream if ids is None else replace(stream, batches=with_ids(stream.batches, iter(ids)))


def _plain_stream(boards: Boards, rules: RuleOptions, name: str) -> BoardStream:
    return at_once(boards, rules) or planned_stream(from_column(boards), rules, name)


def _joins_by_id(givens: object, may: bool) -> TypeGuard[BoardFiles | Mapping[Any, object]]:
    if isinstance(givens, BoardFiles):
        return may and givens.has_ids
    return isinstance(givens, Mapping) and not is_puzzle(givens)


def _beside(
    read: Callable[[RuleOptions], BoardStream], givens: Boards, rules: RuleOptions, extract: bool
) -> BoardStream:
    if extract:
        rules = replace(rules.ignoring(NO_GIVENS), any_size=rules.any_size or not rules.size)
    units = replace(rules, constraints=(), clues=None, unchecked=())
    puzzles = _plain_stream(givens, units, "givens")
    # The puzzles set the size, so that an answer of another size is what gets the blame.
    stated = rules.size or rules.any_size
    stream = read(rules if stated else replace(rules, size=puzzles.rules.usual.size))
    return replace(stream, batches=with_givens(stream, puzzles, units))
