"""What the readers tell the user: why an input is refused, and what they passed over."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sudokuq.errors import SudokuqError, saying
from sudokuq.rules.options import NO_GIVENS

Interface = Literal["command", "python", "http"]
#: A job keeps so many notes, and then how many more there were.
MAX_NOTES = 50
_NOTE_LENGTH = 1000
_MOST_NAMES = 20
_WHERE = {"python": "in Python", "http": "over HTTP"}


def spelled(option: str, interface: Interface = "command") -> str:
    if interface == "command":
        return f"--{option.replace('_', '-')}"
    if interface == "http":
        return f"?{option}="
    return f"Rules({option}=)" if option in ("size", "regions") else f"{option}="


def refusal_for(interface: Interface, title: str, error: SudokuqError) -> SudokuqError:
    """Its advice shows whole options, such as `--size 4`. This adds how the caller writes them."""
    message = f"{title}: {error}"
    if error.options and interface in _WHERE:
        spellings = ", ".join(spelled(option, interface) for option in error.options)
        message += f" ({_WHERE[interface]}: {spellings})"
    return saying(error, message)


class Notes:
    def __init__(self, tell: Callable[[str], object] = lambda _: None) -> None:
        self._tell, self._count = tell, 0
        self.kept: list[str] = []

    def add(self, note: str) -> None:
        self._tell(note)
        self._count += 1
        more = self._count - MAX_NOTES
        note = f"notes left out: {more:,}" if more > 0 else note[:_NOTE_LENGTH]
        self.kept[MAX_NOTES:] = [note.encode(errors="replace").decode()]


@dataclass
class Account:
    """What was passed over in one input."""

    skipped: int = 0
    first_skipped: list[int] = field(default_factory=list)
    #: The names of the rules that its boards carry, and that we cannot check.
    unchecked: list[str] = field(default_factory=list)

    def leave_unchecked(self, names: Iterable[str]) -> None:
        self.unchecked = sorted({*self.unchecked, *names})[: _MOST_NAMES + 1]

    def notes(self, interface: Interface) -> Iterator[str]:
        givens, by_field, ignore = (
            spelled(o, interface) for o in ("givens", "givens_field", "ignore")
        )
        lines = ", ".join(map(str, self.first_skipped)) + ", ..." * (self.skipped > 3)
        if self.skipped == 1:
            yield f"skipped line {lines}, a title or a comment"
        elif self.skipped:
            yield f"skipped {self.skipped:,} lines of titles or comments ({lines})"
        if NO_GIVENS in self.unchecked:
            yield (
                f"cannot check {NO_GIVENS!r} where a reply has no puzzle; give it with {givens} "
                f"or {by_field}, or waive it with {ignore}"
            )
        if rules := [name for name in self.unchecked if name != NO_GIVENS]:
            names = ", ".join(map(repr, rules[:_MOST_NAMES]))
            more = ", ..." * (len(rules) > _MOST_NAMES)
            yield f"cannot check {names}{more}; name what is no rule with {ignore}"

    def skip(self, lines: Sequence[int]) -> None:
        self.skipped += len(lines)
        self.first_skipped = sorted([*self.first_skipped, *lines[:3]])[:3]
