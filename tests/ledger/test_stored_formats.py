"""What a release stored must open, whole, in every later one."""

from contextlib import nullcontext

import pytest

from sudokuq import SudokuqError
from sudokuq.ledger import migrations, notifiers, scripts
from sudokuq.ledger.jobs import read
from sudokuq.ledger.keys import FORMAT
from sudokuq.ledger.ledger import Ledger
from sudokuq.ledger.notifiers import Room
from sudokuq.session.results import block_of
from tests.ledger.by_hand import drain, expire_leases, sweep, trim
from tests.ledger.stored import FOLDER, load, restore, snapshot
from tests.support.boards import VALID
from tests.support.cluster import RedisCluster
from tests.support.deployment import dumped

ONE_SERVER = sorted(path.stem for path in FOLDER.glob("*.json") if "cluster" not in path.stem)
# The fixtures' events are older than any default.
FOR_YEARS = {"ttl": 3e8, "lease": 600}


def with_todays_status(verdict):
    is_unchecked = verdict["valid"] and "unchecked" in verdict
    return verdict | {"status": "unchecked", "valid": False} if is_unchecked else verdict


def with_todays_counts(job, verdicts):
    """Release 1.1 counted an unchecked board as valid, and an invalid one as unchecked."""
    statuses = [with_todays_status(verdict)["status"] for verdict in verdicts]
    names = ("valid", "unchecked") if job.get("unchecked") else ()
    return job | {name: statuses.count(name) for name in names}


def assert_opens_whole(here, stored):
    client, jobs = here.client, {job["job"]["id"]: job for job in stored["jobs"]}
    for now, job in zip(dumped(client.jobs(list(jobs))), jobs.values(), strict=True):
        then = with_todays_counts(**job)
        assert {key: now[key] for key in then} == then  # Later releases add keys.
        if "ttls" in stored:
            (was,) = [t for k, t in stored["ttls"].items() if k.endswith(now["id"])] or [-1]
            assert (
                was - 60_000 < here.redis.admin.pttl(here.keys_of(now["id"]).job + now["id"]) <= was
            )
    assert {job.id for job in client.list_jobs()} == jobs.keys()
    failed = {job_id for job_id, job in jobs.items() if job["job"]["state"] == "failed"}
    assert set(client.status().failed_jobs) == failed
    assert here.total("done") == sum(job["job"]["state"] == "done" for job in jobs.values())
    for submit in filter(None, (stored["keyed"], stored.get("also_keyed"))):
        assert client.submit(**submit).id in jobs
    assert_events_carry_over(here, stored, jobs)

    for job_id in failed:
        client.retry(job_id)
    expire_leases(here)
    drain(here)
    for job_id, job in jobs.items():
        found, is_cut = [], job["job"]["state"] == "cancelled"
        with pytest.raises(SudokuqError, match="cancelled") if is_cut else nullcontext():
            found.extend(client.verdicts(job_id, timeout=0))
        wanted = job["verdicts"][: job["job"]["checked"] if is_cut else None]
        assert dumped(found) == list(map(with_todays_status, wanted))
    assert client.status().backlog_bytes == 0

    for job_id in jobs:
        client.delete(job_id)
    for notifier in client.status().notifiers:
        notifiers.forget(here.ledger, notifier.name)
    trim(here)
    assert [key for key in here.job_keys() if here.redis.admin.get(key) != b"2"] == []
    assert not any(
        here.redis.admin.exists(p.keys.owners, p.keys.index) for p in here.ledger.partitions
    )


def assert_events_carry_over(here, stored, jobs):
    events = dumped(here.client.events(timeout=0))
    for now, then in zip(events, stored.get("events", ()), strict=True):
        data = with_todays_counts(then["data"], jobs[then["data"]["id"]]["verdicts"])
        assert {key: now["data"][key] for key in data} == data
        # On a cluster, one server's cursor is the first of several places.
        assert (now["id"], now["cursor"].startswith(then["cursor"])) == (then["id"], True)
    if place := stored.get("notifier"):
        assert dumped(here.client.events(after=events[2]["cursor"], timeout=0)) == events[3:]
        taken = notifiers.take(here.ledger, "hooks", None, [], Room(999, 999), 600).events
        tries = dict.fromkeys((event["id"] for event in events), 0) | {place["tried_3_times"]: 3}
        del tries[place["delivered"]]
        assert {event.id: count for event, count in taken} == tries
        assert [n.owner for n in here.client.status().notifiers] == [None, "a"]
        of_a = {job_id for job_id, job in jobs.items() if job["job"]["owner"] == "a"}
        assert {job.id for job in here.client.list_jobs(owner="a")} == of_a


@pytest.fixture
def tiny_steps(monkeypatch):
    """So that a migration stops everywhere: between jobs, between chunks and between events."""
    made = scripts._source
    monkeypatch.setattr(scripts, "_source", lambda *of: made(*of).replace("= 256, 32", "= 1, 32"))


@pytest.mark.usefixtures("first_partition")
@pytest.mark.parametrize("name", ONE_SERVER)
def test_jobs_in_every_state_open_and_finish(deploy, server, name):
    here, stored, said = deploy(server, **FOR_YEARS), load(name), []
    restore(here, stored)
    assert migrations.migrate(here.ledger, said.append)
    is_older = not name.startswith(f"format-{FORMAT}")
    assert [line.split()[0] for line in said[-1:]] == ["migrated"] * is_older
    assert_opens_whole(here, stored)


@pytest.mark.usefixtures("first_partition")
def test_the_digits_that_a_job_kept_are_still_drawn(deploy, server):
    here, stored = deploy(server, **FOR_YEARS), load("format-3")
    restore(here, stored)
    done = [(job["job"]["id"], range(1)) for job in stored["jobs"] if job["job"]["state"] == "done"]
    blocks = [block_of(job, chunks[0]) for job, chunks, _ in read(here.ledger, done)]
    kept = [cells for block in blocks for cells in block.labels.digits.values()]
    assert kept == [bytes(map(int, VALID.replace(".", "0")))]


@pytest.mark.usefixtures("first_partition")
@pytest.mark.parametrize("name", ["format-1-in-flight", "format-2-in-flight"])
def test_a_migration_goes_on_from_every_step_and_nobody_sees_half_of_it(
    deploy, server, name, tiny_steps
):
    here, stored, steps = deploy(server, **FOR_YEARS), load(name), 0
    restore(here, stored)
    while True:
        with pytest.raises(SudokuqError, match="start a new worker"):
            here.client.job(stored["jobs"][0]["job"]["id"])
        fresh = Ledger(here.settings)
        migrations.step(fresh, fresh.partitions[0])
        fresh.link.close()
        steps += 1
        if here.redis.admin.get(here.keys.version) == b"3":
            break
    assert steps > len(stored["jobs"]) + 8
    assert_opens_whole(here, stored)


def test_a_cluster_is_migrated_a_partition_at_a_time(deploy, resources, program, tmp_path):
    cluster = resources.enter_context(RedisCluster(tmp_path, program=program("redis-server")))
    here, stored = deploy(cluster, **FOR_YEARS), load("format-2-cluster")
    restore(here, stored)
    assert migrations.migrate(here.ledger, print)
    assert_opens_whole(here, stored)


@pytest.mark.parametrize("name", ["format-1-in-flight", "format-2-in-flight"])
def test_a_full_redis_is_migrated(deploy, own_redis, name):
    here, stored = deploy(own_redis(), **FOR_YEARS), load(name)
    restore(here, stored)
    here.redis.admin.config_set("maxmemory", 1)
    assert migrations.migrate(here.ledger, print)
    here.redis.admin.config_set("maxmemory", 0)
    assert_opens_whole(here, stored)


@pytest.mark.usefixtures("first_partition")
def test_a_client_changes_nothing_in_an_older_store_and_says_what_to_do(deploy, server):
    here = deploy(server)
    restore(here, load("format-2"))
    before = snapshot(here)
    with pytest.raises(
        SudokuqError, match=r"older sudokuq; stop .* and start a new worker"
    ) as error:
        here.client.submit([VALID], timeout=0)
    status = here.run("status")  # On a cluster it is a warning, as the other partitions answer.
    assert "which migrates them" in status.stdout + status.stderr
    assert "sudokuq up" not in status.stderr
    assert (error.value.code, snapshot(here)) == ("unavailable", before)


@pytest.mark.usefixtures("first_partition")
@pytest.mark.parametrize("which", [-1, -4], ids=["small", "bulk"])
def test_a_job_that_an_old_client_half_cancels_behind_the_fence_still_ends(deploy, server, which):
    here, stored = deploy(server, **FOR_YEARS), load("format-1-in-flight")
    restore(here, stored)
    job = stored["jobs"][which]["job"]
    last = 0 if job["total"] == 1 else 2
    assert here.redis.admin.hdel(f"{here.keys.base}:job:{job['id']}", f"e{last}")
    migrations.migrate(here.ledger, print)
    sweep(here)
    drain(here)
    assert here.client.job(job["id"]).state == "failed"


@pytest.mark.usefixtures("first_partition")
def test_half_a_retry_is_completed(deploy, server):
    here, stored = deploy(server, **FOR_YEARS), load("format-2-in-flight")
    restore(here, stored)
    job_id = next(job["job"]["id"] for job in stored["jobs"] if job["job"]["state"] == "failed")
    admin, name = here.redis.admin, f"{here.keys.base}:job:{job_id}"
    admin.hset(name, mapping={"state": "queued", "open": 1, "settle_from": 0})
    admin.hdel(name, "finished")
    migrations.migrate(here.ledger, print)
    sweep(here)
    drain(here)
    assert (here.client.job(job_id).state, here.client.job(job_id).checked) == ("done", 44)


def test_an_empty_namespace_needs_no_migration(deploy, server):
    here = deploy(server)
    assert (migrations.migrate(here.ledger, pytest.fail), snapshot(here)) == (True, {})
