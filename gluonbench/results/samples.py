"""What a worker reports while it times a case."""

from __future__ import annotations

from dataclasses import dataclass, field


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
    is_first: bool = False  # of the cases in its process


@dataclass
class Batch:
    samples: dict[str, list[float]]  # by phase
    wall_s: float
    cpu_s: float = 0.0
    is_churning: bool = False  # every step took new pages from the kernel
