"""A report's charts as one SVG that stands alone, with their titles and legends."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from gluonbench.common.text import printable
from gluonbench.reports.charts import drawing
from gluonbench.reports.charts.chart import Chart
from gluonbench.reports.report import Charts, Fact, Report
from gluonbench.reports.text import pieces

TEMPLATES = Path(__file__).parents[1] / "templates"
_MOST_CHARTS = 12
_LINE, _MARGIN = 18, 12  # in pixels
_SMALL = 510  # the width of a chart that a page shows in a grid


def render(report: Report) -> str:
    """A picture travels alone, so it begins with the outcome and with what was measured."""
    facts = [f"{fact.name}: {''.join(pieces(line))}" for fact in report.blocks(Fact) for line in fact.lines]
    return of_charts(report, [report.headline, *facts]) or _stacked(
        [], [report.headline, "Nothing was measured that could be drawn."]
    )


def of_charts(report: Report, lines: Sequence[str] = ()) -> str:
    """Returns the charts below these lines of text, or nothing if there are no charts."""
    charts = [chart for block in report.blocks(Charts) for chart in block.make()][:_MOST_CHARTS]
    return _stacked(charts, lines) if charts else ""


def _stacked(charts: Sequence[Chart], lines: Sequence[str]) -> str:
    width = max([_SMALL, *map(_width, charts)])
    parts, y = [], _MARGIN

    def write(text: str, colour: str, x: int = _MARGIN, more: str = "") -> None:
        nonlocal y
        for line in textwrap.wrap(printable(text), width // drawing.CHARACTER):
            y += _LINE
            parts.append(drawing.text((x, y), line, colour, more=more))

    for number, line in enumerate(lines):
        write(line, "muted" if number else "text")
    for chart in charts:
        y += _MARGIN
        write(chart.title, "text", more=' font-weight="600"')
        for key in chart.legend:
            parts.append(f'<g transform="translate({_MARGIN} {y + 8})">{drawing.swatch(key).body}</g>')
            write(key.text, "text", _MARGIN + 22)
        write(chart.caption, "muted")
        picture = drawing.draw(chart, _width(chart), has_links=False)
        parts.append(f'<g transform="translate({_MARGIN} {y + _MARGIN})">{picture.body}</g>')
        y += _MARGIN + picture.height
    width, height = width + 2 * _MARGIN, y + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" style="max-width: 100%">\n'
        f'<rect width="100%" height="100%" fill="#fff"/>\n{_in_light_colours("".join(parts))}\n</svg>\n'
    )


def _width(chart: Chart) -> int:
    return drawing.WIDE if chart.grid is None else _SMALL


def _in_light_colours(body: str) -> str:
    """Fills in the page's CSS variables, which only browsers know."""
    style = (TEMPLATES / "page.css").read_text(encoding="utf-8")
    colours = dict(reversed(re.findall(r"--(\w+): (#\w+)", style)))
    return re.sub(r'style="[^"]*"', lambda s: re.sub(r"var\(--(\w+)\)", lambda v: colours[v[1]], s[0]), body)
