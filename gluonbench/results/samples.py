"""What a worker reports while it times a case."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Prepared:
    """A case that is built, and has made its first call."""

    mode: str
    setup_s: float
    first_call_s: dict[str, float]  # by phase
    output_shapes: list[list[int]] = field(default_factory=list)
    output_dtypes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cost: dict[str, dict[str, int]] = field(default_factory=dict)
    shapes: dict[str, list[int]] = field(default_factory=dict)  # of its arrays and weights
    has_reference: bool = False
    reported: dict[str, Any] = field(default_factory=dict)  # by its own run_benchmark()
    inputs: list[str] = field(default_factory=list)  # the names in `shapes` that are no weights
    gradients: list[str] = field(default_factory=list)  # those that get one
    is_first: bool = False  # it is the first case in its process
    leeway: float = 1.0  # other programs may have made the first call this many times too long


@dataclass
class Fingerprint:
    """Checksums of one step."""

    outputs: int
    others: int = 0  # its gradients, and the arrays that it overwrites
    is_finite: bool = True
    inputs: int | None = None  # with the weights; only release 1.1.0 recorded it


# The conditions under which growth is measured. Each names a field of MemoryUse and of MemoryComparison.
SAME_SHAPE, NEW_SHAPES, NEW_THREADS = "growth", "new_shapes", "new_threads"


@dataclass
class MemoryUse:
    """A case's peak, and the bytes that stay behind after each call. None was not measured."""

    peak: int | None
    growth: int | None = 0
    left: int = 0  # bytes that the worker still held after the case
    new_shapes: int | None = None
    new_threads: int | None = None
    is_tiny: bool = False  # the case is never timed, and so small that it cannot leak much in a call


@dataclass
class MemoryReading:
    """What some calls did to a worker's memory."""

    kept: int  # bytes, by all of them together
    peak: int | None  # beyond what the worker held before the case was built
    seconds: float
    threads_started: int = 0  # since then, and still running


@dataclass
class BatchAxes:
    """Where a network counts its samples."""

    size: int  # of the batch that its inputs have
    inputs: dict[str, int]  # an input that all samples share is left out
    outputs: list[int | None]


@dataclass
class Bounds:
    """What a call that waited for a core would have taken without other programs."""

    least_s: float
    most_s: float
    computing_s: float  # the processor time of its core, or of its busiest thread if it has several

    def divided_by(self, repeats: int) -> Bounds:
        return Bounds(self.least_s / repeats, self.most_s / repeats, self.computing_s / repeats)


@dataclass
class Batch:
    """The samples that one request has taken."""

    samples: dict[str, list[float]]  # by phase
    wall_s: float
    cpu_s: float = 0.0
    is_churning: bool = False  # every step took new pages from the kernel
    lost_s: float = 0.0  # surely spent waiting for other programs, and so left out of the samples
    bounds: dict[str, list[Bounds | None]] = field(default_factory=dict)  # of each sample that waited
    others_s: float = 0.0  # the processor time of other programs on this worker's cores, to within a tick

    @property
    def own_s(self) -> float:
        return self.wall_s - self.lost_s

    @property
    def steps_s(self) -> list[float]:
        return [sum(phases) for phases in zip(*self.samples.values())]
