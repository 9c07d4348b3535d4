"""A chart for each case of a history. They are written as SVG directly, since there may be thousands."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from markupsafe import Markup

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports.html.drawing import NARROW, SERIES, Chart, abridged
from gluonbench.results.history import Change, History, Series

_HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 170, 62, 8, 18, 24
_LEAST_RANGE = 1.3  # so that a calm series looks calm
_TEXT: dict[str, Callable[..., str]] = {
    "s": units.seconds,
    "bytes": lambda value: units.memory(int(value)),
    "ratio": lambda value: f"{units.three_digits(value)}x",
}


def charts(history: History) -> list[Chart]:
    """The worst first."""
    changes, cases = defaultdict(list), defaultdict(list)
    for change in history.changes:
        changes[change.series].append(change)
    for place, series in enumerate(history.series):
        cases[series.id, series.unit].append(place)

    def badness(places: list[int]) -> tuple[bool, float]:
        own = [each for place in places for each in changes[place]]
        return bool(own), max((1 if each.is_undone else each.ratio for each in own), default=0)

    ordered = sorted(cases.values(), key=badness, reverse=True)
    return [
        _chart(history, {place: history.series[place] for place in places}, changes) for places in ordered
    ]


def _chart(history: History, members: Mapping[int, Series], changes: Mapping[int, Sequence[Change]]) -> Chart:
    first = next(iter(members.values()))
    nights = sorted({night for each in members.values() for night in each.nights})
    step = (NARROW - _LEFT - _RIGHT) / max(len(nights) - 1, 1)
    x = {night: _LEFT + place * step for place, night in enumerate(nights)}
    logs = {place: list(map(math.log, each.corrected or each.values)) for place, each in members.items()}
    low, high = min(map(min, logs.values())), max(map(max, logs.values()))
    margin = max(math.log(_LEAST_RANGE) - (high - low), 0) / 2
    low, high = low - margin, high + margin

    def y(log: float) -> float:
        return _TOP + (high - log) / (high - low) * (_HEIGHT - _TOP - _BOTTOM)

    parts = []
    for log in (low, (low + high) / 2, high):
        parts.append(_line([(_LEFT, y(log)), (NARROW - _RIGHT, y(log))], "line", 1))
        parts.append(_text(_LEFT - 6, y(log) + 4, _TEXT[first.unit](math.exp(log)), "end"))
    for night, at, anchor in ((nights[0], _LEFT, "start"), (nights[-1], NARROW - _RIGHT, "end")):
        parts.append(_text(at, _HEIGHT - 4, history.nights[night].created[:10], anchor))
    colours = dict(zip(dict.fromkeys(each.phase for each in members.values()), SERIES))
    said = []
    for place, series in members.items():
        points = [(x[night], y(log)) for night, log in zip(series.nights, logs[place])]
        parts.append(_line(points * 2 if len(points) == 1 else points, colours[series.phase], 1.5))
        for change in changes[place]:
            parts.append(_mark(change, points[change.start], points[change.end]))
            label = change.after_label or change.created[:10]
            word = "at" if change.end == change.start + 1 else "drifting up to"
            said.append(f"{change.phase} {units.three_digits(change.ratio)}x {word} {abridged(label, 24)}")
    is_broken = len(members) > len(colours)
    title = printable(first.name or first.id) + ", peak memory" * (first.unit == "bytes")
    picture = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>').format(
        NARROW, _HEIGHT, title, Markup("").join(parts)
    )
    caption = "; ".join([*said, *["separate lines are of other setups, or other work"] * is_broken])
    return Chart(title, picture, None, [(colour, phase) for phase, colour in colours.items()], caption)


def _mark(change: Change, start: tuple[float, float], end: tuple[float, float]) -> Markup:
    middle, is_step = (start[0] + end[0]) / 2, change.end == change.start + 1
    points = (
        [(middle, _TOP - 8), (middle, _HEIGHT - _BOTTOM)]
        if is_step
        else [(start[0], _TOP - 8), (end[0], _TOP - 8)]
    )
    return Markup('<g class="change">{}</g>').format(_line(points, "bad" if change.ratio > 1 else "good", 2))


def _line(points: Sequence[tuple[float, float]], colour: str, width: float) -> Markup:
    path = " ".join(f"{x:.1f},{y:.0f}" for x, y in points)
    style = f"fill: none; stroke: var(--{colour}); stroke-width: {width}; stroke-linecap: round"
    return Markup(f'<polyline points="{path}" style="{style}"/>')


def _text(x: float, y: float, text: str, anchor: str) -> Markup:
    template = (
        '<text x="{}" y="{:.0f}" text-anchor="{}" style="fill: var(--muted); font-size: 11px">{}</text>'
    )
    return Markup(template).format(x, y, anchor, printable(text))
