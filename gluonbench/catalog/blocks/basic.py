"""Dense layers, embeddings, dropout, and blocks that only rearrange their input."""

from __future__ import annotations

from typing import Any

import numpy as np

from gluonbench.catalog import costs
from gluonbench.catalog.blocks.activations import ACTIVATIONS
from gluonbench.catalog.builders.block import block
from gluonbench.catalog.inputs import integers
from gluonbench.catalog.references.activations import activate
from gluonbench.catalog.references.basic import dense, dropout, embedding
from gluonbench.catalog.references.windows import per_axis
from gluonbench.catalog.row import Tensor
from gluonbench.common.sizes import size
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import Refusal


def pixel_shuffle(data: Any, factor: Any) -> Any:
    sides = data.shape[2:]
    factors = per_axis(factor, len(sides))
    split = data.reshape(len(data), -1, *factors, *sides)
    interleaved = [axis for i in range(len(sides)) for axis in (2 + len(sides) + i, 2 + i)]
    return split.transpose(0, 1, *interleaved).reshape(len(data), -1, *np.multiply(sides, factors))


def reflection_pad(data: Any, padding: Any) -> Any:
    widths = (0, 0, 0, 0, *[padding] * 4) if isinstance(padding, int) else padding
    return np.pad(data, np.reshape(widths, (-1, 2)), "reflect")


def _pixel_shuffle(shape: tuple[int, ...], smoke: tuple[int, ...], **variant: Any) -> Any:
    name = f"nn.PixelShuffle{len(shape) - 2}D"
    return block(
        name, {"data": Tensor(shape, smoke)}, dict(factor=2), variants=[variant], reference=pixel_shuffle
    )


BENCHMARKS = [
    block(
        "nn.Dense",
        {"data": Tensor((512, 512), (8, 16))},
        dict(
            units=256,
            activation=None,
            use_bias=True,
            flatten=True,
            weight_initializer="Xavier",
            bias_initializer="Zeros",
        ),
        options=dict(gradients="all"),
        smoke=dict(units=8),
        variants=[
            *(dict(activation=name) for name in ACTIVATIONS),
            dict(data=(2, 3, 5), flatten=False, in_units=5),
            dict(data=(2, 3, 5), omit_defaults=True),
            dict(units=1, weight_initializer="ones", bias_initializer="ones"),
        ],
        gluon_defaults=dict(weight_initializer=None),
        reference=dense,
        multiplies_matrices=True,
        **costs.DENSE,
    ),
    block(
        "nn.Embedding",
        {"data": Tensor((64, 128), (4, 6), lambda input_dim: integers(0, input_dim), dtype="int32")},
        dict(input_dim=10000, output_dim=256, sparse_grad=False),
        smoke=dict(input_dim=20, output_dim=8),
        variants=[
            dict(data=(9,), input_dim=3, output_dim=1, weight_initializer="ones"),
            dict(
                data={"shape": (9,), "dtype": "float32"}, input_dim=9000, output_dim=1
            ),  # as `nd.array` makes ids
        ],
        make=lambda find_block, attributes, dtype: find_block("nn.Embedding")(dtype=dtype, **attributes),
        refusals=[Refusal("sparse feature is not supported", "Gluon 2 has no sparse gradients")],
        reference=embedding,
        **costs.EMBEDDING,
    ),
    block(
        "nn.Dropout",
        {"data": Tensor((32, 128, 768), (8, 16, 32))},
        dict(rate=0.5, axes=None),
        variants=[dict(rate=0.0), dict(rate=0.2), dict(axes=(1,))],
        train_mode=True,
        reference=lambda data, rate, axes: dropout(data, rate, axes),
    ),
    block(
        "nn.Flatten",
        {"data": Tensor((128, 512, 512), (4, 8, 8))},
        reference=lambda data: data.reshape(len(data), -1),
    ),
    block(
        "nn.Lambda",
        {"data": Tensor((128, 512, 512), (4, 8, 8))},
        optional=["function"],
        variants=[dict(function="tanh")],
        make=lambda function: mx.gluon.nn.Lambda(function or (lambda x: x.reshape((1, *x.shape)))),
        reference=lambda data, function: activate(data, function) if function else data[None],
        bytes=lambda: None,  # a view
    ),
    block(
        "nn.HybridLambda",
        {"data": Tensor((32, 64, 28, 28), (4, 8, 8))},
        dict(function="tanh"),
        variants=[dict(function="relu")],
        reference=lambda data, function: activate(data, function),
        backward_bytes=lambda data, out, itemsize: (2 * size(data) + size(out)) * itemsize,
    ),
    block(
        "nn.Identity",
        {"data": Tensor((32, 64, 28, 28), (4, 8, 8))},
        reference=lambda data: data,
        bytes=lambda: None,
        backward=False,
    ),
    block(
        "nn.ReflectionPad2D",
        {"data": Tensor((8, 64, 56, 56), (2, 3, 6, 7))},
        dict(padding=1),
        gluon_defaults=dict(padding=0),
        variants=[dict(padding=3), dict(padding=(0, 0, 0, 0, 1, 2, 0, 3))],
        reference=reflection_pad,
    ),
    _pixel_shuffle((16, 64, 1024), (2, 4, 5), data=(2, 6, 5), factor=3),
    _pixel_shuffle((8, 64, 48, 48), (2, 8, 3, 5), data=(2, 12, 4, 5), factor=(2, 3)),
    _pixel_shuffle((4, 64, 16, 16, 16), (2, 16, 3, 4, 5), data=(2, 48, 2, 3, 2), factor=(2, 3, 4)),
]
