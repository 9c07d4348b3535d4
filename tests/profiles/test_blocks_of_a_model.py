"""The tree of blocks that `model` gives, and how blocks get their inputs."""

import pytest

import gluonbench
from gluonbench import Benchmark, UsageError
from gluonbench.worker.runtimes.compat import mx

nn = mx.gluon.nn
QUICK = dict(processes=1, max_time=0.05)
FILE = """
from mxnet.gluon import nn

class Net(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Dense(4), nn.Dense(2)

    def hybrid_forward(self, F, x):
        return self.head(self.body(x))

class Shaped(Net):
    def hybrid_forward(self, F, x):
        return self.head(self.body(x.reshape((x.shape[0], -1))))
"""


class Plain(nn.Block):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.out = nn.Embedding(9, 4), nn.BatchNorm(), nn.Dense(2)

    def forward(self, tokens, scale):
        return self.out(self.norm(self.embed(tokens))) * scale


def test_a_plain_block_gets_its_tree_and_is_left_as_it_was(tmp_path):
    block = Plain()
    block.initialize()
    block(mx.nd.ones((2, 3)), mx.nd.ones((2, 2)))
    inputs = {"tokens": (2, 3), "scale": mx.nd.ones((2, 2))}
    found = gluonbench.model(block, inputs, train=True, save_suite=tmp_path / "s.yaml", **QUICK)
    assert [each.path for each in found.blocks if each.backward_s] == ["", "embed", "norm", "out"]
    assert found.exit_status == 0 and set(found.whole.phases) == {"forward", "backward"}
    assert "not a HybridBlock" in " ".join(repr(found).split()) and (tmp_path / "s.3.graph.json").exists()
    assert not block.norm.running_mean.data().asnumpy().any()
    with pytest.raises(UsageError, match="--tune works on a graph"):
        gluonbench.model(block, inputs, tune=True)
    with pytest.raises(UsageError, match="Plain cannot run on the inputs tokens"):
        gluonbench.model(block, {"tokens": (2, 3)})


@pytest.mark.parametrize(("name", "layers"), [("Net", 2), ("Shaped", 0)])
def test_a_block_from_a_file(tmp_path, name, layers):
    (tmp_path / "mine.py").write_text(FILE)
    found = gluonbench.model(name, (2, 3), load=tmp_path / "mine.py", **QUICK)
    assert [(each.path, each.type) for each in found.blocks] == [
        ("", name),
        ("body", "Dense"),
        ("head", "Dense"),
    ]
    assert (found.exit_status, len(found.results)) == (0, layers)


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "static"])
def test_indices_take_no_gradient_and_other_inputs_keep_theirs(mode):
    class Lookup(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(9, 4)

        def hybrid_forward(self, F, scale, tokens):
            return self.embed(tokens.reshape((-1,))) * scale

    tokens = {"shape": (2, 3), "distribution": "randint", "high": 9}
    [found] = gluonbench.run(Lookup(), set={"data": (6, 4), "tokens": tokens}, mode=mode, runs=2).results
    assert set(found.phases) == {"forward", "backward"}, found.reason
    assert found.notes == ["tokens holds indices, and so takes no gradient"]


class Pair(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.weight = self.params.get("weight", shape=(2, 3))

    def hybrid_forward(self, F, left, right, weight):
        return left * right * weight


@pytest.mark.parametrize("loss", [lambda out, a, b: out + a + b, lambda out, both: out + both[0] + both[1]])
def test_lists_of_inputs_and_labels_are_unpacked_where_they_must_be(loss):
    class Step(Benchmark):
        def build(self):
            self.data, self.label = ([self.tensor(name, (2, 3)) for name in names] for names in ("ab", "cd"))
            self.block = Pair()
            self.train_with(loss, "sgd")

    assert set(Step(warmup=1, runs=1).run_benchmark().phases) == {"forward", "backward", "update"}
