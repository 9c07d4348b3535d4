"""Where two arrays differ."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.common.tolerance import chunks, errors, largest_error
from gluonbench.results.comparison import Departure


def where(
    tensor: str, actual: Any, expected: Any, allowed: float, floor: float = 0.0, granted: Any = None
) -> Departure:
    """`floor` and `granted` are as for `largest_error`."""
    count, start, worst, place = 0, 0, -np.inf, 0
    for piece in errors(actual, expected, floor, granted):
        count += int(np.count_nonzero(piece > allowed))
        if piece.max() > worst:
            worst, place = piece.max(), start + int(piece.argmax())
        start += piece.size
    index = [int(each) for each in np.unravel_index(place, expected.shape or (1,))]
    was, now = (str(values.reshape(-1)[place]) for values in (expected, actual))
    return Departure(tensor, count, int(expected.size), index, was, now, _factor(actual, expected, allowed))


def _factor(actual: Any, expected: Any, allowed: float) -> float | None:
    """Any one number is a multiple of any other, so it takes two that are not zero."""
    with np.errstate(all="ignore"):
        sums = np.sum(
            [(ours @ theirs, theirs @ theirs) for ours, theirs in zip(chunks(actual), chunks(expected))], 0
        )
        factor = float(sums[0] / sums[1])
    if not np.isfinite(factor) or np.count_nonzero(expected) < 2:
        return None
    return factor if largest_error(actual, factor * expected) <= allowed else None
