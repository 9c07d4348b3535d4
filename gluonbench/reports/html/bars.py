"""Where a model's time goes."""

from __future__ import annotations

from collections.abc import Sequence

from markupsafe import Markup

from gluonbench.common import units
from gluonbench.reports import overview
from gluonbench.reports.html import drawing
from gluonbench.reports.html.drawing import COLOURS, SERIES, Chart
from gluonbench.results.model import Model, seconds_in_model
from gluonbench.results.result import PHASES, Result

_MOST_BARS = 15
Bar = tuple[str, list[Result]]


def charts(model: Model, named: Sequence[tuple[str, Result]]) -> list[Chart]:
    layers = [(label, [layer]) for label, layer in named if layer is not model.whole and layer.phases]
    if not layers:
        return []
    if len(layers) > _MOST_BARS + 1:
        rest = [layer for _, (layer,) in layers[_MOST_BARS:]]
        layers = [*layers[:_MOST_BARS], ("all others", rest)]
    caption = "Each layer is timed alone and counted as often as it occurs. A share is of the layers' sum."
    return [
        _chart("Time by operator type", overview.by_operator(model), ""),
        _chart("Time by layer", layers, caption),
    ]


def _chart(title: str, bars: Sequence[Bar], caption: str) -> Chart:
    phases = [name for name in PHASES if any(name in layer.phases for _, layers in bars for layer in layers)]
    legend = list(zip(SERIES, phases)) if len(phases) > 1 else []
    return Chart(title, _draw(title, bars, phases, True), _draw(title, bars, phases, False), legend, caption)


def _draw(title: str, bars: Sequence[Bar], phases: Sequence[str], is_wide: bool) -> Markup:
    totals = [sum(map(seconds_in_model, layers)) for _, layers in bars]
    counts = [sum(layer.count for layer in layers) for _, layers in bars]
    labels = [
        drawing.abridged(label, 60 if is_wide else 42) + f"  \u00d7{count}" * (count > 1)
        for (label, _), count in zip(bars, counts)
    ]
    width, left = (drawing.WIDE, 24 + 7 * max(map(len, labels))) if is_wide else (drawing.NARROW, 0)
    with drawing.canvas(width, len(bars) * (24 if is_wide else 40), left, 116, 0, 0) as axes:
        axes.set(xlim=(0, max(totals) or 1), ylim=(len(bars) - 0.5, -0.5))
        axes.set_axis_off()
        places, starts = [y + (0 if is_wide else 0.14) for y in range(len(bars))], [0.0] * len(bars)
        for series, name in zip(SERIES, phases):
            times = [
                sum(x.count * x.phases[name].median_s for x in each if name in x.phases) for _, each in bars
            ]
            axes.barh(places, times, 0.66 if is_wide else 0.36, starts, color=COLOURS[series])
            starts = [start + time for start, time in zip(starts, times)]
        for y, (label, total) in enumerate(zip(labels, totals)):
            drawing.row_label(axes, y, label, is_wide)
            text = f"{units.seconds(total)}, {total / (sum(totals) or 1):.1%}"
            place = {"textcoords": "offset points", "va": "center", "annotation_clip": False}
            axes.annotate(text, (total, places[y]), (6, 0), color=COLOURS["muted"], **place)  # type: ignore[arg-type]
        return drawing.svg(axes, title)
