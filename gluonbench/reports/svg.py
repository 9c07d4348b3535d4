"""A document's charts as one SVG that stands alone, with their titles and legends."""

from __future__ import annotations

import re
import textwrap
from typing import Any

from markupsafe import Markup

from gluonbench import reports
from gluonbench.common.text import printable
from gluonbench.reports import overview
from gluonbench.reports.html import bars, forest, medians, page, scaling
from gluonbench.reports.html.drawing import NARROW, Chart
from gluonbench.reports.sheets import sheet
from gluonbench.results.documents import Check, Document
from gluonbench.results.model import Model

_MOST_CHARTS = 12
_LINE, _MARGIN, _CHARACTER = 18, 12, 6.5  # in pixels
_SIGNS = {
    "forward-line": "\u2014",
    "backward-line": "- -",
    "update-line": "\u00b7\u00b7\u00b7",
    "whole_call-line": "\u2014",
    "forward-mark": "\u25cf",
    "whole_call-mark": "\u25cf",
    "backward-mark": "\u25c6",
    "update-mark": "\u25b2",
}


def render(document: Document) -> str:
    """A picture travels alone, so it begins with the outcome."""
    is_sheet = document.kind in reports.SHEETS
    return drawn(document, sheet.of(document).headline if is_sheet else overview.outcome(document)[1])


def drawn(document: Document, headline: str) -> str:
    charts = charts_of(document)[:_MOST_CHARTS]
    width = max([NARROW * 1.5, *(_size(chart)[0] for chart in charts)])
    parts, y = [], _MARGIN
    for line in textwrap.wrap(printable(headline), int(width / _CHARACTER)):
        y += _LINE
        parts.append(Markup('<text x="{}" y="{}">{}</text>').format(_MARGIN, y, line))
    for chart in charts or [None]:
        title = chart.title if chart else "Nothing was measured that could be drawn."
        lines: list[str] = [Markup('<tspan font-weight="600">{}</tspan>').format(title)]
        lines += [_key(*entry) for entry in chart.legend] if chart else []
        lines += textwrap.wrap(chart.caption, int(width / _CHARACTER)) if chart else []
        for line in lines:
            y += _LINE
            parts.append(Markup('<text x="{}" y="{}">{}</text>').format(_MARGIN, y, line))
        if chart:
            own_width, height = _size(chart)
            height *= (grown := 1.5 if own_width <= NARROW else 1)
            place = f'<svg x="{_MARGIN}" y="{y + _MARGIN}" width="{own_width * grown:g}" height="{height:g}" '
            parts.append(Markup(re.sub(r' href="#case-\d+"', "", str(chart.wide)).replace("<svg ", place, 1)))
            y += _MARGIN + round(height)
    width, height = width + 2 * _MARGIN, y + _MARGIN
    body = "\n".join(['<rect width="100%" height="100%" fill="#fff"/>', *parts])
    colours = _light_colours()
    body = re.sub(r'style="[^"]*"', lambda s: re.sub(r"var\(--(\w+)\)", lambda v: colours[v[1]], s[0]), body)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height}" '
        f'viewBox="0 0 {width:g} {height}" font-family="sans-serif" font-size="12" style="max-width: 100%">'
        f"\n{body}\n</svg>\n"
    )


def charts_of(document: Document) -> list[Any]:
    if document.kind in reports.SHEETS:
        return sheet.of(document).charts()
    if isinstance(document, Check):
        return list(filter(None, [forest.chart(document, overview.ranked(document))]))
    named = overview.by_interest(document)
    own = bars.charts(document, named) if isinstance(document, Model) else scaling.charts(named)[0]
    return own or medians.charts(named)


def _size(chart: Chart) -> tuple[float, float]:
    [(width, height)] = re.findall(r'^<svg viewBox="0 0 (\S+) (\S+)"', chart.wide)
    return float(width), float(height)


def _key(swatch: str, text: str) -> Markup:
    colour = swatch if swatch in _light_colours() else "muted"
    sign = _SIGNS.get(swatch, "\u25a0")
    return Markup('<tspan style="fill: var(--{})">{}</tspan> {}').format(colour, sign, text)


def _light_colours() -> dict[str, str]:
    """Other programs than browsers know no CSS variables."""
    style = (page.TEMPLATES / "page.css").read_text(encoding="utf-8")
    return dict(reversed(re.findall(r"--(\w+): (#\w+)", style)))
