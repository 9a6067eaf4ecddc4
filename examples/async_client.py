"""A job per board, all awaited at once."""

import asyncio
from pathlib import Path

from sudokuq import AsyncClient


async def status_of(client: AsyncClient, board: str) -> str:
    job = await client.submit([board])
    (verdict,) = [verdict async for verdict in client.verdicts(job.id, timeout=30)]
    return verdict.status


async def main(boards: list[str]) -> None:
    async with AsyncClient() as client:
        print(await asyncio.gather(*(status_of(client, board) for board in boards)))


asyncio.run(main(Path(__file__).with_name("boards.txt").read_text().split()))
