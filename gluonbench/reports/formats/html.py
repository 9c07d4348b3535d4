"""A report as HTML: a page that needs no network, or a fragment for a notebook's cell.

The page's content security policy lets only its own script run. That script builds the table of cases from
data, and only the rows in view, since a run may have thousands.
"""

from __future__ import annotations

import base64
import functools
import hashlib
import math
from typing import Any

import jinja2
from markupsafe import Markup

from gluonbench import __version__
from gluonbench.common.text import printable, value_text
from gluonbench.reports import overview
from gluonbench.reports.charts import drawing
from gluonbench.reports.formats import svg
from gluonbench.reports.report import CaseRow, Cases, Cell, Fact, Report, Table, Tally
from gluonbench.reports.text import pieces, shortened

_ON_A_PHONE = ("Forward", "Backward")
# Every histogram spans the same range around its median, so that their widths compare.
_BINS, _REACH = 31, 1.5
_LONGEST_DETAIL = 2000


def render(report: Report) -> str:
    script, style = ((svg.TEMPLATES / name).read_text(encoding="utf-8") for name in ("table.js", "page.css"))
    return _filled(
        "page.html",
        report,
        table=next(map(_table_data, report.blocks(Cases)), None),
        version=__version__,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
    )


def for_notebook(report: Report) -> str:
    """Returns the report without the page's script and style, which would act on the whole notebook."""
    return _filled("notebook.html", report, picture=Markup(svg.of_charts(report)))


def _filled(template: str, report: Report, **values: Any) -> str:
    counts = {name: count for tally in report.blocks(Tally) for name, count in tally.counts.items()}
    return (
        _templates()
        .get_template(template)
        .render(report=report, facts=report.blocks(Fact), counts=counts, **values)
    )


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(svg.TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_escaped,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(tone=overview.tone_of, shortened=shortened, value=_value_text)
    templates.globals.update(drawing=drawing, kind_of=lambda block: type(block).__name__)
    return templates


def _escaped(value: Any) -> Any:
    """Prepares each text that a template prints: inline code becomes <code>, and all else stays text."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    parts = enumerate(map(printable, pieces(value)))
    return Markup("").join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in parts)


def _value_text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else value_text(value)


def _table_data(cases: Cases) -> dict[str, Any]:
    """Returns what table.js reads."""
    numbered = cases.by_interest()
    table = cases.pivoted([row for _, row in numbered])
    keys = table.filled_columns()
    columns: list[dict[str, Any]] = [{"title": table.first}]
    for key in keys:
        kind = {"numeric": key not in table.words, "minor": key not in _ON_A_PHONE}
        columns.append({"title": shortened(key, 40), **kind})
    rows = []
    for (number, row), shown in zip(numbered, table.rows):
        first = _cell_data(Cell(row.label))
        if row.badge:
            first["badge"] = [printable(row.badge), row.tone]
        cells = [first, *(_cell_data(shown.cells[key]) if key in shown.cells else None for key in keys)]
        rows.append({"number": number, "status": row.status, "cells": cells, "details": _details(row)})
    return {"columns": columns, "rows": rows, "band": cases.band}


def _cell_data(cell: Cell) -> dict[str, Any]:
    data: dict[str, Any] = {"small": printable(cell.note or " ".join(cell.below)), "tone": cell.tone}
    if cell.value and cell.samples:
        data["histogram"] = histogram(cell)
    if cell.value is not None and cell.interval:
        data["interval"] = [float(f"{each:.4g}") for each in (cell.interval[0], cell.value, cell.interval[1])]
    sort = {} if cell.value is None else {"sort": float(f"{cell.value:.6g}")}
    return {"text": shortened(cell.text, 300), **sort, **{key: item for key, item in data.items() if item}}


def histogram(cell: Cell) -> str:
    """Returns a digit for each bin's height. A sample beyond the range lands in the bin at its end."""
    counts = [0] * _BINS
    for sample in cell.samples:
        place = math.log(max(sample / (cell.value or 1), 1e-9), _REACH)
        counts[min(max(round((place + 1) / 2 * (_BINS - 1)), 0), _BINS - 1)] += 1
    tallest = max(counts)
    return "".join(str(math.ceil(9 * count / tallest)) for count in counts)


def _details(row: CaseRow) -> dict[str, list[list[str]]]:
    """Returns the lines of each detail, and of each line its pieces, of which the odd ones are code."""
    details = {"Remarks": list(row.remarks), "Work": [row.subtitle]}
    details.update({name: [text] for name, text in row.details().items()})
    details["Profile"] = [line for each in row.profiles for line in _lines(each)]
    found = {
        printable(name): [[shortened(piece, _LONGEST_DETAIL) for piece in pieces(line)] for line in lines]
        for name, lines in details.items()
        if any(lines)
    }
    return {**found, "Reproduce": [[row.command]]} if row.command else found


def _lines(table: Table) -> list[str]:
    rows = [f"{row.label}: {', '.join(cell.text for cell in row.cells.values())}" for row in table.rows]
    return [f"{table.first}: {', '.join(table.columns)}", *rows, *table.notes]
