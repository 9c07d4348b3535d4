"""Comparing values, with both halves in this process."""

from types import SimpleNamespace

import mxnet as mx
import numpy as np
import pytest

from gluonbench import Benchmark
from gluonbench.checks.values import compare_values
from gluonbench.common.description import Description
from gluonbench.plan.matches import Match
from gluonbench.plan.settings import Settings
from gluonbench.serving.service import Service
from gluonbench.suites.cases.case import Case
from gluonbench.suites.cases.work import Work
from gluonbench.worker.timing.session import Session


def work_of(forward, data=(6, 8), block=None, dtype="float32"):
    class Made(Benchmark):
        default_parameters = {"data": data, "dtype": dtype}

        def build(self):
            self.data = self.tensor("data")
            self.block = block() if block else forward

    return Session(Made(), "imperative").work


def compared(baseline, candidate):
    def asking(work):
        service = Service()
        service._session = SimpleNamespace(work=work)
        return service.answer

    description = Description("case", {"dtype": "float32"})
    cases = [
        Case(Work(description, {"dtype": work.benchmark.inputs["dtype"]})) for work in (baseline, candidate)
    ]
    return compare_values(asking(baseline), asking(candidate), Match(cases[0], *cases), Settings())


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
        (lambda x: x.T, "has the shape (300, 200)"),
        (lambda x: [x * 1, x * 1], "has 2 outputs"),
        (lambda x: x + mx.nd.random.normal(shape=x.shape), "output 0 is off by"),
    ],
)
def test_a_wrong_candidate_differs(changed, said):
    found = compared(work_of(lambda x: x * 1, (200, 300)), work_of(changed, (200, 300)))
    assert found.status == "differ" and said in found.reason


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


def test_ties_in_sorting_may_go_either_way():
    tied = np.array([[3, 1, 3, 2, 5, 1]], "float32")
    found = compared(work_of(mx.nd.argsort, tied), work_of(lambda x: 5 - mx.nd.argsort(x[:, ::-1]), tied))
    assert found.status == "agree" and "ties" in found.reason


def test_a_random_operator_is_not_compared():
    found = compared(*(work_of(lambda x, p=p: mx.nd.Dropout(x, p)) for p in (0.5, 0.4)))
    assert (found.status, found.reason) == ("not compared", "the outputs are random")


def test_the_baselines_weights_replace_the_candidates_own():
    def dense(initializer):
        return lambda: mx.gluon.nn.Dense(4, weight_initializer=initializer)

    assert compared(work_of(None, block=dense("orthogonal")), work_of(None, block=dense("normal"))).error == 0


def test_weights_that_do_not_correspond_are_said_not_to():
    sides = [
        work_of(None, block=lambda bias=bias: mx.gluon.nn.Dense(4, use_bias=bias)) for bias in (True, False)
    ]
    found = compared(*sides)
    assert (found.status, found.reason) == ("not compared", "the two sides' weights do not correspond")
