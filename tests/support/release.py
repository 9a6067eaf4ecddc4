"""A released sudokuq, unpacked from its commit, to run beside today's on the same dependencies."""

import os
import shutil
import subprocess

from tests.support.processes import ROOT

VERSION_1_0, VERSION_1_1 = "615af7e", "155fe46"
NO_HISTORY = "needs the git history, to run the release"


def unpack(commit, folder):
    """The variables under which our commands are that release's. None without the history."""
    archive = folder / "release.tar"
    command = ["git", "-C", ROOT, "archive", "--output", archive, commit]
    if not shutil.which("git") or subprocess.run(command, capture_output=True).returncode:
        return None
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    return running_from(folder)


def running_from(folder):
    packages = (str(folder / name) for name in ("core", "producer", "worker"))
    return {"PYTHONPATH": os.pathsep.join(packages)}
