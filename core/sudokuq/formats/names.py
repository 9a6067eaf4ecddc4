"""What the name of a field says about it."""

import re
from collections.abc import Iterable
from typing import Literal

_PUZZLE = {"puzzle", "quiz", "quizze", "question", "given", "clue", "problem", "input", "mission"}
_PUZZLE |= {"initial", "start", "original", "unsolved", "prompt", "fpuzzle"}
_ANSWER = {"solution", "answer", "prediction", "response", "completion", "output", "attempt"}
_ANSWER |= {"generation", "generated", "reply", "predicted"}
_ANSWER_IF_BOARDS = {"solved", "state", "target", "label", "result", "pred", "final", "guess"}
_EITHER = {"board", "grid", "sudoku"}
# `"board": "main"` is a label, but a sentence or a null there stands where a board should.
_ANSWER_IF_NO_WORD = {"board", "solved", "pred", "guess", "target"}
_ABOUT = {"to", "of", "for"}  # As in `path_to_solution`.
_IN_TITLES = {"puzzle", "the", "my", "final", "np", "array", "int", "const", *_EITHER, *_ABOUT}
_SETTERS = re.compile(
    "(?:reference |correct |expected )?solution|target|ideal|reference|answer key"
)
_LABEL = re.compile(r"\d{1,9}(?:[.,]\d{1,18})?|true|false|yes|no", re.IGNORECASE)


def words_of(name: str) -> list[str]:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return [word.lower().removesuffix("s") for word in words]


def names_a_board(name: str) -> bool:
    words = words_of(name)
    return len(words) <= 3 and not (_PUZZLE | _ANSWER | _EITHER).isdisjoint(words)


def names_an_id(name: str) -> bool:
    return words_of(name)[-1:] in (["id"], ["uuid"], ["guid"], ["uid"])


def names_a_reply(name: str) -> bool:
    return not _ANSWER.union(("reasoning", "thinking")).isdisjoint(words_of(name))


def names_the_solution(name: str) -> bool:
    """The setter's own, as against somebody's answer."""
    return bool(_SETTERS.fullmatch(" ".join(words_of(name.rpartition(".")[2]))))


def titles_an_answer(text: str) -> bool:
    """`Solution to puzzle 3:` and `solved_grid = np.array(` do; `a unique solution` does not."""
    words = {*words_of(text)} - _IN_TITLES if len(text) < 80 else set()
    return bool(words) and words <= {"solution", "answer", "attempt", "output", "solved"}


def part_named(name: str) -> Literal["puzzle", "answer", "either"] | None:
    """Which of a pair this field is, if it holds boards."""
    words = words_of(name)
    if not (_ANSWER | _ANSWER_IF_BOARDS).isdisjoint(words):
        return "puzzle" if words[0] in ("initial", "start") else "answer"
    if not _PUZZLE.isdisjoint(words):
        return "puzzle"
    return None if _EITHER.isdisjoint(words) else "either"


def is_answer(name: str, values: Iterable[object]) -> bool:
    """A field `answer` of refusals or nulls is still the answer. One of labels or counts is not."""
    words = [word for word in words_of(name) if word != "text"]
    texts = [text for value in values if value is not None and (text := str(value).strip())]
    if words and set(words) <= _ANSWER_IF_NO_WORD:
        return all(" " in text for text in texts)
    if not (words and words[-1] in _ANSWER and len(words) <= 3 and _ABOUT.isdisjoint(words)):
        return False
    return not texts or not all(map(_LABEL.fullmatch, texts))
