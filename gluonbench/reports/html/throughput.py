"""A model's throughput against its latency, with a curve over the batch sizes for each layout."""

from __future__ import annotations

from markupsafe import Markup

from gluonbench.common import units
from gluonbench.reports.html import drawing
from gluonbench.reports.html.drawing import COLOURS, SERIES, Chart
from gluonbench.results.capacity import Capacity, Configuration

_TITLE = "Throughput against latency"
Curves = dict[tuple[int, int], list[Configuration]]


def charts(capacity: Capacity) -> list[Chart]:
    curves: Curves = {}
    for each in (each for each in capacity.configurations if each.samples_per_s):
        curves.setdefault((each.processes, each.threads), []).append(each)
    fastest = sorted(curves, key=lambda key: -max(each.samples_per_s or 0 for each in curves[key]))
    curves = {key: curves[key] for key in curves if key in fastest[: len(SERIES)]}
    if not curves:
        return []
    legend = [
        (series, f"{units.counted(processes, 'process')} of {units.counted(threads, 'thread')}")
        for series, (processes, threads) in zip(SERIES, curves)
    ]
    caption = "A number is a batch size. The ring marks the best, and the dashed line the limit."
    wide, narrow = (_draw(capacity, curves, width) for width in (drawing.WIDE, drawing.NARROW))
    return [Chart(_TITLE, wide, narrow, legend, caption)]


def _draw(capacity: Capacity, curves: Curves, width: int) -> Markup:
    name, limit = next(iter(capacity.limits_s.items()), ("p50", None))
    points = [each for curve in curves.values() for each in curve]
    latencies = [*(each.latency_s[name] for each in points), *([limit] if limit else [])]
    with drawing.canvas(width, 320, 64, 18, 12, 44) as axes:
        drawing.log_axis(
            axes, "x", min(latencies) / 1.2, max(latencies) * 1.2, drawing.round_seconds, width // 80
        )
        axes.set(xlabel=f"{name} of a batch", ylabel="samples a second")
        axes.set_ylim(0, 1.15 * max(each.samples_per_s or 0 for each in points))
        drawing.set_ticks(
            axes, "y", [t for t in axes.get_yticks() if t <= axes.get_ylim()[1]], drawing.round_number
        )
        if limit:
            axes.axvline(limit, color=COLOURS["bad"], linestyle="--", linewidth=1)
        for series, curve in zip(SERIES, curves.values()):
            places = [(each.latency_s[name], each.samples_per_s or 0.0) for each in curve]
            axes.plot(*zip(*places), "o-", color=COLOURS[series], linewidth=1.4, markersize=5)
            for each, place in zip(curve, places):
                axes.annotate(
                    str(each.batch), place, (0, 8), textcoords="offset points", ha="center", size=10
                )
                if each == capacity.best:
                    axes.plot(*place, "o", markersize=13, fillstyle="none", color=COLOURS["good"])
        return drawing.svg(axes, _TITLE)
