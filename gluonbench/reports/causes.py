"""What every format says of profiles and explanations, and the findings in groups that share a cause."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from gluonbench.common import units
from gluonbench.judge import operators
from gluonbench.reports import explanations, overview
from gluonbench.reports.text import shortened
from gluonbench.results.comparison import FINDING, VERDICTS, Comparison
from gluonbench.results.documents import Check
from gluonbench.results.explanation import Explanation, OperatorTimes
from gluonbench.results.profile import OVERHEAD, REORDER, Profile

_LONGEST_SYMBOL = 90
_MOST_OPERATORS = 8


@dataclass
class Group:
    verdict: str
    cause: str
    members: list[tuple[str, Comparison]]  # with their labels, the most added time first

    @property
    def added_s(self) -> float:
        return sum(lost_s(case) for _, case in self.members)

    @property
    def size(self) -> str:
        cases = units.counted(len(self.members), "case")
        return f"{cases}, +{units.seconds(self.added_s)}" if self.verdict == "slower" else cases


def lost_s(case: Comparison) -> float:
    """What its slower phases add, whatever another one saves."""
    slower = {name: phase for name, phase in case.phases.items() if phase.verdict == "slower"}
    return overview.added_s(dataclasses.replace(case, phases=slower))


def groups(check: Check) -> list[Group]:
    """None unless the check was explained. The worst verdict comes first, and then the most added time."""
    if not any(case.explanation for case in check.comparisons):
        return []
    findings = [(label, case) for label, case in overview.ranked(check) if case.gate == FINDING]
    sharing: dict[tuple[str, str], list[tuple[str, Comparison]]] = {}
    for label, case in sorted(findings, key=lambda pair: -lost_s(pair[1])):
        sharing.setdefault((case.verdict, _shared_by(case)), []).append((label, case))
    found = [Group(verdict, _cause(members), members) for (verdict, _), members in sharing.items()]
    return sorted(found, key=lambda group: (VERDICTS.index(group.verdict), -group.added_s))


def _shared_by(case: Comparison) -> str:
    """Operators that one setting helps have one cause. So have an operator's forward and backward pass."""
    explanation = case.explanation
    if case.verdict != "slower":
        return case.reason or "" if case.verdict == "broke" else case.benchmark
    if explanation is None or explanation.cause in (None, OVERHEAD):
        return (explanation and explanation.cause) or ""
    if explanation.remedies:
        return explanation.remedies[0].setting
    return operators.family(explanation.cause or "").removeprefix("backward ")


def _cause(members: Sequence[tuple[str, Comparison]]) -> str:
    first = members[0][1]
    if first.verdict != "slower":
        return first.reason or "" if first.verdict == "broke" else first.benchmark
    if first.explanation is None or first.explanation.cause is None:
        return "no single cause was found"
    if first.explanation.cause == OVERHEAD:
        return "the overhead of Python and the engine"
    names = ", ".join(dict.fromkeys(case.explanation.cause or "" for _, case in members if case.explanation))
    return names + "".join(f"; {remedy.setting} helps" for remedy in first.explanation.remedies[:1])


def evidence(explanation: Explanation) -> list[str]:
    """What stands behind the summary, for the phase that it speaks of."""
    found = []
    if explanation.phase and explanation.cause != OVERHEAD:
        baseline, candidate = (traits(side[explanation.phase]) for side in explanation.profiles.values())
        for name in {**candidate, **baseline}:
            was, now = baseline.get(name, "none"), candidate.get(name, "none")
            found.append(f"{name}: {now}, on both sides" if was == now else f"{name}: {now}; was {was}")
    found += map(explanations.of_remedy, explanation.remedies[1:])
    failed = [each for each in explanation.tried if each not in [r.setting for r in explanation.remedies]]
    return found + [f"not shown to help: {', '.join(failed)}"] * bool(failed)


def traits(profile: Profile) -> dict[str, str]:
    """All of a profile but its operators."""
    reorders = [each for each in profile.kernels if each.primitive == REORDER]
    kernels = [f"{each.primitive} {each.implementation}" for each in profile.kernels if each not in reorders]
    symbols = [f"{shortened(name, _LONGEST_SYMBOL)} ({share:.0%})" for name, share in profile.symbols.items()]
    count, seconds = sum(each.calls for each in reorders), sum(each.seconds for each in reorders)
    found = {
        "oneDNN kernels": ", ".join(kernels),
        "oneDNN reorders": count and f"{count} in {units.seconds(seconds)}",
        "page faults": profile.page_faults >= 1 and f"{profile.page_faults:,.0f} a call",
        "hottest code": ", ".join(symbols),
    }
    return {name: str(text) for name, text in found.items() if text}


def operator_rows(explanation: Explanation, phase: str) -> list[OperatorTimes]:
    """The largest, with the rest as one."""
    rows = [row for row in explanation.operators if row.phase == phase]
    largest = sorted(rows, key=lambda row: -max(row.baseline_s, row.candidate_s))[:_MOST_OPERATORS]
    rest = [row for row in rows if row not in largest]
    sums = sum(row.baseline_s for row in rest), sum(row.candidate_s for row in rest)
    return [row for row in rows if row in largest] + [
        OperatorTimes(f"{len(rest)} others", *sums, phase)
    ] * bool(rest)


def profile_rows(profile: Profile) -> list[dict[str, str]]:
    """For one side, with the overhead last."""
    times = list(profile.operators_s.items())
    rest = times[_MOST_OPERATORS:]
    times[_MOST_OPERATORS:] = [(f"{len(rest)} others", sum(seconds for _, seconds in rest))] * bool(rest)
    times.append((OVERHEAD, max(profile.overhead_s, 0.0)))
    total_s = sum(seconds for _, seconds in times) or 1.0
    return [{"Operator": name, "Time": units.seconds(s), "Share": f"{s / total_s:.0%}"} for name, s in times]
