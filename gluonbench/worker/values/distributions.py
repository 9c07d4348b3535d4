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
_ELEMENTS_A_DRAW, _MOST_STEPS_A_DRAW = 4000, 16  # a draw of a small result is the mean of several steps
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
# The last group is there only for a result that holds masks.
_STATISTICS = (*_OF_NON_FINITE, *_OF_FINITE, *(f"{name} without the masks" for name in _OF_FINITE))


@dataclass
class Moments:
    """The reference of a random output: each element's mean and variance, broadcast to its shape."""

    mean: Any
    variance: Any


def require_moments(name: str, actual: Any, expected: Moments) -> None:
    """Raises Mismatch unless the elements, taken as independent draws, have this mean and variance."""
    deviation = actual.astype(np.float64) - expected.mean
    variance = np.broadcast_to(expected.variance, deviation.shape)
    if np.abs(deviation[variance == 0]).max(initial=0) > 1e-6:
        raise Mismatch(f"{name} varies where it should be fixed")
    scores = deviation[variance > 0] / np.sqrt(variance[variance > 0])
    if not scores.size:
        return
    margin = _STANDARD_ERRORS / math.sqrt(scores.size)
    if abs(scores.mean()) > margin:
        raise Mismatch(f"the mean of {name} is off by {scores.mean():.2g} standard deviations")
    squares = np.square(scores)
    # At least the spread of a normal distribution, since a small skewed sample understates its own.
    if abs(squares.mean() - 1) > margin * max(squares.std(), math.sqrt(2)):
        raise Mismatch(f"the variance of {name} is {squares.mean():.3g} times what it should be")


def summarize(step: Callable[[int], Mapping[Key, Any]], examples: Mapping[Key, Any]) -> dict[Key, Any]:
    """Calls `step` with many seeds, and returns for each result a matrix of draws by statistics.

    `examples` holds one draw of each result from the baseline. Both sides must be given the same.
    """
    if not examples:
        return {}
    smallest = max(1, min(example.size for example in examples.values()))
    steps = min(max(1, _ELEMENTS_A_DRAW // smallest), _MOST_STEPS_A_DRAW)
    subsampled = {key: _subsample(example) for key, example in examples.items()}
    rows: dict[Key, list[Any]] = {key: [] for key in examples}
    for seed in range(_FIRST_SEED, _FIRST_SEED + _DRAWS * steps):
        results = step(seed)
        for key, example in subsampled.items():
            rows[key].append(_statistics(results.get(key, np.zeros(example.shape)), example))
    return {key: np.reshape(found, (_DRAWS, steps, -1)).mean(axis=1) for key, found in rows.items()}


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
            unit = "" if statistic.startswith("share") else ", relative to the size of the baseline's values"
            raise Mismatch(
                f"{name} is random, but its {statistic} is {now:.4g}, and in the baseline {was:.4g}{unit}"
            )
    if len(np.unique(actual, axis=0)) == 1 and len(np.unique(expected, axis=0)) == _DRAWS:
        raise Mismatch(f"{name} is random, but the candidate gives the same values for every seed")


def _subsample(array: Any) -> Any:
    flat = array.reshape(-1)
    return np.asarray(flat[:: (flat.size // _MOST_ELEMENTS) | 1], np.float64)


def _statistics(result: Any, example: Any) -> list[float]:
    """Returns one draw's values of `_STATISTICS`."""
    values = _subsample(result)
    row = [*_non_finite_shares(result), *_finite_statistics(values, example)]
    if find_masks(example).any():
        row += _finite_statistics(without_masks(values), without_masks(example))
    return row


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
