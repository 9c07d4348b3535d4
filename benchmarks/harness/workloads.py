"""Profiles the scripts in benchmarks/workloads, and holds each profile against the script's own clock.

    python benchmarks/harness/workloads.py deepar=ENV ssd=ENV bert=ENV

Each ENV is a virtual environment with MXNet and that script's library: gluonts 0.14.4 with pandas 2.1.4,
gluoncv 0.10.5, or gluonnlp 0.10.0, which needs Python 3.8. Run nothing else meanwhile.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import gluonbench

SCRIPTS = Path(__file__).resolve().parents[1] / "workloads"


def measure(name, environment):
    """Takes the script's own time from the same process, since the machine's speed drifts."""
    suite, started = Path(f"{name}.yaml"), time.time()
    found = gluonbench.profile(SCRIPTS / f"{name}.py", python=environment, save_suite=suite)
    own_s, ended = float(Path("step.txt").read_text()), Path("step.txt").stat().st_mtime
    extra_s = time.time() - ended
    print(found, file=sys.stderr)

    root = max((block for block in found.blocks if not block.path), key=lambda block: block.total_s)
    children = [b for b in found.blocks if b.root == root.root and b.path and "." not in b.path]
    ran = gluonbench.run(suite=suite, runs=1, warmup=0)  # here, without the script's library
    return (
        f"{name}: a step of {own_s * 1e3:.0f} ms; "
        f"its parts {sum(found.step_s.values()) / own_s:.0%} of that; "
        f"the root's children {sum(child.total_s for child in children) / root.total_s:.0%} of it; "
        f"the suite covers {found.suite_share:.0%}, and exits with {ran.exit_status}; "
        f"the script takes {ended - started:.0f} s, and timing its blocks {extra_s:.0f} s more"
    )


if __name__ == "__main__":
    asked = [word.split("=", 1) for word in sys.argv[1:]] or sys.exit(__doc__)
    asked = [(name, os.path.abspath(environment)) for name, environment in asked]
    for name, environment in asked:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            print(measure(name, environment), flush=True)
            os.chdir(SCRIPTS)
