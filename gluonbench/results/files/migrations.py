"""Fills in what the files of earlier releases lack.

Some of today's fields must be derived from a benchmark's name or a message's text. Only this module does so.
The samples of each release are in tests/stored_files.
"""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import Any

from gluonbench.common import identity
from gluonbench.common.parameters import WORD_KEYS, whole
from gluonbench.results.comparison import CLEARED, FAULTS, FINDING, OPEN, TIME, VALUES, Comparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.model import results_of
from gluonbench.results.result import Result

_DUPLICATE = "only in a cuDNN setting"
_ONLY_IN = {"only in the old file": "old", "only in the new file": "new"}


def migrate(document: Document, data: Mapping[str, Any]) -> None:
    """Completes a document that was just decoded from `data`."""
    if "timing" not in data:
        _from_1_0(document)
    records = [*filter(None, [data.get("whole")]), *data.get("results", ())] if results_of(document) else []
    for result, record in zip(results_of(document), records):
        migrate_result(result, record)
    if isinstance(document, Check) and document.method == "saved":
        for case in document.comparisons:
            case.only_in = case.only_in or _ONLY_IN.get(case.reason or "")


def migrate_result(result: Result, data: Mapping[str, Any]) -> None:
    if "is_quantized" not in data:  # up to 1.1.0, the name chose the roofline's ceiling
        result.is_quantized = "quantized" in result.benchmark.lower()


def _from_1_0(document: Document) -> None:
    document.timing = [1]
    gaps = {
        text.split()[0]
        for text in document.warnings
        if text.startswith(("missing shard", "unfinished shard"))
    }
    document.awaits_other_shards = document.shard is not None and gaps == {"missing"}
    for result in results_of(document):
        reason = result.reason or ""
        result.ran_unexpectedly = reason == "the suite expects it to fail, but it ran"
        result.is_duplicate = result.status == "skipped" and _DUPLICATE in reason
        result.stands_for_file = result.benchmark.endswith(".py")
    if isinstance(document, Check):
        for case in document.comparisons:
            _add_gates(case, is_paired=document.method == "paired")


def _add_gates(case: Comparison, is_paired: bool) -> None:
    for phase in case.phases.values():
        phase.gate = {"slower": FINDING, "inconclusive": OPEN}.get(phase.verdict, CLEARED)
    reason = case.reason or ""
    if case.verdict == "inconclusive" and case.accepted is None:
        case.doubts[TIME] = reason
    if is_paired and case.values and case.values.status == "not compared":
        case.doubts[VALUES] = f"values not compared: {case.values.reason}"
    is_harmless = reason.count("cannot run it") + reason.startswith("each side cannot run it") == 2
    is_harmless = is_harmless or _DUPLICATE in reason or "the suite expects it to fail" in case.notes
    if case.verdict == "not comparable" and not is_harmless:
        case.doubts[FAULTS] = reason


def under_todays_ids(results: list[Result], others: dict[str, Result]) -> dict[str, Result]:
    """Returns `results` by the ids that their work has in `others`.

    In 1.0.0 some values, such as `{shape: 2x8}`, gave one id from a flag and another from a suite.
    """
    ours = {result.id for result in results}
    unmet = {_work_of(other): key for key, other in others.items() if key not in ours}
    return {each.id if each.id in others else unmet.pop(_work_of(each), each.id): each for each in results}


def is_one_value(key: str, ours: Any, theirs: Any) -> bool:
    """Whether two values of a parameter differ only in how a release has spelled them."""
    return bool(_respelled(key, ours) == _respelled(key, theirs))


def _work_of(result: Result) -> str:
    parameters = {key: _respelled(key, value) for key, value in result.parameters.items()}
    return identity.case_id(result.benchmark, parameters, {"mode": result.mode, "env": result.env})


def _respelled(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        said = {name: _respelled(name, item) for name, item in value.items() if item is not None}
        return said["shape"] if list(said) == ["shape"] else said
    if isinstance(value, list):
        return whole(value[0]) if len(value) == 1 else list(map(whole, value))
    if isinstance(value, str) and key in WORD_KEYS:
        return value.lower()
    if isinstance(value, str):
        return posixpath.normpath(value) if key.endswith("file") else value
    return whole(value)
