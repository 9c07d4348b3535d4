"""Max and average pooling, by windows and global, in one to three dimensions."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import costs
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.pooling import pooling
from gluonbench.catalog.references.windows import LAYOUTS
from gluonbench.catalog.row import Tensor

_SMOKE_SHAPES = {1: (2, 3, 9), 2: (2, 3, 7, 8), 3: (2, 3, 5, 6, 7)}


def _windowed(kind: str, shape: tuple[int, ...], **more: Any) -> Any:
    axes = len(shape) - 2

    def reference(
        data: Any,
        pool_size: Any,
        strides: Any,
        padding: Any,
        layout: str,
        ceil_mode: bool,
        count_include_pad: bool = True,
    ) -> Any:
        convention = "full" if ceil_mode else "valid"
        window = pool_size, kind.lower(), strides or pool_size, padding
        return pooling(data, *window, False, convention, count_include_pad, layout=layout)

    only_average = dict(count_include_pad=True) if kind == "Avg" else {}
    return block(
        f"nn.{kind}Pool{axes}D",
        {"data": Tensor(shape, _SMOKE_SHAPES[axes])},
        dict(
            pool_size=(2,) * axes,
            strides=None,
            padding=(0,) * axes,
            layout=LAYOUTS[axes],
            ceil_mode=False,
            **only_average,
        ),
        reference=reference,
        flops=lambda data, out, pool_size: costs.pooling_flops(data, out, pool_size),
        **more,
    )


def _global(kind: str, shape: tuple[int, ...], **more: Any) -> Any:
    axes = len(shape) - 2
    return block(
        f"nn.Global{kind}Pool{axes}D",
        {"data": Tensor(shape, _SMOKE_SHAPES[axes])},
        dict(layout=LAYOUTS[axes]),
        reference=lambda data, layout: pooling(data, pool_type=kind.lower(), global_pool=True, layout=layout),
        flops=lambda data, out: costs.pooling_flops(data, out, global_pool=True),
        **more,
    )


BENCHMARKS = [
    _windowed("Max", (32, 64, 512)),
    _windowed("Max", (32, 3, 256, 256), counts=(5, 25)),
    _windowed("Max", (2, 32, 16, 28, 28)),
    _windowed("Avg", (32, 64, 512)),
    _windowed("Avg", (8, 64, 56, 56)),
    _windowed("Avg", (2, 32, 16, 28, 28)),
    _global("Max", (32, 128, 256)),
    _global("Max", (32, 512, 7, 7)),
    _global("Max", (8, 512, 4, 7, 7)),
    _global("Avg", (32, 3, 256), counts=(5, 25)),
    _global("Avg", (32, 512, 7, 7)),
    _global("Avg", (8, 512, 4, 7, 7)),
]
