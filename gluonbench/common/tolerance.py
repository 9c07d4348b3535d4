"""How far two computations of the same values may be apart, and how that distance is measured."""

from __future__ import annotations

import itertools
import math
from typing import Any, Iterable, Iterator, Mapping

import numpy as np

TOLERANCES = {"bfloat16": 5e-2, "float16": 2e-2, "float32": 1e-4, "float64": 1e-9}
QUANTIZED = {"int8": 0.1}  # for a model that computes in it; an array of integers must be exact
_CHUNK = 1 << 16  # small enough for the temporaries to stay in the cache


def tolerance_for(dtypes: Iterable[str], overrides: Mapping[str, float] | None = None) -> float:
    """That of the coarsest float among `dtypes`. Integers alone must be exact."""
    table = {**TOLERANCES, **(overrides or {})}
    return max([table.get(dtype, 0.0) for dtype in dtypes], default=0.0)


def largest_error(actual: Any, expected: Any, floor: float = 0.0, granted: Any = None) -> float:
    """The largest difference, relative to the expected element or to the array's RMS if that is larger.

    The RMS keeps an element that cancels to nearly zero from counting as an error. A NaN or an
    infinity that is not matched on the other side is an infinite error. `floor` stands in for a
    smaller RMS, and `granted` holds for each element a difference that does not count.
    """
    return max([0.0, *(float(np.max(piece)) for piece in errors(actual, expected, floor, granted))])


def errors(actual: Any, expected: Any, floor: float = 0.0, granted: Any = None) -> Iterator[Any]:
    """Each element's, a piece at a time."""
    typical = max(rms(expected), floor) or 1.0
    grants = itertools.repeat(0.0) if granted is None else chunks(granted)
    for (difference, reference), grant in zip(_differences(actual, expected), grants):
        yield (difference - grant) / np.maximum(np.abs(reference), typical)


def _differences(actual: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    for ours, theirs in zip(chunks(actual), chunks(expected)):
        with np.errstate(invalid="ignore"):
            difference = np.abs(ours - theirs)
        if not np.isfinite(difference).all():
            matched = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
            difference = np.where(matched, 0.0, np.where(np.isnan(difference), np.inf, difference))
            theirs = np.where(np.isfinite(theirs), theirs, 0.0)
        yield difference, theirs


def rms(array: Any) -> float:
    total = sum(float(np.square(chunk[np.isfinite(chunk)]).sum()) for chunk in chunks(array))
    return math.sqrt(total / max(array.size, 1))


def chunks(array: Any) -> Iterator[Any]:
    """A piece at a time, so that a large or memory-mapped array is never copied whole."""
    flat = array.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        yield np.asarray(flat[start : start + _CHUNK], dtype=np.float64)
