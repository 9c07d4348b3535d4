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
_LARGEST_DATA = 1e8  # in magnitude; a negative value beyond it is always a mask
_ROUNDING_NOISE = 1e-5  # of a float32 sum, relative to its terms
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
    has_negative_masks = bottom <= -_SMALLEST_MASK and not _is_large_data_with_noise(array, bottom)
    return (
        -_SMALLEST_MASK if has_negative_masks else -math.inf,
        (1 - _MASK_WIDTH) * top if top >= _SMALLEST_MASK else math.inf,
    )


def _is_large_data_with_noise(array: Any, bottom: float) -> bool:
    """Returns whether the large negative values are varied data, and all others only their rounding noise.

    Negative squared distances are like that: they are large, except on the diagonal.
    """
    if bottom <= -_LARGEST_DATA:
        return False
    levels: set[float] = set()
    for chunk in _finite_chunks(array):
        is_large = chunk <= -_SMALLEST_MASK
        if np.abs(chunk[~is_large]).max(initial=0) > _ROUNDING_NOISE * -bottom:
            return False
        levels.update(np.unique(np.round(np.log(-chunk[is_large]) / _MASK_WIDTH)))
    return len(levels) > _MOST_MASK_LEVELS


def _rms(pieces: Iterable[Any], size: int) -> float:
    total = 0.0
    for piece in pieces:
        peak = float(np.abs(piece).max(initial=0))
        if peak:  # divided by it first, since the square of a float64 can overflow or vanish
            total = math.hypot(total, peak * math.sqrt(float(np.square(piece / peak).sum()) / size))
    return total
