"""A document in a notebook's cell: its table and its chart, without the script and style of a page."""

from __future__ import annotations

from markupsafe import Markup
from tabulate import tabulate

from gluonbench import reports
from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports import check_text, overview, ranking, run_table, svg, thread_scaling
from gluonbench.reports.columns import Row
from gluonbench.reports.sheets import sheet
from gluonbench.results.documents import Check, Document
from gluonbench.results.redaction import redacted

_MOST_ROWS = 60


def render(document: Document) -> str:
    document = redacted(document)
    if document.kind in reports.SHEETS:
        whole = sheet.of(document)
        headline, rows, notes = whole.headline, [row for t in whole.tables for row in t.rows], whole.notes
    else:
        headline = overview.outcome(document)[1]
        rows, notes = _of_check(document) if isinstance(document, Check) else _of_results(document)
    shown = [{key: printable(text) for key, text in row.items()} for row in rows[:_MOST_ROWS]]
    notes = [*notes, *overview.warnings(document)]
    notes += [f"Shown: {len(shown)} of {len(rows):,} rows."] * (len(shown) < len(rows))
    return Markup(
        "<p><b>{}</b></p>{}{}{}<details><summary>The whole report</summary><pre>{}</pre></details>"
    ).format(
        printable(headline),
        Markup(tabulate(shown, "keys", "html", disable_numparse=True) if shown else ""),  # which escapes
        Markup("").join(Markup("<p>{}</p>").format(printable(" ".join(text.split()))) for text in notes),
        Markup(svg.drawn(document, headline="")),
        reports.render(document, "table"),
    )


def _of_check(check: Check) -> tuple[list[Row], list[str]]:
    rows = []
    for label, case in overview.ranked(check):
        ratios = {overview.phase_title(name): overview.ratio_text(each) for name, each in case.phases.items()}
        said = "; ".join(check_text.established(case))
        rows.append({"Case": label, "Verdict": check_text.verdict_of(case), **ratios, "Compared": said})
    return rows, ranking.sentences(check)


def _of_results(document: Document) -> tuple[list[Row], list[str]]:
    named = overview.by_interest(document)
    gains, rows = thread_scaling.gains([result for _, result in named]), []
    for label, result in named:
        times = {
            overview.phase_title(name): f"{units.seconds(each.median_s)} \u00b1{each.spread:.1%}"
            for name, each in result.phases.items()
        }
        own = {"Reported": text} if (text := overview.reported(result)) else {}
        scaling = thread_scaling.joined_cells(gains, result)
        rows.append({"Case": label, "Status": overview.status_of(result), **times, **scaling, **own})
    return rows, [text for _, text in overview.setting(document)] + run_table.remarks(named)
