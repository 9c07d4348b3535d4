"""The order of turns and rounds, with workers that only pretend."""

import dataclasses
import itertools
import types

import pytest

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.judge.accept_file import Accepted
from gluonbench.measure.pairs import rounds
from gluonbench.measure.pairs.rounds import Checker
from gluonbench.measure.processes.stale_heap import StaleHeapDetector
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol


class FakeTarget:
    """A target that is its own worker. `seconds(benchmark, process)` is the time of a step."""

    ctx, is_on_gpu, prepare_request = "cpu", False, Target.prepare_request
    is_in_process = True  # so that the sides are prepared one after the other

    def __init__(self, name, log, seconds, churns=lambda benchmark, is_first: False, lost_s=0.0):
        self.lost_s = lost_s
        self.name, self.log, self.seconds, self.churns = name, log, seconds, churns
        self.has_served = False
        self.stale_heap, self.process, self.served, self.awake = StaleHeapDetector(), 0, 0, False

    def launch(self, variables):
        return self

    worker = launch

    def ask(self, request, timeout):
        assert not self.other.awake
        self.awake = True
        if isinstance(request, protocol.Prepare):
            self.benchmark, self.served = request.benchmark, self.served + 1
            return Prepared("imperative", 0, {}, is_first=self.served == 1)
        if not isinstance(request, protocol.Sample):
            return None
        self.log.append((self.name, self.benchmark, self.process))
        churning = self.churns(self.benchmark, self.served == 1)
        step = self.seconds(self.benchmark, self.process) * (5 if churning else 1)
        return Batch(
            {"forward": [1.5 * step, step, step]},
            0.004 + self.lost_s,
            is_churning=churning,
            lost_s=self.lost_s,
        )

    def pause(self):
        self.awake = False

    def release(self):
        pass

    def retire(self):
        self.process, self.served = self.process + 1, 0


def checked(names, seconds, settings=None, accepted=(), seeks_gain=False, **candidate):
    log = []
    targets = FakeTarget("A", log, lambda *_: 1.0), FakeTarget("B", log, seconds, **candidate)
    targets[0].other, targets[1].other = targets[1], targets[0]
    matches = [CasePair(*[Case(Work(Description(name, {})))] * 3) for name in names]
    return Checker(
        targets,
        matches,
        dataclasses.replace(settings or Settings(), values=False, pin=False),
        accepted,
        seeks_gain,
    ).run(), log


def wavering(benchmark, process):
    return (1.5 if process % 2 else 0.75) if benchmark == "open" else 1.0


def test_turns_are_swapped_and_so_is_the_side_that_begins():
    _, log = checked(["steady"], wavering)
    rounds = ["".join(side for side, *_ in turns) for _, turns in itertools.groupby(log, lambda e: e[2])]
    assert rounds == ["AB" + "ABBA" * 4, "BA" + "BAAB" * 4, "AB" + "ABBA" * 4]  # a warm-up first


def test_only_open_cases_get_further_pairs():
    (steady, still_open), _ = checked(["steady", "open"], wavering)
    assert (steady.verdict, len(steady.phases["forward"].pair_ratios)) == ("same", 3)
    assert (still_open.verdict, len(still_open.phases["forward"].pair_ratios)) == ("inconclusive", 24)
    assert steady.phases["forward"].baseline_s == 1  # the cold first sample of a turn is left out


def test_a_spent_budget_ends_the_rounds_after_the_third():
    (found,), _ = checked(["open"], wavering, Settings(max_time=1e-9))
    assert len(found.phases["forward"].pair_ratios) == 3 and "--max-time" in found.reason


def test_a_case_slowed_by_an_earlier_ones_leftovers_moves_to_a_fresh_worker():
    found, log = checked(list("abcd"), wavering, churns=lambda name, is_first: name == "a" and not is_first)
    assert found[0].phases["forward"].pair_ratios == [1] * 3
    assert max(process for side, _, process in log if side == "B") <= 3  # one restart; then it goes first


def test_page_faults_that_are_a_cases_own_are_measured():
    found, log = checked(list("abcd"), wavering, churns=lambda name, is_first: name == "a")
    assert found[0].verdict == "slower"
    assert max(process for side, _, process in log if side == "B") <= 6  # one restart at most


@pytest.mark.parametrize("scatter", [1, 1.15])
def test_a_doubled_time_is_a_finding_under_any_max_time(scatter):
    def seconds(benchmark, process):
        return 2 * scatter ** (process % 3 - 1) if benchmark == "slow" else 1

    (slow, *others), _ = checked(["slow", *map(str, range(30))], seconds, Settings(max_time=1e-9))
    assert slow.gate == "finding" and {len(case.phases["forward"].pair_ratios) for case in others} == {3}


def test_the_default_time_ends_the_pairs_and_progress_tells_how_far_it_is(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(rounds, "time", types.SimpleNamespace(monotonic=lambda: now[0]))

    def seconds(benchmark, process):
        now[0] += 1
        return wavering(benchmark, process)

    (_, still_open), _ = checked(["steady", "open"], seconds)
    assert "--max-time" in still_open.reason and 120 <= now[0] < 130
    said = capsys.readouterr().err
    assert "pair 1, 0 of 2 cases decided\n" in said
    assert "pair 4, 1 of 2 cases decided, at most about 2 min left" in said


@pytest.mark.parametrize(("seeks_gain", "verdict"), [(False, "inconclusive"), (True, "faster")])
def test_only_tuning_goes_on_to_confirm_a_small_gain(seeks_gain, verdict):
    (found,), _ = checked(["gain"], lambda _, process: 0.88 if process % 2 else 0.94, seeks_gain=seeks_gain)
    assert (found.gate, found.verdict) == ("cleared", verdict)


def test_a_limit_that_is_accepted_decides_a_noisy_case():
    accepted = [Accepted(case="open", reason="noisy", max_ratio=3)]
    (found,), _ = checked(["open"], wavering, accepted=accepted)
    assert (found.gate, len(found.phases["forward"].pair_ratios)) == ("cleared", 3)


def test_a_busy_machine_gets_more_turns_and_more_of_the_default_time():
    uneven = itertools.cycle([0.7, 1.0, 1.4])
    turns, budgets = [], []
    for lost_s, max_time in ((0.0, None), (0.008, None), (0.008, 2)):
        log = []
        targets = [FakeTarget(name, log, lambda *_: next(uneven), lost_s=lost_s) for name in "AB"]
        targets[0].other, targets[1].other = targets[::-1]
        pair = CasePair(*[Case(Work(Description("a", {})))] * 3)
        settings = Settings(values=False, pin=False, max_time=max_time)
        checker = Checker(targets, [pair], settings)
        checker.add(rounds.observe(targets, pair, settings, rounds.PairBudget(0.08)))
        turns.append(len(log))
        budgets.append(checker._budget_s(100))
    assert turns[1] > 4 * turns[0] and budgets == [300, 1500, 200]
