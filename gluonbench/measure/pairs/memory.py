"""Measures the memory of a check's two sides, in workers other than the timed ones."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.memory import compared
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.runs import peak_memory
from gluonbench.options.settings import Settings
from gluonbench.results.observation import Observation


def observe_all(
    targets: Sequence[Target],
    case_pairs: Sequence[CasePair],
    settings: Settings,
    keep: Callable[[Observation], None],
) -> None:
    """Measures the memory of each case, and passes its observation to `keep` at once."""
    with contextlib.ExitStack() as stack:
        memory_targets = [stack.enter_context(peak_memory.memory_target(target)) for target in targets]
        for case_pair in case_pairs:
            seen = Observation(case_pair.case.id, is_timed=False)
            _add_memory(seen, memory_targets, case_pair, settings)
            keep(seen)


def _add_memory(
    seen: Observation, memory_targets: Sequence[Target], case_pair: CasePair, settings: Settings
) -> None:
    """Adds each side's use of memory to an observation.

    A heavier candidate is measured once more in fresh workers, where no earlier case can be the cause.
    """
    for _ in range(2):
        seen.memory = {}
        for side, target, case in zip(SIDES, memory_targets, (case_pair.baseline, case_pair.candidate)):
            try:
                seen.memory[side] = peak_memory.measure(target, case, settings)
            except CaseError as error:
                seen.memory, seen.memory_obstacle = {}, f"on the {side}, {error.reason}"
                return
        if not compared(*((use.peak, use.growth) for use in seen.memory.values())).heavier:
            return
        retire_all(memory_targets)
