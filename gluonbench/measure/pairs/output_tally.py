"""How far one output of a model is from the baseline's, summed up over all batches."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonbench.common.tolerance import TOLERANCES, largest_error

_MASKED = -9e3  # attention and logits are masked with -1e4, -1e9 or the least float
_LARGEST_LABEL = 2**24  # above it, every float32 is a whole number


def without_masks(ours: Any, theirs: Any, tolerance: float) -> tuple[Any, Any]:
    """With 0 where both have a mask, whose size would make every other error look small."""
    if theirs.dtype.kind != "f":
        return ours, theirs
    with np.errstate(invalid="ignore"):
        is_mask = (theirs <= _MASKED) & (np.abs(ours / np.minimum(theirs, -1.0) - 1) <= tolerance)
    if is_mask.all():  # then they are just large numbers
        return ours, theirs
    return np.where(is_mask, 0, ours), np.where(is_mask, 0, theirs)


def are_labels(*arrays: Any) -> bool:
    """Whole numbers, as argmax gives them. Rows of only 0 and 1 are scores."""
    is_whole = all((each == np.round(each)).all() for each in map(np.float64, arrays))
    return is_whole and (arrays[0].ndim == 1 or 1 < np.max(arrays[0], initial=0) < _LARGEST_LABEL)


@dataclass
class Tally:
    largest: float = 0.0
    batch: int = 0  # where that is
    squared_error: float = 0.0
    squared: float = 0.0
    classified: int = 0  # rows of scores
    same_class: int = 0
    tied: int = 0  # of those whose top class changed

    def add(self, batch: int, ours: Any, theirs: Any) -> None:
        error = largest_error(ours, theirs)
        self.batch, self.largest = (batch, error) if error > self.largest else (self.batch, self.largest)
        is_finite = np.isfinite(theirs)
        self.squared_error += float(np.square(ours[is_finite] - theirs[is_finite].astype(np.float64)).sum())
        self.squared += float(np.square(theirs[is_finite], dtype=np.float64).sum())

    def add_labels(self, ours: Any, theirs: Any) -> None:
        self.classified += theirs.size
        self.same_class += int((ours == theirs).sum())

    def add_scores(self, ours: Any, theirs: Any, rounding: float) -> None:
        """Each has a row of scores for each sample. `rounding` is the share of their spread that still ties.

        A tie is judged by the size of the top scores, which a mask of -1e9 elsewhere cannot inflate.
        """
        has_numbers = np.isfinite(theirs).any(axis=1)
        ours, theirs = (np.where(np.isnan(each), -np.inf, each)[has_numbers] for each in (ours, theirs))
        if not len(theirs):
            return
        top = theirs.max(axis=1).astype(np.float64)
        is_same = ours.argmax(axis=1) == theirs.argmax(axis=1)
        with np.errstate(invalid="ignore", over="ignore"):
            behind = top - theirs[np.arange(len(theirs)), ours.argmax(axis=1)]
            size = np.maximum(np.abs(top), np.median(np.abs(top)))
            spread = np.minimum(top - np.median(theirs, axis=1), size)
            is_tie = behind <= np.maximum(2 * TOLERANCES["float32"] * size, rounding * spread)
        self.classified += len(theirs)
        self.same_class += int(is_same.sum())
        self.tied += int((is_tie & ~is_same).sum())

    @property
    def kept_share(self) -> float:
        """Of the rows whose top class stayed, or changed only between tied scores."""
        return (self.same_class + self.tied) / self.classified if self.classified else 1.0

    def error(self, is_on_average: bool) -> float:
        """A lower precision rounds every number, so there the worst of millions says little."""
        if is_on_average and math.isfinite(self.largest):
            return math.sqrt(self.squared_error / (self.squared or 1.0))
        return self.largest
