import numpy as np
import pytest

from gluonbench import Benchmark
from gluonbench.common import resources
from gluonbench.worker.arrays import tensors
from gluonbench.worker.benchmarks import fitting
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.service import Service
from gluonbench.worker.runtimes.compat import mx

MIB = 2**20


class Wide(Benchmark):
    default_parameters = {"data": (4, 4), "units": 4}
    builds = 0

    def build(self):
        type(self).builds += 1
        self.data = self.tensor("data")
        self.block = mx.gluon.nn.Dense(self.inputs["units"], use_bias=False)


class NeedsItsValues(Wide):
    def build(self):
        super().build()
        self.data.grad[:] = 0


@pytest.fixture
def drawn(monkeypatch):
    """The shapes that get values, on a machine with 64 MiB to spare."""
    shapes, real = [], tensors.draw
    monkeypatch.setattr(resources, "available_memory", lambda: 64 * MIB)
    monkeypatch.setattr(tensors, "draw", lambda *arguments: shapes.append(arguments[1]) or real(*arguments))
    return shapes


def prepare(benchmark, **parameters):
    is_ours = isinstance(benchmark, str)
    service = Service({} if is_ours else {"here": benchmark})
    job = dict(benchmark=benchmark if is_ours else benchmark.__name__, source=None if is_ours else "here")
    reply = service.answer(protocol.Prepare(**job, parameters=parameters))
    return reply, service


@pytest.mark.parametrize(
    ("chosen", "parameters", "estimate"),
    [
        ("nn.Dense", {"data": (4096, 2048)}, "at least 128 MiB"),  # the input, its gradient and two copies
        ("nn.Dense", {"data": (10**12, 10**12)}, "at least"),
        ("nn.Dense", {"data": (1024, 1024), "units": 4096, "use_bias": False}, "about 80.0 MiB"),
        (Wide, {"data": (1024, 1024), "units": 4096}, "about 80.0 MiB"),  # 4 x 4, and 2 x (16 + 16)
        ("nd.broadcast_add", {"lhs": (4096, 1), "rhs": (1, 4096)}, "about 128 MiB"),
    ],
)
def test_a_case_too_large_is_skipped_before_anything_is_drawn(drawn, chosen, parameters, estimate):
    reply, _ = prepare(chosen, **parameters)
    assert reply.status == "skipped"
    assert estimate in reply.reason and "64.0 MiB is available" in reply.reason
    assert drawn == []


def test_small_inputs_with_huge_weights_are_skipped(drawn):
    assert prepare(Wide, units=10**9)[0].status == "skipped"


def test_without_backward_the_gradients_are_not_counted(drawn):
    reply, _ = prepare("nn.Dense", data=(1024, 1024), units=4096, run_backward=False)
    assert reply.output_shapes == [[1024, 4096]]


@pytest.mark.parametrize("cls", [Wide, NeedsItsValues])
def test_a_large_case_that_fits_is_measured_on_its_real_values(drawn, cls):
    _, service = prepare(cls, data=(512, 1024))
    assert drawn == [(512, 1024)]
    expected = cls(inputs={"data": (512, 1024)}).data.asnumpy()
    assert np.array_equal(service._session.work.arrays["data"].asnumpy(), expected)


def test_a_users_small_benchmark_is_built_once(drawn, monkeypatch):
    monkeypatch.setattr(Wide, "builds", 0)
    assert prepare(Wide)[0].output_shapes == [[4, 4]]
    assert Wide.builds == 1


def test_two_sides_that_are_built_at_once_each_get_half(drawn, monkeypatch):
    monkeypatch.setattr(fitting, "_HOST_BYTES", 64 * 2**20)
    assert [fitting._available_bytes(mx.cpu(), sharers) for sharers in (1, 2)] == [64 * 2**20, 32 * 2**20]
