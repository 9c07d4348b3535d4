"""Each case's speed against its arithmetic intensity, under the machine's two ceilings."""

from __future__ import annotations

from typing import NamedTuple

from gluonbench.common import units
from gluonbench.reports import roofline
from gluonbench.reports.charts.chart import MARKS, SERIES, Axis, Chart, Key, Label, Line, Mark, round_number
from gluonbench.reports.overview import NamedResults
from gluonbench.reports.text import shortened
from gluonbench.results.ceilings import Ceilings, arithmetic_of

_MOST_POINTS = 400


class _Point(NamedTuple):
    median_s: float
    intensity: float  # FLOPs a byte
    gflops: float
    row: int
    phase: str
    benchmark: str
    tip: str


def charts(ceilings: Ceilings, named: NamedResults) -> list[Chart]:
    """Returns a chart for each dtype that has both ceilings."""
    return [
        _chart(dtype, points, ceiling.flops_per_s / 1e9, ceiling.bytes_per_s / 1e9)
        for dtype, ceiling in ceilings.dtypes.items()
        if ceiling.flops_per_s and ceiling.bytes_per_s and (points := _points(ceilings, dtype, named))
    ]


def _points(ceilings: Ceilings, dtype: str, named: NamedResults) -> list[_Point]:
    points = []
    for row, (label, result) in enumerate(named):
        for name, phase in result.phases.items():
            standing = roofline.standing(ceilings, result, phase)
            if standing and phase.flops and phase.bytes and arithmetic_of(result) == dtype:
                place = phase.flops / phase.bytes, phase.flops / phase.median_s / 1e9
                tip = f"{label}: {name} {standing.text}"
                points.append(_Point(phase.median_s, *place, row, name, result.benchmark, tip))
    return points


def _chart(dtype: str, points: list[_Point], gflops: float, gbytes: float) -> Chart:
    shown = sorted(points, reverse=True)[:_MOST_POINTS]
    colours = dict(zip(dict.fromkeys(point.benchmark for point in shown), SERIES))
    legend = [Key(shortened(name, 40), colour) for name, colour in colours.items()]
    if any(point.benchmark not in colours for point in shown):
        legend.append(Key("others"))
    legend += [Key(name, shape=mark) for name, mark in MARKS.items() if any(p.phase == name for p in shown)]
    caption = (
        "Memory is the limit left of the ridge, and compute right of it. A case needs FLOPs to be drawn."
    )
    if len(shown) < len(points):
        caption += f" Shown: the {len(shown)} slowest of {len(points):,} phases."
    ridge, intensities, speeds = gflops / gbytes, [p.intensity for p in shown], [p.gflops for p in shown]
    left, right = min(ridge / 8, *intensities) / 1.6, max(ridge * 8, *intensities) * 1.6
    x = Axis(left, right, round_number, "FLOPs for each byte moved")
    y = Axis(min(left * gbytes, *speeds) / 1.5, max(gflops, *speeds) * 2.2, round_number, "GFLOP/s")
    slope = (left * ridge) ** 0.5
    shapes: list[Line | Label | Mark] = [
        Line([(left, left * gbytes), (ridge, gflops), (right, gflops)], "text"),
        Label((right, gflops), f"{units.three_digits(gflops)} GFLOP/s", side="above left"),
        Label((slope, slope * gbytes), f"{units.three_digits(gbytes)} GB/s", side="above left"),
    ]
    for each in shown:
        colour, mark = colours.get(each.benchmark, "muted"), MARKS.get(each.phase, "circle")
        shapes.append(Mark((each.intensity, each.gflops), colour, mark, each.row, each.tip))
    return Chart(f"Roofline for {dtype}", x, y, shapes, 310, legend, caption)
