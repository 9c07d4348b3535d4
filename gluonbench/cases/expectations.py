"""Holds a result to what its suite expects, and adds the rates that the suite asks for."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.expressions import evaluate
from gluonbench.common.errors import UsageError
from gluonbench.results.result import FAULTS, WRONG_VALUES, Result

_IN_BILLIONS = ("gflops", "bandwidth")
_SAME_FORWARD_WORK = {"dtype", "run_backward", "gradients"}


@dataclass(frozen=True)
class Expectations:
    outputs: tuple[tuple[tuple[int, ...] | None, str | None], ...] = ()  # shape and dtype
    all_outputs: bool = False
    failure: bool | str = False
    tolerance: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    names: Mapping[str, Any] = field(default_factory=dict, compare=False)  # what the metrics read

    def after_changing(self, keys: set[str]) -> Expectations:
        """Returns the expectations that still hold once these parameters have changed.

        A count of operations that was written for another shape would give a wrong figure.
        """
        if keys - _SAME_FORWARD_WORK:
            return Expectations(tolerance=self.tolerance)
        if "dtype" not in keys:
            return dataclasses.replace(self, failure=False) if keys else self
        return dataclasses.replace(
            self,
            outputs=tuple((shape, None) for shape, _ in self.outputs),
            failure=False,
            metrics={name: text for name, text in self.metrics.items() if name != "bandwidth"},
        )

    def apply(self, result: Result) -> None:
        """Fails a result that departs from the expectations, and adds the metrics to one that does not."""
        if result.status == "ok" and (mismatch := self._mismatch(result)):
            _fail(result, mismatch)
        if self.failure and not result.expected_failure:
            self._judge_failure(result)
        if result.status == "ok":
            self._add_metrics(result)

    def foresees(self, reason: str) -> bool:
        """Returns whether a failure with this reason is the expected one."""
        return self.failure is True or (bool(self.failure) and str(self.failure).lower() in reason.lower())

    def _mismatch(self, result: Result) -> str | None:
        found, wanted = len(result.output_shapes), len(self.outputs)
        if found < wanted or (self.all_outputs and found > wanted):
            return f"it has {found} outputs, and the suite expects {wanted}"
        for index, (shape, dtype) in enumerate(self.outputs):
            actual_shape = tuple(result.output_shapes[index]) or (1,)
            actual_dtype = result.output_dtypes[index]
            if shape not in (None, actual_shape):
                return f"output {index} has the shape {actual_shape}, and the suite expects {shape}"
            if dtype not in (None, actual_dtype):
                return f"output {index} has the dtype {actual_dtype}, and the suite expects {dtype}"
        return None

    def _judge_failure(self, result: Result) -> None:
        verification = result.verification
        if result.status in FAULTS:
            reason = f"{result.status}: {result.reason}"
        elif verification and verification.status == "failed":
            reason = f"{WRONG_VALUES}: {verification.reason}"
        else:
            cannot_tell = self.failure == WRONG_VALUES and not (
                verification and verification.status == "passed"
            )
            if result.status == "ok" and not cannot_tell:
                _fail(result, "the suite expects it to fail, but it ran")
                result.ran_unexpectedly = True
            return
        result.expected_failure = self.foresees(reason)
        if result.expected_failure and not result.reason:
            result.notes.append("its values are wrong, as the suite expects")
        elif not result.expected_failure and result.reason:
            result.reason += f" (the suite expects another failure: {self.failure})"

    def _add_metrics(self, result: Result) -> None:
        seconds = result.phases["forward"].median_s if "forward" in result.phases else 0
        if seconds <= 0:
            return
        for name, text in self.metrics.items():
            try:
                rate = amount(text, self.names, next(iter(result.output_shapes), None)) / seconds
            except UsageError as error:
                result.notes.append(f"no metric {name}: {error}")
                continue
            if name in _IN_BILLIONS:
                result.metrics[name] = rate / 1e9
            else:
                result.metrics[f"{name}/s"] = rate


def amount(text: str, names: Mapping[str, Any], output_shape: Any) -> float:
    """Returns the work of one forward call, as a metric's expression counts it."""
    shapes = dict(names["shapes"])
    if output_shape is not None:
        shapes.setdefault("output", output_shape)
    value = evaluate(text, {**names, "shapes": shapes})
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0:
        raise UsageError(f"a metric is a number of at least 0, not {value!r}.")
    return value


def _fail(result: Result, reason: str) -> None:
    """Marks a result as failed and drops its times, which are of other work than the suite describes."""
    result.status, result.reason, result.phases = "failed", reason, {}
