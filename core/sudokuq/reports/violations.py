"""How a constraint is broken, in a sentence that a player understands; and sentences' parts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from sudokuq.rules.constraints import Constraint
from sudokuq.rules.ruleset import Cell

# A user's text in quotes, a cell, or a unit.
_PLACES = re.compile(
    r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"|\((\d+), (\d+)\)|\b(row|column|box|region|window|position) (\d+)"
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def times(count: int) -> str:
    return "twice" if count == 2 else f"{count} times"


def cell_name(cell: Cell) -> str:
    return f"({cell[0]}, {cell[1]})"


def counted_from_one(sentence: str) -> str:
    """Verdicts store their sentences counting from 0, so this is done to the words."""

    def shifted(place: re.Match[str]) -> str:
        if place[1]:
            return f"r{int(place[1]) + 1}c{int(place[2]) + 1}"
        return f"{place[3]} {int(place[4]) + 1}" if place[3] else place[0]

    return _PLACES.sub(shifted, sentence)


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


class Broken(NamedTuple):
    """A constraint as a board fills it. 0 is an empty cell."""

    constraint: Constraint
    digits: list[int]
    bulb: list[int]
    value: int
    size: int

    @property
    def start(self) -> str:
        return cell_name((self.constraint.bulb or self.constraint.cells)[0])

    @property
    def filled(self) -> list[tuple[int, int]]:
        """The place along its cells, and the digit, of each that holds one."""
        return [(at, digit) for at, digit in enumerate(self.digits) if digit]

    def at(self, place: int) -> str:
        """Such as `the 7 at (4, 4)`."""
        what = self.digits[place] or "empty cell"
        return f"the {what} at {cell_name(self.constraint.cells[place])}"


def explain_violation(constraint: Constraint, board: Sequence[int], size: int) -> str:
    def digits(cells: Sequence[Cell]) -> list[int]:
        return [board[row * size + column] for row, column in cells]

    value = constraint.value_at(size) or 0
    broken = Broken(constraint, digits(constraint.cells), digits(constraint.bulb), value, size)
    return SENTENCES[constraint.type](broken)


def _misses(subject: str, digits: Sequence[int], wanted: object) -> str:
    if blanks := digits.count(0):
        so_far = f"it has {sum(digits)} so far, and {counted(blanks, 'empty cell')}"
        return f"{subject} cannot add up to {wanted}: {so_far}"
    return f"{subject} adds up to {sum(digits)}, not {wanted}"


def _repeat(broken: Broken, where: str) -> str | None:
    for digit, count in Counter(filter(None, broken.digits)).items():
        if count > 1:
            cells = (broken.constraint.cells[at] for at, found in broken.filled if found == digit)
            return f"{digit} appears {times(count)} {where}, at {listed(map(cell_name, cells))}"
    return None


def _pair(broken: Broken, relation: str) -> str:
    both = f"{broken.at(0)} and {broken.at(1)}"
    if broken.constraint.negate:
        return f"{both} must not {relation}"
    return f"{both} {'do not' if all(broken.digits) else 'cannot'} {relation}"


def cage(broken: Broken) -> str:
    name = f"the cage at {broken.start}"
    return _repeat(broken, "in a cage") or _misses(name, broken.digits, broken.value)


def diagonal(broken: Broken) -> str:
    return str(_repeat(broken, "on a diagonal"))


def region(broken: Broken) -> str:
    return str(_repeat(broken, "in a region"))


def clone(broken: Broken) -> str:
    return f"{broken.at(0)} differs from its clone, {broken.at(1)}"


def minimum(broken: Broken) -> str:
    return f"{broken.at(0)} is a minimum, and must be less than {broken.at(1)}"


def maximum(broken: Broken) -> str:
    return f"{broken.at(0)} is a maximum, and must be greater than {broken.at(1)}"


def plain_sum(broken: Broken) -> str:
    if broken.constraint.negate:
        return _pair(broken, f"add up to {broken.value}")
    return _misses(f"the sum from {broken.start}", broken.digits, broken.value)


def arrow(broken: Broken) -> str:
    name = f"the arrow from {broken.start}"
    if all(broken.bulb):
        return _misses(name, broken.digits, "".join(map(str, broken.bulb)))
    return _misses(name, broken.digits, "any number in its bulb")


def sandwich(broken: Broken) -> str:
    (row, column), (last_row, _) = broken.constraint.cells[0], broken.constraint.cells[-1]
    name = f"the sandwich in {f'row {row}' if row == last_row else f'column {column}'}"
    ends = [at for at, digit in broken.filled if digit in (1, broken.size)]
    if len(ends) != 2 or broken.digits[ends[0]] == broken.digits[ends[1]]:
        return f"{name} needs exactly one 1 and one {broken.size}"
    return _misses(name, broken.digits[ends[0] + 1 : ends[1]], broken.value)


def thermometer(broken: Broken) -> str:
    name = f"the thermometer from {broken.start}"
    for (at, digit), (later_at, later) in pairwise(broken.filled):
        if later <= digit:
            return f"{name} " + (
                f"falls from {digit} to {later}" if later < digit else f"stays at {digit}"
            )
        if later - digit < later_at - at:
            return f"{name} has too few digits between {broken.at(at)} and {broken.at(later_at)}"
    for at, digit in broken.filled:
        if digit <= at or broken.size - digit < len(broken.digits) - 1 - at:
            return f"{name} has no room {'below' if digit <= at else 'above'} {broken.at(at)}"
    return f"{name} has more cells than there are digits"


def difference(broken: Broken) -> str:
    return _pair(broken, f"differ by {broken.value}")


def ratio(broken: Broken) -> str:
    return _pair(broken, f"have the ratio 1:{broken.value}")


def whisper(broken: Broken) -> str:
    def widest(first: int, second: int) -> int:
        choices = [[digit] if digit else [1, broken.size] for digit in (first, second)]
        return max(abs(a - b) for a in choices[0] for b in choices[1])

    at = next(at for at, pair in enumerate(pairwise(broken.digits)) if widest(*pair) < broken.value)
    both = f"{broken.at(at)} and {broken.at(at + 1)}"
    return f"on the whisper line from {broken.start}, {both} differ by less than {broken.value}"


def palindrome(broken: Broken) -> str:
    digits = broken.digits
    at = next(at for at, digit in broken.filled if digits[-1 - at] not in (0, digit))
    return f"the palindrome from {broken.start} has {broken.at(at)} opposite {broken.at(-1 - at)}"


def renban(broken: Broken) -> str:
    name, digits = f"the renban line from {broken.start}", [digit for _, digit in broken.filled]
    spread = (
        f"holds {min(digits)} and {max(digits)}, too far apart for a run of {len(broken.digits)}"
    )
    return _repeat(broken, "on a renban line") or f"{name} {spread}"


def between(broken: Broken) -> str:
    name, (first, *inner, last) = f"the between line from {broken.start}", broken.digits
    for at, digit in enumerate(inner, 1):
        if first and last and digit and not min(first, last) < digit < max(first, last):
            return f"on {name}, {broken.at(at)} is not between {first} and {last}"
    return f"{name} cannot have all its digits between {broken.at(0)} and {broken.at(-1)}"


def allowed(broken: Broken) -> str:
    digits = broken.constraint.digits
    at = next(at for at, digit in broken.filled if digit not in digits)
    return f"{broken.at(at)} should be {listed(map(str, dict.fromkeys(digits)), 'or')}"


def contains(broken: Broken) -> str:
    wanted = broken.constraint.digits
    missing = listed(map(str, (Counter(wanted) - Counter(broken.digits)).elements()))
    blanks = broken.digits.count(0)
    room = f", with only {counted(blanks, 'empty cell')}" * bool(blanks)
    digits = listed(map(str, wanted))
    return f"the cells from {broken.start} should hold {digits}, but lack {missing}{room}"


SENTENCES: dict[str, Callable[[Broken], str]] = {
    "cage": cage,
    "sum": plain_sum,
    "arrow": arrow,
    "sandwich": sandwich,
    "thermometer": thermometer,
    "difference": difference,
    "ratio": ratio,
    "whisper": whisper,
    "palindrome": palindrome,
    "renban": renban,
    "between": between,
    "allowed": allowed,
    "contains": contains,
    "diagonal": diagonal,
    "region": region,
    "clone": clone,
    "minimum": minimum,
    "maximum": maximum,
}
