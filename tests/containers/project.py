"""A Compose project of a test's own, on the engine that `docker` talks to."""

import re
import shutil
from collections import Counter

from tests.support.deployment import json_lines
from tests.support.processes import ROOT, environment, run

# The first command builds the image.
PATIENCE_SECONDS = 900


def what_is_missing():
    """Why no container can run here, if that is so."""
    if not shutil.which("docker"):
        return "there is no `docker` command on the PATH"
    if (asked := run("docker", "version")).returncode:
        return f"no container engine answers; start one, or set DOCKER_HOST: {asked.stderr.strip()}"
    if not _compose_command():
        return "neither `docker compose` nor `docker-compose` is installed"
    return None


def _compose_command():
    names = ("docker compose", "docker-compose")
    return next((name for name in names if not run("sh", "-c", f"{name} version").returncode), None)


def documented(page, words=""):
    """The Compose commands that a page shows, as far as they have these words."""
    found = re.findall(r"^docker compose .*", (ROOT / page).read_text(), re.MULTILINE)
    return [line for line in found if words in line]


def documented_under(heading):
    """Every command in this section of the guide to production."""
    section = (
        (ROOT / "docs/guides/production.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    )
    return "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)).splitlines()


class Project:
    """It has a name of its own, so it never touches a developer's containers or volumes."""

    name = "sudokuq-test"

    def __init__(self, *files):
        self._compose = _compose_command()
        self._variables = {"COMPOSE_PROJECT_NAME": self.name, "COMPOSE_FILE": ":".join(files)}

    def __enter__(self):
        self.__exit__()  # An interrupted run may have left its containers.
        self.sh("docker compose --profile '*' build")  # `up` would take the last run's images.
        return self

    def __exit__(self, *exc_info):
        self.sh("docker compose --profile '*' down --volumes --remove-orphans")

    def sh(self, line, **variables):
        """Type a line in the project's folder. Gives what it prints."""
        line = line.replace("docker compose", self._compose)
        env = environment(**self._variables, **variables)
        done = run("sh", "-c", line, env=env, cwd=ROOT, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    def health(self):
        """How many containers of each service are in each state."""
        containers = json_lines(self.sh("docker compose --profile '*' ps --format json"))
        return Counter((each["Service"], each["Health"] or each["State"]) for each in containers)
