"""From the kernel's accounts of a call to its time without other programs."""

import random
from statistics import median

import pytest

from gluonbench.results import correction
from gluonbench.results.result import Result
from gluonbench.results.samples import Batch, Bounds, Prepared
from gluonbench.worker.timing.run_queue import bounds


def on_one_core(rng, work, sleep, is_busy):
    """Plays out a call, in which Python, the engine or both can run, or both sleep."""
    wall, ran, waited = sleep, [0.0, 0.0], [0.0, 0.0]
    stretches = [([0], 0.01), ([0, 1] if rng.random() < 0.5 else [1], 0.98), ([0], 0.01)]
    for runnable, share in stretches:
        others = rng.uniform(1, 3) * work if is_busy and (share > 0.5 or rng.random() < 0.25) else 0.0
        wall += share * work + others
        for thread in runnable:
            is_running = thread == runnable[-1]
            ran[thread] += share * work * is_running
            waited[thread] += others + (0 if is_running else share * work)
    return wall, bounds(wall, work, list(zip(ran, waited)), has_one_core=True)


def batch_of(calls, is_busy=True):
    wall_s = sum(wall for wall, _ in calls)
    most = [each.most_s for _, each in calls]
    return Batch(
        {"forward": most},
        wall_s,
        lost_s=wall_s - sum(most),
        bounds={"forward": [each for _, each in calls]},
        others_s=wall_s / 2 if is_busy else 0.0,
    )


@pytest.mark.parametrize("seed", range(20))
def test_other_programs_are_taken_out_and_a_sleep_stays_in(seed):
    rng = random.Random(seed)
    work, sleep = rng.uniform(0.01, 1), rng.choice([0, rng.uniform(0.1, 1)])
    calls = [on_one_core(rng, work, sleep, is_busy=True) for _ in range(30)]
    assert all(each.least_s - 1e-9 <= work + sleep <= each.most_s + 1e-9 for _, each in calls)
    found = correction.corrected([batch_of(calls)])["forward"]
    assert (median(found.samples), found.leeway) == (pytest.approx(work + sleep, rel=0.03), 1)


@pytest.mark.parametrize("seed", range(5))
def test_on_a_quiet_machine_each_sample_is_the_wall_clock(seed):
    rng = random.Random(seed)
    calls = [on_one_core(rng, 0.01, rng.uniform(0, 0.01), is_busy=False) for _ in range(30)]
    found = correction.corrected([batch_of(calls, is_busy=False)])["forward"]
    assert (found.samples, found.leeway) == (pytest.approx([wall for wall, _ in calls]), 1)


def test_among_short_calls_a_preempted_one_is_no_slow_call_but_a_sleeping_one_is():
    preempted, sleeping = Bounds(1e-6, 0.003, 0.0001), Bounds(0.02, 0.021, 0.0001)
    samples, known = [0.0001] * 8 + [0.003, 0.021], [None] * 8 + [preempted, sleeping]
    batch = Batch({"forward": samples}, 0.05, lost_s=0.025, bounds={"forward": known})
    assert correction.samples_of([batch]) == {"forward": [0.0001] * 9 + [0.02]}


@pytest.mark.parametrize("is_busy", [True, False])
def test_threads_that_spin_for_each_other_are_marked_if_the_machine_was_busy(is_busy):
    threads = [(0.001, 0.0), (0.7, 0.3), (0.6, 0.4)]
    calls = [(1.0, bounds(1.0, 1.301, threads, has_one_core=False))] * 10
    result = Result("case", "case")
    result.record_batches(Prepared("static", 0, {"forward": 1}), [batch_of(calls, is_busy)], False)
    assert result.phases["forward"].is_disturbed == is_busy


def test_all_of_a_wait_may_have_hit_the_timed_part_of_a_first_call():
    batch = Batch({"all": [0.2]}, 0.2, bounds={"all": [Bounds(0.16, 0.16, 0.16)]}, lost_s=0.04)
    assert correction.delay(batch, 0.06) == pytest.approx(3)
