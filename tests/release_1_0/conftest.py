"""What users of release 1.0.0 rely on, tested through the public surface alone.

Release 1.0.0 wrote the records and the result files here, and they are never regenerated: a test that fails
means that something a user has would break. Only the samples' paths, host and system were made neutral.
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def samples():
    return HERE / "samples"


@pytest.fixture(scope="session")
def record():
    return lambda name: json.loads((HERE / "records" / f"{name}.json").read_text("utf-8"))


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Runs the real command in a scratch folder, and returns the finished process."""
    folder = tmp_path_factory.mktemp("release")

    def run(*words):
        return subprocess.run(
            [sys.executable, "-m", "gluonbench", *map(str, words)],
            cwd=folder,
            env={**os.environ, "COLUMNS": "1000", "NO_COLOR": "1"},  # so that help is not wrapped
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


@pytest.fixture(scope="session")
def listed(command):
    def entries(*words):
        done = command("list", *words, "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return entries


@pytest.fixture(scope="session")
def lost():
    """The places where `now` lacks a key of `saved`, or gives it another value. Added keys are fine."""

    def places(saved, now, place=""):
        if isinstance(saved, dict) and isinstance(now, dict):
            return [
                each
                for key, value in saved.items()
                for each in (places(value, now[key], f"{place}.{key}") if key in now else [f"{place}.{key}"])
            ]
        if isinstance(saved, list) and isinstance(now, list) and len(saved) == len(now):
            return [each for i, pair in enumerate(zip(saved, now)) for each in places(*pair, f"{place}[{i}]")]
        is_same = saved == now and isinstance(saved, bool) == isinstance(now, bool)
        return [] if is_same else [f"{place}: {saved!r} became {now!r}"]

    return places


@pytest.fixture(scope="session")
def broken_parameters(record):
    """How `function` would break a call that was written for the signature recorded under `name`."""

    def problems(name, function):
        then, now = record("signatures")[name], inspect.signature(function).parameters
        found = []
        for position, (parameter, was) in enumerate(then.items()):
            if parameter not in now:
                found.append(f"{parameter} is gone")
                continue
            default = now[parameter].default
            today = now[parameter].kind.name + (
                "" if default is inspect.Parameter.empty else f" = {default!r}"
            )
            if today != was:
                found.append(f"{parameter} was {was}, and is {today}")
            if was.startswith("POSITIONAL") and list(now).index(parameter) != position:
                found.append(f"{parameter} has moved")
        return found + [
            f"{new.name} is new and has no default"
            for new in now.values()
            if new.name not in then and new.default is new.empty and not new.kind.name.startswith("VAR_")
        ]

    return problems
