"""How many cases of the suite `release` get a script, and how close the scripts read to `run`.

    python benchmarks/harness/reproducers.py [--cases N] [--seed N]

The scripts run in a managed environment, which has no gluonbench. Each is timed right after its own run,
since the machine's speed drifts.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from release_check import gluonbench

LONG_S, CLOSE = 1e-3, 0.15


def run(folder: Path, *flags: Any) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    path = folder / "run.json"
    suite = ["--suite", "release", "--python", "mxnet==1.9.1"]
    gluonbench(*suite, *flags, "--reproducer", folder, "--output", path)
    return json.loads(path.read_text())


def long_phases(result: dict[str, Any]) -> dict[str, float]:
    return {name: each["median_s"] for name, each in result["phases"].items() if each["median_s"] > LONG_S}


def ratios(folder: Path, name: str) -> dict[str, float]:
    """The script's time over that of `run`, for each phase above a millisecond."""
    document = run(folder, "--case", name)
    script = next(folder.glob("*.py"), None)
    if script is None:
        print(f"{name} has no script to time", flush=True)
        return {}
    environment = Path(document["environment"]["library"]).parents[4]
    command = [environment / "bin" / "python", script]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    read = dict(re.findall(r"^(\w+) ([\d.]+) ms$", printed, re.MULTILINE))
    return {
        f"{name} {phase}": float(read[phase]) / 1000 / seconds
        for phase, seconds in long_phases(document["results"][0]).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=30, help="how many to time, of those above 1 ms")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        results = run(folder, "--runs", 3)["results"]
        print(f"{len(list(folder.glob('*.py')))} of {len(results)} cases have a script", flush=True)
        names = [each["name"] for each in results if long_phases(each)]
        found: dict[str, float] = {}
        for name in random.Random(options.seed).sample(names, min(options.cases, len(names))):
            found.update(ratios(folder / name, name))
    far = {name: ratio for name, ratio in found.items() if abs(ratio - 1) > CLOSE}
    print(f"{len(found) - len(far)} of {len(found)} phases above 1 ms read within {CLOSE:.0%} of `run`")
    for name, ratio in far.items():
        print(f"  {name}: {ratio:.2f}")


if __name__ == "__main__":
    main()
