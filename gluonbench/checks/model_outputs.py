"""Whether two sides give a model the same outputs, on every sample. Any runtime can be a side."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gluonbench.checks.turns import Player
from gluonbench.common.errors import CaseError
from gluonbench.common.resources import processor_has
from gluonbench.common.tolerance import QUANTIZED, largest_error, tolerance_for
from gluonbench.plan.matches import ModelOutputs
from gluonbench.results.comparison import ValueComparison
from gluonbench.serving import protocol
from gluonbench.worker.values.departure import where

_LAYERS_AT_A_TIME = 16


class _Unlike(Exception):
    """The outputs do not pair up."""


class _BaselineFailed(Exception):
    """Which is no fault of the candidate's."""


@dataclass
class _Tally:
    """Of one output, over all batches."""

    largest: float = 0.0
    batch: int = 0  # where that is
    squared_error: float = 0.0
    squared: float = 0.0
    has_numbers: bool = False
    same_class: int = 0
    classified: int = 0

    def add(self, batch: int, ours: Any, theirs: Any) -> None:
        error = largest_error(ours, theirs)
        self.batch, self.largest = (batch, error) if error > self.largest else (self.batch, self.largest)
        is_finite = np.isfinite(theirs)
        self.squared_error += float(np.square(ours[is_finite] - theirs[is_finite].astype(np.float64)).sum())
        self.squared += float(np.square(theirs[is_finite], dtype=np.float64).sum())
        self.has_numbers |= bool(is_finite.any())
        if theirs.dtype.kind == "f" and sum(side > 1 for side in theirs.shape[1:]) == 1:
            classes = [each.reshape(len(each), -1).argmax(axis=1) for each in (ours, theirs)]
            self.same_class += int(np.count_nonzero(classes[0] == classes[1]))
            self.classified += len(theirs)

    def error(self, is_on_average: bool) -> float:
        """A lower precision rounds every number, so there the worst of millions says little."""
        if is_on_average and math.isfinite(self.largest):
            return math.sqrt(self.squared_error / (self.squared or 1.0))
        return self.largest


def compare(
    baseline: Player, candidate: Player, rule: ModelOutputs, given: Mapping[str, float]
) -> ValueComparison:
    """Raises CaseError where the candidate cannot take inputs that the baseline took."""
    tallies: list[_Tally] = []
    batches = list(_batches(rule))
    try:
        first = _infer(baseline, batches[0][0])
        dtypes = [each.dtype.name for each in first if each.dtype.kind == "f"]
        allowed = tolerance_for(rule.precisions or dtypes, {**QUANTIZED, **given})
        if any(largest_error(*both) > allowed for both in zip(_infer(baseline, batches[0][0]), first)):
            return ValueComparison("not compared", "the baseline's outputs change from call to call")
        tallies = [_Tally() for _ in first]
        for number, (inputs, count) in enumerate(batches):
            for tally, both in zip(tallies, _paired(baseline, candidate, inputs, rule.batch, count)):
                tally.add(number, *both)
    except _Unlike as unlike:
        return ValueComparison("differ", str(unlike))
    except _BaselineFailed as error:
        return ValueComparison("not compared", f"the baseline fails on a sample: {error}")
    errors = [tally.error(bool(rule.precisions)) for tally in tallies]
    place, scores = int(np.argmax(errors)), next((each for each in tallies if each.classified), None)
    found = ValueComparison("agree", None, errors[place], allowed, ["outputs"])
    found.samples = sum(count for _, count in batches)
    found.top1_agreement = scores.same_class / scores.classified if scores else None
    if errors[place] > allowed:
        inputs, count = batches[tallies[place].batch]
        ours, theirs = _paired(baseline, candidate, inputs, rule.batch, count)[place]
        found.status, found.where = "differ", where(f"output {place}", ours, theirs, allowed)
        found.where.index[0] += tallies[place].batch * rule.batch
        found.reason = f"output {place} is off by {errors[place]:.2g} relative to the baseline"
        found.reason += f", and the tolerance is {allowed:.2g}"
        if math.isinf(errors[place]):
            found.error, found.reason = None, f"output {place} has NaN or infinite values on one side only"
        found.advice = _advice(rule)
        found.first_layer = _first_departing(baseline, candidate, inputs, rule.layers, allowed)
    elif not all(tally.has_numbers for tally in tallies):
        return ValueComparison("not compared", "an output holds only NaN or infinite values, on both sides")
    return found


def _advice(rule: ModelOutputs) -> str | None:
    if not rule.precisions:
        return None
    said, is_int8 = [], "int8" in rule.precisions
    if is_int8 and {"Convolution", "elemwise_add"} <= set(rule.operators):
        said.append(
            "MXNet's int8 can lose accuracy where it fuses a sum into a convolution. To test that, set "
            "MXNET_DISABLE_MKLDNN_FUSE_CONV_SUM=1, or MXNET_DISABLE_ONEDNN_FUSE_CONV_SUM=1 for MXNet 2."
        )
    if is_int8 and processor_has("avx2") and not processor_has("avx512_vnni"):
        said.append("This processor lacks VNNI, without which oneDNN's int8 sums can saturate.")
    said.append(f"If your model can bear this error, allow it with --tolerance {rule.precisions[-1]}=ERROR.")
    return " ".join(said)


def _batches(rule: ModelOutputs) -> Iterator[tuple[dict[str, Any], int]]:
    """Each with the number of samples that are its own. The last is filled up from the start."""
    total = max(map(len, rule.samples.values()), default=rule.batch)
    for start in range(0, total, rule.batch):
        places = slice(start, start + rule.batch)
        lacking = max(0, start + rule.batch - total)
        yield (
            {
                n: np.concatenate([a[places], a[:lacking]]) if lacking else a[places]
                for n, a in rule.samples.items()
            },
            rule.batch - lacking,
        )


def _infer(side: Player, inputs: dict[str, Any], layers: Sequence[str] = ()) -> list[Any]:
    side.restart_timeout()
    try:
        return [np.atleast_1d(each) for each in side.ask(protocol.Infer(inputs, list(layers)))]
    except CaseError as error:
        if side.name == "baseline":
            raise _BaselineFailed(error.reason) from None
        raise


def _paired(baseline: Player, candidate: Player, inputs: dict[str, Any], batch: int, count: int) -> list[Any]:
    """The candidate's and the baseline's array of each output, without the samples that only fill up."""
    theirs, ours = _infer(baseline, inputs), _infer(candidate, inputs)
    if len(ours) != len(theirs):
        raise _Unlike(f"the candidate has {len(ours)} outputs, and the baseline {len(theirs)}")
    for place, (own, other) in enumerate(zip(ours, theirs)):
        if own.shape != other.shape:
            raise _Unlike(f"output {place} has the shape {own.shape}, and in the baseline {other.shape}")
    return [[each[:count] if len(each) == batch else each for each in both] for both in zip(ours, theirs)]


def _first_departing(
    baseline: Player, candidate: Player, inputs: dict[str, Any], layers: Sequence[str], allowed: float
) -> str | None:
    for start in range(0, len(layers), _LAYERS_AT_A_TIME):
        names = layers[start : start + _LAYERS_AT_A_TIME]
        try:
            theirs, ours = _infer(baseline, inputs, names), _infer(candidate, inputs, names)
        except (CaseError, _BaselineFailed):  # the finding stands without its layer
            return None
        for name, own, other in zip(names, ours, theirs):
            if own.shape != other.shape or largest_error(own, other) > allowed:
                return name
    return None
