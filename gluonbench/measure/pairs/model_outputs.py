"""Whether two sides give a model the same outputs, on every sample. Any runtime can be a side."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gluonbench.cases.pairing import ModelOutputs
from gluonbench.common.errors import CaseError
from gluonbench.common.resources import processor_has
from gluonbench.common.tolerance import QUANTIZED, largest_error, tolerance_for
from gluonbench.common.units import counted
from gluonbench.measure.pairs.output_tally import Tally, are_labels, without_masks
from gluonbench.measure.pairs.turns import SideSession
from gluonbench.results.comparison import ValueComparison
from gluonbench.worker.rpc import protocol
from gluonbench.worker.values import distributions
from gluonbench.worker.values.departure import where

_LAYERS_AT_A_TIME = 16
_SEEDS_TO_TELL = 4  # whether an output is random; one class may be drawn twice by chance
_TOP1_IN_LOWER_PRECISION = 95.0  # percent


class _Unlike(Exception):
    """The outputs differ in a way that has no size."""


class _NotComparable(Exception):
    """The baseline cannot produce outputs to compare with. The candidate is not blamed."""


class _Batch(NamedTuple):
    inputs: dict[str, Any]
    samples: int  # without those that only fill it up


def compare(
    baseline: SideSession, candidate: SideSession, rule: ModelOutputs, given: Mapping[str, float]
) -> ValueComparison:
    """Raises CaseError where the candidate cannot take inputs that the baseline took."""
    try:
        return _Comparer(baseline, candidate, rule, list(_batches(rule))).compare(given)
    except _Unlike as unlike:
        return ValueComparison("differ", str(unlike))
    except _NotComparable as error:
        return ValueComparison("not compared", str(error))


@dataclass
class _Comparer:
    baseline: SideSession
    candidate: SideSession
    rule: ModelOutputs
    batches: list[_Batch]
    allowed: float = 0.0
    tallies: list[Tally] = field(default_factory=list)  # by output
    random: set[int] = field(default_factory=set)  # the outputs that depend on the seed
    numeric: set[int] = field(default_factory=set)  # the outputs that had a finite value
    scores: set[int] = field(default_factory=set)  # the outputs that have one row of scores a sample

    def compare(self, given: Mapping[str, float]) -> ValueComparison:
        rule, first = self.rule, _infer(self.baseline, self.batches[0].inputs)
        dtypes = [each.dtype.name for each in first if each.dtype.kind == "f"]
        lower = rule.lower_precisions
        self.allowed = tolerance_for(lower or dtypes, {**QUANTIZED, **given})
        self.tallies = [Tally() for _ in first]
        if self._changing(first, seed=0):
            raise _NotComparable("the baseline's outputs change from call to call")
        self.random = {
            place for seed in range(1, 1 + _SEEDS_TO_TELL) for place in self._changing(first, seed)
        }
        samples = sum(self._add(number, batch) for number, batch in enumerate(self.batches))

        errors = [tally.error(any(rule.precisions) or "int8" in lower) for tally in self.tallies]
        worst = int(np.argmax(errors))
        found = ValueComparison("agree", None, errors[worst], self.allowed, samples=samples)
        if len(self.random) == len(first):
            found.compared, found.error = ["distributions"], None
        else:
            found.compared = ["outputs", "distributions"] if self.random else ["outputs"]
        shares = [self.tallies[n].same_class / self.tallies[n].classified for n in self.scores]
        found.top1_agreement = min(shares, default=None)
        if errors[worst] > self.allowed:
            self._say_how_far(found, worst)
        elif len(self.numeric) < len(first) or not samples:
            raise _NotComparable("an output holds only NaN or infinite values, on both sides")
        elif blank := sum(batch.samples for batch in self.batches) - samples:
            found.reason = f"{counted(blank, 'more sample')} held only NaN, and could not be compared"
        self._judge_classes(found)
        if rule.min_top1 and found.status == "agree" and not any(each.classified for each in self.tallies):
            raise _NotComparable("--min-top1 finds no output with scores or labels that is not random")
        return found

    def _changing(self, first: Sequence[Any], seed: int) -> set[int]:
        again = _infer(self.baseline, self.batches[0].inputs, seed=seed)
        return {place for place, both in enumerate(zip(again, first)) if _are_apart(*both, self.allowed)}

    def _add(self, number: int, batch: _Batch) -> int:
        """Returns how many of its samples had numbers to compare."""
        pairs = self._paired(batch)
        is_real = self._real_samples(batch, [theirs for _, theirs in pairs])
        unsettled = set()
        for place, (ours, theirs) in enumerate(pairs):
            if np.isfinite(theirs).any():
                self.numeric.add(place)
            if place not in self.random:
                self.tallies[place].add(number, *without_masks(ours, theirs, self.allowed))
                self._add_classes(place, ours, theirs, is_real)
            elif number == 0 or _are_apart(ours, theirs, self.allowed):  # one generator gives equal draws
                unsettled.add(place)
        if unsettled:
            self._require_same_distributions(batch, unsettled)
        return int(is_real.sum())

    def _real_samples(self, batch: _Batch, outputs: Sequence[Any]) -> Any:
        """False for each sample whose inputs, or whose outputs, are nothing but NaN."""
        axes, is_real = self.rule.axes, np.ones(batch.samples, bool)
        inputs = [
            (array, axes.inputs[name]) for name, array in batch.inputs.items() if array.dtype.kind == "f"
        ]
        batched = [(array, axis) for array, axis in zip(outputs, axes.outputs) if axis is not None]
        for arrays in (inputs, batched):
            finite = [np.isfinite(_by_sample(*both)[: batch.samples]).any(axis=1) for both in arrays]
            is_real &= np.any(finite, axis=0) if finite else True
        return is_real

    def _add_classes(self, place: int, ours: Any, theirs: Any, is_real: Any) -> None:
        rule, tally, axis = self.rule, self.tallies[place], self.rule.axes.outputs[place]
        if axis is not None:
            ours, theirs = (np.moveaxis(each, axis, 0)[is_real] for each in (ours, theirs))
        sides, is_map = [side for side in theirs.shape[1:] if side != 1], theirs.ndim > 3
        ours, theirs = (each.reshape(len(each), *sides) for each in (ours, theirs))
        if not theirs.size:
            return
        # Two builds may round one lower precision differently. A conversion gets no such grace.
        is_rounded_alike = rule.lower_precisions and len(set(rule.precisions)) == 1
        rounding = min(self.allowed, QUANTIZED["int8"]) if is_rounded_alike else 0.0
        if are_labels(theirs, ours):
            tally.add_labels(ours, theirs)
        elif not sides:
            if np.all((theirs >= 0) & (theirs <= 1)):  # the probability of one of two classes
                ours, theirs = (np.stack([1 - each, each], axis=1) for each in (ours, theirs))
                tally.add_scores(ours, theirs, rounding)
        elif len(sides) == 1 or not is_map:  # for each sample, or for each of its steps
            tally.add_scores(ours.reshape(-1, sides[-1]), theirs.reshape(-1, sides[-1]), rounding)
        elif rule.min_top1 or not rule.lower_precisions:  # for each pixel, unless they are mere features
            ours, theirs = (np.moveaxis(each, 1, -1).reshape(-1, sides[0]) for each in (ours, theirs))
            tally.add_scores(ours, theirs, rounding)
        if len(sides) == 1 and tally.classified:
            self.scores.add(place)

    def _require_same_distributions(self, batch: _Batch, places: set[int]) -> None:
        def draw(side: SideSession, seed: int) -> dict[Any, Any]:
            outputs = _infer(side, batch.inputs, seed=seed)
            return {place: outputs[place] for place in places}

        examples = draw(self.baseline, 0)
        theirs = distributions.draws(lambda seed: draw(self.baseline, seed), examples)
        ours = distributions.draws(lambda seed: draw(self.candidate, seed), examples)
        for place in sorted(examples):
            if said := distributions.departure(ours[place], theirs[place], self.allowed):
                raise _Unlike(f"output {place} is drawn from another distribution: {said}")

    def _say_how_far(self, found: ValueComparison, place: int) -> None:
        number, axis = self.tallies[place].batch, self.rule.axes.outputs[place]
        ours, theirs = without_masks(*self._paired(self.batches[number])[place], self.allowed)
        found.status, found.where = "differ", where(f"output {place}", ours, theirs, self.allowed)
        if axis is not None:
            found.where.index[axis] += number * self.rule.axes.size
        found.reason = f"output {place} is off by {found.error:.2g} relative to the baseline"
        found.reason += f", and the tolerance is {self.allowed:.2g}"
        if found.error == math.inf:
            found.error, found.reason = None, f"output {place} has NaN or infinite values on one side only"
        if lower := self.rule.lower_precisions:
            found.advice = _advice(self.rule, f"--tolerance {lower[-1]}=ERROR")
        found.first_layer = None if self.random else self._first_departing(self.batches[number])

    def _judge_classes(self, found: ValueComparison) -> None:
        usual = _TOP1_IN_LOWER_PRECISION if self.rule.lower_precisions else 100.0
        least = usual if self.rule.min_top1 is None else self.rule.min_top1
        place, tally = min(enumerate(self.tallies), key=lambda item: item[1].kept_share)
        if round(100 * tally.kept_share, 9) >= least:
            return
        changed = tally.classified - tally.same_class - tally.tied
        said = f"the top class of output {place} changes in {changed:,} of {tally.classified:,} places"
        said += " that are no tie" if least == 100 else f", and {least:g}% must stay"
        found.reason = f"{found.reason}; {said}" if found.status == "differ" else said
        found.advice = found.advice or _advice(self.rule, "--min-top1 PERCENT")
        found.status, found.loses_top_class = "differ", True

    def _paired(self, batch: _Batch) -> list[tuple[Any, Any]]:
        """The candidate's and the baseline's array of each output, without the samples that only fill up."""
        theirs, ours = _infer(self.baseline, batch.inputs), _infer(self.candidate, batch.inputs)
        if len(ours) != len(theirs):
            raise _Unlike(f"the candidate has {len(ours)} outputs, and the baseline {len(theirs)}")
        pairs = []
        for place, (own, other, axis) in enumerate(zip(ours, theirs, self.rule.axes.outputs)):
            if own.shape != other.shape:
                raise _Unlike(f"output {place} has the shape {own.shape}, and in the baseline {other.shape}")
            if own.dtype != other.dtype:
                raise _Unlike(f"output {place} has the dtype {own.dtype}, and in the baseline {other.dtype}")
            if axis is not None:
                own, other = (each.take(range(batch.samples), axis) for each in (own, other))
            pairs.append((own, other))
        return pairs

    def _first_departing(self, batch: _Batch) -> str | None:
        layers = self.rule.layers
        for start in range(0, len(layers), _LAYERS_AT_A_TIME):
            names = layers[start : start + _LAYERS_AT_A_TIME]
            try:
                theirs, ours = (_infer(side, batch.inputs, names) for side in (self.baseline, self.candidate))
            except (CaseError, _NotComparable):  # the finding stands without its layer
                return None
            for name, own, other in zip(names, ours, theirs):
                if _are_apart(own, other, self.allowed):
                    return name
        return None


def _are_apart(ours: Any, theirs: Any, allowed: float) -> bool:
    return ours.shape != theirs.shape or largest_error(*without_masks(ours, theirs, allowed)) > allowed


def _by_sample(array: Any, axis: int) -> Any:
    return np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)


def _advice(rule: ModelOutputs, flag: str) -> str | None:
    if not rule.lower_precisions:
        return None
    said, is_int8 = [], "int8" in rule.precisions
    if is_int8 and {"Convolution", "elemwise_add"} <= set(rule.operators):
        said.append(
            "MXNet's int8 can lose accuracy where it fuses a sum into a convolution. To test that, set "
            "MXNET_DISABLE_MKLDNN_FUSE_CONV_SUM=1, or MXNET_DISABLE_ONEDNN_FUSE_CONV_SUM=1 for MXNet 2."
        )
    if is_int8 and processor_has("avx2") and not processor_has("avx512_vnni"):
        said.append("This processor lacks VNNI, without which oneDNN's int8 sums can saturate.")
    said.append(f"If your model can bear this, allow it with {flag}.")
    return " ".join(said)


def _batches(rule: ModelOutputs) -> Iterator[_Batch]:
    """The last is filled up from the start."""
    size, axes = rule.axes.size, rule.axes.inputs
    total = max((array.shape[axes[name]] for name, array in rule.samples.items()), default=size)
    for start in range(0, total, size):
        places = range(start, start + size)
        inputs = {name: array.take(places, axes[name], mode="wrap") for name, array in rule.samples.items()}
        yield _Batch(inputs, min(size, total - start))


def _infer(side: SideSession, inputs: dict[str, Any], layers: Sequence[str] = (), seed: int = 0) -> list[Any]:
    side.restart_timeout()
    try:
        return [np.atleast_1d(each) for each in side.ask(protocol.Infer(inputs, list(layers), seed))]
    except CaseError as error:
        if side.name == "baseline":
            raise _NotComparable(f"the baseline fails on a sample: {error.reason}") from None
        raise
