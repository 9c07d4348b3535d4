"""Products, linalg, optimizers, random draws and sparse storage."""

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

from gluonbench.catalog import benchmarks
from gluonbench.catalog.operators import products, sampling
from gluonbench.catalog.references import linalg
from gluonbench.common.errors import UsageError
from gluonbench.worker.runtimes.compat import mx

RANDOM = np.random.RandomState(0)
CLIPPED = dict(wd=0.3, rescale_grad=0.7, clip_gradient=0.5)


def run(name, **inputs):
    benchmark = benchmarks()[f"nd.{name}"]
    return benchmark(inputs={**benchmark.smoke_parameters, **inputs}, warmup=1, runs=1).run_benchmark(
        verify=True
    )


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("dot", dict(transpose_a=True)),
        ("dot", dict(transpose_b=True, lhs=(3, 4, 5))),
        ("batch_dot", dict(transpose_a=True, transpose_b=True, lhs=(2, 5, 3), rhs=(2, 4, 5))),
        ("contrib.interleaved_matmul_encdec_qk", dict(heads=4, keys_values=(9, 2, 32))),
        ("contrib.interleaved_matmul_encdec_valatt", dict(attention=(4, 9, 6))),
        ("linalg.gemm", dict(transpose_a=True, alpha=2.0, beta=-0.5)),
        ("linalg.gemm2", dict(transpose_b=True, axis=0)),
        ("linalg.trmm", dict(lower=False, transpose=True, alpha=2.0)),
        ("linalg.trsm", dict(rightside=True, B=(3, 4, 6), alpha=2.0)),
        ("linalg.trsm", dict(rightside=True, lower=False, transpose=True)),
        ("linalg.syrk", dict(transpose=True, alpha=0.5)),
        ("linalg.gelqf", dict(A=(5, 5))),
        ("linalg.syevd", dict(A=(9, 9))),
        ("linalg.slogdet", dict(A=(9, 9))),
        ("linalg.extractdiag", dict(offset=-2)),
        ("linalg.makediag", dict(offset=2)),
        ("linalg.extracttrian", dict(offset=1)),
        ("linalg.extracttrian", dict(lower=False)),
        ("linalg.maketrian", dict(offset=-1)),
        ("linalg.maketrian", dict(lower=False)),
        *((f"{name}_update", CLIPPED) for name in ("sgd", "mp_sgd_mom", "adam", "ftrl", "signsgd")),
        ("nag_mom_update", dict(CLIPPED, wd=0.0)),
        ("signum_update", dict(CLIPPED, wd_lh=0.2)),
        ("rmsprop_update", dict(CLIPPED, clip_weights=0.5, epsilon=0.1)),
        ("rmspropalex_update", dict(CLIPPED, clip_weights=0.5, epsilon=0.1)),
        ("ftml_update", dict(wd=0.3, clip_grad=0.5, t=3)),
        ("lamb_update_phase1", dict(CLIPPED, bias_correction=False)),
        ("lamb_update_phase2", dict(lower_bound=2.0)),
        ("mp_lamb_update_phase2", dict(upper_bound=0.2)),
        ("multi_sgd_mom_update", dict(num_weights=2, lrs=(0.1, 0.7), wds=(0.3, 0.0), clip_gradient=0.5)),
        ("preloaded_multi_sgd_update", dict(num_weights=1)),
        ("multi_lars", dict(rescale_grad=0.5, eta=0.1)),
        ("multi_sum_sq", dict(num_arrays=7)),
        ("random.normal", dict(loc=3.0, scale=0.5)),
        ("random.exponential", dict(scale=3.0)),
        ("random.exponential_like", dict(lam=3.0)),
        ("random.gamma", dict(beta=3.0)),
        ("random.negative_binomial", dict(p=0.3)),
        ("random.randint", dict(low=-3, high=2, dtype="int64")),
        ("random.shuffle", dict(data=(100,))),
        ("sample_gamma", dict(alpha=(4, 4), shape=(16, 16))),
        ("random_pdf_gamma", dict(is_log=True)),
        ("random_pdf_dirichlet", dict(is_log=True, sample=(5, 4))),
        ("sparse.dot", dict(transpose_a=True)),
        ("sparse.dot", dict(dtype="float64")),
        ("cast_storage", dict(stype="row_sparse", run_backward=True)),
    ],
)
def test_other_arguments_agree_with_mxnet(name, inputs):
    verification = run(name, **inputs).verification
    assert verification.status == "passed", verification.reason


def test_nag_in_place_decays_its_momentum_by_the_new_weight():
    """A fault in MXNet, which only a check of the state shows."""

    def momentum(in_place):
        weight, grad, mom = mx.nd.ones(1), mx.nd.zeros(1), mx.nd.zeros(1)
        mx.nd.nag_mom_update(weight, grad, mom, lr=0.5, wd=1, out=weight if in_place else None).wait_to_read()
        return mom.asscalar()

    assert (momentum(in_place=False), momentum(in_place=True)) == (-0.5, -0.25)
    assert run("nag_mom_update", wd=0.1).verification.reason.startswith("output 1 is off")


@pytest.mark.parametrize(
    ("name", "inputs", "cause"),
    [
        ("random.randint", dict(low=5, high=5), "is empty"),
        ("random.gamma", dict(alpha=-1.0), "alpha must be positive"),
        ("sample_gamma", dict(alpha_initializer="normal"), "alpha must be positive"),
        ("multi_sgd_update", dict(num_weights=61), "at most 60"),
        ("multi_sgd_update", dict(lrs=(0.1, 0.2)), "one for each"),
        ("reset_arrays", dict(num_arrays=0), "at least 1"),
        ("contrib.interleaved_matmul_selfatt_qk", dict(heads=5), "multiple of 3 times heads"),
    ],
)
def test_bad_arguments_are_refused_before_mxnet_sees_them(name, inputs, cause):
    with pytest.raises(UsageError, match=cause):
        run(name, **inputs)


@pytest.mark.parametrize(
    ("name", "parameters", "frozen"),
    [
        ("uniform", (-1.0, 5.0), scipy.stats.uniform(-1, 6)),
        ("normal", (1.0, 2.0), scipy.stats.norm(1, 2)),
        ("exponential", (2.0,), scipy.stats.expon(scale=0.5)),
        ("gamma", (3.0, 1.0), scipy.stats.gamma(3)),
        ("poisson", (3.0,), scipy.stats.poisson(3)),
        ("negative_binomial", (4.0, 0.3), scipy.stats.nbinom(4, 0.3)),
        ("generalized_negative_binomial", (6.0, 0.5), scipy.stats.nbinom(2, 0.25)),
    ],
)
def test_distributions_agree_with_scipy(name, parameters, frozen):
    (ours,) = [each for each in sampling._DISTRIBUTIONS if each.name == name]
    points = np.array([1.0, 2.0, 4.0])
    expected = frozen.logpmf(points) if hasattr(frozen.dist, "pmf") else frozen.logpdf(points)
    np.testing.assert_allclose(ours.log_density(points, *parameters), expected)
    np.testing.assert_allclose(ours.moments(*parameters), frozen.stats())


def test_matrix_references_agree_with_scipy():
    square, wide = RANDOM.normal(size=(4, 4)), RANDOM.normal(size=(4, 6))
    np.testing.assert_allclose(products.khatri_rao(wide, wide[:3]), scipy.linalg.khatri_rao(wide, wide[:3]))
    np.testing.assert_allclose(
        linalg.trsm(square, wide, transpose=True, rightside=False, lower=False, alpha=2),
        scipy.linalg.solve_triangular(square, 2 * wide, trans="T"),
    )


def test_the_sign_of_an_eigenvector_does_not_count_but_its_direction_does():
    matrix = linalg.spread_spectrum(RANDOM.normal(size=(5, 5)))
    rows, values = linalg.syevd(matrix)
    np.testing.assert_allclose(rows.T * values @ rows, matrix, atol=1e-12)
    same, flipped, swapped = (
        linalg.eigen_without_signs([each, values], matrix)[0] for each in (rows, -rows, rows[::-1])
    )
    assert np.allclose(same, flipped)
    assert not np.allclose(same, swapped)


@pytest.mark.parametrize(
    ("name", "inputs", "phase", "flops", "moved"),
    [
        ("dot", dict(lhs=(2, 3), rhs=(3, 5)), "forward", 60, 4 * (6 + 15 + 10)),
        ("dot", dict(lhs=(2, 3), rhs=(3, 5)), "backward", 120, 4 * (10 + 2 * 21)),
        ("linalg.potrf", dict(A=(6, 6)), "forward", 72, 4 * (21 + 36)),
        # Queries and keys of 6 by 8 for each of 4 heads; the values are not read.
        ("contrib.interleaved_matmul_selfatt_qk", {}, "forward", 4 * 36 * 16, 4 * 4 * (2 * 48 + 36)),
        ("adam_update", dict(weight=(10,)), "forward", 150, 4 * 70),
        ("multi_mp_sgd_update", dict(weight=(10,), num_weights=3), "forward", 120, 30 * (2 + 2 + 4 + 4)),
        # 4 stored elements and 5 row pointers; 4 rows of 8 read, and 4 written.
        ("sparse.dot", dict(lhs=np.eye(4, 100)), "forward", 64, 4 * 12 + 5 * 8 + 4 * 64),
    ],
)
def test_costs(name, inputs, phase, flops, moved):
    measured = run(name, **inputs).phases[phase]
    assert (measured.flops, measured.bytes) == (flops, moved)
