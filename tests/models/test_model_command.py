"""`gluonbench model` and `gluonbench.model`, from the arguments to the files."""

import json
import shutil

import numpy as np
import pytest

import gluonbench
from gluonbench import UsageError
from gluonbench.cases.models.inputs import parse_inputs
from gluonbench.commands.documents import Model
from gluonbench.commands.model import summary
from gluonbench.measure.runs import schedule
from gluonbench.results.files import storage
from gluonbench.results.result import Phase, Result
from gluonbench.worker.graphs import exporting, loading
from gluonbench.worker.runtimes.compat import mx

IMAGE = (2, 4, 8, 8)
QUICK = dict(processes=1, warmup=1, runs=2)


def test_the_command_ranks_the_layers_and_saves_a_suite_that_travels(cli, saved, convnet, tmp_path):
    np.save(tmp_path / "image.npy", np.ones(IMAGE))
    (tmp_path / "out").mkdir()
    flags = ["--processes", 1, "--runs", 10, "--save-suite", "out/layers.yaml", "--output", "model.json"]
    done = cli("model", saved(convnet), "--input", "data=image.npy", "--cut", "pool", *flags)
    assert done.returncode == 0, done.stderr
    for text in ("Convolution 2x4x8x8, 4x4x3x3 -> 2x4x8x8", "Sum of the layers", "Latency p90", "GFLOP/s"):
        assert text in done.stdout
    model = json.loads((tmp_path / "model.json").read_text())
    layers = [(layer["op"], layer["count"]) for layer in model["results"]]
    assert (model["kind"], layers) == ("model", [("Convolution", 3), ("Activation", 3), ("Pooling", 1)])
    assert model["whole"]["output_shapes"] == [[2, 4, 4, 4]]
    assert model["whole"]["phases"]["forward"]["flops"] == model["flops"] == 3 * (2 * 512 * 36 + 512) + 512

    shutil.move(tmp_path / "out", tmp_path / "moved")
    (tmp_path / "image.npy").unlink()
    again = gluonbench.run(suite=tmp_path / "moved" / "layers.yaml", runs=1, warmup=1, memory=True)
    assert all(r.peak_memory_bytes is None and "no peak memory" in r.notes[-1] for r in again.results)
    assert [(r.id, r.count, r.output_shapes) for r in again.results] == [
        (r["id"], r["count"], r["output_shapes"]) for r in [model["whole"], *model["results"]]
    ]


def test_a_saved_suite_does_not_overwrite_the_weights_that_it_came_from(tmp_path):
    own, block = tmp_path / "net.weights.params", mx.gluon.nn.Dense(2, in_units=3)
    block.initialize()
    own.write_text("trained")
    with pytest.raises(UsageError, match="would overwrite"):
        gluonbench.model(block, (1, 3), save_suite=tmp_path / "net.yaml")
    assert own.read_text() == "trained"


class Scorer(mx.gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.embed, self.dense = mx.gluon.nn.Embedding(11, 4), mx.gluon.nn.Dense(3)

    def hybrid_forward(self, F, tokens, mask):
        return self.dense(F.broadcast_mul(self.embed(tokens), F.expand_dims(mask, -1)))


def test_a_block_brings_its_weights_and_is_left_as_it_was(tmp_path):
    block = Scorer()
    block.initialize(mx.init.Constant(0.25))
    block(mx.nd.ones((2, 5)), mx.nd.ones((2, 5)))
    inputs = {"tokens": (2, 5), "mask": mx.nd.ones((2, 5))}
    found = gluonbench.model(block, inputs, train=True, save_suite=tmp_path / "s.json", **QUICK)
    assert (found.name, found.exit_status, found.parameter_count) == ("Scorer", 0, 44 + 63)
    assert set(found.whole.phases) == {"forward", "backward"}
    assert "training" in repr(found) and len(found.to_rows()) > len(found.results)
    assert (loading.read_weights(str(tmp_path / "s.weights.params"))[block.dense.weight.name] == 0.25).all()
    assert not block._active


def test_an_interrupted_model_keeps_its_layers_and_resumes(saved, convnet, tmp_path, monkeypatch):
    measure, measured = schedule.measure, []

    def until_interrupted(target, case, *rest):
        measured.append(case.labels.name)
        if len(measured) == 3:
            raise KeyboardInterrupt
        return measure(target, case, *rest)

    monkeypatch.setattr(schedule, "measure", until_interrupted)
    path, output = saved(convnet), tmp_path / "model.json"
    with pytest.raises(KeyboardInterrupt):
        gluonbench.model(path, IMAGE, output=output, **QUICK)
    partial = storage.load(output)
    assert ([layer.name for layer in partial.results], partial.complete) == (["conv0"], False)
    with pytest.raises(UsageError, match="cannot resume"):
        gluonbench.model(path, IMAGE, cut="pool", output=output, resume=True, **QUICK)
    with pytest.raises(UsageError, match="--save-suite or --no-layers, have changed"):
        gluonbench.model(path, IMAGE, save_suite=tmp_path / "s.yaml", output=output, resume=True, **QUICK)
    assert not (tmp_path / "s.yaml").exists()
    found = gluonbench.model(path, IMAGE, output=output, resume=True, **QUICK)
    assert measured == ["whole model", "conv0", "relu0", "relu0", "pool", "dense"]
    assert found.complete and found.whole == partial.whole


def test_one_block_is_the_same_work_in_every_mxnet_1(tmp_path, monkeypatch):
    def exported():
        block = mx.gluon.nn.Dense(2, prefix="fc_")
        exporting.export_block(block, {"data": (1, 3)}, str(tmp_path / "graph.json"), None, train=False)
        return (tmp_path / "graph.json").read_text()

    usual, tojson = exported(), mx.sym.Symbol.tojson
    monkeypatch.setattr(mx.sym.Symbol, "tojson", lambda self: tojson(self).replace("10901", "10800"))
    assert exported() == usual


def test_the_zoo_exports_with_or_without_weights(tmp_path, monkeypatch):
    def export(name, params=None):
        paths = [str(tmp_path / "zoo.json"), str(tmp_path / "own.params")]
        return exporting.export_named_block(name, [], {"data": (1, 3, 32, 32)}, params, *paths, train=False)

    assert export("mobilenet0.25") is None
    names = set(loading.read_graph(str(tmp_path / "zoo.json")).variables())
    block = mx.gluon.model_zoo.vision.get_model("mobilenet0.25")
    block.initialize()
    block(mx.nd.ones((1, 3, 32, 32)))
    block.save_parameters(str(tmp_path / "by_place.params"))
    weights = loading.read_weights(export("mobilenet0.25", str(tmp_path / "by_place.params")))
    assert set(weights) == names - {"data"}
    with pytest.raises(UsageError, match="Did you mean 'resnet50_v1'"):
        export("resnet50v1")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny-symbol.json").touch()
    with pytest.raises(UsageError, match=r"Did you mean tiny-symbol\.json"):
        export("tiny")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(output="net-symbol.json"), "both read and written"),
        (dict(save_suite="net-symbol.json"), "would overwrite"),
        (dict(save_suite="layers.txt"), "End its name in .yaml"),
        (dict(mode="imperative"), "Known: hybrid, static"),
        (dict(input={"data": "1,0"}), "input data: .* is not a shape"),
        (dict(input={"data": "absent.npy"}), "input data: cannot read absent.npy"),
        (dict(input={"data": np.array(["a"])}), "one array of numbers"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        gluonbench.model("net-symbol.json", **arguments)


def test_the_forms_of_an_input():
    found = parse_inputs({"a": "1,3", "b": "2x4", "c": "1", "d": "{shape: 2x3, dtype: int32}"})
    assert found.specs == {"a": [1, 3], "b": [2, 4], "c": [1], "d": {"shape": [2, 3], "dtype": "int32"}}


def timed(seconds, count=1):
    return Result("id", "graph.Layer", phases={"forward": Phase.of(seconds)}, count=count)


@pytest.mark.parametrize(("count", "warns"), [(7, True), (8, False), (12, False), (13, True)])
def test_a_gap_of_over_a_quarter_is_said(count, warns):
    model = Model(whole=timed([10.0]), results=[timed([1.0], count)], batch=5)
    model.warnings = summary.summarize(model)
    assert ("not within 25%" in " ".join(repr(model).split())) == warns
    assert (model.layers_s, model.samples_per_s) == (count, 0.5)


def test_a_percentile_needs_enough_samples():
    assert summary.latency_percentiles(timed(list(range(101)))) == {"p50": 50, "p90": 90, "p99": 99}
    assert list(summary.latency_percentiles(timed(list(range(9))))) == ["p50"]
