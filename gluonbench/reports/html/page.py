"""One file that needs no network. Its content security policy lets only its own script run."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from gluonbench import __version__
from gluonbench.common import units
from gluonbench.common.text import printable, value_text
from gluonbench.reports import causes, check_text, model_text, overview, ranking, roofline
from gluonbench.reports.html import bars, case_table, forest, roofline_chart, scaling
from gluonbench.reports.text import command_text, shortened
from gluonbench.results import sides
from gluonbench.results.comparison import FINDING, OPEN
from gluonbench.results.documents import Check, Document, Run
from gluonbench.results.model import Model

TEMPLATES = Path(__file__).parent.with_name("templates")
_MOST_FINDINGS = 20  # spelled out; the table has all


def render(document: Document) -> str:
    tone, headline = overview.outcome(document)
    top = dict(
        title=overview.title(document), setting=overview.setting(document), counts=overview.counts(document)
    )
    parts = _check(document) if isinstance(document, Check) else _results(document)
    return _page(document, document.kind, tone=tone, headline=headline, **top, **parts)


def of_sheet(document: Document, sheet: Any) -> str:
    top = {key: getattr(sheet, key) for key in ("title", "tone", "headline", "setting")}
    return _page(
        document, "sheet", **top, counts={}, findings=[], table=None, sheet=sheet, charts=sheet.charts()
    )


def _page(document: Document, template: str, **parts: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters.update(
        seconds=units.seconds, tone=case_table.tone_of, command=command_text, shortened=shortened
    )
    script, style = ((TEMPLATES / name).read_text(encoding="utf-8") for name in ("table.js", "page.css"))
    return templates.get_template(f"{template}.html").render(
        document=document,
        overview=overview,
        facts=_facts(document),
        most_findings=_MOST_FINDINGS,
        version=__version__,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
        **parts,
    )


def _check(check: Check) -> dict[str, Any]:
    ranked = overview.ranked(check)
    return {
        "findings": [(row, label, case) for row, (label, case) in enumerate(ranked) if case.gate == FINDING],
        "still_open": [(row, label, case) for row, (label, case) in enumerate(ranked) if case.gate == OPEN],
        "check_text": check_text,
        "causes": causes,
        "about_model": model_text.sentences(check),
        "rankings": ranking.sentences(check),
        "groups": causes.groups(check),
        "forest": forest.chart(check, ranked),
        "differences": sides.differences(check),
        "table": case_table.of_comparisons(check, ranked),
    }


def _results(document: Document) -> dict[str, Any]:
    named = overview.by_interest(document)
    parts = {
        "findings": [(row, label, result) for row, (label, result) in enumerate(named) if result.is_finding],
        "table": case_table.of_results(document, named),
    }
    if isinstance(document, Model):
        return {**parts, "bars": bars.charts(document, named)}
    assert isinstance(document, Run)
    curves, more_curves = scaling.charts(named)
    return {
        **parts,
        "curves": curves,
        "more_curves": more_curves,
        "roofline": roofline,
        "rooflines": roofline_chart.charts(document.ceilings, named) if document.ceilings else [],
        "standings": roofline.standings(document.ceilings, named),
    }


def _facts(document: Document) -> dict[str, list[tuple[str, str]]]:
    """Everything recorded about where and how, by heading."""
    records = {"Environment": document.environment}
    if isinstance(document, Check):
        records = {"Baseline": document.baseline_environment, "Candidate": document.environment}
    return {
        heading: [
            (key, " ".join(map(str, value)) if isinstance(value, list) else value_text(value))
            for key, value in record.items()
            if value not in (None, {}, [])
        ]
        for heading, record in {**records, "Settings": document.settings}.items()
    }
