"""Comparing values, with both halves in this process."""

import itertools
from types import SimpleNamespace

import mxnet as mx
import numpy as np
import pytest

from gluonbench import Benchmark, catalog
from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.errors import CaseError
from gluonbench.measure.pairs.values import BaselineError, compare_values
from gluonbench.results.samples import Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.service import Service
from gluonbench.worker.timing.session import Session
from gluonbench.worker.values import array_file
from gluonbench.worker.values.layouts import Layout


def work_of(forward, data=(6, 8), block=None, dtype="float32", backward=True, train=None):
    class Made(Benchmark):
        default_parameters = {"data": data, "dtype": dtype, "run_backward": backward}
        train_mode = train

        def build(self):
            self.data = self.tensor("data")
            self.block = block() if block else forward

    return Session(Made(), "imperative").work


def compared(baseline, candidate):
    def holding(work):
        service = Service()
        service._session = SimpleNamespace(work=work)

        def ask(request):
            reply = service.answer(request)
            if isinstance(reply, protocol.Failure):
                raise CaseError(reply.status, reply.reason)
            return reply

        return SimpleNamespace(ask=ask, prepared=Prepared("", 0, {}, shapes=work.shapes()))

    description = Description("case", {"dtype": "float32"})
    cases = [
        Case(Work(description, {"dtype": work.benchmark.inputs["dtype"]})) for work in (baseline, candidate)
    ]
    return compare_values(holding(baseline), holding(candidate), CasePair(cases[0], *cases), {})


def one_wrong_element(x):
    wrong = np.zeros(x.shape, "float32")
    wrong[5, 7] = 0.01
    return x + mx.nd.array(wrong)


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (lambda x: x * 1.001, "output 0 is off by 0.001"),
        (one_wrong_element, "output 0 is off by"),
        (lambda x: 2 * x - mx.nd.BlockGrad(x), "the gradient of data is off by 1"),
        (lambda x: mx.nd.sqrt(x) ** 2, "NaN"),
        (lambda x: (x * 1).astype("float64"), "has the dtype float64"),
        (lambda x: x.T, "has the shape (300, 200)"),
        (lambda x: [x * 1, x * 1], "has 2 outputs"),
        (lambda x: x + mx.nd.random.normal(shape=x.shape), "output 0 is off by"),
    ],
)
def test_a_wrong_candidate_differs(changed, said):
    found = compared(work_of(lambda x: x * 1, (200, 300)), work_of(changed, (200, 300)))
    assert found.status == "differ" and said in found.reason


MASKS = [-1e4, -1e18, -3.4e38, 1e18]


def masking(mask, function):
    """Puts the mask in the first half of each row of the function's output."""

    def forward(x):
        is_kept = mx.nd.array(np.broadcast_to(np.arange(x.shape[1]) >= x.shape[1] // 2, x.shape))
        return mx.nd.where(is_kept, function(x), mx.nd.full(x.shape, mask))

    return forward


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("factor", "status"), [(1 + 1e-7, "agree"), (1.01, "differ")])
def test_a_wrong_value_beside_a_mask_is_found(mask, factor, status):
    sides = [work_of(masking(mask, lambda x, k=k: x * k), backward=False) for k in (1, factor)]
    found = compared(*sides)
    assert found.status == status and found.error == pytest.approx(factor - 1, abs=1e-6)


@pytest.mark.parametrize("mask", [*MASKS, -np.inf])
def test_a_mask_in_an_input_is_not_taken_for_a_tie(mask):
    data = np.where(np.arange(8) < 4, mask, np.random.RandomState(0).randn(6, 8)).astype("float32")
    found = compared(work_of(lambda x: x * 1, data), work_of(lambda x: x + 0.01, data))
    assert found.status == "differ" and "output 0 is off" in found.reason


def test_a_wrong_gradient_beside_a_huge_one_is_found():
    def zero_with_slopes(slope):
        return lambda x: ((x - mx.nd.BlockGrad(x)) * mx.nd.array([-1e18] * 4 + [slope] * 4)).sum()

    found = compared(work_of(zero_with_slopes(1)), work_of(zero_with_slopes(1.1)))
    assert found.status == "differ" and "the gradient of data is off by 0.1" in found.reason


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("factor", "status"), [(1, "agree"), (1.5, "differ")])
def test_a_wrong_distribution_beside_a_mask_is_found(mask, factor, status):
    sides = dropout(0.4), other_stream(dropout(0.4, lambda x: x * factor))
    found = compared(*(work_of(masking(mask, each), (40, 40), backward=False) for each in sides))
    assert found.status == status
    assert "without the masks" in found.reason if status == "differ" else found.compared == ["distributions"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_whole_numbers_in_floats_must_be_equal(dtype):
    sides = [work_of(lambda x, k=k: x.argmax(1) + k, (4, 30000), dtype=dtype, backward=False) for k in (0, 1)]
    assert compared(*sides).status == "differ"


def test_a_large_float_is_not_taken_for_a_whole_number():
    sides = [work_of(lambda x, k=k: x.abs().sum() * 0 + (9e6 + k), backward=False) for k in (0, 2)]
    assert compared(*sides).status == "agree"


def two_inputs(forward):
    class Made(Benchmark):
        def build(self):
            self.data, self.other = self.tensor("data", (6, 8)), self.tensor("other", (6, 8))
            self.block = forward

    return Session(Made(), "imperative").work


def test_a_small_gradient_is_judged_by_its_own_size():
    whole, halved = (two_inputs(lambda x, y, k=k: x * 1e3 + y * k * 1e-6) for k in (1, 0.5))
    assert all(
        "the gradient of other" in compared(*sides).reason for sides in [(whole, halved), (halved, whole)]
    )


def test_a_gradient_that_is_only_noise_agrees():
    def normalized(scale):
        return two_inputs(lambda x, y: mx.nd.softmax((x + y[:, :1]) * scale / scale))

    found = compared(normalized(1), normalized(3))
    assert found.status == "agree" and "rounding" in found.reason


def test_a_wrong_output_is_named_before_its_gradient():
    found = compared(work_of(lambda x: x * 1), work_of(lambda x: x * 3 - 1.99 * mx.nd.BlockGrad(x)))
    assert (
        found.reason.startswith("output 0 is off by 0.01")
        and "also wrong: the gradient of data" in found.reason
    )
    assert found.error == pytest.approx(2, rel=1e-3)


def test_another_storage_differs():
    sides = [work_of(lambda x, s=s: x.tostype(s), backward=False) for s in ("row_sparse", "default")]
    assert "has the storage default" in compared(*sides).reason


def test_rounding_agrees():
    found = compared(work_of(lambda x: x / 3), work_of(lambda x: x * (1 / 3) + 1 - 1))
    assert found.status == "agree" and 0 < found.error < 1e-5


def test_float16_is_held_to_its_own_tolerance():
    found = compared(work_of(mx.nd.tanh), work_of(mx.nd.tanh, dtype="float16"))
    assert found.status == "agree" and 1e-4 < found.error < 2e-2


def pooled(x):
    return mx.nd.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max")


def mirrored(x):
    return mx.nd.flip(x, axis=3)


TIED = np.random.RandomState(0).randint(0, 3, (2, 3, 8, 8)).astype("float32")


def test_ties_in_max_pooling_may_go_either_way():
    found = compared(work_of(pooled, TIED), work_of(lambda x: mirrored(pooled(mirrored(x))), TIED))
    assert found.status == "agree" and "ties" in found.reason


def test_near_ties_may_go_either_way():
    near = TIED + 1 + np.random.RandomState(1).uniform(0, 1e-6, TIED.shape).astype("float32")
    found = compared(work_of(pooled, near), work_of(lambda x: pooled(x + 16) - 16, near))
    assert found.status == "agree" and "ties" in found.reason


def test_ties_do_not_excuse_a_wrong_output():
    assert compared(work_of(pooled, TIED), work_of(lambda x: pooled(x) * 1.01, TIED)).status == "differ"


@pytest.mark.parametrize("term", [lambda x: 7 * (x == 1), lambda x: (x == 1) + 100 * (x == 0)])
def test_ties_do_not_excuse_what_happens_only_at_exact_values(term):
    found = compared(work_of(lambda x: x + (x == 1), TIED), work_of(lambda x: x + term(x), TIED))
    assert found.status == "differ"


def test_a_backward_pass_with_another_mask_differs():
    def mismatched(x):
        forward, backward = dropout(0.5)(x), dropout(0.5)(x)
        return mx.nd.BlockGrad(forward) + (backward - mx.nd.BlockGrad(backward))

    found = compared(work_of(dropout(0.5), (20, 20)), work_of(mismatched, (20, 20)))
    assert found.status == "differ" and "gradient" in found.reason


def test_large_integers_must_be_equal():
    sides = [work_of(lambda x, n=n: np.array([2**60 + n]), backward=False) for n in (0, 1)]
    assert compared(*sides).status == "differ"


def test_a_schedule_of_learning_rates_starts_again():
    sides = [
        training("sgd", steps, lr_scheduler=mx.lr_scheduler.FactorScheduler(5, 0.9)) for steps in (1, 30)
    ]
    assert compared(*sides).status == "agree"


def test_ties_in_sorting_may_go_either_way():
    tied = np.array([[3, 1, 3, 2, 5, 1]], "float32")
    found = compared(work_of(mx.nd.argsort, tied), work_of(lambda x: 5 - mx.nd.argsort(x[:, ::-1]), tied))
    assert found.status == "agree" and "ties" in found.reason


def dropout(rate, change=lambda x: x, **more):
    return lambda x: change(mx.nd.Dropout(x, rate, mode="always", **more))


def other_stream(function):
    """As another build, whose generator gives other numbers for one seed."""
    return lambda x: [function(x), function(x)][1]


@pytest.mark.parametrize("data", [(8, 16), (200, 200)])
@pytest.mark.parametrize(
    ("candidate", "said"),
    [
        (dropout(0.6), "share of zeros"),
        (dropout(0.4, axes=(0,)), "is random, but"),
        (dropout(0.4, lambda x: x * 1.01), "is random, but"),
        (dropout(0.4, lambda x: x * 1.5), "is random, but"),
        (dropout(0.4, lambda x: x * np.nan), "NaN"),
        (dropout(0.4, lambda x: x[:1]), "has the shape"),
        (dropout(0.4, lambda x: x.astype("float64")), "dtype"),
        (dropout(0.4, lambda x: mx.nd.flip(x, 1)), "likeness"),
        (lambda x: mx.random.seed(1) or dropout(0.4)(x), "random, but"),
    ],
)
def test_another_distribution_differs(data, candidate, said):
    found = compared(*(work_of(each, data, backward=False) for each in (dropout(0.4), candidate)))
    assert found.status == "differ" and said in found.reason


@pytest.mark.parametrize(
    "random",
    [
        dropout(0.4),
        dropout(0.5, axes=(0,)),
        lambda x: x * mx.nd.random.normal(),
        lambda x: x * 1 + mx.nd.array(np.random.standard_cauchy(x.shape)),
        lambda x: (x * 1).sum() + (mx.nd.random.uniform() > 0.5),
        lambda x: x + mx.nd.shuffle(mx.nd.arange(8)),
    ],
)
def test_one_distribution_agrees_whatever_the_generator(random):
    found = compared(work_of(random), work_of(other_stream(random)))
    assert found.status == "agree" and ("distributions" in found.compared or found.error == 0)


def test_what_no_seed_repeats_is_not_compared():
    def counting():
        calls = itertools.count()
        return lambda x: x + next(calls)

    ahead = work_of(counting())
    ahead.forward()
    found = compared(work_of(counting()), ahead)
    assert found.status == "not compared" and "even with one seed" in found.reason


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.asnumpy(),
        lambda x: float(x.sum().asscalar()),
        lambda x: x.asnumpy().tolist(),
        lambda x: {"loss": x.asnumpy().sum(), "rest": (x * 0, None, "a label")},
        lambda x: np.fft.fft(x.asnumpy()).imag * 1j,
    ],
)
def test_outputs_of_every_kind(form):
    baseline, same, other = (work_of(lambda x, k=k: form(x * k), backward=False) for k in (1, 1, 2))
    assert [compared(baseline, each).status for each in (same, other)] == ["agree", "differ"]


@pytest.mark.parametrize(("returned", "said"), [(None, "returns nothing"), (object(), "not made of numbers")])
def test_what_has_no_values_is_not_compared(returned, said):
    found = compared(*(work_of(lambda x: returned, backward=False) for _ in range(2)))
    assert found.status == "not compared" and said in found.reason


def test_a_lost_or_an_added_gradient_differs():
    def dense(frozen):
        block = mx.gluon.nn.Dense(4)
        block.bias.grad_req = "null" if frozen else "write"
        return block

    whole, frozen = (work_of(None, block=lambda each=each: dense(each)) for each in (False, True))
    assert compared(whole, frozen).reason == "the candidate lacks the gradient of bias"
    assert compared(frozen, whole).reason == "the baseline lacks the gradient of bias"


@pytest.mark.parametrize(("momentum", "status"), [(0.9, "agree"), (0.89, "differ"), (1.0, "differ")])
def test_running_statistics(momentum, status):
    sides = [
        work_of(None, block=lambda m=m: mx.gluon.nn.BatchNorm(momentum=m), backward=False, train=True)
        for m in (0.9, momentum)
    ]
    found = compared(*sides)
    assert found.status == status and ("state" in found.compared or "the change of running_" in found.reason)


@pytest.mark.parametrize(("step", "status"), [(1e-5, "agree"), (2e-5, "differ"), (0, "differ")])
def test_an_overwritten_input_is_judged_by_its_change(step, status):
    sides = [work_of(lambda x, s=s: x.__iadd__(s) * 0, backward=False) for s in (1e-5, step)]
    assert compared(*sides).status == status


def training(optimizer, steps_before, **settings):
    class Step(Benchmark):
        default_parameters = {"run_backward": False}

        def build(self):
            self.data, self.block = self.tensor("data", (6, 8)), mx.gluon.nn.Dense(4, in_units=8)
            self.block.initialize()
            self.trainer = mx.gluon.Trainer(self.block.collect_params(), optimizer, settings)

        def forward(self):
            with mx.autograd.record():
                loss = (self.block(self.data) ** 2).mean()
            loss.backward()
            self.trainer.step(1)
            return loss

    session = Session(Step(), "imperative")
    session.sample(steps_before)
    return session.work


@pytest.mark.parametrize(
    ("optimizer", "key", "values"),
    [
        ("sgd", "learning_rate", (1e-4, 2e-4)),
        ("sgd", "momentum", (0.9, 0.8)),
        ("adam", "beta2", (0.999, 0.99)),
        ("nadam", "beta1", (0.9, 0.8)),
    ],
)
def test_a_training_step_is_compared_however_many_came_before(optimizer, key, values):
    baseline = training(optimizer, 1, **{key: values[0]})
    assert [compared(baseline, training(optimizer, 9, **{key: each})).status for each in values] == [
        "agree",
        "differ",
    ]


def test_a_candidate_that_raises_in_this_step_is_at_fault_and_a_baseline_is_not():
    def picky():
        block = mx.gluon.nn.Dense(4)
        block.register_forward_hook(lambda *_: block.bias.data().asnumpy().any() and 1 / 0)
        return block

    sound, raising = work_of(None, block=lambda: mx.gluon.nn.Dense(4)), work_of(None, block=picky)
    with pytest.raises(CaseError, match="ZeroDivisionError"):
        compared(sound, raising)
    with pytest.raises(BaselineError):
        compared(raising, sound)


def test_a_full_disk_is_our_own_failure(monkeypatch):
    monkeypatch.setattr(array_file, "append", lambda *_: open("/dev/full", "wb", buffering=0).write(b"x"))  # noqa: SIM115
    found = compared(work_of(mx.nd.tanh), work_of(mx.nd.tanh))
    assert found.is_own_failure and "No space" in found.reason and "TMPDIR" in found.advice


def test_layouts_of_the_two_lines_of_mxnet():
    fine = {
        "_unfused.0.i2h_weight": [[1, 2]],
        "_unfused.0.i2h_bias": [5],
        "_unfused.0.h2h_weight": [[3, 4]],
        "gamma": [7, 7, 8, 8],
    }
    fine = {name: np.array(values) for name, values in fine.items()}
    layout = Layout({name: values.shape for name, values in fine.items()}, {"rnn_param": [5], "gamma": [2]})
    shared = layout.shared(fine)
    assert {name: list(values) for name, values in shared.items()} == {
        "rnn_param": [1, 2, 3, 4, 5],
        "gamma": [7, 8],
    }
    assert list(layout.shared(fine, are_gradients=True)["gamma"]) == [14, 16]
    assert all(np.array_equal(values, fine[name]) for name, values in layout.own(shared).items())


def test_the_baselines_weights_replace_the_candidates_own():
    def dense(initializer):
        return lambda: mx.gluon.nn.Dense(4, weight_initializer=initializer)

    assert compared(work_of(None, block=dense("orthogonal")), work_of(None, block=dense("normal"))).error == 0


def test_a_built_in_block_must_start_at_the_same_constants(monkeypatch):
    def prelu():
        benchmark = catalog.benchmarks()["nn.PReLU"]
        return Session(benchmark(inputs=benchmark.smoke_parameters), "imperative").work

    baseline, usual = prelu(), mx.gluon.nn.PReLU
    monkeypatch.setattr(mx.gluon.nn, "PReLU", lambda **given: usual(mx.init.Constant(0.3), **given))
    assert compared(baseline, prelu()).reason == "alpha starts at 0.3, and in the baseline at 0.25"


def test_a_built_in_blocks_weights_must_keep_their_names():
    benchmark = catalog.benchmarks()["nn.Dense"]
    baseline, renamed = (benchmark(inputs=benchmark.smoke_parameters) for _ in range(2))
    renamed.block._reg_params["offset"] = renamed.block._reg_params.pop("bias")
    renamed.block.hybrid_forward = lambda F, x, weight, offset: F.FullyConnected(
        x, weight, offset, num_hidden=8
    )
    found = compared(*(Session(each, "imperative").work for each in (baseline, renamed)))
    assert found.reason.startswith("bias is now called offset")


def test_a_lost_weight_differs():
    sides = [
        work_of(None, block=lambda bias=bias: mx.gluon.nn.Dense(4, use_bias=bias)) for bias in (True, False)
    ]
    found = compared(*sides)
    assert (found.status, found.reason) == (
        "differ",
        "the two sides' weights do not correspond: the candidate has no bias",
    )
