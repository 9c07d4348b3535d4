"""Makes the history of a heap of result files."""

from __future__ import annotations

import dataclasses
import json
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gluonbench.judge.accept_file import Accepted
from gluonbench.judge.history import bisecting, breakages, common_noise, gate, hosts
from gluonbench.judge.history.common_noise import Reading
from gluonbench.judge.history.nights import Key, Measured, ResultSet
from gluonbench.judge.stats.changes import Found, Logs
from gluonbench.options.settings import Settings
from gluonbench.results.history import EVERYTHING, MEMORY, Change, History, Night, Series
from gluonbench.results.result import Result

_SHARED = Key(EVERYTHING, "all", "ratio", None, None, "")
Figures = dict[Key, dict[int, float]]  # each by the place of its night


def history_of(heap: ResultSet, settings: Settings, accepted: Sequence[Accepted] = ()) -> History:
    hosts.pool(heap.nights)
    history = _judged(heap, settings, accepted)
    ahead = gate.dated_ahead(heap.nights) if settings.fail_within and not history.has_failed else 0
    if not ahead:
        return history
    # A file with a wrong date would make every change look old, or mended.
    without = _judged(heap.without_last(ahead), settings, accepted)
    for name in (name for night in heap.nights[-ahead:] for name in night.parts):
        without.left_out[name] = f"{name} is dated far ahead of the others, which fail without it."
    return without if without.has_failed else history


def _judged(heap: ResultSet, settings: Settings, accepted: Sequence[Accepted]) -> History:
    history = _analysed(heap, settings, accepted)
    if settings.fail_within and heap.nights:
        gate.apply(
            history, heap, settings.fail_within, lambda: _analysed(heap.without_last(1), settings, accepted)
        )
    return history


def _analysed(heap: ResultSet, settings: Settings, accepted: Sequence[Accepted]) -> History:
    history = History(settings=settings.record("history"), left_out=dict(heap.left_out))
    setups: dict[str, int] = {}
    groups: dict[tuple[int, str], Figures] = defaultdict(lambda: defaultdict(dict))
    for place, night in enumerate(heap.nights):
        setup = setups.setdefault(json.dumps(night.setup, sort_keys=True), len(setups))
        history.setups += [night.setup] * (setup == len(history.setups))
        history.nights.append(Night(night.created.isoformat(), night.label, list(night.parts), setup))
        for key, value in (item for part in night.parts.values() for item in part.items()):
            groups[setup, key.unit][key][place] = value
    places = sum(len(by_night) for figures in groups.values() for by_night in figures.values())
    analysis = _Analysis(heap, history, settings, accepted, places)
    for (_, unit), figures in groups.items():
        analysis.add(figures, has_weather=unit == "s")
    history.breakages = breakages.find(heap, history, accepted)
    for changes in (history.steps, history.shifts, history.drifts):
        changes.sort(key=lambda each: (each.created, abs(math.log(each.ratio))), reverse=True)
    return history


@dataclasses.dataclass
class _Analysis:
    heap: ResultSet
    history: History
    settings: Settings
    accepted: Sequence[Accepted]
    places: int

    def add(self, figures: Figures, has_weather: bool) -> None:
        """For the series of one setup and one unit."""
        nights = sorted({place for by_night in figures.values() for place in by_night})
        table = np.log([[by_night.get(place, np.nan) for place in nights] for by_night in figures.values()])
        table = hosts.without_offsets(table, [self.heap.nights[place].host for place in nights])
        ids = [key.id for key in figures]
        readings, shared = (
            common_noise.with_weather(table, ids, self.places)
            if has_weather
            else (common_noise.plainly(table, self.places), None)
        )
        lasting, shifts = ({}, []) if shared is None else self._add_shared(nights, shared)
        if shared is not None and shifts:
            common_noise.apart_from_shifts(readings, table - np.nan_to_num(shared), ids, shifts, self.places)
        for (key, by_night), reading in zip(figures.items(), readings):
            series = Series(key.id, key.phase, key.unit, list(by_night), list(by_night.values()))
            series.name = self.heap.cases[key].name
            series.corrected = [] if shared is None else [float(f"{v:.4g}") for v in np.exp(reading.logs)]
            self._add_series(key, series, reading, lasting)

    def _add_shared(self, nights: list[int], shared: Logs) -> tuple[dict[int, float], list[int]]:
        """Returns its course by night, and the columns at which it shifts."""
        [reading] = common_noise.plainly(shared[None], 2 * len(nights))
        own = [place for place, value in zip(nights, shared) if np.isfinite(value)]
        known = len(self.history.shifts)
        self._add_series(_SHARED, Series(*_SHARED[:3], own, np.exp(reading.logs).tolist()), reading, {})
        assert reading.course is not None
        shifts = [nights.index(own[each.end]) for each in self.history.shifts[known:]]
        return dict(zip(own, reading.course)), shifts

    def _add_series(self, key: Key, series: Series, reading: Reading, lasting: dict[int, float]) -> None:
        limit = math.log1p(self.settings.threshold / 100)
        for found in reading.found:
            start, end = (lasting.get(series.nights[place], 0.0) for place in (found.start, found.end))
            # A case that stood still while everything else moved has not changed.
            whole = found.size.log_ratio + end - start
            if abs(found.size.log_ratio) > limit and whole * math.copysign(1, found.size.log_ratio) > limit:
                change = self._change(key, series, found)
                change.is_undone = found.left * math.copysign(1, found.size.log_ratio) <= limit
                self._accept(key, change)
                history = self.history
                (
                    history.drifts if found.is_drift else history.shifts if key is _SHARED else history.steps
                ).append(change)
        series.least_step = reading.least_step
        self.history.series.append(series)

    def _change(self, key: Key, series: Series, found: Found) -> Change:
        before, after = (self.heap.nights[series.nights[place]] for place in (found.start, found.end))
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
        if key is not _SHARED and not found.is_drift:
            case = self.heap.cases[key]
            change.command = bisecting.command(
                change, case, before, after, case.benchmark in self.heap.own_classes, self.settings.build
            )
        return change

    def _accept(self, key: Key, change: Change) -> None:
        if change.ratio < 1:
            return
        case = self.heap.cases.get(key) or Result(EVERYTHING, EVERYTHING)
        for entry in (entry for entry in self.accepted if entry.is_about(case)):
            if change.ratio <= ((entry.max_peak_ratio if key.phase == MEMORY else entry.max_ratio) or 0):
                change.accepted = entry.reason


def _other_causes(before: Measured, after: Measured) -> list[str]:
    return [
        f"{key} changed too" for key, value in before.software.items() if after.software.get(key) != value
    ]
