"""The puzzles of another input, held by their ids until their answers come."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError, TooLargeError, UnrelatedError
from sudokuq.formats.cells.likeness import SIZE_BY_CELLS, digits_of, referring, tokens_of
from sudokuq.formats.frame import ANSWER_KEY, BARE, BROUGHT, PUZZLE, Aside, Frame
from sudokuq.formats.grading import Puzzle, Puzzles, field_values
from sudokuq.formats.labels import id_text
from sudokuq.formats.opening import Reader
from sudokuq.formats.options import MAX_PUZZLES_BYTES, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.own_rules.loose import own_rules
from sudokuq.formats.sniff.fields import Sample
from sudokuq.formats.sniff.grading import puzzle_reader_for
from sudokuq.formats.source.paths import Source
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.rules.ruleset import MAX_SIZE

#: A puzzle, with its id.
Entry = tuple[object, Puzzle]
# About what Python takes for an entry, and for a constraint, besides their text.
_OVERHEAD_BYTES = 250
_MISSING = Fault("bad_record", "the puzzle with this id is missing or null")


def of_mapping(givens: Mapping[Any, object]) -> Puzzles:
    return _held("givens", ((name, _as_given(value)) for name, value in givens.items()))


def of_sources(
    title: str, sources: Sequence[Source], options: InputOptions, job: RuleOptions
) -> Puzzles:
    reader = Reader(options, lambda _, frames: _entries(frames, options, job), job.fixed_size)
    return _held(title, _entries_in(sources, reader))


def _as_given(value: object) -> Puzzle:
    return Puzzle(_MISSING if value is None else value)


def _entries_in(sources: Sequence[Source], reader: Reader[Iterator[Entry]]) -> Iterator[Entry]:
    for source in sources:
        passed_over = [UnrelatedError] if source.optional else []
        with suppress(*passed_over), reader.open(source) as opened:
            yield from _entries_in(opened, reader) if isinstance(opened, list) else opened


def _held(title: str, entries: Iterable[Entry]) -> Puzzles:
    by_id: dict[str | None, Puzzle] = {}
    weight = 0
    for name, puzzle in entries:
        weight += _weight(text := id_text(name), puzzle)
        if weight > MAX_PUZZLES_BYTES:
            limit = f"{MAX_PUZZLES_BYTES >> 20} MiB"
            raise TooLargeError(f"the puzzles take more than the limit of {limit}; split them")
        if (first := by_id.setdefault(text, puzzle)) is not puzzle and not _same(first, puzzle):
            cause = f"{title} has more than one puzzle with the id {str(text)[:60]!r}"
            by_id[text] = Puzzle(Fault("bad_record", cause))
    nameless = by_id.pop(None, None)
    if nameless and not by_id and not isinstance(nameless.givens, Fault):
        by_id[None] = nameless
    if not by_id:
        raise BadInputError(
            "the puzzles have no ids", "add them, or name them with --id-field", id_field=[]
        )
    return Puzzles(title, by_id)


def _entries(frames: Iterable[Frame], options: InputOptions, job: RuleOptions) -> Iterator[Entry]:
    grader, fields = puzzle_reader_for(sample := Sample(frames, options, job))
    for frame in filter(len, sample.all_frames()):
        if frame.refusal:
            raise frame.refusal
        columns, bare = grader.puzzles_of(frame, []), frame.values(BARE)
        keys = columns.get(ANSWER_KEY, [None] * len(frame))
        with_rules = _may_have_rules(frame, fields)
        for at, name in enumerate(field_values(frame, grader.id)):
            if not isinstance(bare[at], Aside):
                puzzle = Puzzle(columns[PUZZLE][at], keys[at], columns[BROUGHT][at])
                puzzle = _as_given(None) if puzzle.givens is None and not grader.prompts else puzzle
                yield name, _ruled(puzzle, frame, at, fields) if at in with_rules else puzzle


def _may_have_rules(frame: Frame, fields: RuleFields) -> set[int]:
    if not frame.columns or any(map(fields.path, frame.columns)):
        return {*range(len(frame))}
    judged = ((k, column) for k, column in frame.columns.items() if fields.judged_by_shape(k))
    found = (at for key, column in judged for at in referring(fields.title(key), column, MAX_SIZE))
    return {*found, *map(int, frame.irregular)}


def _ruled(puzzle: Puzzle, frame: Frame, at: int, fields: RuleFields) -> Puzzle:
    record, size = frame.record(at), SIZE_BY_CELLS.get(len(tokens_of(puzzle.givens)), MAX_SIZE)
    try:
        own = own_rules(fields.gathered(record), fields.job, puzzle.rules)
    except BadInputError as error:
        return Puzzle(Fault("bad_rules", str(error)))
    own = replace(own, unchecked=(*own.unchecked, *fields.referring(record, size)))
    return puzzle._replace(rules=NO_RULES if own == NO_RULES else own)


def _same(one: Puzzle, other: Puzzle) -> bool:
    alike = one.givens == other.givens or digits_of(one.givens) == digits_of(other.givens) != ()
    return alike and one[1:] == other[1:]


def _weight(name: str | None, puzzle: Puzzle) -> int:
    values = (value for value in (name, puzzle.givens, puzzle.key) if value is not None)
    text = sum(len(value) if isinstance(value, str) else 4 * len(str(value)) for value in values)
    rules = puzzle.rules
    cells = len(rules.regions or ()) * 8 + sum(c.length * 64 for c in rules.constraints)
    return text + cells + _OVERHEAD_BYTES * (1 + (rules is not NO_RULES) + len(rules.constraints))
