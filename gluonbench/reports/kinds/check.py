"""The report of `check` and `compare`."""

from __future__ import annotations

from collections import Counter

from gluonbench.common import units
from gluonbench.reports import causes, environment, overview
from gluonbench.reports.charts import forest
from gluonbench.reports.kinds import checked_model, comparisons, ranking, shared
from gluonbench.reports.overview import NamedComparisons
from gluonbench.reports.report import (
    Cases,
    Charts,
    Code,
    Fact,
    Group,
    Groups,
    Report,
    Section,
    Sentences,
    Table,
    Tally,
)
from gluonbench.reports.text import Message
from gluonbench.results import sides
from gluonbench.results.comparison import (
    CLEARED,
    FAULTS,
    FINDING,
    MEMORY,
    OPEN,
    TIME,
    VALUES,
    WORK,
    Comparison,
)
from gluonbench.results.documents import Check

_TONES = {"failed": "bad", "undecided": "doubtful", "passed": "good"}
_OPEN_ABOUT = {
    VALUES: "with values that were not compared",
    MEMORY: "with memory that was not compared",
    FAULTS: "not run, or not reliably, on both sides",
    WORK: "with other work or conditions in the two files",
}


def report(check: Check) -> Report:
    named = overview.ranked(check)
    cases = comparisons.table(check, named)
    old, new = check.baseline_environment, check.environment
    setting = [
        Fact("Baseline", [environment.summary(old, other=new)], in_terminal=False),
        Fact("Candidate", [environment.summary(new, other=old)], in_terminal=False),
        Fact("Model", checked_model.sentences(check)),
    ]
    unsettled = [case.values for case in check.comparisons if case.values and case.gate != CLEARED]
    advice = dict.fromkeys(Message(values.advice) for values in unsettled if values.advice)
    sections = [
        Section(setting),
        *_causes(check, named, cases),
        *shared.findings(cases),
        Section([Charts(lambda: forest.charts(named, cases.band, cases.caption))]),
        Section([cases], "Cases", page_order=1),
        Section([Fact("Advice", list(advice))]),
        *_accepting(named),
        Section([_tally(check), Fact("Compared", [_scope(check)])]),
        Section([_differences(check)], "How the sides differ", anchor="differences"),
        *(Section([Fact("Ranking", lines)]) for lines in ranking.rankings(check)),
    ]
    return shared.assembled(check, (_TONES[check.outcome], headline(check)), sections)


def headline(check: Check) -> str:
    """Returns a sentence that begins with the outcome."""
    cases = check.comparisons
    among, still_open = units.counted(len(cases), "case"), [case for case in cases if case.gate == OPEN]
    if check.outcome == "failed":
        found = overview.counts(case.verdict for case in cases if case.gate == FINDING)
        text = f"Failed: {overview.counts_text(found)}, of {among}"
        if still_open:
            text += f"; {len(still_open):,} more open"
    elif check.outcome == "passed":
        unchecked = sum(not case.is_checked for case in cases)
        text = f"Passed: no regression in {units.counted(len(cases) - unchecked, 'case')}"
        if accepted := sum(case.accepted is not None for case in cases):
            text += f", beyond {accepted:,} accepted"
        if unchecked:
            text += f"; {unchecked:,} not compared"
    elif not any(case.is_checked for case in cases):
        text = "Undecided: nothing could be compared"
    else:
        said = [f"{len(still_open):,} of {among} open ({_open_about(still_open)})"] if still_open else []
        if not check.complete:
            said.append("the check is unfinished")
        text = f"Undecided: {', and '.join(said)}"
    return "; ".join([text, *_reservations(check)])


def _reservations(check: Check) -> list[str]:
    """Returns what a reader of the outcome alone would otherwise take for granted."""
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
    phases = [phase for case in cases if TIME in case.doubts for phase in case.phases.values()]
    highest = max((phase.worst.high for phase in phases if phase.gate == OPEN), default=1)
    time = f"could be up to {highest - 1:.0%} slower" if highest > 1 else "with too few pairs for a verdict"
    words = {TIME: time, **_OPEN_ABOUT}
    return ", ".join(f"{kinds[kind]:,} {text}" for kind, text in words.items() if kinds[kind])


def _causes(check: Check, named: NamedComparisons, cases: Cases) -> list[Section]:
    rows = {id(case): row for (_, case), row in zip(named, cases.rows)}
    groups = []
    for group in causes.groups(check):
        members = [
            (rows[id(case)], case.explanation.summary if case.explanation else overview.reason_of(case) or "")
            for _, case in group.members
        ]
        groups.append(Group(group.verdict, group.cause, group.size, members))
    heading = "Causes, with the time that their cases add in one call each:"
    return [Section([Groups(groups)], heading, is_headed_in_terminal=True, page_order=-1)] if groups else []


def _accepting(named: NamedComparisons) -> list[Section]:
    entries = [entry for _, case in named if (entry := overview.accepting_entry(case))]
    if rest := entries[comparisons.FEW :]:
        entries[comparisons.FEW :] = [f"# and {len(rest):,} more, which --format csv lists"]
    heading = "To accept what could not be compared, put this in a file, and pass --accept FILE:"
    return [Section([Code("yaml", entries)], heading, is_headed_in_terminal=True)] if entries else []


def _tally(check: Check) -> Tally:
    counts = overview.counts(map(overview.verdict_of, check.comparisons))
    text = f"{units.counted(len(check.comparisons), 'case')}: {overview.counts_text(counts)}"
    if accepted := sum(case.accepted is not None for case in check.comparisons):
        text += f" ({accepted:,} accepted)"
    if (percent := comparisons.threshold(check)) is not None:
        text += f". Threshold {percent:g}%"
    return Tally(counts, f"{text}.")


def _scope(check: Check) -> str:
    """Says what was compared, over all cases."""
    timed = [case for case in check.comparisons if case.phases]
    parts = [f"Times were compared in {units.counted(len(timed), 'case')}"]
    if unwatched := sum(case.too_few_calls for case in timed):
        parts[0] += f", in {unwatched:,} with too few calls to rule out slow ones"
    if agreeing := [case.values for case in timed if case.values and case.values.status == "agree"]:
        error = max((each.error for each in agreeing if each.error is not None), default=None)
        parts.append(f"values agree in {len(agreeing):,}{overview.error_text(error)}")
        if nouns := Counter(noun for each in agreeing for noun in each.compared):
            parts[-1] += f" ({', '.join(f'{noun} in {count:,}' for noun, count in nouns.most_common())})"
    if lacking := sum(not _has_values(case) for case in timed):
        parts.append(f"values not compared in {lacking:,}")
    if weighed := sum(case.memory is not None for case in timed):
        parts.append(f"memory was compared in {weighed:,}")
    return f"{'; '.join(parts)}."


def _differences(check: Check) -> Table | Sentences:
    found, old, new = sides.differences(check), check.baseline_environment, check.environment
    if origin := environment.origin_of(old, new):
        found = [("build", origin, environment.origin_of(new, old) or "-"), *found]
    if not found:
        return Sentences([f"Both sides: {environment.summary(new)}"])
    rows = [(key, {"Baseline": was, "Candidate": now}) for key, was, now in found]
    return Table.of("Sides differ in", rows, words=("Baseline", "Candidate"), wraps=True)
