"""Finds and draws the sweeps in a run: cases that differ in one parameter, whose values have a size."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gluonbench.common import units
from gluonbench.common.text import value_text
from gluonbench.reports.charts import chart
from gluonbench.reports.charts.bars import INTERVALS
from gluonbench.reports.charts.chart import SERIES, Axis, Chart, Key, Line, Mark
from gluonbench.reports.overview import NamedResults
from gluonbench.reports.text import shortened
from gluonbench.results.result import PHASES, Result

_MOST_CHARTS = 12
_MOST_MARKS = 24  # on a curve; more would only thicken it
_STYLES = dict(zip(PHASES, ("solid", "dashed", "dotted", "solid")))


@dataclass
class Sweep:
    benchmarks: list[str]
    axis: str
    # By what else tells the cases apart: each point's size, and the index of its result.
    curves: dict[str, list[tuple[float, int]]]


def sweeps(results: Sequence[Result]) -> list[Sweep]:
    """Returns the sweeps, those with the longest curves first."""
    by_benchmark: dict[str, dict[int, Result]] = defaultdict(dict)
    for index, result in enumerate(results):
        if result.phases and all(phase.median_s > 0 for phase in result.phases.values()):
            by_benchmark[result.benchmark][index] = result
    found = [sweep for name, members in by_benchmark.items() for sweep in _sweeps_of(name, members)]
    alike = defaultdict(list)
    for sweep in found:
        sizes = frozenset(size for curve in sweep.curves.values() for size, _ in curve)
        alike[sweep.axis, sizes].append(sweep)
    joined = [sweep for variants in alike.values() for sweep in _joined(variants)]
    return sorted(joined, key=lambda sweep: -max(map(len, sweep.curves.values())))


def _joined(variants: list[Sweep]) -> list[Sweep]:
    """Puts benchmarks over the same sweep into one chart, as long as it has a colour for each curve."""
    curves = {
        f"{each.benchmarks[0]} {name}".strip(): curve
        for each in variants
        for name, curve in each.curves.items()
    }
    if len(variants) == 1 or len(curves) > len(SERIES):
        return variants
    return [Sweep([each.benchmarks[0] for each in variants], variants[0].axis, curves)]


def _sweeps_of(benchmark: str, members: dict[int, Result]) -> list[Sweep]:
    words = {index: _words(result) for index, result in members.items()}
    keys = dict.fromkeys(key for each in words.values() for key in each)
    varying = [key for key in keys if len({each.get(key) for each in words.values()}) > 1]
    found = []
    for key in varying:
        axis, sizes = _sizes(key, {index: _traits(result).get(key) for index, result in members.items()})
        curves = defaultdict(list)
        for index, size in sizes.items():
            rest = [words[index][other] for other in varying if other != key and other in words[index]]
            curves[" ".join(rest)].append((size, index))
        # Two shapes of one size would draw a vertical line, which is no scaling.
        usable = {name: sorted(p) for name, p in curves.items() if 1 < len(p) == len({x for x, _ in p})}
        if usable:
            found.append(Sweep([benchmark], axis, usable))
    return found


def _traits(result: Result) -> dict[str, Any]:
    return {"threads": result.threads, **result.parameters}


def _words(result: Result) -> dict[str, str]:
    pairs = {**_traits(result), **result.env}
    return {**{key: f"{key}={value_text(v)}" for key, v in pairs.items()}, "(mode)": result.mode or ""}


def _sizes(key: str, values: dict[int, Any]) -> tuple[str, dict[int, float]]:
    """Returns the axis's name and each value's size.

    A number is its own size. A shape's is the one side that varies, or else its count of elements.
    """
    shapes = {
        index: value
        for index, value in values.items()
        if isinstance(value, list | tuple) and value and all(type(side) is int for side in value)
    }
    if not shapes:
        return key, {index: value for index, value in values.items() if type(value) in (int, float)}
    sides = [axis for axis, column in enumerate(zip(*shapes.values())) if len(set(column)) > 1]
    if len(sides) == 1 and len(set(map(len, shapes.values()))) == 1:
        return f"{key}[{sides[0]}]", {index: shape[sides[0]] for index, shape in shapes.items()}
    return f"elements of {key}", {index: math.prod(shape) for index, shape in shapes.items()}


def charts(named: NamedResults) -> list[Chart]:
    found = sweeps([result for _, result in named])
    drawn = [_chart(sweep, named) for sweep in found[:_MOST_CHARTS]]
    if rest := found[_MOST_CHARTS:]:
        drawn[
            -1
        ].caption += f" Sweeps that are not drawn: {len(rest):,}. The CSV report has all their points."
    return drawn


def _chart(sweep: Sweep, named: NamedResults) -> Chart:
    curves = dict(zip(SERIES, sweep.curves.items()))
    shapes: list[Line | Mark] = []
    times, names = [], set()
    for (colour, (_, curve)), (name, style) in itertools.product(curves.items(), _STYLES.items()):
        points = [(x, row, phase) for x, row in curve if (phase := named[row][1].phases.get(name))]
        if points:
            names.add(name)
            times += [bound for _, _, phase in points for bound in phase.interval_s if bound > 0]
            shapes.append(Line([(x, phase.median_s) for x, _, phase in points], colour, style=style))
        for x, row, phase in points if len(points) <= _MOST_MARKS else ():
            tip = f"{named[row][0]}: {name} {units.seconds(phase.median_s)}"
            shapes.append(Line([(x, bound) for bound in phase.interval_s], colour, 1.2))
            shapes.append(
                Mark((x, phase.median_s), colour, "circle" if style == "solid" else "hollow", row, tip)
            )
    legend = [Key(shortened(name, 80), colour) for colour, (name, _) in curves.items() if name]
    legend += [Key(name.replace("_", " "), shape=style) for name, style in _STYLES.items() if name in names]
    rest = (
        f" Shown: {len(curves)} of {len(sweep.curves):,} curves." if len(curves) < len(sweep.curves) else ""
    )
    sizes = sorted({size for _, curve in curves.values() for size, _ in curve})
    x_axis, y_axis = _axis(sizes, shortened(sweep.axis, 36)), chart.log_axis(times, 1.3, chart.round_seconds)
    title = f"{shortened(', '.join(sweep.benchmarks), 80)} by {sweep.axis}"
    return Chart(title, x_axis, y_axis, shapes, 188, legend, INTERVALS + rest, grid="Scaling")


def _axis(sizes: Sequence[float], title: str) -> Axis:
    """Returns an axis that is logarithmic if it can be, with a tick at each size if there is room."""
    low, high, ticks = sizes[0], sizes[-1], sizes if len(sizes) <= 6 else ()
    if low <= 0:
        margin = (high - low) / 20
        return Axis(low - margin, high + margin, chart.round_number, title, is_log=False, ticks=ticks)
    are_apart = all(b / a > (high / low) ** 0.13 for a, b in itertools.pairwise(sizes))
    return Axis(low / 1.1, high * 1.1, chart.round_number, title, ticks=ticks if are_apart else ())
