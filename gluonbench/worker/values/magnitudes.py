"""The typical size of an array's values, and the masks that must not count towards it. Needs no MXNet.

A mask is a huge value that stands for "ignore this place", as in attention scores. A single one would set the
scale of the whole array, and make every error beside it look small.
"""

from __future__ import annotations

import math
from typing import Any, Iterable, Iterator

import numpy as np

_SMALLEST_MASK = 9e3  # in magnitude; masks range from 1e4, with a score added, to the largest float
_FILL_WIDTH = 0.01  # a positive mask lies within this share of the array's maximum
_CHUNK = 1 << 16  # small enough for the temporaries to stay in the cache


def chunks(array: Any, dtype: Any = np.float64) -> Iterator[Any]:
    """Yields the flat array in pieces, so that a large or memory-mapped one is never copied whole."""
    flat = array.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        yield np.asarray(flat[start : start + _CHUNK], dtype=dtype)


def find_masks(array: Any) -> Any:
    """Returns a boolean array that is true at the masks."""
    return _is_mask(array, _positive_mask_limit(array))


def without_masks(array: Any) -> Any:
    """Returns a copy with zeros in place of the masks."""
    return np.where(find_masks(array), 0, array)


def rms(array: Any) -> float:
    """Returns the root mean square. NaN and infinities count as zeros."""
    return _rms((chunk[np.isfinite(chunk)] for chunk in chunks(array)), array.size)


def typical_size(array: Any) -> float:
    """Returns the root mean square. NaN, infinities and masks count as zeros."""
    limit = _positive_mask_limit(array)
    return _rms((chunk[np.isfinite(chunk) & ~_is_mask(chunk, limit)] for chunk in chunks(array)), array.size)


def _is_mask(values: Any, positive_limit: float) -> Any:
    with np.errstate(invalid="ignore"):
        return np.isfinite(values) & ((values <= -_SMALLEST_MASK) | (values >= positive_limit))


def _positive_mask_limit(array: Any) -> float:
    """Returns the value from which a positive element is a mask.

    Only the largest value can be one. If all large values of both signs were masks, an array that is simply
    large would be measured by the few elements that cancel to nearly zero.
    """
    top = max((float(chunk[np.isfinite(chunk)].max(initial=0)) for chunk in chunks(array)), default=0.0)
    return (1 - _FILL_WIDTH) * top if top >= _SMALLEST_MASK else math.inf


def _rms(pieces: Iterable[Any], size: int) -> float:
    total = 0.0
    for piece in pieces:
        peak = float(np.abs(piece).max(initial=0))
        if peak:  # divided by it first, since the square of a float64 can overflow or vanish
            total = math.hypot(total, peak * math.sqrt(float(np.square(piece / peak).sum()) / size))
    return total
