"""XML: each element of one name is a record of its attributes and its children."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple
from xml.parsers import expat

from sudokuq.boards import Fault
from sudokuq.errors import BadInputError, BrokenError
from sudokuq.formats.containers.objects import Item, frames_of, with_shared
from sudokuq.formats.frame import Aside, Frame
from sudokuq.formats.options import MAX_JSON_DEPTH, MAX_LINE_BYTES, within

# Of the texts and the children of an element outside the records.
_MOST_KEPT = 100


@dataclass
class _Element:
    name: str
    line: int
    offset: int
    members: dict[str, list[object]]
    texts: list[str] = field(default_factory=list)
    has_records: bool = False
    #: What it has for the records inside it.
    shared: dict[str, object] = field(default_factory=dict)

    def value(self) -> object:
        """Its text; or a list, if it only has children of one name; or else an object."""
        text = "".join(self.texts)
        found = {k: v if len(v) > 1 else v[0] for k, v in self.members.items()}
        if found and text.strip():
            return found | {"text": text}
        lists = [values for values in self.members.values() if len(values) > 1]
        return lists[0] if len(lists) == len(found) == 1 else found or text


class Xml(NamedTuple):
    tag: str
    #: Whether an attribute or an element outside the records applies to those beside it.
    is_shared: Callable[[str, object], bool]

    def __str__(self) -> str:
        return f"XML, a record in each <{self.tag[:40]}>"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        return frames_of(self.items(blocks))

    def _keep(self, name: str, element: _Element, around: list[_Element]) -> Iterator[Item]:
        """Keep an element outside the records for those that follow it. It may come too late."""
        if element.has_records or not around:
            return
        parent, value = around[-1], element.value()
        if self.is_shared(name, value):
            if parent.has_records and name not in parent.shared:
                message = f"<{name[:40]}> may hold rules for the boards above it; move it up"
                yield element.line, Fault("bad_rules", message)
            parent.shared[name] = value
        if len(parent.members) < _MOST_KEPT or name in parent.shared:
            parent.members.setdefault(name, [])[_MOST_KEPT:] = [value]

    def items(self, blocks: Iterable[bytes]) -> Iterator[Item]:
        """The records, and as asides the text and the attributes outside them."""
        parser = expat.ParserCreate("utf-8")
        found: list[Item] = []
        inside: list[_Element] = []
        around: list[_Element] = []

        def start(name: str, attributes: dict[str, str]) -> None:
            within(MAX_JSON_DEPTH, len(around) + len(inside) + 1, "levels of elements")
            members: dict[str, list[object]] = {k: [v] for k, v in attributes.items()}
            element = _Element(name, parser.CurrentLineNumber, parser.CurrentByteIndex, members)
            (inside if inside or name == self.tag else around).append(element)
            if attributes and not inside:
                element.shared = {k: v for k, v in attributes.items() if self.is_shared(k, v)}
                others = {k: v for k, v in attributes.items() if k not in element.shared}
                found.append((element.line, Aside(others, quiet=True)))

        def end(name: str) -> None:
            if len(inside) > 1:
                inside[-2].members.setdefault(name, []).append(inside.pop().value())
            elif inside:
                record, shared = inside.pop(), dict[str, object]()
                for element in around:
                    element.has_records, shared = True, shared | element.shared
                found.append((record.line, with_shared(record.value(), shared)))
            else:
                found.extend(self._keep(name, around.pop(), around))

        def text(data: str) -> None:
            if inside:
                inside[-1].texts.append(data)
            elif data.strip():
                around[-1].texts[_MOST_KEPT:] = [data]
                if not self.is_shared(around[-1].name, data.strip()):
                    found.append((parser.CurrentLineNumber, Aside(data.strip(), quiet=True)))

        def refuse_entity(*declaration: object) -> None:
            line = parser.CurrentLineNumber
            raise BadInputError(f"line {line}: XML entities are not expanded; remove them")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.EntityDeclHandler = text, refuse_entity
        parser.buffer_text, fed = True, 0
        try:
            for block in chain(codecs.iterdecode(blocks, "utf-8", "replace"), [""]):
                data = (block if fed else block.lstrip()).encode()
                parser.Parse(data, not block)
                fed += len(data)
                held = fed - (inside[0].offset if inside else parser.CurrentByteIndex)
                within(2 * MAX_LINE_BYTES, held if block else 0, "bytes in a record or a tag")
                yield from found
                found.clear()
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise BrokenError(f"line {error.lineno}: the XML is broken: {cause}") from None
