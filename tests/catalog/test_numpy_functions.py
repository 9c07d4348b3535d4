"""`mx.np` and `npx`: what the installed MXNet has, and every benchmark at its smoke size."""

import inspect
import json
import subprocess
import sys

import numpy as np
import pytest

import gluonbench
from gluonbench import catalog
from gluonbench.worker.runtimes import compat, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of

pytestmark = pytest.mark.skipif(compat.VERSION < (1, 9), reason="mx.np is covered from MXNet 1.9 on")

NO_WORK_ON_ARRAYS = {
    "reads shapes, types or addresses": "can_cast finfo iinfo result_type "
    "shape may_share_memory shares_memory",
    "only allocates or wraps memory": "empty empty_like from_dlpack from_numpy "
    "to_dlpack_for_read to_dlpack_for_write",
    "reads or writes a file": "genfromtxt load save savez",
    "is a device or a setting": "cpu cpu_pinned gpu gpu_memory_info num_gpus "
    "get_cuda_compute_capability seed waitall "
    "current_context current_device set_printoptions set_np reset_np "
    "is_np_array is_np_shape is_np_default_dtype "
    "set_np_default_dtype",
    "is a helper that MXNet imported": "check_call classproperty "
    "with_metaclass reduce wrap_ctx_to_device_func "
    "wrap_data_api_linalg_func",
}
LEFT_OUT = {
    "runs a function of the user's, which decides its time": "npx.cond npx.foreach npx.while_loop",
    "takes what only MXNet's quantizer makes; check --candidate-precision int8 times the result": (
        "npx.contrib_calibrate_entropy npx.quantized_conv "
        "npx.quantized_elemwise_add npx.quantized_elemwise_mul "
        "npx.quantized_embedding npx.quantized_fully_connected npx.requantize"
    ),
    "its weights are in a layout that depends on the processor": (
        "npx.intgemm_fully_connected npx.intgemm_prepare_weight npx.intgemm_take_weight"
    ),
    "has no row yet": "npx.box_encode npx.sldwin_atten_context "
    "npx.sldwin_atten_mask_like npx.sldwin_atten_score",
}
# Those of docs/mxnet-faults.md.
FAULTS = {f"np.{name}" for name in ("atleast_1d", "atleast_2d", "atleast_3d", "rot90", "std", "var")}
FAULTS.add("np.repeat" if compat.GLUON_2 else "np.random.chisquare")


def native_functions():
    spaces = {"np": mx.np, "np.linalg": mx.np.linalg, "np.random": mx.np.random, "npx": mx.npx}
    idle = {name for names in NO_WORK_ON_ARRAYS.values() for name in names.split()}
    for space, module in spaces.items():
        for name, function in vars(module).items():
            is_function = callable(function) and not inspect.isclass(function) and not name.startswith("_")
            if is_function and name not in idle and not numpy_mode.falls_back(f"{space}.{name}"):
                yield f"{space}.{name}"


def test_at_least_95_percent_of_the_native_functions_are_covered_and_the_rest_have_reasons():
    known = {each for name, cls in catalog.benchmarks().items() for each in (name, *hooks_of(cls).aliases)}
    native = set(native_functions())
    print(f"MXNet {mx.__version__}: {len(native & known)} of {len(native)}")
    assert native - known == native & {name for names in LEFT_OUT.values() for name in names.split()}
    assert len(native) > 200 and len(native & known) >= 0.95 * len(native)


@pytest.mark.parametrize("mode", ["imperative", "hybrid"])
def test_every_function_runs_and_only_the_documented_ones_are_wrong(mode):
    words = f"--op np* --preset smoke --warmup 1 --runs 2 --format json --mode {mode}".split()
    words += ["--verify", "--situation", "plain"]
    done = subprocess.run([sys.executable, "-m", "gluonbench", *words], capture_output=True, text=True)
    rows = {row["benchmark"]: row for row in json.loads(done.stdout)["results"]}
    assert {
        name: row["reason"] for name, row in rows.items() if row["status"] not in ("ok", "unsupported")
    } == {}
    verdicts = {name: row["verification"]["status"] for name, row in rows.items() if row["status"] == "ok"}
    assert {name for name, verdict in verdicts.items() if verdict != "passed"} == FAULTS & verdicts.keys()
    assert len(verdicts) > 180 and {row["mode"] for row in rows.values() if row["status"] == "ok"} == {mode}
    assert (
        rows["np.matmul"]["phases"]["backward"]["flops"] and rows["npx.softmax"]["phases"]["forward"]["bytes"]
    )
    if mode == "imperative":
        assert set(native_functions()) & rows.keys() <= verdicts.keys()
        assert "falls back to NumPy" in rows["np.cov"]["notes"][0] and not rows["np.exp"]["notes"]


def test_names_and_globs_without_the_prefix_mean_what_they_did(cli):
    def listed(pattern):
        return [each["name"] for each in json.loads(cli("list", pattern, "--format", "json").stdout)]

    assert listed("exp") == ["nd.exp"] and listed("*.log?") == ["nd.log2"] and "np.exp" in listed("*")
    assert "Did you mean 'np.einsum'?" in cli("list", "einsum").stderr


CLASSES = """
from gluonbench import Benchmark
import mxnet as mx

USUAL = mx.is_np_array()

class Asks(Benchmark):
    array_interface = "np"

    def build(self):
        self.data, self.block = self.tensor("data", shape=(4, 6)), mx.gluon.nn.Dense(3)

    def forward(self):
        return mx.np.tanh(self.block(self.data)).sum()

    def reference(self, arrays):
        import numpy
        return numpy.tanh(arrays["data"] @ arrays["weight"].T + arrays["bias"]).sum()

class Switches(Benchmark):
    def build(self):
        mx.npx.reset_np() if USUAL else mx.npx.set_np()
        self.data = self.tensor("data", shape=(2,))

    def forward(self):
        return mx.nd.relu(self.data)

class Usual(Switches):
    def build(self):
        assert mx.is_np_array() == USUAL
        self.data = self.tensor("data", shape=(2,))
"""


def test_a_class_can_ask_for_numpy_arrays_and_no_mode_leaks(tmp_path):
    (tmp_path / "mine.py").write_text(CLASSES)
    (tmp_path / "at_import.py").write_text(
        "import mxnet as mx, gluonbench\nmx.npx.set_np()\nclass AtImport(gluonbench.Benchmark):\n"
        "    def build(self):\n        assert mx.is_np_array()\n"
        "        self.data = self.tensor('data', shape=(2,))\n"
        "        self.block = mx.gluon.nn.Activation('relu')\n"
    )
    for before in ("Asks", "Switches", "AtImport", "np.exp"):
        run = gluonbench.run([before, "Usual"], load=tmp_path, preset="smoke", runs=1, verify=True)
        assert [each.reason for each in run.results] == [None, None], before
        assert before != "Asks" or run.results[0].verification.status == "passed"


def test_measuring_in_this_process_leaves_its_mode():
    before = numpy_mode.current()
    result = catalog.benchmarks()["np.sum"](
        inputs={"data": (3, 4), "axis": None}, warmup=1, runs=1
    ).run_benchmark()
    assert result.output_shapes == [[]] and numpy_mode.current() == before


def test_the_two_interfaces_agree_in_their_values():
    flags = dict(suite="nd-np", case=["greater", "argmax", "argsort"], runs=2, max_pairs=5, threshold=5000)
    check = gluonbench.check(**flags, memory=False, situation="plain")
    assert [each.values.status for each in check.comparisons] == ["agree"] * 3 and not check.warnings


def test_a_head_gradient_that_mxnet_overwrites_is_put_back():
    benchmark = catalog.benchmarks()["np.average"](inputs={"data": (8, 16)}, warmup=1, runs=40)
    benchmark.run_benchmark()
    assert np.abs(benchmark.data.grad.asnumpy()).mean() > 0.01
