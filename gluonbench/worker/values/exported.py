"""What the baseline hands to the candidate. The tensors are files, which the driver never opens."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Effect:
    kind: str  # see steps.py
    name: str
    file: str
    doubt_file: str | None = None  # how far each element moves under nudges
    draws_file: str | None = None  # for one that changes with the seed
    has_fixed_shape: bool = True
    is_repeatable: bool = True  # from one state and one seed


@dataclass
class Exported:
    shapes: dict[str, list[int]]  # of the arrays and weights, in the baseline's own layout
    is_gluon_2: bool
    has_backward: bool
    tolerance: float = 0.0
    jump: float = 0.0  # the relative error that parting the ties causes in the baseline itself
    arrays: dict[str, str] = field(default_factory=dict)  # files by name
    weights: dict[str, str] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    obstacle: str | None = None  # why there is nothing to compare
