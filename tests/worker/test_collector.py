"""What happens between two samples, counted and not timed."""

import ctypes
import gc
import weakref

import pytest

from gluonbench import Benchmark
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session


def session_of(work, backward=False):
    class Case(Benchmark):
        def build(self):
            self.data = self.tensor("data", (4, 4))

        def forward(self):
            return work(self.data)

    gc.collect()
    return Session(Case(inputs={"run_backward": backward}), "imperative")


@pytest.fixture
def collections():
    """The generation of each collection."""
    seen = []

    def record(phase, facts):
        if phase == "start":
            seen.append(facts["generation"])

    gc.callbacks.append(record)
    yield seen
    gc.callbacks.remove(record)


class Knot:
    def __init__(self, array):
        self.itself, self.array = self, array


@pytest.mark.parametrize("backward", [False, True])
def test_steps_that_leave_no_garbage_have_no_collection_between_them(collections, backward):
    session = session_of(lambda data: mx.nd.relu(data * 2) + 1, backward)
    gc.collect()
    collections.clear()
    session.sample(50)
    assert collections == []


@pytest.mark.parametrize("makes_garbage", [False, True])
def test_ctypes_array_types_are_built_once_across_samples_and_batches(makes_garbage):
    types = []

    def work(data):
        types.append(weakref.ref(ctypes.c_void_p * 12345))
        return Knot(data * 2).array if makes_garbage else data * 2

    session = session_of(work)
    for _ in range(3):
        gc.collect()
        session.sample(3)
    assert {each() for each in types} == {ctypes.c_void_p * 12345}


@pytest.mark.parametrize("steps_held", [0, 1])
def test_arrays_caught_in_a_cycle_do_not_pile_up(steps_held):
    knots, held, alive = weakref.WeakSet(), [], []

    def work(data):
        alive.append(len(knots))
        knot = Knot(data * 2)
        knots.add(knot)
        held[:] = [knot] * steps_held
        return knot.array

    session_of(work).sample(20)
    assert max(alive) <= 1 + steps_held  # the first call's may outlast a step


def test_other_garbage_does_not_pile_up_without_bound():
    knots, alive = weakref.WeakSet(), []

    def work(data):
        knots.update(Knot(None) for _ in range(100))
        alive.append(len(knots))

    session_of(work).sample(100)
    assert max(alive) <= 1000


def test_arrays_kept_on_purpose_cause_few_collections(collections):
    kept = []
    session = session_of(lambda data: kept.append(data * 2))
    collections.clear()
    session.sample(200)
    assert collections.count(2) <= 8
