"""JSON, pasted lists and YAML. A list at the top is streamed; an object is read whole."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sudokuq.errors import BrokenError
from sudokuq.formats.containers.objects import Item
from sudokuq.formats.frame import Aside
from sudokuq.formats.literals import WORDS, Located, Scanner, members_of
from sudokuq.formats.options import MAX_DOCUMENT_BYTES, MAX_JSON_DEPTH, within
from sudokuq.formats.source.paths import BlockFile
from sudokuq.formats.source.text import is_comment

# What surrounds a pasted list: `board = np.array(`, `int[][] grid =`, `, dtype=int)` or a remark.
_SURROUNDING = re.compile(r"""(?:#|//)[^\n]*|(?:\[\d*\]|(?!\(\s*\()[^\[{\n#])++""")
_SPACE = re.compile(r"(?:[\s,]+|/\*.*?\*/)*+", re.DOTALL)
_STARTS_AN_OBJECT = re.compile(r"""\{\s*(?:"(?:[^"\\]|\\.)*+"|'[^']*'|\w+)\s*:""")
# Digits stay text, as a board's leading zeros matter.
_YAML_WORDS = WORDS | {"": None, "~": None}


def documents(blocks: Iterable[bytes]) -> Iterator[Item]:
    """Each object, each aside, and each list as an iterator of items, to be used up in turn."""
    scanner = Scanner(codecs.iterdecode(blocks, "utf-8", "replace"))
    while scanner.next_char(_SPACE):
        line = scanner.line
        if around := _SURROUNDING.match(scanner.text, scanner.at):
            scanner.advance(around.end())
            text, syntax = around[0].strip("\"' "), re.search(r"[=()]|^\W*$", around[0])
            yield line, Aside(None if is_comment(text) else text, quiet=bool(syntax))
        elif _STARTS_AN_OBJECT.match(scanner.text, scanner.at):
            yield line, scanner.value(locate=True)
        else:
            scanner.advance(scanner.at + 1)
            items = scanner.items()
            yield line, ((at, v if key is None else {key: v}) for at, key, v in items)


def yaml_documents(blocks: Iterable[bytes]) -> Iterator[Item]:
    """The same for YAML. At the top, a key that comes again starts a new record."""
    import yaml

    unfinished, repeated, anchors = 0, 0, dict[str | None, object]()

    def counted(block: bytes) -> bytes:
        nonlocal unfinished
        within(MAX_DOCUMENT_BYTES, unfinished := unfinished + len(block), "bytes in a record")
        return block

    def children(depth: int) -> Iterator[Item]:
        nonlocal unfinished
        within(MAX_JSON_DEPTH, depth, "levels of YAML")
        while not isinstance(event := next_event(), yaml.CollectionEndEvent):
            yield event.start_mark.line + 1, value_of(event, depth + 1)
            unfinished *= depth > 0

    def value_of(event: Any, depth: int) -> object:
        nonlocal repeated
        if isinstance(event, yaml.ScalarEvent):
            words = {} if event.style else _YAML_WORDS
            anchors[event.anchor] = words.get(event.value, event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            anchors[event.anchor] = Located(list(children(depth)))
        elif isinstance(event, yaml.MappingStartEvent):
            items = (value for _, value in children(depth))
            anchors[event.anchor] = members_of((str(key), next(items)) for key in items)
        else:  # A few aliases can stand for gigabytes.
            repeated += len(str(anchors.setdefault(event.anchor, f"*{event.anchor}")))
            within(MAX_DOCUMENT_BYTES, repeated, "bytes that aliases stand for")
        return anchors[event.anchor]

    def next_event() -> Any:
        try:
            return next(events, None)
        except yaml.YAMLError as error:
            raise BrokenError(f"the YAML is broken: {' '.join(str(error).split())[:300]}") from None

    events = yaml.parse(BlockFile(map(counted, blocks)), yaml.CBaseLoader)
    for event in iter(next_event, None):
        first = event.start_mark.line + 1
        if isinstance(event, yaml.SequenceStartEvent):
            yield first, children(0)
        elif isinstance(event, yaml.MappingStartEvent):
            record = dict[str, object]()
            for line, key in (items := children(1)):
                if str(key) in record:
                    yield first, record
                    first, record, unfinished = line, {}, 0
                record[str(key)] = next(items)[1]
            yield first, record
        elif isinstance(event, yaml.ScalarEvent):
            yield first, Aside(event.value)
