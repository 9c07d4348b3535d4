"""Times side by side: where a model's time goes, and the medians of cases that form no sweep."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.common import units
from gluonbench.reports.charts import chart
from gluonbench.reports.charts.chart import SERIES, Axis, Box, Chart, Key, Label, Line, Mark
from gluonbench.reports.overview import NamedResults
from gluonbench.results.result import PHASES, Result

INTERVALS = "A bar is the median's 95% interval, or with several processes the range of their medians."
_MOST_BARS, _MOST_MEDIANS = 15, 25
Bars = Sequence[tuple[str, list[Result]]]  # each a label, and the layers that it sums up


def shares(by_operator: Bars, layers: NamedResults) -> list[Chart]:
    if not layers:
        return []
    by_layer = [(label, [layer]) for label, layer in layers]
    if len(layers) > _MOST_BARS + 1:
        by_layer[_MOST_BARS:] = [("all others", [layer for _, layer in layers[_MOST_BARS:]])]
    caption = "Each layer is timed alone and counted as often as it occurs. A share is of the layers' sum."
    return [_stacked("Time by operator type", by_operator, ""), _stacked("Time by layer", by_layer, caption)]


def _stacked(title: str, bars: Bars, caption: str) -> Chart:
    colours = _colours([layer for _, layers in bars for layer in layers])
    shapes: list[Box | Label] = []
    labels, totals = [], []
    for y, (label, layers) in enumerate(bars):
        count, end = sum(layer.count for layer in layers), 0.0
        for name, colour in colours.items():
            seconds = sum(each.count * each.phases[name].median_s for each in layers if name in each.phases)
            shapes.append(Box((end, y - 0.33), (end + seconds, y + 0.33), colour))
            end += seconds
        labels.append(f"{label}  \u00d7{count}" if count > 1 else label)
        totals.append(end)
    for y, total in enumerate(totals):
        shapes.append(Label((total, y), f"{units.seconds(total)}, {total / (sum(totals) or 1):.1%}", "muted"))
    legend = [Key(name, colour) for name, colour in colours.items() if len(colours) > 1]
    return Chart(title, Axis(0, max(totals) or 1, None, is_log=False), labels, shapes, 24, legend, caption)


def medians(named: NamedResults) -> list[Chart]:
    timed = [(row, label, result) for row, (label, result) in enumerate(named) if result.phases]
    shown = timed[:_MOST_MEDIANS]
    bounds = [bound for _, _, each in shown for phase in each.phases.values() for bound in phase.interval_s]
    if not bounds or min(bounds) <= 0:
        return []
    colours = _colours([result for _, _, result in shown])
    shapes: list[Line | Mark] = []
    for place, (row, label, result) in enumerate(shown):
        for number, (name, phase) in enumerate(result.phases.items()):
            y, tip = (
                chart.spaced(place, number, len(result.phases)),
                f"{label}: {units.seconds(phase.median_s)}",
            )
            shapes.append(Line([(bound, y) for bound in phase.interval_s], colours[name], 2))
            shapes.append(Mark((phase.median_s, y), colours[name], row=row, tip=tip))
    legend = [Key(name.replace("_", " "), colour) for name, colour in colours.items()]
    rest = f" Shown: {len(shown)} of {len(timed):,} cases." if len(shown) < len(timed) else ""
    x, labels = chart.log_axis(bounds, 1.3, chart.round_seconds), [label for _, label, _ in shown]
    return [Chart("Median times", x, labels, shapes, 30, legend, INTERVALS + rest)]


def _colours(results: Sequence[Result]) -> dict[str, str]:
    return dict(zip((name for name in PHASES if any(name in each.phases for each in results)), SERIES))
