"""The files under benchmarks/blocks/ are the manual's examples, so they must keep working."""

import ast
import json
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

import gluonbench
from gluonbench import Benchmark
from gluonbench.worker.runtimes import compat

pytestmark = pytest.mark.skipif(compat.GLUON_2, reason="the examples are written for MXNet 1.x")

FILES = sorted((Path(__file__).parents[1] / "benchmarks" / "blocks").glob("*.py"))
EXAMPLES = {
    name: value
    for path in FILES
    for name, value in runpy.run_path(str(path)).items()
    if isinstance(value, type) and issubclass(value, Benchmark) and value is not Benchmark
}
VERIFICATIONS = {
    "FusedConvBatchNormReLU": "passed",
    "MaskedLSTMBlend": "passed",
    "MaskedLSTMSelect": "passed",
    "ResidualBlock": "no reference",
    "TrainingStep": "no reference",
    "TransformerEncoderLayer": "no reference",
}


def small(name, **inputs):
    example = EXAMPLES[name]
    return example(ctx="cpu:1", warmup=1, runs=1, inputs={**example.smoke_parameters, **inputs})


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "static"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_runs_and_verifies(name, mode):
    result = small(name).run_benchmark(mode, verify=True)
    assert result.verification.status == VERIFICATIONS[name], result.verification.reason
    assert ("backward" in result.phases) == result.parameters["run_backward"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_uses_only_the_public_api(path):
    imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
    for ours in (node for node in imports if node.module.startswith("gluonbench")):
        assert ours.module == "gluonbench"
        assert {alias.name for alias in ours.names} <= set(gluonbench.__all__)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_command_in_its_docstring_runs(path, cli):
    lines = ast.get_docstring(ast.parse(path.read_text())).splitlines()
    [command] = [line for line in lines if line.startswith("gluonbench ")]
    words = [path.parent if word == "benchmarks/blocks" else word for word in shlex.split(command)[1:]]
    if words[0] == "check":
        words += ["--max-pairs", 5, "--no-memory"]  # such small cases would stay open to the last pair
    finished = cli(*words, "--preset", "smoke", "--warmup", 1, "--runs", 3, "--format", "json")
    document = json.loads(finished.stdout)
    if document["kind"] == "check":  # either may be the quicker
        assert document["comparisons"][0]["verdict"] in ("same", "faster", "slower", "inconclusive")
        assert {each["values"]["status"] for each in document["comparisons"]} == {"agree"}
    else:
        assert finished.returncode == 0, finished.stderr
        assert {row["status"] for row in document["results"]} == {"ok"}


def test_the_two_masked_cells_agree_and_keep_masked_states():
    blend, select = small("MaskedLSTMBlend", batch=16), small("MaskedLSTMSelect", batch=16)
    blend.run_benchmark()
    select.run_benchmark()
    masked = select.mask.asnumpy() == 0
    assert 0 < masked.sum() < 16
    for blended, selected, old in zip(blend.forward(), select.forward(), select.states):
        np.testing.assert_allclose(blended.asnumpy(), selected.asnumpy(), atol=1e-6)
        assert ((selected.asnumpy() == old.asnumpy()).all(axis=1) == masked).all()


def test_attention_does_not_depend_on_the_order_of_tokens_or_on_other_samples():
    encoder = small("TransformerEncoderLayer")
    encoder.run_benchmark()
    alone_and_reversed = encoder.block(encoder.data[:1].flip(axis=1)).asnumpy()
    np.testing.assert_allclose(alone_and_reversed[0, ::-1], encoder.forward().asnumpy()[0], atol=1e-5)


def test_the_training_step_has_three_phases():
    assert list(small("TrainingStep").run_benchmark().phases) == ["forward", "backward", "update"]


@pytest.mark.parametrize(
    ("name", "flops"),
    [
        ("FusedConvBatchNormReLU", 2 * (2 * 4 * 8 * 6) * 27),
        ("MaskedLSTMSelect", 2 * 8 * (24 * 5 + 24 * 6)),
        # Ten tokens through four matrices; then two products of 5 x 5 x 4 for two heads of two samples.
        ("TransformerEncoderLayer", 2 * 10 * (24 * 8 + 8 * 8 + 16 * 8 + 8 * 16) + 2 * 100 * 2 * 4),
    ],
)
def test_costs(name, flops):
    assert small(name).run_benchmark().phases["forward"].flops == flops
