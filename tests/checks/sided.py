"""Benchmarks that behave as the variable SIDE tells them, so that one MXNet can play two builds."""

import os
import signal
import time
from pathlib import Path

import mxnet as mx
import numpy as np

from gluonbench import Benchmark, Unsupported

SIDE = os.environ.get("SIDE", "old")


class _Doubling(Benchmark):
    default_parameters = {"data": (4, 6)}

    def build(self):
        self.data = self.tensor("data")

    def forward(self):
        return self.data * 2 if SIDE == "old" else self.changed()

    def changed(self):
        return self.data * 2


class Slows(_Doubling):
    def changed(self):
        time.sleep(0.02)
        return self.data * 2


class WrongOutput(_Doubling):
    def changed(self):
        return self.data * 2.02


class Raises(_Doubling):
    def changed(self):
        raise RuntimeError("no such kernel")


class Crashes(_Doubling):
    def changed(self):
        os.kill(os.getpid(), signal.SIGSEGV)


class Hangs(_Doubling):
    def changed(self):
        time.sleep(600)


class Refuses(_Doubling):
    def changed(self):
        raise Unsupported("not on this build")


class LosesBackward(_Doubling):
    def changed(self):
        return mx.nd.BlockGrad(self.data * 2)


class CrashesOnRealWeights(Benchmark):
    def build(self):
        self.data = self.tensor("data", shape=(2, 3))
        self.block = mx.gluon.nn.Dense(2)

    def forward(self):
        outputs = self.block(self.data)
        if SIDE != "old" and self.block.bias.data().asnumpy().any():
            os.kill(os.getpid(), signal.SIGSEGV)
        return outputs


class Mended(_Doubling):
    def forward(self):
        if SIDE == "old":
            raise RuntimeError("an old bug")
        return self.data * 2

    def reference(self, arrays):
        return arrays["data"] * 2


class MendedUnprovably(Mended):
    reference = Benchmark.reference


class MendedWrongly(Mended):
    def forward(self):
        return super().forward() + 1


class HungBefore(Mended):
    def forward(self):
        time.sleep(600 if SIDE == "old" else 0)
        return self.data * 2


class NeverWorks(_Doubling):
    def forward(self):
        raise Unsupported("not anywhere")


class _Counting(_Doubling):
    def build(self):
        super().build()
        self.calls, self.kept, self.process = 0, [], 0
        if SIDE != "old":
            counter = Path(os.environ["COUNTERS"], type(self).__name__)
            self.process = 1 + (int(counter.read_text()) if counter.exists() else 0)
            counter.write_text(str(self.process))

    def changed(self):
        self.calls += 1
        self.misbehave()
        return self.data * 2

    def misbehave(self):
        pass


class CrashesEveryOtherProcess(_Counting):
    def misbehave(self):
        if self.process % 2:
            os.kill(os.getpid(), signal.SIGSEGV)


class WrongInLaterProcesses(_Counting):
    def changed(self):
        return self.data * (2 if self.process < 3 else 3)


class SlowNowAndThen(_Counting):
    def misbehave(self):
        if self.calls % 20 == 0:
            time.sleep(0.05)


class SlowToStart(_Counting):
    def misbehave(self):
        if self.calls == 1:
            time.sleep(0.5)


class Workspace(_Counting):
    def misbehave(self):
        if self.calls == 2:
            np.ones(2**24, np.uint8)


class Leaks(_Counting):
    most = None

    def misbehave(self):
        self.kept.append(np.ones(2**16, np.uint8))
        del self.kept[self.most or len(self.kept) :]


class LeaksInPieces(_Counting):
    def misbehave(self):
        if self.calls % 64 == 0:
            self.kept.append(np.ones(2**22, np.uint8))


class FillsACache(Leaks):
    most = 100


class CountsCores(_Doubling):
    def forward(self):
        Path(os.environ["COUNTERS"], "cores").write_text(str(len(os.sched_getaffinity(0))))
        return self.data * 2


class OldCell(Benchmark):
    default_parameters = {"batch": 32}

    def build(self):
        self.data = self.tensor("data", shape=(self.inputs["batch"], 8))
        self.block = mx.gluon.nn.Dense(4, activation="tanh")


class NewCell(OldCell):
    default_parameters = {"batch": 8}

    def build(self):
        self.x = self.tensor("x", shape=(self.inputs["batch"], 8))
        self.block = mx.gluon.nn.HybridSequential()
        self.block.add(mx.gluon.nn.Dense(4), mx.gluon.nn.Activation("tanh"))
