"""An error is forgiven only where it is known to be true of the build."""

import pytest

from gluonbench import Benchmark, catalog
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.service import Service
from gluonbench.worker.runtimes.compat import mx


def prepared(cls, **parameters):
    return Service({"here": cls}).answer(protocol.Prepare(cls.__name__, "here", parameters))


def raising(message):
    def fail(*_, **__):
        raise mx.base.MXNetError(message)

    return fail


class Doubling(Benchmark):
    default_parameters = {"data": (2, 3), "out_dtype": None}

    def build(self):
        self.data = self.tensor("data")

    def forward(self):
        return self.data * 2


@pytest.mark.parametrize(
    "message",
    ["Not implemented", "only implemented in GPU", "Operator _backward_relu is not implemented for CPU."],
)
def test_a_backward_pass_that_is_not_known_to_be_missing_fails(monkeypatch, message):
    monkeypatch.setattr(mx.autograd, "backward", raising(message))
    assert prepared(Doubling).status == "failed"


@pytest.mark.parametrize(
    ("message", "parameters", "status"),
    [
        ("FP16 gemm on cpu not implemented!", {}, "failed"),
        ("FP16 gemm on cpu not implemented!", {"dtype": "float64"}, "failed"),
        ("FP16 gemm on cpu not implemented!", {"dtype": "float16"}, "unsupported"),
        ("FP16 gemm on cpu not implemented!", {"out_dtype": "float16"}, "unsupported"),
        ("This operation only support floating point types, not int32", {"dtype": "float16"}, "failed"),
        (
            "This operation only support floating point types, not int32",
            {"data": {"shape": (2, 3), "dtype": "int32"}},
            "unsupported",
        ),
        ("This operation only supports 32-bit and 64-bit floating point", {}, "failed"),
    ],
)
def test_a_refusal_of_a_dtype_counts_only_in_a_case_that_has_it(monkeypatch, message, parameters, status):
    monkeypatch.setattr(Doubling, "forward", raising(message))
    assert prepared(Doubling, **parameters).status == status


def test_the_dtype_of_an_array_that_no_parameter_names_counts():
    class Halves(Doubling):
        def build(self):
            self.data = self.tensor("data", dtype="float16")

        forward = raising("FP16 gemm on cpu not implemented!")

    assert prepared(Halves).status == "unsupported"


@pytest.mark.parametrize(("dtype", "status"), [("float32", "failed"), ("float64", "unsupported")])
def test_an_operator_for_float32_alone_must_run_in_float32(monkeypatch, dtype, status):
    monkeypatch.setattr(mx.nd, "LRN", raising("Only FP32 is supported"))
    cls = catalog.benchmarks()["nd.LRN"]
    assert prepared(cls, **cls.smoke_parameters, dtype=dtype).status == status
