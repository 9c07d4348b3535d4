"""The order of a document's cases, and the words for one case, which reports and flat rows share."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Iterable

from gluonbench.common import units
from gluonbench.options.settings import DEFAULT_THRESHOLD
from gluonbench.reports.text import Message, first_few, labels
from gluonbench.results.comparison import (
    CLEARED,
    FAILING,
    FINDING,
    FIRST_CALL,
    OPEN,
    VERDICTS,
    WAIVERS,
    WORK,
    Comparison,
    PhaseComparison,
    Tail,
    ValueComparison,
    seeming,
)
from gluonbench.results.documents import Check, Run
from gluonbench.results.model import Model, seconds_in_model
from gluonbench.results.result import FAULTS, NOT_VERIFIED, STATUSES, WRONG_VALUES, Result

NamedResults = list[tuple[str, Result]]  # each with its label
NamedComparisons = list[tuple[str, Comparison]]
EXPECTED_FAILURE, NOT_SLOWER = "expected failure", "not slower"
SEEMS = {"slower": "seems slower", "faster": "seems faster"}  # by its interval, but not yet a verdict
NOT_TRIED = ("unsupported", "skipped")
_WORST_FIRST = (
    *(
        *FAILING,
        SEEMS["slower"],
        "inconclusive",
        "fixed",
        "faster",
        SEEMS["faster"],
        "same",
        NOT_SLOWER,
        VERDICTS[-1],
    ),
    *(*FAULTS, WRONG_VALUES, NOT_VERIFIED, *STATUSES, EXPECTED_FAILURE),
)


def named_results(document: Run | Model) -> NamedResults:
    """Returns a run's results in their order, or a model's whole and then its layers by total time."""
    named = list(zip(labels(document.results), document.results))
    if isinstance(document, Run):
        return named
    named.sort(key=lambda pair: -seconds_in_model(pair[1]))
    return [("whole model", document.whole), *named] if document.whole else named


def ranked(check: Check) -> NamedComparisons:
    """Returns the findings first, then the open cases, and within a verdict the largest change first."""
    is_weighted = is_of_layers(check)

    def rank(pair: tuple[str, Comparison]) -> tuple[int, int, float]:
        case = pair[1]
        changes = [math.log(phase.worst.ratio) for phase in case.phases.values() if phase.ratio > 0]
        if is_weighted:
            changes = [added_s(case)]
        size = max(changes if case.verdict == "slower" else map(abs, changes), default=0.0)
        return (FINDING, OPEN, CLEARED).index(case.gate), _position(verdict_of(case)), -size

    return sorted(zip(labels(check.comparisons), check.comparisons), key=rank)


def is_of_layers(check: Check) -> bool:
    return any(case.count > 1 for case in check.comparisons) or bool(check.model and check.comparisons[1:])


def added_s(case: Comparison) -> float:
    """Returns what the change costs, as often as the case occurs. It is negative where it saves."""
    steady = [phase for name, phase in case.phases.items() if name != FIRST_CALL]
    return case.count * sum((phase.worst.ratio - 1) * (phase.baseline_s or 0) for phase in steady)


def counts(statuses: Iterable[str]) -> dict[str, int]:
    """Counts statuses or verdicts, and puts the worst first."""
    found = Counter(statuses)
    return {name: found[name] for name in sorted(found, key=_position)}


def counts_text(found: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in found.items()) or "none"


def _position(name: str) -> int:
    return _WORST_FIRST.index(name) if name in _WORST_FIRST else len(_WORST_FIRST)


def status_of(result: Result) -> str:
    """Returns the status that people are shown, which takes in --verify and the suite's expectation."""
    if result.expected_failure:
        return EXPECTED_FAILURE
    if result.status == "ok" and result.is_finding and result.verification:
        return WRONG_VALUES if result.verification.status == "failed" else NOT_VERIFIED
    return result.status


def verdict_of(judged: Comparison | PhaseComparison) -> str:
    """Returns the verdict that people are shown, which says what is known of an inconclusive case."""
    if judged.verdict != "inconclusive" or (isinstance(judged, Comparison) and WORK in judged.doubts):
        return judged.verdict
    phases = list(judged.phases.values()) if isinstance(judged, Comparison) else [judged]
    seems = {seeming(phase, DEFAULT_THRESHOLD) for phase in phases}
    if {phase.gate for phase in phases} == {CLEARED}:
        return SEEMS["faster"] if "faster" in seems else NOT_SLOWER
    return SEEMS["slower"] if "slower" in seems else judged.verdict


def tone_of(status: str) -> str:
    """Returns good, bad, doubtful or muted, for a status or a verdict."""
    if status in ("ok", "same", NOT_SLOWER, SEEMS["faster"], *NOT_TRIED, "not comparable", EXPECTED_FAILURE):
        return "muted"
    return {"faster": "good", "fixed": "good", "inconclusive": "doubtful", SEEMS["slower"]: "doubtful"}.get(
        status, "bad"
    )


def reason_of(case: Result | Comparison) -> str | None:
    values = case.values if isinstance(case, Comparison) else case.verification
    if values and values.status in ("differ", "failed", NOT_VERIFIED):
        return case.reason or values.reason
    return case.reason


def briefly(case: Result | Comparison, text: str) -> str:
    """Shortens the lists of situations in a text about a case. The file and the CSV's `reason` name all."""
    if isinstance(case, Comparison):
        names = [each.situation for each in case.values.outcomes] if case.values else []
    else:
        names = case.verification.failed_situations if case.verification else []
    if first_few(names) == names:
        return text
    name = "|".join(map(re.escape, names))
    listed = rf"(?<=\(in )(?:{name})(?:, (?:{name}))+(?=\))"
    return re.sub(listed, lambda found: ", ".join(first_few(found[0].split(", "))), text)


def interval_text(low: float, high: float) -> str:
    return f"{units.three_digits(low)} to {units.three_digits(high)}"


def ratio_text(phase: PhaseComparison | Tail) -> str:
    return f"{units.three_digits(phase.ratio)}x ({interval_text(phase.low, phase.high)})"


def established(case: Comparison) -> list[str]:
    """Returns all that is known of a case beside its times, each thing once."""
    doubts = map(Message, case.doubts.values()) if case.gate == OPEN else ()
    values = _values_text(case.values)
    if values and values in (case.reason or ""):
        values = None
    said = [case.reason and briefly(case, case.reason), *doubts, values and briefly(case, values)]
    said += [_memory_text(case), _unfinished_phases(case)]
    if entry := accepting_entry(case):
        said.append(f"to accept it, pass --accept a file with the line: {entry}")
    return list(dict.fromkeys(filter(None, said)))


def accepting_entry(case: Comparison) -> str | None:
    """Returns the line of an --accept file for a case that more time would not decide."""
    keys = dict.fromkeys(f"{WAIVERS[kind]}: false" for kind in case.doubts if kind in WAIVERS)
    if case.gate != OPEN or not keys or (case.values and case.values.is_own_failure):
        return None
    return f"- {{case: {json.dumps(case.id, ensure_ascii=False)}, reason: WHY, {', '.join(keys)}}}"


def error_text(error: float | None) -> str:
    """Returns how closely values agree, as the end of a sentence."""
    if error is None:
        return ""
    return f", to {error:.1g} relative to the baseline" if error else ", exactly"


def _values_text(values: ValueComparison | None) -> str | None:
    if values is None or values.status == "differ":
        return values.reason if values else None
    if values.status != "agree":
        return values.reason and f"values not compared: {values.reason}"
    exact = [noun for noun in values.compared if noun != "distributions"]
    said = [f"{_listed(exact)} agree{error_text(values.error)}"] if exact or not values.compared else []
    if "distributions" in values.compared:
        said.append("the random results have the same distribution")
    return "; ".join(said) + (f" ({values.reason})" if values.reason else "")


def _listed(nouns: list[str]) -> str:
    *others, last = nouns or ["values"]
    if others:
        return f"{', '.join(others)} and {last}"
    return "state values" if last == "state" else last


def _memory_text(case: Comparison) -> str | None:
    if case.memory is None or case.verdict == "heavier":  # whose reason has the amounts
        return None
    amounts = {
        "peak memory": case.memory.peak,
        "growth in a call": case.memory.growth,
        "growth for a new shape": case.memory.new_shapes,
        "growth for a new thread": case.memory.new_threads,
    }
    return ", ".join(
        f"{name} from {units.memory(each.baseline_bytes)} to {units.memory(each.candidate_bytes)}"
        for name, each in amounts.items()
        if each and (each.baseline_bytes or each.candidate_bytes)
    )


def _unfinished_phases(case: Comparison) -> str | None:
    names = [name for name, phase in case.phases.items() if phase.gate == OPEN]
    if not names or case.gate != FINDING or WORK in case.doubts:
        return None
    return f"{_listed(names)} stayed undecided, because a case is measured no further once it is a finding"
