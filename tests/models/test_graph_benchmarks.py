"""graph.Model and graph.Layer, in this process."""

import json

import numpy as np
import pytest

from gluonbench.catalog.graphs import Layer, Model
from gluonbench.common.errors import Unsupported
from gluonbench.worker.arrays import members
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing import loop
from gluonbench.worker.timing.session import Session

sym = mx.sym
IMAGE = (2, 4, 8, 8)


def work_of(cls, **parameters):
    return Session(cls(inputs=parameters), "hybrid").work


def first_output(work):
    return members.flatten(work.forward())[0].asnumpy()


@pytest.mark.parametrize("cls", [Model, Layer])
def test_the_defaults_run(cls):
    result = cls(warmup=1, runs=2).run_benchmark()
    assert (result.output_shapes, result.mode) == ([[32, 128]], "hybrid")
    assert result.phases["forward"].flops == 2 * 32 * 128 * 256


@pytest.mark.parametrize("repeats", [1, 5])
def test_real_weights_and_inputs_reach_the_whole_and_its_last_layer(saved, convnet, tmp_path, repeats):
    random = np.random.RandomState(0)
    shapes = dict(zip(convnet.list_arguments(), convnet.infer_shape(data=IMAGE)[0]))
    values = {name: mx.nd.array(random.normal(size=shape)) for name, shape in shapes.items()}
    expected = convnet.eval(**values)[0].asnumpy()
    np.savez(tmp_path / "inputs.npz", data=values.pop("data").asnumpy())
    mx.nd.save(str(tmp_path / "w.params"), {f"arg:{name}": array for name, array in values.items()})
    files = dict(
        symbol_file=saved(convnet),
        params_file=str(tmp_path / "w.params"),
        inputs_file=str(tmp_path / "inputs.npz"),
    )
    for work in (work_of(Model, **files), work_of(Layer, **files, layer="dense", repeats=repeats)):
        assert work.output_shapes == [(2, 5)]
        np.testing.assert_allclose(first_output(work), expected, rtol=1e-3)


def executed(work, op, folder):
    """How often one call runs `op`, by MXNet's own profiler."""
    # The profiler deletes the file that it is given, so that must never be the null device.
    mx.profiler.set_config(profile_all=True, aggregate_stats=True, filename=str(folder / "profile.json"))
    mx.profiler.dumps(reset=True)
    mx.profiler.set_state("run")
    work.forward()
    mx.nd.waitall()
    mx.profiler.set_state("stop")
    return json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]["operator"][op]["Count"]


@pytest.mark.parametrize(("layer", "op"), [("tanh", "tanh"), ("steps", "_arange"), ("view", "expand_dims")])
def test_every_repeat_really_runs_and_the_time_is_for_one(saved, layer, op, tmp_path):
    view = sym.expand_dims(sym.tanh(sym.var("data"), name="tanh"), 0, name="view")
    graph = sym.broadcast_add(view, sym.arange(3, name="steps"))
    work = work_of(Layer, symbol_file=saved(graph), inputs={"data": (2, 3)}, layer=layer, repeats=6)
    assert executed(work, op, tmp_path) == 6
    ticks, times = iter([0.0, 12.0]), {}
    loop.time_step(work, times, clock=lambda: next(ticks))
    assert times == {"forward": 2.0}


def test_every_layer_runs_alone_whatever_its_operator(saved, read):
    data = sym.var("data")
    left, right = sym.split(data, 2, axis=1, name="split")
    kept = sym.contrib.boolean_mask(left * left + right, sym.sum(left, axis=1) > 0, name="mask")
    graph = sym.Group([sym.contrib.quadratic(kept, a=1.0), sym.Dropout(sym.flatten(sym.erf(right))) + 1])
    shared = dict(symbol_file=saved(graph), inputs={"data": (3, 4)})
    shapes = {
        layer["op"]: work_of(Layer, **shared, layer=layer["name"], repeats=layer["repeats"]).output_shapes
        for layer in read(graph, data=(3, 4))["layers"]
    }
    assert shapes.pop("SliceChannel") == [(3, 2), (3, 2)]
    assert shapes["_contrib_boolean_mask"] == shapes["_contrib_quadratic"] == shapes["Dropout"] == [(3, 2)]


def test_in_training_a_layer_computes_the_gradients_that_the_model_needs_of_it(saved, convnet):
    shared = dict(symbol_file=saved(convnet), inputs={"data": IMAGE}, run_backward=True)
    first, second = (Layer(warmup=1, runs=1, inputs={**shared, "layer": n}) for n in ("conv0", "conv1"))
    flops = [layer.run_benchmark().phases["backward"].flops for layer in (first, second)]
    assert flops == [2 * 512 * 36, 2 * 2 * 512 * 36]
    gradients = work_of(Model, **shared).gradients()
    assert {name.partition(".")[2] for name in gradients} == set(convnet.list_arguments()) - {"data"}


def test_a_layer_before_a_lacking_operator_still_runs(convnet, tmp_path):
    (tmp_path / "new.json").write_text(convnet.tojson().replace('"Pooling"', '"FuturePooling"'))
    shared = dict(symbol_file=str(tmp_path / "new.json"), inputs={"data": IMAGE})
    assert work_of(Layer, **shared, layer="conv1").output_shapes == [IMAGE]
    with pytest.raises(Unsupported, match="FuturePooling"):
        work_of(Layer, **shared, layer="dense")


@pytest.mark.skipif(compat.onednn_name() is None, reason="needs oneDNN")
def test_fusion_replaces_the_convolutions_and_keeps_the_outputs(saved, convnet, tmp_path):
    shared = dict(symbol_file=saved(convnet), inputs={"data": IMAGE})
    fused = work_of(Model, **shared, fusion=True)
    assert executed(fused, "_sg_mkldnn_conv", tmp_path) == 3
    np.testing.assert_allclose(first_output(fused), first_output(work_of(Model, **shared)), atol=1e-5)
