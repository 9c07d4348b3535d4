"""Users' own loops, functions, blocks and training steps."""

import functools
import time
from concurrent.futures import Future

import numpy as np
import pytest

import gluonbench
from gluonbench import Benchmark, UsageError
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

nn = mx.gluon.nn
BRIEFLY = dict(warmup=1, runs=2)


def only(op, **flags):
    [result] = gluonbench.run(op, **{**BRIEFLY, **flags}).results
    return result


def dense(**members):
    def build(self):
        self.data = self.tensor("data")
        self.block = nn.Dense(3)
        members.get("more", lambda self: None)(self)

    return type("Own", (Benchmark,), {"default_parameters": {"data": (4, 6)}, "build": build, **members})


def own_loop(self):
    time.sleep(0.05)
    self.results.update(step_seconds=0.05, counts=(self.warmup, self.runs))


@pytest.mark.parametrize("has_block", [True, False])
def test_a_loop_of_its_own_is_run_and_labelled(has_block):
    cls = (
        dense(run_benchmark=own_loop) if has_block else type("Own", (Benchmark,), {"run_benchmark": own_loop})
    )
    run = gluonbench.run(cls, warmup=3, runs=7)
    [result] = run.results
    assert list(result.phases) == ["whole_call"] and result.phases["whole_call"].median_s >= 0.05
    assert result.reported == {"step_seconds": 0.05, "counts": [3, 7]}
    assert "by its own timing, step_seconds = 0.05" in repr(run) and "step_seconds" in run._repr_html_()
    assert run.to_rows()[0]["reported_step_seconds"] == 0.05


def test_a_loop_of_its_own_works_in_a_script(capsys):
    benchmark = dense(run_benchmark=own_loop)()
    benchmark.run_benchmark()
    benchmark.print_benchmark_results()
    assert benchmark.get_benchmark_results()["step_seconds"] == 0.05
    assert "step_seconds = 0.05" in capsys.readouterr().out


def test_an_override_that_wraps_ours_is_timed_as_ever():
    class Wrapping(dense()):
        def run_benchmark(self, *arguments):
            return super().run_benchmark(*arguments)

    class Adding(dense()):
        def run_benchmark(self):
            self.results["median"] = super().run_benchmark().phases["forward"].median_s

    assert list(only(Wrapping).phases) == ["forward", "backward"]
    assert 0 < only(Adding).reported["median"] < 1


def test_a_check_judges_whole_calls_and_does_not_pass_their_values():
    quick = dense(run_benchmark=lambda self: time.sleep(0.002))
    [case] = gluonbench.check(
        quick, dense(run_benchmark=own_loop), runs=1, warmup=1, max_pairs=6, memory=False
    ).comparisons
    assert (list(case.phases), case.verdict, case.values.status) == (["whole_call"], "slower", "not compared")


def generator(self):
    yield self.data


@pytest.mark.parametrize(
    "forward",
    [
        generator,
        lambda self: map(self.block, [self.data]),
        lambda self: mx.sym.var("x") * 2,
        lambda self: self.data.sum,
        lambda self: self.block,
        lambda self: Future(),
        lambda self: {"done": self.data * 2, "later": [iter([1])]},
        lambda self: (self.data * 2, functools.partial(self.block, self.data)),
    ],
)
@pytest.mark.parametrize("run_backward", [True, False])
def test_work_that_has_not_run_is_refused(forward, run_backward):
    result = only(dense(forward=forward), set={"run_backward": run_backward})
    assert result.status == "failed" and "has not run" in result.reason


def test_hybrid_is_said_only_where_a_graph_ran():
    around = gluonbench.run(dense(forward=lambda self: self.data * 2), mode="hybrid", **BRIEFLY)
    assert around.results[0].mode == "imperative" and repr(around).split("\n\n")[0].endswith("imperative")
    assert only(dense(), mode="hybrid").mode == "hybrid"


def test_a_functions_arguments_are_its_parameters():
    def pooled(x, scale=2.0, kernel=(2, 2), *, window: tuple = (1, 1), ctx=None):
        assert window == (1, 1) and x.context == ctx
        return mx.nd.Pooling(x * scale, kernel=kernel)

    run = gluonbench.run(pooled, set={"x": (1, 1, 6, 6)}, sweep={"kernel": [(2, 2), (3, 3)]}, **BRIEFLY)
    assert [each.output_shapes for each in run.results] == [[[1, 1, 5, 5]], [[1, 1, 4, 4]]]
    assert all(list(each.phases) == ["forward", "backward"] for each in run.results)
    assert "--set x=" in only(pooled).reason
    with pytest.raises(UsageError, match="Did you mean 'scale'"):
        only(pooled, set={"scal": 1})


def test_arguments_may_have_any_name_and_be_arrays():
    def clashing(inputs, block, runs, _hidden):
        return inputs + block + runs + _hidden

    given = {
        "inputs": (2, 3),
        "block": np.ones((2, 3)),
        "runs": {"shape": [2, 3], "low": 0.5},
        "_hidden": (2, 3),
    }
    assert only(clashing, set=given).output_shapes == [[2, 3]]


@pytest.mark.parametrize("state", ["new", "initialized", "hybridized and called"])
def test_a_block_is_timed_as_a_copy(state):
    net = nn.HybridSequential()
    net.add(nn.Dense(5), nn.BatchNorm(), nn.Dense(2))
    if state != "new":
        net.initialize()
    if state == "hybridized and called":
        net.hybridize()
        net(compat.for_blocks(mx.nd.ones((2, 4))))
    before = {name: p.data().asnumpy() for name, p in net.collect_params().items() if compat.has_data(p)}
    widths = [4] if before else [4, 7]
    run = gluonbench.run(net, sweep={"data": [(3, width) for width in widths]}, mode="hybrid", **BRIEFLY)
    assert [(each.reason, each.mode, list(each.phases)) for each in run.results] == [
        (None, "hybrid", ["forward", "backward"])
    ] * len(widths)
    after = {name: p.data().asnumpy() for name, p in net.collect_params().items() if compat.has_data(p)}
    np.testing.assert_equal(after, before)
    assert net._active == (state == "hybridized and called")


def test_a_blocks_further_inputs_go_by_their_names():
    result = only(mx.gluon.loss.L2Loss(), set={"data": (4, 3), "label": (4, 3)})
    assert (result.id, result.output_shapes) == ("L2Loss[data=4x3,label=4x3]", [[4]])
    with pytest.raises(UsageError, match="pass an instance"):
        gluonbench.run(nn.Dense)


def test_functions_of_a_file_run_only_when_named(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def softmax(x=(2, 3)):\n    return x * 2\n")
    assert "--op: softmax" in cli("--load", "mine.py").stderr
    assert cli("list", "--load", "mine.py", "--op", "softmax").stdout.startswith("softmax")
    with (tmp_path / "mine.py").open("a") as file:
        file.write("import gluonbench\nclass Mine(gluonbench.Benchmark):\n    def forward(self): pass\n")
    done = cli("list", "--load", "mine.py", "--op", "softmax")
    assert done.stdout.startswith("nd.softmax") and "another name" in done.stderr


def test_several_candidates_have_comparisons_of_their_own_and_a_ranking():
    def waiting(seconds, factor=1):
        def function(x):
            time.sleep(seconds)
            return x * factor

        return function

    sides = waiting(0.012), [waiting(0.036), waiting(0.003, factor=2)]
    check = gluonbench.check(
        *sides, set={"x": (2,), "run_backward": False}, runs=3, warmup=1, max_pairs=8, memory=False
    )
    assert [(each.benchmark, each.verdict) for each in check.comparisons] == [
        ("function_2", "slower"),
        ("function_3", "differs"),
    ]
    first, second, third = repr(check).split("\n\n")[-2].splitlines()
    assert first.startswith("function_3") and first.endswith("(its values differ) ran")
    assert "(the baseline)" in second and "as fast as function_2" in third
    with pytest.raises(UsageError, match="one baseline"):
        gluonbench.check(sides[1], sides[0])


def training(optimizer, **parameters):
    def more(self):
        self.label = self.tensor("label", shape=(4, 3), grad=False)
        chosen = optimizer(self) if callable(optimizer) else optimizer
        self.train_with(mx.gluon.loss.L2Loss(), chosen, **parameters)

    def reference(self, arrays):
        return ((arrays["data"] @ arrays["weight"].T + arrays["bias"] - arrays["label"]) ** 2).mean(1) / 2

    return dense(more=more, reference=reference)


@pytest.mark.parametrize(
    "optimizer", ["adam", lambda self: mx.gluon.Trainer(self.block.collect_params(), "sgd")]
)
def test_a_training_step_has_three_phases(optimizer):
    result = only(training(optimizer), verify=True, mode="hybrid")
    assert list(result.phases) == ["forward", "backward", "update"] and result.verification.status == "passed"
    assert list(only(training(optimizer), set={"run_backward": False}).phases) == ["forward"]


def test_a_check_compares_the_update():
    def status(rate):
        sides = training("sgd", learning_rate=0.1), training("sgd", learning_rate=rate)
        return (
            gluonbench.check(*sides, max_pairs=5, memory=False, situation="plain", **BRIEFLY)
            .comparisons[0]
            .values.status
        )

    assert (status(0.1), status(0.2)) == ("agree", "differ")


def test_the_weights_of_a_training_step_do_not_drift():
    seen = []

    class Watched(training("sgd", learning_rate=0.5)):
        def forward(self):
            outputs = self.block(self.data)
            seen.append(self.block.weight.data().asnumpy())
            return outputs

    only(Watched, runs=4)
    assert not np.array_equal(seen[0], seen[1]) and all(np.array_equal(seen[1], each) for each in seen[2:])


def test_a_step_of_its_own_works_or_gets_a_hint():
    def more(self):
        self.trainer = mx.gluon.Trainer(self.block.collect_params(), "adam")

    def forward(self):
        with mx.autograd.record():
            loss = self.block(self.data).sum()
        loss.backward()
        self.trainer.step(4)
        return loss

    assert only(dense(more=more, forward=forward), set={"run_backward": False}).status == "ok"
    assert "set run_backward to false" in only(dense(more=more, forward=forward)).reason
    assert "Did you mean 'adam'" in only(training("addam")).reason
