"""A private Redis and a worker on this machine."""

import os
import sys

from sudokuq.errors import BadInputError


def worker_command() -> list[str]:
    if not hasattr(os, "fork"):
        raise BadInputError(
            "the worker cannot run on Windows; use `sudokuq check`, which needs none, "
            "or run the worker in WSL or Docker"
        )
    return [sys.executable, "-P", "-m", "sudokuq_worker"]
