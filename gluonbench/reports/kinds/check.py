"""The report of `check` and `compare`."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence

from gluonbench.common import units
from gluonbench.reports import causes, environment, grouping, overview
from gluonbench.reports.charts import forest
from gluonbench.reports.kinds import checked_model, comparisons, ranking, shared
from gluonbench.reports.overview import NamedComparisons
from gluonbench.reports.report import (
    Block,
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
from gluonbench.reports.text import Message, some_of
from gluonbench.results import sides
from gluonbench.results.comparison import (
    BOTH,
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

_MOST_CAUSES, _MOST_EXAMPLES, _MOST_LISTED = 50, 15, 15  # for each verdict
_TONES = {"failed": "bad", "undecided": "doubtful", "passed": "good"}
_OPEN_ABOUT = {
    VALUES: "with values that were not compared",
    MEMORY: "with memory that was not compared",
    FAULTS: "not run, or not reliably, on both sides",
    WORK: "with other work or conditions in the two files",
}


def report(check: Check) -> Report:
    named = overview.ranked(check)
    groups = causes.groups(check, named)
    cases = comparisons.table(check, named, _examples(named, groups))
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
        *_causes(named, groups, cases),
        *shared.findings(cases),
        Section([Charts(lambda: forest.charts(named, cases.band, cases.caption))]),
        Section([cases], "Cases", page_order=1),
        *_listed(named, "fixed", "Fixed in the candidate:"),
        *_listed(named, BOTH, "Faults of both builds, which are no findings:"),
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
    has_passing = any(case.is_checked and case.gate != FINDING for case in check.comparisons)
    if has_passing and not any(case.phases for case in check.comparisons):
        said.append("no times were compared")
    if has_passing and not any(_has_values(case) or VALUES in case.doubts for case in check.comparisons):
        said.append("no values were compared")
    elif has_passing and (wanted := check.settings.get("situation")):
        said.append(f"values were compared only in {', '.join(wanted)}")
    if check.has_equal_sides:
        said.append("both sides are the same build with the same settings")
    if check.model and check.model.has_random_weights:
        said.append("the weights are random")
    return said


def _has_values(case: Comparison) -> bool:
    return case.values is not None and (case.values.status != "not compared" or bool(case.values.situations))


def _open_about(cases: list[Comparison]) -> str:
    kinds = Counter(kind for case in cases for kind in case.doubts)
    phases = [phase for case in cases if TIME in case.doubts for phase in case.phases.values()]
    highest = max((phase.highest for phase in phases if phase.gate == OPEN), default=1)
    time = f"could be {units.slowdown(highest)}" if highest > 1 else "with too few pairs for a verdict"
    if 2 * sum(phase.is_disturbed for phase in phases if phase.gate == OPEN) >= max(kinds[TIME], 1):
        time = "disturbed by other programs"
    words = {TIME: time, **_OPEN_ABOUT}
    return ", ".join(f"{kinds[kind]:,} {text}" for kind, text in words.items() if kinds[kind])


def _of_each_verdict(groups: Sequence[causes.Group]) -> list[list[causes.Group]]:
    return [list(alike) for _, alike in itertools.groupby(groups, lambda group: group.verdict)]


def _examples(named: NamedComparisons, groups: Sequence[causes.Group]) -> set[int]:
    """Returns the id() of the findings that are told in full. Among many, that is one for each cause."""
    findings = {id(case) for _, case in named if case.gate == FINDING}
    if len(findings) <= comparisons.FEW or not groups:
        return findings
    return {id(group.members[0][1]) for alike in _of_each_verdict(groups) for group in alike[:_MOST_EXAMPLES]}


def _causes(named: NamedComparisons, groups: Sequence[causes.Group], cases: Cases) -> list[Section]:
    """Returns no section where it would only repeat a few findings."""
    findings = [row for row in cases.rows if row.gate == FINDING]
    is_explained = any(case.explanation for _, case in named)
    is_shared = any(len({case.benchmark for _, case in group.members}) > 1 for group in groups)
    if not groups or not (is_explained or is_shared or len(findings) > comparisons.FEW):
        return []
    rows, shown = {id(case): row for (_, case), row in zip(named, cases.rows)}, []
    for alike in _of_each_verdict(groups):
        if rest := alike[_MOST_CAUSES:]:
            others = list({id(pair[1]): pair for group in rest for pair in group.members}.values())
            alike[_MOST_CAUSES:] = [
                causes.Group(rest[0].verdict, units.counted(len(rest), "other cause"), others)
            ]
        for group in alike:
            members = [
                (rows[id(case)], case.explanation.summary if case.explanation else rows[id(case)].reason)
                for _, case in group.members
            ]
            shown.append(Group(group.verdict, group.cause, group.size, members))
    blocks: list[Block] = [Groups(shown)]
    if any(row.is_summed_up for row in findings):
        rest_text = f"The HTML report's table and --format csv have all {len(findings):,} findings."
        blocks.append(Sentences([f"Examples of these causes follow. {rest_text}"]))
    is_slower = groups[-1].verdict == "slower"
    heading = "Causes, with the time that their cases add in one call each:" if is_slower else "Causes:"
    return [Section(blocks, heading, is_headed_in_terminal=True, page_order=-1)]


def _listed(named: NamedComparisons, verdict: str, heading: str) -> list[Section]:
    """Gives a line to each cause of what is no finding."""
    groups = grouping.by_cause(named, verdict)
    lines = [f"{cause}: {some_of([label for label, _ in members], 3)}" for cause, members in groups]
    if rest := groups[_MOST_LISTED:]:
        cases = units.counted(len({id(case) for _, members in rest for _, case in members}), "case")
        causes_left = units.counted(len(rest), "other cause")
        lines[_MOST_LISTED:] = [f"{causes_left} in {cases}, which the JSON has under values.outcomes"]
    return [Section([Sentences(lines)], heading, is_headed_in_terminal=True)] if lines else []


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
    checked = [case for case in check.comparisons if case.is_checked]
    times = f"Times were compared in {units.counted(len(timed), 'case')}"
    parts = [times if timed else "No times were compared"]
    if unwatched := sum(case.too_few_calls for case in timed):
        parts[0] += f", in {unwatched:,} with too few calls to rule out slow ones"
    compared = [case.values for case in checked if case.values]
    if agreeing := [each for each in compared if each.status == "agree" and not each.failed_situations]:
        error = max((each.error for each in agreeing if each.error is not None), default=None)
        count = f"{len(agreeing):,}" if timed else units.counted(len(agreeing), "case")
        parts.append(f"values agree in {count}{overview.error_text(error)}")
        if nouns := Counter(noun for each in agreeing for noun in each.compared):
            parts[-1] += f" ({', '.join(f'{noun} in {count:,}' for noun, count in nouns.most_common())})"
    counts = [len(each.situations) for each in compared if each.situations]
    if max(counts, default=0) > 1:
        among = f" of {len(counts):,} cases" if counts[1:] else ""
        parts.append(f"values were compared in {sum(counts):,} situations{among}")
    if lacking := sum(not _has_values(case) for case in checked):
        parts.append(f"values not compared in {lacking:,}")
    if weighed := sum(case.memory is not None for case in check.comparisons):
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
