import itertools

import pytest

from gluonbench.common.resources import usable_cores
from gluonbench.worker.runtimes.compat import mx

NETWORK = """
from mxnet.gluon import nn

def network():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(64, 3), nn.Activation("relu"), nn.GlobalAvgPool2D(), nn.Dense(10))
    return net
"""
TRAINING = f"""{NETWORK}
import mxnet as mx

net = network()
net.initialize(ctx=mx.gpu(1))
trainer = mx.gluon.Trainer(net.collect_params(), "sgd")
for _ in range(1000):
    data = mx.nd.ones((2, 3, 8, 8)).as_in_context(mx.gpu(1))
    with mx.autograd.record():
        loss = net(data).sum()
    loss.backward()
    trainer.step(2)
"""


def model(gpu, shape):
    return ["network", "--load", gpu.write("net.py", NETWORK), "--input", f"data={shape}"]


def test_the_sides_of_a_check_take_turns_on_one_card(gpu):
    cases = ["--op", "Conv2D", "--preset", "smoke", "--set", "run_backward=false", "--ctx", "gpu:1"]
    flags = [
        "--candidate-env",
        "SIMULATED_SLOW=cudnnConvolution:3000",
        "--max-pairs",
        5,
        "--situation",
        "plain",
    ]
    done = gpu("check", *cases, *flags)
    [case] = done.document["comparisons"]
    assert case["phases"]["forward"]["candidate_measured_s"] > 0.003 and case["memory"]["peak"]
    launches = done.of("launch", "cudnnConvolution")
    turns = [process for process, _ in itertools.groupby(each.process for each in launches)]
    assert {each.card for each in launches} == {1} and len(turns) > 2 * len(set(turns)) >= 12


def test_a_check_does_not_clear_work_on_the_host(gpu):
    gpu.write("mine.py", "import mxnet as mx\ndef f(x=(8, 8)): return x.as_in_context(mx.cpu()) * 2")
    done = gpu("check", "--load", "mine.py", "--op", "f", "--ctx", "gpu", "--no-memory", "--no-values")
    assert done.returncode != 0 and "computes on the host" in done.stdout + done.stderr


def test_a_models_layers_wait_for_the_card(gpu):
    done = gpu(
        "model", *model(gpu, "2,3,8,8"), "--ctx", "gpu:1", "--max-time", 0.1, slow="cudnnConvolution:5000"
    )
    assert done.returncode == 0 and {each.card for each in done.of("launch")} == {1}
    layers = {each["op"]: each for each in done.document["results"]}
    assert {each["status"] for each in layers.values()} == {"ok"} and len(layers) >= 4
    for timed in (done.document["whole"], layers["Convolution"]):
        assert min(timed["phases"]["forward"]["samples_s"]) > 0.005
    assert {each["path"]: each for each in done.document["blocks"]}["0"]["forward_s"] > 0.004


def test_a_profile_times_blocks_on_the_card_of_the_script(gpu):
    done = gpu("profile", gpu.write("train.py", TRAINING), "--steps", 5, slow="cudnnConvolution:5000")
    assert done.returncode == 0 and {each.card for each in done.of("launch")} == {1}
    blocks = {each["path"]: each for each in done.document["blocks"]}
    assert not any(each["reason"] for each in blocks.values())
    assert min(blocks["0"]["forward_s"], blocks["0"]["backward_s"]) > 0.004
    assert sum(done.document["step_s"].values()) > 0.009


@pytest.mark.skipif(usable_cores() < 2, reason="one core gets only one process")
def test_capacity_shows_the_cards_memory_and_which_layout_lacks_it(gpu):
    features = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=64)
    mx.sym.Pooling(features, global_pool=True).save(str(gpu.folder / "net-symbol.json"))
    flags = ["--input", "data=1,3,258,258", "--ctx", "gpu", "--batches", 16]
    done = gpu("capacity", "net-symbol.json", *flags, mb=1000)
    one, two = done.document["configurations"]
    assert done.returncode == 0 and done.document["best"] == one
    assert 300 + 256 <= one["memory_bytes"] / 2**20 <= 1000  # the context, and the convolution's output
    assert "memory" in two["reason"] and "could not run with batch 16, 2 processes" in done.stdout
    assert "GPU memory" in done.stdout
