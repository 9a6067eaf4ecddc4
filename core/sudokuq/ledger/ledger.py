"""One namespace in Redis, and calling the scripts of its partitions.

The operations are in `uploads`, `jobs`, `listing`, `claims` and `upkeep`. Each is safe to repeat.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from sudokuq.errors import SudokuqError, UnavailableError
from sudokuq.ledger.admission import Admission
from sudokuq.ledger.cluster import Cluster
from sudokuq.ledger.connections import is_cluster
from sudokuq.ledger.keys import HUB_TAG
from sudokuq.ledger.partitions import CLUSTER_TAGS, Hub, Partition, Placement
from sudokuq.ledger.scripts import Command, Script
from sudokuq.ledger.server import Outcome, Server
from sudokuq.settings import Settings

Item = TypeVar("Item")
T = TypeVar("T")


class Ledger:
    def __init__(self, settings: Settings) -> None:
        self.settings, url = settings, settings.redis_url
        tags, hub_tag = (CLUSTER_TAGS, HUB_TAG) if is_cluster(url) else (("",), "")
        self.partitions = [Partition(n, settings.namespace, tag) for n, tag in enumerate(tags)]
        self.placement = Placement(self.partitions)
        hub = Partition(-1, settings.namespace, hub_tag) if hub_tag else self.partitions[0]
        #: Those of the hub, where Celery's lists are.
        self.keys = hub.keys
        self.link = Cluster(url, self.keys) if hub_tag else Server(url, self.keys)
        self.hub, self.admission = Hub(self.partitions, hub, self.link), Admission(self)

    def send_each(
        self, calls: Mapping[Partition, Sequence[Command]], patient: bool = True
    ) -> dict[Partition, Outcome]:
        """In the time of one round trip. One partition's error is its outcome."""
        by_slot = self.link.run_each({p.slot: commands for p, commands in calls.items()}, patient)
        outcomes = {partition: by_slot[partition.slot] for partition in calls}
        for partition, replies in outcomes.items():
            if isinstance(replies, list) and isinstance(calls[partition][-1][0], Script):
                replies[-1], load = replies[-1]
                self.hub.note(partition, load)
        return outcomes

    def send(self, partition: Partition, *commands: Command) -> list[Any]:
        if isinstance(outcome := self.send_each({partition: commands})[partition], list):
            return outcome
        raise outcome

    def send_for_jobs(
        self,
        job_ids: Sequence[str],
        items: Sequence[Item],
        commands_for: Callable[["Ledger", Partition, Sequence[Item]], Sequence[Command]],
        results_of: Callable[["Ledger", Sequence[Item], list[Any]], Iterator[T]],
    ) -> list[T | SudokuqError]:
        """A result for each item, in order. A partition's error is the result of its own items."""
        if len(self.partitions) == 1:
            commands = commands_for(self, only := self.partitions[0], items)
            return list(results_of(self, items, self.send(only, *commands)))
        homes, groups = list(map(self.placement.of_job, job_ids)), defaultdict(list)
        for home, item in zip(homes, items, strict=True):
            groups[home].append(item)
        calls, outcomes = {}, dict[Partition, Outcome]()
        for partition, some in groups.items():
            try:
                calls[partition] = commands_for(self, partition, some)
            except UnavailableError as error:
                outcomes[partition] = error
        outcomes |= self.send_each(calls)
        results: dict[Partition, Iterator[T | SudokuqError]] = {
            partition: map(copy, repeat(outcome))
            if isinstance(outcome, SudokuqError)
            else results_of(self, groups[partition], outcome)
            for partition, outcome in outcomes.items()
        }
        return [next(results[home]) for home in homes]

    def run(
        self, partition: Partition, operation: str, rows: Sequence[object] = (), /, **args: object
    ) -> Any:
        return self.send(partition, partition.command(operation, rows, **args))[0]

    def everywhere(
        self, operation: str, rows: Sequence[object] = (), /, patient: bool = True, **args: object
    ) -> "Survey":
        return self.survey(
            {p: p.command(operation, rows, **args) for p in self.partitions}, patient
        )

    def survey(self, commands: Mapping[Partition, Command], patient: bool = True) -> "Survey":
        """A command for each of several partitions. It fails only if none of them answers."""
        outcomes = self.send_each({p: [command] for p, command in commands.items()}, patient)
        errors = [error for error in outcomes.values() if isinstance(error, UnavailableError)]
        if len(errors) == len(outcomes):
            raise errors[0]
        seen = {p: replies[0] for p, replies in outcomes.items() if isinstance(replies, list)}
        if not errors:
            return Survey(seen, None)
        unseen = f"{len(errors)} of {len(outcomes)} partitions cannot be seen: {errors[0]}"
        return Survey(seen, type(errors[0])(unseen))


class Survey(NamedTuple):
    replies: dict[Partition, Any]
    #: Why some are missing.
    gap: UnavailableError | None

    def whole(self) -> list[Any]:
        """For a reader that must not take a part for everything."""
        if self.gap:
            raise self.gap
        return list(self.replies.values())


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000) or 1
