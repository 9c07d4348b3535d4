"""Builds a history from result files: its series, their steps and drifts, and the cases that broke.

It works on the logarithms of the times or ratios.

1. For runs, common_noise.py subtracts what all cases shared in each night, which it finds by median polish.
   hosts.py first removes the usual jump between hosts that take turns.
2. A single odd night is replaced with the median of the five nights around it.
3. stats/changes.py keeps a step if it has three nights on each side, fits better than a straight line, and
   passes a t test. That test is corrected for all nights of all series, so that about 1 history in 50 may
   have a false step.
4. Between the steps, a straight line that passes the same test is a drift.

A machine that changes speed does not change all cases alike. So on a night when everything shifts, a case's
own step counts only if it stands out from the jumps of the other cases.
"""

from __future__ import annotations

import dataclasses
import json
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gluonbench.judge.accept_file import Accepted
from gluonbench.judge.history import bisecting, breakages, common_noise, gate, hosts
from gluonbench.judge.history.common_noise import SeriesFit
from gluonbench.judge.history.nights import Key, Measured, ResultSet
from gluonbench.judge.stats.changes import DetectedChange, Logs
from gluonbench.options.settings import Settings
from gluonbench.results.history import EVERYTHING, MEMORY, Change, History, Night, Series
from gluonbench.results.result import Result

_COMMON = Key(EVERYTHING, "all", "ratio", None, None, "")
Figures = dict[Key, dict[int, float]]  # each series' values, by the index of their night


def history_of(files: ResultSet, settings: Settings, accepted: Sequence[Accepted] = ()) -> History:
    """Returns the history. Nights that are dated far ahead are left out if it fails without them."""
    hosts.pool(files.nights)
    history = _with_gate(files, settings, accepted)
    ahead = gate.dated_ahead(files.nights) if settings.fail_within and not history.has_failed else 0
    if not ahead:
        return history
    # A file with a wrong date would make every change look old, or undone.
    without = _with_gate(files.without_last(ahead), settings, accepted)
    for name in (name for night in files.nights[-ahead:] for name in night.parts):
        without.left_out[name] = f"{name} is dated far ahead of the others, which fail without it."
    return without if without.has_failed else history


def _with_gate(files: ResultSet, settings: Settings, accepted: Sequence[Accepted]) -> History:
    history = _without_gate(files, settings, accepted)
    if settings.fail_within and files.nights:
        gate.apply(
            history,
            files,
            settings.fail_within,
            lambda: _without_gate(files.without_last(1), settings, accepted),
        )
    return history


def _without_gate(files: ResultSet, settings: Settings, accepted: Sequence[Accepted]) -> History:
    history = History(settings=settings.record("history"), left_out=dict(files.left_out))
    setups: dict[str, int] = {}
    groups: dict[tuple[int, str], Figures] = defaultdict(lambda: defaultdict(dict))
    for place, night in enumerate(files.nights):
        setup = setups.setdefault(json.dumps(night.setup, sort_keys=True), len(setups))
        if setup == len(history.setups):
            history.setups.append(night.setup)
        history.nights.append(Night(night.created.isoformat(), night.label, list(night.parts), setup))
        for key, value in (item for part in night.parts.values() for item in part.items()):
            groups[setup, key.unit][key][place] = value
    tests = sum(len(by_night) for figures in groups.values() for by_night in figures.values())
    analysis = _Analysis(files, history, settings, accepted, tests)
    for (_, unit), figures in groups.items():
        analysis.add(figures, has_common_noise=unit == "s")
    history.breakages = breakages.find(files, history, accepted)
    for changes in (history.steps, history.shifts, history.drifts):
        changes.sort(key=lambda each: (each.created, abs(math.log(each.ratio))), reverse=True)
    return history


@dataclasses.dataclass
class _Analysis:
    files: ResultSet
    history: History
    settings: Settings
    accepted: Sequence[Accepted]
    tests: int  # the number of values in all series

    def add(self, figures: Figures, has_common_noise: bool) -> None:
        """Adds the series of one setup and one unit to the history, with their changes."""
        nights = sorted({place for by_night in figures.values() for place in by_night})
        table = np.log([[by_night.get(place, np.nan) for place in nights] for by_night in figures.values()])
        table = hosts.without_offsets(table, [self.files.nights[place].host for place in nights])
        ids = [key.id for key in figures]
        if has_common_noise:
            fits, common = common_noise.fit_without_common_noise(table, ids, self.tests)
        else:
            fits, common = common_noise.fit_each(table, self.tests), None
        common_level, shifts = ({}, []) if common is None else self._add_common(nights, common)
        if common is not None and shifts:
            common_noise.refit_between_shifts(fits, table - np.nan_to_num(common), ids, shifts, self.tests)
        for (key, by_night), fit in zip(figures.items(), fits):
            series = Series(key.id, key.phase, key.unit, list(by_night), list(by_night.values()))
            series.name = self.files.cases[key].name
            series.corrected = [] if common is None else [float(f"{v:.4g}") for v in np.exp(fit.logs)]
            self._add_series(key, series, fit, common_level)

    def _add_common(self, nights: list[int], common: Logs) -> tuple[dict[int, float], list[int]]:
        """Adds the common noise as a series. Returns its fitted level by night, and its shifts' columns."""
        [fit] = common_noise.fit_each(common[None], 2 * len(nights))
        own = [place for place, value in zip(nights, common) if np.isfinite(value)]
        known = len(self.history.shifts)
        self._add_series(_COMMON, Series(*_COMMON[:3], own, np.exp(fit.logs).tolist()), fit, {})
        shifts = [nights.index(own[each.end]) for each in self.history.shifts[known:]]
        return dict(zip(own, fit.fitted)), shifts

    def _add_series(self, key: Key, series: Series, fit: SeriesFit, common_level: dict[int, float]) -> None:
        """Adds a series, and those of its changes that are beyond the threshold."""
        limit = math.log1p(self.settings.threshold / 100)
        for found in fit.changes:
            start, end = (common_level.get(series.nights[place], 0.0) for place in (found.start, found.end))
            direction = math.copysign(1, found.size.log_ratio)
            # A case that stood still while everything else moved has not changed.
            uncorrected = found.size.log_ratio + end - start
            if abs(found.size.log_ratio) <= limit or uncorrected * direction <= limit:
                continue
            change = self._change(key, series, found)
            change.is_undone = found.remaining * direction <= limit
            self._accept(key, change)
            if found.is_drift:
                self.history.drifts.append(change)
            elif key is _COMMON:
                self.history.shifts.append(change)
            else:
                self.history.steps.append(change)
        series.least_step = fit.least_step
        self.history.series.append(series)

    def _change(self, key: Key, series: Series, found: DetectedChange) -> Change:
        before, after = (self.files.nights[series.nights[place]] for place in (found.start, found.end))
        change = Change(
            key.id,
            key.phase,
            found.size.ratio,
            *found.size.interval,
            before.file_of(key),
            after.file_of(key),
            before.label,
            after.label,
            after.created.isoformat(),
            len(self.history.series),
            found.start,
            found.end,
            notes=_other_causes(before, after),
        )
        if key is not _COMMON and not found.is_drift:
            case = self.files.cases[key]
            change.command = bisecting.command(
                change, case, before, after, case.benchmark in self.files.own_classes, self.settings.build
            )
        return change

    def _accept(self, key: Key, change: Change) -> None:
        if change.ratio < 1:
            return
        case = self.files.cases.get(key) or Result(EVERYTHING, EVERYTHING)
        for entry in (entry for entry in self.accepted if entry.is_about(case)):
            if change.ratio <= ((entry.max_peak_ratio if key.phase == MEMORY else entry.max_ratio) or 0):
                change.accepted = entry.reason


def _other_causes(before: Measured, after: Measured) -> list[str]:
    return [
        f"{key} changed too" for key, value in before.software.items() if after.software.get(key) != value
    ]
