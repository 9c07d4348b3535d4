"""Describes a chart: its axes, and shapes in their units. A colour is the name of one in page.css."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gluonbench.common import units
from gluonbench.common.text import printable

SERIES = [f"series{number}" for number in range(8)]
MARKS = {"forward": "circle", "backward": "diamond", "update": "triangle", "first_call": "square"}
EDGE = math.inf  # shapes are cut off at the edges of the plot, so one that reaches this spans it
Point = tuple[float, float]


class Line(NamedTuple):
    points: Sequence[Point]
    colour: str
    width: float = 1.5
    style: str = "solid"  # or dashed, dotted


class Mark(NamedTuple):
    point: Point
    colour: str
    shape: str = "circle"  # one of MARKS, or hollow, ring
    row: int | None = None  # the number of the case to which it links
    tip: str = ""


class Box(NamedTuple):
    corner: Point
    opposite: Point
    colour: str


class Tile(NamedTuple):
    """A box with text in it."""

    corner: Point  # the upper left
    opposite: Point
    colour: str
    texts: Sequence[str]  # the first that fits is shown, and none is ever cut
    tip: str


class Label(NamedTuple):
    point: Point
    text: str
    colour: str = "text"
    side: str = "right"  # of its point: right, above or "above left"
    short: str = ""  # stands for the text in a narrow chart


class Key(NamedTuple):
    """An entry of a legend."""

    text: str
    colour: str = "muted"
    shape: str = "square"  # of a mark, or the style of a line


class Axis(NamedTuple):
    low: float
    high: float
    text: Callable[[float], str] | None  # of a tick; None for an axis that is not drawn
    title: str = ""
    is_log: bool = True
    ticks: Sequence[float] = ()  # round numbers unless they are given


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis | list[str]  # or the labels of rows, of which row n reaches from n - 0.5 down to n + 0.5
    shapes: Sequence[Line | Mark | Box | Tile | Label]
    height: int  # in pixels, of the plot or of one row
    legend: Sequence[Key] = ()
    caption: str = ""
    grid: str | None = None  # for a small chart, the heading of the grid in which it stands


def log_axis(values: Sequence[float], margin: float, text: Callable[[float], str], title: str = "") -> Axis:
    return Axis(min(values) / margin, max(values) * margin, text, title)


def spaced(row: int, place: int, count: int) -> float:
    """Returns the y of one of several marks that share a row."""
    return row + (place - (count - 1) / 2) / (count + 0.4)


def round_seconds(value: float) -> str:
    number, unit = units.seconds(value).split()
    return f"{float(number):g} {unit}" if value else "0"


def round_number(value: float) -> str:
    for step, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(step, 1e4):
            return f"{value / step:.4g}{suffix}"
    return f"{value:.4g}"


def abridged(label: str, most: int) -> str:
    """Cuts a label in the middle, since layers' names and sweeps' labels differ at their ends."""
    text = printable(label)
    return text if len(text) <= most else f"{text[: most // 3]}\u2026{text[most // 3 + 1 - most :]}"
