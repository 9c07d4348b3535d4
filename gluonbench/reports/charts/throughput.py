"""A model's throughput against its latency, with a curve over the batch sizes for each layout."""

from __future__ import annotations

from gluonbench.common.units import counted
from gluonbench.reports.charts import chart
from gluonbench.reports.charts.chart import EDGE, SERIES, Axis, Chart, Key, Label, Line, Mark
from gluonbench.results.capacity import Capacity, Configuration


def charts(capacity: Capacity) -> list[Chart]:
    curves: dict[str, list[Configuration]] = {}
    for each in (each for each in capacity.configurations if each.samples_per_s):
        layout = f"{counted(each.processes, 'process')} of {counted(each.threads, 'thread')}"
        curves.setdefault(layout, []).append(each)
    if not curves:
        return []
    peaks = {layout: max(each.samples_per_s or 0 for each in curve) for layout, curve in curves.items()}
    fastest = sorted(peaks, key=lambda layout: -peaks[layout])[: len(SERIES)]
    colours = dict(zip((layout for layout in curves if layout in fastest), SERIES))
    name, limit = next(iter(capacity.limits_s.items()), ("p50", None))
    shapes: list[Line | Mark | Label] = (
        [Line([(limit, -EDGE), (limit, EDGE)], "bad", 1, "dashed")] if limit else []
    )
    latencies = [limit] if limit else []
    for layout, colour in colours.items():
        points = [(each.latency_s[name], each.samples_per_s or 0.0) for each in curves[layout]]
        latencies += [latency for latency, _ in points]
        shapes.append(Line(points, colour))
        for each, point in zip(curves[layout], points):
            shapes += [Mark(point, colour), Label(point, str(each.batch), side="above")]
            if each == capacity.best:
                shapes.append(Mark(point, "good", "ring"))
    x = chart.log_axis(latencies, 1.2, chart.round_seconds, f"{name} of a batch")
    y = Axis(0, 1.15 * max(peaks.values()), chart.round_number, "samples a second", is_log=False)
    legend = [Key(layout, colour) for layout, colour in colours.items()]
    caption = "A number is a batch size. The ring marks the best, and the dashed line the limit."
    return [Chart("Throughput against latency", x, y, shapes, 264, legend, caption)]
