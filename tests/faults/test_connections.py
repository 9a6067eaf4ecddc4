"""Every way to reach Redis, each with a real worker."""

import subprocess
import tempfile

import pytest

from sudokuq import Client, SudokuqError
from sudokuq_producer.local.processes import free_port
from tests.support.boards import INVALID, VALID
from tests.support.processes import Process, eventually

PASSWORD, ESCAPED = "p@ss/w:rd", "p%40ss%2Fw%3Ard"


def works(deployment):
    job = deployment.client.submit([INVALID])
    return deployment.client.wait(job.id, timeout=25).invalid == 1


def test_password(own_redis, deploy):
    redis = own_redis(password=PASSWORD)
    deployment = deploy(redis, redis_url=f"redis://:{ESCAPED}@127.0.0.1:{redis.port}/2")
    worker = deployment.worker(app="sudokuq_worker")
    assert works(deployment)
    assert "w:rd" not in worker.log
    assert ESCAPED not in worker.log
    for url in (redis.url, f"redis://:wrong@127.0.0.1:{redis.port}"):
        with pytest.raises(SudokuqError, match="check the password"):
            Client(url).wait("any")


def test_unix_socket(own_redis, deploy, resources):
    path = resources.enter_context(tempfile.TemporaryDirectory()) + "/redis"  # A short path.
    deployment = deploy(own_redis("--unixsocket", path), redis_url=f"unix://{path}?db=1")
    deployment.worker()
    assert works(deployment)


def test_tls_verifies_the_certificate(own_redis, deploy, program, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    redis = own_redis(
        *("--tls-port", port, "--tls-auth-clients", "no"),
        *("--tls-cert-file", certificate, "--tls-key-file", key),
    )
    untrusted = f"rediss://127.0.0.1:{port}/0"
    deployment = deploy(redis, redis_url=f"{untrusted}?ssl_ca_certs={certificate}")
    for url in (untrusted, f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}"):
        with pytest.raises(SudokuqError, match="could not be verified"):
            Client(url).status()

    job = deployment.client.submit([VALID])
    wary = deployment.worker(wait=False, SUDOKUQ_REDIS_URL=untrusted)
    eventually(lambda: "could not be verified" in wary.log, 60)
    deployment.worker(wait=False)
    assert works(deployment)
    assert deployment.client.job(job.id).state == "done"
    assert "left chunk" not in wary.log


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_sentinel_failover(own_redis, deploy, program, tmp_path, resources, fault):
    master = own_redis("--repl-diskless-sync-delay", "0", password="secret")
    replica = own_redis(
        "--replicaof", "127.0.0.1", master.port, "--masterauth", "secret", password="secret"
    )
    eventually(lambda: replica.admin.info("replication")["master_link_status"] == "up")
    port, config = free_port(), tmp_path / "sentinel.conf"
    config.write_text(
        f"port {port}\nbind 127.0.0.1\ndir {tmp_path}\nrequirepass guard\n"
        f"sentinel monitor main 127.0.0.1 {master.port} 1\nsentinel auth-pass main secret\n"
        "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n"
    )
    command = [program("redis-server"), config, "--sentinel"]
    sentinel = resources.enter_context(Process(command, tmp_path / "sentinel.log"))
    eventually(lambda: "+slave" in sentinel.log)
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{port}"  # The first one is down.
    deployment = deploy(
        master, redis_url=f"sentinel://:secret@{hosts}/main/0?sentinel_password=guard"
    )
    worker = deployment.worker()
    before = deployment.client.wait(deployment.client.submit([VALID]).id, timeout=30)
    eventually(lambda: replica.admin.hget(deployment.keys.job + before.id, "state") == b"done")

    getattr(master, fault)()
    assert works(deployment)
    assert deployment.client.job(before.id) == before
    assert "secret" not in worker.log


def test_two_namespaces_share_a_redis_and_nothing_else(own_redis, deploy):
    redis = own_redis()
    served, idle = deploy(redis, namespace="app"), deploy(redis, namespace="app.2")
    waiting = idle.client.submit([VALID], key="k")
    served.worker()
    assert served.client.wait(served.client.submit([INVALID], key="k").id, timeout=30).invalid == 1
    assert served.client.jobs([waiting.id]) == [None]
    assert (idle.client.job(waiting.id).state, idle.client.status().workers) == ("queued", 0)
    assert all(key.startswith((b"app:", b"app.2:")) for key in redis.admin.scan_iter())
