"""What the baseline hands to the candidate. The arrays are in files, which the driver never opens."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Effect:
    """One array that a step produces: an output, a gradient, or a change of state."""

    kind: str  # see steps.py
    name: str
    file: str
    sensitivity_file: str | None = None  # how far each element moves when the inputs move slightly
    statistics_file: str | None = None  # of many draws, if it changes with the seed
    has_fixed_shape: bool = True
    is_repeatable: bool = True  # whether one state and one seed always give the same values


@dataclass
class Exported:
    shapes: dict[str, list[int]]  # of the arrays and weights, in the baseline's own layout
    is_gluon_2: bool
    has_backward: bool
    tolerance: float = 0.0
    tie_error: float = 0.0  # how far breaking the ties moves the baseline's own results
    arrays: dict[str, str] = field(default_factory=dict)  # files by name
    weights: dict[str, str] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    obstacle: str | None = None  # why there is nothing to compare
