"""Shows where the time goes by block, as a table and as an icicle chart."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from gluonbench.common import units
from gluonbench.reports.charts.chart import SERIES, Axis, Chart, Tile
from gluonbench.reports.report import Cell, Charts, Row, Section, Table
from gluonbench.reports.text import some_of
from gluonbench.results.blocks import BlockTime

_SMALL_SHARES, _MOST_ROWS = (0.02, 0.03, 0.05, 0.07, 0.1), 36  # the first share that leaves so few is taken
_ALIKE = 2
_LARGEST_GAP = 0.25
_CAPTION = (
    "Each block was timed alone, on its real inputs. Its time is for one step, and includes its children."
)


@dataclass
class Branch:
    """One block, or several that are shown as one."""

    label: str  # its own part of `name`
    name: str
    type: str
    calls: int
    forward_s: float
    backward_s: float
    shapes: Sequence[Sequence[int]] = ()
    children: list[Branch] = field(default_factory=list)

    @property
    def total_s(self) -> float:
        return self.forward_s + self.backward_s

    @property
    def form(self) -> str:
        """Is the same for blocks that repeat each other."""
        children = " ".join(child.form for child in self.children)
        return f"{re.sub('[0-9]+', '0', self.label)} {self.type} {self.shapes} ({children})"


def sections(blocks: Sequence[BlockTime]) -> list[Section]:
    total_s = sum(block.total_s for block in blocks if not block.path)
    if not total_s:
        return []
    for share in _SMALL_SHARES:
        shown = _shown(_tree(blocks), share * total_s)
        if len(list(_walk(shown))) <= _MOST_ROWS:
            break
    notes = [_CAPTION, *(f"{b.name} could not be timed alone: {b.reason}" for b in blocks if b.reason)][:6]
    if disturbed := [each.name for each in blocks if each.is_disturbed]:
        notes.append(f"Other programs held the cores, so these times are too long: {some_of(disturbed, 3)}.")
    notes += filter(None, map(_gap, shown))
    columns = ("Type", "Calls", "Forward", "Backward", "Total", "Share")
    rows = [_row(branch, depth, total_s) for branch, depth in _walk(shown)]
    table = Table("Block", rows, columns, words=["Type"], expendable=["Total", "Calls"], notes=notes)
    return [Section([Charts(lambda: [_icicle(shown, total_s)])]), Section([table], "Blocks")]


def _tree(blocks: Sequence[BlockTime]) -> list[Branch]:
    roots: list[Branch] = []
    by_path: dict[tuple[str, str], Branch] = {}
    for each in blocks:
        above, _, label = each.path.rpartition(".")
        parent = by_path.get((each.root, above)) if each.path else None
        by_path[each.root, each.path] = branch = Branch(
            label or each.root,
            each.name,
            each.type,
            each.calls,
            each.forward_s,
            each.backward_s,
            each.input_shapes,
        )
        (parent.children if parent else roots).append(branch)
    return roots


def _shown(siblings: Sequence[Branch], small_s: float) -> list[Branch]:
    """Folds the blocks that repeat each other, and sums up the small ones, at any depth."""
    groups = _repeats(siblings, small_s)
    folded = [group[0] if len(group) == 1 else _folded(group) for group in groups]
    small = [group for group, each in zip(groups, folded) if each.total_s < small_s]
    if len(small) > 1:
        folded = [each for each in folded if each.total_s >= small_s]
        rest = [each for group in small for each in group]
        folded.append(_sum(rest, units.counted(len(rest), "small block"), ""))
    for each in folded:
        each.children = _shown(each.children, small_s) if each.total_s >= small_s else []
    return folded


def _repeats(siblings: Sequence[Branch], small_s: float) -> list[list[Branch]]:
    """Groups the blocks of one form. One that takes much longer than most of those stays by itself."""
    times: dict[str, list[float]] = {}
    for each in siblings:
        times.setdefault(each.form, []).append(each.total_s)
    usual_s = {form: median_low(seconds) for form, seconds in times.items()}
    groups: dict[str, list[Branch]] = {}
    for each in siblings:
        stands_out = each.total_s > max(_ALIKE * usual_s[each.form], small_s)
        groups.setdefault(each.name if stands_out else each.form, []).append(each)
    return list(groups.values())


def _folded(group: Sequence[Branch]) -> Branch:
    labels = [each.label for each in group]
    named = ", ".join(labels) if len(group) <= 3 else f"{labels[0]}, {labels[1]} ... {labels[-1]}"
    return _added(group, f"{named} (x{len(group)})")


def _added(group: Sequence[Branch], label: str) -> Branch:
    """Adds up blocks of one form, child by child."""
    found = _sum(group, label, group[0].type)
    found.shapes = group[0].shapes
    found.children = [_added(alike, alike[0].label) for alike in zip(*(each.children for each in group))]
    return found


def _sum(group: Sequence[Branch], label: str, kind: str) -> Branch:
    return Branch(
        label,
        group[0].name.removesuffix(group[0].label) + label,
        kind,
        sum(each.calls for each in group),
        sum(each.forward_s for each in group),
        sum(each.backward_s for each in group),
    )


def _walk(branches: Sequence[Branch], depth: int = 0) -> Iterator[tuple[Branch, int]]:
    for each in branches:
        yield each, depth
        yield from _walk(each.children, depth + 1)


def _row(branch: Branch, depth: int, total_s: float) -> Row:
    share = branch.total_s / total_s
    times = {"Forward": branch.forward_s, "Backward": branch.backward_s}
    times["Total"] = branch.total_s if branch.backward_s else 0
    cells = {name: Cell(units.seconds(seconds), seconds) for name, seconds in times.items() if seconds}
    cells["Type"], cells["Calls"] = Cell(branch.type), Cell(f"{branch.calls:,}" if branch.calls else "")
    cells["Share"] = Cell(f"{share:.1%}", share, bar=min(share, 1))
    return Row(branch.label, cells, depth=depth)


def _gap(root: Branch) -> str | None:
    share = sum(child.total_s for child in root.children) / (root.total_s or 1)
    if not root.children or abs(share - 1) <= _LARGEST_GAP:
        return None
    cause = "The rest is its own code" if share < 1 else "They are quicker together than alone"
    return f"The children of {root.name} add up to {share:.0%} of it. {cause}, unless the machine was busy."


def _icicle(roots: Sequence[Branch], total_s: float) -> Chart:
    tiles: list[Tile] = []

    def add(siblings: Sequence[Branch], depth: int, top: float, room: float, colour: str) -> None:
        """Children that take longer alone than their parent are squeezed into its room."""
        scale = room / (sum(each.total_s for each in siblings) or 1)
        for place, each in enumerate(siblings):
            height, own = each.total_s * scale, colour if depth > 1 else SERIES[(place + depth) % len(SERIES)]
            share = f"{each.total_s / total_s:.0%}"
            names = [each.label, _telling_part(each.label, [other.label for other in siblings])]
            texts = [f"{each.label} {each.type} {share}", f"{each.label}: {share}", *names]
            tip = f"{each.name} {each.type}: {units.seconds(each.total_s)}, {share}"
            tiles.append(Tile((depth, -top), (depth + 1, -top - height), own, texts, tip))
            filled = min(1.0, sum(child.total_s for child in each.children) / (each.total_s or 1))
            add(each.children, depth + 1, top, height * filled, own)
            top += height

    add(roots, 0, 0.0, 1.0, "")
    columns = Axis(0, max(tile.opposite[0] for tile in tiles), None, is_log=False)
    caption = (
        "A block's height is its time, and its children are to its right. Point at one for its full name."
    )
    return Chart("Time by block", columns, Axis(-1, 0, None, is_log=False), tiles, 440, caption=caption)


def _telling_part(label: str, siblings: Sequence[str]) -> str:
    """Drops the beginning and the end that a name shares with all of its siblings."""
    words = [re.findall(r"[A-Za-z]+|\d+|.", each) for each in {label, *siblings}]
    if len(words) == 1:
        return label
    start = "".join(_shared_start(words))
    end = "".join(reversed(_shared_start([each[::-1] for each in words])))
    rest = label.removeprefix(start)
    kept = rest.removesuffix(end)
    return ("\u2026" if start else "") + kept + ("\u2026" if kept != rest else "") if kept else label


def _shared_start(words: Sequence[Sequence[str]]) -> list[str]:
    return [first for first, *_ in itertools.takewhile(lambda alike: len(set(alike)) == 1, zip(*words))]
