"""A puzzle app's back end: it submits each player's board, and is told the verdict by a webhook.

    export SUDOKUQ_WEBHOOK_SECRET="whsec_$(openssl rand -base64 32)"
    uvicorn --app-dir examples/backend --factory app:from_env --port 8001 &
    sudokuq notify http://127.0.0.1:8001/verdicts --owner puzzle-app

It needs sudokuq or sudokuq-client, fastapi, uvicorn and standardwebhooks.
"""

import os

from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel
from standardwebhooks import Webhook, WebhookVerificationError

from sudokuq import AsyncClient

OWNER = "puzzle-app"
PUZZLE = "12..34.........."


class Answer(BaseModel):
    player: int
    attempt: int
    board: str


def create_app(client: AsyncClient, secret: str) -> FastAPI:
    app, webhook = FastAPI(), Webhook(secret)
    results: dict[int, dict[int, bool]] = {}

    @app.post("/answers", status_code=202)
    async def submit(answer: Answer) -> dict[str, str]:
        job = await client.submit(
            [answer.board],
            givens=[PUZZLE],
            key=f"{answer.player}/{answer.attempt}",  # A second click makes no second job.
            owner=OWNER,
            metadata={"player": answer.player, "attempt": answer.attempt},
        )
        return {"job": job.id}

    @app.post("/verdicts", status_code=204)
    async def receive(request: Request) -> None:
        try:
            event = webhook.verify(await request.body(), dict(request.headers))
        except (WebhookVerificationError, ValueError):
            raise HTTPException(401) from None
        job = event["data"]
        # An event may come twice, and this does the same again. A job that is gone has no metadata.
        if event["type"] == "job.done" and job["metadata"]:
            attempts = results.setdefault(job["metadata"]["player"], {})
            attempts[job["metadata"]["attempt"]] = job["solved"] == 1

    @app.get("/players/{player}")
    async def solved_by_attempt(player: int) -> dict[int, bool]:
        return results.get(player, {})

    return app


def from_env() -> FastAPI:
    return create_app(AsyncClient(), os.environ["SUDOKUQ_WEBHOOK_SECRET"])
