"""Compares the outputs that two sides give for a model, on every sample. Any runtime can be a side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gluonbench.cases.pairing import ModelOutputs
from gluonbench.common.errors import CaseError
from gluonbench.common.resources import processor_has
from gluonbench.common.tolerance import QUANTIZED, tolerance_for
from gluonbench.common.units import counted
from gluonbench.measure.pairs.output_tally import Tally, are_labels
from gluonbench.measure.pairs.turns import SideSession
from gluonbench.results.comparison import ValueComparison
from gluonbench.worker.rpc import protocol
from gluonbench.worker.values import comparison, distributions

_LAYERS_AT_A_TIME = 16
_TRIAL_SEEDS = 4  # to find the random outputs, since one class may be drawn twice by chance
_TOP1_IN_LOWER_PRECISION = 95.0  # percent


class _NotComparable(Exception):
    """Raised when the baseline cannot produce outputs to compare with. The candidate is not blamed."""


class _InputBatch(NamedTuple):
    inputs: dict[str, Any]
    samples: int  # without the padding


def compare(
    baseline: SideSession, candidate: SideSession, rule: ModelOutputs, given: Mapping[str, float]
) -> ValueComparison:
    """Compares all outputs on all samples. `given` holds the user's tolerances, by dtype.

    Raises CaseError if the candidate cannot take inputs that the baseline took.
    """
    try:
        return _Comparer(baseline, candidate, rule, list(_batches(rule))).compare(given)
    except comparison.Mismatch as mismatch:
        return ValueComparison("differ", str(mismatch))
    except _NotComparable as error:
        return ValueComparison("not compared", str(error))


@dataclass
class _Comparer:
    baseline: SideSession
    candidate: SideSession
    rule: ModelOutputs
    batches: list[_InputBatch]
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
        # In a lower precision a few labels may change, so integers need not be exact there.
        self.tallies = [
            Tally(self.allowed if lower else comparison.allowed_error(each, each, self.allowed))
            for each in first
        ]
        if self._changing(first, seed=0):
            raise _NotComparable("the baseline's outputs change from call to call")
        self.random = {place for seed in range(1, 1 + _TRIAL_SEEDS) for place in self._changing(first, seed)}
        samples = sum(self._add(number, batch) for number, batch in enumerate(self.batches))

        errors = [tally.error(any(rule.precisions) or "int8" in lower) for tally in self.tallies]
        worst = max(range(len(errors)), key=lambda n: (errors[n] > self.tallies[n].allowed, errors[n]))
        found = comparison.judge(f"output {worst}", errors[worst], self.tallies[worst].allowed)
        found.samples = samples
        if len(self.random) == len(first):
            found.compared, found.error = ["distributions"], None
        else:
            found.compared = ["outputs", "distributions"] if self.random else ["outputs"]
        shares = [self.tallies[n].same_class / self.tallies[n].classified for n in self.scores]
        found.top1_agreement = min(shares, default=None)
        if found.status == "differ":
            self._locate(found, worst)
        elif len(self.numeric) < len(first) or not samples:
            raise _NotComparable("an output holds only NaN or infinite values, on both sides")
        elif blank := sum(batch.samples for batch in self.batches) - samples:
            found.reason = f"{counted(blank, 'more sample')} held only NaN, and could not be compared"
        self._judge_classes(found)
        if rule.min_top1 and found.status == "agree" and not any(each.classified for each in self.tallies):
            raise _NotComparable("--min-top1 finds no output with scores or labels that is not random")
        return found

    def _changing(self, first: Sequence[Any], seed: int) -> set[int]:
        """Returns the outputs that differ from `first` when the baseline runs again with this seed."""
        again = _infer(self.baseline, self.batches[0].inputs, seed=seed)
        return {
            place
            for place, tally in enumerate(self.tallies)
            if not comparison.is_close(again[place], first[place], tally.allowed)
        }

    def _add(self, number: int, batch: _InputBatch) -> int:
        """Adds one batch to the tallies. Returns how many of its samples had numbers to compare."""
        pairs = self._paired(batch)
        is_real = self._real_samples(batch, [theirs for _, theirs in pairs])
        to_test = set()
        for place, (ours, theirs) in enumerate(pairs):
            if np.isfinite(theirs).any():
                self.numeric.add(place)
            if place not in self.random:
                self.tallies[place].add(number, ours, theirs)
                self._add_classes(place, ours, theirs, is_real)
            # If both sides use the same generator, the draws are equal, and one test of them is enough.
            elif number == 0 or not comparison.is_close(ours, theirs, self.allowed):
                to_test.add(place)
        if to_test:
            self._require_same_distributions(batch, to_test)
        return int(is_real.sum())

    def _real_samples(self, batch: _InputBatch, outputs: Sequence[Any]) -> Any:
        """Returns a flag for each sample, which is false if its inputs or its outputs are all NaN."""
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
        """Counts the changes of the top class, if the output's shape and values suggest that it has one."""
        rule, tally, axis = self.rule, self.tallies[place], self.rule.axes.outputs[place]
        if axis is not None:
            ours, theirs = (np.moveaxis(each, axis, 0)[is_real] for each in (ours, theirs))
        sides, is_map = [side for side in theirs.shape[1:] if side != 1], theirs.ndim > 3
        ours, theirs = (each.reshape(len(each), *sides) for each in (ours, theirs))
        if not theirs.size:
            return
        # Two builds may round the same lower precision differently. A conversion gets no such margin.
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
        elif rule.min_top1 or not rule.lower_precisions:  # for each pixel, unless it may be a feature map
            ours, theirs = (np.moveaxis(each, 1, -1).reshape(-1, sides[0]) for each in (ours, theirs))
            tally.add_scores(ours, theirs, rounding)
        if len(sides) == 1 and tally.classified:
            self.scores.add(place)

    def _require_same_distributions(self, batch: _InputBatch, places: set[int]) -> None:
        def draw(side: SideSession, seed: int) -> dict[Any, Any]:
            outputs = _infer(side, batch.inputs, seed=seed)
            return {place: outputs[place] for place in places}

        examples = draw(self.baseline, 0)
        theirs = distributions.summarize(lambda seed: draw(self.baseline, seed), examples)
        ours = distributions.summarize(lambda seed: draw(self.candidate, seed), examples)
        for place in sorted(examples):
            distributions.require_same_distribution(
                f"output {place}", ours[place], theirs[place], self.allowed
            )

    def _locate(self, found: ValueComparison, place: int) -> None:
        """Adds to `found` the worst element of this output, the first layer that differs, and advice."""
        tally, axis = self.tallies[place], self.rule.axes.outputs[place]
        batch = self.batches[tally.worst_batch]
        found.where = comparison.locate(f"output {place}", *self._paired(batch)[place], tally.allowed)
        if axis is not None:
            found.where.index[axis] += tally.worst_batch * self.rule.axes.size
        if lower := self.rule.lower_precisions:
            found.advice = _advice(self.rule, f"--tolerance {lower[-1]}=ERROR")
        found.first_layer = None if self.random else self._first_differing_layer(batch)

    def _judge_classes(self, found: ValueComparison) -> None:
        """Turns `found` into a difference if too many top classes have changed."""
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

    def _paired(self, batch: _InputBatch) -> list[tuple[Any, Any]]:
        """Returns the candidate's and the baseline's array of each output, without the padding."""
        theirs, ours = _infer(self.baseline, batch.inputs), _infer(self.candidate, batch.inputs)
        comparison.require_same_count(len(ours), len(theirs))
        pairs = []
        for place, (own, other, axis) in enumerate(zip(ours, theirs, self.rule.axes.outputs)):
            comparison.require_same_shape(f"output {place}", own.shape, other.shape)
            comparison.require_same_dtype(f"output {place}", own.dtype, other.dtype)
            if axis is not None:
                own, other = (each.take(range(batch.samples), axis) for each in (own, other))
            pairs.append((own, other))
        return pairs

    def _first_differing_layer(self, batch: _InputBatch) -> str | None:
        layers = self.rule.layers
        for start in range(0, len(layers), _LAYERS_AT_A_TIME):
            names = layers[start : start + _LAYERS_AT_A_TIME]
            try:
                theirs, ours = (_infer(side, batch.inputs, names) for side in (self.baseline, self.candidate))
            except (CaseError, _NotComparable):  # the finding stands without its layer
                return None
            for name, own, other in zip(names, ours, theirs):
                if not comparison.is_close(own, other, self.allowed):
                    return name
        return None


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


def _batches(rule: ModelOutputs) -> Iterator[_InputBatch]:
    """Yields the samples in batches. The last batch is padded with samples from the start."""
    size, axes = rule.axes.size, rule.axes.inputs
    total = max((array.shape[axes[name]] for name, array in rule.samples.items()), default=size)
    for start in range(0, total, size):
        places = range(start, start + size)
        inputs = {name: array.take(places, axes[name], mode="wrap") for name, array in rule.samples.items()}
        yield _InputBatch(inputs, min(size, total - start))


def _infer(side: SideSession, inputs: dict[str, Any], layers: Sequence[str] = (), seed: int = 0) -> list[Any]:
    side.restart_timeout()
    try:
        return [np.atleast_1d(each) for each in side.ask(protocol.Infer(inputs, list(layers), seed))]
    except CaseError as error:
        if side.name == "baseline":
            raise _NotComparable(f"the baseline fails on a sample: {error.reason}") from None
        raise
