"""Every line is accounted for, and the quick ways to read agree with the general one."""

import io
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

import pytest

from sudokuq import SudokuqError
from sudokuq.boards import Batch
from sudokuq.formats.batches import batches_of
from sudokuq.formats.containers import grids, objects
from sudokuq.formats.containers.delimited import Delimited
from sudokuq.formats.notes import Account
from sudokuq.formats.opening import Reader
from sudokuq.formats.options import InputOptions
from sudokuq.formats.sniff import plan_for
from sudokuq.formats.sniff.documents import Documents
from sudokuq.formats.source import paths
from sudokuq.formats.source.paths import Source
from sudokuq.rules.options import NO_RULES
from tests.formats.layouts import LAYOUTS, lines, written
from tests.support.boards import generate

# In the others, a line is not a unit: one may hold many records.
BY_LINES = [n for n in LAYOUTS if not n.startswith(("json ", "python", "xml", "sdk"))]
NOISE = [
    "",
    " ",
    "\t",
    ",",
    ",,",
    ";",
    '"',
    '""',
    "#",
    "# ",
    "x",
    "é",
    "?",
    "-",
    "1.50",
    "\0",
    "\\",
]
EXTRA_LINES = ["", "  ", "# note", "Total,3", "-------", "Grid 7", "hello there", "12", "// x"]


def damaged_files(name, count):
    random = Random(name)
    for _ in range(count):
        size = random.choice([4, 6, 9, 9])
        boards = generate(random.choice([3, 60]), size, filled=0.6, seed=random.randrange(99))
        texts = LAYOUTS[name].write(written(boards, size, "123456789"), size).splitlines()
        for _ in range(random.choice([0, 2, 8])):
            at = random.randrange(len(texts))
            cut = random.choice([0, len(texts[at]), random.randrange(len(texts[at]) + 1)])
            texts[at] = texts[at][:cut] + random.choice(NOISE) + texts[at][cut:]
            texts.insert(random.randrange(len(texts)), random.choice(EXTRA_LINES))
        yield texts


def reading(texts, change_frame=lambda frame: frame):
    """The boards with their labels, and how many lines were seen; None if the file is refused."""
    account, source = Account(), Source("test", partial(io.BytesIO, lines(texts).encode()))
    reader = Reader(InputOptions(), partial(plan_for, options=InputOptions(), rules=NO_RULES), None)
    with suppress(SudokuqError), reader.open(source) as (plan, frames):
        frames = list(map(change_frame, frames))
        batch = Batch.join([b for f in frames for b in batches_of(f, plan, account, None)])
        labels, (section,) = batch.labels, batch.sections
        givens = section.givens is not None and section.givens.tolist()
        ids = labels.ids or [b""] * len(batch)
        seen = sum(sum(f.heights or [len(f)]) + len(f.skipped) + f.layout for f in frames)
        if isinstance(plan.container, Documents):  # Too damaged to be JSON Lines.
            seen = None
        places = labels.lines.tolist()
        return section.cells.tolist(), givens, places, ids, labels.faults, account, seen
    return None


@pytest.fixture
def small_blocks(monkeypatch):
    """So that records and grids run over the ends of blocks."""
    monkeypatch.setattr("sudokuq.formats.source.text._BLOCK_LINES", 150)
    monkeypatch.setattr(paths, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(grids, "_LOOK_AHEAD", 60)


@pytest.mark.parametrize("name", BY_LINES)
@pytest.mark.sample(4)
@pytest.mark.sample(8, rest="slow")
def test_the_lines_add_up(name, small_blocks):
    found = [(len(texts), reading(texts)) for texts in damaged_files(name, 8)]
    counts = [(count, read[-1]) for count, read in found if read and read[-1]]
    assert len(counts) >= 4
    assert [seen for _, seen in counts] == [count for count, _ in counts]


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.sample(5)
@pytest.mark.sample(15, rest="slow")
def test_arrays_and_the_general_way_agree(name, monkeypatch):
    files = list(damaged_files(name, 6))
    quick = list(map(reading, files))
    monkeypatch.setattr(Delimited, "_split_at_once", lambda *arguments: None)
    monkeypatch.setattr(objects, "_plain_objects", lambda texts: None)
    monkeypatch.setattr(grids, "_SHAPE", None)
    monkeypatch.setattr(grids, "WITHOUT_WALLS", dict.fromkeys(range(128)))  # No row is plain.
    monkeypatch.setattr(grids, "_kinds_by_shape", grids._KindsByShape)

    def one_by_one(frame):
        return replace(frame, columns={}, whole=frame.record)

    assert [reading(texts, one_by_one) for texts in files] == quick
    assert any(quick)
