"""Sums up a model's results: its latency, its throughput, and the sum of its layers."""

from __future__ import annotations

from gluonbench.common import units
from gluonbench.common.summary import quantile
from gluonbench.results.model import Model, seconds_in_layers, seconds_in_model
from gluonbench.results.result import Result

LARGEST_GAP = 0.25
_PERCENTILES = {"p50": (0.5, 1), "p90": (0.9, 10), "p99": (0.99, 100)}  # each with the samples that it needs


def summarize(model: Model) -> list[str]:
    """Fills in the latency and the sum of the layers. Returns the warnings that those call for."""
    model.layers_s = sum(map(seconds_in_model, model.results)) or None
    untimed = sum(layer.count for layer in model.results if not layer.phases)
    warnings = []
    if untimed:
        warnings.append(
            f"{units.counted(untimed, 'layer')} could not be timed, and the shares leave that out"
        )
    if model.whole is None or not model.whole.phases:
        return warnings
    whole_s = seconds_in_model(model.whole)
    model.latency_s = latency_percentiles(model.whole)
    model.samples_per_s = model.batch / whole_s if model.batch else None
    whole_s = seconds_in_layers(model.whole)
    if model.complete and model.layers_s and abs(model.layers_s / whole_s - 1) > LARGEST_GAP:
        warnings.append(
            f"the sum of the layers is {model.layers_s / whole_s:.0%} of the whole model, and not within "
            f"{LARGEST_GAP:.0%}. Some layers take another time alone than in their place, or the machine was "
            "busy, so the ranking is only a rough guide"
        )
    return warnings


def latency_percentiles(whole: Result) -> dict[str, float]:
    steps = [sum(times) for times in zip(*(phase.samples_s for phase in whole.phases.values()))]
    return {
        name: quantile(steps, share) for name, (share, least) in _PERCENTILES.items() if len(steps) >= least
    }
