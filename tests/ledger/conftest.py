import pytest

from sudokuq.ledger.partitions import Placement
from tests.support.processes import REDIS_SERVER, RedisServer
from tests.support.servers import builds

# fakeredis is several times slower, so it is among the quick tests only where it must stand in.
SERVERS = [*builds(), pytest.param("fakeredis", marks=[pytest.mark.matrix] if REDIS_SERVER else [])]


def pytest_generate_tests(metafunc):
    if "server" in metafunc.fixturenames:
        names = ["cluster"] if metafunc.config.option.cluster else SERVERS
        metafunc.parametrize("server", names, indirect=True, scope="package")


@pytest.fixture(scope="package")
def server(request, program, tmp_path_factory):
    if request.param == "cluster":
        yield request.getfixturevalue("redis")
        return
    path = None if request.param == "fakeredis" else program(request.param)
    with RedisServer(tmp_path_factory.mktemp(request.param), program=path) as started:
        yield started


@pytest.fixture
def first_partition(monkeypatch):
    """Puts every job there, so that a test can name its jobs freely and look at their keys."""
    monkeypatch.setattr("sudokuq.ledger.ledger.Placement", lambda all: Placement(all[:1]))
