from collections import Counter

import pytest

import gluonbench
from gluonbench.cases import repeats
from gluonbench.common.errors import UsageError


@pytest.mark.parametrize(
    ("name", "count"),
    [("smoke", 12), ("functions", 519), ("conv-matrix", 3126), ("resnext50", 26), ("deform-conv", 5)],
)
def test_sizes_with_no_work_or_name_twice(selected, warned, name, count):
    cases = selected(name)
    assert len(cases) == len({case.labels.name or case.id for case in cases}) == count and not warned


def test_functions_has_every_table(selected):
    cases = selected("functions")
    groups = Counter(case.labels.tags[0] for case in cases)
    assert groups == {
        **{"scalar": 8 * 3, "logical": 9, "convolution": 3, "pad": 3, "dense": 4, "reduction": 5 * 5 * 2},
        **{"embedding": 1, "softmax": 7, "pairwise-loss": 5 * 3, "classification": 3, "pooling": 2 * 3},
        **{"activation": 5 * 3, "batch-norm": 2 * 3, "norm": 5 * 6 + 2 * 4 + 3 * 6, "broadcast": 2 * 48},
        **{"transpose": 29, "cumprod": 8 * (18 + 6)},
    }
    assert all("stress" in case.labels.tags for case in cases if "2048x131072" in case.labels.name)


def test_release_has_both_modes_and_needs_no_restart(selected, warned):
    cases = selected("release")
    assert {"imperative", "hybrid"} <= {case.work.mode for case in cases}
    assert not any(case.work.env for case in cases) and not warned


def test_cudnn_settings_are_timed_once_on_the_cpu_only(selected):
    timed = [case for case in selected("conv-matrix") if not case.skip_reason]
    # Of workspace, autotune and determinism, only Deconvolution's workspace reaches the CPU's kernels.
    assert Counter(case.work.benchmark for case in timed) == {
        "nd.Convolution": 192 + 54,
        "nd.Deconvolution": 384,
    }
    assert not any(case.work.env for case in timed)
    assert not any(case.skip_reason for case in selected("conv-matrix", ctx="gpu"))


def test_conv_matrix_times_the_gradients_apart():
    pattern = "nd.Convolution-*HW*-float32-g2-d2-bias-*-workspace_default-autotune-*"
    results = gluonbench.run(
        suite="conv-matrix", case=pattern, runs=1, warmup=1, verify=True, situation="plain"
    ).results
    assert Counter(result.status for result in results) == {"ok": 4, "unsupported": 4, "skipped": 8}
    assert {result.reason for result in results if result.status == "skipped"} == {repeats.CUDNN_REASON}
    for result in (result for result in results if result.status == "ok"):
        assert result.verification.status == "passed"
        assert result.phases["backward"].flops == result.phases["forward"].flops


def test_resnext50_is_verified_in_both_precisions():
    results = gluonbench.run(
        suite="resnext50", case="*-bias-relu", runs=1, warmup=1, verify=True, situation="plain"
    ).results
    exact, quantized = (result.verification for result in results)
    assert (exact.status, exact.tolerance) == ("passed", 1e-5)
    assert quantized.status == "passed" and 1e-4 < quantized.error < 0.02


def test_shards_share_out_every_case(selected):
    cases = selected("release")
    parts = [selected("release", shard=f"{k}/7") for k in range(1, 8)]
    assert sorted(case.id for part in parts for case in part) == sorted(case.id for case in cases)


def test_an_unknown_suite_names_the_nearest(selected):
    with pytest.raises(UsageError, match="Did you mean 'resnext50'"):
        selected("resnet50")
