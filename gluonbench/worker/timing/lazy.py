"""Detects a forward pass that returns a lazy object, such as a generator, in place of doing its work."""

from __future__ import annotations

from collections import abc
from concurrent.futures import Future
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes.compat import mx

_REMEDIES = (
    (mx.sym.Symbol, "Compute with arrays, or call a SymbolBlock"),
    ((abc.Iterator, mx.gluon.data.Dataset, mx.gluon.data.DataLoader), "Return list(...) of it"),
    ((abc.Awaitable, abc.AsyncIterator, Future), "Wait for its result, and return that"),
    (abc.Callable, "Call it, and return its result"),
)


def refuse(returned: Any) -> None:
    """Raises UsageError if `returned` holds work that has not run yet."""
    has_arrays = bool(members.flatten(returned))
    for kinds, remedy in _REMEDIES:
        for _, found in members.walk(returned, kinds):
            if not (has_arrays and isinstance(found, mx.gluon.Block)):  # a block beside outputs has run
                raise UsageError(
                    f"forward() returned a {type(found).__name__} object, whose work has not run, so nothing "
                    f"would be timed. {remedy}."
                )
