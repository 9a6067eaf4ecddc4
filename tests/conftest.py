import gc
import os
import secrets
import shutil
import signal
from collections import Counter
from contextlib import ExitStack
from zlib import crc32

import pytest
from hypothesis import HealthCheck, settings

from tests.support import forking
from tests.support.cluster import RedisCluster
from tests.support.deployment import Deployment
from tests.support.processes import RedisServer
from tests.support.release import NO_HISTORY

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--cluster", metavar="PROGRAM", help="Run on three masters of this server.")
    parser.addoption("--no-fork", action="store_true", help="Give each command a new interpreter.")


def pytest_configure(config):
    gc.set_threshold(100_000)  # The collector would look through millions of small objects.
    if not config.option.no_fork:
        forking.enable()


@pytest.hookimpl(tryfirst=True)  # Before -m chooses.
def pytest_collection_modifyitems(config, items):
    if config.option.cluster:
        items[:] = [item for item in items if not item.get_closest_marker("one_server")]
    seen = Counter()
    for item in items:
        seen[item.function] += 1
        for sample in item.iter_markers("sample"):
            # By the name, so that tests with the same cases do not all keep the same ones.
            if (seen[item.function] + crc32(item.originalname.encode())) % sample.args[0]:
                item.add_marker(sample.kwargs.get("rest", "matrix"))
    items.sort(key=_places(items).get)


def _places(items):
    """So that no core is idle: tests that mostly wait are spread among those that only compute.

    The others go first and stay together, since they share browsers and servers.
    """
    places = dict.fromkeys(items, 0)
    # A long wait must not be the last thing to end.
    for folders, span in ((["faults"], 0.7), (["formats", "unit"], 1)):
        group = [item for item in items if item.path.parent.name in folders]
        places |= {item: span * at / len(group) for at, item in enumerate(group, 1)}
    return places


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SKIPS_FAIL") and NO_HISTORY not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """`sudokuq up` must never meet the developer's own jobs."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def program():
    """Find a program, or skip the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@pytest.fixture(scope="session")
def redis(tmp_path_factory, pytestconfig, program):
    """Shared, so a test must not harm it. fakeredis where there is no redis-server."""
    name, folder = pytestconfig.option.cluster, tmp_path_factory.mktemp("redis")
    with RedisCluster(folder, program=program(name)) if name else RedisServer(folder) as server:
        yield server


@pytest.fixture
def resources():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def own_redis(program, tmp_path, resources):
    """Start a real redis-server for this test alone."""

    def start(*options, name="redis-server", **keywords):
        folder = tmp_path / f"redis-{secrets.token_hex(2)}"
        server = RedisServer(folder, *options, program=program(name), **keywords)
        return resources.enter_context(server)

    return start


@pytest.fixture
def deploy(redis, tmp_path, resources):
    """Open a new namespace, with no worker yet."""

    def open_namespace(server=redis, **settings):
        folder = tmp_path / f"deployment-{secrets.token_hex(2)}"
        return resources.enter_context(Deployment(server, folder, **settings))

    return open_namespace


@pytest.fixture(scope="session")
def service(redis, tmp_path_factory):
    """A shared namespace with a running worker."""
    with Deployment(redis, tmp_path_factory.mktemp("service")) as deployment:
        deployment.worker(2)
        yield deployment


@pytest.fixture(scope="session")
def http(service):
    """A shared gateway with no token, in front of the shared worker."""
    gateway = service.gateway("--max-body-mb", 40)
    yield gateway
    assert "Traceback" not in gateway.process.log


@pytest.fixture
def run_first(tmp_path):
    """The variables that make a process run this code as it starts."""

    def variables(code):
        (tmp_path / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": tmp_path}

    return variables
