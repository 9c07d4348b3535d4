"""Classes written for 1.0.0 still find what they use. The record is never regenerated."""

import pytest

import gluonbench

METHODS = ["__init__", "build", "forward", "reference", "cost", "tensor", "run_benchmark"]
METHODS += ["get_benchmark_results", "print_benchmark_results"]


@pytest.mark.parametrize("name", METHODS)
def test_a_method_keeps_its_parameters(broken_parameters, name):
    assert broken_parameters(f"Benchmark.{name}", getattr(gluonbench.Benchmark, name)) == []


def test_get_mx_ndarray_keeps_its_parameters(broken_parameters):
    assert broken_parameters("get_mx_ndarray", gluonbench.get_mx_ndarray) == []


def test_the_class_attributes_keep_their_values():
    then = {"default_parameters": {}, "smoke_parameters": {}, "warmup": 10, "runs": 50, "train_mode": None}
    assert {name: getattr(gluonbench.Benchmark, name) for name in then} == then


def test_an_instance_keeps_its_attributes_and_its_result(record):
    class Double(gluonbench.Benchmark):
        default_parameters = {"data": (2, 8)}

        def build(self):
            self.data = self.tensor("data")

        def forward(self):
            return self.data * 2

    benchmark = Double(warmup=1, runs=2, inputs={"data": (2, 4)})
    assert (benchmark.warmup, benchmark.runs, str(benchmark.ctx)) == (1, 2, "cpu(0)")
    assert {"data": (2, 4), "dtype": "float32", "run_backward": True}.items() <= benchmark.inputs.items()
    result = benchmark.run_benchmark()
    assert result.id == "Double[data=2x4]"
    assert [name for name in record("attributes")["result"] if not hasattr(result, name)] == []
