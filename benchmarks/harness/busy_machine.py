"""How `check` fares beside four busy processes, and beside another check.

    python benchmarks/harness/busy_machine.py [--checks N] [--keep FOLDER] [PART ...]

The parts `identical` and `work` keep the machine busy, and `twins` runs two checks at once.
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from release_check import CASES_FILE, FINDINGS, TIMES_ALONE, Experiment
from tabulate import tabulate

BUSY_PROCESSES = 4
# From calls that fit into a time slice many times, to those that take several.
SOME = ["relu_small", "Conv2D_small", "LSTMCell", "softmax", "dot_large", "LSTM", "Conv2D_large", "sort"]
CHANGES = {"twice": "REPEATS=2", "three times": "REPEATS=3", "a sleep of half": "SLEEPS=0.5"}
Cases = list[dict[str, Any]]


class Trials:
    def __init__(self, experiment: Experiment, checks: int) -> None:
        self._experiment, self._checks = experiment, checks
        self._quiet: dict[str, Cases] = {}

    def _check(self, name: str, *flags: Any) -> Cases:
        return self._experiment.check(name, "--load", CASES_FILE, *TIMES_ALONE, *flags)[0]

    def _changed(self, name: str) -> dict[str, Cases]:
        flags = ["--op", *SOME, "--set", "run_backward=false", "--max-pairs", 8, "--candidate-env"]
        return {change: self._check(f"{name}-{each}", *flags, each) for change, each in CHANGES.items()}

    def _against_quiet(self, found: dict[str, Cases]) -> str:
        rows = []
        for change, cases in found.items():
            quiet = {case["id"]: ratio(case) for case in self._quiet[change]}
            errors = [ratio(case) / quiet[case["id"]] - 1 for case in cases]
            spread = f"{statistics.median(errors):+.1%} ({min(errors):+.1%} to {max(errors):+.1%})"
            near = f"{sum(abs(error) <= 0.1 for error in errors)} of {len(errors)}"
            rows.append((change, spread, near, dict(Counter(case["gate"] for case in cases))))
        return tabulate(rows, ("change", "off the quiet ratio", "within 10%", "gates"))

    def identical(self) -> str:
        with busy_machine():
            done = [self._check(f"busy-{seed}", "--seed", seed) for seed in range(self._checks)]
        return tally([case for cases in done for case in cases])

    def work(self) -> str:
        self._quiet = self._quiet or self._changed("quiet")
        with busy_machine():
            return self._against_quiet(self._changed("busy"))

    def twins(self) -> str:
        self._quiet = self._quiet or self._changed("quiet")
        with ThreadPoolExecutor(2) as pool:
            same = pool.map(lambda seed: self._check(f"twin-{seed}", "--seed", seed), range(2))
            said = tally([case for cases in same for case in cases])
            first, second = pool.map(self._changed, ("first", "second"))
        return (
            f"{said}\n{self._against_quiet({change: first[change] + second[change] for change in CHANGES})}"
        )


def ratio(case: dict[str, Any]) -> float:
    return case["phases"]["forward"]["ratio"]


def tally(cases: Cases) -> str:
    cleared = statistics.mean(case["gate"] == "cleared" for case in cases)
    findings = sum(case["verdict"] in FINDINGS for case in cases)
    return f"identical builds: {cleared:.1%} of {len(cases)} comparisons cleared, and {findings} findings"


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    """Each process gets a session of its own, since Linux shares the cores among sessions first."""
    spin = [sys.executable, "-c", "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"]
    with contextlib.ExitStack() as stack:
        for _ in range(BUSY_PROCESSES):
            stack.callback(stack.enter_context(subprocess.Popen(spin, start_new_session=True)).kill)
        yield


def main() -> None:
    parts = ("identical", "work", "twins")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--checks", type=int, default=10, help="of 50 identical cases each")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the result files")
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        trials = Trials(Experiment(folder.absolute(), 0, None, None), options.checks)
        for part in options.parts or parts:
            print(f"{part}:\n{getattr(trials, part)()}", flush=True)


if __name__ == "__main__":
    main()
