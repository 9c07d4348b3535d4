"""What every format says of a check: its outcome, and what was established about each case."""

from __future__ import annotations

import json
from collections import Counter

from gluonbench.common import units
from gluonbench.results.comparison import (
    CLEARED,
    FAULTS,
    FINDING,
    MEMORY,
    OPEN,
    TIME,
    VALUES,
    VERDICTS,
    WAIVERS,
    WORK,
    Comparison,
    PhaseComparison,
    ValueComparison,
)
from gluonbench.results.documents import Check

NOT_SLOWER = "not slower"
_TONES = {"failed": "bad", "undecided": "doubtful", "passed": "good"}
_OPEN_ABOUT = {
    VALUES: "with values that were not compared",
    MEMORY: "with memory that was not compared",
    FAULTS: "not run, or not reliably, on both sides",
    WORK: "with other work or conditions in the two files",
}


def headline(check: Check) -> tuple[str, str]:
    """A tone (good, bad or doubtful) and a sentence that begins with the outcome."""
    cases = check.comparisons
    among, still_open = units.counted(len(cases), "case"), [case for case in cases if case.gate == OPEN]
    if check.outcome == "failed":
        found = Counter(case.verdict for case in cases if case.gate == FINDING)
        findings = ", ".join(f"{found[name]:,} {name}" for name in VERDICTS if found[name])
        text = f"Failed: {findings}, of {among}" + f"; {len(still_open):,} more open" * bool(still_open)
    elif check.outcome == "passed":
        accepted = sum(case.accepted is not None for case in cases)
        untimed = sum(not case.is_checked for case in cases)
        text = f"Passed: no regression in {units.counted(len(cases) - untimed, 'case')}"
        text += f", beyond {accepted:,} accepted" * bool(accepted) + f"; {untimed:,} not compared" * bool(
            untimed
        )
    elif not any(case.is_checked for case in cases):
        text = "Undecided: nothing could be compared"
    else:
        said = [f"{len(still_open):,} of {among} open ({_open_about(still_open)})"] if still_open else []
        text = f"Undecided: {', and '.join([*said, *(['the check is unfinished'] * (not check.complete))])}"
    return _TONES[check.outcome], "; ".join([text, *_reservations(check)])


def _reservations(check: Check) -> list[str]:
    """What a reader of the outcome alone would otherwise take for granted."""
    timed = [case for case in check.comparisons if case.phases and case.gate != FINDING]
    said = []
    if unwatched := sum(case.too_few_calls for case in timed):
        among = "" if unwatched == len(check.comparisons) else f" in {units.counted(unwatched, 'case')}"
        said.append(f"only the typical time was judged{among}")
    if timed and not any(_has_values(case) or VALUES in case.doubts for case in check.comparisons):
        said.append("no values were compared")
    if check.has_equal_sides:
        said.append("both sides are the same build with the same settings")
    if check.model and check.model.has_random_weights:
        said.append("the weights are random")
    return said


def _has_values(case: Comparison) -> bool:
    return case.values is not None and case.values.status != "not compared"


def _open_about(cases: list[Comparison]) -> str:
    kinds = Counter(kind for case in cases for kind in case.doubts)
    highs = [
        p.worst.high for case in cases if TIME in case.doubts for p in case.phases.values() if p.gate == OPEN
    ]
    words = {TIME: f"could be up to {max(highs, default=1) - 1:.0%} slower", **_OPEN_ABOUT}
    return ", ".join(f"{kinds[kind]:,} {text}" for kind, text in words.items() if kinds[kind])


def scope(check: Check) -> str:
    """What was compared, over all cases."""
    timed = [case for case in check.comparisons if case.phases]
    agreeing = [case.values for case in timed if case.values and case.values.status == "agree"]
    lacking = sum(case.values is None or case.values.status == "not compared" for case in timed)
    parts = [f"Times were compared in {units.counted(len(timed), 'case')}"]
    if unwatched := sum(case.too_few_calls for case in timed):
        parts[0] += f", in {unwatched:,} with too few calls to rule out slow ones"
    if agreeing:
        nouns = Counter(noun for each in agreeing for noun in each.compared)
        error = max((each.error for each in agreeing if each.error is not None), default=None)
        among = ", ".join(f"{noun} in {count:,}" for noun, count in nouns.most_common())
        parts.append(f"values agree in {len(agreeing):,}{_margin(error)}" + f" ({among})" * bool(among))
    if lacking:
        parts.append(f"values not compared in {lacking:,}")
    if weighed := sum(case.memory is not None for case in timed):
        parts.append(f"memory was compared in {weighed:,}")
    return f"{'; '.join(parts)}."


def verdict_of(judged: Comparison | PhaseComparison) -> str:
    phases = list(judged.phases.values()) if isinstance(judged, Comparison) else [judged]
    is_cleared = (
        judged.verdict == "inconclusive" and phases and all(phase.gate == CLEARED for phase in phases)
    )
    is_of_other_work = isinstance(judged, Comparison) and WORK in judged.doubts
    return NOT_SLOWER if is_cleared and not is_of_other_work else judged.verdict


def values_text(values: ValueComparison | None) -> str | None:
    if values is None or values.status == "differ":
        return values.reason if values else None
    if values.status != "agree":
        return f"values not compared: {values.reason}"
    exact = [noun for noun in values.compared if noun != "distributions"]
    said = [f"{_listed(exact)} agree{_margin(values.error)}"] if exact or not values.compared else []
    said += ["the random results have the same distribution"] * (len(exact) < len(values.compared))
    return "; ".join(said) + (f" ({values.reason})" if values.reason else "")


def _listed(nouns: list[str]) -> str:
    *others, last = nouns or ["values"]
    return f"{', '.join(others)} and {last}" if others else "state values" if last == "state" else last


def _margin(error: float | None) -> str:
    return "" if error is None else f", to {error:.1g} relative to the baseline" if error else ", exactly"


def memory_text(case: Comparison) -> str | None:
    if case.memory is None:
        return None
    amounts = {"peak memory": case.memory.peak, "growth in a call": case.memory.growth}
    return ", ".join(
        f"{name} from {units.memory(each.baseline_bytes)} to {units.memory(each.candidate_bytes)}"
        for name, each in amounts.items()
        if each
    )


def established(case: Comparison) -> list[str]:
    """All that is said of a case beside its times, each thing once."""
    doubts = case.doubts.values() if case.gate == OPEN else ()
    memory = None if case.verdict == "heavier" else memory_text(case)
    said = (case.reason, *doubts, values_text(case.values), memory, _unfinished_phases(case))
    entry = accepting_entry(case)
    way_out = entry and f"to accept it, pass --accept a file with the line: {entry}"
    return list(dict.fromkeys(filter(None, (*said, way_out))))


def accepting_entry(case: Comparison) -> str | None:
    """The line of an --accept file for a case that more time would not decide."""
    keys = dict.fromkeys(f"{WAIVERS[kind]}: false" for kind in case.doubts if kind in WAIVERS)
    if case.gate != OPEN or not keys or (case.values and case.values.is_own_failure):
        return None
    return f"- {{case: {json.dumps(case.id, ensure_ascii=False)}, reason: WHY, {', '.join(keys)}}}"


def _unfinished_phases(case: Comparison) -> str | None:
    names = [name for name, phase in case.phases.items() if verdict_of(phase) == "inconclusive"]
    if not names or case.gate != FINDING or WORK in case.doubts:
        return None
    return f"{_listed(names)} stayed inconclusive, because a case is measured no further once it is a finding"


def advice(check: Check) -> list[str]:
    unsettled = (case.values for case in check.comparisons if case.gate != CLEARED)
    return list(dict.fromkeys(values.advice for values in unsettled if values and values.advice))
