"""The report of `run`."""

from __future__ import annotations

import dataclasses

from gluonbench.common import units
from gluonbench.reports import environment, overview, roofline, thread_scaling
from gluonbench.reports.charts import bars, sweeps
from gluonbench.reports.charts import roofline as roofline_charts
from gluonbench.reports.kinds import results, shared
from gluonbench.reports.overview import NOT_TRIED, NamedResults
from gluonbench.reports.report import (
    Block,
    Cases,
    Cell,
    Cells,
    Charts,
    Fact,
    Report,
    Row,
    Section,
    Sentences,
    Table,
)
from gluonbench.reports.text import first_few
from gluonbench.results.ceilings import Ceilings
from gluonbench.results.documents import Run
from gluonbench.results.result import Result

_COLUMNS = (
    *("Phase", "Median", "Spread", "Speed-up", "Efficiency", "Runs", "First", "Set-up", "GFLOP/s", "GB/s"),
    *("Of limit", "Bound", "Peak", "Growth", "Values", "Situations", "Error"),
)
_TERMINAL_ONLY = ("Phase", "Spread", "Runs", "First", "Set-up")
_MOST_REFUSALS = 10  # beyond this, the terminal groups untried cases by their reason
_NEAR_THE_LIMIT = 0.8  # the ceilings are measurements too, so a smaller gap promises nothing
_MOST_TO_GAIN = 10
_OUTPUTS_NAMED = 3
_FORWARD_ONLY = (
    "forward only, since run_backward is false by default. --set run_backward=true asks for backward"
)


def report(run: Run) -> Report:
    named, outcome = _named(run), _outcome(run)
    cases = cases_of(run, named)
    where = environment.summary(run.environment, run.results)
    modes = {result.mode for result in run.results if result.status == "ok"} - {None}
    closing: list[Block] = [results.tally(run.results)]
    if hint := environment.idle_cores_hint(run.environment, run.results):
        closing.append(Fact("Advice", [hint]))
    if run.verified_nothing and outcome[0] != "bad":
        closing.append(Fact("Values", [f"{outcome[1]}."]))
    charts = Charts(lambda: sweeps.charts(named) or bars.medians(named))
    sections = [
        Section([Fact("Where", [f"{where}, {modes.pop()}" if len(modes) == 1 else where])]),
        *shared.findings(cases),
        Section([cases], "Cases"),
        Section([charts]),
        *(_roofline(run.ceilings, named) if run.ceilings else []),
        Section(closing),
    ]
    return shared.assembled(run, outcome, sections, is_verdict=False)


def _named(run: Run) -> NamedResults:
    named = overview.named_results(run)
    return [(f"{label} (primary)" if result.primary else label, result) for label, result in named]


def _outcome(run: Run) -> tuple[str, str]:
    if trouble := results.trouble(run.results, run.complete):
        return trouble
    if run.verified_nothing:
        return "doubtful", "Undecided: nothing was verified, since no case that ran has a reference"
    counts = overview.counts(map(overview.status_of, run.results))
    cases = units.counted(len(run.results), "case")
    return "good", f"{cases} measured" if len(counts) == 1 else f"{counts.get('ok', 0):,} of {cases} measured"


def cases_of(run: Run, named: NamedResults) -> Cases:
    gains = thread_scaling.gains(run.results)
    named = [(label, _with_note_on_backward(result)) for label, result in named]
    is_crowded = sum(result.status in NOT_TRIED for result in run.results) > _MOST_REFUSALS
    rows = [results.row(label, result) for label, result in named]
    for row, result in zip(rows, run.results):
        row.is_minor = is_crowded and result.status in NOT_TRIED
        row.subtitle = _shapes(result)
        repeated = [word for word in row.subtitle.split() if "=" in word]
        row.short_label = " ".join(word for word in row.label.split(" ") if word not in repeated)
        for name, cells in row.phases.items():
            if gain := gains.get((result.id, name)):
                cells["Speed-up"] = Cell(f"{units.three_digits(gain.speedup)}x", gain.speedup)
                cells["Efficiency"] = Cell(f"{gain.efficiency:.0%}", gain.efficiency)
            if standing := roofline.standing(run.ceilings, result, result.phases[name]):
                cells.update(_limit_cells(standing))
    digest = results.digest(named)
    if any(phase.noisy for result in run.results for phase in result.phases.values()):
        digest.append(
            "! noisy: half the interquartile range is over 10% of the median. Close other programs."
        )
    if any(result.cut_short for result in run.results):
        digest.append("* cut short by --max-time while more samples were wanted. Raise it, or set --runs.")
    return Cases(
        "Case",
        columns=_COLUMNS,
        rows=rows,
        words=("Phase", "Bound", "Values"),
        expendable=("Set-up", "First", "Runs", "GB/s", "GFLOP/s"),
        page_columns=[column for column in _COLUMNS if column not in _TERMINAL_ONLY],
        lead="Median",
        status_title="Status",
        caption=results.CAPTION,
        digest=digest,
    )


def _shapes(result: Result) -> str:
    """Returns the shapes of the inputs and the outputs, such as `data=64x512 -> 64x128`."""
    outputs = first_few(list(map(shared.shape_text, result.output_shapes)), _OUTPUTS_NAMED)
    inputs = shared.inputs_text(result.input_shapes)
    return f"{inputs} -> {', '.join(outputs)}".strip() if outputs else inputs


def _with_note_on_backward(result: Result) -> Result:
    is_by_default = result.parameters.get("run_backward") is False and "run_backward" not in result.changed
    if not (is_by_default and "forward" in result.phases):
        return result
    return dataclasses.replace(result, notes=[*result.notes, _FORWARD_ONLY])


def _limit_cells(standing: roofline.Standing) -> Cells:
    return {"Of limit": Cell(standing.text, standing.share or 1), "Bound": Cell(standing.bound)}


def _roofline(ceilings: Ceilings, named: NamedResults) -> list[Section]:
    found = [
        (standing, label, name)
        for label, result in named
        for name, phase in result.phases.items()
        if (standing := roofline.standing(ceilings, result, phase))
    ]
    far = [entry for entry in found if (entry[0].share or 1) < _NEAR_THE_LIMIT]
    rows = []
    for standing, label, name in sorted(far, key=lambda entry: -entry[0].gain_s)[:_MOST_TO_GAIN]:
        gain = Cell(units.seconds(standing.gain_s), note=f"of {units.seconds(standing.median_s)}")
        rows.append(Row(label, {"Phase": Cell(name), **_limit_cells(standing), "To gain": gain}))
    used = {standing.text for standing, _, _ in found}
    remarks = [f"{word}: {meaning}" for word, meaning in roofline.REMARKS.items() if word in used]
    table = Table("Most to gain", rows, ("Phase", "Of limit", "Bound", "To gain"), words=("Phase", "Bound"))
    notes = [] if rows else ["No case is known to be far from its limit."]
    return [
        Section([Charts(lambda: roofline_charts.charts(ceilings, named))]),
        Section(
            [table, Sentences([*notes, roofline.summary(ceilings), *remarks])], "Most to gain", anchor="gains"
        ),
    ]
