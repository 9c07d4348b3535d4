"""A block may ask autograd whether it is being trained, as GluonCV's detectors do."""

import subprocess
from pathlib import Path

import pytest

import gluonbench
from gluonbench.measure.environments import interpreters
from gluonbench.worker.runtimes.compat import mx


@pytest.mark.parametrize(("train", "last"), [(True, "FullyConnected"), (False, "sort")])
def test_a_block_that_asks_whether_it_trains_gives_the_graph_of_that_mode(train, last):
    class Detector(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.head = mx.gluon.nn.Dense(3, in_units=8)

        def hybrid_forward(self, F, x):
            return self.head(x) if mx.autograd.is_training() else F.sort(x)

    block = Detector()
    block.initialize()
    found = gluonbench.model(block, {"data": (4, 8)}, train=train, runs=2, processes=1)
    assert [layer.op for layer in found.results] == [last]


IN_GLUON_2 = """
import json
from gluonbench.worker.graphs.exporting import export_block, mx

class Detector(mx.gluon.HybridBlock):
    def forward(self, x):
        return mx.np.tanh(x) if mx.autograd.is_training() else mx.np.sort(x)

mx.npx.set_np()
block = Detector()
block.hybridize()
block(mx.np.ones((4, 8)))
for train in (True, False):
    export_block(block, {"data": (4, 8)}, "graph.json", None, train)
    print(json.load(open("graph.json"))["nodes"][-1]["op"], mx.autograd.is_training())
"""


def test_gluon_2_also_gives_the_graph_of_that_mode(tmp_path):
    python = interpreters.resolve("mxnet==2.0.0b1").executable
    variables = {"PYTHONPATH": str(Path(gluonbench.__file__).parents[1])}
    printed = subprocess.check_output([python, "-c", IN_GLUON_2], cwd=tmp_path, env=variables, text=True)
    assert printed.split() == ["_npi_tanh", "False", "sort", "False"]
