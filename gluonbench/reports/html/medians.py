"""The times of a run's cases side by side, where there is no sweep to draw."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.reports.html import drawing
from gluonbench.reports.html.drawing import COLOURS, SERIES, Chart
from gluonbench.reports.html.scaling import INTERVALS
from gluonbench.results.result import PHASES, Result

_TITLE = "Median times"
_MOST_ROWS = 25


def charts(named: Sequence[tuple[str, Result]]) -> list[Chart]:
    timed = [(label, each) for label, each in named if each.phases]
    shown = timed[:_MOST_ROWS]
    bounds = [bound for _, each in shown for phase in each.phases.values() for bound in phase.interval_s]
    if not bounds or min(bounds) <= 0:
        return []
    names = [name for name in PHASES if any(name in each.phases for _, each in shown)]
    labels = [drawing.abridged(label, 50) for label, _ in shown]
    left = 20 + 7 * max(map(len, labels))
    with drawing.canvas(left + 420, 34 * len(shown) + 32, left, 24, 4, 28) as axes:
        drawing.log_axis(axes, "x", min(bounds) / 1.3, max(bounds) * 1.3, drawing.round_seconds, 6)
        axes.set(ylim=(len(shown) - 0.5, -0.5), yticks=[])
        for row, (label, (_, result)) in enumerate(zip(labels, shown)):
            drawing.row_label(axes, row, label, is_wide=True)
            for place, (name, phase) in enumerate(result.phases.items()):
                at, colour = (
                    row + (place - (len(result.phases) - 1) / 2) / 4,
                    COLOURS[SERIES[names.index(name)]],
                )
                axes.plot(phase.interval_s, [at, at], color=colour, linewidth=2)
                axes.scatter(phase.median_s, at, 30, colour, zorder=3)
        picture = drawing.svg(axes, _TITLE)
    rest = f" Shown: {len(shown)} of {len(timed):,} cases." * (len(shown) < len(timed))
    legend = [(series, name.replace("_", " ")) for series, name in zip(SERIES, names)]
    return [Chart(_TITLE, picture, None, legend, INTERVALS + rest)]
