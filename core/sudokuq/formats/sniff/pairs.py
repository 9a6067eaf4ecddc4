"""Inputs in which a puzzle and its answers are boards of their own, one next to the other."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import MARKS, spelled
from sudokuq.formats.cells.likeness import board_size, digits_of, has_board, tokens_of
from sudokuq.formats.containers.delimited import Delimited
from sudokuq.formats.containers.grids import Grids
from sudokuq.formats.containers.objects import Item, frames_of
from sudokuq.formats.fpuzzles.finding import may_be_puzzle
from sudokuq.formats.frame import BARE, Aside, Frame
from sudokuq.formats.options import SAMPLE_LENGTH
from sudokuq.formats.plan import Plan, Role
from sudokuq.formats.vocabulary import titles_an_answer, words_of

Frames = Iterator[Frame]
_MOST = 2 / 3


class _Entry(NamedTuple):
    line: int
    #: Or the aside that stands between two.
    board: object
    others: dict[str, object]
    titled: bool = False

    def is_answer(self, by_link: bool = False) -> bool:
        if self.titled or by_link:
            return not may_be_puzzle(self.board)
        cells = spelled(tokens_of(self.board))
        return sum(map(cells.count, MARKS.intersection(cells))) * 8 < len(cells)


def paired(plan: Plan, first: Sequence[Frame], every: Frames) -> tuple[bool, Frames]:
    """Whether the first frames hold such pairs. If so, records get a `puzzle` and an `answer`."""
    boards = (entry for entry in _entries(first, plan) if not isinstance(entry.board, Aside))
    sample, drawn = list(islice(boards, SAMPLE_LENGTH)), isinstance(plan.container, Grids)
    in_text = drawn or isinstance(plan.container, Delimited)
    plain = [entry.board for entry in sample if not may_be_puzzle(entry.board)]
    by_link = in_text and len(plain) < len(sample) and any(map(board_size, plain))
    asked = [_is_labelled(e.others.values(), "puzzle", "question", "q") for e in sample[:2]]
    stated = by_link or any(entry.titled for entry in sample) or asked == [True, False]
    listed = stated or in_text or plan.by_role[Role.BOARD].key == BARE
    answers = [entry.is_answer(by_link) for entry in sample] if listed else []
    if len(set(answers)) == 2 and (stated or _keep_their_givens(sample, answers, drawn)):
        return True, frames_of(_pairs(_entries(every, plan), answers[0], by_link))
    return False, map(_without_answers, every) if False in answers else every


def _without_answers(frame: Frame) -> Frame:
    """A book has its solutions at the end, far from their puzzles."""
    for at in sorted(frame.answers):
        raise _unclear(frame.lines[at], "no puzzle is next to this answer")
    return frame


def _keep_their_givens(sample: list[_Entry], are_answers: list[bool], drawn: bool) -> bool:
    """With no titles, answers are known by having most of their puzzles' digits."""
    puzzles = [e for e, is_answer in zip(sample, are_answers, strict=True) if not is_answer]
    answers = [e for e, is_answer in zip(sample, are_answers, strict=True) if is_answer]
    shares = [_share_kept(p.board, a.board) for p, a in zip(puzzles, answers, strict=False)]
    # A list may well have a puzzle, its solution and broken copies, each to be checked alone.
    copies = not drawn and _share_kept(puzzles[0].board, answers[-1].board) > _MOST
    if not any(board_size(p.board) for p in puzzles) or (copies and any(map(_repeats, sample))):
        return False
    pairs = list[Any]()
    with suppress(BadInputError):  # The sample may end between a puzzle and its answer.
        pairs.extend(pair for _, pair in _pairs(sample, are_answers[0], False))
    kept = [_share_kept(pair["puzzle"], pair["answer"]) for pair in pairs]
    by_turns = len(pairs) * 2 >= len(sample) - (len(sample) == SAMPLE_LENGTH)
    if by_turns and _mostly_kept(kept):
        return not copies or min(kept) < 1
    alike = drawn and by_turns and (max(kept) > _MOST or not any(are_answers[::2]))
    if alike or (len(puzzles) == len(answers) and min(shares) < 1 and _mostly_kept(shares)):
        raise _unclear(answers[0].line, "this may answer a puzzle near it")
    return False


def _mostly_kept(shares: list[float]) -> bool:
    return sum(share > _MOST for share in shares) * 2 > len(shares)


def _repeats(entry: _Entry) -> bool:
    cells, size = digits_of(entry.board), board_size(entry.board) or 1
    lines = (line for n in range(size) for line in (cells[n::size], cells[n * size :][:size]))
    return any(line.count(cell) > 1 for line in lines for cell in line if cell)


def _share_kept(puzzle: object, answer: object) -> float:
    cells = zip(digits_of(puzzle), digits_of(answer), strict=False)
    kept = [given == found for given, found in cells if given]
    return sum(kept) / max(len(kept), board_size(puzzle) or 1)


def _pairs(entries: Iterable[_Entry], answers_first: bool, by_link: bool) -> Iterator[Item]:
    puzzle = unanswered = None
    answers: list[_Entry] = []
    for entry in entries:
        if isinstance(entry.board, Aside):
            yield entry.line, entry.board
        elif entry.is_answer(by_link) and len(answers) < SAMPLE_LENGTH:
            answers.append(entry)
        elif unanswered or (answers_first and not 0 < len(answers) < SAMPLE_LENGTH):
            unanswered = unanswered or entry
            break
        else:
            puzzle = unanswered = entry
        if puzzle and answers:
            for line, board, others, _ in answers:
                yield line, puzzle.others | others | {"puzzle": puzzle.board, "answer": board}
            puzzle, unanswered, answers = None if answers_first else puzzle, None, []
    for stray in filter(None, [*answers, unanswered]):
        raise _unclear(stray.line, "this board is in no pair like the others")


def _entries(frames: Iterable[Frame], plan: Plan) -> Iterator[_Entry]:
    key, under_a_title = plan.by_role[Role.BOARD].key, False
    for frame in frames:
        if frame.refusal:
            raise frame.refusal
        yield from (_Entry(line, Aside(), {}) for line in frame.skipped)
        for at, record in enumerate(frame.records()):
            line, board = int(frame.lines[at]), record.get(BARE, record.get(key))
            values = [v.value if isinstance(v, Aside) else v for v in record.values()]
            texts = [value for value in values if isinstance(value, str)]
            if titles_an_answer(" ".join(texts)) and not any(map(has_board, values)):
                board, under_a_title = Aside(), True
            if isinstance(board, Aside):
                yield _Entry(line, board, {})
                continue
            labelled = _is_labelled(texts, "solution", "answer")
            filled = (k for k, v in record.items() if v is not None and k not in (key, BARE))
            others = {plan.rule_fields.title(k): record[k] for k in filled}
            yield _Entry(line, board, others, under_a_title or labelled or at in frame.answers)
            under_a_title = False


def _is_labelled(values: Iterable[object], *words: str) -> bool:
    return any(" ".join(words_of(t)) in words for t in map(str, values) if len(t) <= 20)


def _unclear(line: int, cause: str) -> BadInputError:
    return BadInputError(
        f"line {line}: {cause}",
        "put each answer next to its puzzle under the title Solution, give one puzzle for all "
        "with --rules, or check each board alone with --givens-field none",
        rules=None,
        givens_field=["none"],
    )
