"""Whatever the rules, a claim is a bounded amount of work. It is counted in calls, not timed."""

import cProfile
import gc
import json
import pstats
import tracemalloc
from itertools import combinations, product

import pytest

from sudokuq import caching, read_boards, validate, validate_many
from sudokuq.formats.python import stream_of
from sudokuq.ledger.claims import Claimed, check_claimed
from sudokuq.ledger.keys import CLAIM_SIZE
from sudokuq.ledger.records import JobRecord, Stored
from sudokuq.models import rule_options
from sudokuq.reports import jsonl
from sudokuq.rules.outcomes import Counts
from sudokuq.rules.ragged import Ragged
from sudokuq.session import results
from sudokuq.session.chunking import Chunker, SubmitOptions
from sudokuq.settings import Settings
from tests.support.boards import VALID, noise

# A call stands for a microsecond or two, and a chunk is sent again after 30 s.
MOST_CALLS = 1_000_000
VARIANTS = ["diagonal", "disjoint", "anti-knight", "anti-king", "non-consecutive"]


def empty(size):
    return [[0] * size] * size


def cells(count, size):
    return [divmod(number, size) for number in range(count)]


def mixes(*boxes):
    return [
        {"board": empty(box[0] * box[1]), "rules": {"box": box, "variants": variants}}
        for box in boxes
        for count in range(len(VARIANTS) + 1)
        for variants in combinations(VARIANTS, count)
    ]


def contains(size, cell_counts, digit_counts):
    """No two have one shape, so none can be checked together."""
    return [
        {"type": "contains", "cells": cells(n, size), "digits": [1 + d % size for d in range(m)]}
        for n, m in product(cell_counts, digit_counts)
    ]


def chunks_of(boards, constraints=(), size=None):
    rules = rule_options({"size": size, "constraints": constraints})
    stream = stream_of(boards, rules, None, None, False, None)
    chunker = Chunker(stream, Settings.from_env(), SubmitOptions())
    return [chunker.first, *chunker.later()]


def calls_to_check(*chunks):
    claim = [Claimed(str(n), c.terms.rules.encode(), c.cells) for n, c in enumerate(chunks)]
    (profile := cProfile.Profile()).runcall(check_claimed, claim)
    return pstats.Stats(profile).total_calls


COSTLY_JOBS = {
    "mixes under long lists of digits": lambda: chunks_of(
        mixes((4, 6), (6, 4), (3, 8), (8, 3)), contains(24, [1], range(500, 585)), 24
    ),
    "many shapes at several sizes": lambda: chunks_of(
        [empty(size) for size in (16, 18, 20, 21, 22, 24, 25)],
        contains(16, range(1, 21), range(16, 46)),
        "any",
    ),
    "many shapes on many boards": lambda: chunks_of(
        [empty(16)] * 1000, contains(16, range(1, 13), range(16, 32))
    ),
    "each board's own shapes": lambda: chunks_of(
        [
            {"board": empty(25), "rules": {"constraints": contains(25, some, range(25, 55))}}
            for some in (range(start, start + 10) for start in range(1, 60, 10))
        ]
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", COSTLY_JOBS)
def test_no_chunk_is_much_work(name):
    chunks = COSTLY_JOBS[name]()
    assert sum(chunk.boards for chunk in chunks) == chunks[-1].total
    assert [chunk.total for chunk in chunks[:-1]] == [0] * (len(chunks) - 1)
    assert calls_to_check(max(chunks, key=lambda chunk: chunk.size)) < MOST_CALLS


@pytest.mark.slow
def test_boards_that_are_each_a_section_are_spread_over_chunks(tmp_path):
    records = ({"board": "." * 16, f"path{n}": ["r1c1", "r1c2"]} for n in range(4500))
    (path := tmp_path / "boards.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert calls_to_check(chunks_of(read_boards(path))[0]) < MOST_CALLS


def test_only_jobs_that_are_little_work_are_claimed_together():
    lanes = {}
    for shapes in (5, 15, 40):
        (chunk,) = chunks_of([empty(25)], contains(25, [1], range(25, 25 + shapes)))
        lanes[shapes] = chunk.lane
        assert chunk.lane == "bulk" or calls_to_check(chunk) * CLAIM_SIZE < MOST_CALLS
    assert lanes == {5: "small", 15: "small", 40: "bulk"}


def test_sections_of_one_size_meet_the_jobs_constraints_once(monkeypatch):
    rules = {"size": "any", "constraints": [{"type": "sum", "cells": cells(2, 4), "value": 5}]}
    own = [
        {},
        {"variants": ["diagonal"]},
        {"constraints": [{"type": "renban", "cells": cells(2, 4)}]},
    ]
    boards = [
        {"board": board.tolist(), "rules": own[at % 3]}
        for size in (4, 6)
        for at, board in enumerate(noise(90, size, filled=0.2))
    ]
    (chunk,) = chunks_of(boards, **rules)
    expected = [validate(board, rules=rules).valid for board in boards]
    assert validate_many(boards, rules=rules).valid.tolist() == expected
    tried, broken_on_each = [], Ragged.broken_on_each
    monkeypatch.setattr(
        Ragged, "broken_on_each", lambda *args: tried.append(args[2]) or broken_on_each(*args)
    )
    ((_, counts, _),) = check_claimed([Claimed("0", chunk.terms.rules.encode(), chunk.cells)])
    assert (counts.split()[0], tried) == (str(sum(expected)), [4, 6])
    assert set(expected) == {True, False}


def test_a_sum_past_16_bits_does_not_wrap_round():
    arrow = {"type": "arrow", "bulb": [(0, 0)], "cells": [(1, 3)] * 7282}  # 65,536 and 2.
    assert not validate("2" + "." * 11 + "9" + "." * 68, rules={"constraints": [arrow]}).valid


def test_short_chunks_with_long_verdicts_are_not_remembered():
    def rendered(number):
        (chunk,) = chunks_of(["1" * 81] * 4 + [f"{number:081}"])
        ((_, _, verdicts),) = check_claimed([Claimed("0", b"9 3x3", chunk.cells)])
        job = JobRecord("job", "done", 0, 0, 5, 1, Counts(invalid=5), chunk.terms)
        stored = Stored(verdicts, b"")
        assert results.is_quick_to_render(job, stored)
        return sum(map(len, results.rendered(job, stored, jsonl.render_lines)))

    rendered(0)
    tracemalloc.start()
    try:
        length, held = sum(map(rendered, range(1, 40))), tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < length / 2


@pytest.mark.slow
def test_long_names_of_fields_are_not_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(caching, "MOST_BYTES", 2 << 20)
    tracemalloc.start()
    try:
        for number in range(20):
            record = {"board": VALID, f"{number}{'x' * 200_000}": 1}
            (tmp_path / "boards.jsonl").write_text(json.dumps(record))
            assert len(validate_many(read_boards(tmp_path / "boards.jsonl"))) == 1
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 2 << 20
    finally:
        tracemalloc.stop()
