"""From a Redis URL to a connection pool. Clients, the broker and the backend all come here."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from redis import ConnectionPool, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import SentinelConnectionPool

from sudokuq.errors import BadInputError
from sudokuq.ledger.failover import MasterConnection, Sentinels
from sudokuq.settings import MEMORY_SCHEME

# Without a timeout, a call to a frozen Redis would block for ever.
SOCKET_TIMEOUT_SECONDS = 5.0
CONNECT_TIMEOUT_SECONDS = 2.0
_QUICK = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), 1.0)
# A newer redis-py would search the installed packages for its own version, only to tell Redis.
# The telling stays: without a first reply, TLS's session tickets would pass for unread data.
_DRIVER = (
    {"driver_info": redis.DriverInfo(lib_version=redis.__version__)}
    if hasattr(redis, "DriverInfo")
    else {}
)
_CLUSTER_URL = re.compile(r"(rediss?)\+cluster://([^/?#]*@)?([^/?#@]+)(?:/0?)?(?:\?([^#@]*))?")
_SENTINEL_PORT, _REDIS_PORT = 26379, 6379
_UNREADABLE = (
    "the Redis URL cannot be read; write it as redis://[:password@]host:port/0, rediss://..., "
    "unix:///path, sentinel://host:port,host:port/master/0 or redis+cluster://host:port,host:port, "
    "with special characters in a password percent-encoded"
)


class Node(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class ClusterUrl:
    seeds: tuple[Node, ...]
    #: The URL of any node, around its address.
    before: str = field(repr=False)
    after: str = field(repr=False)

    @classmethod
    def read(cls, url: str) -> Self:
        found = _CLUSTER_URL.fullmatch(url)
        try:
            if not found:
                raise ValueError
            scheme, login, hosts, query = found.groups("")
            read = cls(tuple(_nodes(hosts, _REDIS_PORT)), f"{scheme}://{login}", f"/0?{query}")
        except ValueError:
            raise BadInputError(_UNREADABLE) from None
        open_pool(read.of_node(read.seeds[0]))  # Fails on an unknown option.
        return read

    def of_node(self, node: Node, quick: bool = False) -> str:
        """`quick` is for asking about the cluster, which any other node can answer too."""
        timeouts = urlencode(_QUICK) if quick else ""
        return f"{self.before}{node}{self.after}&{timeouts}"

    def __str__(self) -> str:
        return ",".join(map(str, self.seeds))


def is_cluster(url: str) -> bool:
    return url.startswith(("redis+cluster:", "rediss+cluster:"))


def open_pool(url: str) -> ConnectionPool:
    """A pool that has not connected yet. TLS verifies the certificate and the host name."""
    if url.startswith(MEMORY_SCHEME):
        from sudokuq.ledger.in_memory import memory_pool

        return memory_pool(url, socket_timeout=60, retry=Retry(NoBackoff(), 0), protocol=2)
    try:
        parts = urlsplit(url)
        # An unescaped password would spill into these, and from there into messages.
        if parts.scheme != "unix" and "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
        pool = _sentinel_pool(url) if parts.scheme.startswith("sentinel") else _plain_pool(url)
        pool.connection_class(**pool.connection_kwargs)  # Fails on an unknown option.
    except (ValueError, TypeError, KeyError, RedisError):
        raise BadInputError(_UNREADABLE) from None
    sentinels = getattr(pool, "sentinel_manager", None)
    bases = (pool.connection_class, MasterConnection)
    pool.connection_class = type("Connection", bases, {"sentinels": sentinels})
    return pool


def describe(pool: ConnectionPool) -> str:
    """Where the pool connects to, without credentials."""
    if isinstance(pool, SentinelConnectionPool):
        return f"Sentinel master {pool.service_name}"
    options = pool.connection_kwargs
    return options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"


def _plain_pool(url: str) -> ConnectionPool:
    parts = urlsplit(url)
    if parts.scheme != "unix" and not re.fullmatch(r"/?\d*/?", parts.path):
        raise ValueError
    pool: ConnectionPool = ConnectionPool.from_url(
        url,
        socket_timeout=SOCKET_TIMEOUT_SECONDS,
        socket_connect_timeout=CONNECT_TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 0),  # The callers know what may be repeated, and for how long.
        protocol=2,
        **_DRIVER,
        **({} if parts.scheme == "unix" else {"socket_keepalive": True}),
    )
    return pool


def _sentinel_pool(url: str) -> ConnectionPool:
    master, sentinels, options = _read_sentinel_url(url)
    return SentinelConnectionPool(master, sentinels, **options)  # type: ignore[no-untyped-call]


@cache  # Celery opens pools at every reconnect, and one thread can follow the master for all.
def _read_sentinel_url(url: str) -> tuple[str, Sentinels, dict[str, Any]]:
    parts = urlsplit(url)
    scheme = {"sentinel": "redis", "sentinels": "rediss"}[parts.scheme]
    credentials, at, hosts = parts.netloc.rpartition("@")
    master, _, database = parts.path.strip("/").partition("/")
    if not master or master.isdigit():
        raise ValueError
    query = dict(parse_qsl(parts.query))
    login = {name: query.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    plain = _plain_pool(f"{scheme}://{credentials}{at}master/{database}?{urlencode(query)}")
    options: dict[str, Any] = {
        name: value
        for name, value in plain.connection_kwargs.items()
        if name.startswith(("socket_", "ssl_"))
        or name in ("db", "username", "password", "retry", "protocol", *_DRIVER)
    }
    options["ssl"] = scheme == "rediss"
    addresses: list[tuple[str, int]] = [*_nodes(hosts, _SENTINEL_PORT)]
    return master, Sentinels(addresses, master, options | _QUICK | login | {"db": 0}), options


def _nodes(hosts: str, usual_port: int) -> list[Node]:
    places = [urlsplit(f"//{host.strip()}") for host in hosts.split(",")]
    return [Node(at.hostname or "localhost", at.port or usual_port) for at in places]
