"""A check's ratios with their intervals, against the band that counts as no change."""

from __future__ import annotations

from collections.abc import Sequence

from markupsafe import Markup

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports import check_text, overview
from gluonbench.reports.html import drawing
from gluonbench.reports.html.drawing import COLOURS, MARKERS, Chart
from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Check

TONES = {"slower": "bad", "faster": "good", "inconclusive": "doubtful"}
_MOST_ROWS = 25
Entry = tuple[int, str, Comparison]  # with its row in the table


def chart(check: Check, ranked: Sequence[tuple[str, Comparison]]) -> Chart | None:
    timed = [(row, label, case) for row, (label, case) in enumerate(ranked) if _has_ratios(case)]
    # A sea of undecided cases must not push a real speed-up off the plot.
    shown = sorted(sorted(timed, key=lambda e: e[2].verdict in ("inconclusive", "same"))[:_MOST_ROWS])
    if not shown:
        return None
    phases = {name for _, _, case in shown for name in case.phases}
    band = threshold_band(check)
    legend = [
        *((f"{name}-mark", name.replace("_", " ")) for name in MARKERS if name in phases),
        *([("band", f"within {check.settings['threshold']:g}%")] if band else []),
    ]
    rest = (
        f" Shown: {len(shown)} of {len(timed):,} cases; the table has all." if len(shown) < len(timed) else ""
    )
    wide, narrow = (_draw(shown, band, is_wide) for is_wide in (True, False))
    return Chart("Candidate against baseline", wide, narrow, legend, overview.method(check) + rest)


def threshold_band(check: Check) -> tuple[float, float] | None:
    percent = check.settings.get("threshold")
    if not isinstance(percent, int | float) or percent <= 0:
        return None
    return 1 / (1 + percent / 100), 1 + percent / 100


def _has_ratios(case: Comparison) -> bool:
    return bool(case.phases) and all(phase.ratio > 0 for phase in case.phases.values())


def _draw(shown: Sequence[Entry], band: tuple[float, float] | None, is_wide: bool) -> Markup:
    phases = [phase for _, _, case in shown for phase in case.phases.values()]
    most_phases = max(len(case.phases) for _, _, case in shown)
    row_height = max(24, 6 + 14 * most_phases) + (0 if is_wide else 18)
    labels = [drawing.abridged(label, 50 if is_wide else 46) for _, label, _ in shown]
    margins = (20 + 7 * max(map(len, labels)), 150) if is_wide else (8, 52)
    height = row_height * len(shown) + 52
    with drawing.canvas(drawing.WIDE if is_wide else drawing.NARROW, height, *margins, 4, 48) as axes:
        # One wild interval may run off the plot, rather than squeeze all the others.
        low = min(*(max(phase.low, phase.ratio / 2) for phase in phases), band[0] if band else 1) / 1.08
        high = max(*(min(phase.high, phase.ratio * 2) for phase in phases), band[1] if band else 1) * 1.08
        drawing.log_axis(axes, "x", low, high, lambda tick: f"{tick:g}x", 9 if is_wide else 6)
        axes.set(ylim=(len(shown) - 0.5, -0.5), yticks=[], xlabel="candidate's time over baseline's")
        if band:
            axes.axvspan(*band, color=COLOURS["band"], linewidth=0, zorder=0)
        axes.axvline(1, color=COLOURS["muted"], linewidth=0.8)
        tips = {}
        for y, (row, label, case) in enumerate(shown):
            drawing.row_label(axes, y, labels[y], is_wide)
            if y:
                axes.axhline(y - 0.5, color=COLOURS["line"], linewidth=0.5)
            tips[f"#case-{row}"] = printable(f"{label}: {check_text.verdict_of(case)}")
            for place, (name, phase) in enumerate(case.phases.items()):
                at = y + ((place - (len(case.phases) - 1) / 2) * 14 + (0 if is_wide else 8)) / row_height
                colour = COLOURS[TONES.get(check_text.verdict_of(phase), "muted")]
                axes.plot([max(phase.low, low), phase.high], [at, at], color=colour, linewidth=2)
                marker = MARKERS.get(name, "o")
                dot = axes.scatter(
                    phase.ratio, at, 44 if marker == "o" else 30, colour, marker=marker, zorder=3
                )
                dot.set_urls([f"#case-{row}"])
                text = overview.ratio_text(phase) if is_wide else f"{units.three_digits(phase.ratio)}x"
                axes.text(
                    1.02, at, text, transform=axes.get_yaxis_transform(), color=colour, va="center", size=11
                )
        return drawing.svg(axes, "Forest plot of time ratios", tips)
