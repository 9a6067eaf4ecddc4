"""What only a cluster has: jobs in several partitions, shards that are away, slots that move."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from sudokuq import Client, SudokuqError
from sudokuq.ledger.server import Server
from tests.faults.test_rights import DOCUMENTED, ON_A_CLUSTER
from tests.ledger import by_hand
from tests.support.boards import INVALID, VALID, generate
from tests.support.cluster import SLOTS, RedisCluster
from tests.support.ports import free_port
from tests.support.processes import DURABLE, eventually
from tests.support.receiver import Receiver
from tests.support.tls import as_options

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def server_program(program, pytestconfig):
    return program(pytestconfig.option.cluster or "redis-server")


@pytest.fixture(scope="session")
def cluster(server_program, tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster"), program=server_program) as shared:
        yield shared


@pytest.fixture
def own_cluster(server_program, tmp_path, resources):
    return lambda *options, **keywords: resources.enter_context(
        RedisCluster(tmp_path / "cluster", *options, program=server_program, **keywords)
    )


def one_in_each_partition(deployment, **options):
    """Keyed jobs, by their partitions."""
    jobs, keys = {}, map(str, count())
    while len(jobs) < len(deployment.ledger.partitions):
        job = deployment.client.submit([INVALID], key=next(keys), **options)
        if jobs.setdefault(deployment.ledger.placement.of_job(job.id), job) is not job:
            deployment.client.delete(job.id)
    return jobs


def all_end(deployment, jobs):
    return all(deployment.client.wait(job.id, timeout=60).state == "done" for job in jobs)


@pytest.mark.parametrize("shards", [2, 3, 4, 6, 12])
def test_equal_shards_have_equally_many_partitions_if_the_hub_is_one(deploy, cluster, shards):
    ledger = deploy(cluster).ledger
    slots = [place.slot for place in (*ledger.partitions, ledger.keys)]
    assert set(Counter(slot * shards // SLOTS for slot in slots).values()) == {12 // shards}


def test_the_wrong_kind_of_url_is_refused_with_the_right_one(deploy, cluster, own_redis):
    node, alone = (f"127.0.0.1:{server.port}" for server in (cluster.nodes[0], own_redis()))
    for wrong, right in [
        (f"redis://{node}/0", f"redis+cluster://{node}"),
        (f"redis://{node}/2", f"redis+cluster://{node}"),
        (f"redis+cluster://{alone}", f"redis://{alone}/0"),
    ]:
        here = deploy(cluster, redis_url=wrong)
        with pytest.raises(SudokuqError, match=re.escape(f"use the URL {right}")):
            here.client.submit([VALID])
        for process in (here.start("sudokuq-worker"), here.start("sudokuq", "serve", "--port", 0)):
            assert process.popen.wait(30)
            assert right in process.log


def test_jobs_in_all_partitions_are_listed_told_and_counted_as_one_service(
    deploy, cluster, resources
):
    here, receiver = deploy(cluster), resources.enter_context(Receiver())
    ours = [job.id for job in one_in_each_partition(here, owner="a").values()]
    theirs = here.client.submit([VALID], owner="b")
    assert here.client.status().waiting_boards == len(ours) + 1
    here.worker()
    receiver.notifier(here, "--owner", "a")
    assert all_end(here, [*here.client.jobs(ours), theirs])
    assert [job.id for job in here.client.list_jobs(owner="a")] == ours[::-1]
    events = list(here.client.events(timeout=0))
    assert sorted(event.data.id for event in events) == sorted([*ours, theirs.id])
    for at, event in enumerate(events, 1):
        later = here.client.events(after=event.cursor, timeout=0)
        assert {each.id for each in later} == {each.id for each in events[at:]}
    eventually(lambda: receiver.delivered().keys() == set(ours))
    http = here.gateway()
    assert f'sudokuq_jobs_total{{state="done"}} {len(ours) + 1}' in http.get("/metrics").text
    paged, query = [], {"limit": 5, "owner": "a"}
    while query.get("cursor", True):
        page = http.get("/v1/jobs", params=query).json()
        paged, query["cursor"] = paged + page["jobs"], page["next"]
    assert [job["id"] for job in paged] == ours[::-1]


def test_bulk_jobs_in_different_partitions_take_turns(deploy, cluster):
    here = deploy(cluster, max_backlog_mb=2, lease=600)
    first, second = (here.client.submit(generate(12_000)).id for _ in range(2))
    assert here.keys_of(first) != here.keys_of(second)
    served = [job for _ in range(2) for job in by_hand.jobs_of(by_hand.claim(here))]
    newcomer = here.client.submit(generate(200)).id
    later = [job for _ in range(3) for job in by_hand.jobs_of(by_hand.claim(here))]
    assert (sorted(served), sorted(later)) == (
        sorted([first, second]),
        sorted([first, second, newcomer]),
    )


def test_the_backlog_limit_is_for_the_whole_cluster(deploy, cluster):
    here, boards = deploy(cluster, max_backlog_mb=1), generate(2000)
    with pytest.raises(SudokuqError, match="backlog is full"):
        [here.client.submit(boards, timeout=0) for _ in range(24)]
    assert 700_000 < here.client.status().backlog_bytes <= 2**20
    here.worker()
    assert all_end(here, [here.client.submit(generate(60_000))])


def test_a_sweep_and_a_status_cost_one_round_trip_to_each_master(deploy, cluster, monkeypatch):
    here, asked, attempt = deploy(cluster), [], Server.attempt
    by_hand.sweep(here)
    here.total("done")
    monkeypatch.setattr(Server, "attempt", lambda s, c: asked.append(s.address) or attempt(s, c))
    here.total("done")
    assert sorted(Counter(asked).values()) == [1, 1, 1]
    asked.clear()
    by_hand.sweep(here)
    assert sorted(Counter(asked).values()) == [1, 1, 2]  # One tells the hub.


def test_while_a_shard_is_away_the_rest_is_served_and_nothing_looks_complete(deploy, own_cluster):
    cluster = own_cluster(*DURABLE, "--maxmemory", "1gb")
    here = deploy(cluster)
    jobs, http = one_in_each_partition(here), here.gateway()
    here.worker()
    assert all_end(here, jobs.values())
    away = cluster.master_of(SLOTS - 1)
    assert away is not cluster.master_of(here.hub_keys.slot)
    gone = [job for partition, job in jobs.items() if cluster.master_of(partition.slot) is away]
    away.kill()
    with here.as_environment(), Client() as newcomer:
        for client in (here.client, newcomer):
            assert all(client.job(job.id).invalid == 1 for job in jobs.values() if job not in gone)
            assert all_end(here, [client.submit(generate(200)) for _ in range(12)])
            for call in (
                lambda client=client: client.job(gone[0].id),
                lambda client=client: client.submit([INVALID], key=gone[0].key, timeout=0),
                lambda client=client: list(client.list_jobs()),
                lambda client=client: list(client.events(timeout=0)),
            ):
                with pytest.raises(SudokuqError) as error:
                    call()
                assert error.value.code == "unavailable"
            assert "4 of 11 partitions cannot be seen" in " ".join(client.status().warnings)
    paths = ("/healthz", "/v1/jobs", "/v1/events")
    assert [http.get(path).status_code for path in paths] == [200, 503, 503]
    metrics = http.get("/metrics").raise_for_status().text
    assert ("\nsudokuq_redis_up 0" in metrics, "sudokuq_jobs_total" in metrics) == (True, False)
    away.start()
    eventually(lambda: http.get("/v1/jobs").is_success)
    eventually(lambda: not here.client.status().warnings)
    assert here.client.submit([INVALID], key=gone[0].key).id == gone[0].id


@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.sample(2)
def test_checking_goes_on_once_the_shard_with_celerys_lists_has_failed_over(
    deploy, own_cluster, fault
):
    cluster = own_cluster("--cluster-node-timeout", 2000)
    here = deploy(cluster)
    hub = cluster.master_of(here.hub_keys.slot)
    cluster.add_replicas([hub])
    worker = here.worker()
    getattr(hub, fault)()
    assert all_end(here, [here.client.submit(generate(200)) for _ in range(12)])
    assert "Traceback" not in worker.log


def test_a_node_that_was_removed_and_still_runs_is_left(deploy, own_cluster):
    cluster = own_cluster("--cluster-allow-replica-migration", "no")
    here, (leaving,) = deploy(cluster), cluster.add_masters()
    slot = here.keys.slot
    staying = cluster.master_of(slot)
    cluster.move(slot, leaving)
    assert list(here.client.list_jobs()) == []
    cluster.move(slot, staying)
    for node in cluster.nodes[:-1]:
        node.cluster("FORGET", leaving.id)
    leaving.cluster("RESET")

    def lists():
        with suppress(SudokuqError):
            return list(here.client.list_jobs()) == []

    eventually(lists)


def test_no_script_starts_among_keys_that_are_moving(deploy, own_cluster):
    cluster = own_cluster()
    here = deploy(cluster)
    job = here.client.submit(generate(45_000))
    slot = here.keys_of(job.id).slot
    target = next(node for node in cluster.nodes if node is not cluster.master_of(slot))
    cluster.begin_move(slot, target)
    cluster.move_keys(slot, target, most=3)
    worker = here.start("sudokuq-worker", "--concurrency", 1)
    assert all_end(here, [here.client.submit(generate(200)) for _ in range(12)])
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(here.client.wait, job.id, timeout=60)
        cluster.end_move(slot, target)
        assert waiting.result().checked == 45_000
    cluster.move(here.hub_keys.slot, cluster.master_of(SLOTS - 1))
    assert all_end(here, [here.client.submit([VALID])])
    assert here.total("valid") + here.total("invalid") == 45_000 + 12 * 200 + 1
    assert (here.client.status().backlog_bytes, "Traceback" in worker.log) == (0, False)


def test_tls_and_a_user_with_the_documented_rights(deploy, own_cluster, tls):
    cluster = own_cluster(*as_options(tls), *DURABLE, "--maxmemory", "1gb", password="secret")
    ports = [free_port() for _ in cluster.nodes]
    for node, port in zip(cluster.nodes, ports, strict=True):
        node.admin.execute_command("ACL", "SETUSER", "sudokuq", *DOCUMENTED, *ON_A_CLUSTER)
        # Nodes go on talking to each other in plain text, and send clients to these ports.
        node.admin.config_set("tls-port", port, "cluster-announce-port", port)
        node.admin.config_set("cluster-announce-tls-port", port)
    for node in cluster.nodes:
        eventually(lambda n=node: sorted(at[1] for _, _, at in n.cluster("SLOTS")) == sorted(ports))
    untrusted = f"rediss+cluster://sudokuq:PASSWORD@127.0.0.1:{ports[0]}"
    url = f"{untrusted}?ssl_ca_certs={tls['tls-cert-file']}"
    for wrong, words in [(untrusted, "not be verified"), (url.replace("PASS", ""), "password")]:
        with pytest.raises(SudokuqError, match=words):
            Client(wrong).status()
    here = deploy(cluster, redis_url=url, namespace="sudokuq")
    worker = here.worker()
    assert all_end(here, one_in_each_partition(here).values())
    assert (here.client.status().warnings, "PASSWORD" in worker.log) == ([], False)
