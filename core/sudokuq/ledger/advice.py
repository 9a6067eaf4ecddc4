"""Warnings about a Redis that is set up in a way that can lose jobs, or hold them up."""

import re
from collections.abc import Iterator
from itertools import chain

from sudokuq.errors import ReadOnlyError, UnavailableError, WrongKindError
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.server import Server
from sudokuq.settings import Settings

OLDEST_REDIS, OLDEST_IN_A_CLUSTER = (6, 2), (7, 0)


def redis_warnings(ledger: Ledger) -> list[str]:
    if ledger.settings.is_in_memory:
        return []
    found = ledger.link.at_each_master(_warnings_of)
    return list(dict.fromkeys(chain(*found)))


def refuse_wrong_url(settings: Settings) -> None:
    """For a process that would otherwise wait for ever. A Redis that is away may yet come."""
    link = Ledger(settings).link
    try:
        link.look_for_failover()
    except WrongKindError:
        raise
    except UnavailableError:
        pass
    finally:
        link.close()


def _warnings_of(server: Server) -> list[str]:
    try:
        rights = server.rights.warnings()
    except ReadOnlyError as error:
        rights = [str(error)]
    return [*rights, *_about_the_server(server)]


def _about_the_server(server: Server) -> Iterator[str]:
    """Says nothing about what it cannot see: hosted servers often hide CONFIG."""
    text = (server.ask(b"INFO") or b"").decode(errors="replace")
    info = dict(line.split(":", 1) for line in text.splitlines() if ":" in line)
    version = re.match(r"(\d+)\.(\d+)", info.get("redis_version", ""))
    needed = OLDEST_IN_A_CLUSTER if info.get("cluster_enabled") == "1" else OLDEST_REDIS
    if version and (int(version[1]), int(version[2])) < needed:
        oldest = "{}.{}".format(*needed)
        yield f"Redis {version[0]} is too old, so jobs may fail; upgrade to {oldest} or later"
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        yield f"Redis evicts keys (maxmemory-policy {policy}), so jobs can vanish; set noeviction"
    if info.get("aof_enabled") == "0":
        snapshots = server.ask(b"CONFIG", b"GET", b"save")
        if snapshots == [b"save", b""]:
            yield "Redis persists nothing, so a restart loses every job; set appendonly yes"
        elif snapshots:
            yield "Redis only takes snapshots, so a crash loses the latest jobs; set appendonly yes"
