"""From a JSON object to a stream of boards: a submission, or one board's object.

Any other is a file of boards, and its job is told which keys were taken for a file's fields.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

from sudokuq.boards import BoardStream
from sudokuq.errors import BadInputError, SudokuqError, TooLargeError
from sudokuq.formats.fpuzzles.finding import is_puzzle
from sudokuq.formats.python import stream_of
from sudokuq.models import Rules, rule_options
from sudokuq.rules.options import NO_RULES
from sudokuq.session.chunking import encoded
from sudokuq_producer.gateway import long_json
from sudokuq_producer.gateway.body_schemas import BoardObject, Submission
from sudokuq_producer.gateway.files import Order
from sudokuq_producer.gateway.limits import MAX_JSON_BYTES
from sudokuq_producer.gateway.schemas import SubmitQuery

_OF_A_SUBMISSION, _OF_A_BOARD = (
    Submission.__annotations__.keys(),
    BoardObject.__annotations__.keys(),
)
_KNOWN = _OF_A_SUBMISSION | _OF_A_BOARD
_HEADERS = {"key": "Idempotency-Key", "traceparent": "traceparent"}
_ONLY_OURS = re.compile(r"ttl|wait|explain|one_based|traceparent|(?i:idempotency[-_]?key)")
_MOST_NAMED = 12
_START = rb"(?:\xef\xbb\xbf)?\s*+"
_OBJECT = re.compile(_START + rb'\{\s*(?:"(boards|rules|givens|ids|metadata)"\s*:)?')
_LIST_OF_OBJECTS = re.compile(_START + rb'\[\s*\{\s*"')
_LINES = re.compile(_START + rb'(?![^\n]*"boards")[^\n]*\}[ \t\r]*+\n\s*+\{')
_OF_FILES = ("application/octet-stream", "application/x-ndjson")


class AsFile(NamedTuple):
    """JSON that is left to the readers of files."""

    #: Those at its top that are not among a board's, if they are known.
    keys: Collection[str] = ()
    metadata: bytes | None = None

    def applied_to(self, stream: BoardStream) -> BoardStream:
        names = [repr(key[:40]) for key in self.keys]
        names[_MOST_NAMED:] = ["..."] * (len(names) > _MOST_NAMED)
        cause = f", since it has {', '.join(names)}" if names else ""
        stream.notes.append(
            f"the body was read as a file{cause}; a key that no note gives a role is dropped, so "
            'send {"boards": [...]} or one board\'s object, with your own keys in "metadata"'
        )
        stream.metadata = self.metadata
        return stream


def starts_with_boards(head: bytes, order: Order) -> bool:
    start = _OBJECT.match(head)
    return bool(start and start[1] == b"boards" and order.may_be_a_submission)


def read_json(head: bytes, blocks: Iterable[bytes], order: Order) -> BoardStream | AsFile | None:
    """None for what is plainly a file: no JSON, JSON Lines, a puzzle, or what is said to be one."""
    start, said_json = _OBJECT.match(head), order.media_type == "application/json"
    is_announced = bool(start and (said_json or start[1]) and order.may_be_a_submission)
    is_a_file = order.media_type in _OF_FILES or order.options.format
    if is_a_file and not is_announced:
        return None
    if not start:
        return AsFile() if _LIST_OF_OBJECTS.match(head) else None
    data = bytearray()
    for block in blocks:
        if not data and _LINES.match(block):
            return None
        data += block
        if len(data) > MAX_JSON_BYTES and is_announced and said_json:
            raise TooLargeError(
                f"a JSON body has at most {MAX_JSON_BYTES:,} bytes; send more as a file"
            )
        if len(data) > MAX_JSON_BYTES:
            return None if is_a_file else AsFile()
    try:
        short = len(data) <= long_json.SLICE_BYTES
        members = long_json.loads(data) if short else _long_members(data, order.options.extract)
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data") and b'"boards"' not in data[:1024]:
            return None
        if is_announced:
            raise _not_json(error) from None
        return AsFile()
    keys = members.keys()
    if is_announced and ("boards" in keys or ("rules" in keys and keys <= _OF_A_SUBMISSION)):
        return _submission(members, order)
    if is_a_file or is_puzzle(members):
        return None
    if _is_one_board(keys) and order.options.stated <= {"extract"} and order.may_be_a_submission:
        return _one_board(members, order)
    return _as_file(members, order)


def _is_one_board(keys: Set[str]) -> bool:
    return "board" in keys and keys <= _OF_A_BOARD


def _as_file(members: dict[str, Any], order: Order) -> AsFile:
    for key in members if order.may_be_a_submission else ():  # Or the query names its fields.
        if _ONLY_OURS.fullmatch(key) or _misspelled(key):
            raise _misplaced(key)
    metadata = None
    with suppress(SudokuqError):
        metadata = None if order.has_metadata else encoded(members.get("metadata"))
    kept = _OF_A_BOARD - (set() if metadata else {"metadata"})
    return AsFile([key for key in members if key not in kept], metadata)


def _one_board(members: dict[str, Any], order: Order) -> BoardStream:
    stream = stream_of([members], order.rules, extract=order.options.extract)
    stream.metadata = encoded(members.get("metadata"))
    return stream


def _submission(members: dict[str, Any], order: Order) -> BoardStream:
    for name, value in members.items():
        if name not in _OF_A_SUBMISSION:
            raise _misplaced(name)
        if value is long_json.OVERSIZED:
            kind = TooLargeError if name == "metadata" else BadInputError
            raise kind(f"{name}: this is not a list, and far too large for an object")
    boards, givens, ids = (_listed(name, members.get(name)) for name in ("boards", "givens", "ids"))
    stated, metadata, rules = members.get("rules"), members.get("metadata"), order.rules
    if boards is None:
        raise BadInputError('the body lacks "boards", the list of boards to check')
    if stated is not None and rules != NO_RULES.ignoring(rules.ignored):
        raise BadInputError("give the rules in the body or as query parameters, not both")
    if metadata is not None and order.has_metadata:
        raise BadInputError("give the metadata in the body or as a query parameter, not both")
    rules = rules if stated is None else rule_options(stated, rules.ignored)
    stream = stream_of(
        boards, rules, givens, ids, order.options.extract, order.options.givens_field
    )
    stream.metadata = encoded(metadata)
    return stream


def _misplaced(key: str) -> BadInputError:
    if key in Rules.model_fields:
        advice = 'put it inside "rules"'
    elif (name := key.replace("-", "_")) in SubmitQuery.model_fields:
        advice = f"give it as the query parameter ?{name}="
    elif header := _HEADERS.get(name.lower().removeprefix("idempotency").lstrip("_")):
        advice = f"give it as the header {header}"
    elif meant := _misspelled(key):
        advice = f'did you mean "{meant}"?'
    else:
        advice = f'it may have {", ".join(_OF_A_SUBMISSION)}, and your own keys go in "metadata"'
    return BadInputError(f"the body cannot have the key {key[:40]!r}; {advice}")


def _misspelled(key: str) -> str | None:
    """The key that was meant. One such as `given` or `board_id` may be a file's field."""
    key = key[:40].lower()
    is_related = any(key in known or known in key for known in _KNOWN)
    close = () if is_related else get_close_matches(key, _KNOWN - {"id", "ids"}, 1, 0.8)
    return next(iter(close), None)


def _long_members(data: bytearray, of_replies: bool) -> dict[str, object]:
    """Of the keys that we do not know, only the first few, and not their values."""
    places, unknown = dict[str, tuple[int, int]](), dict[str, None]()
    for name, start, end in long_json.members(data):
        if name in places:
            raise long_json.repeated(name)
        if name in _KNOWN:
            places[name] = (start, end)
        elif len(unknown) <= _MOST_NAMED:
            unknown[name] = None
    if _is_one_board(places.keys() | unknown):
        if isinstance(board := long_json.value(data, data.index(b"{"), len(data)), dict):
            return board
        raise TooLargeError("the body is larger than any board with its rules may be")
    return unknown | {
        name: long_json.value(data, *place, of_replies and name == "boards")
        for name, place in places.items()
    }


def _listed(name: str, value: object) -> list[object] | Iterator[object] | None:
    if isinstance(value, long_json.LongList):
        return _items(name, value)
    if value is None or isinstance(value, list):
        return value
    raise BadInputError(f'"{name}" must be a list, with an entry for each board')


def _items(name: str, items: long_json.LongList) -> Iterator[object]:
    try:
        for item in items:
            if item is long_json.OVERSIZED and name == "ids":
                raise TooLargeError("ids: one of them is far longer than an id may be")
            yield item
    except (ValueError, RecursionError) as error:
        raise _not_json(error) from None


def _not_json(error: Exception) -> BadInputError:
    return BadInputError(f"the body is not JSON: {str(error)[:100]}")
