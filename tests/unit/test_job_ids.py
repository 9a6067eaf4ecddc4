from unittest import mock

from sudokuq.ledger.ledger import Ledger
from sudokuq.settings import Settings


def test_ids_differ_within_a_process_and_between_two_even_on_a_stopped_clock():
    placements = [Ledger(Settings()).placement for _ in range(2)]
    with mock.patch("time.time_ns", return_value=0):
        found = [one.new_job_id("small", None) for one in placements for _ in range(1000)]
    assert len(set(found)) == 2000
    assert set(map(len, found)) == {24}
