"""Initializes, casts and hybridizes blocks where their author has not, and writes into arrays."""

from __future__ import annotations

import math
import time
from typing import Any

import numpy as np

from gluonbench.common.sizes import dtype_name, on_host
from gluonbench.common.tensor_spec import TensorSpec
from gluonbench.worker.arrays.random_values import draw, generator
from gluonbench.worker.arrays.tensors import to_device
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx


class SeededXavier(mx.init.Initializer):
    """Xavier's uniform rule drawn with NumPy, since MXNet's own draws differ between versions."""

    def __init__(self, name: str, random: Any) -> None:
        super().__init__()
        self._name, self._random = name, random
        self.seconds = 0.0  # Gluon defers initializing to the first call, which should not pay for it

    def __call__(self, description: Any, array: Any) -> None:
        started = time.perf_counter()
        write(array, draw(self._spec(array.shape), array.shape, dtype_name(array.dtype), self._random))
        self.seconds += time.perf_counter() - started

    def _spec(self, shape: tuple[int, ...]) -> TensorSpec:
        if self._name.endswith(("gamma", "_var")):
            return TensorSpec(constant=1)
        if self._name.endswith(("bias", "beta", "_mean")):
            return TensorSpec(constant=0)
        fans = (shape[0] + shape[1]) * int(np.prod(shape[2:])) if len(shape) > 1 else 2 * shape[0]
        return TensorSpec(distribution="uniform", scale=math.sqrt(6 / fans))


def write(array: Any, values: Any) -> None:
    """Overwrites `array` in place, so that graphs and trainers that hold it see the new values."""
    target = compat.as_ndarray(array)
    source = to_device(np.asarray(values, dtype=on_host(array.dtype)), target.context, array.dtype)
    with mx.autograd.pause():
        copy_into(target, source if target.stype == "default" else source.tostype(target.stype))
    target.wait_to_read()


def clear(array: Any) -> None:
    target = compat.as_ndarray(array)
    with mx.autograd.pause():
        copy_into(target, mx.nd.zeros(target.shape, target.context, target.dtype, target.stype))


def copy_into(target: Any, source: Any) -> None:
    mx.nd.identity(source, out=target)  # unlike copyto, it takes a target that oneDNN has laid out


def cast(block: Any, dtype: str) -> None:
    dtypes = {dtype_name(p.dtype) for p in compat.named_parameters(block).values() if p.dtype is not None}
    if dtype != "float32" and dtypes <= {"float32"}:
        block.cast(compat.dtype_for(dtype))


def initialize(parameters: dict[str, Any], ctx: Any, seed: int) -> dict[str, SeededXavier | None]:
    """Initializes the uninitialized parameters. Returns their names, each with its SeededXavier or None."""
    ours: dict[str, SeededXavier | None] = {}
    # Seeded by position, so that two implementations of one block get the same weights.
    for index, (name, parameter) in enumerate(parameters.items()):
        if compat.is_initialized(parameter):
            continue
        by_xavier = parameter.init is None or str(parameter.init).lower() == "xavier"
        ours[name] = SeededXavier(name, generator(seed, "weight", index)) if by_xavier else None
        parameter.initialize(ours[name], ctx, ours[name] or mx.init.Uniform())
    return ours


def initial_constants(parameters: dict[str, Any]) -> dict[str, float]:
    """Returns the number at which each weight starts, for those that have such an initializer."""
    numbers = {"zero": 0.0, "zeros": 0.0, "one": 1.0, "ones": 1.0}
    found = {}
    for name, parameter in parameters.items():
        init = parameter.init
        kind = (init if isinstance(init, str) else type(init).__name__).lower()
        value = init.value if isinstance(init, mx.init.Constant) else numbers.get(kind)
        if isinstance(value, (int, float)):
            found[name] = float(value)
    return found


def hybridize(blocks: list[Any], mode: str) -> str | None:
    """Hybridizes the blocks, and returns the mode that they now run in, or None if none is a HybridBlock."""
    hybrids = [hybrid for block in blocks for hybrid in compat.hybrid_blocks(block)]
    for hybrid in hybrids:
        # A SymbolBlock always runs as a graph, but the static flags are still open.
        untouched = not hybrid._active or (isinstance(hybrid, mx.gluon.SymbolBlock) and not hybrid._flags)
        if mode != "imperative" and untouched:
            hybrid.hybridize(**compat.hybridize_flags(mode))
    modes = {compat.mode_of(hybrid) for hybrid in hybrids}
    return next((found for found in ("static", "hybrid", "imperative") if found in modes), None)
