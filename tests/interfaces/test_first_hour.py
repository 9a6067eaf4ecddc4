"""What another system meets first: the quick start, a board's object, a trace, a search."""

import json
import re
import shutil
from dataclasses import replace
from http.client import HTTPResponse

import pytest

from sudokuq.ledger import uploads
from tests.interfaces.crowd import open_request
from tests.interfaces.test_gateway import ONE, problem
from tests.ledger.chunks import chunks_of
from tests.project.test_docs import BLOCK
from tests.support.boards import INVALID, SOLVED, VALID
from tests.support.deployment import Deployment
from tests.support.ports import free_port
from tests.support.processes import ROOT, eventually, run
from tests.support.receiver import Receiver

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
ITEM = {"id": "a", "board": SOLVED, "givens": VALID, "metadata": {"player": 7}}
MISTAKES = [
    'api.POST("/v1/jobs", { body: { bords: [""] } })',
    'api.POST("/v1/jobs", { body: { board: "", rules: { variants: ["diagnal"] } } })',
    'api.POST("/v1/jobs", { body: { board: "", rules: { constraints: [{ type: "cage" }] } } })',
    'api.GET("/v1/jobs", { params: { query: { state: "finished" } } })',
    'api.GET("/v1/jobs/{id}/verdicts", { params: { path: { id }, query: { only: ["bad"] } } })',
    "page.rules.constraints.length",
]
VARYING = {"id", "created_at", "finished_at", "expires_at"}


@pytest.fixture(scope="module")
def logged(redis, tmp_path_factory):
    with Deployment(redis, tmp_path_factory.mktemp("first-hour")) as here:
        here.worker(wait=False)
        yield here, here.gateway("--access-log")


def cut_to(shown, found):
    """`found`, with only the keys that are shown."""
    if isinstance(shown, dict):
        return {key: cut_to(value, found[key]) for key, value in shown.items()}
    return (
        [cut_to(*pair) for pair in zip(shown, found, strict=True)] if type(shown) is list else found
    )


def test_the_quick_start(deploy, program):
    here, programs = deploy(), [program(name) for name in ("sh", "curl", "openssl")]
    here.worker(wait=False)
    first, second = (ROOT / "docs/guides" / name for name in ("get-started.md", "submit.md"))
    _, once_running = first.read_text().split("## Check a board\n")
    page = (once_running + second.read_text()).replace("9000", str(free_port()))
    blocks = BLOCK.findall(page.replace("http://127.0.0.1:8000", str(here.gateway().base_url)))
    code = {kind: [text for _, its, text in blocks if its == kind] for _, kind, _ in blocks}
    (receiver,) = (text for name, _, text in blocks if name == "receiver.py")
    (here.folder / "receiver.py").write_text(receiver)
    shell = here.start(programs[0], "-ec", "echo\n".join([f"cd '{here.folder}'\n", *code["sh"]]))
    lines = "".join(code["text"]).splitlines()
    eventually(lambda: all(line in shell.log for line in lines) or not shell.alive, 60)
    assert shell.alive, shell.log

    answers = [json.loads(line) for line in re.findall(r'^\{".*', shell.log, re.MULTILINE)]
    whole, *parts = map(json.loads, code["json"])
    assert answers[0] == whole | {key: answers[0][key] for key in VARYING}
    assert cut_to(parts, answers[1:]) == parts


@pytest.mark.slow
def test_the_examples_that_need_npm(logged, program, tmp_path):
    program("redis-server")  # celery-node's Redis client does not get on with fakeredis.
    (here, http), folder = logged, shutil.copytree(ROOT / "examples/node", tmp_path / "node")
    options = {"cwd": folder, "env": here.env | {"SUDOKUQ_GATEWAY": str(http.base_url)}}
    installed = run(program("npm"), "install", "--no-audit", "--no-fund", **options)
    assert installed.returncode == 0, installed.stderr
    celery = run(program("node"), "celery.mjs", **options)
    assert (celery.returncode, celery.stderr, "invalid" in celery.stdout) == (0, "", True)

    with (folder / "typed.ts").open("a") as source:  # Types that allow anything would pass too.
        source.writelines(f"// @ts-expect-error\n() => {mistake};\n" for mistake in MISTAKES)
    typed = run(program("npm"), "run", "--silent", "typed", **options)
    assert typed.returncode == 0, typed.stdout + typed.stderr
    assert typed.stdout.splitlines()[-7:] == [
        "classic invalid 7",
        "  4 repeats in a row: r1c1 r1c2",
        "  4 repeats in a box: r1c1 r1c2",
        "killer invalid undefined",
        "  the cage at (0, 0) adds up to 3, not 4",
        "1 invalid, with cages of 4",
        "player 7: done,done",
    ]


@pytest.mark.parametrize("padding", [0, 1000, 70_000])
@pytest.mark.parametrize("said", ["application/json", "application/x-www-form-urlencoded"])
def test_a_body_that_is_one_boards_object_is_that_item(http, padding, said):
    def submit(body, query=""):
        text = json.dumps(body).replace("{", "{" + " " * padding, 1)
        path, headers = f"/v1/jobs?wait=30&{query}", {"Content-Type": said}
        return http.post(path, content=text, headers=headers).json()

    expected = submit({"boards": [ITEM]})["verdicts"]
    assert expected[0]["changed_givens"]
    for first in ITEM:
        job = submit({first: None} | ITEM)
        assert (job["verdicts"], job["metadata"], job["notes"]) == (expected, {"player": 7}, [])
    job = submit(ITEM, 'metadata={"night":1}')
    assert (job["verdicts"], job["metadata"]) == (expected, {"night": 1})


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"bords": [SOLVED]}, 'did you mean "boards"?'),
        ({"bords": [SOLVED], "givens": [VALID]}, 'did you mean "boards"?'),
        ({"board": SOLVED, "metdata": {}}, 'did you mean "metadata"?'),
        ({"board": SOLVED, "ttl": 60}, "the query parameter ?ttl="),
        (ONE | {"ttl": 60}, "the query parameter ?ttl="),
        ({"boards": [VALID] * 1000, "ttl": 60}, "the query parameter ?ttl="),
        (ONE | {"variants": ["diagonal"]}, 'put it inside "rules"'),
        (ONE | {"idempotencyKey": "k"}, "the header Idempotency-Key"),
        ({"board": SOLVED, "idempotency_key": "k"}, "the header Idempotency-Key"),
        (ONE | {"player": 7}, 'your own keys go in "metadata"'),
        (f'{{"boards": ["{INVALID}"], "boards": ["{VALID}"]}}', "the key 'boards' twice"),
        (f'{{"boards": ["{INVALID}"],{" " * 70_000}"boards": [1]}}', "the key 'boards' twice"),
        (f'{{"boards": [{{"board": "{INVALID}", "board": "{VALID}"}}]}}', "the key 'board' twice"),
        (f'{{"board": "{VALID}", "metadata": {{}}, "metadata": {{}}}}', "the key 'metadata' twice"),
    ],
    ids=lambda value: "" if len(str(value)) > 45 else None,
)
def test_a_key_in_the_wrong_place_is_refused_with_the_right_one(http, body, advice):
    answer = http.post("/v1/jobs", content=body if isinstance(body, str) else json.dumps(body))
    assert problem(answer) == (422, "bad_input")
    assert answer.json()["detail"].endswith(advice)


def test_other_json_is_a_file_and_its_job_says_so(http):
    def submit(text, said="application/x-www-form-urlencoded", query=""):
        job = http.post(f"/v1/jobs?{query}", content=text, headers={"Content-Type": said}).json()
        told = [note.partition(";")[0] for note in job["notes"] if "read as a file" in note]
        return job["total"], job["metadata"], told

    as_file = "the body was read as a file"
    record = json.dumps(ITEM | {"board_id": 3})
    assert submit(record) == (1, {"player": 7}, [f"{as_file}, since it has 'board_id'"])
    bank = json.dumps({"title": "Bank", "boards": [VALID, INVALID], "metadata": "mine"})
    assert submit(bank) == (2, None, [f"{as_file}, since it has 'title', 'boards', 'metadata'"])
    assert submit(json.dumps([ITEM, ITEM]), "application/json") == (2, None, [as_file])
    assert submit(f"{json.dumps(ITEM)}\n" * 2) == (2, None, [])
    assert submit(json.dumps(ITEM), "application/octet-stream") == (1, None, [])
    for query in ("givens_field=none", "givens_field=givens", "symbols=1-9"):
        assert submit(json.dumps(ITEM), query=query) == (1, {"player": 7}, [as_file])
    fields = json.dumps({"metadata": {}, "board": VALID, "ttl": 3, "roles": 3})
    assert submit(fields, "application/octet-stream") == (1, None, [])
    assert submit(fields, query="input_format=json") == (1, None, [])


@pytest.mark.parametrize("padding", ["", " " * 2000])
def test_a_broken_submission_is_not_taken_for_json_lines(http, padding):
    item, start = json.dumps({"board": SOLVED}), '{"rules": {"variants": ["diagonal"]},' + padding
    for body in (
        f'{start}"boards": [\n{item}\n{item}\n]}}',
        f'{start}"boards": [{item}\n{item}]}}',
    ):
        assert problem(http.post("/v1/jobs", content=body)) == (422, "bad_input")
    twice = f'{{"metadata": {{}}, "boards": ["{SOLVED}"]{padding}}}\n' * 2
    assert problem(http.post("/v1/jobs", content=twice)) == (422, "bad_input")


@pytest.mark.parametrize("count", [1, 150, 1001])
def test_a_poll_that_waits_has_the_verdicts_that_a_submit_has(http, count):
    for query in ("wait=30", "wait=30&explain=true", "wait=30&explain=true&one_based=true"):
        submitted = http.post(f"/v1/jobs?{query}", json={"boards": [INVALID] * count})
        place, job = submitted.headers["location"], submitted.json()
        assert http.get(f"{place}?{query}").json() == job
        paged = http.get(f"{place}/verdicts?{query.removeprefix('wait=30')}").json()["verdicts"]
        assert job.pop("verdicts", None) == (paged if count <= 1000 else None)
        assert http.get(place).json() == job


def test_a_requests_id_leads_to_its_job_and_its_trace_reaches_the_webhook(logged, resources):
    (here, http), receiver = logged, resources.enter_context(Receiver())
    headers = {"X-Request-ID": "move-17", "traceparent": TRACE}
    answer = http.post("/v1/jobs?wait=30", json=ONE, headers=headers)
    assert (answer.headers["x-request-id"], answer.json()["traceparent"]) == ("move-17", TRACE)
    job_id = eventually(lambda: re.search(r" request=move-17 job=(\w+)\n", http.process.log))[1]
    assert job_id == answer.json()["id"]
    receiver.notifier(here, wait=False)
    (post,) = eventually(lambda: receiver.tries(here.client.job(job_id)), 60)
    assert post.headers["traceparent"] == post.event["data"]["traceparent"] == TRACE
    http.delete(answer.headers["location"])
    events = http.get("/v1/events").json()["events"]
    assert [e["data"]["traceparent"] for e in events if e["data"]["id"] == job_id] == [TRACE]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (f"01{TRACE[2:]}-more", TRACE),
        (f"{TRACE}-more", None),
        (f"ff{TRACE[2:]}", None),
        (TRACE.upper(), None),
        (f"00-{'0' * 32}{TRACE[35:]}", None),
        (f"{TRACE[:36]}{'0' * 16}-01", None),
        (f"01{TRACE[2:]}\tann", None),
        ("", None),
    ],
)
def test_a_traceparent_is_read_as_its_standard_says(http, given, kept):
    for body in (ONE, {"boards": [VALID] * 200}):
        place = http.post("/v1/jobs", json=body, headers={"traceparent": given}).headers["location"]
        assert http.get(place).json()["traceparent"] == kept


def test_every_answer_has_an_id(logged):
    _, http = logged
    answers = [http.get(path) for path in ("/", "/page/main.js", "/nowhere", "/v1/jobs/unknown")]
    answers.append(http.post("/v1/jobs", json=ONE, headers={"Origin": "null"}))
    for unfit in (b"a job=forged", b"x" * 201, b"\xe9", b""):
        answers.append(http.get("/healthz", headers={"X-Request-ID": unfit}))
    made = {answer.headers["x-request-id"] for answer in answers}
    assert len(made) == len(answers)
    assert all(re.fullmatch("[0-9a-f]{32}", each) for each in made)
    eventually(lambda: all(f" request={each} job=-\n" in http.process.log for each in made))
    with open_request(http, "NOT HTTP") as connection:
        (garbled := HTTPResponse(connection)).begin()
    assert (garbled.status, len(garbled.headers["x-request-id"])) == (400, 32)


def test_one_call_finds_a_players_jobs_among_thousands(deploy):
    here, (chunk,) = deploy(), chunks_of("any", 1)

    def of_player(number):
        terms = chunk.terms._replace(metadata=b'{"player":%d}' % (number % 1500))
        return replace(chunk, job_id=f"{number % 256:02x}-{number}", terms=terms)

    uploads.submit(here.ledger, [*map(of_player, range(3100))])
    http, query = here.gateway(), {"metadata": '{"player": 7}', "since": "12h"}
    page = http.get("/v1/jobs", params=query).json()
    assert ([job["metadata"] for job in page["jobs"]], page["next"]) == ([{"player": 7}] * 3, None)
    first = http.get("/v1/jobs", params=query | {"limit": 2}).json()
    rest = http.get("/v1/jobs", params=query | {"cursor": first["next"]}).json()
    assert (len(first["jobs"]), first["jobs"] + rest["jobs"]) == (2, page["jobs"])
    assert problem(http.get("/v1/jobs?metadata=7")) == (422, "bad_input")
