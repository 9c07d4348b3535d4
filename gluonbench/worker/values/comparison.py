"""The one comparison of two arrays, for --verify, checks and models. Needs no MXNet.

An element's error is its distance from the expected value, divided by that value or by the typical size of
the expected array, whichever is larger. So an element that cancels to nearly zero is no error. A NaN or an
infinity that the other array does not match is an infinite error.

Masks, which are huge values such as -1e9, are explained in magnitudes.py. Random results are compared in
distributions.py.
"""

from __future__ import annotations

import itertools
import math
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from gluonbench.common.tolerance import tolerance_for
from gluonbench.results.comparison import Departure, ValueComparison
from gluonbench.worker.values.magnitudes import chunks, find_masks, typical_size


class Mismatch(Exception):
    """Raised when values differ. The message says how."""


class Slack(NamedTuple):
    """Differences that do not count as errors."""

    least_scale: float = 0.0  # is used in place of a smaller typical size
    per_element: Any = None  # an array of absolute differences


_NO_SLACK = Slack()
_TOLERANCE_OF_24_BITS, _ZERO_BITS_BEYOND_CHANCE = 1e-3, 16


def require_same_count(actual: int, expected: int) -> None:
    if actual != expected:
        raise Mismatch(f"the candidate has {actual} outputs, and the baseline {expected}")


def require_same_shape(
    name: str, actual: Sequence[int], expected: Sequence[int], against: str = "baseline"
) -> None:
    """Raises Mismatch. The shapes () and (1,) count as the same, since MXNet 1.x has no scalars."""
    if (actual or (1,)) != (expected or (1,)):
        raise Mismatch(f"{name} has the shape {actual}, and in the {against} {expected}")


def require_same_dtype(name: str, actual: Any, expected: Any) -> None:
    if actual != expected:
        raise Mismatch(f"{name} has the dtype {actual}, and in the baseline {expected}")


def require_finite(name: str, values: Any) -> None:
    count = np.count_nonzero(~np.isfinite(values))
    if count:
        raise Mismatch(f"{name} holds {count} NaN or infinite values")


def compare(
    name: str,
    actual: Any,
    expected: Any,
    tolerance: float,
    slack: Slack = _NO_SLACK,
    against: str = "baseline",
) -> ValueComparison:
    """Compares two arrays of one shape by their largest error, and says where they differ."""
    allowed = allowed_error(actual, expected, tolerance)
    error = 0.0 if np.array_equal(actual, expected) else largest_error(actual, expected, slack)
    found = judge(name, error, allowed, against)
    if found.status == "differ":
        found.where = locate(name, actual, expected, allowed, slack)
    return found


def allowed_error(actual: Any, expected: Any, tolerance: float) -> float:
    """Returns `tolerance`, or 0 for two arrays of whole numbers, which must be equal."""
    is_exact = _are_integers(actual, expected) or _are_whole_by_design(actual, expected, tolerance)
    return 0.0 if is_exact else tolerance


def _are_whole_by_design(actual: Any, expected: Any, tolerance: float) -> bool:
    """Returns whether floats hold indices or counts, as MXNet's operators return them.

    A large float is whole anyway, so the evidence is the number of bits after the point that are all zero.
    """
    # A wide tolerance means a short float, which the host may hold as a float32.
    digits = 24 if tolerance <= _TOLERANCE_OF_24_BITS else 8
    zero_bits, largest = 0.0, 0.0
    for chunk in itertools.chain(chunks(expected), chunks(actual)):
        sizes = np.abs(chunk[chunk != 0])
        if not (sizes < 2**digits).all() or (sizes % 1).any():
            return False
        zero_bits += float((digits - np.frexp(sizes)[1]).sum())
        largest = max(largest, float(sizes.max(initial=0)))
    # Among small numbers, the tolerance already shows a difference of 1.
    return zero_bits >= _ZERO_BITS_BEYOND_CHANCE and largest * tolerance >= 0.01


def judge(name: str, error: float, allowed: float, against: str = "baseline") -> ValueComparison:
    """Turns an error into a verdict with its reason. An infinite error is recorded as None."""
    if error <= allowed:
        return ValueComparison("agree", None, error, allowed)
    if not math.isfinite(error):
        return ValueComparison("differ", f"{name} has NaN or infinite values on one side only", None, allowed)
    reason = f"{name} is off by {error:.2g} relative to the {against}, and the tolerance is {allowed:.2g}"
    return ValueComparison("differ", reason, error, allowed)


def is_identical(actual: Any, expected: Any) -> bool:
    """Returns whether the shapes and all values are equal. NaN equals NaN here."""
    if actual.shape != expected.shape:
        return False
    return bool(np.array_equal(actual, expected) or _are_equal(actual, expected).all())


def is_close(actual: Any, expected: Any, tolerance: float) -> bool:
    """Returns whether the shapes are equal and no error exceeds `tolerance`, for integers too."""
    if actual.shape != expected.shape:
        return False
    return is_identical(actual, expected) or largest_error(actual, expected) <= tolerance


def is_steady(later: Any, first: Any) -> bool:
    """Returns whether a later call gave the same values, apart from the order of its sums."""
    return is_close(later, first, tolerance_for([first.dtype.name, "float32"]))


def largest_error(actual: Any, expected: Any, slack: Slack = _NO_SLACK) -> float:
    return max([0.0, *(float(piece.max()) for piece in _errors(actual, expected, slack))])


def sums_of_squares(actual: Any, expected: Any, tolerance: float) -> tuple[float, float]:
    """Returns the sums of the squared differences and of the squared expected values, for an average error.

    Masks that agree are left out, and so are places where the expected value is not finite.
    """
    differences = values = 0.0
    for ours, theirs in zip(*map(chunks, _without_shared_masks(actual, expected, tolerance))):
        is_finite = np.isfinite(theirs)
        differences += float(np.square(ours[is_finite] - theirs[is_finite]).sum())
        values += float(np.square(theirs[is_finite]).sum())
    return differences, values


def locate(name: str, actual: Any, expected: Any, allowed: float, slack: Slack = _NO_SLACK) -> Departure:
    """Counts the elements whose error exceeds `allowed`, and finds the worst one."""
    count, start, worst, place = 0, 0, -np.inf, 0
    for piece in _errors(actual, expected, slack):
        count += int(np.count_nonzero(piece > allowed))
        if piece.max() > worst:
            worst, place = piece.max(), start + int(piece.argmax())
        start += piece.size
    index = [int(each) for each in np.unravel_index(place, expected.shape or (1,))]
    was, now = (str(values.reshape(-1)[place]) for values in (expected, actual))
    factor = _common_factor(*_without_shared_masks(actual, expected, allowed), allowed)
    return Departure(name, count, int(expected.size), index, was, now, factor)


def _errors(actual: Any, expected: Any, slack: Slack) -> Iterator[Any]:
    """Yields the error of every element, in pieces."""
    scale = max(typical_size(expected), slack.least_scale) or 1.0
    ignored = itertools.repeat(0.0) if slack.per_element is None else chunks(slack.per_element)
    for ours, theirs, free in zip(chunks(actual, None), chunks(expected, None), ignored):
        size = np.where(np.isfinite(theirs), np.abs(theirs.astype(np.float64)), 0.0)
        yield (_distances(ours, theirs) - free) / np.maximum(size, scale)


def _distances(actual: Any, expected: Any) -> Any:
    with np.errstate(invalid="ignore", over="ignore"):
        distances = np.abs(actual.astype(np.float64) - expected.astype(np.float64))
    if _are_integers(actual, expected):  # a float64 cannot tell large neighbours apart
        return np.maximum(distances, actual != expected)
    if np.isfinite(distances).all():
        return distances
    return np.where(_are_equal(actual, expected), 0.0, np.where(np.isnan(distances), np.inf, distances))


def _are_equal(actual: Any, expected: Any) -> Any:
    return (actual == expected) | ((actual != actual) & (expected != expected))


def _are_integers(actual: Any, expected: Any) -> bool:
    return actual.dtype.kind in "biu" and expected.dtype.kind in "biu"


def _without_shared_masks(actual: Any, expected: Any, tolerance: float) -> tuple[Any, Any]:
    """Returns both arrays with zeros where both have the same mask, to within `tolerance`."""
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    is_shared = find_masks(expected)
    with np.errstate(invalid="ignore"):
        is_shared[is_shared] = np.abs(actual[is_shared] / expected[is_shared] - 1) <= tolerance
    if not is_shared.any() or is_shared.all():  # if all are masks, they are just large numbers
        return actual, expected
    return np.where(is_shared, 0, actual), np.where(is_shared, 0, expected)


def _common_factor(actual: Any, expected: Any, allowed: float) -> float | None:
    """Returns the number by which `expected` must be multiplied to give `actual`, if there is one."""
    if np.count_nonzero(expected) < 2:  # a single number is a multiple of any other
        return None
    with np.errstate(all="ignore"):
        products = [
            (ours @ theirs, theirs @ theirs) for ours, theirs in zip(chunks(actual), chunks(expected))
        ]
        factor = float(np.divide(*np.sum(products, axis=0)))
        fits = math.isfinite(factor) and largest_error(actual, factor * expected) <= allowed
    return factor if fits else None
