"""A result's row, and what the reports of a run and of a model say about their results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from gluonbench.common import units
from gluonbench.common.summary import quantile
from gluonbench.common.text import value_text
from gluonbench.reports import causes, overview
from gluonbench.reports.kinds import shared
from gluonbench.reports.overview import NOT_TRIED, NamedResults
from gluonbench.reports.report import CaseRow, Cell, Cells, Tally, Test
from gluonbench.reports.text import (
    Message,
    by_remark,
    number_text,
    pairs_text,
    phase_title,
    shortened,
    some_of,
)
from gluonbench.results.comparison import CLEARED, FINDING
from gluonbench.results.result import NOT_VERIFIED, Phase, Result

CAPTION = "A time is the median, \u00b1 half the interquartile range."
_VERIFIED = {"passed": "passed", "failed": "FAILED", "no reference": "no ref.", NOT_VERIFIED: "UNKNOWN"}
_METRIC_TITLES = {"gflops": "Suite GFLOP/s", "bandwidth": "Suite GB/s"}  # apart from our own counts
_ERROR_WORTH_SHOWING = 1e-3  # float32 stays far below this; int8 and float16 do not
_NAMED_AT_MOST = 3
_DISTURBED = (
    "? too long, perhaps by far: other programs held the cores, and their time could not be taken out. "
    "Close them. For a case with one thread, --pin also helps."
)


def row(label: str, result: Result) -> CaseRow:
    status, reason = overview.status_of(result), overview.briefly(result, overview.reason_of(result) or "")
    seconds = sum(phase.median_s for phase in result.phases.values())
    return CaseRow(
        label,
        _case_cells(result),
        {name: _phase_cells(name, phase, result) for name, phase in result.phases.items()},
        status=status,
        badge="" if status == "ok" else status,
        tone=overview.tone_of(status),
        gate=FINDING if result.is_finding else CLEARED,
        test=Test(result.benchmark, shared.test_name(result), seconds, result.is_finding, status != "ok"),
        reason=reason,
        remarks=[text for text in (reason, _reported(result), *map(Message, result.notes)) if text],
        details=lambda: _details(result),
        metrics={
            _METRIC_TITLES.get(name, name): Cell(number_text(value), value)
            for name, value in result.metrics.items()
        },
        profiles=[causes.profile_table(label, result)] if result.profile else [],
    )


def _case_cells(result: Result) -> Cells:
    cells = {} if result.phases else {"Phase": Cell(result.status)}
    if result.setup_s is not None:
        cells["Set-up"] = Cell(units.seconds(result.setup_s))
    if result.peak_memory_bytes is not None:
        cells["Peak"] = Cell(units.memory(result.peak_memory_bytes), result.peak_memory_bytes)
    if result.memory_growth_bytes:
        cells["Growth"] = Cell(units.memory(result.memory_growth_bytes), result.memory_growth_bytes)
    if verification := result.verification:
        tone = "bad" if verification.status in ("failed", NOT_VERIFIED) else ""
        cells["Values"] = Cell(_VERIFIED.get(verification.status, "?"), tone=tone)
        if (tried := len(verification.situations)) > 1:
            passed = tried - len(verification.failed_situations)
            cells["Situations"] = Cell(f"{passed} of {tried}" if passed < tried else str(tried), passed)
        if verification.error is not None and verification.error >= _ERROR_WORTH_SHOWING:
            cells["Error"] = Cell(f"{verification.error:.2g}", verification.error)
    return cells


def time_text(seconds: float, phases: Iterable[Phase]) -> str:
    """Marks a time that rests on a disturbed phase."""
    return f"{'?' if any(each.is_disturbed for each in phases) else ''}{units.seconds(seconds)}"


def _phase_cells(name: str, phase: Phase, result: Result) -> Cells:
    text = time_text(phase.median_s, [phase])
    median = Cell(text, phase.median_s, "doubtful" if phase.noisy or phase.is_disturbed else "")
    cells = {
        "Phase": Cell(name.replace("_", " ")),
        "Median": median,
        "Runs": Cell(f"{'*' if result.cut_short else ''}{len(phase.samples_s)}"),
    }
    if len(phase.samples_s) > 1:
        note = f"{'noisy ' if phase.noisy else ''}\u00b1{phase.spread:.1%}"
        cells["Median"] = median._replace(note=note, samples=phase.samples_s)
        cells["Spread"] = Cell(f"{'!' if phase.noisy else ''}{phase.spread:.1%}")
    if phase.first_call_s is not None:
        mark = "?" if result.is_first_call_disturbed else ""
        cells["First"] = Cell(f"{mark}{units.seconds(phase.first_call_s)}")
    for column, amount in (("GFLOP/s", phase.flops), ("GB/s", phase.bytes)):
        if amount and phase.median_s:
            rate = amount / phase.median_s / 1e9
            cells[column] = Cell(units.three_digits(rate), rate)
    return cells


def _details(result: Result) -> dict[str, str]:
    origin = result.provenance
    return {
        **shared.case_details(result),
        **shared.situation_details(result.verification),
        **{phase_title(name): _distribution(phase) for name, phase in result.phases.items()},
        "Set-up": units.seconds(result.setup_s) if result.setup_s else "",
        "Outputs": " ".join(map(value_text, result.output_shapes)),
        "Cut short": "by --max-time, while more samples were wanted" if result.cut_short else "",
        "Provenance": pairs_text(origin) if isinstance(origin, dict) else value_text(origin or ""),
    }


def _distribution(phase: Phase) -> str:
    said = []
    if samples := sorted(phase.samples_s):
        least, q1, q3, most = (units.seconds(quantile(samples, share)) for share in (0, 0.25, 0.75, 1))
        said = [f"{units.counted(len(samples), 'run')} of {least} to {most}", f"half within {q1} to {q3}"]
    if phase.first_call_s:
        said.append(f"first call {units.seconds(phase.first_call_s)}")
    return ", ".join(said)


def _reported(result: Result) -> str:
    figures = [
        f"{name} = {number_text(value) if type(value) is float else shortened(value_text(value), 200)}"
        for name, value in result.reported.items()
    ]
    return f"by its own timing, {', '.join(figures)}" if figures else ""


def digest(named: NamedResults, known_notes: Sequence[str] = ()) -> list[str]:
    """Returns a line for each finding, and one for each other remark with the cases that share it."""
    lines = [f"{label}: {_reported(result)}" for label, result in named if result.reported]
    remarks = []
    for label, result in named:
        status, reason = (
            overview.status_of(result),
            overview.briefly(result, overview.reason_of(result) or ""),
        )
        if result.is_finding:
            lines.append(f"{status}: {label}: {reason}")
        elif status != "ok":
            remarks.append((f"{status}: {reason}", label))
        remarks += [(f"note: {note}", label) for note in result.notes if note not in known_notes]
    lines += [f"{text} ({some_of(cases, _NAMED_AT_MOST)})" for text, cases in by_remark(remarks).items()]
    if corrected := sum(result.is_corrected for _, result in named):
        lines.append(f"The time that other programs took is left out of {units.counted(corrected, 'case')}.")
    if any(phase.is_disturbed for _, result in named for phase in result.phases.values()):
        lines.append(_DISTURBED)
    elif any(result.is_first_call_disturbed for _, result in named):
        lines.append("? too long: other programs delayed the first call.")
    return lines


def tally(results: Sequence[Result], in_terminal: bool = True) -> Tally:
    found = Counter(overview.status_of(each) if each.is_finding else each.status for each in results)
    text = overview.counts_text(overview.counts(found.elements()))
    if expected := sum(result.expected_failure for result in results):
        text += f" ({units.counted(expected, 'expected failure')})"
    if verified := Counter(result.verification.status for result in results if result.verification):
        text += f". Values: {overview.counts_text(dict(verified.most_common()))}"
    sentence = f"{units.counted(len(results), 'case')}: {text}."
    return Tally(overview.counts(map(overview.status_of, results)), sentence, in_terminal)


def trouble(results: Sequence[Result], is_complete: bool) -> tuple[str, str] | None:
    """Returns the tone and the headline where there are findings, or the measurement falls short."""
    cases = units.counted(len(results), "case")
    if failing := overview.counts(overview.status_of(each) for each in results if each.is_finding):
        return "bad", f"Findings: {overview.counts_text(failing)}, of {cases}"
    if not is_complete:
        return "doubtful", f"Unfinished: no finding in the {cases} so far"
    if all(overview.status_of(each) in NOT_TRIED for each in results):
        return "doubtful", "Nothing could be measured"
    return None
