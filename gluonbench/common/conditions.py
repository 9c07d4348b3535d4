"""How a step is taken in one situation. cases/situations.py names the situations and chooses among them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

SECOND_STEP = "second-step"
WEIGHTS = "weights"  # for `gradient_of`: all of them
ALL, FIRST, LAST = "all", "first", "last"  # for `convolved`
# For `values`.
LARGE, SMALL, TIES = "large", "small", "ties"
NON_FINITE = {"minus-infinity": "-inf", "infinity": "inf", "nan": "nan"}


@dataclass(frozen=True)
class Conditions:
    """The defaults are those of a timed step."""

    # What came before the step that is compared.
    is_second_step: bool = False  # a step on other inputs and weights, whose gradients stay in place
    earlier_shapes: dict[str, Any] | None = None  # a call on inputs made with these parameters
    calls: int = 1  # this many equal steps, of which the first that departs is compared

    # Autograd.
    has_backward: bool = True  # False for a case's forward pass alone, in predict mode
    is_training: bool = True  # False for its backward pass in predict mode
    adds: bool = False  # grad_req is "add"
    uses: int = 1  # forward is called this often on the same arrays, before one backward pass
    gradient_of: str | None = None  # the only input or weight that wants one

    # The inputs.
    values: str | None = None
    shares_input: bool = False  # the first array stands for the second too
    convolved: str | None = None  # the inputs that come out of a convolution
    is_view: bool = False  # each input is the second half of a larger array
    feeds_convolution: bool = False  # so the head gradients come out of one

    # In a graph, other operators may share its memory.
    is_followed: bool = False  # by a copy of each output
    is_preceded: bool = False  # and also by a copy of each input
    is_numpy_mode: bool = False  # as after `npx.set_np()`, for which Gluon 1 has other code
    is_fused: bool = False  # by `optimize_for`
