"""How much `check` decides, how often it raises a false alarm or finds a planted slowdown, and in what time.

    python benchmarks/harness/release_check.py [--seed N] [--keep FOLDER] [PART ...]

Run it on an otherwise idle machine; all parts take about an hour on two cores. With --former, the part
`releases` also times the default check of another gluonbench's checkout.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tabulate import tabulate

CASES_FILE = Path(__file__).with_name("mixed_cases.py")
FINDINGS = ("slower", "heavier", "differs", "broke")
RELEASES = ("mxnet==1.7.0.post2", "mxnet==1.8.0.post0")
TIMES_ALONE = ("--no-values", "--no-memory")
REAL_DIFFERENCES = [
    ("1.6.0", "1.7.0.post2", "MaxPool2D", "8x3x256x256", "slower"),
    ("1.6.0", "1.7.0.post2", "BatchNorm", "8x3x256x256", "slower"),
    ("1.8.0.post0", "1.9.1", "LayerNorm", "32x128x768", "faster"),
]


class Experiment:
    def __init__(self, folder: Path, seed: int, checks: int | None, former: Path | None) -> None:
        self.folder, self.seed, self.checks, self.former = folder, seed, checks, former
        listed = gluonbench("list", "--load", CASES_FILE, "--format", "json")
        self.names = [entry["name"] for entry in json.loads(listed)]

    def check(self, name: str, *flags: Any, cwd: Path | None = None) -> tuple[list[dict[str, Any]], float]:
        """The comparisons, and the wall time of the whole command."""
        started, path = time.monotonic(), self.folder / f"{name}.json"
        gluonbench("check", *flags, "--output", path, cwd=cwd)
        seconds, comparisons = time.monotonic() - started, json.loads(path.read_text())["comparisons"]
        tally = dict(Counter(case["verdict"] for case in comparisons))
        print(f"  {name}: {tally} in {seconds:.0f} s", file=sys.stderr, flush=True)
        return comparisons, seconds

    def planted_check(self, name: str, shares: dict[str, float], *flags: Any) -> tuple[list[Any], float]:
        sides = ["--baseline-env", "PLANTED={}", "--candidate-env", f"PLANTED={json.dumps(shares)}"]
        return self.check(name, "--load", CASES_FILE, *TIMES_ALONE, *sides, *flags)

    def identical(self) -> str:
        done = [
            self.check(f"identical-{index}", "--load", CASES_FILE, *TIMES_ALONE, "--seed", self.seed + index)
            for index in range(self.checks or 15)
        ]
        cases, each = (
            [c for found, _ in done for c in found],
            [seconds / len(self.names) for _, seconds in done],
        )
        verdicts = Counter(case["verdict"] for case in cases)
        return (
            f"identical: {len(done)} checks, {len(cases)} comparisons, "
            f"{sum(verdicts[v] for v in FINDINGS)} findings, "
            f"{verdicts['faster']} faster, {decided(cases):.1%} decided; "
            f"{statistics.mean(each):.2f} s a case "
            f"({min(each):.2f} to {max(each):.2f})"
        )

    def releases(self) -> str:
        sides = ["--baseline", RELEASES[0], "--candidate", RELEASES[1]]
        for release in RELEASES:  # so that no environment is built on the clock
            gluonbench("doctor", "--python", release)
        done = {"former": self.check("former", *sides, cwd=self.former)} if self.former else {}
        done["times alone"] = self.check("times", *sides, *TIMES_ALONE)
        done["default"] = self.check("default", *sides)
        done["--explain"] = self.check("default", *sides, "--resume", "--explain")
        rows = [(name, f"{decided(cases):.1%}", round(seconds)) for name, (cases, seconds) in done.items()]
        return tabulate(rows, ("check", "decided", "seconds"))

    def fine(self) -> str:
        """With all the time that it wants, so that only --max-pairs ends it."""
        cases, seconds = self.check(
            "fine", "--load", CASES_FILE, *TIMES_ALONE, "--threshold", 2, "--max-time", 1000
        )
        pairs = sorted(
            len(case["phases"]["forward"]["pair_ratios"]) for case in cases if case["gate"] == "cleared"
        )
        enough = pairs[math.ceil(0.9 * len(cases)) - 1] if len(pairs) >= 0.9 * len(cases) else None
        return (
            f"--threshold 2: {len(pairs)} of {len(cases)} cleared in {seconds:.0f} s; "
            f"90% were cleared after pair {enough}"
        )

    def planted(self) -> str:
        ratios: dict[float, list[tuple[bool, float]]] = {0.10: [], 0.25: []}
        alarms = others = 0
        for index in range(self.checks or 4):
            drawn = random.Random(f"{self.seed} {index}").sample(self.names, 8)
            shares = dict(zip(drawn, [0.10] * 5 + [0.25] * 3))
            for case in self.planted_check(f"planted-{index}", shares, "--seed", self.seed + index)[0]:
                if case["id"] in shares:
                    found = case["verdict"] == "slower"
                    ratios[shares[case["id"]]].append((found, case["phases"]["forward"]["ratio"]))
                else:
                    alarms, others = alarms + (case["verdict"] in FINDINGS), others + 1
        parts = [
            f"{share:.0%} found in {sum(found for found, _ in cases)} of {len(cases)} "
            f"(read as {statistics.median(ratio for _, ratio in cases):.3f})"
            for share, cases in ratios.items()
        ]
        return f"planted: {'; '.join(parts)}; {alarms} alarms in the {others} other comparisons"

    def hurried(self) -> str:
        """A doubled time must be found even when the check has no time to spare."""
        shares = dict.fromkeys(random.Random(self.seed).sample(self.names, 10), 1.0)
        cases, seconds = self.planted_check("hurried", shares, "--max-time", 0.001)
        found = {case["id"] for case in cases if case["verdict"] in FINDINGS}
        return (
            f"--max-time 0.001: {len(found & set(shares))} of {len(shares)} doubled times found, "
            f"and {len(found - set(shares))} alarms, in {seconds:.0f} s"
        )

    def real(self) -> str:
        rows = []
        for old, new, benchmark, shape, expected in REAL_DIFFERENCES:
            sides = ["--baseline", f"mxnet=={old}", "--candidate", f"mxnet=={new}"]
            case = ["--op", benchmark, "--set", f"data={shape}", "run_backward=false"]
            (found,), _ = self.check(f"real-{benchmark}", *sides, *case)
            phase = found["phases"]["forward"]
            interval = f"{phase['ratio']:.3g} ({phase['low']:.3g} to {phase['high']:.3g})"
            rows.append((benchmark, f"{old} to {new}", expected, found["verdict"], interval))
        return tabulate(rows, ("real", "releases", "expected", "verdict", "ratio"))


def decided(cases: list[dict[str, Any]]) -> float:
    return statistics.mean(case["gate"] != "open" for case in cases)


def gluonbench(*words: Any, cwd: Path | None = None) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "gluonbench", *map(str, words)], cwd=cwd, capture_output=True, text=True
    )
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.stdout


def main() -> None:
    parts = ("releases", "identical", "planted", "hurried", "fine", "real")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--seed", type=int, default=0, help="draws the planted cases")
    parser.add_argument("--checks", type=int, help="in each part; by default 15 and 4")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the result files")
    parser.add_argument("--former", type=Path, metavar="CHECKOUT", help="of the gluonbench to hold against")
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        experiment = Experiment(folder.absolute(), options.seed, options.checks, options.former)
        for part in options.parts or parts:
            print(getattr(experiment, part)(), flush=True)


if __name__ == "__main__":
    main()
