"""Building a benchmark without the values of its large tensors, to learn how much memory it needs."""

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
class Sketch:
    ctx: Any
    room: int
    hollow_from: int  # a tensor of this many bytes or more gets no values
    is_hollow: bool = False
    inputs: int = 0
    largest_input: int = 0
    gradients: int = 0

    def require(self, weights: int = 0, outputs: int = 0, is_whole: bool = False) -> None:
        """Counts only what is alive at once for certain, so that a case that fits is never refused."""
        on_host = self.ctx.device_type != "gpu"
        # To see whether the inputs change, the first call keeps a copy on the host, and reads each again.
        copies = self.inputs + self.largest_input if on_host else 0
        needed = self.inputs + copies + self.gradients + weights + outputs
        if needed > self.room:
            raise DoesNotFit(
                f"it needs {'about' if is_whole else 'at least'} {units.memory(needed)} of "
                f"{'memory' if on_host else 'GPU memory'}, and {units.memory(self.room)} is available"
            )


_SKETCH: contextvars.ContextVar[Sketch | None] = contextvars.ContextVar("sketch", default=None)


@contextlib.contextmanager
def sketching(sketch: Sketch) -> Iterator[None]:
    token = _SKETCH.set(sketch)
    try:
        yield
    finally:
        _SKETCH.reset(token)


def count(size: int, takes_gradient: bool) -> None:
    """The bytes of a tensor that is about to be drawn."""
    sketch = _SKETCH.get()
    if sketch is not None:
        sketch.inputs += size
        sketch.largest_input = max(sketch.largest_input, size)
        sketch.gradients += size if takes_gradient else 0
        sketch.require()


def stand_in(shape: tuple[int, ...], dtype: Any, takes_gradient: bool) -> Any:
    """Counts a tensor that is about to be drawn. Returns an array without values, or None to draw it."""
    sketch, size = _SKETCH.get(), size_in_bytes(shape, dtype)
    count(size, takes_gradient)
    if sketch is None or size < sketch.hollow_from:
        return None
    sketch.is_hollow = True
    # Its pages cost nothing until they are written.
    return mx.nd.empty(shape, ctx=sketch.ctx, dtype=dtype_for(dtype))
