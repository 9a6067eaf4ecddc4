"""From a JSON body, `{"boards", "rules", "givens", "ids", "metadata"}`, to a stream of boards."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from pydantic import ValidationError

from sudokuq.boards import BoardStream
from sudokuq.errors import BadInputError, TooLargeError
from sudokuq.formats.options import InputOptions
from sudokuq.formats.python import stream_of
from sudokuq.models import AnyRules, rule_options
from sudokuq.rules.options import NO_RULES, RuleOptions
from sudokuq.session.chunking import encoded
from sudokuq_producer.gateway import long_json
from sudokuq_producer.gateway.schemas import Submission


def submitted(
    data: bytearray, query_rules: RuleOptions, options: InputOptions
) -> BoardStream | None:
    """None for JSON that is a file of boards rather than a submission."""
    lists: dict[str, Iterable[Any]] = {}
    try:
        short = len(data) <= long_json.SLICE_BYTES
        members = long_json.loads(data) if short else _long_members(data, options.extract)
        if "boards" not in members and (
            "rules" not in members or members.keys() - Submission.model_fields.keys()
        ):
            return None
        for name, value in members.items():
            if isinstance(value, long_json.LongList):
                lists[name], members[name] = _items(name, value), [None]
            elif value is long_json.OVERSIZED:
                kind = TooLargeError if name == "metadata" else BadInputError
                raise kind(f"{name[:60]}: this is not a list, and far too large for an object")
        rules = members.pop("rules", None)
        submission = Submission.model_validate(members)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInputError(f"{'.'.join(map(str, first['loc']))[:60]}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data") and b'"boards"' not in data[:1024]:  # JSON Lines
            return None
        raise _not_json(error) from None
    if rules is not None and query_rules != NO_RULES.ignoring(query_rules.ignored):
        raise BadInputError("give the rules in the body or as query parameters, not both")
    stream = stream_of(
        lists.get("boards", submission.boards),
        query_rules if rules is None else rule_options(cast(AnyRules, rules), query_rules.ignored),
        lists.get("givens", submission.givens),
        lists.get("ids", submission.ids),
        options.extract,
        options.givens_field,
    )
    stream.metadata = encoded(submission.metadata)
    return stream


def _long_members(data: bytearray, of_replies: bool) -> dict[str, object]:
    """Of the keys that a submission lacks, only the first: enough to refuse it by."""
    places, unknown = {}, None
    for name, start, end in long_json.members(data):
        if name in Submission.model_fields:
            places[name] = (start, end)
        elif unknown is None:
            unknown = name
    members = {
        name: long_json.value(data, *place, of_replies and name == "boards")
        for name, place in places.items()
    }
    return members if unknown is None else members | {unknown: None}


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
