"""Each case's speed against its arithmetic intensity, under the machine's two ceilings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports import roofline
from gluonbench.reports.html import drawing
from gluonbench.reports.html.drawing import COLOURS, MARKERS, SERIES, Chart
from gluonbench.reports.text import shortened
from gluonbench.results.ceilings import Ceilings, arithmetic_of
from gluonbench.results.result import Result

_MOST_POINTS = 400


class _Point(NamedTuple):
    median_s: float
    intensity: float  # FLOPs a byte
    gflops: float
    row: int
    phase: str
    benchmark: str
    tip: str


def charts(ceilings: Ceilings, named: Sequence[tuple[str, Result]]) -> list[Chart]:
    """One for each dtype that has both ceilings."""
    found = []
    for dtype, ceiling in ceilings.dtypes.items():
        points = sorted(_points(ceilings, dtype, named), reverse=True)
        if not (points and ceiling.flops_per_s and ceiling.bytes_per_s):
            continue
        shown, roof = points[:_MOST_POINTS], (ceiling.flops_per_s / 1e9, ceiling.bytes_per_s / 1e9)
        series = dict(zip(dict.fromkeys(point.benchmark for point in shown), SERIES))
        legend = [(colour, shortened(name, 40)) for name, colour in series.items()]
        legend += [("muted", "others")] * any(point.benchmark not in series for point in shown)
        legend += [(f"{name}-mark", name) for name in MARKERS if any(p.phase == name for p in shown)]
        caption = (
            "Memory is the limit left of the ridge, and compute right of it. A case needs FLOPs to be drawn."
        )
        if len(shown) < len(points):
            caption += f" Shown: the {len(shown)} slowest of {len(points):,} phases."
        title = f"Roofline for {printable(dtype)}"
        wide, narrow = (_draw(title, shown, roof, series, is_wide) for is_wide in (True, False))
        found.append(Chart(title, wide, narrow, legend, caption))
    return found


def _points(ceilings: Ceilings, dtype: str, named: Sequence[tuple[str, Result]]) -> list[_Point]:
    points = []
    for row, (label, result) in enumerate(named):
        if arithmetic_of(result) != dtype:
            continue
        limits = {name: roofline.standing(ceilings, result, phase) for name, phase in result.phases.items()}
        tip = f"{label}: " + ", ".join(f"{name} {each.text}" for name, each in limits.items() if each)
        for name, phase in result.phases.items():
            if limits[name] and phase.flops and phase.bytes:
                place = phase.flops / phase.bytes, phase.flops / phase.median_s / 1e9
                points.append(_Point(phase.median_s, *place, row, name, result.benchmark, printable(tip)))
    return points


def _draw(
    title: str, points: Sequence[_Point], roof: tuple[float, float], series: dict[str, str], is_wide: bool
) -> Markup:
    gflops, gbytes = roof
    ridge, intensities, speeds = gflops / gbytes, [p.intensity for p in points], [p.gflops for p in points]
    left, right = min(ridge / 8, *intensities) / 1.6, max(ridge * 8, *intensities) * 1.6
    size = (drawing.WIDE, 380) if is_wide else (drawing.NARROW, 300)
    with drawing.canvas(*size, 58, 14, 8, 44) as axes:
        drawing.log_axis(axes, "x", left, right, drawing.round_number, 10 if is_wide else 5)
        bottom, top = min(left * gbytes, *speeds) / 1.5, max(gflops, *speeds) * 2.2
        drawing.log_axis(axes, "y", bottom, top, drawing.round_number, 7)
        axes.set(xlabel="FLOPs for each byte moved", ylabel="GFLOP/s")
        axes.plot([left, ridge, right], [left * gbytes, gflops, gflops], color=COLOURS["text"], linewidth=1.5)
        middle = (left * ridge) ** 0.5
        for text, place in (
            (f"{units.three_digits(gflops)} GFLOP/s", (right, gflops)),
            (f"{units.three_digits(gbytes)} GB/s", (middle, middle * gbytes)),
        ):
            axes.annotate(text, place, (-4, 7), textcoords="offset points", ha="right", annotation_clip=False)
        for phase, marker in MARKERS.items():
            if own := [point for point in points if point.phase == phase]:
                colours = [COLOURS[series.get(point.benchmark, "muted")] for point in own]
                x, y = [point.intensity for point in own], [point.gflops for point in own]
                area = 60 if marker == "o" else 40
                dots = axes.scatter(x, y, area, colours, marker=marker, alpha=0.85, linewidths=0, zorder=3)
                dots.set_urls([f"#case-{point.row}" for point in own])
        return drawing.svg(axes, title, {f"#case-{point.row}": point.tip for point in points})
