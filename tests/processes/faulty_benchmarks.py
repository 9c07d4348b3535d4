"""Benchmarks that misbehave, for the tests to load. They keep their notes in the current folder."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import mxnet as mx

from gluonbench import Benchmark

nd, nn = mx.nd, mx.gluon.nn


class Fine(Benchmark):
    default_parameters = {"number": 0, "run_backward": False}

    def forward(self):
        return nd.ones(2)


def is_first_time(name):
    is_new = not Path(name).exists()
    Path(name).touch()
    return is_new


def applied(block, *arrays):
    block.initialize()
    return block(*arrays)


class Prints(Fine):
    def forward(self):
        print('{"value": "forged"}')
        os.write(1, b"\xff no line break")
        os.write(2, b"x" * 100_000)
        return super().forward()


class ClosesOutput(Fine):
    def build(self):
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
        sys.stdout.close()


class Reads(Fine):
    def build(self):
        input()


class Exits(Fine):
    def forward(self):
        sys.exit(3)


class ExitsHard(Fine):
    def forward(self):
        os._exit(0)


class Raises(Fine):
    def forward(self):
        return 1 / 0  # the line to point at


class BadConstructor(Fine):
    def __init__(self, ctx, inputs):
        raise KeyError("forgotten")


class LeavesAnError(Fine):
    def forward(self):
        nd.random.normal(0, -1, shape=2)  # fails later, on the engine's thread
        raise ValueError("first")


class Outgrows(Fine):
    def forward(self):
        return bytearray(2**50)


class KilledOnce(Fine):
    def forward(self):
        if is_first_time("killed"):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().forward()


class DiesBeforeItsChild(Fine):
    def forward(self):
        if ctypes.PyDLL(None).fork() == 0:  # the child holds the worker's pipe open
            time.sleep(600)
        os.kill(os.getpid(), signal.SIGKILL)


class ZeroGroups(Fine):
    def forward(self):
        return applied(nn.Conv2D(4, 1, groups=0), nd.ones((1, 4, 2, 2)))


class ZeroNormGroups(Fine):
    def forward(self):
        return applied(nn.GroupNorm(num_groups=0), nd.ones((1, 4, 2, 2)))


class DividesByZero(Fine):
    def forward(self):
        return nd.ones(4, dtype="int32") / nd.zeros(4, dtype="int32")


class EmptyRange(Fine):
    def forward(self):
        return nd.random.randint(5, 5, shape=4)


class SlicesAConvolution(Fine):
    def forward(self):
        return nd.slice(applied(nn.Conv2D(8, 3), nd.ones((2, 16, 8, 8))), (None, 0), (None, 1))


class ScattersFarAway(Fine):
    def forward(self):
        return nd.scatter_nd(nd.ones(1), nd.array([[2e9]]), shape=(4,))


class LastFarAway(Fine):
    def forward(self):
        return nd.SequenceLast(nd.ones((2, 1, 1)), nd.array([2e9]), use_sequence_length=True)


class Damages(Fine):
    """As a CTC label out of range does, but every time: the next case in this process dies."""

    def build(self):
        mx.is_damaged = True


class Innocent(Fine):
    def build(self):
        if hasattr(mx, "is_damaged"):
            os.abort()


class LabelTooLarge(Fine):
    def forward(self):
        return nd.ctc_loss(nd.ones((6, 2, 3)), nd.array([[1, 3], [3, 2]]))


class Stuck(Fine):
    """Hangs inside MXNet, where no Python signal handler runs, until a file `mended` exists."""

    def forward(self):
        if Path("mended").exists():
            return super().forward()
        self.child = subprocess.Popen(["sleep", "600"])
        Path("stuck").touch()
        return nd.random.gamma(nd.array([-5.0]), nd.array([1.0]))
