"""redis-py's errors as ours. A RedisAwayError is one that waiting may mend."""

import re
from collections.abc import Mapping

from redis import exceptions

from sudokuq.errors import (
    DeniedError,
    MisconfiguredError,
    OlderFormatError,
    ReadOnlyError,
    RedisAwayError,
    ReplyLostError,
    UnavailableError,
    WritesRefusedError,
    WrongKindError,
)
from sudokuq.ledger.connections import DemotedError
from sudokuq.ledger.keys import FORMAT

_DENIED_IN_SCRIPT = re.compile("The user executing the script|ACL failure in script")
_TLS_FAULT = re.compile(r"\[(?:SSL|X509)[^]]*] (?:certificate verify failed: )?(.*?)\.? \(_ssl\.c")
#: With these a master turns every write away for a while.
_WRITES_REFUSED = {
    "MISCONF": "as its disk is full or failing",
    "NOREPLICAS": "as it has fewer replicas than min-replicas-to-write",
}
_REDIRECTIONS: dict[type, str] = {
    exceptions.MovedError: "MOVED",
    exceptions.AskError: "ASK",
    exceptions.TryAgainError: "TRYAGAIN",
    exceptions.ClusterDownError: "CLUSTERDOWN",
}


def unreachable(address: str, error: Exception) -> UnavailableError:
    """Connecting failed, so nothing was sent."""
    if isinstance(error, exceptions.AuthenticationError):
        return DeniedError(
            f"Redis at {address} refused the login; check the password in the Redis URL"
        )
    if isinstance(error, exceptions.InvalidResponse):
        return interrupted(address, error)
    if "CERTIFICATE_VERIFY_FAILED" in str(error) and (found := _TLS_FAULT.search(str(error))):
        return MisconfiguredError(
            f"the certificate of Redis at {address} could not be verified ({found[1]}); "
            "it must name that host, and come from a well-formed authority that the system "
            "trusts, or that the URL names with ?ssl_ca_certs=FILE"
        )
    # Under TLS 1.3, Redis's hanging up mostly overtakes the alert that says why.
    hint = ", so it may want a client certificate" * ("EOF occurred in violation" in str(error))
    return RedisAwayError(f"cannot reach Redis at {address}: {_cause(error)}{hint}")


def interrupted(address: str, error: Exception) -> UnavailableError:
    """The connection failed in the middle of a call."""
    if isinstance(error, exceptions.AuthenticationError):
        return unreachable(address, error)
    if isinstance(error, DemotedError):
        return ReadOnlyError(f"Redis at {address} is a read-only replica, not the master")
    if isinstance(error, exceptions.InvalidResponse):
        return MisconfiguredError(f"what answers at {address} is not Redis")
    return ReplyLostError(f"lost Redis at {address}: {_cause(error)}")


def refused(address: str, reply: Exception) -> UnavailableError:
    """Redis answered a command with an error."""
    if "unauthenticated" in str(reply):  # Redis will not even read a long command then.
        return unreachable(address, exceptions.AuthenticationError())
    if stored := re.search(r"\bFORMAT (\d+)$", str(reply)):
        return wrong_format(address, int(stored[1]))
    if str(reply).startswith("BUSY"):
        return RedisAwayError(f"Redis at {address} is not ready: {reply}")
    if found := re.search("|".join(_WRITES_REFUSED), str(reply)):
        return WritesRefusedError(
            f"Redis at {address} takes no writes, {_WRITES_REFUSED[found[0]]}"
        )
    if isinstance(reply, exceptions.OutOfMemoryError) or "OOM command" in str(reply):
        return redis_full()
    denied = isinstance(reply, exceptions.NoPermissionError) or _DENIED_IN_SCRIPT.search(str(reply))
    kind = DeniedError if denied else UnavailableError
    return kind(f"Redis at {address} refused a command: {reply}")


def redirection(reply: object) -> str | None:
    """The word with which a cluster has turned a command away, without running it."""
    if not isinstance(reply, exceptions.ResponseError):
        return None
    # Older releases of redis-py leave the word in the text, and newer ones make it the class.
    word = _REDIRECTIONS.get(type(reply)) or str(reply).partition(" ")[0]
    return word if word in _REDIRECTIONS.values() else None


def wrong_kind(url: str, address: str, is_cluster: bool) -> WrongKindError:
    scheme = "rediss" if url.startswith("rediss") else "redis"
    login = "USER:PASSWORD@" * ("@" in url)
    if is_cluster:
        advice = f"is a node of a cluster; use the URL {scheme}+cluster://{login}{address}"
    else:
        advice = f"is not a cluster; use the URL {scheme}://{login}{address}/0"
    return WrongKindError(f"Redis at {address} {advice}")


def wrong_format(address: str, stored: int) -> UnavailableError:
    if stored > FORMAT:
        return MisconfiguredError(
            f"Redis at {address} holds the jobs of a newer sudokuq, in format {stored}; "
            "upgrade to open them"
        )
    return OlderFormatError(
        f"Redis at {address} holds the jobs of an older sudokuq; "
        "stop the older processes, and start a new worker, which migrates them"
    )


def redis_full(what: str = "Redis", setting: str = "maxmemory") -> UnavailableError:
    return UnavailableError(
        f"{what} is nearly full, so the job was not accepted; "
        f"let workers catch up, delete finished jobs, shorten their ttl or raise {setting}"
    )


def evicts(address: str, info: Mapping[str, str]) -> UnavailableError | None:
    """Even a `volatile-` policy would drop verdicts, as they have a time to live."""
    policy = info.get("maxmemory_policy", "noeviction")
    if policy == "noeviction" or info.get("maxmemory", "0") == "0":
        return None
    return MisconfiguredError(
        f"Redis at {address} evicts keys when it is full (maxmemory-policy {policy}), "
        "so no job is accepted; set its maxmemory-policy to noeviction"
    )


def _cause(error: Exception) -> str:
    if isinstance(error, exceptions.TimeoutError):
        return "no answer in time"
    if found := _TLS_FAULT.search(str(error)):
        return f"TLS failed ({found[1]})"
    if re.match(r"Error 2 connecting to \S+:\d+\.", str(error)):  # Only TLS opens a file for that.
        return "a file that the Redis URL names for TLS is not there"
    # Sentinel's errors quote connection objects, options and all.
    text = str(error).split(" : ")[0].rstrip(".")
    return text.rpartition(". ")[2] or type(error).__name__
