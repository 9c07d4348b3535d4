"""The table of a check: a comparison's row, and which rows and remarks the terminal has room for."""

from __future__ import annotations

import math
from collections.abc import Collection

from gluonbench.common import units
from gluonbench.judge import situations
from gluonbench.reports import causes, overview
from gluonbench.reports.kinds import shared
from gluonbench.reports.overview import NamedComparisons
from gluonbench.reports.report import CaseRow, Cases, Cell, Cells, Test
from gluonbench.reports.text import Message, by_remark, command_text, phase_title, some_of
from gluonbench.results.comparison import CLEARED, FAILING, FINDING, OPEN, VALUES, Comparison, PhaseComparison
from gluonbench.results.documents import Check

FEW = 12  # up to this many cases, even those that did not change get a row in the terminal
_NAMED_AT_MOST, _MOST_REMARKS = 5, 30


def table(check: Check, named: NamedComparisons, examples: Collection[int]) -> Cases:
    """`examples` has the id() of the findings that stand for all."""
    is_weighted = overview.is_of_layers(check)
    rows = [_row(check, label, case, is_weighted) for label, case in named]
    still_open = sorted(
        (case for _, case in named if case.gate == OPEN and case.verdict not in FAILING),
        key=_reach,
        reverse=True,
    )
    accepted = [case for _, case in named if case.verdict in FAILING and case.gate != FINDING]
    if len(accepted) > FEW:
        accepted = list({case.accepted: case for case in reversed(accepted)}.values())
    in_full = {*examples, *map(id, accepted)}
    # Among many, only the cases that changed, and the open ones that could be worst, get a row.
    worst, told = set(map(id, still_open[:FEW])), []
    for row, (label, case) in zip(rows, named):
        if case.verdict in FAILING:
            row.is_summed_up = id(case) not in in_full
            row.is_minor = not (row.is_summed_up and case.verdict == "slower")
            is_told = row.is_summed_up and case.gate != FINDING
        else:
            row.is_summed_up = len(named) > FEW and case.gate == CLEARED and not case.phases
            has_changed = case.gate != OPEN and case.verdict not in ("same", "inconclusive")
            is_told = len(named) <= FEW or id(case) in worst or has_changed
            row.is_minor = not (is_told and case.phases)
        if is_told:
            told.append((label, case))
    digest = _digest(told, named)
    if len(still_open) > FEW:
        digest.append(f"{len(still_open) - FEW:,} more cases are open; --format csv lists them.")
    caption, band = "A ratio is the candidate's time over the baseline's, with its 95% interval.", None
    if percent := threshold(check):
        caption += f" The threshold is {percent:g}%."
        band = 1 / (1 + percent / 100), 1 + percent / 100
    if check.method == "saved":
        caption += " These are saved runs, not measured in turns: weak evidence."
    return Cases(
        "Case",
        columns=("Phase", "Baseline", "Candidate", "Ratio", "95% interval", "In total", "Verdict"),
        rows=rows,
        words=("Phase", "Verdict", "Values"),
        expendable=("Candidate",),
        page_columns=("Count", "Change", "Baseline", "Candidate", "In total", "Values"),
        lead="Change",
        status_title="Verdict",
        caption=caption if any(case.phases for _, case in named) else "",
        digest=digest,
        band=band,
    )


def threshold(check: Check) -> float | None:
    percent = check.settings.get("threshold") if check.settings.get("times", True) else None
    return percent if isinstance(percent, int | float) else None


def _reach(case: Comparison) -> float:
    """Returns how much slower an open case could be. One without times could be anything."""
    return max((phase.highest for phase in case.phases.values()), default=math.inf)


def _row(check: Check, label: str, case: Comparison, is_weighted: bool) -> CaseRow:
    verdict, is_open, is_accepted = overview.verdict_of(case), case.gate == OPEN, case.accepted is not None
    marks = [mark for mark, applies in (("accepted", is_accepted), ("open", is_open)) if applies]
    tone = "doubtful" if marks else overview.tone_of(verdict)
    cells, known, conclusions = _case_cells(case, is_weighted), overview.established(case), []
    if case.explanation:
        conclusions += [f"why: {case.explanation.summary}", *causes.evidence(case.explanation)]
    if is_accepted:
        conclusions.append(f"accepted: {case.accepted}")
    paragraph = []
    if case.verdict in FAILING:
        paragraph = [f"{case.verdict if is_accepted else case.verdict.upper()}  {label}", *known]
        paragraph += [_phase_sentence(name, phase) for name, phase in case.phases.items()]
        if "In total" in cells:
            paragraph.append(
                f"{cells['In total'].text} in total, as it occurs {units.counted(case.count, 'time')}"
            )
        paragraph += conclusions
    doubts = Message("; ".join(case.doubts.values()) if is_open else "")
    deciding = {name: phase for name, phase in case.phases.items() if phase.verdict == case.verdict}
    ratios = ", ".join(
        f"{name} {overview.ratio_text(phase)}" for name, phase in (deciding or case.phases).items()
    )
    seconds = sum(phase.candidate_s or 0 for phase in case.phases.values())
    is_skipped = is_open or case.verdict == "not comparable"
    return CaseRow(
        label,
        cells,
        {name: _phase_cells(name, phase) for name, phase in case.phases.items()},
        status=verdict,
        badge=", ".join([verdict, *marks]),
        tone="bad" if check.fails(case) else tone,
        gate=case.gate,
        test=Test(case.benchmark, shared.test_name(case), seconds, check.fails(case), is_skipped),
        reason=doubts or overview.briefly(case, overview.reason_of(case) or ratios),
        remarks=[*known, *conclusions, *(Message(overview.briefly(case, note)) for note in case.notes)],
        details=lambda: _details(case),
        profiles=causes.paired_profiles(case.explanation) if case.explanation else [],
        command=command_text(case.command or ""),
        paragraph=paragraph,
    )


def _case_cells(case: Comparison, is_weighted: bool) -> Cells:
    cells = {} if case.count == 1 else {"Count": Cell(str(case.count), case.count)}
    if is_weighted and case.phases:
        added_s = overview.added_s(case)
        cells["In total"] = Cell(f"{'+' if added_s >= 0 else '-'}{units.seconds(abs(added_s))}", added_s)
    if values := case.values:
        note = f"(error {values.error:.2g})" if values.error else ""
        cells["Values"] = Cell(values.status, tone="bad" if values.status == "differ" else "", note=note)
    return cells


def _phase_cells(name: str, phase: PhaseComparison) -> Cells:
    verdict, interval = overview.verdict_of(phase), overview.interval_text(phase.low, phase.high)
    ratio, tone = units.three_digits(phase.ratio), overview.tone_of(verdict)
    return {
        "Phase": Cell(name),
        "Baseline": Cell(units.seconds(phase.baseline_s or 0), phase.baseline_s),
        "Candidate": Cell(units.seconds(phase.candidate_s or 0), phase.candidate_s),
        "Ratio": Cell(ratio),
        "Change": Cell(f"{ratio}x", phase.ratio, tone, f"({interval})", interval=(phase.low, phase.high)),
        "95% interval": Cell(interval),
        "Verdict": Cell(verdict),
    }


def _phase_sentence(name: str, phase: PhaseComparison) -> str:
    times = f"from {units.seconds(phase.baseline_s or 0)} to {units.seconds(phase.candidate_s or 0)}"
    tail = f", and {overview.ratio_text(phase.tail)} with its slow calls" if phase.tail else ""
    return f"{name} {overview.ratio_text(phase)}, {times}{tail}: {overview.verdict_of(phase)}"


def _details(case: Comparison) -> dict[str, str]:
    by_pair = {
        f"{phase_title(name)} by pair": " ".join(map(units.three_digits, phase.pair_ratios))
        for name, phase in case.phases.items()
    }
    return {**shared.case_details(case), **shared.situation_details(case.values), **by_pair}


def _digest(told: NamedComparisons, everything: NamedComparisons) -> list[str]:
    """Returns a line for each remark, with the cases that share it. What is fixed has its own section."""
    remarks, named_in_full = [], set()
    has_many_untried = sum(_is_untried(case) for _, case in told) > FEW
    for label, case in told:
        own = []
        if case.gate == OPEN:
            own = [f"open: {text}" for kind, text in case.doubts.items() if kind != VALUES]
        elif has_many_untried and _is_untried(case):
            own = ["not comparable: neither side can run it"]
        elif case.reason and case.verdict not in (*FAILING, "fixed"):
            own = [f"{case.verdict}: {case.reason}"]
        if case.only_in:  # no row shows such a case
            named_in_full.update(own)
        if case.accepted:
            own.append(f"accepted: {case.accepted}")
        remarks += [(text, label) for text in own]
    for label, case in everything:
        values = case.values
        if values and values.status == "not compared" and values.reason and case.verdict not in FAILING:
            remarks.append((f"values not compared: {overview.briefly(case, values.reason)}", label))
    for label, case in everything:
        fixed = situations.summary(case.values.outcomes, "fixed") if case.values else None
        remarks += [(f"note: {overview.briefly(case, note)}", label) for note in case.notes if note != fixed]
    lines = [
        f"{text} ({some_of(cases, len(cases) if text in named_in_full else _NAMED_AT_MOST)})"
        for text, cases in by_remark(remarks).items()
    ]
    if rest := lines[_MOST_REMARKS:]:
        lines[_MOST_REMARKS:] = [f"--format csv has {units.counted(len(rest), 'more remark')}."]
    return lines


def _is_untried(case: Comparison) -> bool:
    return case.verdict == "not comparable" and case.gate == CLEARED and not (case.accepted or case.values)
