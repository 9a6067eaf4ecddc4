"""The rules of a job: as the user states them, and once the size is known."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isqrt
from typing import Self

from sudokuq.errors import BadInputError
from sudokuq.rules.variants import VARIANTS, Box

MIN_SIZE, DEFAULT_SIZE, MAX_SIZE = 4, 9, 25
SIZES = range(MIN_SIZE, MAX_SIZE + 1)
# Every job may bring its own region map, so no cache keyed by rules may grow past this.
CACHED_RULES = 32


@dataclass(frozen=True)
class RuleSet:
    """Complete rules that make sense. Exactly one of `box` and `regions` is set."""

    size: int
    box: Box | None
    variants: tuple[str, ...] = ()
    regions: tuple[int, ...] | None = None

    @cached_property
    def spec(self) -> str:
        """The stored form, such as `9 3x3 diagonal`. Equal rules have equal specs."""
        if self.box:
            areas = f"{self.box[0]}x{self.box[1]}"
        else:
            areas = "".join(chr(ord("A") + region) for region in self.regions or ())
        return " ".join([str(self.size), areas, *self.variants])

    def as_dict(self) -> dict[str, object]:
        """As users write rules."""
        return {name: getattr(self, name) for name in ("size", "box", "variants", "regions")}

    @staticmethod
    @lru_cache(CACHED_RULES)
    def from_spec(spec: str) -> "RuleSet":
        size, areas, *variants = spec.split()
        if "x" in areas:
            return RuleSet(int(size), parse_box(areas), tuple(variants))
        regions = tuple(ord(label) - ord("A") for label in areas)
        return RuleSet(int(size), None, tuple(variants), regions)


@dataclass(frozen=True)
class RuleOptions:
    """Rules as stated. The size may still have to come from the boards."""

    size: int | None = None
    box: Box | None = None
    variants: tuple[str, ...] = ()
    regions: tuple[int, ...] | None = None

    @classmethod
    def checked(
        cls,
        size: int | None = None,
        box: Box | None = None,
        variants: Sequence[str] = (),
        regions: str | Sequence[object] | None = None,
    ) -> Self:
        """Refuse all that can be refused before a board is read."""
        for name in variants:
            if name not in VARIANTS:
                known = ", ".join(VARIANTS)
                raise BadInputError(f"unknown variant {name[:40]!r}; the known ones are {known}")
        numbers = None if regions is None else _number_regions(regions)
        if numbers and box:
            raise BadInputError("regions replace the boxes, so give a box or regions, not both")
        if box and (min(box) < 2 or box[0] * box[1] not in SIZES):
            raise BadInputError(
                f"a {box[0]}x{box[1]} box tiles no board; a box is at least 2x2 and has as "
                f"many cells as a row, at most {MAX_SIZE}"
            )
        if size is None:
            size = box[0] * box[1] if box else isqrt(len(numbers)) if numbers else None
        options = cls(size, box, tuple(name for name in VARIANTS if name in variants), numbers)
        if size is not None:
            options.resolve(size)
        return options

    def resolve(self, size: int) -> RuleSet:
        return _resolve(self, size)


def parse_box(text: str) -> Box:
    match = re.fullmatch(r"\s*(\d{1,3})\s*[xX×]\s*(\d{1,3})\s*", text)
    if not match:
        raise BadInputError(f"a box is written as rows x columns, like 2x3, not {text[:40]!r}")
    return int(match[1]), int(match[2])


@lru_cache(CACHED_RULES)
def _resolve(options: RuleOptions, size: int) -> RuleSet:
    if size not in SIZES:
        raise BadInputError(f"the size must be from {MIN_SIZE} to {MAX_SIZE}, not {size}")
    box = None
    if options.regions is None:
        box = options.box or _squarest_box(size)
        if box[0] * box[1] != size:
            raise BadInputError(
                f"a {box[0]}x{box[1]} box does not tile a {size}×{size} board; "
                f"its rows times its columns must be {size}"
            )
    elif len(options.regions) != size * size:
        raise BadInputError(
            f"the region map has {len(options.regions)} labels, "
            f"but a {size}×{size} board has {size * size} cells"
        )
    for name in options.variants:
        VARIANTS[name](size, box)  # A variant refuses a board that it does not fit.
    return RuleSet(size, box, options.variants, options.regions)


def _squarest_box(size: int) -> Box:
    rows = max(rows for rows in range(1, isqrt(size) + 1) if size % rows == 0)
    if rows == 1:
        raise BadInputError(
            f"a {size}×{size} board has no boxes, because {size} is prime; give its regions"
        )
    return rows, size // rows


def _number_regions(regions: str | Sequence[object]) -> tuple[int, ...]:
    """Number a map's regions by first appearance."""
    labels = _region_labels(regions)
    size = isqrt(len(labels))
    if size * size != len(labels) or size not in SIZES:
        raise BadInputError(
            f"the region map has {len(labels)} labels; it needs one per cell, 81 for a 9×9 board"
        )
    counts = Counter(labels)
    for label, count in counts.items():
        if count != size:
            raise BadInputError(
                f"region {label[:20]!r} has {count} cells; "
                f"each region of a {size}×{size} board needs {size}"
            )
    numbers = {label: number for number, label in enumerate(counts)}
    return tuple(numbers[label] for label in labels)


def _region_labels(regions: str | Sequence[object]) -> list[str]:
    """A map is characters or separated labels, whole or in rows."""
    parts = [regions] if isinstance(regions, str) else regions
    words: list[str] = []
    for part in parts:
        if isinstance(part, list | tuple):
            words += map(str, part)
        else:
            words += re.findall(r"""[^\s,;/|\[\]"']+""", str(part))
    separated = isqrt(len(words)) == len(set(words))
    return words if separated and len(words) >= MIN_SIZE**2 else list("".join(words))
