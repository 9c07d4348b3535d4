"""These tests run MXNet's real GPU build on the simulated device. They judge no time and no value."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ENVIRONMENT = os.environ.get("GLUONBENCH_TEST_GPU")


@dataclass(frozen=True)
class Event:
    """A line of the device's log."""

    process: int
    card: int
    kind: str  # context, launch, copy, wait, search or fault
    seconds: float
    name: str


@dataclass
class Finished:
    returncode: int
    stdout: str
    stderr: str
    events: list[Event]
    document: dict | None

    @property
    def results(self):
        return {each["benchmark"]: each for each in self.document["results"]}

    @property
    def cards(self):
        return {each.card for each in self.events}

    def of(self, kind, name=""):
        return [each for each in self.events if each.kind == kind and name in each.name]


class Gpu:
    """Runs programs on the device. A keyword such as `mb=512` sets a variable of device/device.h."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, env

    def python(self, *words, env=None, **settings):
        log, output = self.folder / "device.log", self.folder / "out.json"
        log.write_text("")
        output.unlink(missing_ok=True)
        settings = {"log": log, "state": self.folder / "cards", **settings}
        variables = {f"SIMULATED_{name.upper()}": str(value) for name, value in settings.items()}
        done = subprocess.run(
            [Path(ENVIRONMENT, "bin", "python"), *map(str, words)],
            cwd=self.folder,
            env={**self.env, **variables, **(env or {})},
            capture_output=True,
            text=True,
        )
        print(done.stdout, done.stderr)  # for a test that fails
        lines = [line.split(" ", 4) for line in log.read_text().splitlines()]
        events = [
            Event(int(pid), int(card), kind, float(us) / 1e6, name) for pid, card, kind, us, name in lines
        ]
        document = json.loads(output.read_text()) if output.exists() else None
        return Finished(done.returncode, done.stdout, done.stderr, events, document)

    def __call__(self, *words, **settings):
        return self.python("-m", "gluonbench", *words, "--output", "out.json", **settings)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name


def pytest_itemcollected(item):
    if not ENVIRONMENT:
        reason = "no simulated GPU; CONTRIBUTING.md says how to build one"
        item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(scope="session")
def gpu_variables(tmp_path_factory):
    [package] = Path(ENVIRONMENT).glob("lib/python3*/site-packages/mxnet")
    env = {
        **os.environ,
        "LD_LIBRARY_PATH": str(Path(ENVIRONMENT, "driver")),
        "GLUONBENCH_TEST_MXNET": str(package),  # see ../quick_import
        "GLUONBENCH_TEST_OPERATORS": str(tmp_path_factory.mktemp("gpu") / "operators"),
    }
    subprocess.run(
        [Path(ENVIRONMENT, "bin", "python"), "-c", "import gluonbench, mxnet"], env=env, check=True
    )
    return env


@pytest.fixture
def gpu(tmp_path, gpu_variables):
    return Gpu(tmp_path, gpu_variables)
