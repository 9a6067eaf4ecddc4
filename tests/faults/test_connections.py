"""Every way to reach Redis, each with a real worker."""

import re
import ssl
import tempfile

import pytest

from sudokuq import Client, SudokuqError
from tests.support.boards import INVALID, VALID
from tests.support.ports import free_port
from tests.support.processes import ROOT, Process, eventually
from tests.support.tls import FOR_LOOPBACK, as_options, openssl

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


def tls_redis(own_redis, tls, port):
    return own_redis("--tls-port", port, *as_options(tls))


def test_tls_verifies_the_certificate(own_redis, deploy, tls):
    port, certificate = free_port(), tls["tls-cert-file"]
    redis = tls_redis(own_redis, tls, port)
    untrusted = f"rediss://127.0.0.1:{port}/0"
    deployment = deploy(redis, redis_url=f"{untrusted}?ssl_ca_certs={certificate}")
    misnamed = f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}"
    for url, cause in ((untrusted, "self.signed"), (misnamed, "Hostname mismatch")):
        with pytest.raises(SudokuqError, match=rf"could not be verified \({cause}"):
            Client(url).status()

    job = deployment.client.submit([VALID])
    wary = deployment.worker(wait=False, SUDOKUQ_REDIS_URL=untrusted)
    eventually(lambda: "could not be verified" in wary.log, 60)
    deployment.worker(wait=False)
    assert works(deployment)
    assert deployment.client.job(job.id).state == "done"
    assert "left a claim" not in wary.log


def test_any_other_fault_of_tls_is_named(own_redis, tls):
    tls_redis(own_redis, tls | {"tls-auth-clients": "yes"}, port := free_port())
    for authority, cause in [
        (tls["tls-cert-file"], "certificate required|may want a client certificate"),
        (tls["tls-key-file"], "no certificate or crl found"),
        ("/nowhere", "names for TLS is not there"),
    ]:
        with pytest.raises(SudokuqError, match=cause):
            Client(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}").status()


@pytest.mark.parametrize("is_well_formed", [False, True])
def test_an_authority_under_the_strict_checks_of_newer_pythons(
    own_redis, tls, tmp_path, monkeypatch, is_well_formed
):
    def strict(*args, usual=ssl.create_default_context, **keywords):
        context = usual(*args, **keywords)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    advice = re.search(r"add `(-addext .*?)`", (ROOT / "docs/reference/redis.md").read_text())[1]
    authority, its_key = tmp_path / "authority.pem", tmp_path / "authority.key"
    openssl(its_key, authority, "-subj", "/CN=ca", *advice.split() * is_well_formed)
    signed = ("-CA", authority, "-CAkey", its_key, "-addext", "basicConstraints=CA:FALSE")
    openssl(tls["tls-key-file"], tls["tls-cert-file"], *FOR_LOOPBACK, *signed)
    tls_redis(own_redis, tls, port := free_port())
    with Client(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}") as client:
        if is_well_formed:
            assert client.submit([VALID]).total == 1
        else:
            with pytest.raises(SudokuqError, match="does not include key usage"):
                client.submit([VALID])


@pytest.mark.slow
def test_sentinel_over_tls(own_redis, deploy, tls, tmp_path, resources):
    port, sentinel_port = free_port(), free_port()
    redis = tls_redis(own_redis, tls, port)
    config = tmp_path / "sentinel.conf"
    config.write_text(
        f"port 0\ntls-port {sentinel_port}\nbind 127.0.0.1\ndir {tmp_path}\ntls-replication yes\n"
        + "".join(f"{name} {value}\n" for name, value in tls.items())
        + f"sentinel monitor main 127.0.0.1 {port} 1\n"
    )
    command = [redis.command[0], config, "--sentinel"]
    sentinel = resources.enter_context(Process(command, tmp_path / "sentinel.log"))
    eventually(lambda: "+monitor" in sentinel.log)
    untrusted = f"sentinels://127.0.0.1:{sentinel_port}/main/0"
    with pytest.raises(SudokuqError, match=r"could not be verified \(self.signed"):
        Client(untrusted).status()
    deployment = deploy(redis, redis_url=f"{untrusted}?ssl_ca_certs={tls['tls-cert-file']}")
    deployment.worker()
    assert works(deployment)


def test_celerys_events_reach_a_monitor_of_the_same_database(own_redis, deploy):
    redis = own_redis()
    deployment = deploy(redis, redis_url=f"redis://127.0.0.1:{redis.port}/3")
    with redis.admin.pubsub(ignore_subscribe_messages=True) as monitor:
        monitor.psubscribe("*celeryev*")
        deployment.start("celery", "-A", "sudokuq_worker", "worker", "-E", "--concurrency", 1)
        assert works(deployment)
        assert eventually(monitor.get_message)["channel"].startswith(b"/3.celeryev/")


def test_two_namespaces_share_a_redis_and_nothing_else(own_redis, deploy):
    redis = own_redis()
    served, idle = deploy(redis, namespace="app"), deploy(redis, namespace="app.2")
    waiting = idle.client.submit([VALID], key="k")
    served.worker()
    assert served.client.wait(served.client.submit([INVALID], key="k").id, timeout=30).invalid == 1
    assert served.client.jobs([waiting.id]) == [None]
    assert (idle.client.job(waiting.id).state, idle.client.status().workers) == ("queued", 0)
    assert all(key.startswith((b"app:", b"app.2:")) for key in redis.admin.scan_iter())
