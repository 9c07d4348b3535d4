"""Compares a side with itself. A baseline that does not repeat its own results cannot accuse a candidate."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.situations import Situation
from gluonbench.common import messages
from gluonbench.common.errors import OWN_FAILURE, CaseError
from gluonbench.common.sides import SIDES
from gluonbench.measure.pairs.values import BaselineError, compare_values
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import POISONS, CaseSession, tolerances_for
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.observation import Observation
from gluonbench.worker.rpc import protocol

# A class with two results, as from the order of a set, passes this many with a chance of 1 in 256.
_PROCESSES, _AT_ONCE = 8, 2
_NOT_ITS_OWN = (
    "timeout",
    "skipped",
    OWN_FAILURE,
)  # a busy or full machine causes these, so they excuse nothing


@dataclass
class Suspect:
    """A user's class whose sides differed in this situation."""

    seen: Observation
    case: Case  # the baseline's
    situation: Situation


def look_for_variation(baseline: Target, suspects: Sequence[Suspect], settings: Settings) -> None:
    """Records in each suspect's observation whether its baseline's results change between processes."""
    with messages.progress() as progress, dataclasses.replace(baseline) as first:
        for number in range(0, _PROCESSES, _AT_ONCE):
            suspects = [each for each in suspects if not each.seen.baseline_variation]
            if not suspects:
                return
            progress.begin("making sure that the baseline repeats its results", always=not number)
            with contextlib.ExitStack() as stack:
                twins = [stack.enter_context(dataclasses.replace(baseline)) for _ in range(_AT_ONCE)]
                for target in (first, *twins):
                    target.launch(suspects[0].case.work.env)
                for twin in twins:
                    for each in (each for each in suspects if not each.seen.baseline_variation):
                        case = each.situation.applied(each.case)
                        each.seen.baseline_variation = variation(
                            SIDES[0], first, twin, case, each.situation, settings
                        )


def variation(
    side: str, first: Target, second: Target, case: Case, situation: Situation, settings: Settings
) -> str | None:
    """Returns how the baseline or the candidate differs from itself, if it does."""
    try:
        found = against_itself(first, second, case, situation, settings)
    except CaseError as error:
        return None if error.status in _NOT_ITS_OWN else f"the {side} fails now and then: {error.reason}"
    if found.status == "agree" or found.is_own_failure:
        return None
    return f"the {side} does not repeat its own results: {found.reason}"


def against_itself(
    first: Target, second: Target, case: Case, situation: Situation, settings: Settings
) -> ValueComparison:
    """Compares two instances of a case, which find other bytes in unwritten memory. Raises CaseError.

    Both targets have the same MXNet, and may be one.
    """
    sides = [
        _Instance(target, case, settings, situation, poison)
        for target, poison in zip((first, second), POISONS)
    ]
    try:
        return compare_values(sides[0], sides[1], CasePair(case, case, case), tolerances_for(case, *sides))
    except BaselineError as error:
        raise error.error from None


class _Instance(CaseSession):
    """Builds its case anew for each request, so that two of them can share a worker."""

    def __init__(
        self, target: Target, case: Case, settings: Settings, situation: Situation, poison: int
    ) -> None:
        super().__init__(target, case, settings, pauses=True)
        self._situation, self._poison = situation, poison
        self.enter(situation, poison)

    def ask(self, request: Any) -> Any:
        if not isinstance(request, protocol.Prepare):
            self.restart_timeout()
            self.enter(self._situation, self._poison)
        return super().ask(request)
