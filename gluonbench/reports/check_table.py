"""A check in the terminal: the outcome, the findings, the counts, and how the sides differ."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from tabulate import tabulate

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports import causes, check_text, environment, model_text, overview, ranking
from gluonbench.reports.columns import Row, fitted
from gluonbench.reports.text import command_text, some_of, wrapped
from gluonbench.results import sides
from gluonbench.results.comparison import FAILING, OPEN, VALUES, Comparison, PhaseComparison
from gluonbench.results.documents import Check

Named = Sequence[tuple[str, Comparison]]
_COLUMNS = ("Phase", "Baseline", "Candidate", "Ratio", "95% interval", "In total", "Verdict")
_FEW = 12  # up to this many cases, even those that did not change get a row
_NAMED_AT_MOST = 5


def sections(check: Check) -> list[str]:
    named = overview.ranked(check)
    is_weighted = overview.is_of_layers(check)
    findings = [(label, case) for label, case in named if case.verdict in FAILING]
    others = [(label, case) for label, case in named if case.verdict not in FAILING]
    still_open = [case for _, case in others if case.gate == OPEN]
    is_few = len(named) <= _FEW
    # Among many, only the cases that changed, and the open ones that could be worst, get a row.
    shown = {id(case) for case in sorted(still_open, key=_reach, reverse=True)[:_FEW]}
    told = [
        (label, case)
        for label, case in others
        if is_few or id(case) in shown or (case.gate != OPEN and case.verdict not in ("same", "inconclusive"))
    ]
    unshown = [f"{len(still_open) - _FEW:,} more cases are open; --format csv lists them."] * (
        len(still_open) > _FEW
    )
    return [
        wrapped(f"{check_text.headline(check)[1]}."),
        "\n".join(map(wrapped, model_text.sentences(check))),
        _causes(check),
        *(_finding(label, case, is_weighted) for label, case in findings),
        _table([(label, case) for label, case in told if case.phases], is_weighted),
        "\n".join([*_remarks(told, named), *map(wrapped, [*unshown, *check_text.advice(check)])]),
        _accepting([case for _, case in others]),
        "\n".join(map(wrapped, [_counts(check), check_text.scope(check)])),
        _sides(check),
        *(
            "\n".join([wrapped(first), *(wrapped(text, "  ") for text in others)])
            for first, *others in ranking.rankings(check)
        ),
    ]


def _accepting(cases: Sequence[Comparison]) -> str:
    """Not wrapped, so that it can be pasted."""
    entries = [printable(entry) for case in cases if (entry := check_text.accepting_entry(case))]
    if not entries:
        return ""
    rest = [f"# and {len(entries) - _FEW:,} more, which --format csv lists"] if len(entries) > _FEW else []
    heading = "To accept what could not be compared, put this in a file, and pass --accept FILE:"
    return "\n".join([heading, *entries[:_FEW], *rest])


def _causes(check: Check) -> str:
    lines = []
    for number, group in enumerate(causes.groups(check), 1):
        names = [label for label, _ in group.members]
        rest = f"; and {len(names) - _NAMED_AT_MOST} more" * (len(names) > _NAMED_AT_MOST)
        lines.append(wrapped(f"{number:2}. {group.verdict}: {group.cause} ({group.size})", hanging="    "))
        lines.append(wrapped("; ".join(names[:_NAMED_AT_MOST]) + rest, " " * 6, hanging=""))
    return (
        "\n".join(["Causes, with the time that their cases add in one call each:", *lines]) if lines else ""
    )


def _reach(case: Comparison) -> float:
    """How much slower an open case could be. One without times could be anything."""
    return max((phase.worst.high for phase in case.phases.values()), default=math.inf)


def _finding(label: str, case: Comparison, is_weighted: bool) -> str:
    lines = [
        wrapped(f"{case.verdict.upper() if case.accepted is None else case.verdict}  {label}", hanging="    ")
    ]
    details = check_text.established(case)
    details += [
        f"{name} {overview.ratio_text(phase)}, {_times(phase)}{_in_all(phase)}: "
        f"{check_text.verdict_of(phase)}"
        for name, phase in case.phases.items()
    ]
    if is_weighted and case.phases:
        details.append(
            f"{_signed(overview.added_s(case))} in total, as it occurs {units.counted(case.count, 'time')}"
        )
    if case.explanation:
        details += [f"why: {case.explanation.summary}", *causes.evidence(case.explanation)]
    if case.accepted is not None:
        details.append(f"accepted: {case.accepted}")
    lines += [wrapped(text, "  ") for text in details]
    return "\n".join([*lines, *([f"  {command_text(case.command)}"] if case.command else [])])


def _in_all(phase: PhaseComparison) -> str:
    return f", and {overview.ratio_text(phase.tail)} with its slow calls" if phase.tail else ""


def _times(phase: PhaseComparison) -> str:
    return f"from {units.seconds(phase.baseline_s or 0)} to {units.seconds(phase.candidate_s or 0)}"


def _signed(seconds: float) -> str:
    return f"{'+' if seconds >= 0 else '-'}{units.seconds(abs(seconds))}"


def _table(named: Named, is_weighted: bool) -> str:
    groups = [(label, [_row(name, phase) for name, phase in case.phases.items()]) for label, case in named]
    for (_, case), (_, rows) in zip(named, groups):
        rows[0]["In total"] = _signed(overview.added_s(case)) if is_weighted else ""
    return (
        fitted("Case", groups, _COLUMNS, left=("Phase", "Verdict"), expendable=("Candidate",))
        if groups
        else ""
    )


def _row(name: str, phase: PhaseComparison) -> Row:
    return {
        "Phase": name,
        "Baseline": units.seconds(phase.baseline_s or 0),
        "Candidate": units.seconds(phase.candidate_s or 0),
        "Ratio": units.three_digits(phase.ratio),
        "95% interval": f"{units.three_digits(phase.low)} to {units.three_digits(phase.high)}",
        "Verdict": check_text.verdict_of(phase),
    }


def _remarks(others: Named, everything: Named) -> list[str]:
    """Summed up by what they say."""
    shared = defaultdict(list)
    for label, case in others:
        if case.gate == OPEN:
            for text in (text for kind, text in case.doubts.items() if kind != VALUES):
                shared[f"open: {text}"].append(label)
        elif case.reason:
            shared[f"{case.verdict}: {case.reason}"].append(label)
        if case.accepted:
            shared[f"accepted: {case.accepted}"].append(label)
    for label, case in everything:
        if case.values and case.values.status == "not compared" and case.verdict not in FAILING:
            shared[f"values not compared: {case.values.reason}"].append(label)
        for note in case.notes:
            shared[f"note: {note}"].append(label)
    return [
        wrapped(f"{text} ({some_of(cases, len(cases) if 'only in the' in text else _NAMED_AT_MOST)})")
        for text, cases in shared.items()
    ]


def _counts(check: Check) -> str:
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in overview.counts(check).items()) or "none"
    accepted = sum(case.accepted is not None for case in check.comparisons)
    threshold = check.settings.get("threshold")
    return (
        f"{units.counted(len(check.comparisons), 'case')}: {tally}"
        + (f" ({accepted:,} accepted)" if accepted else "")
        + (f". Threshold {threshold:g}%." if isinstance(threshold, int | float) else ".")
    )


def _sides(check: Check) -> str:
    rows = [[printable(cell) for cell in row] for row in sides.differences(check)]
    if not rows:
        return wrapped(f"Both sides: {environment.summary(check.environment)}")
    headers = ("Sides differ in", "Baseline", "Candidate")
    return tabulate(rows, headers, maxcolwidths=[30, 32, 32], disable_numparse=True)
