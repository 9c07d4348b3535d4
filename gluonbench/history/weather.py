"""The changes in the series of one setup, apart from what all of them shared in each night."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from gluonbench.stats.changes import LEAST_NIGHTS, Finder, Found, Logs, noise_of

LEAST_CASES = 5  # among fewer, the step of one cannot be told from the weather


@dataclass
class Reading:
    """Of one series, over the nights that it has."""

    logs: Logs
    found: list[Found] = field(default_factory=list)
    course: Logs | None = None
    least_step: float | None = None


def plainly(table: Logs, places: int) -> list[Reading]:
    """`table` has a row for each series and a column for each night, with NaN for what is missing."""
    rows = [row[np.isfinite(row)] for row in table]
    noises = [noise_of(row) for row in rows if len(row) >= 2 * LEAST_NIGHTS]
    finder = Finder(median(noises or [0.0]), places)
    return [Reading(row, *finder.find(row), finder.least_step(row)) for row in rows]


def with_weather(table: Logs, ids: Sequence[str], places: int) -> tuple[list[Reading], Logs | None]:
    """With what each night added to every case, which is NaN where it had too few."""
    cases = np.array([len({ids[row] for row in np.flatnonzero(night)}) for night in np.isfinite(table).T])
    if np.sum(cases >= LEAST_CASES) < max(2, len(cases) / 2):
        return plainly(table, places), None
    shared = np.zeros(table.shape[1])
    for _ in range(10):  # Tukey's median polish, which copes with cases that come and go
        shared = _nanmedian(table - _nanmedian(table - shared, 1)[:, None], 0)
    # Steps in many cases pull that median along, so it is taken again without them.
    courses = np.full(table.shape, np.nan)
    for row, reading in enumerate(plainly(table - shared, places)):
        courses[row, np.isfinite(table[row])] = reading.course
    shared = _nanmedian(table - courses, 0)
    shared = np.where(cases >= LEAST_CASES, shared - np.median(shared[cases >= LEAST_CASES]), np.nan)
    return plainly(table - np.nan_to_num(shared), places), shared


def _nanmedian(table: Logs, axis: int) -> Logs:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a night that has none of these series
        return np.asarray(np.nanmedian(table, axis=axis))
