"""The gateway behind nginx: with the settings that the docs give, and over HTTP/1.0."""

import re
from http.client import HTTPResponse

import httpx
import pytest

from tests.interfaces.crowd import open_request
from tests.interfaces.test_gateway import NDJSON, ONE
from tests.support.boards import as_text, generate
from tests.support.deployment import json_lines
from tests.support.ports import free_port
from tests.support.processes import ROOT, eventually

GUIDE = (ROOT / "docs/guides/production.md").read_text()
DOCUMENTED = re.search(r"```nginx\n(.*?)```", GUIDE, re.DOTALL)
BARE = "location /sudoku/ { proxy_pass http://127.0.0.1:8000/; proxy_buffering off; }"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@pytest.fixture
def behind_nginx(program, resources):
    def start(deployment, location):
        folder, port, gateway = deployment.folder, free_port(), deployment.gateway()
        location = location.replace("127.0.0.1:8000", gateway.base_url.netloc.decode())
        paths = "".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
            f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; {location} }} }}"
        )
        nginx = deployment.start(program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf")
        eventually(lambda: (folder / "nginx.pid").exists() or not nginx.alive)
        assert nginx.alive, nginx.log
        url = f"http://127.0.0.1:{port}"
        return resources.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

    return start


def test_the_documented_settings_serve_a_job_under_a_prefix(deploy, behind_nginx):
    deployment = deploy()
    http = behind_nginx(deployment, DOCUMENTED[1])
    deployment.worker(wait=False)
    own_page = {"Origin": str(http.base_url)}
    accepted = http.post("/sudoku/v1/jobs", content=as_text(generate(15_000)), headers=own_page)
    place = accepted.headers["location"]
    assert place == f"/sudoku/v1/jobs/{accepted.json()['id']}"
    assert len(json_lines(http.get(f"{place}/verdicts", headers=NDJSON).text)) == 15_000
    assert http.get("/sudoku/").text.startswith("<!doctype html>")
    assert http.get("/sudoku/openapi.json").json()["servers"] == [{"url": "/sudoku"}]
    assert http.get("/sudoku/page/main.js").status_code == 200


@pytest.mark.parametrize("location", [DOCUMENTED[1], BARE], ids=["documented", "HTTP/1.0"])
def test_a_broken_download_never_looks_whole(deploy, behind_nginx, location):
    deployment = deploy()
    http, job = behind_nginx(deployment, location), deployment.client.submit(ONE["boards"])
    with http.stream("GET", f"/sudoku/v1/jobs/{job.id}/verdicts", headers=NDJSON) as download:
        deployment.client.cancel(job.id)
        with pytest.raises((httpx.RemoteProtocolError, ValueError)):
            json_lines(download.read())


def test_over_http_1_0_only_a_whole_download_ends_in_an_orderly_close(deploy):
    deployment = deploy()
    http = deployment.gateway()

    def download(then):
        job = deployment.client.submit(ONE["boards"])
        line = f"GET /v1/jobs/{job.id}/verdicts HTTP/1.0"
        with open_request(http, line, "Accept: text/csv") as connection:
            answer = HTTPResponse(connection)
            answer.begin()
            then(job)
            return answer.read()

    with pytest.raises(ConnectionResetError):
        download(lambda job: deployment.client.cancel(job.id))
    assert download(lambda job: deployment.worker(wait=False)).count(b"\n") == 2


@pytest.mark.parametrize("prefix", ["//other.site", "/a/../..", "https://other.site", "/a b"])
def test_a_prefix_that_is_no_plain_path_is_ignored(http, prefix):
    answer = http.post("/v1/jobs", json=ONE, headers={"X-Forwarded-Prefix": prefix})
    assert answer.headers["location"].startswith("/v1/jobs/")
