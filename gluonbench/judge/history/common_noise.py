"""Finds the changes in a table of series, after removing the noise that all of them share in each night.

A table holds logarithms, with a row for each series, a column for each night, and NaN for what is missing.
`tests` is the number of values in the whole history, for Bonferroni's correction.
"""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from gluonbench.judge.stats.changes import (
    FALSE_CHANGES,
    LEAST_NIGHTS,
    ChangeDetector,
    DetectedChange,
    Logs,
    noise_of,
)
from gluonbench.judge.stats.verdicts import Estimate

LEAST_CASES = 5  # among fewer, one case's step cannot be told from the common noise
_NIGHTS_A_SIDE = 5
_FOUR_FIFTHS_WITHIN = 1.2816  # standard deviations, in a normal distribution


@dataclass
class SeriesFit:
    """One series and its changes, over the nights in which it has a value."""

    logs: Logs
    changes: list[DetectedChange]
    fitted: Logs
    least_step: float | None


def fit_each(table: Logs, tests: int) -> list[SeriesFit]:
    """Fits each series as it is."""
    detector = _detector(table, tests)
    return [SeriesFit(row, *detector.find(row), detector.least_step(row)) for row in _series(table)]


def fit_without_common_noise(
    table: Logs, ids: Sequence[str], tests: int
) -> tuple[list[SeriesFit], Logs | None]:
    """Returns the fits of the corrected series, and the common noise of each night.

    That noise is NaN for a night with too few cases. It is None, and nothing is corrected, if most nights
    have too few.
    """
    cases = np.array([len({ids[row] for row in np.flatnonzero(night)}) for night in np.isfinite(table).T])
    if np.sum(cases >= LEAST_CASES) < max(2, len(cases) / 2):
        return fit_each(table, tests), None
    common = np.zeros(table.shape[1])
    for _ in range(10):  # Tukey's median polish, which copes with cases that come and go
        common = nanmedian(table - nanmedian(table - common, 1)[:, None], 0)
    # Steps in many cases bias that median, so it is taken again from the residuals of their fits.
    fitted = np.full(table.shape, np.nan)
    for row, fit in enumerate(fit_each(table - common, tests)):
        fitted[row, np.isfinite(table[row])] = fit.fitted
    common = nanmedian(table - fitted, 0)
    common = np.where(cases >= LEAST_CASES, common - np.median(common[cases >= LEAST_CASES]), np.nan)
    return fit_each(table - np.nan_to_num(common), tests), common


def refit_between_shifts(
    fits: Sequence[SeriesFit], table: Logs, ids: Sequence[str], shifts: Sequence[int], tests: int
) -> None:
    """Replaces the changes in `fits` with those found between the columns `shifts`.

    At a shift the machine changed speed, and perhaps not alike for all cases. So a series keeps a step there
    only if its jump is an outlier among those of the other cases. `table` is without the common noise.
    """
    detector, names = _detector(table, tests), np.array(ids)
    jumps = {
        night: nanmedian(table[:, night : night + _NIGHTS_A_SIDE], 1)
        - nanmedian(table[:, max(0, night - _NIGHTS_A_SIDE) : night], 1)
        for night in shifts
    }
    for row, fit in enumerate(fits):
        if fit.changes:
            usual = [n for n, each in jumps.items() if not _is_outlier(each[row], each[names != ids[row]])]
            cuts = [int(np.isfinite(table[row, :night]).sum()) for night in usual]
            fit.changes = _changes_between(detector, fit.logs, cuts)


def _series(table: Logs) -> list[Logs]:
    return [row[np.isfinite(row)] for row in table]


def _detector(table: Logs, tests: int) -> ChangeDetector:
    noises = [noise_of(row) for row in _series(table) if len(row) >= 2 * LEAST_NIGHTS]
    return ChangeDetector(median(noises or [0.0]), tests)


def _is_outlier(jump: float, others: Logs) -> bool:
    """Tests a jump against the others. Their scale is robust to real steps in a fifth of them."""
    others = others[np.isfinite(others)]
    if len(others) < LEAST_CASES - 1 or not np.isfinite(jump):
        return True
    centre = float(np.median(others))
    deviation = float(np.quantile(np.abs(others - centre), 0.8)) / _FOUR_FIFTHS_WITHIN
    own = Estimate(jump - centre, deviation, len(others) - 1)
    return abs(own.log_ratio) > own.margin(FALSE_CHANGES / 2 / (len(others) + 1))


def _changes_between(detector: ChangeDetector, logs: Logs, cuts: Sequence[int]) -> list[DetectedChange]:
    """Searches each segment by itself, and joins their fitted values without a jump."""
    found, fitted = [], np.zeros(len(logs))
    for first, last in itertools.pairwise(sorted({0, *cuts, len(logs)})):
        changes, part = detector.find(logs[first:last])
        fitted[first:last] = part - part[0] + (fitted[first - 1] if first else 0.0)
        found += [each._replace(start=first + each.start, end=first + each.end) for each in changes]
    return [each._replace(remaining=float(fitted[-1] - fitted[each.start])) for each in found]


def nanmedian(table: Logs, axis: int) -> Logs:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy warns of a night that has none of these series
        return np.asarray(np.nanmedian(table, axis=axis))
