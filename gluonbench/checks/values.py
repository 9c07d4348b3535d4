"""Whether two sides compute the same. The tensors pass between them as files that the driver never opens."""

from __future__ import annotations

import dataclasses
import tempfile
from collections.abc import Callable
from typing import Any

from gluonbench.common.errors import CaseError
from gluonbench.plan.matches import Match
from gluonbench.plan.settings import Settings
from gluonbench.results.comparison import ValueComparison
from gluonbench.serving import protocol

Ask = Callable[..., Any]


class CandidateCrashed(Exception):
    """On a step that the baseline took. Its weights tell more than the timed ones, whose biases are zero."""


def compare_values(baseline: Ask, candidate: Ask, match: Match, settings: Settings) -> ValueComparison:
    if "run_backward" in match.differing_parameters:
        return ValueComparison("not compared", "one side runs in train mode and the other does not")
    dtypes = [case.work.parameters["dtype"] for case in (match.baseline, match.candidate)]
    tolerances = {**match.case.expectations.tolerance, **settings.tolerance}

    def compared(untied: bool) -> ValueComparison:
        with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
            exported = baseline(protocol.ExportValues(folder, dtypes, tolerances, untied))
            try:
                return candidate(protocol.CompareValues(exported, match.is_same_work))
            except CaseError as error:
                if error.status == "crashed":
                    raise CandidateCrashed(f"{error.reason}, on the baseline's inputs and weights") from None
                raise CaseError(error.status, f"the candidate: {error.reason}") from None

    try:
        found = compared(untied=False)
    except CaseError as error:  # the times are still good
        return ValueComparison("not compared", error.reason)
    except OSError as error:
        return ValueComparison("not compared", f"no room for the tensors in TMPDIR: {error.strerror}")
    if found.status != "differ" or found.error is None:
        return found
    try:
        untied = compared(untied=True)
    except (CaseError, CandidateCrashed, OSError):  # the moved inputs may have left the operator's domain
        return found
    if untied.status != "agree":
        return found
    return dataclasses.replace(untied, reason="they differ only where ties or rounding decide")
