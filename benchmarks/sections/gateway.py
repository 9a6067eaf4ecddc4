"""The HTTP gateway: thousands of long polls, and a million boards in one request."""

import asyncio
import json
import resource
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from benchmarks.bench import summary_seconds
from benchmarks.measure import Row, in_turn, once, timed
from tests.support.processes import eventually

POLLS = 2000


async def long_poll(url, job_id):
    reader, writer = await asyncio.open_connection(url.host, url.port)
    request = (
        f"GET /v1/jobs/{job_id}?wait=60 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    )
    writer.write(request.encode())
    answer = await reader.read()
    writer.close()
    return json.loads(answer.partition(b"\r\n\r\n")[2]).get("valid")


def hold_polls(bench, ours, http):
    """How many polls went wrong, and the gateway's connections to Redis while it held them all."""
    admin = bench.redis.admin
    ids = [ours.client.submit([board]).id for board in bench.lines[:POLLS]]
    others = len(admin.client_list())

    async def run():
        polls = asyncio.gather(
            *(long_poll(http.base_url, job_id) for job_id in ids), return_exceptions=True
        )
        await asyncio.to_thread(eventually, lambda: len(admin.pubsub_channels()) >= POLLS, 50, 0.2)
        connections = len(admin.client_list()) - others
        ours.worker(2, wait=False)
        return sum(a != b for a, b in zip(await polls, bench.valid, strict=False)), connections

    return asyncio.run(run())


def rows(bench):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * POLLS), hard))
    body, valid, probes = bench.file.read_bytes(), bench.valid.sum(), []
    with bench.deploy() as ours, ThreadPoolExecutor() as threads:
        http = ours.gateway()
        errors, connections = hold_polls(bench, ours, http)

        def upload():
            sending = threads.submit(timed, partial(http.post, "/v1/jobs?wait=60", content=body))
            while not wait([sending], 0.05).done:
                seconds, answer = timed(http.get, "/v1/status")
                probes.append(seconds * 1000 if answer.is_success else float("inf"))
            seconds, answer = sending.result()
            assert answer.json()["valid"] == valid
            return seconds

        command = partial(summary_seconds, ours, ["submit", "--wait"], bench.file, valid)
        took = in_turn(bench.repeats, {"http": upload, "command": command})
    yield Row(f"{POLLS:,} long polls held at once, errors", once(errors), at_most=0)
    yield Row("  the gateway's connections to Redis", once(connections), at_most=9)
    yield Row(
        "a million boards over HTTP, time ÷ the command's",
        took["http"] / took["command"],
        at_most=2,
    )
    yield Row("  the slowest other request meanwhile, ms", once(max(probes)), at_most=1000)
