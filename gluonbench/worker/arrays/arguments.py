"""Passes lists of arrays to a block or a loss in the form that it takes."""

from __future__ import annotations

import inspect
from typing import Any, Sequence

from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx


def first_fitting(function: Any, *forms: Sequence[Any]) -> Sequence[Any]:
    """Returns the first list of arguments that the function can be called with, or else the very first."""
    return next((form for form in forms if takes(function, len(form))), forms[0])


def unpacked(arguments: Sequence[Any]) -> list[Any]:
    return [item for each in arguments for item in (each if isinstance(each, (list, tuple)) else [each])]


def takes(function: Any, count: int) -> bool:
    """Returns whether a function or a block can be called with this many arguments, as far as it tells."""
    weights: dict[str, None] = {}
    if isinstance(function, mx.gluon.HybridBlock) and not compat.GLUON_2 and _has_usual_forward(function):
        function, count, weights = function.hybrid_forward, count + 1, dict.fromkeys(function._reg_params)
    try:
        inspect.signature(getattr(function, "forward", function)).bind(*[None] * count, **weights)
    except (TypeError, ValueError) as error:  # the latter for a built-in without a signature
        return isinstance(error, ValueError)
    return True


def _has_usual_forward(block: Any) -> bool:
    return type(block).forward is mx.gluon.HybridBlock.forward
