import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonbench.common import summary
from gluonbench.common.messages import Progress
from gluonbench.measure import stopping
from gluonbench.measure.stopping import StoppingRule

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
TIMES = st.lists(st.floats(1e-6, 10), min_size=1, max_size=40)


@quick
@given(TIMES, st.floats(0, 1))
def test_quantiles_are_numpys(times, share):
    assert summary.quantile(times, share) == pytest.approx(np.quantile(times, share))


@quick
@given(TIMES, st.floats(1e-3, 1e3))
def test_spread_and_uncertainty_ignore_order_and_unit(times, unit):
    other = [time * unit for time in reversed(times)]
    for measure in (summary.spread, summary.median_uncertainty):
        assert measure(other) == pytest.approx(measure(times), abs=1e-9)
        assert measure(times) >= 0


@pytest.mark.parametrize("count", [10, 50, 400])
def test_the_uncertainty_covers_the_true_median_about_19_times_in_20(count):
    draws = np.random.RandomState(0).normal(100, 5, (400, count)).tolist()
    covered = [abs(summary.quantile(d, 0.5) - 100) <= summary.median_uncertainty(d) * 100 for d in draws]
    assert 0.92 <= np.mean(covered) < 1


def sample_until_stopped(rule, times):
    taken = []
    while rule.samples_wanted({"forward": taken}, sum(taken)):
        taken.append(times[len(taken) % len(times)])
    return taken


@quick
@given(TIMES, st.integers(1, 30), st.floats(1e-6, 1e-3))
def test_an_exact_count_ignores_time_and_doubt(times, runs, max_time):
    rule = StoppingRule(7, runs, max_time, exact_warmup=True, exact_runs=True)
    taken = sample_until_stopped(rule, times)
    assert len(taken) == runs
    assert rule.warmup_rule.calls_wanted([1e6]) == 5
    assert not rule.was_cut_short({"forward": taken})


@quick
@given(st.lists(st.floats(0.02, 10), min_size=1, max_size=20), st.integers(1, 30), st.floats(0.01, 3))
def test_otherwise_three_samples_at_least_and_none_begun_after_the_limit(times, runs, max_time):
    rule = StoppingRule(5, runs, max_time)
    taken = sample_until_stopped(rule, times)
    assert len(taken) == 3 or (len(taken) > 3 and sum(taken[:-1]) < max_time)
    is_enough = len(taken) >= runs and summary.median_uncertainty(taken) <= stopping.CERTAIN_WITHIN
    assert rule.was_cut_short({"forward": taken}) != is_enough


def test_a_doubtful_backward_pass_keeps_the_sampling_going_up_to_a_ceiling():
    rule = StoppingRule(1, 10, 3)
    assert rule.samples_wanted({"forward": [1] * 10, "backward": [1] * 10}, 0) == 0
    assert rule.samples_wanted({"forward": [1] * 10, "backward": [1, 2] * 5}, 0) > 0
    assert rule.samples_wanted({"forward": [1, 2] * (stopping.MOST_SAMPLES // 2)}, 0) == 0


@pytest.mark.parametrize(
    ("rule", "step_s", "samples", "calls"),
    [
        (StoppingRule(10, 50, 3.0), 6.0, None, 4),  # one to warm up, and the three least samples
        (StoppingRule(10, 50, 3.0), 6.0, 2, 1),
        (StoppingRule(10, 50, 3.0), 0.001, None, 59),
        (StoppingRule(5, 20, 3.0, exact_warmup=True, exact_runs=True), 6.0, None, 24),
        (StoppingRule(10, 50, 3.0), 0.001, 80, 0),
    ],
)
def test_the_time_left(rule, step_s, samples, calls):
    assert rule.seconds_left(step_s, samples) == pytest.approx(calls * step_s)


def test_much_time_left_is_said_at_once_and_the_hint_only_once(capsys):
    progress = Progress("try less")
    for title, left_s in (("quick", 1), ("slow", 24), ("slower", 200)):
        progress.begin(title)
        progress.expect(left_s)
    assert capsys.readouterr().err.splitlines() == [
        *("quick", "slow", "note: try less", "slow: about 24 s left"),
        *("slower", "slower: about 3 min left"),
    ]
