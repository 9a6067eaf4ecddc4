"""Replies, kept fields, groups and annotations, in process and through the queue."""

import asyncio
import csv
import gzip
import io
import json

import pytest

from sudokuq import AsyncClient, validate_many
from sudokuq.reports.groups import MAX_GROUPS
from tests.formats.test_givens_file import BATCH, JOINED, PUZZLES
from tests.formats.test_own_rules import as_csv, as_jsonl, as_parquet, cage
from tests.formats.test_replies import ALONE, OUTCOMES, PUZZLE, REPLIES, outcome
from tests.support.boards import INVALID, SOLVED, VALID, VARIANT_EXAMPLES, line
from tests.support.deployment import dumped, json_lines, sudokuq
from tests.support.outputs import chat, openai_batch

RECORDS = [
    {"model": model, "level": level, "messages": chat(("user", PUZZLE), ("assistant", text))}
    for model, level, text in zip(
        ["big", "big", "小", None, "big"], [10, 9, 9, 9, 10], [*REPLIES, SOLVED], strict=True
    )
]
GRADE = ("--field", "messages", "--extract")


@pytest.fixture
def replies(tmp_path):
    (path := tmp_path / "replies.jsonl").write_text(as_jsonl(RECORDS))
    return path


def test_every_interface_extracts_alike(service, http):
    async def awaited():
        async with AsyncClient() as client:
            job = await client.submit(REPLIES, **ALONE)
            return dumped([verdict async for verdict in client.verdicts(job.id)])

    expected, client = dumped(validate_many(REPLIES, **ALONE)), service.client
    assert list(map(outcome, expected)) == OUTCOMES
    assert dumped(client.verdicts(client.submit(REPLIES, **ALONE).id)) == expected
    with service.as_environment():
        assert asyncio.run(awaited()) == expected
    for count in (2, 4):  # A short body is read in another way.
        posted = http.post(
            "/v1/jobs", params={"wait": 30, **ALONE}, json={"boards": REPLIES[:count]}
        )
        assert posted.json()["verdicts"] == expected[:count]


@pytest.mark.slow
def test_every_interface_joins_a_file_of_puzzles_alike(service, http, tmp_path):
    def posted(body, **query):
        return http.post("/v1/jobs", params={"wait": 30, "extract": True, **query}, content=body)

    def told(verdicts):  # A message names the file as its interface knows it.
        return [(verdict["id"], outcome(verdict)) for verdict in verdicts]

    (path := tmp_path / "puzzles").write_bytes(puzzles := as_parquet(PUZZLES))
    options, expected = (
        ("--extract", "--givens", path, "--format", "jsonl"),
        [*zip("2113", JOINED, strict=True)],
    )
    for command in (["check"], ["submit", "--wait"]):
        assert told(json_lines(service.run(*command, *options, stdin=BATCH).stdout)) == expected
    assert told(posted(BATCH, givens=as_csv(PUZZLES)).json()["verdicts"]) == expected
    both = gzip.compress(BATCH.encode()) + puzzles
    assert told(posted(both, givens_length=len(puzzles)).json()["verdicts"]) == expected
    assert "more than the length" in posted(BATCH, givens_length=len(BATCH) + 1).json()["detail"]
    assert "no boards found" in posted(BATCH, givens=str(path)).json()["detail"]


def test_a_json_body_takes_long_replies(http):
    long = f"<think>{'Hm, 1, [2], ' * 20_000}</think>{SOLVED}"
    body = {"boards": [long, openai_batch(long), long * 5], "givens": [PUZZLE] * 3}
    verdicts = http.post("/v1/jobs?wait=30&extract=true", json=body).json()["verdicts"]
    assert list(map(outcome, verdicts)) == ["solved", "solved", "bad_record"]


@pytest.mark.parametrize(
    "options",
    [
        ("--by", "model", "--summary"),
        ("--by", "model", "--by", "level", "--format", "jsonl"),
        ("--keep", "level", "--format", "csv"),
        ("--format", "github", "--one-based"),
    ],
)
def test_the_queue_prints_what_check_prints(service, replies, options):
    checked = service.run("check", replies, *GRADE, *options)
    queued = service.run("submit", replies, "--wait", *GRADE, *options)
    assert (queued.stdout, queued.returncode) == (checked.stdout, 1)


def test_result_groups_by_what_was_kept(service, replies):
    job = service.run("submit", replies, *GRADE, "--keep", "model", "--by", "level").stdout.strip()
    assert service.run("result", job, "--wait", "--by", "model", "--summary").stdout == (
        "model   boards  valid  invalid  malformed  solved  share\n"
        "big          3      2        0          1       2  66.7%  █████████████░░░░░░░\n"
        "小           1      0        1          0       0   0.0%  ░░░░░░░░░░░░░░░░░░░░\n"
        "(none)       1      0        0          1       0   0.0%  ░░░░░░░░░░░░░░░░░░░░\n"
        "5 boards: 2 valid (2 solved), 1 invalid, 2 malformed\n"
    )
    counts = {"total": 2, "valid": 2, "invalid": 0, "malformed": 0, "solved": 2, "unchecked": 0}
    rows = json_lines(service.run("result", job, "--by", "level", "--format", "jsonl").stdout)
    assert (rows[0]["by"], rows[1]) == ({"level": 9}, counts | {"by": {"level": 10}})
    assert service.run("result", job, "--by", "level", "--format", "csv").stdout.splitlines() == [
        "level,total,valid,invalid,malformed,solved,unchecked",
        "9,3,0,1,2,0,0",
        "10,2,2,0,0,2,0",
    ]
    unkept = service.run("result", job, "--by", "seed")
    assert (unkept.returncode, "submit it with --keep" in unkept.stderr) == (2, True)


def test_kept_columns_are_the_same_over_http_and_run_no_formula(service, http, tmp_path):
    records = [{"puzzle": VALID, "status": "=1+1", "rating": "-1.5"}] * 2
    (path := tmp_path / "bank.csv").write_text(as_csv(records))
    printed = sudokuq("check", path, "--keep", "status", "--keep", "rating", "--format", "csv")
    row = next(csv.DictReader(io.StringIO(printed.stdout)))
    assert (row["status"], row["metadata.status"], row["rating"]) == ("valid", "'=1+1", "-1.5")
    job = http.post("/v1/jobs?keep=status&keep=rating", content=path.read_bytes()).json()["id"]
    download = http.get(f"/v1/jobs/{job}/verdicts", headers={"Accept": "text/csv"})
    assert download.text == printed.stdout


def test_the_number_of_groups_has_a_limit():
    def grouped(count):
        content = as_csv([{"board": VALID, "n": n} for n in range(count)])
        return sudokuq("check", "--by", "n", "--format", "jsonl", stdin=content)

    assert len(grouped(MAX_GROUPS).stdout.splitlines()) == MAX_GROUPS
    refused = grouped(MAX_GROUPS + 1)
    assert (refused.returncode, "more than 10,000 groups" in refused.stderr) == (2, True)


def test_an_annotation_names_the_only_file_and_escapes_commands(tmp_path):
    name, trap = "a,b:100%.jsonl", "x\n::warning::##[error]"
    records = [{"id": trap, "board": INVALID}, {"board": VALID}, {"board": SOLVED, "thermos": [1]}]
    (tmp_path / name).write_text(as_jsonl([*records, {"board": "%" + VALID[1:]}]))
    done = sudokuq("check", f"./{name}", "--format", "github", cwd=tmp_path)
    place = "file=a%2Cb%3A100%25.jsonl,line"
    assert done.stdout.splitlines() == [
        rf"::error {place}=1,title=Invalid board 0 (id x\n%3A%3Awarning%3A%3A##\x5berror])"
        "::5 appears twice in column 0, at rows 0 and 5",
        f"::error {place}=3,title=Unchecked board 2"
        "::'thermos' could not be checked; name what is no rule with --ignore",
        f"::error {place}=4,title=Malformed board 3"
        "::'%25' at row 0, column 0 is neither one of 1-9 nor an empty cell",
        "4 boards: 1 valid, 1 invalid, 1 malformed, 1 unchecked",
    ]
    strict = sudokuq("check", VALID, "--format", "github", "--require-solved")
    assert strict.stdout.startswith("::error title=Unsolved board 0::valid, with 75 empty cells\n")


def test_one_based_changes_words_and_drawings_but_no_data():
    records = [{"board": board, "rules": rules} for rules, board, *_ in VARIANT_EXAMPLES[1:3]]
    records += [{"board": INVALID}, {"board": SOLVED, "rules": {"constraints": [cage(9)]}}]
    content = as_jsonl([*records, {"board": line("", "..Z")}, {"board": "see row 3 (1, 2)"}])
    text = sudokuq("check", "--one-based", stdin=content).stdout
    for expected in (
        "2 appears twice in window 2, at r2c6 and r4c8\n     1  2  3   4  5  6   7  8  9\n",
        "3 appears twice at position 2 of its boxes, at r1c2 and r4c5\n",
        "5 appears twice in column 1, at r1c1 and r6c1\n",
        "\n 6 │[5] .",
        "the cage at r1c1 adds up to 3, not 9\n",
        "'Z' at row 2, column 3 is neither",
    ):
        assert expected in text
    for form in ("jsonl", "csv"):
        printed = sudokuq("check", "--format", form, stdin=content).stdout
        assert sudokuq("check", "--format", form, "--one-based", stdin=content).stdout == printed
    assert json.dumps([[0, 0], [5, 0]]) in printed


def test_each_of_several_fields_has_its_own_column(service):
    pairs = [["a", "easy"], ["a", "hard"], ["b", "easy"]]
    records = [json.dumps({"board": "." * 81, "model": m, "level": v}) for m, v in pairs * 2]
    options = ("--by", "model", "--by", "level", "--format", "jsonl")
    rows = map(
        json.loads, service.run("check", *options, stdin="\n".join(records)).stdout.splitlines()
    )
    assert [([*row["by"].values()], row["total"]) for row in rows] == [(p, 2) for p in pairs]
