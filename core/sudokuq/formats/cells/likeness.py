"""What a value is like: a board, something that hides one, or something that refers to cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from math import isqrt, prod

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.alphabets import BASE_36, MARKS, fits, spelled
from sudokuq.formats.cells.tokens import ROUNDED, MalformedError, Tokens, split_board, split_row
from sudokuq.formats.fpuzzles.finding import board_in, carries_a_puzzle, foreign_link, may_be_puzzle
from sudokuq.formats.frame import Column, Spans, values_of
from sudokuq.formats.literals import opened
from sudokuq.formats.source.text import ERROR_CELL
from sudokuq.formats.vocabulary import has_rule_words, names_a_reply, words_a_rule
from sudokuq.rules.ruleset import DEFAULT_SIZE, MAX_SIZE, SIZES

SIZE_BY_CELLS = {size * size: size for size in SIZES}
_PROSE = re.compile(r"[a-z]{3} [a-z]{2,20} [a-z]{2}")
# Around cells: LaTeX, HTML tags, a terminal's colours, and keys such as "A1":.
_MARKUP = re.compile(r"""\\[a-z]*|[&{}│]|</?[a-z][^<>\d]{0,40}>|\x1b\[[\d;]*m|["']\w{2,5}["']:""")
# A fraction, a moment, a hash, a UUID or a few cells' names may be as long as a small board.
_DATUM = re.compile(
    r"\d{1,12}[.,]\d{1,20}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.+Z -]+|(?:[rR]\d+[cC]\d+)+"
    r"|(?=.*[1-9])(?=(?:.*[a-f]){2})(?:(?:[\da-f]{4}){4,16}|[\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8})"
)
_NO_CELL = re.compile(r"\d+\.\d*[1-9]\d*|\d{3,}|[3-9]\d|[rR]\d+[cC]\d+")
_BETWEEN = r"""\s,|+\-\[\]"'"""
_CELL = re.compile(r"(?i)(?<![^\W_])(?:r(?:ow)? ?\d\d?[ ,_]{0,2}c(?:ol|olumn)? ?\d\d?)+(?![^\W_])")
_PAIR = re.compile(
    r"""(?<![\w.,'"-])(?<!\d, |['"], )['"]?(\d+)['"]?, ?['"]?(\d+)['"]?(?![\w.'"]|, ?['"]?\d)"""
)
# A line needs more, as A1 A2 or 1, 2 could be a heading.
_CELLS_IN_A_LINE = re.compile(r"(?i)[\[(]\d+, ?\d+[\])]|\b[a-p]\d[ +,]+[a-p]\d ?[=:] ?\d")
_LETTERED = re.compile(r"(?i)(?<![\w/.%-])[a-p](?:1\d|[1-9])[^\w/.%]{1,4}[a-p](?:1\d|[1-9])\b")
_NUMBERED = re.compile(r"(?<![\w.:-])\d{1,3}+(?:[,+ -] ?\d{1,3}+(?![\w.]))+")
# Half of {"row": 0, "col": 1} is enough, since a container may have taken the object apart.
_COLUMN = re.compile(
    r"(?i)[.'\"](?:(?:col|column|y)[12]?|c|cell|cells(?=\W{1,4}\[))\W{1,5}(\d+)(?![\w.])"
)
# An object as text, with a key that is plainly a rule.
_RULE_KEY = re.compile(r"""["'](?:constraints|cages|variants|regions)["']: ?(?:\[(?!\])|["'])""")
# A value that refers to cells has one of these, whatever its digits are.
_HINTS = [*map(re.compile, (r"r(?:ow)? ?\d", r",\W{0,2}\d", r"\{")), _LETTERED, _NUMBERED]
_SAME_DIGITS = str.maketrans("023456789", "1" * 9)
_INSIDE = re.compile(r"""(?<=["'])[^"']{16,}+|\[[\[\]\d\s,-]{31,}+""")
_LABEL = re.compile(r"""[^\s,;|/\[\]()"']+""")
_NO_LABEL = frozenset([*".0-_*", "-1", "None", "null", "False", "false"])


def tokens_of(value: object) -> Tokens:
    """A value's cells; none if it has no shape."""
    try:
        return split_board(board_in(value))
    except MalformedError:
        return ()


def digits_of(board: object) -> tuple[str, ...]:
    """The same however the board is written. An empty cell is an empty string."""
    return tuple("" if cell in MARKS else cell for cell in spelled(tokens_of(board)))


def cell_share(tokens: Tokens, letters: Iterable[str] = ()) -> float:
    """The share of tokens that are numbers, empty cells or one of the letters."""
    known = MARKS.union(map(str.upper, letters))
    return sum(s in known or s.isdecimal() for s in spelled(tokens)) / max(1, len(tokens))


def board_size(value: object) -> int | None:
    """The size of the board that this value clearly is."""
    tokens = tokens_of(value)
    size = SIZE_BY_CELLS.get(len(tokens))
    return size if size and fits(tokens, size) else None


def resembles_board(value: object) -> bool:
    """Whether this is a board, be it damaged, rounded or of unknown symbols."""
    if may_be_puzzle(value):
        return True
    if is_other_data(value):
        return False
    if not (tokens := tokens_of(value)):
        return len(_ragged_rows(value)) > 2
    if _in_other_symbols(tokens) or (isinstance(tokens, str) and ROUNDED.fullmatch(tokens)):
        return True
    if len(tokens) < 30:  # Unless it is nearly a 4×4, it is more likely a time or a long number.
        foreign = [s for s in spelled(tokens) if s not in MARKS and s not in "1234"]
        return len(tokens) >= 15 and (len(foreign) < 2 or fits(tokens, isqrt(len(tokens) + 4)))
    letters = BASE_36[: SIZE_BY_CELLS.get(len(tokens), 0) + 1]
    return fits(tokens, round(len(tokens) ** 0.5)) or cell_share(tokens[:700], letters) >= 0.8


def is_other_data(value: object) -> bool:
    """Whether this is plainly no board: one datum, or a list of measures or of cells' names."""
    if isinstance(items := opened(value), list):
        no_rows = (i for i in items[:99] if not (type(i) is str and len(i) > 3 and i.isdecimal()))
        found = sum(bool(_NO_CELL.fullmatch(str(i))) for i in no_rows) * 2 > len(items[:99])
    else:
        found = isinstance(value, str) and len(value) <= 64 and bool(_DATUM.fullmatch(value))
    return found and not board_size(value)


def _ragged_rows(value: object) -> list[Tokens]:
    """The rows of cells in a value that has no square shape."""
    items = value.splitlines() if isinstance(value, str) else value
    rows = map(tokens_of, items[:30] if isinstance(items, list | tuple) and len(items) > 2 else ())
    return [row for row in rows if len(row) > 2 and (cell_share(row) > 0.8 or fits(row, len(row)))]


def _in_other_symbols(tokens: Tokens) -> bool:
    """As `♠♠.♦` would start one: it has a board's length, and no more symbols than one."""
    size = SIZE_BY_CELLS.get(len(tokens))
    symbols = set(spelled(tokens)) if size and "|" not in tokens else set()
    return 2 < len(symbols) <= (size or 0) + 2 and not all(map(str.isdecimal, symbols))


def has_board(value: object) -> bool:
    """Whether this, or a field of it, is or resembles a board of any size."""
    if isinstance(value, dict) and not may_be_puzzle(value):
        return any(map(has_board, value.values()))
    fields = value if isinstance(value, list) and len(value) < 4 else ()
    return any(map(board_size, (value, *fields))) or resembles_board(value)


def holds_board(value: object, size: int) -> bool:
    """Whether a board of this size, even a damaged one, or a larger one is anywhere in this."""
    if may_be_puzzle(value):
        return True
    if isinstance(value, dict):
        return any(holds_board(member, size) for member in value.values())
    if isinstance(value, str) and (len(value) < size * (size - 1) or _PROSE.search(value)):
        return embeds(value, size)
    if is_other_data(value):
        return False
    tokens, found = tokens_of(value), board_size(value) or 0
    if found > size or abs(len(tokens) - size * size) <= size:
        of_objects = any(isinstance(cell, dict) for cell in tokens[:1]) and len(value) == size  # type: ignore[arg-type]
        marks_alone = set(spelled(tokens)) <= MARKS  # A border may have a board's length.
        if found == size or of_objects or (not marks_alone and resembles_board(value)):
            return True
    if not tokens and sum(abs(len(row) - size) <= 1 for row in _ragged_rows(value)) * 2 > size:
        return True
    if isinstance(value, list | tuple):
        return any(holds_board(i, size) for i in value if isinstance(i, str | list | dict))
    return isinstance(value, str) and embeds(value, size)


def embeds(text: str, size: int, needs_words: bool = True) -> bool:
    """Whether other text surrounds a board's cells, as in a prompt or a model's reply.

    With no words around them, separated digits are taken for a list of numbers.
    """
    cells, area = _cells(size), size * size
    between = _BETWEEN if not needs_words or re.search("[A-Za-z][a-z]{2}", text) else ""
    runs = re.findall(f"[{cells}{between}]{{{area},}}", _bare(text) if len(text) >= area else "")
    return any(len(re.findall(f"[{cells}]", r)) >= area and re.search("[1-9A-Z]", r) for r in runs)


def holds_row(text: str, size: int) -> bool:
    """Whether one row of a board, or several, is anywhere in this line."""
    cell, text = f"[{_cells(size)}?xo]", _bare(text)
    spaced = rf"(?:(?<![\w.]){cell}\d?(?![\w.])[\s,;|│]*+){{{size}}}"
    packed = rf"(?<![\w.])(?:{cell}{{{size}}})++(?![\w.])"
    whole = len(row := split_row(text)) == size and cell_share(row) == 1
    return bool(re.search("[1-9]", text) and (whole or re.search(f"{spaced}|{packed}", text)))


def _bare(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).replace("null", ".").replace("None", ".")
    return _MARKUP.sub(" ", plain)


def _cells(size: int) -> str:
    return BASE_36[: size + 1 if size < 10 else 10 + size] + "._*"


def rows_are_boards(rows: Sequence[Tokens], squares: bool, size: int | None) -> bool:
    """Lines of 16 cells are 4×4 boards, or the rows of a 16×16 one. Likewise for 25.

    `squares` says whether they come in groups of as many lines as each has cells.
    """
    width = len(rows[0]) if rows else 16
    small = isqrt(width)
    if size in (small, width):
        return size == small
    filled = [row for row in rows if set(spelled(row)) - MARKS]
    if sum(not fits(row, small) for row in filled) * 3 > len(filled):
        return False
    if squares and small == 4:
        raise BadInputError(
            "16 lines of 16 cells could be sixteen 4×4 boards or one 16×16",
            "say which with --size 4 or --size 16",
            size=["4", "16"],
        )
    return not squares


def square_is_single(count: int, size: int | None) -> bool:
    """N rows of N are one board, unless each row is a board: 16 of 16 are sixteen 4×4s."""
    return count in SIZES and count != (size or 4) ** 2


def refers_to_cells(name: str, value: object, size: int = MAX_SIZE) -> bool:
    """By names such as r1c1 or A1, by coordinates or numbers, by a label for each, or in words."""
    text = re.sub(r"https?://[^\s\"']*", " ", written := str(value))
    if value is None or (names_a_reply(name) and not text.lstrip().startswith(("[", "{"))):
        return False
    if carries_a_puzzle(written) or _RULE_KEY.search(text) or words_a_rule(text):
        return True
    if _CELL.search(whole := f"{name}: {text}") or _LETTERED.search(text) or _touch(text, size):
        return True
    pairs = [(int(row[:9]), int(column[:9])) for row, column in _PAIR.findall(text)]
    # One pair alone is more likely a score, or the sides of the board or of its boxes.
    nested = "." in name or len(re.findall(r"[\[({]", text[:200])) > 1
    sides = (pair == (size, size) or (prod(pair) == size and 1 not in pair) for pair in pairs)
    if len(pairs) == 1 and (not nested or any(sides)):
        pairs = []
    places = [*map(max, pairs), *(int(number[:9]) for number in _COLUMN.findall(whole))]
    if sum(place <= size for place in places) * 2 > len(places):
        return True
    parts = [text, *_INSIDE.findall(text)] if "{" in text else [text]
    return any(found == size or (found and size == MAX_SIZE) for found in map(map_size, parts))


def _touch(text: str, size: int) -> bool:
    """Whether this has groups of numbers that, as cells counted row by row, are neighbours."""
    found = _NUMBERED.findall(re.sub(r"(?<=\d)', '(?=\d+')", ",", text[:4000]))  # YAML's are text.
    runs = [[*map(int, re.findall(r"\d+", run))] for run in found]
    side = size if size < MAX_SIZE else DEFAULT_SIZE
    steps = [way * step for step in (1, side - 1, side, side + 1) for way in (1, -1)]
    near = [not {n + step for step in steps}.isdisjoint(run) for run in runs for n in run]
    grouped = len(runs) > 1 or re.search(r"\[\s*[\[{\"']", text)
    # Beyond the last digit, as rows and candidates are not; and up to 99, for row and column.
    fit = grouped and runs and side < max(map(max, runs)) <= max(side * side, 99)
    return bool(fit) and max(map(len, runs)) <= 2 * side and sum(near) * 3 > len(near) * 2


def may_be_a_rule(line: str) -> bool:
    return bool(_CELLS_IN_A_LINE.search(line) or _CELL.search(line)) or words_a_rule(line)


def may_bear_on_boards(line: str) -> bool:
    """Whether a line between boards is more than a title: a rule, a link, or a lost cell."""
    has_link = carries_a_puzzle(line) or foreign_link(line)
    return bool(has_link or ERROR_CELL.search(line)) or may_be_a_rule(line)


def referring(name: str, column: Column, size: int) -> list[int]:
    """The positions of the values that refer to cells. Most columns need no look at each."""
    if isinstance(column, Spans):
        text, longest = column.joined().lower(), (column.ends - column.starts).max()
    else:  # A collection's shared value is one object, which is written out once.
        texts = [str(value) for value in {id(v): v for v in values_of(column)}.values()]
        text, longest = "\0".join(texts).lower(), max(map(len, texts))
    shapes = "\0".join({*text.translate(_SAME_DIGITS).split("\0")})
    hinted = has_rule_words(shapes) or any(hint.search(shapes) for hint in _HINTS)
    if not (hinted or longest >= min(size, 9) ** 2 or refers_to_cells(name, 1, size)):
        return []
    values = values_of(column)
    keys = [value if type(value) is str else id(value) for value in values]
    distinct = dict(zip(keys, values, strict=True)).items()
    found = {key for key, value in distinct if refers_to_cells(name, value, size)}
    return [at for at, key in enumerate(keys) if key in found]


def map_size(text: str) -> int | None:
    """The size of the board whose cells this groups by labels. A mark may stand before them."""
    words = _LABEL.findall(text) if len(text) < 8 * MAX_SIZE**2 else []
    labels = "".join(words) if len(words) <= MAX_SIZE and any(word[3:] for word in words) else words
    size, kinds = isqrt(len(labels)), set(labels) - _NO_LABEL
    if size not in SIZES or len(labels) > size * size + 2 or len(set(labels)) < 2:
        return None
    if not re.fullmatch(r"[\w#]+", "".join(kinds)) or _DATUM.fullmatch(text[:65]):
        return None
    edged = [*[""] * size, *labels, *[""] * size]
    around = zip(edged, edged[size - 1 :], edged[size + 1 :], edged[2 * size :], strict=False)
    joined = [label in near for label, near in zip(labels, around, strict=False) if label in kinds]
    # In a board no label has its like beside it, and in a hash few have.
    in_patches = joined.count(False) * 4 <= min(len(joined), size * size - 8)
    return size if in_patches or len(kinds) * 3 <= min(len(joined), 9) else None
