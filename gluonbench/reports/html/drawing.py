"""Matplotlib figures as inline SVG, in the page's own font and colours, so that they follow its theme."""

from __future__ import annotations

import contextlib
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gluonbench.common import units
from gluonbench.common.text import printable

WIDE, NARROW = 960, 340  # in CSS pixels, at which size the text is as large as the page's
SERIES = [f"series{number}" for number in range(8)]
MARKERS = {"forward": "o", "backward": "D", "update": "^", "first_call": "s"}
# Stand-ins, each replaced with the CSS variable of its name.
COLOURS = {
    name: f"#0100{number:02x}"
    for number, name in enumerate(
        ["text", "muted", "line", "band", "card", "bad", "good", "doubtful", *SERIES]
    )
}
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in a case's name is a $
    "font.size": 12,
    "axes.axisbelow": True,
    "axes.labelpad": 6,
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left"], False),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 0),
    **dict.fromkeys(["xtick.major.pad", "ytick.major.pad"], 6),
    **dict.fromkeys(["axes.edgecolor", "grid.color"], COLOURS["line"]),
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], COLOURS["muted"]),
    "text.color": COLOURS["text"],
}


@dataclass
class Chart:
    title: str
    wide: Markup
    narrow: Markup | None = None  # for a phone
    legend: list[tuple[str, str]] = field(default_factory=list)  # CSS classes of a swatch, and its text
    caption: str = ""


@contextlib.contextmanager
def canvas(width: int, height: float, left: int, right: int, top: int, bottom: int) -> Iterator[Axes]:
    """The user's own Matplotlib settings neither count here nor change."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser's fonts draw the text
        figure = Figure(figsize=(width / 72, height / 72))
        yield figure.add_axes(
            (left / width, bottom / height, 1 - (left + right) / width, 1 - (top + bottom) / height)
        )


def svg(axes: Axes, description: str, tips: Mapping[str, str] | None = None) -> Markup:
    """To be called inside `canvas`. `tips` has the tooltip for each URL that a mark links to."""
    text = io.StringIO()
    # Charts share a page, so each needs ids of its own.
    with matplotlib.rc_context({"svg.hashsalt": f"{description} {axes.figure.bbox.width}"}):
        axes.figure.savefig(text, format="svg", transparent=True)  # type: ignore[union-attr]
    root = ElementTree.fromstring(text.getvalue())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    for element in list(root.iter()):
        _fit_into_page(element, tips or {})
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return Markup(ElementTree.tostring(root, encoding="unicode"))  # which has escaped every text


def _fit_into_page(element: ElementTree.Element, tips: Mapping[str, str]) -> None:
    element[:] = [child for child in element if child.tag not in ("metadata", "style")]
    element.tail = None
    if element.tag != "text":
        element.text = None
    if element.tag == "g":
        element.attrib.pop("id", None)
    if element.tag == "a":
        element.attrib = {"href": element.attrib["href"], "tabindex": "-1"}
        ElementTree.SubElement(element, "title").text = tips.get(element.attrib["href"])
    if "style" in element.attrib:
        style = re.sub(r"font(-family)?: (?:[^;]*?([\d.]+px))?[^;]*", _font_size, element.attrib["style"])
        names = list(COLOURS)
        element.set("style", re.sub(r"#0100(..)", lambda found: f"var(--{names[int(found[1], 16)]})", style))


def _font_size(font: re.Match[str]) -> str:
    return f"font-size: {font[2]}" if font[2] else ""


def log_axis(axes: Axes, name: str, low: float, high: float, text: Callable[[float], str], most: int) -> None:
    """With at most `most` ticks, on round numbers, however few or many decades it spans."""
    axes.set(**{f"{name}scale": "log", f"{name}lim": (low, high)})
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    choices: list[Any] = [ticker.MaxNLocator(most - 1, steps=[1, 2, 5]).tick_values(low, high)] * (
        high < 4 * low
    )
    choices += [[m * 10.0**d for d in decades for m in steps] for steps in ((1, 2, 5), (1, 3))]
    choices += [[10.0**d for d in decades if d % stride == 0] for stride in (1, 2, 3, len(decades))]
    within = ([tick for tick in ticks if low <= tick <= high] for ticks in choices)
    set_ticks(axes, name, next(ticks for ticks in within if len(ticks) <= most), text)


def set_ticks(axes: Axes, name: str, ticks: list[float], text: Callable[[float], str]) -> None:
    axis = getattr(axes, f"{name}axis")
    axis.set_ticks(ticks, [text(tick) for tick in ticks])
    axis.set_minor_locator(ticker.NullLocator())
    axis.grid(True)


def round_seconds(value: float) -> str:
    number, unit = units.seconds(value).split()
    return f"{float(number):g} {unit}" if value else "0"


def round_number(value: float) -> str:
    for step, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= 10 * step:
            return f"{value / step:.3g}{suffix}"
    return f"{value:.4g}"


def abridged(label: str, most: int) -> str:
    """Cut in the middle, since layers' names and sweeps' labels differ at their ends."""
    text = printable(label)
    return text if len(text) <= most else f"{text[: most // 3]}\u2026{text[most // 3 + 1 - most :]}"


def row_label(axes: Axes, row: int, text: str, is_wide: bool) -> None:
    """Left of its row, or above it where there is no room for that."""
    x, rise, side = (-0.015, 0.0, "right") if is_wide else (0.0, 0.3, "left")
    axes.text(x, row - rise, text, transform=axes.get_yaxis_transform(), ha=side, va="center")
