"""The decision rule on seeded synthetic timings."""

import math

import numpy as np
import pytest
from scipy import stats

from gluonbench.checks import accept_file
from gluonbench.checks.judge import Evidence
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.documents import Check
from gluonbench.results.observation import Fault, Observation, PairTimes
from gluonbench.results.result import Phase, Result
from gluonbench.stats import paired, unpaired
from gluonbench.stats.verdicts import Estimate, Rule


def pair_ratio(random, slowdown, bias=0.015, turns=12):
    """Turns in swapped order on a machine that drifts, has bursts, and favours one process or the other."""
    slots = np.arange(2 * turns)
    weather = (
        0.01 * slots + 0.03 * random.standard_t(3, slots.size) + 0.6 * (random.random(slots.size) < 0.03)
    )
    is_candidate = np.isin(slots % 4, (1, 2))
    times = np.exp(weather + is_candidate * (math.log(slowdown) + bias * random.standard_t(4)))
    return paired.ratio_of_pair(times[~is_candidate].tolist(), times[is_candidate].tolist())


def judged(next_ratio, cases=50):
    evidence = Evidence(paired.rule_for(5, cases), paired.MOST_PAIRS)
    while evidence.is_open:
        evidence.add(Observation("case", {"forward": PairTimes(next_ratio(), 1.0, 1.0)}))
    return evidence.comparison(Result("case", "nn.Dense"))


def shares(slowdown, trials, **noise):
    random = np.random.default_rng(0)
    verdicts = [judged(lambda: pair_ratio(random, slowdown, **noise)).verdict for _ in range(trials)]
    return {verdict: verdicts.count(verdict) / trials for verdict in set(verdicts)}


def test_identical_builds_are_the_same_and_never_an_alarm():
    found = shares(1.0, 600)
    assert set(found) <= {"same", "inconclusive"} and found["same"] >= 0.95


def test_a_large_bias_per_process_leaves_doubt_but_no_alarm():
    found = shares(1.0, 60, bias=0.15)
    assert set(found) <= {"same", "inconclusive"} and found["inconclusive"] > 0.8


@pytest.mark.parametrize(
    ("slowdown", "verdict", "least"), [(1.10, "slower", 0.9), (1.25, "slower", 1), (0.8, "faster", 1)]
)
def test_a_real_change_is_found(slowdown, verdict, least):
    assert shares(slowdown, 100)[verdict] >= least


def test_a_sure_change_below_the_threshold_is_the_same():
    assert shares(1.02, 30, bias=0.001, turns=60) == {"same": 1}


def test_the_level_holds_over_all_looks():
    """With a level loose enough to count: 2,000 tests, each allowed 0.5% over its looks together."""
    random, rule = np.random.default_rng(1), Rule(1e-9, tests=paired.MOST_PAIRS - paired.LEAST_PAIRS + 1)
    critical = {df: stats.t.isf(0.005 / rule.tests / 2, df) for df in range(1, 24)}
    alarms = 0
    for ratios in np.exp(random.normal(0, 0.1, (2000, paired.MOST_PAIRS))).tolist():
        looks = (paired.estimate(ratios[:n]) for n in range(paired.LEAST_PAIRS, paired.MOST_PAIRS + 1))
        passed = [e for e in looks if abs(e.log_ratio) / e.error > critical[e.degrees_of_freedom]]
        assert all(rule.verdict(estimate) in ("slower", "faster") for estimate in passed)
        alarms += bool(passed)
    assert 1 <= alarms <= 10


def test_more_cases_ask_for_more_evidence():
    estimate = Estimate(math.log(1.2), 0.02, 7)
    assert paired.rule_for(5, 1).verdict(estimate) == "slower"
    assert paired.rule_for(5, 1000).verdict(estimate) == "inconclusive"


def test_few_pairs_get_students_test():
    ratios = [1.1, 1.15, 1.08, 1.2, 1.12]
    ours, theirs = paired.estimate(ratios), stats.ttest_1samp(np.log(ratios), 0)
    assert ours.p_value == pytest.approx(theirs.pvalue)
    assert ours.interval == pytest.approx(tuple(np.exp(theirs.confidence_interval())))


def test_many_pairs_get_yuens_error():
    logs = np.random.default_rng(2).normal(0.1, 0.05, 14)
    ours, theirs = (
        paired.estimate(np.exp(logs)),
        stats.ttest_ind(logs, np.zeros(14), trim=0.15, equal_var=False),
    )
    assert ours.p_value == pytest.approx(theirs.pvalue)


def test_one_odd_process_does_not_hide_a_slowdown():
    ratios = iter([1.25, 1.27, 6.0, 1.24] + [1.26, 1.23, 1.25] * 7)
    found = judged(lambda: next(ratios))
    assert found.verdict == "slower" and found.phases["forward"].ratio == pytest.approx(1.25, abs=0.01)


def test_swapping_the_sides_inverts_the_result():
    random = np.random.default_rng(3)
    for _ in range(50):
        ours, theirs = random.lognormal(0, 0.3, (2, random.integers(2, 25))).tolist()
        assert paired.ratio_of_pair(ours, theirs) == pytest.approx(1 / paired.ratio_of_pair(theirs, ours))
        there, back = paired.estimate(ours), paired.estimate([1 / ratio for ratio in ours])
        assert (there.ratio, there.p_value) == pytest.approx((1 / back.ratio, back.p_value))


def test_no_verdict_before_five_pairs():
    evidence = Evidence(paired.rule_for(5, 1), 24)
    for _ in range(4):
        evidence.add(Observation("case", {"forward": PairTimes(7.0, 1.0, 7.0)}))
    found = evidence.comparison(Result("case", "nn.Dense"))
    assert found.verdict == "inconclusive" and "5 pairs" in found.reason and evidence.is_open


def test_an_open_case_says_what_would_settle_it():
    ratios = iter([0.88, 1.13] * 12)
    found = judged(lambda: next(ratios))
    assert found.verdict == "inconclusive" and len(found.phases["forward"].pair_ratios) == 24
    assert "raise --max-pairs" in found.reason and "--threshold 8 " in found.reason


def test_a_later_fault_of_the_baseline_erases_no_finding():
    evidence = Evidence(paired.rule_for(5, 1), 24)
    evidence.add(Observation("case", {"forward": PairTimes(1, 1, 1)}, values=ValueComparison("differ")))
    evidence.add(Observation("case", faults={"baseline": Fault("timeout", "no answer")}))
    found = evidence.comparison(Result("case", "nn.Dense"))
    assert found.verdict == "differs" and "the baseline timed out" in found.notes[0]


def test_a_case_stays_open_while_either_phase_is():
    evidence = Evidence(paired.rule_for(5, 50), 24)
    for backward in (2.6, 3.5, 3.0, 2.8, 3.3):
        evidence.add(
            Observation("case", {"forward": PairTimes(1.5, 1, 1), "backward": PairTimes(backward, 1, 1)})
        )
    check = Check(settings={"threshold": 5}, comparisons=[evidence.comparison(Result("case", "nn.Dense"))])
    accept_file.apply([accept_file.Accepted(case="case", reason="known", max_ratio=1.6)], check)
    assert evidence.is_open and check.exit_status == 1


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
