"""What users stored with a release opens whole in this one.

Each folder in samples/ was written by the release of its name, and is never regenerated. Only the paths,
the host and the system in it were made neutral.
"""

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
    return lambda name: json.loads((HERE / "samples" / "1.0.0" / f"{name}.json").read_text("utf-8"))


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
