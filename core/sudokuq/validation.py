"""Checking boards in this process, with no queue."""

import logging
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from sudokuq.boards import BoardStream
from sudokuq.checking import VerdictBlock, check_stream
from sudokuq.errors import BadInputError
from sudokuq.formats.cells.tokens import MalformedError
from sudokuq.formats.files import BoardFiles
from sudokuq.formats.options import InputOptions
from sudokuq.formats.python import stream_of
from sudokuq.formats.python.single import stream_of_one
from sudokuq.formats.python.values import Board, Boards, one_board, read_one
from sudokuq.formats.source.paths import path_sources
from sudokuq.models import AnyRules, Names, Verdict, parse_verdict, rule_options
from sudokuq.reports import jsonl
from sudokuq.reports.sentences import explain_unchecked
from sudokuq.rules.kernel import has_repeats
from sudokuq.rules.outcomes import Counts
from sudokuq.rules.units import unit_table


class Verdicts:
    """A verdict per board. They are kept as arrays, and become objects only when asked for.

    It is no `Sequence`, since polars would walk one instead of asking for its Arrow stream.
    """

    def __init__(self, stream: BoardStream) -> None:
        self._blocks = list(check_stream(stream))
        #: What the reader chose, and what it skipped.
        self.notes = stream.notes
        self._starts = [block.start for block in self._blocks]
        self._length = sum(block.labels.count for block in self._blocks)

    @cached_property
    def valid(self) -> NDArray[np.bool_]:
        """Whether each board is valid."""
        return self._flags("valid")

    @cached_property
    def solved(self) -> NDArray[np.bool_]:
        """Whether each board is valid and full."""
        return self._flags("solved")

    @cached_property
    def filled(self) -> NDArray[np.int64]:
        """How many cells of each board hold a digit; 0 for a malformed one."""
        return np.concatenate([np.empty(0, np.int64), *(block.filled() for block in self._blocks)])

    def _flags(self, count: str) -> NDArray[np.bool_]:
        flags = [block.flags()[Counts._fields.index(count)] for block in self._blocks]
        return np.concatenate([np.empty(0, np.bool_), *flags])

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with a row per verdict, and a column per kept field."""
        try:
            from sudokuq.reports.arrow import table_of
        except ImportError:
            raise ImportError("a table of verdicts needs: pip install 'sudokuq[tables]'") from None
        return table_of(self._blocks)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        raise ValueError("the truth of many verdicts is ambiguous; use verdicts.valid.all()")

    def __repr__(self) -> str:
        return f"<{len(self)} verdicts, {np.count_nonzero(self.valid)} valid>"

    def __iter__(self) -> Iterator[Verdict]:
        return (v for block in self._blocks for v in _models(block, np.arange(block.labels.count)))

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> list[Verdict]: ...
    def __getitem__(self, index: int | slice) -> Verdict | list[Verdict]:
        if isinstance(index, slice):
            return [self[at] for at in range(self._length)[index]]
        at = range(self._length)[index]
        block = self._blocks[bisect_right(self._starts, at) - 1]
        return next(_models(block, np.array([at - block.start])))


def _models(block: VerdictBlock, positions: NDArray[np.intp]) -> Iterator[Verdict]:
    for texts in jsonl.render(block, positions):
        yield from map(parse_verdict, texts)


def is_valid(
    board: Board, *, rules: AnyRules = None, givens: Board | None = None, ignore: Names = ()
) -> bool:
    """Whether the board keeps its rules. Raises `bad_input` if it is malformed or unchecked."""
    options = rule_options(rules, ignore)
    if options.has_only_units and givens is None:
        try:
            size, digits = read_one(board, options.size)
        except MalformedError:
            pass  # Perhaps a puzzle or an object. If not, we learn why below.
        else:
            return not has_repeats(digits, unit_table(options.resolve(size).usual))
    verdict = Verdicts(one_board(board, options, givens))[0]
    if verdict.error:
        raise BadInputError(f"malformed board: {verdict.error.message}")
    if verdict.status == "unchecked":
        names = tuple(verdict.unchecked or ())
        raise BadInputError(f"unchecked board: {explain_unchecked(names, 'ignore=')}")
    return verdict.valid


def validate(
    board: Board,
    *,
    rules: AnyRules = None,
    givens: Board | None = None,
    extract: bool = False,
    givens_field: str | None = None,
    ignore: Names = (),
) -> Verdict:
    """The verdict on one board. A malformed board is a verdict too.

    With `extract`, `board` is a model's reply, a chat or an API's output, and its final board is
    judged. A puzzle that comes back untouched is valid, so a reward should look at `solved`.
    """
    options = rule_options(rules, ignore)
    return Verdicts(stream_of_one(board, options, givens, extract, givens_field))[0]


def validate_many(
    boards: Boards,
    *,
    rules: AnyRules = None,
    givens: Boards | None = None,
    ids: Iterable[object] | None = None,
    extract: bool = False,
    givens_field: str | None = None,
    ignore: Names = (),
) -> Verdicts:
    """The verdicts on many boards, in order."""
    options = rule_options(rules, ignore)
    return Verdicts(stream_of(boards, options, givens, ids, extract, givens_field))


def read_boards(
    path: str | os.PathLike[str],
    *,
    input_format: str | None = None,
    symbols: str | None = None,
    field: str | int | None = None,
    id_field: str | int | None = None,
    givens_field: str | int | None = None,
    rules_field: str | int | None = None,
    rules: AnyRules = None,
    givens: str | os.PathLike[str] | BoardFiles | None = None,
    extract: bool = False,
    keep: Names = (),
    ignore: Names = (),
    encoding: str | None = None,
) -> BoardFiles:
    """A file or a folder, to pass as `boards`. It is read as a stream, each time it is used.

    The options are those of the command line. What the reader chose is in the result's `notes`,
    and is logged at INFO.
    """
    fields = (field, id_field, givens_field, rules_field)
    board, name, puzzle, own = (None if given is None else str(given) for given in fields)
    kept = tuple(map(str, [keep] if isinstance(keep, str | int) else keep))
    sources = list(path_sources(os.fspath(path)))
    options = InputOptions(input_format, symbols, board, name, puzzle, own, extract, kept, encoding)
    return BoardFiles(
        sources,
        options,
        logging.getLogger("sudokuq").info,
        interface="python",
        rules=rule_options(rules, ignore),
        givens=read_boards(givens) if isinstance(givens, str | os.PathLike) else givens,
    )
