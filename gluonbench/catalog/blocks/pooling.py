"""Max and average pooling, by windows and global, in one to three dimensions."""

from __future__ import annotations

from typing import Any

from gluonbench.catalog import costs
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.references.pooling import pooling
from gluonbench.catalog.references.windows import LAYOUTS
from gluonbench.catalog.row import Tensor

_SMOKE_SHAPES = {1: (2, 3, 9), 2: (2, 3, 7, 8), 3: (2, 3, 5, 6, 7)}


def _channels_last(axes: int) -> dict[str, Any]:
    batch, channels, *sides = _SMOKE_SHAPES[axes]
    return dict(data=(batch, *sides, channels), layout=f"N{LAYOUTS[axes][2:]}C")


def _blocked(axes: int) -> dict[str, Any]:
    """Returns a variant with as many channels as oneDNN lays out in a block."""
    return dict(data=(2, 16, *(5, 4, 3)[:axes]))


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
    overlapping = dict(pool_size=3, strides=2, padding=1)
    variants = [
        overlapping,
        dict(pool_size=(3, 2, 1)[:axes], strides=(1, 3, 2)[:axes], padding=(2, 1, 0)[:axes]),
        dict(pool_size=(4, 3, 2)[:axes]),
        dict(ceil_mode=True),
        dict(overlapping, pool_size=4, ceil_mode=True),
        dict(overlapping, **_channels_last(axes)),
        dict(overlapping, **_blocked(axes)),
    ]
    if only_average:
        variants += [dict(overlapping, count_include_pad=False), dict(overlapping, omit_defaults=True)]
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
        variants=variants,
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
        variants=[_channels_last(axes), _blocked(axes)],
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
