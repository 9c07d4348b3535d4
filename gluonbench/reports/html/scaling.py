"""Time against the parameter that was swept."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports.html import drawing
from gluonbench.reports.html.drawing import COLOURS, SERIES, Chart
from gluonbench.reports.sweeps import Sweep, sweeps
from gluonbench.reports.text import shortened
from gluonbench.results.result import PHASES, Result

INTERVALS = "A bar is the median's 95% interval, or with several processes the range of their medians."
_MOST_CHARTS = 12
_MOST_MARKS = 24  # on a curve; more would only thicken it


def charts(named: Sequence[tuple[str, Result]]) -> tuple[list[Chart], int]:
    """With the number of sweeps that are left out."""
    found = sweeps([result for _, result in named])
    return [_chart(sweep, named) for sweep in found[:_MOST_CHARTS]], max(0, len(found) - _MOST_CHARTS)


def _chart(sweep: Sweep, named: Sequence[tuple[str, Result]]) -> Chart:
    curves = dict(zip(SERIES, sweep.curves.items()))
    sizes = sorted({size for _, points in curves.values() for size, _ in points})
    phases = [
        item for _, points in curves.values() for _, row in points for item in named[row][1].phases.items()
    ]
    times, tips = [bound for _, phase in phases for bound in phase.interval_s if bound > 0], {}
    title = printable(f"{shortened(', '.join(sweep.benchmarks), 80)} by {sweep.axis}")
    with drawing.canvas(drawing.NARROW, 240, 54, 18, 8, 44) as axes:
        if sizes[0] > 0:
            drawing.log_axis(axes, "x", sizes[0] / 1.1, sizes[-1] * 1.1, drawing.round_number, 5)
        if len(sizes) <= 6 and (sizes[0] <= 0 or _are_apart(sizes)):
            drawing.set_ticks(axes, "x", sizes, drawing.round_number)
        drawing.log_axis(axes, "y", min(times) / 1.3, max(times) * 1.3, drawing.round_seconds, 7)
        axes.set_xlabel(shortened(sweep.axis, 36))
        for series, (_, points) in curves.items():
            for name, dashes, fill in zip(PHASES, ("-", "--", ":", "-"), (series, "card", "card", series)):
                rows = [(size, row) for size, row in points if name in named[row][1].phases]
                x, y = [size for size, _ in rows], [named[row][1].phases[name].median_s for _, row in rows]
                axes.plot(x, y, dashes, color=COLOURS[series], linewidth=1.6)
                if 0 < len(rows) <= _MOST_MARKS:
                    lows, highs = zip(*(named[row][1].phases[name].interval_s for _, row in rows))
                    axes.vlines(x, lows, highs, color=COLOURS[series], linewidth=1.2)
                    dots = axes.scatter(x, y, 26, COLOURS[fill], edgecolors=COLOURS[series], zorder=3)
                    dots.set_urls([f"#case-{row}" for _, row in rows])
            tips.update({f"#case-{row}": _tip(*named[row]) for _, row in points})
        picture = drawing.svg(axes, title, tips)
    legend = [(series, shortened(name, 80)) for series, (name, _) in curves.items() if name]
    legend += [(f"{name}-line", name.replace("_", " ")) for name in PHASES if name in dict(phases)]
    caption = (
        f"Shown: {len(curves)} of {len(sweep.curves):,} curves." if len(curves) < len(sweep.curves) else ""
    )
    return Chart(title, picture, None, legend, f"{INTERVALS} {caption}".strip())


def _are_apart(sizes: Sequence[float]) -> bool:
    """Far enough on a logarithmic axis for each to have a label."""
    return all(b / a > (sizes[-1] / sizes[0]) ** 0.13 for a, b in itertools.pairwise(sizes))


def _tip(label: str, result: Result) -> str:
    times = ", ".join(f"{name} {units.seconds(phase.median_s)}" for name, phase in result.phases.items())
    return printable(f"{label}: {times}")
