import re
from pathlib import Path

import pytest

BRIEF = ["--preset", "smoke", "--warmup", 1, "--runs", 1]
# Each reads a flag or a count from the card, which no simulated kernel has written.
NEEDS_VALUES = r"\.(gather_nd|scatter_nd|constraint_check|percentile|quantile|nonzero)$"
ON_THE_HOST = [
    *(f"np.linalg.{name}" for name in ("eig", "eigh", "eigvals", "eigvalsh", "lstsq", "qr")),
    *("np.random.power", "np.random.multinomial"),
]
FUNCTIONS = """
import mxnet as mx

def on_the_gpu(x=(8, 8)):
    return mx.nd.relu(x)

def on_the_cpu(x=(8, 8)):
    return mx.nd.relu(x.as_in_context(mx.cpu()))

def there_and_back(x=(8, 8)):
    return mx.nd.relu(x.as_in_context(mx.cpu())).as_in_context(x.context)

def in_numpy(x=(8, 8)):
    return mx.nd.array(x.asnumpy() ** 2)

def partly(x=(8, 8)):
    return mx.nd.softmax(mx.nd.relu(x).as_in_context(mx.cpu()))

def read_out(x=(8, 8)):
    return mx.nd.relu(x).asnumpy()

def download(x=(8, 8)):
    return x.asnumpy()
"""


def test_the_first_command_waits_for_each_convolution(gpu):
    done = gpu("--op", "Conv2DTranspose", "--ctx", "gpu", "--max-time", 0.5, slow="cudnnConvolution:20000")
    assert done.returncode == 0 and "on gpu (Simulated 0)" in done.stdout and done.cards == {0}
    [result] = done.document["results"]
    forward, backward = (result["phases"][name]["samples_s"] for name in ("forward", "backward"))
    steps = result["warmup"] + len(forward)
    passes = [len(done.of("launch", name)) for name in ("BackwardData", "Forward", "BackwardFilter")]
    assert passes == [steps] * 3
    # A clock that did not wait for the card would stop before the simulated work has ended.
    assert min(forward) > 0.02 and min(backward) > 0.04
    assert len(done.of("wait")) >= 2 * steps
    last_search = max(place for place, each in enumerate(done.events) if each.kind == "search")
    assert sum("BackwardData" in each.name for each in done.events[last_search:]) >= len(forward)
    recorded = {
        key: done.document["environment"][key] for key in ("driver", "cuda", "cudnn", "nvrtc", "tf32")
    }
    assert recorded == {"driver": "535.00", "cuda": "11.8", "cudnn": "8.1.1", "nvrtc": "11.8", "tf32": True}


def test_the_whole_catalog_stays_on_the_second_card(gpu):
    done = gpu("--op", "*", "--ctx", "gpu:1", *BRIEF)
    results = {name: each for name, each in done.results.items() if not re.search(NEEDS_VALUES, name)}
    faults = {
        name: each["reason"] for name, each in results.items() if each["status"] not in ("ok", "unsupported")
    }
    assert faults == {}
    measured = [each for each in results.values() if each["status"] == "ok"]
    assert len(done.of("launch")) > len(measured) > 650
    assert {each.card for each in done.events if each.kind != "context"} == {1}
    assert {tuple(each["clock_mhz"]) for each in measured} <= {(1411, 1411), ()}
    for name in ON_THE_HOST:
        assert results[name]["status"] == "unsupported" and "--ctx cpu" in results[name]["reason"]


def test_work_on_the_host_does_not_pass_for_the_gpus(gpu):
    source = gpu.write("mine.py", FUNCTIONS)
    names = re.findall(r"def (\w+)", FUNCTIONS)
    results = gpu(
        "--load", source, "--op", *names, "--ctx", "gpu", "--set", "run_backward=false", *BRIEF
    ).results
    for name in ("on_the_cpu", "there_and_back", "in_numpy"):
        assert results[name]["status"] == "failed" and "computes on the host" in results[name]["reason"]
    said = {name: " ".join(each["notes"]) for name, each in results.items() if each["status"] == "ok"}
    assert "host" not in said["on_the_gpu"]
    assert "the host's, which runs softmax" in said["partly"]
    assert "copies to the host" in said["read_out"]
    assert "the GPU computes nothing" in said["download"]


def test_refusals_give_the_gpus_own_reason(gpu):
    layouts = ["--case", "*NDHWC-float32-g1-d1-bias-data-workspace_0-autotune-deterministic"]
    results = gpu("--suite", "conv-matrix", *layouts, "--ctx", "gpu", "--warmup", 1, "--runs", 1).results
    assert {(each["status"], each["reason"]) for each in results.values()} == {
        ("unsupported", "MXNet 1.x has no NDHWC convolution on a GPU")
    }
    assert len(results) == 2


def test_memory_is_the_cards(gpu):
    done = gpu(
        "--op", "relu", "--set", "data=4096x2048", "run_backward=false", "--memory", "--ctx", "gpu", *BRIEF
    )
    [result] = done.document["results"]
    assert 64 <= result["peak_memory_bytes"] / 2**20 <= 68  # the input and the output
    assert not result["memory_growth_bytes"]


def test_throttling_and_a_moving_clock_are_said(gpu):
    done = gpu(
        "--op", "relu", "--preset", "smoke", "--ctx", "gpu", "--max-time", 1, slow="relu:30000", throttle=0x21
    )
    [result] = done.document["results"]
    assert result["clock_mhz"] == [1100, 1410] and result["floor_s"] > 0.03
    for words in ("slowed down by heat", "clock moved", "this time is the launch"):
        assert words in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("settings", "uses_tf32"),
    [({}, True), ({"capability": 70}, False), ({"env": {"NVIDIA_TF32_OVERRIDE": "0"}}, False)],
)
def test_only_products_in_tf32_get_its_tolerance(gpu, settings, uses_tf32):
    done = gpu(
        "--op", "Dense", "relu", "--verify", "--situation", "plain", "--ctx", "gpu", *BRIEF, **settings
    )
    found = [each["verification"] for each in done.results.values()]
    assert [each["status"] for each in found] == ["failed"] * 2  # since nothing is computed
    assert [each["tolerance"] == 1e-2 for each in found] == [uses_tf32, False]


def test_the_driver_waits_where_the_engine_of_mxnet_2_would_not(gpu):
    program = """
import os
from gluonbench.worker.runtimes import compat
from gluonbench.worker.timing import devices

compat.mx.nd.waitall()  # so that the engine is made before its variable changes
engines = ["NaiveEngine", "ThreadedEnginePerDeviceAsync", "ThreadedEngine"]
for compat.GLUON_2 in (False, True):
    for os.environ["MXNET_ENGINE_TYPE"] in engines:
        devices.waiter(compat.mx.gpu(1))()
"""
    assert [each.card for each in gpu.python("-c", program).of("wait", "cuCtxSynchronize")] == [1, 1]


def test_a_card_that_is_too_new_is_diagnosed(gpu):
    done = gpu("--op", "relu", "--ctx", "gpu", *BRIEF, capability=90)
    assert done.returncode == 2 and "9.0" in done.stderr and not done.of("launch")


def test_the_example_of_the_readme_runs_and_leaves_the_default_device(gpu):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    program = f"""
import sys, gluonbench
assert "mxnet" not in sys.modules
{example}
import mxnet as mx
[result] = gluonbench.run(mx.gluon.nn.Dense(4), set=dict(data=(2, 3)), ctx="gpu:1", runs=2).results
assert result.status == "ok" and mx.current_context() == mx.cpu()
"""
    done = gpu.python("-c", program)
    assert done.returncode == 0 and {each.card for each in done.of("launch", "cublas")} == {1}


def test_a_reproducer_finds_nvidias_wheels_by_itself(gpu):
    assert gpu("--op", "Dense", "--ctx", "gpu:1", "--reproducer", "scripts", *BRIEF).returncode == 0
    [script] = (gpu.folder / "scripts").glob("*.py")
    done = gpu.python(script)
    assert done.returncode == 0 and "backward" in done.stdout and "gluonbench" not in script.read_text()
    assert {each.card for each in done.of("launch", "cublas")} == {1}
