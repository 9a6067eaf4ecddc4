"""Release 1.1 under its own Compose file, upgraded by the commands in the changelog."""

import pytest

from sudokuq import __version__
from tests.containers.project import PATIENCE_SECONDS, Project, documented, what_is_missing
from tests.containers.test_containers import SETTLE_SECONDS, ended, get, request
from tests.support import reference, release
from tests.support.boards import as_text, generate
from tests.support.processes import eventually

pytestmark = [pytest.mark.containers, pytest.mark.timeout(2 * PATIENCE_SECONDS)]

BOARDS = generate(3000)


def submit(boards, **headers):
    return request("POST", "/v1/jobs", content=as_text(boards), headers=headers).json()["id"]


def verdicts(job_id):
    return get(f"/v1/jobs/{job_id}/verdicts?limit={len(BOARDS)}")["verdicts"]


def test_finished_and_waiting_jobs_come_through(tmp_path):
    if missing := what_is_missing():
        pytest.exit(missing, returncode=1)
    if not release.unpack(release.VERSION_1_1, tmp_path):
        pytest.skip(release.NO_HISTORY)
    stop, *start = documented("CHANGELOG.md")
    old, new = Project(str(tmp_path / "docker-compose.yml")), Project("docker-compose.yml")
    with old:
        old.sh("docker compose up -d")
        eventually(lambda: "http://" in old.sh("docker compose logs gateway"), SETTLE_SECONDS, 0.5)
        finished = ended(submit(BOARDS))
        its_verdicts = verdicts(finished["id"])
        old.sh("docker compose stop worker")
        waiting = {
            submit(BOARDS[:count], **{"Idempotency-Key": str(count)}): count for count in (1, 3000)
        }
        old.sh(stop)

        new.sh(" && ".join(start))
        eventually(lambda: new.health()["gateway", "healthy"], SETTLE_SECONDS, every=0.5)
        assert finished.items() <= get(f"/v1/jobs/{finished['id']}").items()
        assert verdicts(finished["id"]) == its_verdicts
        for job_id, count in waiting.items():
            assert (ended(job_id)["state"], verdicts(job_id)) == ("done", its_verdicts[:count])
            assert submit(BOARDS[:count], **{"Idempotency-Key": str(count)}) == job_id
        assert [v["valid"] for v in its_verdicts] == [
            v["valid"] for v in reference.verdicts(BOARDS)
        ]
        assert __version__ in new.sh("docker compose run --rm --no-deps producer --version")
