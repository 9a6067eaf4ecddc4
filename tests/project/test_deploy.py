"""The Kubernetes manifests, held against the real names and commands. No cluster is involved."""

import re
import subprocess
import tomllib
from itertools import count, islice

import httpx
import pytest
import yaml

from sudokuq.ledger import upkeep, uploads
from sudokuq.ledger.keys import HUB_TAG, Keys
from sudokuq.ledger.records import Terms
from sudokuq.session.chunking import CHUNK_BYTES
from sudokuq.settings import Settings
from sudokuq_producer.local.stack import is_listening
from tests.project.test_alerts import ALERTS, assert_serves_what_the_alerts_read
from tests.support.boards import VALID
from tests.support.ports import free_port
from tests.support.processes import ROOT, eventually
from tests.support.receiver import SECRET, Receiver

MANUAL = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md")).replace("\\\n", "")
FOR_KUBERNETES = set((ROOT / "deploy").glob("*.yaml")) - {ALERTS}
MANIFESTS = {
    (manifest["kind"], manifest["metadata"]["name"]): manifest
    for path in FOR_KUBERNETES
    for manifest in yaml.safe_load_all(path.read_text())
}
PROBES = ("readinessProbe", "livenessProbe")


def container(name):
    return MANIFESTS["Deployment", name]["spec"]["template"]["spec"]["containers"][0]


def test_the_image_has_every_extra_that_users_need():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = extras["optional-dependencies"].keys() - {"bench", "test", "lint"}
    installed = re.search(r"pip install .*\[(.*)\]", (ROOT / "Dockerfile").read_text())[1]
    assert set(installed.split(",")) == wanted


@pytest.mark.parametrize("name", ["sudokuq-worker", "sudokuq-gateway", "sudokuq-notifier"])
def test_pods_are_restricted_and_write_only_to_tmp(name):
    """The rules are those of the Pod Security Standards' level `restricted`."""
    pod = MANIFESTS["Deployment", name]["spec"]["template"]["spec"]
    assert not pod.keys() & {"hostNetwork", "hostPID", "hostIPC", "initContainers"}
    assert pod["securityContext"] == {
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    # Kubernetes can hold the image to runAsNonRoot only if its user is a number.
    assert re.search(r"^USER [1-9]\d*$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert pod["volumes"] == [{"name": "tmp", "emptyDir": {}}]
    for each in pod["containers"]:
        assert each["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        }
        assert each["volumeMounts"] == [{"name": "tmp", "mountPath": "/tmp"}]
        assert not any("hostPort" in port for port in each.get("ports", []))


@pytest.mark.parametrize(
    ("variable", "user"),
    [("SUDOKUQ_API_TOKEN", "sudokuq-gateway"), ("SUDOKUQ_WEBHOOK_SECRET", "sudokuq-notifier")],
)
def test_a_documented_secret_goes_only_to_the_pods_that_use_it(variable, user):
    (secret,) = re.findall(rf"create secret generic (\S+) .*={variable}=", MANUAL)
    pods = [name for kind, name in MANIFESTS if kind == "Deployment"]
    read = {pod: [each["secretRef"]["name"] for each in container(pod)["envFrom"]] for pod in pods}
    assert [pod for pod in pods if secret in read[pod]] == [user]


@pytest.mark.parametrize(
    ("folder", "kind", "queues"),
    [
        ("deploy", "redis", Keys(Settings().namespace).celery_queues),
        ("deploy/cluster", "redis-cluster", Keys(Settings().namespace, HUB_TAG).celery_queues[:2]),
    ],
)
def test_the_autoscaler_watches_every_queue_of_a_real_deployment(folder, kind, queues):
    scaler = yaml.safe_load((ROOT / folder / "autoscaler.yaml").read_text())["spec"]
    watched = {trigger["metadata"]["listName"]: trigger["type"] for trigger in scaler["triggers"]}
    assert watched == dict.fromkeys(queues, kind)
    assert ("Deployment", scaler["scaleTargetRef"]["name"]) in MANIFESTS


def test_the_documented_commands_apply_each_manifest_and_nothing_else():
    named = re.findall(r"-f (\S+)", " ".join(re.findall("kubectl apply .*", MANUAL)))
    assert {ROOT / name for name in named} == {*FOR_KUBERNETES, *ROOT.glob("deploy/*/*.yaml")}


@pytest.mark.one_server
@pytest.mark.parametrize(
    ("lane", "size", "scale"), [("bulk", CHUNK_BYTES, 1), ("small", uploads.SMALL_JOB_BYTES, 16)]
)
def test_one_owners_backlog_takes_the_autoscaler_to_its_most_replicas(deploy, lane, size, scale):
    """Of one large job, or of small ones with the most boards. A cluster has the same limits."""
    here = deploy(max_backlog_mb=Settings().max_backlog_mb / scale)
    upkeep.sweep(here.ledger, upkeep.Heartbeat(upkeep.new_worker_name(), 600, {}, 600))
    terms, outcomes = Terms("", 1000, 1000, owner="a"), []

    def chunk(number):
        job, place, total = ("large", number, 0) if lane == "bulk" else (f"j{number}", 0, 1)
        made = uploads.Chunk(job, terms, place, 1, b"", b"", total)
        made.size += size  # It counts as a full one, without the bytes.
        return made

    chunks = map(chunk, count())
    while not (refusals := [each for each in outcomes if isinstance(each, Exception)]):
        outcomes = uploads.submit(here.ledger, list(islice(chunks, 64)))
    assert "this owner's share of the backlog is full" in str(refusals[0])
    messages = here.redis.admin.llen(here.keys.wake_ups + lane) * scale
    concurrency = int(container("sudokuq-worker")["command"][-1])
    for path in (ROOT / "deploy").rglob("autoscaler.yaml"):
        scaler = yaml.safe_load(path.read_text())["spec"]
        triggers = [trigger["metadata"] for trigger in scaler["triggers"]]
        (aim,) = (int(t["listLength"]) for t in triggers if t["listName"].endswith(lane))
        # What the workers hold is in no list, and Kubernetes acts only on a tenth too much.
        replicas = scaler["maxReplicaCount"] - 1
        highest_aim = (messages - replicas * concurrency) / replicas / 1.1
        assert highest_aim / 2 < aim < highest_aim, (path, messages)


@pytest.mark.slow
def test_the_commands_start_and_pass_their_probes(own_redis, deploy, resources):
    here, port = deploy(own_redis(), api_token="secret"), free_port()
    worker, gateway = container("sudokuq-worker"), container("sudokuq-gateway")
    job = here.client.submit([VALID])
    assert here.redis.admin.llen(f"{here.settings.namespace}:small") == 1
    here.start(*worker["command"])
    assert str(gateway["ports"][0]["containerPort"]) == gateway["command"][-1]
    here.start(*gateway["command"], "--host", "127.0.0.1", "--port", port)
    assert here.client.wait(job.id, timeout=60).state == "done"
    eventually(lambda: is_listening(port), 60)
    headers = {"Authorization": "Bearer secret"}
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60)
    resources.enter_context(http)
    for probe in PROBES:
        command = worker[probe]["exec"]["command"]
        eventually(lambda command=command: subprocess.run(command, env=here.env).returncode == 0)
    receiver, notifier = resources.enter_context(Receiver()), container("sudokuq-notifier")
    command = [word.replace("$(WEBHOOK_URL)", receiver.url) for word in notifier["command"]]
    here.start(*command, SUDOKUQ_WEBHOOK_SECRET=SECRET)
    assert eventually(receiver.delivered, 60).keys() == {job.id}

    assert http.get(f"/v1/jobs/{job.id}").is_success
    assert_serves_what_the_alerts_read(http.get("/metrics").text)

    # Callers are to get the gateway's 503, so it must stay among the service's endpoints.
    here.redis.kill()
    for probe in PROBES:
        assert httpx.get(http.base_url.join(gateway[probe]["httpGet"]["path"])).is_success
    refused = http.get(f"/v1/jobs/{job.id}")
    assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
    assert "\nsudokuq_redis_up 0" in http.get("/metrics").text
