"""Choosing the field with the reply, the puzzle or the id. A doubt is a refusal."""

from collections.abc import Sequence
from itertools import islice

from sudokuq.errors import BadInputError
from sudokuq.formats import vocabulary
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.grading import Puzzles
from sudokuq.formats.labels import id_text
from sudokuq.formats.notes import UnrelatedError
from sudokuq.formats.replies import shapes
from sudokuq.formats.replies.prompts import digits_of
from sudokuq.formats.replies.shapes import KEYS, Holds
from sudokuq.formats.sniff.fields import GLANCE, Sampled, listed
from sudokuq.formats.sniff.grading.survey import (
    Kind,
    Survey,
    has_reply,
    holds_boards,
    is_prose,
    last_name,
    mostly,
)
from sudokuq.formats.sniff.roles import id_of, named


def replies_of(survey: Survey) -> list[Sampled]:
    """What the model surely wrote comes first. No field at all means that the values are bare."""
    for candidates in (_written, _texts, _unanswered, _stand_ins):
        if found := candidates(survey):
            return _one_a_record(survey, found)
    if survey.has_bare_values:
        return []
    if not (held := [*filter(holds_boards, survey.of(Kind.KEY)), *survey.of(Kind.PUZZLE)]):
        raise UnrelatedError(f"no boards found: its fields are {listed(survey.fields)}")
    what = "answer key" if survey.kinds[held[0]] is Kind.KEY else "puzzle"
    empty = [field for field in survey.of(Kind.OTHER) if not any(field.values)]
    offered = [*empty, *survey.of(Kind.REMARK, Kind.KEY)] or survey.fields
    raise BadInputError(
        f"no field holds a reply with a board, only the {what} {held[0]}; "
        f"choose the replies with --field, among {listed(offered)}"
    )


def _written(survey: Survey) -> list[Sampled]:
    """A harness has its task under `doc`."""
    outputs = survey.of(Kind.OUTPUT)
    taken = [survey.place(f).key for f in outputs] + [("doc",)] * bool(outputs)
    return outputs + [f for f in survey.of(Kind.WRITTEN) if survey.path(f)[:1] not in taken]


def _texts(survey: Survey) -> list[Sampled]:
    texts, boards = survey.of(Kind.TEXT), survey.of(Kind.BOARD)
    plain = [f for f in texts if vocabulary.names_a_text(last_name(f)) and has_reply(f)]
    boards = [f for f in boards if f.part == "answer" and last_name(f) != "answer"] or boards
    if plain or not boards:
        return plain or texts
    if texts:
        raise _several([*boards, *texts])
    _one_a_record(survey, [*boards, *survey.of(Kind.REMARK)])  # Beside these, it may be the key.
    return boards


def _unanswered(survey: Survey) -> list[Sampled]:
    """The place that an error takes, or a chat that ends with the user."""
    paths = [*map(survey.path, survey.of(Kind.REMARK, Kind.OTHER))]
    tops = dict.fromkeys(path[0] for path in paths if path[1:])
    objects = [t for t in tops if KEYS.get(t) is Holds.REPLY or vocabulary.is_answer(t, ())]
    objects = [top for top in objects if not vocabulary.names_the_solution(top)]
    if not objects and (chats := [*filter(survey.is_output, survey.of(Kind.PROMPT))]):
        return chats
    failed = any(survey.path(f)[0] == "error" and f.values for f in survey.of(Kind.REMARK))
    return [Sampled((top,), 0, top, []) for top in objects or ["response"] * failed]


def _stand_ins(survey: Survey) -> list[Sampled]:
    """`solution` is the reply if it has words, or if nothing suggests that another is missing."""
    is_alone = not survey.of(Kind.REMARK, Kind.PROMPT, Kind.TASK)
    keys = [f for f in survey.of(Kind.KEY) if holds_boards(f) or has_reply(f)]
    if keys or survey.has_bare_values:
        return [key for key in keys if is_alone or mostly(is_prose, key)]
    unnamed = (f for f in survey.of(Kind.TASK, Kind.PUZZLE) if f.part in (None, "either"))
    return [*unnamed]


def _one_a_record(survey: Survey, found: list[Sampled]) -> list[Sampled]:
    """Several fields are one if they take turns, or if they say the same."""
    rows = [row for row in survey.rows(found) if len(row) - row.count(None) > 1]
    if not rows or len({survey.place(field) for field in found}) == 1:
        return found
    said = ([*map(shapes.replies_in, row, map(last_name, found))] for row in rows[:GLANCE])
    if all(replies.count(replies[0]) == len(replies) for replies in said):
        return [min(found, key=lambda field: bool(shapes.asked_before(field.values[0])))]
    raise _several(found)


def _several(fields: list[Sampled]) -> BadInputError:
    choices = listed(fields)
    return BadInputError(f"several fields may hold the reply; choose with --field, among {choices}")


def givens_among(survey: Survey, found: Sequence[Sampled]) -> Sampled | None:
    found = [f for f in found if any(map(may_be_puzzle, f.values[:GLANCE]))] or found
    found = [field for field in found if field.part == "puzzle"] or found
    rows = islice(survey.rows(found), GLANCE if len(found) > 1 else 0)
    if any(len({*map(digits_of, row)}) > 1 for row in rows):
        raise BadInputError(
            "several fields may hold the puzzle; choose with --givens-field "
            f"among {listed(found)}, or say --givens-field none"
        )
    return next(iter(found), None)


def id_in(fields: Sequence[Sampled], stated: str | None, puzzles: Puzzles | None) -> Sampled | None:
    """Where there are puzzles to join, the field that has their ids."""
    name = named(fields, stated, "--id-field") or id_of(fields, of_a_batch=True)
    if stated or not puzzles or None in puzzles.by_id:
        return name
    if not name:
        raise BadInputError(
            f"the answers have no ids to join them to {puzzles.title}; "
            f"choose with --id-field, among {listed(fields)}"
        )
    ids = [f for f in fields if f == name or vocabulary.names_an_id(f.name)]
    joining = [f for f in ids if any(id_text(value) in puzzles.by_id for value in f.values)]
    distinct = {tuple(map(id_text, field.values)) for field in joining}
    if len(distinct) > 1 and name.name != "custom_id":
        raise BadInputError(
            f"several fields have ids of {puzzles.title}; "
            f"choose with --id-field, among {listed(joining)}"
        )
    return name if name in joining or not joining else joining[0]
