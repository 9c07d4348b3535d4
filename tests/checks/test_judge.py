"""From observations to a comparison, and what a file of accepted changes makes of it."""

import functools

import pytest

from gluonbench.judge import accept_file, memory
from gluonbench.judge.comparisons import judge
from gluonbench.judge.stats import paired
from gluonbench.judge.times import DecisionRule
from gluonbench.reports import overview
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.observation import Fault, Observation, PairTimes
from gluonbench.results.result import Result, Verification
from gluonbench.results.samples import MemoryUse

KIB, MIB = 2**10, 2**20


def pairs(*ratios, backward=None, calls=20, tail=1.0, **first):
    found = [
        Observation("case", {"forward": PairTimes(r, 1.0, 1.3, calls, tail, calls // 10)}) for r in ratios
    ]
    for seen, ratio in zip(found, backward or ()):
        seen.phases["backward"] = PairTimes(ratio, 1.0, ratio, calls)
    vars(found[0]).update(first)
    return found


def judged(observations, accept=None, most_pairs=24, **more):
    entries = [accept_file.Accepted(case="case", reason="known", **accept)] if accept else []
    standard = DecisionRule(paired.rule_for(5, 50), most_pairs)
    accepting = functools.partial(accept_file.apply, entries, threshold=5)
    return judge(Result("case", "case"), observations, standard, accept=accepting, **more)


def test_the_candidates_own_time_is_stored_beside_the_derived_one():
    phase = judged(pairs(1.2, 1.2, 1.2)).phases["forward"]
    assert (phase.candidate_s, phase.candidate_measured_s) == pytest.approx((1.2, 1.3))


@pytest.mark.parametrize(
    ("count", "more", "said"),
    [
        (8, {}, "--max-time ended it after 8 pairs"),
        (8, dict(most_pairs=8), "--max-pairs ended it after 8 pairs"),
        (8, dict(limit="an interruption"), "an interruption ended it"),
        (2, {}, "a verdict needs 3 pairs"),
    ],
)
def test_an_open_case_names_the_limit_that_stopped_it(count, more, said):
    found = judged(pairs(*[0.8, 1.3] * (count // 2)), **more)
    assert found.gate == "open" and said in found.reason and found.reason.count("--") <= 1


def test_a_speed_up_in_one_phase_is_not_hidden_by_another_that_is_only_not_slower():
    found = judged(pairs(0.2, 0.2, 0.2, backward=[1.01, 1.04, 1.02]))
    assert (found.verdict, found.phases["backward"].verdict, found.gate) == (
        "faster",
        "inconclusive",
        "cleared",
    )


def test_a_machine_that_stalls_both_sides_does_not_hide_slow_calls():
    def stalling(*tails):
        return [Observation("case", {"forward": PairTimes(1, 1, 1, 100, t, 5, 2.2)}) for t in tails]

    assert judged(stalling(1.75, 0.8, 1.47)).gate == "open"
    steady = judged(stalling(1.05, 0.95, 1.0))
    assert steady.gate == "cleared" and steady.phases["forward"].tail is None


def test_slow_calls_are_a_finding_in_the_tail():
    assert judged(pairs(1, 1, 1, tail=2)).gate == "open"
    found = judged(pairs(*[1] * 6, calls=100, tail=2))
    assert found.verdict == "slower" and "lies in the tail: 10% of the forward calls" in found.reason
    assert [judged(pairs(*[1] * 6, tail=2), dict(max_ratio=r)).gate for r in (1.5, 2.5)] == [
        "finding",
        "cleared",
    ]


def test_one_stall_is_thinned_out_by_further_pairs():
    stalled = pairs(1, tail=6) + pairs(1, 1)
    assert [judged(each).gate for each in (stalled, stalled + pairs(1, 1, 1, calls=100))] == [
        "open",
        "cleared",
    ]


@pytest.mark.parametrize(("calls", "floor_s", "said"), [(4, 0.1, "too few calls"), (20, 0.6, "does nothing")])
def test_what_the_times_cannot_show_is_said(calls, floor_s, said):
    [note] = judged(pairs(1, 1, 1, calls=calls, floor_s=floor_s)).notes
    assert said in note


@pytest.mark.parametrize(
    ("fresh", "baseline_too", "verdict", "gate"),
    [(2, False, "broke", "finding"), (1, False, "same", "open"), (2, True, "same", "open")],
)
def test_crashes_that_a_second_try_got_past(fresh, baseline_too, verdict, gate):
    seen = pairs(1, 1, 1, 1)
    for index in range(3):
        seen[index].retried = {"candidate": Fault("crashed", "SIGSEGV", in_fresh_process=index < fresh)}
    seen[3].retried = {"baseline": Fault("crashed", "SIGSEGV")} if baseline_too else {}
    found = judged(seen)
    assert (found.verdict, found.gate) == (verdict, gate)
    assert f"the candidate crashed in 3 of {7 + baseline_too} processes" in str(vars(found))


@pytest.mark.parametrize(
    ("statuses", "verdict", "gate"),
    [
        (("unsupported", "unsupported"), "not comparable", "cleared"),
        (("failed", "failed"), "not comparable", "open"),
        (("unsupported", "crashed"), "not comparable", "open"),
        ((None, "skipped"), "not comparable", "open"),
        (("failed", None), "inconclusive", "open"),
        ((None, "unsupported"), "broke", "finding"),
    ],
)
def test_faults(statuses, verdict, gate):
    faults = {
        side: Fault(status, "why") for side, status in zip(("baseline", "candidate"), statuses) if status
    }
    found = judged([Observation("case", faults=faults)])
    assert (found.verdict, found.gate) == (verdict, gate)


def baseline_fails(*reasons, status="crashed", verified="passed"):
    return [
        Observation(
            "case",
            faults={"baseline": Fault(status, reason)},
            retried={"baseline": Fault(status, reasons[0])},
            verification=Verification(verified, "output 0 is off"),
        )
        for reason in reasons
    ]


@pytest.mark.parametrize(
    ("seen", "said"),
    [
        (baseline_fails("SIGSEGV", "SIGSEGV"), None),
        (baseline_fails("at 0x7f01", "at 0x7fa2", status="failed"), None),
        (baseline_fails("no such operator", status="unsupported"), None),
        (baseline_fails("SIGSEGV", "SIGABRT"), "not fail in the same way"),
        (baseline_fails("no answer", status="timeout"), "a longer --timeout"),
        (baseline_fails("SIGSEGV", verified="no reference"), "there is no reference"),
        (baseline_fails("SIGSEGV", verified="failed"), "does not pass --verify: output 0 is off"),
        (baseline_fails("SIGSEGV", verified="not verified"), "does not pass --verify"),
        ([*baseline_fails("SIGSEGV"), *pairs(1, 1, 1)], "in one pair the baseline crashed"),
        (pairs(1, 1, 1, retried={"baseline": Fault("crashed", "SIGSEGV", in_fresh_process=True)}), "1 of 4"),
    ],
)
def test_a_case_is_fixed_only_if_the_fault_is_constant_and_the_candidate_right(seen, said):
    found = judged(seen)
    if said is None:
        assert (found.verdict, found.gate, found.values.status) == ("fixed", "cleared", "agree")
    else:
        assert found.verdict != "fixed" and found.gate == "open" and said in found.doubts["faults"]
        assert judged(seen, dict(comparable=False)).gate == "cleared"


def test_a_candidate_that_fails_where_the_baseline_ran_for_once_broke():
    seen = [*baseline_fails("SIGSEGV"), Observation("case", faults={"candidate": Fault("failed", "why")})]
    assert judged(seen).verdict == "broke"
    assert judged(seen, dict(comparable=False)).gate == "finding"


def test_a_later_timeout_of_the_baseline_erases_no_finding_and_clears_nothing():
    late = Observation("case", faults={"baseline": Fault("timeout", "no answer")})
    found = judged([*pairs(1, values=ValueComparison("differ")), late])
    assert found.verdict == "differs" and "the baseline timed out" in found.notes[-1]
    assert judged([*pairs(1, 1, 1), late]).gate == "open"


@pytest.mark.parametrize(
    ("accept", "gate"),
    [
        (dict(max_error=0.1), "open"),
        (dict(max_error=0.1, broke=True, values=False, comparable=False, max_peak_ratio=9), "open"),
        (dict(max_error=0.1, max_ratio=1.4), "open"),
        (dict(max_error=0.1, max_ratio=2), "cleared"),
    ],
)
def test_only_a_limit_on_the_time_waives_an_undecided_slowdown(accept, gate):
    found = judged(pairs(1.05, 1.6, 1.3, 1.1, 1.55, values=ValueComparison("differ", "off", 0.01)), accept)
    assert found.phases["forward"].high > 1.4 and found.gate == gate
    assert gate == "cleared" or "--max-time ended it" in found.doubts["time"]


@pytest.mark.parametrize("accept", [dict(max_error=0.1), dict(broke=True), dict(comparable=False)])
def test_an_entry_for_something_else_does_not_waive_the_values(accept):
    assert judged(pairs(1, 1, 1, values=ValueComparison("not compared", "why")), accept).gate == "open"


@pytest.mark.parametrize(
    ("accept", "gate"), [(None, "open"), (dict(max_ratio=2), "open"), (dict(values=False), "cleared")]
)
def test_values_that_were_not_compared_leave_it_open_unless_waived(accept, gate):
    for ratio in (1, 1.5) if accept == dict(max_ratio=2) else (1,):
        assert judged(pairs(*[ratio] * 6, values=ValueComparison("not compared", "why")), accept).gate == gate


@pytest.mark.parametrize(("variation", "gate"), [(None, "finding"), ("it does not repeat itself", "open")])
def test_a_baseline_that_does_not_repeat_itself_proves_no_difference(variation, gate):
    seen = pairs(1, 1, 1, values=ValueComparison("differ", "output 0 is off", 0.1))
    untimed = Observation(
        seen[0].id, values=ValueComparison("agree"), is_timed=False, baseline_variation=variation
    )
    assert judged([*seen, untimed]).gate == gate


def test_our_own_failure_is_mended_by_a_later_pair():
    seen = pairs(1, 1, 1, values=ValueComparison("not compared", "full", is_own_failure=True))
    assert judged(seen).values.is_own_failure
    seen[1].values = ValueComparison("agree")
    assert judged(seen).gate == "cleared"


def test_an_accepted_slowdown_of_one_phase_does_not_cover_a_worse_one_of_the_other():
    found = judged(pairs(*[1.5] * 6, backward=[2.0, 4.5, 3.0, 2.2, 4.3, 3.1]), dict(max_ratio=1.6))
    assert found.gate == "finding" and "backward is past max_ratio" in found.notes[-1]


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdicts"),
    [
        ((8 * MIB, 0), (10 * MIB, 0), ("heavier", "same")),
        ((MIB // 4, 0), (MIB // 2, 4 * KIB), ("same", "same")),
        ((900 * MIB, 0), (930 * MIB, 64 * KIB), ("same", "heavier")),
        ((64 * MIB, MIB), (16 * MIB, MIB + 40 * KIB), ("lighter", "same")),
    ],
)
def test_memory(baseline, candidate, verdicts):
    found = memory.compared(baseline, candidate)
    assert (found.peak.verdict, found.growth.verdict) == verdicts


@pytest.mark.parametrize(
    ("accept", "gate"),
    [
        (dict(max_ratio=9), "finding"),
        (dict(max_ratio=9, max_peak_ratio=2.5), "finding"),
        (dict(max_ratio=9, max_peak_ratio=1.5, max_growth="1MiB"), "finding"),
        (dict(max_peak_ratio=2.5, max_growth="1MiB"), "finding"),
        (dict(max_ratio=9, max_peak_ratio=2.5, max_growth="1MiB"), "cleared"),
    ],
)
def test_memory_ranks_above_time_and_each_needs_its_own_limit(accept, gate):
    used = {"baseline": MemoryUse(8 * MIB), "candidate": MemoryUse(16 * MIB, 64 * KIB)}
    found = judged(pairs(*[3] * 6, memory=used), accept)
    assert (found.verdict, found.gate) == ("heavier", gate)


def disturbed(ratio, baseline=1.0, candidate=1.0):
    found = pairs(*[ratio] * 8)
    for seen in found:
        vars(seen.phases["forward"]).update(baseline_leeway=baseline, candidate_leeway=candidate)
    return judged(found)


@pytest.mark.parametrize(
    ("ratio", "leeways", "gate"),
    [
        (1.0, dict(baseline=2), "open"),
        (1.8, dict(candidate=2), "open"),
        (1.0, dict(candidate=2), "cleared"),
        (3.0, dict(baseline=2, candidate=2), "finding"),
        (0.3, dict(baseline=2, candidate=2), "cleared"),
    ],
)
def test_a_verdict_must_hold_however_much_other_programs_took(ratio, leeways, gate):
    found = disturbed(ratio, **leeways)
    phase = found.phases["forward"]
    assert phase.low < ratio / leeways.get("candidate", 1) and phase.high > ratio * leeways.get("baseline", 1)
    assert found.gate == gate and ("other programs" in (found.reason or "")) == (gate == "open")


@pytest.mark.parametrize(
    ("ratios", "shown"),
    [
        ((0.2, 0.24, 0.29), "seems faster"),
        ((3.1, 3.12, 3.15), "seems slower"),
        ((0.93, 0.96, 0.97), "not slower"),
    ],
)
def test_the_word_for_an_inconclusive_case_fits_its_interval(ratios, shown):
    found = judged(pairs(*ratios))
    assert (found.verdict, overview.verdict_of(found)) == ("inconclusive", shown)


@pytest.mark.parametrize(
    ("ratios", "said"), [((0.01, 1, 900), "far slower"), ((0.7, 1, 1.6), "times as slow")]
)
def test_a_wide_interval_is_not_put_in_percent(ratios, said):
    assert said in judged(pairs(*ratios)).reason


def test_slow_calls_that_keep_a_faster_case_open_are_told_by_the_most_that_they_may_cost():
    found = pairs(0.28, 0.28, 0.28)
    for seen, tail in zip(found, (1.5, 2.3, 3.6)):
        seen.phases["forward"].tail = tail
    case = judged(found)
    assert case.phases["forward"].tail.ratio < 1 < case.phases["forward"].tail.high
    assert "% slower with its slow calls" in case.reason
