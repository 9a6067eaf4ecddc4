"""The back end's own test, with no server and no worker: `pytest examples/backend`."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from app import OWNER, create_app
from fastapi.testclient import TestClient
from standardwebhooks import Webhook

from sudokuq import AsyncClient, Client

SECRET = "whsec_" + "c2VjcmV0" * 4
SOLUTION = "1234341221434321"


@pytest.fixture
def url() -> str:
    return f"memory://{uuid4()}"


@pytest.fixture
def web(url: str) -> Iterator[TestClient]:
    with TestClient(create_app(AsyncClient(url), SECRET)) as web:
        yield web


def play_the_notifier(url: str, web: TestClient, job_id: str, secret: str) -> int:
    with Client(url) as client:
        verdicts = [verdict.model_dump(mode="json") for verdict in client.verdicts(job_id)]
        (event,) = [e for e in client.events(owner=OWNER, timeout=0) if e.data.id == job_id]
    content, now = event.model_dump(mode="json", exclude={"cursor"}), datetime.now(UTC)
    content["data"]["verdicts"] = verdicts
    body = json.dumps(content)
    headers = {
        "webhook-id": event.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(event.id, now, body),
    }
    return web.post("/verdicts", content=body, headers=headers).status_code


def answer(web: TestClient, attempt: int, board: str) -> str:
    response = web.post("/answers", json={"player": 7, "attempt": attempt, "board": board})
    return str(response.json()["job"])


def test_a_player_learns_which_attempt_solved_the_puzzle(url: str, web: TestClient) -> None:
    for attempt, board in enumerate([SOLUTION.replace("4", "1"), SOLUTION]):
        job_id = answer(web, attempt, board)
        assert answer(web, attempt, board) == job_id
        assert play_the_notifier(url, web, job_id, SECRET) == 204
    assert web.get("/players/7").json() == {"0": False, "1": True}


def test_a_forged_verdict_is_refused(url: str, web: TestClient) -> None:
    assert play_the_notifier(url, web, answer(web, 0, SOLUTION), "whsec_" + "Zm9yZ2Vk" * 4) == 401
    assert web.get("/players/7").json() == {}
