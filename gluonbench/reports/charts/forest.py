"""A check's ratios with their intervals, against the band that counts as no change."""

from __future__ import annotations

from gluonbench.common import units
from gluonbench.reports import overview
from gluonbench.reports.charts.chart import EDGE, MARKS, Axis, Box, Chart, Key, Label, Line, Mark, spaced
from gluonbench.reports.overview import NamedComparisons

_MOST_ROWS = 25


def charts(ranked: NamedComparisons, band: tuple[float, float] | None, caption: str) -> list[Chart]:
    timed = [
        (row, label, case)
        for row, (label, case) in enumerate(ranked)
        if case.phases and all(phase.ratio > 0 for phase in case.phases.values())
    ]
    # Many undecided cases must not push a real speed-up off the plot.
    shown = sorted(sorted(timed, key=lambda entry: entry[2].verdict in ("inconclusive", "same"))[:_MOST_ROWS])
    if not shown:
        return []
    if len(shown) < len(timed):
        caption += f" Shown: {len(shown)} of {len(timed):,} cases; the table has all."
    names = {name for _, _, case in shown for name in case.phases}
    legend = [Key(name.replace("_", " "), shape=mark) for name, mark in MARKS.items() if name in names]
    shapes: list[Line | Mark | Box | Label] = []
    if band:
        legend.append(Key(f"within {100 * (band[1] - 1):g}%", "band"))
        shapes.append(Box((band[0], -EDGE), (band[1], EDGE), "band"))
    shapes.append(Line([(1, -EDGE), (1, EDGE)], "muted", 0.8))
    reach = list(band or [1.0])
    for place, (row, label, case) in enumerate(shown):
        tip = f"{label}: {overview.verdict_of(case)}"
        for number, (name, phase) in enumerate(case.phases.items()):
            y, colour = spaced(place, number, len(case.phases)), overview.tone_of(overview.verdict_of(phase))
            shapes += [
                Line([(phase.low, y), (phase.high, y)], colour, 2),
                Mark((phase.ratio, y), colour, MARKS.get(name, "circle"), row, tip),
                Label(
                    (EDGE, y), overview.ratio_text(phase), colour, short=f"{units.three_digits(phase.ratio)}x"
                ),
            ]
            # One wild interval may run off the plot, rather than squeeze all the others.
            reach += [max(phase.low, phase.ratio / 2), min(phase.high, phase.ratio * 2)]
    x = Axis(min(reach) / 1.08, max(reach) * 1.08, "{:g}x".format, "candidate's time over baseline's")
    height = max(24, 6 + 14 * max(len(case.phases) for _, _, case in shown))
    labels = [label for _, label, _ in shown]
    return [Chart("Candidate against baseline", x, labels, shapes, height, legend, caption)]
