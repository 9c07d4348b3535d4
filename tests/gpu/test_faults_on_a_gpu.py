import pytest

BRIEF = ["--ctx", "gpu", "--warmup", 1, "--runs", 3]
HEALTHY = ["nd.relu", "nd.sigmoid", "nd.tanh", "nd.exp", "nd.softmax", "nn.Dense", "nn.Conv2D"]
TOO_MANY_BLOCKS = "{benchmark: nd.pad, parameters: {data: 70000x1x4x4}}"  # for a CUDA grid
OWN = """
import contextlib
import mxnet as mx
from gluonbench import Benchmark

class Swallows(Benchmark):
    default_parameters = {"run_backward": False}

    def build(self):
        self.data = mx.nd.ones((70000, 1, 4, 4))
        for _ in range(8):  # on each of MXNet's threads
            with contextlib.suppress(mx.MXNetError):
                mx.nd.pad(self.data, "constant", (0, 0, 0, 0, 1, 1, 1, 1)).wait_to_read()

    def forward(self):
        return self.data.copy()

class Hoards(Benchmark):
    default_parameters = {"data": (1024, 1024), "run_backward": False}

    def build(self):
        self.data = self.tensor("data")

    def forward(self):
        return [self.data + each for each in range(200)]
"""


def suite(gpu, first):
    cases = [first, *(f"{{benchmark: {name}, preset: smoke}}" for name in HEALTHY)]
    gpu.write("own.py", OWN)
    return ["--load", "own.py", "--suite", gpu.write("suite.yaml", f"format: 1\ncases: [{', '.join(cases)}]")]


def not_ok(done):
    assert len(done.results) > len(HEALTHY)
    return {name: each["status"] for name, each in done.results.items() if each["status"] != "ok"}


def test_a_failed_launch_costs_one_case_and_its_worker(gpu):
    done = gpu(*suite(gpu, TOO_MANY_BLOCKS), *BRIEF)
    assert done.returncode == 1 and not_ok(done) == {"nd.pad": "failed"}
    assert "invalid configuration argument" in done.results["nd.pad"]["reason"]
    spoiled = {each.process for each in done.of("fault")}
    assert spoiled and spoiled.isdisjoint(each.process for each in done.of("launch", "sigmoid"))


def test_an_error_that_a_case_swallows_fails_no_other(gpu):
    done = gpu(*suite(gpu, "{benchmark: Swallows}"), *BRIEF)
    assert done.of("fault") and not_ok(done).keys() <= {"Swallows"}


def test_a_kernels_fault_costs_one_case(gpu):
    done = gpu(*suite(gpu, "{benchmark: nd.arctan, preset: smoke}"), *BRIEF, fault="arctan")
    assert not_ok(done) == {"nd.arctan": "failed"}
    assert "illegal memory access" in done.results["nd.arctan"]["reason"]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("{benchmark: Hoards}", "ran out of memory"),
        ("{benchmark: nd.abs, parameters: {data: 16384x16384}}", "needs"),
    ],
)
def test_a_case_that_the_card_cannot_hold_is_skipped(gpu, case, reason):
    done = gpu(*suite(gpu, case), *BRIEF, mb=700)
    [(name, status)] = not_ok(done).items()
    assert done.returncode == 0 and status == "skipped" and reason in done.results[name]["reason"]


def test_a_fault_of_the_candidate_breaks_only_its_case(gpu):
    cases = ["--op", "arctan", "relu", "--preset", "smoke", "--ctx", "gpu", "--situation", "plain"]
    done = gpu("check", *cases, "--no-times", "--no-memory", "--candidate-env", "SIMULATED_FAULT=arctan")
    verdicts = {each["benchmark"]: each["verdict"] for each in done.document["comparisons"]}
    assert done.returncode == 1 and verdicts == {"nd.arctan": "broke", "nd.relu": "same"}
