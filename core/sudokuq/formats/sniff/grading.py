"""Choosing the fields that hold a model's replies, their prompts, givens and answer keys."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from sudokuq.errors import BadInputError
from sudokuq.formats import vocabulary
from sudokuq.formats.cells.likeness import board_size, has_board
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Path, Record, path_of
from sudokuq.formats.grading import Grader, Puzzles
from sudokuq.formats.labels import id_text
from sudokuq.formats.literals import follow, opened
from sudokuq.formats.notes import UnrelatedError
from sudokuq.formats.options import SAMPLE_LENGTH, InputOptions
from sudokuq.formats.own_rules.fields import RuleFields
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.replies import final_board, holds_reply, shapes
from sudokuq.formats.replies.prompts import digits_of
from sudokuq.formats.replies.shapes import KEYS, TO_THE_REPLY, Holds
from sudokuq.formats.sniff.fields import GLANCE, Sampled, listed, parts_with_boards
from sudokuq.formats.sniff.notation import refuse_lookalikes
from sudokuq.formats.sniff.roles import id_of, kept_fields, named

Fields = Sequence[Sampled]
_PROSE = re.compile(r"[a-z]{2}|[^\x00-\u2fff]|</")
_COMES_FIRST = re.compile("system|instruction|example|shot|arguments", re.IGNORECASE)
# Where another API has its reply, in a file that goes on with that API after the sample.
_OTHER_APIS = ("choices", "candidates", "response", "result", "output", "content")


class Roles:
    """Of the fields in a sample of records."""

    def __init__(
        self, fields: Fields, records: Sequence[Record], options: InputOptions, rules: RuleFields
    ) -> None:
        self._records, self._options, self._rules = records, options, rules
        self._all = [field for field in fields if field.key != BARE]
        self._more_follow = len(records) == SAMPLE_LENGTH
        self._is_bare = len(self._all) < len(fields)
        ids = [f for f in self._all if vocabulary.names_an_id(f.name)]
        others = (f for f in self._all if f not in ids and not rules.is_no_board(f.key))
        self._free = [f for f in others if not any(map(vocabulary.names_thinking, self._path(f)))]

    def of_replies(self, puzzles: Puzzles | None) -> tuple[Grader, list[Field]]:
        """And the roles of the fields as they stand in the input."""
        options, rules = self._options, self._rules
        replies = self._stated(options.field) if options.field else self._replies()
        seeks = options.givens_field != "none" and not (puzzles or rules.job.clues)
        grader = self._around(replies, None if puzzles else options.givens_field, seeks)
        name = _joining_id(self._all, options, puzzles)
        places = [*dict.fromkeys(map(self._place, replies))]
        if not options.field and any(map(self._is_output, replies)):
            known = {self._path(field)[0] for field in self._all}
            places += [
                Field((key,), Role.BOARD, name=key) for key in _OTHER_APIS if key not in known
            ]
        places.append(Field(BARE, Role.BOARD))
        grader = replace(
            grader, replies=places, id=_as(name, Role.ID) if name else None, puzzles=puzzles
        )
        if options.rules_field == "none":
            grader = replace(grader, vouched=frozenset(f.title for f in (*places, *grader.prompts)))
        kept = kept_fields(self._all, options, self._more_follow)
        return grader, [*self._left(grader), *kept]

    def of_answers(self, roles: list[Field], puzzles: Puzzles | None) -> tuple[Grader, list[Field]]:
        """For plain boards, whose fields have their roles, and whose puzzles lie elsewhere."""
        name = _joining_id(self._all, self._options, puzzles)
        key = next((field for field in roles if field.role is Role.SOLUTION), None)
        grader = Grader(key=key, id=_as(name, Role.ID) if name else None, puzzles=puzzles)
        other = {Role.GIVENS: Role.PASSED_OVER, Role.SOLUTION: Role.GRADED, Role.ID: Role.IGNORED}
        roles = [field._replace(role=other.get(field.role, field.role)) for field in roles]
        return grader, [*roles, *filter(None, [grader.id])]

    def of_puzzles(self) -> tuple[Grader, list[Field]]:
        """For an input that holds no answers."""
        grader = self._around([], self._options.givens_field, True)
        if not (grader.givens or grader.prompts):
            boards = [f for f in self._free if f.size and not _is_key(f)]
            if len(boards) != 1 and not self._is_bare:
                error = BadInputError if boards else UnrelatedError
                raise error(f"no field holds the puzzles: its fields are {listed(self._all)}")
            givens = _as(boards[0], Role.GIVENS) if boards else Field(BARE, Role.GIVENS)
            grader = replace(grader, givens=givens)
        stated = [field for field in self._all if field.name == self._options.id_field]
        name = next(iter(stated), None) or id_of(self._all, of_a_batch=True)
        grader = replace(grader, id=_as(name, Role.ID) if name else None)
        return grader, self._left(grader)

    def _around(self, replies: Fields, givens_field: str | None, seeks: bool) -> Grader:
        rest = [f for f in self._free if not any(r.key == f.key and not r.path for r in replies)]
        prompts = sorted(
            filter(self._is_prompt, rest), key=lambda f: not _COMES_FIRST.search(f.name)
        )
        chats = [
            f for f in rest if f not in prompts and any(map(shapes.asked_before, f.values[:3]))
        ]
        rest = [f for f in rest if f not in (*prompts, *chats)]
        inner = [
            part for part in parts_with_boards(rest) if part.name not in {r.name for r in replies}
        ]
        boards = [f for f in (*rest, *inner) if _holds_boards(f) or (f in rest and _is_key(f))]
        givens = None
        if givens_field not in (None, "none"):
            givens = named(self._all, givens_field, "--givens-field")
            if givens and not _mostly(_is_board, givens) and any(map(_is_prose, givens.values)):
                prompts, chats, givens = [*(f for f in prompts if f != givens), givens], [], None
        elif givens_field is None and (seeks or self._rules.job.clues):
            givens = self._givens(boards)
        if givens:
            refuse_lookalikes(givens.values[:GLANCE])
        keys = [f for f in boards if f != givens and (_is_key(f) or (not replies and _answers(f)))]
        keys.sort(key=lambda field: not _holds_boards(field))
        every = (*replies, *prompts, *chats)
        return Grader(
            prompts=[_as(field, Role.GRADED) for field in (*chats, *prompts)],
            givens=_as(givens, Role.GIVENS) if givens else None,
            key=_as(keys[0], Role.SOLUTION) if keys else None,
            seeks_givens=seeks,
            vouched=frozenset(str(f) for f in every if self._rules.job.ignores(f.name)),
        )

    def _stated(self, name: str) -> list[Sampled]:
        if any(field.name.startswith(f"{name}.") for field in self._all):
            return [Sampled(tuple(name.split(".")), 0, name, [])]
        return [*filter(None, [named(self._all, name, "--field", self._more_follow)])]

    def _replies(self) -> list[Sampled]:
        """What the model wrote comes before a bare board, and that before an answer key."""
        free = [field for field in self._free if not _is_key(field)]
        outputs = [f for f in free if self._is_output(f) and not _is_copy(f)]
        outputs = [f for f in outputs if not (self._is_prompt(f) and len(free) > 1)] or [
            f for f in outputs if not any(_answers(other) for other in free if other != f)
        ]
        places = {self._place(field).key for field in outputs}
        free = [f for f in free if self._place(f).key not in places and not self._is_prompt(f)]
        free = [f for f in free if not (outputs and (_is_copy(f) or f.name.startswith("doc.")))]
        answers = [f for f in free if _answers(f)]
        written = [f for f in answers if _is_written(f) and not (outputs and f.name == "answer")]
        prose = [f for f in free if f not in answers and _has_reply(f) and _mostly(_is_prose, f)]
        prose = [f for f in prose if not (written or outputs) or not _shows_a_puzzle(f)]
        found = [*outputs, *written] if outputs else [*written, *prose] if written else []
        if not found:
            bare = [f for f in free if _holds_boards(f) and not _is_puzzle(f) and f not in answers]
            answers = [f for f in answers if f.name != "answer" or answers == [f]]
            prose = [f for f in prose if not _shows_a_puzzle(f) or not (answers or prose != [f])]
            found = [*answers, *prose] or bare or self._last_resort()
        return self._one_a_record(found)

    def _last_resort(self) -> list[Sampled]:
        """An object with an error for an answer, or a key where nothing else may be the reply."""
        tops = dict.fromkeys(self._path(f)[0] for f in self._free if self._path(f)[1:])
        objects = [t for t in tops if KEYS.get(t) is Holds.REPLY or vocabulary.is_answer(t, ())]
        if objects := [top for top in objects if not vocabulary.names_the_solution(top)]:
            return [Sampled((top,), 0, top, []) for top in objects]
        boards = [field for field in self._free if _holds_boards(field) or _has_reply(field)]
        keys = [field for field in boards if _is_key(field)]
        texts = [f for f in self._all if f not in boards and _may_be_written(f)]
        texts = [f for f in texts if not (self._is_prompt(f) or self._rules.path(f.key))]
        if keys and (not texts or all(_mostly(_is_prose, key) for key in keys)):
            return keys
        if self._is_bare or (unnamed := [f for f in boards if f.part in (None, "either")]):
            return [] if self._is_bare else unnamed
        if not boards:
            raise UnrelatedError(f"no boards found: its fields are {listed(self._all)}")
        held = f"the answer key {keys[0]}" if keys else f"the puzzle {boards[0]}"
        raise BadInputError(
            f"no field holds a reply with a board, only {held}; "
            f"choose the replies with --field, among {listed([*texts, *keys] or self._all)}"
        )

    def _one_a_record(self, found: list[Sampled]) -> list[Sampled]:
        """Several fields are one if they take turns, or if they say the same."""
        rows = [[self._value(record, f) for f in found] for record in self._records]
        rows = [row for row in rows if len(row) - row.count(None) > 1]
        if not rows or len({self._place(field).key for field in found}) == 1:
            return found
        names = [field.name.rpartition(".")[2] for field in found]
        said = ([*map(shapes.replies_in, row, names)] for row in rows[:GLANCE])
        if all(replies.count(replies[0]) == len(replies) for replies in said):
            return [min(found, key=lambda field: bool(shapes.asked_before(field.values[0])))]
        raise BadInputError(
            f"several fields may hold the reply; choose with --field, among {listed(found)}"
        )

    def _givens(self, boards: Fields) -> Sampled | None:
        found = [field for field in boards if _is_puzzle(field)]
        found = [f for f in found if any(map(may_be_puzzle, f.values[:GLANCE]))] or found
        found = [field for field in found if field.part == "puzzle"] or found
        rows = ((self._value(record, f) for f in found) for record in self._records[:GLANCE])
        if len(found) > 1 and any(len({*map(digits_of, row)}) > 1 for row in rows):
            raise BadInputError(
                "several fields may hold the puzzle; choose with --givens-field "
                f"among {listed(found)}, or say --givens-field none"
            )
        return next(iter(found), None)

    def _left(self, grader: Grader) -> list[Field]:
        """What the grader reads is not read again. Other boards are harmless."""
        used = {f.key for f in (grader.givens, grader.key, *grader.prompts) if f and not f.path}
        places = [place.key for place in grader.replies if place.key and not place.path]
        roles = [grader.id] if grader.id else []
        for field in (f for f in self._all if not (grader.id and f.key == grader.id.key)):
            inside = any(field.key == p or self._path(field)[: _depth(p)] == p for p in places)
            is_path = any(f and f.key == field.key for f in (grader.givens, *grader.replies))
            if field.key in used or inside or is_path or field not in self._free:
                role = Role.GRADED if field.key in used or inside else Role.IGNORED
            elif _holds_boards(field) or _has_reply(field) or _answers(field) or _is_copy(field):
                role = Role.PASSED_OVER
            else:
                role = Role.WATCHED
            roles.append(Field(field.key, role, str(field)))
        return roles

    def _is_output(self, field: Sampled) -> bool:
        *parents, last = self._path(field)
        roles = [f for f in self._all if self._path(f) == (*parents, "role") and last in KEYS]
        if KEYS.get(last) is Holds.REPLY and any(
            shapes.is_output({"role": r}) for f in roles for r in f.values[:3]
        ):
            return True
        return any(shapes.is_output(value, last) for value in field.values[:GLANCE])

    def _is_prompt(self, field: Sampled) -> bool:
        if _mostly(shapes.awaits_a_reply, field):
            return True
        in_request = any(KEYS.get(part) is Holds.PROMPT for part in self._path(field))
        is_named = vocabulary.names_a_prompt(field.name) and not _answers(field)
        if self._rules.path(field.key) or _is_key(field) or self._is_output(field):
            return False
        if is_named or in_request:
            asks = any(map(_is_prose, shapes.prompt_in([*field.values[:GLANCE]])))
            return asks and not _mostly(_is_board, field)
        return not _answers(field) and _shows_a_puzzle(field) and any(map(_answers, self._free))

    def _place(self, field: Sampled) -> Field:
        """An API's whole output, as a record with an error has only the start of the way."""
        path, end = self._path(field), len(self._path(field))
        if field.path or not self._is_output(field):
            return _as(field, Role.BOARD)
        while end > 1 and path[end - 1] in TO_THE_REPLY and path[end - 2] in TO_THE_REPLY:
            end -= 1
        key = path[:end] if all(path) else field.key
        return Field(key, Role.BOARD, repr(".".join(path[:end])[:40]), name=path[end - 1])

    def _path(self, field: Sampled) -> Path:
        return tuple(map(str, path_of(field.key, self._rules.names)))

    def _value(self, record: Record, field: Sampled) -> object:
        if isinstance(field.key, range):
            return [record.get(at) for at in field.key]
        return follow(record.get(field.key), field.path)


def _joining_id(fields: Fields, options: InputOptions, puzzles: Puzzles | None) -> Sampled | None:
    """Where there are puzzles to join, the field that has their ids."""
    name = named(fields, options.id_field, "--id-field") or id_of(fields, of_a_batch=True)
    if options.id_field or not puzzles or None in puzzles.by_id:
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


def _as(field: Sampled, role: Role) -> Field:
    return Field(field.key, role, str(field), field.path, name=field.name.rpartition(".")[2])


def _depth(key: object) -> int:
    return len(key) if isinstance(key, tuple) else 0


def _mostly(test: Callable[[object], object], field: Sampled) -> bool:
    values = field.values[:GLANCE]
    return sum(bool(test(value)) for value in values) * 2 > len(values)


def _is_board(value: object) -> bool:
    return bool(board_size(value)) or may_be_puzzle(value)


def _is_prose(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_is_prose, value[:GLANCE]))
    is_token = isinstance(value, str) and value.isascii() and re.fullmatch(r"[\w./-]*", value)
    return (
        isinstance(value, str) and not (is_token or _is_board(value)) and bool(_PROSE.search(value))
    )


def _may_be_written(field: Sampled) -> bool:
    return not field.values or any(map(_is_prose, field.values)) or "" in field.values


def _holds_boards(field: Sampled) -> bool:
    values = field.values[:GLANCE]
    return bool(field.size) or any(map(may_be_puzzle, values)) or _mostly(has_board, field)


def _has_reply(field: Sampled) -> bool:
    return any(map(holds_reply, field.values[:GLANCE]))


def _is_key(field: Sampled) -> bool:
    return vocabulary.names_the_solution(field.name)


def _is_copy(field: Sampled) -> bool:
    return KEYS.get(field.name.rpartition(".")[2]) is Holds.COPY


def _answers(field: Sampled) -> bool:
    if _is_key(field):
        return False
    is_named = field.part == "answer" or vocabulary.names_what_was_written(field.name)
    return vocabulary.is_answer(field.name, field.values) or (is_named and _has_reply(field))


def _is_written(field: Sampled) -> bool:
    return vocabulary.names_what_was_written(field.name) or _mostly(_is_prose, field)


def _is_open(board: object) -> bool:
    return bool(board_size(board)) and "" in digits_of(board)


def _is_puzzle(field: Sampled) -> bool:
    is_open = field.part != "answer" and _mostly(lambda v: _is_open(v) or may_be_puzzle(v), field)
    return not _is_key(field) and (field.part == "puzzle" or is_open)


def _shows_a_puzzle(field: Sampled) -> bool:
    in_words = (v for v in field.values[:GLANCE] if _is_prose(v) and type(opened(v)) is not dict)
    return sum(_is_open(final_board(v)) for v in in_words) * 2 > len(field.values[:GLANCE])
