import pytest


@pytest.fixture(scope="session")
def http(service):
    """A shared gateway with no token, in front of the shared worker."""
    gateway = service.gateway("--max-body-mb", 40)
    yield gateway
    assert "Traceback" not in gateway.process.log
