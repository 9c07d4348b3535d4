"""Every benchmark at its smoke size, through the real command."""

import fnmatch
import json
import subprocess
import sys

import pytest

from gluonbench import catalog
from gluonbench.common.parameters import with_universal
from gluonbench.worker.runtimes import compat

# Those of docs/mxnet-faults.md that show at the smoke size in float32.
FAULTS = {"nn.SELU"}
if compat.VERSION < (2, 0):
    FAULTS.add("nd.nag_mom_update")
if compat.VERSION == (1, 7):
    FAULTS.add("nn.GELU")
RANDOM = ["nd.random.*", "nd.sample_*", "*Dropout*", "rnn.ZoneoutCell"]
NO_REFERENCE = {
    "nd.asnumpy": "its output is no NDArray",
    "graph.*": "a graph may hold any operator",
}
NO_BACKWARD = {"*.ModulatedDeformableConvolution": "MXNet has it only for the GPU"}
# Reasons, each with the releases that it holds for and the benchmarks that it makes unsupported.
ONE, TWO = [(1, 6), (1, 9)], [(2, 0)]
LACKING = {
    "came after 1.6": (
        [(1, 6)],
        "loss.SDMLLoss nd.col2im nd.im2col *.ModulatedDeformableConvolution nn.BatchNormReLU",
    ),
    "needs oneDNN": ([(1, 6)], "nn.Conv3DTranspose nn.QuantizedConv2D"),
    "oneDNN's kernel lacks the dtypes": ([(1, 9), (2, 0)], "nd.amp_multicast"),
    "came with 2.0": (ONE, "nn.SiLU"),
    "went with 2.0": (TWO, "nd.*_v1 nd.contrib.*DeformableConvolution"),
    "calls a function that the build lacks": (TWO, "nn.ModulatedDeformableConvolution"),
}
WITHOUT_A_GRAPH = {
    "changes its arguments in place": (
        ONE + TWO,
        "nd.*_update nd.*_update_phase? nd.iadd nd.isub nd.imul nd.idiv nd.imod nd.reset_arrays nd.copyto",
    ),
    "is a step of an optimizer": (ONE + TWO, "nd.multi_lars nd.multi_sum_sq"),
    "has no input": (
        ONE + TWO,
        "nd.arange nd.eye nd.full nd.linspace nd.ones nd.zeros nd.random.exponential nd.random.gamma "
        "nd.random.*negative_binomial nd.random.normal nd.random.poisson nd.random.randint nd.random.uniform",
    ),
    "is Python, not an operator": (ONE + TWO, "nd.array nd.asnumpy nd.astype nd.copy nn.Lambda"),
    "has no gradient, and its row is imperative on every release": (
        ONE + TWO,
        "nd.fill_element_0index nd.khatri_rao nd.random.shuffle",
    ),
    "has no gradient, which a graph of 1.x needs": (ONE, "nd.*all_finite nd.argmax_channel nd.batch_take"),
    "its graph fails shape inference": ([(1, 6)], "loss.CosineEmbeddingLoss"),
    "builds NDArrays of its own": ([(1, 9)], "loss.SDMLLoss"),
    "hybridize() leaves a cell imperative": (TWO, "rnn.*Cell"),
}


def matches(name, patterns):
    return any(fnmatch.fnmatch(name.lower(), pattern.lower()) for pattern in patterns)


@pytest.fixture(scope="module", params=["imperative", "hybrid"])
def run(request, tmp_path_factory):
    words = f"--op nd.* nn.* rnn.* loss.* graph.* --mode {request.param}"
    words += " --preset smoke --verify --situation plain --warmup 1 --runs 2 --format json"
    finished = subprocess.run(
        [sys.executable, "-m", "gluonbench", *words.split()],
        cwd=tmp_path_factory.mktemp("catalog"),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 1, finished.stderr  # for MXNet's faults
    return request.param, {row["benchmark"]: row for row in json.loads(finished.stdout)["results"]}


def verdicts(rows):
    return {name: row["verification"]["status"] for name, row in rows.items() if row["status"] == "ok"}


def test_the_globs_take_every_benchmark_outside_numpy(run):
    offered = {name for name in catalog.benchmarks() if name.startswith(("nd.", "nn.", "rnn.", "loss."))}
    assert offered - set(run[1]) == set()


def test_nothing_fails_crashes_or_hangs(run):
    rows = run[1].values()
    assert {row["id"]: row["reason"] for row in rows if row["status"] not in ("ok", "unsupported")} == {}
    assert [row["id"] for row in rows if any("crash" in note for note in row["notes"])] == []


def test_exactly_the_named_benchmarks_are_unsupported(run):
    mode, rows = run
    unsupported = {name for name, row in rows.items() if row["status"] == "unsupported"}
    exceptions = [*LACKING.values(), *(WITHOUT_A_GRAPH.values() if mode == "hybrid" else ())]

    def named_for(version):
        patterns = [word for versions, words in exceptions if version in versions for word in words.split()]
        return {name for name in rows if matches(name, patterns)}

    if compat.VERSION in ONE + TWO:
        assert unsupported == named_for(compat.VERSION)
    else:
        assert unsupported <= named_for((1, 6)) | named_for((1, 9))


def test_exactly_the_documented_faults_fail_verification(run):
    mode, rows = run
    failed = {name for name, verdict in verdicts(rows).items() if verdict == "failed"}
    in_place = {"nd.nag_mom_update"} if mode == "hybrid" else set()  # no graph can hold it
    assert failed == FAULTS - in_place, {name: rows[name]["verification"]["reason"] for name in failed}


def test_exactly_the_named_benchmarks_have_no_reference(run):
    found = verdicts(run[1])
    lacking = {name for name, verdict in found.items() if verdict == "no reference"}
    assert lacking == {name for name in found if matches(name, NO_REFERENCE)}


def test_a_backward_pass_is_missing_only_where_it_is_named(run):
    rows = [row for row in run[1].values() if row["status"] == "ok"]
    asked = [row for row in rows if {"run_backward": True, **row["parameters"]}["run_backward"]]
    missing = [row["benchmark"] for row in asked if "backward" not in row["phases"]]
    assert [name for name in missing if not matches(name, NO_BACKWARD)] == []


def test_every_timed_backward_pass_with_a_fixed_answer_is_checked(run):
    rows = run[1]
    passed = [name for name, verdict in verdicts(rows).items() if verdict == "passed"]
    timed = [name for name in passed if "backward" in rows[name]["phases"] and not matches(name, RANDOM)]
    assert len(timed) > 150
    assert [name for name in timed if rows[name]["verification"]["gradient_error"] is None] == []


@pytest.mark.parametrize("smoke", [False, True], ids=["default", "smoke"])
def test_no_softmax_runs_over_one_element(smoke):
    found = {name: cls for name, cls in catalog.benchmarks().items() if matches(name, ["*softm*", "*KLDiv*"])}
    assert len(found) >= 8
    for name, cls in found.items():
        parameters = with_universal({**cls.default_parameters, **(cls.smoke_parameters if smoke else {})})
        assert (parameters.get("data") or parameters["pred"])[parameters.get("axis", -1)] > 1, name
