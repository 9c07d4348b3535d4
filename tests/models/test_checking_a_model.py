"""`check --model` and `capacity` with real MXNet and ONNX Runtime."""

import json
import shlex

import numpy as np
import pytest

import gluonbench
from gluonbench import UsageError
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

# With such a threshold the times are cleared in three pairs.
BRIEF = dict(runs=4, max_pairs=5, threshold=5000, memory=False)
needs_onednn = pytest.mark.skipif(compat.onednn_name() is None, reason="the build has no oneDNN")


@pytest.fixture
def model(convnet, saved, tmp_path):
    """The flags for a small classifier, with its weights and 25 samples."""
    random = np.random.RandomState(0)
    shapes = dict(zip(convnet.list_arguments(), convnet.infer_shape(data=(1, 4, 8, 8))[0]))
    weights = {f"arg:{name}": mx.nd.array(random.normal(0, 0.2, shapes[name])) for name in list(shapes)[1:]}
    mx.nd.save(str(tmp_path / "net-0000.params"), weights)
    np.save(tmp_path / "x.npy", random.normal(size=(25, 4, 8, 8)).astype("float32"))
    return dict(
        model=saved(convnet), params=tmp_path / "net-0000.params", input={"data": str(tmp_path / "x.npy")}
    )


def scores(model, params):
    arrays = {name[4:]: array for name, array in mx.nd.load(str(params)).items()}
    graph, arrays["data"] = mx.sym.load(model["model"]), mx.nd.array(np.load(model["input"]["data"]))
    return mx.nd.CachedOp(graph)(*(arrays[name] for name in graph.list_inputs())).asnumpy()


def test_other_weights_differ_from_their_layer_on_and_every_sample_counts(model, tmp_path):
    weights = mx.nd.load(str(model["params"]))
    weights["arg:conv1_weight"] *= -1
    mx.nd.save(str(tmp_path / "other.params"), weights)
    check = gluonbench.check(**model, **BRIEF, batch=4, candidate_params=tmp_path / "other.params")
    [whole] = check.comparisons
    ours, theirs = scores(model, tmp_path / "other.params"), scores(model, model["params"])
    assert (whole.verdict, whole.values.first_layer, whole.values.samples) == ("differs", "conv1", 25)
    assert whole.values.top1_agreement == pytest.approx(np.mean(ours.argmax(1) == theirs.argmax(1)))
    assert float(whole.values.where.candidate) == pytest.approx(
        ours[tuple(whole.values.where.index)], rel=1e-4
    )
    assert "The first layer whose output departs is conv1" in repr(check)
    assert {"--candidate-params", "--batch"} < set(shlex.split(whole.command))


@needs_onednn
def test_a_slower_model_is_looked_into_layer_by_layer(saved):
    pooled = mx.sym.Pooling(mx.sym.var("data"), kernel=(2, 2), stride=(2, 2), pool_type="max", name="pool")
    flags = dict(
        model=saved(mx.sym.sum(pooled, name="total")), input={"data": (2, 3, 256, 256)}, runs=6, max_pairs=9
    )
    check = gluonbench.check(baseline_env={f"MXNET_{compat.onednn_name()}_ENABLED": 0}, threshold=50, **flags)
    assert [(each.name, each.verdict == "slower") for each in check.comparisons] == [
        ("whole model", True),
        ("pool", True),
        ("total", False),
    ]
    assert "The layers that added the time are pool (+" in repr(check)


def test_onnx_runtime_gives_the_same_outputs_in_their_order(model, convnet, saved, tmp_path):
    normed = mx.sym.mean(convnet.get_internals()["pool_output"], axis=(2, 3), name="features")
    model["model"] = saved(mx.sym.Group([mx.sym.SoftmaxOutput(convnet, name="prob"), normed]))
    check = gluonbench.check(
        candidate="onnxruntime", **model, **BRIEF, batch=5, save_converted=tmp_path / "kept"
    )
    [whole] = check.comparisons
    assert (whole.values.status, whole.values.top1_agreement, whole.values.samples) == ("agree", 1, 25)
    assert (
        check.environment["onnxruntime"]
        and check.environment["threads"] == check.baseline_environment["threads"]
    )
    assert "ONNX Runtime" in repr(check) and "a speed-up of" in " ".join(repr(check).split())

    # The kept file is for batches of five.
    check = gluonbench.check(candidate_onnx=tmp_path / "kept.onnx", **model, **BRIEF, batch=4)
    assert check.comparisons[0].verdict == "broke" and "dimensions" in check.comparisons[0].reason


def test_an_operator_that_cannot_be_exported_is_named(saved):
    graph = saved(mx.sym.gammaln(mx.sym.var("data"), name="odd"))
    with pytest.raises(UsageError, match=r"no translation for gammaln \(layer odd\)"):
        gluonbench.check(candidate="onnxruntime", model=graph, input={"data": (2, 2)})


@needs_onednn
def test_the_advice_on_a_residual_block_in_int8_names_a_switch_that_helps(saved):
    data = mx.sym.var("data")
    wide = mx.sym.Convolution(data, kernel=(3, 3), pad=(1, 1), num_filter=16, name="wide")
    shortcut = mx.sym.Convolution(data, kernel=(1, 1), num_filter=16, name="shortcut")
    block = mx.sym.Activation(wide + shortcut, act_type="relu")
    network = mx.sym.Convolution(block, kernel=(3, 3), num_filter=16, name="next")
    flags = dict(BRIEF, model=saved(network), input={"data": (1, 16, 16, 16)}, candidate_precision="int8")
    switch = f"MXNET_DISABLE_{compat.onednn_name()}_FUSE_CONV_SUM"
    fused = gluonbench.check(**flags).comparisons[0].values
    apart = gluonbench.check(**flags, candidate_env={switch: "1"}).comparisons[0].values
    assert fused.status == "differ" and f"{switch}=1" in fused.advice
    assert apart.error < 0.8 * fused.error


@needs_onednn
def test_int8_is_judged_under_its_own_tolerance_and_can_be_kept(model, tmp_path):
    flags = dict(candidate_precision="int8", tolerance={"int8": 0.5}, save_converted=tmp_path / "small")
    check = gluonbench.check(**model, **BRIEF, batch=5, calibration=model["input"]["data"], **flags)
    values = check.comparisons[0].values
    assert (
        values.status == "agree"
        and 1e-4 < values.error < values.tolerance == 0.5
        and values.top1_agreement > 0.5
    )
    assert not check.warnings and "Both sides fuse" in repr(check)
    kept = gluonbench.model(
        tmp_path / "small-symbol.json",
        (5, 4, 8, 8),
        params=tmp_path / "small-0000.params",
        layers=False,
        runs=1,
        processes=1,
    )
    assert kept.whole.status == "ok" and not kept.results and list(kept.inputs) == ["data"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (dict(candidate_precision="float16"), "only on a GPU"),
        (dict(candidate_params="x.npy"), "the candidate cannot load the model: .* is not a .params file"),
        (dict(input={"data": (1, 3, 8, 8)}), "the baseline cannot load the model: the shapes do not fit"),
        (dict(candidate_precision="int8", calibration="wrong.npy"), r"N samples of data have \(N, 4, 8, 8\)"),
        (dict(calibration="x.npy"), "serves int8"),
        (dict(candidate_precision="int8", save_converted="net"), "would overwrite"),
        (dict(candidate_params="none.params"), "there is no file"),
        (dict(batch=26), "fewer than --batch"),
        (dict(op="Dense"), "does not go with --model"),
        (dict(model=None), "--input is for a model"),
        (dict(model="net.onnx"), "is an ONNX model"),
    ],
)
def test_bad_input_gets_its_cause(model, flags, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("wrong.npy", np.ones((3, 4)))
    with pytest.raises(UsageError, match=said):
        gluonbench.check(**{**model, **flags})


def test_capacity_runs_its_processes_and_confirms_the_best(cli, model, tmp_path):
    words = ["--params", model["params"], "--input", "data=1,4,8,8", "--threads", 1, "--batches", 8]
    done = cli("capacity", model["model"], *words, "--latency", "p90=1s", "--output", "c.json", "c.html")
    found = json.loads((tmp_path / "c.json").read_text())
    best = found["best"]
    assert done.returncode == 0 and found["kind"] == "capacity" and best in found["configurations"]
    assert (
        best["was_repeated"] and best["latency_s"]["p50"] <= best["latency_s"]["p99"] and best["memory_bytes"]
    )
    assert 0.2 < best["samples_per_s"] * best["latency_s"]["p50"] / 8 / best["processes"] < 1.2
    assert "export OMP_NUM_THREADS=1" in done.stdout


def test_a_glob_names_many_inputs(saved):
    graph = mx.sym.add_n(*(mx.sym.relu(mx.sym.var(f"step/{n}")) for n in range(129)), name="total")
    found = gluonbench.model(saved(graph), {"step/*": "2,4"}, layers=False, runs=1, processes=1)
    assert len(found.inputs) == 129 and found.whole.status == "ok" and "and 125 more inputs" in repr(found)


def test_a_foreach_network_has_its_batch_second(read):
    def body(step, state):
        state = mx.sym.FullyConnected(step + state, mx.sym.var("cell_weight"), num_hidden=4, no_bias=True)
        return state, state

    outputs, _ = mx.sym.contrib.foreach(body, mx.sym.var("data"), mx.sym.var("state"))
    axes = read(outputs, data=[7, 2, 4], state=[2, 4], cell_weight=[4, 4])["axes"]
    assert (axes.size, axes.inputs) == (2, {"data": 1, "state": 0})


@needs_onednn
def test_the_ranges_of_int8_weights_are_no_inputs(read, convnet):
    arrays = {name: mx.nd.ones(1) for name in convnet.list_arguments()[1:]}
    quantized = mx.contrib.quantization.quantize_model(convnet, arrays, {}, calib_mode="none")[0]
    assert list(read(quantized, data=[2, 4, 8, 8])["inputs"]) == ["data"]
