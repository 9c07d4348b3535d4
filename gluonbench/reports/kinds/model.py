"""The report of `model`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gluonbench.common import units
from gluonbench.reports import block_tree, environment, overview
from gluonbench.reports.charts import bars
from gluonbench.reports.kinds import results, shared
from gluonbench.reports.overview import NamedResults
from gluonbench.reports.report import (
    Block,
    Cases,
    Cell,
    Cells,
    Charts,
    Code,
    Fact,
    Figures,
    Report,
    Row,
    Section,
    Sentences,
    Table,
)
from gluonbench.reports.text import Message, export_lines, number_text
from gluonbench.results.model import Model, Tuning, results_of, seconds_in_layers, seconds_in_model
from gluonbench.results.result import Result

_COLUMNS = ("Count", "Each", "Backward", "Total", "Share", "GFLOP/s")
_ALWAYS_SHOWN = 20
_LONGEST_NAME = 48
_SHARE_WORTH_A_ROW = 0.01
_TELLING = ("act_type", "pool_type", "mode")  # attributes that the shapes do not give away
_WHY_DEFAULTS = {
    "not confirmed": "the best settings were not confirmed faster",
    "differs": "the best settings change the outputs",
    "interrupted": "the search was interrupted, so nothing is confirmed",
}


def report(model: Model) -> Report:
    named, total_s = overview.named_results(model), sum(map(seconds_in_model, model.results))
    what = [f"{model.name} {shared.inputs_text(model.inputs)}".strip()]
    what += [
        "training" if model.settings.get("train") else "inference",
        model.settings.get("mode") or "hybrid",
    ]
    if model.has_random_weights:
        what.append("random weights")
    setting = [Fact("What", [", ".join(what)]), Fact("Where", [environment.summary(model.environment)])]
    cases, by_operator = _cases(model, named, total_s), _by_operator(model)
    operators = Table("Operator", [Row(op, _sum_cells(each, total_s)) for op, each in by_operator], _COLUMNS)
    layers = [(label, each) for label, each in named if each is not model.whole and each.phases]
    charts = Charts(lambda: bars.shares(by_operator, layers) or bars.medians(named), otherwise=operators)
    sections = [
        Section([*setting, results.tally(results_of(model), in_terminal=False)]),
        *shared.findings(cases),
        *block_tree.sections(model.blocks),
        Section([cases], "Layers", page_order=2),
        Section([charts], page_order=1),
        Section([_figures(model, total_s), Sentences(_notes(model))]),
        *([Section(_tuning(model.tuning), "Tuning")] if model.tuning else []),
    ]
    return shared.assembled(model, _outcome(model), sections, is_verdict=False)


def _outcome(model: Model) -> tuple[str, str]:
    if trouble := results.trouble(results_of(model), model.complete):
        return trouble
    whole_s = seconds_in_model(model.whole) if model.whole else 0
    said = [f"{_time(whole_s, model.whole)} a call"] if model.whole and whole_s else []
    if model.results or not said:
        said.append(units.counted(len(model.results), "distinct layer"))
    if model.has_random_weights:
        said.append("with random weights")
    return "good", ", ".join(said)


def _cases(model: Model, named: NamedResults, total_s: float) -> Cases:
    rows, small = [results.row(label, result) for label, result in named], []
    if model.whole:
        whole_s = seconds_in_model(model.whole)
        rows[0].is_minor, rows[0].cells["Total"] = (
            True,
            Cell(_time(whole_s, model.whole) if whole_s else "", whole_s),
        )
    layers = [(row, result) for row, (_, result) in zip(rows, named) if result is not model.whole]
    for rank, (row, layer) in enumerate(layers):
        row.subtitle = _operation(layer)
        if len(row.label) > _LONGEST_NAME:  # Gluon's names differ at their ends, and --cut reads this form
            row.short_label = f"...{row.label[3 - _LONGEST_NAME :]}"
        row.cells.update(_layer_cells(layer, total_s))
        if layer.phases and rank >= _ALWAYS_SHOWN and seconds_in_model(layer) < _SHARE_WORTH_A_ROW * total_s:
            row.is_minor = True
            small.append(layer)
    rest = Row(
        f"{units.counted(len(small), 'smaller layer')}; --format csv lists all", _sum_cells(small, total_s)
    )
    rest.cells["GFLOP/s"] = Cell("")
    return Cases(
        "Layer",
        columns=_COLUMNS,
        rows=rows,
        words=("Operator", "Values"),
        page_columns=("Operator", "Count", "Total", "Share", "Median", "GFLOP/s", "GB/s", "Peak", "Values"),
        lead="Median",
        status_title="Status",
        caption=results.CAPTION,
        digest=results.digest(named, model.notes),
        rest=rest if small else None,
    )


def _time(seconds: float, *parts: Result) -> str:
    return results.time_text(seconds, (phase for each in parts for phase in each.phases.values()))


def _operation(layer: Result) -> str:
    """Describes a layer by its inputs, main weight and outputs: `Convolution 1x3x8x8, 4x3x3x3 -> 1x4x6x6`."""
    known: dict[str, Any] = layer.provenance if isinstance(layer.provenance, dict) else {}
    kind = [known["attributes"][key] for key in _TELLING if key in known.get("attributes", {})]
    weights = [shape for shape in (known.get("weight_shapes") or [])[:1] if len(shape) > 1]
    inputs = ", ".join(map(shared.shape_text, [*known.get("input_shapes", []), *weights]))
    outputs = ", ".join(map(shared.shape_text, layer.output_shapes))
    return " ".join(word for word in (layer.op, *kind, inputs, outputs and f"-> {outputs}") if word)


def _layer_cells(layer: Result, total_s: float) -> Cells:
    cells = {"Operator": Cell(layer.op or ""), "Count": Cell(str(layer.count), layer.count)}
    if not layer.phases:
        return {**cells, "Each": Cell(layer.status)}
    cells["Each"] = Cell(_time(seconds_in_model(layer) / layer.count, layer))
    if backward := layer.phases.get("backward"):
        cells["Backward"] = Cell(results.time_text(backward.median_s, [backward]))
    return {**cells, **_sum_cells([layer], total_s)}


def _sum_cells(layers: Sequence[Result], total_s: float) -> Cells:
    seconds, count = sum(map(seconds_in_model, layers)), sum(layer.count for layer in layers)
    # The rate is over only those phases whose arithmetic is known.
    counted = [(layer.count, phase) for layer in layers for phase in layer.phases.values() if phase.flops]
    flops = sum(times * (phase.flops or 0) for times, phase in counted)
    counted_s = sum(times * phase.median_s for times, phase in counted)
    return {
        "Count": Cell(str(count), count),
        "Total": Cell(_time(seconds, *layers), seconds),
        "Share": Cell(f"{seconds / total_s:.1%}" if total_s else "", seconds),
        "GFLOP/s": Cell(units.three_digits(flops / counted_s / 1e9) if counted_s else ""),
    }


def _by_operator(model: Model) -> list[tuple[str, list[Result]]]:
    """Groups the layers that were timed by type. The type that takes longest comes first."""
    groups: dict[str, list[Result]] = {}
    for layer in model.results:
        if layer.phases:
            groups.setdefault(layer.op or layer.benchmark, []).append(layer)
    return sorted(groups.items(), key=lambda group: -sum(map(seconds_in_model, group[1])))


def _figures(model: Model, total_s: float) -> Figures:
    figures, share = {}, ""
    if model.whole and (whole_s := seconds_in_model(model.whole)):
        phases = model.whole.phases
        parts = [f"{name} {units.seconds(each.median_s)}" for name, each in phases.items() if len(phases) > 1]
        parts.append(f"median of {units.counted(len(phases['forward'].samples_s), 'call')}")
        figures["Whole model"] = Cell(_time(whole_s, model.whole), note=f"({', '.join(parts)})")
        but = " without its update" if "update" in phases else ""
        share = f"({total_s / seconds_in_layers(model.whole):.0%} of the whole{but})"
    for name, seconds in model.latency_s.items():
        if name != "p50":
            figures[f"Latency {name}"] = Cell(units.seconds(seconds))
    if model.samples_per_s:
        figures["Samples a second"] = Cell(number_text(model.samples_per_s))
    if total_s:
        figures["Sum of the layers"] = Cell(_time(total_s, *model.results), note=share)
    if model.flops:
        figures["Forward work"] = Cell(units.operations(model.flops))
    if model.parameter_count:
        figures["Parameters"] = Cell(f"{model.parameter_count:,}")
    return Figures(figures)


def _notes(model: Model) -> list[str]:
    lines: list[str] = [Message(f"Note: {note}.") for note in model.notes]
    if any([bool(phase.flops) for phase in each.phases.values()] == [True, False] for each in model.results):
        lines.append("GFLOP/s is of the forward pass alone where the backward pass's arithmetic is unknown.")
    # Only the whole counts here, since each layer gets little time by design.
    if model.whole and any(phase.noisy for phase in model.whole.phases.values()):
        lines.append("The whole model's time was noisy. Close other programs.")
    if not model.tuning and (hint := environment.idle_cores_hint(model.environment, model.results)):
        lines.append(hint)
    return lines


def _tuning(tuning: Tuning) -> list[Block]:
    trials, threads = [], []
    for trial in tuning.trials:
        speedup = f"{units.three_digits(trial.speedup)}x" if trial.speedup else "-"
        trials.append((trial.setting, {"Speed-up": speedup, "Kept": "yes" if trial.kept else "no"}))
    for each in tuning.thread_counts:
        rates = {"Samples/s": each.samples_per_s, "Samples/core-second": each.samples_per_core_s}
        cells = {name: number_text(rate) for name, rate in rates.items() if rate}
        label = f"{each.threads}, naive engine" if each.naive_engine else str(each.threads)
        threads.append((label, {"Latency": units.seconds(each.latency_s), **cells}))
    reasons = [f"{trial.setting}: {trial.reason}" for trial in tuning.trials if trial.reason]
    return [
        Table.of("Setting, on top of those kept", trials, notes=reasons),
        Table.of(f"Threads, of {units.counted(tuning.cores, 'core')}", threads),
        Sentences([" ".join([*_tuning_outcome(tuning), *_confirmation(tuning)])]),
        Code("sh", export_lines(tuning.variables)),
        Code("python", tuning.code),
    ]


def _tuning_outcome(tuning: Tuning) -> list[str]:
    said = [f"Keep the defaults: {_WHY_DEFAULTS.get(tuning.verdict, tuning.verdict)}."]
    if not (tuning.speedup and tuning.low and tuning.high):
        return said
    speedup, settings = units.three_digits(tuning.speedup), ", ".join(tuning.settings)
    interval = overview.interval_text(tuning.low, tuning.high)
    if tuning.verdict == "faster":
        said = [f"{speedup} times as fast as the defaults ({interval}) with {settings}."]
        if tuning.variables.get("MXNET_ENGINE_TYPE") == "NaiveEngine":
            said.append("The naive engine suits only a process that calls MXNet from one thread.")
    elif tuning.verdict == "not confirmed":
        said.append(f"With {settings}, it measured {speedup} times as fast ({interval}).")
        if tuning.low > 1:
            said.append("That is a likely gain; a quieter machine could confirm it.")
    return said


def _confirmation(tuning: Tuning) -> list[str]:
    found = tuning.confirmation
    if found is None:
        return []
    if not found.phases:
        said = f"The cause: {found.reason}."
    elif found.values and found.values.status == "agree":
        said = "The outputs agree."
    elif found.values and found.values.status == "differ":
        said = f"The cause: {found.values.reason}."
    else:
        said = f"The outputs were not compared{f': {found.values.reason}' if found.values else ''}."
    return [said, "Set the variables before Python starts."] if tuning.variables else [said]
