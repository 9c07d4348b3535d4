"""`check --explain` and `run --profile` with real MXNet, on differences that are too large to miss."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gluonbench
from gluonbench.worker.profiles import kernels, symbols
from gluonbench.worker.runtimes import compat
from gluonbench.worker.values.comparison import locate

SIDED = str(Path(__file__).parents[1] / "checks" / "sided.py")
needs_onednn = pytest.mark.skipif(compat.onednn_name() is None, reason="the build has no oneDNN")


@needs_onednn
def test_slow_pooling_gets_its_operator_kernel_remedy_and_report(cli, tmp_path):
    switch = f"MXNET_{compat.onednn_name()}_ENABLED=0"
    words = ["check", "--op", "MaxPool2D", "--set", "data=2x3x256x256", "run_backward=false", "--runs", 6]
    words += ["--no-memory", "--situation", "plain"]
    words += ["--baseline-env", switch, "--threshold", 50, "--output", "check.json"]
    assert cli(*words).returncode == 1
    before = json.loads((tmp_path / "check.json").read_text())

    done = cli(*words, "--resume", "--explain", "--reproducer", "bugs")
    after = json.loads((tmp_path / "check.json").read_text())
    found = after["comparisons"][0]["explanation"]
    assert done.returncode == 1 and after["observations"] == before["observations"]
    assert found["operators"][0]["name"] == found["cause"] == "Pooling"
    assert found["remedies"][0]["setting"] == switch and found["remedies"][0]["ratio"] < 2
    assert found["summary"].startswith("forward: Pooling takes") and switch in found["summary"]
    assert found["profiles"]["candidate"]["forward"]["kernels"][0]["primitive"].startswith("pooling")
    assert not found["profiles"]["baseline"]["forward"]["kernels"]

    [script], [text] = ((tmp_path / "bugs").glob(ending) for ending in ("*.py", "*.md"))
    assert script.read_text() in text.read_text() and found["summary"] in text.read_text()
    assert f"$ env {switch} python {script.name}" in text.read_text()
    assert cli(*words, "--resume").stdout == done.stdout


def test_a_users_classes_get_overhead_a_factor_and_a_command(tmp_path):
    flags = dict(load=SIDED, candidate_env={"SIDE": "new"}, runs=4, max_pairs=5, threshold=300)
    check = gluonbench.check(
        memory=False,
        situation="plain",
        op=["Slows", "WrongOutput", "Raises"],
        explain=True,
        reproducer=tmp_path,
        **flags,
    )
    slow, wrong, broken = check.comparisons
    assert slow.explanation.cause == "overhead" and not slow.explanation.remedies
    assert wrong.values.where.factor == pytest.approx(1.01) and "1.01 times" in wrong.explanation.summary
    assert broken.explanation is None
    assert not list(tmp_path.glob("*.py"))
    assert slow.command in next(tmp_path.glob("Slows*.md")).read_text()


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "static"])
def test_a_profile_has_each_operator_in_its_phase(mode):
    run = gluonbench.run("Dense", set={"activation": "tanh"}, preset="smoke", mode=mode, profile=True)
    profile = run.results[0].profile
    assert {"FullyConnected", "Activation"} <= set(profile["forward"].operators_s)
    assert "_backward_FullyConnected" in set(profile["backward"].operators_s) - set(
        profile["forward"].operators_s
    )
    assert "_backward_FullyConnected" in repr(run) and "overhead" in repr(run)


@pytest.mark.parametrize("perf", [None, "#!/bin/sh\necho 'not allowed' >&2; exit 1\n"])
def test_a_perf_that_is_absent_or_refuses_is_no_error(cli, tmp_path, perf):
    if perf:
        (tmp_path / "perf").write_text(perf)
        (tmp_path / "perf").chmod(0o755)
    done = cli(
        "--op", "relu", "--preset", "smoke", "--profile", "--format", "json", env={"PATH": str(tmp_path)}
    )
    [result] = json.loads(done.stdout)["results"]
    assert not result["notes"] and result["profile"]["forward"]["symbols"] == {}


def test_perf_names_the_hottest_code(tmp_path):
    probe = ["perf", "record", "-e", "cpu-clock", "-o", tmp_path / "data", sys.executable, "-c", ""]
    if not shutil.which("perf") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("perf is not installed, or not allowed")
    [result] = gluonbench.run(
        "nd.dot", set={"lhs": (512, 512), "rhs": (512, 512)}, runs=2, profile=True
    ).results
    assert "gemm" in next(iter(result.profile["forward"].symbols))


def test_onednns_lines_of_every_version_are_read():
    text = """\
mkldnn_verbose,exec,convolution,jit:avx2,forward_training,fsrc:nchw,alg:convolution_direct,mb1_ic3,0.5
dnnl_verbose,info,cpu,runtime:OpenMP
dnnl_verbose,create:cache_miss,cpu,reorder,jit:uni,undef,src_f32,,,8x3,9
dnnl_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0,,,8x3x3x3,1e-03
onednn_verbose,v1,primitive,exec,cpu,reorder,jit:uni,undef,src:f32,,,8x3,2
"""
    found = [
        (each.primitive, each.implementation, each.calls, round(each.seconds, 6))
        for each in kernels.parsed(text)
    ]
    assert found == [("reorder", "jit:uni", 2, 0.002001), ("convolution", "jit:avx2", 1, 0.0005)]


def test_perfs_lines_are_read():
    text = """\
 11.5:      7f47de5ef61b mxnet::op::AddTakeGrad<true, mshadow::half::half_t> (/a b/libmxnet.so)
 11.6:      7f47de5ef61b [unknown] (/tmp/perf-12.map)
 11.7:      7f47de5ef61b [unknown] (/usr/lib/libc.so.6)
"""
    assert symbols.parsed(text) == [
        (11.5, "AddTakeGrad<true, half_t>"),
        (11.6, "generated code"),
        (11.7, "code in libc.so.6"),
    ]


def test_a_departure_is_found_wherever_it_lies():
    random = np.random.RandomState(0)
    for _ in range(10):
        expected = random.normal(size=(300, 500)).astype("float32")
        actual, places = expected.copy(), random.choice(expected.size, 5, replace=False)
        actual.flat[places] += [1, 1, 1, 1, 100]
        found = locate("x", actual, expected, 1e-4)
        assert (found.count, found.index, found.factor) == (5, list(divmod(places[-1], 500)), None)
    assert locate("x", expected / 1000, expected, 1e-4).factor == pytest.approx(1e-3)
    actual[7, 7] = np.nan
    assert (locate("x", actual, expected, 1e-4).index, locate("x", actual, expected, 1e-4).candidate) == (
        [7, 7],
        "nan",
    )
