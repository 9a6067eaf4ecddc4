import pytest

from sudokuq import read_boards, validate_many
from tests.support.deployment import dumped


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The verdicts on a file with this content."""
    path = tmp_path_factory.mktemp("formats") / "input"

    def verdicts(content, rules=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return dumped(validate_many(read_boards(path, **options), rules=rules))

    return verdicts
