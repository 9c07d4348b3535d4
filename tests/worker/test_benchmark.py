import time

import numpy as np
import pytest

from gluonbench import Benchmark, Unsupported, UsageError, catalog, get_mx_ndarray
from gluonbench.worker.arrays import members
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session

nn = mx.gluon.nn


class Projection(Benchmark):
    default_parameters = {"data": (4, 6), "units": 3}
    warmup, runs = 2, 4

    def build(self):
        self.data = self.tensor("data")
        self.block = nn.Dense(self.inputs["units"])


class Scale(Benchmark):
    def __init__(self, ctx=mx.cpu(), warmup=10, runs=50, inputs=None):  # noqa: B008
        defaults = {"data": (64, 512), "factor": 2.0, "run_backward": True, "dtype": "float32"}
        super().__init__(
            ctx=ctx, warmup=warmup, runs=runs, default_parameters=defaults, custom_parameters=inputs
        )
        self.data = get_mx_ndarray(
            ctx=self.ctx,
            in_tensor=self.inputs["data"],
            dtype=self.inputs["dtype"],
            initializer=mx.nd.normal,
            attach_grad=self.inputs["run_backward"],
        )
        self.seen = []

    def forward(self):
        self.seen.append((mx.autograd.is_recording(), mx.autograd.is_training()))
        return self.data * self.inputs["factor"]


def with_work(work, **inputs):
    class Small(Benchmark):
        default_parameters = {"data": (4, 6)}

        def build(self):
            self.data = self.tensor("data")

        def forward(self):
            return work(self.data)

    return Small(warmup=2, runs=3, inputs=inputs)


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "static"])
def test_the_short_form_in_each_mode(mode):
    benchmark = Projection(inputs={"units": 5})
    result = benchmark.run_benchmark(mode)
    assert (result.id, result.mode, result.output_shapes) == ("Projection[units=5]", mode, [[4, 5]])
    assert [len(phase.samples_s) for phase in result.phases.values()] == [4, 4]
    assert benchmark.block._active == (mode != "imperative")
    assert result.setup_s > 0 and result.phases["forward"].first_call_s > 0


def test_the_constructor_form(capsys):
    benchmark = Scale(inputs={"data": (8, 8)})
    with pytest.raises(UsageError, match="run_benchmark"):
        benchmark.get_benchmark_results()
    result = benchmark.run_benchmark()
    assert benchmark.get_benchmark_results() is result
    assert result.parameters == {"data": [8, 8], "factor": 2.0, "run_backward": True, "dtype": "float32"}
    assert result.phases["backward"].median_s == pytest.approx(np.median(result.phases["backward"].samples_s))
    benchmark.print_benchmark_results()
    assert "data=8x8 -> 8x8" in capsys.readouterr().out


def test_describing_the_constructor_form_stops_before_its_tensors():
    class Huge(Benchmark):
        def __init__(self, ctx, inputs=None):
            super().__init__(ctx, 3, 7, default_parameters={"data": (9, 9)}, custom_parameters=inputs)
            raise AssertionError("went on")

    found = discovery.describe(Huge)
    assert (found.error, found.warmup, found.runs) == (None, 3, 7)
    assert found.default_parameters == {"data": [9, 9], "dtype": "float32", "run_backward": True}


@pytest.mark.parametrize(("warmup", "runs"), [(0, 1), (0, 3), (1, 1), (4, 5)])
def test_counts_are_exact(warmup, runs):
    benchmark = Scale(warmup=warmup, runs=runs)
    assert len(benchmark.run_benchmark().phases["forward"].samples_s) == runs
    assert len(benchmark.seen) == warmup + runs


@pytest.mark.parametrize("backward", [True, False])
def test_forward_is_recorded_only_for_a_backward_pass(backward):
    benchmark = Scale(inputs={"run_backward": backward})
    assert ("backward" in benchmark.run_benchmark().phases) == backward
    assert set(benchmark.seen) == {(backward, backward)}


def test_the_clock_waits_for_work_that_runs_on_the_engines_threads():
    """A sleep never ends early, so these bounds hold however busy the machine is."""

    class Sleep(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            time.sleep(0.01)
            self.assign(out_data[0], req[0], in_data[0])

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            time.sleep(0.02)
            self.assign(in_grad[0], req[0], out_grad[0])

    @mx.operator.register("known_duration")
    class SleepProperties(mx.operator.CustomOpProp):
        def create_operator(self, *_):
            return Sleep()

    phases = with_work(lambda data: mx.nd.Custom(data, op_type="known_duration")).run_benchmark().phases
    assert min(phases["forward"].samples_s) >= 0.01
    assert min(phases["backward"].samples_s) >= 0.02


def test_every_step_gets_the_same_prepared_head_gradient(monkeypatch):
    heads, real = [], mx.autograd.backward
    monkeypatch.setattr(mx.autograd, "backward", lambda y, h, **k: heads.append(h[0]) or real(y, h, **k))
    with_work(mx.nd.softmax).run_benchmark()
    assert len(heads) == 5 and all(head is heads[0] for head in heads)


def test_an_input_changed_in_place_starts_every_step_afresh():
    seen = []

    def double(data):
        seen.append(data.asnumpy())
        data *= 2
        return data

    with_work(double, run_backward=False).run_benchmark()
    assert len(seen) == 5 and all(np.array_equal(values, seen[0]) for values in seen)


@pytest.mark.parametrize("work", [mx.nd.floor, mx.nd.argsort, mx.nd.BlockGrad, lambda x: x > 0])
def test_a_backward_pass_that_computes_nothing_is_not_offered(work):
    result = with_work(work).run_benchmark()
    assert list(result.phases) == ["forward"]
    assert result.notes[0].startswith("forward only: ")


def test_nested_outputs():
    result = with_work(lambda x: (x * 2, [x.sum(0), {"last": x.T}])).run_benchmark()
    assert result.output_shapes == [[4, 6], [6], [6, 4]]
    assert "backward" in result.phases


def test_dtype_reaches_the_block_but_not_a_tensor_with_its_own():
    class Lookup(Benchmark):
        def build(self):
            self.ids = self.tensor("ids", shape=(3,), dtype="int32")
            self.block = nn.Embedding(2, 4)

    benchmark = Lookup(runs=1, inputs={"dtype": "float64"})
    assert benchmark.run_benchmark().output_dtypes == ["float64"]
    assert (benchmark.ids.dtype, benchmark.ids.grad) == (np.int32, None)


def test_weights_that_the_author_set_are_kept():
    class Ready(Projection):
        def build(self):
            super().build()
            self.block.initialize(mx.init.Constant(7))

    benchmark = Ready()
    benchmark.run_benchmark()
    assert (benchmark.block.weight.data().asnumpy() == 7).all()


@pytest.mark.parametrize("cls", [Projection, Scale])
def test_inputs_follow_the_seed(cls):
    first, again, other = (discovery.construct(cls, mx.cpu(), {}, seed).data.asnumpy() for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_mistakes_are_named():
    with pytest.raises(UsageError, match="Did you mean 'units'"):
        Projection(inputs={"unit": 3})
    with pytest.raises(UsageError, match="runs must be"):
        Projection(runs=0)
    with pytest.raises(UsageError, match="Did you mean 'hybrid'"):
        Projection().run_benchmark("hybird")
    with pytest.raises(UsageError, match="nothing to time"):
        Benchmark().run_benchmark()
    with pytest.raises(UsageError, match="returned no array"):
        with_work(lambda data: None).run_benchmark()
    with pytest.raises(Unsupported, match="hybridize"):
        Scale().run_benchmark("hybrid")


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        (dict(block=mx.gluon.nn.Flatten()), "no NDArray to call self.block on"),
        (dict(block=mx.gluon.nn.Flatten(), data=np.ones(3)), "no NDArray to call self.block on"),
        (dict(block=mx.gluon.nn.Flatten, data=mx.nd.ones(3)), r"Make an instance: Flatten\("),
    ],
)
def test_a_block_that_cannot_be_called_is_explained(attributes, said):
    benchmark = Benchmark()
    vars(benchmark).update(attributes)
    with pytest.raises(UsageError, match=said):
        benchmark.run_benchmark()


def test_a_block_may_need_no_array():
    benchmark = Benchmark(runs=1, inputs={"run_backward": False})
    benchmark.block = lambda: mx.nd.ones(3)
    assert benchmark.run_benchmark().output_shapes == [[3]]


def test_a_constructor_that_drops_its_arguments_is_caught():
    class Deaf(Benchmark):
        def __init__(self, ctx=None, inputs=None):
            super().__init__(mx.cpu(), default_parameters={"size": 1})

    with pytest.raises(UsageError, match="ignores 'size'"):
        discovery.construct(Deaf, mx.cpu(), {"size": 2}, 0)
    with pytest.raises(UsageError, match="Pass ctx on"):
        discovery.construct(Deaf, mx.cpu(1), {}, 0)


def placement(cls, mode):
    work = Session(discovery.construct(cls, mx.cpu(1), cls.smoke_parameters, 0), mode).work
    with work.ctx:
        outputs = members.flatten(work.forward())
    arrays = [*work.state().values(), *work.gradients().values(), *work.heads.values(), *outputs]
    weights = [ctx for parameter in work.parameters.values() for ctx in parameter.list_ctx()]
    return {*(array.context for array in arrays), *weights}


def test_a_users_benchmark_lands_on_the_device_asked_for():
    assert placement(Projection, "hybrid") == placement(Scale, "imperative") == {mx.cpu(1)}


@pytest.mark.parametrize("mode", ["imperative", "static"])
@pytest.mark.parametrize(
    "name", ["nn.Conv2DTranspose", "rnn.LSTM", "nn.BatchNorm", "nd.batch_dot", "nd.topk"]
)
def test_a_built_in_benchmark_lands_on_the_device_asked_for(name, mode):
    assert placement(catalog.benchmarks()[name], mode) == {mx.cpu(1)}
