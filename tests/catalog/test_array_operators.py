"""Elementwise, reducing, sorting, indexing and shape operators, away from their defaults."""

import itertools

import numpy as np
import pytest
from scipy import special

from gluonbench.catalog import benchmarks
from gluonbench.catalog.operators import scans, sorting, unary
from gluonbench.catalog.references.elementwise import erfinv
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.worker.runtimes.compat import mx

TIED = {"shape": (6, 20), "distribution": "randint", "high": 4}
HALVES = np.arange(-6, 7) / 2
CUBE = (3, 4, 5)


def run(name, mode="imperative", /, **parameters):
    benchmark = benchmarks()[f"nd.{name}"]
    inputs = {**benchmark.smoke_parameters, **parameters}
    return benchmark(inputs=inputs, warmup=1, runs=1).run_benchmark(mode, verify=True)


def assert_verified(result):
    assert result.verification.status == "passed", result.verification.reason


# fmt: off
CASES = [
    ("round", dict(data=HALVES)), ("rint", dict(data=HALVES)),
    ("smooth_l1", dict(scalar=2.0)), ("clip", dict(a_min=0.0, a_max=0.3)),
    ("hard_sigmoid", dict(alpha=0.7, beta=0.1)),
    ("power_scalar", dict(scalar=-3)), ("mod_scalar", dict(scalar=-0.75)), ("rpower_scalar", dict(scalar=3)),
    ("broadcast_mul", dict(lhs=(2, 4, 4, 3), rhs=(1, 1, 1, 3))),
    ("broadcast_div", dict(lhs=(4, 1), rhs=(1, 5))),
    ("broadcast_logical_xor", dict(lhs=(4, 5), rhs={"shape": (4, 5), "high": 2})),
    ("broadcast_add", dict(lhs=(7,), dtype="int32")), ("elemwise_mul", dict(lhs=CUBE)),
    ("add_n", dict(num_args=8)), ("add_n", dict(num_args=1)), ("iadd", dict(other=(1, 16))),
    ("sum", dict(axis=None)), ("mean", dict(data=CUBE, axis=(0, 2), keepdims=True)),
    ("max", dict(data=CUBE, axis=1, exclude=True)), ("prod", dict(data={"shape": (64, 256)}, axis=None)),
    ("norm", dict(ord=1, axis=0)), ("norm", dict(data=CUBE, axis=(1, 2), keepdims=True)),
    ("norm", dict(axis=None)),
    ("moments", dict(data=CUBE, axes=(0, 2), keepdims=True)),
    ("argmax", dict(data=TIED, axis=0, keepdims=True)), ("argmin", dict(data=TIED)),
    ("cumsum", dict(axis=0)), ("cumsum", dict(axis=None)),
    *[("topk", dict(data=TIED, ret_typ=kind, is_ascend=False))
      for kind in ("indices", "value", "both", "mask")],
    ("topk", dict(axis=0, k=3, ret_typ="value", run_backward=True)), ("topk", dict(k=0)),
    ("topk", dict(axis=None)), ("topk", dict(axis=None, ret_typ="mask")),
    ("argsort", dict(data=TIED, axis=0, is_ascend=False)), ("argsort", dict(axis=None)),
    ("sort", dict(axis=None)),
    ("take", dict(a=CUBE, axis=-1)), ("take", dict(mode="wrap", indices={"low": -20, "high": 20})),
    ("pick", dict(data=CUBE, axis=1, keepdims=True)), ("pick", dict(index={"low": -20, "high": 40})),
    ("gather_nd", dict(data=(9,))), ("gather_nd", dict(indices=(3, 2, 5))),
    ("scatter_nd", dict(data=(10, 3), shape=(4, 5, 3))), ("scatter_nd", dict(data=(7,))),
    ("one_hot", dict(indices=(2, 3), on_value=0.9, off_value=0.1)), ("where", dict(condition=(3,), x=CUBE)),
    ("ravel_multi_index", dict(data=None, shape=(5, 7))), ("unravel_index", dict(shape=(5, 7))),
    ("reshape", dict(shape=(-1, 0), reverse=True)), ("reshape", dict(shape=-1)),
    ("transpose", dict(data=(2, 3, 4, 5), axes=(0, 3, 1, 2))), ("swapaxes", dict(data=CUBE, dim2=2)),
    ("flip", dict(data=CUBE, axis=(0, 2))), ("expand_dims", dict(axis=-1)),
    ("squeeze", dict(data=(1, 3, 1), axis=2)),
    ("slice", dict(begin=(None, 12), end=(None, 2), step=(2, -3))), ("slice_axis", dict(axis=0, end=None)),
    ("slice_like", dict(axes=(-1,))), ("split", dict(data=CUBE, axis=1, squeeze_axis=True)),
    ("concat", dict(num_args=3, dim=0, data1=(2, 16))), ("stack", dict(num_args=3, axis=-1)),
    ("tile", dict(reps=(2, 1, 3))), ("repeat", dict(axis=None, repeats=3)),
    ("diag", dict(data=(5,), k=-2)), ("diag", dict(k=1, axis1=2, axis2=0)),
    ("depth_to_space", dict(data=(1, 18, 2, 3), block_size=3)),
    ("space_to_depth", dict(data=(1, 2, 6, 9), block_size=3)),
    ("broadcast_to", dict(shape=(0, 3, 0))),
    ("broadcast_axis", dict(data=(1, 3, 1), axis=(0, 2), size=(2, 4))),
    ("cast", dict(out_dtype="int32", data={"shape": (8, 8), "scale": 9})),
    ("astype", dict(out_dtype="float64")),
    ("eye", dict(M=5, k=-1)), ("arange", dict(start=3, stop=-2, step=-0.5, repeat=2)),
    ("linspace", dict(endpoint=False)), ("full", dict(val=-7, dtype="int32")),
]
# fmt: on


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=[name for name, _ in CASES])
def test_arguments_reach_both_mxnet_and_the_reference(name, parameters):
    assert_verified(run(name, **parameters))


def test_special_functions_agree_with_scipy():
    inside = np.concatenate([np.linspace(-0.9999, 0.9999, 201), [1e-12, -1e-7]])
    np.testing.assert_allclose(erfinv(inside), special.erfinv(inside), rtol=1e-11)
    wide = np.linspace(-5, 5, 101)
    np.testing.assert_allclose(unary.smooth_l1(wide, 0.5), special.huber(4, wide) / 4)


def test_ties_may_come_in_any_order_but_wrong_indices_differ():
    data = np.array([[1.0, 1.0, 1.0000001, 3.0]])

    def seen(*indices):
        return sorting.without_ties([np.array([indices], float)], data, -1)[0].tolist()

    assert seen(0, 1) == seen(1, 0)
    assert all(seen(*wrong) != seen(0, 1) for wrong in [(0, 2), (0, 0), (-1, 1), (0.5, 1)])


@pytest.mark.parametrize("F", [mx.nd, mx.sym], ids=["arrays", "symbols"])
@pytest.mark.parametrize(
    ("exclusive", "reverse", "expected"),
    [
        (False, False, [2, -6, 0, 0, 0]),
        (True, False, [1, 2, -6, 0, 0]),
        (False, True, [0, 0, 0, -20, -4]),
        (True, True, [0, 0, -20, -4, 1]),
    ],
)
def test_cumprod_is_exact_for_zeros_and_negatives(F, exclusive, reverse, expected):
    values = np.array([2.0, -3, 0, 5, -4])
    array = mx.nd.array(values)
    scanned = scans.doubling_scan(F, array if F is mx.nd else F.var("x"), (5,), 0, exclusive, reverse)
    assert (scanned if F is mx.nd else scanned.eval(x=array)[0]).asnumpy().tolist() == expected
    assert scans.cumprod(values, 0, exclusive, reverse).tolist() == expected


@pytest.mark.parametrize(("exclusive", "reverse"), list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize(("shape", "axis"), [((13, 6), 0), ((6, 8, 2), -2), ((5, 1), 1), ((2, 5), 0)])
def test_masked_cumprod_and_its_gradient(shape, axis, exclusive, reverse):
    data = {"shape": shape, "sparsity": 0.2}
    assert_verified(run("cumprod", "hybrid", data=data, axis=axis, exclusive=exclusive, reverse=reverse))


@pytest.mark.parametrize(("name", "axis"), [("prod", None), ("prod", 1), ("cumprod", 1)])
def test_long_products_neither_vanish_nor_overflow(name, axis):
    product = benchmarks()[f"nd.{name}"](inputs={"data": (4, 100_000), "axis": axis}).forward().asnumpy()
    assert 0.05 < product.min() <= product.max() < 20


def test_a_long_scan_keeps_its_zeros_and_stays_within_the_tolerance():
    def drawn(**spec):
        return benchmarks()["nd.cumprod"](inputs={"data": {"shape": (100_000,), **spec}}).data.asnumpy()

    assert np.mean(drawn(sparsity=0.1) == 0) == pytest.approx(0.1, rel=0.05)
    assert 3900 < np.count_nonzero(drawn() != 1) <= 4096
    assert drawn(low=2, high=3).min() >= 2
    assert_verified(run("cumprod", data=(2**20,), run_backward=False))


def test_in_place_operators_start_every_step_from_the_same_values():
    benchmark = benchmarks()["nd.imul"](inputs={"this": np.ones(4), "other": np.full(4, 2.0)})
    benchmark.run_benchmark()
    assert set(benchmark.this.asnumpy()) <= {1, 2}


@pytest.mark.parametrize(
    ("name", "parameters", "flops", "forward_elements", "backward_elements"),
    [
        ("relu", dict(data=(4, 5)), 20, 40, 60),
        ("log", dict(data=(4, 5)), None, 40, 60),
        ("broadcast_add", dict(lhs=(4, 5)), 20, 45, 45),
        ("broadcast_mul", dict(lhs=(4, 5)), 20, 45, 70),
        ("broadcast_mul", dict(lhs=(4, 5), rhs={"grad": False}), 20, 45, 45),
        ("add_n", dict(data=(4, 5), num_args=3), 40, 80, 80),
        ("sum", dict(data=(4, 5)), 20, 24, 24),
        ("max", dict(data=(4, 5)), 20, 24, 48),
        ("take", dict(a=(100, 5), indices=(2,)), None, 22, 512),
        ("slice_axis", dict(data=(4, 5)), None, 24, 32),
    ],
)
def test_costs(name, parameters, flops, forward_elements, backward_elements):
    phases = run(name, **parameters).phases
    assert (phases["forward"].flops, phases["forward"].bytes) == (flops, 4 * forward_elements)
    assert phases["backward"].bytes == 4 * backward_elements


def test_a_range_that_would_overflow_float16_is_refused():
    assert_verified(run("arange", dtype="float16", stop=60000.0))
    with pytest.raises(Unsupported, match="lower stop"):
        run("arange", dtype="float16", stop=70000.0)


def test_what_the_reference_does_not_cover_is_not_called_passed():
    assert run("argmax_channel", data=(2, 3, 4)).verification.status == "no reference"
    assert run("elemwise_div", dtype="int32").verification.status == "no reference"


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("add_n", dict(num_args=9), "from 1 to 8"),
        ("cumprod", dict(axis=2), "from -2 to 1"),
        ("prod", dict(axis=5), "does not fit"),
        ("scatter_nd", dict(shape=(4, 16)), "at least 8 slices"),
        ("cast", dict(out_dtype="flaot16"), "float16"),
    ],
)
def test_impossible_arguments_are_refused(name, parameters, message):
    with pytest.raises(UsageError, match=message):
        run(name, **parameters)
