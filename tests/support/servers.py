"""The builds of Redis that we promise to run on, as the cases of a test."""

import pytest

OLDEST_REDIS, VALKEY = "redis-server-6.2", "valkey-server"


def builds(*others, mark=pytest.mark.matrix):
    """The usual one, and then others under a mark that keeps them out of the quick tests."""
    others = others or (OLDEST_REDIS, VALKEY)
    return ["redis-server", *(pytest.param(name, marks=mark) for name in others)]
