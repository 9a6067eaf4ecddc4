"""Boards of every size, written in every layout, read back with no options."""

import gzip
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sudokuq import SudokuqError
from tests.formats.layouts import LAYOUTS, written
from tests.support import reference
from tests.support.boards import generate

SIZES = [size for size in range(4, 26) if reference.default_box(size)[0] > 1]
BASE_36 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
every_layout = pytest.mark.parametrize("name", LAYOUTS)


def alphabets(size, layout):
    found = [BASE_36[1 : size + 1], BASE_36[10 : 10 + size], BASE_36[10 : 10 + size].lower()]
    found += [BASE_36[:size]] * (size > 9)
    return found + [[str(n) for n in range(1, size + 1)]] * (not layout.packed)


def judged(verdict):
    collisions = [
        {k: v for k, v in found.items() if k != "symbol"} for found in verdict["collisions"]
    ]
    return verdict["index"], verdict["status"], verdict["filled"], collisions


@every_layout
@pytest.mark.sample(5)
@pytest.mark.sample(10, rest="slow")
def test_every_size_reads_back(read, name):
    layout, random = LAYOUTS[name], Random(name)
    for size in SIZES:
        boards = generate(3, size, filled=0.7, broken=0.5, seed=random.randrange(1000))
        symbols = random.choice(alphabets(size, layout))
        found = read(layout.write(written(boards, size, symbols), size))
        assert list(map(judged, found)) == list(map(judged, reference.verdicts(boards))), symbols
        for collision in (c for verdict in found for c in verdict["collisions"]):
            assert (
                collision.get("symbol", str(collision["digit"])) == symbols[collision["digit"] - 1]
            )
        assert not layout.ids or [verdict["id"] for verdict in found] == ["p0", "p1", "p2"]
        assert all(("changed_givens" in verdict) == layout.givens for verdict in found)


@every_layout
@settings(max_examples=15)
@given(
    size=st.sampled_from([9, 9, 4, 6, 16]),
    seed=st.integers(0, 999),
    victim=st.integers(0, 4),
    row=st.integers(0, 15),
    damage=st.sampled_from(
        ["cell short", "cell too many", "stray letter", "row missing", "row too many"]
    ),
)
@pytest.mark.sample(4)
@pytest.mark.sample(16, rest="slow")
def test_one_damaged_board_changes_no_other_verdict(read, name, size, seed, victim, row, damage):
    layout, boards = LAYOUTS[name], generate(5, size, filled=0.7, broken=0.5, seed=seed)
    symbols = written(boards, size, BASE_36[1:])
    board, row = symbols[victim], row % size
    {
        "cell short": lambda: board[row].pop(),
        "cell too many": lambda: board[row].append("1"),
        "stray letter": lambda: board[row].__setitem__(seed % size, "z"),
        "row missing": lambda: board.pop(row),
        "row too many": lambda: board.insert(row, list(board[row])),
    }[damage]()
    found = list(map(judged, read(layout.write(symbols, size))))
    expected = list(map(judged, reference.verdicts(boards)))
    expected[victim] = (victim, "malformed", 0, [])
    assert found == expected


RESAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "notepad unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "empty lines at both ends": lambda text: f"\n\n{text}\n \n\n".encode(),
    "indented": lambda text: "".join(f"  {line} \n" for line in text.splitlines()).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@every_layout
@pytest.mark.sample(5, rest="slow")
def test_saved_another_way(read, name):
    text = LAYOUTS[name].write(written(generate(3, broken=0.5), 9, BASE_36[1:]), 9)
    expected = [(judged(verdict), verdict.get("id")) for verdict in read(text)]
    for how, resave in RESAVES.items():
        assert [(judged(v), v.get("id")) for v in read(resave(text))] == expected, how


NOISE = [
    *(bytes([byte]) for byte in b"\n\n\r\t ,;:|\"'[]{}<>#=.-0159Ax\\\x00\xff"),
    b"null",
    b"1e99",
    b"9" * 5000,
    "٣²".encode(),
    b"\\ud800",
]


@every_layout
@pytest.mark.slow
@pytest.mark.sample(5)
def test_fuzzed_input_gives_verdicts_or_a_clean_refusal(read, name):
    random, accepted = Random(name), 0
    for _ in range(20):
        size = random.choice([4, 9, 16])
        boards = written(generate(random.randint(1, 3), size), size, BASE_36[1:])
        data = bytearray(LAYOUTS[name].write(boards, size).encode())
        for _ in range(random.choice([1, 2, 8, 40])):
            at = random.randrange(len(data) + 1)
            data[at : at + random.choice([0, 1, 1, 5, 200])] = random.choice([b"", *NOISE])
        with suppress(SudokuqError):
            found = read(bytes(data))
            assert [verdict["index"] for verdict in found] == list(range(len(found))) != []
            accepted += 1
    assert accepted >= 2, "a reader that refuses everything would pass the rest"
