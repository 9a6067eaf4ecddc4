"""From a reply as it is typeset to plain lines, each a row of cells, a border, or prose."""

import re
import unicodedata
from typing import NamedTuple

from sudokuq.formats.cells.tokens import BORDER, split_row
from sudokuq.rules.ruleset import MIN_SIZE

# One cell, or several packed. A word in capitals is neither, and nor is the I of `I think`.
_GROUP = r"(?![A-Z]{2,25}+(?![\d._*?-])|[AI] [a-z]{2})[\dA-PXx._*?·•□–—-]++(?![\w]|['\u2019][a-z])"
_GAP = r"""[ \t,;/|"'│┃║¦]"""
_RUN = rf"{_GROUP}(?:{_GAP}++{_GROUP})*+"
_NAMED = r"""(?i:row|line|zeile|ligne|fila|linha|riga|r)[ _]?(\d\d?)\b["']? ?[:=|)–—-]?"""
_NUMBERED = r"(\d\d?)(?::|[.)] (?!\d\.))"  # NumPy's `1. 2. 3.` has no label.
_LABEL = rf"""(?:[-*•] )?[|"' ]*+(?:{_NAMED}|{_NUMBERED})"""
_ROW = re.compile(
    rf"(?:> ?)*+(?:{_LABEL})?(?:[-*•] (?=[\[(]))?[\[({{ ]*+({_GAP}*+{_RUN}[ |│┃║]*+)(.*)"
)
_RUNS = re.compile(rf"(?<![\w.*?·•□–—-]){_RUN}")
_LONG_WORDS = re.compile(r"(?<![\w.])[\w.]{15,}+")
_CONFIRMS = re.compile(
    r"[✓✔✅☑]|\b(?:valid|ok|okay|good|correct|checks?|unique|distinct|present|all|no (?:dup|rep))",
    re.IGNORECASE,
)
_ARROW = re.compile(r"(?:[→⇒]|[-=]*>) *")
_RULE = re.compile(r"[\s|:+=\[\]{}(),;─-╿-]*+\.?")
# Fewer cells in a sentence are more likely a row or a list of candidates than a board.
FEWEST_CELLS = 12
# Stands alone on a line where code, a table or a matrix starts or ends.
FENCE = "```"
_FENCED = f"\n{FENCE}\n"
_LIST = r"[\[({][^\[\](){}a-z]{7,}+[\])}]"
_CELLS = r"[\d._*?, ]"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


class Row(NamedTuple):
    #: From its label, as in `Row 3:`.
    number: int | None
    cells: list[str]
    text: str
    #: Whether it only quotes a row to confirm it, as in `1 2 3 4 (no repeats)`.
    confirms: bool = False
    #: Whether a border follows, as one does under a table's header.
    underlined: bool = False

    @property
    def counts_up(self) -> bool:
        return self.cells == [str(digit) for digit in range(1, len(self.cells) + 1)]


def is_border(line: str) -> bool:
    return bool(_RULE.fullmatch(line) or BORDER.fullmatch(line))


def row_of(line: str) -> Row | None:
    """The row that this line starts with."""
    if not (found := _ROW.match(line)):
        return None
    label, text, remark = found[1] or found[2], found[3].strip(), found[4]
    worded = bool(re.search(r"[A-Za-z]{2}", remark))
    text = text.rstrip("-–— ") if worded or remark.startswith(">") else text
    confirms = bool(_CONFIRMS.search(remark))
    row = Row(int(label) if label else None, [*split_row(text)], text, confirms)
    if (filled := _after_an_arrow(row, remark)) and len(filled.cells) == len(row.cells):
        return filled._replace(number=row.number)
    is_year = worded and re.fullmatch(r"(?:19|20)\d\d", text)
    if len(row.cells) < MIN_SIZE or is_year or any(runs_like_boards(remark)):
        return None
    return row._replace(confirms=True) if worded and row.counts_up else row


def _after_an_arrow(row: Row, remark: str) -> Row | None:
    """In `1 . . 4 → 1 3 2 4`, the row is what it becomes. Digits put in order only confirm it."""
    arrow = _ARROW.match(remark)
    filled = row_of(remark[arrow.end() : 200]) if arrow else None
    sorts = filled and filled.counts_up and sorted(row.cells) == sorted(filled.cells)
    return None if sorts else filled


def rows_in(prose: str) -> list[Row]:
    """Every run of cells in a sentence."""
    texts = (text for text in _RUNS.findall(prose) if len(text) >= MIN_SIZE)
    return [Row(None, [*split_row(text)], text) for text in texts]


def board_in_sentence(prose: str) -> Row | None:
    """The last. A word that is mostly digits is one with a foreign symbol in it."""
    words = (word for word in _LONG_WORDS.findall(prose) if not _RUNS.fullmatch(word))
    smudged = [w for w in words if sum(map(str.isdecimal, w)) >= max(FEWEST_CELLS, len(w) * 0.7)]
    runs = [*runs_like_boards(prose), *(Row(None, [*word], word) for word in smudged[-1:])]
    return max(runs[-2:], key=lambda run: prose.rfind(run.text), default=None)


def runs_like_boards(prose: str) -> list[Row]:
    runs = (run for run in rows_in(prose) if len(run.cells) >= FEWEST_CELLS)
    return [r for r in runs if len(set(r.cells)) < len(r.cells) and re.search("[1-9]", r.text)]


def _numbered(label: re.Match[str]) -> str:
    return f"Row {_ORDINALS.index(label[1].lower()) + 1}:"


def _rows(lists: re.Match[str]) -> str:
    return "".join(f"\n{' '.join(row.split())}" for row in re.findall(_LIST, lists[0])) + "\n"


# In order. Every pattern starts on a fixed character or is bounded, so none is quadratic.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"```[a-z]*", _FENCED),
        # LaTeX, and JSON's escapes
        (r"\\(?:begin|end)\{(?:array|tabular|\w?matrix)\}(?:\{[^{}]{0,99}\})?", _FENCED),
        (r"\\(?:\\(?:\[\w{1,5}\])?|newline|(?:r\\)?n(?![a-z]{2}))\s*+", "\n"),
        (r"\\(?:(?:text|cell)?color|cline|begin|end)\{[^{}]{0,20}\}", ""),
        (r"\\(?:cdot|square|Box)\b|\b(?:null|None)\b", "."),
        (r"\\(?:text\w{0,3}|math\w{2,4}|boxed|underline)\{([^{}]{0,40})\}", r"\1"),
        (r"\\(?:[a-zA-Z]++|[,;! \[\]()])|\$|&nbsp;", " "),
        (r"\\", ""),
        # HTML
        (r">\s++<", "><"),
        (r"</?table[^<>]{0,200}>", _FENCED),
        (r"</tr>|<br ?/?>|</(?:p|div|li|row)>", "\n"),
        (r"<tr[^<>]{0,200}>|</t[dh]>|&", " | "),
        (r"</?[a-z][^<>\n]{0,200}>", ""),
        # Markdown
        (r"\*\*|(?<!`)`(?!`)", ""),
        # Other ways to label a row
        (rf"(?ai)\b({'|'.join(_ORDINALS)}) row:", _numbered),
        (r"(?i)\b(\d\d?)(?:st|nd|rd|th) row:", r"Row \1:"),
        (r"第(\d\d?)行", r"Row \1"),
        # Sizes and ranges, whose x and - are no empty cells
        (r"\b(\d\d?)x(\d\d?)\b(?![.x])", r"\1by\2"),
        (r"(?<![\w-])1[-–](\d\d?)(?![\w-])", r"1to\1"),
        # Rows that share a line: [[1, 2, 3, 4], [3, ..., "1234", "3412", and Row 1: ... Row 2: ...
        (rf"{_LIST}(?:[\s,;]*+{_LIST})++", _rows),
        (r"\[\s*+(?=[\[(])", "\n"),
        (rf"(?<={_CELLS}{{4}})[\"'], ?[\"']", "\n"),
        (r"(?i)(?<=[,;{\d.] |.[{,;])(?=[\"']?row[ _]?\d\d?[\"']?:)", "\n"),
        # What is announced as the answer is one, however few its cells
        (
            r"(?i)(?:answer|solution|grid|board|result)[\"']?(?: is\b:?|[:=])(?= ?\W{0,3}\d)",
            "\\g<0>\n",
        ),
    )
]


def plain_lines(reply: str) -> list[str]:
    text = unicodedata.normalize("NFKC", reply)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return [line.strip() for line in text.splitlines()]
