"""What the readers tell the user: why an input is refused, and what they passed over."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sudokuq.rules.options import NO_GIVENS

Door = Literal["command", "python", "http"]
#: A job keeps so many notes, and then how many more there were.
MAX_NOTES = 50
_NOTE_LENGTH = 1000
_MOST_NAMES = 20
_OPTION = re.compile(
    r"(?<=[ (])--(input-format|encoding|size|symbols|regions|extract|keep|ignore"
    r"|(?:rules|givens)(?!-)|(?:id-|givens-|rules-)?field)\b"
)


class Notes:
    def __init__(self, door: Door, tell: Callable[[str], object]) -> None:
        self._door, self._tell, self._count = door, tell, 0
        self.kept: list[str] = []

    def add(self, note: str) -> None:
        if self._door != "command":
            note = _OPTION.sub(lambda found: self._spelled(found[1]), note)
        self._tell(note)
        self._count += 1
        more = self._count - MAX_NOTES
        note = f"notes left out: {more:,}" if more > 0 else note[:_NOTE_LENGTH]
        self.kept[MAX_NOTES:] = [note.encode(errors="replace").decode()]

    def with_spellings(self, refusal: str) -> str:
        """It shows whole options, such as `--size 4`, and then how this door writes them."""
        spellings = ", ".join(map(self._spelled, dict.fromkeys(_OPTION.findall(refusal))))
        where = {"python": "in Python", "http": "over HTTP"}.get(self._door)
        return f"{refusal} ({where}: {spellings})" if where and spellings else refusal

    def _spelled(self, option: str) -> str:
        name = option.replace("-", "_")
        if self._door == "http":
            return f"?{name}="
        return f"Rules({name}=)" if name in ("size", "regions") else f"{name}="


@dataclass
class Account:
    """What was passed over in one input."""

    skipped: int = 0
    first_skipped: list[int] = field(default_factory=list)
    #: The names of the rules that its boards carry, and that we cannot check.
    unchecked: list[str] = field(default_factory=list)

    def leave_unchecked(self, names: Iterable[str]) -> None:
        self.unchecked = sorted({*self.unchecked, *names})[: _MOST_NAMES + 1]

    def notes(self) -> Iterator[str]:
        lines = ", ".join(map(str, self.first_skipped)) + ", ..." * (self.skipped > 3)
        if self.skipped == 1:
            yield f"skipped line {lines}, a title or a comment"
        elif self.skipped:
            yield f"skipped {self.skipped:,} lines of titles or comments ({lines})"
        if NO_GIVENS in self.unchecked:
            yield (
                f"cannot check {NO_GIVENS!r} where a reply has no puzzle; give it with --givens "
                "or --givens-field, or waive it with --ignore"
            )
        if rules := [name for name in self.unchecked if name != NO_GIVENS]:
            names = ", ".join(map(repr, rules[:_MOST_NAMES]))
            more = ", ..." * (len(rules) > _MOST_NAMES)
            yield f"cannot check {names}{more}; name what is no rule with --ignore"

    def skip(self, lines: Sequence[int]) -> None:
        self.skipped += len(lines)
        self.first_skipped = sorted([*self.first_skipped, *lines[:3]])[:3]
