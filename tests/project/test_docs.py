"""The README's and the docs' examples, run as they are printed.

A `console` block is run, and must print what it shows; `...` stands for anything. A `python`
block is run, by pytest if it defines tests. A block headed by an HTML comment that names a file is
written to that file instead. `sh` blocks need Docker, a cluster or a terminal of their own, and are
not run here.
"""

import doctest
import re
import shlex
import shutil
import sys

import pytest

from tests.support.processes import ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
NEEDS_A_SHELL = re.compile(r"[|&;<>$*#]")


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("```(console|python)", p.read_text())],
    ids=lambda p: p.name,
)
@pytest.mark.sample(2, rest="slow")
def test_examples(service, tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    options = {"cwd": tmp_path, "env": service.env}
    for name, language, code in BLOCK.findall(page.read_text()):
        if name:
            (tmp_path / name).write_text(code)
        elif language == "python" and "def test_" in code:
            (tmp_path / "test_example.py").write_text(code)
            env = service.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            done = run(sys.executable, "-m", "pytest", "test_example.py", cwd=tmp_path, env=env)
            assert done.returncode == 0, done.stdout
        elif language == "python":
            done = run(sys.executable, "-c", code, **options)
            assert done.returncode == 0, done.stderr
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                words = (
                    ["sh", "-c", command] if NEEDS_A_SHELL.search(command) else shlex.split(command)
                )
                done = run(*words, **options)
                same = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
                assert done.returncode in (0, 1), done.stderr
                assert same, f"{command}\n{done.stdout}{done.stderr}"


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(link)] == []
