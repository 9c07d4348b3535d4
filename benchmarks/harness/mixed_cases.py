"""The cases that release_check.py and busy_machine.py measure, as a file for --load.

Where the variable PLANTED is set, to JSON such as {"Dense_small": 0.1}, each case waits for its forward
pass, and those that are named then do arithmetic for that share of the time it took. The extra work
is real, and its size is known exactly. The other side sets PLANTED to {} and takes the same path.
REPEATS=2 makes each forward pass twice, and SLEEPS=0.5 adds a sleep of half its time.
"""

import collections
import copy
import itertools
import json
import os
import statistics
import time

import mxnet as mx

from gluonbench import catalog
from gluonbench.worker.timing.hooks import hooks_of

CASES = {
    "Conv2D_small": ("nn.Conv2D", dict(data=(1, 16, 14, 14), channels=16)),
    "Conv2D_large": ("nn.Conv2D", dict(data=(8, 64, 28, 28), channels=64)),
    "Conv2D_depthwise": ("nn.Conv2D", dict(data=(1, 32, 28, 28), channels=32, groups=32)),
    "Conv1D": ("nn.Conv1D", dict(data=(4, 32, 128), channels=32)),
    "Conv2DTranspose": ("nn.Conv2DTranspose", dict(data=(1, 16, 16, 16), channels=16)),
    "Dense_small": ("nn.Dense", dict(data=(8, 64), units=32)),
    "Dense_large": ("nn.Dense", dict(data=(512, 512), units=512)),
    "LSTM": ("rnn.LSTM", dict(data=(25, 16, 128), hidden_size=100)),
    "GRU": ("rnn.GRU", dict(data=(10, 8, 64), hidden_size=64)),
    "LSTMCell": ("rnn.LSTMCell", dict(data=(16, 128), hidden_size=128)),
    "MaxPool2D": ("nn.MaxPool2D", dict(data=(8, 32, 56, 56))),
    "AvgPool2D": ("nn.AvgPool2D", dict(data=(2, 16, 28, 28))),
    "GlobalAvgPool2D": ("nn.GlobalAvgPool2D", dict(data=(4, 256, 7, 7))),
    "BatchNorm": ("nn.BatchNorm", dict(data=(4, 32, 28, 28))),
    "LayerNorm": ("nn.LayerNorm", dict(data=(2, 64, 256))),
    "InstanceNorm": ("nn.InstanceNorm", dict(data=(2, 16, 14, 14))),
    "GroupNorm": ("nn.GroupNorm", dict(data=(2, 64, 14, 14))),
    "Embedding": ("nn.Embedding", dict(data=(16, 64), input_dim=2000, output_dim=128)),
    "Dropout": ("nn.Dropout", dict(data=(8, 64, 128))),
    "GELU": ("nn.GELU", {}),
    "PReLU": ("nn.PReLU", dict(data=(2, 16, 28, 28))),
    "L2Loss": ("loss.L2Loss", {}),
    "SoftmaxCrossEntropyLoss": ("loss.SoftmaxCrossEntropyLoss", dict(pred=(32, 1000))),
    "dot_small": ("nd.dot", dict(lhs=(32, 32))),
    "dot_large": ("nd.dot", dict(lhs=(512, 512))),
    "batch_dot": ("nd.batch_dot", dict(lhs=(12, 64, 64), rhs=(12, 64, 64))),
    "relu_small": ("nd.relu", dict(data=(8, 8))),
    "relu_large": ("nd.relu", {}),
    "sigmoid": ("nd.sigmoid", dict(data=(256, 256))),
    "exp": ("nd.exp", dict(data=(128, 128))),
    "tanh": ("nd.tanh", dict(data=(256, 256))),
    "sqrt": ("nd.sqrt", dict(data=(512, 512))),
    "add_small": ("nd.elemwise_add", dict(lhs=(4, 4))),
    "add_large": ("nd.elemwise_add", {}),
    "broadcast_mul": ("nd.broadcast_mul", dict(lhs=(4, 32, 28, 28))),
    "sum": ("nd.sum", dict(data=(256, 256))),
    "mean": ("nd.mean", dict(data=(64, 64))),
    "max": ("nd.max", dict(data=(256, 512))),
    "norm": ("nd.norm", dict(data=(128, 256))),
    "argmax": ("nd.argmax", dict(data=(128, 1000))),
    "sort": ("nd.sort", dict(data=(64, 1000))),
    "topk": ("nd.topk", dict(data=(64, 1000))),
    "take": ("nd.take", dict(a=(1024, 128), indices=(16, 64))),
    "transpose": ("nd.transpose", dict(data=(512, 512))),
    "concat": ("nd.concat", dict(data=(128, 512))),
    "tile": ("nd.tile", dict(data=(64, 64))),
    "softmax": ("nd.softmax", {}),
    "adam_update": ("nd.adam_update", dict(weight=(256, 512))),
    "normal": ("nd.random.normal", dict(shape=(128, 256))),
    "potrf": ("nd.linalg.potrf", dict(A=(4, 64, 64))),
}
PLANTED = json.loads(os.environ.get("PLANTED", "null"))
REPEATS, SLEEPS = int(os.environ.get("REPEATS", 1)), float(os.environ.get("SLEEPS", 0))


def with_extra_work(forward, share):
    clock, wait = time.process_time, mx.nd.waitall  # which other programs do not stretch

    def slowed():
        started = clock()
        outputs = forward()
        wait()
        until, value = started + (clock() - started) * (1 + share), 1.0
        while clock() < until:
            value = value * 0.999 + 1
        return outputs

    return slowed


def with_sleep(forward):
    """Sleeps before the pass and after it by turns, as the kernel sees the two differently."""
    recent_s, calls = collections.deque([0.0], maxlen=5), itertools.count()

    def slowed():
        sleep_s, is_before = SLEEPS * statistics.median_high(recent_s), next(calls) % 2
        if is_before:
            time.sleep(sleep_s)
        started = time.process_time()
        outputs = forward()
        mx.nd.waitall()
        recent_s.append(time.process_time() - started)
        if not is_before:
            time.sleep(sleep_s)
        return outputs

    return slowed


def define(name, benchmark, parameters):
    base = catalog.benchmarks()[benchmark]
    own = hooks_of(base)

    def forward_call(case):
        forward = own.forward_call(case)
        if SLEEPS:
            return with_sleep(forward)
        if REPEATS > 1:
            return lambda: [forward() for _ in range(REPEATS)][-1]
        return forward if PLANTED is None else with_extra_work(forward, PLANTED.get(name, 0.0))

    hooks = copy.copy(own)
    hooks.aliases, hooks.forward_call = (), forward_call
    members = {
        "__module__": __name__,
        "default_parameters": {**base.default_parameters, **parameters},
        "__gluonbench_hooks__": hooks,
    }
    return type(base)(name, (base,), members)


BENCHMARKS = {name: define(name, *case) for name, case in CASES.items()}
globals().update({f"case_{name}": benchmark for name, benchmark in BENCHMARKS.items()})
