"""A report as plain text, at most `text.WIDTH` wide wherever its words allow that."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from gluonbench.common.text import printable
from gluonbench.reports.report import (
    Block,
    CaseRow,
    Cases,
    Charts,
    Code,
    Fact,
    Figures,
    Groups,
    Report,
    Row,
    Section,
    Sentences,
    Table,
    Tally,
)
from gluonbench.reports.text import WIDTH, shortened, wrapped

_NARROWEST_LABEL, _WIDEST_CELL, _GAP = 20, 32, 2
_METRICS_A_TABLE, _NAMED_AT_MOST = 3, 5


def render(report: Report) -> str:
    headline = wrapped(f"{report.headline}.") if report.is_verdict else ""
    warnings = _lines(f"Warning: {warning}" for warning in report.warnings)
    return _paragraphs([headline, *map(_section, report.sections), warnings]) + "\n"


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(map(wrapped, texts))


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


def _section(section: Section) -> str:
    text, is_after_table = wrapped(section.heading) if section.is_headed_in_terminal else "", False
    for block in section.blocks:
        if own := block_text(block):
            gap = "\n\n" if is_after_table and not isinstance(block, Code) else "\n"
            text, is_after_table = f"{text}{gap}{own}" if text else own, isinstance(block, Table | Figures)
    return text


def block_text(block: Block) -> str:
    match block:
        case Cases():
            return _cases(block)
        case Table():
            return _table(block)
        case Charts(otherwise=Table() as table):
            return _table(table)
        case Groups():
            return _groups(block)
        case Sentences():
            return _lines(block.lines)
        case Fact(in_terminal=True):
            return _lines(
                f"{block.name}: {line}" if block.is_named_in_terminal else line for line in block.lines
            )
        case Tally(in_terminal=True):
            return wrapped(block.sentence)
        case Figures():
            rows = [(printable(name), f"{cell.text} {cell.note}") for name, cell in block.figures.items()]
            return "\n".join(_aligned(rows))
        case Code():
            indent = "" if block.language == "yaml" else "  "  # in YAML it would change the meaning
            return "\n".join(indent + printable(line) for line in block.lines)
    return ""


def _groups(block: Groups) -> str:
    lines = []
    for number, group in enumerate(block.groups, 1):
        lines.append(wrapped(f"{number:2}. {group.status}: {group.title} ({group.size})", hanging="    "))
        lines.append(wrapped("; ".join(group.labels(_NAMED_AT_MOST)), " " * 6, hanging=""))
    return "\n".join(lines)


def _cases(cases: Cases) -> str:
    rows = [row for row in cases.rows if not row.is_minor]
    shown = Table(cases.first, [*rows, cases.rest] if cases.rest else rows, cases.columns, cases.words)
    return _paragraphs(
        [
            *(_paragraph(row) for row in cases.rows if row.paragraph and not row.is_summed_up),
            _table(replace(shown, expendable=cases.expendable)),
            *map(_table, _metrics_tables(cases)),
            _lines(cases.digest),
            *(_table(profile) for row in rows for profile in row.profiles),
        ]
    )


def _paragraph(row: CaseRow) -> str:
    heading, *lines = row.paragraph
    command = [f"  {row.command}"] if row.command else []
    return "\n".join([wrapped(heading, hanging="    "), *(wrapped(line, "  ") for line in lines), *command])


def _metrics_tables(cases: Cases) -> list[Table]:
    """Returns tables of their own for the metrics, whose names would be lost among the other columns."""
    rows = [row for row in cases.rows if row.metrics and "forward" in row.phases]
    names, tables = list(dict.fromkeys(name for row in rows for name in row.metrics)), []
    for start in range(0, len(names), _METRICS_A_TABLE):
        # Leading spaces keep apart names that are alike once shortened, or like a column of ours.
        batch = enumerate(names[start : start + _METRICS_A_TABLE], 1)
        titles, own = {name: " " * place + shortened(name, 18) for place, name in batch}, []
        for row in rows:
            if cells := {titles[name]: cell for name, cell in row.metrics.items() if name in titles}:
                own.append(Row(row.label, {"Forward": row.phases["forward"][cases.lead], **cells}))
        tables.append(Table("The suite's metrics", own, ["Forward", *titles.values()]))
    return tables


def _table(table: Table) -> str:
    """Gives each phase a line. The first column wraps within the room that the others leave."""
    if not table.rows:
        return ""
    lines = {
        key: [_cell_lines(row, key, table.wraps) for row in table.rows] for key in table.filled_columns()
    }
    widths = {key: _GAP + max(map(len, itertools.chain([key], *cells))) for key, cells in lines.items()}
    needed = max(2 * row.depth + min(_NARROWEST_LABEL, len(row.label)) for row in table.rows)
    for key in table.expendable:
        if WIDTH - sum(widths.values()) < needed:
            widths.pop(key, None)
    room = max(WIDTH - sum(widths.values()), len(table.first), needed)
    body: list[Sequence[str]] = [[table.first, *widths]]
    for number, row in enumerate(table.rows):
        indent, text = "  " * row.depth, printable(row.short_label or row.label)
        label = [indent + line for line in textwrap.wrap(text, room - len(indent), subsequent_indent="  ")]
        label += textwrap.wrap(printable(row.subtitle), room, initial_indent="  ", subsequent_indent="  ")
        body += itertools.zip_longest(label, *(lines[key][number] for key in widths), fillvalue="")
    numbers = {place for place, key in enumerate(widths, 1) if key not in table.words}
    return "\n".join(
        filter(None, [wrapped(table.title), *_aligned(_ruled(body), numbers), _lines(table.notes)])
    )


def text_table(rows: Iterable[Sequence[str]], last_width: int, has_header: bool = False) -> str:
    """Returns a table of words, for what is no document. Its last column wraps at `last_width`."""
    body: list[Sequence[str]] = []
    for *cells, last in rows:
        lines = textwrap.wrap(printable(last), last_width)
        body += itertools.zip_longest(*([printable(cell)] for cell in cells), lines, fillvalue="")
    return "\n".join(_aligned(_ruled(body) if has_header else body))


def _ruled(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Puts a line under the first row."""
    return [rows[0], ["-" * max(map(len, column)) for column in zip(*rows)], *rows[1:]]


def _aligned(rows: Sequence[Sequence[str]], flush_right: Container[int] = ()) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    fields = (f"{{:{'>' if place in flush_right else '<'}{width}}}" for place, width in enumerate(widths))
    layout = (" " * _GAP).join(fields)
    return [layout.format(*cells).rstrip() for cells in rows]


def _cell_lines(row: Row, key: str, wraps: bool) -> list[str]:
    if key not in row.cells:
        return [printable(cells[key].text) if key in cells else "" for cells in row.phases.values()]
    text = printable(row.cells[key].text)
    return (
        textwrap.wrap(text, _WIDEST_CELL, break_long_words=False, break_on_hyphens=False) if wraps else [text]
    )
