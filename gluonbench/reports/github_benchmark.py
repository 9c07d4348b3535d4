"""What github-action-benchmark reads with `tool: customSmallerIsBetter`.

It matches entries across commits by name and compares their bare values, so a name is the case's id,
and the unit never follows the size of the value.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from gluonbench.common.text import printable
from gluonbench.reports import check_text, environment, overview
from gluonbench.results.documents import Check, Document


def render(document: Document) -> str:
    entries = _ratios(document) if isinstance(document, Check) else _times(document)
    return json.dumps(list(entries), indent=2, allow_nan=False) + "\n"


def _times(document: Document) -> Iterator[dict[str, Any]]:
    where = environment.summary(document.environment)
    for label, result in overview.named_results(document):
        for name, phase in result.phases.items():
            median_ms = phase.median_s * 1e3
            extra = [label, f"median of {len(phase.samples_s)} runs", where]
            yield _entry(
                f"{result.id} {name}", "ms", median_ms, f"\u00b1 {median_ms * phase.spread:.3g}", extra
            )


def _ratios(check: Check) -> Iterator[dict[str, Any]]:
    headline = check_text.headline(check)[1]
    for label, case in overview.ranked(check):
        for name, phase in case.phases.items():
            interval = f"{phase.low:.3g} to {phase.high:.3g}"
            yield _entry(
                f"{case.id} {name}",
                "x baseline",
                phase.ratio,
                interval,
                [headline, label, check_text.verdict_of(phase), *check_text.established(case)],
            )


def _entry(name: str, unit: str, value: float, spread: str, extra: list[str]) -> dict[str, Any]:
    return {
        "name": re.sub(r"[`|<>]", "_", printable(name)),  # the action puts it into a Markdown table as it is
        "unit": unit,
        "value": value,
        "range": spread,
        "extra": "\n".join(map(printable, extra)),
    }
