"""Choosing the fields with a model's replies, prompts, givens and answer keys, by their `survey`.

A doubt is a refusal.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from sudokuq.errors import BadInputError, UnrelatedError
from sudokuq.formats import vocabulary
from sudokuq.formats.cells.likeness import digits_of
from sudokuq.formats.frame import BARE, REPLY
from sudokuq.formats.grading import Grader, Puzzles
from sudokuq.formats.labels import id_text
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.replies import shapes
from sudokuq.formats.sniff.fields import (
    GLANCE,
    Sample,
    Sampled,
    choices_of,
    doubt,
    listed,
)
from sudokuq.formats.sniff.notation import refuse_lookalikes
from sudokuq.formats.sniff.roles import choose_roles, id_of, kept_fields, named, object_or_field
from sudokuq.formats.sniff.survey import Kind, Survey, asks, has_reply, holds_boards, is_prose

_COMES_FIRST = re.compile("system|instruction|example|shot|arguments", re.IGNORECASE)
# Where another API has its reply, in a file that goes on with that API after the sample.
_OTHER_APIS = ("choices", "candidates", "response", "result", "output", "content")
_WITHOUT_BOARDS = (Kind.ASIDE, Kind.REMARK, Kind.OTHER)


def graded_roles(sample: Sample, puzzles: Puzzles | None) -> list[Field]:
    """The sample gains the fields that its grader adds."""
    choose = _of_replies if sample.options.extract else _of_answers
    grader, roles = choose(Survey(sample), puzzles)
    places = (f.key for f in grader.replies if isinstance(f.key, tuple) and f.key and not f.path)
    sample.rule_fields = replace(sample.rule_fields, replies=(REPLY, *places))
    sample.add_fields(grader.fields, grader.graded)
    return [*grader.fields, *roles]


def puzzle_reader_for(sample: Sample) -> tuple[Grader, RuleFields]:
    """Where an input that holds no answers has its puzzles' parts, and their rules."""
    survey = Survey(sample)
    grader = _around(survey, [], sample.options.givens_field, True)
    if not (grader.givens or grader.prompts):
        boards = [field for field in survey.of(Kind.BOARD) if field.size]
        if len(boards) != 1 and not survey.has_bare_values:
            error = BadInputError if boards else UnrelatedError
            cause = f"no field holds the puzzles: its fields are {listed(survey.fields)}"
            raise error(cause, givens_field=choices_of(boards, survey.fields) or None)
        givens = boards[0].with_role(Role.GIVENS) if boards else Field(BARE, Role.GIVENS)
        grader = replace(grader, givens=givens)
    stated = [field for field in survey.fields if field.name == sample.options.id_field]
    name = next(iter(stated), None) or id_of(survey.fields, of_a_batch=True)
    grader = replace(grader, id=name.with_role(Role.ID) if name else None)
    return grader, sample.rule_fields_beside(_left(survey, grader, Role.WATCHED))


def _of_replies(survey: Survey, puzzles: Puzzles | None) -> tuple[Grader, list[Field]]:
    sample, options = survey.sample, survey.sample.options
    if options.field:
        replies = [object_or_field(survey.fields, options.field, "field", sample.more_follow)]
    else:
        replies = _replies(survey)
    seeks = options.givens_field != "none" and not (puzzles or sample.rules.clues)
    grader = _around(survey, replies, None if puzzles else options.givens_field, seeks)
    places = [*dict.fromkeys(map(survey.place, replies)), Field(BARE, Role.BOARD)]
    if (of_an_api := any(map(survey.is_output, replies))) and not options.field:
        known = {survey.path(field)[0] for field in survey.fields}
        places += (Field((k,), Role.BOARD, name=k) for k in _OTHER_APIS if k not in known)
    grader = replace(grader, replies=places, id=_id(survey, puzzles), puzzles=puzzles)
    if options.rules_field == "none":
        grader = replace(grader, vouched=frozenset(f.title for f in (*places, *grader.prompts)))
    left = _left(survey, grader, Role.IGNORED if of_an_api else Role.WATCHED)
    return grader, [*left, *kept_fields(survey.fields, sample)]


def _of_answers(survey: Survey, puzzles: Puzzles | None) -> tuple[Grader, list[Field]]:
    """For plain boards, whose puzzles lie elsewhere."""
    roles = choose_roles(survey.sample, replace(survey.sample.options, givens_field=None))
    key = next((field for field in roles if field.role is Role.SOLUTION), None)
    grader = Grader(key=key, id=_id(survey, puzzles), puzzles=puzzles)
    other = {Role.GIVENS: Role.PASSED_OVER, Role.SOLUTION: Role.GRADED, Role.ID: Role.IGNORED}
    roles = [field._replace(role=other.get(field.role, field.role)) for field in roles]
    return grader, [*roles, *filter(None, [grader.id])]


def _around(survey: Survey, replies: list[Sampled], stated: str | None, seeks: bool) -> Grader:
    """The prompts, answer key and givens beside these replies. `stated` names the givens' field."""

    def of(*kinds: Kind) -> list[Sampled]:
        return [f for f in survey.of(*kinds) if (f.key, f.path) not in taken]

    taken, job = {(field.key, field.path) for field in replies}, survey.sample.rules
    chats = [f for f in of(Kind.OUTPUT) if any(map(shapes.asked_before, f.values[:3]))]
    asking = sorted(of(Kind.PROMPT, Kind.TASK), key=lambda f: not _COMES_FIRST.search(f.name))
    prompts, givens = [*chats, *asking], None
    if stated not in (None, "none"):
        givens = named(survey.fields, stated, "givens_field")
        if givens and asks(givens):
            last = [givens] * ((givens.key, givens.path) not in taken)
            prompts, givens = [*(f for f in prompts if f != givens), *last], None
    elif stated is None and (seeks or job.clues):
        givens = _givens_among(survey, of(Kind.PUZZLE))
    if givens:
        refuse_lookalikes(givens.values[:GLANCE])
    answers = [] if replies else [f for f in of(Kind.BOARD) if f.part == "answer"]
    key = max((f for f in (*of(Kind.KEY), *answers) if f != givens), key=holds_boards, default=None)
    return Grader(
        prompts=[field.with_role(Role.GRADED) for field in prompts],
        givens=givens.with_role(Role.GIVENS) if givens else None,
        key=key.with_role(Role.SOLUTION) if key else None,
        seeks_givens=seeks,
        vouched=frozenset(str(f) for f in (*replies, *prompts) if job.ignores(f.name)),
    )


def _left(survey: Survey, grader: Grader, otherwise: Role) -> list[Field]:
    """What the grader reads is not read again. Other boards are harmless."""
    read = [f for f in (grader.givens, grader.key, *grader.prompts, *grader.replies) if f]
    whole = {field.key for field in read if not field.path} - {BARE}
    roles = [grader.id] if grader.id else []
    for field in (f for f in survey.fields if not (grader.id and f.key == grader.id.key)):
        path, kind = survey.path(field), survey.kinds.get(field, Kind.ASIDE)
        if field.key in whole or any(path[:depth] in whole for depth in range(len(path) + 1)):
            role = Role.GRADED
        elif kind is Kind.ASIDE or any(field.key == part.key for part in read):
            role = Role.IGNORED
        else:
            role = otherwise if kind in _WITHOUT_BOARDS else Role.PASSED_OVER
        roles.append(Field(field.key, role, str(field)))
    return roles


def _replies(survey: Survey) -> list[Sampled]:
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
        f"no field holds a reply with a board, only the {what} {held[0]}",
        f"choose the replies with --field, among {listed(offered)}",
        field=choices_of(offered, survey.fields),
    )


def _written(survey: Survey) -> list[Sampled]:
    """A harness has its task under `doc`."""
    outputs = survey.of(Kind.OUTPUT)
    taken = [survey.place(f).key for f in outputs] + [("doc",)] * bool(outputs)
    return outputs + [f for f in survey.of(Kind.WRITTEN) if survey.path(f)[:1] not in taken]


def _texts(survey: Survey) -> list[Sampled]:
    texts, boards = survey.of(Kind.TEXT), survey.of(Kind.BOARD)
    plain = [f for f in texts if vocabulary.names_a_text(f.last_name) and has_reply(f)]
    boards = [f for f in boards if f.part == "answer" and f.last_name != "answer"] or boards
    if plain or not boards:
        return plain or texts
    if texts:
        raise doubt("several fields may hold the reply", "field", [*boards, *texts], survey.fields)
    _one_a_record(survey, [*boards, *survey.of(Kind.REMARK)])  # Beside these, it may be the key.
    return boards


def _unanswered(survey: Survey) -> list[Sampled]:
    """The place that an error takes, or a chat that ends with the user."""
    paths = [*map(survey.path, survey.of(Kind.REMARK, Kind.OTHER))]
    tops = dict.fromkeys(path[0] for path in paths if path[1:])
    objects = [t for t in tops if t in shapes.REPLY_KEYS or vocabulary.is_answer(t, ())]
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
        return [key for key in keys if is_alone or key.mostly(is_prose)]
    unnamed = (f for f in survey.of(Kind.TASK, Kind.PUZZLE) if f.part in (None, "either"))
    return [*unnamed]


def _one_a_record(survey: Survey, found: list[Sampled]) -> list[Sampled]:
    """Several fields are one if they take turns, or if they say the same."""
    rows = [row for row in survey.rows(found) if len(row) - row.count(None) > 1]
    if not rows or len({survey.place(field) for field in found}) == 1:
        return found
    names = [field.last_name for field in found]
    said = ([*map(shapes.replies_in, row, names)] for row in rows[:GLANCE])
    if all(replies.count(replies[0]) == len(replies) for replies in said):
        return [min(found, key=lambda field: bool(shapes.asked_before(field.values[0])))]
    raise doubt("several fields may hold the reply", "field", found, survey.fields)


def _givens_among(survey: Survey, found: Sequence[Sampled]) -> Sampled | None:
    found = [f for f in found if f.has_fpuzzles] or found
    found = [field for field in found if field.part == "puzzle"] or found
    rows = islice(survey.rows(found), GLANCE if len(found) > 1 else 0)
    if any(len({*map(digits_of, row)}) > 1 for row in rows):
        raise doubt("several fields may hold the puzzle", "givens_field", found, survey.fields)
    return next(iter(found), None)


def _id(survey: Survey, puzzles: Puzzles | None) -> Field | None:
    """Where there are puzzles to join, the field that has their ids."""
    fields, stated = survey.fields, survey.sample.options.id_field
    name = named(fields, stated, "id_field") or id_of(fields, of_a_batch=True)
    if stated or not puzzles or None in puzzles.by_id:
        return name.with_role(Role.ID) if name else None
    if not name:
        cause = f"the answers have no ids to join them to {puzzles.title}"
        raise doubt(cause, "id_field", [f for f in fields if not f.size] or fields, fields)
    ids = [f for f in fields if f == name or vocabulary.names_an_id(f.name)]
    joining = [f for f in ids if any(id_text(value) in puzzles.by_id for value in f.values)]
    distinct = {tuple(map(id_text, field.values)) for field in joining}
    if len(distinct) > 1 and name.name != "custom_id":
        raise doubt(f"several fields have ids of {puzzles.title}", "id_field", joining, fields)
    return (name if name in joining or not joining else joining[0]).with_role(Role.ID)
