"""Telling the user what the reader chose and what it skipped, in the words of their door."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

Door = Literal["command", "python", "http"]
#: A job keeps so many notes, and then how many more there were.
MAX_NOTES = 50
_NOTE_LENGTH = 1000
_MOST_NAMES = 20
_OPTION = re.compile(
    r"(?<=[ (])--(input-format|encoding|size|symbols|regions|rules(?!-)|extract|keep|ignore"
    r"|(?:id-|givens-|rules-)?field)\b"
)


def _spelled(option: str, door: Door) -> str:
    name = option.replace("-", "_")
    if door == "http":
        return f"?{name}="
    return f"Rules({name}=)" if name in ("size", "regions") else f"{name}="


def with_spellings(message: str, door: Door) -> str:
    """A refusal shows whole options, such as `--size 4`, and then how this door writes them."""
    options = dict.fromkeys(_OPTION.findall(message))
    if door == "command" or not options:
        return message
    where = "in Python" if door == "python" else "over HTTP"
    return f"{message} ({where}: {', '.join(_spelled(option, door) for option in options)})"


class Notes:
    def __init__(self, door: Door, tell: Callable[[str], object]) -> None:
        self._door, self._tell, self._count = door, tell, 0
        self.kept: list[str] = []

    def add(self, note: str) -> None:
        if self._door != "command":
            note = _OPTION.sub(lambda found: _spelled(found[1], self._door), note)
        self._tell(note)
        self._count += 1
        more = self._count - MAX_NOTES
        note = f"notes left out: {more:,}" if more > 0 else note[:_NOTE_LENGTH]
        self.kept[MAX_NOTES:] = [note.encode(errors="replace").decode()]


@dataclass
class Account:
    """What became of the lines of one input."""

    in_boards: float = 0
    in_findings: float = 0
    layout: int = 0
    skipped: int = 0
    first_skipped: list[int] = field(default_factory=list)
    #: The names of the rules that its boards carry, and that we cannot check.
    unchecked: list[str] = field(default_factory=list)

    def leave_unchecked(self, names: Iterable[str]) -> None:
        self.unchecked = sorted({*self.unchecked, *names})[: _MOST_NAMES + 1]

    def notes(self) -> Iterator[str]:
        if self.skipped:
            yield str(self)
        if self.unchecked:
            names = ", ".join(map(repr, self.unchecked[:_MOST_NAMES]))
            more = ", ..." * (len(self.unchecked) > _MOST_NAMES)
            yield f"cannot check {names}{more}; name what is no rule with --ignore"

    def add(self, lines: float, findings: float) -> None:
        self.in_boards += lines - findings
        self.in_findings += findings

    def skip(self, lines: Sequence[int], layout: int) -> None:
        self.layout += layout
        self.skipped += len(lines)
        self.first_skipped = sorted([*self.first_skipped, *lines[:3]])[:3]

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.first_skipped))
        if self.skipped == 1:
            return f"skipped line {lines}, a title or a comment"
        more = ", ..." * (self.skipped > 3)
        return f"skipped {self.skipped:,} lines of titles or comments ({lines}{more})"
