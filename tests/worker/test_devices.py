"""What a device lacks, its cache, and which one is the default."""

import pytest

import gluonbench
from gluonbench import catalog
from gluonbench.worker.runtimes import failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import devices


@pytest.mark.parametrize(
    "message",
    [
        "cudaMalloc retry failed: out of memory",
        "Memory allocation failed out of memory",
        "Check failed: e == CUDNN_STATUS_SUCCESS (2 vs. 0) : cuDNN: CUDNN_STATUS_ALLOC_FAILED",
    ],
)
def test_running_out_of_memory_is_no_failure_and_ends_the_worker(message):
    error = mx.base.MXNetError(message)
    assert failures.explain(error)[0] == "skipped" and failures.damages_worker(error)


def test_the_cache_is_filled_before_each_sample(monkeypatch):
    fills, filler = [], devices.cache_filler
    monkeypatch.setattr(devices.resources, "largest_cache", lambda: 2**20)
    monkeypatch.setattr(devices, "cache_filler", lambda ctx: lambda: fills.append(filler(ctx)().size * 4))
    [result] = gluonbench.run(lambda x: x * 2, set={"x": (4,)}, warmup=1, runs=3, cold_cache=True).results
    assert fills == [2**21] * 3 and result.notes == ["each call began with a cold cache"]


@pytest.mark.parametrize(
    ("parameters", "status"), [({"data": (70, 4, 3, 3)}, "ok"), ({"num_deformable_group": 4}, "unsupported")]
)
def test_modulated_deformable_convolution(parameters, status):
    cls = catalog.benchmarks()["nd.contrib.ModulatedDeformableConvolution"]
    try:
        result = cls(warmup=1, runs=1, inputs={**cls.smoke_parameters, **parameters}).run_benchmark(
            verify=True
        )
    except mx.base.MXNetError as error:
        assert failures.explain(error, cls._row.refusals)[0] == status
    else:
        assert (status, result.verification.status) == ("ok", "passed")


@pytest.mark.parametrize("measure", ["run", "own instance", "failing run"])
def test_the_callers_default_device_stays(measure):
    if measure == "own instance":
        catalog.benchmarks()["nd.relu"]("cpu:1", 1, 1, {"data": (2, 3)}).run_benchmark(verify=True)
    else:
        block = mx.gluon.nn.Dense(2, in_units=3 if measure == "run" else 5)
        flags = dict(set={"data": (2, 3)}, ctx="cpu:1", runs=2, verify=True, profile=True)
        assert gluonbench.run(block, **flags).results[0].status == ("ok" if measure == "run" else "failed")
    assert mx.current_context() == mx.cpu(0)


@pytest.mark.parametrize("dtype", ["float16", "int32"])
def test_numpy_functions_that_refuse_a_dtype_are_unsupported(dtype):
    names = ["np.linalg.eig*", "np.linalg.lstsq", "np.linalg.pinv", "np.linalg.qr", "np.around", "np.matmul"]
    names = names if dtype == "float16" else ["np.matmul", "np.hypot", "np.arctan2"]
    results = gluonbench.run(names, dtype=dtype, preset="smoke", runs=1).results
    assert {each.status for each in results} == {"unsupported"}
