"""Has two sides compare their values. The arrays pass between them as files that the driver never opens."""

from __future__ import annotations

import dataclasses
import tempfile
from typing import Any, Protocol

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import OWN_FAILURE, CaseError
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.samples import Prepared
from gluonbench.worker.rpc import protocol

_TIE_MARGIN = 3  # the candidate may have settled a tie in a way that the baseline was not seen to


class PreparedSide(Protocol):
    """A side's worker with the case prepared."""

    prepared: Prepared

    def ask(self, request: Any) -> Any: ...


def compare_values(
    baseline: PreparedSide, candidate: PreparedSide, pair: CasePair, settings: Settings
) -> ValueComparison:
    """Compares one step of the two sides. If they differ, tests whether ties explain it.

    Raises CaseError if the candidate cannot take a step that the baseline took.
    """
    if "run_backward" in pair.differing_parameters:
        found = ValueComparison("not compared", "one side runs in train mode and the other does not")
    else:
        found, _ = _compare_step(baseline, candidate, pair, settings, break_ties=False)
    if found.status == "differ" and found.error is not None:
        try:
            untied, tie_error = _compare_step(baseline, candidate, pair, settings, break_ties=True)
        except CaseError:  # the moved inputs may have left the operator's domain
            untied, tie_error = found, 0.0
        if untied.status == "agree" and found.error <= _TIE_MARGIN * tie_error:
            return dataclasses.replace(untied, reason="they differ only where ties or rounding decide")
        if untied.status == "agree":
            said = f"{found.reason}; that vanishes when the inputs move a little, but ties do not explain it"
            found = ValueComparison("not compared", said)
        found = untied if untied.is_own_failure else found
    found.advice = None if found.status == "agree" else _advice(found, pair, baseline, candidate)
    return found


def _compare_step(
    baseline: PreparedSide, candidate: PreparedSide, pair: CasePair, settings: Settings, break_ties: bool
) -> tuple[ValueComparison, float]:
    """Returns the comparison, and how far breaking the ties moves the baseline's own results."""
    dtypes = [case.work.parameters["dtype"] for case in (pair.baseline, pair.candidate)]
    tolerances = {**pair.case.expectations.tolerance, **settings.tolerance}
    same_dtype = not any(key.endswith("dtype") for key in pair.differing_parameters)
    # MXNet's `nd` operators give indices and truth values as floats, and its `np` functions do not.
    same_dtype &= _is_built_in_np(pair.baseline) == _is_built_in_np(pair.candidate)
    exported = None
    try:
        with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
            shapes = candidate.prepared.shapes
            exported = baseline.ask(protocol.ExportValues(folder, dtypes, tolerances, shapes, break_ties))
            found = candidate.ask(protocol.CompareValues(exported, pair.is_same_work, same_dtype))
            return found, exported.tie_error
    except OSError as error:
        return _own_failure(str(error)), 0.0
    except CaseError as error:
        if error.status == OWN_FAILURE:
            return _own_failure(error.reason), 0.0
        if exported is None:  # the times are still good
            reason = f"the baseline could not take the step: {error.reason}"
            return ValueComparison("not compared", reason), 0.0
        raise CaseError(error.status, f"{error.reason}, on the baseline's inputs and weights") from None


def _is_built_in_np(case: Case) -> bool:
    return case.work.description.array_interface == "np" and case.work.description.source is None


def _own_failure(cause: str) -> ValueComparison:
    return ValueComparison("not compared", f"gluonbench itself failed: {cause}", is_own_failure=True)


def _advice(found: ValueComparison, pair: CasePair, *sides: PreparedSide) -> str | None:
    if found.is_own_failure:
        return (
            "The tensors pass through files in TMPDIR. If that is full, make room, and go on with --resume."
        )
    if set(pair.differing_parameters) - {"dtype"}:
        return "The sides were given different parameters. --no-values compares their times alone."
    if found.status != "differ":
        return "--no-values, or `values: false` in an --accept file, waives the values."
    if all(side.prepared.has_reference for side in sides):
        return "`gluonbench --python ENV --verify` on each side shows which one is right."
    return None
