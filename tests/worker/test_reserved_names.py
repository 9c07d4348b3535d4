"""Whatever a subclass calls its attributes and methods, it is measured the same."""

import numpy as np
import pytest

import gluonbench
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.service import Service
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import loop
from gluonbench.worker.timing.session import Session

TEMPTING_NAMES = """
    _aliases _notes _refusals _tolerance _repeats _construction_s _defaults _seed _overridden _name
    _block_call _bound_forward _trace _hybridize _meet _comparable _loss
    _Benchmark__session _Benchmark__result _state _hooks
""".split()  # noqa: SIM905
PUBLIC = """
    default_parameters smoke_parameters warmup runs train_mode array_interface train_with
    ctx inputs build forward reference cost tensor
    run_benchmark get_benchmark_results print_benchmark_results
""".split()  # noqa: SIM905


def with_member(name, value):
    class Benchmark(gluonbench.Benchmark):
        default_parameters = {"data": (4, 6)}
        warmup, runs = 1, 2

        def build(self):
            setattr(self, name, value)
            self.data = self.tensor("data")
            self.block = mx.gluon.nn.Dense(3, use_bias=False)

        def reference(self, arrays):
            return arrays["data"] @ arrays["weight"].T

    setattr(Benchmark, name, value)
    return Benchmark


def observed(cls):
    benchmark = cls(inputs={"data": (2, 6)})
    result = benchmark.run_benchmark("hybrid", verify=True)
    assert benchmark.get_benchmark_results() is result and result.setup_s < 1000
    service = Service({"here": cls})
    service.prepare(protocol.Prepare("Benchmark", "here", {"data": (2, 6)}, seed=3))
    work, ticks, times = service._session.work, iter(range(4)), {}
    loop.time_step(work, times, clock=lambda: next(ticks))
    values = {name: array.asnumpy().tolist() for name, array in work.state().items()}
    return result.id, result.mode, result.notes, result.verification, times, values, discovery.describe(cls)


@pytest.mark.parametrize("value", [10**6, lambda *_: 1 / 0], ids=["attribute", "method"])
@pytest.mark.parametrize("name", TEMPTING_NAMES)
def test_a_private_member_changes_nothing(name, value):
    assert observed(with_member(name, value)) == observed(with_member("_unused", None))


def test_the_base_class_has_only_public_and_reserved_names():
    benchmark = gluonbench.Benchmark(runs=1, inputs={"run_backward": False})
    benchmark.block = lambda: mx.nd.ones(3)
    benchmark.run_benchmark()
    names = {name for name in dir(benchmark) if not name.startswith("__")}
    assert names - {"block", "_abc_impl"} == set(PUBLIC)


@pytest.mark.parametrize("name", [*TEMPTING_NAMES, "_Mine__hidden", "two__parts"])
def test_arrays_and_blocks_are_found_under_any_name(name):
    class Mine(gluonbench.Benchmark):
        def build(self):
            setattr(self, name, [self.tensor("data", (2, 3)), mx.gluon.nn.Dense(4, use_bias=False)])

        def forward(self):
            data, block = getattr(self, name)
            return block(data)

    work = Session(Mine(inputs={"dtype": "float64"}), "hybrid").work
    assert set(work.gradients()) == {f"{name}.0", f"{name}.1.weight"}
    assert (work.mode, work.output_dtypes) == ("hybrid", [np.dtype("float64").name])
