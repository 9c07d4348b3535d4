"""For a pull request or a step summary: findings first, and the rest folded."""

from __future__ import annotations

import re

from gluonbench.common import units
from gluonbench.reports import causes, check_text, model_text, overview, ranking, roofline, thread_scaling
from gluonbench.reports.markdown_text import Part, Row, code_block, joined, literal, table
from gluonbench.reports.text import command_text, number_text
from gluonbench.results import sides
from gluonbench.results.ceilings import Ceilings
from gluonbench.results.comparison import CLEARED, FINDING, OPEN, Comparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.model import Model, seconds_in_model
from gluonbench.results.result import PHASES, Result

MOST_BYTES = 60_000  # a comment takes 65,536 characters, and a step summary 1 MiB
MARKS = {"good": ":white_check_mark:", "bad": ":x:", "doubtful": ":warning:"}
_TEXT_COLUMNS = (
    *("Case", "Verdict", "Status", "Phase", "Bound", "Values", "Metrics", "Remarks", "Operator"),
    *("Cause", "Cases"),
)
_UNFOLDED_AT_MOST, _NAMED_AT_MOST = 20, 3


def render(document: Document) -> str:
    tone, headline = overview.outcome(document)
    counts = ", ".join(f"{count:,} {_word(name)}" for name, count in overview.counts(document).items())
    facts = [f"- {side}: {literal(text)}" for side, text in overview.setting(document)]
    facts += [f"- :warning: {literal(warning)}" for warning in overview.warnings(document)]
    top = Part(
        f"## {MARKS[tone]} {headline}\n\n{literal(overview.title(document))}: {counts or 'no cases'}.\n",
        facts,
    )
    body = _check(document) if isinstance(document, Check) else _results(document)
    return joined([top, *body], MOST_BYTES)


def _check(check: Check) -> list[Part]:
    ranked = overview.ranked(check)
    findings, still_open, others = (
        [_comparison_row(check, label, case) for label, case in ranked if case.gate == gate]
        for gate in (FINDING, OPEN, CLEARED)
    )
    commands = [
        f"\n{literal(label)}\n{code_block('sh', [command_text(case.command)])}"
        for label, case in ranked
        if case.command and case.gate == FINDING
    ]
    differences = [
        {"Setting": literal(key), "Baseline": literal(old), "Candidate": literal(new)}
        for key, old, new in sides.differences(check)
    ]
    parts = [
        Part("", [f"- {literal(text)}" for text in [*model_text.sentences(check), *ranking.sentences(check)]])
    ]
    parts.append(Part(check_text.scope(check) if check.comparisons else ""))
    if groups := causes.groups(check):
        parts.append(table(list(map(_group_row, groups)), _TEXT_COLUMNS).under("### Causes"))
    for heading, rows in (("Findings", findings), ("Open cases", still_open)):
        parts += [table(rows, _TEXT_COLUMNS).under(f"### {heading}")] if rows else []
    parts.append(Part("", [f"- {literal(text)}" for text in check_text.advice(check)]))
    parts.append(Part(overview.method(check)))
    if commands:
        parts.append(Part("", commands).folded("Commands that reproduce the findings"))
    if differences:
        parts.append(table(differences, list(differences[0])).under("### How the sides differ"))
    if others:
        parts.append(table(others, _TEXT_COLUMNS).folded(units.counted(len(others), "cleared case")))
    return parts


def _group_row(group: causes.Group) -> Row:
    names = [literal(label) for label, _ in group.members]
    rest = [f"and {len(names) - _NAMED_AT_MOST} more"] * (len(names) > _NAMED_AT_MOST)
    return {
        "Verdict": _word(group.verdict),
        "Cause": literal(group.cause),
        "Added": units.seconds(group.added_s) if group.verdict == "slower" else "",
        "Cases": ", ".join([*names[:_NAMED_AT_MOST], *rest]),
    }


def _comparison_row(check: Check, label: str, case: Comparison) -> Row:
    row = {
        "Case": literal(label),
        "Verdict": _word(check_text.verdict_of(case)) + " (accepted)" * (case.accepted is not None),
    }
    for name in overview.phase_names(check):
        phase, text = case.phases.get(name), ""
        if phase:
            text = overview.ratio_text(phase)
            text = f"**{text}**" if phase.verdict in ("slower", "faster") else text
            if phase.baseline_s and phase.candidate_s:
                text += f"<br>{units.seconds(phase.baseline_s)} &rarr; {units.seconds(phase.candidate_s)}"
        row[overview.phase_title(name)] = text
    row["Count"] = str(case.count) if case.count != 1 else ""
    why = case.explanation.summary if case.explanation else None
    return {**row, "Remarks": _remarks([why, *check_text.established(case), case.accepted, *case.notes])}


def _results(document: Document) -> list[Part]:
    named, ceilings = overview.by_interest(document), getattr(document, "ceilings", None)
    gains = thread_scaling.gains([result for _, result in named])
    findings = [_result_row(label, result, ceilings, gains) for label, result in named if result.is_finding]
    others = [_result_row(label, result, ceilings, gains) for label, result in named if not result.is_finding]
    parts = [table(findings, _TEXT_COLUMNS).under("### Findings")] if findings else []
    if isinstance(document, Model):
        parts += _model(document)
    if others:
        is_folded = bool(parts) or len(others) > _UNFOLDED_AT_MOST
        part, noun = table(others, _TEXT_COLUMNS), "other case" if findings else "case"
        parts.append(part.folded(units.counted(len(others), noun)) if is_folded else part)
        parts.append(Part("A time is the median, &plusmn; half the interquartile range."))
    profiled = [
        {"Case": literal(label), "Phase": _word(phase), **row, "Operator": literal(row["Operator"])}
        for label, result in named
        for phase, profile in result.profile.items()
        for row in causes.profile_rows(profile)
    ]
    parts += [table(profiled, _TEXT_COLUMNS).under("### Profiles")] if profiled else []
    return parts + (_roofline(ceilings, named) if ceilings else [])


def _result_row(label: str, result: Result, ceilings: Ceilings | None, gains: thread_scaling.Gains) -> Row:
    status = overview.status_of(result)
    row = {"Case": literal(label) + " (primary)" * result.primary, "Status": _word(status) * (status != "ok")}
    row.update({"Operator": literal(result.op), "Count": str(result.count) if result.op else ""})
    for name in PHASES:
        phase = result.phases.get(name)
        spread = f" &plusmn;{phase.spread:.1%}" if phase and len(phase.samples_s) > 1 else ""
        row[overview.phase_title(name)] = (
            f"{units.seconds(phase.median_s)}{spread}{' (noisy)' * phase.noisy}" if phase else ""
        )
    phases = [phase for phase in result.phases.values() if phase.median_s]
    for column, work in (("GFLOP/s", "flops"), ("GB/s", "bytes")):
        rates = [(getattr(phase, work) or 0) / phase.median_s / 1e9 for phase in phases]
        row[column] = " / ".join(units.three_digits(r) if r else "-" for r in rates) if any(rates) else ""
    limits = [roofline.standing(ceilings, result, phase) for phase in phases]
    texts = [f"{_share(each)} ({each.bound})" if each else "-" for each in limits]
    return {
        **row,
        **thread_scaling.joined_cells(gains, result),
        "Of limit": " / ".join(texts) if any(limits) else "",
        "Peak": "" if result.peak_memory_bytes is None else units.memory(result.peak_memory_bytes),
        "Growth": units.memory(result.memory_growth_bytes) if result.memory_growth_bytes else "",
        "Values": _word(result.verification.status) if result.verification else "",
        "Error": overview.notable_error(result),
        "Metrics": "<br>".join(
            f"{literal(overview.metric_title(key))} {number_text(v)}" for key, v in result.metrics.items()
        ),
        "Remarks": _remarks([overview.reason_of(result), overview.reported(result), *result.notes]),
    }


def _model(model: Model) -> list[Part]:
    layers_s = sum(map(seconds_in_model, model.results))
    rows = [
        {
            "Operator": literal(op),
            "Layers": str(sum(layer.count for layer in layers)),
            "Time": units.seconds(sum(map(seconds_in_model, layers))),
            "Share": f"{sum(map(seconds_in_model, layers)) / (layers_s or 1):.1%}",
        }
        for op, layers in overview.by_operator(model)
    ]
    figures = Part("", [f"- {name}: {value}" for name, value in overview.model_figures(model)])
    parts = [figures, Part("", [f"- {literal(note)}" for note in model.notes])]
    if model.tuning:
        blocks = [code_block(*recipe) for recipe in overview.tuning_recipe(model.tuning).items()]
        parts.append(Part(f"### Tuning\n\n{literal(overview.tuning_outcome(model.tuning))}\n", blocks))
    return [*parts, *([table(rows, _TEXT_COLUMNS).under("### Time by operator type")] if rows else [])]


def _roofline(ceilings: Ceilings, named: list[tuple[str, Result]]) -> list[Part]:
    found = roofline.standings(ceilings, named)
    rows = [
        {
            "Case": literal(label),
            "Phase": _word(name),
            "Bound": each.bound,
            "Of limit": _share(each),
            "To gain": units.seconds(each.gain_s),
        }
        for label, name, each in roofline.most_to_gain(found, 10)
    ]
    remarks = [f"- {text.replace('>', '&gt;')}" for text in roofline.remarks(found)]
    top = Part(f"### Roofline\n\n{literal(roofline.summary(ceilings))}\n", remarks)
    return [top, *([table(rows, _TEXT_COLUMNS).under("Most to gain in a call:")] if rows else [])]


def _share(standing: roofline.Standing) -> str:
    return standing.text.replace("<", "&lt;").replace(">", "&gt;")


def _remarks(texts: list[str | None]) -> str:
    return "<br>".join(literal(text) for text in texts if text)


def _word(text: str) -> str:
    """One of our own words, unless the file was edited."""
    return text if re.fullmatch(r"[a-z ]+", text) else literal(text)
