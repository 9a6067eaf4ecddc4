"""What a type checker must take, and what it must refuse: an unused `ignore` is an error."""

from datetime import timedelta
from typing import assert_type

from sudokuq import (
    AsyncClient,
    Board,
    Boards,
    Client,
    Constraint,
    JobState,
    Rules,
    SudokuqError,
    Verdict,
    VerdictKind,
    Violation,
    read_boards,
)


def rules() -> list[Rules]:
    cage = {"type": "cage", "cells": ["r1c1", "r1c2"], "value": 3}
    arrow = Constraint(type="arrow", bulb=["r1c1"], cells=[[0, 1], (0, 2)])
    assert_type(arrow.cells, tuple[tuple[int, int], ...])
    return [
        Rules(size="any", variants=["diagonal"], box=[2, 3]),
        Rules(regions="AABBAABBCCDDCCDD", constraints=[cage, arrow]),
        Rules(regions=[[0, 0, 1, 1], [0, 0, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]]),
        Rules(variant=["diagonal"]),  # type: ignore[call-arg]
        Rules(box="2x3"),  # type: ignore[arg-type]
    ]


def blocking(client: Client, board: Board, kinds: list[VerdictKind], state: JobState) -> None:
    boards: Boards = read_boards("bank.csv")
    job = client.submit(boards, ttl=timedelta(hours=1))
    client.jobs([job, job.id])
    client.verdicts(job, only=kinds)
    client.verdicts(job, only="invaild")  # type: ignore[arg-type]
    client.verdicts(job, only=["invaild"])  # type: ignore[list-item]
    client.list_jobs(state=state, metadata={"player": 7})
    client.list_jobs(state="finished")  # type: ignore[arg-type]
    assert_type(client.validate(board).violations, list[Violation])


async def awaited(client: AsyncClient, board: Board) -> None:
    try:
        assert_type(await client.validate(board, rules={"variants": ["diagonal"]}), Verdict)
    except SudokuqError as error:
        assert_type(error.retryable, bool)
    job = await client.wait(await client.submit([board], ttl=timedelta(hours=1)))
    client.verdicts(job, only="unsolved")
    client.verdicts(job, only="invaild")  # type: ignore[arg-type]
    client.list_jobs(state="finished")  # type: ignore[arg-type]
