"""Symbol files of every age, and what is inferred from them."""

import json

import numpy as np
import pytest

from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.worker.graphs import execution, loading
from gluonbench.worker.graphs.graph import Graph
from gluonbench.worker.graphs.network import LoadedGraph
from gluonbench.worker.runtimes.compat import mx

sym = mx.sym
IMAGE = (2, 4, 8, 8)


def counts(found):
    return {layer["name"]: layer["count"] for layer in found["layers"]}


def test_identical_layers_merge_and_the_work_adds_up(read, convnet):
    found = read(convnet, data=IMAGE)
    assert counts(found) == {"conv0": 3, "relu0": 3, "pool": 1, "dense": 1}
    flops = {layer["name"]: layer["flops"] for layer in found["layers"]}
    assert flops == {"conv0": 2 * 512 * 36, "relu0": 512, "pool": 128 * 4, "dense": 2 * 2 * 64 * 5}
    assert found["parameter_count"] == 3 * (4 * 36 + 4) + 64 * 5 + 5
    assert (found["axes"].size, found["inputs"], found["warnings"]) == (2, {"data": IMAGE}, [])


def test_layers_stay_apart_by_attribute_and_by_the_layout_of_their_input(read):
    data = sym.var("data")
    convolved = sym.Convolution(data, kernel=(1, 1), num_filter=4, name="conv")
    pools = [
        sym.Pooling(source, kernel=(2, 2), pool_type=kind, name=name)
        for name, source, kind in [
            ("plain", data, "max"),
            ("blocked", convolved, "max"),
            ("avg", data, "avg"),
        ]
    ]
    assert counts(read(sym.Group(pools), data=IMAGE)) == {"conv": 1, "plain": 1, "blocked": 1, "avg": 1}


def test_a_file_from_before_0_9_gets_its_moving_statistics(read, tmp_path):
    nodes = [{"op": "null", "param": {}, "name": n, "inputs": []} for n in ("data", "bn_gamma", "bn_beta")]
    nodes.append(
        {"op": "BatchNorm", "param": {"eps": "0.01"}, "name": "bn", "inputs": [[0, 0], [1, 0], [2, 0]]}
    )
    (tmp_path / "old.json").write_text(
        json.dumps({"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[3, 0]]})
    )
    found = read(str(tmp_path / "old.json"), data=IMAGE)
    assert found["layers"][0]["attributes"] == {"eps": "0.01"}
    assert (found["parameter_count"], list(found["inputs"])) == (16, ["data"])


def test_repeated_names_become_distinct_and_shared_weights_count_once(read):
    x = sym.FullyConnected(sym.var("data"), sym.var("w"), num_hidden=3, no_bias=True, name="same")
    x = sym.FullyConnected(sym.tanh(x, name="same"), sym.var("w"), num_hidden=3, no_bias=True, name="other")
    found = read(x, data=(2, 3))
    assert counts(found) == {"same": 2, "same_2": 1}
    assert found["parameter_count"] == 9


@pytest.mark.parametrize("name", ["relu1", "relu1_output", "...lu1"])
def test_a_cut_ends_the_graph(read, convnet, name):
    assert counts(read(convnet, cut=name, data=IMAGE)) == {"conv0": 2, "relu0": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "the shape of data cannot be inferred. Give --input data=SHAPE"),
        ({"dat": IMAGE}, "unknown input 'dat'. Did you mean 'data'?"),
        ({"data": (2, 4)}, "the shapes do not fit the graph. Error in operator conv0"),
        ({"data": IMAGE, "cut": "pol"}, "no layer 'pol'. Did you mean 'pool'?"),
        ({"data": IMAGE, "cut": "nothing"}, "It ends in"),
        ({"data": IMAGE, "params_file": "absent.params"}, "cannot read absent.params"),
        ({"data": IMAGE, "params_file": __file__}, "is not a .params file"),
    ],
)
def test_a_bad_request_names_its_cause(read, convnet, arguments, message):
    with pytest.raises(UsageError) as error:
        read(convnet, **arguments)
    assert message in str(error.value)


def test_a_model_that_cannot_fit_is_refused(read, convnet, monkeypatch):
    monkeypatch.setattr("gluonbench.common.resources.available_memory", lambda: 1000)
    with pytest.raises(UsageError, match="Give a smaller --input"):
        read(convnet, data=IMAGE)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"nodes": [], "heads": [[0, 0]]}', '{"nodes": [{"op": "relu"}], "heads": []}']
)
def test_what_is_no_graph_is_refused(read, tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UsageError, match=r"is not an exported -symbol\.json"):
        read(str(tmp_path / "bad.json"))


def test_a_lacking_operator_is_named_and_a_cut_gets_around_it(read, convnet, tmp_path):
    path = tmp_path / "new.json"
    path.write_text(convnet.tojson().replace('"Pooling"', '"FuturePooling"'))
    with pytest.raises(Unsupported, match=r"no operator FuturePooling \(layer pool\)"):
        read(str(path), data=IMAGE)
    assert counts(read(str(path), cut="relu2", data=IMAGE)) == {"conv0": 3, "relu0": 3}


def language_model():
    embedded = sym.Embedding(sym.var("data"), input_dim=7, output_dim=4, name="embed")
    state = sym.zeros((1, 0, 5), name="state")
    steps = sym.RNN(embedded, sym.var("gru_parameters"), state, state_size=5, num_layers=1, mode="gru")
    scores = sym.FullyConnected(sym.reshape(steps, (-1, 5)), num_hidden=7)
    return sym.SoftmaxOutput(scores, sym.reshape(sym.var("label"), -1), name="softmax")


def test_a_label_need_not_be_given_and_time_may_come_before_the_batch(read):
    found = read(language_model(), data=(6, 2))
    assert found["inputs"] == {"data": (6, 2), "softmax_inferred_label": (12,)}
    assert found["axes"].size == 2
    [recurrent] = [layer for layer in found["layers"] if layer["op"] == "RNN"]
    assert recurrent["flops"] == 2 * 12 * 3 * 5 * (4 + 5)
    assert read(language_model(), data=(6, 2), label=(6, 2))["notes"] == []


def outputs(network):
    return [out.asnumpy() for out in execution.evaluate(network, network.graph, mx.cpu(), seed=0)]


def network_of(symbol, **inputs):
    return LoadedGraph(Graph.parse(symbol.tojson()).with_unique_names(), inputs)


def test_a_build_without_loss_heads_computes_the_same_outputs(monkeypatch):
    symbol = language_model()
    [expected] = outputs(network_of(symbol, data=(6, 2)))
    monkeypatch.setattr(loading, "has_operator", lambda name: name != "SoftmaxOutput")
    network = network_of(symbol, data=(6, 2))
    assert network.input_names == ["data"]
    np.testing.assert_allclose(outputs(network)[0], expected, rtol=1e-5)


def test_indices_and_lengths_are_valid():
    ids = sym.reshape(sym.var("ids"), (0, -1))
    both = [sym.Embedding(ids, input_dim=count, output_dim=3) for count in (50, 5)]
    last = sym.SequenceLast(both[0] + both[1], sym.var("length"), use_sequence_length=True, axis=1)
    mask = sym.broadcast_lesser(sym.arange(9).reshape((1, -1)), sym.var("valid").reshape((-1, 1)))
    picked = sym.pick(last, sym.var("choice"))
    network = network_of(sym.Group([picked, mask]), ids=(40, 6), length=40, valid=2, choice=40)
    drawn = {name: set(network.values(name, 0).ravel()) for name in network.input_names}
    assert drawn == {"ids": {0, 1, 2, 3, 4}, "length": {6}, "valid": {9}, "choice": {0, 1, 2}}


def test_random_weights_keep_a_deep_network_far_from_overflow_and_denormals():
    x = sym.var("data")
    for _ in range(100):
        x = sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=8, num_group=8, no_bias=True)
        x = sym.relu(sym.BatchNorm(x, fix_gamma=False))
    [out] = outputs(network_of(x, data=(1, 8, 6, 6)))
    assert 1e-3 < np.abs(out).max() < 1e3


def test_weights_turn_positive_where_a_logarithm_needs_it(read):
    dense = sym.FullyConnected(sym.var("data"), num_hidden=20)
    found = read(sym.log(dense), data=(4, 6))
    assert (found["positive_weights"], found["warnings"]) == (True, [])
    hopeless = read(sym.log(-sym.abs(dense)), data=(4, 6))
    assert not hopeless["positive_weights"] and "NaN" in hopeless["warnings"][0]


def test_real_weights_are_checked(read, tmp_path):
    dense, path = sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc"), str(tmp_path / "w.params")
    weight = np.array([[1e-40, -1e-42, 0], [1.2e-38, 1, -0.0]], np.float32)
    mx.nd.save(path, {"arg:fc_weight": mx.nd.array(weight)})
    found = read(dense, params_file=path, data=(1, 3))
    [denormals] = found["warnings"]
    assert found["random_weights"] == ["fc_bias"]
    assert "2 denormal values, in fc_weight" in denormals
    mx.nd.save(path, {"0.weight": mx.nd.array(weight)})
    with pytest.raises(UsageError, match="has none of the graph's weights"):
        read(dense, params_file=path, data=(1, 3))


def test_dtypes_follow_the_weights_and_the_operators(saved, tmp_path):
    path = str(tmp_path / "w.params")
    mx.nd.save(path, {"arg:fc_weight": mx.nd.ones((2, 3), dtype="float64")})
    dense = sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc")
    network = LoadedGraph(loading.read_graph(saved(dense)), {"data": (1, 3)}, path)
    assert [network.dtype_of(name) for name in ("data", "fc_bias")] == ["float64", "float64"]
