"""A model in the terminal."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports import environment, overview
from gluonbench.reports.columns import Row, fitted
from gluonbench.reports.run_table import remarks
from gluonbench.reports.text import number_text, wrapped
from gluonbench.results.model import Model, Trial, Tuning, seconds_in_model
from gluonbench.results.result import Result

_COLUMNS = ("Count", "Each", "Backward", "Total", "Share", "GFLOP/s")
_ALWAYS_SHOWN = 20
_LONGEST_NAME = 48
_SHARE_WORTH_A_ROW = 0.01
_TELLING = ("act_type", "pool_type", "mode")  # attributes that the shapes do not give away


def sections(model: Model) -> list[str]:
    inputs = [overview.inputs_text(model.inputs)] * bool(model.inputs)
    task = "training" if model.settings.get("train") else "inference"
    weights = ", random weights" if model.has_random_weights else ""
    heading = [
        f"{' '.join([model.name, *inputs])}, {task}, {model.settings.get('mode', 'hybrid')}{weights}",
        environment.summary(model.environment),
    ]
    named = overview.named_results(model)
    layers = [(label, layer) for label, layer in named if layer is not model.whole]
    total_s = sum(map(seconds_in_model, model.results))
    hint = None if model.tuning else environment.idle_cores_hint(model.environment, model.results)
    return [
        "\n".join(map(wrapped, heading)),
        _layers(layers, total_s),
        _operators(model, total_s),
        _figures(model),
        "\n".join([*_remarks(named, model), *([hint] if hint else [])]),
        *(_tuning(model.tuning) if model.tuning else []),
    ]


def _layers(layers: Sequence[tuple[str, Result]], total_s: float) -> str:
    groups: list[tuple[str, list[Row]]] = []
    small: list[Result] = []
    for rank, (label, layer) in enumerate(layers):
        if layer.phases and rank >= _ALWAYS_SHOWN and seconds_in_model(layer) < _SHARE_WORTH_A_ROW * total_s:
            small.append(layer)
        else:
            groups += [(_ending(label), [_layer_row(layer, total_s)]), (f"  {_operation(layer)}", [])]
    if small:
        label = f"{units.counted(len(small), 'smaller layer')}; --format csv lists all"
        groups.append((label, [{**_sum_row(small, total_s), "GFLOP/s": ""}]))
    return fitted("Layer", groups, _COLUMNS) if groups else ""


def _ending(name: str) -> str:
    """Gluon's names differ at their ends."""
    return name if len(name) <= _LONGEST_NAME else f"...{name[3 - _LONGEST_NAME :]}"


def _operation(layer: Result) -> str:
    """`Convolution 1x3x8x8, 4x3x3x3 -> 1x4x6x6`: the inputs, and the main weight."""
    known: dict[str, Any] = layer.provenance if isinstance(layer.provenance, dict) else {}
    kind = [known["attributes"][key] for key in _TELLING if key in known.get("attributes", {})]
    weights = [shape for shape in known.get("weight_shapes", [])[:1] if len(shape) > 1]
    inputs, outputs = (
        ", ".join(_shape(shape) for shape in shapes)
        for shapes in ([*known.get("input_shapes", []), *weights], layer.output_shapes)
    )
    return " ".join(word for word in (layer.op, *kind, inputs, outputs and f"-> {outputs}") if word)


def _shape(shape: Sequence[int] | None) -> str:
    return "?" if shape is None else "x".join(map(str, shape)) or "scalar"


def _layer_row(layer: Result, total_s: float) -> Row:
    if not layer.phases:
        return {"Count": str(layer.count), "Each": layer.status}
    backward = layer.phases.get("backward")
    return {
        **_sum_row([layer], total_s),
        "Each": units.seconds(seconds_in_model(layer) / layer.count),
        "Backward": units.seconds(backward.median_s) if backward else "",
    }


def _sum_row(layers: Sequence[Result], total_s: float) -> Row:
    seconds = sum(map(seconds_in_model, layers))
    # Only over the phases whose arithmetic is known.
    counted = [(layer.count, phase) for layer in layers for phase in layer.phases.values() if phase.flops]
    flops = sum(count * (phase.flops or 0) for count, phase in counted)
    counted_s = sum(count * phase.median_s for count, phase in counted)
    return {
        "Count": str(sum(layer.count for layer in layers)),
        "Total": units.seconds(seconds),
        "Share": f"{seconds / total_s:.1%}" if total_s else "",
        "GFLOP/s": units.three_digits(flops / counted_s / 1e9) if counted_s else "",
    }


def _operators(model: Model, total_s: float) -> str:
    groups = [(op, [_sum_row(layers, total_s)]) for op, layers in overview.by_operator(model)]
    return fitted("Operator", groups, _COLUMNS) if groups else ""


def _figures(model: Model) -> str:
    figures = dict(overview.model_figures(model))
    if model.whole and model.whole.phases:
        phases = model.whole.phases
        parts = [
            f"{name} {units.seconds(phase.median_s)}" for name, phase in phases.items() if len(phases) > 1
        ]
        calls = f"median of {units.counted(len(phases['forward'].samples_s), 'call')}"
        figures["Whole model"] = f"{figures.get('Whole model', '')} ({', '.join([*parts, calls])})"
    width = max(map(len, figures), default=0)
    return "\n".join(f"{name:{width}}  {value}" for name, value in figures.items())


def _remarks(named: Sequence[tuple[str, Result]], model: Model) -> list[str]:
    # This table has no marks for spread and sample counts, and a short time for each layer is by design.
    bare = [
        (
            label,
            dataclasses.replace(
                r, phases={}, cut_short=False, notes=[n for n in r.notes if n not in model.notes]
            ),
        )
        for label, r in named
    ]
    lines = [*remarks(bare), *(wrapped(f"Note: {note}.") for note in model.notes)]
    if any(_is_counted_forward_only(layer) for layer in model.results):
        lines.append("GFLOP/s is of the forward pass alone where the backward pass's arithmetic is unknown.")
    if model.whole and any(phase.noisy for phase in model.whole.phases.values()):
        lines.append("The whole model's time was noisy. Close other programs.")
    return lines


def _is_counted_forward_only(layer: Result) -> bool:
    return [bool(phase.flops) for phase in layer.phases.values()] == [True, False]


def _tuning(tuning: Tuning) -> list[str]:
    trials = [(trial.setting, [_trial_row(trial)]) for trial in tuning.trials]
    reasons = [wrapped(f"{trial.setting}: {trial.reason}") for trial in tuning.trials if trial.reason]
    threads = [
        (
            f"{row.threads}, naive engine" if row.naive_engine else str(row.threads),
            [
                {
                    "Latency": units.seconds(row.latency_s),
                    "Samples/s": number_text(row.samples_per_s) if row.samples_per_s else "",
                    "Samples/core-second": number_text(row.samples_per_core_s)
                    if row.samples_per_core_s
                    else "",
                }
            ],
        )
        for row in tuning.thread_counts
    ]
    recipe = [printable(f"  {line}") for lines in overview.tuning_recipe(tuning).values() for line in lines]
    return [
        "\n".join([fitted("Setting, on top of those kept", trials, ("Speed-up", "Kept")), *reasons])
        if trials
        else "",
        fitted(f"Threads, of {units.counted(tuning.cores, 'core')}", threads, list(threads[0][1][0]))
        if threads
        else "",
        "\n".join([wrapped(" ".join([overview.tuning_outcome(tuning), *_evidence(tuning)])), *recipe]),
    ]


def _trial_row(trial: Trial) -> Row:
    speedup = f"{units.three_digits(trial.speedup)}x" if trial.speedup else "-"
    return {"Speed-up": speedup, "Kept": "yes" if trial.kept else "no"}


def _evidence(tuning: Tuning) -> list[str]:
    found = tuning.confirmation
    if found is None:
        return []
    said = []
    if tuning.verdict == "not confirmed" and tuning.speedup and tuning.low and tuning.high:
        speedup, low, high = map(units.three_digits, (tuning.speedup, tuning.low, tuning.high))
        said.append(
            f"With {', '.join(tuning.settings)}, it measured {speedup} times as fast ({low} to {high})."
        )
        said += ["That is a likely gain; a quieter machine could confirm it."] * (tuning.low > 1)
    if not found.phases:
        said.append(f"The cause: {found.reason}.")
    elif found.values is not None and found.values.status == "agree":
        said.append("The outputs agree.")
    elif found.values is not None and found.values.status == "differ":
        said.append(f"The cause: {found.values.reason}.")
    else:
        said.append(f"The outputs were not compared{f': {found.values.reason}' if found.values else ''}.")
    return [*said, *(["Set the variables before Python starts."] if tuning.variables else [])]
