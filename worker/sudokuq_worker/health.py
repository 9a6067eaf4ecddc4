"""The health file: fresh for as long as the worker on this host is consuming."""

import os
import tempfile
import time
from pathlib import Path

from sudokuq.settings import Settings

# Several sweeps, so that one late sweep is no alarm.
ALIVE_SECONDS = 3.0


def health_file(settings: Settings) -> Path:
    return Path(tempfile.gettempdir(), f"sudokuq-worker-{os.getuid()}-{settings.namespace}")


def mark_healthy(settings: Settings) -> None:
    descriptor = os.open(health_file(settings), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        os.utime(descriptor)
    finally:
        os.close(descriptor)


def is_healthy(settings: Settings) -> bool:
    try:
        return time.time() - health_file(settings).stat().st_mtime < ALIVE_SECONDS
    except OSError:
        return False
