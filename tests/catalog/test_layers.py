"""The blocks of gluon.nn and their operators, away from their defaults, against real MXNet."""

import numpy as np
import pytest

from gluonbench import catalog
from gluonbench.catalog.blocks.quantized import has_int8_convolution
from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.worker.runtimes.compat import mx


def build(name, **inputs):
    cls = catalog.benchmarks()[name]
    return cls(inputs={**cls.smoke_parameters, **inputs}, warmup=1, runs=1)


def verify(name, **inputs):
    return build(name, **inputs).run_benchmark(verify=True).verification


GROUPED = dict(num_group=2, dilate=2, stride=2, pad=2, no_bias=True)
DEFORMED = dict(GROUPED, num_deformable_group=2, kernel=(2, 3))
# fmt: off
VARIANTS = [
    ("nd.Convolution", dict(GROUPED, data=(2, 4, 9))),
    ("nd.Convolution", dict(GROUPED, data=(2, 4, 5, 6, 7), workspace=0, cudnn_tune="off")),
    ("nd.Convolution", dict(kernel=(2, 3), stride=(2, 1), pad=(0, 1), dtype="float64")),
    ("nd.Deconvolution", dict(GROUPED, adj=1)),
    ("nd.Deconvolution", dict(data=(2, 4, 3, 4, 5), stride=2, num_group=2)),
    ("nn.Conv2D", dict(groups=2, strides=2, dilation=(2, 1), activation="tanh", use_bias=False)),
    ("nn.Conv1DTranspose", dict(groups=2, strides=3, output_padding=2)),
    ("nd.contrib.DeformableConvolution", DEFORMED),
    ("nd.contrib.DeformableConvolution", dict(offset_initializer="zeros")),
    ("nd.contrib.ModulatedDeformableConvolution", DEFORMED),
    ("nn.DeformableConvolution", dict(groups=2, num_deformable_group=2, strides=2, use_bias=False)),
    ("nn.ModulatedDeformableConvolution", dict(num_deformable_group=2, activation="tanh")),
    ("nn.MaxPool2D", dict(pool_size=3, strides=2, padding=1, ceil_mode=True)),
    ("nn.AvgPool2D", dict(pool_size=3, padding=1, count_include_pad=False, layout="NHWC")),
    ("nd.Pooling", dict(pool_type="lp")),
    ("nd.Pooling", dict(pool_type="sum", global_pool=True)),
    ("nn.BatchNorm", dict(use_global_stats=True, axis=-1)),
    ("nn.BatchNorm", dict(scale=False, center=False)),
    ("nd.BatchNorm", dict(dtype="float16")),
    ("nd.BatchNorm_v1", dict(use_global_stats=True)),
    ("nn.InstanceNorm", dict(axis=-1, scale=True)),
    ("nn.GroupNormChannelsLast", dict(data=(2, 5, 12), num_groups=3)),
    ("nd.LayerNorm", dict(axis=1)),
    ("nd.L2Normalization", dict(mode="channel")),
    ("nd.L2Normalization", dict(mode="spatial")),
    ("nd.LeakyReLU", dict(act_type="prelu")),
    ("nd.LeakyReLU", dict(act_type="rrelu", run_backward=False)),
    ("nn.PReLU", dict(in_channels=3)),
    ("nd.UpSampling", dict(sample_type="bilinear", scale=3)),
    ("nd.pad", dict(mode="edge", pad_width=(0, 0, 0, 0, 1, 2, 3, 0))),
    ("nd.FullyConnected", dict(flatten=False, no_bias=True)),
    ("nd.Dropout", dict(p=0.2)),
    ("nn.Embedding", dict(input_dim=3, sparse_grad=True)),
    ("nn.PixelShuffle2D", dict(factor=(2, 4))),
    ("nn.HybridConcatenate", dict(axis=0, layers=2)),
]
# fmt: on


@pytest.mark.parametrize("name, inputs", VARIANTS)
def test_arguments_reach_both_mxnet_and_the_reference(name, inputs):
    verification = verify(name, **inputs)
    assert verification.status == "passed", verification.reason


@pytest.mark.parametrize(
    "name, inputs, fault",
    [
        ("nn.AvgPool2D", dict(ceil_mode=True), "the gradient of data"),
        ("nd.Deconvolution", dict(stride=2, dilate=2, dtype="float64"), "output 0"),
        ("nd.Convolution_v1", dict(stride=2, dilate=2), "the gradient of data"),
        ("nd.Pooling_v1", dict(kernel=3, pad=1), "output 0"),
        (
            "nn.QuantizedConv2D",
            dict(equal_filter_ranges=False, data=(1, 128, 8, 8), channels=128, groups=32),
            "output 0",
        ),
    ],
)
def test_faults_of_mxnet_1_9_are_reported(name, inputs, fault):
    verification = verify(name, **inputs)
    assert verification.status == "failed"
    assert verification.reason.startswith(fault)


@pytest.mark.parametrize("name", ["nd.Convolution", "nd.Deconvolution", "nn.Conv2D", "nn.Conv2DTranspose"])
@pytest.mark.parametrize("gradients, products", [("all", 2), ("data", 1), ("weights", 1)])
def test_backward_counts_only_the_gradients_asked_for(name, gradients, products):
    benchmark = build(name, gradients=gradients)
    result = benchmark.run_benchmark(verify=True)
    assert result.verification.status == "passed"
    assert (benchmark.data.grad is None) == (gradients == "weights")
    assert result.phases["backward"].flops == products * result.phases["forward"].flops


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_convolution_takes_its_weights_from_specs(dtype):
    benchmark = build(
        "nn.Conv2D", weight_initializer={"low": 2, "high": 3}, bias_initializer="ones", dtype=dtype
    )
    assert benchmark.run_benchmark(verify=True).verification.status == "passed"
    weight, bias = benchmark.block.weight.data().asnumpy(), benchmark.block.bias.data().asnumpy()
    assert 2 <= weight.min() < 2.1 and 2.9 < weight.max() <= 3
    assert (set(bias), weight.dtype) == ({1}, dtype)


def test_fractions_of_integers_have_no_reference():
    assert verify("nn.Swish", dtype="int32").status == "no reference"


def test_an_integer_division_by_a_fraction_never_reaches_mxnet():
    with pytest.raises(Unsupported, match="is 0 as int32"):
        build("nd.div_scalar", dtype="int32")


def test_the_filter_gradient_alone_is_refused_where_mxnet_would_compute_both():
    with pytest.raises(Unsupported, match="computes both"):
        build("nd.Convolution", gradients="weights", dtype="float64")


@pytest.mark.parametrize("name", ["nd.Convolution", "nd.Deconvolution", "nn.Conv2D", "nn.Conv2DTranspose"])
def test_channels_last_convolutions_are_unsupported_on_the_cpu(name):
    with pytest.raises(Unsupported, match="channels-last"):
        build(name, layout="NHWC")


@pytest.mark.parametrize("groups", [0, 5])
@pytest.mark.parametrize(
    "name, key",
    [
        ("nn.Conv2D", "groups"),
        ("nn.QuantizedConv2D", "groups"),
        ("nn.DeformableConvolution", "num_deformable_group"),
        ("nn.GroupNorm", "num_groups"),
        ("nn.GroupNormChannelsLast", "num_groups"),
        ("nd.GroupNorm", "num_groups"),
        ("nd.Deconvolution", "num_group"),
        ("nd.contrib.ModulatedDeformableConvolution", "num_deformable_group"),
    ],
)
def test_impossible_groups_never_reach_mxnet(name, key, groups):
    with pytest.raises(UsageError, match=f"split into {groups} groups"):
        build(name, **{key: groups})


@pytest.mark.parametrize(
    "name, inputs, flops, least_bytes",
    [
        # 2 x 6 x 7 x 8 outputs of 2 x 3 x 3 products each; data, weight, bias and output.
        ("nn.Conv2D", dict(groups=2), 2 * 672 * 18, 4 * (448 + 108 + 6 + 672)),
        # Each of 448 inputs meets 6 x 3 x 3 weights, and the output is 2 x 6 x 13 x 15.
        ("nd.Deconvolution", dict(stride=2, no_bias=True), 2 * 448 * 54, 4 * (448 + 216 + 2340)),
        # 24 indices, and only their 24 rows of 8, read and written.
        ("nn.Embedding", dict(input_dim=1000), None, 4 * (24 + 2 * 192)),
        ("nn.Lambda", {}, None, None),
    ],
)
def test_forward_costs(name, inputs, flops, least_bytes):
    forward = build(name, **inputs).run_benchmark().phases["forward"]
    assert (forward.flops, forward.bytes) == (flops, least_bytes)


@pytest.mark.parametrize("inputs", [{}, dict(use_bias=True, activation="relu"), dict(strides=2, dilation=2)])
def test_the_quantized_convolution_has_the_error_of_int8_and_no_more(inputs):
    verification = verify("nn.QuantizedConv2D", **inputs)
    assert verification.status == "passed", verification.reason
    assert 1e-3 < verification.error < 0.02


def test_a_float_graph_does_not_count_as_quantized():
    layer = mx.gluon.nn.Conv2D(4, 3)
    layer.initialize()
    layer.hybridize()
    layer(mx.nd.array(np.ones((1, 4, 5, 5))))
    assert not has_int8_convolution(layer)
    assert has_int8_convolution(build("nn.QuantizedConv2D").block)
