"""Measures the memory of two sides, in processes beside the timed ones."""

from __future__ import annotations

from collections.abc import Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.memory import compared
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs import peak_memory
from gluonbench.options.settings import Settings
from gluonbench.results.observation import Observation


def add_memory(seen: Observation, targets: Sequence[Target], match: CasePair, settings: Settings) -> None:
    """`targets` are for memory alone. A finding is measured again, where no earlier case can be its cause."""
    for _ in range(2):
        seen.memory = {}
        for side, target, case in zip(SIDES, targets, (match.baseline, match.candidate)):
            try:
                seen.memory[side] = peak_memory.measure(target, case, settings)
            except CaseError as error:
                seen.memory, seen.memory_obstacle = {}, f"on the {side}, {error.reason}"
                return
        if not compared(*((use.peak, use.growth) for use in seen.memory.values())).heavier:
            return
        for target in targets:
            target.retire()
