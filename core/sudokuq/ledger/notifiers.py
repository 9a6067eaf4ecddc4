"""What notifiers do: take events, and report on each until it is delivered."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sudokuq.errors import BadInputError, UnavailableError
from sudokuq.ledger import events, keys, upkeep
from sudokuq.ledger.ledger import Ledger, Survey, milliseconds
from sudokuq.ledger.partitions import Partition


class Report(NamedTuple):
    event: events.EventRecord
    #: Until the event is due again; None once it is delivered.
    pause_seconds: float | None
    failed_tries: int = 0


class Room(NamedTuple):
    """How many events a notifier takes, and how many of those may have been taken before."""

    most: int
    most_again: int


class Taken(NamedTuple):
    #: Each with the number of its tries that have failed.
    events: list[tuple[events.EventRecord, int]]
    #: How many have expired undelivered, under this name.
    expired: int
    more: bool
    #: Why some partitions were left out, and the reports that were meant for those.
    gap: UnavailableError | None
    unreported: Sequence[Report]


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
        raise BadInputError("a notifier's name has up to 100 letters, digits, '_', '.' and '-'")
    return name


def take(
    ledger: Ledger,
    name: str,
    owner: str | None,
    reports: Sequence[Report],
    room: Room,
    lease_seconds: float,
) -> Taken:
    """A name that is new starts at the oldest event."""
    rows: dict[Partition, list[object]] = defaultdict(list)
    for event, pause, tries in reports:
        row = (event.place, "" if pause is None else milliseconds(pause), tries)
        rows[ledger.placement.of_job(event.job.id)] += row
    args = {"name": name, "owner": owner or "", "tag": keys.owner_tag(owner)}
    args["lease"] = str(milliseconds(lease_seconds))

    def ask(partitions: Sequence[Partition], room: Room) -> Survey:
        commands = {
            partition: partition.command(
                "deliver", rows.pop(partition, ()), **share._asdict(), **args
            )
            for partition, share in _shares(room, partitions)
        }
        return ledger.survey(commands, patient=False)

    replies, gap = ask(ledger.partitions, room)
    _refuse_another_owners(name, replies.values())
    taken = _events_in(replies.values())
    # A few partitions may have all the events, so those get the room that the others left.
    left = Room(room.most - len(taken), room.most_again - sum(tries > 0 for _, tries in taken))
    if left.most and (busy := _with_more(replies, left)):
        with suppress(UnavailableError):
            later = ask(busy, left).replies
            taken, replies = taken + _events_in(later.values()), replies | later
    expired = sum(reply[2] for reply in replies.values())
    unreported = [r for r in reports if ledger.placement.of_job(r.event.job.id) not in replies]
    return Taken(taken, expired, bool(_with_more(replies, room)), gap, unreported)


def start_from_now(ledger: Ledger, name: str, owner: str | None) -> None:
    """Only for a name that is new, which it takes every partition to tell."""
    service = upkeep.service(ledger)
    if name in (notifier.name for notifier in service.notifiers):
        return
    if service.gap:
        raise service.gap
    tag = keys.owner_tag(owner)
    ledger.everywhere("start_notifier", name=name, owner=owner or "", tag=tag).whole()


def forget(ledger: Ledger, name: str) -> bool:
    return any(ledger.everywhere("forget_notifier", name=name).whole())


def _refuse_another_owners(name: str, replies: Iterable[list[Any]]) -> None:
    for outcome, owner, *_ in replies:
        if outcome == b"taken":
            whose = f"the owner {owner.decode()!r}" if owner else "all owners"
            raise BadInputError(
                f"the notifier {name!r} is in use for {whose}; "
                "choose another name, or forget that one"
            )


def _events_in(replies: Iterable[list[Any]]) -> list[tuple[events.EventRecord, int]]:
    return [(events.parse(entry), tries) for _, found, *_ in replies for entry, tries in found]


def _with_more(replies: Mapping[Partition, list[Any]], room: Room) -> list[Partition]:
    return [p for p, (*_, new, due) in replies.items() if new or (due and room.most_again)]


def _shares(room: Room, partitions: Sequence[Partition]) -> Iterator[tuple[Partition, Room]]:
    """What does not divide evenly goes to other partitions each time."""
    count = len(partitions)
    for at, partition in enumerate(random.sample(partitions, count)):
        yield partition, Room(*((total + at) // count for total in room))
