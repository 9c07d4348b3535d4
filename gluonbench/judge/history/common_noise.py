"""The changes in the series of one setup, apart from what all of them shared in each night."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from gluonbench.judge.stats.changes import FALSE_CHANGES, LEAST_NIGHTS, Finder, Found, Logs, noise_of
from gluonbench.judge.stats.verdicts import Estimate

LEAST_CASES = 5  # among fewer, the step of one cannot be told from the weather
_NIGHTS_A_SIDE = 5
_FOUR_FIFTHS_WITHIN = 1.2816  # standard deviations


@dataclass
class Reading:
    """Of one series, over the nights that it has."""

    logs: Logs
    found: list[Found] = field(default_factory=list)
    course: Logs | None = None
    least_step: float | None = None


def plainly(table: Logs, places: int) -> list[Reading]:
    """`table` has a row for each series and a column for each night, with NaN for what is missing."""
    rows, finder = [row[np.isfinite(row)] for row in table], _finder(table, places)
    return [Reading(row, *finder.find(row), finder.least_step(row)) for row in rows]


def _finder(table: Logs, places: int) -> Finder:
    rows = [row[np.isfinite(row)] for row in table]
    noises = [noise_of(row) for row in rows if len(row) >= 2 * LEAST_NIGHTS]
    return Finder(median(noises or [0.0]), places)


def with_weather(table: Logs, ids: Sequence[str], places: int) -> tuple[list[Reading], Logs | None]:
    """With what each night added to every case, which is NaN where it had too few."""
    cases = np.array([len({ids[row] for row in np.flatnonzero(night)}) for night in np.isfinite(table).T])
    if np.sum(cases >= LEAST_CASES) < max(2, len(cases) / 2):
        return plainly(table, places), None
    shared = np.zeros(table.shape[1])
    for _ in range(10):  # Tukey's median polish, which copes with cases that come and go
        shared = nanmedian(table - nanmedian(table - shared, 1)[:, None], 0)
    # Steps in many cases pull that median along, so it is taken again without them.
    courses = np.full(table.shape, np.nan)
    for row, reading in enumerate(plainly(table - shared, places)):
        courses[row, np.isfinite(table[row])] = reading.course
    shared = nanmedian(table - courses, 0)
    shared = np.where(cases >= LEAST_CASES, shared - np.median(shared[cases >= LEAST_CASES]), np.nan)
    return plainly(table - np.nan_to_num(shared), places), shared


def apart_from_shifts(
    readings: Sequence[Reading], table: Logs, ids: Sequence[str], shifts: Sequence[int], places: int
) -> None:
    """Searches anew between the columns `shifts`, at which the machine may have changed speed unevenly.

    `table` is without what all cases shared. A series whose own jump there stands out is not cut.
    """
    finder, names = _finder(table, places), np.array(ids)
    jumps = {
        night: nanmedian(table[:, night : night + _NIGHTS_A_SIDE], 1)
        - nanmedian(table[:, max(0, night - _NIGHTS_A_SIDE) : night], 1)
        for night in shifts
    }
    for row, reading in enumerate(readings):
        if reading.found:
            usual = [n for n, each in jumps.items() if not _stands_out(each[row], each[names != ids[row]])]
            cuts = [int(np.isfinite(table[row, :night]).sum()) for night in usual]
            reading.found = _found_between(finder, reading.logs, cuts)


def _stands_out(jump: float, others: Logs) -> bool:
    """By a test like that of a step. A fifth of the others may have real steps of their own."""
    others = others[np.isfinite(others)]
    if len(others) < LEAST_CASES - 1 or not np.isfinite(jump):
        return True
    centre = float(np.median(others))
    deviation = float(np.quantile(np.abs(others - centre), 0.8)) / _FOUR_FIFTHS_WITHIN
    own = Estimate(jump - centre, deviation, len(others) - 1)
    return abs(own.log_ratio) > own.margin(FALSE_CHANGES / 2 / (len(others) + 1))


def _found_between(finder: Finder, logs: Logs, cuts: Sequence[int]) -> list[Found]:
    found, course = [], np.zeros(len(logs))
    for first, last in itertools.pairwise(sorted({0, *cuts, len(logs)})):
        changes, part = finder.find(logs[first:last])
        course[first:last] = part - part[0] + (course[first - 1] if first else 0.0)
        found += [each._replace(start=first + each.start, end=first + each.end) for each in changes]
    return [each._replace(left=float(course[-1] - course[each.start])) for each in found]


def nanmedian(table: Logs, axis: int) -> Logs:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a night that has none of these series
        return np.asarray(np.nanmedian(table, axis=axis))
