"""Planning how to grade: the fields with a model's replies, prompts, givens and answer keys.

`survey` says what each field seems to be, and `choices` picks among those of a kind.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from sudokuq.errors import BadInputError
from sudokuq.formats.frame import BARE, Record
from sudokuq.formats.grading import Grader, Puzzles
from sudokuq.formats.notes import UnrelatedError
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.replies.shapes import asked_before
from sudokuq.formats.sniff.fields import GLANCE, Sampled, listed
from sudokuq.formats.sniff.grading import choices
from sudokuq.formats.sniff.grading.survey import Kind, Survey, as_field, asks, holds_boards
from sudokuq.formats.sniff.notation import refuse_lookalikes
from sudokuq.formats.sniff.roles import id_of, kept_fields, named

_COMES_FIRST = re.compile("system|instruction|example|shot|arguments", re.IGNORECASE)
# Where another API has its reply, in a file that goes on with that API after the sample.
_OTHER_APIS = ("choices", "candidates", "response", "result", "output", "content")
_WITHOUT_BOARDS = (Kind.ASIDE, Kind.REMARK, Kind.OTHER)


class Roles:
    """Each method gives the grader, and the roles of the fields as they stand in the input."""

    def __init__(
        self,
        fields: Sequence[Sampled],
        records: Sequence[Record],
        options: InputOptions,
        rules: RuleFields,
    ) -> None:
        self._survey = Survey(fields, records, rules)
        self._fields, self._options, self._job = self._survey.fields, options, rules.job
        self._more_follow = len(records) == SAMPLE_LENGTH

    def of_replies(self, puzzles: Puzzles | None) -> tuple[Grader, list[Field]]:
        options, survey = self._options, self._survey
        replies = self._stated(options.field) if options.field else choices.replies_of(survey)
        seeks = options.givens_field != "none" and not (puzzles or self._job.clues)
        grader = self._around(replies, None if puzzles else options.givens_field, seeks)
        places = [*dict.fromkeys(map(survey.place, replies)), Field(BARE, Role.BOARD)]
        if (of_an_api := any(map(survey.is_output, replies))) and not options.field:
            known = {survey.path(field)[0] for field in self._fields}
            places += (Field((k,), Role.BOARD, name=k) for k in _OTHER_APIS if k not in known)
        name = choices.id_in(self._fields, options.id_field, puzzles)
        grader = replace(grader, replies=places, id=_optional(name, Role.ID), puzzles=puzzles)
        if options.rules_field == "none":
            grader = replace(grader, vouched=frozenset(f.title for f in (*places, *grader.prompts)))
        kept = kept_fields(self._fields, options, self._more_follow)
        return grader, [*self._left(grader, Role.IGNORED if of_an_api else Role.WATCHED), *kept]

    def of_answers(self, roles: list[Field], puzzles: Puzzles | None) -> tuple[Grader, list[Field]]:
        """For plain boards, whose fields have their roles, and whose puzzles lie elsewhere."""
        name = choices.id_in(self._fields, self._options.id_field, puzzles)
        key = next((field for field in roles if field.role is Role.SOLUTION), None)
        grader = Grader(key=key, id=_optional(name, Role.ID), puzzles=puzzles)
        other = {Role.GIVENS: Role.PASSED_OVER, Role.SOLUTION: Role.GRADED, Role.ID: Role.IGNORED}
        roles = [field._replace(role=other.get(field.role, field.role)) for field in roles]
        return grader, [*roles, *filter(None, [grader.id])]

    def of_puzzles(self) -> tuple[Grader, list[Field]]:
        """For an input that holds no answers."""
        grader = self._around([], self._options.givens_field, True)
        if not (grader.givens or grader.prompts):
            boards = [field for field in self._survey.of(Kind.BOARD) if field.size]
            if len(boards) != 1 and not self._survey.has_bare_values:
                error = BadInputError if boards else UnrelatedError
                raise error(f"no field holds the puzzles: its fields are {listed(self._fields)}")
            givens = as_field(boards[0], Role.GIVENS) if boards else Field(BARE, Role.GIVENS)
            grader = replace(grader, givens=givens)
        stated = [field for field in self._fields if field.name == self._options.id_field]
        name = next(iter(stated), None) or id_of(self._fields, of_a_batch=True)
        grader = replace(grader, id=_optional(name, Role.ID))
        return grader, self._left(grader, Role.WATCHED)

    def _stated(self, name: str) -> list[Sampled]:
        if any(field.name.startswith(f"{name}.") for field in self._fields):
            return [Sampled(tuple(name.split(".")), 0, name, [])]
        return [*filter(None, [named(self._fields, name, "--field", self._more_follow)])]

    def _around(self, replies: list[Sampled], givens_field: str | None, seeks: bool) -> Grader:
        def of(*kinds: Kind) -> list[Sampled]:
            return [f for f in self._survey.of(*kinds) if (f.key, f.path) not in taken]

        taken = {(field.key, field.path) for field in replies}
        chats = [f for f in of(Kind.OUTPUT) if any(map(asked_before, f.values[:3]))]
        asking = sorted(of(Kind.PROMPT, Kind.TASK), key=lambda f: not _COMES_FIRST.search(f.name))
        prompts, givens = [*chats, *asking], None
        if givens_field not in (None, "none"):
            givens = named(self._fields, givens_field, "--givens-field")
            if givens and asks(givens):
                last = [givens] * ((givens.key, givens.path) not in taken)
                prompts, givens = [*(f for f in prompts if f != givens), *last], None
        elif givens_field is None and (seeks or self._job.clues):
            givens = choices.givens_among(self._survey, of(Kind.PUZZLE))
        if givens:
            refuse_lookalikes(givens.values[:GLANCE])
        answers = [] if replies else [f for f in of(Kind.BOARD) if f.part == "answer"]
        keys = (field for field in (*of(Kind.KEY), *answers) if field != givens)
        return Grader(
            prompts=[as_field(field, Role.GRADED) for field in prompts],
            givens=_optional(givens, Role.GIVENS),
            key=_optional(max(keys, key=holds_boards, default=None), Role.SOLUTION),
            seeks_givens=seeks,
            vouched=frozenset(str(f) for f in (*replies, *prompts) if self._job.ignores(f.name)),
        )

    def _left(self, grader: Grader, otherwise: Role) -> list[Field]:
        """What the grader reads is not read again. Other boards are harmless."""
        read = [f for f in (grader.givens, grader.key, *grader.prompts, *grader.replies) if f]
        whole = {field.key for field in read if not field.path} - {BARE}
        roles = [grader.id] if grader.id else []
        for field in (f for f in self._fields if not (grader.id and f.key == grader.id.key)):
            path, kind = self._survey.path(field), self._survey.kinds.get(field, Kind.ASIDE)
            if field.key in whole or any(path[:depth] in whole for depth in range(len(path) + 1)):
                role = Role.GRADED
            elif kind is Kind.ASIDE or any(field.key == part.key for part in read):
                role = Role.IGNORED
            else:
                role = otherwise if kind in _WITHOUT_BOARDS else Role.PASSED_OVER
            roles.append(Field(field.key, role, str(field)))
        return roles


def _optional(field: Sampled | None, role: Role) -> Field | None:
    return as_field(field, role) if field else None
