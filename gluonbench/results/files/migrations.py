"""Fills in what files of 1.0.0 lack. They told some things only in sentences, which no other code reads."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import Any

from gluonbench.common import identity
from gluonbench.common.parameters import WORD_KEYS, whole
from gluonbench.results.comparison import CLEARED, FAULTS, FINDING, OPEN, TIME, VALUES, Comparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.model import results_of
from gluonbench.results.observation import Observation, PairTimes
from gluonbench.results.result import Result

_DUPLICATE = "only in a cuDNN setting"


def is_of_first_release(data: dict[str, object]) -> bool:
    return "timing" not in data


def migrate(document: Document) -> None:
    document.timing = [1]
    gaps = {
        text.split()[0]
        for text in document.warnings
        if text.startswith(("missing shard", "unfinished shard"))
    }
    document.awaits_other_shards = document.shard is not None and gaps == {"missing"}
    for result in results_of(document):
        migrate_result(result)
    if isinstance(document, Check):
        is_paired = document.method == "paired"
        document.observations = _observations(document.comparisons) if is_paired else []
        for case in document.comparisons:
            _add_gates(case, is_paired)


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


def migrate_result(result: Result) -> None:
    reason = result.reason or ""
    result.ran_unexpectedly = reason == "the suite expects it to fail, but it ran"
    result.is_duplicate = result.status == "skipped" and _DUPLICATE in reason
    result.is_quantized = "quantized" in result.benchmark.lower()
    result.stands_for_file = result.benchmark.endswith(".py")


def _observations(comparisons: Sequence[Comparison]) -> list[Observation]:
    """Those that would give the same comparisons again. Cases without times are left to be tried anew."""
    found = []
    for case in (case for case in comparisons if case.verdict not in ("broke", "fixed")):
        notes = [note for note in case.notes if not note.startswith("not accepted")]  # that is judged anew
        for pair in range(min((len(phase.pair_ratios) for phase in case.phases.values()), default=0)):
            phases = {
                name: PairTimes(phase.pair_ratios[pair], phase.baseline_s or 0.0, phase.candidate_s or 0.0)
                for name, phase in case.phases.items()
            }
            found.append(Observation(case.id, phases, values=case.values, mode=case.mode, notes=notes))
    return found


def under_todays_ids(results: list[Result], others: dict[str, Result]) -> dict[str, Result]:
    """In 1.0.0 some values, such as `{shape: 2x8}`, gave one id from a flag and another from a suite."""
    ours = {result.id for result in results}
    unmet = {_work_of(other): key for key, other in others.items() if key not in ours}
    return {each.id if each.id in others else unmet.pop(_work_of(each), each.id): each for each in results}


def is_one_value(key: str, ours: Any, theirs: Any) -> bool:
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
    if isinstance(value, str):
        return (
            value.lower()
            if key in WORD_KEYS
            else posixpath.normpath(value)
            if key.endswith("file")
            else value
        )
    return whole(value)
