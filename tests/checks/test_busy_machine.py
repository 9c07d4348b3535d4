"""Real work beside busy processes. The work takes a fixed processor time on any machine."""

import contextlib
import os
import subprocess
import sys
import time
from statistics import median

import mxnet as mx
import pytest

from gluonbench import Benchmark
from gluonbench.results import correction
from gluonbench.worker.benchmarks import discovery
from gluonbench.worker.profiles import operators
from gluonbench.worker.timing import run_queue
from gluonbench.worker.timing.affinity import Affinity
from gluonbench.worker.timing.session import Session

pytestmark = pytest.mark.skipif(
    not os.path.exists("/proc/self/schedstat"), reason="it needs Linux's accounts"
)
WORK_S = 0.02


class Works(Benchmark):
    default_parameters = {"data": (4, 4), "run_backward": False, "sleep_s": 0.0}

    def build(self):
        self.data = self.tensor("data")

    def forward(self):
        time.sleep(self.inputs["sleep_s"])
        end = time.thread_time() + WORK_S
        while time.thread_time() < end:
            pass
        return self.data + 1


@pytest.fixture
def crowded_core(monkeypatch):
    monkeypatch.setattr(run_queue, "_family", lambda: [os.getpid()])
    affinity = Affinity()
    affinity.pin(None)
    with contextlib.ExitStack() as stack:
        stack.callback(affinity.unpin)
        for _ in range(3):
            spinner = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
            stack.callback(stack.enter_context(spinner).kill)
        yield


def session_of(**parameters):
    return Session(discovery.construct(Works, mx.cpu(), parameters, 0), "imperative")


@pytest.mark.parametrize("sleep_s", [0.0, WORK_S])
def test_a_sample_has_the_work_and_the_sleep_without_the_waits(crowded_core, sleep_s):
    session = session_of(sleep_s=sleep_s)
    batch, by_wall = session.sample(9), session.sample(3, by_wall_clock=True)
    own_s = median(correction.samples_of([batch])["forward"])
    assert 0.9 * (WORK_S + sleep_s) < own_s < median(by_wall.samples["forward"]) - WORK_S
    assert session.prepared.leeway > 1


def test_a_profile_says_that_it_was_disturbed(crowded_core):
    assert operators.profile(session_of().work, 0.0)["forward"].is_disturbed


def test_the_work_of_a_child_process_is_not_taken_for_another_programs(crowded_core, monkeypatch):
    monkeypatch.undo()  # the busy processes are children of this one
    batch = session_of().sample(3)
    assert batch.lost_s < 0.3 * batch.wall_s and min(batch.samples["forward"]) > 1.5 * WORK_S


def test_nor_is_that_of_a_process_which_the_call_starts():
    class Delegates(Works):
        def forward(self):
            busy = f"import time\nwhile time.process_time() < {3 * WORK_S}: pass"
            with subprocess.Popen([sys.executable, "-IS", "-c", busy]):
                return super().forward()

    affinity = Affinity()
    affinity.pin(None)
    try:
        batch = Session(discovery.construct(Delegates, mx.cpu(), {}, 0), "imperative").sample(5)
    finally:
        affinity.unpin()
    assert median(correction.samples_of([batch])["forward"]) > 3.5 * WORK_S


@pytest.mark.parametrize("sees_loss", [False, True])
def test_short_steps_are_read_one_by_one_only_after_a_loss(crowded_core, monkeypatch, sees_loss):
    monkeypatch.setattr(run_queue.RunQueue, "_alert_until", 0.0)
    if not sees_loss:
        monkeypatch.setattr(run_queue, "bounds", lambda wall_s, *_: run_queue.Bounds(wall_s, wall_s, wall_s))
    with contextlib.closing(run_queue.RunQueue()) as waits:
        waits.end_step(is_short=True)
        for is_first in (True, False):
            waits.begin_phase()
            started, end = time.perf_counter(), time.thread_time() + WORK_S
            while time.thread_time() < end:
                pass
            found = waits.end_phase(time.perf_counter() - started)
            waits.end_step(is_short=True)
            assert (found is not None) == (sees_loss and not is_first)
