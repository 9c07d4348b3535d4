"""What the baseline hands to the candidate. The arrays are in a file, which the driver never opens."""

from __future__ import annotations

from dataclasses import dataclass, field

# The ways in which a step is compared. Each later one is tried only to explain a difference.
UNSEEDED = "unseeded"  # element by element, without the cost of seeding MXNet
SEEDED = "seeded"  # likewise, with one seed on both sides
THOROUGH = "thorough"  # with regard to what is random, unrepeatable or rounding noise
UNTIED = "untied"  # from a state that is moved at random, which ends all ties
SHIFTED = "shifted"  # from a state that is moved off its thresholds, but keeps its ties


@dataclass
class Stored:
    """Where an array is in the file."""

    offset: int
    dtype: str
    shape: list[int]


@dataclass
class Effect:
    """One array that a step produces: an output, a gradient, or a change of state."""

    kind: str  # see steps.py
    name: str
    values: Stored
    sensitivity: Stored | None = None  # how far each element moves when the inputs move slightly
    statistics: Stored | None = None  # of many draws, if it changes with the seed
    storage: str = "default"
    noise: float = 0.0  # how far it moves when the inputs move by a few roundings
    has_fixed_shape: bool = True
    is_repeatable: bool = True  # whether one state and one seed always give the same values


@dataclass
class Exported:
    file: str
    shapes: dict[str, list[int]]  # of the arrays and weights, in the baseline's own layout
    is_gluon_2: bool
    has_backward: bool
    output_names: list[str] = field(default_factory=list)  # in the order that seeds their head gradients
    method: str = UNSEEDED
    is_random: bool = False  # as far as the method SEEDED shows
    has_exact_values: bool = False  # in its inputs, such as zeros or halves
    calls: int | None = None  # that a step was repeated for
    is_slow: bool = False
    tolerance: float = 0.0
    tie_error: float = 0.0  # how far breaking the ties moves the baseline's own results
    arrays: dict[str, Stored] = field(default_factory=dict)
    weights: dict[str, Stored] = field(default_factory=dict)
    constants: dict[str, float] = field(default_factory=dict)  # the weights that Gluon starts at one number
    effects: list[Effect] = field(default_factory=list)
    obstacle: str | None = None  # why there is nothing to compare

    @property
    def is_thorough(self) -> bool:
        return self.method not in (UNSEEDED, SEEDED)
