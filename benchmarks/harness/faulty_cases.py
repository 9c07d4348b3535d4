"""The catalog's own cases with faults planted in them, as a file for --load. See planted_faults.py.

PLANTS is JSON such as {"nn.Dense": "leak"}. The faults act only where FAULTY is 1; the other side takes the
same path without them.
"""

import copy
import json
import os
import signal
import tempfile
import time
from pathlib import Path

import mxnet as mx
import numpy as np

from gluonbench import catalog
from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing.hooks import hooks_of

IS_FAULTY = os.environ.get("FAULTY") == "1"
LEAKED = []


def process_number(name):
    counter = Path(os.environ.get("COUNTERS", tempfile.gettempdir()), name)
    with counter.open("a") as file:
        file.write("x")
    return counter.stat().st_size


def changed(outputs, function):
    return members.map_arrays(outputs, lambda array: function(compat.as_ndarray(array)))


class Plant:
    """Each method is one kind of fault: a forward pass, around the real one."""

    def __init__(self, benchmark, forward, name):
        self.benchmark, self.forward, self.calls = benchmark, forward, 0
        self.process = process_number(name) if IS_FAULTY else 0

    def scaled_output(self):
        return changed(self.forward(), lambda array: array * (1.01 if IS_FAULTY else 1.0))

    def output_dtype(self):
        return changed(self.forward(), lambda array: array.astype("float64" if IS_FAULTY else "float32"))

    def numpy_output(self):
        outputs = self.forward()
        return outputs, members.flatten(outputs)[0].asnumpy() * (2 if IS_FAULTY else 1)

    def python_number(self):
        return self.forward(), 0.75 if IS_FAULTY else 0.5

    def scaled_gradient(self):
        share = 0.9 if IS_FAULTY else 1.0
        return changed(self.forward(), lambda array: array * share + mx.nd.BlockGrad(array) * (1 - share))

    def changed_state(self):
        with mx.autograd.pause():
            self.benchmark._state[:] += 0.02 if IS_FAULTY else 0.01
        return self.forward()

    def dropout_rate(self):
        rate = 0.6 if IS_FAULTY else 0.4
        return changed(self.forward(), lambda array: mx.nd.Dropout(array + 1, p=rate, mode="always"))

    def nan_in_later_processes(self):
        return changed(self.forward(), lambda array: array * (np.nan if self.process > 1 else 1.0))

    def wrong_in_later_processes(self):
        return changed(self.forward(), lambda array: array * (1.5 if self.process > 2 else 1.0))

    def crash_in_every_other_process(self):
        if self.process % 2:
            os.kill(os.getpid(), signal.SIGSEGV)
        return self.forward()

    def slow_call_in_twenty(self):
        """Which doubles the time of all forward calls together."""
        self.calls += 1
        for _ in range(20 if IS_FAULTY and self.calls % 20 == 0 else 0):
            self.forward()
            mx.nd.waitall()
        return self.forward()

    def higher_peak(self):
        outputs = self.forward()
        mx.nd.waitall()
        np.ones((13 if IS_FAULTY else 10) * 2**20, np.uint8)
        return outputs

    def leak(self):
        block = np.ones(2**16, np.uint8)
        if IS_FAULTY:
            LEAKED.append(block)
        return self.forward()

    def slow_first_call(self):
        self.calls += 1
        if IS_FAULTY and self.calls == 1:
            time.sleep(0.3)
        return self.forward()


def define(benchmark, kind):
    base, name = catalog.benchmarks()[benchmark], f"{kind}_{benchmark.replace('.', '_')}"
    hooks = copy.copy(hooks_of(base))
    plain_call = hooks.forward_call

    def forward_call(instance):
        forward = plain_call(instance)
        plant = Plant(instance, forward, name)
        return getattr(plant, kind)

    def build(instance):
        base.build(instance)
        instance._state = mx.nd.ones(4)

    hooks.forward_call, hooks.aliases = forward_call, ()
    hooks.comparable = lambda instance, outputs, arrays: outputs
    parameters = {**base.default_parameters, **base.smoke_parameters}
    return type(base)(
        name,
        (base,),
        {
            "__module__": __name__,
            "default_parameters": parameters,
            "build": build,
            "__gluonbench_hooks__": hooks,
        },
    )


for benchmark, kind in json.loads(os.environ.get("PLANTS", "{}")).items():
    globals()[f"case {benchmark}"] = define(benchmark, kind)
