"""Every name that sudokuq uses in Redis, with its type and its lifetime.

A chunk is referred to as `<job id>:<number>`. Users' text is never a name: a tag stands for an
owner or an idempotency key. A line is a queue of chunks, and a lane is `small` or `bulk`.
"""

from hashlib import sha256
from typing import Literal, NamedTuple

from redis.crc import key_slot

from sudokuq.errors import BadInputError

Lane = Literal["small", "bulk"]
LANES: tuple[Lane, ...] = ("small", "bulk")
WAKE_UP_TASK = "sudokuq.check_chunk"
#: The most small jobs in one call: enough to pay for it, few enough to hold Redis only briefly.
CLAIM_SIZE = 64
#: On a cluster, Celery's lists are under this tag, and under no partition's.
HUB_TAG = "hub"
MAX_OWNER_LENGTH = 200
#: Every job and every event has it.
ANY = "a"


class PubSub(NamedTuple):
    publish: str
    subscribe: str
    unsubscribe: str


_EVERYWHERE = PubSub("PUBLISH", "SUBSCRIBE", "UNSUBSCRIBE")
# A cluster would send a plain message to every node.
_IN_ONE_SHARD = PubSub("SPUBLISH", "SSUBSCRIBE", "SUNSUBSCRIBE")


class Keys:
    """Of one partition. On a cluster, a hash tag keeps them in one slot."""

    def __init__(self, namespace: str, tag: str = "") -> None:
        self.namespace, self.tag, self.slot = namespace, tag, key_slot(tag.encode())
        self.pubsub = _IN_ONE_SHARD if tag else _EVERYWHERE
        base = f"{namespace}:{{{tag}}}" if tag else namespace
        #: List: the queue of plain Celery tasks.
        self.tasks = base
        #: + lane. List: wake-ups, the oldest on the right.
        self.queue = f"{base}:"
        #: + job id. Hash: the record, and an entry for each unchecked chunk. Also the first
        #: chunk's labels and, if they are short, its verdicts; in format 1, those of every chunk.
        self.job = f"{base}:job:"
        #: + chunk. String: its boards, until they are checked. Expires with a failed job.
        self.cells = f"{base}:cells:"
        #: + chunk. Strings: those that are not in the job's hash. They expire just after it.
        self.labels = f"{base}:labels:"
        self.verdicts = f"{base}:verdicts:"
        #: + chunk. String: boards on their way in, renamed or deleted by the next command.
        self.staged = f"{base}:staged:"
        #: + hash of an idempotency key. String: the job's id. Expires with the job.
        self.idempotency = f"{base}:key:"
        #: + lane. Sorted set: waiting chunks; small ones by time, and bulk ones by turn.
        self.line = f"{base}:line:"
        #: Sorted set: waiting chunks that a worker could not read, by when one last looked.
        self.aside = f"{base}:aside"
        #: Sorted set: the chunks in the bulk line or aside, by when they began to wait.
        self.arrivals = f"{base}:arrivals"
        #: Hash: the chunks of each claim.
        self.claims = f"{base}:claims"
        #: Sorted set: claims, by when their lease is over.
        self.deadlines = f"{base}:deadlines"
        #: + lane. Sorted set: waiting chunks in format 1, by time.
        self.format1_line = f"{base}:waiting:"
        #: Sorted set: claimed chunks in format 1, by when their lease is over.
        self.format1_leases = f"{base}:leases"
        #: Sorted set: large jobs whose chunks have yet to follow a change of state.
        self.unsettled = f"{base}:unsettled"
        #: Sorted set: jobs not accepted yet, by when their producer counts as dead.
        self.uploads = f"{base}:uploads"
        #: Sorted set: workers, by when they count as dead.
        self.workers = f"{base}:workers"
        #: Sorted set: the latest failed jobs that still exist, by when they failed.
        self.failed = f"{base}:failed"
        #: Sorted set: every job's place in the listings. See lua/shared/index.lua.
        self.index = f"{base}:index"
        #: Sorted set: jobs that have outlived their events, by when they expire.
        self.expiries = f"{base}:expiries"
        #: Stream, kept for good: an event for each end of a job, until it is trimmed.
        self.events = f"{base}:events"
        #: Hash, kept for good: the latest event that was trimmed, of all and of each owner's tag.
        self.trimmed = f"{base}:trimmed"
        #: Hash: each notifier's cursor, owner and count of expired events, until it is forgotten.
        self.notifiers = f"{base}:notifiers"
        #: + a notifier's name. Sorted sets of the events that it has taken and not delivered: by
        #: when each is due again, and by its time and the count of its tries.
        self.due = f"{base}:due:"
        self.tries = f"{base}:tries:"
        #: Hash of fixed size, kept for good: the backlog, the counters and the clocks.
        self.totals = f"{base}:totals"
        #: String, only in a cluster's hub: how much work each partition has. See lua/hub.lua.
        self.standings = f"{base}:standings"
        #: Never exists. Removing it shows that Redis takes writes, and changes nothing. Declaring
        #: it has a cluster refuse a script, before it starts, for as long as its slot is moving.
        self.probe = f"{base}:probe"
        #: + job id. Channel: told whenever the job changes. + `:events`: whenever any job ends.
        self.changes = f"{base}:changes:"
        #: + an inbox's name. Channel: told how the jobs with that name in them end.
        self.inbox = f"{base}:inbox:"

    @property
    def queues(self) -> list[str]:
        return [*(self.queue + lane for lane in LANES), self.tasks]


def checked_owner(owner: object) -> str | None:
    if owner is None or (
        isinstance(owner, str) and owner.isprintable() and 0 < len(owner) <= MAX_OWNER_LENGTH
    ):
        return owner
    raise BadInputError(f"an owner is a name of 1 to {MAX_OWNER_LENGTH} printable characters")


def owner_tag(owner: str | None) -> str:
    return ANY if owner is None else f"o{_hashed(owner)[:24]}"


def key_tag(key: str, owner: str | None) -> str:
    """Without an owner, it is on the jobs of all owners that have this key."""
    return f"k{_hashed(scoped_key(key, owner))[:24]}"


def tags_of(key: str | None, owner: str | None) -> str:
    found = [owner_tag(owner)] if owner else []
    if key:
        found += {key_tag(key, None), key_tag(key, owner)}
    return " ".join(found)


def scoped_key(key: str, owner: str | None) -> str:
    """Each owner has keys of its own. Without an owner, it is what 1.0 stored."""
    return _hashed(key) if owner is None else owner_tag(owner) + _hashed(key)


def _hashed(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
