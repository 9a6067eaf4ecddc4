"""The public surface only grows. To record an addition: `python -m tests.project.test_surface`."""

import inspect
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import sudokuq
from sudokuq.formats.options import FORMATS
from sudokuq.ledger.records import ServiceRecord
from sudokuq.reports.csv import COLUMNS
from sudokuq.rules.ruleset import VARIANTS
from sudokuq.settings import Settings
from sudokuq_producer import cli
from sudokuq_producer.gateway.app import create_app
from sudokuq_producer.gateway.metrics import render_metrics
from sudokuq_producer.terminal import Exit
from sudokuq_worker import cli as worker_cli
from sudokuq_worker import tasks
from sudokuq_worker.screening import VALIDATE_TASK
from tests.support.deployment import sudokuq as run
from tests.support.processes import environment

PINNED = Path(__file__).with_name("surface.txt")


def parameters(name, function):
    yield name
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else at
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name} {place}: {parameter.name}{default}"


def python_surface():
    for name in sudokuq.__all__:
        value = getattr(sudokuq, name)
        yield name
        if inspect.isfunction(value):
            yield from parameters(name, value)
        elif not inspect.isclass(value):
            yield from (f"{name} {word}" for word in get_args(value) if isinstance(word, str))
        elif issubclass(value, BaseModel):
            yield from (f"{name}.{field}" for field in value.model_fields)
        elif not issubclass(value, Exception):  # Users catch those, and do not make them.
            for member, function in inspect.getmembers(value, inspect.isfunction):
                is_public = member[0] != "_" or member.endswith("__")
                if is_public and function.__module__.startswith("sudokuq"):
                    yield from parameters(f"{name}.{member}", function)
    yield from (f"error {kind.code}" for kind in sudokuq.SudokuqError.__subclasses__())
    yield from parameters(f"task {VALIDATE_TASK}", tasks.validate)


def command_surface():
    commands = {f"sudokuq {name}": command for name, command in cli.sudokuq.commands.items()}
    for name, command in {
        **commands,
        "sudokuq": cli.sudokuq,
        "sudokuq-worker": worker_cli.main,
    }.items():
        yield from (f"{name} {flag}" for parameter in command.params for flag in parameter.opts)
    yield from (f"exit {status.value} {status.name}" for status in Exit)
    yield from (f"variant {name}" for name in VARIANTS)
    yield from (f"input format {name}" for name in FORMATS)
    yield from (f"csv {at} {name}" for at, name in enumerate(COLUMNS))


def http_surface():
    spec = create_app(Settings(), 1, False).api.openapi()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield from (f"{route} -> {status}" for status in operation["responses"])
            yield from (
                f"{route} {p['in']} {p['name'].lower()}" for p in operation.get("parameters", [])
            )
    for name, schema in spec["components"]["schemas"].items():
        yield from (f"json {name}.{key}" for key in schema.get("properties", []))
    metrics = render_metrics(ServiceRecord([], 0, [], {}, [], None)).decode().splitlines()
    yield from (f"metric {line.split()[2]}" for line in metrics if line.startswith("# TYPE"))


def surface():
    return {*python_surface(), *command_surface(), *http_surface()}


def test_nothing_was_removed_and_every_addition_is_recorded():
    pinned, found = set(PINNED.read_text().splitlines()), surface()
    assert pinned - found == set(), "released, so it must stay"
    assert found - pinned == set(), __doc__


def test_every_command_has_an_example():
    assert all("Example:" in command.epilog for command in cli.sudokuq.commands.values())


def test_shell_completion():
    words = {"COMP_WORDS": "sudokuq check --variant anti-kn", "COMP_CWORD": 3}
    done = run(env=environment(_SUDOKUQ_COMPLETE="bash_complete", **words))
    assert done.stdout.strip() == "plain,anti-knight"


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted(surface() | set(PINNED.read_text().splitlines()))) + "\n")
