"""A job per board, all awaited at once."""

import asyncio
from pathlib import Path

from sudokuq import AsyncClient


async def main(boards: list[str]) -> None:
    async with AsyncClient() as client:
        verdicts = await asyncio.gather(*(client.validate(board) for board in boards))
    print([verdict.status for verdict in verdicts])


asyncio.run(main(Path(__file__).with_name("boards.txt").read_text().split()))
