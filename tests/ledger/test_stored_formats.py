"""What a release stored must open in every later one. The fixtures are never rewritten."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from sudokuq import SudokuqError
from sudokuq.ledger.records import FORMAT
from tests.ledger.by_hand import drain, expire_leases, sweep
from tests.support.deployment import dumped

FOLDER = Path(__file__).with_name("stored")


def restore(admin, keys):
    for name, (kind, value) in keys.items():
        if kind == "string":
            admin.set(name, b64decode(value))
        elif kind == "hash":
            admin.hset(name, mapping={field: b64decode(text) for field, text in value.items()})
        elif kind == "stream":
            for at, fields in value:
                admin.xadd(name, fields, at)
        elif kind == "list":
            admin.rpush(name, *value)
        else:
            admin.zadd(name, value)


def with_todays_status(verdict):
    is_unchecked = verdict["valid"] and "unchecked" in verdict
    return verdict | {"status": "unchecked", "valid": False} if is_unchecked else verdict


@pytest.mark.usefixtures("first_partition")
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_jobs_in_every_state_open_and_finish(deploy, server, version):
    stored = json.loads((FOLDER / f"format-{version}.json").read_text())
    here = deploy(server, namespace=stored["namespace"], lease=600)
    keys = stored["keys"].items()  # On a cluster, they have their partition's tag.
    base = here.keys.tasks
    restore(server.admin, {base + name.removeprefix(stored["namespace"]): v for name, v in keys})
    jobs = stored["jobs"]

    opened = dumped(here.client.jobs([job["job"]["id"] for job in jobs]))
    for now, then in zip(opened, (job["job"] for job in jobs), strict=True):
        then["valid"] -= then.get("unchecked", 0)  # Release 1.1 counted these boards twice.
        assert {key: now[key] for key in then} == then  # Later releases add keys.
    if version > 1:
        assert {job.id for job in here.client.list_jobs()} == {job["id"] for job in opened}
        events = here.client.events(timeout=0)
        assert [(e.id, e.data.id) for e in events] == [
            (e["id"], e["data"]["id"]) for e in stored["events"]
        ]
    assert here.client.submit(**stored["keyed"]).id == jobs[0]["job"]["id"]
    for job in jobs:
        here.client.retry(job["job"]["id"])
    sweep(here)
    expire_leases(here)
    drain(here)
    for job in jobs:
        found = here.client.verdicts(job["job"]["id"], timeout=0)
        if job["job"]["state"] == "cancelled":
            with pytest.raises(SudokuqError, match="cancelled"):
                next(found)
        else:
            assert dumped(found) == list(map(with_todays_status, job["verdicts"]))
    assert here.client.status().backlog_bytes == 0
