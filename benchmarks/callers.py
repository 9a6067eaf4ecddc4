"""Blocking callers as a program, so that a release can be timed on its own code.

For each line of JSON with `threads` and `boards`, it prints a line with the seconds and whether
each board is valid. One thread submits them all and then asks for each verdict; several each await
a verdict before they submit again.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from sudokuq import Client


def check(client, threads, boards):
    def send(board):
        return client.submit([board]).id

    def receive(job_id):
        (verdict,) = client.verdicts(job_id)
        return verdict.valid

    def caller(_):
        for at, board in waiting:
            found[at] = receive(send(board))

    if threads == 1:
        return list(map(receive, list(map(send, boards))))
    found, waiting = [None] * len(boards), iter(enumerate(boards))
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(caller, range(threads)))
    return found


if __name__ == "__main__":
    with Client() as shared:
        for order in map(json.loads, sys.stdin):
            began = time.perf_counter()
            valid = check(shared, **order)
            print(json.dumps([time.perf_counter() - began, valid]), flush=True)
