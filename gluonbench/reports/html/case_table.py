"""The table of cases as data. The page's script sorts and filters it, and builds only the rows in view."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.common import units
from gluonbench.common.summary import quantile
from gluonbench.common.text import printable, value_text
from gluonbench.reports import causes, check_text, overview, roofline, thread_scaling
from gluonbench.reports.html import forest
from gluonbench.reports.text import command_text, number_text, shortened
from gluonbench.results.comparison import FIRST_CALL, OPEN, Comparison, PhaseComparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.model import Model, seconds_in_model
from gluonbench.results.profile import Profile
from gluonbench.results.result import NOT_VERIFIED, PHASES, Phase, Result

# `text`, and optionally `small` text, a number to `sort` by, a `tone`, a `histogram` or an `interval`.
Cell = dict[str, Any]
Row = tuple[dict[str, Cell | None], dict[str, Any]]  # cells by column, and details by name
_ON_A_PHONE = ("Case", "Forward", "Backward")
# Every histogram spans the same range around its median, so that their widths compare.
_BINS, _REACH = 31, 1.5
_LONGEST_DETAIL = 2000


def of_results(document: Document, named: Sequence[tuple[str, Result]]) -> dict[str, Any]:
    gains = thread_scaling.gains([result for _, result in named])
    return _table(
        [_result_row(document, label, result, gains) for label, result in named],
        [overview.status_of(result) for _, result in named],
    )


def of_comparisons(check: Check, ranked: Sequence[tuple[str, Comparison]]) -> dict[str, Any]:
    rows = [_comparison_row(check, label, case) for label, case in ranked]
    return {
        **_table(rows, [check_text.verdict_of(case) for _, case in ranked]),
        "band": forest.threshold_band(check),
    }


def tone_of(status: str) -> str:
    if status in (
        "ok",
        "same",
        check_text.NOT_SLOWER,
        "unsupported",
        "skipped",
        "not comparable",
        overview.EXPECTED_FAILURE,
    ):
        return "muted"
    return {"faster": "good", "fixed": "good", "inconclusive": "doubtful"}.get(status, "bad")


def histogram(phase: Phase) -> str:
    """A digit for each bin's height. What lies beyond the range lands in the bin at its end."""
    counts = [0] * _BINS
    for sample in phase.samples_s:
        place = math.log(max(sample / phase.median_s, 1e-9), _REACH)
        counts[min(max(round((place + 1) / 2 * (_BINS - 1)), 0), _BINS - 1)] += 1
    tallest = max(counts)
    return "".join(str(math.ceil(9 * count / tallest)) for count in counts)


def _table(rows: Sequence[Row], statuses: Sequence[str]) -> dict[str, Any]:
    filled = {column for cells, _ in rows for column, cell in cells.items() if cell}
    columns = [c for c in dict.fromkeys(column for cells, _ in rows for column in cells) if c in filled]
    return {
        "columns": [
            {
                "title": shortened(column, 40),
                "numeric": any("sort" in (cells.get(column) or {}) for cells, _ in rows),
                "minor": column not in _ON_A_PHONE,
            }
            for column in columns
        ],
        "rows": [
            {
                "status": status,
                "cells": [cells.get(column) for column in columns],
                "details": {printable(name): text for name, text in details.items() if text},
            }
            for (cells, details), status in zip(rows, statuses)
        ],
    }


def _result_row(document: Document, label: str, result: Result, gains: thread_scaling.Gains) -> Row:
    status, verification, origin = overview.status_of(result), result.verification, result.provenance
    is_primary = result.primary and not isinstance(document, Model)
    badge = [status, tone_of(status)] if status != "ok" else ["primary", "series0"] if is_primary else None
    cells: dict[str, Cell | None] = {"Case": _case(label, badge)}
    cells["Operator"] = {"text": shortened(result.op, 40)} if result.op else None
    if isinstance(document, Model):
        is_layer = result is not document.whole
        cells["Count"] = _figure(str(result.count), result.count) if is_layer else None
        total_s = seconds_in_model(result)
        cells["In the model"] = _figure(units.seconds(total_s), total_s) if total_s else None
    cells.update({overview.phase_title(name): _time(result.phases.get(name)) for name in PHASES})
    cells.update({name: {"text": text} for name, text in thread_scaling.joined_cells(gains, result).items()})
    phases = [phase for phase in result.phases.values() if phase.median_s > 0]
    for column, work in (("GFLOP/s", "flops"), ("GB/s", "bytes")):
        rates = [(getattr(phase, work) or 0) / phase.median_s / 1e9 for phase in phases]
        cells[column] = _by_phase([(units.three_digits(rate), rate) if rate else None for rate in rates])
    limits = [roofline.standing(getattr(document, "ceilings", None), result, phase) for phase in phases]
    cells["Of limit"] = _by_phase([(f"{e.text} {e.bound}", e.share or 1) if e else None for e in limits])
    peak = result.peak_memory_bytes
    cells["Peak"] = None if peak is None else _figure(units.memory(peak), peak)
    growth = result.memory_growth_bytes
    cells["Growth"] = _figure(units.memory(growth), growth) if growth else None
    cells["Values"] = _values(verification.status, overview.notable_error(result)) if verification else None
    cells.update(
        {
            f"{overview.metric_title(name)} ": _figure(number_text(value), value)
            for name, value in result.metrics.items()
        }
    )
    details = {
        **_description(result),
        **{overview.phase_title(name): _distribution(phase) for name, phase in result.phases.items()},
        **{f"{name.capitalize()} profile": _profile(profile) for name, profile in result.profile.items()},
        "Reported": overview.reported(result),
        "Set-up": result.setup_s and units.seconds(result.setup_s),
        "Outputs": " ".join(map(value_text, result.output_shapes)),
        "Cut short": result.cut_short and "by --max-time, while more samples were wanted",
        "Provenance": _pairs(origin) if isinstance(origin, dict) else origin and _text(value_text(origin)),
    }
    return cells, details


def _comparison_row(check: Check, label: str, case: Comparison) -> Row:
    accepted, is_open, verdict = case.accepted is not None, case.gate == OPEN, check_text.verdict_of(case)
    tone = "bad" if check.fails(case) else "doubtful" if accepted or is_open else tone_of(verdict)
    error = f"{case.values.error:.2g}" if case.values and case.values.error else ""
    cells: dict[str, Cell | None] = {
        "Case": _case(label, [printable(verdict) + ", accepted" * accepted + ", open" * is_open, tone]),
        "Count": _figure(str(case.count), case.count) if case.count != 1 else None,
        **{overview.phase_title(name): _ratio(case.phases.get(name)) for name in (*PHASES, FIRST_CALL)},
    }
    for side in ("baseline", "candidate"):
        times = [getattr(phase, f"{side}_s") for name, phase in case.phases.items() if name != FIRST_CALL]
        cells[side.capitalize()] = _by_phase(
            [(units.seconds(time), time) if time else None for time in times]
        )
    cells["Values"] = _values(case.values.status, error) if case.values else None
    details = {
        **_description(case),
        "Compared": _text(
            "; ".join(text for text in check_text.established(case) if text != overview.reason_of(case))
        ),
        "Why": case.explanation and _lines([case.explanation.summary, *causes.evidence(case.explanation)]),
        "Accepted": _text(case.accepted or ""),
        **{
            f"{overview.phase_title(name)} by pair": " ".join(map(units.three_digits, phase.pair_ratios))
            for name, phase in case.phases.items()
        },
        "Reproduce": case.command and command_text(case.command),
    }
    return cells, details


def _description(case: Result | Comparison) -> dict[str, str]:
    return {
        "Reason": _text(overview.reason_of(case) or ""),
        "Notes": _text("; ".join(case.notes)),
        "Id": _text(case.id),
        "Parameters": _pairs(case.parameters),
        "Variables": _pairs(case.env),
        "Mode": _text(case.mode or ""),
        "Tags": _text(" ".join(case.tags)),
    }


def _case(label: str, badge: list[str] | None) -> Cell:
    return {"text": shortened(label, 300), **({"badge": badge} if badge else {})}


def _figure(text: str, value: float, **more: Any) -> Cell:
    return {"text": text, "sort": float(f"{value:.6g}"), **{key: v for key, v in more.items() if v}}


def _by_phase(figures: Sequence[tuple[str, float] | None]) -> Cell | None:
    """Forward above backward; the first that has a figure decides the order."""
    texts, first = [each[0] if each else "-" for each in figures], next(filter(None, figures), None)
    return _figure(texts[0], first[1], small=" ".join(texts[1:])) if first else None


def _time(phase: Phase | None) -> Cell | None:
    if phase is None:
        return None
    has_many = len(phase.samples_s) > 1 and phase.median_s > 0
    return _figure(
        units.seconds(phase.median_s),
        phase.median_s,
        small=has_many and f"{'noisy ' * phase.noisy}\u00b1{phase.spread:.1%}",
        tone=phase.noisy and "doubtful",
        histogram=has_many and histogram(phase),
    )


def _ratio(phase: PhaseComparison | None) -> Cell | None:
    if phase is None:
        return None
    ratio, _, interval = overview.ratio_text(phase).partition(" ")
    bounds = [float(f"{value:.4g}") for value in (phase.low, phase.ratio, phase.high)]
    return _figure(
        ratio,
        phase.ratio,
        small=interval.strip("()"),
        tone=forest.TONES.get(check_text.verdict_of(phase)),
        interval=bounds,
    )


def _values(status: str, error: str) -> Cell:
    cell = {"text": printable(status), "small": error and f"relative error {error}"}
    return {**cell, "tone": "bad"} if status in ("failed", NOT_VERIFIED, "differ") else cell


def _distribution(phase: Phase) -> str:
    samples = sorted(phase.samples_s)
    first = [f"first call {units.seconds(phase.first_call_s)}"] if phase.first_call_s else []
    if not samples:
        return ", ".join(first)
    least, q1, q3, most = (units.seconds(quantile(samples, share)) for share in (0, 0.25, 0.75, 1))
    spans = [f"{units.counted(len(samples), 'run')} of {least} to {most}", f"half within {q1} to {q3}"]
    return ", ".join([*spans, *first])


def _profile(profile: Profile) -> str:
    operators = [f"{row['Operator']}: {row['Time']}, {row['Share']}" for row in causes.profile_rows(profile)]
    return _lines([*operators, *(f"{name}: {text}" for name, text in causes.traits(profile).items())])


def _lines(lines: Sequence[str]) -> str:
    return "\n".join(map(_text, lines))


def _pairs(values: Mapping[str, Any]) -> str:
    return _text(" ".join(f"{key}={value_text(value)}" for key, value in values.items()))


def _text(text: str) -> str:
    return shortened(text, _LONGEST_DETAIL)
