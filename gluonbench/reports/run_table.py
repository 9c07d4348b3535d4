"""A run in the terminal."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from gluonbench.common import units
from gluonbench.reports import causes, environment, overview, roofline, thread_scaling
from gluonbench.reports.columns import Row, fitted
from gluonbench.reports.text import labels, number_text, shortened, some_of, wrapped
from gluonbench.results.ceilings import Ceilings
from gluonbench.results.documents import Run
from gluonbench.results.result import NOT_VERIFIED, STATUSES, Phase, Result

Named = Sequence[tuple[str, Result]]
_COLUMNS = (
    *("Phase", "Median", "Spread", "Speed-up", "Efficiency", "Runs", "First", "Set-up", "GFLOP/s", "GB/s"),
    *("Of limit", "Bound", "Peak", "Growth", "Values", "Error"),
)
_EXPENDABLE = ("Set-up", "First", "Runs", "GB/s", "GFLOP/s")
_METRICS_A_TABLE = 3
_NOT_TRIED = ("unsupported", "skipped")
_VERIFIED = {"passed": "passed", "failed": "FAILED", "no reference": "no ref.", NOT_VERIFIED: "UNKNOWN"}
_NAMED_AT_MOST = 3


def sections(run: Run) -> list[str]:
    modes = {result.mode for result in run.results if result.status == "ok"} - {None}
    heading = environment.summary(run.environment, run.results) + (
        f", {modes.pop()}" if len(modes) == 1 else ""
    )
    hint = environment.idle_cores_hint(run.environment, run.results)
    closing = [counts(run.results), *([hint] if hint else [])]
    if run.verified_nothing and not any(result.is_finding for result in run.results):
        closing.append(f"{overview.outcome(run)[1]}.")
    limits = _roofline(run.ceilings, _named(run.results)) if run.ceilings else []
    return [
        wrapped(heading),
        results_table(run.results, run.ceilings),
        *limits,
        *(_profile(label, result) for label, result in _named(run.results) if result.profile),
        "\n".join(map(wrapped, closing)),
    ]


def _profile(label: str, result: Result) -> str:
    rows, lines = [], []
    for phase, profile in result.profile.items():
        for row in causes.profile_rows(profile):
            rows.append((row.pop("Operator"), [{"Phase": phase, **row}]))
        lines += [wrapped(f"{phase}, {name}: {text}") for name, text in causes.traits(profile).items()]
    table = fitted("Operator", rows, ("Phase", "Time", "Share"), left=("Phase",))
    return "\n".join([wrapped(f"Profile of {label}"), table, *lines])


def results_table(results: Sequence[Result], ceilings: Ceilings | None = None) -> str:
    named = _named(results)
    # Many refusals say more summed up by reason than row by row.
    is_crowded = sum(result.status in _NOT_TRIED for result in results) > 10
    shown = [(label, result) for label, result in named if not (is_crowded and result.status in _NOT_TRIED)]
    gains = thread_scaling.gains(results)
    groups = [(label, _rows(result, ceilings, gains)) for label, result in shown]
    table = fitted("Case", groups, _COLUMNS, left=("Phase", "Bound", "Values"), expendable=_EXPENDABLE)
    parts = [table if groups else "", *_metrics_tables(named), _reported(named), "\n".join(remarks(named))]
    return "\n\n".join(part for part in parts if part)


def _named(results: Sequence[Result]) -> Named:
    return [
        (label + " (primary)" * result.primary, result) for label, result in zip(labels(results), results)
    ]


def _reported(named: Named) -> str:
    return "\n".join(
        wrapped(f"{label}: {text}") for label, each in named if (text := overview.reported(each))
    )


def _metrics_tables(named: Named) -> list[str]:
    """A suite's own figures, whose names would be lost among the other columns."""
    names = list(dict.fromkeys(name for _, result in named for name in result.metrics))
    tables = []
    for start in range(0, len(names), _METRICS_A_TABLE):
        titles = {
            name: shortened(overview.metric_title(name), 18)
            for name in names[start : start + _METRICS_A_TABLE]
        }
        # Leading spaces keep apart names that are alike once shortened, or like a column of ours.
        titles = {name: " " * (1 + place) + title for place, (name, title) in enumerate(titles.items())}
        groups = []
        for label, result in named:
            row = {
                titles[name]: number_text(value) for name, value in result.metrics.items() if name in titles
            }
            if row and "forward" in result.phases:
                groups.append((label, [{"Forward": units.seconds(result.phases["forward"].median_s), **row}]))
        tables.append(fitted("The suite's metrics", groups, ["Forward", *titles.values()]))
    return tables


def _roofline(ceilings: Ceilings, named: Named) -> list[str]:
    found = roofline.standings(ceilings, named)
    gains = [
        (label, [{"Phase": name, **_limit_cells(each), "To gain": units.seconds(each.gain_s)}])
        for label, name, each in roofline.most_to_gain(found, 5)
    ]
    table = fitted("Most to gain", gains, ("Phase", "Of limit", "Bound", "To gain"), left=("Phase", "Bound"))
    return [
        table if gains else "",
        "\n".join(map(wrapped, [roofline.summary(ceilings), *roofline.remarks(found)])),
    ]


def _limit_cells(standing: roofline.Standing | None) -> Row:
    return {"Of limit": standing.text, "Bound": standing.bound} if standing else {}


def counts(results: Sequence[Result]) -> str:
    by_status = Counter(result.status for result in results)
    text = f"{units.counted(len(results), 'case')}: "
    text += ", ".join(f"{by_status[status]} {status}" for status in STATUSES if by_status[status]) or "none"
    if expected := sum(result.expected_failure for result in results):
        text += f" ({units.counted(expected, 'expected failure')})"
    verified = Counter(result.verification.status for result in results if result.verification)
    values = ", ".join(f"{count} {status}" for status, count in verified.most_common())
    return f"{text}." + (f" Values: {values}." if values else "")


def _rows(result: Result, ceilings: Ceilings | None, gains: thread_scaling.Gains) -> list[Row]:
    if not result.phases:
        return [{"Phase": result.status}]
    rows = [
        {
            **_phase_row(name, phase, result.cut_short),
            **thread_scaling.cells(gains, result, name),
            **_limit_cells(roofline.standing(ceilings, result, phase)),
        }
        for name, phase in result.phases.items()
    ]
    if result.setup_s is not None:
        rows[0]["Set-up"] = units.seconds(result.setup_s)
    if result.peak_memory_bytes is not None:
        rows[0]["Peak"] = units.memory(result.peak_memory_bytes)
    if result.memory_growth_bytes:
        rows[0]["Growth"] = units.memory(result.memory_growth_bytes)
    if result.verification is not None:
        rows[0]["Values"] = _VERIFIED.get(result.verification.status, "?")
        rows[0]["Error"] = overview.notable_error(result)
    return rows


def _phase_row(name: str, phase: Phase, cut_short: bool) -> Row:
    def rate(amount: int | None) -> str:
        return units.three_digits(amount / phase.median_s / 1e9) if amount and phase.median_s else ""

    return {
        "Phase": name.replace("_", " "),
        "Median": units.seconds(phase.median_s),
        "Spread": f"{'!' if phase.noisy else ''}{phase.spread:.1%}" if len(phase.samples_s) > 1 else "",
        "Runs": f"{'*' if cut_short else ''}{len(phase.samples_s)}",
        "First": "" if phase.first_call_s is None else units.seconds(phase.first_call_s),
        "GFLOP/s": rate(phase.flops),
        "GB/s": rate(phase.bytes),
    }


def remarks(named: Named) -> list[str]:
    """Each finding on its own; the rest summed up by what they say."""
    findings, shared = [], defaultdict(list)
    for label, result in named:
        if result.is_finding:
            findings.append(wrapped(f"{overview.status_of(result)}: {label}: {overview.reason_of(result)}"))
        elif overview.status_of(result) != "ok":
            shared[f"{overview.status_of(result)}: {overview.reason_of(result)}"].append(label)
        for note in result.notes:
            shared[f"note: {note}"].append(label)
    lines = [
        *findings,
        *(wrapped(f"{text} ({some_of(cases, _NAMED_AT_MOST)})") for text, cases in shared.items()),
    ]
    if any(phase.noisy for _, result in named for phase in result.phases.values()):
        lines.append("! noisy: half the interquartile range is over 10% of the median. Close other programs.")
    if any(result.cut_short for _, result in named):
        lines.append("* cut short by --max-time while more samples were wanted. Raise it, or set --runs.")
    return lines
