"""`sudokuq notify`, with real processes and a receiver that misbehaves."""

import re
import time
from base64 import b64encode
from email.utils import formatdate
from itertools import pairwise
from random import Random

import httpx
import pytest
from standardwebhooks import Webhook

from sudokuq import Rules, validate_many
from sudokuq.ledger import notifiers
from sudokuq.ledger.keys import ANY
from sudokuq_producer.local.stack import is_listening
from sudokuq_producer.notifier import Receiver as Target
from sudokuq_producer.notifier import _seconds_in
from tests.support.boards import INVALID, SOLVED, VALID
from tests.support.deployment import dumped, sudokuq
from tests.support.ports import free_port
from tests.support.processes import DURABLE, ROOT, eventually
from tests.support.proxy import LossyProxy
from tests.support.receiver import SECRET, Receiver
from tests.support.resident import peak_megabytes

LONGEST = 1 << 16
CAGE = {"type": "cage", "cells": [[0, column] for column in range(5)], "value": 15}
NEXT_SECRET = f"whsec_{b64encode(bytes(range(1, 33))).decode()}"
TRACEPARENT = f"00-{'ab' * 16}-{'cd' * 8}-01"


@pytest.fixture
def receiver(resources):
    return resources.enter_context(Receiver())


@pytest.fixture
def impatient(run_first):
    """The variables that make a notifier wait 1 s for an answer."""
    code = "from sudokuq_producer import notifier; notifier.ANSWER_SECONDS = 1"
    return run_first(code)


def cancelled(here, **options):
    """A job that has ended, with no need of a worker."""
    return here.client.cancel(here.client.submit([VALID], **options).id)


def test_a_webhook_is_the_event_with_the_verdicts_of_a_small_job(deploy, receiver):
    here = deploy()
    here.worker()
    client, boards = here.client, [INVALID, VALID] * 50
    gone = client.submit([VALID], owner="a", metadata={"n": 1}, traceparent=TRACEPARENT)
    client.delete(client.wait(gone.id).id)
    secrets = {"SUDOKUQ_WEBHOOK_SECRET": f" {NEXT_SECRET}  {SECRET}\n"}
    receiver.notifier(here, "--owner", "a", "--name", "of-a", **secrets)
    client.submit([VALID], owner="b")
    small = client.submit(boards, owner="a", metadata={"n": 2})
    large = client.submit([*boards, VALID], owner="a")
    eventually(lambda: len(receiver.delivered()) == 3)
    expected = {e["data"]["id"]: e for e in dumped(client.events(owner="a", timeout=0))}
    expected[gone.id]["data"]["verdicts"] = None
    expected[small.id]["data"]["verdicts"] = dumped(validate_many(boards))
    for event in expected.values():
        del event["cursor"]
    assert (receiver.delivered(), large.id in expected) == (expected, True)
    posts = [receiver.tries(job)[0] for job in (gone, small)]
    assert [post.headers["traceparent"] for post in posts] == [TRACEPARENT, None]
    for post in posts:
        assert Webhook(NEXT_SECRET).verify(post.body, dict(post.headers)) == post.event
    eventually(lambda: client.status().notifiers[0].behind_seconds == 0)
    assert "notifier        of-a (owner a): 0.0 s behind" in here.run("status").stdout


def test_verdicts_are_null_just_where_the_body_would_be_too_long(deploy, receiver):
    here = deploy(max_backlog_mb=0.1)  # So that these jobs have several chunks.
    here.worker()
    receiver.notifier(here)

    def post_of(padding):
        boards = [{"board": INVALID, "metadata": {"a": "a" * 380}}] * 90
        job = here.client.submit(boards, metadata={"a": "a" * padding})
        (post,) = eventually(lambda: receiver.tries(job))
        return post.length, post.event["data"]["verdicts"], dumped(here.client.verdicts(job.id))

    room = LONGEST - post_of(0)[0]
    length, sent, verdicts = post_of(room)
    assert (length, sent) == (LONGEST, verdicts)
    assert post_of(room + 1)[1] is None


@pytest.mark.parametrize("count", [1, 101])
def test_a_job_that_is_too_long_by_itself_says_what_it_leaves_out(service, receiver, count):
    rules, owner = {"constraints": [CAGE] * 1000}, f"long-{count}"
    options = {"owner": owner, "metadata": {"a": "😀" * 4090}, "key": "😀" * 1024}
    job = service.client.wait(service.client.submit([VALID] * count, rules=rules, **options).id)
    with receiver.notifier(service, "--owner", owner, "--name", owner):
        (post,) = eventually(lambda: receiver.tries(job))
    service.run("notify", "--forget", owner)
    (expected,), data = dumped([job]), post.event["data"]
    expected["rules"]["constraints"] = None
    assert "left out" in data["notes"].pop()
    assert data == expected | ({"verdicts": None} if count == 1 else {})
    assert post.length <= LONGEST


@pytest.mark.slow
@pytest.mark.parametrize(
    ("jobs", "boards", "rules"),
    [
        (16, [[[1] * 25] * 25] * 100, {"variants": ["anti-knight", "anti-king"]}),
        (64, [VALID], {"constraints": [CAGE] * 10_000}),
        (64, [{"board": SOLVED, "metadata": {"a": "é" * 8000}}] * 60, None),
    ],
    ids=["collisions", "rules", "metadata"],
)
def test_costly_jobs_keep_the_notifier_below_250_mb(
    deploy, receiver, run_first, jobs, boards, rules
):
    here = deploy()
    here.worker()
    rules = rules and Rules(**rules)
    for _ in range(jobs):
        here.client.submit(boards, rules=rules)
    eventually(lambda: here.total("done") == jobs, 60)
    notifier = receiver.notifier(here, **run_first(""))  # A fork would bring others' imports.
    eventually(lambda: len(receiver.delivered()) == jobs, 120)
    assert peak_megabytes(notifier) < 250
    assert max(post.length for post in receiver.posts) <= LONGEST


def test_a_refused_event_is_tried_again_and_holds_up_no_other(deploy, receiver, impatient):
    here = deploy()
    answers = [500, (302, {"Location": "/elsewhere"}), "hang", "trickle", "drop"]
    answers.append((429, {"Retry-After": "3"}))
    jobs = [cancelled(here, metadata={"answer": at}) for at in range(len(answers))]
    receiver.answer = lambda e: (
        answers[e["data"]["metadata"]["answer"]] if e["data"]["metadata"] else 200
    )
    notifier = receiver.notifier(here, "--name", "n", **impatient)
    others = {cancelled(here).id for _ in range(100)}
    eventually(lambda: receiver.delivered().keys() == others)
    eventually(
        lambda: min(len(receiver.tries(job)) for job in jobs) >= 2 < len(receiver.tries(jobs[0]))
    )
    first, second, *_ = (b.at - a.at for a, b in pairwise(receiver.tries(jobs[0])))
    honoured, *_ = (b.at - a.at for a, b in pairwise(receiver.tries(jobs[-1])))
    assert (first >= 1, second >= 2, honoured >= 3) == (True, True, True)
    assert {post.path for post in receiver.posts} == {"/hook"}
    (status,) = here.client.status().notifiers
    assert (status.pending, status.behind_seconds >= 3) == (6, True)
    assert 'sudokuq_notifier_pending{name="n"} 6.0' in here.gateway().get("/metrics").text
    for job in jobs:
        assert re.search(rf"^\d+-\d+-\d+T[\d:.]+Z .* did not take .*{job.id}", notifier.log, re.M)


def test_a_410_stops_it_and_every_event_stays(deploy, receiver):
    here, answers = deploy(), {"taken": 204, "hanging": "hang", "last": 410}
    receiver.answer = lambda event: answers[event["data"]["key"]]
    notifier, jobs = receiver.notifier(here, "--name", "n"), []
    for key in answers:
        jobs.append(cancelled(here, key=key))
        eventually(lambda: receiver.tries(jobs[-1]))
        eventually(lambda: here.client.status().notifiers[0].pending == len(jobs) - 1)
    assert notifier.popen.wait(10) == 3
    assert re.search(f"Z .*{jobs[-1].id}: status 410.* its events stay", notifier.log)
    jobs.append(cancelled(here))
    receiver.answer = lambda event: 204
    for due in {f"{here.keys_of(job.id).due}n" for job in jobs}:  # Spares the wait for the lease.
        here.redis.admin.zunionstore(due, {due: 0})
    receiver.notifier(here, "--name", "n")
    eventually(lambda: len(receiver.delivered()) == len(jobs))
    statuses = [[post.status for post in receiver.tries(job)] for job in jobs]
    assert statuses == [[204], ["hang", 204], [410, 204], [204]]


def test_what_is_delivered_just_after_a_410_is_not_kept(deploy, receiver):
    here = deploy()
    slow, gone = cancelled(here, key="slow"), cancelled(here, key="gone")

    def answer(event):
        if event["data"]["id"] == gone.id:
            return 410
        eventually(lambda: receiver.tries(gone))
        return 204

    receiver.answer = answer
    assert receiver.notifier(here, wait=False).popen.wait(30) == 3
    assert (len(receiver.tries(slow)), here.client.status().notifiers[0].pending) == (1, 1)


def test_from_now_skips_earlier_events_only_for_a_new_name(deploy, receiver):
    here = deploy()
    # As if the other partitions had been away for all of that notifier's run.
    here.ledger.run(here.ledger.partitions[0], "start_notifier", name="old", owner="", tag=ANY)
    earlier = {cancelled(here, key=str(n)).id for n in range(30)}  # In many partitions.
    with receiver.notifier(here, "--name", "new", "--from", "now"):
        jobs = [cancelled(here)]
        eventually(lambda: receiver.posts and not here.client.status().notifiers[0].pending)
    jobs += [cancelled(here, key=f"while it is stopped {n}") for n in range(30)]
    receiver.notifier(here, "--name", "new", "--from", "now")
    later = {job.id for job in jobs}
    eventually(lambda: receiver.delivered().keys() >= later)
    assert receiver.delivered().keys() == later
    notifiers.start_from_now(here.ledger, "old", None)
    taken = notifiers.take(here.ledger, "old", None, [], notifiers.Room(999, 0), 60)
    assert {event.job.id for event, _ in taken.events} == earlier | later


@pytest.mark.slow
@pytest.mark.one_server
def test_each_outage_of_redis_is_logged_once_with_its_end(deploy, receiver, resources):
    here = deploy()
    proxy = resources.enter_context(LossyProxy(here.redis.port))
    notifier = receiver.notifier(here, SUDOKUQ_REDIS_URL=proxy.url)
    for outages in (1, 2):
        for proxy.cut, words in [(True, "until it is back"), (False, "Redis is back")]:
            eventually(lambda words=words, n=outages: notifier.log.count(words) == n)


def test_an_interim_answer_is_not_taken_for_the_answer(deploy, receiver):
    here, answers = deploy(), iter([204, 500, 204])
    receiver.interim, receiver.answer = b"HTTP/1.1 103 Early Hints\r\n\r\n", lambda _: next(answers)
    receiver.notifier(here)
    jobs = []
    for _ in range(2):
        jobs.append(cancelled(here))
        eventually(lambda: len(receiver.delivered()) == len(jobs))
    eventually(lambda: not here.client.status().notifiers[0].pending)
    assert [[post.status for post in receiver.tries(job)] for job in jobs] == [[204], [500, 204]]


@pytest.mark.parametrize(
    ("url", "host", "port"),
    [("https://[::1]/hook", "::1", 443), ("http://me:secret@[::1]:81/", "::1", 81)],
)
def test_a_url_may_name_an_ipv6_address(monkeypatch, url, host, port):
    monkeypatch.setenv("SUDOKUQ_WEBHOOK_SECRET", b64encode(bytes(24)).decode())  # The shortest.
    target = Target(url)
    assert (target.host, target._url.port) == (host, port)


def test_a_login_in_the_url_is_sent_and_never_shown(deploy, receiver):
    here, receiver.answer = deploy(), lambda event: 500
    receiver.url = receiver.url.replace("//", "//me:top%20secret%E2%82%AC@")
    cancelled(here)
    process = receiver.notifier(here)
    eventually(lambda: "did not take" in process.log)
    login = receiver.posts[0].headers["Authorization"]
    assert login == f"Basic {b64encode('me:top secret€'.encode()).decode()}"
    assert "secret" not in process.log


def test_long_headers_and_any_encoding_of_the_answer_are_taken(deploy, receiver):
    here, headers = deploy(), {"Content-Encoding": "br", "Content-Security-Policy": "a" * 20_000}
    receiver.answer = lambda event: (200, headers)
    cancelled(here)
    receiver.notifier(here)
    eventually(lambda: receiver.posts and not here.client.status().notifiers[0].pending)
    assert len(receiver.posts) == 1


def test_retry_after_may_be_a_date_or_junk():
    assert 50 < _seconds_in(formatdate(time.time() + 60, usegmt=True)) <= 60
    assert _seconds_in("soon") == _seconds_in("") == 0


def test_it_goes_on_where_it_stopped_and_two_share_the_work(deploy, receiver):
    here = deploy()
    first = receiver.notifier(here)
    jobs = [cancelled(here)]
    eventually(lambda: receiver.posts and not here.client.status().notifiers[0].pending)
    first.popen.terminate()
    assert first.popen.wait() == 0
    jobs.append(cancelled(here))
    for _ in range(2):
        receiver.notifier(here)
    jobs += [cancelled(here) for _ in range(50)]
    eventually(lambda: len(receiver.delivered()) == len(jobs))
    assert len(receiver.posts) == len(jobs)


@pytest.mark.slow
def test_nothing_is_lost_when_the_notifier_and_redis_are_killed(
    own_redis, deploy, receiver, impatient
):
    redis, random = own_redis(*DURABLE), Random(1)
    here, dice = deploy(redis), Random(2)
    here.worker()
    receiver.answer = lambda event: dice.choice([204, 204, 204, 204, 503, "hang", "drop"])
    notifier, jobs = receiver.notifier(here, **impatient), set()
    for strike in random.sample(["notifier", "redis"] * 4, 8):
        moment = len(receiver.posts) + random.randint(1, 30)
        jobs |= {here.client.submit([VALID]).id for _ in range(40)}
        eventually(lambda moment=moment: len(receiver.posts) >= moment, 60, every=0.001)
        if strike == "redis":
            redis.restart()
        else:
            notifier.kill()
            notifier = receiver.notifier(here, **impatient)
    receiver.answer = lambda event: 204
    eventually(lambda: receiver.delivered().keys() == jobs, 120)
    assert {post.status for post in receiver.posts} == {204, 503, "hang", "drop"}


@pytest.mark.parametrize(
    ("arguments", "secret", "words"),
    [
        (["URL"], "", "SUDOKUQ_WEBHOOK_SECRET is not set"),
        (["URL"], "whsec_not-base64!", "is not base64"),
        (["URL"], f"whsec_{b64encode(bytes(23)).decode()}", "shorter than 24 bytes; make one with"),
        (["URL"], f"{SECRET} whsec_AAAA", "secret 2 of SUDOKUQ_WEBHOOK_SECRET is shorter"),
        (["ftp://127.0.0.1/"], SECRET, "must be http://"),
        (["URL", "--name", "a b"], SECRET, "a notifier's name has"),
        (["--forget", "nobody"], "", "there is no notifier 'nobody'"),
        ([], SECRET, "give a URL"),
    ],
)
def test_it_refuses_to_start(deploy, receiver, arguments, secret, words):
    here = deploy()
    arguments = [receiver.url if word == "URL" else word for word in arguments]
    done = sudokuq("notify", *arguments, env=here.env | {"SUDOKUQ_WEBHOOK_SECRET": secret})
    assert (done.returncode, words in done.stderr, here.job_keys()) == (2, True, [])


def test_the_example_back_end_gets_its_verdicts(service, resources):
    port, secret = free_port(), {"SUDOKUQ_WEBHOOK_SECRET": SECRET}
    app = ("--app-dir", ROOT / "examples/backend", "--factory", "app:from_env", "--port", port)
    resources.enter_context(service.start("uvicorn", *app, **secret))
    web = resources.enter_context(
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
    )
    eventually(lambda: is_listening(port), 60)
    notify = ("notify", f"{web.base_url}/verdicts", "--owner", "puzzle-app", "--name", "example")
    with service.start("sudokuq", *notify, **secret):
        web.post("/answers", json={"player": 7, "attempt": 1, "board": "1234341221434321"})
        assert eventually(lambda: web.get("/players/7").json(), 60) == {"1": True}
    assert service.run("notify", "--forget", "example").stdout == "example forgotten\n"
