"""A text table that fits the page: its first column wraps, and the least needed others give way."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from gluonbench.common.text import printable
from gluonbench.reports.text import WIDTH

Row = dict[str, str]
_NARROWEST_LABEL = 20
_GAP = 2


def fitted(
    title: str,
    groups: Sequence[tuple[str, list[Row]]],
    columns: Sequence[str],
    left: Sequence[str] = (),
    expendable: Sequence[str] = (),
) -> str:
    """Each group is a label and its rows. A column that no row fills is left out."""
    rows = [row for _, members in groups for row in members]
    widths = {
        column: max(len(column), *(len(row.get(column, "")) for row in rows)) + _GAP
        for column in columns
        if any(row.get(column) for row in rows)
    }
    needed = min(_NARROWEST_LABEL, max((len(label) for label, _ in groups), default=0))
    for column in expendable:
        if WIDTH - sum(widths.values()) < needed:
            widths.pop(column, None)
    room = max(WIDTH - sum(widths.values()), len(title))
    table = [[title, *widths]]  # as a row, since tabulate would pad a header by two more
    for label, members in groups:
        lines = textwrap.wrap(printable(label), room, subsequent_indent="  ")
        for line, row in itertools.zip_longest(lines, members):
            table.append([line or "", *((row or {}).get(column, "") for column in widths)])
    alignment = ["left", *("left" if column in left else "right" for column in widths)]
    text = tabulate(
        table, tablefmt="simple", disable_numparse=True, preserve_whitespace=True, colalign=alignment
    )
    rule, header, *body, _ = text.splitlines()
    return "\n".join(line.rstrip() for line in (header, rule, *body))
