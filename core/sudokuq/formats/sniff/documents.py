"""Where the records of a JSON or an XML document are. What is in no record becomes an aside."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from sudokuq.errors import BadInputError
from sudokuq.formats.cells.likeness import board_size, has_board, rows_are_boards
from sudokuq.formats.cells.tokens import is_flat_row, is_row, split_row
from sudokuq.formats.containers.documents import documents, yaml_documents
from sudokuq.formats.containers.objects import Item, fields_of, frames_of, with_shared
from sudokuq.formats.containers.xml import Xml
from sudokuq.formats.fpuzzles.finding import is_puzzle, may_be_puzzle
from sudokuq.formats.frame import BARE, SHARED, Aside, Frame, name_of
from sudokuq.formats.literals import Located, follow
from sudokuq.formats.own_rules.fields import holds_rules, may_be_rule
from sudokuq.formats.replies import holds_reply, shapes
from sudokuq.formats.sniff.fields import usual_width
from sudokuq.formats.source.text import decode
from sudokuq.formats.vocabulary import (
    field_name,
    names_a_prompt,
    names_a_text,
    names_thinking,
    part_named,
)
from sudokuq.rules.ruleset import MIN_SIZE

_LONGEST_BOARD_LIST = 700
_Member = tuple[str, object]


def xml_of(head: bytes) -> Xml:
    """The element that holds the most boards apart, and leaves the fewest outside."""

    def merit(xml: Xml) -> tuple[int, int]:
        values: list[object] = []
        with suppress(BadInputError):  # The sample is cut short.
            values.extend(value for _, value in islice(xml.items([head[: 1 << 16]]), 1000))
        inside = [value for value in values if has_board(value)]
        outside = sum(isinstance(value, Aside) and has_board(value.value) for value in values)
        whole = sum(isinstance(value, dict) and SHARED not in value for value in inside)
        return 2 * len(inside) - outside, whole

    tags = Counter(reversed(re.findall(r"<([^\s<>/!?]+)", decode(head[: 1 << 16]))))
    return max((Xml(tag, _is_shared) for tag in list(tags)[-30:] or [""]), key=merit)


class Documents(NamedTuple):
    """Each document is judged whole, by its shape: a board, a record, or a collection of either."""

    size: int | None
    field: str | None
    #: Whether a model's reply stands for a board.
    extract: bool = False
    is_yaml: bool = False

    def __str__(self) -> str:
        return "YAML" if self.is_yaml else "JSON or a pasted list"

    def frames(self, blocks: Iterable[bytes]) -> Iterator[Frame]:
        found = (yaml_documents if self.is_yaml else documents)(blocks)
        return frames_of(item for document in found for item in self._records(*document))

    def _records(self, line: int, value: object) -> Iterable[Item]:
        if isinstance(value, dict) and not is_puzzle(value):
            if self.extract and self._is_one_exchange(line, value):
                return [(line, value)]
            return self._entries(line, value) or self._unfold(line, value)
        if not isinstance(value, Iterator):
            return [(line, value)]
        first = list(islice(value, _LONGEST_BOARD_LIST))
        values = [value for _, value in first]
        return [(line, values)] if self._is_one_board(values) else chain(first, value)

    def _is_one_exchange(self, line: int, members: dict[str, object]) -> bool:
        """As against columns of replies, a list of records, or an object from id to reply."""
        if shapes.is_output(members):
            return True
        lists = self._lists(line, members)
        plain = [name for name in members if name not in lists]
        has_role = any(map(_names_a_part, plain))
        of_records = any(_is_a_record(item) for items in lists.values() for _, item in items)
        columns = [
            n for n in plain if isinstance(members[n], list) and not self._has_board(members[n])
        ]
        side_by_side = sum("." not in name or len(items) > 1 for name, items in lists.items()) > 1
        return has_role and not side_by_side and not of_records and not (lists and columns)

    def _has_board(self, value: object) -> bool:
        places = [value, follow(value, self.field.split("."))] if self.field else [value]
        return any(has_board(found) or (self.extract and holds_reply(found)) for found in places)

    def _is_one_board(self, items: Sequence[object]) -> bool:
        """Whether a list is the rows or the cells of one board."""
        if len(items) >= _LONGEST_BOARD_LIST:
            return False
        if self.extract and shapes.is_dialogue(items):
            return True
        prose = (re.search("[a-z]{3}", item) for item in items if isinstance(item, str))
        if any(isinstance(item, dict) for item in items) or (self.extract and any(prose)):
            return False
        if len(items) < 4 and any(map(has_board, items)):
            return False
        rows: list[Any] = [split_row(i) if isinstance(i, str) else i for i in items if is_row(i)]
        short = [row for row in rows if is_flat_row(row)]
        if len(short) < len(rows) and (len(short) * 2 <= len(rows) or any(map(board_size, items))):
            return False
        if len(rows) * 2 <= len(items):  # Cells, then.
            return any(item is not None for item in items) and not any(map(board_size, items))
        if (width := usual_width(short)) in (16, 25):
            full = [row for row in short if len(row) == width]
            return not rows_are_boards(full, len(items) == width, self.size)
        return len(items) <= 2 * width

    def _entries(self, line: int, members: dict[str, object]) -> list[Item]:
        """The records of an object from id to board, or to record. None at all for any other."""
        if puzzles := [name for name in members if (board_size(name) or 0) > MIN_SIZE]:
            answered = any(self._has_board(members[name]) for name in puzzles)
            rest = {name: value for name, value in members.items() if not board_size(name)}
            beside = "answer" if answered else "value"
            return [(line, {"puzzle": name, beside: members[name]} | rest) for name in puzzles]
        if self.extract and any(map(_names_a_part, members)):
            return []
        holding = ((name, value) for name, value in _but_rules(members) if self._has_board(value))
        names = [name for name, value in holding if not self._lists(line, {name: value})]
        parts = {part_named(name) for name in names}
        numbered = all(re.search(r"\d", name) for name in names)
        if not all(map(str.isdecimal, names)):
            chosen = self.field and any(self.field.lower() in name.lower() for name in members)
            are_fields = (len(parts) > 1 or chosen) and (len(names) < 4 or None not in parts)
            names = [] if are_fields or len(names) < 2 else names
        found: list[Item] = []
        shared = {n: v for n, v in members.items() if n not in names and may_be_rule(n, v)}
        for name, value in members.items() if names else ():
            other = not re.search(r"\d", name) if numbered else isinstance(value, int)
            fields = value if isinstance(value, dict) and not is_puzzle(value) else {"board": value}
            record = with_shared({"id": name} | fields, shared)
            if name not in shared:
                found.append((line, Aside([value], quiet=True) if other else record))
        return found

    def _lists(self, line: int, members: dict[str, object]) -> dict[str, list[Item]]:
        """The collections of boards or of records inside an object, by their paths."""
        lists: dict[str, list[Item]] = {}
        for name, value in _but_rules(members):
            if _is_a_request(name, value) or (self.extract and _is_of_one_exchange(name, value)):
                continue
            if isinstance(value, Located):
                if any(map(self._has_board, value)) and not self._is_one_board(value):
                    lists[name] = list(value.items)
            elif isinstance(value, dict) and not is_puzzle(value):
                if all(map(str.isdecimal, value)) and self._has_board(value):  # pandas' column.
                    lists[name] = [(line, item) for item in value.values()]
                elif inner := self._lists(line, value):
                    lists |= {f"{name}.{path}": items for path, items in inner.items()}
                elif entries := self._entries(line, value):
                    lists[name] = entries
        return lists

    def _unfold(self, line: int, members: dict[str, object]) -> Iterator[Item]:
        """An object is one record, unless it holds lists of them, or of boards side by side."""
        lists = self._lists(line, members)
        rest = {n: v for n, v in _flat(members, lists) if n not in lists}
        own = [name for name, value in _but_rules(rest) if self._has_board(value)]
        if not lists or any(self.field in (name, name.rpartition(".")[2]) for name in own):
            yield line, {name: _plain(value) for name, value in members.items()}
            return
        # One puzzle, and a list of its answers.
        named = any(part_named(name) in ("puzzle", "either") for name in own)
        answered = self.field or named or any(may_be_puzzle(rest[name]) for name in own)
        shared = {n: v for n, v in rest.items() if may_be_rule(n, v) or (answered and n in own)}
        if self.extract:
            shared |= {n: v for n, v in rest.items() if names_a_prompt(n) and isinstance(v, str)}
        rest = {name: value for name, value in rest.items() if name not in shared}
        of_records = all(any(BARE not in fields_of(v) for _, v in some) for some in lists.values())
        if own and not answered:
            name, items = next(iter(lists.items()))
            inner = (p for _, v in items for p, found in fields_of(v).items() if has_board(found))
            path = name_of(next(inner, BARE)) or name
            raise BadInputError(
                f"line {line}: the object holds a board and also a list of boards",
                f"choose with --field {own[0][:40]} or --field {path[:40]}",
                field=[own[0], path],
            )
        if of_records:
            every = chain.from_iterable(lists.values())
            yield from ((at, with_shared(value, shared)) for at, value in every)
        else:
            count = max(map(len, lists.values()))
            others = ((name, value) for name, value in (rest | shared).items() if name not in own)
            beside: dict[str, Any] = {n: v for n, v in others if _is_column(n, v, count)}
            shared = {name: value for name, value in shared.items() if name not in beside}
            for at, row in enumerate(zip_longest(*lists.values(), fillvalue=(line, None))):
                record = {name: value for name, (_, value) in zip(lists, row, strict=True)}
                record |= {name: values[at] for name, values in beside.items()}
                yield row[0][0], with_shared(record, shared)
            rest = {name: value for name, value in rest.items() if name not in beside}
        yield line, Aside(None if self.field else rest, quiet=True)


def _is_a_record(value: object) -> bool:
    """As against one of several samples, which has no puzzle of its own."""
    if not isinstance(value, dict):
        return False
    return not shapes.is_output(value) or any(part_named(key) == "puzzle" for key in value)


def _names_a_part(key: str) -> bool:
    """Of an exchange with a model, as against an id."""
    has_role = part_named(key) or names_thinking(key) or names_a_text(key)
    return bool(has_role) and not re.search(r"\d", key)


def _is_a_request(name: str, value: object) -> bool:
    return name in shapes.PROMPT_KEYS and any(
        " " in t and not board_size(t) for t in shapes.prompt_in(value)
    )


def _is_of_one_exchange(name: str, value: object) -> bool:
    """A chat or an API's output."""
    may_be_records = isinstance(value, list) and name not in shapes.KEYS
    return shapes.is_chat(value) or (not may_be_records and shapes.is_output(value, name))


def _is_shared(name: str, value: object) -> bool:
    """Whether this, outside the records of XML, is their rules or their puzzle."""
    if isinstance(value, dict) and any(_is_shared(*member) for member in value.items()):
        return True
    return may_be_rule(name, value) or (part_named(name) == "puzzle" and bool(board_size(value)))


def _but_rules(members: dict[str, object]) -> list[_Member]:
    return [(name, value) for name, value in members.items() if not holds_rules(name)]


def _is_column(name: str, value: object, count: int) -> bool:
    """Whether it has a value for each board. Two boards may well share two variants."""
    if not (isinstance(value, list) and len(value) == count):
        return False
    is_a_list_itself = field_name(name) in ("box", "variants", "cages", "constraints")
    return not is_a_list_itself or any(isinstance(item, list) or has_board(item) for item in value)


def _flat(members: dict[str, object], ends: Iterable[str], prefix: str = "") -> Iterator[_Member]:
    for name, member in members.items():
        value = _plain(member)
        stays_whole = prefix + name in ends or is_puzzle(value) or may_be_rule(name, None)
        if isinstance(value, dict) and not stays_whole:
            yield from _flat(value, ends, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _plain(value: object) -> object:
    """An object keyed 0, 1, 2, ... is a list, as pandas writes one."""
    counts = isinstance(value, dict) and list(value) == [str(at) for at in range(len(value))]
    return list(value.values()) if isinstance(value, dict) and counts else value
