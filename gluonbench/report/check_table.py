"""A check in the terminal: findings first, then the counts, then how the sides differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.report import environment, overview
from gluonbench.report.columns import Row, fitted
from gluonbench.report.text import command_text, some_of, wrapped
from gluonbench.results import sides
from gluonbench.results.comparison import FAILING, Comparison, PhaseComparison, seeming
from gluonbench.results.documents import Check

Named = Sequence[tuple[str, Comparison]]
_COLUMNS = ("Phase", "Baseline", "Candidate", "Ratio", "95% interval", "In total", "Verdict")
_FEW = 12  # up to this many cases, even those that did not change get a row
_NAMED_AT_MOST = 5


def sections(check: Check) -> list[str]:
    named = overview.ranked(check)
    is_weighted = any(case.count > 1 for _, case in named)
    findings = [(label, case) for label, case in named if case.verdict in FAILING]
    others = [(label, case) for label, case in named if case.verdict not in FAILING]
    told = [(label, case) for label, case in others if _is_worth_telling(case, check)]
    untold = [case for _, case in others if not _is_worth_telling(case, check)]
    suspects = sum(case.verdict == "inconclusive" for _, case in told)
    crowd = suspects if suspects > _FEW else 0  # too many for each to say what would settle it
    explained = [(label, case) for label, case in told if not (crowd and case.verdict == "inconclusive")]
    return [
        *(_finding(label, case, is_weighted) for label, case in findings),
        _table([(label, case) for label, case in told if case.phases], is_weighted),
        "\n".join([*_remarks(explained, named), *map(wrapped, _advice(check, crowd, untold))]),
        wrapped(_counts(check)),
        _sides(check),
    ]


def _finding(label: str, case: Comparison, is_weighted: bool) -> str:
    lines = [
        wrapped(f"{case.verdict.upper() if case.accepted is None else case.verdict}  {label}", hanging="    ")
    ]
    details = [text for text in (case.reason, _wrong_values(case)) if text]
    details += [
        f"{name} {overview.ratio_text(phase)}, {_times(phase)}: {phase.verdict}"
        for name, phase in case.phases.items()
    ]
    if is_weighted and case.phases:
        details.append(
            f"{_signed(overview.added_s(case))} in total, as it occurs {units.counted(case.count, 'time')}"
        )
    if case.accepted is not None:
        details.append(f"accepted: {case.accepted}")
    lines += [wrapped(text, "  ") for text in details]
    return "\n".join([*lines, *([f"  {command_text(case.command)}"] if case.command else [])])


def _wrong_values(case: Comparison) -> str | None:
    return case.values.reason if case.values and case.values.status == "differ" else None


def _times(phase: PhaseComparison) -> str:
    return f"from {units.seconds(phase.baseline_s or 0)} to {units.seconds(phase.candidate_s or 0)}"


def _signed(seconds: float) -> str:
    return f"{'+' if seconds >= 0 else '-'}{units.seconds(abs(seconds))}"


def _is_worth_telling(case: Comparison, check: Check) -> bool:
    if len(check.comparisons) <= _FEW or case.verdict not in ("same", "inconclusive"):
        return True
    threshold = check.settings.get("threshold")
    percent = threshold if isinstance(threshold, int | float) else 0
    return case.verdict == "inconclusive" and any(seeming(p, percent) for p in case.phases.values())


def _advice(check: Check, crowd: int, untold: Sequence[Comparison]) -> Iterator[str]:
    way_out = "`gluonbench check`" if check.method == "saved" else "a higher --max-time"
    if crowd:
        yield (
            f"inconclusive: {crowd} cases seem changed, but each needs more evidence among so many. "
            f"Use {way_out}, or check fewer with --case."
        )
    undecided = [case for case in untold if case.verdict == "inconclusive"]
    if undecided:
        worst = max((phase.high for case in undecided for phase in case.phases.values()), default=1)
        yield (
            f"inconclusive, and not shown: {units.counted(len(undecided), 'case')} with no clear change. "
            f"Their highest interval ends at {units.three_digits(worst)}. --format csv lists them, and "
            f"{way_out} settles more."
        )
    if any(case.verdict == "differs" and check.fails(case) for case in check.comparisons):
        yield "Where values differ, `gluonbench --python ENV --verify` on each side shows which is right."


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
        "Verdict": phase.verdict,
    }


def _remarks(others: Named, everything: Named) -> list[str]:
    """Summed up by what they say."""
    shared = defaultdict(list)
    for label, case in others:
        if case.reason:
            shared[f"{case.verdict}: {case.reason}"].append(label)
    for label, case in everything:
        if case.values and case.values.status == "not compared" and case.values.reason:
            shared[f"values not compared: {case.values.reason}"].append(label)
        for note in case.notes:
            shared[note].append(label)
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
