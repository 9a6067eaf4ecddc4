"""Reports come in pieces that are bounded in bytes, whatever makes their verdicts long."""

import pytest

from sudokuq.checking import check_stream
from sudokuq.formats.python import stream_of
from sudokuq.reports import csv, jsonl
from sudokuq.rules.options import RuleOptions
from tests.support.boards import SOLVED, VALID
from tests.support.feed import ONE_OF_EACH

ONES = [[1] * 25] * 25
MANY_UNITS = ["diagonal", "disjoint", "anti-knight", "anti-king"]


@pytest.mark.parametrize("report", [jsonl, csv])
@pytest.mark.parametrize(
    ("boards", "variants", "more"),
    [
        ([ONES] * 12, MANY_UNITS, {}),
        (["1" * 81] * 1000, [], {}),
        ([VALID] * 3000, [], {"ids": ["é" * 500] * 3000}),
        (["." * 81] * 1000, [], {"givens": [SOLVED] * 1000}),
        (["12" * 40 + "1"] * 300, ["non-consecutive"], {}),
        ([{"board": VALID, "rules": {"constraints": ONE_OF_EACH * 40}}] * 64, [], {}),
    ],
    ids=["variants", "collisions", "ids", "givens", "shared constraints", "own constraints"],
)
@pytest.mark.sample(12, rest="slow")
def test_pieces_are_bounded_in_bytes(report, boards, variants, more):
    rules = RuleOptions.checked(None, None, variants, None)
    blocks = check_stream(stream_of(boards, rules, **more))
    pieces = [piece for block in blocks for piece in report.render_lines(block, block.select(None))]
    assert max(map(len, pieces)) < 1 << 20
    assert b"".join(pieces).count(b"\n") == len(boards)
