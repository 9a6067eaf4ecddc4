"""Loading the Lua scripts, each of which is one atomic change to the ledger.

A script's head names what it takes: it finds those after `-- In:` in the table `args`, and a plural
one finds those after `-- Rows:` in each of its `rows`.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from hashlib import sha1
from operator import attrgetter
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from sudokuq.ledger.keys import CLAIM_SIZE, WAKE_UP_TASK, Keys
from sudokuq.ledger.records import DURATION_BUCKETS_MS, EVENT_FIELDS, FORMAT, RECORD_FIELDS

#: With its arguments. A Script in the first place calls that.
Command = tuple[Any, ...]
_FOLDER = Path(__file__).with_name("lua")
_INCLUDE = re.compile(r"^--@include (\w+)$", re.MULTILINE)
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)
_CALL = re.compile(r"\bcall\('(\w+)'")


class Script(NamedTuple):
    source: bytes
    sha: bytes
    #: How many keys it declares, and those.
    keys: tuple[int | str, ...]
    #: Those that it cannot do without.
    commands: frozenset[str]
    arguments: tuple[str, ...]
    #: Gives a row's values, in the script's order.
    values_of: Callable[[NamedTuple], tuple[object, ...]]
    gives_standing: bool


@lru_cache(1024)
def load_script(namespace: str, name: str, tag: str = "") -> Script:
    """A script with its includes expanded, its comments left out, and the key names filled in."""
    keys, (template, arguments, columns) = Keys(namespace, tag), _read(name)
    source = template.substitute(
        vars(keys),
        on_cluster="true" if tag else "false",
        publish=keys.pubsub.publish,
        format=FORMAT,
        claim_size=CLAIM_SIZE,
        wake_up_task=WAKE_UP_TASK,
        record_fields=", ".join(map(repr, RECORD_FIELDS)),
        event_fields=", ".join(map(repr, EVENT_FIELDS)),
        duration_buckets=", ".join(f"{{{ms}, 'took:{ms}'}}" for ms in DURATION_BUCKETS_MS),
    )
    sha = sha1(source.encode(), usedforsecurity=False).hexdigest()
    return Script(
        source.encode(),
        sha.encode(),
        (1, keys.probe) if tag else (0,),
        frozenset(_CALL.findall(source)),
        arguments,
        attrgetter(*columns) if columns else tuple,
        "\nreturn with_standing(" in source,
    )


@cache
def _read(name: str) -> tuple[Template, tuple[str, ...], tuple[str, ...]]:
    text = _expand(name, set())
    arguments, columns = _declared("In", text), _declared("Rows", text)
    return Template(_naming(arguments, columns) + _COMMENT.sub("", text)), arguments, columns


def _declared(label: str, text: str) -> tuple[str, ...]:
    lines = " ".join(re.findall(rf"^-- {label}: (.*)", text, re.MULTILINE))
    return tuple(re.findall(r"\w+", re.sub(r"\(.*?\)", "", lines)))


def _naming(arguments: tuple[str, ...], columns: tuple[str, ...]) -> str:
    """Lua that gives names to the values in ARGV."""

    def table(names: tuple[str, ...], offset: str) -> str:
        fields = (f"{name} = ARGV[{offset}{at}]" for at, name in enumerate(names, 1))
        return "{" + ", ".join(fields) + "}"

    lua = f"local args, rows = {table(arguments, '')}, {{}}\n"
    if columns:
        lua += f"for at = {len(arguments)}, #ARGV - 1, {len(columns)} do\n"
        lua += f"  rows[#rows + 1] = {table(columns, 'at + ')}\nend\n"
    return lua


def _expand(name: str, included: set[str]) -> str:
    if name in included:
        return ""
    included.add(name)
    text = (_FOLDER / f"{name}.lua").read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda match: _expand(f"shared/{match[1]}", included), text)
