import asyncio
import io
import json
import shutil
import subprocess
import sys
import threading

import pyarrow as pa
import pytest
from celery import Celery
from pyarrow import parquet

from sudokuq import AsyncClient, SudokuqError, read_boards, validate_many
from tests.formats.test_kinds import zipped
from tests.support.boards import INVALID, SOLVED, VALID, as_lines, generate, noise
from tests.support.deployment import dumped, json_lines
from tests.support.processes import ROOT, eventually

BOARDS = [
    VALID,
    INVALID,
    SOLVED,
    VALID[:80],
    "z" * 2 + VALID[2:],
    None,
    *as_lines(noise(3, filled=0.4)),
]
RULES = {"variants": ["diagonal", "anti-knight"]}


@pytest.fixture
def celery(service):
    url = service.settings.redis_url
    with Celery(broker=url, backend=url, set_as_current=False) as app:
        app.conf.task_default_queue = service.settings.namespace
        yield app


def test_every_interface_gives_the_same_verdicts(service, http, celery):
    async def awaited():
        async with AsyncClient() as client:
            job = await client.submit(BOARDS, rules=RULES)
            return dumped([verdict async for verdict in client.verdicts(job.id)])

    options = ["--format", "jsonl", *(f"--variant={name}" for name in RULES["variants"])]
    printed = json_lines(service.run("submit", "--wait", *options, stdin=json.dumps(BOARDS)).stdout)
    with service.as_environment():
        interfaces = {"async": asyncio.run(awaited())}
    interfaces["command"] = [
        {k: v for k, v in verdict.items() if k != "line"} for verdict in printed
    ]
    interfaces["sync"] = dumped(
        service.client.verdicts(service.client.submit(BOARDS, rules=RULES).id)
    )
    interfaces["http"] = http.post(
        "/v1/jobs?wait=30", json={"boards": BOARDS, "rules": RULES}
    ).json()["verdicts"]
    interfaces["celery"] = [
        celery.send_task("sudokuq.validate", [board, RULES]).get(30) | {"index": index}
        for index, board in enumerate(BOARDS)
    ]
    expected = dumped(validate_many(BOARDS, rules=RULES))
    assert {verdict["status"] for verdict in expected} == {"valid", "invalid", "malformed"}
    assert interfaces == dict.fromkeys(interfaces, expected)


def test_every_interface_gives_the_notes_in_its_own_words(service, http, tmp_path):
    path, text = tmp_path / "boards.csv", f"Monday\nid,puzzle\n1,{VALID}\n"
    path.write_text(text)
    submitted = service.run("submit", path)
    job_id = submitted.stdout.strip()
    (stored,) = json_lines(service.run("status", job_id, "--json").stdout)
    printed = "".join(f"sudokuq: {note}\n" for note in stored["notes"])
    assert submitted.stderr == service.run("result", job_id, "--wait").stderr == printed
    accepted = service.client.submit(read_boards(path))
    assert accepted.notes == service.client.job(accepted.id).notes
    assert accepted.notes == validate_many(read_boards(path)).notes
    archive = zipped(**{"boards.csv": text})  # Read in a process of its own.
    for option, notes in [
        ("--field", stored["notes"]),
        ("field=", accepted.notes),
        *(("?field=", http.post("/v1/jobs", content=c).json()["notes"]) for c in (text, archive)),
    ]:
        assert f"boards from field 'puzzle' ({option})" in notes[0]
        assert "skipped line 1," in notes[1]


def test_a_job_keeps_a_limited_number_of_notes(tmp_path):
    for number in range(60):
        (tmp_path / f"{number}.txt").write_text(f"Monday\n{VALID}\n")
    notes = validate_many(read_boards(tmp_path)).notes
    assert (len(notes), notes[-1]) == (51, "notes left out: 11")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (f"{VALID}\n{VALID[:80]}", VALID[:80]),
        (f"id,board\na,{VALID}\nb,123", "123"),
        (f"puzzle,answer\n{VALID},{SOLVED}\n{VALID[1:]},{SOLVED}", VALID[1:]),
        (f'{{"board": "{VALID}"}}\n{{"board": [[1, null]]}}', "[[1,null]]"),
        ('{"board": [[1, 2, 3, 4], [3, null, 1], [2, 1, 4, 3]]}', "1 2 3 4\n3 . 1\n2 1 4 3"),
        (f'{{"board": "{VALID}"}}\n{{"board": "12', '{"board": "12'),
        (f"{VALID}\n{'1' * 300}{'2' * 300}", f"{'1' * 100} … {'2' * 100}"),
    ],
)
def test_explain_quotes_what_was_refused(http, file, text):
    place = http.post("/v1/jobs?wait=30", content=file).headers["location"]
    (found,) = http.get(f"{place}/verdicts?explain=true&only=malformed").json()["verdicts"]
    assert (found["text"], found["error"].keys()) == (text, {"code", "message"})


def test_the_text_of_a_large_grid_has_its_short_row(http):
    rows = [[10 + row] * (16 - (row == 9)) for row in range(16)]
    (found,) = http.post("/v1/jobs?wait=30&explain=true", json={"board": rows}).json()["verdicts"]
    assert found["text"].splitlines()[:2] == ["…", " ".join(["19"] * 15)]


def test_explain_also_covers_unsolved_and_malformed_boards(http):
    place = http.post("/v1/jobs?wait=30", json={"boards": [VALID, SOLVED, "?"]}).headers["location"]
    unsolved, solved, malformed = http.get(f"{place}/verdicts?explain=true").json()["verdicts"]
    assert unsolved["sentences"] == ["no digit repeats, with 75 cells still empty"]
    assert ("sentences" in solved, malformed["sentences"]) == (
        False,
        [malformed["error"]["message"]],
    )


def test_a_job_can_keep_the_digits_of_its_first_boards_and_of_its_first_unsolved(http):
    boards = ["1" * 80, "1" + "." * 15, *[SOLVED] * 1500, *[VALID] * 1500]
    for body in ({"content": "\n".join(boards)}, {"json": {"boards": boards}}):
        place = http.post("/v1/jobs?wait=30&keep_digits=true&size=any", **body).headers["location"]
        found = http.get(f"{place}/verdicts?explain=true&limit=5000").json()["verdicts"]
        drawn = {v["index"]: "".join(c or "." for c in v["board"]) for v in found if "board" in v}
        assert drawn == {at: boards[at] for at in [*range(1, 1000), *range(1502, 2501)]}
    one = http.post("/v1/jobs?wait=30&keep_digits=true&explain=true", json={"board": SOLVED})
    assert one.json()["verdicts"][0]["board"] == list(SOLVED)


@pytest.mark.parametrize("protocol", [1, 2])
def test_the_task_takes_keywords_and_its_result_expires(service, celery, protocol):
    celery.conf.task_protocol = protocol
    result = celery.send_task("sudokuq.validate", kwargs={"board": VALID}, expires=60, priority=5)
    assert result.get(30)["valid"]
    assert 0 < service.redis.admin.ttl(f"celery-task-meta-{result.id}") <= 86400


def test_the_task_fails_on_senseless_rules(celery):
    with pytest.raises(ValueError, match=r"bad_input.*prime"):
        celery.send_task("sudokuq.validate", [VALID, {"size": 7}]).get(30)


def test_many_async_waits_share_a_few_connections(own_redis, deploy):
    deployment = deploy(own_redis())
    admin = deployment.redis.admin

    async def run():
        async with AsyncClient() as client:
            jobs = await asyncio.gather(*(client.submit([INVALID]) for _ in range(2000)))
            waits = asyncio.gather(*(client.wait(job.id, timeout=120) for job in jobs))
            await asyncio.to_thread(
                eventually, lambda: len(admin.pubsub_channels()) == 2000, 60, 0.2
            )
            assert len(admin.client_list()) <= 12
            deployment.worker(wait=False)
            return await waits

    with deployment.as_environment():
        assert [job.invalid for job in asyncio.run(run())] == [1] * 2000


def test_a_blocked_input_leaves_the_loop_free_and_cancelling_leaves_nothing(deploy):
    deployment, blocked, released = (
        deploy(max_backlog_mb=1, lease=600),
        threading.Event(),
        threading.Event(),
    )

    def boards():
        yield from as_lines(generate(10_000))
        blocked.set()
        released.wait(60)
        yield from as_lines(generate(10_000))

    async def run():
        async with AsyncClient() as client:
            upload = asyncio.create_task(client.submit(boards()))
            await asyncio.to_thread(blocked.wait, 60)
            assert (await client.status()).waiting_boards > 0
            upload.cancel()
            await asyncio.wait([upload])
            released.set()
            with pytest.raises(SudokuqError, match="no job"):
                await client.job("missing")

    with deployment.as_environment():
        asyncio.run(run())
    assert deployment.job_keys() == []


@pytest.mark.parametrize(
    ("runner", "example"),
    [
        ("sh", "curl.sh"),
        (sys.executable, "sync_client.py"),
        (sys.executable, "async_client.py"),
        (sys.executable, "celery_client.py"),
        ("node", "node/http.mjs"),
    ],
    ids=lambda value: value.rpartition("/")[2],
)
@pytest.mark.sample(3, rest="slow")
def test_examples(service, http, program, tmp_path, runner, example):
    copy = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if example == "curl.sh":
        program("curl")
    env = service.env | {"SUDOKUQ_GATEWAY": str(http.base_url)}
    done = subprocess.run(
        [program(runner), copy / example], env=env, capture_output=True, text=True, timeout=90
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "invalid" in done.stdout


def test_a_refusal_keeps_its_choices_if_another_process_read_the_body(http):
    table = pa.table({"a": [VALID], "b": [VALID], "c": [INVALID]})
    parquet.write_table(table, packed := io.BytesIO())
    refusal = http.post("/v1/jobs", content=packed.getvalue()).json()
    assert (refusal["code"], refusal["choices"]) == ("bad_input", {"field": ["a", "b", "c"]})
