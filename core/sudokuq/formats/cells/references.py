"""Whether a value refers to cells. One that does may be a rule, whatever its name."""

import re
from math import isqrt

from sudokuq.formats.cells.likeness import _DATUM
from sudokuq.formats.fpuzzles.links import carries_a_puzzle, foreign_link
from sudokuq.formats.frame import Column, Spans, values_of
from sudokuq.formats.names import names_a_reply
from sudokuq.formats.source.text import ERROR_CELL
from sudokuq.rules.ruleset import MAX_SIZE, SIZES

_CELL = re.compile(
    r"(?<![a-z\d])(?:r(?:ow)? ?\d\d?[ ,_]{0,2}c(?:ol|olumn)? ?\d\d?)+(?![a-z\d])", re.I
)
_PAIR = re.compile(
    r"""(?<![\w.,'"-])(?<!\d, |['"], )['"]?(\d+)['"]?, ?['"]?(\d+)['"]?(?![\w.'"]|, ?['"]?\d)"""
)
# Half of {"row": 0, "col": 1} is enough, since a container may have taken the object apart.
_COLUMN = re.compile(
    r"""[.'"](?:col|column|c|y|cells?(?=\W{1,4}\[)|cell)\W{1,5}(\d+)(?![\w.])""", re.I
)
# An object as text, with a key that is plainly a rule.
_RULE_KEY = re.compile(r"""["'](?:constraints|cages|variants|regions)["']: ?(?:\[(?!\])|["'])""")
# Each of the above has one of these, which are quick to look for.
_HINTS = [*map(re.compile, (r"r(?:ow)? ?\d", r",\W{0,2}\d", r"\{"))]
_INSIDE = re.compile(r"""(?<=["'])[^"']{16,}+|\[[\[\]\d\s,-]{31,}+""")
_LABEL = re.compile(r"""[^\s,;|/\[\]()"']+""")
_NO_LABEL = frozenset([*".0-_*", "-1", "None", "null", "False", "false"])


def refers_to_cells(name: str, value: object, size: int = MAX_SIZE) -> bool:
    """By names such as r1c1, by pairs of coordinates, or by a label for each cell."""
    text = str(value)
    if value is None or (names_a_reply(name) and not text.lstrip().startswith(("[", "{"))):
        return False
    whole = f"{name}: {text}"
    if _CELL.search(whole) or carries_a_puzzle(text) or _RULE_KEY.search(text):
        return True
    pairs = [(int(row[:9]), int(column[:9])) for row, column in _PAIR.findall(text)]
    # One pair alone is more likely a score, or the sides of the board or of its boxes.
    nested = "." in name or len(re.findall(r"[\[({]", text[:200])) > 1
    if len(pairs) == 1 and (not nested or pairs[0] == (size, size) or _tiles(*pairs[0], size)):
        pairs = []
    places = [*map(max, pairs), *(int(number[:9]) for number in _COLUMN.findall(whole))]
    if sum(place <= size for place in places) * 2 > len(places):
        return True
    parts = [text, *_INSIDE.findall(text)] if "{" in text else [text]
    return any(found == size or (found and size == MAX_SIZE) for found in map(map_size, parts))


def may_bear_on_boards(line: str) -> bool:
    """Whether a line between boards is more than a title: a rule, a link, or a lost cell."""
    has_pairs = re.search(r"[\[(]\d+, ?\d+[\])]", line) or _CELL.search(line)
    return bool(
        has_pairs or ERROR_CELL.search(line) or carries_a_puzzle(line) or foreign_link(line)
    )


def referring(name: str, column: Column, size: int) -> list[int]:
    """The positions of the values that refer to cells. Most columns need no look at each."""
    if isinstance(column, Spans):
        text, longest = column.joined().lower(), (column.ends - column.starts).max()
    else:  # A collection's shared value is one object, which is written out once.
        texts = [str(value) for value in {id(v): v for v in values_of(column)}.values()]
        text, longest = "\0".join(texts).lower(), max(map(len, texts))
    hinted = refers_to_cells(name, 1, size) or any(hint.search(text) for hint in _HINTS)
    if not (hinted or longest >= min(size, 9) ** 2):
        return []
    values = values_of(column)
    keys = [value if type(value) is str else id(value) for value in values]
    distinct = dict(zip(keys, values, strict=True)).items()
    found = {key for key, value in distinct if refers_to_cells(name, value, size)}
    return [at for at, key in enumerate(keys) if key in found]


def map_size(text: str) -> int | None:
    """The size of the board whose cells this groups by labels. A mark may stand before them."""
    words = _LABEL.findall(text) if len(text) < 8 * MAX_SIZE**2 else []
    labels = (
        words if len(words) > MAX_SIZE or max(map(len, words), default=0) < 4 else "".join(words)
    )
    size, kinds = isqrt(len(labels)), set(labels) - _NO_LABEL
    if size not in SIZES or len(labels) > size * size + 2 or len(set(labels)) < 2:
        return None
    if (
        not kinds
        or _DATUM.fullmatch(text[:65])
        or not all(label.strip("#").isalnum() or label == "#" for label in kinds)
    ):
        return None
    edged = [*[""] * size, *labels, *[""] * size]
    around = zip(edged, edged[size - 1 :], edged[size + 1 :], edged[2 * size :], strict=False)
    joined = [label in near for label, near in zip(labels, around, strict=False) if label in kinds]
    # In a board no label has its like beside it, and in a hash few have.
    in_patches = joined.count(False) * 4 <= min(len(joined), size * size - 8)
    return size if in_patches or len(kinds) * 3 <= min(len(joined), 9) else None


def _tiles(rows: int, columns: int, size: int) -> bool:
    return rows * columns == size and min(rows, columns) > 1
