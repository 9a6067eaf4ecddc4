"""Rules per board, the whole way."""

import asyncio
import csv
import io
import json
import re

import pytest
from celery import Celery

from sudokuq import AsyncClient, SudokuqError, read_boards, validate_many
from sudokuq.formats.containers.objects import frame_of
from sudokuq.formats.options import InputOptions
from sudokuq.formats.python import stream_of
from sudokuq.formats.sniff.fields import Sample
from sudokuq.ledger import jobs
from sudokuq.rules.options import NO_RULES
from tests.formats.test_own_rules import SIX, as_jsonl
from tests.support.boards import SOLVED, VALID, as_lines, generate
from tests.support.deployment import dumped, json_lines
from tests.support.feed import FEED, JOB_RULES, ONE_OF_EACH, SMALL, fpuzzle, link


def without(keys, verdicts):
    return [{k: v for k, v in verdict.items() if k not in keys} for verdict in verdicts]


def test_every_interface_gives_the_same_verdicts(service, http):
    async def awaited():
        async with AsyncClient() as client:
            jobs = [await client.submit([item], rules=JOB_RULES) for item in FEED * 2]
            return dumped([v for job in jobs[len(FEED) :] async for v in client.verdicts(job.id)])

    expected, url = dumped(validate_many(FEED, rules=JOB_RULES)), service.settings.redis_url
    job = service.client.wait(service.client.submit(FEED, rules=JOB_RULES).id)
    assert dumped(service.client.verdicts(job.id)) == expected
    assert (job.valid, job.invalid, job.malformed, job.solved, job.unchecked) == (4, 4, 2, 2, 1)
    assert [verdict.index for verdict in service.client.verdicts(job.id, only="unchecked")] == [9]
    for repeats in (1, 80):  # A long body is read in another way.
        body = {"boards": FEED * repeats, "rules": JOB_RULES}
        assert http.post("/v1/jobs?wait=30", json=body).json()["verdicts"][: len(FEED)] == expected
    with service.as_environment():
        assert without(["index"], asyncio.run(awaited())) == without(["index"], expected)
    with Celery(broker=url, backend=url, set_as_current=False) as app:
        app.conf.task_default_queue = service.settings.namespace
        found = [app.send_task("sudokuq.validate", [item, JOB_RULES]).get(30) for item in FEED]
    assert without(["index"], found) == without(["index"], expected)


def test_a_file_gives_the_same_through_the_queue_in_every_format(service, http, tmp_path):
    records = [item for item in FEED if isinstance(item, dict) and "board" in item]
    records = [*without(["givens", "metadata"], records), {"board": SOLVED, "thermos": [[1, 2]]}]
    (path := tmp_path / "feed.jsonl").write_text(as_jsonl(records))
    (tmp_path / "rules.json").write_text(json.dumps(JOB_RULES))
    printed = {}
    for form in ("text", "jsonl", "csv"):
        options = (path, "--rules", tmp_path / "rules.json", "--format", form)
        printed[form] = service.run("check", *options).stdout
        queued = service.run("submit", "--wait", *options).stdout
        assert [line for line in queued.splitlines() if "every finding" not in line] == [
            line for line in printed[form].splitlines() if "every finding" not in line
        ]
    assert "line 3: the cage at (0, 0) adds up to 3, not 8\n" in printed["text"]
    assert " 0 │(1)(2)│(3)(4)│\n" in printed["text"]
    verdicts = json_lines(printed["jsonl"])
    for row, verdict in zip(csv.DictReader(io.StringIO(printed["csv"])), verdicts, strict=True):
        for key in ("violations", "unchecked"):
            assert json.loads(row[key] or "null") == verdict.get(key)
    query = {"wait": 30, "rules": json.dumps(JOB_RULES)}
    assert (
        http.post("/v1/jobs", params=query, content=path.read_bytes()).json()["verdicts"]
        == verdicts
    )


def as_csv(item, count):
    row = [item["board"], json.dumps(item["rules"])]
    csv.writer(text := io.StringIO()).writerows([["board", "rules"], *[row] * count])
    return text.getvalue()


DOT = {
    "type": "difference",
    "cells": [[0, 0], [0, 1]],
    "value": abs(int(SOLVED[0]) - int(SOLVED[1])),
}
LINE = {"type": "sum", "cells": [[0, n] for n in range(5)], "value": sum(map(int, SOLVED[:5]))}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("constraints", "status"),
    [([DOT] * 1900, "valid"), ([LINE] * 10_000, "valid"), ([DOT] * 10_001, "malformed")],
    ids=["many", "the most", "too many"],
)
@pytest.mark.parametrize(
    "interface", ["json", "text in json", "grading", "jsonl", "csv", "command"]
)
@pytest.mark.sample(5)
@pytest.mark.sample(10, rest="slow")
def test_a_boards_large_rules_mean_the_same_at_every_interface(
    service, http, interface, constraints, status
):
    item, post = {"board": SOLVED, "rules": {"constraints": constraints}}, "/v1/jobs?wait=60"
    if interface == "command":
        found = json_lines(service.run("check", "--format", "jsonl", stdin=as_csv(item, 1)).stdout)
    elif interface in ("jsonl", "csv"):
        text = as_csv(item, 2) if interface == "csv" else as_jsonl([item] * 2)
        found = http.post(post, content=text).json()["verdicts"]
    else:
        sent = item | {"rules": json.dumps(item["rules"])} if interface == "text in json" else item
        post += "&extract=true&givens_field=none" * (interface == "grading")
        found = http.post(post, json={"boards": [sent]}).json()["verdicts"]
    (expected,) = dumped(validate_many([item]))
    assert (without(["line"], found)[0], expected["status"]) == (expected, status)


@pytest.mark.slow
@pytest.mark.parametrize("written", [dict, json.dumps])
def test_a_jobs_largest_rules_are_taken_and_larger_are_refused_alike(http, written):
    blanks = {"bulb": None, "digits": None, "negate": False}
    body = {"boards": [SOLVED], "rules": written({"constraints": [LINE | blanks] * 10_000})}
    assert http.post("/v1/jobs?wait=60", content=json.dumps(body, indent=4)).json()["solved"] == 1
    rules = written({"constraints": [DOT] * 10_001})
    with pytest.raises(SudokuqError, match="at most 10,000") as refusal:
        validate_many([SOLVED], rules=rules)
    answer = http.post("/v1/jobs", json={"boards": [SOLVED], "rules": rules}).json()
    assert (answer["code"], answer["detail"]) == (refusal.value.code, str(refusal.value))


def test_rules_that_fill_a_url_mean_the_same_there(http):
    rules = {"constraints": [DOT] * 500 + [DOT | {"negate": True}]}
    query = {"wait": 60, "rules": json.dumps(rules)}
    found = http.post("/v1/jobs", params=query, json={"boards": [SOLVED]}).json()["verdicts"]
    assert (found, found[0]["valid"]) == (dumped(validate_many([SOLVED], rules=rules)), False)


@pytest.mark.parametrize("extract", [False, True])
def test_boards_with_large_rules_are_read_a_few_at_a_time(extract):
    item = {"board": SOLVED, "givens": VALID, "rules": {"constraints": [LINE] * 3000}}
    items = iter([item] * 50)
    next(iter(stream_of(items, NO_RULES, extract=extract).batches))
    assert len(list(items)) > 45


def test_a_sample_has_only_a_few_records_with_large_rules():
    record = {"board": SOLVED, "rules": {"constraints": [LINE] * 3000}}
    frames = (frame_of([line], [record]) for line in range(50))
    assert 0 < len(Sample(frames, InputOptions(), NO_RULES).records) < 10


@pytest.mark.slow
def test_a_first_row_that_is_longer_than_the_sample_is_read(tmp_path):
    (path := tmp_path / "long.csv").write_text(f"board,note\n{SOLVED},{'a' * ((1 << 20) - 85)}\n")
    assert validate_many(read_boards(path)).valid.tolist() == [True]


def test_unchecked_is_a_status_at_every_interface_and_ignore_waives_it(service, http, tmp_path):
    records = [{"board": SOLVED, "level": 1}, {"board": SOLVED, "level": 1, "marks": ["r1c1"]}]
    (path := tmp_path / "bank.jsonl").write_text(
        as_jsonl([*records, records[1] | {"board": "55" + SOLVED[2:]}])
    )
    counts = {"total": 3, "valid": 1, "invalid": 1, "malformed": 0, "solved": 1, "unchecked": 1}
    before = metric(http, "unchecked"), metric(http, "valid")
    for command in (["check"], ["submit", "--wait"]):
        done = service.run(*command, path, "--by", "level", "--format", "jsonl")
        assert (done.returncode, json.loads(done.stdout)) == (1, counts | {"by": {"level": 1}})
        assert "--ignore" in done.stderr
    assert (metric(http, "unchecked"), metric(http, "valid")) == (before[0] + 1, before[1] + 1)
    rows = csv.DictReader(
        io.StringIO(service.run("check", path, "--only", "unchecked", "--format", "csv").stdout)
    )
    assert [(r["index"], r["status"], r["valid"], r["solved"]) for r in rows] == [
        ("1", "unchecked", "false", "false")
    ]
    table = validate_many(read_boards(path)).to_arrow().to_pydict()
    assert (table["status"], table["unchecked"]) == (
        ["valid", "unchecked", "invalid"],
        [None, ["marks"], ["marks"]],
    )

    path.write_text(as_jsonl(records))
    assert [
        service.run("check", path, *more).returncode
        for more in ([], ["--keep", "marks"], ["--ignore", "marks"])
    ] == [1, 1, 0]
    assert (
        service.client.wait(service.client.submit(read_boards(path, ignore="marks")).id).solved == 2
    )
    assert (
        http.post("/v1/jobs?wait=30&ignore=marks", content=path.read_bytes()).json()["solved"] == 2
    )
    worded = fpuzzle(ruleset="Corners are odd.")
    job = service.client.wait(service.client.submit([SMALL], rules=worded).id)
    assert (job.checked, job.valid, job.unchecked) == (1, 0, 1)
    assert (
        service.client.wait(
            service.client.submit([SMALL], rules=worded, ignore=["ruleset"]).id
        ).solved
        == 1
    )
    body = {"boards": [SMALL], "rules": worded}
    assert [
        http.post(f"/v1/jobs?wait=30{more}", json=body).json()["solved"]
        for more in ("", "&ignore=ruleset")
    ] == [0, 1]


def metric(http, status):
    return float(
        re.search(rf'boards_total{{status="{status}"}} (\S+)', http.get("/metrics").text)[1]
    )


def test_mixed_boards_in_many_chunks(deploy):
    here = deploy(max_backlog_mb=0.1)
    here.worker()
    boards = [*as_lines(generate(700)), *FEED * 30, *as_lines(generate(700, 4))]
    rules = JOB_RULES | {"size": "any"}
    job = here.client.submit(boards, rules=rules)
    assert dumped(here.client.verdicts(job.id)) == dumped(validate_many(boards, rules=rules))
    assert (job.rules.size, job.rules.box, len(job.rules.constraints)) == (None, None, 1)
    assert jobs.records(here.ledger, [job.id])[0].chunks > 5


@pytest.mark.parametrize(
    ("boards", "size", "box"),
    [
        ([SMALL, "?"], 4, [2, 2]),
        ([SMALL, SOLVED], None, None),
        ([{"board": SIX, "rules": {"box": [3, 2]}}, "?"], 6, [3, 2]),
        ([{"board": SIX, "rules": {"box": [3, 2]}}, SIX], 6, None),
    ],
)
def test_a_job_reports_the_size_and_the_box_that_its_boards_share(http, boards, size, box):
    job = http.post("/v1/jobs?wait=30", json={"boards": boards, "rules": {"size": "any"}}).json()
    page = http.get(f"/v1/jobs/{job['id']}/verdicts?explain=true").json()
    assert (
        job["rules"] == page["rules"] == {"size": size, "box": box, "variants": [], "regions": None}
    )
    drawn_by = [v.get("rules", page["rules"]) for v in page["verdicts"] if "error" not in v]
    assert all(rules["size"] and rules["box"] for rules in drawn_by)


def test_explain_gives_a_boards_own_rules_and_a_sentence_for_each_violation(http):
    job = http.post("/v1/jobs?wait=30", json={"boards": FEED}).json()
    found = http.get(f"/v1/jobs/{job['id']}/verdicts?explain=true").json()["verdicts"]
    for at in (2, 3):
        assert found[at]["rules"]["constraints"] == FEED[at]["rules"]["constraints"]
    assert found[3]["sentences"] == [violation["message"] for violation in found[3]["violations"]]
    assert found[5]["rules"]["regions"][:6] == [0, 0, 0, 1, 0, 2]
    assert found[9]["sentences"] == [
        "'skyscraper' could not be checked; name what is no rule with ?ignore="
    ]


def test_a_query_string_takes_a_link_and_never_a_path(http, tmp_path):
    puzzle = fpuzzle(killercage=[{"cells": ["R1C1"], "value": "2"}])
    answer = http.post(
        "/v1/jobs", params={"wait": 30, "rules": link(json.dumps(puzzle))}, content=SMALL
    )
    assert answer.json()["invalid"] == 1
    (tmp_path / "rules.json").write_text("{}")
    assert (
        http.post(
            "/v1/jobs", params={"rules": str(tmp_path / "rules.json")}, content=SMALL
        ).status_code
        == 422
    )
    assert (
        http.post("/v1/jobs?wait=30&size=any", content=f"{SMALL}\n{SOLVED}").json()["solved"] == 2
    )


def test_a_jobs_bad_rules_store_nothing(deploy):
    here = deploy()
    with pytest.raises(SudokuqError, match="outside a 4×4 grid"):
        here.client.submit([SMALL], rules={"constraints": ONE_OF_EACH})
    assert here.job_keys() == []


def cage(value):
    return {"constraints": [{"type": "cage", "cells": [[0, 0]], "value": value}]}


def test_a_key_compares_rules_and_metadata_but_not_chunking(deploy):
    here, finer = deploy(namespace="own-keys"), deploy(namespace="own-keys", max_backlog_mb=0.1)
    first = here.client.submit(FEED * 40, key="feed")
    assert finer.client.submit(FEED * 40, key="feed").id == first.id
    different = [
        ([VALID, VALID], None),
        ([VALID, VALID], cage(1)),
        ([VALID, VALID], cage(2)),
        ([VALID, {"board": VALID, "rules": cage(1)}], None),
        ([VALID, {"board": VALID, "rules": cage(2)}], None),
        ([{"board": VALID, "rules": cage(2)}, VALID], None),
        ([VALID, {"board": VALID, "givens": VALID}], None),
        ([{"board": VALID, "givens": VALID}, VALID], None),
        ([VALID, {"board": VALID, "metadata": {"a": 1}}], None),
        ([VALID, {"board": VALID, "metadata": {"a": 2}}], None),
    ]
    for number, (boards, rules) in enumerate(different):
        job = here.client.submit(boards, rules=rules, key=str(number))
        assert here.client.submit(boards, rules=rules, key=str(number)).id == job.id
        for earlier in range(number):
            with pytest.raises(SudokuqError, match="other boards or rules"):
                here.client.submit(boards, rules=rules, key=str(earlier))
