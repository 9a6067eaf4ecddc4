"""Choosing the fields that hold the board, its givens and its id. Never the lenient guess."""

import re
from collections import defaultdict
from collections.abc import Sequence

from sudokuq.errors import BadInputError, UnrelatedError, saying
from sudokuq.formats import vocabulary
from sudokuq.formats.cells.likeness import board_size, has_board, holds_board, map_size, tokens_of
from sudokuq.formats.cells.tokens import ROUNDED
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, SHARED
from sudokuq.formats.notes import spelled
from sudokuq.formats.options import InputOptions
from sudokuq.formats.own_rules.fields import CHOSEN, SPILLED, RuleFields, holds_rules
from sudokuq.formats.own_rules.loose import rules_in
from sudokuq.formats.plan import Field, Role
from sudokuq.formats.sniff.fields import (
    GLANCE,
    Fields,
    Sample,
    Sampled,
    choices_of,
    doubt,
    listed,
    part_of,
    parts_of,
)
from sudokuq.formats.sniff.notation import refuse_lookalikes
from sudokuq.formats.source.text import ERROR_CELL
from sudokuq.rules.options import NO_RULES
from sudokuq.rules.ruleset import DEFAULT_SIZE

_PAIRS = (("puzzle", "answer"), ("either", "answer"), ("puzzle", "either"))
_CELL = re.compile(r"\d\d?|[._*?x-]")
_CHAT = re.compile(r"'(?:role|from)': '(?:assistant|gpt|model)'")


def choose_roles(sample: Sample, options: InputOptions) -> list[Field]:
    fields, rules = sample.fields, sample.rule_fields
    bare = fields[0].values if fields and fields[0].key == BARE else []
    fields = [field for field in fields if field.key != BARE]
    boards = sum(has_board(value) or holds_board(value, DEFAULT_SIZE) for value in bare)
    boards = boards or bool(bare and options.symbols)
    for field in (f for f in fields if isinstance(f.key, tuple) and any(map(board_size, f.key))):
        raise BadInputError(f"the key {field} is a board; give each board as the value of a field")
    kept = kept_fields(fields, sample)
    if boards >= max([1, *(len(field.values) for field in fields)]) and not options.names_fields:
        refuse_lookalikes(bare[:GLANCE])
        return [Field(BARE, Role.BOARD), *kept]
    board = named(fields, options.field, "field", sample.more_follow)
    wants_givens = options.givens_field != "none"
    givens = named(fields, options.givens_field, "givens_field") if wants_givens else None
    ids = [f for f in fields if vocabulary.names_an_id(f.name) and f not in (board, givens)]
    name = named(fields, options.id_field, "id_field") or id_of(ids)
    unrelated = [*ids, *(field for field in fields if rules.is_no_board(field.key))]
    unrelated += [f for f in fields for part in (board, givens) if part and part.key == f.key]
    others = [f for f in fields if f not in (board, givens, name, *unrelated)]
    maps = [f for f in others if _is_map(f)]
    holding = _holding_boards([f for f in others if f not in maps], options)
    holding = holding if holding or board else _holding_boards(maps, options)
    # Passing over an f-puzzles puzzle would drop its rules, so it goes with the answer beside it.
    puzzles = [f for f in holding if f.has_fpuzzles]
    if wants_givens and not givens and len(puzzles) == 1 and (board or len(holding) > 1):
        holding.remove(givens := puzzles[0])
    if board is None:
        board, puzzle = _choose(holding, givens, fields)
        givens = puzzle if wants_givens else None
    elif wants_givens and not givens:
        givens = _puzzle_of(board, holding, fields)
    if not (options.field or isinstance(board.key, range)):
        _refuse_a_grid_beside(board, others, fields)
    for found in filter(None, (board, givens)):
        refuse_lookalikes(found.values[:GLANCE])
    keys = [f for f in (board, *holding) if vocabulary.names_the_solution(f.name) and f != givens]
    key = keys[0] if keys and board not in keys else None
    chosen = ((board, Role.BOARD), (givens, Role.GIVENS), (key, Role.SOLUTION), (name, Role.ID))
    roles = [(field, role) for field, role in chosen if field]
    for field in (field for field in fields if field not in (board, givens, key, name)):
        unused = Role.IGNORED if field in (*unrelated, *maps) else Role.WATCHED
        roles.append((field, Role.PASSED_OVER if field in holding else unused))
    titles = {f: str(f) if f.name or fields != [f] else "" for f, _ in roles}
    return [*(Field(f.key, role, titles[f], f.path) for f, role in roles), *kept]


def id_of(fields: Fields, of_a_batch: bool = False) -> Sampled | None:
    """An API's batch has ids of its own, beside the caller's `custom_id` or `key`."""
    callers = ("custom_id", "key", "metadata.key") * of_a_batch
    ids = [
        f for f in fields if vocabulary.names_an_id(f.name) or (f.name in callers and not f.size)
    ]
    ids = [field for field in ids if not field.name.endswith(("token_ids", "input_ids"))]

    def rank(field: Sampled) -> tuple[bool, int, bool]:
        is_key, words = not vocabulary.names_an_id(field.name), vocabulary.words_of(field.name)
        return field.name not in callers[:1], 2 if is_key else len(words), is_key

    return min(ids, key=rank, default=None)


def _is_map(field: Sampled) -> bool:
    """Regions or cages may be labelled with digits, and so pass for a board."""
    return not field.part and field.mostly(lambda value: map_size(str(value)))


def _puzzle_of(board: Sampled, holding: list[Sampled], fields: list[Sampled]) -> Sampled | None:
    """The givens of a field that the user chose: by name, or as the emptier board beside it."""
    parts = (part for field in fields if not field.size for part in parts_of(field))
    inner = (p for p in parts if p.size and not (holds_rules(p.last_name) or _is_map(p)))
    others = holding + [part for part in inner if (part.key, part.path) != (board.key, board.path)]
    emptier = [f for f in others if f.part != "answer" and f.is_emptier_than(board)]
    found = [f for f in others if (f.part, board.part or "either") in _PAIRS or f in emptier]
    found = [f for f in found if f.size] or found
    found = [f for f in found if f.part == "puzzle"] or found
    if len(found) > 1:
        cause = f"{board} may answer the puzzle in any of several fields"
        raise doubt(cause, "givens_field", found, fields)
    return next(iter(found), None)


def _refuse_a_grid_beside(board: Sampled, others: Fields, fields: Fields) -> None:
    """A sheet may list boards, and draw one next to them. Ratings would go on to the last line."""
    size = board.size or DEFAULT_SIZE
    unnamed = [f for f in others if f.values and not f.name and isinstance(f.key, int)]
    columns = [f for f in unnamed if all(_CELL.fullmatch(str(value)) for value in f.values)]
    height = max((len(column.values) for column in columns), default=0)
    fits = height == size or size // 2 <= height < min(size, len(board.values))
    if fits and len(columns) >= max(size - 2, 4):
        raise BadInputError(
            f"fields {columns[0]} to {columns[-1]} look like a grid beside the boards in field "
            f"{board}",
            "give it a sheet or a file of its own, or pass over it with --field",
            field=choices_of([board], fields),
        )


def kept_fields(fields: Fields, sample: Sample) -> list[Field]:
    names = dict.fromkeys(sample.options.keep)
    found = ((name, object_or_field(fields, name, "keep", sample.more_follow)) for name in names)
    return [Field(field.key, Role.KEPT, name, field.path) for name, field in found]


def carrying(fields: list[Sampled], rules: RuleFields, boards: Sequence[object]) -> list[str]:
    """The titles of the fields whose rules are read. Puzzles of f-puzzles have an empty one."""
    titles = {""} if any(map(may_be_puzzle, boards)) else set()
    for field in fields:
        path = rules.path(field.key) or ("",)
        if path[0] == CHOSEN:
            titles.add(repr(rules.chosen))
        elif path[0] not in ("", SPILLED):
            stated = (rules_in({field.key: v}, rules) != NO_RULES for v in field.values[:GLANCE])
            if path[-1].lower().startswith("box") or any(stated):  # A side alone says nothing.
                titles.add(repr(path[path[0] == SHARED][:40]))
    if rules.chosen not in (None, "none") and repr(rules.chosen) not in titles:
        cause = f"{str(rules.chosen)[:40]!r} names no field among {listed(fields)}"
        free = [f for f in fields if f.key != BARE and f.key not in rules.taken]
        names = [*choices_of([f for f in free if not isinstance(f.key, range)], fields), "none"]
        raise saying(BadInputError(cause, rules_field=names), f"--rules-field {cause}")
    return sorted(titles)


def _choose(held: Fields, givens: Sampled | None, fields: Fields) -> tuple[Sampled, Sampled | None]:
    """The field to check, and its givens."""
    # A prompt that only repeats the puzzle is no rival to it.
    puzzle = givens or any(f.size and f.part in ("puzzle", "either") for f in held)
    found = [f for f in held if f.size or not (puzzle and f.part == "puzzle")]
    if not found:
        what = f"its fields are {listed(fields)}" if fields else "none of its values is one"
        meant = any(vocabulary.is_answer(field.name, field.values) for field in fields)
        raise (BadInputError if meant else UnrelatedError)(f"no boards found: {what}")
    if len(found) == 1:
        return found[0], givens
    for first, second in (found, found[::-1]) if len(found) == 2 and not givens else ():
        # With no names, the puzzle comes first, and most lines have a fuller board after it.
        by_place = first is found[0] and len(first.values) <= 1.25 * len(second.values)
        by_place = by_place and (first.is_emptier_than(second) or not (first.size and second.size))
        if (first.part, second.part) in _PAIRS if first.name or second.name else by_place:
            return second, first
    raise BadInputError(
        f"several fields hold boards ({listed(found)})",
        "choose the one to check with --field, "
        "and the puzzle that it answers, if any, with --givens-field",
        field=choices_of(found, fields),
        givens_field=None,
    )


def object_or_field(fields: Fields, wanted: str, option: str, more: bool) -> Sampled:
    """An object, which its container took apart into fields, can be named as a whole."""
    is_object = any(field.name.startswith(f"{wanted}.") for field in fields)
    found = None if is_object else named(fields, wanted, option, more)
    return found or Sampled(tuple(wanted.split(".")), 0, wanted, [])


def named(fields: Fields, wanted: str | None, option: str, more: bool = False) -> Sampled | None:
    if wanted is None:
        return None
    loose = wanted.strip().lower()
    for matches in (
        [f for f in fields if f.name == wanted],
        [f for f in fields if f.name and loose in (f.name.lower(), f.last_name)],
        [f for f in fields if str(f.number) == loose],
    ):
        if len(matches) == 1:
            return matches[0]
    if part := part_of(fields, wanted):
        return part
    if more and fields and isinstance(fields[0].key, tuple):
        return Sampled(tuple(wanted.split(".")), 0, wanted, [])  # Later objects may have it.
    held = _holding_boards(fields, InputOptions())
    fitting = {"id_field": [f for f in fields if f not in held], "keep": fields}.get(option, held)
    choices = choices_of(fitting or fields, fields) + ["none"] * (option == "givens_field")
    cause = f"{wanted[:40]!r} names no single field among {listed(fields)}"
    error = (BadInputError if held else UnrelatedError)(cause, **{option: choices or None})
    raise saying(error, f"{'the field to keep' if option == 'keep' else spelled(option)} {cause}")


def _holding_boards(fields: Fields, options: InputOptions) -> list[Sampled]:
    """Those that, by their content or their name, may be the thing to check."""
    size = max((field.size or 0 for field in fields), default=0)

    def by_content(field: Sampled) -> bool:
        values = field.values[:GLANCE]
        is_named = vocabulary.names_a_board(field.name)
        holding = [_may_hold(value, size or DEFAULT_SIZE) for value in values]
        # Beside larger boards, 16 small numbers are more likely an id or scores than a 4×4.
        numbers = field.size == 4 < size and not any("." * 2 in str(value) for value in values)
        lost = is_named and any(isinstance(v, str) and ERROR_CELL.match(v) for v in values)
        sized = lost or (field.size and (is_named or not numbers))
        return bool(sized) or sum(holding) > (0 if is_named else len(values) / 2)

    found = list(filter(by_content, fields))
    if options.symbols and not found:
        found = [f for f in fields if any(len(tokens_of(v)) >= 16 for v in f.values[:GLANCE])]
    found = found or [f for f in fields if any(map(has_board, f.values))]
    expects_answers = found or options.givens_field
    answers = [f for f in fields if expects_answers and vocabulary.is_answer(f.name, f.values)]
    found = [field for field in fields if field in found or field in answers]
    answered = any(field.part == "answer" for field in found)
    return found + ([] if answered or not found else _answer_objects(fields))


def _answer_objects(fields: Fields) -> list[Sampled]:
    """`"answer": {"error": "timeout"}` is an answer too, though no field of it is a board."""
    inner = defaultdict(list)
    for field in fields:
        if isinstance(field.key, tuple) and len(field.key) > 1:
            inner[field.key[0]].append(next(iter(field.values), None))
    answers = (n for n, v in inner.items() if vocabulary.is_answer(n, v if len(v) < 4 else ()))
    return [Sampled((name,), 0, name, []) for name in answers]


def _may_hold(value: object, size: int) -> bool:
    if isinstance(value, str) and ROUNDED.fullmatch(value):
        return float(value.replace(",", ".")) > 10.0 ** min(size * size // 2, 100)
    is_chat = isinstance(value, list) and bool(_CHAT.search(str(value)))
    return is_chat or holds_board(value, size)
