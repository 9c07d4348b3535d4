"""Groups the findings of a check by their cause, and shows the profiles with which --explain backs it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from gluonbench.common import units
from gluonbench.common.sides import SIDES
from gluonbench.judge import operators
from gluonbench.reports import explanations, grouping, overview
from gluonbench.reports.overview import NamedComparisons
from gluonbench.reports.report import Cell, Row, Table
from gluonbench.reports.text import phase_title, shortened
from gluonbench.results.comparison import FINDING, VERDICTS, Comparison
from gluonbench.results.documents import Check
from gluonbench.results.explanation import Explanation, OperatorTimes
from gluonbench.results.profile import MOST_EXCESS, OVERHEAD, REORDER, Profile
from gluonbench.results.result import Result

_LONGEST_SYMBOL = 90
_MOST_OPERATORS = 8


@dataclass
class Group:
    verdict: str
    cause: str
    members: NamedComparisons  # the one that shows the cause best comes first

    @property
    def added_s(self) -> float:
        return sum(_lost_s(case) for _, case in self.members) if self.verdict == "slower" else 0.0

    @property
    def size(self) -> str:
        cases = units.counted(len(self.members), "case")
        return f"{cases}, +{units.seconds(self.added_s)}" if self.verdict == "slower" else cases


def _lost_s(case: Comparison) -> float:
    """Returns the time that a case's slower phases add, whatever another one saves."""
    slower = {name: phase for name, phase in case.phases.items() if phase.verdict == "slower"}
    return overview.added_s(dataclasses.replace(case, phases=slower))


def groups(check: Check, named: NamedComparisons | None = None) -> list[Group]:
    """Returns the findings' groups by worst verdict, and then by added time or by their number of cases."""
    named = named or overview.ranked(check)
    found = []
    for verdict in ("broke", "differs"):
        for cause, members in grouping.by_cause(named, verdict):
            if findings := [(label, case) for label, case in members if case.gate == FINDING]:
                found.append(Group(verdict, cause, findings))
    sharing: dict[tuple[str, str], NamedComparisons] = {}
    for label, case in sorted(named, key=lambda pair: -_lost_s(pair[1])):
        if case.gate != FINDING:
            continue
        if case.verdict == "heavier" or (case.memory and case.memory.heavier):
            sharing.setdefault(("heavier", case.benchmark), []).append((label, case))
        if case.verdict == "slower" or any(phase.gate == FINDING for phase in case.phases.values()):
            sharing.setdefault(("slower", _shared_by(case)), []).append((label, case))
    found += [
        Group(verdict, _cause(members) if verdict == "slower" else key, members)
        for (verdict, key), members in sharing.items()
    ]
    return sorted(found, key=lambda group: (VERDICTS.index(group.verdict), -group.added_s))


def _shared_by(case: Comparison) -> str:
    """Returns a slowdown's key. An operator's two passes share one, as do those that one setting helps."""
    explanation = case.explanation
    if explanation is None:
        return case.benchmark
    if explanation.cause in (None, OVERHEAD):
        return explanation.cause or ""
    if explanation.remedies:
        return explanation.remedies[0].setting
    return operators.family(explanation.cause or "").removeprefix("backward ")


def _cause(members: NamedComparisons) -> str:
    first = members[0][1]
    if first.explanation is None:
        return first.benchmark
    if first.explanation.cause is None:
        return "no single cause was found"
    if first.explanation.cause == OVERHEAD:
        return "the overhead of Python and the engine"
    names = ", ".join(dict.fromkeys(case.explanation.cause or "" for _, case in members if case.explanation))
    return names + "".join(f"; {remedy.setting} helps" for remedy in first.explanation.remedies[:1])


def evidence(explanation: Explanation) -> list[str]:
    """Returns the lines that back the summary, for the phase that it speaks of."""
    found = []
    if explanation.phase and explanation.cause != OVERHEAD:
        baseline, candidate = (_traits(side[explanation.phase]) for side in explanation.profiles.values())
        for name in {**candidate, **baseline}:
            was, now = baseline.get(name, "none"), candidate.get(name, "none")
            found.append(f"{name}: {now}, on both sides" if was == now else f"{name}: {now}; was {was}")
    found += map(explanations.of_remedy, explanation.remedies[1:])
    failed = [each for each in explanation.tried if each not in [r.setting for r in explanation.remedies]]
    return [*found, f"not shown to help: {', '.join(failed)}"] if failed else found


def _traits(profile: Profile) -> dict[str, str]:
    """Describes all of a profile but its operators."""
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


def _caveat(profile: Profile, median_s: float) -> str | None:
    total_s = sum(profile.operators_s.values())
    if profile.is_disturbed:
        return "other programs disturbed the profile, so its times are rough"
    if total_s > MOST_EXCESS * median_s:
        return (
            f"the operators add up to {units.seconds(total_s)}, and the timed call took "
            f"{units.seconds(median_s)}. They ran at the same time, or more slowly under the profiler"
        )
    return None


def profile_table(label: str, result: Result) -> Table:
    """Shows where the phases of one case spend their time, with the overhead last."""
    rows, notes = [], []
    for phase, profile in result.profile.items():
        times = list(profile.operators_s.items())
        if rest := times[_MOST_OPERATORS:]:
            times[_MOST_OPERATORS:] = [(f"{len(rest)} others", sum(seconds for _, seconds in rest))]
        times.append((OVERHEAD, max(profile.overhead_s, 0.0)))
        total_s = sum(seconds for _, seconds in times) or 1.0
        rows += [
            (name, {"Phase": phase, "Time": units.seconds(seconds), "Share": f"{seconds / total_s:.0%}"})
            for name, seconds in times
        ]
        if phase in result.phases and (caveat := _caveat(profile, result.phases[phase].median_s)):
            notes.append(f"{phase}: {caveat}.")
        notes += [f"{phase}, {name}: {text}" for name, text in _traits(profile).items()]
    return Table.of("Operator", rows, words=["Phase"], title=f"Profile of {label}", notes=notes)


def paired_profiles(explanation: Explanation) -> list[Table]:
    """Sets the two sides' profiles next to each other, in a table for each phase."""
    baseline, candidate = (explanation.profiles.get(side, {}) for side in SIDES)
    return [
        _paired(explanation, name, baseline[name], candidate[name]) for name in candidate if name in baseline
    ]


def _paired(explanation: Explanation, phase: str, *sides: Profile) -> Table:
    longest_s = max(max(side.wall_s, sum(side.operators_s.values())) for side in sides) or 1.0

    def bar(seconds: float, tone: str = "") -> Cell:
        return Cell(units.seconds(seconds) if seconds else "-", tone=tone, bar=seconds / longest_s)

    rows = []
    for each in _largest_operators(explanation, phase):
        tone = "bad" if (phase, each.name) == (explanation.phase, explanation.cause) else ""
        cells = {"Baseline": bar(each.baseline_s), "Candidate": bar(each.candidate_s, tone)}
        rows.append(Row(each.name, cells, subtitle=f"was {each.baseline_name}" if each.baseline_name else ""))
    columns = ["Baseline", "Candidate"]
    rows.append(Row("wall time", {key: bar(side.wall_s, "muted") for key, side in zip(columns, sides)}))
    was, now = map(_traits, sides)
    rows += [
        Row(name, {"Baseline": Cell(was.get(name, "-")), "Candidate": Cell(now.get(name, "-"))})
        for name in {**was, **now}
    ]
    return Table(phase_title(phase), rows, columns)


def _largest_operators(explanation: Explanation, phase: str) -> list[OperatorTimes]:
    """Returns the operators that take longest, and the others summed up as one."""
    rows = [row for row in explanation.operators if row.phase == phase]
    largest = sorted(rows, key=lambda row: -max(row.baseline_s, row.candidate_s))[:_MOST_OPERATORS]
    kept, rest = [row for row in rows if row in largest], [row for row in rows if row not in largest]
    sums = sum(row.baseline_s for row in rest), sum(row.candidate_s for row in rest)
    return [*kept, OperatorTimes(f"{len(rest)} others", *sums, phase)] if rest else kept
