"""Letting only well-formed calls of our tasks reach Celery, which junk can crash or block."""

import json
from base64 import b64decode, b64encode
from datetime import datetime
from typing import Any
from uuid import uuid4

from sudokuq.ledger.keys import WAKE_UP_TASK

VALIDATE_TASK = "sudokuq.validate"
MAX_MESSAGE_BYTES = 1 << 20
# Celery trusts the type of each header, so those that we do not list here are left out.
_HEADERS = {
    **dict.fromkeys(("id", "task", "root_id", "parent_id", "group", "eta", "expires"), str),
    "group_index": int,
    "ignore_result": bool,
}
# Celery pickles a task for its child, and loses the slot if that overflows the stack.
MAX_DEPTH = 32
_WORKFLOW = {"callbacks": list, "errbacks": list, "chain": list, "chord": dict}
_FOLLOW_UP_ADVICE = (
    "; if that is a `link=` or a step of a chain, name its own queue with `.set(queue=...)`"
)


class JunkError(Exception):
    pass


def screen(raw: bytes, queue: str) -> bytes:
    """The message, rebuilt from its checked parts. Raises JunkError if it is no call of ours."""
    if len(raw) > MAX_MESSAGE_BYTES:
        raise JunkError(f"it is longer than {MAX_MESSAGE_BYTES:,} bytes")
    try:
        headers, body = _open(json.loads(raw))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise JunkError(f"it is not a Celery message ({type(error).__name__})") from None
    if headers["task"] == WAKE_UP_TASK:
        # Wake-ups are all alike, and the task's id names its claim.
        headers, body = {"task": WAKE_UP_TASK, "id": uuid4().hex}, [[], {}, {}]
    return json.dumps(
        {
            "headers": headers,
            "body": b64encode(json.dumps(body).encode()).decode(),
            "content-type": "application/json",
            "content-encoding": "utf-8",
            "properties": {
                # Without it, kombu garbles a message that a stopping worker puts back.
                "body_encoding": "base64",
                # Two messages with one tag would confuse the count of free slots.
                "delivery_tag": uuid4().hex,
                "delivery_info": {"exchange": "", "routing_key": queue},
            },
        }
    ).encode()


def _open(message: Any) -> tuple[dict[str, Any], list[Any]]:
    if message["content-type"] != "application/json":
        raise JunkError(f"its content type is {str(message['content-type'])[:60]!r}, not JSON")
    if (message.get("headers") or {}).get("compression"):
        raise JunkError("it is compressed; send it without `compression` or `task_compression`")
    encoded = message["properties"].get("body_encoding") == "base64"
    body = json.loads(b64decode(message["body"]) if encoded else message["body"])
    if _deeper_than(MAX_DEPTH, body):
        raise JunkError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(body, dict):  # Protocol 1 has everything in the body.
        headers, args, kwargs, workflow = body, body.get("args") or [], body.get("kwargs"), None
    else:
        headers, (args, kwargs, workflow) = message["headers"], body
    headers = _typed(headers, _HEADERS)
    if headers["task"] not in (WAKE_UP_TASK, VALIDATE_TASK):
        # We send a call's follow-up ourselves, and to our own queue unless it names another.
        advice = _FOLLOW_UP_ADVICE if "parent_id" in headers else ""
        raise JunkError(f"it calls the unknown task {headers['task'][:60]!r}{advice}")
    for moment in filter(None, (headers.get("eta"), headers.get("expires"))):
        datetime.fromisoformat(moment)
    if not (headers["id"] and isinstance(args, list) and isinstance(kwargs or {}, dict)):
        raise JunkError("its id or its arguments are wrong")
    return headers, [args, kwargs or {}, _typed(workflow or {}, _WORKFLOW)]


def _deeper_than(depth: int, value: object) -> bool:
    if not isinstance(value, list | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(depth - 1, item) for item in items)


def _typed(members: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    kept = {name: members[name] for name in types if members.get(name) is not None}
    for name, value in kept.items():
        if not isinstance(value, types[name]):
            raise JunkError(f"its {name} has the wrong type")
    return kept
