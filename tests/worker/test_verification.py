"""The check of values must be able to fail, and must never call the unchecked passed."""

import numpy as np
import pytest

from gluonbench import Benchmark, Unsupported, catalog
from gluonbench.common.errors import UsageError
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.values.comparison import largest_error
from gluonbench.worker.values.distributions import Moments


def check(forward, reference, tolerance=None, **parameters):
    class Case(Benchmark):
        default_parameters = {"data": (64, 64), **parameters}

        def build(self):
            self.data = self.tensor("data")

        def forward(self):
            return forward(self.data)

        def reference(self, arrays):
            return reference and reference(arrays["data"])

    return Case(warmup=1, runs=1).run_benchmark(verify=True, tolerance=tolerance).verification


def assert_fails(verification, cause):
    assert verification.status == "failed"
    assert cause in verification.reason


def with_gradient(slope):
    """The identity, whose backward multiplies by `slope`."""

    class Skewed(mx.autograd.Function):
        def forward(self, data):
            return data.copy()

        def backward(self, head):
            return head * slope

    return lambda data: Skewed()(data)


def one_element(value):
    array = np.zeros((64, 64))
    array[-1, -1] = value
    return mx.nd.array(array)


def test_right_values_pass_with_their_errors():
    verification = check(mx.nd.tanh, np.tanh)
    assert (verification.status, verification.tolerance) == ("passed", 1e-4)
    assert 0 < verification.error < 1e-6
    assert 0 < verification.gradient_error < 1e-5


def test_without_a_reference_nothing_is_called_passed():
    assert check(mx.nd.tanh, None).status == "no reference"


@pytest.mark.parametrize(
    ("forward", "reference", "cause"),
    [
        (lambda x: x + one_element(0.01), lambda x: x, "output 0 is off"),
        (lambda x: [x * 2, x * 3], lambda x: [x * 2, x * 3.01], "output 1 is off"),
        (lambda x: [x * 2, x * 3], lambda x: x * 2, "there are 2 outputs"),
        (lambda x: x.sum(1, keepdims=True), lambda x: x.sum(1), "has the shape (64, 1)"),
        (lambda x: x * 1e-9, lambda x: x * 2e-9, "output 0 is off"),
        (lambda x: x + one_element(np.nan), lambda x: x, "output 0 holds 1 NaN"),
        (lambda x: x + one_element(np.inf), None, "output 0 holds 1 NaN or infinite"),
        (lambda x: x * 1, lambda x: x * np.nan, "the reference of output 0 holds NaN"),
        (lambda x: x * 1, lambda x: "right", "must return NumPy arrays"),
    ],
)
def test_wrong_outputs_fail(forward, reference, cause):
    assert_fails(check(forward, reference), cause)


@pytest.mark.parametrize(
    ("slope", "cause"),
    [(1.02, "is off"), (-1.0, "is off"), (0.0, "is all zeros"), (np.nan, "holds 4096 NaN")],
)
def test_wrong_gradients_fail_behind_right_outputs(slope, cause):
    assert_fails(check(with_gradient(slope), lambda x: x), f"the gradient of data {cause}")


@pytest.mark.parametrize("data", [(32, 128), (400, 400)])
@pytest.mark.parametrize("factor", [1.01, 1.5, 2.0, 0.5])
def test_the_size_of_a_wrong_gradient_is_its_factor(data, factor):
    verification = check(with_gradient(factor), lambda x: x, data=data)
    assert verification.status == "failed"
    assert verification.gradient_error == pytest.approx(abs(factor - 1), rel=1e-3)


@pytest.mark.parametrize(("slope", "status"), [(1, "passed"), (1.05, "failed"), (0, "failed")])
def test_a_small_gradient_is_checked_beside_a_huge_one(slope, status):
    class Uneven(Benchmark):
        def build(self):
            self.data, self.other = self.tensor("data", (8, 8)), self.tensor("other", (8, 8))

        def forward(self):
            return self.data * 1e3 + with_gradient(slope)(self.other) * 1e-3

        def reference(self, arrays):
            return arrays["data"] * 1e3 + arrays["other"] * 1e-3

    assert Uneven(warmup=1, runs=1).run_benchmark(verify=True).verification.status == status


@pytest.mark.parametrize(("slope", "status"), [(1, "passed"), (1.05, "failed")])
def test_a_gradient_is_checked_where_a_mask_is_added(slope, status):
    mask = np.where(np.arange(64) < 32, -1e9, 0)
    found = check(lambda x: with_gradient(slope)(x) + mx.nd.array(mask), lambda x: x + mask)
    assert found.status == status


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda x: mx.nd.Dropout(x, 0.5, mode="always"), None),
        (lambda x: x * 0, "output 0"),
        (lambda x: x * 2, "output 0"),
        (lambda x: mx.nd.Dropout(x, 0.5, mode="always", axes=(0,)), "output 0"),
        (lambda x: x * mx.nd.array(np.random.RandomState(0).randint(0, 2, x.shape) * 2), "much the same"),
    ],
)
def test_a_dropout_must_draw_each_element_anew(forward, cause):
    verification = check(forward, lambda x: Moments(x, np.square(x)), run_backward=False)
    if cause is None:
        assert verification.status == "passed"
    else:
        assert_fails(verification, cause)


def test_a_reference_may_give_a_dictionary_in_another_order():
    found = check(lambda x: {"a": x * 2, "b": x * 3}, lambda x: {"b": x * 3, "a": x * 2})
    assert found.status == "passed" and found.gradient_error is not None


@pytest.mark.parametrize(("grad_req", "times"), [("write", 1), ("add", 3)])
def test_grad_req_is_a_parameter_of_every_benchmark(grad_req, times):
    def bias_gradient(calls, **more):
        inputs = {"data": (4, 5), "units": 3, **more}
        dense = catalog.benchmarks()["nn.Dense"](inputs=inputs, warmup=0, runs=calls)
        dense.run_benchmark()
        return np.concatenate([dense.block.bias.grad().asnumpy(), dense.data.grad.asnumpy().ravel()])

    assert bias_gradient(3, grad_req=grad_req) == pytest.approx(times * bias_gradient(1), rel=1e-4)
    with pytest.raises(UsageError, match="write, add"):
        bias_gradient(1, grad_req="ad")


def test_a_gradient_of_zeros_is_right_where_the_output_only_jumps():
    on_the_jumps = {"shape": (64, 64), "distribution": "randint", "high": 9}
    assert check(mx.nd.floor, np.floor, data=on_the_jumps).status == "passed"


@pytest.mark.parametrize("ignores_bias", [False, True])
def test_a_bias_that_starts_at_zero_still_counts(ignores_bias):
    class Projection(Benchmark):
        def build(self):
            self.data = self.tensor("data", shape=(4, 5))
            self.block = mx.gluon.nn.Dense(3)

        def reference(self, arrays):
            return arrays["data"] @ arrays["weight"].T + (0 if ignores_bias else arrays["bias"])

    benchmark = Projection(warmup=1, runs=1)
    assert benchmark.run_benchmark(verify=True).verification.status == (
        "failed" if ignores_bias else "passed"
    )
    assert not benchmark.block.bias.data().asnumpy().any()


def test_tolerances_follow_the_dtype_and_the_user():
    def slightly_off(**more):
        return check(lambda x: x * 1.001, lambda x: x, **more).status

    assert slightly_off() == "failed"
    assert slightly_off(dtype="float16") == "passed"
    assert slightly_off(tolerance={"float32": 1e-2}) == "passed"
    assert slightly_off(tolerance={"float64": 1e-2}) == "failed"


def test_integers_must_be_exact():
    large = {"shape": (8, 8), "low": 10**6, "high": 2 * 10**6}
    assert_fails(check(lambda x: x + 1, lambda x: x, dtype="int32", data=large), "the tolerance is 0")


@pytest.mark.parametrize(
    ("loc", "scale", "cause"),
    [(0, 1, None), (0.2, 1, "the mean"), (0, 1.2, "the variance"), (0, 0, "the variance")],
)
def test_random_outputs_are_judged_by_their_moments(loc, scale, cause):
    def draw(data):
        return loc + scale * mx.nd.random.normal(shape=data.shape)

    verification = check(draw, lambda x: Moments(0.0, 1.0), run_backward=False)
    if cause is None:
        assert verification.status == "passed"
    else:
        assert_fails(verification, cause)


@pytest.mark.parametrize("mask", [-1e4, -1e18, -3.4e38, 1e18])
@pytest.mark.parametrize(("error", "status"), [(0, "passed"), (0.01, "failed")])
def test_a_wrong_value_beside_a_mask_is_found(mask, error, status):
    is_kept = np.broadcast_to(np.arange(64) >= 32, (64, 64))

    def forward(data):
        return mx.nd.where(mx.nd.array(is_kept), data + one_element(error), mx.nd.full(data.shape, mask))

    assert check(forward, lambda x: np.where(is_kept, x, mask)).status == status


@pytest.mark.parametrize("mask", [-1e4, -1e9, -1e18])
@pytest.mark.parametrize(("slope", "status"), [(1, "passed"), (1.02, "failed"), (0, "failed")])
def test_a_gradient_is_checked_beside_a_mask_in_its_input(mask, slope, status):
    scores = np.where(np.arange(16) < 8, mask, np.random.RandomState(0).randn(8, 16))
    found = check(
        lambda x: mx.nd.softmax(with_gradient(slope)(x)),
        lambda x: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True),
        data=scores,
    )
    assert found.status == status


def test_an_error_in_the_last_chunk_of_a_large_array_is_found():
    expected = np.ones(200_001)
    assert largest_error(np.append(expected[1:], 1.5), expected) == 0.5


def test_a_built_in_benchmark_fails_when_mxnet_computes_something_else(monkeypatch):
    monkeypatch.setattr(mx.nd, "sinh", mx.nd.tanh)
    sinh = catalog.benchmarks()["nd.sinh"](inputs={"data": (8, 8)}, warmup=1, runs=1)
    assert_fails(sinh.run_benchmark(verify=True).verification, "output 0 is off")


@pytest.mark.skipif(
    compat.VERSION not in [(1, 7), (1, 8), (1, 9)], reason="1.6 dies of it, and 2.0 allows it"
)
def test_a_graph_of_an_operator_without_gradient_is_unsupported():
    with pytest.raises(Unsupported, match="no gradient"):
        compat.cached_graph(mx.sym.argmax_channel, [mx.nd.ones((2, 2))], "hybrid")


def test_only_a_dtype_error_of_onednn_condemns_the_worker():
    error = mx.base.MXNetError("MXNetError: unknown type for MKLDNN :2")
    assert failures.explain(error)[0] == "unsupported"
    assert failures.damages_worker(error)
    assert not failures.damages_worker(mx.base.MXNetError("Shape inconsistent"))


def test_a_reference_that_asks_for_an_unknown_array_is_told_the_known_ones():
    class Mistyped(Benchmark):
        def build(self):
            self.data = self.tensor("data", shape=(2, 3))
            self.block = mx.gluon.nn.Dense(2)

        def reference(self, arrays):
            return arrays["weights"]

    with pytest.raises(KeyError, match=r"Did you mean 'weight'.*Known: data, weight, bias"):
        Mistyped(warmup=1, runs=1).run_benchmark(verify=True)
