"""Write the fixture of a new stored format: `python -m tests.ledger.stored.write`."""

import json
import os
import tempfile
from pathlib import Path

from sudokuq import read_boards, validate_many
from sudokuq.boards import keeping_digits
from sudokuq.formats.python import stream_of
from sudokuq.ledger.keys import FORMAT
from sudokuq.rules.options import NO_RULES
from sudokuq.session import upload
from sudokuq.session.chunking import SubmitOptions
from tests.ledger.by_hand import claim, drain, expire_leases
from tests.ledger.stored import snapshot
from tests.support.boards import INVALID, SOLVED, VALID, as_lines, generate, noise
from tests.support.deployment import Deployment, dumped
from tests.support.feed import FEED, JOB_RULES, ONE_OF_EACH
from tests.support.processes import RedisServer

KEYED = {"boards": [VALID, INVALID, "?", SOLVED], "key": "a key"}


def fill(here):
    """Jobs that are done, failed, cancelled, running and queued, with every kind of label."""
    Path("in").mkdir()
    Path("in/a.csv").write_text(f"id,puzzle,answer\né,{VALID},{SOLVED}\n=2,{VALID},no\n")
    Path("in/b.txt").write_text(f"\n{INVALID}\n")
    jobs = []

    def submit(boards, key=None, owner=None, metadata=None, traceparent=None, **options):
        terms = {"key": key, "owner": owner, "metadata": metadata, "traceparent": traceparent}
        job = here.client.submit(boards, **terms, **options)
        jobs.append((job.id, dumped(validate_many(boards, **options))))
        return job.id

    variants = ["diagonal", "windoku", "disjoint", "anti-knight", "anti-king"]
    submit(**KEYED)
    submit(read_boards("in"))
    submit(as_lines(noise(1, 16, filled=0.1)))
    submit(noise(1, filled=0.3), rules={"variants": variants})
    submit(noise(1, 5), rules={"regions": "AAABBAABBBCCCDDCCDDDEEEEE"})
    submit(generate(45, 25))
    submit(FEED, rules=JOB_RULES)
    submit([VALID, SOLVED], rules={"constraints": ONE_OF_EACH})
    submit([SOLVED], traceparent=f"00-{'a' * 32}-{'b' * 16}-01")
    drawn = stream_of([VALID], NO_RULES)
    drawn.batches = keeping_digits(drawn.batches, 1)
    job = upload.submit(here.client._session, lambda: drawn, SubmitOptions(), is_quick=False)
    jobs.append((job.id, dumped(validate_many([VALID]))))
    drain(here)
    submit([INVALID], key="a key", owner="an owner", metadata={"n": 1.5})
    claim(here)
    expire_leases(here)
    here.client.cancel(submit([VALID]))
    submit(
        generate(8, 25, broken=0.3),
        givens=generate(8, 25, filled=0.01, broken=0),
        rules={"variants": ["anti-king"]},
    )
    claim(here)
    submit([SOLVED])
    submit(FEED, rules=JOB_RULES)
    return jobs


def main():
    target = Path(__file__).with_name(f"format-{FORMAT}.json")
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch, "redis")) as redis:
        os.chdir(scratch)
        settings = {"namespace": f"format{FORMAT}", "max_attempts": 1, "max_backlog_mb": 0.1}
        with Deployment(redis, "here", **settings) as here:
            jobs = [{"job": dumped([here.client.job(j)])[0], "verdicts": v} for j, v in fill(here)]
            events = dumped(here.client.events(timeout=0))
            keys = snapshot(here)
    fixture = {"namespace": settings["namespace"], "keyed": KEYED, "keys": keys, "jobs": jobs}
    fixture["events"] = events
    with target.open("x") as file:
        file.write(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
