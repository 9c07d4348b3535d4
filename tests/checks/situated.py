"""Classes whose fault, with BAD=1, shows only in some situation, and sound ones that look faulty."""

import os
import signal

import mxnet as mx
import numpy as np
from mxnet import autograd, nd

from gluonbench import Benchmark

BAD = os.environ.get("BAD") == "1"


class _Base(Benchmark):
    default_parameters = {"data": (16, 24)}

    def build(self):
        self.data = self.tensor("data")
        self._calls = 0


class _Forward(_Base):
    default_parameters = {"data": (16, 24), "run_backward": False}


class Overwrites(_Base):
    def build(self):
        super().build()
        self.data.attach_grad("write" if BAD else "add")

    def forward(self):
        return nd.tanh(self.data)


class KeepsFirstWeights(_Forward):
    def build(self):
        super().build()
        self.block, self._kept = mx.gluon.nn.Dense(4, in_units=24), None

    def forward(self):
        if self._kept is None or not BAD:
            self._kept = self.block.weight.data().asnumpy().tolist()
        return nd.dot(self.data, nd.array(self._kept), transpose_b=True)


class KeepsLargestBatch(_Forward):
    def forward(self):
        self._calls = max(len(self.data), self._calls if BAD else 0)
        return self.data.sum(0) / self._calls


class WrongInPredictMode(_Base):
    def forward(self):
        return self.data * (2 if BAD and not autograd.is_training() else 1)


class CrashesInPredictMode(_Base):
    def forward(self):
        if BAD and not autograd.is_recording():
            os.kill(os.getpid(), signal.SIGSEGV)
        return self.data * 1


class RaisesOnBothSides(_Base):
    def forward(self):
        if self.data.max() > 50:
            raise ValueError("too large")
        return self.data * 1


class Overflows(_Forward):
    def forward(self):
        return nd.log(1 + nd.exp(self.data)) if BAD else nd.Activation(self.data, act_type="softrelu")


class NoLongerOverflows(_Forward):
    def forward(self):
        return nd.Activation(self.data, act_type="softrelu") if BAD else nd.log(1 + nd.exp(self.data))

    def reference(self, arrays):
        return np.logaddexp(0, arrays["data"])


class _Doubling(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] * 2)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0] if self.can_add else "write", out_grad[0] * self.slope)


@mx.operator.register("doubling")
class _DoublingProp(mx.operator.CustomOpProp):
    def __init__(self, can_add, slope):
        super().__init__()
        self.arguments = {"can_add": can_add == "True", "slope": float(slope)}

    def create_operator(self, ctx, shapes, dtypes):
        operator = _Doubling()
        vars(operator).update(self.arguments)
        return operator


class NoLongerOverwrites(_Base):
    def forward(self):
        return nd.Custom(self.data, op_type="doubling", can_add=BAD, slope=2)


class BeginsToOverwrite(_Base):
    def forward(self):
        return nd.Custom(self.data, op_type="doubling", can_add=not BAD, slope=2)


class GetsItsGradientRight(_Base):
    def forward(self):
        return nd.Custom(self.data, op_type="doubling", can_add=True, slope=2 if BAD else 3)

    def reference(self, arrays):
        return 2 * arrays["data"]


class RoundsHalvesDown(_Forward):
    def forward(self):
        return nd.rint(self.data) if BAD else nd.round(self.data)


class SortsTiesTheOtherWay(_Forward):
    def forward(self):
        return 23 - nd.argsort(self.data[:, ::-1]) if BAD else nd.argsort(self.data)


class WrongNowAndThen(_Forward):
    def forward(self):
        self._calls += 1
        return self.data * (2 if BAD and self._calls == 30 else 1)


class NeedsBothGradients(_Base):
    def build(self):
        super().build()
        self.other = self.tensor("other", shape=(16, 24))

    def forward(self):
        is_alone = self.data.grad is None
        return self.data + self.other + (self.other - nd.BlockGrad(self.other)) * (BAD and is_alone)


class RoundsAnotherWayWhenSaturated(_Base):
    default_parameters = {"data": (2, 2)}

    def forward(self):
        squashed = nd.tanh(self.data * self.data)
        return squashed + (self.data - nd.BlockGrad(self.data)) * (2e-8 if BAD else 1e-8)


class KeysInAnotherOrder(_Base):
    def forward(self):
        made = {"boxes": self.data * 2, "scores": self.data * 3}
        return {name: made[name] for name in sorted(made, reverse=BAD)}


class LengthByProcess(_Forward):
    def forward(self):
        return nd.tile(self.data, (2, 1))[: 2 + os.getpid() % 13 + 13 * BAD] * 1


class ReadsUnwrittenMemory(_Forward):
    def forward(self):
        out = nd.empty((4096, 24))
        out[:16] = self.data
        return out * (2 if BAD else 1)
