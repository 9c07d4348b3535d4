"""Tolerances, ceilings and skipped repeats follow what a benchmark declares, and never its name."""

import fnmatch

import pytest

from gluonbench import catalog
from gluonbench.cases import repeats
from gluonbench.cases.case import Case
from gluonbench.cases.work import Work
from gluonbench.measure.processes import gpus
from gluonbench.results.ceilings import arithmetic_of
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.runtimes.installation import Installation

AMPERE = Installation("3", "", True, [], {}, {"gpus": [{"name": "Card", "capability": [8, 0], "bus": "0"}]})
# Those whose GPU code in MXNet reaches a product of cuBLAS or cuDNN, with their default parameters.
MULTIPLYING = """
    checkpoint.export training.fit
    graph.* nn.Dense nn.Conv?D* nn.*DeformableConvolution nn.*Sequential nn.*Concatenate
    nn.FusibleConv* nn.FusibleDense* nn.FusibleAttention
    rnn.RNN* rnn.LSTM* rnn.GRU* rnn.Conv* rnn.*SequentialRNNCell rnn.BidirectionalCell rnn.ResidualCell
    rnn.ZoneoutCell rnn.VariationalDropoutCell
    nd.dot nd.batch_dot nd.FullyConnected nd.Convolution* nd.Deconvolution nd.contrib.*DeformableConvolution
    nd.RNN nd.contrib.interleaved_matmul_* nd.GridGenerator nd.SpatialTransformer
    nd.linalg.gemm* nd.linalg.trmm nd.linalg.trsm nd.linalg.syrk nd.linalg.potr? nd.linalg.inverse
    nd.linalg.gelqf nd.linalg.syevd
    np.dot np.matmul np.inner np.outer np.vdot np.tensordot np.einsum
    np.linalg.outer np.linalg.tensor* np.linalg.vecdot np.linalg.inv np.linalg.pinv np.linalg.cholesky
    np.linalg.solve np.linalg.qr np.linalg.svdvals
    npx.batch_dot npx.*convolution npx.fully_connected npx.rnn npx.interleaved_matmul_*
"""


def work(name, env=None, **parameters):
    return Work(discovery.describe(catalog.benchmarks()[name]), parameters, env=env or {})


def uses_tf32(of):
    return gpus.uses_tf32(AMPERE, "gpu", of)


@pytest.fixture(scope="module")
def every_work():
    return {name: work(name) for name in catalog.benchmarks()}


@pytest.fixture
def users(tmp_path):
    path = tmp_path / "own.py"
    path.write_text(
        "from gluonbench import Benchmark\n"
        "class Plain(Benchmark):\n"
        "    default_parameters = {'workspace': 1, 'cudnn_off': False}\n"
        "class QuantizedConvolution(Plain): pass\n"
        "class npDense(Plain): pass\n"
    )
    return {name: discovery.describe(cls, str(path)) for name, cls in discovery.classes_in(str(path)).items()}


def test_exactly_the_products_get_the_tolerance_of_tf32(every_work):
    expected = {name for pattern in MULTIPLYING.split() for name in fnmatch.filter(every_work, pattern)}
    on_the_host = {name for name, each in every_work.items() if "falls back" in each.description.summary}
    assert {name for name, each in every_work.items() if uses_tf32(each)} == expected - on_the_host


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("np.concatenate", {}, False),
        ("np.meshgrid", {}, False),
        ("rnn.DropoutCell", {}, False),
        ("nd.linalg.extractdiag", {}, False),
        ("nd.asnumpy", {}, False),
        ("nd.UpSampling", {"sample_type": "nearest"}, False),
        ("nd.UpSampling", {"sample_type": "bilinear"}, True),
        ("nd.GridGenerator", {"transform_type": "warp"}, False),
        ("nd.linalg.potrf", {"run_backward": False}, False),
        ("nd.linalg.gemm2", {"run_backward": False}, True),
        ("nd.dot", {"dtype": "float64"}, False),
    ],
)
def test_tf32_follows_the_work_and_not_the_name(name, parameters, expected):
    assert uses_tf32(work(name, **parameters)) is expected


def test_exactly_the_int8_benchmarks_are_quantized(every_work):
    ceilings = {name: arithmetic_of(Case(each).blank_result()) for name, each in every_work.items()}
    assert {name for name, dtype in ceilings.items() if dtype == "int8"} == {
        "nn.QuantizedConv2D",
        *(f"npx.quantized_{name}" for name in ("act", "flatten", "pooling", "reshape", "transpose")),
    }


def test_a_users_class_may_multiply_and_is_not_quantized_whatever_its_name(users):
    for description in users.values():
        assert uses_tf32(Work(description))
        assert arithmetic_of(Case(Work(description)).blank_result()) == "float32"


def test_the_array_interface_is_declared(users):
    assert users["npDense"].array_interface == work("nd.relu").description.array_interface == "nd"
    assert work("npx.relu").description.array_interface == "np"


def is_repeat(plain, other):
    kept, second = repeats.without_cudnn_repeats([Case(plain), Case(other)])
    assert not kept.skip_reason
    return second.skip_reason == repeats.CUDNN_REASON


DETERMINISTIC = {"env": {"MXNET_ENFORCE_DETERMINISM": "1"}}


@pytest.mark.parametrize(
    ("name", "setting", "expected"),
    [
        ("nd.Convolution", {"workspace": 0}, True),
        ("npx.convolution", {"workspace": 0}, True),
        ("nd.Convolution_v1", {"workspace": 0}, False),
        ("nd.Deconvolution", {"workspace": 0}, False),
        ("nd.Pooling", {"cudnn_off": True}, True),
        ("nn.Conv2DTranspose", DETERMINISTIC, True),
        ("rnn.Conv1DGRUCell", DETERMINISTIC, True),
        ("nn.Conv2D", {"env": {"OMP_NUM_THREADS": "1"}}, False),
        ("nn.Embedding", DETERMINISTIC, False),
    ],
)
def test_only_settings_of_cudnn_make_a_repeat_on_the_cpu(name, setting, expected):
    assert is_repeat(work(name), work(name, **setting)) is expected


def test_a_users_class_may_read_any_setting(users):
    named = users["QuantizedConvolution"]
    for other in (
        Work(named, {"workspace": 0}),
        Work(named, {"cudnn_off": True}),
        Work(named, **DETERMINISTIC),
    ):
        assert not is_repeat(Work(named), other)
