"""The typical size of an array's values, and the masks that must not count towards it. Needs no MXNet.

A mask is a huge value that stands for "ignore this place", as in attention scores. A single one would set the
scale of the whole array, and make every error beside it look small.
"""

from __future__ import annotations

import math
from typing import Any, Iterable, Iterator

import numpy as np

_SMALLEST_MASK = 9e3  # in magnitude; masks range from 1e4, with a score added, to the largest float
_MASK_WIDTH = 0.01  # values within this share of each other count as one mask
_MOST_MASK_LEVELS = 8  # masks may add up, but data has more distinct values than this
_NEAR_THE_MASKS = 1e3  # negative data of this magnitude leaves no gap between itself and the masks
_FEW_SMALL_VALUES = 1 / 8  # as a share of the array, such as a diagonal or the top class of each row
_MASK_GAP = 1e3  # the least factor between large data and a mask beyond it
_CHUNK = 1 << 16  # small enough for the temporaries to stay in the cache


def chunks(array: Any, dtype: Any = np.float64) -> Iterator[Any]:
    """Yields the flat array in pieces, so that a large or memory-mapped one is never copied whole."""
    flat = array.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        yield np.asarray(flat[start : start + _CHUNK], dtype=dtype)


def find_masks(array: Any) -> Any:
    """Returns a boolean array that is true at the masks."""
    low, high = _mask_limits(array)
    with np.errstate(invalid="ignore"):
        return np.isfinite(array) & ((array <= low) | (array >= high))


def without_masks(array: Any) -> Any:
    """Returns a copy with zeros in place of the masks."""
    return np.where(find_masks(array), 0, array)


def rms(array: Any) -> float:
    """Returns the root mean square. NaN and infinities count as zeros."""
    return _rms(_finite_chunks(array), array.size)


def typical_size(array: Any) -> float:
    """Returns the root mean square. NaN, infinities and masks count as zeros."""
    low, high = _mask_limits(array)
    return _rms((chunk[(low < chunk) & (chunk < high)] for chunk in _finite_chunks(array)), array.size)


def _finite_chunks(array: Any) -> Iterator[Any]:
    return (chunk[np.isfinite(chunk)] for chunk in chunks(array))


def _mask_limits(array: Any) -> tuple[float, float]:
    """Returns the two values at and beyond which a negative and a positive element are masks.

    Of the positive values only the largest can be one. If all large values of both signs were masks, an array
    that is simply large would be measured by the few elements that cancel to nearly zero.
    """
    bottom = top = 0.0
    for chunk in _finite_chunks(array):
        bottom, top = float(chunk.min(initial=bottom)), float(chunk.max(initial=top))
    return (
        _negative_mask_limit(array) if bottom <= -_SMALLEST_MASK else -math.inf,
        (1 - _MASK_WIDTH) * top if top >= _SMALLEST_MASK else math.inf,
    )


def _negative_mask_limit(array: Any) -> float:
    """Returns the value at and below which elements are masks, in an array that has large negative ones.

    Log-probabilities and negative distances can be as large as masks. Unlike masks they take many values,
    and leave no real data apart from themselves: the small elements are few, or zero, or reach up to them.
    """
    found: set[float] = set()
    small_count, smallest = 0, 0.0
    for chunk in _finite_chunks(array):
        is_large = chunk <= -_SMALLEST_MASK
        found.update(np.unique(np.round(np.log(-chunk[is_large]) / _MASK_WIDTH)) * _MASK_WIDTH)
        small_count += int(np.count_nonzero(chunk[~is_large]))
        smallest = float(chunk[~is_large].min(initial=smallest))
    levels = sorted(found)  # the logarithms of the distinct magnitudes
    has_data_apart = small_count > _FEW_SMALL_VALUES * array.size and smallest > -_NEAR_THE_MASKS
    if len(levels) <= _MOST_MASK_LEVELS or has_data_apart:
        return -_SMALLEST_MASK
    highest = levels[-_MOST_MASK_LEVELS - 1 :]
    gaps = [low for low, high in zip(highest, highest[1:]) if high - low >= math.log(_MASK_GAP)]
    return -math.exp(gaps[0] + _MASK_WIDTH) if gaps else -math.inf


def _rms(pieces: Iterable[Any], size: int) -> float:
    total = 0.0
    for piece in pieces:
        peak = float(np.abs(piece).max(initial=0))
        if peak:  # divided by it first, since the square of a float64 can overflow or vanish
            total = math.hypot(total, peak * math.sqrt(float(np.square(piece / peak).sum()) / size))
    return total
