"""What a check of a model says about its outputs, and which weights it takes."""

import types

import numpy as np
import pytest

import gluonbench
from gluonbench import UsageError
from gluonbench.cases.pairing import ModelOutputs
from gluonbench.measure.pairs import model_outputs
from gluonbench.results.samples import BatchAxes
from gluonbench.worker.runtimes import compat, precisions
from gluonbench.worker.runtimes.compat import mx

BRIEF = dict(runs=4, max_pairs=5, threshold=5000, layers=False, memory=False)
SCORES = np.random.RandomState(0).randn(200, 10).astype("float32")


def compared(baseline, candidate, samples=SCORES, precision=None, own=(), min_top1=None):
    """Each side is a function of a batch of eight samples and a random state."""

    def side(name, function):
        def ask(request):
            return [function(request.inputs["data"], np.random.RandomState([request.seed, len(name)]))]

        return types.SimpleNamespace(name=name, ask=ask, restart_timeout=lambda: None)

    axes = BatchAxes(8, {"data": 0}, [0])
    rule = ModelOutputs({"data": samples}, axes, [None, precision], list(own), min_top1, [], [])
    return model_outputs.compare(side("baseline", baseline), side("candidate", candidate), rule, {})


def same(data, random):
    return data


def swapped(count):
    """Scores that nearly tie, and a side that turns the first `count` samples to another class."""
    scores = np.zeros((200, 10), "float32")
    scores[:, :3] = [1, 0.99, 0]
    scores[:count, 2] = 0.5
    return scores, lambda data, random: np.where(data[:, 2:3] > 0, data[:, [1, 0, *range(2, 10)]], data)


@pytest.mark.parametrize("mask", [-1e9, -1e30, -np.inf])
def test_a_mask_does_not_hide_another_top_class(mask):
    masks = np.array([mask] + [0] * 9, "float32")
    found = compared(lambda data, _: data + masks, lambda data, _: masks - data)
    assert (found.status, found.top1_agreement, found.loses_top_class) == ("differ", 0, True)


@pytest.mark.parametrize("mask", [-1e4, -1e9, -3.4e38, 1e9])
@pytest.mark.parametrize("precision", [None, "int8"])
def test_a_mask_does_not_hide_other_scores(mask, precision):
    masks = np.array([mask] * 7 + [0] * 3, "float32")
    found = compared(lambda data, _: data + masks, lambda data, _: 3 * data + masks, precision=precision)
    assert (found.status, found.top1_agreement) == ("differ", 1) and found.error > 10 * found.tolerance


@pytest.mark.parametrize(
    "head",
    [
        lambda scores: 100 + scores,
        lambda scores: 100 + scores.reshape(-1, 2, 5),
        lambda scores: 0.5 + scores[:, :1] / 100,
        lambda scores: 1000 + scores.argmax(axis=1).astype("float32"),
        lambda scores: 1000 + scores.reshape(-1, 2, 5).argmax(axis=2),
    ],
    ids=["scores", "steps", "sigmoid", "label", "labels"],
)
@pytest.mark.parametrize("lower", [dict(precision="int8"), dict(own=["int8"])], ids=["converted", "already"])
def test_every_kind_of_head_is_judged_in_a_lower_precision(head, lower):
    assert compared(lambda data, _: head(data), lambda data, _: head(data), **lower).status == "agree"
    found = compared(lambda data, _: head(data), lambda data, _: head(data[:, ::-1]), **lower)
    assert found.error < found.tolerance and (found.status, found.loses_top_class) == ("differ", True)


def test_a_share_that_was_asked_for_is_judged_by_pixel_or_not_passed():
    def maps(data, _):
        return 100 + np.broadcast_to(data[:, :, None, None], (*data.shape, 2, 2))

    sides = maps, lambda data, _: maps(data[:, ::-1], _)
    assert [compared(*sides, precision="int8", min_top1=n).status for n in (None, 90)] == ["agree", "differ"]
    totals = [lambda data, _: data.sum(axis=1)] * 2
    assert compared(*totals, precision="int8", min_top1=90).status == "not compared"


def test_outputs_of_integers_must_be_equal():
    found = compared(same, lambda data, _: data + 1, np.full((8, 3), 2**60))
    assert (found.status, found.tolerance, found.where.count) == ("differ", 0, 24)


def test_a_tie_may_fall_either_way():
    tied = np.ones((16, 4), "float32")
    found = compared(same, lambda data, _: data + np.float32([0, 1e-6, 0, 0]), tied)
    assert (found.status, found.top1_agreement) == ("agree", 0)


@pytest.mark.parametrize(
    ("changed", "min_top1", "status"),
    [(10, None, "agree"), (11, None, "differ"), (11, 90, "agree"), (1, 100, "differ"), (200, 0, "agree")],
)
def test_a_lower_precision_must_keep_most_top_classes(changed, min_top1, status):
    scores, candidate = swapped(changed)
    found = compared(same, candidate, scores, "int8", min_top1=min_top1)
    assert found.error < found.tolerance
    assert (found.status, found.top1_agreement) == (status, 1 - changed / 200)


def test_samples_of_nothing_but_nan_are_not_counted():
    blank = SCORES[:21].copy()
    blank[1:] = np.nan
    found = compared(same, same, blank)
    assert (found.status, found.samples) == ("agree", 1) and "20 more samples held only NaN" in found.reason
    assert compared(same, same, blank[1:]).status == "not compared"


@pytest.mark.parametrize("dtype", ["float64", "float16", "int32"])
def test_another_dtype_differs(dtype):
    found = compared(same, lambda data, _: data.astype(dtype), np.ones((8, 3), "float32"))
    assert found.status == "differ" and dtype in found.reason


@pytest.mark.parametrize(
    ("mean", "scale", "status"), [(0, 1, "agree"), (0.5, 1, "differ"), (0, 1.5, "differ")]
)
def test_drawn_outputs_are_compared_by_their_distribution(mean, scale, status):
    found = compared(
        lambda data, random: data + random.normal(0, 1, data.shape),
        lambda data, random: data + random.normal(mean, scale, data.shape),
        SCORES[:16],
    )
    assert found.status == status and (status == "differ" or found.compared == ["distributions"])


def test_a_graph_that_is_already_int8_has_the_tolerance_of_int8():
    def rounded(data, _):
        return data * np.float32(1.01)

    assert compared(same, rounded).status == "differ"
    found = compared(same, rounded, own=["int8"])
    assert (found.status, found.tolerance) == ("agree", 0.1)


@pytest.fixture
def dense(saved, tmp_path, monkeypatch):
    """The flags for a graph without weights, and a function that writes some."""

    def write(name, sign=1, keys=("weight", "bias")):
        arrays = {"weight": sign * SCORES[:6], "bias": np.array([-1e9, 0, 0, 0, 0, 0])}
        mx.nd.save(name, {f"arg:fc_{key}": mx.nd.array(arrays[key]) for key in keys})

    monkeypatch.chdir(tmp_path)
    np.save("x.npy", SCORES[:24])
    graph = saved(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=6, name="fc"))
    return dict(BRIEF, model=graph, input={"data": "x.npy"}, batch=4), write


def test_the_weights_beside_a_graph_are_taken(dense):
    flags, write = dense
    write("net-0007.params")
    write("other.params", sign=-1)
    check = gluonbench.check(**flags, candidate_params="other.params")
    [whole] = check.comparisons
    assert (whole.verdict, whole.values.top1_agreement, check.exit_status) == ("differs", 0, 1)
    assert not check.model.has_random_weights and "random" not in repr(check)


def test_another_share_of_top_classes_is_not_resumed(dense):
    gluonbench.check(**dense[0], output="check.json")
    with pytest.raises(UsageError, match="min_top1 was none, is 90"):
        gluonbench.check(**dense[0], output="check.json", resume=True, min_top1=90)


def test_several_or_lacking_weights_are_an_error(dense):
    flags, write = dense
    write("net-0001.params", keys=["bias"])
    with pytest.raises(UsageError, match=r"lacks 1 weight of the graph, such as fc_weight"):
        gluonbench.check(**flags)
    write("net-0002.params")
    with pytest.raises(UsageError, match=r"net-0001.params, net-0002.params. Name one with --params"):
        gluonbench.check(**flags)


def test_random_weights_are_named_in_the_outcome_and_never_saved(dense, tmp_path):
    flags, _ = dense
    assert "weights are random" in " ".join(repr(gluonbench.check(**flags)).split("\n\n")[0].split())
    with pytest.raises(UsageError, match="the weights are random"):
        gluonbench.check(**flags, candidate_precision="int8", save_converted="small")
    assert not list(tmp_path.glob("small*"))


@pytest.mark.skipif(compat.onednn_name() is None, reason="the build has no oneDNN")
def test_a_converted_model_replaces_no_file(dense, tmp_path):
    flags, write = dense
    write("net-0000.params")
    (tmp_path / "small-0000.params").write_text("mine")
    with pytest.raises(UsageError, match=r"would overwrite .*small-0000.params"):
        gluonbench.check(**flags, candidate_precision="int8", save_converted="small")
    assert [path.read_text() for path in tmp_path.glob("small*")] == ["mine"]


def test_a_model_that_draws_samples_agrees_with_itself(saved):
    mean = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=8)
    graph = saved(mx.sym.sample_normal(mean, mx.sym.ones_like(mean)))
    [whole] = gluonbench.check(**BRIEF, model=graph, input={"data": (16, 8)}).comparisons
    assert (whole.values.status, whole.values.compared) == ("agree", ["distributions"])


def test_mixed_precision_gets_the_inputs_dtypes_where_mxnet_asks_for_them(monkeypatch):
    def as_in_master(sym, arg_params, aux_params, input_dtypes, target_dtype="float16"):
        seen.update(input_dtypes)
        return sym, arg_params, aux_params

    seen = {}
    monkeypatch.setattr(
        "mxnet.amp.convert_model" if compat.GLUON_2 else "mxnet.contrib.amp.convert_model", as_in_master
    )
    precisions.in_16_bits(mx.sym.relu(mx.sym.var("data")), {}, "float16", {"data": SCORES})
    assert seen == {"data": np.float32}


@pytest.mark.skipif(compat.onednn_name() is None, reason="the build has no oneDNN")
def test_the_quantizer_of_mxnet_1_6_gets_no_keyword_that_it_lacks(monkeypatch):
    def as_in_1_6(sym, arg_params, aux_params, ctx, calib_mode, quantized_dtype):
        return real(sym, arg_params, aux_params, ctx, calib_mode=calib_mode, quantized_dtype=quantized_dtype)

    real = mx.contrib.quantization.quantize_graph
    monkeypatch.setattr(mx.contrib.quantization, "quantize_graph", as_in_1_6)
    graph = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=6, no_bias=True, name="fc")
    converted, _ = precisions.in_int8(graph, {"fc_weight": mx.nd.array(SCORES[:6])}, [{"data": SCORES}])
    assert "quantized" in converted.tojson()


@pytest.mark.parametrize("samples", [10**9, 10**18])
def test_a_file_that_claims_more_samples_than_it_holds_is_refused(dense, samples):
    with open("x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (samples, 10)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(UsageError, match=r"cannot read x.npy as a .npy file"):
        gluonbench.check(**dense[0])
