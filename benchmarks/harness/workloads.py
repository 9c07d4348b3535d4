"""Profiles the scripts in benchmarks/workloads, and holds each profile against the script's own clock.

    python benchmarks/harness/workloads.py deepar=ENV ssd=ENV bert=ENV

Each ENV is a virtual environment with MXNet and that script's library: gluonts 0.14.4 with pandas 2.1.4,
gluoncv 0.10.5, or gluonnlp 0.10.0, which needs Python 3.8. Run nothing else meanwhile.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gluonbench

SCRIPTS = Path(__file__).parents[1] / "workloads"


def measure(name, environment, folder):
    script, suite = SCRIPTS / f"{name}.py", Path(folder) / f"{name}.yaml"
    started = time.monotonic()
    said = subprocess.check_output([Path(environment) / "bin" / "python", script], text=True)
    alone_s = time.monotonic() - started
    found = gluonbench.profile(script, python=environment, save_suite=suite)
    extra_s = time.monotonic() - started - 2 * alone_s
    print(found, file=sys.stderr)

    own_s = float(re.search(r"seconds a step: (\S+)", said)[1])
    root = max((block for block in found.blocks if not block.path), key=lambda block: block.total_s)
    children = [b for b in found.blocks if b.root == root.root and b.path and "." not in b.path]
    ran = gluonbench.run(suite=suite, runs=1, warmup=0)  # here, without the script's library
    return (
        f"{name}: a step of {own_s * 1e3:.0f} ms; "
        f"its parts {sum(found.step_s.values()) / own_s:.0%} of that; "
        f"the root's children {sum(child.total_s for child in children) / root.total_s:.0%} of it; "
        f"the suite covers {found.suite_share:.0%}, and exits with {ran.exit_status}; "
        f"the script takes {alone_s:.0f} s, and profiling {extra_s:.0f} s more"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for word in sys.argv[1:] or sys.exit(__doc__):
            print(measure(*word.split("=", 1), scratch), flush=True)
