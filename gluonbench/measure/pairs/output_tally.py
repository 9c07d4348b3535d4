"""Adds up, over all batches, one model output's error and how often its top class changes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonbench.common.tolerance import TOLERANCES
from gluonbench.worker.values import comparison

_LARGEST_LABEL = 2**24  # above it, every float32 is a whole number


def are_labels(*arrays: Any) -> bool:
    """Returns whether the arrays hold class numbers, as argmax gives them. Rows of 0 and 1 are scores."""
    is_whole = all((each == np.round(each)).all() for each in map(np.float64, arrays))
    return is_whole and (arrays[0].ndim == 1 or 1 < np.max(arrays[0], initial=0) < _LARGEST_LABEL)


@dataclass
class Tally:
    allowed: float  # the largest error that still agrees
    largest: float = 0.0
    worst_batch: int = 0
    squared_error: float = 0.0
    squared_values: float = 0.0
    classified: int = 0  # rows of scores
    same_class: int = 0
    tied: int = 0  # of those whose top class changed

    def add(self, batch: int, ours: Any, theirs: Any) -> None:
        error = comparison.largest_error(ours, theirs)
        if error > self.largest:
            self.worst_batch, self.largest = batch, error
        squared_error, squared_values = comparison.sums_of_squares(ours, theirs, self.allowed)
        self.squared_error += squared_error
        self.squared_values += squared_values

    def add_labels(self, ours: Any, theirs: Any) -> None:
        self.classified += theirs.size
        self.same_class += int((ours == theirs).sum())

    def add_scores(self, ours: Any, theirs: Any, rounding: float) -> None:
        """Counts the rows of scores whose top class stays, and those where it changes within a tie.

        `rounding` is the share of a row's spread within which two scores tie. A tie is judged by the size of
        the top scores, which a mask of -1e9 elsewhere cannot inflate.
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
        """The share of rows whose top class stayed, or changed only between tied scores."""
        return (self.same_class + self.tied) / self.classified if self.classified else 1.0

    def error(self, is_on_average: bool) -> float:
        """Returns the largest error, or the average one.

        A lower precision rounds every number, so there the worst of millions says little.
        """
        if is_on_average and math.isfinite(self.largest):
            return math.sqrt(self.squared_error / (self.squared_values or 1.0))
        return self.largest
