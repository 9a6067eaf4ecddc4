"""The most memory that a process has ever had, which no sampling can miss."""

import multiprocessing
import os
import re
from pathlib import Path

import pytest

from sudokuq import SudokuqError, read_boards, validate_many


def peak_megabytes(process):
    return _peak_of(process.popen.pid)


def refusal_and_its_memory(path):
    """The file is read in a new process, because tracemalloc would triple the time."""
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        pool.apply(validate_many, [[]])  # Its imports do not count.
        before = _peak_of(pid := pool.apply(os.getpid))
        with pytest.raises(SudokuqError) as error:
            pool.apply(_check, [path])
        return error.value, _peak_of(pid) - before


def _check(path):
    validate_many(read_boards(path))


def _peak_of(pid):
    if not (status := Path(f"/proc/{pid}/status")).exists():
        pytest.skip("needs Linux")
    return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) >> 10
