"""SadMan .sdk files: [Puzzle] starts a record, and each section is a field."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from sudokuq.formats.containers.objects import Item, frames_of
from sudokuq.formats.frame import Aside, Frame
from sudokuq.formats.source.text import is_comment, lines_of, whole_lines

_SECTION = re.compile(r"\s*\[([A-Za-z ]+)\]\s*")
_MARKINGS = ("Pencilmarks", "Colours", "Colors", "Annotations")
# More rows than any board has; the rest would only use memory.
_MOST_ROWS = 60


class Sections:
    def __str__(self) -> str:
        return "SadMan sections"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        return frames_of(_items(chain.from_iterable(map(lines_of, whole_lines(blocks)))))


def _items(texts: Iterable[str]) -> Iterator[Item]:
    start, name = 0, ""
    sections: dict[str, list[str]] = {}
    for number, text in enumerate(texts, 1):
        if heading := _SECTION.fullmatch(text):
            name = heading[1].capitalize()
            if name in sections or (name == "Puzzle" and sections):
                yield start, _record(sections)
                sections = {}
            if name not in _MARKINGS:
                start, sections[name] = number + 1, []
        elif text.strip() and (is_comment(text) or name not in sections):
            yield number, Aside(None if name or is_comment(text) else text)
        elif text.strip() and len(sections[name]) < _MOST_ROWS:
            sections[name].append(text.strip())
    if sections:
        yield start, _record(sections)


def _record(sections: dict[str, list[str]]) -> dict[str, list[str]]:
    # A puzzle that nobody has begun is its own state, so files can mix both kinds.
    others = sections if len(sections) > 1 else {"State": [*chain(*sections.values())]}
    return {"Puzzle": sections.get("Puzzle", [])} | others
