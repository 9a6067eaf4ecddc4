"""A newcomer can follow a job through the client in one sitting."""

import asyncio
import sys
import threading
from pathlib import Path

import sudokuq
from sudokuq import AsyncClient
from tests.support.boards import INVALID, VALID

OURS = str(Path(sudokuq.__file__).parent)


def test_a_job_of_one_board_runs_at_most_25_of_our_files(service):
    files, is_counting = set(), threading.Event()

    def note(frame, event, argument):
        if is_counting.is_set() and (name := frame.f_code.co_filename).startswith(OURS):
            files.add(name.removeprefix(OURS))

    async def status_of(client, board):
        job = await client.submit([board])
        return [verdict.status async for verdict in client.verdicts(job.id)]

    async def run():
        async with AsyncClient() as client:
            while not client._session.watcher.inbox:  # Connecting is no part of a job's way.
                await status_of(client, INVALID)
            is_counting.set()
            found = [await status_of(client, board) for board in (VALID, "77" + "." * 79)]
            is_counting.clear()
            return found

    threading.setprofile(note)
    sys.setprofile(note)
    try:
        with service.as_environment():
            assert asyncio.run(run()) == [["valid"], ["invalid"]]
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    assert "/session/batcher.py" in files
    assert len(files) <= 25, " ".join(sorted(files))
