"""The decision rule on seeded synthetic timings."""

import math

import numpy as np
import pytest
from scipy import stats

from gluonbench.judge.stats import paired, turns, unpaired
from gluonbench.judge.stats.verdicts import Estimate, Rule
from gluonbench.judge.times import DecisionRule
from gluonbench.results.result import Phase


def decided(next_ratio, cases=174, typical=0.03):
    """The gate, the verdict and the pairs that it took."""
    standard, ratios = DecisionRule(paired.rule_for(5, cases), deviation=typical), []
    while len(ratios) < standard.most_pairs:
        ratios.append(next_ratio())
        verdict, gate = standard.decide(paired.estimate(ratios, typical), len(ratios))
        if gate != "open":
            break
    return gate, verdict, len(ratios)


def shares(slowdown, trials, deviation=0.03, far_off=0.0, **more):
    random = np.random.default_rng(0)

    def ratio():
        odd = (random.random(2) < far_off) * random.uniform(0.2, 0.7, 2)
        return slowdown * math.exp(random.normal(0, deviation) + odd[0] - odd[1])

    gates = [decided(ratio, **more)[0] for _ in range(trials)]
    return {gate: gates.count(gate) / trials for gate in ("finding", "cleared", "open")}


def test_identical_builds_are_cleared_and_never_a_finding():
    assert shares(1.0, 3000) == pytest.approx({"finding": 0, "cleared": 1, "open": 0}, abs=1e-9)


@pytest.mark.parametrize("noise", [dict(deviation=0.15), dict(far_off=1 / 7), dict(deviation=0.2, cases=1)])
def test_a_case_that_is_far_noisier_than_the_others_raises_no_alarm(noise):
    assert shares(1.0, 1000, **noise)["finding"] <= (0.005 if "cases" in noise else 0)


@pytest.mark.parametrize(("slowdown", "least"), [(1.10, 0.9), (1.25, 1), (2, 1)])
def test_a_real_slowdown_is_found(slowdown, least):
    assert shares(slowdown, 300)["finding"] >= least


@pytest.mark.parametrize(
    "noise", [{}, dict(deviation=0.06), dict(deviation=0.06, typical=0.06), dict(far_off=1 / 7)]
)
def test_twice_the_threshold_is_cleared_at_most_once_in_20(noise):
    assert shares(1.10, 1000, **noise)["cleared"] <= 0.05


@pytest.mark.parametrize("ratio", [0.9, 1.0, 1.04, 1.049, 1.051, 1.07, 1.5])
def test_every_true_ratio_has_an_answer(ratio):
    assert decided(lambda: ratio, typical=0.01)[0] == ("finding" if ratio > 1.05 else "cleared")


def test_a_clear_case_takes_three_pairs_and_a_finding_six():
    assert [decided(lambda r=ratio: r)[1:] for ratio in (1, 0.2, 7)] == [
        ("same", 3),
        ("faster", 3),
        ("slower", 6),
    ]


def test_more_cases_ask_for_more_evidence():
    estimate = Estimate(math.log(1.2), 0.02, 7)
    assert paired.rule_for(5, 1).verdict(estimate) == "slower"
    assert paired.rule_for(5, 1000).verdict(estimate) == "inconclusive"


def test_a_case_that_is_noisier_than_the_typical_one_gets_students_error():
    ratios = [1.1, 1.15, 1.08, 1.2, 1.12]
    assert paired.estimate(ratios, typical=0.03).error == pytest.approx(stats.sem(np.log(ratios)))


@pytest.mark.parametrize("deviation", [0.01, 0.03, 0.1])
def test_the_typical_deviation_is_that_of_most_cases(deviation):
    cases = np.exp(np.random.default_rng(1).normal(0, deviation, (400, 5)))
    cases[:10] **= 20
    assert paired.typical_deviation(cases.tolist()) == pytest.approx(deviation, rel=0.12)
    assert paired.typical_deviation([[1, 1, 1]]) == paired.USUAL_DEVIATION


def test_one_odd_process_does_not_hide_a_slowdown():
    ratios = iter([1.25, 1.27, 6.0, 1.24] + [1.26, 1.23, 1.25] * 7)
    assert decided(lambda: next(ratios)) == ("finding", "slower", 6)


def test_swapping_the_sides_inverts_the_result():
    random = np.random.default_rng(3)
    for _ in range(50):
        ours, theirs = random.lognormal(0, 0.3, (2, random.integers(2, 25))).tolist()
        assert turns.ratio_of_pair(ours, theirs) == pytest.approx(1 / turns.ratio_of_pair(theirs, ours))
        there, back = paired.estimate(ours), paired.estimate([1 / ratio for ratio in ours])
        assert (there.ratio, there.p_value) == pytest.approx((1 / back.ratio, back.p_value))


def test_a_rare_stall_is_no_tail_but_one_call_in_20_is():
    assert turns.mean_over_median([1] * 99 + [500]) == 1
    assert turns.mean_over_median(([1] * 19 + [21]) * 5) == 2


def saved(random, level, processes, deviation):
    medians = (level * random.lognormal(0, deviation, processes)).tolist()
    return Phase.of(medians * 5, medians)


@pytest.mark.parametrize("processes", [1, 3, 10])
def test_saved_runs_allow_for_the_spread_between_processes(processes):
    random, rule = np.random.default_rng(4), Rule(5, tests=100)

    def verdicts(slowdown, trials):
        pairs = [[saved(random, level, processes, 0.1) for level in (1, slowdown)] for _ in range(trials)]
        return {rule.verdict(unpaired.estimate(*pair)) for pair in pairs}

    assert verdicts(1, 400) == {"inconclusive"}
    assert verdicts(4, 50) == {"slower"}


def test_many_quiet_processes_can_show_saved_runs_to_be_the_same():
    random = np.random.default_rng(5)
    estimate = unpaired.estimate(saved(random, 1, 20, 0.005), saved(random, 1, 20, 0.005))
    assert Rule(5, tests=100).verdict(estimate) == "same"
