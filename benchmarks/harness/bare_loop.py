"""Does gluonbench report what a bare loop of clock, call, waitall, clock measures?

    python benchmarks/harness/bare_loop.py

Both run in this process, in turns and on the same arrays. The target is 5% or 2 us. Exits 1 on a miss.
"""

import argparse
import functools
import statistics
import sys
import time

from tabulate import tabulate

from gluonbench import Benchmark
from gluonbench.common import units
from gluonbench.worker.runtimes.compat import mx

CASES = [
    ("relu", [(1,)]),
    ("relu", [(256, 256)]),
    ("dot", [(256, 256)] * 2),
    ("relu", [(2048, 2048)]),
    ("dot", [(1024, 1024)] * 2),
    ("dot", [(2048, 2048)] * 2),
]
TURN_S = 0.02


class Operator(Benchmark):
    default_parameters = {"name": "relu", "shapes": None, "run_backward": False}

    def build(self):
        self.arrays = [self.tensor(str(index), shape) for index, shape in enumerate(self.inputs["shapes"])]
        self.block = functools.partial(getattr(mx.nd, self.inputs["name"]), *self.arrays)

    def forward(self):
        return self.block()


def bare(call, warmup, runs):
    samples = []
    for _ in range(warmup + runs):
        started = time.perf_counter()
        output = call()
        mx.nd.waitall()
        samples.append(time.perf_counter() - started)
        del output
    return samples[warmup:]


def compare(name, shapes, seconds):
    """The medians of the bare loop and of gluonbench, and the median of their ratio by turn."""
    benchmark = Operator(warmup=2, inputs={"name": name, "shapes": shapes})
    benchmark.runs = max(2, round(TURN_S / min(bare(benchmark.block, 1, 2))))
    sides = [
        lambda: statistics.median(bare(benchmark.block, benchmark.warmup, benchmark.runs)),
        lambda: benchmark.run_benchmark().phases["forward"].median_s,
    ]
    medians, end = ([], []), time.monotonic() + seconds
    while len(medians[0]) < 6 or time.monotonic() < end:
        for side in (0, 1) if len(medians[0]) % 2 else (1, 0):
            medians[side].append(sides[side]())
    return *map(statistics.median, medians), statistics.median(
        ours / theirs for theirs, ours in zip(*medians)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=4, help="for each operator (4)")
    seconds, rows = parser.parse_args().seconds, []
    for name, shapes in CASES:
        theirs, ours, ratio = compare(name, shapes, seconds)
        verdict = "met" if abs(ratio - 1) <= max(0.05, 2e-6 / theirs) else "MISSED"
        label = f"{name} {'x'.join(map(str, shapes[0]))}"
        rows.append([label, units.seconds(theirs), units.seconds(ours), f"{ratio - 1:+.1%}", verdict])
    print(tabulate(rows, ["Operator", "Bare loop", "gluonbench", "By turn", "Target"], disable_numparse=True))
    return int(any(row[-1] != "met" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
