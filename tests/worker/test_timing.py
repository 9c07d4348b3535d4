import contextlib
import gc

import pytest

from gluonbench.worker.timing import loop
from gluonbench.worker.timing.collector import Collector


class FakeWork(loop.Steps):
    """As in MXNet, a call only queues its work, and the time passes in `wait`. It is its own clock."""

    def __init__(self, forward_s=3, backward_s=5):
        self.now = self.queued = 0
        self.forward_s, self.backward_s = forward_s, backward_s
        self.collector_was_on = []
        self.collector = Collector(live_arrays=lambda: 0)
        self.freeings = 0

    def clock(self):
        return self.now

    def wait(self):
        self.now, self.queued = self.now + self.queued, 0

    def reset(self):
        self.wait()
        self.now += 100

    def finish_freeing(self):
        self.freeings += 1

    @contextlib.contextmanager
    def forward_scope(self):
        self.now += 100
        yield
        self.now += 100

    def forward(self):
        self.queued += self.forward_s
        self.collector_was_on.append(gc.isenabled())
        return SlowToFree(self)

    def backward_for(self, outputs):
        self.now += 100
        return None if self.backward_s is None else self.backward

    def backward(self):
        self.queued += self.backward_s


class SlowToFree:
    def __init__(self, work):
        self.work = work

    def __del__(self):
        self.work.queued += 100


def test_a_sample_holds_the_queued_work_and_nothing_around_it():
    work = FakeWork()
    assert loop.batch(work, 4, clock=work.clock).samples == {"forward": [3] * 4, "backward": [5] * 4}


def test_a_phase_that_does_not_exist_is_left_out():
    work = FakeWork(backward_s=None)
    assert loop.batch(work, 2, clock=work.clock).samples == {"forward": [3, 3]}


def test_repeated_work_is_reported_for_one_repeat():
    work = FakeWork(8, 12)
    work.repeats = 4
    assert loop.batch(work, 1, clock=work.clock).samples == {"forward": [2], "backward": [3]}


@pytest.mark.parametrize(("seconds", "count"), [(0, 1), (408, 1), (409, 2), (10**6, 9)])
def test_sampling_ends_with_the_step_that_passes_the_time_limit(seconds, count):
    work = FakeWork()
    assert len(loop.batch(work, 9, seconds, clock=work.clock).samples["forward"]) == count


def test_an_error_in_backward_keeps_the_forward_time():
    work, times = FakeWork(backward_s="not a number"), {}
    with pytest.raises(TypeError):
        loop.time_step(work, times, work.clock)
    assert times == {"forward": 3}


def test_the_collector_is_off_while_sampling_and_back_on_after_an_error():
    work = FakeWork(backward_s="not a number")
    with pytest.raises(TypeError):
        loop.batch(work, 2, clock=work.clock)
    assert work.collector_was_on == [False]
    assert gc.isenabled()


@pytest.mark.parametrize(("forward_s", "count"), [(loop.LONG_STEP_S / 2, 1), (loop.LONG_STEP_S * 2, 5)])
def test_freeing_is_finished_before_a_batch_and_then_only_after_long_steps(forward_s, count):
    work = FakeWork(forward_s, backward_s=None)
    loop.batch(work, 5, clock=work.clock)
    assert work.freeings == count


def test_a_deferred_free_after_a_long_step_stays_out_of_the_next_sample():
    class Deferring(FakeWork):
        deferred = 0

        def forward(self):
            self.queued, self.deferred = self.deferred + self.forward_s, 100

        def finish_freeing(self):
            self.deferred = 0

    work = Deferring(backward_s=None)
    assert loop.batch(work, 3, clock=work.clock).samples == {"forward": [3] * 3}
