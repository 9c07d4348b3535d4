"""A chart for each case of a history, with its steps and drifts marked."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from gluonbench.common import units
from gluonbench.reports.charts.chart import EDGE, SERIES, Axis, Chart, Key, Line, abridged
from gluonbench.results.history import Change, History

_LEAST_RANGE = 1.3  # so that a calm series looks calm
_TEXT: dict[str, Callable[[float], str]] = {
    "s": units.seconds,
    "bytes": units.memory,
    "ratio": lambda value: f"{units.three_digits(value)}x",
}


def charts(history: History) -> list[Chart]:
    """Returns the charts with the worst change first."""
    changes, cases = defaultdict(list), defaultdict(list)
    for change in history.changes:
        changes[change.series].append(change)
    for place, series in enumerate(history.series):
        cases[series.id, series.unit].append(place)

    def badness(places: list[int]) -> tuple[bool, float]:
        own = [each for place in places for each in changes[place]]
        return bool(own), max((1 if each.is_undone else each.ratio for each in own), default=0)

    return [_chart(history, places, changes) for places in sorted(cases.values(), key=badness, reverse=True)]


def _chart(history: History, places: Sequence[int], changes: Mapping[int, Sequence[Change]]) -> Chart:
    members = [history.series[place] for place in places]
    nights = sorted({night for each in members for night in each.nights})
    columns = {night: column for column, night in enumerate(nights)}
    colours = dict(zip(dict.fromkeys(each.phase for each in members), SERIES))
    shapes, said, values = [], [], []
    for place, series in zip(places, members):
        values += series.corrected or series.values
        points = list(zip(map(columns.__getitem__, series.nights), series.corrected or series.values))
        shapes.append(Line(points if len(points) > 1 else 2 * points, colours[series.phase]))
        for change in changes[place]:
            start, end, is_step = (
                points[change.start][0],
                points[change.end][0],
                change.end == change.start + 1,
            )
            ends = [((start + end) / 2, y) for y in (0, EDGE)] if is_step else [(start, EDGE), (end, EDGE)]
            shapes.append(Line(ends, "bad" if change.ratio > 1 else "good", 2))
            night = abridged(change.after_label or change.created[:10], 24)
            when = f"at {night}" if is_step else f"drifting up to {night}"
            said.append(f"{change.phase} {units.three_digits(change.ratio)}x {when}")
    if len(members) > len(colours):
        said.append("separate lines are of other setups, or other work")
    first, last = members[0], len(nights) - 1
    days = [history.nights[night].created[:10] for night in nights]
    x = Axis(0, max(last, 1), lambda column: days[int(column)], is_log=False, ticks=sorted({0, last}))
    middle, reach = (
        math.sqrt(min(values) * max(values)),
        math.sqrt(max(max(values) / min(values), _LEAST_RANGE)),
    )
    ticks = [middle / reach, middle, middle * reach]
    y = Axis(ticks[0] / reach**0.1, ticks[2] * reach**0.2, _TEXT[first.unit], ticks=ticks)
    title = (first.name or first.id) + (", peak memory" if first.unit == "bytes" else "")
    legend = [Key(phase, colour) for phase, colour in colours.items()]
    return Chart(title, x, y, shapes, 140, legend, "; ".join(said), grid="")
