"""The candidate's half of comparing values: the same step from the baseline's inputs and weights."""

from __future__ import annotations

import math
from typing import Any, Mapping

import numpy as np

from gluonbench.common.tolerance import largest_error, rms
from gluonbench.results.comparison import ValueComparison
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.timing.workload import Workload
from gluonbench.worker.values import exporting, probe
from gluonbench.worker.values.exporting import load

_GRADIENT_SLACK = 10  # a weight's gradient is a sum over the whole batch, in each build's own order
_DOUBT_MARGIN = 2


def compare_values(work: Workload, exported: Mapping[str, Any], is_same_work: bool) -> ValueComparison:
    """Unless `is_same_work`, the sides are two benchmarks or sizes, whose outputs need not correspond."""
    theirs = {name: load(path) for kind in ("arrays", "weights") for name, path in exported[kind].items()}
    with probe.probing(work) as own:
        partners: dict[str, str] = {}
        weights = [name for name in own if name not in work.arrays]
        for kind, noun, names in (("arrays", "inputs", list(work.arrays)), ("weights", "weights", weights)):
            found = _partners({n: own[n].shape for n in names}, {n: theirs[n].shape for n in exported[kind]})
            if found is None:
                return ValueComparison("not compared", f"the two sides' {noun} do not correspond")
            partners.update(found)
        if any(is_float(own[a].dtype) != is_float(theirs[b].dtype) for a, b in partners.items()):
            return ValueComparison("not compared", "one side computes with integers, the other with floats")
        state = {name: np.asarray(theirs[other], own[name].dtype) for name, other in partners.items()}
        results = exporting.results_of(work, state)
    renamed = {probe.gradient_name(a): probe.gradient_name(b) for a, b in partners.items()}
    results = {renamed.get(name, name): values for name, values in results.items()}
    misfit = _misfit(results, exported)
    if misfit:
        return ValueComparison("differ" if is_same_work else "not compared", misfit)
    return _judge(results, exported, max(exported["tolerance"], work.hooks.tolerance))


def _partners(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, str] | None:
    """Matches shapes by name, or else in order."""
    if set(ours) == set(theirs):
        return {name: name for name in ours} if ours == theirs else None
    return dict(zip(ours, theirs)) if list(ours.values()) == list(theirs.values()) else None


def _misfit(results: dict[str, Any], exported: Mapping[str, Any]) -> str | None:
    ours, theirs = ([n for n in names if n.startswith("output")] for names in (results, exported["results"]))
    if len(ours) != len(theirs):
        return f"the candidate has {len(ours)} outputs, and the baseline {len(theirs)}"
    for name in ours:
        shape, expected = results[name].shape, load(exported["results"][name]).shape
        # MXNet 1.x has no scalars: a full reduction has the shape (1,).
        if (shape or (1,)) != (expected or (1,)) and name not in exported["random"]:
            return f"{name} has the shape {shape}, and in the baseline {expected}"
    return None


def _judge(results: dict[str, Any], exported: Mapping[str, Any], tolerance: float) -> ValueComparison:
    paths = {
        n: path for n, path in exported["results"].items() if n in results and n not in exported["random"]
    }
    if not paths:
        reason = "the outputs are random" if exported["random"] else "there are no outputs"
        return ValueComparison("not compared", reason)
    gradients = [name for name in paths if not name.startswith("output")]
    # A true gradient of zero (a bias before a norm) is rounding noise the size of its neighbours'.
    noise = 1e-2 * max((rms(load(paths[name])) for name in gradients), default=0.0)
    verdicts = []
    for name, path in paths.items():
        allowed = tolerance if is_float(results[name].dtype) else 0.0
        if name in gradients:
            allowed = max(min(_GRADIENT_SLACK * tolerance, 0.1), tolerance)
        doubt = load(exported["doubt"][name]) if name in exported["doubt"] else None
        floor = noise if name in gradients else 0.0
        verdicts.append(_judge_one(name, results[name], load(path), doubt, allowed, floor))
    differing = [verdict for verdict in verdicts if verdict.status == "differ"]
    return max(
        differing or verdicts, key=lambda verdict: math.inf if verdict.error is None else verdict.error
    )


def _judge_one(
    name: str, actual: Any, expected: Any, doubt: Any, allowed: float, noise: float
) -> ValueComparison:
    error = largest_error(actual, expected)
    if math.isinf(error):
        return ValueComparison("differ", f"{name} has NaN or infinite values on one side only", None, allowed)
    if error > allowed:  # each element is granted what the baseline itself is unsure of
        error = largest_error(actual, expected, noise, None if doubt is None else _DOUBT_MARGIN * doubt)
    if error <= allowed:
        return ValueComparison("agree", None, error, allowed)
    return ValueComparison(
        "differ", f"{name} is off by {error:.2g}, and the tolerance is {allowed:.2g}", error, allowed
    )
