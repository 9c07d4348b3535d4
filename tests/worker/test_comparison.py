"""The one comparison of arrays, which --verify, checks and models share."""

import numpy as np
import pytest

from gluonbench.worker.values import comparison, magnitudes

SCORES = np.random.RandomState(0).randn(40, 10)


def masked(scores, mask):
    return np.where(np.arange(10) < 6, mask, scores)


@pytest.mark.parametrize("mask", [-1e4, -1e9, -1e18, -1.7e308, -np.inf, 1e4, 1e18, 1.7e308, np.inf])
def test_the_error_beside_a_mask_is_what_it_is_beside_zeros(mask):
    wrong = SCORES.copy()
    wrong[7, 8] += 0.01
    beside_zeros = 0.01 / max(abs(SCORES[7, 8]), np.sqrt(np.mean(masked(SCORES, 0) ** 2)))
    found = comparison.compare("output 0", masked(wrong, mask), masked(SCORES, mask), 1e-4)
    assert (found.status, found.where.count, found.where.index) == ("differ", 1, [7, 8])
    assert found.error == pytest.approx(beside_zeros)


@pytest.mark.parametrize(("other", "error"), [(-1e9 * (1 + 1e-7), 1e-7), (-1e4, 1 - 1e-5), (0, 1)])
def test_a_mask_is_held_to_its_own_size(other, error):
    assert comparison.largest_error(masked(SCORES, other), masked(SCORES, -1e9)) == pytest.approx(error)


def test_masks_of_two_sizes_are_both_left_out():
    assert magnitudes.typical_size(np.array([-1e30, -1e4, 1e9, 2.0])) == 1


def test_a_common_factor_is_found_beside_masks():
    found = comparison.compare("output 0", masked(3 * SCORES, -1e9), masked(SCORES, -1e9), 1e-4)
    assert found.where.factor == pytest.approx(3)


@pytest.mark.parametrize("size", [1e4, 1e6, 1e12])
def test_rounding_in_an_array_that_is_simply_large_agrees(size):
    random = np.random.RandomState(1)
    left, right = (size * random.randn(200, 500)).astype("float32"), random.randn(500, 200).astype("float32")
    assert comparison.largest_error(left @ right, left.astype("float64") @ right) < 1e-5


@pytest.mark.parametrize("sign", [1, -1])
def test_large_distances_with_noise_on_the_diagonal_are_no_masks(sign):
    def distances(points):
        squares = np.square(points).sum(axis=1, keepdims=True)
        return sign * (squares + squares.T - 2 * points @ points.T)

    points = (10 * np.random.RandomState(0).randn(16, 512)).astype("float32")
    assert comparison.largest_error(distances(points), distances(points.astype("float64"))) < 1e-5


@pytest.mark.parametrize("mask", [-1e4, -1e9])
def test_masks_that_each_row_scales_differently_are_still_masks(mask):
    temperatures = np.linspace(0.3, 1, len(SCORES))[:, None]
    sides = (masked(factor * SCORES, mask) / temperatures for factor in (1.01, 1))
    assert comparison.largest_error(*sides) == pytest.approx(0.01)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_values_whose_squares_leave_the_range_of_a_float_are_still_compared(size):
    assert comparison.largest_error(1.5 * size * np.abs(SCORES), size * np.abs(SCORES)) == pytest.approx(0.5)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_large_integers_must_be_equal(dtype):
    expected = np.array([5, 2**60], dtype)
    found = comparison.compare("output 0", expected + np.array([0, 1], dtype), expected, 1e-4)
    assert (found.status, found.tolerance, found.where.index) == ("differ", 0, [1])


@pytest.mark.parametrize(
    ("actual", "expected", "status"),
    [
        (np.nan, np.nan, "agree"),
        (np.inf, np.inf, "agree"),
        (np.inf, -np.inf, "differ"),
        (1, np.nan, "differ"),
    ],
)
def test_what_is_not_finite_must_match(actual, expected, status):
    assert comparison.compare("x", np.array([1.0, actual]), np.array([1.0, expected]), 1e-4).status == status


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_arrays(shape):
    found = comparison.compare("x", np.full(shape, -2e9), np.full(shape, -1e9), 1e-4)
    assert found.error == (0 if shape else 1)


def log_softmax(scores):
    shifted = scores - scores.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


@pytest.mark.parametrize("scale", [1e3, 1e4, 1e5, 1e8])
@pytest.mark.parametrize("last", [log_softmax, lambda scores: -np.maximum(scores, 0)], ids=["log", "relu"])
@pytest.mark.parametrize("mask", [None, -1e18])
def test_large_values_that_are_never_positive_are_data(scale, last, mask):
    random = np.random.RandomState(0)
    data, weights = random.randn(128, 256) * scale, random.randn(256, 64)
    exact, rounded = last(data @ weights), last(data.astype("float32") @ weights.astype("float32"))
    if mask:
        exact[0, 0] = rounded[0, 0] = mask
    assert comparison.largest_error(rounded, exact) < 1e-4
    rounded[5] *= 1.01
    assert comparison.largest_error(rounded, exact) > 1e-3


def test_masks_of_many_sizes_do_not_hide_the_data_beside_them():
    random = np.random.RandomState(0)
    expected = random.randn(64, 64) + np.triu(-1e9 * random.uniform(1, 50, (64, 64)), 1)
    actual = expected.copy()
    actual[9, 3] += 0.1
    assert comparison.largest_error(actual, expected) > 1e-2
