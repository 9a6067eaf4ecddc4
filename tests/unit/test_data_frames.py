"""Verdicts as a table, and a table's columns as boards."""

import json

import pandas
import polars
import pyarrow
import pytest

from sudokuq import SudokuqError, Verdict, read_boards, validate_many
from sudokuq.reports.csv import COLUMNS
from tests.formats.test_own_rules import as_jsonl
from tests.support.boards import INVALID, SOLVED, VALID, VARIANT_EXAMPLES, generate, noise
from tests.support.deployment import dumped
from tests.support.feed import FEED, JOB_RULES
from tests.support.replies import numbers, rows_of


def as_row(verdict):
    """What the table should hold for this verdict."""
    error, metadata = verdict.get("error", {}), verdict.get("metadata")
    row = {name: verdict.get(name) for name in COLUMNS}
    for item in (*row["collisions"], *(row["changed_givens"] or ())):
        for name in ("symbol", "given_symbol", "found_symbol"):
            item.pop(name, None)
    row["metadata"] = metadata and json.dumps(metadata, separators=(",", ":"))
    return row | {"error_code": error.get("code"), "error_message": error.get("message")}


@pytest.mark.parametrize(
    ("boards", "keywords"),
    [
        (generate(6000, broken=0.3), {}),
        (noise(50, 16), {"givens": noise(50, 16, filled=0.1, seed=1)}),
        (noise(50, filled=0.3), {"givens": noise(50, filled=0.1, seed=1)}),
        ([VALID, "oops", INVALID, SOLVED], {"ids": ["a", None, 3, "é"]}),
        (FEED * 3, {"rules": JOB_RULES}),
        *(([board, VALID], {"rules": rules}) for rules, board, *_ in VARIANT_EXAMPLES),
        ([], {}),
    ],
)
def test_the_table_and_the_arrays_say_what_the_verdicts_say(boards, keywords):
    verdicts = validate_many(boards, **keywords)
    expected = dumped(verdicts)
    assert verdicts.to_arrow().to_pylist() == list(map(as_row, expected))
    for name in ("valid", "solved", "filled"):
        assert getattr(verdicts, name).tolist() == [verdict[name] for verdict in expected]


def test_polars_and_pandas_get_a_row_a_board_and_no_object_is_built(tmp_path, monkeypatch):
    records = [{"id": 7, "board": SOLVED, "model": "a"}, {"id": 8, "board": INVALID, "model": 2}]
    for name in ("one.jsonl", "two.jsonl"):
        (tmp_path / name).write_text(as_jsonl(records))
    verdicts = validate_many(read_boards(tmp_path, keep=["model", "id"]))
    monkeypatch.setattr(Verdict, "model_validate_json", None)
    streamed = pyarrow.table(verdicts)
    for frame in (polars.DataFrame(verdicts), streamed.to_pandas(), polars.from_arrow(streamed)):
        assert list(frame.columns) == [*COLUMNS, "model", "metadata.id"]
        assert list(frame["status"]) == ["valid", "invalid"] * 2
        assert list(frame["file"])[2] == str(tmp_path / "two.jsonl")
        assert list(zip(frame["line"], frame["model"], frame["metadata.id"], strict=True))[:2] == [
            (1, "a", 7),
            (2, "2", 8),
        ]


def test_verdicts_can_be_counted_indexed_and_searched():
    verdicts = validate_many([VALID, SOLVED])
    assert (len(verdicts), verdicts[-1] in verdicts) == (2, True)
    assert [*reversed(verdicts)] == verdicts[::-1]


def chunked(values):
    return pyarrow.chunked_array([pyarrow.array(values)[:1], pyarrow.array(values)[1:]])


def reindexed(values):
    return pandas.Series(values, index=range(len(values), 0, -1))


def from_parquet(values):
    return pyarrow.table({"values": values}).to_pandas()["values"]


@pytest.mark.parametrize("column", [polars.Series, pyarrow.array, chunked, reindexed, from_parquet])
@pytest.mark.parametrize("form", [str, list, lambda board: numbers(rows_of(board))])
def test_a_column_is_read_as_a_list_is(column, form):
    boards = [form(SOLVED), None, form(INVALID), form(VALID)] * 3
    givens, ids = [form(VALID)] * 12, [*"abcdefghijk", None]
    from_columns = validate_many(column(boards), givens=column(givens), ids=column(ids))
    assert dumped(from_columns) == dumped(validate_many(boards, givens=givens, ids=ids))
    assert from_columns.valid.tolist() == [False, False, False, True] * 3


@pytest.mark.parametrize("column", [polars.Series, pyarrow.array, from_parquet])
def test_a_column_of_chats(column):
    chats = column([[{"role": "assistant", "content": f"So: {board}"}] for board in (SOLVED, "no")])
    assert validate_many(chats, givens=[SOLVED] * 2, extract=True).solved.tolist() == [True, False]


@pytest.mark.parametrize("table", [polars.DataFrame, pandas.DataFrame, pyarrow.table])
def test_a_whole_table_is_refused(table):
    with pytest.raises(SudokuqError, match="give one column"):
        validate_many(table({"board": [VALID]}))
