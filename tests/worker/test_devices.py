"""The worker's side of a GPU, against a driver library that only pretends, and the cold cache."""

import ctypes
import shutil
import subprocess

import pytest

import gluonbench
from gluonbench import catalog
from gluonbench.worker.runtimes import compat, cuda, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import devices

DRIVER = """
#include <string.h>
int waits; static void *current;
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12020; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Card"); return 0; }
int cuDeviceGetPCIBusId(char *bus, int size, int device) { strcpy(bus, "0000:01:00.0"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device)
    { *value = which == 75 ? 8 : which == 76 ? 6 : 4096; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device)
    { *context = (void *)(0x100000000L + device); return 0; }
int cuCtxSetCurrent(void *context) { current = context; return 0; }
int cuCtxSynchronize(void) { waits++; return current == (void *)0x100000001L ? 0 : 201; }
int cudaRuntimeGetVersion(int *version) { *version = 11080; return 0; }
long cudnnGetVersion(void) { return 8906; }
"""


@pytest.fixture
def driver(tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "a.so"], input=DRIVER.encode(), check=True
    )
    library = ctypes.CDLL(str(tmp_path / "a.so"))
    monkeypatch.setattr(cuda, "_driver", lambda: library)
    return library


def test_the_driver_describes_its_cards_and_libraries_their_versions(driver):
    found = cuda.cuda_devices()
    assert found["newest_cuda"] == "12.2"
    assert found["gpus"][1] == {
        "name": "Card",
        "capability": [8, 6],
        "cache_bytes": 4096,
        "bus": "0000:01:00.0",
    }
    assert cuda.library_versions(driver) == {"cuda": "11.8", "cudnn": "8.9.6"}


@pytest.mark.parametrize(
    ("is_2", "engine", "waits"),
    [
        (True, "NaiveEngine", 1),
        (True, "ThreadedEnginePerDeviceAsync", 1),
        (True, "", 0),
        (False, "NaiveEngine", 0),
    ],
)
def test_the_device_is_waited_for_where_the_engine_does_not(driver, monkeypatch, is_2, engine, waits):
    mx.nd.waitall()  # so that the engine is made before its variable changes
    monkeypatch.setattr(compat, "GLUON_2", is_2)
    monkeypatch.setenv("MXNET_ENGINE_TYPE", engine)
    devices.waiter(mx.gpu(1))()
    assert ctypes.c_int.in_dll(driver, "waits").value == waits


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
