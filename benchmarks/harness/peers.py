"""Lets gluonbench, opperf, pyperf and pytest-benchmark judge the same operators, each at its own defaults.

    python benchmarks/harness/peers.py MXNET_CHECKOUT [--repeats N]

The checkout supplies opperf. Each tool compares MXNet 1.7 with itself, and then with 1.6. In 1.7, Pooling and
BatchNorm became slower, ReLU gives NaN for minus infinity, and softmax crashes after some convolutions.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peer_steps import OPERATORS, SHAPE
from tabulate import tabulate

STEPS = Path(__file__).with_name("peer_steps.py")
OLD, NEW = "1.6.0", "1.7.0.post2"
THRESHOLD = 0.05  # that of `check`, for the tools that have no test of their own
Verdicts = dict[str, str]  # of the operators that a tool objects to


class Tools:
    """Each public method compares the MXNets of two Pythons."""

    def __init__(self, folder: Path, checkout: Path) -> None:
        self._folder, self._checkout = folder, checkout

    def gluonbench(self, old: Path, new: Path) -> Verdicts:
        cases = [
            {"benchmark": f"nd.{name}", "parameters": {"data": SHAPE, "run_backward": False, **arguments}}
            for name, arguments in OPERATORS.items()
        ]
        suite = self._folder / "suite.json"
        suite.write_text(json.dumps({"format": 1, "cases": cases}))
        flags = ["--suite", suite, "--baseline", old, "--candidate", new, "--format", "json"]
        said = self._run(sys.executable, "-m", "gluonbench", "check", *flags, statuses=(0, 1))
        found = json.loads(said)["comparisons"]
        return {case["benchmark"][3:]: case["verdict"] for case in found if case["gate"] != "cleared"}

    def opperf(self, old: Path, new: Path) -> Verdicts:
        def means(python: Path) -> dict[str, float]:
            return json.loads(self._run(python, STEPS, "opperf", self._checkout).splitlines()[-1])

        return _slower(means(old), means(new))

    def pytest_benchmark(self, old: Path, new: Path) -> Verdicts:
        """Follows the rule of --benchmark-compare-fail=median:5%."""

        def medians(python: Path) -> dict[str, float]:
            path, settings = self._folder / "pytest.json", self._folder / "pytest.ini"
            settings.touch()  # in place of our own, which run tests side by side
            flags = ["-c", settings, "-p", "no:cacheprovider", f"--benchmark-json={path}"]
            self._run(python, "-m", "pytest", STEPS, *flags)
            found = json.loads(path.read_text())["benchmarks"]
            return {each["param"]: each["stats"]["median"] for each in found}

        return _slower(medians(old), medians(new))

    def pyperf(self, old: Path, new: Path) -> Verdicts:
        paths = [self._folder / "old.json", self._folder / "new.json"]
        for python, path in zip((old, new), paths):
            path.unlink(missing_ok=True)
            self._run(python, STEPS, "--quiet", "--output", path)
        said = self._run(new, "-m", "pyperf", "compare_to", "--min-speed", 100 * THRESHOLD, *paths)
        return dict(re.findall(r"^(\w+): Mean \+- std dev: .* (slower)", said, re.MULTILINE))

    def _run(self, *words: Any, statuses: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(list(map(str, words)), cwd=self._folder, capture_output=True, text=True)
        if done.returncode not in statuses:
            sys.exit(done.stdout + done.stderr)
        return done.stdout


def _slower(before: dict[str, float], after: dict[str, float]) -> Verdicts:
    return {name: "slower" for name in OPERATORS if after[name] > before[name] * (1 + THRESHOLD)}


def environment(folder: Path, release: str) -> Path:
    uv, home = [sys.executable, "-m", "uv", "-q"], os.fspath(folder / release)
    subprocess.run([*uv, "venv", "--python", sys.executable, home], check=True)
    packages = [f"mxnet=={release}", "numpy<1.24", "pyperf", "pytest-benchmark"]
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", home, *packages], check=True)
    return Path(home, "bin", "python")


def trial(tool: Callable[[Path, Path], Verdicts], old: Path, new: Path, repeats: int) -> tuple[Any, ...]:
    alarms = [verdict for _ in range(repeats) for verdict in tool(new, new).values()]
    started = time.monotonic()
    found = tool(old, new)
    row = tool.__name__, round(time.monotonic() - started), alarms, repeats * len(OPERATORS), found
    print(row, file=sys.stderr, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path, help="of MXNet 1.9.1")
    parser.add_argument("--repeats", type=int, default=4, help="of identical builds; pyperf makes only one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(Path(scratch), options.checkout.resolve())
        old, new = (environment(Path(scratch), release) for release in (OLD, NEW))
        quick = (tools.opperf, tools.pytest_benchmark, tools.gluonbench)
        rows = [*(trial(tool, old, new, options.repeats) for tool in quick), trial(tools.pyperf, old, new, 1)]
    print(tabulate(rows, ("tool", "seconds", "on identical builds", "of", f"{OLD} to {NEW}")))


if __name__ == "__main__":
    main()
