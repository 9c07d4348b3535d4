"""Compares gluonbench's times on the simulated GPU with those that the device was told to take.

python tests/gpu/device/build.py FOLDER
python benchmarks/harness/simulated_gpu.py FOLDER
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

WARMUP, RUNS = 3, 15
# A transposed convolution's forward pass is the data gradient of a convolution.
FORWARD = "cudnnConvolutionBackwardData"


def compared(environment: Path, slow_us: int) -> tuple[float, float, str]:
    """Returns the milliseconds of a step, as simulated and as read."""
    with tempfile.NamedTemporaryFile("r") as log:
        variables = {
            "LD_LIBRARY_PATH": str(environment / "driver"),
            "SIMULATED_SLOW": f"cudnnConvolution:{slow_us}",
            "SIMULATED_LOG": log.name,
        }
        flags = f"--op Conv2DTranspose --ctx gpu --warmup {WARMUP} --runs {RUNS} --format json".split()
        command = [environment / "bin" / "python", "-m", "gluonbench", *flags]
        [result] = json.loads(subprocess.check_output(command, env={**os.environ, **variables}))["results"]
        launches = [line.split()[3:] for line in log if line.split()[2] == "launch"]
    starts = [place for place, (_, name) in enumerate(launches) if name == FORWARD]
    simulated_ms = sum(float(us) for us, _ in launches[starts[-2] : starts[-1]]) / 1000
    read_ms = 1000 * sum(phase["median_s"] for phase in result["phases"].values())
    return simulated_ms, read_ms, f"{read_ms / simulated_ms - 1:+.1%}"


if __name__ == "__main__":
    rows = [compared(Path(sys.argv[1]).resolve(), slow_us) for slow_us in (1000, 25000)]
    print(tabulate(rows, ("simulated ms", "read ms", "off by"), floatfmt=".2f"))
