"""Where a network's time goes, block by block. A worker fills these records."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

STEP_PARTS = DATA, FORWARD, BACKWARD, UPDATE, OTHER = "data", "forward", "backward", "update", "other"


@dataclass
class BlockTime:
    """All calls of one block in one step. The times include those of its children."""

    root: str  # the name of the outermost block, which the script itself calls
    path: str  # attribute names from there on, joined by dots; empty for the root
    type: str
    calls: int = 0  # 0 for a container that only its children are called in
    forward_s: float = 0.0
    backward_s: float = 0.0
    input_shapes: list[list[int]] = field(default_factory=list)  # of its first call
    is_disturbed: bool = False  # other programs have made its times too long
    reason: str | None = None  # why it could not be timed; the times are then its children's

    @property
    def total_s(self) -> float:
        return self.forward_s + self.backward_s

    @property
    def name(self) -> str:
        return f"{self.root}.{self.path}" if self.path else self.root


@dataclass
class SavedGraph:
    """A call of a block as a case of `graph.Model`."""

    name: str
    type: str
    mode: str
    parameters: dict[str, Any]  # with the paths of its files
    count: int = 0  # in one step
    seconds: float = 0.0  # of all those calls


@dataclass
class BlockOrder:
    """How `model` wants its block timed."""

    name: str
    parameters: dict[str, Any]  # those of `graph.Model`, but without a `symbol_file` if it has no graph
    ctx: str
    mode: str
    seed: int
    seconds: float  # for timing the whole
    folder: str | None  # for the graphs of its parts, where a suite was asked for


@dataclass
class Breakdown:
    """What timing the blocks of one step has found."""

    blocks: list[BlockTime] = field(default_factory=list)
    graphs: list[SavedGraph] = field(default_factory=list)  # where a suite was asked for
    samples: dict[str, list[float]] = field(default_factory=dict)  # of the first root, from its first call on
    notes: list[str] = field(default_factory=list)


@dataclass
class Recording:
    """What has been seen of a script. It is saved after each step, since the script may crash."""

    installation: Any = None  # known once the script has imported MXNet
    ctx: str = "cpu"
    step_s: dict[str, float] = field(default_factory=dict)  # of a typical step, by STEP_PARTS
    steps: int = 0  # on which that rests
    in_blocks_s: float = 0.0  # of its forward pass
    overlap_s: float = 0.0  # of data, update and the rest, which passes while MXNet computes; not in `step_s`
    is_training: bool = False
    breakdown: Breakdown = field(default_factory=Breakdown)
    error: str | None = None  # with which the script has ended
    has_ended: bool = False  # the script has, or --steps has ended it
    orphans: list[int] = field(default_factory=list)  # the ids of processes that --steps has left behind
    is_complete: bool = False  # the blocks have been timed too
    warnings: list[str] = field(default_factory=list)
