"""Max and average pooling, by windows and global, in one to three dimensions."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import layer_rules as rules
from gluonbench.catalog.references.pooling import pooling
from gluonbench.catalog.row import Tensor
from gluonbench.catalog.table import block

_SMOKE_SHAPES = {1: (2, 3, 9), 2: (2, 3, 7, 8), 3: (2, 3, 5, 6, 7)}


def _windows(kind: str, shape: tuple[int, ...], **more: Any) -> Any:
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
        stride, convention = strides or pool_size, "full" if ceil_mode else "valid"
        return pooling(
            data,
            pool_size,
            kind.lower(),
            stride,
            padding,
            False,
            convention,
            count_include_pad,
            layout=layout,
        )

    return block(
        f"nn.{kind}Pool{axes}D",
        {"data": Tensor(shape, _SMOKE_SHAPES[axes])},
        dict(
            pool_size=(2,) * axes,
            strides=None,
            padding=(0,) * axes,
            layout=rules.LAYOUTS[axes],
            ceil_mode=False,
            **(dict(count_include_pad=True) if kind == "Avg" else {}),
        ),
        reference=reference,
        flops=lambda data, out, pool_size: rules.pooling_flops(data, out, pool_size),
        **more,
    )


def _global(kind: str, shape: tuple[int, ...], **more: Any) -> Any:
    axes = len(shape) - 2
    return block(
        f"nn.Global{kind}Pool{axes}D",
        {"data": Tensor(shape, _SMOKE_SHAPES[axes])},
        dict(layout=rules.LAYOUTS[axes]),
        reference=lambda data, layout: pooling(data, pool_type=kind.lower(), global_pool=True, layout=layout),
        flops=lambda data, out: rules.pooling_flops(data, out, global_pool=True),
        **more,
    )


BENCHMARKS = [
    _windows("Max", (32, 64, 512)),
    _windows("Max", (32, 3, 256, 256), counts=(5, 25)),
    _windows("Max", (2, 32, 16, 28, 28)),
    _windows("Avg", (32, 64, 512)),
    _windows("Avg", (8, 64, 56, 56)),
    _windows("Avg", (2, 32, 16, 28, 28)),
    _global("Max", (32, 128, 256)),
    _global("Max", (32, 512, 7, 7)),
    _global("Max", (8, 512, 4, 7, 7)),
    _global("Avg", (32, 3, 256), counts=(5, 25)),
    _global("Avg", (32, 512, 7, 7)),
    _global("Avg", (8, 512, 4, 7, 7)),
]
