"""Draws a chart as SVG in the page's own font and colours, so that it follows the page's theme.

The SVG is written directly, because a history has thousands of charts and a plotting library is too slow
for that.
"""

from __future__ import annotations

import html
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gluonbench.common.text import printable
from gluonbench.reports.charts.chart import Axis, Box, Chart, Key, Label, Line, Mark, Point, Tile, abridged

WIDE, NARROW = 960, 340  # in CSS pixels, at which size the text is as large as the page's
CHARACTER = 7  # the width that is allowed for one
_LINE = 16  # the height of a line of text
_DASHES = {"solid": "none", "dashed": "6 3", "dotted": "1.5 3"}
_CIRCLE = "m-{0} 0a{0} {0} 0 1 0 {1} 0a{0} {0} 0 1 0 -{1} 0z"
_OUTLINES = {  # from the centre
    "circle": _CIRCLE.format(3.5, 7),
    "hollow": _CIRCLE.format(3, 6),
    "ring": _CIRCLE.format(7, 14),
    "diamond": "m0 -4l4 4l-4 4l-4 -4z",
    "triangle": "m0 -4l4 7h-8z",
    "square": "m-3.5 -3.5h7v7h-7z",
}
_SIDES = {"right": (7, 4, "start"), "above": (0, -9, "middle"), "above left": (-4, -7, "end")}


class Picture(NamedTuple):
    width: int
    height: int
    body: str  # the elements inside an <svg> of that size


def draw(chart: Chart, width: int, has_links: bool = True) -> Picture:
    plot = _Plot(chart, width)
    shapes = [plot.shape(each, has_links) for each in chart.shapes]
    parts = [*plot.axes(), *shapes, *plot.row_labels()]
    height = plot.bottom + (_LINE + 8 if chart.x.text else 0) + (_LINE + 4 if chart.x.title else 0)
    return Picture(width, height, "".join(parts))


def swatch(key: Key) -> Picture:
    if key.shape in _DASHES:
        return Picture(16, 12, _line([(0, 6), (16, 6)], key.colour, 1.5, key.shape))
    return Picture(16, 12, _mark((10, 6), key.colour, key.shape))


def text(point: Point, words: str, colour: str = "muted", anchor: str = "start", more: str = "") -> str:
    place = f'x="{point[0]:.0f}" y="{point[1]:.0f}" text-anchor="{anchor}"'
    return f'<text {place} style="fill:var(--{colour})"{more}>{html.escape(printable(words))}</text>'


class _Plot:
    """The area within a chart's axes. Where it is narrow, a row's label stands above the row."""

    def __init__(self, chart: Chart, width: int) -> None:
        self.chart, self.is_wide = chart, width > NARROW
        beside = [
            self._words(each) for each in chart.shapes if isinstance(each, Label) and each.side == "right"
        ]
        self.right = width - 18 - CHARACTER * max(map(len, beside), default=0)
        self.labels: list[str] = []
        if isinstance(chart.y, Axis):
            self.left = 68 if chart.y.title else 60 if chart.y.text else 0
            self.top, self.bottom = 10, 10 + chart.height
            self.y = _scale(chart.y, self.bottom, self.top)
        else:
            self.labels = [abridged(label, 56 if self.is_wide else 46) for label in chart.y]
            self.left = 20 + CHARACTER * max(map(len, self.labels)) if self.is_wide else 8
            self.pitch = chart.height + (0 if self.is_wide else _LINE)
            self.top, self.bottom, self.y = 0, self.pitch * len(chart.y), self._row_y
        self.x = _scale(chart.x, self.left, self.right)

    def _words(self, label: Label) -> str:
        return label.text if self.is_wide else label.short or label.text

    def _row_y(self, value: float) -> float:
        if math.isinf(value):
            return self.top if value < 0 else self.bottom
        row = round(value)
        return (row + 1) * self.pitch + (value - row - 0.5) * self.chart.height

    def axes(self) -> Iterator[str]:
        """Yields the grid, the ticks and the titles of the axes."""
        x, y, left, right, bottom = self.chart.x, self.chart.y, self.left, self.right, self.bottom
        for tick, words in _ticks(x, 9 if self.is_wide else 5):
            at = self.x(tick)
            anchor = "start" if at <= left else "end" if at >= right else "middle"
            yield _line([(at, self.top), (at, bottom)], "line", 1)
            yield text((at, bottom + _LINE), words, anchor=anchor)
        if x.title:
            yield text(((left + right) / 2, bottom + 2 * _LINE + 4), x.title, anchor="middle")
        if isinstance(y, Axis):
            for tick, words in _ticks(y, 7):
                yield _line([(left, self.y(tick)), (right, self.y(tick))], "line", 1)
                yield text((left - 6, self.y(tick) + 4), words, anchor="end")
            if y.title:
                yield text((-bottom / 2, 12), y.title, anchor="middle", more=' transform="rotate(-90)"')
        elif x.text:
            for at in range(self.pitch, bottom + 1, self.pitch):
                yield _line([(left, at), (right, at)], "line", 0.6)

    def row_labels(self) -> Iterator[str]:
        for row, label in enumerate(self.labels):
            if self.is_wide:
                yield text((self.left - 10, self.y(row) + 4), label, "text", "end")
            else:
                yield text((self.left, row * self.pitch + _LINE - 2), label, "text")

    def shape(self, shape: Line | Mark | Box | Tile | Label, has_links: bool) -> str:
        if isinstance(shape, Line):
            return _line(list(map(self._place, shape.points)), shape.colour, shape.width, shape.style)
        if isinstance(shape, Box):
            (x, y), (far_x, far_y) = self._place(shape.corner), self._place(shape.opposite)
            outline = f"M{x:.1f} {y:.1f}H{far_x:.1f}V{far_y:.1f}H{x:.1f}z"
            return f'<path d="{outline}" style="fill:var(--{shape.colour})"/>'
        if isinstance(shape, Tile):
            return _tile(shape, self._place(shape.corner), self._place(shape.opposite))
        x, y = self._place(shape.point)
        if isinstance(shape, Label):
            dx, dy, anchor = _SIDES[shape.side]
            return text((x + dx, y + dy), self._words(shape), shape.colour, anchor)
        mark = _mark((x, y), shape.colour, shape.shape)
        if shape.row is None or not has_links:
            return mark
        tip = html.escape(printable(shape.tip))
        return f'<a href="#case-{shape.row}" tabindex="-1">{mark}<title>{tip}</title></a>'

    def _place(self, point: Point) -> Point:
        return self.x(point[0]), self.y(point[1])


def _scale(axis: Axis, start: float, end: float) -> Callable[[float], float]:
    """Returns the function from a value to its pixel."""
    convert: Callable[[float], float] = math.log if axis.is_log else float
    low, high = convert(axis.low), convert(axis.high)
    slope = (end - start) / (high - low)
    return lambda value: start + (convert(min(max(value, axis.low), axis.high)) - low) * slope


def _ticks(axis: Axis, most: int) -> list[tuple[float, str]]:
    """Returns at most this many ticks on round numbers, however few or many decades the axis spans."""
    if axis.text is None:
        return []
    low, high = axis.low, axis.high
    if axis.ticks:
        choices: list[Sequence[float]] = [axis.ticks]
    elif not axis.is_log or high < 4 * low:
        unit = 10.0 ** math.floor(math.log10((high - low) / most))
        steps = [unit * factor for factor in (1, 2, 5, 10, 20)]
        choices = [[n * step for n in range(int(low // step), int(high // step) + 2)] for step in steps]
    else:
        decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        choices = [[m * 10.0**d for d in decades for m in factors] for factors in ((1, 2, 5), (1, 3))]
        choices += [[10.0**d for d in decades if d % stride == 0] for stride in (1, 2, 3, len(decades))]
    within = [[tick for tick in ticks if low <= tick <= high] for ticks in choices]
    chosen = next((ticks for ticks in within if len(ticks) <= most), within[-1])
    return [(tick, axis.text(tick)) for tick in chosen]


def _line(points: Sequence[Point], colour: str, width: float, style: str = "solid") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    ends = "stroke-linecap:round" if style == "solid" else f"stroke-dasharray:{_DASHES[style]}"
    return f'<polyline points="{path}" style="fill:none;stroke:var(--{colour});stroke-width:{width};{ends}"/>'


def _tile(tile: Tile, corner: Point, opposite: Point) -> str:
    (x, y), width, height = corner, opposite[0] - corner[0], opposite[1] - corner[1]
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    box = f'<rect {place} style="fill:var(--{tile.colour});fill-opacity:0.35;stroke:var(--card)"/>'
    fitting = [each for each in tile.texts if len(printable(each)) * CHARACTER <= width - 6 and height >= 13]
    words = text((x + 4, y + min(height, 20) / 2 + 4), fitting[0], "text") if fitting else ""
    return f"<g>{box}{words}<title>{html.escape(printable(tile.tip))}</title></g>"


def _mark(point: Point, colour: str, shape: str) -> str:
    fill = {"ring": "none", "hollow": "var(--card)"}.get(shape, f"var(--{colour})")
    outline = f"M{point[0]:.1f} {point[1]:.1f}{_OUTLINES[shape]}"
    return f'<path d="{outline}" style="fill:{fill};stroke:var(--{colour})"/>'
