"""The parts that the reports of several kinds have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gluonbench.reports.report import Cases, Findings, Report, Section
from gluonbench.reports.text import Message, pairs_text
from gluonbench.results.comparison import FINDING, OPEN, Comparison, ValueComparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.result import Result, Verification

_INPUTS_NAMED = 4  # an unrolled network has hundreds


def assembled(
    document: Document, outcome: tuple[str, str], sections: Sequence[Section], is_verdict: bool = True
) -> Report:
    """Makes the report from its tone and headline and its sections, and adds what every document has."""
    title = f"gluonbench {document.kind} {getattr(document, 'name', '')}".strip()
    if document.shard:
        title += f", shard {document.shard[0]}/{document.shard[1]}"
    warnings = list(map(Message, document.warnings))
    if not document.complete:
        what = "block" if document.kind == "profile" else "case"
        warnings.append(Message(f"unfinished: not every {what} was measured"))
    records = {"Environment": document.environment}
    if isinstance(document, Check):
        records = {"Baseline": document.baseline_environment, "Candidate": document.environment}
    records["Settings"] = document.settings
    return Report(title, document.created, *outcome, sections, warnings, records, is_verdict)


def findings(cases: Cases) -> list[Section]:
    gates = {row.gate for row in cases.rows}
    return [
        Section([Findings(cases, gate)], heading, page_order=-1, anchor=anchor)
        for gate, heading, anchor in ((FINDING, "Findings", "findings"), (OPEN, "Open cases", "open"))
        if gate in gates
    ]


def case_details(case: Result | Comparison) -> dict[str, str]:
    return {
        "Id": case.id,
        "Parameters": pairs_text(case.parameters),
        "Variables": pairs_text(case.env),
        "Mode": case.mode or "",
        "Tags": " ".join(case.tags),
    }


def situation_details(values: ValueComparison | Verification | None) -> dict[str, str]:
    if values is None or not values.situations:
        return {}
    return {"Situations": str(len(values.situations)), "Failed in": ", ".join(values.failed_situations)}


def test_name(case: Result | Comparison) -> str:
    return f"{case.name} {case.id}" if case.name else case.id  # only the id is sure to be unique


def shape_text(shape: Sequence[int] | None) -> str:
    return "?" if shape is None else "x".join(map(str, shape)) or "scalar"


def inputs_text(inputs: Mapping[str, Sequence[int]]) -> str:
    named = [f"{name}={shape_text(shape)}" for name, shape in inputs.items()]
    if len(named) > _INPUTS_NAMED:
        named[_INPUTS_NAMED:] = [f"and {len(named) - _INPUTS_NAMED} more inputs"]
    return " ".join(named)
