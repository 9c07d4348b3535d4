"""What github-action-benchmark reads with `tool: customSmallerIsBetter`.

It matches entries across commits by name and compares their bare values, so a name is the case's id,
and the unit never follows the size of the value.
"""

from __future__ import annotations

import json
import re
from typing import Any

from gluonbench.common.text import printable
from gluonbench.reports import environment
from gluonbench.reports.formats import flat_rows
from gluonbench.reports.formats.flat_rows import Row
from gluonbench.reports.kinds import check
from gluonbench.results.capacity import Capacity
from gluonbench.results.documents import Check, Document


def render(document: Document) -> str:
    rows = flat_rows.of(document)
    if isinstance(document, Check):
        headline = check.headline(document)
        entries = [_ratio(row, headline) for row in rows if row["phase"]]
    elif isinstance(document, Capacity):
        name = f"{document.name} time a sample"
        entries = [_entry(name, "ms", 1e3 / row["samples_per_s"]) for row in rows if row["best"]]
    elif document.kind == "profile":
        entries = [_entry(f"{row['kind']} {row['name']}", "ms", row["total_s"] * 1e3) for row in rows]
    else:
        where = environment.summary(document.environment)
        entries = [_time(row, where) for row in rows if row.get("median_s") is not None]
    return json.dumps(entries, indent=2, allow_nan=False) + "\n"


def _time(row: Row, where: str) -> dict[str, Any]:
    median_ms = row["median_s"] * 1e3
    spread, extra = (
        f"\u00b1 {median_ms * row['spread']:.3g}",
        [row["case"], f"median of {row['runs']} runs", where],
    )
    return _entry(f"{row['id']} {row['phase']}", "ms", median_ms, range=spread, extra=_lines(extra))


def _ratio(row: Row, headline: str) -> dict[str, Any]:
    interval = f"{row['low']:.3g} to {row['high']:.3g}"
    extra = _lines([headline, row["case"], row["phase_verdict"], row["compared"]])
    return _entry(f"{row['id']} {row['phase']}", "x baseline", row["ratio"], range=interval, extra=extra)


def _lines(texts: list[str | None]) -> str:
    return "\n".join(printable(text) for text in texts if text)


def _entry(name: str, unit: str, value: float, **more: str) -> dict[str, Any]:
    # The action puts the name into a Markdown table as it is.
    return {"name": re.sub(r"[`|<>]", "_", printable(name)), "unit": unit, "value": value, **more}
