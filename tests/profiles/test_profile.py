"""`profile` on real scripts. Sleeps stand for work, and only their lower bounds are asserted."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml

import gluonbench
from gluonbench import UsageError

HEAD = """\
import os, sys, time
import numpy as np
import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon import nn
"""
TRAINING = """
class Slow(nn.Block):
    def forward(self, x):
        time.sleep(0.01)
        return x * 2

class Net(nn.Block):
    def __init__(self):
        super().__init__()
        self.embed, self.slow, self.head = nn.Embedding(50, 8), Slow(), nn.Dense(3)
        self.body = nn.HybridSequential()
        self.body.add(nn.Dense(8, flatten=False), nn.BatchNorm(axis=2), nn.Dropout(0.5))
        self.body.add(nn.Dense(8, flatten=False))

    def forward(self, tokens):
        return self.head(self.slow(self.body(self.body(self.embed(tokens)))))

class Sentences(gluon.data.Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, index):
        time.sleep(0.005)
        return mx.nd.array([index, 7, 49]), index % 3

mx.random.seed(1)
net, loss = Net(), gluon.loss.SoftmaxCELoss()
net.initialize()
net.hybridize()
net.embed.collect_params().setattr("grad_req", "null")
trainer = gluon.Trainer(net.collect_params(), "sgd")
loader = gluon.data.DataLoader(Sentences().transform_first(gluon.data.vision.transforms.Cast()), 4)
for epoch in range(2):
    for tokens, labels in loader:
        with autograd.record():
            error = loss(net(tokens), labels)
        error.backward()
        trainer.step(4)
        time.sleep(0.015)
    if epoch == 0:
        net(tokens).wait_to_read()
net.hybridize(False)
import atexit
atexit.register(net.save_parameters, sys.argv[1])
print("the script's own output")
"""
SMALL = """
net = nn.Dense(2)
net.initialize()
trainer = gluon.Trainer(net.collect_params(), "sgd")

def step(x):
    with autograd.record():
        y = net(x)
    y.backward()
    trainer.step(1)
"""


def script(folder, *parts):
    path = Path(folder) / "train.py"
    path.write_text("".join(map(textwrap.dedent, parts)))
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    path = script(folder, HEAD, TRAINING)
    files = dict(save_suite=folder / "mine.yaml", output=[folder / "p.json", folder / "p.html"])
    return gluonbench.profile(path, [folder / "watched.params"], **files), folder


def test_a_step_is_split_into_its_parts(trained):
    found, _ = trained
    assert (found.kind, found.exit_status, found.is_training) == ("profile", 0, True)
    assert list(found.step_s) == ["data", "forward", "backward", "update", "other"]
    least = {"data": 0.02, "forward": 0.01, "backward": 0, "update": 0, "other": 0.015}
    assert all(found.step_s[part] + found.overlap_s > seconds for part, seconds in least.items())
    assert found.steps == 9  # of 12, less the first, the last, and the one with the validation
    assert found.warnings == ["1 step called other blocks than most, and did not count"]


def test_the_blocks_are_named_and_counted(trained):
    blocks = {block.name: block for block in trained[0].blocks}
    assert {name: (block.type, block.calls) for name, block in blocks.items()} == {
        "net": ("Net", 1),
        "net.embed": ("Embedding", 1),
        "net.body": ("HybridSequential", 2),
        **{f"net.body.{n}": (kind, 2) for n, kind in enumerate(["Dense", "BatchNorm", "Dropout", "Dense"])},
        "net.slow": ("Slow", 1),
        "net.head": ("Dense", 1),
        "loss": ("SoftmaxCrossEntropyLoss", 1),
    }
    assert blocks["net.body.0"].path == "body.0" and blocks["net.embed"].input_shapes == [[4, 3]]
    assert blocks["net"].forward_s > 0.01 < blocks["net.slow"].forward_s
    assert [name for name, block in blocks.items() if not block.backward_s] == ["net.embed"]
    assert all(block.forward_s and not block.reason for block in blocks.values())


def test_the_script_saves_what_it_saves_alone(trained):
    _, folder = trained
    subprocess.run([sys.executable, "train.py", "alone.params"], cwd=folder, check=True)
    assert (folder / "alone.params").read_bytes() == (folder / "watched.params").read_bytes()


def test_the_suite_has_the_graphs_below_a_plain_block_and_no_data(trained):
    found, folder = trained
    cases = {case["name"]: case for case in yaml.safe_load((folder / "mine.yaml").read_text())["cases"]}
    assert list(cases) == ["net.embed", "net.body", "net.body (2)", "net.head", "loss"]
    first, second = (cases[name]["parameters"]["inputs"]["input0"] for name in ("net.body", "net.body (2)"))
    assert "grad" not in first and second["grad"]
    embed = cases["net.embed"]["parameters"]
    assert embed["train_mode"] and "run_backward" not in embed
    assert all(path.suffixes[-2:] == [".graph", ".json"] for path in folder.glob("mine.*.*"))
    assert 0 < found.suite_share < 1 and "net.slow has no graph" in repr(found)
    checked = gluonbench.check(suite=folder / "mine.yaml", times=False, memory=False)
    assert [case.values.status for case in checked.comparisons] == ["agree"] * 5


def test_the_result_opens_in_every_format(trained):
    found, folder = trained
    again = gluonbench.report(folder / "p.json")
    assert again.blocks == found.blocks and again.step_s == found.step_s
    again.save(*(folder / f"again.{ending}" for ending in ("csv", "md", "svg", "xml")))
    assert "net.slow" in (folder / "again.csv").read_text()
    assert "<title>net.slow Slow" in (folder / "p.html").read_text()
    with pytest.raises(UsageError, match="would overwrite"):
        gluonbench.profile(folder / "train.py", save_suite=folder / "mine.yaml")


def test_steps_ends_the_script_before_it_can_save_anything(cli, tmp_path):
    loop = """
    assert sys.argv[1:] == ["--epochs", "--", "--debug"] and __name__ == "__main__"
    assert os.environ.get("GLUONBENCH_DEBUG") is None and mx.base._LIB.omp_get_max_threads() == 3
    for _ in range(9):
        net(mx.nd.ones((1, 3)))
    data = gluon.data.ArrayDataset(np.ones((4000, 3), "float32"))
    try:
        for x in gluon.data.DataLoader(data, 2, num_workers=2):
            print("a step")
            step(x)
    finally:
        net.save_parameters("best.params")
    """
    script(tmp_path, "import os; os.environ['OMP_NUM_THREADS'] = '3'\n", HEAD, SMALL, loop)
    words = ["--steps", 4, "--format", "json", "--save-suite", "s.json", "--suite-data"]
    done = cli("profile", "train.py", *words, "--", "--epochs", "--", "--debug", timeout=40)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["steps"], found["environment"]["threads"]) == (3, 3)
    assert done.stderr.count("a step") == 5 and not (tmp_path / "best.params").exists()
    assert {path.name for path in tmp_path.glob("s.1.*")} == {
        "s.1.graph.json",
        "s.1.inputs.npz",
        "s.1.params",
    }


@pytest.mark.parametrize(
    ("ending", "status", "said", "has_blocks"),
    [
        ("raise ValueError('no more data')", 1, "raised ValueError in line 18: no more data", True),
        ("sys.exit()", 0, "A training step", True),
        ("os.abort()", 1, "killed by SIGABRT", False),
    ],
)
def test_a_script_that_ends_early_keeps_its_steps(tmp_path, ending, status, said, has_blocks):
    found = gluonbench.profile(
        script(tmp_path, HEAD, SMALL, f"for _ in range(5):\n  step(mx.nd.ones(2))\n{ending}")
    )
    assert (found.exit_status, found.steps, bool(found.blocks)) == (status, 3, has_blocks)
    assert said in " ".join(repr(found).split())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("print(1)", "did not import MXNet"),
        ("import mxnet as mx; mx.nd.ones(2)", "called no Gluon block"),
        ("import no_such_package", "--with no_such_package"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_script_without_blocks_gets_an_account_and_replaces_no_result(tmp_path, text, said):
    (tmp_path / "p.md").write_text("an earlier profile")
    found = gluonbench.profile(script(tmp_path, text), output=tmp_path / "p.md")
    assert found.exit_status == 2 and said in " ".join(repr(found).split())
    assert (tmp_path / "p.md").read_text() == "an earlier profile"


@pytest.mark.parametrize("python", ["current", os.environ.get("GLUONBENCH_TEST_PY37"), "mxnet==2.0.0b1"])
def test_inference_with_a_cell_in_a_loop(tmp_path, python):
    if python is None:
        pytest.skip("GLUONBENCH_TEST_PY37 names no environment")
    text = """
    class Decoder(nn.Block):
        def __init__(self):
            super().__init__()
            self.cell, self.out = gluon.rnn.GRUCell(4, input_size=3), nn.HybridSequential()
            self.out.add(nn.Dense(5), nn.Dense(3))

        def forward(self, x, state):
            for _ in range(6):
                x, state = self.cell(x, state)
                x = self.out(x)
            return x

    arrays = mx.np if mx.__version__[0] == "2" else mx.nd
    decoder = Decoder()
    decoder.initialize()
    decoder.out.hybridize()
    for _ in range(50):
        time.sleep(0.002)
        decoder(arrays.ones((2, 3)), [arrays.zeros((2, 4))])
    """
    found = gluonbench.profile(script(tmp_path, HEAD, text), python=python, save_suite=tmp_path / "s.yaml")
    calls = {block.path: block.calls for block in found.blocks if block.forward_s and not block.reason}
    assert calls == {"": 1, "cell": 6, "out": 6, "out.0": 6, "out.1": 6}, found
    assert found.step_s["data"] + found.overlap_s > 0.002 and not (
        found.is_training or found.step_s["backward"]
    )
    assert found.steps == 39
    cases = yaml.safe_load((tmp_path / "s.yaml").read_text())["cases"]
    assert [(case["name"], case["count"]) for case in cases] == [("decoder.cell", 6), ("decoder.out", 6)]


def test_two_trainers_and_summed_gradients_make_one_step(tmp_path):
    text = """
    critic = nn.Dense(1)
    critic.initialize()
    other = gluon.Trainer(critic.collect_params(), "sgd")
    for _ in range(5):
        for _ in range(3):
            with autograd.record():
                score = critic(net(mx.nd.ones((2, 3))).detach())
            score.backward()
        other.step(1)
        with autograd.record():
            score = critic(net(mx.nd.ones((2, 3))))
        score.backward()
        trainer.step(1)
    """
    found = gluonbench.profile(script(tmp_path, HEAD, SMALL, text), save_suite=tmp_path / "s.yaml")
    cases = yaml.safe_load((tmp_path / "s.yaml").read_text())["cases"]
    counts = [(case["count"], "run_backward" in case["parameters"]) for case in cases]
    assert counts == [(1, True), (3, False), (1, True), (3, True)]  # net twice, and then critic
    assert {block.name: block.calls for block in found.blocks} == {"net": 4, "critic": 4}


def test_a_file_in_place_of_a_command_gets_the_right_advice(cli):
    assert "gluonbench profile train.py" in cli("train.py").stderr
    assert "follow --" in cli("profile", "train.py", "--epochs", 1).stderr
