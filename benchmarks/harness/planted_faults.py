"""How many faults `check` catches, of those planted by seed in the catalog's own cases. The target is all.

    python benchmarks/harness/planted_faults.py [--seed N] [--each N]

It then runs the same cases without the faults, where there must be no finding. Exits 1 on a miss.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

import gluonbench
from gluonbench import catalog
from gluonbench.catalog.operators import loss_heads

CASES_FILE = Path(__file__).with_name("faulty_cases.py")
VERDICTS = {
    **dict.fromkeys(("scaled_output", "output_dtype", "numpy_output", "python_number"), "differs"),
    **dict.fromkeys(("scaled_gradient", "changed_state", "dropout_rate"), "differs"),
    **dict.fromkeys(("nan_in_later_processes", "wrong_in_later_processes"), "differs"),
    "crash_in_every_other_process": "broke",
    **dict.fromkeys(("slow_call_in_twenty", "slow_first_call"), "slower"),
    **dict.fromkeys(("higher_peak", "leak"), "heavier"),
}


def hosts():
    """The benchmarks in which every kind of fault can act: those with float32 outputs and a backward pass."""
    # A loss head ignores the gradient that it is given, so scaling that gradient would plant nothing.
    names = [name for name, each in catalog.benchmarks().items() if each not in loss_heads.BENCHMARKS]
    results = gluonbench.run(names, preset="smoke", warmup=1, runs=1).results
    return [r.benchmark for r in results if "backward" in r.phases and set(r.output_dtypes) == {"float32"}]


def verdicts(plants, is_faulty, seed):
    with tempfile.TemporaryDirectory() as counters:
        os.environ.update(PLANTS=json.dumps(plants), COUNTERS=counters)
        sides = {"baseline_env": {"FAULTY": 0}, "candidate_env": {"FAULTY": int(is_faulty)}}
        check = gluonbench.check(load=CASES_FILE, memory=True, first_call=True, seed=seed, **sides)
    return {case.id: case for case in check.comparisons}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=3, help="cases for each kind of fault (3)")
    options = parser.parse_args()
    kinds = list(VERDICTS) * options.each
    plants = dict(zip(random.Random(options.seed).sample(hosts(), len(kinds)), kinds))
    faulty, sound = (verdicts(plants, is_faulty, options.seed) for is_faulty in (True, False))
    rows = []
    for kind, expected in VERDICTS.items():
        cases = [faulty[f"{kind}_{name.replace('.', '_')}"] for name in plants if plants[name] == kind]
        missed = [f"{case.id}: {case.verdict}" for case in cases if case.verdict != expected]
        rows.append([kind, expected, f"{len(cases) - len(missed)} of {len(cases)}", "; ".join(missed)])
    alarms = [f"{case.id}: {case.verdict}" for case in sound.values() if case.gate == "finding"]
    print(tabulate(rows, ["Fault", "Verdict", "Caught", "Missed"]))
    print(f"Without the faults: {len(alarms)} findings in {len(sound)} cases", *alarms, sep="\n")
    return int(bool(alarms) or any(row[-1] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
