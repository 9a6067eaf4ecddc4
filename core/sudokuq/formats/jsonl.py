"""JSON Lines: a value a line, where a broken line is one malformed board."""

from collections.abc import Iterable, Iterator, Sequence

from sudokuq.boards import Fault
from sudokuq.formats.cells import is_row
from sudokuq.formats.decoding import is_comment, numbered_lines
from sudokuq.formats.literals import LiteralError, parse_value, skip_filler
from sudokuq.formats.objects import Item


def read_items(blocks: Iterable[bytes]) -> Iterator[Item]:
    for number, line in numbered_lines(blocks):
        if (text := line.strip()) and not is_comment(text):
            yield number, parse_line(text)


def parse_line(text: str) -> object:
    try:
        value, end = parse_value(text, 0)
        if skip_filler(text, end) < len(text):
            raise LiteralError(end)
    except LiteralError as error:
        cut_short = error.position == len(text)
        place = "it is cut short" if cut_short else f"it breaks at character {error.position + 1}"
        return Fault("bad_record", f"the line is not JSON: {place}")
    return value


def line_kind(texts: Sequence[str]) -> str | None:
    """`values` if these lines are JSON Lines, `rows` if each is a row of a grid in brackets."""
    whole = [parse_line(text) for text in texts if text[0] in '[{"' and text[-1] in ']}"']
    values = [value for value in whole if not isinstance(value, Fault)]
    if len(texts) < 2 or len(values) * 2 < len(texts) or texts[0] in ("[", "{") or texts[-1] == "]":
        return None
    if all(isinstance(value, str) for value in values):
        return "values" if "null" in texts or any("\\" in text for text in texts) else "rows"
    flat = [v for v in values if isinstance(v, list) and len(v) <= 26 and not any(map(is_row, v))]
    return "rows" if len(flat) * 2 > len(values) else "values"
