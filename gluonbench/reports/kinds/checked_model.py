"""What a check of a model found: how much faster, how far apart, and in which layers."""

from __future__ import annotations

from gluonbench.common import units
from gluonbench.reports import environment, overview
from gluonbench.reports.kinds import shared
from gluonbench.reports.text import Message
from gluonbench.results import sides
from gluonbench.results.comparison import Comparison, ValueComparison
from gluonbench.results.documents import Check

_LAYERS_NAMED = 5


def sentences(check: Check) -> list[str]:
    if check.model is None or not check.comparisons:
        return []
    whole, *layers = check.comparisons
    said = [f"{check.model.name}, {shared.inputs_text(check.model.inputs)}"]
    said += [_speed(check, whole)] if "forward" in whole.phases else []
    said += _agreement(whole.values) if whole.values and whole.values.samples else []
    said += [_added(layers)] if layers else []
    return [*(f"{text}." for text in said), *(Message(f"{note}.") for note in check.model.notes)]


def _name(check: Check, side: str) -> str:
    old, new = check.baseline_environment, check.environment
    runtime = environment.build_name(new, old) if side == "candidate" else environment.build_name(old, new)
    precision = sides.recorded(check, side).precision
    return f"{side} ({runtime}{f', {precision}' if precision else ''})"


def _speed(check: Check, whole: Comparison) -> str:
    phase = whole.phases["forward"]
    speedup, low, high = (units.three_digits(1 / each) for each in (phase.ratio, phase.high, phase.low))
    now, was = (units.seconds(each or 0) for each in (phase.candidate_s, phase.baseline_s))
    return (
        f"The {_name(check, 'candidate')} takes {now}, and the {_name(check, 'baseline')} {was}: "
        f"a speed-up of {speedup} ({low} to {high})"
    )


def _agreement(values: ValueComparison) -> list[str]:
    samples = units.counted(values.samples or 0, "sample")
    said = [f"The outputs {values.status} on {samples}"]
    if values.error is not None:
        said[0] += f": the error is {values.error:.2g}, and the tolerance {values.tolerance:g}"
    if values.loses_top_class and values.where is None:  # so the error is within the tolerance
        said = [f"The outputs differ in their top class, among {samples}"]
    if values.status == "agree" and values.reason:
        said.append(values.reason)
    if values.status == "agree" and "distributions" in values.compared:
        said.append("The outputs that are drawn at random were compared by their distributions")
    if values.top1_agreement is not None:
        share = min(values.top1_agreement, 0.999) if values.top1_agreement < 1 else 1
        said.append(f"The top class is the same for {share:.1%} of the samples")
    if values.first_layer:
        said.append(f"The first layer whose output departs is {values.first_layer}")
    return said


def _added(layers: list[Comparison]) -> str:
    slower = sorted(
        (each for each in layers if each.verdict == "slower"), key=lambda each: -overview.added_s(each)
    )
    if not slower:
        return "No layer is surely slower when it is timed alone"
    named = [f"{each.name} (+{units.seconds(overview.added_s(each))})" for each in slower[:_LAYERS_NAMED]]
    rest = f", and {len(slower) - _LAYERS_NAMED} more" if len(slower) > _LAYERS_NAMED else ""
    return f"The layers that added the time are {', '.join(named)}{rest}"
