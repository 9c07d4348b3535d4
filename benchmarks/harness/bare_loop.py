"""Does gluonbench report what a user's own loop of clock, call, waitall, clock measures?

    python benchmarks/harness/bare_loop.py

Both run in this process, in turns and on the same arrays. The target is 5% or 2 us. Exits 1 on a miss.
It needs only NumPy and MXNet, so any environment's Python can run it, with the repository on PYTHONPATH.
"""

import argparse
import contextlib
import fnmatch
import functools
import statistics
import sys
import time

from gluonbench import Benchmark
from gluonbench.common import units
from gluonbench.worker.arrays.members import flatten
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session

gluon = mx.gluon
TURN_S = 0.02
ROW = "{:<24}{:<12}{:<11}{:>10}{:>12}{:>9}  {}"


def mlp():
    block = gluon.nn.HybridSequential()
    block.add(*(gluon.nn.Dense(16, activation="relu") for _ in range(4)))
    return block


OPERATORS = {
    "relu 1": (lambda: mx.nd.relu, [(1,)]),
    "relu 256x256": (lambda: mx.nd.relu, [(256, 256)]),
    "dot 256x256": (lambda: mx.nd.dot, [(256, 256)] * 2),
    "relu 2048x2048": (lambda: mx.nd.relu, [(2048, 2048)]),
    "dot 1024x1024": (lambda: mx.nd.dot, [(1024, 1024)] * 2),
    "dot 2048x2048": (lambda: mx.nd.dot, [(2048, 2048)] * 2),
}
# Many small operators, so that the time is mostly Python's and the engine's.
BLOCKS = {
    "HuberLoss 4x4": (gluon.loss.HuberLoss, [(4, 4)] * 2),
    "SigmoidBCELoss 4x4": (gluon.loss.SigmoidBCELoss, [(4, 4)] * 2),
    "LSTMCell 4x8": (lambda: gluon.rnn.LSTMCell(8, input_size=8), [(4, 8), [(4, 8)] * 2]),
    "GRUCell 4x8": (lambda: gluon.rnn.GRUCell(8, input_size=8), [(4, 8), [(4, 8)]]),
    "MLP 4x16": (mlp, [(4, 16)]),
}


class Case(Benchmark):
    default_parameters = {"name": None}

    def build(self):
        make, shapes = {**OPERATORS, **BLOCKS}[self.inputs["name"]]
        self.block = make()
        for index, shape in enumerate(shapes):
            setattr(self, f"input{index}", self.arrays_of(shape, str(index)))

    def arrays_of(self, shape, name):
        if isinstance(shape, list):
            return [self.tensor(f"{name}.{index}", each) for index, each in enumerate(shape)]
        return self.tensor(name, shape)


def bare(call, has_backward, runs):
    """With the garbage collector on, as a user has it."""
    clock, samples = time.perf_counter, {"forward": [], "backward": []}
    heads = [output.ones_like() for output in map(compat.as_ndarray, distinct(call()))]
    mx.nd.waitall()
    for _ in range(runs):
        with mx.autograd.record() if has_backward else contextlib.nullcontext():
            started = clock()
            outputs = call()
            mx.nd.waitall()
            samples["forward"].append(clock() - started)
        if has_backward:
            outputs = distinct(outputs)
            started = clock()
            mx.autograd.backward(outputs, heads)
            mx.nd.waitall()
            samples["backward"].append(clock() - started)
        del outputs
    return samples


def distinct(outputs):
    """An imperative cell returns one array as both its output and its first state."""
    if not isinstance(outputs, (tuple, list)):
        return [outputs]
    output, states = outputs
    return states if output is states[0] else [output, *states]


def compare(name, mode, has_backward, seconds):
    """For each phase, the medians of the bare loop and of gluonbench, and the median ratio by turn."""
    benchmark = Case(inputs={"name": name, "run_backward": has_backward})
    session = Session(benchmark, mode)
    arguments = [value for value in vars(benchmark).values() if flatten(value)]
    own_loop = functools.partial(bare, functools.partial(benchmark.block, *arguments), has_backward)
    step_s = sum(min(samples, default=0) for samples in own_loop(3).values())
    runs = max(2, round(TURN_S / step_s))
    sides = [own_loop, lambda count: session.sample(count).samples]
    turns, end = ([], []), time.monotonic() + seconds
    while len(turns[0]) < 6 or time.monotonic() < end:
        for side in (0, 1) if len(turns[0]) % 2 else (1, 0):
            turns[side].append(sides[side](runs))
    for phase in turns[1][0]:
        theirs, ours = ([statistics.median(turn[phase]) for turn in side] for side in turns)
        ratio = statistics.median(our / their for their, our in zip(theirs, ours))
        yield phase if has_backward else "inference", *map(statistics.median, (theirs, ours)), ratio


def cases():
    for name in OPERATORS:
        yield name, "imperative", False
    for name in BLOCKS:
        for mode in ("imperative", "hybrid"):
            if mode == "imperative" or compat.CELLS_HYBRIDIZE or "Cell" not in name:
                yield from ((name, mode, has_backward) for has_backward in (False, True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=4, help="for each case (4)")
    parser.add_argument("--case", default="*", help="a glob, such as 'Huber*'")
    options, misses = parser.parse_args(), 0
    print(
        ROW.format(f"MXNet {mx.__version__}", "Mode", "Phase", "Bare loop", "gluonbench", "By turn", "Target")
    )
    for name, mode, has_backward in cases():
        if not fnmatch.fnmatch(name, options.case):
            continue
        for phase, theirs, ours, ratio in compare(name, mode, has_backward, options.seconds):
            is_met = abs(ratio - 1) <= max(0.05, 2e-6 / theirs)
            misses += not is_met
            figures = units.seconds(theirs), units.seconds(ours), f"{ratio - 1:+.1%}"
            print(ROW.format(name, mode, phase, *figures, "met" if is_met else "MISSED"), flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
