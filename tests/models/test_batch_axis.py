"""The axis that counts samples is inferred where that is certain, and otherwise asked for."""

import numpy as np
import pytest

import gluonbench
from gluonbench import UsageError
from gluonbench.worker.runtimes.compat import mx

ONCE = dict(layers=False, runs=2, processes=1)


def lstm(layout):
    data = mx.sym.var("data")
    steps = mx.sym.swapaxes(data, 0, 1) if layout == "NTC" else data
    state = mx.sym.zeros((1, 0, 4))
    return mx.sym.RNN(steps, mx.sym.var("rnn_weight"), state, state, state_size=4, num_layers=1, mode="lstm")


def unrolled(axis, length):
    weight, total = mx.sym.var("cell_weight"), 0
    for step in mx.sym.split(mx.sym.var("data"), num_outputs=length, axis=axis, squeeze_axis=True):
        total = total + mx.sym.FullyConnected(step, weight, num_hidden=4, no_bias=True)
    return total


def for_each_step():
    return mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4, flatten=False)


@pytest.mark.parametrize(
    ("graph", "shape", "axis"),
    [
        (lambda: lstm("NTC"), [32, 32, 16], 0),
        (lambda: lstm("TNC"), [32, 32, 16], 1),
        (lambda: lstm("NTC"), [1, 1, 16], 0),
        (lambda: unrolled(0, 5), [5, 2, 3], 1),
        (lambda: unrolled(1, 5), [5, 5, 3], 0),
        (lambda: mx.sym.Convolution(mx.sym.var("data"), kernel=(1, 1), num_filter=2), [4, 4, 4, 4], 0),
        (lambda: mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4), [4, 4, 4], 0),
        (lambda: mx.sym.sum(mx.sym.Pooling(mx.sym.var("data"), kernel=(2, 2))), [4, 4, 4, 4], 0),
    ],
)
def test_the_axis_follows_from_the_graph(read, graph, shape, axis):
    axes = read(graph(), data=shape)["axes"]
    assert (axes.inputs["data"], axes.size) == (axis, shape[axis])


def test_an_axis_that_is_not_certain_is_asked_for(saved):
    graph, shape = saved(for_each_step()), {"data": (6, 2, 3)}
    with pytest.raises(UsageError, match="--batch-axis N"):
        gluonbench.capacity(graph, shape)
    unsure = gluonbench.model(graph, shape, **ONCE)
    assert (unsure.batch, unsure.samples_per_s) == (None, None) and "--batch-axis" in repr(unsure)
    told = gluonbench.model(graph, shape, batch_axis=1, **ONCE)
    assert told.batch == 2 and told.samples_per_s * told.latency_s["p50"] == pytest.approx(2, rel=0.5)
    with pytest.raises(UsageError, match="Count from 0"):
        gluonbench.model(graph, shape, batch_axis=3, **ONCE)


def test_batches_are_cut_from_the_axis_of_the_samples(saved):
    samples = np.random.RandomState(0).rand(5, 13, 3).astype("float32")
    flags = dict(runs=4, max_pairs=5, threshold=5000, layers=False)
    check = gluonbench.check(model=saved(unrolled(0, 5)), input={"data": samples}, batch=4, **flags)
    assert (check.model.inputs["data"], check.comparisons[0].values.samples) == ([5, 4, 3], 13)


def test_a_batch_that_cannot_fit_is_a_row_with_its_reason(saved, convnet):
    found = gluonbench.capacity(saved(convnet), {"data": (1, 4, 8, 8)}, batches=[2, 10**11], threads=1)
    assert found.best.batch == 2 and "weights are random" in " ".join(repr(found).split())
    assert all("of memory" in each.reason for each in found.configurations if each.batch > 2)
    assert 10**11 in [each.batch for each in found.configurations]
