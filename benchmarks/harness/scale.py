"""What gluonbench itself costs: at start-up, for each case, and in a worker's memory.

    python benchmarks/harness/scale.py [startup] [cases] [creep]

Linux only. Exits 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from tabulate import tabulate

from gluonbench.cases.case import Case
from gluonbench.cases.work import Work
from gluonbench.common.messages import Progress
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs.measurement import measure
from gluonbench.options.settings import Settings

PROGRAM = ["-m", "gluonbench"]
MIB = 2**20


def timed(*arguments):
    """The seconds that a Python command takes, and the peak memory of its own process."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        peak = int(status[status.index("VmHWM:") + 1]) * 1024 if "VmHWM:" in status else peak
        time.sleep(0.005)
    if process.wait():
        sys.exit(f"failed: {arguments[:6]}")
    return time.perf_counter() - started, peak


def startup():
    smoke = [*PROGRAM, "--op", "Dense", "--preset", "smoke"]
    turns = [
        [timed(*each)[0] for each in ([*PROGRAM, "--help"], ["-c", "import mxnet"], smoke)] for _ in range(7)
    ]
    help_s, import_s, smoke_s = map(statistics.median, zip(*turns))
    yield "--help, s", help_s, 0.2
    yield f"a smoke run ({smoke_s:.2f} s) over import mxnet ({import_s:.2f} s)", smoke_s / import_s, 1.5


def sweep(count):
    """The seconds beyond the timed calls, and the driver's peak memory, for `count` tiny cases."""
    shapes = f"data=[{','.join(f'{1 + index // 100}x{1 + index % 100}' for index in range(count))}]"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "run.json")
        counts = ["--warmup", "1", "--runs", "3"]
        seconds, peak = timed(*PROGRAM, "--op", "nd.relu", "--sweep", shapes, *counts, "--output", output)
        results = json.loads(output.read_text())["results"]
    assert len(results) == count
    phases = [phase for result in results for phase in result["phases"].values()]
    return seconds - sum(phase["first_call_s"] + sum(phase["samples_s"]) for phase in phases), peak


def cases():
    (fixed_s, fixed_bytes), *larger = sweep(1), sweep(1000), sweep(10_000)
    each_ms = [(seconds - fixed_s) / count * 1e3 for (seconds, _), count in zip(larger, (999, 9999))]
    each_kib = [(peak - fixed_bytes) / count / 1024 for (_, peak), count in zip(larger, (999, 9999))]
    yield "own cost a case among 1,000, ms", each_ms[0], 10
    yield "own cost a case among 10,000, ms", each_ms[1], 10
    yield "time a case, 10,000 over 1,000", each_ms[1] / each_ms[0], 1.25
    yield (
        "driver's memory a case ({:.1f}, {:.1f} KiB), likewise".format(*each_kib),
        each_kib[1] / each_kib[0],
        1.25,
    )


def creep():
    """The first pass pages in MXNet's code and fills its caches. What later passes add is creep."""
    settings, resident = Settings(warmup=1, runs=2), []
    with Target(interpreters.current()) as target:
        catalog = [Case(Work(each, each.smoke_parameters)) for each in target.describe(None)]
        [worker] = psutil.Process().children()
        for _ in range(4):
            progress = Progress()
            progress.begin(f"pass {len(resident) + 1} over the catalog")
            for case in catalog:
                measure(target, case, settings, progress)
            resident.append(worker.memory_info().rss / MIB)
    after = ", ".join(f"{each:.0f}" for each in resident)
    yield (
        f"worker's growth a pass of {len(catalog)} cases ({after}), MiB",
        (resident[-1] - resident[0]) / 3,
        4,
    )


def main():
    parts = {part.__name__: part for part in (startup, cases, creep)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    found = [row for name in sys.argv[1:] or parts for row in parts[name]()]
    rows = [(*row, "met" if row[1] <= row[2] else "MISSED") for row in found]
    print(tabulate(rows, ["Measure", "Found", "At most", "Target"], floatfmt=".3g"))
    return int(any(row[-1] != "met" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
