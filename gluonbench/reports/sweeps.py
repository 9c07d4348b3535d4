"""Finds the sweeps in a run: cases that differ in one parameter, whose values have a size."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gluonbench.common.text import value_text
from gluonbench.results.result import Result

_MOST_CURVES = 8


@dataclass
class Sweep:
    benchmarks: list[str]
    axis: str
    # By what else tells the cases apart: each point's size, and the index of its result.
    curves: dict[str, list[tuple[float, int]]]


def sweeps(results: Sequence[Result]) -> list[Sweep]:
    """Those with the longest curves come first."""
    by_benchmark: dict[str, dict[int, Result]] = defaultdict(dict)
    for index, result in enumerate(results):
        if result.phases and all(phase.median_s > 0 for phase in result.phases.values()):
            by_benchmark[result.benchmark][index] = result
    found = [sweep for name, members in by_benchmark.items() for sweep in _sweeps_of(name, members)]
    alike = defaultdict(list)
    for sweep in found:
        alike[sweep.axis, frozenset(size for curve in sweep.curves.values() for size, _ in curve)].append(
            sweep
        )
    joined = [sweep for variants in alike.values() for sweep in _joined(variants)]
    return sorted(joined, key=lambda sweep: -max(map(len, sweep.curves.values())))


def _joined(variants: list[Sweep]) -> list[Sweep]:
    """Benchmarks over the same sweep share a chart, as long as it has a colour for each curve."""
    curves = {
        f"{each.benchmarks[0]} {name}".strip(): curve
        for each in variants
        for name, curve in each.curves.items()
    }
    if len(variants) == 1 or len(curves) > _MOST_CURVES:
        return variants
    return [Sweep([each.benchmarks[0] for each in variants], variants[0].axis, curves)]


def _sweeps_of(benchmark: str, members: dict[int, Result]) -> list[Sweep]:
    words = {index: _words(result) for index, result in members.items()}
    keys = dict.fromkeys(key for each in words.values() for key in each)
    varying = [key for key in keys if len({each.get(key) for each in words.values()}) > 1]
    found = []
    for key in varying:
        axis, sizes = _sizes(key, {index: _traits(result).get(key) for index, result in members.items()})
        curves = defaultdict(list)
        for index, size in sizes.items():
            rest = [words[index][other] for other in varying if other != key and other in words[index]]
            curves[" ".join(rest)].append((size, index))
        # Two shapes of one size would draw a vertical line, which is no scaling.
        usable = {name: sorted(p) for name, p in curves.items() if 1 < len(p) == len({x for x, _ in p})}
        if usable:
            found.append(Sweep([benchmark], axis, usable))
    return found


def _traits(result: Result) -> dict[str, Any]:
    return {"threads": result.threads, **result.parameters}


def _words(result: Result) -> dict[str, str]:
    pairs = {**_traits(result), **result.env}
    return {**{key: f"{key}={value_text(v)}" for key, v in pairs.items()}, "(mode)": result.mode or ""}


def _sizes(key: str, values: dict[int, Any]) -> tuple[str, dict[int, float]]:
    """A number is its own size. A shape's is the one side that varies, or else its count of elements."""
    shapes = {
        index: value
        for index, value in values.items()
        if isinstance(value, list | tuple) and value and all(type(side) is int for side in value)
    }
    if not shapes:
        return key, {index: value for index, value in values.items() if type(value) in (int, float)}
    sides = [axis for axis, column in enumerate(zip(*shapes.values())) if len(set(column)) > 1]
    if len(sides) == 1 and len(set(map(len, shapes.values()))) == 1:
        return f"{key}[{sides[0]}]", {index: shape[sides[0]] for index, shape in shapes.items()}
    return f"elements of {key}", {index: math.prod(shape) for index, shape in shapes.items()}
