"""Waits for a device, and evicts a case's data from its cache."""

from __future__ import annotations

import os
from typing import Any, Callable

from gluonbench.common import resources
from gluonbench.common.errors import Unsupported
from gluonbench.worker.runtimes import compat, cuda
from gluonbench.worker.runtimes.compat import mx


def waiter(ctx: Any) -> Callable[[], None]:
    """Returns a function that waits until the device has finished all work."""
    engine = os.environ.get("MXNET_ENGINE_TYPE", "")
    if ctx.device_type != "gpu" or compat.waits_for_gpu(engine):
        return mx.nd.waitall
    synchronize = cuda.synchronizer(ctx.device_id)

    def wait() -> None:
        mx.nd.waitall()
        synchronize()

    return wait


def cache_filler(ctx: Any) -> Callable[[], Any]:
    """Returns a function that reads and writes an array of twice the size of the largest cache."""
    is_gpu = ctx.device_type == "gpu"
    size = cuda.cuda_devices()["gpus"][ctx.device_id]["cache_bytes"] if is_gpu else resources.largest_cache()
    if not size:
        raise Unsupported("--cold-cache needs the size of the cache, which this system does not tell")
    filler = mx.nd.zeros(size // 2, ctx=ctx, dtype="float32")
    return lambda: mx.nd.relu(filler, out=filler)
