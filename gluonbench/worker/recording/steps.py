"""The steps of a script, and what is typical of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from statistics import mean, median
from typing import Any, Sequence

from gluonbench.results.blocks import BACKWARD, DATA, FORWARD, OTHER, STEP_PARTS, UPDATE, Recording
from gluonbench.worker.blocks.calls import Call
from gluonbench.worker.runtimes import compat

IN_BLOCKS = "in blocks"  # a part of the forward pass, and kept apart from the rest of it
_LEAST_OVERLAP = 0.02  # of a step


@dataclass
class Step:
    """All that happens from one first forward pass to the next."""

    is_split: bool  # MXNet was waited for after each part; otherwise only the sum of `seconds` holds
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # by part
    waits_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # within those
    called: set[tuple[str, bool]] = field(default_factory=set)  # each root, and whether it was recorded
    log: Any = None  # a CallLog, for as long as the step's inputs are kept
    learning: set[int] = field(default_factory=set)  # the ids of the Parameters that got a gradient
    _awaiting: list[Call] = field(default_factory=list)  # a backward pass
    _passed: list[Call] = field(default_factory=list)  # one has left them out, and another may not

    def add_call(self, call: Call) -> None:
        self._passed = [each for each in self._passed if each.block is not call.block]
        self._awaiting.append(call)

    def add_backward(self) -> None:
        """Finds the calls that a backward pass has just gone through, by the gradients of their weights."""
        waiting, self._awaiting, self._passed = [*self._passed, *self._awaiting], [], []
        blocks = {id(call.block): call.block for call in waiting}.values()
        weights = (each for block in blocks for each in block.collect_params().values())
        written = {id(each) for each in weights if _has_new_gradient(each)}
        self.learning |= written
        for call in waiting:
            if call.learns(written):
                call.reached += 1
            else:
                self._passed.append(call)

    def roots(self) -> list[Call]:
        """Returns its calls. One is there twice if only some of its repeats had a backward pass."""
        return [
            replace(call, count=count, reached=reached)
            for call in self.log.calls
            for count, reached in ((call.reached, call.reached), (call.count - call.reached, 0))
            if count
        ]

    def drop_inputs(self) -> None:
        self.log, self._awaiting, self._passed = None, [], []

    @property
    def total_s(self) -> float:
        return sum(self.seconds.values())

    @property
    def computing_s(self) -> float:
        return self.part_s(FORWARD) + self.part_s(BACKWARD)

    def part_s(self, part: str) -> float:
        return self.seconds[part] + (self.seconds[IN_BLOCKS] if part == FORWARD else 0.0)


def is_split(number: int) -> bool:
    """Chooses half the steps, in an order without a period, since workers deliver data in regular bursts."""
    return number == 0 or bin(number).count("1") % 2 == 1


def typical(steps: Sequence[Step]) -> list[Step]:
    """Leaves out the first, which sets up, and those that call other blocks than most, as validation does."""
    later = steps[1:] or steps
    kinds = Counter(frozenset(step.called) for step in later)
    split = [frozenset(step.called) for step in later if step.is_split]
    usual = max(split, key=lambda kind: (kinds[kind], -len(kind)))
    return [step for step in later if step.called == usual]


def summarize(steps: Sequence[Step], recording: Recording) -> None:
    """Fills in the typical step. It has medians, but the mean wait for data, which comes in bursts."""
    split, whole = ([step for step in steps if step.is_split == wanted] for wanted in (True, False))
    parts = {part: (mean if part == DATA else median)([s.part_s(part) for s in split]) for part in STEP_PARTS}
    # The Python code of these parts costs nothing while MXNet is still busy with an earlier part.
    host = {
        part: max(0.0, parts[part] - median(s.waits_s[part] for s in split)) for part in (DATA, UPDATE, OTHER)
    }
    overlap_s = 0.0
    if len(whole) > 1:
        gained_s = median(step.total_s for step in split) - median(step.total_s for step in whole)
        overlap_s = min(gained_s, sum(host.values()), median(sum(step.waits_s.values()) for step in split))
    recording.overlap_s = overlap_s if overlap_s > _LEAST_OVERLAP * sum(parts.values()) else 0.0
    share = recording.overlap_s / (sum(host.values()) or 1)
    recording.step_s = {part: seconds - share * host.get(part, 0.0) for part, seconds in parts.items()}
    recording.steps, recording.in_blocks_s = len(steps), median(step.seconds[IN_BLOCKS] for step in split)


def by_likeness(steps: Sequence[Step]) -> list[Step]:
    """Returns the steps whose inputs are kept, the most typical first."""
    usual = typical(steps)
    usual_s = median(step.computing_s for step in usual if step.is_split)

    def distance(step: Step) -> tuple[bool, float]:
        return all(step is not each for each in usual), abs(step.computing_s - usual_s)

    return sorted((step for step in steps if step.log is not None), key=distance)


def _has_new_gradient(parameter: Any) -> bool:
    is_trained = parameter.grad_req != "null" and compat.has_data(parameter)
    return is_trained and any(array._fresh_grad for array in parameter._data)
