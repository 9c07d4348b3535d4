"""A document as flat rows in seconds and bytes, for CSV, github-benchmark and `to_rows()`."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from gluonbench.common.sides import SIDES
from gluonbench.common.summary import quantile
from gluonbench.common.text import value_text
from gluonbench.reports import overview, roofline, thread_scaling
from gluonbench.reports.text import labels
from gluonbench.results.capacity import Capacity
from gluonbench.results.ceilings import Ceilings
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.documents import Check, Document, Run
from gluonbench.results.history import History
from gluonbench.results.model import Model
from gluonbench.results.result import Phase, Result, Verification
from gluonbench.results.script_profile import ScriptProfile

Row = dict[str, Any]


def of(document: Document) -> list[Row]:
    """Returns rows that all have the same keys.

    A run, a model or a check has one for each case and phase. A case that was not timed has one whose
    phase is None.
    """
    make: Any = {
        "check": _check_rows,
        "capacity": _capacity_rows,
        "history": _history_rows,
        "profile": _profile_rows,
    }
    rows = make.get(document.kind, _result_rows)(document)
    keys = dict.fromkeys(key for row in rows for key in row)
    return [{key: row.get(key) for key in keys} for row in rows]


def columns(document: Document) -> list[str]:
    """Returns the keys that every row has, for the header of a file without rows."""
    if isinstance(document, Check):
        return ["outcome", *_comparison_row(document, "", Comparison("", "", ""), None, None)]
    return list(_result_row("", Result("", ""), None, None)) if isinstance(document, Run | Model) else ["id"]


def _capacity_rows(capacity: Capacity) -> list[Row]:
    return [
        {
            **{key: value for key, value in dataclasses.asdict(each).items() if key != "latency_s"},
            **{f"{name}_s": each.latency_s.get(name) for name in ("p50", "p99", *capacity.limits_s)},
            "best": each == capacity.best,
        }
        for each in capacity.configurations
    ]


def _profile_rows(profile: ScriptProfile) -> list[Row]:
    """Returns a row for each part of a step, and then one for each block."""
    parts = [{"kind": "part", "name": part, "total_s": seconds} for part, seconds in profile.step_s.items()]
    keys = ("name", "total_s", "root", "path", "type", "calls", "forward_s", "backward_s", "reason")
    return [*parts, *({"kind": "block", **_fields(block, *keys)} for block in profile.blocks)]


def _history_rows(history: History) -> list[Row]:
    rows = [{"kind": "breakage", **dataclasses.asdict(each)} for each in history.breakages]
    for kind, changes in (("step", history.steps), ("shift", history.shifts), ("drift", history.drifts)):
        for each in changes:
            own = {
                key: value
                for key, value in dataclasses.asdict(each).items()
                if key not in ("series", "start", "end")
            }
            rows.append({"kind": kind, **own, "notes": "; ".join(each.notes) or None})
    return rows


def _result_rows(document: Run | Model) -> list[Row]:
    named, ceilings = overview.named_results(document), getattr(document, "ceilings", None)
    chosen = _chosen_parameters([result for _, result in named])
    gains = thread_scaling.gains([result for _, result in named])
    return [
        {
            **_result_row(label, result, name, phase),
            **(_layer(document, result, phase) if isinstance(document, Model) else {}),
            **(_limit(ceilings, result, phase) if ceilings else {}),
            **{f"metric_{key}": value for key, value in result.metrics.items() if name == "forward"},
            **(_fields(gains.get((result.id, name or "")), "speedup", "efficiency") if gains else {}),
            **{f"reported_{key}": _flat(value) for key, value in result.reported.items()},
            **_parameters(result, chosen),
        }
        for label, result in named
        for name, phase in _phases(result)
    ]


def _check_rows(check: Check) -> list[Row]:
    chosen, outcome = _chosen_parameters(check.comparisons), check.outcome
    return [
        {"outcome": outcome, **_comparison_row(check, label, case, name, phase), **_parameters(case, chosen)}
        for label, case in zip(labels(check.comparisons), check.comparisons)
        for name, phase in _phases(case)
    ]


def _phases(case: Result | Comparison) -> list[tuple[str | None, Any]]:
    return list(case.phases.items()) or [(None, None)]


def _result_row(label: str, result: Result, name: str | None, phase: Phase | None) -> Row:
    samples = sorted(phase.samples_s) if phase else []
    shares = {"min_s": 0, "q1_s": 0.25, "q3_s": 0.75, "max_s": 1}
    return {
        "id": result.id,
        "benchmark": result.benchmark,
        "case": label,
        "phase": name,
        "status": result.status,
        **_fields(phase, "median_s"),
        **{key: quantile(samples, share) if samples else None for key, share in shares.items()},
        "runs": len(samples) if phase else None,
        **_fields(phase, "spread", "noisy", "is_disturbed", "first_call_s", "flops", "bytes"),
        "flops_per_s": phase.flops / phase.median_s if phase and phase.flops and phase.median_s else None,
        "bytes_per_s": phase.bytes / phase.median_s if phase and phase.bytes and phase.median_s else None,
        **_fields(result, "setup_s", "peak_memory_bytes", "memory_growth_bytes"),
        "verification": result.verification.status if result.verification else None,
        **_fields(result.verification, "error", "gradient_error"),
        **_situations(result.verification),
        **_fields(result, "primary", "expected_failure"),
        **_description(result),
        "threads": result.threads,
    }


def _comparison_row(
    check: Check, label: str, case: Comparison, name: str | None, phase: PhaseComparison | None
) -> Row:
    memory = {
        f"{side}_{what}_bytes": getattr(getattr(case.memory, what, None), f"{side}_bytes", None)
        for what in ("peak", "growth")
        for side in SIDES
    }
    return {
        "id": case.id,
        "benchmark": case.benchmark,
        "case": label,
        "phase": name,
        "verdict": case.verdict,
        "gate": case.gate,
        "phase_verdict": phase.verdict if phase else None,
        "fails": check.fails(case),
        **_fields(
            phase, "ratio", "low", "high", "baseline_s", "candidate_s", "candidate_measured_s", "p_value"
        ),
        "tail_ratio": phase.tail.ratio if phase and phase.tail else None,
        "pairs": len(phase.pair_ratios) or None if phase else None,
        "values": case.values.status if case.values else None,
        **_fields(case.values, "error"),
        **_situations(case.values),
        "compared": "; ".join(overview.established(case)) or None,
        **_fields(case.explanation, "cause"),
        "explanation": case.explanation.summary if case.explanation else None,
        **memory,
        **_fields(case, "near_floor", "count", "accepted", "command"),
        **_description(case),
    }


def _situations(values: ValueComparison | Verification | None) -> Row:
    return {
        "situations": len(values.situations) or None if values else None,
        "failed_situations": "; ".join(values.failed_situations) or None if values else None,
    }


def _description(case: Result | Comparison) -> Row:
    return {
        "mode": case.mode,
        "reason": overview.reason_of(case),
        "notes": "; ".join(case.notes) or None,
        "tags": " ".join(case.tags) or None,
        "parameters": json.dumps(case.parameters, ensure_ascii=False),
    }


def _layer(model: Model, result: Result, phase: Phase | None) -> Row:
    total_s = phase.median_s * result.count if phase else None
    return {"whole": result is model.whole, "op": result.op, "count": result.count, "total_s": total_s}


def _limit(ceilings: Ceilings, result: Result, phase: Phase | None) -> Row:
    found = roofline.standing(ceilings, result, phase) if phase else None
    return {
        "share_of_limit": found.share if found else None,
        **_fields(found, "bound", "limit_s", "fits_cache"),
    }


def _fields(record: Any, *names: str) -> Row:
    return {name: None if record is None else getattr(record, name) for name in names}


def _chosen_parameters(cases: Sequence[Result | Comparison]) -> list[str]:
    """Returns the parameters that were set or swept. Each gets a column, to group and plot by."""
    return list(dict.fromkeys(key for case in cases for key in case.changed))


def _parameters(case: Result | Comparison, chosen: Sequence[str]) -> Row:
    return {f"param_{key}": _flat(case.parameters.get(key)) for key in chosen}


def _flat(value: Any) -> Any:
    return value_text(value) if isinstance(value, list | tuple | dict) else value
