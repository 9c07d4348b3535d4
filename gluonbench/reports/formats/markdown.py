"""A report for a pull request or a step summary: the findings first, and the rest folded."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.common import units
from gluonbench.reports.formats import markdown_text
from gluonbench.reports.formats.markdown_text import Part, code_block, inline, literal
from gluonbench.reports.report import (
    Block,
    Cases,
    Cell,
    Charts,
    Code,
    Fact,
    Figures,
    Findings,
    Groups,
    Report,
    Sentences,
    Table,
    Tally,
)
from gluonbench.results.comparison import CLEARED, FINDING

_MOST_BYTES = 60_000  # a comment takes 65,536 characters, and a step summary 1 MiB
_MARKS = {"good": ":white_check_mark:", "bad": ":x:", "doubtful": ":warning:"}
_UNFOLDED_AT_MOST, _NAMED_AT_MOST = 20, 3


def render(report: Report) -> str:
    top = f"## {_MARKS[report.tone]} {inline(report.headline)}\n"
    for tally in report.blocks(Tally):
        top += f"\n{literal(report.title)}, {inline(tally.sentence)}\n"
    facts = [f"- {f.name}: {'<br>'.join(map(inline, f.lines))}" for f in report.blocks(Fact) if f.lines]
    parts = [Part(top, [*(f"- :warning: {inline(warning)}" for warning in report.warnings), *facts])]
    for section in report.page_sections():
        own = [part for block in section.blocks for part in _parts(block)]
        if own and section.heading:
            own[0] = own[0].under(f"### {inline(section.heading.rstrip(':'))}")
        parts += own
    return markdown_text.joined(parts, _MOST_BYTES)


def _parts(block: Block) -> list[Part]:
    match block:
        case Cases():
            return _cases(block)
        case Table(rows=[_, *_]):
            return [table(block), *_list(block.notes)]
        case Charts(otherwise=Table() as otherwise):
            return _parts(otherwise)
        case Findings():
            return _findings(block)
        case Groups():
            rows = [
                (
                    each.title,
                    {
                        "Verdict": each.status,
                        "Size": each.size,
                        "Cases": ", ".join(each.labels(_NAMED_AT_MOST)),
                    },
                )
                for each in block.groups
            ]
            return [table(Table.of("Cause", rows, words=("Verdict", "Size", "Cases")))]
        case Sentences():
            return _list(block.lines)
        case Figures():
            return _list([f"{name}: {cell.text} {cell.note}" for name, cell in block.figures.items()])
        case Code(lines=[_, *_]):
            return [Part("", [code_block(block.language, block.lines)])]
    return []


def _list(lines: Sequence[str]) -> list[Part]:
    return [Part("", [f"- {inline(line)}" for line in lines])] if lines else []


def _findings(block: Findings) -> list[Part]:
    rows = [row for _, row in block.rows if not (row.is_summed_up and row.is_minor)]
    examples = [row for row in rows if row.command and not row.is_summed_up]
    commands = [f"\n{literal(row.label)}\n{code_block('sh', [row.command])}" for row in examples]
    parts = [table(block.cases.annotated(rows))]
    if commands and block.gate == FINDING:
        parts.append(Part("", commands).folded("Commands that reproduce the findings"))
    return parts


def _cases(cases: Cases) -> list[Part]:
    """Shows the cases that no Findings block has shown, and the profiles of all."""
    parts, cleared = [], [row for _, row in cases.by_interest() if row.gate == CLEARED]
    if rows := [row for row in cleared if not row.is_summed_up]:
        part, are_all = table(cases.annotated(rows)), len(rows) == len(cases.rows)
        summary = units.counted(len(rows), "case" if are_all else "other case")
        parts.append(part if are_all and len(rows) <= _UNFOLDED_AT_MOST else part.folded(summary))
    if left_out := len(cleared) - len(rows):
        parts.append(Part(f"The HTML and CSV reports list {units.counted(left_out, 'more case')}."))
    profiles = [
        f"\n{literal(each.title or row.label)}\n\n" + "\n\n".join(part.whole() for part in _parts(each))
        for row in cases.rows
        for each in row.profiles
    ]
    if profiles:
        parts.append(Part("", profiles).folded("Profiles"))
    return [*parts, Part(inline(cases.caption))] if cases.rows else []


def table(shown: Table) -> Part:
    columns = shown.filled_columns()
    rule = [":--", *(":--" if key in shown.words else "--:" for key in columns)]
    lines = [
        _line(
            [
                "&emsp;" * row.depth + literal(row.label),
                *(_cell(row.cells.get(key, Cell(""))) for key in columns),
            ]
        )
        for row in shown.rows
    ]
    return Part(f"{_line([inline(key) for key in (shown.first, *columns)])}\n{_line(rule)}", lines)


def _cell(cell: Cell) -> str:
    text = "<br>".join(map(inline, [cell.text, *cell.below]))
    if cell.note:
        text += f" {inline(cell.note)}"
    return f"**{text}**" if cell.tone in ("bad", "good") else text


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
