"""Has two sides compare their values. The arrays pass between them in a file that the driver never opens."""

from __future__ import annotations

import dataclasses
import functools
import tempfile
from collections.abc import Callable
from typing import Any, Protocol

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import OWN_FAILURE, CaseError
from gluonbench.results.comparison import ROUNDING, ValueComparison
from gluonbench.results.samples import Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.values.exported import SEEDED, SHIFTED, THOROUGH, UNSEEDED, UNTIED, Exported

_TIE_MARGIN = 3  # the candidate may have settled a tie in a way that the baseline was not seen to
_Step = Callable[[str], tuple[ValueComparison, Exported | None]]  # takes a method


class BaselineError(Exception):
    """Raised when the baseline cannot take a step. The candidate is not blamed."""

    def __init__(self, error: CaseError) -> None:
        super().__init__(f"the baseline could not take the step: {error.reason}")
        self.error = error


class PreparedSide(Protocol):
    """A side's worker with the case prepared."""

    prepared: Prepared

    def ask(self, request: Any) -> Any: ...


def compare_values(
    baseline: PreparedSide,
    candidate: PreparedSide,
    pair: CasePair,
    tolerances: dict[str, float],
    is_brief: bool = False,
) -> ValueComparison:
    """Compares one step of the two sides. If they differ, tests whether chance, rounding or ties explain it.

    With `is_brief`, only chance is tested for.

    Raises CaseError if the candidate cannot take a step that the baseline took, and BaselineError if the
    baseline cannot take it.
    """
    step = functools.partial(_compare_step, baseline, candidate, pair, tolerances)
    is_built_in = pair.case.work.description.source is None
    if "run_backward" in pair.differing_parameters:
        found = ValueComparison("not compared", "one side runs in train mode and the other does not")
    else:
        found = step(UNSEEDED if is_built_in else SEEDED)[0]
    if found.status == "differ":
        found = _looked_into(found, step, is_built_in, is_brief)
    found.advice = None if found.status == "agree" else _advice(found, pair)
    return found


def _looked_into(first: ValueComparison, step: _Step, is_unseeded: bool, is_brief: bool) -> ValueComparison:
    if is_unseeded or is_brief:
        seeded, exported = step(SEEDED)
        is_random = exported is not None and exported.is_random
        if seeded.status == "agree" and is_random and is_unseeded:
            return seeded
        if is_brief and not is_random:
            return first
    found = step(THOROUGH)[0]
    if found.status == "agree" and not found.reason and "distributions" not in found.compared:
        return dataclasses.replace(
            first, reason=f"{first.reason}, though not in every call", is_transient=True
        )
    if found.status != "differ" or found.error is None:
        return found
    try:
        untied, exported = step(UNTIED)
        if exported is None or untied.status != "agree" or found.error > _TIE_MARGIN * exported.tie_error:
            return untied if untied.is_own_failure else found
        # Which of two equal elements wins is open. An output at a threshold, as of round(0.5), is defined.
        if "outputs" in found.differing and exported.has_exact_values and step(SHIFTED)[0].status == "agree":
            return found
    except (BaselineError, CaseError):  # the moved inputs may have left the operator's domain
        return found
    return dataclasses.replace(untied, reason=ROUNDING)


def _compare_step(
    baseline: PreparedSide, candidate: PreparedSide, pair: CasePair, tolerances: dict[str, float], method: str
) -> tuple[ValueComparison, Exported | None]:
    dtypes = [case.work.parameters["dtype"] for case in (pair.baseline, pair.candidate)]
    same_dtype = not any(key.endswith("dtype") for key in pair.differing_parameters)
    # MXNet's `nd` operators give indices and truth values as floats, and its `np` functions do not.
    same_dtype &= _is_built_in_np(pair.baseline) == _is_built_in_np(pair.candidate)
    exported = None
    try:
        with tempfile.NamedTemporaryFile(prefix="gluonbench-") as file:
            shapes = candidate.prepared.shapes
            exported = baseline.ask(protocol.ExportValues(file.name, dtypes, tolerances, shapes, method))
            found = candidate.ask(protocol.CompareValues(exported, pair.is_same_work, same_dtype))
            return found, exported
    except OSError as error:
        return _own_failure(str(error)), None
    except CaseError as error:
        if error.status == OWN_FAILURE:
            return _own_failure(error.reason), None
        if exported is None:
            raise BaselineError(error) from None
        raise


def _is_built_in_np(case: Case) -> bool:
    return case.work.description.array_interface == "np" and case.work.description.source is None


def _own_failure(cause: str) -> ValueComparison:
    return ValueComparison("not compared", f"gluonbench itself failed: {cause}", is_own_failure=True)


def _advice(found: ValueComparison, pair: CasePair) -> str | None:
    if found.is_own_failure:
        return (
            "The tensors pass through files in TMPDIR. If that is full, make room, and go on with --resume."
        )
    if set(pair.differing_parameters) - {"dtype"}:
        return "The sides were given different parameters. --no-values compares their times alone."
    if found.status != "differ":
        return "--no-values, or `values: false` in an --accept file, waives the values."
    return None
