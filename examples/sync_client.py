"""Submit a file as one job, and print what is wrong in it."""

from pathlib import Path

from sudokuq import Client, read_boards

with Client() as client:
    job = client.submit(read_boards(Path(__file__).with_name("boards.txt")))
    for verdict in client.verdicts(job, only=["invalid", "malformed", "unchecked"], timeout=30):
        print(f"line {verdict.line}: {verdict.status}", verdict.collisions or verdict.error)
