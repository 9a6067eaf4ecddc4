"""Loading the Lua scripts. Each operation in them is one atomic change to the ledger.

An operation is a `function ops.name(parameters)`; a plural one takes its rows as `...`. Its script
is the file that defines it, after all the files that come before that one.
"""

import re
from functools import cache, lru_cache
from hashlib import sha1
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from sudokuq.ledger import records
from sudokuq.ledger.keys import ANY, CLAIM_SIZE, FORMAT, WAKE_UP_TASK, Keys

#: With its arguments. A Script in the first place calls that.
Command = tuple[Any, ...]
_IN_ORDER = (
    *("base", "reading", "totals", "wake_ups", "queues", "records", "submit"),
    *("chunks", "states", "claims", "notifiers", "trimming", "sweep"),
)
_FILES = [Path(__file__).with_name("lua") / f"{name}.lua" for name in _IN_ORDER]
_OPERATION = re.compile(r"^function ops\.(\w+)\((.*?)\)", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)
_CALL = re.compile(r"\bcall\('(\w+)'")


class Script(NamedTuple):
    source: bytes
    sha: bytes
    #: How many keys it declares, and those.
    keys: tuple[int | str, ...]
    #: Those that it cannot do without.
    commands: frozenset[str]
    #: Of each operation, in order.
    parameters: dict[str, list[str]]


@lru_cache(1024)
def script_for(operation: str, namespace: str, tag: str) -> Script:
    count = next(
        n for n, file in enumerate(_FILES, 1) if f"function ops.{operation}(" in _lua(file)
    )
    return _script(tuple(_FILES[:count]), namespace, tag, FORMAT)


def migration_script(file: Path, keys: Keys) -> Script:
    """It comes after all others, and also runs on an older format."""
    return _script((*_FILES, file), keys.namespace, keys.tag, 0)


@lru_cache(256)
def _script(files: tuple[Path, ...], namespace: str, tag: str, oldest_format: int) -> Script:
    keys, buckets = Keys(namespace, tag), records.DURATION_BUCKETS_MS
    source = Template("".join(map(_lua, files)) + "return run()").substitute(
        vars(keys),
        on_cluster="true" if tag else "false",
        publish=keys.pubsub.publish,
        any=ANY,
        format=FORMAT,
        oldest_format=oldest_format,
        claim_size=CLAIM_SIZE,
        wake_up_task=WAKE_UP_TASK,
        stamp_digits=records.STAMP_DIGITS,
        waiting_bytes=records.WAITING_BYTES,
        duration_buckets=", ".join(f"{ms}, 'took:{ms}'" for ms in buckets),
    )
    return Script(
        source.encode(),
        sha1(source.encode(), usedforsecurity=False).hexdigest().encode(),
        (1, keys.probe) if tag else (0,),
        frozenset(_CALL.findall(source)),
        {name: re.findall(r"\w+", names) for name, names in _OPERATION.findall(source)},
    )


@cache
def _lua(file: Path) -> str:
    return _COMMENT.sub("", file.read_text(encoding="utf-8"))
