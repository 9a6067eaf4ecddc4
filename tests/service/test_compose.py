"""The Compose files, with no engine: their services' own commands run as local processes."""

import json
import shlex
import subprocess
from functools import partial

import pytest

from sudokuq_producer.local.stack import free_port
from tests.support.processes import ROOT, Process, environment, eventually
from tests.support.receiver import SECRET, Receiver


@pytest.fixture
def receiver(resources):
    return resources.enter_context(Receiver())


@pytest.fixture
def services(program, receiver, pytestconfig):
    """Under --cluster, with the cluster's file on top."""
    files = ["docker-compose.yml", "docker-compose.cluster.yml"][
        : 1 + bool(pytestconfig.option.cluster)
    ]
    command = [program("docker-compose"), "--profile", "*", "config", "--format", "json"]
    env = environment(WEBHOOK_URL=receiver.url, SUDOKUQ_WEBHOOK_SECRET=SECRET)
    env["COMPOSE_FILE"] = ":".join(files)
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, check=True)
    return json.loads(done.stdout.replace(b"$$", b"$"))["services"]


def test_nothing_is_published_beyond_loopback_and_workers_can_be_scaled(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert not services["worker"].keys() & {"ports", "container_name"}


@pytest.mark.slow
def test_a_job_goes_through_the_services(services, receiver, program, tmp_path, resources):
    program("redis-server")
    ports = {name: free_port() for name in services if name.startswith("redis")}

    def on_loopback(text):
        for name, port in ports.items():
            host = (services[name]["networks"]["default"] or {}).get("ipv4_address", name)
            text = text.replace(f"{host}:6379", f"127.0.0.1:{port}")
        assert ":6379 " not in f"{text} "
        return text

    def env(name):
        local = {key: on_loopback(value) for key, value in services[name]["environment"].items()}
        return environment(**local, TMPDIR=tmp_path)

    def start(name, *extra, env=None):
        command = [*services[name]["command"], *extra]
        return resources.enter_context(Process(command, tmp_path / f"{name}.log", env))

    def healthy(name, old="", new="", env=None):
        kind, *test = services[name]["healthcheck"]["test"]
        line = (test[0] if kind == "CMD-SHELL" else shlex.join(test)).replace(old, new)
        return subprocess.run(line, shell=True, env=env, capture_output=True).returncode == 0

    def producer(*arguments):
        command = [*services["producer"]["entrypoint"], *arguments]
        return subprocess.run(
            command, cwd=ROOT, env=env("producer"), capture_output=True, text=True
        )

    for name, port in ports.items():
        (folder := tmp_path / name).mkdir()
        bus = ["--cluster-port", free_port()] if "join" in services else []
        start(name, "--bind", "127.0.0.1", "--port", port, "--dir", folder, *bus)
        eventually(partial(healthy, name, "redis-cli", f"redis-cli -p {port}"))
    for _again_after_a_restart in range(2 if "join" in services else 0):
        subprocess.run(list(map(on_loopback, services["join"]["command"])), check=True, timeout=60)
    for _ in range(2):
        start("worker", env=env("worker"))
    eventually(lambda: healthy("worker", env=env("worker")), 60)

    http_port = free_port()
    start("gateway", "--host", "127.0.0.1", "--port", http_port, env=env("gateway"))
    eventually(lambda: healthy("gateway", ":8000", f":{http_port}", env("gateway")), 60)

    done = producer("submit", "examples/boards.txt", "--wait", "--summary")
    assert done.stdout == "4 boards: 2 valid (1 solved), 1 invalid, 1 malformed\n"
    eventually(lambda: "workers         2" in producer(*services["producer"]["command"]).stdout)
    assert json.loads(producer("status", "--json").stdout)["warnings"] == []
    start("notifier", env=env("notifier"))
    assert len(eventually(receiver.delivered, 60)) == 1
