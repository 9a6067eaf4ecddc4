"""A pass means that everything was checked."""

from contextlib import suppress
from random import Random

import pytest

from sudokuq import SudokuqError, read_boards, validate_many
from tests.formats.layouts import LAYOUTS, lines
from tests.formats.oddities import ODDITIES, PLACES, Victim


def passes(path, content):
    """Whether `check` would exit 0."""
    path.write_text(lines(content))
    with suppress(SudokuqError):
        return validate_many(read_boards(path)).valid.all()
    return False


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.sample(11, rest="slow")
def test_one_invalid_board_fails_the_file_however_it_is_written(tmp_path, layout):
    random, path = Random(layout), tmp_path / "boards"
    for place in PLACES:
        # Above a 4×4 grid, a title such as 310 is a row with a cell missing.
        sizes = [9, 6] if (layout, place) == ("numbered grids", "after the sample") else [9, 6, 4]
        victim = Victim(layout, random.choice(sizes), place)
        assert passes(path, victim.valid)
        # Half of them at each place; the other layouts draw other halves.
        for oddity, ways in random.sample(list(ODDITIES.items()), len(ODDITIES) // 2):
            way = random.choice(ways)
            assert not passes(path, oddity(victim, way)), (victim.size, place, oddity.__name__, way)
