"""Estimates the memory that a benchmark needs, while it is built with placeholders for large tensors."""

from __future__ import annotations

import contextlib
import contextvars
from dataclasses import dataclass
from typing import Any, Iterator

from gluonbench.common import units
from gluonbench.common.errors import DoesNotFit
from gluonbench.common.sizes import size_in_bytes
from gluonbench.worker.runtimes.compat import dtype_for, mx


@dataclass
class MemoryEstimate:
    ctx: Any
    available: int  # bytes, as are all sizes here
    placeholders_from: int  # a tensor of this many bytes or more gets no values
    has_placeholders: bool = False
    inputs: int = 0
    largest_input: int = 0
    gradients: int = 0

    def require(self, weights: int = 0, outputs: int = 0, is_whole: bool = False) -> None:
        """Raises DoesNotFit if the tensors so far, with these weights and outputs, exceed the memory.

        It counts only what is certainly alive at the same time, so a case that fits is never refused.
        """
        on_host = self.ctx.device_type != "gpu"
        # To see whether the inputs change, the first call keeps a copy on the host, and reads each again.
        copies = self.inputs + self.largest_input if on_host else 0
        needed = self.inputs + copies + self.gradients + weights + outputs
        if needed > self.available:
            raise DoesNotFit(
                f"it needs {'about' if is_whole else 'at least'} {units.memory(needed)} of "
                f"{'memory' if on_host else 'GPU memory'}, and {units.memory(self.available)} is available"
            )


_ESTIMATE: contextvars.ContextVar[MemoryEstimate | None] = contextvars.ContextVar("estimate", default=None)


@contextlib.contextmanager
def estimating(estimate: MemoryEstimate) -> Iterator[None]:
    token = _ESTIMATE.set(estimate)
    try:
        yield
    finally:
        _ESTIMATE.reset(token)


def count(size: int, takes_gradient: bool) -> None:
    """Adds the bytes of a tensor that is about to be drawn to the current estimate, if there is one."""
    estimate = _ESTIMATE.get()
    if estimate is not None:
        estimate.inputs += size
        estimate.largest_input = max(estimate.largest_input, size)
        estimate.gradients += size if takes_gradient else 0
        estimate.require()


def placeholder(shape: tuple[int, ...], dtype: Any, takes_gradient: bool) -> Any:
    """Counts a tensor that is about to be drawn. Returns an array without values, or None to draw it."""
    estimate, size = _ESTIMATE.get(), size_in_bytes(shape, dtype)
    count(size, takes_gradient)
    if estimate is None or size < estimate.placeholders_from:
        return None
    estimate.has_placeholders = True
    # Its pages cost nothing until they are written.
    return mx.nd.empty(shape, ctx=estimate.ctx, dtype=dtype_for(dtype))
