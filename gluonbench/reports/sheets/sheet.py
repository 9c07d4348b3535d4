"""A report as a headline, sentences and tables, and that in every format."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common.text import printable
from gluonbench.reports import csv_file, junit, markdown, markdown_text, overview
from gluonbench.reports.columns import Row, fitted
from gluonbench.reports.markdown_text import Part, code_block, literal
from gluonbench.reports.text import wrapped
from gluonbench.results.documents import Document


@dataclass
class Table:
    """Its first column may hold users' text of any length."""

    title: str
    rows: Sequence[Row]
    left: Sequence[str] = ()  # the other columns that hold words
    commands: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [
            key
            for key in dict.fromkeys(k for row in self.rows for k in row)
            if any(row.get(key) for row in self.rows)
        ]


@dataclass
class Sheet:
    title: str
    tone: str  # good, bad or doubtful
    headline: str
    setting: Sequence[tuple[str, str]]
    tables: Sequence[Table]
    notes: Sequence[str]
    records: Sequence[dict[str, Any]]  # flat, in seconds and bytes
    figures: Sequence[tuple[str, str, float]] = ()  # a name, a unit and a value of which less is better
    charts: Callable[[], list[Any]] = field(default=list)


def of(document: Document) -> Sheet:
    return importlib.import_module(f"{__package__}.{document.kind}").sheet(document)


def render(document: Document, format_name: str) -> str:
    sheet = of(document)
    if format_name == "html":
        from gluonbench.reports.html import page  # brings Matplotlib

        return page.of_sheet(document, sheet)
    if format_name == "csv":
        return csv_file.of_rows(sheet.records, ["id"])
    if format_name == "junit":
        return junit.of_outcome(document, sheet.title, sheet.headline, _as_text(document, sheet).splitlines())
    if format_name == "github-benchmark":
        entries = [
            {"name": printable(name), "unit": unit, "value": value} for name, unit, value in sheet.figures
        ]
        return json.dumps(entries, indent=2) + "\n"
    return (_as_text if format_name == "table" else _as_markdown)(document, sheet)


def _as_text(document: Document, sheet: Sheet) -> str:
    parts = [
        wrapped(f"{sheet.headline}."),
        "\n".join(wrapped(f"{name}: {text}") for name, text in sheet.setting),
    ]
    for table in sheet.tables:
        lines = [wrapped(table.title)] * bool(table.title)
        if table.rows:
            first, *others = table.columns
            rows = [(row[first], [{key: printable(text) for key, text in row.items()}]) for row in table.rows]
            lines.append(fitted(first, rows, others, table.left))
        parts.append("\n".join([*lines, *(f"  {printable(command)}" for command in table.commands)]))
    parts.append(
        "\n".join(map(wrapped, [*sheet.notes, *(f"Warning: {t}" for t in overview.warnings(document))]))
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _as_markdown(document: Document, sheet: Sheet) -> str:
    facts = [f"- {name}: {literal(text)}" for name, text in sheet.setting]
    facts += [f"- :warning: {literal(text)}" for text in overview.warnings(document)]
    parts = [Part(f"## {markdown.MARKS[sheet.tone]} {sheet.headline}\n", facts)]
    for table in sheet.tables:
        words = [*table.columns[:1], *table.left]
        rows = [
            {key: literal(text) if key in words else text for key, text in row.items()} for row in table.rows
        ]
        parts += [Part(f"### {literal(table.title)}")] * bool(table.title)
        parts += [markdown_text.table(rows, words)] if rows else []
        parts += [Part("", [code_block("sh", table.commands)])] * bool(table.commands)
    return markdown_text.joined(
        [*parts, Part("", [f"- {literal(text)}" for text in sheet.notes])], markdown.MOST_BYTES
    )
