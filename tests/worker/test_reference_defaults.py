"""Users know these twelve by their parameter names and defaults, so both are fixed."""

import pytest

from gluonbench import catalog
from gluonbench.worker.benchmarks import discovery

IMAGES = dict(data=[32, 3, 256, 256], data_initializer="normal")
CUBE = dict(data=[128, 512, 512], data_initializer="normal")
IN_PLACE = dict(this=[1024, 1024], other=[1024, 1024], initializer="normal", run_backward=False)
WINDOW = dict(padding=[0, 0], layout="NCHW")
DEFAULTS = {
    "nn.Conv2DTranspose": dict(IMAGES, **WINDOW, channels=64, kernel_size=[3, 3], strides=[1, 1])
    | dict(output_padding=[0, 0], dilation=[1, 1], activation=None),
    "nn.Dense": dict(data=[512, 512], data_initializer="normal", units=256, activation=None, use_bias=True)
    | dict(flatten=True, weight_initializer="Xavier", bias_initializer="Zeros"),
    "rnn.LSTM": dict(data=[25, 32, 256], data_initializer="normal", hidden_size=100, num_layers=1)
    | dict(layout="TNC", dropout=0, bidirectional=False),
    "nn.BatchNorm": IMAGES,
    "nn.MaxPool2D": dict(IMAGES, **WINDOW, pool_size=[2, 2], strides=None),
    "nn.GlobalAvgPool1D": dict(data=[32, 3, 256], data_initializer="normal", layout="NCW"),
    "nn.Flatten": CUBE,
    "nn.Lambda": CUBE,
    "loss.L2Loss": dict(pred=[32, 1000, 1], label=[32, 1000, 1], weight=1.0, run_backward=False)
    | dict(pred_initializer="normal", label_initializer="normal"),
    "nd.batch_dot": dict(lhs=[32, 1024, 1024], rhs=[32, 1024, 1000], initializer="normal")
    | dict(transpose_a=False, transpose_b=False, forward_stype=None),
    "nd.topk": dict(data=[1024, 1000], initializer="normal", axis=-1, k=10, ret_typ="indices")
    | dict(is_ascend=True, run_backward=False),
    **{f"nd.{name}": IN_PLACE for name in ("iadd", "isub", "imul", "idiv", "imod")},
}
FEWER_RUNS = ("nn.Conv2DTranspose", "nn.MaxPool2D", "nn.GlobalAvgPool1D")


@pytest.mark.parametrize("name", DEFAULTS)
def test_names_defaults_and_counts(name):
    cls = catalog.benchmarks()[name]
    found, expected = discovery.describe(cls), {"dtype": "float32", "run_backward": True, **DEFAULTS[name]}
    assert {key: found.default_parameters[key] for key in expected} == expected
    assert (found.warmup, found.runs) == ((5, 25) if name in FEWER_RUNS else (10, 50))

    result = cls(warmup=1, runs=1, inputs=cls.smoke_parameters).run_benchmark()
    assert result.changed
    assert ("backward" in result.phases) == expected["run_backward"]
