"""Draws seeded values with NumPy, so that every MXNet version and device gets the same ones."""

from __future__ import annotations

import functools
import hashlib
import math
from typing import Any

import numpy as np

from gluonbench.common.errors import UsageError
from gluonbench.common.sizes import on_host
from gluonbench.common.tensor_spec import TensorSpec, value_range

_CHUNK = 1 << 20


def generator(*keys: object) -> Any:
    """Returns a RandomState seeded by `keys`. Its stream is the same in every version of NumPy."""
    return np.random.RandomState(seed_of(*keys))


def seed_of(*keys: object) -> int:
    return int.from_bytes(hashlib.sha256("/".join(map(str, keys)).encode()).digest()[:4], "little")


def is_float(dtype: Any) -> bool:
    return bool(on_host(dtype).kind == "f")


def draw(spec: TensorSpec, shape: tuple[int, ...], dtype: str, random: Any) -> Any:
    values = np.empty(shape, on_host(dtype))
    flat = values.reshape(-1)
    if spec.distribution == "distinct":
        low, high = value_range(spec)
        order = random.permutation(flat.size)
        flat[:] = low + (order + 0.5) * ((high - low) / flat.size) if is_float(dtype) else order
    # In pieces: a 1 GiB float32 tensor would otherwise pass through 2 GiB of float64.
    for start in range(0, flat.size, _CHUNK):
        piece = flat[start : start + _CHUNK]
        if spec.distribution != "distinct":
            piece[:] = sample(spec, piece.size, dtype, random)
        if spec.sparsity:
            piece[random.random_sample(piece.size) < spec.sparsity] = 0
    return values


def sample(spec: TensorSpec, count: int | tuple[int, ...], dtype: str, random: Any) -> Any:
    if spec.constant is not None:
        return spec.constant
    low, high = value_range(spec)
    if spec.distribution == "randint":
        if math.ceil(low) >= math.ceil(high):
            raise UsageError(f"there is no whole number from low={low} up to high={high}.")
        return random.randint(math.ceil(low), math.ceil(high), count)
    if not is_float(dtype):
        if dtype == "bool":
            return random.randint(0, 2, count)
        if all(setting is None for setting in (spec.low, spec.high, spec.mean, spec.scale)):
            # Casting a standard draw gives mostly zeros, and dividing by one kills the process.
            return random.randint(1, 10, count)
        if spec.distribution == "uniform":
            return random.randint(math.ceil(low), max(math.ceil(high), math.ceil(low) + 1), count)
    if spec.distribution == "uniform":
        return random.uniform(low, high, count)
    values = random.normal(spec.mean or 0.0, 1.0 if spec.scale is None else spec.scale, count)
    return values if is_float(dtype) else np.rint(values)


def head_gradient(shape: tuple[int, ...], dtype: Any, index: int) -> Any:
    """Returns a random head gradient. Ones would give softmax and the norms a gradient of zero.

    A large one repeats a block of values, which is random enough.
    """
    block = _head_block(index)[: int(np.prod(shape))]
    return np.resize(block.astype(on_host(dtype)), shape)


@functools.lru_cache(maxsize=8)
def _head_block(index: int) -> Any:
    return generator("head", index).uniform(-1, 1, 65537)
