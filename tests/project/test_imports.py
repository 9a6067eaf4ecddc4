"""Most of a short command's time is its imports, so each loads only the libraries that it uses."""

import pytest

from tests.support.boards import INVALID
from tests.support.deployment import sudokuq

SLOW_TO_IMPORT = {"aiohttp", "celery", "fastapi", "numpy", "pyarrow", "pydantic", "redis", "yaml"}


@pytest.mark.parametrize(
    ("arguments", "used"),
    [
        (["--help"], set()),
        (["check", INVALID], {"numpy"}),
        (["submit", INVALID, "--wait", "--format", "jsonl"], {"numpy", "redis"}),
    ],
)
def test_a_command_imports_no_large_library_in_vain(service, arguments, used):
    done = sudokuq(*arguments, env=service.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported & SLOW_TO_IMPORT == used
