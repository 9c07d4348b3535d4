"""Compares random results, with another side's or with a known mean and variance. Needs no MXNet.

Between two sides, each reduces 16 independent draws to a few statistics. The sides differ if, in one
statistic, all 16 values of one side lie beyond all 16 of the other. By chance that happens 2 times in C(32,
16), which is 600 million, whatever the distribution, and however a draw's elements depend on each other.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, Mapping, TypeVar

import numpy as np

from gluonbench.worker.values.comparison import Mismatch
from gluonbench.worker.values.magnitudes import find_masks, rms, without_masks

Key = TypeVar("Key")

_DRAWS = 16
_ELEMENTS_A_DRAW, _MOST_STEPS_A_DRAW = 4000, 16  # a draw of a small result is the mean of many steps
_MOST_ELEMENTS = 100_000  # a larger result is subsampled
_FIRST_SEED = 100
_LEAST_SHIFT = 1e-3  # a statistic that moves less has not changed
_STANDARD_ERRORS = 6  # by which a mean or a variance may miss its known value

_OF_NON_FINITE = ("share of NaN", "share of infinity", "share of minus infinity")
_OF_FINITE = (
    "share of zeros",
    "mean",
    "mean magnitude",
    "standard deviation",
    "likeness to the baseline's draw",
)
_AXES = 4  # the last ones
_OF_NEIGHBOURS = tuple(f"dependence between neighbours along axis {-1 - axis}" for axis in range(_AXES))
# The last group is there only for a result that holds masks.
_STATISTICS = (
    *_OF_NON_FINITE,
    *_OF_FINITE,
    *_OF_NEIGHBOURS,
    *(f"{name} without the masks" for name in _OF_FINITE),
)


@dataclass
class Moments:
    """The reference of a random output: each element's mean and variance, broadcast to its shape."""

    mean: Any
    variance: Any
    is_vector: bool = False  # the last axis holds one draw, whose elements depend on each other


def require_moments(name: str, actual: Any, again: Any, expected: Moments) -> None:
    """Raises Mismatch unless the elements are independent draws with this mean and variance.

    `again` is another draw.
    """
    variance = np.broadcast_to(expected.variance, actual.shape)
    is_random = variance > 0
    deviations = [each.astype(np.float64) - expected.mean for each in (actual, again)]
    fixed = np.broadcast_to(np.abs(expected.mean), actual.shape)[~is_random]
    if (np.abs(deviations[0][~is_random]) > 1e-6 * (1 + fixed)).any():
        raise Mismatch(f"{name} varies where it should be fixed")
    if not is_random.any():
        return
    # With the sign of the mean, so that elements that share a mask deviate in the same direction.
    units = np.where(is_random, np.where(np.asarray(expected.mean) < 0, -1, 1) * np.sqrt(variance), np.inf)
    first, second = (each / units for each in deviations)
    scores = first[is_random]
    if _is_off(scores):
        raise Mismatch(f"the mean of {name} is off by {abs(scores.mean()):.2g} standard deviations")
    # At least the spread of a normal distribution, since a small skewed sample understates its own.
    if _is_off(np.square(scores) - 1, math.sqrt(2)):
        raise Mismatch(f"the variance of {name} is {np.square(scores).mean():.3g} times what it should be")
    if _is_off(scores * second[is_random]):
        raise Mismatch(f"{name} is much the same in another call")
    for axis, products in enumerate(_neighbour_products(first)):
        if _is_off(products) and not (axis == 0 and expected.is_vector):
            raise Mismatch(f"neighbours along axis {-1 - axis} of {name} depend on each other")


def _is_off(values: Any, least_deviation: float = 1.0) -> bool:
    """Returns whether values that should be independent, with a mean of 0, surely are not."""
    if not values.size:
        return False
    margin = _STANDARD_ERRORS * max(float(values.std()), least_deviation) / math.sqrt(values.size)
    return bool(abs(values.mean()) > margin)


def _neighbour_products(values: Any) -> list[Any]:
    """Returns the products of neighbours along each axis, from the last one on."""
    moved = (np.moveaxis(values, axis, 0) for axis in reversed(range(values.ndim)))
    return [each[1:] * each[:-1] for each in moved]


def summarize(
    step: Callable[[int], Mapping[Key, Any]], examples: Mapping[Key, Any], is_brief: bool = False
) -> dict[Key, Any]:
    """Calls `step` with many seeds, and returns for each result a matrix of draws by statistics.

    `examples` holds one draw of each result from the baseline. With `is_brief`, a small result gets no more
    steps than a large one. Both sides must be given the same.
    """
    if not examples:
        return {}
    smallest = max(1, min(example.size for example in examples.values()))
    steps = 2 if is_brief else min(max(2, _ELEMENTS_A_DRAW // smallest), _MOST_STEPS_A_DRAW)
    subsampled = {key: _subsample(example) for key, example in examples.items()}
    rows: dict[Key, list[Any]] = {key: [] for key in examples}
    for first_seed in range(_FIRST_SEED, _FIRST_SEED + _DRAWS * steps, steps):
        draws = [step(first_seed + number) for number in range(steps)]
        for key, example in subsampled.items():
            results = [draw.get(key, np.zeros(example.shape)) for draw in draws]
            others = [*results[1:], results[0]]
            rows[key].append(np.mean([_statistics(*two, example) for two in zip(results, others)], axis=0))
    return {key: np.array(found) for key, found in rows.items()}


def require_same_distribution(name: str, actual: Any, expected: Any, tolerance: float) -> None:
    """Raises Mismatch if two matrices from `summarize` differ.

    `tolerance` is the margin for a statistic that is the same with every seed.
    """
    gaps = np.maximum(actual.min(axis=0) - expected.max(axis=0), expected.min(axis=0) - actual.max(axis=0))
    shifts = np.sort(np.abs(actual - expected), axis=0)
    # If both sides use the same generator, their draws pair up. A far smaller shift then shows, because it
    # is about the same in every pair.
    is_steady = (np.abs(np.sign(actual - expected).sum(axis=0)) == _DRAWS) & (shifts[0] > shifts[-1] / 2)
    margins = np.full(gaps.shape, max(tolerance, _LEAST_SHIFT))
    margins[: len(_OF_NON_FINITE)] = 0
    differs = (gaps > margins) | (is_steady & (shifts[0] > margins))
    for statistic, is_off, now, was in zip(_STATISTICS, differs, actual.mean(axis=0), expected.mean(axis=0)):
        if is_off:
            unit = (
                ""
                if statistic.startswith(("share", "dependence"))
                else ", relative to the size of the baseline's values"
            )
            raise Mismatch(
                f"{name} is random, but its {statistic} is {now:.4g}, and in the baseline {was:.4g}{unit}"
            )
    if len(np.unique(actual, axis=0)) == 1 and len(np.unique(expected, axis=0)) == _DRAWS:
        raise Mismatch(f"{name} is random, but the candidate gives the same values for every seed")


def _subsample(array: Any) -> Any:
    flat = array.reshape(-1)
    return np.asarray(flat[:: (flat.size // _MOST_ELEMENTS) | 1], np.float64)


def _statistics(result: Any, other: Any, example: Any) -> list[float]:
    """Returns one result's values of `_STATISTICS`. `other` is that of another seed."""
    values = _subsample(result)
    row = [*_non_finite_shares(result), *_finite_statistics(values, example), *_dependence(result, other)]
    if find_masks(example).any():
        row += _finite_statistics(without_masks(values), without_masks(example))
    return row


def _dependence(result: Any, other: Any) -> list[float]:
    """Returns, by axis, how often neighbours move together from one seed to the next, or stay together."""
    found = [0.0] * _AXES
    if result.shape == other.shape:
        with np.errstate(invalid="ignore"):
            moves = (result > other).astype(np.int8) - (result < other)
        for products in _neighbour_products(moves), _neighbour_products(2 * np.abs(moves) - 1):
            for axis, each in enumerate(products[:_AXES]):
                found[axis] += float(each.mean()) if each.size else 0.0
    return found


def _non_finite_shares(result: Any) -> list[float]:
    if np.isfinite(result).all():
        return [0.0] * len(_OF_NON_FINITE)
    return [float(np.mean(test(result))) for test in (np.isnan, np.isposinf, np.isneginf)]


def _finite_statistics(values: Any, example: Any) -> list[float]:
    """Returns the values of `_OF_FINITE`, in units of the example's root mean square."""
    if not values.size:
        return [0.0] * len(_OF_FINITE)
    scale = rms(example) or 1.0
    zeros = np.mean(np.abs(values) < 1e-6 * scale)  # one build rounds to zero where another does not
    values, example = (np.where(np.isfinite(each), each, 0.0) / scale for each in (values, example))
    likeness = np.mean(values * example) if values.size == example.size else 0
    return [zeros, values.mean(), np.abs(values).mean(), values.std(), likeness]
