"""Every argument of every block is tried at another value, and every variant matches its reference."""

import fnmatch
import inspect
import json

import pytest

from gluonbench import UsageError, catalog
from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of

BLOCKS = {
    name: cls for name, cls in catalog.benchmarks().items() if name.startswith(("nn.", "rnn.", "loss."))
}
ALL, FROM_1_7 = [(1, 6), (1, 7), (1, 8), (1, 9), (2, 0)], [(1, 7), (1, 8), (1, 9), (2, 0)]
# Patterns of `block:argument`.
NOT_VARIED = {
    "name its weights or outputs": "*:prefix *:params *:output_prefix",
    "is a parameter of every benchmark": "*:dtype",
    "the row gives a cell or a shape": "*:?_cell *:base_cell *:input_shape",
    "the row states it, and `omit_defaults` does not": "nn.Conv*:in_channels rnn.*Cell:input_size",
    "follows the data": "nn.*Deformable*:in_channels nn.GroupNorm:in_channels",
    "Gluon allows one value": "nn.Conv1D*:layout nn.*Deformable*:layout *:op_name *:adj",
    "only cuDNN has it": "rnn.LSTM:state_clip_* rnn.*:sequence_length",
    "it would wait for other devices": "nn.SyncBatchNorm:num_devices",
    "Gluon ignores it": "loss.SDMLLoss:weight loss.SDMLLoss:batch_axis",
}
# Those of docs/mxnet-faults.md, as a block, what the variant sets, and the releases.
FAULTS = [
    ("nn.SELU", [], ALL),
    ("nn.GELU", [], [(1, 7)]),
    ("nn.Fusible*Activation", ["activation=gelu"], [(1, 7)]),
    ("nn.FusibleConv[NBR]*", ["data=(1, 16, 2, 3, 2)"], FROM_1_7[1:]),
    ("nn.AvgPool2D", ["ceil_mode=*"], FROM_1_7),
    ("nn.Conv1DTranspose", ["dilation=2"], ALL[:3]),
    ("nn.Conv2DTranspose", ["dilation=2"], [(1, 6)]),
    ("nn.Conv2DTranspose", ["channels=*"], [(1, 7), (1, 8)]),
    ("nn.InstanceNorm", ["axis=*"], [(2, 0)]),
    ("nn.QuantizedConv2D", ["equal_filter_ranges=*"], [(1, 9), (2, 0)]),
    ("rnn.[RG]??", ["num_layers=3"], [(1, 6)]),
    ("rnn.LSTM", ["with_states=*", "num_layers=3"], [(1, 6)]),
]
# Noise that is shared, or has passed through gates, has no simple moments. Only two sides can be compared.
RANDOM = ["*Dropout*", "rnn.ZoneoutCell"]


def build(name, **inputs):
    return BLOCKS[name](inputs={**BLOCKS[name].smoke_parameters, **inputs}, warmup=1, runs=1)


def arguments_of(name):
    """Returns those of the constructor, and the optional ones of the call, which are not weights."""
    cls = compat.find_block(name)
    called = cls.forward if compat.GLUON_2 else getattr(cls, "hybrid_forward", cls.forward)
    found = [each for each in inspect.signature(called).parameters.values() if each.default is not each.empty]
    found = [each for each in found if not each.name.endswith("bias")]
    found += inspect.signature(cls).parameters.values()
    names = {each.name for each in found if each.kind is each.POSITIONAL_OR_KEYWORD}
    return names | ({"layout", "zero_states"} if hasattr(cls, "unroll") else set())


def varied(cls):
    """Returns the parameters that differ from the row's default in the smoke preset or in a variant."""
    changes = [item for each in [cls.smoke_parameters, *hooks_of(cls).variants()] for item in each.items()]
    return {key for key, value in changes if value != cls.default_parameters.get(key)}


@pytest.fixture(scope="module")
def unvaried():
    found = []
    for name, cls in BLOCKS.items():
        try:
            found += [f"{name}:{key}" for key in sorted(arguments_of(name) - varied(cls))]
        except Unsupported:  # a composite, or a block of another release
            continue
    return found


def test_every_argument_is_varied_or_named(unvaried):
    patterns = " ".join(NOT_VARIED.values()).split()
    assert [each for each in unvaried if not any(fnmatch.fnmatchcase(each, p) for p in patterns)] == []


@pytest.mark.skipif(compat.VERSION != (1, 9), reason="the list is that of 1.9")
def test_no_exception_is_stale(unvaried):
    stale = [p for p in " ".join(NOT_VARIED.values()).split() if not fnmatch.filter(unvaried, p)]
    assert stale == ["nn.GroupNorm:in_channels"]  # came with 2.0


def test_every_unroll_of_its_own_gets_each_argument():
    cells = {name: compat.find_block(name) for name in BLOCKS if name.endswith("Cell")}
    own = {name for name, cell in cells.items() if "unroll" in vars(cell)} | {"rnn.LSTMCell"}
    lacking = {name for name in own if not {"merge_outputs", "valid_length"} <= varied(BLOCKS[name])}
    assert lacking == {"rnn.DropoutCell"}  # which ignores valid_length


def is_fault(name, variant):
    words = [f"{key}={value}" for key, value in variant.items()]
    return any(
        fnmatch.fnmatchcase(name, block)
        and compat.VERSION in releases
        and all(fnmatch.filter(words, each) for each in when)
        for block, when, releases in FAULTS
    )


@pytest.mark.parametrize("name", [name for name, cls in BLOCKS.items() if hooks_of(cls).variants()])
def test_every_variant_matches_its_reference(name):
    wrong = []
    for variant in hooks_of(BLOCKS[name]).variants():
        try:
            verification = build(name, **variant).run_benchmark(verify=True).verification
            status, reason = verification.status, verification.reason
        except Exception as error:
            failures.drain()
            status, reason = failures.explain(error, hooks_of(BLOCKS[name]).refusals, {"float32"})
        is_random = "dropout" in variant or any(fnmatch.fnmatchcase(name, each) for each in RANDOM)
        expected = ["failed"] if is_fault(name, variant) else ["passed"]
        if status not in [*expected, "unsupported", *(["no reference"] if is_random else [])]:
            wrong.append((variant, status, reason))
    assert wrong == []


def test_omitted_arguments_take_gluons_defaults(monkeypatch):
    monkeypatch.setattr(mx.gluon.nn.Swish.__init__, "__defaults__", (2.0,))
    cases = [{}, dict(omit_defaults=True), dict(omit_defaults=True, beta=3.0)]
    found = [build("nn.Swish", **each).run_benchmark(verify=True).verification.status for each in cases]
    assert found == ["passed", "failed", "passed"]


def test_optional_parameters_are_not_among_the_defaults():
    for cls in BLOCKS.values():
        assert not set(cls._row.optional) & set(cls.default_parameters)
    assert "pos_weight" in hooks_of(BLOCKS["loss.SigmoidBinaryCrossEntropyLoss"]).further_parameters()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (dict(merge_outputs=True), "Set layout"),
        (dict(layout="NTC"), "needs a time axis"),
        (dict(layout="NCT", data=(2, 3, 4)), "unknown layout"),
    ],
)
def test_a_wrong_unroll_is_explained(inputs, message):
    with pytest.raises(UsageError, match=message):
        build("rnn.LSTMCell", **inputs)


def test_an_unrolled_cell_costs_as_much_as_its_steps():
    for name in ("rnn.GRUCell", "rnn.Conv1DLSTMCell"):
        batch, *rest = BLOCKS[name].smoke_parameters["data"]
        cases = [{}, dict(data=(5, batch, *rest), layout="TNC")]
        one, five = (build(name, **each).run_benchmark().phases["forward"].flops for each in cases)
        assert five == 5 * one


@pytest.mark.skipif(compat.VERSION < (1, 9) or not compat.onednn_name(), reason="needs optimize_for")
@pytest.mark.parametrize(
    ("name", "fused"),
    [
        ("ConvNorm", "conv_bn_"),
        ("ConvActivation", "conv_act_"),
        ("ConvNormActivation", "conv_bn_act_"),
        ("ConvSum", "conv_add_"),
        ("ConvPair", "conv_add_act_"),
        ("ConvResidual", "conv_bn_add_act_"),
        ("DenseActivation", "fully_connected_eltwise"),
        ("Attention", "selfatt_valatt"),
    ],
)
def test_a_fusible_block_is_really_fused(name, fused):
    benchmark = build(f"nn.Fusible{name}", run_backward=False)
    benchmark.run_benchmark()
    benchmark.block.optimize_for(*members.arguments(benchmark).values(), backend=compat.onednn_name())
    nodes = json.loads(benchmark.block._cached_graph[1].tojson())["nodes"]
    assert any(fused in node["name"] for node in nodes)
