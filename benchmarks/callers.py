"""Callers as a program, so that a release can be timed on its own code.

For each line of JSON with `callers` and `boards`, it prints a line with the seconds and whether
each board is valid. One caller submits them all and then asks for each verdict; several each await
a verdict before they submit again. Up to `MOST_THREADS` are threads, and more are async.
"""

import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from sudokuq import AsyncClient, Client

MOST_THREADS = 32


def in_threads(client, callers, boards):
    def send(board):
        return client.submit([board]).id

    def receive(job_id):
        (verdict,) = client.verdicts(job_id)
        return verdict.valid

    def caller(_):
        for at, board in waiting:
            found[at] = receive(send(board))

    if callers == 1:
        return list(map(receive, list(map(send, boards))))
    found, waiting = [None] * len(boards), iter(enumerate(boards))
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(caller, range(callers)))
    return found


async def awaited(client, callers, boards):
    async def caller():
        for at, board in waiting:
            job = await client.submit([board])
            (found[at],) = [verdict.valid async for verdict in client.verdicts(job.id)]

    found, waiting = [None] * len(boards), iter(enumerate(boards))
    await asyncio.gather(*(caller() for _ in range(callers)))
    return found


if __name__ == "__main__":
    with Client() as blocking, asyncio.Runner() as loop:
        asynchronous = AsyncClient()
        for order in map(json.loads, sys.stdin):
            began = time.perf_counter()
            if order["callers"] <= MOST_THREADS:
                valid = in_threads(blocking, **order)
            else:
                valid = loop.run(awaited(asynchronous, **order))
            print(json.dumps([time.perf_counter() - began, valid]), flush=True)
        loop.run(asynchronous.close())
