"""The steps of a script, and what is typical of them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from statistics import mean, median
from typing import Any, Sequence

from gluonbench.results.blocks import BACKWARD, DATA, FORWARD, STEP_PARTS

IN_BLOCKS = "in blocks"  # a part of the forward pass, and kept apart from the rest of it


@dataclass
class Step:
    """All that happens from one first forward pass to the next."""

    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys([*STEP_PARTS, IN_BLOCKS], 0.0))
    called: set[tuple[str, bool]] = field(default_factory=set)  # each root, and whether it was recorded
    log: Any = None  # a CallLog, for as long as the step's inputs are kept
    learning: set[int] | None = None  # the ids of the Parameters that got a gradient

    @property
    def computing_s(self) -> float:
        return self.part_s(FORWARD) + self.part_s(BACKWARD)

    def part_s(self, part: str) -> float:
        return self.seconds[part] + (self.seconds[IN_BLOCKS] if part == FORWARD else 0.0)


def typical(steps: Sequence[Step]) -> list[Step]:
    """Leaves out the first, which sets up, and those that call other blocks than most, as validation does."""
    later = steps[1:] or steps
    kinds = Counter(frozenset(step.called) for step in later)
    usual = max(kinds, key=lambda kind: (kinds[kind], -len(kind)), default=None)
    return [step for step in later if step.called == usual]


def parts_s(steps: Sequence[Step]) -> dict[str, float]:
    """Returns medians, but the mean wait for data: with several workers, batches come in bursts."""
    return {part: (mean if part == DATA else median)([s.part_s(part) for s in steps]) for part in STEP_PARTS}


def by_likeness(steps: Sequence[Step]) -> list[Step]:
    """Returns the steps whose inputs are kept, the most typical first."""
    usual = typical(steps)
    usual_s = median(step.computing_s for step in usual)

    def distance(step: Step) -> tuple[bool, float]:
        return all(step is not each for each in usual), abs(step.computing_s - usual_s)

    return sorted((step for step in steps if step.log is not None), key=distance)
